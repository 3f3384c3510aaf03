"""The stored results of the sidecar's latest imports, which the Import page lists."""

from contextlib import suppress

import msgspec

from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.folder import Collection
from brat_assist.standoff.files import InvalidFileError

_FILE_NAME = "imports.json"
_MAX_RESULT_COUNT = 20


class StoredSkippedInput(msgspec.Struct, frozen=True):
    location: str = msgspec.field(name="where")
    cause: str
    is_harmless: bool = msgspec.field(default=False, name="harmless")


class ImportResult(msgspec.Struct, frozen=True):
    timestamp: str = msgspec.field(name="at")
    files: str
    summary: str
    skipped: list[StoredSkippedInput]
    first_documents: list[str] = msgspec.field(default_factory=list, name="documents")
    other_document_count: int = msgspec.field(default=0, name="more")
    directories: list[str] = msgspec.field(default_factory=list, name="folders")
    is_interrupted: bool = msgspec.field(default=False, name="interrupted")
    id: str | None = None  # of the `PendingImport`, if there was one


class ImportResults(msgspec.Struct):
    results: list[ImportResult] = msgspec.field(default_factory=list, name="reports")


def list_import_results(collection: Collection) -> list[ImportResult]:
    """List the latest results, newest first. A damaged file lists none, and the next import replaces it."""
    with suppress(InvalidFileError):
        return (load_record(collection.state_directory / _FILE_NAME, ImportResults) or ImportResults()).results
    return []


def add_import_result(collection: Collection, result: ImportResult) -> None:
    with collection.acquire_lock("imports"):
        results = [result, *list_import_results(collection)][:_MAX_RESULT_COUNT]
        save_record(collection.state_directory / _FILE_NAME, ImportResults(results))
