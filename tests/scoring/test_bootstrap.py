import numpy as np
import pytest
from msgspec.structs import astuple
from scipy import stats

from brat_assist.scoring.bootstrap import Estimate, estimate_f1, estimate_f1_difference
from brat_assist.scoring.precision_recall import Score


def build_source_scores(correct_counts, span_count=10):
    """Return one source for each of `correct_counts`, with `span_count` gold and predicted spans."""
    return [(Score(count, span_count, count, span_count),) for count in correct_counts]


@pytest.mark.parametrize("span_count", [1, 50])
def test_the_interval_is_binomial_in_the_sources_for_any_span_count(span_count):
    estimate = estimate_f1(build_source_scores([span_count] * 70 + [0] * 30, span_count))
    assert estimate.value == pytest.approx(0.7)
    assert (estimate.low, estimate.high) == pytest.approx((0.61, 0.79), abs=0.011)


def test_the_interval_agrees_with_scipys_bootstrap():
    correct, spurious, missed = np.random.default_rng(1).integers(1, (30, 8, 15), size=(40, 3)).T

    def compute_f1(correct, spurious, missed):
        return 2 * correct.sum() / (2 * correct + spurious + missed).sum()

    counts = correct, spurious, missed
    expected_interval = stats.bootstrap(
        counts, compute_f1, paired=True, method="percentile", random_state=0
    ).confidence_interval
    estimate = estimate_f1([(Score(tp, tp + fp, tp, tp + fn),) for tp, fp, fn in zip(*counts, strict=True)])
    assert astuple(estimate) == pytest.approx((compute_f1(*counts), *expected_interval), abs=0.004)


def test_two_sources_are_too_few_for_an_interval_and_three_are_enough():
    assert estimate_f1(build_source_scores([5, 5])) == Estimate(0.5, 0, 1)
    assert estimate_f1(build_source_scores([5, 5, 5])) == Estimate(0.5, 0.5, 0.5)


def test_a_difference_is_paired():
    difference = estimate_f1_difference(build_source_scores([1, 8, 3, 6]), build_source_scores([2, 9, 4, 7]), margin=0)
    assert astuple(difference.gain) == pytest.approx((0.1, 0.1, 0.1))
    assert difference.regression_probability == 0


@pytest.mark.parametrize(("margin", "draw_count"), [(0.01, 1), (0.07, 2)])
def test_the_regression_probability_counts_losses_beyond_the_margin(margin, draw_count):
    """Each draw of the one source that got worse costs five points."""
    difference = estimate_f1_difference(build_source_scores([10] * 10), build_source_scores([10] * 9 + [5]), margin)
    assert difference.regression_probability == pytest.approx(stats.binom.sf(draw_count - 1, 10, 0.1), abs=0.03)
