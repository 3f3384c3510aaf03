"""A linear-chain CRF over BIOES labels, whose transitions are hard constraints with no learned weights.

Label 0 is outside any span. Each type then has four labels: begin, inside, end and single.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from brat_assist.ml.arrays import DoubleArray, FloatArray, IndexArray
from brat_assist.ml.crf import SequenceLayout, compute_marginals

BEGIN, INSIDE, END, SINGLE = range(1, 5)
MIN_SPAN_PROBABILITY = 0.01
IMPOSSIBLE_SCORE = np.float32(-1e4)


def encode_span_labels(word_count: int, type_index: int) -> IndexArray:
    positions = [SINGLE] if word_count == 1 else [BEGIN, *[INSIDE] * (word_count - 2), END]
    return 4 * type_index + np.array(positions)


def find_spans(scores: FloatArray, sentence_lengths: Sequence[int]) -> Iterator[tuple[int, int, int, float]]:
    """Yield the first word, last word, type index and probability of each span above `MIN_SPAN_PROBABILITY`.

    `scores` are by word and label, for consecutive sentences.
    """
    label_count = scores.shape[1]
    constraints = get_boundary_scores(sentence_lengths, label_count)
    layout = SequenceLayout.from_lengths(sentence_lengths)
    marginals = compute_marginals(scores + constraints, get_transitions(label_count), layout)
    marginals[constraints < 0] = 0  # exactly, so that no span leaves its sentence
    firsts = np.arange(len(scores))
    yield from _list_spans(marginals[:, SINGLE::4], firsts, 0)

    # The probabilities that a span which reaches a word continues or ends there. No span reaches a sentence's start.
    reaching = marginals[:, INSIDE::4] + marginals[:, END::4] + 1e-30
    continues, ends = marginals[:, INSIDE::4] / reaching, marginals[:, END::4] / reaching
    unfinished = marginals[:, BEGIN::4]  # by span and type
    for width in range(1, max(sentence_lengths)):
        is_likely = unfinished.max(axis=1) > MIN_SPAN_PROBABILITY
        firsts, unfinished = firsts[is_likely], unfinished[is_likely]
        if not len(firsts):
            break
        yield from _list_spans(unfinished * ends[firsts + width], firsts, width)
        unfinished = unfinished * continues[firsts + width]


@cache
def get_transitions(label_count: int) -> FloatArray:
    """Return a score of zero for each pair of labels that may be adjacent, and `IMPOSSIBLE_SCORE` for the others."""
    types, positions = (np.arange(label_count) - 1) // 4, (np.arange(label_count) - 1) % 4 + 1
    # This arithmetic gives the outside label the position `SINGLE`, whose constraints it shares.
    closes, opens = np.isin(positions, (END, SINGLE)), np.isin(positions, (BEGIN, SINGLE))
    continues = np.outer(~closes, ~opens) & (types[:, None] == types)
    return np.asarray(~(np.outer(closes, opens) | continues) * IMPOSSIBLE_SCORE)


def get_boundary_scores(sentence_lengths: Sequence[int], label_count: int) -> FloatArray:
    """Return scores by word and label that prevent a sentence from starting or ending inside a span."""
    transitions, ends = get_transitions(label_count), np.cumsum(sentence_lengths)
    scores = np.zeros((ends[-1], label_count), np.float32)
    scores[ends - sentence_lengths] += transitions[0]
    scores[ends - 1] += transitions[:, 0]
    return scores


def _list_spans(probabilities: DoubleArray, firsts: IndexArray, width: int) -> Iterator[tuple[int, int, int, float]]:
    for row, type in np.argwhere(probabilities > MIN_SPAN_PROBABILITY).tolist():
        yield int(firsts[row]), int(firsts[row]) + width, type, float(probabilities[row, type])
