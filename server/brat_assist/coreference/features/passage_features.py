"""A passage's input batches for the networks, in both training and inference."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from brat_assist.coreference.candidate_scorer import CandidateBatch
from brat_assist.coreference.features.boundary_features import BoundaryFeatures
from brat_assist.coreference.features.link_features import compute_link_features
from brat_assist.coreference.features.span_features import MentionSpans, build_mention_spans
from brat_assist.coreference.features.token_features import compute_token_features
from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import Phrase
from brat_assist.ml.arrays import FloatArray, IndexArray, compute_range_means
from brat_assist.nlp.encoder import Encoder

# The vectors have many dimensions and the corpus is small, so they get a low scale and a high dropout rate.
_PARSER_SCALE, _ENCODER_SCALE, _ATTENTION_SCALE = 0.45, 0.3, 3
_FEATURE_DROPOUT, _VECTOR_DROPOUT = 0.3, 0.75


class PassageFeatures:
    def __init__(self, passage: Passage, phrases: Sequence[Phrase], encoder: Encoder | None) -> None:
        self.passage, self.phrases = passage, phrases
        self.heads = np.array([phrase.head for phrase in phrases])
        self._firsts = np.array([phrase.first for phrase in phrases])
        self._token_features = compute_token_features(passage, phrases)
        self.is_encoded = encoder is not None
        self._encoding = encoder.encode(passage.tokens) if encoder else None
        self._vectors = passage.vectors * _PARSER_SCALE
        if self._encoding:
            self._vectors = np.hstack([self._vectors, self._encoding.layer_vectors[-1] * _ENCODER_SCALE])

    def build_link_batch(self, anaphor_indexes: Sequence[int]) -> CandidateBatch:
        """Return a group for each anaphor: all earlier phrases, then itself, which stands for no antecedent."""
        sizes = np.array(anaphor_indexes) + 1
        anaphors = np.repeat(anaphor_indexes, sizes)
        antecedents = np.concatenate([np.arange(size) for size in sizes])
        is_null = (anaphors == antecedents)[:, None]
        pairs = compute_link_features(self.passage, self.phrases, self._iter_similarities())
        columns: list[np.ndarray] = [pairs[anaphors, antecedents], is_null]
        if self._encoding:
            later, earlier = self.heads[anaphors], self.heads[antecedents]
            columns.append(self._get_attention(later, earlier) * ~is_null)
            columns.append(self._get_attention(earlier, later) * ~is_null)
        # The vector of a phrase's first word, usually its determiner, encodes whether the referent is new.
        means = compute_range_means(self._vectors, self._firsts, self.heads)
        vectors = np.hstack([(self._vectors[self.heads] + means) * 0.55, self._vectors[self._firsts]])
        features = self._token_features[self.heads]
        return _build_batch(features, vectors, np.stack([anaphors, antecedents]), columns, sizes)

    def build_boundary_batch(
        self, phrases: Sequence[Phrase], direction: int
    ) -> tuple[CandidateBatch, Sequence[IndexArray]]:
        """Return a group for each of `phrases`, and each group's candidate boundary tokens in `direction`."""
        groups, rows = zip(
            *(self.boundary_features.compute_features(phrase, direction) for phrase in phrases), strict=True
        )
        sizes = np.array([len(group) for group in groups])
        heads = np.repeat([phrase.head for phrase in phrases], sizes)
        inside = np.concatenate(groups)
        outside = np.clip(inside + direction, 0, len(self.passage) - 1)
        columns = [np.vstack(rows)]
        if self._encoding:
            columns += [self._get_attention(inside, heads), self._get_attention(outside, heads)]
        used, indexes = np.unique(np.concatenate([heads, inside, outside]), return_inverse=True)
        features, vectors = self._token_features[used], self._vectors[used]
        return _build_batch(features, vectors, indexes.reshape(3, -1), columns, sizes), groups

    @cached_property
    def spans(self) -> MentionSpans:
        assert self._encoding
        layer_vectors = self._encoding.layer_vectors
        return build_mention_spans(self.passage, self.phrases, self._token_features, layer_vectors)

    @cached_property
    def boundary_features(self) -> BoundaryFeatures:
        return BoundaryFeatures(self.passage)

    def _get_attention(self, tokens: IndexArray, targets: IndexArray) -> FloatArray:
        assert self._encoding
        return self._encoding.get_attention(tokens, targets) * _ATTENTION_SCALE

    def _iter_similarities(self) -> Iterator[FloatArray]:
        """Yield cosine similarities between phrases: of their heads, their words up to the head, and all words."""
        lasts = self.passage.subtree_last[self.heads]
        for vectors in (self.passage.vectors, *(self._encoding.layer_vectors if self._encoding else ())):
            for token_range in ((self.heads, self.heads), (self._firsts, self.heads), (self._firsts, lasts)):
                means = compute_range_means(vectors, *token_range)
                units = means / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-9)
                yield 2 * units @ units.T


def _build_batch(
    features: FloatArray, vectors: FloatArray, indexes: IndexArray, columns: list[np.ndarray], sizes: IndexArray
) -> CandidateBatch:
    dropout = np.repeat([_FEATURE_DROPOUT, _VECTOR_DROPOUT], [features.shape[1], vectors.shape[1]])
    tokens = np.hstack([features, vectors])
    return CandidateBatch(tokens, dropout.astype(np.float32), indexes, np.hstack(columns), sizes)
