"""Converts spans to one label for each token, and back.

A label is "O" for outside, or a state and a type, as in "B-Citation". The paper's states are begin and inside.
The default model adds end, and two derived inside states that give the CRF memory: "IN" after the citation's first
number, and "IB" within brackets that it opened. Tagging sums over the inside states.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from brat_assist.citations.text.tokens import DIGIT, Tokens
from brat_assist.ml.arrays import IndexArray
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import CITATION

OUTSIDE = "O"
_AFTER_NUMBER, _IN_BRACKETS = f"IN-{CITATION}", f"IB-{CITATION}"


class TokenSpan(NamedTuple):
    first: int
    last: int
    type: str


def build_labels(types: Sequence[str]) -> tuple[str, ...]:
    inner = (_AFTER_NUMBER, _IN_BRACKETS) if CITATION in types else ()
    return (OUTSIDE, *(f"{state}-{type}" for type in types for state in "BIE"), *inner)


def to_token_spans(tokens: Tokens, spans: Iterable[Span]) -> list[TokenSpan]:
    """Convert character spans to token spans, clipped to the windows."""
    indexes = (~tokens.gaps).nonzero()[0]
    starts, ends = tokens.starts[indexes], tokens.ends[indexes]
    token_ranges = []
    for span in spans:
        first, last = ends.searchsorted(span.start, "right"), starts.searchsorted(span.end) - 1
        if first <= last:
            token_ranges.append(TokenSpan(int(indexes[first]), int(indexes[last]), span.type))
    return token_ranges


def encode_labels(tokens: Tokens, spans: Iterable[TokenSpan], labels: Sequence[str]) -> IndexArray:
    """Return the index in `labels` of each token's label."""
    encoded = np.zeros(len(tokens), np.intp)
    numbers = tokens.first_class == DIGIT
    brackets = tokens.starts_with("([").astype(np.intp) - tokens.starts_with(")]")
    for first, last, type in spans:
        inside = slice(first, last + 1)
        states = encoded[inside]
        states[:] = labels.index(f"I-{type}")
        if type == CITATION and _AFTER_NUMBER in labels:
            states[numbers[inside].cumsum() > 0] = labels.index(_AFTER_NUMBER)
            states[brackets[inside].cumsum() > 0] = labels.index(_IN_BRACKETS)
        if f"E-{type}" in labels:
            states[-1] = labels.index(f"E-{type}")
        states[0] = labels.index(f"B-{type}")
    return encoded


def decode_labels(path: Sequence[int], labels: Sequence[str]) -> list[TokenSpan]:
    """Convert a label sequence to spans. As in CoNLL's scorer, a stray "I" begins a span."""
    spans: list[TokenSpan] = []
    for position, index in enumerate(path):
        state, _, type = labels[index].partition("-")
        if state == OUTSIDE:
            continue
        if state != "B" and spans and (spans[-1].last, spans[-1].type) == (position - 1, type):
            spans[-1] = spans[-1]._replace(last=position)
        else:
            spans.append(TokenSpan(position, position, type))
    return spans
