"""The proxy's connection to brat: logins, lead permissions, and the collection's path in brat."""

import threading
import time
from collections import deque

from werkzeug.exceptions import TooManyRequests

from brat_assist.brat.accounts import Accounts
from brat_assist.brat.client import BratClient
from brat_assist.brat.collection_path import find_collection_path
from brat_assist.brat.sessions import SessionCache
from brat_assist.collection.folder import Collection

MAX_FAILED_LOGINS_PER_MINUTE = 20


class BratProxy:
    def __init__(
        self,
        client: BratClient,
        collection: Collection,
        authenticator: Accounts | SessionCache,
        configured_path: str = "",
    ) -> None:
        self.client = client
        self.authenticator = authenticator
        # None for an external brat, which has its own accounts.
        self.accounts = authenticator if isinstance(authenticator, Accounts) else None
        self.is_managed = self.accounts is not None
        self._collection = collection
        self._configured_path = configured_path
        self._collection_path = "/" if self.is_managed else None
        self._login_attempts: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def get_collection_path(self, session_id: str | None) -> str:
        """Return the collection's path in brat. It is looked up on first use, since brat may start later."""
        if self._collection_path is None:
            self._collection_path = find_collection_path(
                self.client, self._collection.root, self._collection.state_directory, self._configured_path, session_id
            )
        return self._collection_path

    def has_account(self, user: str) -> bool:
        return self.accounts is None or user in self.accounts.list_names()

    def is_lead(self, user: str) -> bool:
        """Return whether `user` is a lead.

        The `leads` setting takes precedence. Without it, every user of an external brat is a lead.
        """
        if (leads := self._collection.settings.leads) is not None:
            return user in leads
        return self.accounts is None or user in self.accounts.get_leads()

    def is_known_lead(self, session_id: str) -> bool:
        """Return whether `session_id` belongs to a lead, without a request to brat."""
        user = (
            self.authenticator.get_session_user(session_id)
            if isinstance(self.authenticator, Accounts)
            else self.authenticator.get_cached_user(session_id)
        )
        return user is not None and self.is_lead(user)

    def log_in(self, user: str, password: str) -> str | None:
        """Log a user in to brat, and return the session id. None for a wrong name or password."""
        attempt = (time.monotonic(), user)
        with self._lock:
            while self._login_attempts and self._login_attempts[0][0] < attempt[0] - 60:
                self._login_attempts.popleft()
            if sum(name == user for _, name in self._login_attempts) >= MAX_FAILED_LOGINS_PER_MINUTE:
                raise TooManyRequests("There were too many wrong passwords for this user. Wait a minute.")
            self._login_attempts.append(attempt)
        session_id = self.authenticator.log_in(user, password)
        with self._lock:
            if session_id and attempt in self._login_attempts:
                self._login_attempts.remove(attempt)
        return session_id
