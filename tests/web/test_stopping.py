"""Stopping the sidecar: after a request, during start-up, and during an upload."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from brat_assist.collection.importing.pending import list_pending_imports
from harness import PROGRAM, PROJECT, Sidecar, is_process_alive, wait_until
from samples import CSV

# Delivers SIGTERM while the main thread holds waitress's trigger lock outside a `with` block, which is the
# state between acquiring the lock and entering the block. An exception from the handler leaks the lock.
SIGNAL_UNDER_LOCK = """
import signal
from waitress.trigger import trigger
from brat_assist.cli import main

def handle_read(self):
    trigger.handle_read = original_handle_read
    self.lock.acquire()
    signal.raise_signal(signal.SIGTERM)
    self.lock.release()

def create_trigger(self, map):
    original_init(self, map)
    self.pull_trigger()

original_handle_read, trigger.handle_read = trigger.handle_read, handle_read
original_init, trigger.__init__ = trigger.__init__, create_trigger
main()
"""


def upload_csv(sidecar, file_name, content):
    return requests.post(f"{sidecar.url}/assist/import", files={"files": (file_name, content)})


def read_reports(root):
    return json.loads((root / ".assist" / "imports.json").read_text())["reports"]


def test_a_signal_does_not_leak_a_lock_of_the_main_thread(root):
    command = [sys.executable, "-c", SIGNAL_UNDER_LOCK, "--collection", root, "--port", "0"]
    assert subprocess.run(command, cwd=PROJECT / "server", capture_output=True, timeout=60).returncode == 0


def test_sigterm_just_after_a_request_stops_the_process(root):
    with Sidecar(root) as sidecar:
        assert requests.get(f"{sidecar.url}/assist/api/health").ok
        assert sidecar.stop() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/locks")
def test_sigterm_stops_a_startup_that_is_blocked(root, collection):
    command = [*PROGRAM, "--collection", root, "--port", "0"]
    with collection.acquire_lock("opening"), subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_waiting_for_lock(process.pid))
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


def is_waiting_for_lock(pid):
    return any("->" in line and str(pid) in line.split() for line in Path("/proc/locks").read_text().splitlines())


def test_a_killed_upload_is_listed_once_with_the_documents_on_disk(root, new_page):
    content = "id,text\n" + "".join(f"{number},Text number {number}.\n" for number in range(50_000))
    with ThreadPoolExecutor() as executor, Sidecar(root) as sidecar:
        executor.submit(upload_csv, sidecar, "<b>rows.csv", content)
        wait_until(lambda: any(root.glob("imported/0002/*.txt")))
        child_pids = sidecar.list_child_pids()
        sidecar.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(is_process_alive, child_pids)))
    document_count = len(list(root.glob("imported/*/*.txt")))
    with Sidecar(root):
        (report,) = read_reports(root)
    assert report["interrupted"]
    assert len(report["documents"]) + report["more"] == document_count
    with Sidecar(root) as sidecar:
        page = new_page()
        page.goto(f"{sidecar.url}/assist/import")
        expect(page.locator("tbody tr", has_text="<b>rows.csv")).to_contain_text([f" {document_count} "])


def test_a_stopped_upload_is_listed_and_can_be_repeated(root, collection):
    with ThreadPoolExecutor() as executor, collection.acquire_lock("import"), Sidecar(root) as sidecar:
        executor.submit(upload_csv, sidecar, "a.csv", CSV)
        executor.submit(upload_csv, sidecar, "b.csv", CSV)
        wait_until(lambda: {report.files for report in list_pending_imports(collection)} == {"a.csv", "b.csv"})
        assert sidecar.stop() == 0
    with Sidecar(root) as sidecar:
        assert upload_csv(sidecar, "a.csv", CSV).ok
    outcomes = [(report["files"], report["interrupted"], len(report["documents"])) for report in read_reports(root)]
    assert sorted(outcomes) == [("a.csv", False, 2), ("a.csv", True, 0), ("b.csv", True, 0)]
    assert list_pending_imports(collection) == []
