"""Inter-annotator agreement between directories."""

import json
import random
import shutil

import pytest
from nltk.metrics.agreement import AnnotationTask

from harness import run_program, write_file, write_published

TEXT = "The old lever (Ode, 1999) is short. It turns, and the arm holds it."
SPANS = [("The old lever", "Mention"), ("It", "Mention"), ("it.", "Mention"), ("Ode, 1999", "Citation")]


def test_two_directories_are_compared_on_their_finished_documents(tmp_path):
    second_spans = [("old lever", "Mention"), ("the arm", "Mention"), *SPANS[1:]]
    write_published(tmp_path / "one" / "a.txt", TEXT, SPANS, [("Coreference", [0, 1, 2])], done=True)
    second_chains = [("Coreference", [0, 2]), ("Coreference", [1, 3])]
    write_published(tmp_path / "two" / "a.txt", TEXT, second_spans, second_chains, done=True)
    write_published(tmp_path / "one" / "untouched.txt", TEXT, SPANS)
    for suffix in (".txt", ".ann"):
        shutil.copy(tmp_path / "one" / f"untouched{suffix}", tmp_path / "two")
    scores = json.loads(run_program("agreement", tmp_path / "one", tmp_path / "two", "--json").stdout)
    assert scores["spans"] == pytest.approx({"Citation": 1, "Mention": 4 / 7})
    assert scores["documents"] == 1
    assert scores["chains"]["Coreference"]["muc"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_alpha_over_four_annotators_with_missing_documents_equals_nltk(tmp_path, seed):
    rng, rows = random.Random(seed), []
    for document in range(5):
        truth = rng.choices(["Drug", "Gene", None], k=20)
        for annotator in range(4) if document < 2 else rng.sample(range(4), 2 + document % 2):
            labels = [label if rng.random() < 0.8 else None for label in truth]
            spans = (f"T{i}\t{label} {2 * i} {2 * i + 1}\tw\n" for i, label in enumerate(labels) if label)
            write_file(tmp_path / str(annotator) / f"{document}.txt", "w " * 20 + f"end{'x' * document}")
            write_file(tmp_path / str(annotator) / f"{document}.ann", "".join(spans))
            rows += [(annotator, (document, i), label) for i, label in enumerate([*labels, None])]
    scores = json.loads(run_program("agreement", *sorted(tmp_path.iterdir()), "--json").stdout)
    expected = {
        type: AnnotationTask([(annotator, item, label == type) for annotator, item, label in rows]).alpha()
        for type in ("Drug", "Gene")
    }
    assert scores["alpha"] == pytest.approx(expected)
    assert scores["documents"] == 5
    assert len(scores["pairs"]) == 6


def test_agreement_is_given_by_relation_and_attribute_type_and_for_overlapping_spans(tmp_path):
    shared = "T1\tDrug 5 9\tiron\nT2\tVerb 0 4\tTake\nR1\tTheme Arg1:T2 Arg2:T1\nA1\tNegated T2\n"
    versions = {
        "one": "T3\tDose 14 18;25 30\tzinc pills\nR2\tWith Arg1:T1 Arg2:T2\n",
        "two": "T3\tDose 14 30\tzinc oxide pills\nR2\tWith Arg1:T2 Arg2:T1\nA2\tForm T1 Pill\n",
    }
    for name, lines in versions.items():
        write_file(tmp_path / name / "a.txt", "Take iron and zinc oxide pills.")
        write_file(tmp_path / name / "a.ann", shared + lines)
    scores = json.loads(run_program("agreement", tmp_path / "one", tmp_path / "two", "--json").stdout)
    assert scores["spans"]["Dose"] == 0
    assert scores["overlapping_spans"]["Dose"] == 1
    assert 0 < scores["kappa"]["Dose"] < 1
    assert scores["relations"] == {"Theme": 1, "With": 0}
    assert scores["attributes"] == {"Negated": 1, "Form": 0}
