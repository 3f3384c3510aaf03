"""Every finished document is exported under its own source, or is reported as skipped."""

import csv
import json
import random
import shutil
from collections import defaultdict

import pytest

from brat_assist.adjudication.copies import assign_copies
from brat_assist.adjudication.pairs import find_pairs_by_text
from brat_assist.collection.annotate import annotate
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import import_files
from brat_assist.formats.extraction import extract
from brat_assist.reports.export import export
from brat_assist.standoff.lines import SpanLine
from harness import read_ann_file, run_program, write_file
from samples import CITED, make_filler, make_uspto_xml

DONE_LINES = "T9\tDone 0 1\t\nE9\tDone:T9\n"


def import_records(collection, tmp_path, **texts):
    rows = "".join(json.dumps({"id": id, "abstract": text}) + "\n" for id, text in texts.items())
    import_files(collection, [write_file(tmp_path / "in.jsonl", rows)])


def append_ann_lines(path, lines):
    with path.with_suffix(".ann").open("a") as ann:
        ann.write(lines)


def finish_document(path, note):
    """Mark `path` as done, with a `note` that identifies the file in an export."""
    append_ann_lines(path, f"{DONE_LINES}#9\tAnnotatorNotes sent:1\t{note}\n")


def apply_to_files(operation, path, target):
    """Move or copy a text and its `.ann` file with `operation`, and return `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for suffix in (suffix for suffix in (".ann", ".txt") if path.with_suffix(suffix).exists()):
        operation(path.with_suffix(suffix), target.with_suffix(suffix))
    return target


def export_notes(collection, tmp_path):
    """Export the collection, and return the notes by record id with the export's result."""
    (tmp_path / "gold.jsonl").unlink(missing_ok=True)
    result = export(collection, "jsonl", tmp_path / "gold.jsonl")
    records = map(json.loads, (tmp_path / "gold.jsonl").read_text().splitlines())
    return {record["id"]: [note["text"] for note in record["notes"]] for record in records}, result


@pytest.mark.parametrize("is_database_lost", [False, True])
def test_two_records_with_the_same_abstract_keep_their_ids_when_renamed(root, collection, tmp_path, is_database_lost):
    rows = (json.dumps({"id": id, "abstract": "The same words.", "claims": f"1. A {id}."}) for id in ("A1", "B2"))
    import_files(collection, [write_file(tmp_path / "in.jsonl", "\n".join(rows))])
    annotate(collection)
    for old, new in (("A1", "z"), ("B2", "A1-abstract")):
        finish_document(
            apply_to_files(shutil.move, root / f"imported/0001/{old}-abstract.txt", root / "done" / f"{new}.txt"), old
        )
    if is_database_lost:
        (root / ".assist" / "ledger.sqlite").unlink()
    assert export_notes(collection, tmp_path)[0] == {"A1": ["A1"], "B2": ["B2"]}


def test_identical_texts_renamed_before_annotation_are_reported_as_ambiguous(root, collection, tmp_path):
    import_records(collection, tmp_path, A1="The same words.", B2="The same words.")
    for old, new in (("A1", "x"), ("B2", "y")):
        finish_document(apply_to_files(shutil.move, root / f"imported/0001/{old}.txt", root / f"{new}.txt"), old)
    result = run_program("export", "--collection", root, "--format", "jsonl", "--out", tmp_path / "out")
    assert result.returncode == 1
    for name in ("x.txt", "y.txt"):
        (line,) = (line for line in result.stderr.splitlines() if name in line)
        assert "imported/0001/A1.txt" in line
        assert "imported/0001/B2.txt" in line


@pytest.mark.parametrize("new_name", ["a.txt", "z.txt"])
def test_copies_are_never_paired_with_another_record_that_has_the_same_text(root, collection, tmp_path, new_name):
    import_records(collection, tmp_path, A1="The same words.", B2="The same words.")
    (name,) = assign_copies(collection, 0.5, ["ana", "ben"]).document_names
    annotate(collection)
    text = collection.ledger.get_document(name).text_digest

    def list_original_names():
        annotate(collection)
        return [pair.original and pair.original.name for pair in find_pairs_by_text(collection, text)]

    renamed = apply_to_files(shutil.move, root / name, root / new_name)
    assert list_original_names() == [new_name]
    renamed.unlink()
    assert list_original_names() == [None]


def test_conflicting_finished_copies_are_skipped_until_one_is_deleted(root, collection, tmp_path):
    import_records(collection, tmp_path, A1="Some words.")
    annotate(collection)
    original = root / "imported/0001/A1.txt"
    finish_document(original, "first")
    copy = apply_to_files(shutil.copy, original, root / "fixed.txt")
    assert export_notes(collection, tmp_path)[1].sources[0]["parts"][0]["copies"] == ["imported/0001/A1.txt"]
    append_ann_lines(copy, "T1\tCitation 0 4\tSome\n")
    records, result = export_notes(collection, tmp_path)
    assert records == {}
    assert len(result.skipped) == 2
    assert all("fixed.txt" in line and "imported/0001/A1.txt" in line for line in result.skipped)
    original.unlink()
    assert export_notes(collection, tmp_path)[0] == {"A1": ["first"]}


@pytest.mark.parametrize("first_part", ["unfinished", "finished", "deleted"])
def test_offsets_are_those_of_extract_whichever_parts_are_finished(root, collection, tmp_path, first_part):
    patent = write_file(
        tmp_path / "p.xml", make_uspto_xml(description=f"{make_filler(90)}<p>It is known ({CITED}).</p>")
    )
    list(extract([patent], tmp_path / "extracted.csv"))
    import_files(collection, [patent])
    annotate(collection)
    first = min(root.glob("imported/*/*description*.txt"))
    if first_part == "finished":
        finish_document(first, "")
    elif first_part == "deleted":
        first.unlink()
    export(collection, "csv", tmp_path / "table.csv", suggestions=True)
    export(collection, "jsonl", tmp_path / "table.jsonl", suggestions=True)
    (expected,), (row,) = (
        csv.DictReader((tmp_path / name).read_text().splitlines()) for name in ("extracted.csv", "table.csv")
    )
    (record,) = (
        record for record in map(json.loads, (tmp_path / "table.jsonl").read_text().splitlines()) if record["spans"]
    )
    assert (
        int(row["start"])
        == int(expected["start"])
        == record["offset"] + record["spans"][0]["start"]
        == record["offset"] + record["text"].index(CITED)
        > 20_000
    )


def test_two_export_formats_can_share_a_directory_and_a_long_name_is_truncated(root, collection, tmp_path):
    finish_document(write_file(root / ("专" * 70) / f"{'利' * 70}.txt", "Words."), "")
    for name in ("gold.jsonl", "gold.csv", "gold.jsonl", "gold.csv"):
        export(collection, name.partition(".")[2], tmp_path / name)
    assert len(export(collection, "brat", tmp_path / "brat").sources) == len(list(tmp_path.glob("brat/t*/*.txt"))) == 1


@pytest.mark.parametrize("seed", range(6))
def test_export_equals_the_finished_files_after_random_imports_moves_copies_and_edits(
    root, tmp_path, seed, monkeypatch
):
    monkeypatch.setattr(FileSignature, "age", 3600.0)
    rng, record_id_by_path = random.Random(seed), {}
    actions = [*["import", "move"] * 2, "copy", *["finish"] * 3, "edit", "none", "delete", "lose database"]
    for step in range(60):
        with Collection(root) as collection:
            path, action = rng.choice([*record_id_by_path] or [None]), rng.choice(actions)
            new = root / rng.choice(["", "done", "a/b"]) / f"{step}.txt"
            if action == "import" or path is None:
                import_records(collection, tmp_path, **{f"R{step}": f"Abstract {rng.randrange(3)} of {CITED}."})
                record_id_by_path[root / "imported/0001" / f"R{step}.txt"] = f"R{step}"
                annotate(collection)
            elif action == "move":
                record_id_by_path[apply_to_files(shutil.move, path, new)] = record_id_by_path.pop(path)
            elif action == "copy":
                record_id_by_path[apply_to_files(shutil.copy, path, new)] = record_id_by_path[path]
            elif action == "finish" and "Done" not in str(read_ann_file(path)):
                finish_document(path, record_id_by_path[path])
            elif action == "edit":
                append_ann_lines(path, f"T{step + 10}\tMention 0 {rng.randint(1, 8)}\t\n")
            elif action == "delete":
                path.with_suffix(".ann").unlink()
                path.unlink()
                del record_id_by_path[path]
            elif action == "lose database":
                (root / ".assist" / "ledger.sqlite").unlink()
            check_export(collection, tmp_path, record_id_by_path)


def check_export(collection, tmp_path, record_id_by_path):
    def read_spans(path):
        return frozenset(
            (line.type, line.start, line.end) for line in read_ann_file(path).find_all(SpanLine) if line.type != "Done"
        )

    finished_by_text = defaultdict(list)
    for path in (path for path in record_id_by_path if "Done" in str(read_ann_file(path))):
        finished_by_text[path.read_text()].append(path)
    consistent = {text: paths for text, paths in finished_by_text.items() if len(set(map(read_spans, paths))) == 1}
    _, result = export_notes(collection, tmp_path)
    skipped_paths = {collection.root / line.partition(": ")[0] for line in result.skipped}
    assert skipped_paths == {path for text in finished_by_text.keys() - consistent for path in finished_by_text[text]}
    records = list(map(json.loads, (tmp_path / "gold.jsonl").read_text().splitlines()))
    assert sorted(record["text"] for record in records) == sorted(consistent)
    for record in records:
        paths = consistent[record["text"]]
        assert record["id"] in {note["text"] for note in record["notes"]} == {record_id_by_path[path] for path in paths}
        assert {(span["label"], span["start"], span["end"]) for span in record["spans"]} == read_spans(paths[0])
