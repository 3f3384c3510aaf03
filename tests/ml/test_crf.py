"""Forward-backward, Viterbi and the semi-Markov model against brute force."""

import itertools

import numpy as np
import pytest

from brat_assist.ml.crf import SequenceLayout, compute_marginals
from brat_assist.ml.semi_markov import compute_span_marginals
from brat_assist.ml.viterbi import decode_best_labels, decode_n_best

SEEDS = range(20)


def make_random_crf(seed, max_length=6):
    rng = np.random.default_rng(seed)
    count, labels = rng.integers(1, max_length + 1), rng.integers(2, 5)
    scale = rng.choice([0.5, 3, 8])
    emissions, transitions = rng.normal(0, scale, (count, labels)), rng.normal(0, 2, (labels, labels))
    return emissions.astype(np.float32), transitions.astype(np.float32)


def enumerate_paths(emissions, transitions):
    paths = np.array(list(itertools.product(range(len(transitions)), repeat=len(emissions))))
    scores = emissions[np.arange(len(emissions)), paths].sum(axis=1, dtype=float)
    scores += transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1, dtype=float)
    return paths, np.exp(scores - np.logaddexp.reduce(scores))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_n_best_paths_match_brute_force(seed):
    emissions, transitions = make_random_crf(seed)
    paths, probabilities = enumerate_paths(emissions, transitions)
    best = np.argsort(-probabilities)[:50]
    scored_paths = list(decode_n_best(emissions, transitions, 50))
    assert [scored_path.path for scored_path in scored_paths] == [tuple(path) for path in paths[best]]
    assert [scored_path.probability for scored_path in scored_paths] == pytest.approx(probabilities[best])


@pytest.mark.parametrize("seed", SEEDS)
def test_marginals_in_both_layouts_are_those_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    _, transitions = make_random_crf(seed)
    labels = len(transitions)
    rows, expected, gaps = [], [], []
    for length in rng.integers(1, 6, size=rng.integers(1, 60)):
        emissions = rng.normal(0, 4, (length + 1, labels)).astype(np.float32)
        paths, probabilities = enumerate_paths(emissions[:-1], transitions)
        expected += [np.bincount(column, probabilities, labels) for column in paths.T] + [np.zeros(labels)]
        rows.append(emissions)
        gaps += [False] * length + [True]
    emissions, is_gap = np.concatenate(rows), np.array(gaps)
    marginals = compute_marginals(emissions, transitions, SequenceLayout.from_gaps(is_gap))
    assert marginals == pytest.approx(np.array(expected), abs=1e-5)
    layout = SequenceLayout.from_lengths([len(sequence) - 1 for sequence in rows])
    assert compute_marginals(emissions[~is_gap], transitions, layout) == pytest.approx(marginals[~is_gap])


def test_marginals_are_normalized_on_a_long_sequence_with_extreme_scores():
    rng = np.random.default_rng(0)
    emissions = rng.normal(0, 200, (20_000, 5)).astype(np.float32)
    marginals = compute_marginals(
        emissions, rng.normal(0, 12, (5, 5)).astype(np.float32), SequenceLayout.from_gaps(np.zeros(20_000, bool))
    )
    assert marginals.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("seed", SEEDS)
def test_span_probabilities_are_those_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    last = np.sort(rng.integers(0, 15, 8))
    first = last - rng.integers(0, 6, 8)
    scores = rng.normal(0, rng.choice([1, 40]), 8)
    sets = [
        mask
        for mask in itertools.product((0, 1), repeat=8)
        if all(last[a] < first[b] for a, b in itertools.pairwise(np.flatnonzero(mask)))
    ]
    weights = np.array(sets) @ scores
    expected = np.exp(weights - np.logaddexp.reduce(weights)) @ np.array(sets)
    assert compute_span_marginals(scores, first, last) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_viterbi_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    emissions, transitions = (rng.normal(size=size).astype(np.float32) for size in ((14, 3), (3, 3)))
    sequences = [slice(1, 3), slice(4, 9), slice(10, 11), slice(12, 14)]
    labels = decode_best_labels(emissions, transitions, sequences)
    for sequence in sequences:
        scores = {
            path: emissions[sequence][range(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()
            for path in itertools.product(range(3), repeat=sequence.stop - sequence.start)
        }
        assert tuple(labels[sequence]) == max(scores, key=scores.get)
