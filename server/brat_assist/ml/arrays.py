"""Array type aliases, conversions between numeric precisions, and small array operations."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float32]
DoubleArray = NDArray[np.float64]
Int8Array = NDArray[np.int8]
IndexArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]

QUANTIZATION_STEP = 1 / 32  # the value of 1 in network inputs that are stored as int8


def round_to_int8(values: NDArray[np.floating]) -> Int8Array:
    """Round `values` to the nearest integer, clipped to the range -127 to 127."""
    return np.array(np.rint(values).clip(-127, 127), np.int8)


def dequantize(values: Int8Array | FloatArray) -> FloatArray:
    """Convert int8 `values` in units of `QUANTIZATION_STEP` to float32. Floats are returned unchanged."""
    if values.dtype == np.int8:
        return np.multiply(values, QUANTIZATION_STEP, dtype=np.float32)
    return np.asarray(values)


def round_to_float16(weights: FloatArray) -> FloatArray:
    """Round `weights` to the precision of model files, so that saving and loading does not change them."""
    return weights.astype(np.float16).astype(np.float32)


def encode_one_hot(values: Sequence[str], choices: Sequence[str]) -> FloatArray:
    """Return a row for each of `values` and a column for each of `choices`. An unknown value gives zeros."""
    columns = {choice: column for column, choice in enumerate(choices)}
    rows = np.eye(len(choices) + 1, len(choices), dtype=np.float32)
    return rows[[columns.get(value, len(choices)) for value in values]]


def compare_all(values: IndexArray) -> BoolArray:
    """Return the matrix of whether each two of `values` are equal."""
    return np.equal.outer(values, values)


def compute_range_means(rows: FloatArray, firsts: IndexArray, lasts: IndexArray) -> FloatArray:
    """Return the mean of `rows[first : last + 1]` for each range. It is optimised for ranges of one row."""
    means, long_ranges = rows[firsts], np.flatnonzero(firsts < lasts)
    indexes = np.arange(len(rows))
    mask = ((firsts[long_ranges, None] <= indexes) & (indexes <= lasts[long_ranges, None])).astype(np.float32)
    means[long_ranges] = mask / mask.sum(axis=1, keepdims=True) @ rows
    return means
