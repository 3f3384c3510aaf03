"""Mines gazetteer entries and common words from training documents.

An entry must occur in two documents. Then a training document, like a new one, matches only entries that another
document contributed, and the CRF does not overfit to the lists.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from brat_assist.citations.training.references import LabelledReference
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION

_NAME = r"\b[A-Z][a-zà-ÿ]{1,20}(?:[A-Z][a-z]{1,20})?"
_PATTERNS = {
    "authors": re.compile(rf"({_NAME})(?=,? et al|, [A-Z]\. ?[A-Z,(]| [A-Z]{{1,2}}, [A-Z]| (?:and|&) {_NAME}[,(])"),
    "journals": re.compile(
        r"(?<=[,.)\d\"”] )((?:[A-Z][A-Za-z]{0,20}\.? (?:of |and |in )?){0,6}[A-Z][A-Za-z]{1,20})"
        r"\.? ?,? (?:[Vv]ol\. ?)?\d{1,4} ?[:(,;]"
    ),
    "conferences": re.compile(
        r"((?:[A-Z][A-Za-z]{1,20}\.? ){1,5}(?:Conf(?:erence)?|Symp(?:osium)?|Workshop|Congress|Meeting))\b"
    ),
}
_STOP_WORD = re.compile(r"(?:Vol|Volume|No|Chapter|Ed|Edition|Band|York|USA|Press|Inc|Suppl)$")
_LOWER_CASE_WORD = re.compile(r"[^\W\d_A-Z]{2,25}")
_MIN_COMMON_WORD_COUNT = 3  # documents in which a common word must occur


def mine_entries(
    documents: Sequence[GoldDocument], references: Sequence[LabelledReference] = ()
) -> dict[str, list[str]]:
    citations = [
        [document.text[span.start : span.end] for span in document.annotations.get_spans(CITATION)]
        for document in documents
    ]
    citations += [[reference.text] for reference in references]
    mined = {}
    for name, pattern in _PATTERNS.items():
        entry_sets = (
            {entry.replace(".", "") for text in texts for entry in pattern.findall(text)} for texts in citations
        )
        mined[name] = [entry for entry in select_frequent(entry_sets, 2) if not _STOP_WORD.match(entry)]
    return mined


def mine_common_words(documents: Sequence[GoldDocument]) -> list[str]:
    """Return the words of running prose. A capitalized word that is not among them is probably a name."""
    entry_sets = (filter(_LOWER_CASE_WORD.fullmatch, set(document.text.split())) for document in documents)
    return select_frequent(entry_sets, _MIN_COMMON_WORD_COUNT)


def select_frequent(entry_sets: Iterable[Iterable[str]], min_count: int) -> list[str]:
    """Return the sorted entries that occur in at least `min_count` of `entry_sets`."""
    counts = Counter(entry for entries in entry_sets for entry in entries)
    return sorted(entry for entry, count in counts.items() if count >= min_count)
