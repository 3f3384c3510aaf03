"""Double annotation when annotators leave, copies are deleted or renamed, and long texts are split."""

import os
import shutil
from datetime import datetime

import pytest

from brat_assist.adjudication.copies import ARCHIVE_DIRECTORY, assign_copies, reassign_copy
from brat_assist.adjudication.gold_writer import adjudicate_pair
from brat_assist.adjudication.pairs import read_pair
from brat_assist.collection.annotate import annotate
from brat_assist.collection.configuration import ensure_configuration
from brat_assist.collection.database.assignments import record_action
from brat_assist.collection.database.effort import list_editors
from brat_assist.collection.database.list_queries import list_splittable_documents
from brat_assist.collection.database.pairs import PairState, build_pairs_query
from brat_assist.collection.importing.splitting import split_document
from brat_assist.collection.versions import versions
from brat_assist.errors import AssistError
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.queue import list_queue
from brat_assist.reports.statistics import statistics
from harness import list_span_texts, read_ann_file, write_file, write_published

TEXT = "The old lever (Ode, 1999) is short. It turns twice."
SPANS = [("Ode, 1999", "Citation")]


def get_copy_path(root, user, name="x/a.txt"):
    return root / "double-annotation" / user / name


def list_pairs(collection):
    bring_up_to_date(collection)
    return [row[:4] for row in build_pairs_query({}).fetch_rows(collection.ledger)]


def read_copy_files(root):
    return {path: path.read_bytes() for path in root.glob("double-annotation/**/*") if path.is_file()}


def delete_document(path):
    path.unlink()
    path.with_suffix(".ann").unlink(missing_ok=True)


def move_document(source, target):
    for suffix in (".txt", ".ann"):
        source.with_suffix(suffix).rename(target.with_suffix(suffix))


@pytest.fixture
def pair(root, collection):
    """x/a.txt with a finished copy of ana's and an untouched copy of ben's."""
    write_file(root / "x" / "a.txt", TEXT)
    assign_copies(collection, 1, ["ana", "ben"])
    annotate(collection)
    write_published(get_copy_path(root, "ana"), TEXT, SPANS, done=True)
    bring_up_to_date(collection)


def edit_copy(root, collection, user):
    path = get_copy_path(root, user)
    write_file(path.with_suffix(".ann"), f"{read_ann_file(path)}T1\tMention 0 3\tThe\n")
    record_action(collection.ledger, str(path.relative_to(root)), user, "createSpan", "door")
    bring_up_to_date(collection)


@pytest.mark.parametrize("state", ["untouched", "edited", "deleted"])
def test_the_new_copy_is_independent_and_no_work_is_lost(root, collection, pair, state):
    ana_path, ben_path, cy_path = (get_copy_path(root, user) for user in ("ana", "ben", "cy"))
    if state != "untouched":
        edit_copy(root, collection, "ben")
    ana_content, ben_content = str(read_ann_file(ana_path)), str(read_ann_file(ben_path))
    if state == "deleted":
        delete_document(ben_path)
        assert list_pairs(collection) == [("x/a.txt", "ana", "", PairState.INCOMPLETE)]
        assert list_queue(collection, "cy", 9) == []

    for _ in range(2):
        reassign_copy(collection, "x/a.txt", "" if state == "deleted" else "ben", "cy")
    annotate(collection)
    assert list_pairs(collection) == [("x/a.txt", "ana", "cy", PairState.WAITING)]
    cy_name = str(cy_path.relative_to(root))
    assert [list_queue(collection, user, 9) for user in ("ben", "cy")] == [[], [cy_name]]
    assert str(read_ann_file(ana_path)) == ana_content
    assert list_span_texts(cy_path, "Mention") == []
    assert list_editors(collection.ledger, cy_name) == []
    assert versions(collection.ledger, cy_name) == []
    archived = [path.read_text() for path in (root / ARCHIVE_DIRECTORY).rglob("*.ann")]
    assert archived == ([] if state == "deleted" else [ben_content])

    write_published(cy_path, TEXT, SPANS, done=True)
    adjudicate_pair(collection, "x/a.txt", [], read_pair(collection, "x/a.txt").version)
    assert list_pairs(collection) == [("x/a.txt", "ana", "cy", PairState.ADJUDICATED)]


@pytest.mark.parametrize(
    ("name", "previous_user", "new_user"),
    [
        ("x/a.txt", "ana", "cy"),  # a finished copy
        ("x/a.txt", "ben", "ana"),
        ("x/a.txt", "ben", "ben"),
        ("x/a.txt", "", "cy"),
        ("x/a.txt", "dee", "cy"),
        ("x/a.txt", "ben", ""),
        ("x/a.txt", "ben", "../cy"),
        ("x/a.txt", "ben", "eve"),  # who has a leftover .ann file
        ("missing.txt", "ben", "cy"),
    ],
)
def test_a_refused_reassignment_changes_no_file(root, collection, pair, name, previous_user, new_user):
    write_file(get_copy_path(root, "eve").with_suffix(".ann"), "T1\tMention 0 3\tThe\n")
    expected_files = read_copy_files(root)
    with pytest.raises(AssistError):
        reassign_copy(collection, name, previous_user, new_user)
    assert read_copy_files(root) == expected_files


def test_a_pair_whose_original_is_missing_or_finished_gets_no_new_copy(root, collection, pair):
    for change_original in (lambda path: write_published(path, TEXT, SPANS, done=True), delete_document):
        change_original(root / "x" / "a.txt")
        bring_up_to_date(collection)
        with pytest.raises(AssistError):
            reassign_copy(collection, "x/a.txt", "ben", "cy")


def test_a_copy_is_reassigned_after_every_file_was_renamed(root, collection, pair):
    move_document(root / "x" / "a.txt", root / "b.txt")
    for user in ("ana", "ben"):
        move_document(get_copy_path(root, user), get_copy_path(root, user, f"by-{user}.txt"))
    assert list_pairs(collection) == [("b.txt", "ana", "ben", PairState.WAITING)]
    reassign_copy(collection, "b.txt", "ben", "cy")
    assert list_pairs(collection) == [("b.txt", "ana", "cy", PairState.WAITING)]


def test_an_archived_copy_is_never_overwritten(root, collection, pair):
    edit_copy(root, collection, "ben")
    for previous_user, new_user in [("ben", "cy"), ("cy", "ben"), ("ben", "dee")]:
        reassign_copy(collection, "x/a.txt", previous_user, new_user)
    paths = sorted((root / ARCHIVE_DIRECTORY / "ben").rglob("*.txt"))
    assert [list_span_texts(path, "Mention") for path in paths] == [["The"], []]


def test_deleting_both_copies_requeues_the_original_and_later_copies_inherit_no_history(root, collection, pair):
    edit_copy(root, collection, "ben")
    shutil.rmtree(root / "double-annotation")
    assert list_pairs(collection) == []
    assert list_queue(collection, "cy", 9) == ["x/a.txt"]
    assign_copies(collection, 1, ["cy", "dee"])
    for copy in read_pair(collection, "x/a.txt").copies:
        assert list_editors(collection.ledger, copy.name) == []
        assert versions(collection.ledger, copy.name) == []


def test_neither_a_copy_nor_its_original_can_be_split(root, collection):
    write_file(root / "long.txt", "It turns again.\n\n" * 2500)
    assign_copies(collection, 1, ["ana", "ben"])
    (root / "long.txt").rename(root / "renamed.txt")
    write_file(root / "free.txt", "It stops again.\n\n" * 2500)
    bring_up_to_date(collection)
    assert [document.name for document in list_splittable_documents(collection.ledger, 100)] == ["free.txt"]
    for name in ("renamed.txt", "double-annotation/ana/long.txt"):
        with pytest.raises(AssistError):
            split_document(collection, name)
        assert (root / name).exists()
    shutil.rmtree(root / "double-annotation")
    bring_up_to_date(collection)
    assert len(split_document(collection, "renamed.txt")) == 2


def append_to_log(collection, user, name, *timed_actions):
    directory, _, stem = f"/{name}".rpartition("/")
    with collection.brat_log_path.open("a") as log:
        for clock_time, action in timed_actions:
            for status in ("START", "FINISH"):
                log.write(f"2020-01-06 {clock_time},000\t{user}\t{directory}/\t{stem}\t{status}\t{action}\t\n")


def finish_at(path, text, clock_time):
    write_published(path, text, SPANS, done=True)
    timestamp = datetime.fromisoformat(f"2020-01-06 {clock_time}").timestamp()
    os.utime(path.with_suffix(".ann"), (timestamp, timestamp))


def test_annotation_speed_and_finished_counts_include_copies_and_ignore_a_leads_visits(root, collection):
    ensure_configuration(collection)
    write_file(root / "x" / "a.txt", TEXT)
    for user in ("ana", "ben"):
        finish_at(get_copy_path(root, user), TEXT, "09:02:00")
    finish_at(root / "b.txt", TEXT.replace("old", "new"), "10:02:00")
    finish_at(root / "unlogged.txt", TEXT.replace("old", "red"), "10:02:00")
    bring_up_to_date(collection)
    adjudicate_pair(collection, "x/a.txt", [], read_pair(collection, "x/a.txt").version)
    bring_up_to_date(collection)

    opening, edit = "getDocument", "createSpan"
    append_to_log(collection, "ana", "double-annotation/ana/x/a", ("09:00:00", opening), ("09:02:00", edit))
    append_to_log(collection, "ben", "double-annotation/ben/x/a", ("08:58:00", opening), ("09:02:01", edit))
    append_to_log(collection, "ana", "b", ("10:01:01", opening), ("10:02:00", edit))
    append_to_log(collection, "lead", "b", ("08:00:00", opening), ("11:00:00", edit), ("11:01:00", edit))
    append_to_log(collection, "lead", "x/a", ("12:00:00", opening), ("12:00:03", edit))
    bring_up_to_date(collection)

    stats = statistics(collection)
    expected_pace = {"documents": 3, "words": 30, "minutes_per_thousand_words": 7 / 30 * 1000}
    assert stats["suggestions"]["pace"] == {"assisted": pytest.approx(expected_pace)}
    assert [(row["user"], row["finished"], row["finished_copies"]) for row in stats["annotators"]] == [
        ("ana", 1, 1),
        ("ben", 0, 1),
        ("lead", 0, 0),
    ]
    assert stats["finished"] == {
        "documents": stats["documents"]["finished"],
        "by_annotators": 1,
        "adjudicated": 1,
        "unattributed": 1,
        "copies": 2,
    }
