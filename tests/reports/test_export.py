"""Exports in each format, read back by the program that the format is for."""

import csv
import json
import subprocess
import sys

import pytest

from brat_assist.collection.importing import import_files
from brat_assist.errors import AssistError
from brat_assist.reports.export import export
from harness import Annotator, ExternalBrat, run_program, write_file, write_published
from samples import CITED, make_filler, make_uspto_xml

TEXT = "We built a lever 😀 and its arm (=Ode, 1999). We sold it."
SHORT = "Varga et al., supra"


@pytest.fixture
def corpus(root, collection):
    """A collection with one finished document and one unreviewed document."""
    spans = [("We", "Mention"), ("a lever", "Mention"), ("its", "Mention"), ("its arm", "Mention")]
    spans += [("=Ode, 1999", "Citation"), ("it.", "Mention")]
    write_published(root / "a b.txt", TEXT, spans, [("Coreference", [1, 2]), ("Coreference", [3, 5])], done=True)
    with (root / "a b.ann").open("a") as ann:
        ann.write("#1\tAnnotatorNotes T1001\tmine\n")
    write_published(root / "b.txt", f"See {CITED}.", [(CITED, "Citation")])
    collection.ledger.record_action("a b.txt", "ana", "createSpan", "door")
    return collection


def run_script(script, *arguments):
    """Run `script` in a subprocess, because these libraries are slow to import and emit warnings."""
    result = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def find_single_path(directory, pattern):
    (path,) = directory.glob(pattern)
    return path


def test_brat_opens_a_clean_export_and_the_manifest_describes_it(corpus, tmp_path):
    out = tmp_path / "brat" / "data" / "out"
    result = export(corpus, "brat", out)
    assert result.unfinished_count == 1
    assert result.losses == {}
    (source,) = json.loads((out / "manifest.json").read_text())["sources"]
    assert source["name"] == "a-b"
    assert source["annotators"] == ["ana"]
    assert not source["blind"]
    assert "coreference" in source["layers"]
    with ExternalBrat(tmp_path / "brat") as brat:
        reply = Annotator(brat.url).send_action("getDocument", f"out/{source['split']}/a-b")
    assert reply["messages"] == []
    assert reply["attributes"] == []
    assert reply["events"] == []
    assert len(reply["entities"]) == 6
    assert len(reply["equivs"]) == 2
    assert reply["comments"] == [["T1001", "AnnotatorNotes", "mine"]]
    assert "logfile" not in (out / "tools.conf").read_text()
    assert any((out / "hidden_guidelines").iterdir())


def test_spacy_reads_bio_and_losses_are_counted(corpus, tmp_path):
    result = export(corpus, "bio", tmp_path / "out")
    script = """import json, sys; from spacy.training.converters import conll_ner_to_docs
docs = conll_ner_to_docs(open(sys.argv[1], encoding="utf-8").read(), no_print=True)
print(json.dumps([[[e.text, e.label_] for e in doc.ents] for doc in docs]))"""
    (entities,) = run_script(script, find_single_path(tmp_path / "out", "*.bio"))
    assert [text for text, _ in entities] == ["We", "a lever", "its arm", "= Ode , 1999", "it ."]
    assert result.losses == {"Mention spans": 1, "Coreference chains": 2, "notes": 1}


def test_scorch_reads_conll(corpus, tmp_path):
    result = export(corpus, "conll", tmp_path / "out")
    (tmp_path / "read").mkdir()
    subprocess.run(
        [sys.executable, "-m", "scorch.conll", find_single_path(tmp_path / "out", "*.conll"), tmp_path / "read"],
        check=True,
    )
    clusters = json.loads(find_single_path(tmp_path / "read", "*.json").read_text())["clusters"]
    assert sorted(map(sorted, clusters.values())) == [["0.17-18", "0.6-7"], ["0.2-3", "0.6-6"]]
    assert result.losses == {"Mention spans": 1, "Citation spans": 1, "notes": 1}


def test_datasets_and_spacy_load_json_lines_with_suggestions_in_a_separate_split(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    export(corpus, "jsonl", tmp_path / "out", suggestions=True)
    script = """import json, sys, datasets, spacy
found = {}
for split, rows in datasets.load_dataset(sys.argv[1]).items():
    for row in rows:
        doc = spacy.tokens.Doc(spacy.blank("en").vocab, *spacy.util.get_words_and_spaces(row["tokens"], row["text"]))
        spans = [doc.char_span(s["start"], s["end"], s["label"]).text for s in row["spans"]]
        found[row["status"]] = [split.startswith("suggested"), spans, [c["spans"] for c in row["chains"]]]
print(json.dumps(found))"""
    assert run_script(script, tmp_path / "out") == {
        "finished": [False, ["We", "a lever", "its", "its arm", "=Ode, 1999", "it."], [[1, 2], [3, 5]]],
        "suggested": [True, [CITED], []],
    }


def test_the_citation_table_is_safe_in_a_spreadsheet(corpus, tmp_path):
    result = run_program(
        "export", "--collection", corpus.root, "--format", "csv", "--out", tmp_path / "all.csv", "--suggestions"
    )
    with (tmp_path / "all.csv").open(newline="", encoding="utf-8") as table:
        rows = [(row["source"], row["text"], row["confidence"], row["status"]) for row in csv.DictReader(table)]
    assert rows == [("a-b", "'=Ode, 1999", "", "finished"), ("b", CITED, "High", "suggested")]
    assert "5 Mention spans" in result.stderr


def test_parts_are_joined_and_a_short_form_is_linked_across_parts(root, collection, tmp_path):
    description = f"<p>See {CITED}.</p>{make_filler(80)}<p>As in {SHORT}.</p>"
    import_files(collection, [write_file(tmp_path / "a.xml", make_uspto_xml(description=description))])
    texts = sorted(root.glob("imported/*/*.txt"))
    for path in texts:
        text = path.read_text()
        write_published(
            path, text, [(citation, "Citation") for citation in (CITED, SHORT) if citation in text], done=True
        )
    (source,) = export(collection, "jsonl", tmp_path / "all.jsonl").sources
    record = json.loads((tmp_path / "all.jsonl").read_text())
    assert record["text"] == "".join(path.read_text() for path in texts)
    assert [record["text"][span["start"] : span["end"]] for span in record["spans"]] == [CITED, SHORT]
    assert record["chains"] == [{"label": "SameWork", "spans": [0, 1], "events": []}]
    assert source["name"] == "US9000001B2"
    assert source["complete"]
    assert len(source["parts"]) == 4


def test_an_export_replaces_only_an_earlier_export(corpus, tmp_path):
    export(corpus, "bio", tmp_path / "out")
    export(corpus, "conll", tmp_path / "out")
    assert {path.suffix for path in (tmp_path / "out").iterdir()} == {".conll", ".json", ".md"}
    user_file = write_file(tmp_path / "mine" / "notes", "Keep me.")
    write_file(tmp_path / "out" / "notes", "Keep me too.")
    for out in (user_file.parent, user_file, corpus.root / "inside", tmp_path, tmp_path / "out"):
        with pytest.raises(AssistError):
            export(corpus, "bio", out)
    assert user_file.read_text() == "Keep me."
