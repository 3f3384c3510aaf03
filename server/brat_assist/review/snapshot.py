"""An immutable snapshot of a document's text and annotations, and the errors that commands raise."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache

from brat_assist.collection.folder import Collection
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.review import tokens
from brat_assist.review.ann_diff import StatementIndex, index_statements
from brat_assist.review.editable import EditableDocument, EditableSpan
from brat_assist.settings import Settings
from brat_assist.standoff.annfile import AnnFile, AnnFileLine
from brat_assist.standoff.files import read_utf8
from brat_assist.standoff.integrity import find_offset_error, find_syntax_error
from brat_assist.standoff.layers import DONE, Layer
from brat_assist.standoff.lines import AnnotationLine, SpanLine
from brat_assist.standoff.parsing import ParsedAnnotations, parse_annotations
from brat_assist.standoff.provenance import ProvenanceRecord, compute_digest, read_provenance
from brat_assist.standoff.validation import SchemaViolation, find_violations

_MAX_QUOTE_LENGTH = 50  # characters


class CommandError(AssistError):
    """A command was refused and changed nothing. The message is shown to the annotator."""


class NothingToDoError(CommandError):
    """A command has nothing to act on, so the panel need not discard the keys queued after it."""


@dataclass(frozen=True)
class DocumentSnapshot:
    text: str
    ann_content: str
    settings: Settings

    @classmethod
    def from_disk(cls, collection: Collection, name: str) -> DocumentSnapshot:
        """Read a document from disk. Call it under the document's lock."""
        text_path, ann_path = collection.get_text_path(name), collection.get_ann_path(name)
        content = read_utf8(ann_path) if exists(ann_path) else ""
        return _build_snapshot(
            read_utf8(text_path), content, collection.get_directory_config(text_path.parent).settings
        )

    @cached_property
    def text_digest(self) -> str:
        return compute_digest(self.text)

    @cached_property
    def version(self) -> str:
        """A digest of the text and the annotations. It ignores formatting, which brat can change on a read."""
        return self.text_digest + compute_digest("\n".join(sorted(self.statements)))

    def has_same_text(self, version: str) -> bool:
        return version.startswith(self.text_digest)

    @cached_property
    def ann(self) -> AnnFile:
        """The parsed `.ann` file. Lines that an edit left unchanged are not parsed again."""
        sources = self.ann_content.splitlines(keepends=True)
        lines = tuple(AnnFileLine(number, source, _parse_line(source)) for number, source in enumerate(sources, 1))
        return AnnFile(lines) if all(line.annotation for line in lines) else AnnFile.parse(self.ann_content)

    @cached_property
    def statements(self) -> StatementIndex:
        return index_statements(self.ann)

    def with_ann_content(self, ann_content: str) -> DocumentSnapshot:
        return _build_snapshot(self.text, ann_content, self.settings)

    @cached_property
    def parsed(self) -> ParsedAnnotations:
        return parse_annotations(self.ann, self.settings.types)

    @cached_property
    def annotations(self) -> EditableDocument:
        return EditableDocument.from_ann(self.ann, self.parsed, self.settings.types, self.custom_types)

    @cached_property
    def violations(self) -> Counter[SchemaViolation]:
        return find_violations(self.parsed.annotations, self.settings.schema, self.settings.types)

    def check_schema(self, before: DocumentSnapshot) -> None:
        """Raise `CommandError` if this snapshot has a schema violation that `before` does not have."""
        if self.violations and (new_violations := self.violations - before.violations):
            raise CommandError(f"That would break annotation.conf: {next(iter(new_violations)).message}.")

    @cached_property
    def custom_types(self) -> list[str]:
        """The custom types that the panel can mark in this document."""
        if Layer.ENTITIES not in self.settings.layers:
            return []
        return self.settings.filter_custom_types(self.settings.schema.custom_types or ())

    @cached_property
    def provenance(self) -> ProvenanceRecord | None:
        return read_provenance(self.ann)

    @cached_property
    def done_marks(self) -> list[SpanLine]:
        done_type = self.settings.types.to_configured_name(DONE)
        return [span for span in self.ann.find_all(SpanLine) if span.type == done_type]

    @property
    def is_finished(self) -> bool:
        return self.settings.finished or bool(self.done_marks)

    @cached_property
    def integrity_error(self) -> str | None:
        """The reason why the document cannot be edited safely, or None."""
        offset_error = find_offset_error(self.ann, self.text)
        if offset_error or (self.provenance and self.provenance.text_digest != self.text_digest):
            detail = f" ({offset_error})" if offset_error else ""
            return (
                f"The text has changed since it was annotated{detail}, so spans may "
                "lie on the wrong words. Ask your lead to restore the text."
            )
        if syntax_error := find_syntax_error(self.ann):
            return f"This document's .ann file is damaged: {syntax_error}. Ask your lead to restore it."
        return None

    def check_integrity(self) -> None:
        if self.integrity_error:
            raise CommandError(self.integrity_error)

    def get_span_text(self, span: EditableSpan) -> str:
        return " ".join(self.text[start:end] for start, end in span.fragments)

    def get_normalized_text(self, span: EditableSpan) -> str:
        """Return the span's text for matching repetitions, with whitespace collapsed and a lowercase first letter."""
        return tokens.normalize_span_text(self.get_span_text(span))

    def quote_span(self, span: EditableSpan) -> str:
        """Return the span's text in quotes for a message, with the middle of a long text elided."""
        text = " ".join(self.get_span_text(span).split())
        if len(text) <= _MAX_QUOTE_LENGTH:
            return f"“{text}”"
        half = _MAX_QUOTE_LENGTH // 2
        return f"“{text[:half].rstrip()} … {text[-half:].lstrip()}”"


@lru_cache(maxsize=16)
def _build_snapshot(text: str, ann_content: str, settings: Settings) -> DocumentSnapshot:
    """Return a cached snapshot, so that an unchanged document is not parsed again."""
    return DocumentSnapshot(text, ann_content, settings)


@lru_cache(maxsize=100_000)
def _parse_line(source: str) -> AnnotationLine | None:
    return next(iter(AnnFile.parse(source)), None)
