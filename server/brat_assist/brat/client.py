"""The HTTP client for a running brat."""

import os
import re
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import requests

from brat_assist.errors import AssistError

ACCESS_KEY_HEADER = "X-Assist-Key"
ACTION_TIMEOUT_SECONDS = 600  # an edit in a very long document takes brat minutes
_CONNECT_TIMEOUT_SECONDS = 5


class BratUnavailableError(AssistError):
    """brat does not respond, or its response is unusable."""


def is_valid_sid(value: str) -> bool:
    """Return whether `value` has the form of a session id.

    brat unpickles the file that a `sid` names, so no other value may be sent to it.
    """
    return re.fullmatch("[0-9a-f]{56}", value) is not None


def generate_sid() -> str:
    """Return a random session id. brat accepts any id, and those that it generates only hash the clock."""
    return secrets.token_hex(28)


@dataclass
class BratClient:
    """An HTTP client for brat's actions.

    Each call uses a new `requests` session, since a shared one would send one user's cookie for another.
    """

    url: str  # of the directory that contains index.xhtml, with a trailing slash
    access_key: str = field(default="", repr=False)  # a managed brat requires it in every request
    # brat 1.3 saves a session by a copy that is not atomic, so a request that overlaps another can end its login.
    serialize_session_requests: bool = False
    _session_locks: WeakValueDictionary[str, threading.Lock] = field(default_factory=WeakValueDictionary, repr=False)
    _session_locks_mutex: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def send_action(
        self, form: Mapping[str, str], sid: str | None, timeout: float = ACTION_TIMEOUT_SECONDS
    ) -> requests.Response:
        """Send one action to brat, and return its response.

        brat reports a failed action as HTTP 200 with an `exception` key.
        """
        headers = {"Cookie": f"sid={sid}"} if sid and is_valid_sid(sid) else {}
        lock = threading.Lock()
        if sid and self.serialize_session_requests:
            with self._session_locks_mutex:
                lock = self._session_locks.setdefault(sid, lock)
        if not lock.acquire(timeout=timeout):
            raise BratUnavailableError("brat is still busy with an earlier request of yours.")
        try:
            return self._send_request("POST", "ajax.cgi", headers, {"protocol": "1", **form}, timeout)
        finally:
            lock.release()

    def fetch_static_file(self, path: str) -> requests.Response:
        return self._send_request("GET", path, {}, None, ACTION_TIMEOUT_SECONDS)

    def log_in(self, user: str, password: str, timeout: float) -> str | None:
        """Log in to brat and return the new session's `sid`, or None if the login fails."""
        sid = generate_sid()
        reply = self.fetch_json({"action": "login", "user": user, "password": password}, sid, timeout)
        return None if "exception" in reply else sid

    def fetch_session_user(self, sid: str, timeout: float) -> str | None:
        user = self.fetch_json({"action": "whoami"}, sid, timeout).get("user")
        return user if isinstance(user, str) else None

    def fetch_json(
        self, form: Mapping[str, str], sid: str | None, timeout: float = ACTION_TIMEOUT_SECONDS
    ) -> dict[str, Any]:
        response = self.send_action(form, sid, timeout)
        try:
            return dict(response.json())
        except ValueError as error:
            raise BratUnavailableError(f"brat answered HTTP {response.status_code} and no JSON.") from error

    def _send_request(
        self, method: str, path: str, headers: Mapping[str, str], form: Mapping[str, str] | None, timeout: float
    ) -> requests.Response:
        with requests.Session() as session:
            # Texts and cookies must not travel through a proxy that the environment names.
            session.trust_env = False
            try:
                return session.request(
                    method,
                    self.url + path,
                    data=form,
                    headers={**headers, ACCESS_KEY_HEADER: self.access_key},
                    timeout=(min(_CONNECT_TIMEOUT_SECONDS, timeout), timeout),
                    allow_redirects=False,
                    verify=os.environ.get("REQUESTS_CA_BUNDLE", True),
                )
            except requests.RequestException as error:
                raise BratUnavailableError(
                    "brat is not answering. Try again in a moment, or tell its administrator."
                ) from error
