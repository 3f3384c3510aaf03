"""The learned reranker: small networks that correct the CRF's score of each candidate span."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brat_assist.citations.reranking.candidates import CandidateSpans
from brat_assist.citations.reranking.span_features import SpanFeatures
from brat_assist.citations.text.lexicon import KIND_COUNT
from brat_assist.ml.arrays import BoolArray, DoubleArray, FloatArray, IndexArray
from brat_assist.ml.autodiff import Tensor
from brat_assist.ml.layers import apply_dropout, apply_relu, concatenate, gather_rows, sample_normal
from brat_assist.ml.losses import compute_inner_product
from brat_assist.ml.semi_markov import compute_span_log_partition, compute_span_marginals

_HIDDEN_SIZE, _EMBEDDING_SIZE = 48, 6
_DROPOUT = 0.2


class SpanBatch(NamedTuple):
    """Labelled candidates of one or more passages, in the order of their last tokens."""

    features: SpanFeatures
    log_odds: DoubleArray
    firsts: IndexArray
    lasts: IndexArray
    is_correct: BoolArray
    weights: DoubleArray

    def compute_loss(self, scores: Tensor) -> Tensor:
        """Return the weighted negative log likelihood of the set of correct spans."""
        log_partition = compute_span_log_partition(scores, self.firsts, self.lasts, self.weights)
        return log_partition - compute_inner_product(scores, self.is_correct * self.weights)


class SpanNetwork(NamedTuple):
    """Scores a span with one hidden layer, from its numeric features and the token kinds at its boundaries."""

    kind_embeddings: FloatArray
    hidden_weights: FloatArray
    hidden_bias: FloatArray
    output_weights: FloatArray
    skip_weights: FloatArray  # the weight of the CRF's own log odds, and the output's bias

    @classmethod
    def initialize(cls, example: SpanBatch, rng: np.random.Generator) -> SpanNetwork:
        input_size = example.features.numeric.shape[1] + example.features.kinds.shape[1] * _EMBEDDING_SIZE
        return cls(
            sample_normal(rng, 0.3, KIND_COUNT, _EMBEDDING_SIZE),
            sample_normal(rng, 0.5 / input_size**0.5, input_size, _HIDDEN_SIZE),
            np.zeros(_HIDDEN_SIZE, np.float32),
            sample_normal(rng, 0.05, _HIDDEN_SIZE),
            np.array([0.6, 0], np.float32),
        )

    def compute_hidden(self, features: SpanFeatures, rng: np.random.Generator | None = None) -> Tensor:
        """Return the hidden layer of each span. `rng` enables dropout."""
        vectors = gather_rows(self.kind_embeddings, features.kinds.ravel()).reshape(len(features.kinds), -1)
        inputs = apply_dropout(concatenate([features.numeric, vectors], axis=1), _DROPOUT, rng)
        return apply_relu(inputs @ self.hidden_weights + self.hidden_bias)

    def compute_scores(self, hidden: Tensor, log_odds: DoubleArray) -> Tensor:
        return hidden @ self.output_weights + self.skip_weights[0] * log_odds + self.skip_weights[1]

    def compute_loss(self, batch: SpanBatch, rng: np.random.Generator) -> Tensor:
        hidden = self.compute_hidden(batch.features, rng)
        return batch.compute_loss(self.compute_scores(hidden, batch.log_odds))


@dataclass(frozen=True)
class Reranker:
    networks: tuple[SpanNetwork, ...]

    def compute_probabilities(self, features: SpanFeatures, candidates: CandidateSpans) -> DoubleArray:
        """Return the probability that each candidate is exactly correct."""
        scores = [
            network.compute_scores(network.compute_hidden(features), candidates.log_odds) for network in self.networks
        ]
        return compute_span_marginals(np.mean(scores, axis=0), candidates.first, candidates.last)
