"""The possible moves of a span boundary by a few tokens, each with names from general to specific.

The names are stored in models, so their text must not change.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from brat_assist.standoff.document import Span

_MAX_MOVE_LENGTH, _MAX_MOVE_TOKENS = 60, 8  # characters and tokens
_TOKEN = re.compile(r"[^\W\d_]+|\d+|\S")
_YEAR, _NUMBER = re.compile(r"\b(?:19|20)\d\d\b"), re.compile(r"\b(?!1999\b)\d+")
_SIGNAL_MODIFIER = r"also|generally|e\. ?g\.|for (?:example|instance)|inter alia|z\. ?B\."
_SIGNAL = re.compile(
    rf"(?:see|cf\.?|siehe|vgl\.|voir)(?:(?: ?,)? ?(?:{_SIGNAL_MODIFIER}))*(?: ?[,:])? ?", re.IGNORECASE
)
_OPENED = re.compile(rf"[(\[] ?(?P<signal>{_SIGNAL.pattern})?$", re.IGNORECASE)
_CLOSED = re.compile(r"\.? ?[)\]]")
_PATENT_WORD = re.compile(r"\b(?:pat|appl|publ|ser|nos?\b|nr\b)", re.IGNORECASE)

_BRACKET_FAMILY, _SIGNAL_FAMILY = "an enclosing bracket", "a signal"
_PATENT_WORDS_FAMILY = "the words before a number"
_COMMON_FAMILIES = (_BRACKET_FAMILY, _SIGNAL_FAMILY, _PATENT_WORDS_FAMILY)


class Boundary(StrEnum):
    START = "start"
    END = "end"

    def get_offset(self, span: Span) -> int:
        return span.start if self is Boundary.START else span.end


class BoundaryMove(NamedTuple):
    offset: int  # the boundary after the move
    names: tuple[str, ...]  # its family, then with the span type, then with the crossed text
    is_common: bool  # many teams apply it, so it needs less evidence


def list_moves(text: str, span: Span, boundary: Boundary) -> Iterator[BoundaryMove]:
    """Yield the inward and then the outward moves of one `boundary` of `span`, the nearest first.

    No move leaves the paragraph or empties the span.
    """
    offset = boundary.get_offset(span)
    enclosure = _classify_enclosure(text, span)
    for target in (*list_inner_offsets(text, span, boundary), *_list_outer_offsets(text, span, boundary)):
        crossed = text[min(offset, target) : max(offset, target)].strip()
        pattern = _NUMBER.sub("0", _YEAR.sub("1999", " ".join(_TOKEN.findall(crossed.lower()))))
        if span.start < target < span.end:
            action, inner = "leaves out", target
            family = _classify_inward_move(crossed, boundary, text[target])
        else:
            action, inner = "takes in", offset
            family = _classify_outward_move(crossed, boundary, enclosure)
        name = f"{boundary} {action} {family or pattern}"
        typed = f"{name}\t{span.type}"
        exact = f"{typed}\t{pattern} between {_describe_adjacent_chars(text, inner)}"
        yield BoundaryMove(target, (name, typed, exact), family in _COMMON_FAMILIES)


def _describe_adjacent_chars(text: str, offset: int) -> str:
    predicates = {"digit": str.isdigit, "letter": str.isalpha, "space": str.isspace}
    pair = text[max(offset - 1, 0) : offset + 1]
    return " and ".join(
        next((name for name, predicate in predicates.items() if predicate(char)), "mark") for char in pair
    )


def list_inner_offsets(text: str, span: Span, boundary: Boundary) -> list[int]:
    if boundary is Boundary.START:
        tokens = _TOKEN.finditer(text, span.start, min(span.start + _MAX_MOVE_LENGTH, span.end))
        return [token.start() for token in tokens][1 : _MAX_MOVE_TOKENS + 1]
    tokens = _TOKEN.finditer(text, max(span.end - _MAX_MOVE_LENGTH, span.start), span.end)
    return [token.end() for token in tokens][::-1][1 : _MAX_MOVE_TOKENS + 1]


def _list_outer_offsets(text: str, span: Span, boundary: Boundary) -> list[int]:
    if boundary is Boundary.START:
        limit = max(span.start - _MAX_MOVE_LENGTH, 0)
        tokens = _TOKEN.finditer(text, max(limit, text.rfind("\n", limit, span.start)), span.start)
        return [token.start() for token in tokens][::-1][:_MAX_MOVE_TOKENS]
    following = text[span.end : span.end + _MAX_MOVE_LENGTH].partition("\n")[0]
    return [span.end + token.end() for token in _TOKEN.finditer(following)][:_MAX_MOVE_TOKENS]


def _classify_enclosure(text: str, span: Span) -> str:
    """Return the name of the kind of bracket around `span`. Teams seldom include a bracket that it shares."""
    opened = _OPENED.search(text, max(span.start - _MAX_MOVE_LENGTH, 0), span.start)
    if not (opened and _CLOSED.match(text, span.end)):
        return "a shared bracket"
    return "a bracket around a signal" if opened["signal"] else _BRACKET_FAMILY


def _classify_outward_move(crossed: str, boundary: Boundary, enclosure: str) -> str | None:
    if boundary is Boundary.END:
        return enclosure if _CLOSED.fullmatch(crossed) else None
    if _OPENED.match(crossed):
        return enclosure
    return _SIGNAL_FAMILY if _SIGNAL.fullmatch(crossed) else None


def _classify_inward_move(crossed: str, boundary: Boundary, next_char: str) -> str | None:
    if boundary is Boundary.END or not next_char.isdigit() or any(map(str.isdigit, crossed)):
        return None
    return _PATENT_WORDS_FAMILY if _PATENT_WORD.search(crossed) else "the code before a number"
