"""The citation decoders, and their agreement with crfsuite."""

from dataclasses import replace

import numpy as np
import pycrfsuite
import pytest

from brat_assist.citations.crf.labels import build_labels, decode_labels, encode_labels, to_token_spans
from brat_assist.citations.crf.training import CrfExample, CrfTrainer
from brat_assist.citations.feature_extraction import CitationFeatureExtractor
from brat_assist.citations.paper.preset import BIO_LABELS, build_paper_preset
from brat_assist.citations.paper.rule_reranker import is_plausible, rerank_paths
from brat_assist.citations.preset import DEFAULT_PRESET
from brat_assist.citations.reranking.candidates import find_candidates
from brat_assist.citations.training.synthetic import synthesize_documents
from brat_assist.ml.crf import SequenceLayout, compute_marginals
from brat_assist.ml.semi_markov import compute_span_marginals
from brat_assist.ml.viterbi import ScoredPath, decode_n_best


def test_candidates_split_the_probability_of_an_uncertain_end():
    labels = ("O", "B-X", "I-X", "E-X")
    marginals = np.array([[1, 0, 0, 0], [0.2, 0.8, 0, 0], [0.2, 0, 0.6, 0.2], [0.4, 0, 0, 0.6], [1, 0, 0, 0]])
    candidates = find_candidates(marginals, labels, ["X"])
    assert list(zip(candidates.first, candidates.last, strict=True)) == [(1, 2), (1, 3)]
    assert candidates.probability == pytest.approx([0.2, 0.6])
    assert compute_span_marginals(candidates.log_odds, candidates.first, candidates.last) == pytest.approx([0.2, 0.6])


@pytest.mark.parametrize(
    ("preset", "labels"),
    [(DEFAULT_PRESET, build_labels(DEFAULT_PRESET.types)), (build_paper_preset(("authors",)), BIO_LABELS)],
    ids=["default", "paper"],
)
def test_decoding_agrees_with_crfsuite(preset, labels):
    preset = replace(preset, iterations=15)
    extractor = CitationFeatureExtractor(preset, [])
    examples = []
    for document in synthesize_documents([], [], 3, seed=0):
        (passage,) = extractor.iter_passages(document.text)
        spans = to_token_spans(
            passage.tokens, [span for span in document.annotations.spans if span.type in preset.types]
        )
        path = encode_labels(passage.tokens, spans, labels)
        assert decode_labels(path.tolist(), labels) == spans
        examples.append(CrfExample(passage.compute_columns(preset.templates), path, passage.tokens.find_sequences()))
    unseen = examples.pop()
    trainer = CrfTrainer(examples, labels, preset)
    model = trainer.crfsuite.train_model()
    crf = trainer.convert_model(model)
    emissions = crf.compute_emissions(unseen.columns)
    marginals = compute_marginals(emissions, crf.transitions, SequenceLayout.from_gaps(passage.tokens.gaps))

    tagger = pycrfsuite.Tagger()
    tagger.open_inmemory(model.content)
    for sequence, items in zip(unseen.sequences, trainer.iter_features(unseen), strict=True):
        best, *_, last = decode_n_best(emissions[sequence], crf.transitions, 5)
        assert [labels[label] for label in best.path] == tagger.tag(items)
        for scored in (best, last):
            expected_probability = tagger.probability([labels[label] for label in scored.path])
            assert scored.probability == pytest.approx(expected_probability, rel=1e-2)
        expected = [[tagger.marginal(label, position) for label in labels] for position in range(len(items))]
        assert marginals[sequence] == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("tokens", "plausible"),
    [
        ("Lind ( 1990 ) [ 2 ] { a }", True),
        ("Lind , 1990 )", False),
        ("Lind ( 1990", False),
        ("Lind ( 1990 [ 2 ) ]", False),
        ("Lind ) 1990 (", False),
        ('" Up " ,', False),
        ('" Up "', True),
    ],
)
def test_plausibility_requires_balanced_brackets_and_enough_words(tokens, plausible):
    assert is_plausible(tokens.split()) is plausible


@pytest.mark.parametrize(
    ("top_probability", "citations", "expected_rank"),
    [(0.6, ["a )", "a (", "a"], 2), (0.99, ["a )", "a"], 0), (0.6, ["a )", "a ("], 0), (0.6, ["a", "b"], 0)],
)
def test_the_rule_reranker_takes_the_first_plausible_path_unless_the_best_is_certain(
    top_probability, citations, expected_rank
):
    paths = [ScoredPath((rank,), top_probability / 100**rank) for rank in range(len(citations))]
    assert rerank_paths(iter(paths), lambda scored: [citations[scored.path[0]].split()]) == paths[expected_rank]
