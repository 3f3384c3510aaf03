import random

import pytest

from brat_assist.pipeline.calibration import Calibration
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion, Suggestions


def make_outcomes(correct_count):
    """Return the outcomes of a document with 40 High suggestions."""
    return [(0.95, index < correct_count) for index in range(40)]


def list_confidences(calibration, probabilities):
    spans = tuple(Suggestion(Span(0, 1, "A"), probability) for probability in probabilities)
    return [suggestion.confidence for suggestion in calibration.apply(Suggestions(spans)).spans]


def test_errors_in_one_document_give_a_larger_standard_error_than_evenly_spread_errors():
    precision, standard_error = Calibration().measure_high_precision(map(make_outcomes, [40, 40, 19]))
    assert precision + standard_error > 0.9
    precision, standard_error = Calibration().measure_high_precision(map(make_outcomes, [33, 33, 33]))
    assert precision + standard_error < 0.9


def test_high_precision_is_not_estimated_from_too_few_documents():
    assert Calibration().measure_high_precision([]) == (1, 0)
    assert Calibration().measure_high_precision([[], make_outcomes(19)]) == (1, 0)


def test_high_is_disabled_if_none_of_many_suggestions_reaches_it():
    outcomes = [(0.6, index % 5 < 3) for index in range(100)]
    assert list_confidences(Calibration.fit(outcomes), [0.999]) == ["Medium"]
    assert list_confidences(Calibration.fit(outcomes[:10]), [0.999]) == ["High"]


@pytest.mark.parametrize(
    "true_probability",
    [lambda p: p, lambda p: p**4, lambda p: min(p, 0.8), lambda p: p**0.3],
    ids=["calibrated", "overconfident", "never above 0.8", "underconfident"],
)
def test_calibrated_high_suggestions_have_90_percent_precision(true_probability):
    rng = random.Random(0)

    def sample_outcomes():
        probabilities = (rng.random() ** 0.3 for _ in range(3000))
        return [(probability, rng.random() < true_probability(probability)) for probability in probabilities]

    calibration, held_out = Calibration.fit(sample_outcomes()), sample_outcomes()
    confidences = list_confidences(calibration, [probability for probability, _ in held_out])
    high = [
        is_correct for confidence, (_, is_correct) in zip(confidences, held_out, strict=True) if confidence == "High"
    ]
    assert sum(high) >= 0.9 * len(high) - 3
    assert len(high) > 100 or true_probability(1) < 0.9
