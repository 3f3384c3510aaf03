"""A document's text, `.ann` file and settings, and whether it is finished."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from brat_assist.settings import Settings
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold.completeness import CustomTypeUsage
from brat_assist.standoff.gold.manifest import ManifestEntry
from brat_assist.standoff.layers import DETAILS_COMMENT_TYPE, DONE
from brat_assist.standoff.lines import CommentLine, SpanLine
from brat_assist.standoff.parsing import ParsedAnnotations, parse_annotations
from brat_assist.standoff.provenance import ProvenanceRecord, is_request_note, read_provenance
from brat_assist.standoff.split import compute_source_digest


@dataclass(frozen=True)
class DocumentFiles:
    """A text and its annotations, finished or not."""

    name: str
    text: str
    ann: AnnFile
    settings: Settings
    source_digest: str  # of the whole patent or abstract. It determines the split
    part_id: str = ""  # identifies it as one part of one imported record
    manifest_entry: ManifestEntry | None = None
    finished_at: float = 0  # a Unix time, or 0 if unknown
    conf_path: Path | None = None  # the `annotation.conf` that applies to it

    @cached_property
    def provenance(self) -> ProvenanceRecord | None:
        return read_provenance(self.ann)

    @cached_property
    def words_digest(self) -> str:
        """The source digest of this text alone, which can be a part of several sources."""
        return compute_source_digest(self.text)

    @cached_property
    def parsed(self) -> ParsedAnnotations:
        return parse_annotations(self.ann, self.settings.types)

    @cached_property
    def annotations(self) -> DocumentAnnotations:
        """The normalized annotations, under configured type names."""
        return self.parsed.annotations.normalize(self.text)

    @cached_property
    def internal_annotations(self) -> DocumentAnnotations:
        """Like `annotations`, under internal type names, which are the same in all directories."""
        return self.annotations.rename_types(self.settings.types.to_internal_name)

    @cached_property
    def custom_type_usage(self) -> CustomTypeUsage:
        """The input of `infer_complete_types` for this document, which must be finished."""
        settings = self.settings
        declaration = self.provenance or self.manifest_entry
        # Documents finished here form one batch per `annotation.conf`. Other gold forms one per directory.
        was_finished_here = self.provenance or (not settings.finished and is_finished(self.ann, settings))
        return CustomTypeUsage(
            self.name,
            self.conf_path if was_finished_here else self.directory,
            self.finished_at,
            len(self.text),
            [span.type for span in self.internal_annotations.custom_spans if settings.is_type_enabled(span.type)],
            declaration.custom_types if declaration else frozenset(),
        )

    @property
    def directory(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def has_suggestions(self) -> bool:
        """Whether the `.ann` file shows that anything was ever suggested in it."""
        if self.provenance:
            was_suggested = bool(self.provenance.suggested_layers or self.provenance.imported_from)
        else:
            was_suggested = any(note.type == DETAILS_COMMENT_TYPE for note in self.ann.find_all(CommentLine))
        return was_suggested or any(map(is_request_note, self.ann))

    @property
    def is_exported_suggestion(self) -> bool:
        """Whether it was exported unfinished and still has no `Done` mark. The setting `finished` is ignored."""
        was_unfinished = self.manifest_entry is not None and not self.manifest_entry.is_finished
        return was_unfinished and not is_finished(self.ann, Settings(types=self.settings.types))


def is_finished(ann: AnnFile, settings: Settings) -> bool:
    """Return whether `ann` has a `Done` mark, or `settings` declare its whole directory finished."""
    done_type = settings.types.to_configured_name(DONE)
    return settings.finished or any(span.type == done_type for span in ann.find_all(SpanLine))
