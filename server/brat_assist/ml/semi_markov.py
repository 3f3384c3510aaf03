"""A semi-Markov model over candidate spans: a distribution over the sets of spans that do not overlap.

A set's probability is proportional to the exponential of the sum of its `scores`. `firsts` and `lasts` are the
indexes of each span's first and last token, and `lasts` must be sorted.
"""

import math

import numpy as np

from brat_assist.ml.arrays import DoubleArray, IndexArray
from brat_assist.ml.autodiff import Backward, define_primitive


def compute_span_marginals(scores: DoubleArray, firsts: IndexArray, lasts: IndexArray) -> DoubleArray:
    """Return the marginal probability of each span."""
    return _sum_over_span_sets(scores, firsts, lasts)[0]


@define_primitive
def compute_span_log_partition(
    scores: DoubleArray, firsts: IndexArray, lasts: IndexArray, weights: DoubleArray
) -> tuple[np.floating, Backward]:
    """Return the weighted log partition function. Its gradient by `scores` is the marginals times `weights`.

    `weights` has a value for each span, which must be constant within a passage.
    """
    marginals, log_partitions = _sum_over_span_sets(scores, firsts, lasts)
    return np.vdot(np.diff(log_partitions), weights), lambda gradient: gradient * marginals * weights


def _sum_over_span_sets(scores: DoubleArray, firsts: IndexArray, lasts: IndexArray) -> tuple[DoubleArray, DoubleArray]:
    """Return the marginals, and the log partition function of each prefix of the spans."""
    preceding = lasts.searchsorted(firsts)  # the number of spans that end before each one starts
    preceding_counts = preceding.tolist()
    totals, total = [0.0], 0.0
    for score, preceding_count in zip(scores.tolist(), preceding_counts, strict=True):
        log_odds = score + totals[preceding_count] - total
        total += log_odds if log_odds > 30 else math.log1p(math.exp(log_odds))
        totals.append(total)

    # Going backwards, a set either includes a span and continues before its start, or skips it.
    log_partitions = np.array(totals)
    marginals = np.minimum(np.exp(scores + log_partitions[preceding] - log_partitions[1:]), 1).tolist()
    prefix_probabilities = [0.0] * len(scores) + [1.0]
    for index in reversed(range(len(scores))):
        marginals[index] *= prefix_probabilities[index + 1]
        prefix_probabilities[index] += prefix_probabilities[index + 1] - marginals[index]
        prefix_probabilities[preceding_counts[index]] += marginals[index]
    return np.array(marginals).clip(0, 1), log_partitions
