"""Reads one document's files to determine its state and the work that it needs. It writes no `.ann` file."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from brat_assist.collection.database.documents import find_documents_by_text
from brat_assist.collection.database.effort import list_editors
from brat_assist.collection.database.log_ingestion import find_brat_log, ingest_log
from brat_assist.collection.directory_config import DirectoryConfig
from brat_assist.collection.disk.signature import FileSignature, is_being_written
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import find_candidate_parts, get_unique_part_id
from brat_assist.collection.reconcile.planning import PassOptions, SuggestionJob, plan_job
from brat_assist.collection.reconcile.texts import DecodedText, read_text
from brat_assist.collection.versions import versions
from brat_assist.file_status import exists
from brat_assist.formats.detection import detect_database_export
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.files import PARTIAL_ANN_SUFFIXES, InvalidFileError, read_utf8
from brat_assist.standoff.gold import is_finished
from brat_assist.standoff.integrity import find_offset_error, find_syntax_error
from brat_assist.standoff.layers import DONE
from brat_assist.standoff.lines import EquivalenceLine, RelationLine, SpanLine
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import (
    ProvenanceRecord,
    compute_content_digest,
    compute_digest,
    format_skipped_layers,
    is_provenance_line,
    is_unmodified,
    migrate_provenance_lines,
    read_provenance,
    update_content_digest,
)
from brat_assist.standoff.rename_detection import find_renamed_types

# A file is trusted only after it has been unchanged for this long.
TEXT_DEBOUNCE_SECONDS = 0.25
INVALID_FILE_DEBOUNCE_SECONDS = 1.0  # an empty or invalid file may be a save or a copy in progress
CONVERSION_DEBOUNCE_SECONDS = 2.0
# A brat request that read an empty file just before an append can write it back empty within this time.
STALE_SAVE_WINDOW_SECONDS = 5.0
_IMPORT_HINT = "To import its records, move it into the collection's `inbox/` directory"


class FileUnstableError(Exception):
    """A file may still be changing. Retry after `retry_after` seconds."""

    def __init__(self, retry_after: float) -> None:
        self.retry_after = retry_after


@dataclass(frozen=True)
class InspectionResult:
    document: Document
    job: SuggestionJob | None = None
    moved_from: str | None = None
    ann: AnnFile | None = None  # None if the document has a problem
    migrated_content: str | None = None  # the `.ann` content to write, if its provenance record is outdated


def format_document_signature(
    text_signature: FileSignature | None, ann_signature: FileSignature | None, config: DirectoryConfig
) -> str:
    return f"{text_signature} {ann_signature} {config.fingerprint}"


def apply_provenance(document: Document, provenance: ProvenanceRecord | None) -> Document:
    """Return `document` with the fields that mirror its provenance record, which are cleared for None."""
    return replace(
        document,
        round=provenance.model_round if provenance else None,
        skipped_layers=format_skipped_layers(provenance.skipped_layers) if provenance else "",
        suggested_layers=provenance.suggested_layers_text if provenance else "",
        part_id=provenance.part_id if provenance else "",
        is_blind=bool(provenance and provenance.is_blind),
    )


def inspect_document(collection: Collection, name: str, options: PassOptions) -> InspectionResult:
    """Read a document's state and plan its job. Call it under the document's lock. Raises `FileUnstableError`."""
    return _DocumentInspector(collection, name, options).run()


class _DocumentInspector:
    def __init__(self, collection: Collection, name: str, options: PassOptions) -> None:
        self.collection = collection
        self.options = options
        self.text_path, self.ann_path = collection.get_text_path(name), collection.get_ann_path(name)
        self.text_signature = FileSignature.from_path(self.text_path)
        self.ann_signature = FileSignature.from_path(self.ann_path)
        self.config = collection.get_directory_config(self.text_path.parent)
        self.previous_document = collection.ledger.get_document(name) or Document(name)
        self.document = Document(
            name, signature=format_document_signature(self.text_signature, self.ann_signature, self.config)
        )
        self.moved_from: str | None = None
        self.ann: AnnFile | None = None
        self.has_renamed_types = False

    def run(self) -> InspectionResult:
        _check_file_stable(self.text_path, self.text_signature, TEXT_DEBOUNCE_SECONDS)
        try:
            job = self._read_and_plan()
        except InvalidFileError as error:
            self._check_files_stable(INVALID_FILE_DEBOUNCE_SECONDS)
            problem = (
                error.cause if error.path == self.text_path else f"{self._get_relative_path(error.path)}: {error.cause}"
            )
            return InspectionResult(replace(self.document, problem=problem), None, self.moved_from)
        migrated_content = self._migrate_provenance() if self.has_renamed_types or not job else None
        document = replace(self.document, signature="") if job or migrated_content else self.document
        return InspectionResult(document, job, self.moved_from, self.ann, migrated_content)

    def _migrate_provenance(self) -> str | None:
        """Return the `.ann` content with an updated provenance record, or None if it is current or read-only.

        Files in a finished directory count as read-only.
        """
        if self.ann is None or self.config.settings.finished:
            return None
        ann = AnnFile.parse(update_content_digest(self.ann)) if self.has_renamed_types else self.ann
        if (
            migrate_provenance_lines(ann) == str(self.ann)
            or self.ann_path.is_symlink()
            or not os.access(self.ann_path, os.W_OK)
        ):
            return None
        parts = find_candidate_parts(self.collection, self.document.name, self.document.text_digest)
        return migrate_provenance_lines(ann, get_unique_part_id(parts))

    def _read_and_plan(self) -> SuggestionJob | None:
        """Read the files and plan the job. Updates `self.document` stepwise, so an error leaves a partial state."""
        self.document = replace(self.previous_document, signature=self.document.signature, problem=None)
        if error := self.config.error:
            raise error
        if re.search("[\ud800-\udfff]", self.document.name):
            raise InvalidFileError(
                self.text_path, "its name is not UTF-8, so brat cannot list its directory; rename it"
            )
        try:
            text = read_text(self.text_path)
            self.document = replace(
                self.document, text_digest=compute_digest(text.content), text_length=len(text.content)
            )
            moved = self._detect_move()
        finally:
            # A document with an invalid text still has a state.
            ann = self.ann = self._read_annotations()
        if moved and ann.is_empty:
            self._check_no_orphaned_ann(moved)
        if self.document.state.has_annotator_work:
            self._check_offsets(ann, text)
        else:
            self._check_not_emptied(ann)
            if export := detect_database_export(text.content):
                raise InvalidFileError(self.text_path, f"it is {export}, not a single text. {_IMPORT_HINT}")

        job = plan_job(self.collection, self.document, text, ann, self.config, self.options)
        if job is None:
            return None
        if message := self.config.describe_undeclared_types(job.request.layers):
            raise InvalidFileError(self.text_path, message)
        self._check_writable()
        if text.encoding:
            self._check_files_stable(CONVERSION_DEBOUNCE_SECONDS)
        return replace(job, text_signature=self.text_signature, ann_existed=self.ann_signature is not None)

    def _read_annotations(self) -> AnnFile:
        if self.ann_signature is None:
            self._check_no_partial_ann_files()
            ann = AnnFile()
        else:
            try:
                ann = AnnFile.parse(read_utf8(self.ann_path))
            except InvalidFileError:
                if not self.document.state.has_annotator_work:
                    self.document = replace(self.document, state=DocumentState.IN_PROGRESS)
                raise
            if ann.is_empty:
                _check_file_stable(self.ann_path, self.ann_signature, INVALID_FILE_DEBOUNCE_SECONDS)
        provenance, content_digest = read_provenance(ann), compute_content_digest(ann)
        done_type = self.config.settings.types.to_configured_name(DONE)
        span_types = [span.type for span in ann.find_all(SpanLine)]
        has_links = any(isinstance(line, EquivalenceLine | RelationLine) for line in ann)
        if is_finished(ann, self.config.settings):
            state = DocumentState.FINISHED
        elif ann.is_empty:
            state = DocumentState.NEW
        elif provenance and provenance.content_digest == content_digest:
            state = DocumentState.SUGGESTED
        else:
            self.has_renamed_types = provenance is not None and self._differs_only_in_names(ann)
            state = DocumentState.SUGGESTED if self.has_renamed_types else DocumentState.IN_PROGRESS
        if provenance:
            annotated_text_digest = provenance.text_digest
        elif content_digest == self.previous_document.content_digest:
            annotated_text_digest = self.previous_document.annotated_text_digest
        else:
            annotated_text_digest = ""
        self.document = replace(
            apply_provenance(self.document, provenance),
            state=state,
            span_count=len(span_types) - span_types.count(done_type),
            chain_count=len(read_annotations(ann, self.config.settings.types).chains) if has_links else 0,
            content_digest=content_digest,
            state_changed_at=self._get_state_change_time(state),
            annotated_text_digest=annotated_text_digest,
        )
        if error := find_syntax_error(ann):
            raise InvalidFileError(self.ann_path, error)
        return ann

    def _differs_only_in_names(self, ann: AnnFile) -> bool:
        """Return whether `ann` equals the published content except for types renamed outside brat.

        In brat, a person can give every annotation of one type another, but only if the schema declares both.
        """
        database, name, settings = self.collection.ledger, self.previous_document.name, self.config.settings
        published = AnnFile.parse("".join(publication.lines for publication in database.list_publications(name)))
        if not is_unmodified(published) or not (renamed := find_renamed_types(published, ann)):
            return False
        schema = settings.schema
        declared = {settings.types.to_configured_name(type.name) for type in schema.span_types}
        declared.update(type.name for type in schema.relation_types)
        declared.update(type.name for type in schema.attribute_types)
        if schema.is_configured and not any(declared >= {old, new} for old, new in renamed.items()):
            return True
        if [line.text for line in published if is_provenance_line(line)] != [
            line.text for line in ann if is_provenance_line(line)
        ]:
            return True
        log_file = find_brat_log(self.text_path.parent)
        if log_file is None or sum(line.type in renamed for line in published) < 2:
            return False
        # brat logs an edit after saving it.
        _check_file_stable(self.ann_path, self.ann_signature, INVALID_FILE_DEBOUNCE_SECONDS)
        ingest_log(self.collection, log_file)
        return not list_editors(database, name)

    def _get_state_change_time(self, state: DocumentState) -> float:
        """Return when the document entered `state`, or 0 in a finished directory, where that time is unknown."""
        if self.config.settings.finished or self.ann_signature is None:
            return 0
        return (
            self.previous_document.state_changed_at
            if state is self.previous_document.state
            else self.ann_signature.mtime_ns / 1e9
        )

    def _check_no_partial_ann_files(self) -> None:
        """Raise `InvalidFileError` if the annotations are in .a1, .a2, .co or .rel files.

        brat reads these only while there is no `.ann` file, so writing one would hide them.
        """
        for suffix in PARTIAL_ANN_SUFFIXES:
            if exists(path := self.ann_path.with_suffix(suffix)):
                raise InvalidFileError(path, f"join it into {self.ann_path.name}, or brat-assist cannot add to it")

    def _check_offsets(self, ann: AnnFile, text: DecodedText) -> None:
        """Raise `InvalidFileError` unless `text` is UTF-8, unchanged since annotation, and matches the spans."""
        if text.encoding:
            raise InvalidFileError(
                self.text_path,
                f"it is {text.encoding}, which brat cannot open, and has annotations, so it is not converted; "
                "save it as UTF-8",
            )
        self.document = replace(
            self.document, annotated_text_digest=self.document.annotated_text_digest or self.document.text_digest
        )
        error = find_offset_error(ann, text.content)
        if self.document.annotated_text_digest != self.document.text_digest and not ann.is_empty:
            raise InvalidFileError(
                self.text_path,
                f"the text changed after it was annotated{f' ({error})' if error else ''}. Restore the text, "
                "or check every span and delete the brat-assist line from the .ann file",
            )
        if error:
            raise InvalidFileError(self.ann_path, f"{error}. Has the text changed?")

    def _check_not_emptied(self, ann: AnnFile) -> None:
        """Mark an emptied `.ann` file as in progress, and raise `InvalidFileError` if it can be restored.

        No edit in brat removes the provenance record, so something else emptied the file.
        """
        if not ann.is_empty or self.ann_signature is None or self.options.add_missing:
            return
        if (
            self.previous_document.state is DocumentState.NEW
            or self.previous_document.text_digest != self.document.text_digest
        ):
            return
        latest = self.collection.ledger.list_publications(self.previous_document.name)[-1:]
        if (
            latest
            and latest[0].write_mode == "append"
            and self.ann_signature.ctime_ns / 1e9 < latest[0].timestamp + STALE_SAVE_WINDOW_SECONDS
        ):
            return
        self.document = replace(self.document, state=DocumentState.IN_PROGRESS)
        if latest or versions(self.collection.ledger, self.previous_document.name):
            raise InvalidFileError(
                self.ann_path, "it was emptied. Restore it with `history`, or delete it to get new suggestions"
            )

    def _check_writable(self) -> None:
        if self.ann_path.is_symlink():
            raise InvalidFileError(self.ann_path, "it is a symbolic link, which brat-assist does not write through")
        target = self.ann_path if self.ann_signature else self.ann_path.parent
        if not os.access(target, os.W_OK):
            self.document = replace(self.document, signature="")
            raise InvalidFileError(self.ann_path, "brat-assist has no permission to write it")

    def _detect_move(self) -> Document | None:
        """Return the former entry of this document if it was moved: one with the same text whose file is missing."""
        previous = self.previous_document
        if previous.text_digest == self.document.text_digest and previous.signature:
            return None
        candidates = [
            document
            for document in find_documents_by_text(self.collection.ledger, self.document.text_digest)
            if document.name != self.document.name and not exists(self.collection.get_text_path(document.name))
        ]
        moved = max(candidates, key=self._score_move_candidate, default=None)
        if moved:
            self.moved_from = moved.name
            # An empty `.ann` file is the moved one only if it was empty before. Otherwise brat just created it.
            if moved.problem or (self.ann_signature and self.ann_signature.size):
                self.previous_document = moved
        return moved

    def _score_move_candidate(self, candidate: Document) -> tuple[bool, bool]:
        """Return a sort key for `candidate` as the origin of a move, which keeps the mtime and often the name."""
        size_and_time = str(self.text_signature).rpartition(":")[0]
        return Path(candidate.name).name == self.text_path.name, candidate.signature.startswith(size_and_time)

    def _check_no_orphaned_ann(self, moved: Document) -> None:
        old_ann_path = self.collection.get_ann_path(moved.name)
        if moved.state.has_annotator_work and exists(old_ann_path):
            # Clear the signature to reinspect at each scan, since deleting the old file does not change it.
            self.document, self.moved_from = replace(self.document, signature=""), None
            raise InvalidFileError(old_ann_path, "it was left behind when the text moved. Move it too, or delete it")

    def _check_files_stable(self, debounce_seconds: float) -> None:
        _check_file_stable(self.text_path, self.text_signature, debounce_seconds)
        _check_file_stable(self.ann_path, self.ann_signature, debounce_seconds)

    def _get_relative_path(self, path: Path) -> Path:
        return path.relative_to(self.collection.root) if path.is_relative_to(self.collection.root) else path


def _check_file_stable(path: Path, signature: FileSignature | None, debounce_seconds: float) -> None:
    if FileSignature.from_path(path) != signature:
        raise FileUnstableError(debounce_seconds)
    if signature and (age := signature.age) < debounce_seconds:
        raise FileUnstableError(debounce_seconds - age)
    if signature and is_being_written(path):
        raise FileUnstableError(debounce_seconds)
