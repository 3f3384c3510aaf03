"""The running sidecar's objects, shared by the Flask routes."""

from dataclasses import dataclass
from typing import cast

from flask import current_app

from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.inbox import Inbox
from brat_assist.collection.watching.supervisor import Supervisor
from brat_assist.collection.watching.watcher import Watcher
from brat_assist.learning.schedule import Schedule
from brat_assist.web.proxy.brat_proxy import BratProxy


@dataclass(frozen=True)
class AppContext:
    collection: Collection
    supervisor: Supervisor
    watcher: Watcher
    schedule: Schedule
    inbox: Inbox
    host: str  # the address that the server listens on
    public_url: str | None
    proxy: BratProxy | None  # None without --brat


def get_context() -> AppContext:
    return cast(AppContext, current_app.extensions["context"])


def get_proxy() -> BratProxy:
    """Return the proxy. Only for routes that are registered when there is one."""
    proxy = get_context().proxy
    assert proxy
    return proxy
