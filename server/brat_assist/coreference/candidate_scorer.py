"""A network with one hidden layer that chooses among candidates: antecedents, mention starts or mention ends."""

from typing import NamedTuple

import numpy as np

from brat_assist.ml.arrays import BoolArray, FloatArray, IndexArray, Int8Array
from brat_assist.ml.autodiff import Tensor
from brat_assist.ml.layers import apply_relu, gather_rows, prepare_features, project_to_scores, sample_normal
from brat_assist.ml.losses import compute_softmax, compute_softmax_loss

_HIDDEN_SIZE = 48
_HIDDEN_DROPOUT, _CANDIDATE_DROPOUT = 0.25, 0.3


class CandidateBatch(NamedTuple):
    """Consecutive groups of candidates, each with its own softmax. Features are floats, or quantised to int8."""

    token_features: FloatArray | Int8Array  # a row for each token that a candidate refers to
    token_dropout: FloatArray  # the dropout rate of each token feature
    token_indexes: IndexArray  # by role, such as anaphor or antecedent, and candidate
    candidate_features: FloatArray | Int8Array
    group_sizes: IndexArray

    def split_by_group(self, values: FloatArray) -> list[FloatArray]:
        return np.split(values, self.group_sizes.cumsum()[:-1])


class CandidateExample(NamedTuple):
    batch: CandidateBatch
    is_correct: BoolArray  # for each candidate. It is true at least once in each group


class CandidateScorer(NamedTuple):
    token_weights: FloatArray  # by feature, role and hidden unit
    candidate_weights: FloatArray  # by feature and hidden unit
    hidden_bias: FloatArray
    output_weights: FloatArray
    skip_weights: FloatArray  # from a candidate's features directly to its score

    @classmethod
    def initialize(cls, example: CandidateExample, rng: np.random.Generator) -> CandidateScorer:
        batch = example.batch
        token_size, candidate_size = batch.token_features.shape[1], batch.candidate_features.shape[1]
        return cls(
            sample_normal(rng, 0.02, token_size, len(batch.token_indexes), _HIDDEN_SIZE),
            sample_normal(rng, 0.05, candidate_size, _HIDDEN_SIZE),
            sample_normal(rng, 0, _HIDDEN_SIZE),
            sample_normal(rng, _HIDDEN_SIZE**-0.5, _HIDDEN_SIZE),
            sample_normal(rng, 0, candidate_size),
        )

    def compute_scores(self, batch: CandidateBatch, rng: np.random.Generator | None = None) -> Tensor:
        """Return the logit of each candidate. `rng` enables dropout."""
        tokens = prepare_features(batch.token_features, batch.token_dropout, rng)
        candidates = prepare_features(batch.candidate_features, _CANDIDATE_DROPOUT, rng)
        feature_count, role_count, hidden_size = self.token_weights.shape
        role_vectors = (tokens @ self.token_weights.reshape(feature_count, -1)).reshape(-1, hidden_size)
        from_tokens = gather_rows(role_vectors, batch.token_indexes.T * role_count + np.arange(role_count))
        hidden = apply_relu(candidates @ self.candidate_weights + self.hidden_bias + from_tokens, _HIDDEN_DROPOUT, rng)
        return project_to_scores(hidden, self.output_weights) + candidates @ self.skip_weights

    def compute_probabilities(self, batch: CandidateBatch) -> FloatArray:
        return compute_softmax(self.compute_scores(batch), batch.group_sizes)

    def compute_loss(self, example: CandidateExample, rng: np.random.Generator | None = None) -> Tensor:
        """Return the negative marginal log likelihood of the correct candidates."""
        scores = self.compute_scores(example.batch, rng)
        return compute_softmax_loss(scores, example.is_correct, example.batch.group_sizes)
