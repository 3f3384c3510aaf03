"""The nine resolution classes of Stoyanov et al. (2009), by which Chaimongkol et al. (2014) compare corpora.

Every mention but the first of its chain has a class. Neither paper says how to tell a name from a common
noun. Here a mention is a name if its head has a capital that the start of a sentence does not explain, unless
it is an abbreviation that its chain spells out: "IR" is no more a name than "information retrieval" is.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from statistics import StatisticsError, correlation

from brat_assist.scoring.precision_recall import Score
from brat_assist.standoff.document import Chain, Span


class ResolutionClass(StrEnum):
    NAME_EXACT = "PN-e"
    NAME_PARTIAL = "PN-p"
    NAME_NO_MATCH = "PN-n"
    NOUN_EXACT = "CN-e"
    NOUN_PARTIAL = "CN-p"
    NOUN_NO_MATCH = "CN-n"
    FIRST_OR_SECOND_PERSON = "1+2Pr"
    GENDERED = "G3Pr"
    UNGENDERED = "U3Pr"


# Table 1 of Chaimongkol et al.: the sum of two MUC and four ACE corpora, and their own corpus of abstracts.
GENERAL_DOMAIN_COUNTS = dict(zip(ResolutionClass, (1943, 849, 355, 1137, 1077, 1029, 520, 943, 846), strict=True))
SCIENTIFIC_ABSTRACT_COUNTS = dict(zip(ResolutionClass, (94, 69, 34, 432, 784, 399, 685, 17, 352), strict=True))

_PRONOUNS_BY_CLASS = {
    ResolutionClass.FIRST_OR_SECOND_PERSON: "i me my mine myself we us our ours ourselves "
    "you your yours yourself yourselves",
    ResolutionClass.GENDERED: "he him his himself she her hers herself",
    ResolutionClass.UNGENDERED: "it its itself they them their theirs themselves "
    "this that these those which who whom whose",
}
_CLASS_BY_PRONOUN = {
    word: pronoun_class for pronoun_class, words in _PRONOUNS_BY_CLASS.items() for word in words.split()
}
_POSTMODIFIER_WORDS = r"of|for|in|on|to|with|from|by|at|as|between|over|under|that|which|who|whose|where|called|named"
_OTHER_FUNCTION_WORDS = "a an the said such each and or s is are be can not"
_FUNCTION_WORDS = frozenset((*_CLASS_BY_PRONOUN, *_POSTMODIFIER_WORDS.split("|"), *_OTHER_FUNCTION_WORDS.split()))
_HEAD_END_PATTERN = re.compile(rf"\s(?:{_POSTMODIFIER_WORDS})\s|,\s|\s\(")
_WORD_PATTERN = re.compile(r"\w+")


def classify_mentions(text: str, chain: Chain) -> dict[Span, ResolutionClass]:
    """Return the resolution class of each mention in `chain` but the first."""
    classes = {}
    earlier_mentions: set[tuple[str, ...]] = set()
    earlier_words: set[str] = set()
    initials = {_extract_initials(text[span.start : span.end]) for span in chain.spans}
    for span in sorted(chain.spans):
        mention = text[span.start : span.end]
        words = tuple(_WORD_PATTERN.findall(mention.lower()))
        content_words = set(words) - _FUNCTION_WORDS
        if earlier_mentions:
            match_code = "p" if content_words & earlier_words else "n"
            if words in earlier_mentions:
                match_code = "e"
            noun_code = "PN" if _is_proper_name(text, span, initials) else "CN"
            noun_class = ResolutionClass(f"{noun_code}-{match_code}")
            classes[span] = _classify_pronoun(mention, words) or noun_class
        earlier_mentions.add(words)
        earlier_words |= content_words
    return classes


def count_resolution_classes(text: str, chains: Iterable[Chain]) -> Counter[ResolutionClass]:
    """Count a document's mentions by resolution class. The counts can be added up over documents."""
    return Counter(resolution_class for chain in chains for resolution_class in classify_mentions(text, chain).values())


def compute_general_domain_correlation(counts: Mapping[ResolutionClass, int]) -> float | None:
    """Return Pearson's r between `counts` and `GENERAL_DOMAIN_COUNTS`, or None if all `counts` are equal."""
    try:
        return correlation(
            [counts.get(name, 0) for name in GENERAL_DOMAIN_COUNTS], list(GENERAL_DOMAIN_COUNTS.values())
        )
    except StatisticsError:
        return None


def compute_recall_by_class(
    text: str, gold: Sequence[Chain], predicted: Sequence[Chain]
) -> dict[ResolutionClass, Score]:
    """Compute the recall of each resolution class.

    A mention is resolved if it is predicted in one chain with an earlier mention of its gold chain.
    """
    chain_indexes = {span: index for index, chain in enumerate(predicted) for span in chain.spans}
    scores = dict.fromkeys(ResolutionClass, Score())
    for chain in gold:
        classes = classify_mentions(text, chain)
        earlier_indexes: set[int | None] = set()
        for span in sorted(chain.spans):
            if span in classes:
                is_resolved = span in chain_indexes and chain_indexes[span] in earlier_indexes
                scores[classes[span]] += Score(recall_numerator=int(is_resolved), gold=1)
            earlier_indexes.add(chain_indexes.get(span))
    return scores


def _classify_pronoun(mention: str, words: tuple[str, ...]) -> ResolutionClass | None:
    if words in (("each", "other"), ("one", "another")):
        return ResolutionClass.UNGENDERED
    classes = {_CLASS_BY_PRONOUN.get(word) for word in words if word != "or"}  # "his or her"
    return classes.pop() if len(classes) == 1 and mention not in ("US", "IT", "WHO") else None


def _is_proper_name(text: str, span: Span, initials: set[str]) -> bool:
    words = _HEAD_END_PATTERN.split(text[span.start : span.end], maxsplit=1)[0].split()
    if not words:
        return False
    capitals = "".join(filter(str.isupper, words[-1])).lower()
    if len(capitals) > 1 and any(capitals in mention_initials for mention_initials in initials):
        return False
    preceding_text = text[max(span.start - 4, 0) : span.start].rstrip(" \t")
    opens_sentence = len(words) == 1 and (not preceding_text or preceding_text[-1] in ".?!\r\n")
    return any(map(str.isupper, words[-1][1:] if opens_sentence else words[-1]))


def _extract_initials(mention: str) -> str:
    return "".join(word[0] for word in _WORD_PATTERN.findall(mention.lower()) if word not in _FUNCTION_WORDS)
