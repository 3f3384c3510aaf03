"""Copies new entries of brat's log into the database, so that they survive log rotation."""

import gzip
import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from brat_assist.brat.annotation_log import LogEntry, parse_log_entry
from brat_assist.brat.conf import TOOLS_CONF, ConfFile
from brat_assist.brat.conf_requirements import get_log_path
from brat_assist.collection.database.assignments import record_action
from brat_assist.collection.database.documents import list_document_directories
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.folder import Collection
from brat_assist.file_status import is_file
from brat_assist.standoff.conf_files import find_conf_file
from brat_assist.standoff.files import InvalidFileError, read_utf8


def find_brat_log(directory: Path) -> Path | None:
    """Return the path of brat's log for `directory`, or None if logging is off or the file is missing."""
    with suppress(InvalidFileError):
        conf_path = find_conf_file(directory, TOOLS_CONF)
        # Not `read_conf`: brat does not log if a BOM hides the section that enables logging.
        path = get_log_path(ConfFile(read_utf8(conf_path))) if conf_path else None
        return path if path and is_file(path) else None
    return None


def find_brat_logs(collection: Collection) -> set[Path]:
    """Return brat's log files for `collection`. Most have one, but each directory can configure its own."""
    prefixes = list_document_directories(collection.ledger)
    directories = {collection.root, *(collection.root / prefix for prefix in prefixes)}
    return set(filter(None, map(find_brat_log, directories)))


def ingest_all_logs(collection: Collection) -> None:
    for log_file in find_brat_logs(collection):
        ingest_log(collection, log_file)


def ingest_log(collection: Collection, log_file: Path) -> None:
    """Copy the new lines of `log_file` into the database.

    Rotated copies are read too, under names such as brat.log.1, brat.log-20270102 and brat.log.2.gz.
    """
    if collection.read_only:
        return
    with collection.acquire_lock("log"):
        for path in log_file.parent.iterdir():
            if path.name.startswith(log_file.name) and is_file(path):
                with suppress(OSError, EOFError):
                    _read_new_lines(collection, path, is_collection_log=log_file.is_relative_to(collection.root))


def _read_new_lines(collection: Collection, path: Path, *, is_collection_log: bool) -> None:
    database, signature = collection.ledger, str(FileSignature.from_path(path))
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        # The first line identifies a log, since renaming and compression preserve it.
        first_line = file.readline()
        if not first_line.endswith(b"\n"):
            return
        key = hashlib.sha256(first_line).hexdigest()
        rows = database.execute("SELECT offset, signature FROM logs WHERE key = ?", key)
        offset, stored_signature = rows[0] if rows else (0, "")
        if stored_signature == signature:
            return
        file.seek(offset)
        with database.begin_transaction():
            for line in file:
                if not line.endswith(b"\n"):
                    break
                offset += len(line)
                entry = parse_log_entry(os.fsdecode(line).rstrip("\r\n"))
                if entry is None:
                    continue
                names = _find_entry_documents(collection, entry, is_collection_log=is_collection_log)
                if name := next(names, None):
                    record_action(database, name, entry.user, entry.action, "log", entry.timestamp)
            database.execute("REPLACE INTO logs VALUES (?, ?, ?)", key, offset, signature)


def _find_entry_documents(collection: Collection, entry: LogEntry, *, is_collection_log: bool) -> Iterator[str]:
    """Yield the names of the documents that `entry` may refer to.

    Logged paths are relative to brat's data directory, in which the collection can be at any depth.
    """
    for depth in range(len(entry.path)):
        if is_collection_log or depth == 0 or entry.path[depth - 1] == collection.root.name:
            name = "/".join(entry.path[depth:]) + ".txt"
            if "\0" not in name and os.path.lexists(collection.get_text_path(name)):
                yield name
