"""Starts brat for one collection, restarts it if it exits or hangs, and stops it."""

import json
import os
import secrets
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from brat_assist.brat.accounts import Accounts
from brat_assist.brat.client import BratClient, BratUnavailableError
from brat_assist.brat.conf import CONF_FILE_NAMES
from brat_assist.brat.download import contains_brat
from brat_assist.errors import AssistError
from brat_assist.standoff.conf_files import find_conf_file

_START_TIMEOUT_SECONDS, _HEARTBEAT_TIMEOUT_SECONDS, _STOP_TIMEOUT_SECONDS = 60, 5, 10
_EXIT_STATUS_TIMEOUT_SECONDS = 0.2  # an exiting process closes stdout shortly before it has a status


class ManagedBrat(BratClient):
    """A brat subprocess and its client. It listens on a loopback port that changes at each start."""

    def __init__(self, server_config: dict[str, Path]) -> None:
        super().__init__("", secrets.token_urlsafe(32))
        self._server_config = server_config
        self._process: subprocess.Popen[str] | None = None

    def ensure_running(self) -> None:
        """Start brat if needed. If it exited or hangs, raise `BratUnavailableError`; the next call restarts it."""
        if self._process is None:
            self._start_server()
            return
        process = self._process
        self._read_output(0)  # discards old heartbeats
        if process.poll() is None and self._read_output(_HEARTBEAT_TIMEOUT_SECONDS):
            return
        try:
            failure = f"ended with status {process.wait(_EXIT_STATUS_TIMEOUT_SECONDS)}"
        except subprocess.TimeoutExpired:
            failure = "stopped answering"
        self.stop_server(timeout=0)
        raise BratUnavailableError(f"It {failure}, and is being started again.")

    def stop_server(self, timeout: float = _STOP_TIMEOUT_SECONDS) -> None:
        """Stop brat's server, and kill it after `timeout` seconds. Its forks go on, since one may be saving."""
        process, self._process = self._process, None
        if process is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGCONT)
        with suppress(BrokenPipeError), process:
            try:
                assert process.stdin
                process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout)
            finally:
                process.kill()

    def _start_server(self) -> None:
        # A new session keeps Ctrl-C from interrupting a save. The server exits when its stdin closes.
        self._process = process = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-m", "brat_assist.brat.server"],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert process.stdin
        with suppress(BrokenPipeError):
            print(
                json.dumps(self._server_config | {"key": self.access_key}, default=str), file=process.stdin, flush=True
            )
        port = self._read_output(_START_TIMEOUT_SECONDS).partition("\n")[0]
        if not port.isdigit():
            self.stop_server(timeout=0)
            raise AssistError(
                f"The brat in {self._server_config['program']} did not start. Its own message is in the log."
            )
        self.url = f"http://127.0.0.1:{port}/"

    def _read_output(self, timeout: float) -> str:
        """Return the server's pending output, or "" if it has exited or prints nothing for `timeout` seconds."""
        assert self._process and self._process.stdout
        poller = select.poll()
        poller.register(self._process.stdout, select.POLLIN)
        output = os.read(self._process.stdout.fileno(), 1 << 16) if poller.poll(1000 * timeout) else b""
        return output.decode(errors="replace")


@contextmanager
def launch_brat(brat_directory: Path, data_directory: Path, accounts: Accounts) -> Iterator[ManagedBrat]:
    """Run brat on `data_directory` for the duration of the block. Its work files are beside `accounts.path`."""
    if not contains_brat(brat_directory):
        raise AssistError(f"{brat_directory} does not contain brat. Fetch it with `get-brat {brat_directory}`.")
    brat_directory = brat_directory.resolve()
    private_directory = accounts.path.parent
    work_directory = private_directory / "work"
    work_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=private_directory, prefix="base-") as base_directory:
        _populate_base_directory(Path(base_directory), brat_directory, data_directory)
        brat = ManagedBrat(
            {"program": brat_directory, "base": Path(base_directory), "work": work_directory, "accounts": accounts.path}
        )
        try:
            brat.ensure_running()
            yield brat
        finally:
            brat.stop_server()


def _populate_base_directory(base_directory: Path, brat_directory: Path, data_directory: Path) -> None:
    """Link the collection into `base_directory`, since brat reads `.conf` files only under that directory."""
    (base_directory / "data").symlink_to(data_directory)
    (base_directory / "static").symlink_to(brat_directory / "static")
    # brat reads this file's mtime when it lists a directory. `server.install_config_module` has the settings.
    (base_directory / "config.py").touch()
    for name in CONF_FILE_NAMES:
        if inherited_path := find_conf_file(data_directory.parent, name):
            (base_directory / name).symlink_to(inherited_path)
