"""The running sidecar: watching files, and starting and stopping."""

import re
import signal

import pytest
import requests

from brat_assist.collection.reconcile.scheduler import DelayQueue
from brat_assist.collection.watching.file_events import FileEventHandler
from brat_assist.collection.watching.watcher import Watcher
from brat_assist.standoff.integrity import find_offset_error
from brat_assist.standoff.provenance import compute_digest
from harness import (
    PATENT,
    Sidecar,
    fetch_brat,
    is_process_alive,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    run_program,
    wait_until,
    write_file,
)


def test_created_moved_and_deleted_documents_are_detected(root, tmp_path):
    early = write_file(root / "early.txt", PATENT + "Early.")
    with Sidecar(root) as sidecar:
        assert str(root) in sidecar.log
        dropped = write_file(root / "new" / "nested" / "dropped.txt", PATENT + "Dropped.")
        write_file(root / "listed.ann", "")
        listed = write_file(root / "listed.txt", PATENT + "Listed.")
        write_file(tmp_path / "batch" / "moved-in.txt", PATENT).parent.rename(root / "batch")
        write_file(root / "bad.txt", "")
        wait_until(lambda: all(map(read_text_provenance, [early, dropped, listed, root / "batch" / "moved-in.txt"])))

        (root / "new").rename(root / "renamed")
        early.unlink()
        expected = {"renamed/nested/dropped.txt", "listed.txt", "batch/moved-in.txt", "bad.txt"}
        wait_until(lambda: sidecar.get_documents().keys() == expected)
        wait_until(lambda: re.search(r"renamed/nested/dropped\.txt: .*new/nested/dropped\.txt", sidecar.log))
        assert sidecar.get_documents()["bad.txt"]["problem"]
        assert sidecar.log.count(f"bad.txt: {sidecar.get_documents()['bad.txt']['problem']}") == 1

        write_file(root / "listed.ann", str(read_ann_file(listed)) + "T1\tDone 0 8\tDETAILED\nE1\tDone:T1\n")
        wait_until(lambda: sidecar.get_documents()["listed.txt"]["state"] == "finished")


def test_a_stalled_file_copy_ends_with_suggestions_for_the_whole_text(root):
    with Sidecar(root):
        text = write_file(root / "slow.txt", PATENT[:330])
        wait_until(lambda: read_text_provenance(text))
        with text.open("a") as file:
            file.write(PATENT[330:])
        whole = write_file(root / "whole.txt", PATENT)
        wait_until(
            lambda: read_text_provenance(whole) and read_text_provenance(text).text_digest == compute_digest(PATENT)
        )
    assert list_span_texts(text) == list_span_texts(whole)
    assert find_offset_error(read_ann_file(text), PATENT) is None


def test_a_rescan_finds_files_that_raised_no_event(root, collection, monkeypatch):
    monkeypatch.setattr(FileEventHandler, "on_any_event", lambda *_: None)
    first = write_file(root / "first.txt", PATENT)
    with Watcher(collection, rescan_interval=0.1):
        wait_until(lambda: read_text_provenance(first))
        second = write_file(root / "second.txt", PATENT)
        assert wait_until(lambda: read_text_provenance(second))


def test_the_delay_queue_returns_the_newest_arrival_first():
    queue = DelayQueue()
    for name, arrival in [("old", 1), ("newest", 4), ("dropped again", 2), ("newer", 3), ("dropped again", 5)]:
        queue.put(name, arrival)
    queue.put("still being copied", 9, delay=3600)
    assert [queue.get() for _ in range(4)] == ["dropped again", "newest", "newer", "old"]
    assert len(queue) == 1


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_second_sidecar_is_refused_and_no_child_process_outlives_the_first(root, signal_number):
    text = write_file(root / "a.txt", PATENT)
    with Sidecar(root, "--brat", fetch_brat()) as sidecar:
        wait_until(lambda: read_text_provenance(text))
        second = run_program("--collection", root, "--port", 0)
        assert second.returncode == 1
        assert "already" in second.stderr
        assert run_program("annotate", "--collection", root).returncode == 0
        children = sidecar.list_child_pids()
        assert sidecar.stop(signal_number) == (-signal_number if signal_number == signal.SIGKILL else 0)
        assert len(children) >= 2
        wait_until(lambda: not any(map(is_process_alive, children)))
    assert "with the password" in sidecar.log
    with Sidecar(root, "--brat", fetch_brat()) as restarted:
        assert "Log in as  admin\n" in restarted.log


def test_without_brat_cross_site_requests_are_refused(root):
    with Sidecar(root) as sidecar:
        assert requests.get(f"{sidecar.url}/assist/api/health").status_code == 200
        assert requests.get(f"{sidecar.url}/index.xhtml").url == f"{sidecar.url}/assist/"
        for headers in [
            {"Host": "elsewhere.example"},
            {"Origin": "http://elsewhere.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
        ]:
            assert requests.get(f"{sidecar.url}/assist/api/documents", headers=headers).status_code == 403
