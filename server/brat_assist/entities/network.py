"""An ensemble of networks that score each word's labels: one layer over the word, and one over its neighbours too.

The members are independent but share arrays, so that the ensemble costs no more than one wide network.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from brat_assist.entities.lattice import IMPOSSIBLE_SCORE, get_boundary_scores, get_transitions
from brat_assist.ml.arrays import BoolArray, FloatArray, IndexArray
from brat_assist.ml.autodiff import Tensor, get_namespace
from brat_assist.ml.crf import SequenceLayout, compute_log_partition
from brat_assist.ml.layers import apply_relu, concatenate, sample_normal
from brat_assist.ml.losses import compute_inner_product

MEMBER_COUNT, HIDDEN_SIZE = 3, 64  # `HIDDEN_SIZE` is for one layer of one member
_DROPOUT = 0.2
_LABEL_OUTPUT_WEIGHT = 0.5  # of a label's specific output in its score


class TaggingBatch(NamedTuple):
    """Concatenated training sentences."""

    inputs: FloatArray  # by word
    sentence_lengths: Sequence[int]
    labels: IndexArray  # by level and word
    is_annotated: BoolArray  # by word and type


class TaggingNetwork(NamedTuple):
    """A label's score is mostly a position score plus a type score, so that rare types share boundary weights."""

    word: FloatArray  # by input, and unit of any member
    word_bias: FloatArray
    context: FloatArray  # by member first
    context_bias: FloatArray
    output: FloatArray  # by level and member first
    output_bias: FloatArray

    @classmethod
    def initialize(cls, example: TaggingBatch, rng: np.random.Generator) -> TaggingNetwork:
        input_size, level_count = example.inputs.shape[1], len(example.labels)
        output_size = 5 + 5 * example.is_annotated.shape[1]
        members, size = MEMBER_COUNT, HIDDEN_SIZE
        return cls(
            word=sample_normal(rng, 0.5 * input_size**-0.5, input_size, members * size),
            word_bias=sample_normal(rng, 0, members * size),
            context=sample_normal(rng, 0.6 * (3 * size) ** -0.5, members, 3 * size, size),
            context_bias=sample_normal(rng, 0, members, 1, size),
            output=sample_normal(rng, 0.6 * (2 * size) ** -0.5, level_count, members, 2 * size, output_size),
            output_bias=sample_normal(rng, 0, level_count, members, 1, output_size),
        )

    def compute_scores(
        self, inputs: FloatArray, lengths: Sequence[int], rng: np.random.Generator | None = None
    ) -> Tensor:
        """Return scores by level, member, word and label, for sentences of `lengths` words. `rng` enables dropout."""
        projected = (inputs @ self.word + self.word_bias).reshape(len(inputs), MEMBER_COUNT, -1)
        word = apply_relu(projected.swapaxes(0, 1), _DROPOUT, rng)
        window = concatenate([word, _shift_words(word, lengths, 1), _shift_words(word, lengths, -1)], axis=2)
        context = apply_relu(window @ self.context + self.context_bias, _DROPOUT, rng)
        outputs = concatenate([word, context], axis=2) @ self.output + self.output_bias
        return outputs @ _get_output_mapping(self.output.shape[-1])

    def compute_loss(self, batch: TaggingBatch, rng: np.random.Generator) -> Tensor:
        """Return the sum of the members' CRF negative log likelihoods, without the types that are not annotated."""
        scores = self.compute_scores(batch.inputs, batch.sentence_lengths, rng)
        label_count = scores.shape[-1]
        constraints = get_boundary_scores(batch.sentence_lengths, label_count)
        constraints[:, 1:] += np.repeat(~batch.is_annotated, 4, axis=1) * IMPOSSIBLE_SCORE
        emissions = (scores + constraints).reshape(-1, label_count)
        layout = SequenceLayout.from_lengths([*batch.sentence_lengths] * (len(scores) * MEMBER_COUNT))
        targets = np.eye(label_count, dtype=np.float32)[np.repeat(batch.labels, MEMBER_COUNT, axis=0).ravel()]
        log_partition = compute_log_partition(emissions, get_transitions(label_count), layout)
        return log_partition - compute_inner_product(emissions, targets)


def _shift_words(vectors: Tensor, lengths: Sequence[int], step: int) -> Tensor:
    """Move each word's vector to the next word of its sentence, or to the previous one if `step` is -1."""
    mask = np.ones((sum(lengths), 1), np.float32)
    mask[np.cumsum(lengths) - (np.array(lengths) if step > 0 else 1)] = 0
    return get_namespace(vectors).roll(vectors, step, axis=1) * mask


@cache
def _get_output_mapping(output_size: int) -> FloatArray:
    """Return the matrix that sums the outputs for outside, positions, types and labels into label scores."""
    type_count = output_size // 5 - 1
    mapping = np.zeros((output_size, 1 + 4 * type_count), np.float32)
    mapping[0, 0] = 1
    mapping[1:5, 1:] = np.tile(np.eye(4), type_count)
    mapping[5 : 5 + type_count, 1:] = np.repeat(np.eye(type_count), 4, axis=1)
    mapping[5 + type_count :, 1:] = _LABEL_OUTPUT_WEIGHT * np.eye(4 * type_count)
    return mapping
