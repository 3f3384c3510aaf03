"""`Collection`: a root directory of documents, and the state directory `.assist/` inside it."""

import os
import shutil
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from brat_assist.collection.database import Database
from brat_assist.collection.directory_config import DirectoryConfig, load_directory_config
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.documents import get_ann_name
from brat_assist.collection.finished_directories import record_finished_directories
from brat_assist.collection.rounds.store import RoundStore
from brat_assist.errors import AssistError
from brat_assist.file_status import exists, is_dir
from brat_assist.locks import hold_lock
from brat_assist.resources import Resources
from brat_assist.settings import INBOX_DIRECTORY, Settings
from brat_assist.standoff.files import InvalidFileError, is_visible_under, walk_directory

if TYPE_CHECKING:
    from brat_assist.brat.accounts import Accounts

_MIN_FREE_BYTES = 2_000_000
_LOCK_STRIPE_COUNT = 4096  # documents share lock files, to bound their number


class Collection:
    """An open collection: its documents, database (`ledger`), rounds and locks.

    Use it in a `with` statement. With `read_only`, nothing is written to the files or the database.
    """

    def __init__(self, root: Path | str, *, read_only: bool = False) -> None:
        self.root = Path(root).resolve()
        self.read_only = read_only
        self.state_directory = self.root / ".assist"
        self.rounds = RoundStore(self.state_directory / "rounds")
        self.lock_directory = self.state_directory / "locks"
        self.brat_log_path = self.state_directory / "brat.log"
        if not is_dir(self.root):
            raise AssistError(f"{root} is not a directory.")
        if (enclosing_root := self.find_enclosing_collection()) and not exists(self.state_directory):
            raise AssistError(
                f"{root} is a directory of the collection {enclosing_root}. Give that as --collection, "
                "or move this directory out of it."
            )
        self.state_loss_notice: str | None = None
        self._is_opened, self._accounts_id = False, ""
        self._device = self.root.stat().st_dev
        database_path = self.state_directory / "ledger.sqlite"
        if read_only:
            self.ledger = Database(database_path if exists(database_path) else None, migrate_file=False)
            return
        try:
            self.ledger = Database(database_path, lambda: self.acquire_lock("opening"))
            self._is_opened = True
        except OSError as error:
            raise AssistError(f"{self.state_directory} cannot be written ({error.strerror}).") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ledger.close()

    @property
    def settings(self) -> Settings:
        """The root directory's settings. Raises `InvalidFileError` if its settings file is invalid."""
        return self.get_directory_config(self.root).settings

    @property
    def resources(self) -> Resources:
        """The resources for training: those of the settings, plus a cache directory for encodings."""
        return replace(self.settings.resources, cache=None if self.read_only else self.state_directory / "cache")

    def get_directory_config(self, directory: Path) -> DirectoryConfig:
        return load_directory_config(self.root, directory)

    def find_implicitly_finished(self) -> list[Path]:
        """Return the directories that are finished gold only because their settings once said so."""
        return [
            path for path, _ in walk_directory(self.root) if path in self.get_directory_config(path).implicitly_finished
        ]

    def record_finished_directories(self, states: Mapping[Path, bool]) -> None:
        # After a failure, as on a full disk, the next scan tries again.
        if not self.read_only:
            with suppress(OSError, InvalidFileError), self.acquire_lock("finished"):
                record_finished_directories(self.root, states)

    def find_enclosing_collection(self) -> Path | None:
        """Return the root of a collection that contains this one, if any."""
        for directory in self.root.parents:
            if FileSignature.from_path(directory / ".assist/ledger.sqlite") and is_visible_under(directory, self.root):
                return directory
        return None

    def list_reserved_prefixes(self) -> tuple[str, ...]:
        """Return the name prefixes of the directories without documents: inbox, gazetteers and encoder files."""
        directories = (path.resolve() for path in vars(self.settings.resources).values() if path)
        return (
            f"{INBOX_DIRECTORY}/",
            *(self.get_name_prefix(directory) for directory in directories if self.root in directory.parents),
        )

    def get_name_prefix(self, directory: Path) -> str:
        """Return the prefix of the names of the documents in `directory`: "batch/", or "" for the root."""
        return "" if directory == self.root else f"{directory.relative_to(self.root)}/"

    def get_text_path(self, document_name: str) -> Path:
        return self.root / document_name

    def get_ann_path(self, document_name: str) -> Path:
        return self.root / get_ann_name(document_name)

    def acquire_lock(self, lock_name: str, *, blocking: bool = True) -> AbstractContextManager[None]:
        """Return a context manager that holds the lock `lock_name`. Recreates the state directory if needed."""
        if self.read_only:
            return nullcontext()
        self.check_root_exists()
        if not is_dir(self.lock_directory):
            self.lock_directory.mkdir(parents=True, exist_ok=True)
            (self.state_directory / ".gitignore").write_text("*\n")
            self._handle_state_loss()
        return hold_lock(self.lock_directory / lock_name, wait=blocking)

    def _handle_state_loss(self) -> None:
        """Set `state_loss_notice` if the newly created state directory existed before, and restore `.assist/id`."""
        if self._is_opened:
            self.state_loss_notice = (
                f"{self.state_directory} was lost, and with it the trained rounds and the history. "
                "Restore it from a backup."
            )
        if self._accounts_id:
            from brat_assist.collection.account_stores import write_collection_id

            with hold_lock(self.lock_directory / "accounts", wait=True):
                write_collection_id(self.root, self._accounts_id)

    def check_disk_space(self) -> None:
        """Raise `AssistError` if the disk is nearly full. brat truncates a file to save it, and would lose it."""
        if shutil.disk_usage(self.root).free < _MIN_FREE_BYTES:
            raise AssistError("The collection's disk is full, so nothing can be saved. Tell its administrator.")

    def check_root_exists(self) -> None:
        """Raise `AssistError` if the root is missing, or is the empty mount point of an unmounted file system."""
        with suppress(OSError):
            if is_dir(self.state_directory) or self.root.stat().st_dev == self._device:
                return
        raise AssistError(f"{self.root} is gone. If it is on a mount, work goes on when that is back.")

    def lock_document(self, document_name: str, *, blocking: bool = True) -> AbstractContextManager[None]:
        """Return the lock that guards a document's `.ann` file. The proxy holds it during brat's requests."""
        # On macOS, names that differ only in letter case are one file.
        stripe = zlib.crc32(os.fsencode(document_name.casefold())) % _LOCK_STRIPE_COUNT
        return self.acquire_lock(f"{stripe:03x}", blocking=blocking)

    def accounts(self) -> Accounts:
        """Return the accounts. They are stored outside the collection, and survive a move or loss of `.assist/`."""
        from brat_assist.collection.account_stores import open_accounts

        with self.acquire_lock("accounts"):
            accounts = open_accounts(self.root)
        self._accounts_id = accounts.path.parent.name
        return accounts
