import json
import random
import re

import pytest
from click.testing import CliRunner

from brat_assist.citations.paper.tagger import PaperTagger
from brat_assist.cli.experiment import experiment
from brat_assist.errors import AssistError
from brat_assist.learning import experiments
from brat_assist.learning.experiments import CrossValidation, ExperimentConfig
from brat_assist.resources import Resources
from brat_assist.standoff.gold import read_gold

NAMES = ["Okafor", "Lind", "Varga", "Tamura", "Novak", "Marsh"]


def write_gold(directory, name, phrases):
    """Write a gold document with one paragraph for each of `phrases`. ⟦ ⟧ marks a citation."""
    marked = "\n\n".join(f"It is shown in {phrase} and elsewhere." for phrase in phrases)
    lines = [
        f"T{index + 1}\tCitation {match.start() - 2 * index} {match.end() - 2 * index - 2}\t{match[1]}\n"
        for index, match in enumerate(re.finditer("⟦(.*?)⟧", marked))
    ]
    (directory / f"{name}.txt").write_text(re.sub("[⟦⟧]", "", marked))
    (directory / f"{name}.ann").write_text("".join(lines))


def generate_words():
    """Yield random words that only their spelling distinguishes."""
    rng = random.Random(0)
    while True:
        yield f"Q{''.join(rng.choices('bcdfgklmnp', k=8))}a"


def run_experiment(name, directory, *options):
    arguments = [name, str(directory), "--json", *map(str, options)]
    result = CliRunner().invoke(experiment, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return {row["name"]: row for row in json.loads(result.stdout)["tables"][name]}


@pytest.fixture
def gold(tmp_path):
    for number, name in enumerate(NAMES):
        write_gold(tmp_path, name, [f"⟦{name} et al., Gene {number}:{page} (199{page})⟧" for page in range(1, 5)])
    return tmp_path


def test_a_gazetteer_adds_the_recall_of_its_entries(tmp_path, tmp_path_factory):
    words, gazetteer_directory = generate_words(), tmp_path_factory.mktemp("lists")
    entry_counts = {"authors": 2, "conferences": 3, "journals": 5}
    entries_by_gazetteer = {
        name: [[next(words) for _ in range(count)] for _ in NAMES] for name, count in entry_counts.items()
    }
    for name, entries in entries_by_gazetteer.items():
        (gazetteer_directory / f"{name}.txt").write_text("\n".join(word for group in entries for word in group))
    for number, name in enumerate(NAMES):
        cited = [f"⟦{word}⟧" for entries in entries_by_gazetteer.values() for word in entries[number]]
        write_gold(tmp_path, name, cited + [next(words) for _ in range(20)])
    rows = run_experiment("features", tmp_path, "--gazetteers", gazetteer_directory)
    assert {name: (row["precision"], row["recall"]) for name, row in rows.items()} == {
        "Text": (0, 0),
        "Text + authors": (1, 0.2),
        "Text + conferences": (1, 0.3),
        "Text + journals": (1, 0.5),
        "Text + all gazetteers": (1, 1),
    }


def test_reranking_pairs_brackets_that_are_too_far_apart_for_the_crf(tmp_path):
    for name in NAMES:
        inner, enclosing = (f"⟦{name} 12 (new series of the year 1990)⟧", f"(⟦{name} 12 new series of the year 1990⟧)")
        write_gold(tmp_path, name, [inner, inner, inner, enclosing])
    assert {name: row["f1"] for name, row in run_experiment("reranking", tmp_path).items()} == {
        "Text + all gazetteers": 0.75,
        "Text + all gazetteers, reranked": 1,
        "Text + conferences": 0.75,
        "Text + conferences, reranked": 1,
    }


def test_the_learning_curve_rises_if_few_documents_cite_a_work(tmp_path):
    words = generate_words()
    for work in range(10):
        cited = f"⟦{next(words)}⟧"
        for copy in range(2):
            write_gold(tmp_path, f"{work}-{copy}", [cited] * 10 + [next(words) for _ in range(12)])
    recalls = [row["recall"] for row in run_experiment("learning-curve", tmp_path).values()]
    assert len(recalls) == 4
    assert recalls == sorted(set(recalls))


def test_prints_a_table_and_names_an_invalid_file(gold):
    (gold / "Lind.ann").write_text("T1\tCitation 9000 9001\tx\n")
    result = CliRunner().invoke(experiment, ["learning-curve", str(gold)])
    assert "75% of the training data" in result.stdout
    assert "Lind.ann" in result.stderr
    assert result.exit_code == 1


def test_no_fold_is_trained_or_mined_on_its_own_documents(gold, monkeypatch):
    trained_on = []

    def record_training(documents, *rest):
        trained_on.append({document.name for document in documents})
        return PaperTagger(documents, *rest)

    monkeypatch.setattr(experiments, "PaperTagger", record_training)
    CrossValidation(read_gold(gold).documents, Resources(), print).score(ExperimentConfig("", ("authors",)))
    assert sorted(name for names in trained_on for name in set(NAMES) - names) == sorted(NAMES)


def test_too_few_documents_raise(gold):
    with pytest.raises(AssistError, match="5 documents"):
        CrossValidation(read_gold(gold).documents[:4], Resources(), print)
