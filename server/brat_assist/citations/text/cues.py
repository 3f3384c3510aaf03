"""A fast pass over the whole text that finds cues: offsets that may belong to a citation."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brat_assist.ml.arrays import IndexArray

_CAPITALIZED_WORDS = (
    *("Vol.", "Volume", "Vols", "Edition", "Ed. ", "Ed.)", "Ed.,", "Eds."),
    *("Chapter", "Aufl", "Handb", "Manual"),
    *("Journal", "Magazine", "Transactions", "Trans.", "Proc.", "Proceedings", "Conference", "Conf."),
    *("Symposium", "Workshop", "IEEE", "ACM ", "Encyclop", "Year Book", "Technical Report", "Thesis"),
    *("Press,", "Press)", "Press.", "Press;", "Press (", "Publish", "Verlag", "Wiley", "Prentice", "McGraw"),
    *("GPP T", "ITU-", "RFC ", "ETSI ", "ISO/IEC", "Xiv:", "Xiv ", "Registration H"),
)
_CUE_WORD = re.compile(
    "|".join(map(re.escape, _CAPITALIZED_WORDS))
    + r"|e(?:t\.? ?a[lL1I/h]|dition|ds?\.|ntitled)|p(?:p\.|ages? [0-9]|aper by|ublished (?:by|in)\b)"
)
_LOWERCASE_PREFIXES = (
    *("et a", "et.a", "et. ", "etal", "etaL", "etaI"),
    *("edit", "ed. ", "ed.,", "ed.)", "eds.", "enti", "page", "pape", "publ"),
)
_CUE_WORDS = (*_CAPITALIZED_WORDS, *_LOWERCASE_PREFIXES, *(f"pp.{char}" for char in " 0123456789"))
# `_CUE_WORD` is tried only where the first four bytes match, which numpy finds ten times as fast.
_PREFIXES = np.unique([int.from_bytes(word[:4].encode()) for word in _CUE_WORDS]).astype(np.uint32)
# A country code or "No." just before the number, or a word such as "Patent" or "Application" near it.
_OFFICE = re.compile(
    r"(?:\b(?:[A-Z]\.? ?[A-Z]|US[A-Z]{1,2}|JP[A-Z]|EP[A-Z]|PCT|D[AO]S)"
    r"(?:[-/ ]{0,2}(?:[A-Z]{1,2}[12]?))?|\bW|N[or]s?|[Nn]°|\bnos?)"
    r"[-.:/ ]{0,3}$|[Pp]at(?:ent|\.)|PAT|ppl|ubl|umber|revet|meldung|schrift|Hei|Sho|HEI|SHO",
    re.ASCII,
)
_US_NUMBER = re.compile(r"\d,\d{3}, ?\d{3}\b(?<!000)")
_MAX_OFFICE_DISTANCE, _MAX_LIST_GAP = 20, 25  # in characters
_PADDING = 4


@dataclass(frozen=True)
class Cues:
    """The offsets of each kind of cue in a text, in ascending order."""

    works: IndexArray
    patents: IndexArray
    line_feeds: IndexArray


def find_cues(text: str) -> Cues:
    # One byte for each character. Those outside Latin-1, such as long dashes, become "?".
    data = text.encode("latin-1", "replace") + b" " * _PADDING
    chars = np.frombuffer(data, np.uint8)
    grams = np.ndarray(len(text), ">u4", data, strides=(1,))  # the four bytes at each offset
    is_word_start = (chars - np.uint8(ord("A"))) < 26
    is_word_start[1:] |= (chars[:-1] == ord(" ")) & ((chars[1:] == ord("e")) | (chars[1:] == ord("p")))
    firsts = is_word_start.nonzero()[0]

    digits = (chars - np.uint8(ord("0"))) < 10
    boundaries = np.diff(digits, prepend=False).nonzero()[0]
    starts, ends = boundaries[::2], boundaries[1::2]

    years = starts[ends - starts == 4]
    years = years[(grams[years] >= int.from_bytes(b"1800")) & (grams[years] <= int.from_bytes(b"2049"))]
    prefixes = grams[firsts].astype(np.uint32)
    prefix_matches = firsts[_PREFIXES.take(_PREFIXES.searchsorted(prefixes), mode="clip") == prefixes]
    words = [offset for offset in prefix_matches.tolist() if _CUE_WORD.match(text, offset)]
    dois = starts[(chars[ends] == ord("/")) & (grams[np.maximum(starts - 3, 0)] >> 8 == int.from_bytes(b"10."))]
    works = np.concatenate([years, dois, _find_page_ranges(chars, starts, ends), np.array(words, np.intp)])
    patents = _find_patent_cues(text, *_find_long_numbers(chars, starts, ends))
    return Cues(np.sort(works), patents, (chars == ord("\n")).nonzero()[0])


def _find_page_ranges(chars: NDArray[np.uint8], starts: IndexArray, ends: IndexArray) -> IndexArray:
    """Find volumes with page ranges: three numbers as in "12(3): 45-67" or "12, 45-67"."""
    gaps = starts[1:] - ends[:-1]
    middles = ((gaps[:-1] <= 4) & (gaps[1:] <= 2)).nonzero()[0] + 1
    after, before = chars[ends[middles]], chars[starts[middles] - np.array([[1], [2]])]
    dashed = (after == ord("-")) | (after == ord("?"))
    separated = ((before == ord(":")) | (before == ord(","))).any(axis=0)
    volumes = starts[middles - 1]
    starts_number = (chars[volumes - 1] != ord("-")) & (chars[volumes - 1] != ord("."))
    return np.compress(dashed & separated & starts_number, volumes)


def _find_long_numbers(chars: NDArray[np.uint8], starts: IndexArray, ends: IndexArray) -> tuple[list[int], list[int]]:
    """Return the starts and ends of numbers with five or more digits, which short separators may divide."""
    if not len(starts):
        return [], []
    gaps = starts[1:] - ends[:-1]
    is_break = (gaps > 2) | ((gaps == 2) & (chars[ends[:-1]] == ord(")")))
    firsts, lasts = np.append(True, is_break).nonzero()[0], np.append(is_break, True).nonzero()[0]
    lengths = ends - starts
    long = (np.add.reduceat(lengths, firsts) >= 5) & (np.maximum.reduceat(lengths, firsts) >= 3)
    return starts[firsts[long]].tolist(), ends[lasts[long]].tolist()


def _find_patent_cues(text: str, starts: list[int], ends: list[int]) -> IndexArray:
    """Return cues in the long numbers that follow an office or another patent, or look like a US patent's.

    Other long numbers are ignored, because tables and sequence listings are full of them.
    """
    cues: list[int] = []
    for start, end in zip(starts, ends, strict=True):
        is_in_list = bool(cues) and start - cues[-1] <= _MAX_LIST_GAP
        office_start = max(start - _MAX_OFFICE_DISTANCE, 0)
        if is_in_list or _OFFICE.search(text, office_start, start) or _US_NUMBER.match(text, start):
            cues += [*range(start, end, _MAX_LIST_GAP), end - 1]
    return np.array(cues, np.intp)
