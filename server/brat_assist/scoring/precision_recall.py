"""Precision, recall and F1."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    """Precision, recall and F1, kept as numerators and denominators so that they can be summed over documents."""

    precision_numerator: float = 0
    predicted: float = 0
    recall_numerator: float = 0
    gold: float = 0

    def __add__(self, other: Score) -> Score:
        return Score(
            self.precision_numerator + other.precision_numerator,
            self.predicted + other.predicted,
            self.recall_numerator + other.recall_numerator,
            self.gold + other.gold,
        )

    @property
    def precision(self) -> float:
        return self.precision_numerator / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.recall_numerator / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0
