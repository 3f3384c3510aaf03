"""The words that could head a mention, each with its phrase from the parse.

Links are predicted between head words, and boundaries afterwards. A text has about seventy heads but thousands of
spans, so this needs far fewer training documents than span ranking does.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.words import PLURAL, SINGULAR, is_acronym
from brat_assist.nlp.parser import NO_TOKEN
from brat_assist.standoff.document import Span

SUBJECTS = ("nsubj", "nsubjpass", "csubj")
MODIFIERS = ("compound", "amod", "nmod", "nummod")
_ARGUMENTS = (*SUBJECTS, "dobj", "pobj", "attr", "appos", "oprd", "dative", "poss")
_PRONOUN_TAGS = ("PRP", "PRP$", "WDT", "WP", "WP$", "DT")
CONTENT_TAGS = ("NN", "JJ", "VB", "CD", "FW", "XX")


@dataclass(frozen=True)
class Phrase:
    head: int
    first: int  # the first token, including the determiner
    determiner: str  # its word class, or "" if the phrase is bare
    is_pronoun: bool
    is_plural: bool
    name: tuple[str, ...]  # the stems up to the head, without the determiner
    content: frozenset[str]  # the stems of the content words, including those after the head


def find_phrases(passage: Passage) -> list[Phrase]:
    tokens = range(passage.title_length, len(passage))
    return [_build_phrase(passage, token) for token in tokens if _can_be_head(passage, token)]


def locate_mentions(passage: Passage, phrases: Sequence[Phrase], mentions: Iterable[Span]) -> dict[int, Span]:
    """Return those of `mentions` that lie in `passage`, by the index of the phrase with the same head.

    If two share a head, as "A and B" and "A" do, the longer one gets its next best head.
    """
    unused_heads = {phrase.head: index for index, phrase in enumerate(phrases)}
    within = filter(passage.get_span(0, -1).contains, mentions)
    located = {}
    for span in sorted(within, key=lambda span: (span.end - span.start, span)):
        if inside := [token for token in passage.get_token_range(span) if token in unused_heads]:
            located[unused_heads.pop(_choose_head(passage, inside))] = span
    return located


def _choose_head(passage: Passage, tokens: list[int]) -> int:
    roots = [token for token in tokens if passage.governs[tokens, token].sum() == 1]  # governed only by itself
    # If the parse splits the mention, its head is the first noun that ends a run of nouns.
    heads = (root for root in roots if root + 1 not in roots and passage.relations[root] not in MODIFIERS)
    return next(heads, roots[-1])


def _can_be_head(passage: Passage, token: int) -> bool:
    word, tag, relation = passage.words[token], passage.tags[token], passage.relations[token]
    if not passage.is_word[token] or word in ("a", "an", "the", "The"):
        return False
    if passage.get_word(token + 1) == "-" and not passage.tokens[token].has_space_after:
        return is_acronym(word) or passage.get_word(token + 2) == "based"
    if tag.startswith(("NN", "PRP", "WP", "WDT")) or relation in _ARGUMENTS or is_acronym(word):
        return True
    if passage.get_word(token - 1) == "(" and passage.get_word(token + 1) == ")":
        return True
    if passage.get_word(token + 1) == "(" and is_acronym(passage.get_word(token + 2)):
        return True
    if len(word) == 1 and word.isalpha() and relation != "det":  # a variable
        return True
    if tag in ("CD", "FW", "XX", "SYM", "DT"):
        return relation not in ("det", "nummod", "predet", "preconj", "quantmod", "compound")
    return word[0] == "$" or (tag == "VBG" and relation == "pcomp")


def _build_phrase(passage: Passage, head: int) -> Phrase:
    children = passage.get_children(head, *MODIFIERS, "det", "predet", "poss")
    first = int(passage.subtree_first[children[0]]) if children and children[0] < head else head
    if passage.relations[head] == "compound":
        while first > 0 and passage.relations[first - 1] == "compound" and passage.parents[first - 1] >= head:
            first -= 1
    if first == head and passage.tags[head] == "VBG":  # "grain sorting", with the noun tagged as a verb
        while first > passage.sentence_ranges[head].start and passage.tags[first - 1] in ("NN", "JJ"):
            first -= 1
    is_determiner = passage.tags[first] in ("DT", "PDT", "PRP$") or passage.classes[first] in ("such", "some")
    determiner = passage.classes[first] if is_determiner and first < head else ""

    def list_content_stems(start: int, last: int) -> list[str]:
        return [passage.stems[i] for i in range(start, last + 1) if passage.tags[i].startswith(CONTENT_TAGS)]

    word_class = passage.classes[head]
    is_plural = word_class in PLURAL or passage.tags[head] in ("NNS", "NNPS")
    is_plural |= is_acronym(passage.words[head]) and passage.words[head].endswith("s")
    return Phrase(
        head=head,
        first=first,
        determiner=determiner,
        is_pronoun=passage.tags[head] in _PRONOUN_TAGS and not is_acronym(passage.words[head]),
        is_plural=is_plural and word_class not in SINGULAR,
        name=(*list_content_stems(first + bool(determiner), head - 1), passage.stems[head]),
        content=frozenset(list_content_stems(first, int(passage.subtree_last[head]))),
    )


def find_governing_verb(passage: Passage, token: int) -> int:
    token = passage.parents[token]
    while token != NO_TOKEN and not passage.tags[token].startswith("VB"):
        token = passage.parents[token]
    return token
