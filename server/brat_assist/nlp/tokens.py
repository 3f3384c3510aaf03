"""Token offsets for any tokenisation rule, and the language-independent rule of exports and agreement scores."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from brat_assist.standoff.document import Fragments, Span

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# A word with its combining marks, or else one grapheme: a symbol, or a character of a script that has no spaces.
_TOKEN = rf"(?V1)[0-9A-Za-z]++(?!\w)|[\w--{_UNSPACED}]+|[!-~](?!\p{{M}})|(?![\s\x1c-\x1f\ufeff])\X"


@dataclass(frozen=True)
class TokenOffsets:
    """The character offsets of tokens that are in text order and do not overlap."""

    starts: Sequence[int]
    ends: Sequence[int]

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        return list(zip(self.starts, self.ends, strict=True))

    def get_range(self, start: int, end: int) -> range:
        """Return the indexes of the tokens that overlap the characters from `start` to `end`."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def get_indexes(self, spans: Iterable[Span]) -> set[int]:
        """Return the indexes of the tokens that overlap a fragment of any of `spans`."""
        return set().union(*(self.get_range(*fragment) for span in spans for fragment in span.fragments))

    def get_start_before(self, offset: int) -> int | None:
        index = bisect_left(self.starts, offset)
        return self.starts[index - 1] if index else None

    def get_end_after(self, offset: int) -> int | None:
        index = bisect_right(self.ends, offset)
        return self.ends[index] if index < len(self.ends) else None

    def is_inside_token(self, offset: int) -> bool:
        return bool(self.get_range(offset, offset))

    def clip_to_fragments(self, fragments: Fragments) -> list[tuple[int, int]]:
        """Return the offsets of the tokens that overlap `fragments`, without their characters outside those."""
        return [
            (max(start, self.starts[index]), min(end, self.ends[index]))
            for start, end in fragments
            for index in self.get_range(start, end)
        ]


def tokenize_text(text: str) -> TokenOffsets:
    """Tokenise `text` for exports and agreement scores. No model depends on this rule."""
    matches = list(regex.finditer(_TOKEN, text))
    return TokenOffsets([match.start() for match in matches], [match.end() for match in matches])
