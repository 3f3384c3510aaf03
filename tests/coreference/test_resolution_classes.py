import json

import pytest

from brat_assist.scoring.resolution_classes import (
    SCIENTIFIC_ABSTRACT_COUNTS,
    classify_mentions,
    compute_general_domain_correlation,
    compute_recall_by_class,
)
from brat_assist.standoff.document import Chain, Span
from harness import run_program, write_file


def make_chain(text, *mentions):
    spans = []
    for mention in mentions:
        start = text.index(mention, spans[-1].end if spans else 0)
        spans.append(Span(start, start + len(mention), "Mention"))
    return Chain("Coreference", tuple(spans))


@pytest.mark.parametrize(
    ("mentions", "expected"),
    [
        (["Sandman", "Sandman"], "PN-e"),
        (["a tool called Sandman", "Sandman"], "PN-p"),
        (["our tool", "Sandman"], "PN-n"),
        (["The tool", "the tool"], "CN-e"),
        (["a tool for sorting", "this tool"], "CN-p"),
        (["the sieve", "the tool"], "CN-n"),
        (["optical grain sorting", "OGS"], "CN-n"),
        (["a map of Peru", "the map of Peru"], "CN-p"),
        (["we", "our"], "1+2Pr"),
        (["a buyer", "his or her"], "G3Pr"),
        (["a tool", "which"], "U3Pr"),
        (["America", "US"], "PN-n"),
    ],
)
def test_the_second_mention_of_a_chain_is_classified(mentions, expected):
    text = "see " + " and ".join(mentions)
    assert list(classify_mentions(text, make_chain(text, *mentions)).values()) == [expected]


def test_a_capitalized_first_word_is_not_a_proper_name():
    text = "We count bees. Bees sting."
    assert list(classify_mentions(text, make_chain(text, "bees", "Bees")).values()) == ["CN-e"]


def test_the_correlation_matches_the_published_value():
    assert compute_general_domain_correlation(SCIENTIFIC_ABSTRACT_COUNTS) == pytest.approx(-0.10, abs=0.005)
    assert compute_general_domain_correlation({}) is None


def test_a_mention_is_recalled_only_with_an_earlier_one_of_its_chain():
    text = "A cat naps. The cat wakes, and it eats."
    scores = compute_recall_by_class(
        text, [make_chain(text, "A cat", "The cat", "it")], [make_chain(text, "The cat", "it")]
    )
    assert {kind: score.recall for kind, score in scores.items() if score.gold} == {"CN-p": 0, "U3Pr": 1}


def test_evaluate_reports_classes_and_scores_with_gold_mentions(tmp_path):
    write_file(tmp_path / "moss.txt", "We grow moss.\r\nThen we rest.")
    write_file(tmp_path / "moss.ann", "T1\tMention 0 2\tWe\nT2\tMention 20 22\twe\n*\tCoreference T1 T2\n")
    report = json.loads(run_program("evaluate", tmp_path, "--json").stdout)
    assert report["chains_with_gold_mentions"]["Coreference"]["muc"]["f1"] == 1
    assert report["resolution_classes"]["1+2Pr"] == {"gold": 1, "share": 1, "recall": 1}
    assert report["correlation_with_general_domain"] < 0

    tables = run_program("evaluate", tmp_path, "--predicted", tmp_path).stdout
    assert "Resolution classes" in tables
    assert "gold mentions" not in tables
