"""Each interleaving of an annotator's save with a write of suggestions."""

import errno
import os

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.reconcile import publishing
from brat_assist.collection.reconcile.inspection import FileUnstableError
from brat_assist.collection.reconcile.planning import PassOptions
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.pipeline.requests import handle_request
from brat_assist.standoff.integrity import find_syntax_error
from harness import PATENT, read_ann_file, read_text_provenance, write_file

EDIT = "T1\tMention 0 8\tDETAILED\n"


def prepare_job(collection, ann_state):
    """Return a reconciler, a job and its response for an `.ann` file that is absent, empty, edited or outdated."""
    text = write_file(collection.root / "a.txt", PATENT)
    if ann_state == "outdated":
        annotate(collection)
        write_file(text, PATENT + "More.")
    elif ann_state != "absent":
        write_file(text.with_suffix(".ann"), "" if ann_state == "empty" else "T7\tMention 0 8\tDETAILED\n")
    reconciler = Reconciler(collection, PassOptions(add_missing=True))
    job = reconciler.examine_document("a.txt").job
    return reconciler, job, handle_request(job.request)


@pytest.mark.parametrize("ann_state", ["absent", "empty", "edited", "outdated"])
def test_an_edit_made_while_suggestions_are_computed_is_preserved(collection, ann_state):
    reconciler, job, response = prepare_job(collection, ann_state)
    ann = write_file(collection.root / "a.ann", EDIT)
    with pytest.raises(FileUnstableError):
        reconciler.publish_response(job, response)
    assert ann.read_text() == EDIT


@pytest.mark.parametrize("ann_state", ["absent", "empty", "edited", "outdated"])
def test_a_save_in_progress_is_not_overwritten(collection, ann_state):
    reconciler, job, response = prepare_job(collection, ann_state)
    with (collection.root / "a.ann").open("w") as file:
        with pytest.raises(FileUnstableError):
            reconciler.publish_response(job, response)
        file.write(EDIT)
    assert (collection.root / "a.ann").read_text() == EDIT


def test_a_save_into_the_file_being_replaced_is_restored(collection, monkeypatch):
    reconciler, job, response = prepare_job(collection, "outdated")
    old_file = collection.root / "old"
    os.link(collection.root / "a.ann", old_file)
    monkeypatch.setattr(publishing.time, "sleep", lambda _: old_file.write_text(EDIT))
    with pytest.raises(FileUnstableError):
        reconciler.publish_response(job, response)
    assert (collection.root / "a.ann").read_text() == EDIT


def test_suggestions_for_a_text_that_has_since_changed_are_dropped(collection):
    reconciler, job, response = prepare_job(collection, "absent")
    write_file(collection.root / "a.txt", "Something else.")
    with pytest.raises(FileUnstableError):
        reconciler.publish_response(job, response)
    assert not (collection.root / "a.ann").exists()


def test_a_text_open_for_writing_is_examined_only_once_closed(collection):
    with (collection.root / "a.txt").open("w") as file:
        print(PATENT[:200], file=file, flush=True)
        with pytest.raises(FileUnstableError):
            Reconciler(collection).examine_document("a.txt")
    assert Reconciler(collection).examine_document("a.txt").job


@pytest.mark.parametrize("ann_state", ["empty", "edited"])
def test_an_append_interrupted_by_a_kill_is_completed(collection, ann_state):
    _, job, response = prepare_job(collection, ann_state)
    expected = str(job.ann) + publishing.build_draft(collection, job, response).lines
    writer = publishing._AnnFileWriter(collection, "a.txt")
    write_file(writer.new_content_path, expected)
    write_file(writer.path, expected[: len(expected) // 2])
    annotate(collection)
    assert writer.path.read_text() == expected
    assert not writer.new_content_path.exists()


@pytest.mark.parametrize("written_length", [10, None])
def test_a_rewrite_interrupted_by_a_kill_is_completed(collection, written_length):
    write_file(collection.root / "a.txt", PATENT)
    old_content, new_content = EDIT + "T2\tMention 0 3\tDET\n", EDIT.replace("T1", "T3")
    writer = publishing._AnnFileWriter(collection, "a.txt")
    write_file(writer.old_content_path, old_content)
    write_file(writer.new_content_path, new_content)
    write_file(writer.path, new_content[:written_length] + old_content[len(new_content[:written_length]) :])
    annotate(collection)
    assert writer.path.read_text() == new_content


def test_overwriting_fails_if_the_file_is_open_or_has_changed(collection):
    path = write_file(collection.root / "a.ann", EDIT)
    with path.open("a"):
        assert not publishing.overwrite_ann(collection, "a.txt", EDIT.encode(), "")
    assert not publishing.overwrite_ann(collection, "a.txt", b"what it held before", "")
    assert path.read_text() == EDIT


def test_suggestions_wiped_by_brats_stale_empty_copy_are_published_again(collection):
    reconciler, job, response = prepare_job(collection, "empty")
    reconciler.publish_response(job, response)
    write_file(collection.root / "a.ann", "")
    annotate(collection)
    assert read_text_provenance(collection.root / "a.txt")


def test_a_file_system_without_hard_links_still_gets_suggestions(collection, monkeypatch):
    def refuse_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse_link)
    reconciler, job, response = prepare_job(collection, "absent")
    reconciler.publish_response(job, response)
    assert read_text_provenance(collection.root / "a.txt")
    assert find_syntax_error(read_ann_file(collection.root / "a.txt")) is None
