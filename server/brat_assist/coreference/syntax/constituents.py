"""Boundaries that are invalid in every annotation scheme, because they split a noun phrase."""

import re

from brat_assist.coreference.syntax.passage import Passage

_ADJECTIVES = ("JJ", "JJR", "JJS", "VBN")
# The tagger mistakes some scientific nouns, such as "thermosphere", for adverbs. Real adverbs mostly match this.
_ADVERB = re.compile(
    r".{,7}|.*(?:ly|wards?|wise|less|more|times|where|how|what|ever|ether|stream)|[tw]?here.*|overnight"
)


def splits_conjoined_modifiers(passage: Passage, first: int) -> bool:
    """Return whether starting at `first` omits a conjoined modifier, as in "the high and [low side transistors]"."""
    modifier = first - 2
    if modifier < 0 or passage.words[first - 1] not in ("and", "or"):
        return False
    if passage.tags[modifier] not in _ADJECTIVES or passage.tags[first] not in _ADJECTIVES:
        return False
    # The modifier must start a noun phrase, and not follow a verb as in "is cheap and ...".
    starts_sentence = modifier == passage.sentence_ranges[modifier].start
    return starts_sentence or passage.tags[modifier - 1] in ("DT", "IN", "PRP$", "CC")


def includes_outer_determiner(passage: Passage, first: int, last: int) -> bool:
    """Return whether the span modifies the next noun but includes its article, as in "[the Jovian] sky"."""
    has_article = passage.words[first].lower() in ("the", "a", "an")
    if not has_article or last + 1 not in passage.sentence_ranges[last]:
        return False
    if passage.tags[last + 1] == "RB":
        return not _ADVERB.fullmatch(passage.words[last + 1])
    modifies = passage.relations[last] in ("amod", "compound", "nmod") or passage.tags[last] in _ADJECTIVES
    return modifies and passage.tags[last + 1].startswith(("NN", "JJ")) and passage.words[last + 1].islower()
