"""Span probabilities and the network's gradient against an enumeration of all labellings."""

import itertools
from collections import Counter

import numpy as np
import pytest

from brat_assist.entities import network
from brat_assist.entities.lattice import MIN_SPAN_PROBABILITY, encode_span_labels, find_spans
from brat_assist.entities.network import TaggingBatch, TaggingNetwork
from finite_differences import assert_gradients_match

pytestmark = pytest.mark.parametrize("seed", range(4))


def enumerate_labellings(word_count, types, first=0):
    """Yield each valid sequence of labels, with its spans."""
    if first == word_count:
        yield [], []
        return
    for labels, spans in enumerate_labellings(word_count, types, first + 1):
        yield [0, *labels], spans
    for last, type in itertools.product(range(first, word_count), types):
        for labels, spans in enumerate_labellings(word_count, types, last + 1):
            yield [*encode_span_labels(last - first + 1, type), *labels], [(first, last, type), *spans]


def compute_potentials(scores, types):
    labellings = list(enumerate_labellings(len(scores), types))
    return labellings, np.array([np.exp(scores[np.arange(len(scores)), labels].sum()) for labels, _ in labellings])


def test_span_probabilities_are_those_of_all_labellings(seed):
    rng = np.random.default_rng(seed)
    sentence_lengths = rng.integers(1, 6, 3).tolist()
    scores = rng.normal(0, 2, (sum(sentence_lengths), 9))
    expected = Counter()
    for start, size in zip(np.cumsum([0, *sentence_lengths]), sentence_lengths, strict=False):
        labellings, potentials = compute_potentials(scores[start : start + size], range(2))
        for (_, spans), probability in zip(labellings, potentials / potentials.sum(), strict=True):
            expected.update({(start + first, start + last, type): probability for first, last, type in spans})
    actual = {
        (first, last, type): probability for first, last, type, probability in find_spans(scores, sentence_lengths)
    }
    assert actual == pytest.approx(
        {span: probability for span, probability in expected.items() if probability > MIN_SPAN_PROBABILITY}
    )


def test_the_gradient_excludes_a_type_that_a_sentence_was_not_annotated_for(seed, monkeypatch):
    monkeypatch.setattr(network, "HIDDEN_SIZE", 2)
    monkeypatch.setattr(network, "_DROPOUT", 0.0)
    rng = np.random.default_rng(seed)
    labels = np.array([[1, 3, 8, 0, 4], [0, 4, 0, 0, 0]])
    batch = TaggingBatch(rng.normal(0, 1, (5, 3)), [3, 2], labels, np.array([[1, 1]] * 3 + [[1, 0]] * 2, bool))

    def compute_reference(arrays):
        scores, total = TaggingNetwork(*arrays).compute_scores(batch.inputs, batch.sentence_lengths), 0.0
        sentences = [(range(3), [0, 1]), (range(3, 5), [0])]
        for level, member, (words, types) in itertools.product(range(2), range(network.MEMBER_COUNT), sentences):
            total += np.log(compute_potentials(scores[level, member, words], types)[1].sum())
            total -= scores[level, member, words, labels[level, words]].sum()
        return total

    assert_gradients_match(
        lambda arrays: TaggingNetwork(*arrays).compute_loss(batch, rng),
        [rng.normal(0, 0.7, array.shape) for array in TaggingNetwork.initialize(batch, rng)],
        compute_reference,
    )


def test_no_span_crosses_a_sentence_boundary_under_extreme_scores(seed):
    spans = list(find_spans(np.random.default_rng(seed).normal(0, 200, (60, 9)), [3] * 20))
    assert spans
    assert all(first // 3 == last // 3 for first, last, _, _ in spans)
