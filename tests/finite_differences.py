"""Checking automatic gradients against central differences."""

import numpy as np
import pytest

from brat_assist.ml.autodiff import compute_gradients


def assert_gradients_match(compute_loss, weights, compute_reference=None):
    """Compare each gradient of `compute_loss(weights)` with the slope of `compute_reference`, or of itself."""
    compute_reference, rng = compute_reference or compute_loss, np.random.default_rng(0)
    loss, gradients = compute_gradients(compute_loss, weights)
    assert loss == pytest.approx(compute_reference(weights), rel=1e-5)
    for index, array in enumerate(weights):
        step = rng.normal(0, 1e-7, array.shape)
        above, below = (
            compute_reference([*weights[:index], array + sign * step, *weights[index + 1 :]]) for sign in (1, -1)
        )
        assert np.vdot(gradients[index], step) == pytest.approx((above - below) / 2, rel=1e-4, abs=1e-13)
