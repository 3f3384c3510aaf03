"""Bootstrap confidence intervals for F1. Whole sources are resampled, since errors within one are correlated."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from brat_assist.scoring.estimate import Estimate
from brat_assist.scoring.precision_recall import Score

_RESAMPLE_COUNT, _MIN_SOURCES = 2000, 3
_BATCH_SIZE = 50  # resamples per array operation. It divides _RESAMPLE_COUNT, and bounds the memory

# One source's scores. The statistic is the mean F1 over them: one score for spans, three for CoNLL.
SourceScores = tuple[Score, ...]


@dataclass(frozen=True)
class ScoreDifference:
    gain: Estimate
    regression_probability: float  # the fraction of resamples in which the loss is greater than the margin


def estimate_f1(source_scores: Sequence[SourceScores]) -> Estimate:
    """Estimate F1 with a percentile bootstrap interval over sources.

    With fewer than `_MIN_SOURCES` sources the interval is 0 to 1, since resampling would understate the variance.
    """
    estimate = _build_estimate(_bootstrap_f1(source_scores))
    return estimate if len(source_scores) >= _MIN_SOURCES else Estimate(estimate.value, 0.0, 1.0)


def estimate_f1_difference(
    old_scores: Sequence[SourceScores], new_scores: Sequence[SourceScores], margin: float
) -> ScoreDifference:
    """Estimate the gain in F1 by the paired bootstrap.

    `old_scores` and `new_scores` must be for the same sources, in the same order.
    """
    gains = _bootstrap_f1(new_scores) - _bootstrap_f1(old_scores)
    return ScoreDifference(_build_estimate(gains), float(np.mean(gains[1:] < -margin)))


def _build_estimate(values: NDArray[np.float64]) -> Estimate:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Estimate(float(values[0]), float(low), float(high))


def _bootstrap_f1(source_scores: Sequence[SourceScores]) -> NDArray[np.float64]:
    """Return F1 on all sources, followed by F1 on each resample. Equally many sources get the same resamples."""
    counts = np.array([[astuple(score) for score in scores] for scores in source_scores], dtype=float)
    size = len(source_scores)
    rng = np.random.default_rng(0)
    totals = [counts.sum(axis=0, keepdims=True)] + [
        counts[rng.integers(size, size=(_BATCH_SIZE, size))].sum(axis=1) for _ in range(_RESAMPLE_COUNT // _BATCH_SIZE)
    ]
    precision_numerator, predicted, recall_numerator, gold = np.moveaxis(np.concatenate(totals), -1, 0)
    precision = precision_numerator / np.maximum(predicted, 1)
    recall = recall_numerator / np.maximum(gold, 1)
    # With no gold and no predictions, F1 is 1.
    f1 = np.where(predicted + gold > 0, 2 * precision * recall / np.maximum(precision + recall, 1e-12), 1.0)
    mean: NDArray[np.float64] = f1.mean(axis=1)
    return mean
