"""Imports labelled records as unreviewed suggestions."""

from dataclasses import replace

from brat_assist.collection.documents import Document, DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.file_names import sanitize_file_name
from brat_assist.collection.importing.label_importer import LabelImporter
from brat_assist.collection.reconcile import publishing
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.labels.annotation_splitting import split_annotations
from brat_assist.formats.records import RecordLabels, SourceRecord
from brat_assist.standoff.alignment import realign_annotations
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import DocumentAnnotations, Event, Note, get_anchor
from brat_assist.standoff.layers import CONFIDENCE, DETAILS_COMMENT_TYPE, get_layers_for_types
from brat_assist.standoff.provenance import ProvenanceRecord, compute_content_digest, compute_digest
from brat_assist.standoff.rendering import FIRST_SUGGESTION_ID, find_max_id, render_imported_suggestions
from brat_assist.standoff.split import compute_source_digest


class SuggestionImporter(LabelImporter):
    """Suggestions for a text that the collection already has replace the unedited ones in its documents."""

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection)
        self._source_digests: set[str] = set()  # of this import
        self._trigger_types = collection.get_directory_config(self._directory).settings.schema.trigger_types

    def _get_reserved_names(self) -> set[str]:
        return {*super()._get_reserved_names(), self._type_names.to_configured_name(CONFIDENCE)}

    def _add_labelled(self, record: SourceRecord, labels: RecordLabels) -> list[str]:
        if (source_digest := compute_source_digest(record.text)) in self._source_digests:
            raise UnsupportedInputError("an earlier record of this import has its text, with other labels")
        self._source_digests.add(source_digest)
        # Stored as a note, a probability follows its span through splitting and realignment.
        renamed = self._namer.changed_names
        notes = (
            Note(DETAILS_COMMENT_TYPE, replace(span, type=renamed.get(span.type, span.type)), str(probability))
            for span, probability in labels.probabilities.items()
        )
        annotations = DocumentAnnotations.from_annotations([*labels.annotations, *notes], labels.annotations.links)
        if groups := self._find_existing_sources(record.text):
            return [name for names in groups for name in self._replace_suggestions(names, record.text, annotations)]
        parts = self._add_parts(record, annotations)
        for part, text, part_annotations in parts:
            self._pending_anns[part.name] = self._render_ann(part_annotations, text, FIRST_SUGGESTION_ID, part.id)
        return [part.name for part, _, _ in parts]

    def _replace_suggestions(self, names: list[str], text: str, annotations: DocumentAnnotations) -> list[str]:
        collection, texts = self.collection, [self._read_text(name) or "" for name in names]
        normalized = annotations.normalize(text)
        documents = [collection.ledger.get_document(name) or Document(name) for name in names]
        if self._read_annotations(names, text) == _remove_probabilities(normalized) and all(
            document.state is not DocumentState.NEW for document in documents
        ):
            self.report.duplicate_count += 1
            return []
        for document in documents:
            if document.state.has_annotator_work or document.is_blind or document.problem:
                cause = document.problem or ("it is blind" if document.is_blind else "someone has worked on it")
                raise UnsupportedInputError(f"{document.name} has its text, and gets no suggestions: {cause}")
        parts = split_annotations(realign_annotations(normalized, text, "".join(texts)), texts)
        for document, part_text, part_annotations in zip(documents, texts, parts, strict=True):
            with collection.lock_document(document.name):
                content = self._render_ann(
                    part_annotations,
                    part_text,
                    publishing.compute_next_id(collection, document.name, AnnFile()),
                    document.part_id,
                )
                if not (
                    publishing.remove_unedited_ann(collection, document.name)
                    and publishing.append_lines(collection, document.name, None, content)
                ):
                    raise UnsupportedInputError(f"someone has just begun on {document.name}")
                publishing.record_untouched(collection, document.name, AnnFile.parse(content))
        self.report.add_source(names)
        return names

    def _render_ann(self, annotations: DocumentAnnotations, text: str, provenance_id: int, part_id: str) -> str:
        probabilities = {
            get_anchor(note): float(note.text) for note in annotations.notes if note.type == DETAILS_COMMENT_TYPE
        }
        labels = _remove_probabilities(annotations)
        # brat draws a span of an event type only if it has an event.
        triggers = {
            span for span in labels.spans if self._type_names.to_internal_name(span.type) in self._trigger_types
        }
        events = map(Event, triggers.difference(event.trigger for event in labels.events))
        labels = DocumentAnnotations.from_annotations([*labels, *events], labels.links)
        lines = render_imported_suggestions(labels, probabilities, text, self._type_names, provenance_id + 1)
        internal = self._type_names.to_internal_types(labels)
        custom_types = frozenset(span.type for span in internal.custom_spans)
        last_id = max(provenance_id, find_max_id(AnnFile.from_annotations(lines)))
        origin = sanitize_file_name(self.file_name)
        provenance = ProvenanceRecord(
            0,
            get_layers_for_types(internal.types),
            (),
            last_id,
            compute_digest(text),
            compute_content_digest(lines),
            part_id,
            custom_types,
            origin,
        )
        return str(AnnFile.from_annotations([*lines, provenance.to_comment_line(provenance_id)]))


def _remove_probabilities(annotations: DocumentAnnotations) -> DocumentAnnotations:
    return replace(annotations, notes=tuple(note for note in annotations.notes if note.type != DETAILS_COMMENT_TYPE))
