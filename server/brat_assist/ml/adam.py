"""The Adam optimiser with decoupled weight decay (AdamW)."""

import numpy as np
from numpy.typing import NDArray

from brat_assist.ml.arrays import FloatArray

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99  # of the first and second moments
_EPSILON = 1e-8  # added to each squared gradient


class Adam:
    """Updates one array of `weights` in place. They decay towards `decay_target`, or towards zero if it is None.

    Only the second moment is bias-corrected, so the first few steps are small.
    """

    def __init__(self, weights: FloatArray, weight_decay: float, decay_target: FloatArray | None = None) -> None:
        self.weights, self._weight_decay, self._decay_target = weights, weight_decay, decay_target
        self._mean, self._square = np.zeros_like(weights), np.zeros_like(weights)
        self._buffer = np.empty_like(weights)
        self._step_count = 0

    def apply_gradient(self, gradient: NDArray[np.floating], learning_rate: float) -> None:
        self._step_count += 1
        # The usual factors, 1 - _MEAN_DECAY and the square root of 1 - _SQUARE_DECAY, are equal and cancel.
        self._mean *= _MEAN_DECAY
        self._mean += gradient
        self._square *= _SQUARE_DECAY
        self._square += np.square(gradient, out=self._buffer)
        self._square += _EPSILON

        decay = learning_rate * self._weight_decay
        self.weights *= 1 - decay
        if self._decay_target is not None:
            self.weights += np.multiply(self._decay_target, decay, out=self._buffer)

        update = np.divide(self._mean, np.sqrt(self._square, out=self._buffer), out=self._buffer)
        update *= learning_rate * (1 - _SQUARE_DECAY**self._step_count) ** 0.5
        self.weights -= update
