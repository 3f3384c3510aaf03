"""Splitting a text into parts that brat renders quickly. Their concatenation is the text."""

import re
from collections.abc import Sequence

from brat_assist.overlaps import OverlapIndex

TARGET_PART_LENGTH = 20_000
_NON_SPACE = re.compile(r"\S")
_BOUNDARY_PATTERNS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"(?<=[a-z]{3}[.;]) (?=[A-Z(])", r"\s")]


def split_into_parts(text: str, protected_ranges: Sequence[tuple[int, int]] = ()) -> list[str]:
    """Split `text` into parts of about equal length at paragraph ends, or inside a very long paragraph.

    No split falls inside one of `protected_ranges`.
    """
    parts, start, range_index = [], 0, OverlapIndex(protected_ranges, lambda offsets: offsets)
    while (part_count := round((len(text) - start) / TARGET_PART_LENGTH + 0.25)) > 1:
        end = _find_nearest_boundary(text, start + (len(text) - start) // part_count)
        while end < len(text) and (crossed_ranges := range_index.find_overlapping(end, end)):
            end = text.find("\n", max(range_end for _, range_end in crossed_ranges)) + 1 or len(text)
        if not _NON_SPACE.search(text, end):
            break
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def _find_nearest_boundary(text: str, target_offset: int) -> int:
    for pattern in _BOUNDARY_PATTERNS:
        for radius in (TARGET_PART_LENGTH // 20, TARGET_PART_LENGTH // 2):
            if ends := [
                match.end() for match in pattern.finditer(text, target_offset - radius, target_offset + radius)
            ]:
                return min(ends, key=lambda end: abs(end - target_offset))
    return target_offset
