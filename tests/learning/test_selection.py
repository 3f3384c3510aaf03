"""Selecting among a round's candidates."""

import random
from statistics import mean
from types import SimpleNamespace

from brat_assist.learning.candidates import CandidatePredictions
from brat_assist.learning.metrics import score_sources
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.scoring.bootstrap import estimate_f1
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument

SPANS = [Span(2 * index, 2 * index + 1, "Citation" if index < 12 else "PatentCitation") for index in range(16)]
GOLD = DocumentAnnotations(tuple(SPANS))
RECORDS = [
    SimpleNamespace(source_digest=name, document=GoldDocument(name, "x " * 16, GOLD, CITATION_SPEC.layers))
    for name in "01234567"
]


def sample_predictions(rng, citation_recall, patent_recall):
    recalls = {"Citation": citation_recall, "PatentCitation": patent_recall}
    return {
        record.document.name: DocumentAnnotations(tuple(span for span in SPANS if rng.random() < recalls[span.type]))
        for record in RECORDS
    }


def compute_f1(predictions):
    return estimate_f1(score_sources(CITATION_SPEC, RECORDS, predictions)).value


def compute_reported_f1(candidates):
    """Return the score that a round would report for the best of `candidates`."""
    strategies = candidates.cross_validate_selection(candidates.select_strategy(RECORDS), RECORDS)
    return compute_f1(candidates.gather_predictions(strategies))


def test_the_default_strategy_is_replaced_only_for_a_likely_gain():
    rng = random.Random(0)
    current, default, better = (sample_predictions(rng, recall, 1) for recall in (0.2, 0.5, 0.9))
    by_strategy = {"default": default, "better on one document": default | {"0": GOLD}}
    assert compute_f1(by_strategy["better on one document"]) > compute_f1(default)
    assert CandidatePredictions(CITATION_SPEC, current, by_strategy).select_strategy(RECORDS) == "default"
    by_strategy["better"] = better
    assert CandidatePredictions(CITATION_SPEC, current, by_strategy).select_strategy(RECORDS) == "better"


def test_a_gain_on_one_type_does_not_offset_a_regression_on_another():
    rng = random.Random(0)
    current = sample_predictions(rng, 0.2, 1)
    regressing = sample_predictions(rng, 1, 0.7)
    small_gain = sample_predictions(rng, 0.4, 1)
    by_strategy = {"regressing": regressing, "small gain": small_gain}
    candidates = CandidatePredictions(CITATION_SPEC, current, by_strategy)
    assert compute_f1(regressing) > compute_f1(small_gain)
    assert candidates.list_regressed_types(regressing, RECORDS) == ["PatentCitation"]
    assert candidates.select_strategy(RECORDS) == "small gain"


def test_selecting_among_equal_candidates_does_not_inflate_the_reported_score():
    rng, max_scores, mean_scores, reported_scores = random.Random(0), [], [], []
    for _ in range(8):
        by_strategy = {name: sample_predictions(rng, 0.5, 0) for name in "abcd"}
        scores = list(map(compute_f1, by_strategy.values()))
        max_scores.append(max(scores))
        mean_scores.append(mean(scores))
        candidates = CandidatePredictions(CITATION_SPEC, by_strategy["a"], by_strategy)
        reported_scores.append(compute_reported_f1(candidates))
    assert mean(reported_scores) < mean(mean_scores) + 0.015 < mean(max_scores)


def test_the_reported_score_is_not_that_of_a_rejected_candidate():
    rng = random.Random(0)
    current = sample_predictions(rng, 0.5, 1)
    # It regresses only on document 0, so the other folds select it for that document.
    regressing = sample_predictions(rng, 1, 1) | {"0": DocumentAnnotations(tuple(SPANS[:-1]))}
    candidates = CandidatePredictions(CITATION_SPEC, current, {"same": current, "regressing": regressing})
    assert candidates.select_strategy(RECORDS) == "same"
    assert compute_reported_f1(candidates) == compute_f1(current)
