"""The sidecar: the watcher, the web server and optionally brat, started and stopped together."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from brat_assist.brat.client import BratClient
from brat_assist.brat.launcher import launch_brat
from brat_assist.brat.sessions import SessionCache
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.inbox import Inbox
from brat_assist.collection.watching.supervisor import JobLoop, Supervisor
from brat_assist.collection.watching.watcher import Watcher
from brat_assist.errors import AssistError
from brat_assist.learning.schedule import Schedule
from brat_assist.reports.counting import create_statistics_loop
from brat_assist.web.access import is_loopback
from brat_assist.web.app import create_app, needs_brat
from brat_assist.web.context import AppContext
from brat_assist.web.http_server import ServeFunction, create_listener, open_server
from brat_assist.web.proxy.brat_proxy import BratProxy
from brat_assist.web.uploads import authorize_large_body

INITIAL_USER = "admin"
_MANAGED_CHECK_INTERVAL_SECONDS, _EXTERNAL_CHECK_INTERVAL_SECONDS = 2.0, 5.0
_ACCOUNTS_CHECK_INTERVAL_SECONDS = 10.0


@dataclass(frozen=True)
class RunningSidecar:
    url: str
    serve: ServeFunction
    users: list[str]  # the accounts of a managed brat
    initial_password: str | None


@contextmanager
def sidecar(collection: Collection, host: str, port: int, brat: str | None) -> Iterator[RunningSidecar]:
    """Run the sidecar for a collection.

    `brat` is the directory of a brat to start, the URL of a running one, or None for files only.
    """
    if brat is None and not is_loopback(host):
        raise AssistError(f"Without --brat there is no login, so --host must be a loopback address, not {host}.")
    public_url = collection.settings.public_url if brat else None
    supervisor = Supervisor(collection)
    with ExitStack() as stack:
        watcher = stack.enter_context(Watcher(collection, supervisor=supervisor))
        listener = stack.enter_context(create_listener(host, port))
        proxy, users, initial_password = None, [], None
        if brat:
            open_proxy = _open_external_proxy if "://" in brat else _open_managed_proxy
            proxy = stack.enter_context(open_proxy(brat, collection, supervisor))
        if proxy and proxy.accounts:
            initial_password = None if proxy.accounts.list_names() else proxy.accounts.set(INITIAL_USER)
            users = proxy.accounts.list_names()
        schedule = stack.enter_context(Schedule(collection, supervisor, watcher.request_rescan))
        inbox = stack.enter_context(Inbox(collection, supervisor))
        stack.enter_context(create_statistics_loop(collection, supervisor))
        context = AppContext(collection, supervisor, watcher, schedule, inbox, host, public_url, proxy)
        prefix = urlsplit(public_url or "").path.rstrip("/")
        serve = stack.enter_context(
            open_server(
                create_app(context),
                listener,
                prefix,
                partial(needs_brat, context),
                supervisor,
                partial(authorize_large_body, context),
            )
        )
        hostname = socket.gethostname() if host in ("0.0.0.0", "::") else host
        if ":" in hostname:
            hostname = f"[{hostname}]"
        url = public_url or f"http://{hostname}:{listener.getsockname()[1]}"
        yield RunningSidecar(url.rstrip("/"), serve, users, initial_password)


@contextmanager
def _open_managed_proxy(brat_directory: str, collection: Collection, supervisor: Supervisor) -> Iterator[BratProxy]:
    """Start the brat in `brat_directory`, with jobs that restart it and check its accounts. Yield a proxy to it."""
    accounts = collection.accounts()

    def read_accounts() -> float:
        accounts.list_names()
        return _ACCOUNTS_CHECK_INTERVAL_SECONDS

    with (
        launch_brat(Path(brat_directory), collection.root, accounts) as brat,
        _create_health_check_loop(supervisor, brat.ensure_running, _MANAGED_CHECK_INTERVAL_SECONDS),
        JobLoop(supervisor, "accounts", "Nobody can log in.", read_accounts),
    ):
        yield BratProxy(brat, collection, accounts)


@contextmanager
def _open_external_proxy(brat_url: str, collection: Collection, supervisor: Supervisor) -> Iterator[BratProxy]:
    """Yield a proxy to a brat that the team runs.

    `brat_url` may be pasted from the browser, with index.xhtml and the collection's path after the #.
    """
    url, _, collection_path = brat_url.partition("#")
    if urlsplit(url).scheme not in ("http", "https"):
        raise AssistError(f"--brat takes a directory or an http or https URL, not {brat_url}.")
    url = url.removesuffix("index.xhtml").removesuffix("ajax.cgi").rstrip("/") + "/"
    client = BratClient(url, serialize_session_requests=True)
    sessions = SessionCache(client)
    with _create_health_check_loop(supervisor, sessions.check_health, _EXTERNAL_CHECK_INTERVAL_SECONDS):
        yield BratProxy(client, collection, sessions, unquote(collection_path))


def _create_health_check_loop(supervisor: Supervisor, check: Callable[[], None], interval_seconds: float) -> JobLoop:
    def run_check() -> float:
        check()
        return interval_seconds

    return JobLoop(supervisor, "brat", "brat is down.", run_check, backoff_range=(0.5, 5.0))
