"""The tagger for English text: a network on the frozen encoder, and its training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from brat_assist.entities.examples import TaggingExample
from brat_assist.entities.network import TaggingBatch, TaggingNetwork
from brat_assist.ml.arrays import BoolArray, FloatArray, IndexArray, Int8Array
from brat_assist.ml.training import TrainingSchedule, train_on_batches
from brat_assist.nlp.encoder import PIECE_VECTOR_SIZE, STEPS_PER_DEVIATION

# The learning rate is for `min_steps`. It falls with the square root of the number of steps.
_SCHEDULE = TrainingSchedule(8, 2.4e-3, 0.05, min_steps=200, max_steps=4000, warmup_steps=10)
_MAX_BATCH_WORDS = 256
_INPUT_SCALE, _INPUT_DROPOUT = 0.3, 0.4
_TEMPERATURE = 1.5  # the network is overconfident


class _Sentence(NamedTuple):
    features: Int8Array
    labels: IndexArray
    is_annotated: BoolArray


@dataclass(frozen=True)
class NeuralTagger:
    mean: FloatArray  # of each feature in training
    scale: FloatArray
    network: TaggingNetwork

    def compute_scores(self, features: Int8Array, sentence_lengths: Sequence[int]) -> FloatArray:
        """Return the ensemble's mean scores by level, word and label."""
        scores = self.network.compute_scores((features - self.mean) * self.scale, sentence_lengths)
        return np.asarray(scores.mean(axis=1) / np.float32(_TEMPERATURE))

    @classmethod
    def train(cls, examples: Sequence[TaggingExample], features: Sequence[Int8Array]) -> NeuralTagger:
        level_count = max(1, *(int(example.labels.any(axis=1).sum()) for example in examples))
        sentences = [
            _Sentence(rows[words], example.labels[:level_count, words], example.is_annotated)
            for example, rows in zip(examples, features, strict=True)
            for words in example.chunk.sentence_slices
        ]
        mean, scale = _compute_standardization(features)
        word_count = sum(map(len, features))
        batch_size = min(_MAX_BATCH_WORDS, max(100, word_count // 8))
        step_count = _SCHEDULE.count_steps(word_count / batch_size)
        learning_rate = _SCHEDULE.learning_rate * (_SCHEDULE.min_steps / step_count) ** 0.5

        rng = np.random.default_rng(0)
        network = TaggingNetwork.initialize(_build_batch(sentences[:1], mean), rng)
        # Drawing a dropout mask for each batch would double the step time, so each takes a slice of this one.
        max_length = batch_size + max(len(sentence.features) for sentence in sentences)
        is_retained = rng.random((4 * max_length, len(mean)), np.float32) > _INPUT_DROPOUT
        masks = is_retained * (scale / np.float32(1 - _INPUT_DROPOUT))

        def build_masked_batch(selected: Sequence[_Sentence]) -> TaggingBatch:
            batch = _build_batch(selected, mean)
            batch.inputs[:] *= masks[rng.integers(3 * max_length) :][: len(batch.inputs)]
            return batch

        batches = map(build_masked_batch, _iter_batches(sentences, batch_size, rng))
        schedule = replace(_SCHEDULE, learning_rate=learning_rate)
        return cls(mean, scale, train_on_batches(network, batches, schedule, step_count, rng))


def _build_batch(sentences: Sequence[_Sentence], mean: FloatArray) -> TaggingBatch:
    features, labels, is_annotated = zip(*sentences, strict=True)
    lengths = list(map(len, features))
    inputs = np.vstack(features) - mean
    return TaggingBatch(inputs, lengths, np.hstack(labels), np.repeat(is_annotated, lengths, axis=0))


def _compute_standardization(features: Sequence[Int8Array]) -> tuple[FloatArray, FloatArray]:
    """Return the mean and scale that standardise the encoder's vectors. Other features have a fixed scale."""
    sample = np.vstack([rows[:: 1 + len(features) // 10] for rows in features]).astype(np.float32)
    mean, deviation = sample.mean(axis=0), np.maximum(sample.std(axis=0), STEPS_PER_DEVIATION / 4)
    mean[PIECE_VECTOR_SIZE:], deviation[PIECE_VECTOR_SIZE:] = 0, STEPS_PER_DEVIATION
    return mean, np.float32(_INPUT_SCALE) / deviation


def _iter_batches(
    sentences: Sequence[_Sentence], batch_size: int, rng: np.random.Generator
) -> Iterator[list[_Sentence]]:
    """Yield batches of at least `batch_size` words indefinitely, shuffling `sentences` for each epoch."""
    batch, word_count = [], 0
    while True:
        for index in rng.permutation(len(sentences)).tolist():
            batch.append(sentences[index])
            word_count += len(sentences[index].features)
            if word_count >= batch_size:
                yield batch
                batch, word_count = [], 0
