"""The JSON state that the review panel gets each time a document is rendered. Types have internal names."""

from collections import Counter
from dataclasses import asdict

from brat_assist.pipeline.works import find_works
from brat_assist.review.commands.repeats import find_repetitions
from brat_assist.review.editor import Editor
from brat_assist.review.guideline_checks import find_guideline_warnings
from brat_assist.review.notices import Notice
from brat_assist.review.snapshot import DocumentSnapshot
from brat_assist.review.suggestion_details import list_alternative_boundaries
from brat_assist.review.tokens import find_token_boundaries
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span
from brat_assist.standoff.layers import BUILTIN_TYPES, SAME_WORK
from brat_assist.standoff.provenance import ProvenanceRecord
from brat_assist.standoff.rendering import parse_probability

_DISPLAYED_WORK_FIELDS = (
    "first_author",
    "year",
    "venue",
    "volume",
    "issue",
    "pages",
    "title",
    "doi",
    "arxiv",
    "number",
    "kind",
)


def build_panel_state(editor: Editor, snapshot: DocumentSnapshot, notice: Notice | None) -> dict[str, object]:
    annotations, warnings = snapshot.annotations, find_guideline_warnings(snapshot)
    repeat_keys = {id: (span.type, snapshot.get_normalized_text(span)) for id, span in annotations.spans.items()}
    unreviewed_counts = Counter(repeat_keys[id] for id, span in annotations.spans.items() if span.confidence)
    works = _list_work_fields(snapshot)
    spans = [
        {
            "id": span.id,
            "type": span.type,
            "family": span.family,
            "events": span.event_ids,
            "start": span.start,
            "end": span.end,
            "words": snapshot.get_span_text(span),
            "confidence": span.confidence,
            "probability": parse_probability(span.details),
            "otherEdges": len(list_alternative_boundaries(span)),
            "likeIt": unreviewed_counts[repeat_keys[span.id]] - bool(span.confidence),
            "warning": warnings.get(span.id),
            "works": works.get(span.id, []),
        }
        for span in annotations.spans.values()
    ]
    span_types = {*snapshot.custom_types, *(span.type for span in annotations.spans.values())}
    chain_numbers, tokens = editor.get_chain_numbers(snapshot), find_token_boundaries(snapshot.text)
    return {
        "version": snapshot.version,
        "names": {type: snapshot.settings.types.to_configured_name(type) for type in (*BUILTIN_TYPES, *span_types)},
        "entityTypes": snapshot.custom_types,
        "spans": spans,
        "chains": [
            {"number": chain_numbers[chain[0].id], "members": [span.id for span in chain]}
            for chain in annotations.chains
        ],
        "tokens": {"starts": tokens.starts, "ends": tokens.ends},
        "finished": snapshot.is_finished,
        "offered": _describe_provenance(snapshot.provenance) if snapshot.provenance else "",
        "notice": notice and asdict(notice),
        "canUndo": editor.history.has_steps(undone=False),
        "canRedo": editor.history.has_steps(undone=True),
    }


def _describe_provenance(provenance: ProvenanceRecord) -> str:
    return (
        f"Imported from {provenance.imported_from}. {provenance.summary}"
        if provenance.imported_from
        else provenance.summary
    )


def _list_work_fields(snapshot: DocumentSnapshot) -> dict[str, list[list[tuple[str, str]]]]:
    """Return the works of each citation by span id, each work as (name, value) pairs of its non-empty fields."""
    spans = {id: Span(span.start, span.end, span.type) for id, span in snapshot.annotations.spans.items()}
    chains = (Chain(SAME_WORK, tuple(spans[span.id] for span in chain)) for chain in snapshot.annotations.chains)
    works = find_works(snapshot.text, DocumentAnnotations(tuple(spans.values()), tuple(chains)))
    return {
        id: [
            [(name, value) for name in _DISPLAYED_WORK_FIELDS if (value := getattr(work, name))] for work in works[span]
        ]
        for id, span in spans.items()
        if span in works
    }


def build_repeat_preview(editor: Editor, span_id: str | None) -> dict[str, object] | None:
    """Return the ranges that `repeat` would mark or correct for the reviewed span `span_id`, or None."""
    snapshot = editor.read_snapshot()
    span = snapshot.annotations.spans.get(span_id or "")
    if not span or span.confidence:
        return None
    repetitions = find_repetitions(snapshot, span, editor.read_rejected_spans())
    if not repetitions:
        return None
    ranges = [(repetition.fragments[0][0], repetition.fragments[-1][1]) for repetition in repetitions]
    return {"span": span_id, "corrects": repetitions[0].suggestion_id is not None, "places": ranges}
