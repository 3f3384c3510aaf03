"""Differentiable building blocks for forward functions."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from brat_assist.ml.arrays import QUANTIZATION_STEP, BoolArray, FloatArray, IndexArray, Int8Array, dequantize
from brat_assist.ml.autodiff import Backward, Tensor, define_primitive, get_namespace

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def sample_normal(rng: np.random.Generator, deviation: float, *shape: int) -> FloatArray:
    """Return initial weights of `shape`, drawn from a normal distribution with standard `deviation`."""
    return rng.normal(0, deviation, shape).astype(np.float32)


def concatenate(arrays: Sequence[Tensor], axis: int = 0) -> Tensor:
    return get_namespace(*arrays).concatenate(arrays, axis=axis)


def project_to_scores(inputs: Tensor, weights: Tensor) -> Tensor:
    """Return `inputs @ weights` for a vector of `weights`. The gradient is several times faster than that of `@`."""
    return get_namespace(inputs, weights).dot(inputs, weights)


def apply_dropout(inputs: Tensor, rate: float, rng: np.random.Generator | None) -> Tensor:
    """Zero each input with probability `rate`, and scale up the others. `rng` is None in inference: no dropout."""
    if rng is None:
        return inputs
    return inputs * (_sample_keep_mask(inputs.shape, rate, rng) / np.float32(1 - rate))


def prepare_features(
    features: Int8Array | FloatArray, dropout_rate: FloatArray | float, rng: np.random.Generator | None
) -> FloatArray:
    """Dequantise constant `features`, with dropout if `rng` is given. `dropout_rate` may differ by column."""
    if rng is None:
        return dequantize(features)
    # Masking before the conversion is faster, as int8 is a quarter of the size.
    masked = (features * _sample_keep_mask(features.shape, dropout_rate, rng)).astype(np.float32)
    masked *= np.asarray((QUANTIZATION_STEP if features.dtype == np.int8 else 1) / (1 - dropout_rate), np.float32)
    return masked


@define_primitive
def apply_relu(
    inputs: FloatArray, dropout_rate: float = 0, rng: np.random.Generator | None = None
) -> tuple[FloatArray, Backward]:
    """Return `max(inputs, 0)`, followed by dropout if `rng` is given."""
    if rng is None:
        return np.maximum(inputs, 0), lambda gradient: gradient * (inputs > 0)
    mask = (_sample_keep_mask(inputs.shape, dropout_rate, rng) & (inputs > 0)).astype(np.float32)
    mask *= 1 / (1 - dropout_rate)
    return inputs * mask, lambda gradient: gradient * mask


@define_primitive
def gather_rows(
    table: FloatArray, indexes: IndexArray, coefficients: FloatArray | None = None
) -> tuple[FloatArray, Backward]:
    """Return `table[indexes]`, with a faster gradient than indexing has.

    If `indexes` is a matrix, the rows that each of its rows selects are summed, as in an embedding bag.
    `coefficients` then has the shape of `indexes`, and weights the sum.
    """

    def scatter_gradient(gradient: FloatArray) -> FloatArray:
        from scipy.sparse import csc_array

        values = np.ones(indexes.size, np.float32) if coefficients is None else coefficients.ravel()
        column_starts = np.arange(len(indexes) + 1) * indexes[:1].size
        return np.asarray(csc_array((values, indexes.ravel(), column_starts), (len(table), len(indexes))) @ gradient)

    if coefficients is not None:
        return (coefficients[:, None] @ table.take(indexes, axis=0))[:, 0], scatter_gradient
    rows = table.take(indexes.T, axis=0)
    return rows if indexes.ndim == 1 else rows.sum(axis=0), scatter_gradient


@define_primitive
def project_sparse(weights: FloatArray, features: csr_array) -> tuple[FloatArray, Backward]:
    """Return `features @ weights` for a sparse matrix of `features`, such as hashed ones."""
    return features @ weights, lambda gradient: features.T @ gradient.astype(weights.dtype, copy=False)


def _sample_keep_mask(shape: tuple[int, ...], dropout_rate: FloatArray | float, rng: np.random.Generator) -> BoolArray:
    # Random bytes are several times faster to draw than random floats.
    samples = np.frombuffer(rng.bytes(math.prod(shape)), np.uint8).reshape(shape)
    return samples >= np.asarray(dropout_rate * 256, np.uint8)
