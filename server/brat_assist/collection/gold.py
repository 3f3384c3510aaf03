"""Finds and reads a collection's gold documents. `standoff.gold` defines what counts as gold."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from brat_assist.collection.database.parts import find_parts_by_text
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.documents import Document, DocumentState, get_original_name
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import find_candidate_parts, get_unique_part_id
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.file_status import exists
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.files import InvalidFileError, read_ann, read_utf8
from brat_assist.standoff.gold import (
    AnnotationCoverage,
    DocumentFiles,
    GoldCorpus,
    GoldRecord,
    build_gold_corpus,
    build_gold_record,
)
from brat_assist.standoff.gold.manifest import find_manifest_entry
from brat_assist.standoff.provenance import compute_content_digest, compute_digest
from brat_assist.standoff.source_index import SourcePart
from brat_assist.standoff.split import compute_source_digest, is_test_source

_EXPORTED_SUGGESTION_MESSAGE = "it was exported as a suggestion, which nobody had finished"


class GoldReader:
    """Reads the current corpus, which excludes annotators' copies."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        documents = Reconciler(collection).refresh_documents()
        self.documents = [document for document in documents if not get_original_name(document.name)]
        self._copies = [document for document in documents if get_original_name(document.name)]

    @property
    def finished_documents(self) -> list[Document]:
        return [document for document in self.documents if document.state is DocumentState.FINISHED]

    @property
    def unfinished_documents(self) -> list[Document]:
        return [document for document in self.documents if document.state is not DocumentState.FINISHED]

    @property
    def orphaned_copies(self) -> list[Document]:
        """Finished copies whose original is missing or has another text, so that they cannot become gold."""
        text_digests = {document.text_digest for document in self.documents}
        finished_names = {document.name for document in self.finished_documents}
        return [
            copy
            for copy in self._copies
            if copy.state is DocumentState.FINISHED
            and copy.text_digest not in text_digests
            and get_original_name(copy.name) not in finished_names
        ]

    def read_record(self, document: Document) -> GoldRecord:
        """Read a document as gold. An unfinished one is read as if it were finished now."""
        files = self._finished_files.get(document.name) or read_document_files(self._collection, document)
        if files.is_exported_suggestion and files.settings.finished:
            raise InvalidFileError(Path(document.name), _EXPORTED_SUGGESTION_MESSAGE)
        return build_gold_record(files, self._coverage)

    def read_corpus(self) -> GoldCorpus:
        records, errors = [], []
        for document in self.finished_documents:
            try:
                records.append(self.read_record(document))
            except InvalidFileError as error:
                errors.append(InvalidFileError(Path(document.name), error.cause))
        gold = build_gold_corpus(records)
        gold.distinct_records.sort(key=lambda record: record.gold_digest)
        gold.file_errors, gold.unfinished_count = errors, len(self.unfinished_documents)
        return gold

    @cached_property
    def _coverage(self) -> AnnotationCoverage:
        return AnnotationCoverage.from_documents(list(self._finished_files.values()))

    @cached_property
    def _finished_files(self) -> dict[str, DocumentFiles]:
        files_by_name = {}
        for document in self.finished_documents:
            with suppress(InvalidFileError):
                files_by_name[document.name] = read_document_files(self._collection, document)
        return files_by_name


def read_document_files(collection: Collection, document: Document) -> DocumentFiles:
    """Read the files of `document`. Raises `InvalidFileError` if it has a problem or changed since inspection."""
    text_path, ann_path = collection.get_text_path(document.name), collection.get_ann_path(document.name)
    if document.problem:
        raise InvalidFileError(text_path, document.problem)
    with collection.lock_document(document.name):
        text, ann = read_utf8(text_path), read_ann(ann_path) if exists(ann_path) else AnnFile()
    if (compute_digest(text), compute_content_digest(ann)) != (document.text_digest, document.content_digest):
        raise InvalidFileError(ann_path, "it was being edited")
    parts, signature = find_document_parts(collection, document), FileSignature.from_path(ann_path)
    return DocumentFiles(
        name=document.name,
        text=text,
        ann=ann,
        settings=collection.get_directory_config(text_path.parent).settings,
        source_digest=parts[0].source_metadata.source if parts else compute_source_digest(text),
        part_id=get_unique_part_id(parts),
        manifest_entry=find_manifest_entry(text_path),
        finished_at=document.state_changed_at or (signature.mtime_ns / 1e9 if signature else 0),
        conf_path=collection.get_directory_config(text_path.parent).annotation_conf_path,
    )


def has_test_source(collection: Collection, files: DocumentFiles) -> bool:
    """Return whether any source with the text of `files` is in the test split.

    A grant may be a test document while its application, which has the same abstract, is not.
    """
    matching_parts = find_parts_by_text(collection.ledger, compute_digest(files.text))
    return any(map(is_test_source, [files.source_digest, *(part.source_metadata.source for part in matching_parts)]))


def find_document_parts(collection: Collection, document: Document) -> list[SourcePart]:
    return find_candidate_parts(collection, document.name, document.text_digest, document.part_id)
