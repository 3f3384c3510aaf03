"""A failing background job is reported and retried, and does not stop other jobs."""

import errno
import http.client
import os
import signal
import threading
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from flask import Flask

from brat_assist.brat import sessions as sessions_module
from brat_assist.brat.client import BratClient, BratUnavailableError
from brat_assist.brat.sessions import SessionCache
from brat_assist.collection.importing import inbox as inbox_module
from brat_assist.collection.importing.inbox import Inbox
from brat_assist.collection.importing.results import list_import_results
from brat_assist.collection.watching.supervisor import WAIT_INDEFINITELY, JobLoop, Supervisor, read_job_errors
from brat_assist.formats.reading import DIRECTORY_SYMLINK_MESSAGE
from brat_assist.learning import schedule as schedule_module
from brat_assist.learning.schedule import Schedule
from brat_assist.pipeline import executors
from brat_assist.web import http_server as http_server_module
from brat_assist.web import sidecar as sidecar_module
from brat_assist.web.http_server import BRAT_THREAD_COUNT, create_listener, open_server
from harness import (
    PASSWORD,
    PATENT,
    Annotator,
    ExternalBrat,
    Sidecar,
    fetch_brat,
    is_process_alive,
    run_program,
    wait_until,
    write_file,
)
from samples import CSV


def raise_disk_full(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def fetch_failing_jobs(sidecar):
    response = requests.get(f"{sidecar.url}/assist/api/health", timeout=60)
    assert response.status_code == (503 if response.json()["failing"] else 200)
    return response.json()["failing"]


def send_excess_requests(stack, user):
    """Send more brat requests than the server has threads, and leave them pending."""
    for _ in range(3 * BRAT_THREAD_COUNT):
        connection = stack.enter_context(closing(http.client.HTTPConnection(urlsplit(user.url).netloc)))
        path = "/ajax.cgi?action=getDocument&collection=/&document=a"
        connection.request("GET", path, headers={"Cookie": f"sid={user.cookies['sid']}"})


def test_a_loop_backs_off_logs_once_and_recovers(collection, caplog, monkeypatch):
    outcomes, delays, messages = [OSError("no disk")] * 4 + [7, KeyError("x"), WAIT_INDEFINITELY], [], []

    def run_step():
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    def record_delay(seconds):
        delays.append(seconds)
        messages.append([error.message for error in read_job_errors(collection)])
        loop.is_stopped = not outcomes

    loop = JobLoop(Supervisor(collection), "job", "It waits.", run_step, backoff_range=(1, 5))
    monkeypatch.setattr(loop._wake_event, "wait", record_delay)
    with collection.acquire_lock("watcher"), loop:
        wait_until(lambda: loop.is_stopped)
    assert delays == [1, 2, 4, 5, 7, 1, WAIT_INDEFINITELY]
    assert messages == [["It waits. no disk"]] * 4 + [[], ["It waits. KeyError('x')"], []]
    assert caplog.messages.count("It waits. no disk") == 1


def test_a_loop_survives_a_stale_mount(collection, monkeypatch):
    real_stat, supervisor, steps = Path.stat, Supervisor(collection), []

    def call_stat(path, **options):
        if path.is_relative_to(collection.root):
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        return real_stat(path, **options)

    def run_step():
        steps.append(supervisor.errors)
        collection.root.stat()
        return WAIT_INDEFINITELY

    with monkeypatch.context() as patch:
        patch.setattr(Path, "stat", call_stat)
        with JobLoop(supervisor, "job", "It waits.", run_step, backoff_range=(0.01, 0.01)):
            wait_until(lambda: len(steps) > 2, timeout=20)
            patch.undo()
            wait_until(lambda: not supervisor.errors)
    assert "Stale file handle" in steps[1][0].message


def test_the_inbox_survives_a_corrupt_archive_and_a_full_disk(root, collection, monkeypatch):
    archive, supervisor = write_file(root / "inbox" / "a.zip", b""), Supervisor(collection)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as zip_file:
        zip_file.writestr("a.csv", CSV)
    write_file(archive, archive.read_bytes()[:50] + b"\xff" * 20 + archive.read_bytes()[70:])
    rows = write_file(root / "inbox" / "b.csv", CSV)
    with monkeypatch.context() as patch, Inbox(collection, supervisor) as inbox:
        patch.setattr(inbox_module, "archive_original", raise_disk_full)
        assert "inbox/b.csv: [Errno 28] No space left" in wait_until(lambda: supervisor.errors)[0].message
        patch.undo()
        wait_until(lambda: not rows.exists() and not supervisor.errors)
        (notice,) = inbox.notices
        assert [result.files for result in list_import_results(collection)] == ["inbox/b.csv", "inbox/a.zip"]
    assert "inbox/a.zip" in notice
    assert "archive" in notice
    assert len(list(root.glob("imported/*/*.txt"))) == 2


def test_the_inbox_does_not_follow_a_directory_symlink(root, collection, tmp_path):
    (root / "inbox").mkdir()
    (root / "inbox" / "batch").symlink_to(write_file(tmp_path / "elsewhere" / "a.csv", CSV).parent)
    supervisor = Supervisor(collection)
    with Inbox(collection, supervisor) as inbox:
        wait_until(lambda: inbox.notices or supervisor.errors)
        assert supervisor.errors == []
        assert list(root.glob("imported/*/*.txt")) == []
        assert "inbox/batch" in inbox.notices[0]
        assert DIRECTORY_SYMLINK_MESSAGE in inbox.notices[0]


def test_a_round_that_cannot_start_is_reported_and_retried(collection, monkeypatch):
    monkeypatch.setattr(schedule_module, "RETRY_SECONDS", (0.5, 0.5))
    supervisor = Supervisor(collection)
    with monkeypatch.context() as patch, Schedule(collection, supervisor, lambda: None) as schedule:
        patch.setattr(executors.WorkerPool, "__init__", raise_disk_full)
        schedule.run_now()
        assert os.strerror(errno.ENOSPC) in wait_until(lambda: supervisor.errors)[0].message
        wait_until(lambda: schedule.attempt is None)
        patch.undo()
        wait_until(lambda: not supervisor.errors)
        assert not schedule.attempt.running
        assert not schedule.attempt.failed


@pytest.fixture
def brat_directory(tmp_path):
    """A tree of symlinks to brat, which a test may break."""
    (tmp_path / "brat").mkdir()
    for part in fetch_brat().resolve().iterdir():
        (tmp_path / "brat" / part.name).symlink_to(part)
    return tmp_path / "brat"


def test_a_managed_brat_is_restarted_when_it_hangs_or_dies_and_reported_if_that_fails(root, collection, brat_directory):
    collection.accounts().set("ana", PASSWORD)
    write_file(root / "a.txt", PATENT)
    with Sidecar(root, "--brat", brat_directory) as sidecar, ExitStack() as stack:
        ana, hung_pid = Annotator(sidecar.url), sidecar.get_brat_pid()
        os.kill(hung_pid, signal.SIGSTOP)
        send_excess_requests(stack, ana)
        assert ana.get("/assist/").ok
        wait_until(lambda: "Working again: brat" in sidecar.log)
        assert not is_process_alive(hung_pid)
        assert "exception" not in ana.mark("a", 0, 8)

        (brat_directory / "standalone.py").unlink()
        write_file(brat_directory / "standalone.py", "raise SystemExit('This brat is broken.')")
        os.kill(sidecar.get_brat_pid(), signal.SIGKILL)
        wait_until(lambda: "did not start" in sidecar.log)
        assert "status -9" in sidecar.log
        assert fetch_failing_jobs(sidecar) == ["brat"]
        assert "brat is down" in Annotator(sidecar.url).get("/assist/").text
        doctor = run_program("doctor", "--collection", root)
        assert doctor.returncode == 1
        assert "brat is down" in doctor.stdout

        write_file(brat_directory / "standalone.py", (fetch_brat() / "standalone.py").read_bytes())
        wait_until(lambda: fetch_failing_jobs(sidecar) == [])
        assert "exception" not in ana.mark("a", 9, 12)
        assert read_job_errors(collection) == []


def test_damaged_accounts_are_reported(root, collection, monkeypatch):
    monkeypatch.setattr(sidecar_module, "_ACCOUNTS_CHECK_INTERVAL_SECONDS", 0.05)
    with sidecar_module.sidecar(collection, "127.0.0.1", 0, str(fetch_brat())):
        path = collection.accounts().path
        valid_content = path.read_bytes()
        write_file(path, valid_content[:-9])
        (error,) = wait_until(lambda: read_job_errors(collection), timeout=20)
        assert error.job == "accounts"
        assert error.serious
        assert str(path) in error.message
        write_file(path, valid_content)
        wait_until(lambda: not read_job_errors(collection))


def test_a_login_times_out_if_an_external_brat_hangs(monkeypatch):
    monkeypatch.setattr(sessions_module, "_RESPONSE_TIMEOUT_SECONDS", 0.05)
    with create_listener("127.0.0.1", 0) as listener, pytest.raises(BratUnavailableError):
        SessionCache(BratClient(f"http://127.0.0.1:{listener.getsockname()[1]}/")).log_in("ana", PASSWORD)


def test_the_dashboard_works_while_an_external_brat_hangs_or_is_down(root, collection):
    write_file(root / "a.txt", PATENT)
    with ExternalBrat(root.parents[1]) as brat, Sidecar(root, "--brat", brat.url) as sidecar:
        ana, ben = Annotator(sidecar.url), Annotator(sidecar.url, "ben")
        with ExitStack() as stack:
            brat.process.send_signal(signal.SIGSTOP)
            stack.callback(brat.process.kill)
            send_excess_requests(stack, ana)
            # An external brat is not restarted, so a page that waited for it would never load.
            assert ana.get("/assist/", timeout=60).ok
            assert requests.get(f"{sidecar.url}/assist/api/health", timeout=60).json()
        wait_until(lambda: fetch_failing_jobs(sidecar) == ["brat"])
        ben.post("logout")
        assert [user.get("/assist/api/documents").status_code for user in (ana, ben)] == [200, 401]
        sidecar.stop(signal.SIGKILL)
    assert read_job_errors(collection) == []


def test_stalled_requests_are_reported_although_brat_passes_its_health_check(collection, monkeypatch):
    monkeypatch.setattr(http_server_module, "STALL_TIMEOUT_SECONDS", 0.05)
    app, released, supervisor = Flask(__name__), threading.Event(), Supervisor(collection)
    app.add_url_rule("/edit", "edit", lambda: str(released.wait()))
    with ExitStack() as stack:
        listener = stack.enter_context(create_listener("127.0.0.1", 0))
        serve = stack.enter_context(open_server(app, listener, "", lambda *_: True, supervisor))
        threading.Thread(target=serve, daemon=True).start()
        connections = [http.client.HTTPConnection(*listener.getsockname()) for _ in range(BRAT_THREAD_COUNT + 1)]
        for connection in connections:
            stack.enter_context(closing(connection)).request("GET", "/edit")
        assert wait_until(lambda: supervisor.errors)[0].job == "front door"
        released.set()
        assert {connection.getresponse().read() for connection in connections} == {b"True"}
        wait_until(lambda: not supervisor.errors)
