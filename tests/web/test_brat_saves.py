"""A save by brat is either complete and as requested, or rolled back."""

import json
import os
import subprocess
import sys

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.backup import AnnBackup
from brat_assist.standoff.files import read_ann
from brat_assist.standoff.lines import LINE_BREAKS, SpanLine
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import compute_content_digest
from failing_brat import FAILURES, fail_next_save, make_failing_brat
from harness import CITATIONS_ONLY, PASSWORD, PROJECT, Annotator, Sidecar, read_ann_file, write_file
from reviewing import parse_marked, read_saved_annotations, send_command, write_suggested

MARKED = "[We]M1 cite [Varga, 1986]C and [we]M1 like\nit."
SCHEMA = """[entities]
Gene
Drug
Cell
Tissue
[relations]
Binds\tArg1:Drug, Arg2:Gene|Tissue
[events]
[attributes]
Mutated\tArg:Gene|Cell
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return make_failing_brat(tmp_path_factory.mktemp("failing") / "brat")


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory, program):
    root = write_file(tmp_path_factory.mktemp("saves") / "assist.toml", CITATIONS_ONLY).parent
    with Collection(root) as collection:
        collection.accounts().set("ana", PASSWORD)
    with Sidecar(root, "--brat", program, allow_brat_errors=True) as started:
        yield started


@pytest.fixture
def ana(sidecar):
    return Annotator(sidecar.url)


@pytest.mark.parametrize("failure", ["disk freed", "disk full"])
def test_a_disk_that_fills_during_a_save_loses_only_that_edit(tmp_path, failure):
    script = ["unshare", "--map-root-user", "--mount", sys.executable, PROJECT / "tests" / "full_disk.py"]
    environment = os.environ | {"PYTHONPATH": str(PROJECT / "server")}
    result = subprocess.run([*script, tmp_path, failure], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    observed = json.loads(result.stdout)
    assert "exception" in observed["reply"]
    assert "exception" not in observed["retry"]
    assert observed["after_failure"] == observed["before"]
    assert observed["final"] == observed["before"] + "T2\tMention 3 7\tcite\n"


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_save_is_rolled_back_and_reported(sidecar, program, ana, failure):
    path = write_suggested(sidecar.root / f"{failure}.txt", MARKED)
    before = read_ann_file(path)
    fail_next_save(program, failure)
    assert "exception" in ana.send_action("deleteSpan", failure, id="T1002")
    assert read_ann_file(path) == before
    assert send_command(ana, failure, "undo")["outcome"] == "refused"


def test_overlapping_fragments_are_merged(sidecar, ana):
    path = write_suggested(sidecar.root / "fragments.txt", MARKED)
    reply = ana.send_action("createSpan", "fragments", id="T1001", type="Mention", offsets="[[0, 2], [1, 7]]")
    assert "exception" not in reply
    assert read_annotations(read_ann_file(path)).spans[0].fragments == ((0, 7),)


@pytest.mark.parametrize("failure", ["error", "silent"])
def test_a_failed_rewrite_on_opening_leaves_the_file_unchanged(sidecar, program, ana, failure):
    path = write_suggested(sidecar.root / f"opened-{failure}.txt", MARKED)
    write_file(path.with_suffix(".ann"), f"T1\tMention 3 7\n{read_ann_file(path)}")  # brat fills in the words
    before = read_ann_file(path)
    fail_next_save(program, failure)
    ana.send_action("getDocument", path.stem)
    assert not (program / "failure").exists()
    assert read_ann_file(path) == before


def test_a_save_that_failed_while_the_sidecar_died_is_rolled_back_at_the_next_start(root, collection):
    path = write_suggested(root / "a.txt", MARKED, extra="T1\tMention 3 7\tcite\n")
    before = read_ann_file(path)
    AnnBackup(collection, "a.txt").create()
    write_file(path.with_suffix(".ann"), "")
    annotate(collection)
    assert read_ann_file(path) == before


@pytest.mark.parametrize("line_break", [*LINE_BREAKS, "\r\n"])
def test_a_note_with_a_line_break_stays_one_note(sidecar, ana, line_break):
    name = f"note-{line_break.encode().hex()}"
    path = write_suggested(sidecar.root / f"{name}.txt", MARKED)
    text = f"see page 4{line_break}T9\tMention 0 2\tWe"
    ana.mark(name, 3, 7, comment=text, normalizations=json.dumps([["Wiki", "1", text]]))
    annotations = read_annotations(read_ann(path.with_suffix(".ann")))
    assert len(annotations.spans) == 4
    assert [annotation.text for annotation in (*annotations.notes, *annotations.normalizations)] == [
        text.replace(line_break, " ")
    ] * 2


@pytest.mark.parametrize(
    "fields", [{"type": "Mention 0 2\tWe\nT9\tMention"}, {"type": "two words"}, {"attributes": '{"A": "b\\nT9"}'}]
)
def test_a_value_that_would_break_the_file_is_refused(sidecar, ana, fields):
    path = write_suggested(sidecar.root / "values.txt", MARKED)
    before = read_ann_file(path)
    assert "exception" in ana.mark("values", 3, 7, **fields)
    assert read_ann_file(path) == before


def test_a_link_drawn_in_brats_dialog_survives_a_bulk_reject_and_is_one_undo_step(sidecar, ana):
    path = write_suggested(sidecar.root / "arc.txt", "[a]M1 [b]M1 [c]M2 [d]M2 [e]M", probabilities=[0.1] * 5)
    before = compute_content_digest(read_ann_file(path))
    ana.send_action("createArc", "arc", origin="T1001", target="T1003", type="Coreference")
    send_command(ana, "arc", "reject-low")
    assert read_saved_annotations(path) == parse_marked("[a]M1 [b]M1 [c]M1 [d]M1 e")[1]
    send_command(ana, "arc", "undo")
    send_command(ana, "arc", "undo")
    assert compute_content_digest(read_ann_file(path)) == before


def test_a_retype_never_leaves_a_relation_or_attribute_that_the_schema_forbids(sidecar, ana):
    directory = write_file(sidecar.root / "schema" / "annotation.conf", SCHEMA).parent
    write_file(directory / "assist.toml", 'layers = ["entities"]')
    lines = "T1\tDrug 0 1\ta\nT2\tGene 2 3\tb\nT3\tGene 4 5\tc\nR1\tBinds Arg1:T1 Arg2:T2\nA1\tMutated T3\n"
    write_file(directory / "a.ann", lines)
    path = write_file(directory / "a.txt", "a b c")

    def run_command(name, **fields):
        return send_command(ana, "a", name, collection="/schema/", **fields)

    assert "Binds" in run_command("retype", span="T2", type="Cell")["message"]
    assert "Mutated" in run_command("retype", span="T3", type="Tissue")["message"]
    assert "exception" in ana.mark("schema/a", 2, 3, type="Cell", id="T2")
    assert str(read_ann_file(path)) == lines
    run_command("next-type", span="T2")
    run_command("next-type", span="T3")
    assert [span.type for span in read_ann_file(path).find_all(SpanLine)] == ["Drug", "Tissue", "Cell"]
