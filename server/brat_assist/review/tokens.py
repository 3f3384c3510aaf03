"""Tokenization for selections and boundary moves, and the search for repeated phrases."""

import re
from functools import lru_cache

from brat_assist.nlp.tokens import TokenOffsets
from brat_assist.standoff.document import Fragments
from brat_assist.standoff.lines import CJK_CHARACTER_RANGES, SpanLine

# A word with its combining accents, or one other character with its emoji modifiers and joiners.
_TOKEN = re.compile(
    rf"(?:[^\W{CJK_CHARACTER_RANGES}]|[\u0300-\u036f\u00ad])+|[^\s\ufeff](?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d\S)*"
)


@lru_cache(maxsize=16)
def find_token_boundaries(text: str) -> TokenOffsets:
    matches = list(_TOKEN.finditer(text))
    return TokenOffsets([match.start() for match in matches], [match.end() for match in matches])


def normalize_span_text(text: str) -> str:
    collapsed = " ".join(text.split())
    return collapsed[:1].lower() + collapsed[1:]


def find_occurrences(text: str, phrase: str) -> list[tuple[int, int]]:
    """Return the token-aligned ranges of `phrase` in `text`, ignoring spacing and the case of the first letter."""
    collapsed = " ".join(phrase.split())
    pattern = f"(?i:{re.escape(collapsed[:1])})" + r"\s+".join(map(re.escape, collapsed[1:].split(" ")))
    tokens = find_token_boundaries(text)
    return [match.span() for match in re.finditer(pattern, text) if not any(map(tokens.is_inside_token, match.span()))]


def split_at_line_breaks(text: str, ranges: Fragments) -> Fragments:
    """Split `ranges` at line breaks, which fragments must not contain, and trim whitespace from each."""
    return tuple(
        fragment for start, end in ranges for fragment in SpanLine.from_offsets("", "", start, end, text).fragments
    )


def resize_fragments(text: str, fragments: Fragments, start: int, end: int) -> Fragments:
    """Return `fragments` with the outer boundaries `start` and `end`. Gaps between those are preserved."""
    retained = [fragment for fragment in fragments if fragment[0] < end and start < fragment[1]]
    starts = [start, *(fragment[0] for fragment in retained[1:])]
    ends = [*(fragment[1] for fragment in retained[:-1]), end]
    return split_at_line_breaks(text, tuple(zip(starts, ends, strict=True)))
