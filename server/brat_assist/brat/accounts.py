"""The accounts of a managed brat: password hashes, lead roles and sessions.

The accounts file is stored outside the collection, because brat serves the collection's files.
"""

import hashlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import msgspec
from werkzeug.security import check_password_hash, generate_password_hash

from brat_assist.atomic import write_atomically
from brat_assist.brat.client import generate_sid
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.locks import hold_lock

ACCOUNTS_FORMAT_VERSION = 2
MIN_PASSWORD_LENGTH = 6
SESSION_LIFETIME = timedelta(days=30)


class Account(msgspec.Struct, frozen=True):
    """One user's password hash, role and sessions. Replacing or removing the account ends its sessions."""

    password_hash: str
    lead: bool
    logins: dict[str, float] = {}  # the digest of each `sid`, and when it expires


@dataclass(frozen=True)
class Accounts:
    path: Path

    def list_names(self) -> list[str]:
        return sorted(self._read_accounts())

    def get_leads(self) -> frozenset[str]:
        return frozenset(name for name, account in self._read_accounts().items() if account.lead)

    def set(self, name: str, password: str | None = None, *, lead: bool | None = None) -> str:
        """Add an account, or change its password and end its sessions. Return `password`, generated if None.

        If `lead` is None, only the first account becomes a lead, and an existing account keeps its role.
        """
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise AssistError(f"{name!r} cannot be a user name. Use up to 64 letters, digits and . _ @ -")
        if password is None:
            password = secrets.token_urlsafe(12)
        if len(password) < MIN_PASSWORD_LENGTH:
            raise AssistError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
        password_hash = generate_password_hash(password)
        with self._edit_accounts() as accounts:
            if lead is None:
                lead = accounts[name].lead if name in accounts else not accounts
            accounts[name] = Account(password_hash, lead)
        return password

    def set_lead(self, name: str, lead: bool) -> None:
        with self._edit_accounts() as accounts:
            accounts[name] = replace(_get_account(accounts, name), lead=lead)

    def remove_account(self, name: str) -> None:
        with self._edit_accounts() as accounts:
            _get_account(accounts, name)
            del accounts[name]

    def copy_from(self, other: Accounts) -> None:
        """Copy the accounts of `other`, without their sessions."""
        with self._edit_accounts() as accounts:
            accounts.update({name: replace(account, logins={}) for name, account in other._read_accounts().items()})

    def verify_password(self, name: str, password: str) -> bool:
        return self._authenticate(name, password) is not None

    def log_in(self, name: str, password: str) -> str | None:
        """Start a session and return its `sid`, or None if `name` or `password` is wrong."""
        account = self._authenticate(name, password)
        if account is None:
            return None
        sid, now = generate_sid(), time.time()
        with self._edit_accounts() as accounts:
            # Hashing is slow and runs outside the lock, so the password may have changed since.
            if name not in accounts or accounts[name].password_hash != account.password_hash:
                return None
            logins = {digest: expiry for digest, expiry in accounts[name].logins.items() if expiry > now}
            logins[_hash_sid(sid)] = now + SESSION_LIFETIME.total_seconds()
            accounts[name] = replace(accounts[name], logins=logins)
        return sid

    def get_session_user(self, sid: str) -> str | None:
        digest, now = _hash_sid(sid), time.time()
        return next(
            (name for name, account in self._read_accounts().items() if account.logins.get(digest, 0) > now), None
        )

    def log_out(self, sid: str) -> None:
        if self.get_session_user(sid) is None:
            return
        with self._edit_accounts() as accounts:
            for name, account in accounts.items():
                logins = {digest: expiry for digest, expiry in account.logins.items() if digest != _hash_sid(sid)}
                accounts[name] = replace(account, logins=logins)

    def _authenticate(self, name: str, password: str) -> Account | None:
        account = self._read_accounts().get(name)
        return account if account and check_password_hash(account.password_hash, password) else None

    @contextmanager
    def _edit_accounts(self) -> Iterator[dict[str, Account]]:
        """Yield the accounts under the file lock, and save them if the block succeeds."""
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with hold_lock(self.path.with_suffix(".lock"), wait=True):
            accounts = self._read_accounts()
            yield accounts
            with write_atomically(self.path, under_lock=True) as temporary_path:
                temporary_path.touch(mode=0o600)
                with temporary_path.open("w") as file:
                    json.dump(
                        {"format": ACCOUNTS_FORMAT_VERSION, "users": msgspec.to_builtins(accounts)}, file, indent=2
                    )
                    file.flush()
                    os.fsync(file.fileno())

    def _read_accounts(self) -> dict[str, Account]:
        if not exists(self.path):
            return {}
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format"] > ACCOUNTS_FORMAT_VERSION:
                raise AssistError(f"{self.path} was written by a later brat-assist. Upgrade this one.")
            if stored["format"] == 1:  # which has only the hashes, and in which everyone is a lead
                return {name: Account(digest, lead=True) for name, digest in stored["users"].items()}
            return msgspec.convert(stored["users"], dict[str, Account])
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise AssistError(f"{self.path} is damaged. Delete it and add the users again.") from error


def _get_account(accounts: dict[str, Account], name: str) -> Account:
    if name not in accounts:
        raise AssistError(f"There is no account {name!r}. There are: {', '.join(sorted(accounts)) or 'none'}.")
    return accounts[name]


def _hash_sid(sid: str) -> str:
    return hashlib.sha256(sid.encode(errors="replace")).hexdigest()
