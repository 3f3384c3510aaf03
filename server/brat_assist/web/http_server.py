"""The HTTP server. Requests that wait for brat have their own thread pool, so a hung brat blocks nothing else."""

import copy
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from flask import Flask
from waitress import wasyncore
from waitress.buffers import FileBasedBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.receiver import FixedStreamReceiver
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher
from werkzeug.exceptions import HTTPException

from brat_assist.collection.watching.supervisor import JobLoop, Supervisor
from brat_assist.errors import AssistError
from brat_assist.web.access import MAX_BODY_BYTES

BRAT_THREAD_COUNT, _OTHER_THREAD_COUNT = 16, 8
STALL_TIMEOUT_SECONDS = 30.0
_MAX_CONNECTIONS = 500  # a browser opens six, and they all stay open while brat hangs
_RECEIVE_BUFFER_BYTES = 1 << 18  # waitress's default of 8 KB makes uploads slow
_POLL_TIMEOUT_SECONDS = 0.1  # between checks for a stop request while no socket is ready

# Maps an endpoint and request headers to a size limit and a spool directory, or to None for the default limit.
LargeBodyPolicy = Callable[[str, Mapping[str, str]], tuple[int, Path] | None]


class ServeFunction(Protocol):
    def __call__(self, stop_requested: threading.Event | None = None) -> None:
        """Serve requests until `stop_requested` is set, or until KeyboardInterrupt."""


class _DualPoolDispatcher(ThreadedTaskDispatcher):
    """A task dispatcher with one thread pool for requests that need brat, and one for the rest.

    waitress calls `add_task` with each connection that has a complete request.
    """

    def __init__(self, needs_brat: Callable[[str, str], bool]) -> None:
        super().__init__()
        self._needs_brat = needs_brat
        self._last_queue_head: object = None
        self._brat_pool = ThreadedTaskDispatcher()
        self._brat_pool.set_thread_count(BRAT_THREAD_COUNT)
        self.set_thread_count(_OTHER_THREAD_COUNT)

    def add_task(self, task: Any) -> None:
        request = task.requests[0]
        if not request.error and self._needs_brat(request.command, request.path):
            self._brat_pool.add_task(task)
        else:
            super().add_task(task)

    def check_progress(self) -> float:
        """Detect that requests to brat have stalled.

        brat can pass its health check while all threads of the pool wait for it, for example on a hung mount.
        """
        with self._brat_pool.lock:
            queue_head = self._brat_pool.queue[0] if self._brat_pool.queue else None
        previous_head, self._last_queue_head = self._last_queue_head, queue_head
        if queue_head is not None and queue_head is previous_head:
            raise AssistError(
                f"brat has finished none of {BRAT_THREAD_COUNT} requests in {STALL_TIMEOUT_SECONDS:g} seconds."
            )
        return STALL_TIMEOUT_SECONDS

    def shutdown(self, cancel_pending: bool = True, timeout: int = 5) -> bool:
        self._brat_pool.shutdown(cancel_pending, timeout)
        return super().shutdown(cancel_pending, timeout)


def _create_channel_class(
    resolve_endpoint: Callable[[str, str], str], large_body_policy: LargeBodyPolicy
) -> type[HTTPChannel]:
    """Return a waitress channel class that lets `large_body_policy` raise the body size limit of a request.

    waitress reads a whole body before the app sees the request, so the policy gets only the endpoint and the headers.
    """

    class LargeBodyParser(HTTPRequestParser):
        command: Any
        path: str

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if self.content_length < MAX_BODY_BYTES:
                return
            if permission := large_body_policy(resolve_endpoint(self.command, self.path), self.headers):
                self.adj = copy.copy(self.adj)
                self.adj.max_request_body_size, spool_directory = permission
                # The system's temporary directory may be small, or in memory.
                file: Any = tempfile.TemporaryFile(dir=spool_directory)  # noqa: SIM115 (waitress closes it)
                spool: Any = FileBasedBuffer(file)
                self.body_rcv = FixedStreamReceiver(self.content_length, spool)

    class LargeBodyChannel(HTTPChannel):
        parser_class = LargeBodyParser

        def handle_close(self) -> None:
            if self.request:  # an interrupted upload
                self.request.close()
            super().handle_close()

    return LargeBodyChannel


def create_listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise AssistError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error


@contextmanager
def open_server(
    app: Flask,
    listener: socket.socket,
    url_prefix: str,
    needs_brat: Callable[[str, str], bool],
    supervisor: Supervisor,
    large_body_policy: LargeBodyPolicy = lambda *_: None,
) -> Iterator[ServeFunction]:
    """Open the HTTP server, and yield the function that serves until it is stopped.

    `needs_brat` takes a request's method and endpoint, and selects its thread pool.
    """
    routes = app.url_map.bind("")

    def resolve_endpoint(method: str, path: str) -> str:
        try:
            return str(routes.match(path.removeprefix(url_prefix), method)[0])
        except HTTPException:
            return ""

    pools = _DualPoolDispatcher(lambda method, path: needs_brat(method, resolve_endpoint(method, path)))
    socket_map: dict[int, Any] = {}
    server = create_server(
        app,
        map=socket_map,
        sockets=[listener],
        _dispatcher=pools,
        connection_limit=_MAX_CONNECTIONS,
        channel_request_lookahead=1,  # so that a connection whose browser gave up is closed, and not served late
        max_request_body_size=MAX_BODY_BYTES,
        recv_bytes=_RECEIVE_BUFFER_BYTES,
        url_prefix=url_prefix,
        asyncore_use_poll=True,
    )
    vars(server)["channel_class"] = _create_channel_class(resolve_endpoint, large_body_policy)

    def serve(stop_requested: threading.Event | None = None) -> None:
        # waitress's own `run` returns only on an exception.
        with suppress(KeyboardInterrupt):
            while socket_map and not (stop_requested and stop_requested.is_set()):
                wasyncore.loop(_POLL_TIMEOUT_SECONDS, use_poll=True, map=socket_map, count=1)
        pools.shutdown()

    try:
        with JobLoop(supervisor, "front door", "Annotators are kept waiting.", pools.check_progress):
            yield serve
    finally:
        server.close()
