"""Selects the candidates to suggest, and their alternative boundaries."""

import math
from collections.abc import Sequence

import numpy as np

from brat_assist.citations.reranking.candidates import CandidateSpans
from brat_assist.citations.text.tokens import Tokens
from brat_assist.ml.arrays import DoubleArray
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion

MIN_PROBABILITY = 0.45
# A lower threshold applies if a span's tokens almost certainly belong to some span, whatever its boundaries.
_MIN_COVERED_PROBABILITY, _MIN_COVERAGE = 0.15, 0.9
_MIN_ALTERNATIVE_PROBABILITY = 0.0005
MAX_ALTERNATIVES = 3
# Platt scaling, fitted by cross-validation. The reranker trains on repaired gold, and is overconfident on real gold.
_SLOPE, _SHIFT = 0.62, -0.2


def select_spans(
    tokens: Tokens, candidates: CandidateSpans, probabilities: DoubleArray, types: Sequence[str], min_probability: float
) -> list[Suggestion]:
    """Select non-overlapping spans greedily, in descending order of probability."""
    count = np.count_nonzero(probabilities >= _MIN_ALTERNATIVE_PROBABILITY)
    order = np.argsort(-probabilities, kind="stable")[:count]
    first, last = candidates.first[order], candidates.last[order]
    ranked = probabilities[order]
    steps = np.bincount(first, ranked, len(tokens)) - np.bincount(last + 1, ranked, len(tokens))
    covered = steps.cumsum().cumsum()
    is_covered = covered[last] - covered[first - 1] >= _MIN_COVERAGE * (last - first + 1)
    eligible = ranked >= np.where(is_covered, _MIN_COVERED_PROBABILITY, min_probability)
    columns = first, last + 1, tokens.starts[first], tokens.ends[last], candidates.type[order]
    rows = zip(*(column.tolist() for column in (*columns, ranked, eligible)), strict=True)

    span_indexes = [-1] * len(tokens)
    selected: list[tuple[Span, float, list[Span]]] = []
    for begin, stop, start, end, type, probability, is_eligible in rows:
        overlapping = set(span_indexes[begin:stop]) - {-1}
        if not overlapping and is_eligible:
            span_indexes[begin:stop] = [len(selected)] * (stop - begin)
            selected.append((Span(start, end, types[type]), probability, []))
        for index in overlapping:
            span, _, alternatives = selected[index]
            if span.type == types[type] and len(alternatives) < MAX_ALTERNATIVES:
                alternatives.append(Span(start, end, span.type))
    selected.sort(key=lambda entry: entry[0].start)

    # Annotators differ on the full stop that ends a list entry, and `repair_gold` removes it for training.
    last_stops = set(tokens.starts[:-1][tokens.starts_with(".")[:-1] & tokens.gaps[1:]].tolist())
    for span, _, alternatives in selected:
        with_stop = Span(span.start, span.end + 1, span.type) if span.end in last_stops else None
        if with_stop and with_stop not in alternatives:
            alternatives.insert(1, with_stop)
    return [
        Suggestion(span, _calibrate_probability(probability), tuple(alternatives[:MAX_ALTERNATIVES]))
        for span, probability, alternatives in selected
    ]


def _calibrate_probability(probability: float) -> float:
    odds_against = max(1 - probability, 1e-6) / probability
    return 1 / (1 + math.exp(_SLOPE * math.log(odds_against) - _SHIFT))
