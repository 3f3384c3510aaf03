"""Moves annotations between two versions of a text that differ only in white space and Unicode normalization."""

import unicodedata
from bisect import bisect_left, bisect_right
from itertools import accumulate

from brat_assist.standoff.document import DocumentAnnotations, Span


def compute_character_counts(text: str) -> list[int]:
    """Return for each offset in `text` how many decomposed characters other than white space precede it."""
    lengths = (0 if char.isspace() or char == "\ufeff" else len(unicodedata.normalize("NFD", char)) for char in text)
    return [0, *accumulate(lengths)]


def realign_annotations(annotations: DocumentAnnotations, old_text: str, new_text: str) -> DocumentAnnotations:
    """Move normalized `annotations` of `old_text` to the same words of `new_text`."""
    if old_text == new_text:
        return annotations
    old_counts, new_counts = compute_character_counts(old_text), compute_character_counts(new_text)

    def realign_span(span: Span) -> Span:
        fragments = (
            (bisect_right(new_counts, old_counts[start]) - 1, bisect_left(new_counts, old_counts[end]))
            for start, end in span.fragments
        )
        return Span.from_fragments(span.type, ((start, max(start, end)) for start, end in fragments))

    return annotations.map_spans(realign_span)
