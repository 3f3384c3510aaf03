"""The base class of the gold and suggestion importers."""

from abc import ABC, abstractmethod
from dataclasses import replace

from brat_assist.collection.configuration import declare_types
from brat_assist.collection.database.pairs import find_present_by_text
from brat_assist.collection.database.parts import find_source_keys
from brat_assist.collection.disk.permissions import create_shared_directory, create_shared_files
from brat_assist.collection.documents import get_ann_name, get_original_name
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.importer import Importer, PartText, generate_source_keys
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.errors import UnsupportedInputError
from brat_assist.file_status import exists
from brat_assist.formats.labels.annotation_splitting import find_protected_ranges, split_annotations
from brat_assist.formats.labels.sanitizing import LabelSanitizer
from brat_assist.formats.records import TEXT, RecordLabels, SkippedInput, SourceRecord
from brat_assist.formats.splitting import split_into_parts
from brat_assist.standoff.alignment import realign_annotations
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.files import read_utf8
from brat_assist.standoff.layers import DETAILS_COMMENT_TYPE, DONE
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.source_index import SourceMetadata, SourcePart
from brat_assist.standoff.split import compute_source_digest


class LabelImporter(Importer, ABC):
    """Imports each record's text unchanged, and writes its `.ann` file before the text."""

    relaxes_schema = False  # whether to extend `annotation.conf` entries that forbid imported labels

    def __init__(self, collection: Collection) -> None:
        Reconciler(collection).refresh_documents()  # so that the database has every text
        super().__init__(collection)
        self._type_names = collection.get_directory_config(self._directory).settings.types
        self._namer = LabelSanitizer(self._get_reserved_names())
        self._imported_annotations: list[DocumentAnnotations] = []
        self._pending_anns: dict[str, str] = {}  # by the document's name
        self._seen_records: set[tuple[str, int]] = set()

    def add_record(self, record: SourceRecord) -> list[str]:
        labels = record.labels
        assert labels
        for cause in labels.skip_messages:
            self.import_item(SkippedInput(record.name, cause))
        if not record.text.strip("\ufeff").strip():
            self.import_item(SkippedInput(record.name, "it has no text", is_benign=True))
            return []
        annotations = labels.annotations
        if labels.has_builtin_names:
            annotations = annotations.rename_types(self._type_names.to_configured_name)
        annotations = self._namer.sanitize_annotations(annotations)
        identity = compute_digest(record.text), hash(annotations)
        if identity in self._seen_records:
            self.report.duplicate_count += 1
            return []
        try:
            names = self._add_labelled(record, replace(labels, annotations=annotations))
        except UnsupportedInputError as error:
            self.import_item(SkippedInput(record.name, str(error)))
            return []
        self._seen_records.add(identity)
        if names:
            self.report.label_count += len([*annotations, *annotations.chains])
            if annotations.spans:
                self._imported_annotations.append(annotations)
        return names

    def flush(self) -> None:
        if self._pending_anns:
            self._prepare_directory()
            files = (
                (get_ann_name(name).removeprefix(self._name_prefix), ann.encode())
                for name, ann in self._pending_anns.items()
            )
            create_shared_files(self._directory, files)
            self._pending_anns = {}
        super().flush()

    def finish_import(self) -> None:
        super().finish_import()
        directories = [self.collection.root / name for name in self.report.directories] or [self._directory]
        self.report.notices += (
            f"brat cannot store the name {old!r}, so it is {new}." for old, new in self._namer.changed_names.items()
        )
        self.report.notices += declare_types(
            self.collection, directories, self._imported_annotations, relax_constraints=self.relaxes_schema
        )

    @abstractmethod
    def _add_labelled(self, record: SourceRecord, labels: RecordLabels) -> list[str]:
        """Add `record`, and return the names of the changed documents. Raises `UnsupportedInputError`."""

    def _get_reserved_names(self) -> set[str]:
        return {self._type_names.to_configured_name(DONE), DETAILS_COMMENT_TYPE, "STATUS"}

    def _prepare_directory(self) -> None:
        create_shared_directory(self._directory)

    def _add_parts(
        self, record: SourceRecord, annotations: DocumentAnnotations
    ) -> list[tuple[SourcePart, str, DocumentAnnotations]]:
        """Queue a new source, and return each part with its text and annotations."""
        texts = split_into_parts(record.text, find_protected_ranges(annotations))
        source_digest = compute_source_digest(record.text)
        keys = generate_source_keys(record, source_digest)
        key = next(key for key in keys if not self._get_source_parts(key))
        self._add_new_source(
            SourceMetadata(key, source_digest, record.name),
            [PartText(TEXT, text, compute_digest(text)) for text in texts],
        )
        parts = (part for part, _ in self._pending_parts[key])
        return list(zip(parts, texts, split_annotations(annotations, texts), strict=True))

    def _find_existing_sources(self, text: str) -> list[list[str]]:
        """Return the names of the documents, in order, of each source that has the words of `text`."""
        source_digest = compute_source_digest(text)
        is_known = source_digest in self._known_source_digests
        keys = find_source_keys(self.collection.ledger, source_digest) if is_known else []
        groups = [list(map(self._find_document, self._get_source_parts(key))) for key in keys]
        groups += ([name] for name in self._find_documents(compute_digest(text)) if [name] not in groups)
        texts = ([self._read_text(name) for name in group] for group in groups)
        return [
            group
            for group, parts in zip(groups, texts, strict=True)
            if all(parts) and compute_source_digest("".join(filter(None, parts))) == source_digest
        ]

    def _find_documents(self, text_digest: str) -> list[str]:
        documents = find_present_by_text(self.collection.ledger, text_digest)
        return [document.name for document in documents if not get_original_name(document.name)]

    def _find_document(self, part: SourcePart) -> str:
        """Return the name that `part` has now, which differs from its own after a move."""
        names = self._find_documents(part.text_digest)
        return names[0] if names and part.name not in names else part.name

    def _read_annotations(self, names: list[str], text: str) -> DocumentAnnotations:
        """Return the normalized annotations of the consecutive documents `names`, with offsets in `text`."""
        parts, joined = [], ""
        for name in names:
            path = self.collection.get_ann_path(name)
            ann = AnnFile.parse(read_utf8(path) if exists(path) else "")
            parts.append(read_annotations(ann, self._type_names).shift_offsets(len(joined), joined.count("\n")))
            joined += self._read_text(name) or ""
        return realign_annotations(DocumentAnnotations.from_parts(parts).normalize(joined), joined, text)
