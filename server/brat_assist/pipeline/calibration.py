"""Platt scaling of a model's probabilities, fitted to how often its suggestions are correct in a team's documents."""

from collections.abc import Iterable, Sequence
from copy import replace
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from brat_assist.errors import AssistError
from brat_assist.standoff.suggestions import HIGH_THRESHOLD, Suggestions

_FILE_NAME = "calibration.json"  # in a model's directory
_SLOPE_PRIOR, _SHIFT_PRIOR = 0.3, 0.7  # standard deviations of Gaussian priors centred on the identity
_MIN_HIGH_SUGGESTIONS, _MIN_DOCUMENTS = 10, 3  # to estimate the precision of High
_MIN_SUGGESTIONS_TO_DISABLE_HIGH = 50
_PRECISION_MARGIN = 0.02  # above `HIGH_THRESHOLD`, to allow for sampling error

type Outcome = tuple[float, bool]  # the probability of a suggestion, and whether it was correct


class Calibration(msgspec.Struct, frozen=True):
    """A linear map of log-odds, and an upper bound on the resulting probability."""

    slope: float = 1.0
    shift: float = 0.0
    ceiling: float = 1.0

    def apply(self, suggestions: Suggestions) -> Suggestions:
        if self == Calibration():
            return suggestions
        probabilities = self._scale([suggestion.probability for suggestion in suggestions.spans]).tolist()
        spans = (
            replace(suggestion, probability=probability)
            for suggestion, probability in zip(suggestions.spans, probabilities, strict=True)
        )
        return replace(suggestions, spans=tuple(spans))

    def select_high(self, outcomes: Sequence[Outcome]) -> list[bool]:
        """Return whether each suggestion in `outcomes` was correct, for those that this calibration makes High."""
        is_high = self._scale([probability for probability, _ in outcomes]) >= HIGH_THRESHOLD
        return [is_correct for (_, is_correct), high in zip(outcomes, is_high, strict=True) if high]

    def measure_high_precision(self, documents: Iterable[Sequence[Outcome]]) -> tuple[float, float]:
        """Return the precision of High suggestions and its standard error, or (1, 0) if they are too few.

        Errors cluster in documents, so the variance is the larger of the binomial and the between-document one.
        """
        high_by_document = [high for outcomes in documents if (high := self.select_high(outcomes))]
        correct_counts = np.array([sum(high) for high in high_by_document])
        counts = np.array([len(high) for high in high_by_document])
        total = counts.sum()
        if total < _MIN_HIGH_SUGGESTIONS or len(counts) < _MIN_DOCUMENTS:
            return 1, 0
        precision = correct_counts.sum() / total
        cluster_variance = ((correct_counts - precision * counts) ** 2).sum() * len(counts) / (len(counts) - 1)
        variance = max(cluster_variance, total * HIGH_THRESHOLD * (1 - HIGH_THRESHOLD))
        return float(precision), float(variance**0.5 / total)

    @classmethod
    def fit(cls, outcomes: Sequence[Outcome]) -> Calibration:
        """Fit to `outcomes` from documents that the model was not trained on.

        A logistic curve fits the highest probabilities badly, so `shift` is then lowered until the precision of
        High reaches `HIGH_THRESHOLD`. With 50 or more outcomes, High is disabled if fewer than 10 remain High.
        """
        from scipy.optimize import minimize

        if not outcomes:
            return cls()
        probabilities, is_correct = (np.array(column) for column in zip(*outcomes, strict=True))
        log_odds = _to_log_odds(probabilities)

        def compute_loss(parameters: NDArray[np.float64]) -> float:
            scaled = np.exp(parameters[0]) * log_odds + parameters[1]
            prior = ((parameters / (_SLOPE_PRIOR, _SHIFT_PRIOR)) ** 2).sum() / 2
            return float(np.logaddexp(0, np.where(is_correct, -scaled, scaled)).sum() + prior)

        log_slope, shift = minimize(compute_loss, np.zeros(2)).x
        calibration = cls(round(float(np.exp(log_slope)), 3), round(float(shift), 3))
        while len(high := calibration.select_high(outcomes)) >= _MIN_HIGH_SUGGESTIONS:
            if sum(high) / len(high) >= HIGH_THRESHOLD + _PRECISION_MARGIN:
                return calibration
            calibration = replace(calibration, shift=round(calibration.shift - 0.1, 3))
        if len(outcomes) >= _MIN_SUGGESTIONS_TO_DISABLE_HIGH:
            return replace(calibration, ceiling=HIGH_THRESHOLD - 0.01)
        return calibration

    def save(self, directory: Path) -> None:
        (directory / _FILE_NAME).write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, directory: Path) -> Calibration:
        """Read the calibration of the model in `directory`. It is the identity unless a round made the model."""
        try:
            return msgspec.json.decode((directory / _FILE_NAME).read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError) as error:
            raise AssistError(f"{directory / _FILE_NAME} is damaged: {error}") from error

    def _scale(self, probabilities: ArrayLike) -> NDArray[np.float64]:
        scaled = 1 / (1 + np.exp(-self.slope * _to_log_odds(probabilities) - self.shift))
        return np.asarray(np.minimum(scaled, self.ceiling))


def _to_log_odds(probabilities: ArrayLike) -> NDArray[np.float64]:
    clipped = np.clip(np.asarray(probabilities, float), 0.001, 0.999)
    return np.asarray(np.log(clipped / (1 - clipped)))
