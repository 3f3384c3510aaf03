"""Collections written by released commits still open.

Number 1 is from bd33297. Number 2 is from 84462ca, with provenance format 2 and database schema 3.
"""

import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from brat_assist.adjudication.gold_writer import adjudicate_pair
from brat_assist.adjudication.pairs import read_pair
from brat_assist.collection.annotate import annotate
from brat_assist.collection.folder import Collection
from brat_assist.collection.versions import versions
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.export import export
from brat_assist.reports.queue import list_queue
from brat_assist.reports.statistics import statistics
from harness import PASSWORD, Annotator, Sidecar, fetch_brat, list_span_texts, wait_until, write_file
from reviewing import send_command

STATES = {
    "asked.txt": "in progress",
    "imported/0001/P0.txt": "finished",
    "imported/0001/P1.txt": "in progress",
    "imported/0001/P2.txt": "suggested",
    "imported/0001/P3.txt": "suggested",
}


@pytest.fixture
def root(tmp_path, request):
    name = f"collection-{getattr(request, 'param', 1)}.tar.gz"
    with tarfile.open(Path(__file__).parents[1] / "released" / name) as archive:
        archive.extractall(tmp_path / "corpus", filter="data")
    return tmp_path / "corpus"


def read_ann_contents(root):
    return {path: path.read_bytes() for path in root.rglob("*.ann")}


def convert_provenance(content):
    retargeted = re.sub(rb"(?m)^(#\d+)\t\w+ sent:1\t", rb"\1\tSTATUS \1\t", content)
    return re.sub(rb"\[format [12]", b"[format 3", retargeted)


@pytest.mark.parametrize("root", [2], indirect=True)
def test_provenance_format_2_and_schema_3_keep_states_statistics_and_undo(root):
    before = read_ann_contents(root)
    with Collection(root) as collection:
        states = [outcome.document.state for outcome in annotate(collection)]
        assert sorted(states) == ["finished", "in progress", "suggested", "suggested"]
        assert read_ann_contents(root) == {path: convert_provenance(content) for path, content in before.items()}
        bring_up_to_date(collection)
        stats = statistics(collection)
        assert stats["annotations"] == {"Citation": 1}
        assert stats["suggestions"]["by_type"]["PatentCitation"]["deleted"] == 1
        collection.accounts().set("ana", PASSWORD)
    with Sidecar(root, "--brat", fetch_brat()) as sidecar:
        assert send_command(Annotator(sidecar.url), "P1", "undo", collection="/imported/0001/")["outcome"] == "done"
    assert list_span_texts(root / "imported" / "0001" / "P1.txt", "PatentCitation") == ["U.S. Pat. No. 5,123,451"]


def test_migration_changes_only_provenance_records_and_keeps_states_and_history(root, collection):
    before = read_ann_contents(root)
    states = {outcome.document.name: outcome.document.state for outcome in annotate(collection)}
    assert states.items() >= STATES.items()
    assert {path: re.sub(rb", part [\w-]+", b"", content) for path, content in read_ann_contents(root).items()} == {
        path: convert_provenance(content) for path, content in before.items()
    }
    assert len(versions(collection.ledger, "imported/0001/P0.txt")) > 1
    assert (
        collection.ledger.get_document("asked.txt").suggested_layers == "citations, patent-citations, citation-chains"
    )


def test_documents_keep_their_assignees_pairs_and_sources(root, collection, tmp_path):
    annotate(collection)
    bring_up_to_date(collection)
    assert list_queue(collection, "ben", 9) == ["imported/0001/P1.txt", "imported/0001/P3.txt"]
    assert list_queue(collection, "ana", 9) == ["asked.txt", "imported/0001/P3.txt"]
    adjudicate_pair(
        collection, "imported/0001/P2.txt", ["first"], read_pair(collection, "imported/0001/P2.txt").version
    )
    assert [source["name"] for source in export(collection, "jsonl", tmp_path / "out").sources] == ["P0", "P2"]


def test_a_dry_run_changes_nothing(root):
    before = read_ann_contents(root)
    with Collection(root, read_only=True) as collection:
        outcomes = annotate(collection)
    assert len(outcomes) >= len(STATES)
    assert not any(outcome.written or outcome.document.problem for outcome in outcomes)
    with closing(sqlite3.connect(root / ".assist" / "ledger.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        assert read_ann_contents(root) == before


def test_finished_gold_keeps_its_old_provenance_records_which_are_still_read(root, collection):
    write_file(root / "imported" / "assist.toml", "finished = true")
    before = read_ann_contents(root / "imported")
    assert {outcome.document.round for outcome in annotate(collection)} == {0}
    assert read_ann_contents(root / "imported") == before


def test_brats_note_search_works_and_rejected_suggestions_do_not_return(root):
    with Collection(root) as collection:
        collection.accounts().set("ana", PASSWORD)
    with Sidecar(root, "--brat", fetch_brat()) as sidecar:
        wait_until(lambda: all(b"STATUS" in content for content in read_ann_contents(root).values()))
        ana = Annotator(sidecar.url)
        response = ana.send_action("searchNoteInCollection", "imported/0001/P1", category="", type="", text="check")
        assert [item[2] for item in response["items"]] == ["P1"]
        send_command(ana, "asked", "reject", span="T1002")
        expected = list_span_texts(root / "asked.txt")
        assert "message" in send_command(ana, "asked", "suggest")
        assert list_span_texts(root / "asked.txt") == expected
