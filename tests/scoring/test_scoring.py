import random
import tracemalloc

import pytest
from nervaluate import Evaluator
from scorch import scores as scorch

from brat_assist.scoring.chains import ChainScores, score_chains
from brat_assist.scoring.spans import SpanCounts, count_spans
from brat_assist.standoff.document import Chain, Span


def build_spans(*boundaries):
    return [Span(start, end, "Citation") for start, end in boundaries]


def generate_spans(rng):
    starts = [start for start in range(0, 200, 10) if rng.random() < 0.7]
    return build_spans(*((start + rng.choice([0, 0, 1]), start + rng.choice([6, 6, 8])) for start in starts))


def generate_chains(rng, first_offset=0):
    mentions = build_spans(*((i, i + 1) for i in rng.sample(range(first_offset, first_offset + 25), 20)))
    chains = []
    while len(mentions) > 5:
        size = rng.randint(2, 5)
        chains.append(Chain("Coreference", tuple(sorted(mentions[:size]))))
        mentions = mentions[size:]
    return chains


@pytest.mark.parametrize("seed", range(20))
def test_span_scores_agree_with_nervaluate(seed):
    rng = random.Random(seed)
    gold, predicted = ([generate_spans(rng) for _ in range(3)] for _ in range(2))
    counts = sum(map(count_spans, gold, predicted, strict=True), SpanCounts())

    def to_inclusive_offsets(documents):
        return [
            [{"label": span.type, "start": span.start, "end": span.end - 1} for span in document]
            for document in documents
        ]

    evaluator = Evaluator(to_inclusive_offsets(gold), to_inclusive_offsets(predicted), ["Citation"], "dict")
    expected = evaluator.evaluate()["overall"]["strict"]
    assert counts == SpanCounts(expected.correct, expected.incorrect, expected.missed, expected.spurious)
    assert counts.score.f1 == pytest.approx(expected.f1)


@pytest.mark.parametrize("seed", range(20))
def test_chain_scores_summed_over_documents_agree_with_scorch(seed):
    rng = random.Random(seed)
    gold, predicted = ([generate_chains(rng, 100 * i) for i in range(3)] for _ in range(2))
    scores = sum(map(score_chains, gold, predicted, strict=True), ChainScores())
    key, response = ([set(chain.spans) for chains in documents for chain in chains] for documents in (gold, predicted))
    for score, metric in [(scores.muc, scorch.muc), (scores.b_cubed, scorch.b_cubed), (scores.ceaf_e, scorch.ceaf_e)]:
        assert (score.recall, score.precision, score.f1) == pytest.approx(metric(key, response))
    assert scores.conll == pytest.approx(scorch.conll2012(key, response))


def test_two_citations_merged_into_one_cost_two_edits():
    counts = count_spans(build_spans((0, 10), (12, 20), (30, 40)), build_spans((0, 20), (30, 40), (50, 60)))
    assert counts == SpanCounts(exact=1, wrong_edges=1, missed=1, spurious=1)
    assert counts.edits_per_gold == 1


def test_empty_gold_is_scored_without_an_error():
    assert count_spans([], build_spans((0, 1))).edits_per_gold is None
    assert score_chains([], []).conll == 0


@pytest.mark.parametrize(("shift", "ceaf_e"), [(0, 1.0), (1, 0.5)])
def test_many_chains_are_aligned_in_little_memory(shift, ceaf_e):
    """Shifted by one, each chain overlaps two others, so all 20,000 form one connected component."""

    def build_pair_chains(first_offset):
        return [
            Chain("Coreference", tuple(build_spans((i, i + 1), (i + 1, i + 2)))) for i in range(first_offset, 20_000, 2)
        ]

    gold, predicted = build_pair_chains(0), build_pair_chains(shift)
    score_chains(gold[:1], predicted[:1])
    tracemalloc.start()
    scores = score_chains(gold, predicted)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scores.ceaf_e.f1 == pytest.approx(ceaf_e)
    assert peak < 50_000_000
