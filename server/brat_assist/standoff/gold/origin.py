"""Where a document's labels came from, which says how far a score on it is biased."""

from collections.abc import Iterable
from enum import StrEnum

from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.gold.document_files import DocumentFiles
from brat_assist.standoff.lines import SpanLine
from brat_assist.standoff.rendering import FIRST_SUGGESTION_ID


class LabelOrigin(StrEnum):
    """Where a document's labels came from, ordered by how much they bias a model's score."""

    BLIND = "blind"  # annotated here, without suggestions
    EXTERNAL = "outside"  # annotated elsewhere
    ASSISTED = "assisted"  # annotators tend to accept suggestions
    PRETRAINING_DATA = "seen by the starter"  # the scored model was trained on it

    @classmethod
    def get_most_biased(cls, origins: Iterable[LabelOrigin]) -> LabelOrigin:
        return max(origins, key=list(cls).index)


def infer_label_origin(files: DocumentFiles) -> LabelOrigin:
    """Infer the origin of a document's labels from its provenance record, manifest entry or span ids."""
    if files.has_suggestions:
        return LabelOrigin.ASSISTED
    if files.provenance:
        return LabelOrigin.BLIND if files.provenance.is_blind else LabelOrigin.EXTERNAL
    if files.manifest_entry and files.manifest_entry.origin in list(LabelOrigin):
        return LabelOrigin(files.manifest_entry.origin)
    return LabelOrigin.ASSISTED if has_assisted_ids(files.ann) else LabelOrigin.EXTERNAL


def get_first_id(*, is_assisted: bool) -> int:
    """Return the number from which to serialize gold, so that `has_assisted_ids` recognizes its origin."""
    return FIRST_SUGGESTION_ID + 1 if is_assisted else 1


def has_assisted_ids(ann: AnnFile) -> bool:
    """Return whether the span ids start where an export starts assisted ones, which needs no manifest.

    The review panel's ids start one lower, at `FIRST_SUGGESTION_ID`.
    """
    ids = {span.id for span in ann.find_all(SpanLine)}
    return f"T{FIRST_SUGGESTION_ID + 1}" in ids and ids.isdisjoint(("T1", f"T{FIRST_SUGGESTION_ID}"))
