"""Finds the spans that overlap a range of offsets, without a linear scan."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from operator import attrgetter


class OverlapIndex[Spanned]:
    """An interval index over `spans`. `get_boundaries` returns a span's start and end."""

    def __init__(
        self,
        spans: Iterable[Spanned],
        get_boundaries: Callable[[Spanned], tuple[int, int]] = attrgetter("start", "end"),
    ) -> None:
        self._spans = sorted(spans, key=lambda span: get_boundaries(span)[0])
        self._starts = [get_boundaries(span)[0] for span in self._spans]
        self._ends = [get_boundaries(span)[1] for span in self._spans]
        # For each span, the index of the nearest earlier span that ends later, or -1.
        self._enclosing_indexes: list[int] = []
        for index, end in enumerate(self._ends):
            self._enclosing_indexes.append(self._find_last_ending_after(end, index))

    def find_overlapping(self, start: int, end: int) -> list[Spanned]:
        """Return the spans that overlap the range from `start` to `end`, sorted by start."""
        overlapping, index = [], bisect_left(self._starts, end)
        while (index := self._find_last_ending_after(start, index)) >= 0:
            overlapping.append(self._spans[index])
        return overlapping[::-1]

    def _find_last_ending_after(self, offset: int, stop_index: int) -> int:
        index = stop_index - 1
        while index >= 0 and self._ends[index] <= offset:
            index = self._enclosing_indexes[index]
        return index
