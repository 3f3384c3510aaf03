"""The default command: watch a collection and serve its dashboard until stopped."""

import os
import shlex
import signal
import sys
import threading
from pathlib import Path

from brat_assist.cli.console import print_message

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_STARTUP_TIMEOUT_SECONDS = 3.0  # how long start-up may continue after a stop signal


def watch_collection(root: Path, host: str, port: int, brat: str | None) -> None:
    stop_requested, started = threading.Event(), threading.Event()

    def request_stop(*_: object) -> None:
        # A handler runs between any two bytecodes of the main thread. Raising here can leak a lock, and so
        # can deadlock shutdown. For the same reason the main thread polls `stop_requested` and never waits on it.
        for signal_number in _STOP_SIGNALS:
            signal.signal(signal_number, signal.SIG_DFL)  # a second signal kills the process, which loses no data
        stop_requested.set()

    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, request_stop)
    threading.Thread(target=_exit_if_startup_blocks, args=(stop_requested, started), daemon=True).start()
    _run_sidecar(root, host, port, brat, stop_requested, started)
    print_message("Stopped.")


def _exit_if_startup_blocks(stop_requested: threading.Event, started: threading.Event) -> None:
    """Exit the process if start-up, which can block on a lock or on brat, outlasts a stop request.

    No request has been served by then, and child processes exit with their parent.
    """
    stop_requested.wait()
    if not started.wait(_STARTUP_TIMEOUT_SECONDS):
        try:
            print_message("Stopped.")
        finally:
            os._exit(0)


def _run_sidecar(
    root: Path, host: str, port: int, brat: str | None, stop_requested: threading.Event, started: threading.Event
) -> None:
    from brat_assist.collection.folder import Collection
    from brat_assist.web.sidecar import sidecar

    with Collection(root) as collection, sidecar(collection, host, port, brat) as running:
        program = shlex.join([sys.executable, sys.argv[0]] if sys.argv[0].endswith(".py") else sys.argv[:1])
        lines = [f"Watching   {collection.root}", f"Dashboard  {running.url}/assist/"]
        if brat:
            lines.append(f"brat       {running.url}/index.xhtml")
        if running.initial_password:
            lines.append(f"Log in as  {running.users[0]}  with the password  {running.initial_password}")
            lines.append("           It is shown only this once.")
        elif running.users:
            lines.append(f"Log in as  {', '.join(running.users)}")
        if running.users:
            command = f"{program} add-user NAME --collection {shlex.quote(str(root))}"
            lines.append(f"           For an account or a new password: {command}")
        print_message("\n".join([*lines, "Press Ctrl-C to stop."]))
        started.set()
        running.serve(stop_requested)
