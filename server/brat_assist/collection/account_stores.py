"""Locates a collection's account store: a directory outside the collection that no other collection uses.

`.assist/id` names the store, but a copy of the collection has the same id. The store therefore also records the
collection's last location and its former ids, since a backup or a new copy can reintroduce one of those.
"""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from copy import replace
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from brat_assist.atomic import write_atomically
from brat_assist.brat.accounts import Accounts
from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.file_status import is_dir
from brat_assist.standoff.files import InvalidFileError

_LOCATION_FILE_NAME = "home.json"


class _CollectionLocation(msgspec.Struct, frozen=True):
    """A collection's path and file identity. Renaming a directory preserves its inode, and copying does not."""

    path: str
    device: int
    inode: int
    former_ids: list[str] = []

    @classmethod
    def from_root(cls, root: Path) -> _CollectionLocation:
        status = root.stat()
        return cls(str(root), status.st_dev, status.st_ino)


def open_accounts(root: Path) -> Accounts:
    """Find or create the accounts of the collection at `root`. Call it under the collection's accounts lock.

    A moved collection keeps its accounts, and a copy starts with none.
    """
    stores_directory = user_state_path("brat-assist")
    location = _CollectionLocation.from_root(root)
    stored_id = _read_collection_id(root)
    legacy_store = stores_directory / _compute_legacy_id(location)
    if stored_id and is_dir(stores_directory / stored_id):
        store = _resolve_store(stores_directory / stored_id, location)
    elif recovered_id := _find_id_by_location(stores_directory, location):
        store = _resolve_store(stores_directory / recovered_id, location)
    elif not stored_id and is_dir(legacy_store) and _read_location(legacy_store) is None:
        store = _fork_store(legacy_store, location, copy_accounts=True)
    else:
        store = stores_directory / (stored_id or _generate_id())
    accounts, stored_location = _open_store(store), _read_location(store)
    location = replace(location, former_ids=stored_location.former_ids if stored_location else [])
    if location != stored_location:
        save_record(store / _LOCATION_FILE_NAME, location)
    if store.name != stored_id:
        write_collection_id(root, store.name)
    return accounts


def write_collection_id(root: Path, id: str) -> None:
    """Replace `.assist/id` with a new file, since a hard-linked copy shares the old one with its original."""
    with write_atomically(root / ".assist" / "id", under_lock=True) as temporary_path:
        temporary_path.write_text(id + "\n")


def _resolve_store(directory: Path, location: _CollectionLocation) -> Path:
    """Return the store for the collection at `location`: `directory`, unless another collection may own that."""
    stored = _read_location(directory)
    is_copy = (
        stored
        and _read_collection_id(Path(stored.path)) == directory.name
        and not Path(stored.path).samefile(location.path)
    )
    if (
        stored
        and not is_copy
        and (stored.path == location.path or (stored.device, stored.inode) == (location.device, location.inode))
    ):
        return directory
    for successor, successor_location in _list_locations(directory.parent):
        if successor_location.path == location.path and directory.name in successor_location.former_ids:
            return successor
    if stored is None and directory.name == _compute_legacy_id(location):
        return directory
    # The collection moved to another disk, or its original is unreachable. Copying the accounts is safe for both.
    return _fork_store(directory, location, copy_accounts=not is_copy)


def _fork_store(directory: Path, location: _CollectionLocation, *, copy_accounts: bool) -> Path:
    """Create and return a new store for the collection at `location`, which has used `directory` so far."""
    stored, new_store = _read_location(directory), directory.with_name(_generate_id())
    accounts = _open_store(new_store)
    if copy_accounts:
        accounts.copy_from(_open_store(directory))
    save_record(
        new_store / _LOCATION_FILE_NAME,
        replace(location, former_ids=[*(stored.former_ids if stored else []), directory.name]),
    )
    return new_store


def _find_id_by_location(stores_directory: Path, location: _CollectionLocation) -> str | None:
    """Return the id of a collection that has lost `.assist/`. Ignores the device, which can change at each mount."""
    for directory, stored in _list_locations(stores_directory):
        if (stored.path, stored.inode) == (location.path, location.inode):
            return directory.name
    return None


def _list_locations(stores_directory: Path) -> Iterator[tuple[Path, _CollectionLocation]]:
    """Yield each store that records a location, with that location, most recent first."""
    for path in sorted(stores_directory.glob(f"*/{_LOCATION_FILE_NAME}"), key=os.path.getmtime, reverse=True):
        if stored := _read_location(path.parent):
            yield path.parent, stored


def _read_location(directory: Path) -> _CollectionLocation | None:
    try:
        return load_record(directory / _LOCATION_FILE_NAME, _CollectionLocation)
    except InvalidFileError:
        return None


def _read_collection_id(root: Path) -> str | None:
    try:
        id = (root / ".assist" / "id").read_text(errors="replace").strip()
    except FileNotFoundError, NotADirectoryError, PermissionError:
        return None
    return id if re.fullmatch("[0-9a-f]{16}", id) else None


def _compute_legacy_id(location: _CollectionLocation) -> str:
    """Return the id of a format 1 store, which records no location: a hash of the collection's original path."""
    return hashlib.sha256(os.fsencode(location.path)).hexdigest()[:16]


def _generate_id() -> str:
    return secrets.token_hex(8)


def _open_store(directory: Path) -> Accounts:
    directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    return Accounts(directory / "accounts.json")
