"""Caches the sessions of an external brat, which is the only source of who is logged in."""

import time
from contextlib import suppress

from brat_assist.brat.client import BratClient, BratUnavailableError, generate_sid, is_valid_sid

_CACHE_TTL_SECONDS = 30.0  # validating every request would double brat's load
_REVALIDATION_TIMEOUT_SECONDS, _RESPONSE_TIMEOUT_SECONDS = 2.0, 10.0


class SessionCache:
    """The user of each session of an external brat.

    While brat is down, cached sessions stay valid and no other session is accepted.
    """

    def __init__(self, client: BratClient) -> None:
        self._client = client
        self._users_by_sid: dict[str, tuple[str, float]] = {}  # each with its expiry time
        self._pending_logouts: set[str] = set()  # sids whose logout brat has not received
        # Without a fixed sid, each health check would create a session file in brat's work directory.
        self._health_check_sid = generate_sid()
        self._is_brat_down = False

    def check_health(self) -> None:
        """Raise `BratUnavailableError` if brat does not respond. Otherwise send it the pending logouts."""
        try:
            self._client.fetch_session_user(self._health_check_sid, _RESPONSE_TIMEOUT_SECONDS)
            for sid in list(self._pending_logouts):
                self._send_logout(sid)
        except BratUnavailableError as error:
            self._is_brat_down = True
            raise BratUnavailableError("The brat that --brat names does not answer.") from error
        self._is_brat_down = False

    def log_in(self, user: str, password: str) -> str | None:
        if sid := self._client.log_in(user, password, _RESPONSE_TIMEOUT_SECONDS):
            self._users_by_sid[sid] = (user, time.monotonic() + _CACHE_TTL_SECONDS)
            self._is_brat_down = False
        return sid

    def get_cached_user(self, sid: str) -> str | None:
        """Return the cached user of `sid`, even if the entry has expired. This sends no request."""
        return self._users_by_sid.get(sid, (None, 0.0))[0]

    def get_session_user(self, sid: str) -> str | None:
        if not is_valid_sid(sid) or sid in self._pending_logouts:
            return None
        user, expiry = self._users_by_sid.get(sid, (None, 0.0))
        if user and (self._is_brat_down or time.monotonic() < expiry):
            return user
        try:
            timeout = _REVALIDATION_TIMEOUT_SECONDS if user or self._is_brat_down else _RESPONSE_TIMEOUT_SECONDS
            user = self._client.fetch_session_user(sid, timeout)
        except BratUnavailableError:
            if user is None:
                raise
        if user and sid not in self._pending_logouts:
            self._users_by_sid[sid] = (user, time.monotonic() + _CACHE_TTL_SECONDS)
            return user
        self._users_by_sid.pop(sid, None)
        return None

    def log_out(self, sid: str) -> None:
        if is_valid_sid(sid):
            self._pending_logouts.add(sid)
            self._users_by_sid.pop(sid, None)
            with suppress(BratUnavailableError):
                self._send_logout(sid)

    def _send_logout(self, sid: str) -> None:
        self._client.fetch_json({"action": "logout"}, sid, _REVALIDATION_TIMEOUT_SECONDS)
        self._users_by_sid.pop(sid, None)
        self._pending_logouts.discard(sid)
