"""Span ranking (Lee et al., 2017): one network selects the most probable spans and ranks their antecedents.

It gains more from a large corpus than the head-word networks do, and its errors differ from theirs.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brat_assist.coreference.features.span_features import MentionSpans
from brat_assist.ml.arrays import BoolArray, FloatArray, IndexArray, dequantize
from brat_assist.ml.autodiff import Tensor, get_namespace, stop_gradient
from brat_assist.ml.layers import (
    apply_relu,
    concatenate,
    gather_rows,
    prepare_features,
    project_to_scores,
    sample_normal,
)
from brat_assist.ml.losses import compute_sigmoid, compute_sigmoid_loss, compute_softmax, compute_softmax_loss

_TOKEN_SIZE, _SPAN_SIZE, _PAIR_SIZE, _FACTOR_SIZE = 128, 96, 64, 64
_ROLE_COUNT = 6  # of a token: first, before that, last, after that, head, and anywhere inside
# A span's projections come in pairs, as anaphor and as antecedent. The last column is its mention score.
_PROJECTION_ENDS = np.cumsum([_PAIR_SIZE, _PAIR_SIZE, _FACTOR_SIZE, _FACTOR_SIZE, 1, 1])
_BEAM_PER_TOKEN, _MIN_BEAM_SIZE = 0.3, 8
_TOKEN_DROPOUT, _SPAN_DROPOUT = 0.25, 0.15
_MENTION_WEIGHT = 0.5  # in the loss
_GOLD_BONUS = 2  # added to the scores of gold mentions for pruning in training
_RANDOM_SPANS = 30  # added to the mention loss at each step
NO_CHAIN = -1


@dataclass(frozen=True)
class SpanExample:
    spans: MentionSpans
    chains: IndexArray  # the index of each span's chain, or `NO_CHAIN`
    is_anaphor: BoolArray  # whether each span's antecedent is to be predicted


class Ranking(NamedTuple):
    beam: IndexArray  # the indexes of the most probable spans, in text order
    mentions: FloatArray  # the probability that each is in a chain
    links: FloatArray  # by anaphor and antecedent. The diagonal stands for having none


class SpanRanker(NamedTuple):
    token_weights: FloatArray
    role_weights: FloatArray
    span_weights: FloatArray
    projection_weights: FloatArray
    factor_weights: FloatArray
    pair_weights: FloatArray
    output_weights: FloatArray
    skip_weights: FloatArray  # from a pair's features directly to its score

    @classmethod
    def initialize(cls, example: SpanExample, rng: np.random.Generator) -> SpanRanker:
        pair_size = example.spans.compute_pair_features(np.arange(1))[2].shape[1]
        shapes = [
            (example.spans.tokens.shape[1], _TOKEN_SIZE),
            (_TOKEN_SIZE, _ROLE_COUNT * _SPAN_SIZE),
            (example.spans.features.shape[1], _SPAN_SIZE),
            (_SPAN_SIZE, _PROJECTION_ENDS[-1] + 1),
            (_FACTOR_SIZE, _PAIR_SIZE),
            (pair_size, _PAIR_SIZE),
            (_PAIR_SIZE,),
            (pair_size,),
        ]
        return cls(*(sample_normal(rng, (3 * shape[0]) ** -0.5, *shape) for shape in shapes))

    def rank(self, spans: MentionSpans) -> Ranking:
        vectors = self._embed_spans(spans, self._embed_tokens(spans))
        scores = vectors @ self.projection_weights[:, -1]
        beam = np.sort(np.argsort(-scores)[: _get_beam_size(spans)])
        projections = self._project_spans(vectors[beam])
        anaphors, antecedents, link_scores = self._score_links(spans, beam, projections)
        links = np.zeros((len(beam), len(beam)), link_scores.dtype)
        links[anaphors, antecedents] = compute_softmax(link_scores, np.bincount(anaphors))
        return Ranking(beam, compute_sigmoid(scores[beam]), links)

    def compute_loss(self, example: SpanExample, rng: np.random.Generator) -> Tensor:
        """Return the negative marginal log likelihood of the links, plus the cross-entropy of the mentions."""
        spans, is_mention = example.spans, example.chains != NO_CHAIN
        role_vectors, beam_size = self._embed_tokens(spans, rng), _get_beam_size(spans)

        # Pruning needs no gradient, so only a subset of the spans is traced.
        constant = SpanRanker(*map(stop_gradient, self))
        vectors = constant._embed_spans(spans, stop_gradient(role_vectors))
        scores = vectors @ constant.projection_weights[:, -1]
        order = np.argsort(-(scores + _GOLD_BONUS * is_mention))
        beam = np.sort(order[:beam_size])
        others = np.append(order[beam_size : 2 * beam_size], rng.choice(order, _RANDOM_SPANS))
        traced = np.append(beam, np.setdiff1d(np.append(others, np.flatnonzero(is_mention)), beam))
        projections = self._project_spans(self._embed_spans(spans, role_vectors, traced, rng))

        anaphors, antecedents, link_scores = self._score_links(spans, beam, projections)
        chains, is_self = example.chains[beam], anaphors == antecedents
        is_correct = (chains[anaphors] == chains[antecedents]) & (chains[anaphors] != NO_CHAIN) & ~is_self
        is_correct[is_self] = np.bincount(anaphors, is_correct) == 0
        is_correct |= ~example.is_anaphor[beam][anaphors]  # a group with only correct links has no loss
        link_loss = compute_softmax_loss(link_scores, is_correct, np.bincount(anaphors))
        return link_loss + _MENTION_WEIGHT * compute_sigmoid_loss(projections[-1], is_mention[traced, None])

    def _embed_tokens(self, spans: MentionSpans, rng: np.random.Generator | None = None) -> Tensor:
        """Return a row for each token in each role. The last role has cumulative sums, for means over spans."""
        inputs = prepare_features(spans.tokens, spans.token_dropout, rng)
        roles = apply_relu(inputs @ self.token_weights, _TOKEN_DROPOUT, rng) @ self.role_weights
        boundaries, inside = get_namespace(roles).split(roles, [(_ROLE_COUNT - 1) * _SPAN_SIZE], axis=1)
        return concatenate([boundaries, inside.cumsum(axis=0)], axis=1).reshape(-1, _SPAN_SIZE)

    def _embed_spans(
        self,
        spans: MentionSpans,
        role_vectors: Tensor,
        selected: IndexArray | slice = slice(None),
        rng: np.random.Generator | None = None,
    ) -> Tensor:
        """Return a vector for each `selected` span, from its features and the tokens in each role."""
        firsts, lasts, heads = spans.firsts[selected], spans.lasts[selected], spans.heads[selected]
        tokens = np.column_stack([firsts, firsts - 1, lasts, lasts + 1, heads, lasts, firsts])
        roles = np.array([*range(_ROLE_COUNT), _ROLE_COUNT - 1])
        rows = tokens.clip(0, len(spans.tokens) - 1) * _ROLE_COUNT + roles
        coefficients = np.ones(tokens.shape, np.float32)
        coefficients[:, -2:] = np.outer(1 / (lasts - firsts + 1), (1, -1))
        from_features = dequantize(spans.features[selected]) @ self.span_weights
        return apply_relu(gather_rows(role_vectors, rows, coefficients) + from_features, _SPAN_DROPOUT, rng)

    def _project_spans(self, vectors: Tensor) -> list[Tensor]:
        """Return the projections of span `vectors` that `_PROJECTION_ENDS` lists."""
        projected = vectors @ self.projection_weights
        return list(get_namespace(projected).split(projected, _PROJECTION_ENDS, axis=1))

    def _score_links(
        self, spans: MentionSpans, beam: IndexArray, projections: list[Tensor]
    ) -> tuple[IndexArray, IndexArray, Tensor]:
        """Return the anaphors, antecedents and scores of the links within `beam`, grouped by anaphor.

        A self-link stands for no antecedent. The spans of `beam` are the first rows of `projections`.
        """
        anaphors, antecedents, features = spans.compute_pair_features(beam)
        pairs = np.column_stack([anaphors, antecedents + len(projections[0])])
        products = gather_rows(projections[2], anaphors) * gather_rows(projections[3], antecedents)
        from_spans = gather_rows(concatenate(projections[:2]), pairs)
        hidden = apply_relu(from_spans + products @ self.factor_weights + features @ self.pair_weights)
        scores = (
            project_to_scores(hidden, self.output_weights)
            + features @ self.skip_weights
            + gather_rows(concatenate(projections[4:6]).ravel(), pairs)
        )

        self_links = np.arange(len(beam))
        anaphors, antecedents = np.append(anaphors, self_links), np.append(antecedents, self_links)
        order = np.argsort(anaphors, kind="stable")
        scores = concatenate([scores, np.zeros(len(beam), np.float32)])
        return anaphors[order], antecedents[order], scores[order]


def _get_beam_size(spans: MentionSpans) -> int:
    return max(_MIN_BEAM_SIZE, int(_BEAM_PER_TOKEN * len(spans.tokens)))
