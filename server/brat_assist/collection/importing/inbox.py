"""Runs the sidecar's imports (files in `inbox/`, uploads and document splits), and records their results."""

import logging
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import replace
from datetime import datetime
from pathlib import Path
from typing import Self

from brat_assist.collection.disk.permissions import create_shared_directory
from brat_assist.collection.disk.signature import FileSignature, is_being_written
from brat_assist.collection.documents import escape_unprintable
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import archive_original, import_files
from brat_assist.collection.importing.importer import ImportReport
from brat_assist.collection.importing.pending import PendingImport, list_pending_imports, make_progress_callback
from brat_assist.collection.importing.results import (
    ImportResult,
    StoredSkippedInput,
    add_import_result,
    list_import_results,
)
from brat_assist.collection.importing.splitting import split_document
from brat_assist.collection.watching.supervisor import JobLoop, Supervisor
from brat_assist.collection.watching.worker_process import WorkerProcess, WorkerStoppedError
from brat_assist.errors import AssistError, UnsupportedInputError
from brat_assist.file_status import exists, is_dir
from brat_assist.formats.readers.fields import TEXT_FIELD_HINT, ReadOptions
from brat_assist.formats.reading import DIRECTORY_SYMLINK_MESSAGE, expand_paths
from brat_assist.plurals import format_count
from brat_assist.settings import INBOX_DIRECTORY

log = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS, _DEBOUNCE_SECONDS = 1.0, 2.0
_TEXT_FIELD_FORM_HINT = "as the “Text field” on the Import page"
_IGNORED_SUFFIXES = (".ann", ".part", ".crdownload", ".download", ".tmp")


class Inbox:
    """Imports the files in `inbox/` while its context is open. A worker process parses them, so pages stay fast."""

    def __init__(self, collection: Collection, supervisor: Supervisor) -> None:
        self._collection = collection
        self.upload_directory = collection.state_directory / "uploads"
        self._worker = WorkerProcess()
        self._import_lock, self._split_lock = threading.Lock(), threading.Lock()
        self._running_import: PendingImport | None = None
        self._loop = JobLoop(
            supervisor, "inbox", "A file in the inbox has to wait.", self._poll_directory, backoff_range=(1.0, 30.0)
        )
        self._rejected_files: dict[Path, tuple[FileSignature | None, str]] = {}
        self._imported_files: dict[Path, FileSignature] = {}  # not yet deleted from the inbox

    def __enter__(self) -> Self:
        shutil.rmtree(self.upload_directory, ignore_errors=True)
        with suppress(OSError):  # on a full disk the records remain for the next start
            for pending in list_pending_imports(self._collection):
                self._record_interruption(pending, "brat-assist stopped")
                pending.delete(self._collection)
        self._loop.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.stop()
        self._worker.stop()
        self._loop.__exit__()

    @property
    def notices(self) -> list[str]:
        return [message for _, message in list(self._rejected_files.values())]

    def create_directory(self) -> None:
        """Create `inbox/`. Call it only when a page mentions the inbox, since brat lists it to every annotator."""
        with suppress(AssistError, OSError):
            self._collection.check_root_exists()
            create_shared_directory(self._collection.root / INBOX_DIRECTORY)

    def describe_progress(self) -> str | None:
        """Return a progress message for the running import, or None if there is none."""
        if (pending := self._running_import) is None:
            return None
        summary = pending.reload(self._collection).summary
        return f"Importing {pending.files}." + (f" So far, {summary}" if summary else "")

    @contextmanager
    def track_import(self, *, is_upload: bool) -> Iterator[PendingImport]:
        """Persist a record of the import, so that the next start reports it if the process stops or is killed."""
        pending = PendingImport.create("An upload", is_upload=is_upload)
        pending.save(self._collection)
        try:
            yield pending
        except WorkerStoppedError:
            raise AssistError("brat-assist is stopping, so the import was interrupted.") from None
        finally:
            if not self._loop.is_stopped:
                pending.delete(self._collection)

    def run_import(self, pending: PendingImport, names: dict[Path, str], options: ReadOptions) -> ImportReport:
        """Import the files in `names`, after any running import. `pending` comes from `track_import`."""
        files = ", ".join(list(names.values())[:5])
        if len(names) > 5:
            files += f" and {len(names) - 5} more"
        pending = replace(pending, files=files)
        pending.save(self._collection)
        with self._import_lock:
            self._running_import = pending
            try:
                report = self._worker.run(_run_import_task, (self._collection.root, pending, names, options))
                self._record_report(
                    files, _replace_option_names(" ".join([str(report), *report.notices])), report, pending
                )
            except (AssistError, OSError) as error:
                with suppress(OSError):
                    self._record_interruption(pending.reload(self._collection), str(error))
                raise
            finally:
                self._running_import = None
        for skipped in report.skipped:
            log.warning("%s", escape_unprintable(skipped))
        return report

    def split_document(self, name: str) -> None:
        """Split the document `name` into parts. A repeated request, as from a double click, has no effect."""
        with self._split_lock:
            if exists(self._collection.get_text_path(name)) or all(
                result.files != name for result in list_import_results(self._collection)
            ):
                report = ImportReport()
                report.add_source(split_document(self._collection, name))
                self._record_report(name, f"Cut into {report.document_count} parts.", report)

    def _record_interruption(self, pending: PendingImport, cause: str) -> None:
        """Record the result of an interrupted upload, unless it already has one."""
        if not pending.is_upload or any(result.id == pending.id for result in list_import_results(self._collection)):
            return
        report = pending.report_written_documents(self._collection)
        summary = (
            f"Interrupted with {format_count(report.document_count, 'document')} imported: {cause.rstrip('.')}. "
            "Upload it again to import the rest."
        )
        self._record_report(pending.files, summary, report, pending, is_interrupted=True)

    def _record_report(
        self,
        files: str,
        summary: str,
        report: ImportReport,
        pending: PendingImport | None = None,
        *,
        is_interrupted: bool = False,
    ) -> None:
        log.info("%s: %s", escape_unprintable(files), summary)
        skipped = sorted(report.skipped, key=lambda item: item.is_benign)[:50]
        result = ImportResult(
            timestamp=pending.started_at if pending and is_interrupted else datetime.now().isoformat(" ", "seconds"),
            files=files,
            summary=summary,
            skipped=[
                StoredSkippedInput(item.location, _replace_option_names(item.cause), item.is_benign) for item in skipped
            ],
            first_documents=report.first_documents,
            other_document_count=report.document_count - len(report.first_documents),
            directories=report.directories,
            is_interrupted=is_interrupted,
            id=pending.id if pending else None,
        )
        add_import_result(self._collection, result)

    def _poll_directory(self) -> float:
        """Import each file that has stopped changing.

        A rejected file is skipped until it changes. After any other failure, such as a full disk, it is retried.
        """
        directory = self._collection.root / INBOX_DIRECTORY
        paths = list(expand_paths([directory])) if is_dir(directory) else []
        self._rejected_files = {path: self._rejected_files[path] for path in paths if path in self._rejected_files}
        self._imported_files = {path: self._imported_files[path] for path in paths if path in self._imported_files}
        failures = []
        for path in paths:
            try:
                if not self._loop.is_stopped:
                    self._process_file(path)
            except Exception as error:
                failures.append(f"{path.relative_to(self._collection.root)}: {error}")
        if failures:
            raise AssistError(failures[0])
        return _POLL_INTERVAL_SECONDS

    def _process_file(self, path: Path) -> None:
        signature, name = FileSignature.from_path(path), str(path.relative_to(self._collection.root))
        if not signature or signature == self._rejected_files.get(path, [None])[0] or path.suffix in _IGNORED_SUFFIXES:
            return
        if signature.age < _DEBOUNCE_SECONDS or is_being_written(path):
            return
        try:
            if self._imported_files.get(path) != signature:
                self._import_file(path, name)
                self._imported_files[path] = signature
            # `import_files` archives only a file that added a source, but every file is deleted here.
            with self._collection.acquire_lock("import"):
                archive_original(self._collection, path, path.name)
            if FileSignature.from_path(path) == signature:
                path.unlink()
        except UnsupportedInputError as error:
            self._rejected_files[path] = (signature, f"{name} stays in the inbox: {_replace_option_names(str(error))}.")

    def _import_file(self, path: Path, name: str) -> None:
        if is_dir(path):
            raise UnsupportedInputError(DIRECTORY_SYMLINK_MESSAGE)
        ann_signature = FileSignature.from_path(path.with_suffix(".ann"))
        if ann_signature and ann_signature.size:
            raise UnsupportedInputError("it has annotations, so it is not imported. Move both files out of the inbox")
        with self.track_import(is_upload=False) as pending:
            report = self.run_import(pending, {path: name}, ReadOptions())
        has_record = report.source_count or report.duplicate_count
        if not has_record and (report.invalid_count or not report.empty_count):
            causes = (item.cause for item in report.skipped if not item.is_benign)
            raise UnsupportedInputError(next(causes, "it holds no record"))


def _replace_option_names(message: str) -> str:
    """Replace the command-line options in `message` with the names of the Import page's fields."""
    message = re.sub(r"--labels (gold|suggestions)", r"“Labels: as \1”", message).replace("--labels", "labels")
    return message.replace(TEXT_FIELD_HINT, _TEXT_FIELD_FORM_HINT)


def _run_import_task(task: tuple[Path, PendingImport, dict[Path, str], ReadOptions]) -> ImportReport:
    root, pending, names, options = task
    with Collection(root) as collection:
        progress = make_progress_callback(collection, pending)
        return import_files(collection, names, options, names=names, progress=progress)
