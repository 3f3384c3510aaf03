"""A new model needs only a forward function and a loss."""

import subprocess
import sys
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from brat_assist.ml.layers import apply_relu, project_sparse, sample_normal
from brat_assist.ml.losses import compute_softmax_loss
from brat_assist.ml.training import TrainingSchedule, train_network


class PairBatch(NamedTuple):
    heads: np.ndarray
    tails: np.ndarray
    hashed_features: csr_array
    is_correct: np.ndarray  # by pair and class


class PairClassifier(NamedTuple):
    head_weights: np.ndarray
    tail_weights: np.ndarray
    hashed_weights: np.ndarray
    output_weights: np.ndarray

    @classmethod
    def initialize(cls, example, rng):
        sizes = (example.heads.shape[1], example.tails.shape[1], example.hashed_features.shape[1])
        hidden_weights = [sample_normal(rng, 0.3, size, 32) for size in sizes]
        return cls(*hidden_weights, sample_normal(rng, 0.1, 32, example.is_correct.shape[1]))

    def compute_scores(self, batch, rng=None):
        heads, tails = batch.heads @ self.head_weights, batch.tails @ self.tail_weights
        hidden = heads + tails + heads * tails + project_sparse(self.hashed_weights, batch.hashed_features)
        return apply_relu(hidden, 0.1, rng) @ self.output_weights

    def compute_loss(self, batch, rng):
        return compute_softmax_loss(self.compute_scores(batch, rng), batch.is_correct)


def make_batch(seed):
    """The class of a pair depends on its sparse feature, and on the product of its dense inputs."""
    rng = np.random.default_rng(seed)
    heads, tails = rng.choice(np.float32([-1, 1]), (2, 50, 3))
    buckets = rng.integers(20, size=50)
    classes = np.where(buckets < 7, 0, 1 + (heads[:, 0] == tails[:, 0]))
    hashed_features = csr_array(np.eye(20, dtype=np.float32)[buckets])
    return PairBatch(heads, tails, hashed_features, classes[:, None] == np.arange(3))


def test_a_classifier_learns_from_dense_and_sparse_inputs():
    batches, holdout = [make_batch(seed) for seed in range(10)], make_batch(10)
    network = train_network(PairClassifier, batches, TrainingSchedule(20, 0.02, 0.1), seed=0)
    assert (network.compute_scores(holdout).argmax(axis=1) == holdout.is_correct.argmax(axis=1)).all()


def test_fine_tuning_leaves_the_pretrained_weights_unchanged():
    pretrained, expected = (PairClassifier.initialize(make_batch(0), np.random.default_rng(0)) for _ in range(2))
    tuned = train_network(PairClassifier, [make_batch(0)], TrainingSchedule(20, 0.02, 1), 0, pretrained)
    np.testing.assert_equal(pretrained, expected)
    assert tuned.compute_loss(make_batch(0), None) < pretrained.compute_loss(make_batch(0), None)


def test_inference_imports_neither_autograd_nor_scipy_sparse():
    script = f"""
import sys
sys.path[:0] = {sys.path!r}
from brat_assist.pipeline.models import Models
from brat_assist.standoff.layers import ALL_LAYERS
assert Models().suggest("We grow moss (Lind et al., Nature 12:34-56, 1990), and we weigh it.", ALL_LAYERS).chains
print(sorted({{"autograd", "scipy.sparse"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
