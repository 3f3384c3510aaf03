"""Synchronizes the database and the `.ann` files with the texts, at start-up, on events and on rescans."""

import logging
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from brat_assist.collection.database.documents import list_present_documents
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.documents import Document, DocumentState, get_ann_name, is_text_file
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import load_part_list
from brat_assist.collection.reconcile import publishing
from brat_assist.collection.reconcile.inspection import (
    CONVERSION_DEBOUNCE_SECONDS,
    INVALID_FILE_DEBOUNCE_SECONDS,
    TEXT_DEBOUNCE_SECONDS,
    FileUnstableError,
    InspectionResult,
    apply_provenance,
    format_document_signature,
    inspect_document,
)
from brat_assist.collection.reconcile.planning import PassOptions, SuggestionJob, find_renewable_documents, is_renewable
from brat_assist.collection.reconcile.texts import convert_to_utf8
from brat_assist.collection.versions import save_version
from brat_assist.errors import AssistError
from brat_assist.locks import LockHeldError
from brat_assist.pipeline.requests import SuggestionResponse
from brat_assist.standoff.files import walk_directory
from brat_assist.standoff.provenance import format_skipped_layers
from brat_assist.standoff.source_index import SOURCE_INDEX_FILE_NAME

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DocumentOutcome:
    """The result for one document. `written` describes what was published, or is None."""

    document: Document
    written: str | None = None


class Reconciler:
    """Keeps documents' states and suggestions up to date.

    Call `examine_document`, run the request of the resulting job, and pass the response to `publish_response`.
    """

    def __init__(self, collection: Collection, options: PassOptions | None = None) -> None:
        self.collection = collection
        self.options = options or PassOptions()
        self.unreadable_directory_notices: list[str] = []  # from the last scan
        self.symlink_notices: list[str] = []  # likewise. brat follows directory symlinks, but the scan does not

    def scan_documents(self) -> Iterator[tuple[str, bool]]:
        """Yield the name of every document on disk or in the database, and whether it needs to be examined."""
        self.collection.check_root_exists()
        signatures = self.collection.ledger.get_signatures() | dict.fromkeys(
            find_renewable_documents(self.collection), ""
        )
        reserved = self.collection.list_reserved_prefixes()
        errors: list[OSError] = []
        links: list[Path] = []
        finished_states: dict[Path, bool] = {}
        for directory, file_names in walk_directory(self.collection.root, errors.append, links.append):
            config = self.collection.get_directory_config(directory)
            finished_states |= config.finished_by_directory
            prefix = self.collection.get_name_prefix(directory)
            if SOURCE_INDEX_FILE_NAME in file_names:
                load_part_list(self.collection, directory)
            for file_name in filter(is_text_file, [] if prefix.startswith(reserved) else file_names):
                path = f"{directory}/{file_name}"
                signature = format_document_signature(
                    FileSignature.from_path(path), FileSignature.from_path(get_ann_name(path)), config
                )
                yield prefix + file_name, signatures.pop(prefix + file_name, None) != signature
        self.collection.record_finished_directories(finished_states)
        self.unreadable_directory_notices = [
            f"{error.filename}: the directory cannot be read ({error.strerror})" for error in errors
        ]
        self.symlink_notices = [
            f"{prefix} links to a directory outside the collection, so its documents get no suggestions and the "
            "proxy does not serve them. Move or mount that directory here, or make it a separate collection."
            for prefix in map(self.collection.get_name_prefix, links)
            if not prefix.startswith(reserved)
        ]
        for name in signatures:
            yield name, True

    def refresh_documents(self, document_names: list[str] | None = None) -> list[Document]:
        """Examine and return all documents, or only `document_names`, without publishing.

        A document whose files keep changing is returned with a `problem`.
        """
        documents: dict[str, Document] = {}
        if document_names is None:
            documents = {document.name: document for document in list_present_documents(self.collection.ledger)}
            document_names = [name for name, is_changed in self.scan_documents() if is_changed]
        pending = document_names
        deadline = time.monotonic() + CONVERSION_DEBOUNCE_SECONDS + 1
        while pending:
            names, pending = pending, []
            can_retry = time.monotonic() <= deadline
            for name in names:
                previous = documents.pop(name, Document(name))
                try:
                    if inspection := self.examine_document(name, migrate=False):
                        documents[name] = inspection.document
                except FileUnstableError:
                    documents[name] = replace(previous, problem="it is still being written")
                    if can_retry:
                        pending.append(name)
            time.sleep(TEXT_DEBOUNCE_SECONDS if pending else 0)
        return [documents[name] for name in sorted(documents)]

    def examine_document(self, name: str, *, migrate: bool = True) -> InspectionResult | None:
        """Inspect a document and record its state. Return None if it is missing. Raises `FileUnstableError`."""
        try:
            with self.collection.lock_document(name, blocking=False):
                inspection = self._inspect_and_record(name)
                if migrate and inspection and inspection.migrated_content and not self.collection.read_only:
                    return self._update_provenance(inspection)
                return inspection
        except LockHeldError:
            raise FileUnstableError(TEXT_DEBOUNCE_SECONDS) from None

    def publish_response(self, job: SuggestionJob, response: SuggestionResponse) -> DocumentOutcome:
        """Publish `response`. Raises `FileUnstableError` if the files changed since `job` was planned."""
        with self.collection.lock_document(job.document_name):
            path = self.collection.get_text_path(job.document_name)
            if FileSignature.from_path(path) != job.text_signature:
                raise FileUnstableError(TEXT_DEBOUNCE_SECONDS)
            document = self.collection.ledger.get_document(job.document_name) or Document(job.document_name)
            if not (response.layers or job.replaces_ann or job.ann.is_empty):
                return DocumentOutcome(document)
            if job.only_if_unopened and not is_renewable(self.collection, document, is_opening=self.options.is_opening):
                return DocumentOutcome(document)
            draft = publishing.build_draft(self.collection, job, response)
            written = _describe_draft(job, draft)
            if self.collection.read_only:
                return DocumentOutcome(document, written)
            if job.text.encoding:
                written += f"; the original is {convert_to_utf8(path, job.text).name}"
            if not publishing.publish_draft(self.collection, job, draft):
                raise FileUnstableError(TEXT_DEBOUNCE_SECONDS)
            inspection = self._inspect_published(job, document, draft)
            self._record_inspection(inspection)
            return DocumentOutcome(inspection.document, written)

    def record_failure(self, name: str, error: Exception) -> DocumentOutcome:
        """Record `error` as the problem of the document `name`. The next scan retries it."""
        if isinstance(error, OSError):
            problem = f"its files cannot be written ({error.strerror})"
        elif isinstance(error, AssistError):
            problem = str(error)
        else:
            problem = f"suggesting failed ({error!r})"
            log.debug("Suggesting for %r failed", name, exc_info=error)
        document = replace(self.collection.ledger.get_document(name) or Document(name), problem=problem, signature="")
        self._record_inspection(InspectionResult(document))
        return DocumentOutcome(document)

    def _inspect_published(
        self, job: SuggestionJob, document: Document, draft: publishing.PublicationDraft
    ) -> InspectionResult:
        """Return the document's state after publishing `draft`.

        A file that contains only `draft` is not read back, which would take a fifth of a batch's time.
        """
        provenance = draft.provenance
        ann_signature = FileSignature.from_path(self.collection.get_ann_path(job.document_name))
        if job.text.encoding or not ann_signature or ann_signature.size != len(draft.lines.encode()):
            with suppress(FileUnstableError):
                return inspect_document(self.collection, job.document_name, PassOptions())
            ann_signature = None
        published = replace(
            apply_provenance(document, provenance),
            state=DocumentState.SUGGESTED,
            span_count=len(draft.suggestions.spans),
            chain_count=len(draft.suggestions.chains),
            content_digest=provenance.content_digest,
            annotated_text_digest=provenance.text_digest,
            state_changed_at=time.time(),
            signature=format_document_signature(job.text_signature, ann_signature, job.config) if ann_signature else "",
        )
        return InspectionResult(published)

    def _inspect_and_record(self, name: str) -> InspectionResult | None:
        if name.startswith(self.collection.list_reserved_prefixes()) or not os.path.lexists(
            self.collection.get_text_path(name)
        ):
            if not self.collection.read_only:
                self.collection.ledger.record_deletion(name)
            return None
        if not self.collection.read_only:
            publishing.recover_interrupted_write(self.collection, name)
        inspection = inspect_document(self.collection, name, self.options)
        self._record_inspection(inspection)
        return inspection

    def _update_provenance(self, inspection: InspectionResult) -> InspectionResult | None:
        assert inspection.ann and inspection.migrated_content
        name, path = inspection.document.name, self.collection.get_ann_path(inspection.document.name)
        # Without leases, only the file's age shows that no save is in progress.
        if (signature := FileSignature.from_path(path)) and signature.age < INVALID_FILE_DEBOUNCE_SECONDS:
            raise FileUnstableError(INVALID_FILE_DEBOUNCE_SECONDS - signature.age)
        if not publishing.update_provenance(self.collection, name, inspection.ann, inspection.migrated_content):
            raise FileUnstableError(INVALID_FILE_DEBOUNCE_SECONDS)
        examined = self._inspect_and_record(name)
        return examined and replace(examined, moved_from=inspection.moved_from)

    def _record_inspection(self, inspection: InspectionResult) -> None:
        if self.collection.read_only:
            return
        if inspection.moved_from:
            self.collection.ledger.record_move(inspection.moved_from, inspection.document.name)
        if inspection.ann and inspection.document.state.has_annotator_work:
            save_version(self.collection.ledger, inspection.document, inspection.ann)
        if inspection.ann and inspection.document.state is DocumentState.SUGGESTED:
            publishing.record_untouched(self.collection, inspection.document.name, inspection.ann)
        self.collection.ledger.record_document(inspection.document)


def _describe_draft(job: SuggestionJob, draft: publishing.PublicationDraft) -> str:
    types = [suggestion.span.type for suggestion in draft.suggestions.spans]
    types += [f"{chain.type} chain" for chain in draft.suggestions.chains]
    parts = [", ".join(f"{count} {type}" for type, count in Counter(types).items()) or "no suggestion"]
    if draft.provenance.skipped_layers:
        parts.append(f"not offered: {format_skipped_layers(draft.provenance.skipped_layers)}")
    if job.only_if_unopened:
        parts.append(f"renewed by round {job.round}")
    if job.text.encoding:
        parts.append(f"text from {job.text.encoding} to UTF-8")
    return "; ".join(parts)
