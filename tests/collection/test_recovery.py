"""A running sidecar recovers from lost, corrupt and moved files."""

import errno
import re
import shutil
import time

import pytest
from watchdog.observers import Observer

from brat_assist.collection.annotate import annotate
from brat_assist.collection.database import Database
from brat_assist.collection.documents import Document
from brat_assist.collection.folder import Collection
from brat_assist.collection.versions import MAX_HOURLY_VERSIONS, MAX_RECENT_VERSIONS, save_version, versions
from brat_assist.collection.watching.watcher import Watcher
from brat_assist.locks import is_lock_held
from brat_assist.standoff.annfile import AnnFile
from harness import PATENT, list_span_texts, read_ann_file, read_text_provenance, run_program, wait_until, write_file

MANUAL_ANNOTATION = "T1\tMention 0 8\tDETAILED\n"


@pytest.fixture
def watcher(root, collection):
    """A watcher on a collection with one document whose suggestions were all rejected."""
    text = write_file(root / "rejected.txt", PATENT)
    annotate(collection)
    write_file(root / "rejected.ann", read_ann_file(text).lines[-1].raw_text)
    with Watcher(collection, rescan_interval=0.1) as running_watcher:
        wait_until(lambda: collection.ledger.get_document("rejected.txt").state == "in progress")
        yield running_watcher


def assert_watcher_works(watcher):
    root = watcher.collection.root
    wait_until(lambda: read_text_provenance(ensure_text(root / "later.txt")))
    wait_until(lambda: set(watcher.collection.ledger.get_signatures()) >= {"later.txt", "rejected.txt"})
    wait_until(
        lambda: (
            set(watcher.notices) <= {watcher.collection.state_loss_notice}
            and is_lock_held(root / ".assist" / "locks" / "watcher")
        )
    )
    assert list_span_texts(root / "rejected.txt") == []


def ensure_text(path):
    return path if path.exists() else write_file(path, PATENT + path.name)


@pytest.mark.parametrize("lost_name", ["ledger.sqlite", ""], ids=["database", "state directory"])
def test_a_deleted_database_is_rebuilt(root, watcher, lost_name):
    (root / ".assist" / lost_name).rename(root.parent / "lost")
    assert_watcher_works(watcher)
    wait_until(lambda: bool(watcher.notices) == (lost_name == ""))


def test_a_database_corrupted_while_open_is_renamed_and_rebuilt(root, watcher):
    watcher.collection.ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with (root / ".assist" / "ledger.sqlite").open("r+b") as database:
        database.write(b"damage" * 30_000)
    later = ensure_text(root / "later.txt")
    wait_until(
        lambda: (
            (root / ".assist" / "ledger.damaged").exists() or run_program("stats", "--collection", root).returncode > 9
        )
    )
    wait_until(lambda: read_text_provenance(later))
    assert_watcher_works(watcher)


def test_a_missing_collection_is_awaited_and_not_recreated(root, watcher):
    moved = root.rename(root.with_name("away"))
    wait_until(lambda: any(f"{root} is gone" in notice for notice in watcher.notices))
    assert not root.exists()
    moved.rename(root)
    assert_watcher_works(watcher)


def test_a_root_replaced_by_a_copy_is_still_watched(root, watcher):
    copy = shutil.copytree(root, root.with_name("copy"), ignore=shutil.ignore_patterns(".assist"))
    root.rename(root.with_name("old"))
    copy.rename(root)
    assert_watcher_works(watcher)


def test_rescans_find_new_documents_without_file_events(root, collection, monkeypatch):
    def raise_watch_limit(_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    with monkeypatch.context() as patch:
        patch.setattr(Observer, "start", raise_watch_limit)
        with Watcher(collection, rescan_interval=0.1) as watcher:
            wait_until(lambda: read_text_provenance(ensure_text(root / "later.txt")))
            assert "max_user_watches" in watcher.notices[0]
            patch.undo()
            wait_until(lambda: watcher.notices == [])


@pytest.mark.parametrize("with_database", [True, False])
def test_a_moved_collection_keeps_its_states_and_files(root, collection, with_database):
    texts = [write_file(root / f"{name}.txt", PATENT + name) for name in "ab"]
    annotate(collection)
    write_file(root / "b.ann", str(read_ann_file(texts[1])) + MANUAL_ANNOTATION)
    moved = shutil.copytree(
        root, root.with_name("moved"), ignore=None if with_database else shutil.ignore_patterns(".assist")
    )
    with Collection(moved) as moved_collection:
        assert [(outcome.document.state, outcome.written) for outcome in annotate(moved_collection)] == [
            ("suggested", None),
            ("in progress", None),
        ]


def test_history_restores_a_truncated_file(root, collection):
    write_file(root / "a.txt", PATENT)
    for content in (MANUAL_ANNOTATION, MANUAL_ANNOTATION + "T2\tMention 0 1\tD\n"):
        write_file(root / "a.ann", content)
        annotate(collection)
    write_file(root / "a.ann", "")
    assert "`history`" in annotate(collection)[0].document.problem
    write_file(root / "a.ann", "T1\tMent")
    assert run_program("history", "a", "--collection", root, "--restore", 2).returncode == 0
    assert list_span_texts(root / "a.txt") == ["DETAILED", "D"]
    assert run_program("history", "a", "--collection", root, "--show", 3).stdout == "T1\tMent"
    history = run_program("history", "a.ann", "--collection", root).stdout
    assert re.findall(r"(?m)^\W*(\d+)\s", history) == ["1", "2", "3", "4"]
    write_file(root / "a.txt", "Another text.")
    assert run_program("history", "a", "--collection", root, "--restore", 1).returncode == 1
    assert (root / "a.ann").read_text() == content


def test_versions_are_bounded_and_reach_back_past_a_burst_of_edits(monkeypatch):
    database = Database(None)
    for number in range(600):
        monkeypatch.setattr(time, "time", lambda number=number: number * 120.0)
        save_version(database, Document("a.txt", content_digest=str(number)), AnnFile.parse(MANUAL_ANNOTATION))
    numbers = [version.number for version in versions(database, "a.txt")]
    database.close()
    assert numbers == [*range(330, 571, 30), 590, *range(591, 601)]
    assert len(numbers) == MAX_RECENT_VERSIONS + MAX_HOURLY_VERSIONS
