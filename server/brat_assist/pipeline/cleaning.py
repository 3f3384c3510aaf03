"""Normalizing a text, and mapping offsets between the normalized text and the original.

Suggesters see only normalized text, so line endings, wrapping and invisible characters cannot change what they
suggest. It has composed accents and no invisible characters. Each run of whitespace becomes one space, or two line
feeds if it contains a blank line. Whitespace is removed at both ends of the text, and after the hyphen of a word.
"""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import GoldDocument

_VISIBLE, _INVISIBLE, _SPACE, _LINE_BREAK = range(4)
_CHARACTER_CLASSES = np.zeros(0x110000, np.uint8)
_CHARACTER_CLASSES[[code_point for code_point in range(0x3001) if chr(code_point).isspace()]] = _SPACE
_CHARACTER_CLASSES[[ord(char) for char in "\n\r\v\f\x85\u2028\u2029"]] = _LINE_BREAK
_CHARACTER_CLASSES[[ord(char) for char in "\ufeff\u00ad\u200b\u200e\u200f\u2060\x1a"]] = _INVISIBLE
_ACCENTED = re.compile("[^\u0300-\u036f][\u0300-\u036f]+")


@dataclass(frozen=True)
class CleanText:
    """A normalized text, with the mapping of its offsets to those of the original."""

    text: str
    original: str
    origins: NDArray[np.intp]  # for each character of `text`, its offset in `original`

    def to_original(self, span: Span) -> Span:
        end = int(self.origins[span.end - 1]) + 1
        while end < len(self.original) and unicodedata.combining(self.original[end]):
            end += 1
        return Span(int(self.origins[span.start]), end, span.type)

    def from_original(self, span: Span) -> Span:
        start, end = np.searchsorted(self.origins, (span.start, span.end)).tolist()
        span_text = self.text[start:end]
        start += len(span_text) - len(span_text.lstrip())
        return Span(start, start + len(span_text.strip()), span.type)


def clean_text(original: str) -> CleanText:
    # A deleted character is first replaced by an invisible one, so that `padded` has the offsets of `original`.
    padded = original.replace("\r\n", "\ufeff\n")
    if not unicodedata.is_normalized("NFC", padded):
        padded = _ACCENTED.sub(_compose_accents, padded)
    code_points = np.frombuffer(bytearray(padded, "utf-32-le", "replace"), np.uint32)
    classes = _CHARACTER_CLASSES.take(code_points)
    origins = np.flatnonzero(classes != _INVISIBLE)
    if len(origins) < len(code_points):
        code_points, classes = code_points[origins], classes[origins]
    keep = _collapse_whitespace(code_points, classes)
    return CleanText(code_points[keep].tobytes().decode("utf-32-le"), original, origins[keep])


def clean_gold(document: GoldDocument) -> GoldDocument:
    """Return `document` with its text normalized, and its spans mapped to that text."""
    cleaned = clean_text(document.text)
    return replace(document, text=cleaned.text, annotations=document.annotations.map_spans(cleaned.from_original))


def _compose_accents(match: re.Match[str]) -> str:
    """Return the NFC form of `match`, padded to its original length with invisible characters."""
    composed = unicodedata.normalize("NFC", match[0])
    return composed.ljust(len(match[0]), "\ufeff") if len(composed) < len(match[0]) else match[0]


def _collapse_whitespace(code_points: NDArray[np.uint32], classes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Rewrite the start of each whitespace run in `code_points`, and return a mask of the characters to keep."""
    keep: NDArray[np.bool_] = classes < _SPACE
    boundaries = np.flatnonzero(keep[1:] != keep[:-1]) + 1
    if len(keep) and not keep[0]:
        boundaries = boundaries[1:]  # so that a whitespace run starts at each even index
    run_starts = boundaries[0 : len(boundaries) - 1 : 2]

    # A run with two line breaks separates paragraphs, unless it is at either end of the text.
    run_indexes = np.searchsorted(boundaries, np.flatnonzero(classes == _LINE_BREAK), "right")
    repeated = run_indexes[1:][run_indexes[1:] == run_indexes[:-1]]
    paragraph_breaks = boundaries[repeated[(repeated % 2 == 1) & (repeated < len(boundaries))] - 1]

    # Wrapping may break "251-261" or "real-time" after the hyphen.
    after_hyphen = run_starts[code_points[run_starts - 1] == ord("-")]
    after_hyphen = after_hyphen[(after_hyphen > 1) & keep[after_hyphen - 2]]

    code_points[run_starts] = ord(" ")
    keep[run_starts] = True
    keep[after_hyphen] = False
    code_points[paragraph_breaks] = code_points[paragraph_breaks + 1] = ord("\n")
    keep[paragraph_breaks] = keep[paragraph_breaks + 1] = True
    return keep
