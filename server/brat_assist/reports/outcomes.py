"""The review outcomes of suggestions. A remaining suggestion counts as accepted only in a finished document."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from brat_assist.collection.database import Publication
from brat_assist.scoring.spans import find_near_misses
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.layers import list_span_types
from brat_assist.standoff.parsing import parse_annotations
from brat_assist.standoff.provenance import read_provenance
from brat_assist.standoff.type_names import TypeNames


class ReviewOutcome(StrEnum):
    ACCEPTED = "kept"
    BOUNDARIES_CORRECTED = "edges fixed"
    DELETED = "deleted"
    ADDED = "added by hand"


@dataclass(frozen=True)
class SpanOutcome:
    round: int | None  # None for imported suggestions
    type: str
    confidence: str | None  # None for a span that was added by hand
    outcome: ReviewOutcome


def classify_outcomes(
    publication: Publication, final_annotations: DocumentAnnotations, text: str, type_names: TypeNames
) -> Iterator[SpanOutcome]:
    """Yield the outcome of each suggestion in `publication`, and of each span that was added by hand.

    Spans are matched by offsets, because brat reuses ids and moves spans.
    """
    published = AnnFile.parse(publication.lines)
    provenance, parsed = read_provenance(published), parse_annotations(published, type_names)
    confidences = {span.normalize(text): parsed.confidences.get(span) for span in parsed.annotations.spans}
    if provenance is None:
        return
    for type in list_span_types(provenance.suggested_layers, provenance.custom_types):
        configured_name = type_names.to_configured_name(type)
        suggested = {span for span in confidences if span.type == configured_name}
        final = set(final_annotations.get_spans(configured_name))
        corrected = {span for _, span in find_near_misses(final - suggested, suggested - final)}
        for span in suggested:
            if span in final:
                outcome = ReviewOutcome.ACCEPTED
            elif span in corrected:
                outcome = ReviewOutcome.BOUNDARIES_CORRECTED
            else:
                outcome = ReviewOutcome.DELETED
            yield SpanOutcome(provenance.model_round, type, confidences[span], outcome)
        for _ in range(len(final - suggested) - len(corrected)):
            yield SpanOutcome(provenance.model_round, type, None, ReviewOutcome.ADDED)


def compute_accepted_percent(counts: Mapping[ReviewOutcome, float]) -> float | None:
    """Return the percentage of suggestions that were accepted unchanged, or None if there were none."""
    suggested_count = sum(counts.values()) - counts[ReviewOutcome.ADDED]
    return 100 * counts[ReviewOutcome.ACCEPTED] / suggested_count if suggested_count else None
