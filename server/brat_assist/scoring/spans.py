"""Exact-span F1, and the number of edits that correct the predictions."""

from collections.abc import Iterable
from dataclasses import dataclass

from brat_assist.scoring.precision_recall import Score
from brat_assist.standoff.document import Span


@dataclass(frozen=True)
class SpanCounts:
    """The numbers of exact spans, spans with wrong boundaries, missed spans and spurious spans.

    Add these up over documents: `sum(counts, SpanCounts())`.
    """

    exact: int = 0
    wrong_edges: int = 0
    missed: int = 0
    spurious: int = 0

    def __add__(self, other: SpanCounts) -> SpanCounts:
        return SpanCounts(
            self.exact + other.exact,
            self.wrong_edges + other.wrong_edges,
            self.missed + other.missed,
            self.spurious + other.spurious,
        )

    @property
    def gold(self) -> int:
        return self.exact + self.wrong_edges + self.missed

    @property
    def predicted(self) -> int:
        return self.exact + self.wrong_edges + self.spurious

    @property
    def score(self) -> Score:
        return Score(self.exact, self.predicted, self.exact, self.gold)

    @property
    def edits(self) -> int:
        return self.wrong_edges + self.missed + self.spurious

    @property
    def edits_per_gold(self) -> float | None:
        return self.edits / self.gold if self.gold else None


def count_spans(gold: Iterable[Span], predicted: Iterable[Span]) -> SpanCounts:
    """Compare one document's spans of one type."""
    gold_spans, predicted_spans = set(gold), set(predicted)
    missed, spurious = gold_spans - predicted_spans, predicted_spans - gold_spans
    near_miss_count = len(find_near_misses(missed, spurious))
    return SpanCounts(
        len(gold_spans & predicted_spans),
        near_miss_count,
        len(missed) - near_miss_count,
        len(spurious) - near_miss_count,
    )


def find_near_misses(gold: Iterable[Span], predicted: Iterable[Span]) -> list[tuple[Span, Span]]:
    """Return overlapping (gold, predicted) pairs. A span is in at most one, since one edit corrects one span."""
    pairs = []
    unmatched = sorted(predicted, reverse=True)
    for span in sorted(gold):
        while unmatched and unmatched[-1].end <= span.start:
            unmatched.pop()
        if unmatched and unmatched[-1].overlaps(span):
            pairs.append((span, unmatched.pop()))
    return pairs
