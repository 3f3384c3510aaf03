"""Differentiable losses, and the probabilities that correspond to them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from brat_assist.ml.arrays import BoolArray, FloatArray, IndexArray
from brat_assist.ml.autodiff import Backward, Tensor, define_primitive

_MIN_RELATIVE_SCORE = -30  # keeps every probability positive, and avoids slow subnormal arithmetic


def compute_softmax(scores: FloatArray, group_sizes: IndexArray | None = None) -> FloatArray:
    """Return the softmax of each row of `scores`, or of each consecutive group of `group_sizes` scores in a vector."""
    maxima = _reduce_groups(np.maximum, scores, group_sizes)
    odds = np.exp(np.maximum(scores - maxima, _MIN_RELATIVE_SCORE))
    probabilities: FloatArray = odds / _reduce_groups(np.add, odds, group_sizes)
    return probabilities


@define_primitive
def compute_softmax_loss(
    scores: FloatArray, is_correct: BoolArray, group_sizes: IndexArray | None = None
) -> tuple[np.floating, Backward]:
    """Return the negative log of the total probability of the correct entries, summed over the softmax groups.

    `is_correct` has the shape of `scores`, and is true at least once in each group. With exactly one correct entry
    in each, this is the cross-entropy. Groups are as in `compute_softmax`.
    """
    probabilities = compute_softmax(scores, group_sizes)
    totals = _reduce_groups(np.add, probabilities * is_correct, group_sizes)
    posteriors = probabilities * is_correct / totals
    return -(posteriors * np.log(totals)).sum(), lambda gradient: gradient * (probabilities - posteriors)


def compute_sigmoid(scores: Tensor) -> Tensor:
    return (1 + np.tanh(scores / 2)) / 2


def compute_sigmoid_loss(scores: Tensor, is_positive: BoolArray) -> Tensor:
    """Return the binary cross-entropy of the logits `scores`, summed."""
    return np.logaddexp(0, scores).sum() - compute_inner_product(scores, is_positive)


@define_primitive
def compute_inner_product(scores: FloatArray, targets: NDArray[Any]) -> tuple[np.floating, Backward]:
    """Return `(scores * targets).sum()`, such as a CRF's score of one-hot or soft `targets`."""
    return np.vdot(scores, targets), lambda gradient: gradient.astype(scores.dtype) * targets


def _reduce_groups(operation: np.ufunc, values: FloatArray, group_sizes: IndexArray | None) -> FloatArray:
    """Reduce each group of `values` by `operation`, in a shape that broadcasts against `values`."""
    if group_sizes is None:
        return np.asarray(operation.reduce(values, axis=-1, keepdims=True))
    return operation.reduceat(values, group_sizes.cumsum() - group_sizes).repeat(group_sizes)
