import numpy as np
import pytest

from brat_assist.ml.adam import Adam


def test_adam_finds_the_minimum_of_a_badly_scaled_quadratic():
    weights, curvature, minimum = np.zeros(2), np.array([100_000, 1]), np.array([2, -3])
    adam = Adam(weights, weight_decay=0)
    for step in range(500):
        adam.apply_gradient(curvature * (weights - minimum), learning_rate=0.1 * (1 - step / 500))
    assert weights == pytest.approx(minimum, abs=1e-3)


@pytest.mark.parametrize(("decay_target", "expected"), [(None, 3.6), (np.array([2.0]), 3.8)])
def test_weights_decay_towards_the_target_or_zero(decay_target, expected):
    weights = np.array([4.0])
    Adam(weights, weight_decay=1, decay_target=decay_target).apply_gradient(np.zeros(1), learning_rate=0.1)
    assert weights == pytest.approx([expected])
