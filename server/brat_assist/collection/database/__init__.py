"""A collection's SQLite database. The files are authoritative, so losing it loses history but no annotation."""

import logging
import os
import sqlite3
import threading
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import astuple, dataclass
from datetime import date, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from brat_assist.collection.disk.mounts import is_network_mount
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.errors import AssistError
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY

# Script N migrates the database from schema version N - 1 to N. Version 0 is an empty database.
_MIGRATION_SCRIPTS = [
    Path(__file__).with_name(name) for name in ("schema-1.sql", "schema-2.sql", "schema-3.sql", "schema-4.sql")
]
SCHEMA_VERSION = len(_MIGRATION_SCRIPTS)
# Excludes annotators' copies, so that a double-annotated document counts once.
IN_CORPUS_CONDITION = f"gone = 0 AND name NOT GLOB '{DOUBLE_ANNOTATION_DIRECTORY}/*/*'"
_PER_DOCUMENT_TABLES = (
    "publications",
    "actions",
    "versions",
    "claims",
    "effort",
    "steps",
    "chain_numbers",
    "last_ids",
    "skips",
    "rejections",
)
# The columns of the table `documents`, in the order of the fields of `Document`.
_DOCUMENT_COLUMNS = (
    "name, state, problem, round, note, blind, size, spans, chains, "
    "text, content, basis, since, signature, offered, part"
)
_CORRUPTION_ERROR_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_IO_ERROR_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)

log = logging.getLogger(__name__)


class DatabaseCorruptError(AssistError):
    """The database file was corrupt and has been renamed. The next query creates a new one."""


@dataclass(frozen=True)
class Publication:
    """One write of suggestions to an `.ann` file."""

    timestamp: float
    round: int
    write_mode: str
    last_id: int
    lines: str


class Database:
    """A collection's database, with one connection per thread. It is in memory if `path` is None.

    If the file is deleted, replaced or corrupted while open, it is reopened or recreated.
    """

    def __init__(
        self,
        path: Path | None,
        acquire_open_lock: Callable[[], AbstractContextManager[None]] = nullcontext,
        *,
        migrate_file: bool = True,
    ) -> None:
        """Open the database, creating or migrating it as needed.

        `acquire_open_lock` keeps other threads and processes from creating the file concurrently. If `migrate_file`
        is false, a file with an earlier schema is left unchanged and an in-memory copy is migrated.
        """
        self._path, self._acquire_open_lock, self._migrate_file = path, acquire_open_lock, migrate_file
        self._connections: dict[int, tuple[sqlite3.Connection, int | None]] = {}
        # This query detects a corrupt file, and renames it.
        with suppress(DatabaseCorruptError):
            self.execute("SELECT 1 FROM documents LIMIT 1")

    @property
    def _connection(self) -> sqlite3.Connection:
        thread_id = threading.get_ident()
        connection, inode = self._connections.get(thread_id, (None, None))
        if connection and (connection.in_transaction or inode == self._get_inode()):
            return connection
        if connection:
            self._connections.pop(thread_id)[0].close()
        with self._acquire_open_lock():
            if self._path and self._get_inode() is None:
                # SQLite would apply the journal files of a deleted database to the new one.
                for suffix in ("-wal", "-shm", "-journal"):
                    self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)
            connection = _open_connection(self._path, self._migrate_file)
            self._connections[thread_id] = (connection, self._get_inode())
        return connection

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1][0].close()

    def switch_to_memory(self) -> None:
        """Continue on an in-memory copy, which only this thread sees, so that no write reaches the file."""
        if self._path:
            memory = _open_connection(None, migrate_file=False)
            with self._translate_errors():
                self._connection.backup(memory)
            self.close()
            self._path, self._connections[threading.get_ident()] = None, (memory, None)

    def execute(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        with self._translate_errors():
            return _fetch_rows(self._connection.execute(sql, [_to_sqlite_value(value) for value in values]))

    def execute_named(self, sql: str, values: Mapping[str, object]) -> list[tuple[Any, ...]]:
        with self._translate_errors():
            return _fetch_rows(
                self._connection.execute(sql, {name: _to_sqlite_value(value) for name, value in values.items()})
            )

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._translate_errors():
            self._connection.executemany(sql, ([_to_sqlite_value(value) for value in row] for row in rows))

    def _get_inode(self) -> int | None:
        try:
            return self._path.stat().st_ino if self._path else None
        except OSError:
            return None

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Raise `AssistError` for corruption and I/O errors. A corrupt file is renamed to `*.damaged`."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if self._path and code in _CORRUPTION_ERROR_CODES:
                _, inode = self._connections.get(threading.get_ident(), (None, self._get_inode()))
                if inode and inode == self._get_inode():
                    damaged_path = self._path.replace(self._path.with_suffix(".damaged"))
                    log.warning("The database is corrupt and was moved to %s. Rebuilding it.", damaged_path)
                raise DatabaseCorruptError("The database was corrupt, and is being rebuilt. Try again.") from error
            if code in _IO_ERROR_CODES:
                raise AssistError(f"{self._path} cannot be used: {error}. Is its disk full or read-only?") from error
            raise

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        with self._translate_errors(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    def select_documents(self, where: str, *values: object) -> list[Document]:
        rows = self.execute(f"SELECT {_DOCUMENT_COLUMNS} FROM documents WHERE {where}", *values)
        return [Document(name, DocumentState(state), *rest) for name, state, *rest in rows]

    def get_document(self, name: str) -> Document | None:
        return next(iter(self.select_documents("name = ? AND gone = 0", name)), None)

    def get_signatures(self) -> dict[str, str]:
        return dict(self.execute("SELECT name, signature FROM documents WHERE gone = 0"))

    def record_document(self, document: Document) -> None:
        if self.get_document(document.name) == document:
            return
        values = vars(document).values()
        self.execute(f"REPLACE INTO documents ({_DOCUMENT_COLUMNS}) VALUES ({', '.join('?' * len(values))})", *values)

    def record_deletion(self, name: str) -> None:
        self.execute("UPDATE documents SET gone = 1, counted = 0 WHERE name = ?", name)

    def record_move(self, old_name: str, new_name: str) -> None:
        """Transfer the history of the document `old_name` to `new_name`."""
        with self.begin_transaction():
            for table in _PER_DOCUMENT_TABLES:
                self.execute(f"UPDATE OR REPLACE {table} SET document = ? WHERE document = ?", new_name, old_name)
            self.execute("UPDATE documents SET gone = 1, counted = 0, text = '' WHERE name = ?", old_name)

    def record_publication(self, name: str, publication: Publication, *, replace_earlier: bool) -> None:
        """Record suggestions written to the document `name`. `replace_earlier` deletes its earlier ones first."""
        with self.begin_transaction():
            if replace_earlier:
                for table in ("publications", "rejections"):
                    self.execute(f"DELETE FROM {table} WHERE document = ?", name)
            self.execute("INSERT INTO publications VALUES (?, ?, ?, ?, ?, ?)", name, *astuple(publication))

    def list_publications(self, name: str) -> list[Publication]:
        sql = "SELECT at, round, way, last_id, lines FROM publications WHERE document = ? ORDER BY rowid"
        return [Publication(*row) for row in self.execute(sql, name)]

    def record_last_id(self, name: str, last_id: int) -> None:
        upsert = "INSERT INTO last_ids VALUES (?, ?) ON CONFLICT DO UPDATE SET last_id = max(last_id, ?)"
        self.execute(upsert, name, last_id, last_id)

    def get_last_id(self, name: str) -> int:
        """Return the highest annotation id number recorded as allocated in the document `name`."""
        queries = (f"SELECT last_id FROM {table} WHERE document = ?" for table in ("publications", "last_ids"))
        return max((int(id) for (id,) in self.execute(" UNION ".join(queries), name, name)), default=0)

    def record_action(self, name: str, user: str, action: str, source: str, timestamp: float | None = None) -> None:
        """Insert one row into `actions`. `assignments.record_action` also updates the document's assignment."""
        self.execute("INSERT INTO actions VALUES (?, ?, ?, ?, ?)", name, timestamp or time.time(), user, action, source)

    def was_opened(self, name: str) -> bool:
        return bool(self.execute("SELECT 1 FROM actions WHERE document = ? LIMIT 1", name))


def compute_day_bounds(day: date) -> tuple[float, float]:
    """Return the POSIX timestamps of the start and end of `day` in local time."""
    start = datetime(day.year, day.month, day.day)
    return start.timestamp(), (start + timedelta(days=1)).timestamp()


def _open_connection(path: Path | None, migrate_file: bool) -> sqlite3.Connection:
    connection = sqlite3.connect(path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False)
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise AssistError(f"{path} was written by a later brat-assist. Upgrade this one.")
        if path and migrate_file:
            _set_journal_mode(connection, path, is_new=version == 0)
        if version < SCHEMA_VERSION:
            if not migrate_file:
                with closing(connection) as file_connection:
                    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
                    file_connection.backup(connection)
            scripts = "".join(script.read_text() for script in _MIGRATION_SCRIPTS[version:])
            connection.executescript(f"BEGIN; {scripts} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;")
        connection.create_function("folded", 1, _fold_text, deterministic=True)
    except BaseException:
        connection.close()
        raise
    return connection


def _fold_text(text: bytes) -> str:
    """Normalize and case-fold UTF-8 `text` for filters. SQLite's lower() handles only ASCII."""
    return unicodedata.normalize("NFKC", text.decode(errors="replace")).casefold()


def _set_journal_mode(connection: sqlite3.Connection, path: Path, *, is_new: bool) -> None:
    """Use a write-ahead log for a new local database, and a rollback journal on a network mount.

    A write-ahead log is faster but needs shared memory. The change to a rollback journal is permanent, because the
    file server sees as local a file that other machines use over the network.
    """
    if is_network_mount(path.parent):
        try:
            connection.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise AssistError(
                f"{path} is on a network mount, and another process has it open in WAL mode, which is unsafe there. "
                "Stop every other brat-assist on this collection, and try again."
            ) from error
    elif is_new:
        connection.execute("PRAGMA journal_mode = WAL")
    if connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        connection.execute("PRAGMA synchronous = NORMAL")


def _fetch_rows(cursor: sqlite3.Cursor) -> list[tuple[Any, ...]]:
    rows = cursor.fetchall()
    if bytes not in set(map(type, chain.from_iterable(rows))):
        return rows
    return [tuple(os.fsdecode(value) if type(value) is bytes else value for value in row) for row in rows]


def _to_sqlite_value(value: object) -> object:
    """Return `value`, or its bytes if it is a file name that is not UTF-8 and so cannot be SQLite text."""
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return os.fsencode(value)
    return value
