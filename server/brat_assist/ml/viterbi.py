"""Viterbi decoding for linear-chain CRFs. `emissions` and `transitions` are as in `ml.crf`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brat_assist.ml.arrays import FloatArray, IndexArray
from brat_assist.ml.crf import SequenceLayout, compute_log_partition


@dataclass(frozen=True)
class ScoredPath:
    path: tuple[int, ...]
    probability: float


def decode_best_labels(emissions: FloatArray, transitions: FloatArray, sequences: Sequence[slice]) -> IndexArray:
    """Return each token's label on the best path of its sequence, or -1 for a token outside all `sequences`."""
    # All sequences advance together. They are sorted by descending length, so the active ones form a prefix.
    by_length = sorted(sequences, key=lambda sequence: sequence.start - sequence.stop)
    starts = np.array([sequence.start for sequence in by_length], np.intp)
    lengths = np.array([sequence.stop for sequence in by_length], np.intp) - starts
    active_counts = (-lengths).searchsorted(-np.arange(lengths.max(initial=0))).tolist()

    scores = [emissions[starts]]
    for position, count in enumerate(active_counts[1:], 1):
        incoming = np.maximum.reduce(scores[-1][:count].T[:, :, None] + transitions[:, None], axis=0)
        scores.append(incoming + emissions[starts[:count] + position])

    labels = np.full(len(emissions), -1)
    transitions_by_target = np.ascontiguousarray(transitions.T)
    next_labels = labels[:0]
    for position in reversed(range(len(active_counts))):
        scores[position][: len(next_labels)] += transitions_by_target[next_labels]
        labels[starts[: active_counts[position]] + position] = next_labels = scores[position].argmax(axis=1)
    return labels


def decode_n_best(emissions: FloatArray, transitions: FloatArray, path_count: int) -> Iterator[ScoredPath]:
    """Yield the `path_count` most probable label paths of one sequence, in descending order of probability."""
    label_count = len(transitions)
    scores = emissions[:1].astype(np.float64)  # by rank and label
    backpointers = []
    for emission in emissions[1:]:
        extended = (scores[:, :, None] + transitions).reshape(-1, label_count)
        best = np.argsort(-extended, axis=0, kind="stable")[:path_count]
        scores = extended[best, np.arange(label_count)] + emission
        backpointers.append(best)

    layout = SequenceLayout.from_gaps(np.zeros(len(emissions), np.bool_))
    log_partition = compute_log_partition(emissions, transitions, layout)
    for end in np.argsort(-scores, axis=None, kind="stable")[:path_count]:
        rank, label = divmod(int(end), label_count)
        path = [label]
        for best in reversed(backpointers):
            rank, label = divmod(int(best[rank, label]), label_count)
            path.append(label)
        yield ScoredPath(tuple(reversed(path)), float(np.exp(scores.flat[end] - log_partition)))
