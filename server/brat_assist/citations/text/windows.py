"""Finds windows: the ranges of a text that may hold citations. The rest is never tokenized."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brat_assist.citations.text.cues import find_cues

_NAME_OR_TITLE = re.compile(
    r"""[A-Z](?:
        \.\ ?[,A-Z(] | (?<=,\ [A-Z])\.\  | (?<=[a-z]\ [A-Z])[A-Z]?[,.:]\   # initials
      | (?<=["“„«][A-Z]) | (?<=[a-z],\ [A-Z])[a-z]+,\ [A-Z]               # a quoted title; names in a row
    )""",
    re.VERBOSE,
)
_PAGES = re.compile(r"[0-9] ?[-–:,] ?[0-9]+")

# In characters.
_WORK_MARGINS = (120, 70)
_PATENT_MARGINS = (85, 35)
_MAX_TITLE_LENGTH = 280
_MAX_AUTHORS_LENGTH = 1000
_MARGIN = 45
_MAX_WORD_LENGTH = 25
_MAX_WINDOW_LENGTH = 30_000


class Window(NamedTuple):
    start: int
    end: int


def find_paragraphs(text: str) -> list[Window]:
    return [Window(*match.span()) for match in re.finditer(r"[^\n]+", text)]


def find_cue_windows(text: str) -> list[Window]:
    """Return windows around years, pages, patent numbers and cue words. None crosses a paragraph boundary."""
    cues = find_cues(text)
    limits = np.concatenate([[-1], cues.line_feeds, [len(text)]])
    windows = _build_windows(cues.works, limits, *_WORK_MARGINS)
    windows = [_extend_to_citation(text, window) for window in windows]
    windows += _build_windows(cues.patents, limits, *_PATENT_MARGINS)
    extended = sorted(_extend_to_words(text, window) for window in windows)
    return [part for window in _merge_windows(extended) for part in _split_window(text, window)]


def _build_windows(cues: NDArray[np.intp], limits: NDArray[np.intp], before: int, after: int) -> list[Window]:
    """Return merged windows from `before` to `after` characters around `cues`, clipped to the paragraph `limits`."""
    if not len(cues):
        return []
    following = limits.searchsorted(cues)
    starts = np.maximum(cues - before, limits[following - 1] + 1)
    ends = np.minimum(cues + after, limits[following])
    is_break = starts[1:] > ends[:-1]
    starts, ends = starts[np.append(True, is_break)], ends[np.append(is_break, True)]
    return list(map(Window, starts.tolist(), ends.tolist(), strict=True))


def _move_back(text: str, offset: int, distance: int) -> int:
    """Return `offset` - `distance`, or the start of the paragraph if that is nearer."""
    limit = max(offset - distance, 0)
    return max(limit, text.rfind("\n", limit, offset) + 1)


def _move_forward(text: str, offset: int, distance: int) -> int:
    """Return `offset` + `distance`, or the end of the paragraph if that is nearer."""
    limit = min(offset + distance, len(text))
    paragraph_end = text.find("\n", offset, limit)
    return limit if paragraph_end < 0 else paragraph_end


def _extend_to_citation(text: str, window: Window) -> Window:
    """Extend `window` to the authors and pages of a citation, which a title can separate from every cue."""
    start, end = window
    if name := _NAME_OR_TITLE.search(text, _move_back(text, start, _MAX_TITLE_LENGTH), start + _MARGIN):
        start = min(start, _move_back(text, min(name.start(), window.end), _MARGIN))
        limit = start - _MAX_AUTHORS_LENGTH
        while start > limit and (match := _NAME_OR_TITLE.search(text, _move_back(text, start, _MARGIN), start)):
            start = _move_back(text, match.start(), _MARGIN)
    max_end = _move_forward(text, end, _MAX_TITLE_LENGTH)
    if pages := _PAGES.search(text, end, max_end):
        end = _move_forward(text, pages.end(), _MARGIN)
    elif name and _move_back(text, start, 1) == start and max_end < end + _MAX_TITLE_LENGTH:
        end = max_end  # a short paragraph that starts with a name is a list entry
    return Window(start, end)


def _extend_to_words(text: str, window: Window) -> Window:
    first = _move_back(text, window.start, _MAX_WORD_LENGTH)
    last = _move_forward(text, window.end, _MAX_WORD_LENGTH)
    start = max(first, text.rfind(" ", first, window.start) + 1)
    end = text.find(" ", window.end, last)
    return Window(start, last if end < 0 else end)


def _merge_windows(windows: Iterable[Window]) -> list[Window]:
    merged: list[Window] = []
    for window in windows:
        if not merged or window.start > merged[-1].end + 1:
            merged.append(window)
        elif window.end > merged[-1].end:
            merged[-1] = Window(merged[-1].start, window.end)
    return merged


def _split_window(text: str, window: Window) -> Iterator[Window]:
    """Split a window longer than `_MAX_WINDOW_LENGTH` to bound memory, between citations if possible."""
    start, end = window
    while end - start > _MAX_WINDOW_LENGTH:
        limit = start + _MAX_WINDOW_LENGTH
        offsets = (text.rfind(mark, limit - 2000, limit) for mark in ("); ", "). ", "; ", ". ", " "))
        cut = next((text.index(" ", offset) for offset in offsets if offset >= 0), limit)
        yield Window(start, cut)
        start = cut
    yield Window(start, end)
