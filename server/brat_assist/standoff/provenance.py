"""The provenance record: a comment in an `.ann` file that lists what was suggested. No edit of a span removes it."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeGuard

from brat_assist.standoff.annfile import AnnFile, AnnFileLine
from brat_assist.standoff.layers import ALL_LAYERS, Layer
from brat_assist.standoff.lines import AnnotationLine, CommentLine, EquivalenceLine, get_line_id

# A record is a STATUS comment that targets itself. Earlier formats targeted sentence 1, which is an error in
# brat 1.3, and format 1 used a comment type on which brat's Note search crashes.
_COMMENT_TYPE, _FORMAT_1_COMMENT_TYPE = "STATUS", "AnnotationUnconfirmed"
_FORMAT_1_TARGET, _PROVENANCE_PREFIX = "sent:1", "brat-assist round "
REQUEST_NOTE_PREFIX = "Suggested on request: "
_PROVENANCE_PATTERN = re.compile(
    _PROVENANCE_PREFIX + r"(?P<round>\d{1,9})\. Layers: (?P<layers>[^.]*)\.(?: Not offered: (?P<skipped>[^.]*)\.)?"
    r"(?: Types: (?P<types>[^\s,]+(?:, [^\s,]+)*)\.)?"
    r" \[format [123], last id (?P<last_id>\d{1,18}), text (?P<text>\w+), content (?P<content>\w+)"
    r"(?:, part (?P<part>[\w-]+))?(?:, imported from (?P<origin>[\w.-]+))?\]"
)


class SkipReason(StrEnum):
    """Why a layer that the settings enable was not suggested. The values are stored in `.ann` files."""

    BLIND = "blind"
    TOO_LONG = "too long"
    DESCRIPTION = "a description"
    NOT_ENGLISH = "not English"
    ALREADY_ANNOTATED = "already annotated"


SkippedLayers = tuple[tuple[Layer, SkipReason], ...]


@dataclass(frozen=True)
class ProvenanceRecord:
    round: int
    suggested_layers: frozenset[Layer]
    skipped_layers: SkippedLayers
    last_id: int  # the highest id number ever allocated in this document
    text_digest: str  # of the text that the offsets refer to
    content_digest: str  # of the annotations that were published with this record
    part_id: str = ""  # identifies the text as one part of an imported source, even after a rename
    custom_types: frozenset[str] = frozenset()  # those that were suggested, by internal name
    imported_from: str = ""  # the name of the file that the suggestions were imported from, if any

    @property
    def is_blind(self) -> bool:
        return any(reason is SkipReason.BLIND for _, reason in self.skipped_layers)

    @property
    def annotated_layers(self) -> frozenset[Layer]:
        """The layers that the document is complete for once finished: suggested, or annotated manually."""
        manual_reasons = (SkipReason.BLIND, SkipReason.ALREADY_ANNOTATED)
        return self.suggested_layers | {layer for layer, reason in self.skipped_layers if reason in manual_reasons}

    @property
    def suggested_layers_text(self) -> str:
        return ", ".join(layer for layer in ALL_LAYERS if layer in self.suggested_layers) or "none"

    @property
    def summary(self) -> str:
        summary = f"Layers: {self.suggested_layers_text}."
        if self.skipped_layers:
            summary += f" Not offered: {format_skipped_layers(self.skipped_layers)}."
        return summary

    @property
    def model_round(self) -> int | None:
        """The round whose model made the suggestions. None if they were imported."""
        return None if self.imported_from else self.round

    def to_comment_line(self, id_number: int) -> CommentLine:
        digests = f"text {self.text_digest}, content {self.content_digest}"
        origin = f", imported from {self.imported_from}" if self.imported_from else ""
        metadata = f"[format 3, last id {self.last_id}, {digests}{_format_part_id(self.part_id)}{origin}]"
        types = f" Types: {', '.join(sorted(self.custom_types))}." if self.custom_types else ""
        return CommentLine(
            f"#{id_number}",
            _COMMENT_TYPE,
            f"#{id_number}",
            f"{_PROVENANCE_PREFIX}{self.round}. {self.summary}{types} {metadata}",
        )


def format_skipped_layers(skipped_layers: SkippedLayers) -> str:
    return ", ".join(f"{layer} ({reason})" for layer, reason in skipped_layers)


def read_provenance(ann: AnnFile) -> ProvenanceRecord | None:
    """Merge the provenance records of `ann`, which has one for each time that layers were added.

    The merged record has the earliest round, so that a newer model replaces every older suggestion.
    """
    records = [
        record
        for comment in ann.find_all(CommentLine)
        if is_provenance_line(comment) and (record := _parse_provenance(comment.text))
    ]
    if not records:
        return None
    layers = frozenset(layer for record in records for layer in record.suggested_layers)
    reasons = {layer: reason for record in records for layer, reason in record.skipped_layers if layer not in layers}
    return replace(
        records[-1],
        round=min(record.round for record in records),
        suggested_layers=layers,
        skipped_layers=tuple(reasons.items()),
        text_digest=records[0].text_digest,
        part_id=records[0].part_id,
        imported_from=records[0].imported_from,
        custom_types=frozenset(type for record in records for type in record.custom_types),
    )


def is_unmodified(ann: AnnFile) -> bool:
    """Return whether `ann` has exactly the annotations that were published."""
    record = read_provenance(ann)
    return record is not None and record.content_digest == compute_content_digest(ann)


def is_provenance_line(annotation: AnnotationLine) -> TypeGuard[CommentLine]:
    return _is_status_comment(annotation, _PROVENANCE_PREFIX)


def build_request_note(id_number: int, description: str) -> CommentLine:
    """Build a comment that records suggestions made on request.

    It is not a provenance record, because a finished document counts as complete for the layers of those.
    """
    return CommentLine(f"#{id_number}", _COMMENT_TYPE, f"#{id_number}", f"{REQUEST_NOTE_PREFIX}{description}.")


def is_request_note(annotation: AnnotationLine) -> TypeGuard[CommentLine]:
    return _is_status_comment(annotation, REQUEST_NOTE_PREFIX)


def migrate_provenance_lines(ann: AnnFile, part_id: str = "") -> str:
    """Return the content of `ann` with provenance records and request notes in format 3, and no other change."""

    def migrate_line(line: AnnFileLine) -> str:
        note = line.annotation
        if note is None or not (is_provenance_line(note) or is_request_note(note)):
            return line.raw_text
        retargeted = re.sub(
            r"(?<=\t)\S+ +\S+(?=\t)", lambda _: f"{_COMMENT_TYPE} {get_line_id(note)}", line.raw_text, count=1
        )
        return re.sub(
            r"\[format ([12]),([^\]]*)\]",
            lambda match: f"[format 3,{match[2]}{_format_part_id(part_id) if match[1] == '1' else ''}]",
            retargeted,
        )

    return "".join(map(migrate_line, ann.lines))


def update_content_digest(ann: AnnFile) -> str:
    """Return the content of `ann` with its last provenance record updated, so that `is_unmodified` holds."""
    last_record_line = [line for line in ann.lines if line.annotation and is_provenance_line(line.annotation)][-1]
    updated_text = re.sub(r"(, content )\w+", rf"\g<1>{compute_content_digest(ann)}", last_record_line.raw_text)
    return "".join(updated_text if line is last_record_line else line.raw_text for line in ann.lines)


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def compute_content_digest(annotations: Iterable[AnnotationLine]) -> str:
    """Return a digest of `annotations` that does not change when brat reorders or reformats the file."""
    lines = (line for line in annotations if not is_provenance_line(line))
    return compute_digest("\n".join(sorted(str(_normalize_for_digest(line)).rstrip() for line in lines)))


def _format_part_id(part_id: str) -> str:
    return f", part {part_id}" if part_id else ""


def _normalize_for_digest(annotation: AnnotationLine) -> AnnotationLine:
    if isinstance(annotation, EquivalenceLine):
        return replace(annotation, members=tuple(sorted(annotation.members)))
    if is_request_note(annotation):  # stored digests were computed from notes in format 1
        return replace(annotation, type=_FORMAT_1_COMMENT_TYPE, target=_FORMAT_1_TARGET)
    return annotation


def _is_status_comment(annotation: AnnotationLine, prefix: str) -> bool:
    has_prefix = isinstance(annotation, CommentLine) and annotation.text.startswith(prefix)
    return has_prefix and annotation.type in (_COMMENT_TYPE, _FORMAT_1_COMMENT_TYPE)


def _parse_provenance(text: str) -> ProvenanceRecord | None:
    if not (match := _PROVENANCE_PATTERN.match(text)):
        return None
    layers = frozenset(layer for layer in ALL_LAYERS if layer in match["layers"].split(", "))
    skipped_items = (match["skipped"] or "").split(", ")
    skipped_layers = tuple(
        (layer, reason) for layer in ALL_LAYERS for reason in SkipReason if f"{layer} ({reason})" in skipped_items
    )
    return ProvenanceRecord(
        int(match["round"]),
        layers,
        skipped_layers,
        int(match["last_id"]),
        match["text"],
        match["content"],
        match["part"] or "",
        frozenset(match["types"].split(", ") if match["types"] else ()),
        match["origin"] or "",
    )
