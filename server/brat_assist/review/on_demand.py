"""Suggestions that a user requests for a selection or a whole document, added to the existing annotations."""

import itertools
import time
from dataclasses import dataclass, replace

from brat_assist.collection.database import Publication
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import find_part
from brat_assist.collection.reconcile import publishing
from brat_assist.collection.reconcile.planning import find_skipped_layers
from brat_assist.file_status import exists
from brat_assist.pipeline.requests import SuggestionRequest, SuggestionResponse
from brat_assist.plurals import format_count
from brat_assist.review.editable import SpanFamily
from brat_assist.review.notices import BLIND_MESSAGE, is_blind_document
from brat_assist.review.previous_suggestions import PreviousSuggestions, build_request_line
from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.chain_links import build_link_lines
from brat_assist.standoff.document import Chain, Span
from brat_assist.standoff.layers import MENTION, Layer, get_layers_for_types
from brat_assist.standoff.lines import AnnotationLine, RelationLine, SpanLine
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import ProvenanceRecord, SkipReason, compute_content_digest, format_skipped_layers
from brat_assist.standoff.rendering import render_suggestions
from brat_assist.standoff.suggestions import Suggestions

_CONTEXT_LENGTH = 250  # characters before and after a selection that the model gets to predict its type


@dataclass(frozen=True)
class OnDemandRequest:
    request: SuggestionRequest
    round: int
    start: int
    is_too_long_for_coreference: bool
    custom_types: frozenset[str]

    @property
    def end(self) -> int:
        return self.start + len(self.request.text)


def build_on_demand_request(
    collection: Collection, name: str, snapshot: DocumentSnapshot, selection: tuple[int, int] | None
) -> OnDemandRequest:
    """Build the request for `selection`, or the whole text. The slow suggesters can then run it without the lock."""
    settings = snapshot.settings
    if is_blind_document(collection, name, snapshot):
        raise CommandError(BLIND_MESSAGE)
    if snapshot.is_finished:
        raise CommandError("This document is finished. Reopen it first.")
    snapshot.check_integrity()
    start, end = selection or (0, len(snapshot.text))
    part = None if selection else find_part(collection, name, snapshot.text_digest)
    skipped_layers = find_skipped_layers(settings.layers, snapshot.text[start:end], part, settings)
    serving = collection.rounds.serving()
    layers, custom_types = serving.select_layers(settings, settings.layers.difference(skipped_layers))
    config = collection.get_directory_config(collection.get_text_path(name).parent)
    if error := config.error or config.describe_undeclared_types(layers):
        raise CommandError(f"{error}.")
    existing = settings.types.to_internal_types(snapshot.parsed.annotations)
    existing = existing.filter_spans(lambda span: start <= span.start and span.end <= end).shift_offsets(-start, 0)
    request = SuggestionRequest(snapshot.text[start:end], layers, serving.models, settings.resources, existing)
    return OnDemandRequest(request, serving.round, start, bool(skipped_layers), custom_types)


def build_type_request(
    collection: Collection, name: str, snapshot: DocumentSnapshot, selection: tuple[int, int]
) -> tuple[SuggestionRequest, Span] | None:
    """Return the request that ranks custom types for `selection`, or None if no ranking is needed or allowed."""
    serving = collection.rounds.serving()
    start, end = selection
    spans = snapshot.annotations.spans.values()
    if any(span.family is SpanFamily.CUSTOM and span.get_overlap_length(start, end) for span in spans):
        return None
    if len(snapshot.custom_types) < 2 or not serving.custom_types or end - start > _CONTEXT_LENGTH:
        return None
    if is_blind_document(collection, name, snapshot):
        return None
    context_start = max(start - _CONTEXT_LENGTH, 0)
    request = SuggestionRequest(
        snapshot.text[context_start : end + _CONTEXT_LENGTH],
        frozenset({Layer.ENTITIES}),
        serving.models,
        snapshot.settings.resources,
    )
    return request, Span(start - context_start, end - context_start, "")


def add_suggestions(
    collection: Collection,
    name: str,
    snapshot: DocumentSnapshot,
    on_demand: OnDemandRequest,
    response: SuggestionResponse,
) -> str:
    """Publish the new suggestions in `response`, and return a summary. Call it under the document's lock."""
    suggestions = response.suggestions.map_spans(
        lambda span: Span(span.start + on_demand.start, span.end + on_demand.start, span.type)
    )
    schema = snapshot.settings.schema
    suggestions = schema.filter_suggestions(suggestions, on_demand.custom_types)
    previous = PreviousSuggestions.from_publications(
        snapshot, publishing.list_active_publications(collection, name, snapshot.ann)
    )
    new_suggestions, anchored_chains = _select_new_suggestions(snapshot, suggestions, previous)
    if new_suggestions.spans:
        # The provenance record gets this id number, the request line the next, and the spans those after it.
        number = publishing.compute_next_id(collection, name, snapshot.ann)
        lines = render_suggestions(
            new_suggestions, snapshot.text, snapshot.settings.types, number + 2, schema.trigger_types
        )
        lines += _build_anchor_links(snapshot, lines, anchored_chains, number + 2)
        last_id = number + 1 + len(new_suggestions.spans)
        lines.append(build_request_line(number + 1, response.layers, on_demand.start, on_demand.end))
        lines_digest = compute_content_digest(lines)
        if provenance := _build_provenance(snapshot, on_demand, response, last_id, lines_digest):
            lines.append(provenance.to_comment_line(number))
        content = str(AnnFile.from_annotations(lines))
        expected_ann = snapshot.ann if exists(collection.get_ann_path(name)) else None
        if not publishing.append_lines(collection, name, expected_ann, content):
            raise CommandError("Someone is saving this document. Try again.")
        publication = Publication(time.time(), on_demand.round, "append", last_id, content)
        collection.ledger.record_publication(name, publication, replace_earlier=snapshot.ann.is_empty)
        summary = f"Added {format_count(len(new_suggestions.spans), 'suggestion')}."
    elif suggestions.spans:
        summary = "Nothing new to suggest: all that the models find is marked, or was rejected."
    else:
        summary = "The models find nothing to suggest."
    if response.skipped_layers:
        summary += f" Not offered: {format_skipped_layers(response.skipped_layers)}."
    if on_demand.is_too_long_for_coreference:
        summary += " For chains of mentions, Ctrl-drag over a shorter passage and press S."
    return summary


def _select_new_suggestions(
    snapshot: DocumentSnapshot, suggestions: Suggestions, previous: PreviousSuggestions
) -> tuple[Suggestions, list[tuple[Chain, str]]]:
    """Return the new suggestions, and the chains that extend an existing span, each with the id of that span.

    Existing spans are never linked to each other, because a user may have unlinked them.
    """
    existing_ids = {Span(span.start, span.end, span.type): span.id for span in snapshot.annotations.spans.values()}
    new_spans = {suggestion.span for suggestion in suggestions.spans if not previous.is_excluded(suggestion.span)}
    chains, anchored_chains = [], []
    chained_spans: set[Span] = set()
    for chain in suggestions.chains:
        new_chain = replace(chain, spans=tuple(span for span in chain.spans if span in new_spans))
        anchor_id = next((existing_ids[span] for span in chain.spans if span in existing_ids), None)
        if new_chain.spans and anchor_id:
            anchored_chains.append((new_chain, anchor_id))
        elif len(new_chain.spans) > 1:
            chains.append(new_chain)
        else:
            continue
        chained_spans.update(new_chain.spans)
    selected = (
        suggestion
        for suggestion in suggestions.spans
        if suggestion.span in new_spans and (suggestion.span.type != MENTION or suggestion.span in chained_spans)
    )
    return Suggestions(tuple(selected), tuple(chains)), anchored_chains


def _build_anchor_links(
    snapshot: DocumentSnapshot, lines: list[AnnotationLine], anchored_chains: list[tuple[Chain, str]], first_id: int
) -> list[AnnotationLine]:
    type_names = snapshot.settings.types
    ids = {
        Span(line.start, line.end, type_names.to_internal_name(line.type)): line.id
        for line in lines
        if isinstance(line, SpanLine)
    }
    numbers = itertools.count(first_id + sum(isinstance(line, RelationLine) for line in lines))
    links = []
    for chain, anchor_id in anchored_chains:
        members = [
            (snapshot.annotations.spans[anchor_id].start, anchor_id),
            *((span.start, ids[span]) for span in chain.spans),
        ]
        links += build_link_lines(
            type_names.to_configured_name(chain.type), [id for _, id in sorted(members)], type_names, numbers
        )
    return links


def _build_provenance(
    snapshot: DocumentSnapshot,
    on_demand: OnDemandRequest,
    response: SuggestionResponse,
    last_id: int,
    lines_digest: str,
) -> ProvenanceRecord | None:
    """Return the provenance record of the layers first suggested for the whole document, or None."""
    previous = snapshot.provenance
    annotated_layers = previous.annotated_layers if previous else frozenset()
    layers = response.layers - (previous.suggested_layers if previous else frozenset())
    new_types = on_demand.custom_types - (previous.custom_types if previous else frozenset())
    layers |= get_layers_for_types(new_types)
    if not layers or on_demand.request.text != snapshot.text:
        return None
    type_names = snapshot.settings.types
    existing = read_annotations(snapshot.ann, type_names).rename_types(type_names.to_builtin_name)
    manual_layers = get_layers_for_types(existing.types) - layers - annotated_layers
    skipped_layers = tuple((layer, SkipReason.ALREADY_ANNOTATED) for layer in sorted(manual_layers))
    return ProvenanceRecord(
        on_demand.round, layers, skipped_layers, last_id, snapshot.text_digest, lines_digest, custom_types=new_types
    )
