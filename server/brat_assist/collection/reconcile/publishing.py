"""Writes `.ann` files. Call every function under the document's lock.

brat takes no lock, and saves by truncating and rewriting a file, so renaming over an `.ann` file could lose edits.
A new file is hard-linked to its path, which fails if brat created it first. Suggestions are appended to an existing
file, and replace it only if it contains nothing but unedited suggestions. User edits and provenance migrations
overwrite the file in place. Every write is conditional on the file being unchanged since it was read.
"""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import FileIO

from brat_assist.collection.database import Publication
from brat_assist.collection.disk.permissions import create_shared_file
from brat_assist.collection.disk.signature import acquire_lease, is_being_written
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.backup import AnnBackup, get_staging_path
from brat_assist.collection.reconcile.planning import SuggestionJob
from brat_assist.file_status import exists
from brat_assist.pipeline.requests import SuggestionResponse
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.lines import CommentLine
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import (
    ProvenanceRecord,
    SkipReason,
    compute_content_digest,
    compute_digest,
    is_provenance_line,
    is_request_note,
    is_unmodified,
    read_provenance,
)
from brat_assist.standoff.rendering import FIRST_SUGGESTION_ID, find_max_id, render_suggestions
from brat_assist.standoff.suggestions import Suggestions

_FILE_OPEN_DELAY_SECONDS = 0.02
_MAX_REWRITE_ATTEMPTS = 10  # a reader that has the file open blocks the lease


@dataclass(frozen=True)
class PublicationDraft:
    suggestions: Suggestions
    provenance: ProvenanceRecord
    lines: str


def compute_next_id(collection: Collection, name: str, ann: AnnFile) -> int:
    """Return an id number above all that `ann` contains and all that were ever allocated in the document."""
    provenance = read_provenance(ann)
    last_id = max(provenance.last_id if provenance else 0, collection.ledger.get_last_id(name))
    return max(FIRST_SUGGESTION_ID - 1, find_max_id(ann), last_id) + 1


def list_active_publications(collection: Collection, name: str, ann: AnnFile) -> list[Publication]:
    """Return the publications that `ann` still records. Undone suggestions count as never published."""

    def get_note_ids(ann_file: AnnFile) -> set[str]:
        return {note.id for note in ann_file.find_all(CommentLine) if is_provenance_line(note) or is_request_note(note)}

    recorded_ids = get_note_ids(ann)
    return [
        publication
        for publication in collection.ledger.list_publications(name)
        if get_note_ids(AnnFile.parse(publication.lines)) & recorded_ids
    ]


def build_draft(collection: Collection, job: SuggestionJob, response: SuggestionResponse) -> PublicationDraft:
    """Render `response` as `.ann` lines. The provenance record comes last, so that truncation is detectable."""
    provenance_id = compute_next_id(collection, job.document_name, job.ann)
    settings, custom_types = job.config.settings, job.custom_types
    existing = read_annotations(AnnFile() if job.replaces_ann else job.ann, settings.types)
    existing_spans = settings.types.to_internal_types(existing).custom_spans
    suggestions = settings.schema.filter_suggestions(response.suggestions, custom_types, existing_spans)
    layers, skipped_layers = response.layers, job.skipped_layers + response.skipped_layers
    if job.is_blind:
        skipped_layers += tuple((layer, SkipReason.BLIND) for layer in sorted(layers))
        suggestions, layers, custom_types = Suggestions(), frozenset(), frozenset()
    annotations = render_suggestions(
        suggestions, job.text.content, settings.types, provenance_id + 1, settings.schema.trigger_types
    )
    last_id = provenance_id + len(suggestions.spans)
    # The digest covers earlier unedited suggestions too, so that the file still counts as unedited.
    unedited_lines = [*job.ann, *annotations] if is_unmodified(job.ann) and not job.replaces_ann else annotations
    provenance = ProvenanceRecord(
        job.round,
        layers,
        skipped_layers,
        last_id,
        compute_digest(job.text.content),
        compute_content_digest(unedited_lines),
        job.part_id,
        custom_types,
    )
    return PublicationDraft(
        suggestions,
        provenance,
        str(AnnFile.from_annotations([*annotations, provenance.to_comment_line(provenance_id)])),
    )


def publish_draft(collection: Collection, job: SuggestionJob, draft: PublicationDraft) -> bool:
    """Write `draft` and record it. Return False, with nothing written, if the file changed since `job` read it."""
    if job.replaces_ann:
        write_mode = "replace"
        is_written = _AnnFileWriter(collection, job.document_name).replace(str(job.ann).encode(), draft.lines.encode())
    else:
        write_mode = "append" if job.ann_existed else "create"
        is_written = append_lines(collection, job.document_name, job.ann if job.ann_existed else None, draft.lines)
    if is_written:
        publication = Publication(time.time(), job.round, write_mode, draft.provenance.last_id, draft.lines)
        collection.ledger.record_publication(
            job.document_name, publication, replace_earlier=job.replaces_ann or job.ann.is_empty
        )
    return is_written


def append_lines(collection: Collection, name: str, expected_ann: AnnFile | None, lines: str) -> bool:
    """Append `lines` if the file still equals `expected_ann` (None for no file). Return whether it did."""
    writer = _AnnFileWriter(collection, name)
    if expected_ann is None:
        return writer.create(lines.encode())
    return writer.append(str(expected_ann).encode(), lines.encode())


def overwrite_ann(collection: Collection, name: str, expected_content: bytes | None, lines: str) -> bool:
    """Overwrite the file with `lines` if it still has `expected_content` (None for no file). Return success."""
    writer = _AnnFileWriter(collection, name)
    if expected_content is None:
        return writer.create(lines.encode())
    return writer.rewrite(expected_content, lines.encode())


def update_provenance(collection: Collection, name: str, ann: AnnFile, content: str) -> bool:
    """Write `content`, which differs from `ann` only in its provenance records, if the file still equals `ann`.

    The file keeps its modification time, which gives the order in which gold was finished.
    """
    path = collection.get_ann_path(name)
    status = path.stat()
    if is_written := overwrite_ann(collection, name, str(ann).encode(), content):
        with suppress(PermissionError):
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return is_written


def record_untouched(collection: Collection, name: str, ann: AnnFile) -> None:
    """Record an unedited `ann` as the document's publication, if the database has none or a different one.

    This happens after the database was lost, and after types were renamed.
    """
    provenance, publications = read_provenance(ann), collection.ledger.list_publications(name)
    recorded = publications and read_provenance(AnnFile.parse(publications[-1].lines.splitlines()[-1]))
    if provenance and not (recorded and recorded.content_digest == provenance.content_digest) and is_unmodified(ann):
        publication = Publication(time.time(), provenance.round, "create", provenance.last_id, str(ann))
        collection.ledger.record_publication(name, publication, replace_earlier=True)


def remove_unedited_ann(collection: Collection, name: str) -> bool:
    """Delete the `.ann` file of the document `name`. Return False, and keep it, if it has been edited."""
    return _AnnFileWriter(collection, name).remove_if_unedited()


def recover_interrupted_write(collection: Collection, name: str) -> None:
    """Complete or roll back a write that a kill interrupted, or a save that failed in brat."""
    AnnBackup(collection, name).recover()
    _AnnFileWriter(collection, name).recover()


class _AnnFileWriter:
    """Conditional, journaled writes to one `.ann` file. Each returns False if the file changed or is in use."""

    def __init__(self, collection: Collection, name: str) -> None:
        self.path = collection.get_ann_path(name)
        stem = get_staging_path(collection, name)
        self.temporary_path = stem.with_suffix(".new")  # may be incomplete
        self.old_content_path = stem.with_suffix(".former")  # the content before a rewrite
        self.new_content_path = stem.with_suffix(".intended")  # the content after a rewrite or an append
        self.hard_link_path = stem.with_suffix(".held")  # the file that is being replaced or removed

    def create(self, content: bytes) -> bool:
        self._stage_content(content)
        try:
            os.link(self.temporary_path, self.path)
        except FileExistsError:
            return False
        except OSError:
            # The file system has no hard links, or the staging directory is on another mount.
            if os.path.lexists(self.path):
                return False
            create_shared_file(self.path, b"", self.path.parent)
            return self.append(b"", content)
        finally:
            self.temporary_path.unlink(missing_ok=True)
        return True

    def append(self, expected_content: bytes, lines: bytes) -> bool:
        if expected_content and not expected_content.endswith((b"\n", b"\r")):
            lines = b"\n" + lines
        self._stage_content(expected_content + lines)
        self.temporary_path.replace(self.new_content_path)
        try:
            return self._append_once(expected_content, lines)
        finally:
            self.new_content_path.unlink()

    def rewrite(self, expected_content: bytes, content: bytes) -> bool:
        """Overwrite the file in place, so that it keeps its owner and mode and brat never saves to a stale inode."""
        for journal, data in ((self.old_content_path, expected_content), (self.new_content_path, content)):
            self._stage_content(data)
            self.temporary_path.replace(journal)
        try:
            for _ in range(_MAX_REWRITE_ATTEMPTS):
                if self._rewrite_once(expected_content, content):
                    return True
                time.sleep(_FILE_OPEN_DELAY_SECONDS)
            return False
        finally:
            self.new_content_path.unlink()
            self.old_content_path.unlink()

    def replace(self, expected_content: bytes, content: bytes) -> bool:
        """Rename a new file over the old one, and roll back if brat saves to the old one meanwhile."""
        self._stage_content(content)
        try:
            os.link(self.path, self.hard_link_path)
            if self.hard_link_path.read_bytes() != expected_content or is_being_written(self.hard_link_path):
                return False
            self.temporary_path.replace(self.path)
            # A save that opened the file just before the rename writes to the old inode.
            time.sleep(_FILE_OPEN_DELAY_SECONDS)
            if self.hard_link_path.read_bytes() == expected_content and not is_being_written(self.hard_link_path):
                return True
            self.hard_link_path.replace(self.path)
            return False
        finally:
            self.temporary_path.unlink(missing_ok=True)
            self.hard_link_path.unlink(missing_ok=True)

    def remove_if_unedited(self) -> bool:
        if not exists(self.path):
            return True
        self.hard_link_path.parent.mkdir(exist_ok=True)
        self.path.rename(self.hard_link_path)
        time.sleep(_FILE_OPEN_DELAY_SECONDS)
        if is_being_written(self.hard_link_path) or _is_edited(self.hard_link_path.read_bytes()):
            self.hard_link_path.rename(self.path)
            return False
        self.hard_link_path.unlink()
        return True

    def recover(self) -> None:
        """Complete a partial append or rewrite from the journal, and restore edits from a replaced file."""
        self.temporary_path.unlink(missing_ok=True)
        if exists(self.new_content_path):
            current, new = self._read_content(), self.new_content_path.read_bytes()
            old = self.old_content_path.read_bytes() if exists(self.old_content_path) else b""
            prefix_length = len(os.path.commonprefix([current, new]))  # noqa: RUF071 (they are not paths)
            if current not in (b"", old, new) and current[prefix_length:] == old[prefix_length:]:
                self._rewrite_once(current, new)
            self.new_content_path.unlink()
        self.old_content_path.unlink(missing_ok=True)
        if exists(self.hard_link_path):
            if _is_edited(self.hard_link_path.read_bytes()) and not _is_edited(self._read_content()):
                self.hard_link_path.replace(self.path)
            self.hard_link_path.unlink(missing_ok=True)

    def _append_once(self, expected_content: bytes, lines: bytes) -> bool:
        with self._open_with_lease(expected_content, os.O_APPEND | os.O_NOFOLLOW) as file:
            if file and file.write(lines) != len(lines):
                file.truncate(len(expected_content))
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return file is not None

    def _rewrite_once(self, expected_content: bytes, content: bytes) -> bool:
        with self._open_with_lease(expected_content, 0) as file:
            if file is None:
                return False
            if os.pwrite(file.fileno(), content, 0) != len(content):
                os.pwrite(file.fileno(), expected_content, 0)
                file.truncate(len(expected_content))
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            file.truncate(len(content))
            return True

    @contextmanager
    def _open_with_lease(self, expected_content: bytes, flags: int) -> Iterator[FileIO | None]:
        """Yield the file under an exclusive lease, or None if it is in use or lacks `expected_content`."""
        with FileIO(os.open(self.path, os.O_RDWR | flags), "r+") as file:
            is_writable = acquire_lease(file.fileno(), exclusive=True) and file.read() == expected_content
            yield file if is_writable else None

    def _stage_content(self, content: bytes) -> None:
        self.temporary_path.parent.mkdir(exist_ok=True)
        self.temporary_path.unlink(missing_ok=True)
        create_shared_file(self.temporary_path, content, self.path.parent)

    def _read_content(self) -> bytes:
        return self.path.read_bytes() if exists(self.path) else b""


def _is_edited(content: bytes) -> bool:
    ann = AnnFile.parse(content.decode(errors="replace"))
    return not ann.is_empty and not is_unmodified(ann)
