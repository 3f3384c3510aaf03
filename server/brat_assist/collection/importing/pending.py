"""The persistent record of an unfinished import, from which its progress is read, also after a stop or a kill."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from copy import replace
from datetime import datetime
from pathlib import Path
from typing import Self

import msgspec

from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.importer import ImportReport
from brat_assist.file_status import exists
from brat_assist.standoff.files import InvalidFileError

_DIRECTORY_NAME = "pending-imports"
_SAVE_INTERVAL_SECONDS = 0.5


class PendingImport(msgspec.Struct, frozen=True):
    """An import's progress. Its file exists from before the import starts until its result is listed."""

    id: str
    started_at: str
    files: str
    is_upload: bool  # otherwise its file stays in `inbox/`, and is imported again after an interruption
    summary: str = ""  # of the records read. The importer buffers their documents, so fewer may be on disk
    first_documents: list[str] = []
    initial_text_counts: dict[str, int] = {}  # by output directory

    @classmethod
    def create(cls, files: str, *, is_upload: bool) -> Self:
        return cls(uuid.uuid7().hex, datetime.now().isoformat(" ", "seconds"), files, is_upload)

    def save(self, collection: Collection) -> None:
        save_record(self._get_path(collection), self)

    def reload(self, collection: Collection) -> PendingImport:
        """Return the latest saved version, which the worker process updates."""
        return _read_file(self._get_path(collection)) or self

    def delete(self, collection: Collection) -> None:
        self._get_path(collection).unlink(missing_ok=True)

    def report_written_documents(self, collection: Collection) -> ImportReport:
        """Report the documents of this import that are on disk."""
        added_counts = {
            directory: added_count
            for directory, initial_count in self.initial_text_counts.items()
            if (added_count := _count_texts(collection, directory) - initial_count) > 0
        }
        names = [name for name in self.first_documents if exists(collection.get_text_path(name))]
        document_count = max(len(names), sum(added_counts.values()))
        return ImportReport(document_count=document_count, first_documents=names, directories=list(added_counts))

    def _get_path(self, collection: Collection) -> Path:
        return collection.state_directory / _DIRECTORY_NAME / f"{self.id}.json"


def list_pending_imports(collection: Collection) -> list[PendingImport]:
    """List the unfinished imports, oldest first."""
    return list(filter(None, map(_read_file, sorted((collection.state_directory / _DIRECTORY_NAME).glob("*.json")))))


def make_progress_callback(collection: Collection, pending: PendingImport) -> Callable[[ImportReport], None]:
    """Return a `progress` callback for `import_files` that saves `pending` periodically."""
    text_counts: dict[str, int] = {}
    next_save_time, saved_name_count = 0.0, 0

    def save_progress(report: ImportReport) -> None:
        nonlocal next_save_time, saved_name_count
        # A report names an output directory before the importer flushes any document to it.
        new_directories = report.directories[len(text_counts) :]
        has_new_names = len(report.first_documents) > saved_name_count
        if not (new_directories or has_new_names) and time.monotonic() < next_save_time:
            return
        text_counts.update({directory: _count_texts(collection, directory) for directory in new_directories})
        replace(
            pending, summary=str(report), first_documents=report.first_documents, initial_text_counts=text_counts
        ).save(collection)
        next_save_time = time.monotonic() + _SAVE_INTERVAL_SECONDS
        saved_name_count = len(report.first_documents)

    return save_progress


def _count_texts(collection: Collection, directory: str) -> int:
    return sum(1 for _ in (collection.root / directory).glob("*.txt"))


def _read_file(path: Path) -> PendingImport | None:
    with suppress(InvalidFileError):
        return load_record(path, PendingImport)
    return None
