"""Compares a model's suggestions with a team's finished documents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from brat_assist.citations.fine_tuning.conventions import Conventions
from brat_assist.citations.fine_tuning.labelling import LABELLING, as_link
from brat_assist.citations.model import CitationModel
from brat_assist.citations.training.gold_repair import replace_spans
from brat_assist.nlp.labelling import ReviewedSpan, find_closest_overlap
from brat_assist.scoring.spans import find_near_misses
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import SAME_WORK, Layer, get_builtin_types
from brat_assist.standoff.suggestions import Suggestion, Suggestions

SuggestFunction = Callable[[str, frozenset[Layer]], Suggestions]


@dataclass(frozen=True)
class ReviewedDocument:
    """A finished document, the model's suggestions for it, and which suggested links the team accepted."""

    document: GoldDocument
    suggested: dict[Span, Suggestion]
    links: list[ReviewedSpan]

    def match_spans(self) -> list[ReviewedSpan]:
        """Pair each suggested span with the closest gold span that overlaps it, if any."""
        types = {span.type for span in self.suggested}
        gold_spans = {type: self.document.annotations.get_spans(type) for type in types}
        return [(span, find_closest_overlap(gold_spans[span.type], span)) for span in self.suggested]

    def find_corrections(self) -> dict[Span, Span]:
        """Map each suggested span that was accepted, or whose boundaries were corrected, to its gold span."""
        gold_spans = set(self.document.annotations.spans)
        accepted = {span: span for span in self.suggested if span in gold_spans}
        near_misses = find_near_misses(gold_spans - accepted.keys(), self.suggested.keys() - gold_spans)
        return accepted | {span: gold_span for gold_span, span in near_misses if span.type == gold_span.type}

    def undo_conventions(self, conventions: Conventions, rejected_categories: Sequence[str]) -> GoldDocument:
        """Return the gold with `conventions` undone and the spans in `rejected_categories` restored."""
        text = self.document.text
        suggested = {
            gold_span: (span, *self.suggested[span].alternatives) for span, gold_span in self.find_corrections().items()
        }
        gold_spans = self.document.annotations.spans
        spans = [conventions.undo_moves(text, span, suggested.get(span, ())) for span in gold_spans]
        deleted = (span for span, gold_span in self.match_spans() if not gold_span)
        spans += [span for span in deleted if LABELLING.is_rejected(text, span, rejected_categories)]
        return replace_spans(self.document, sorted(spans))


def get_annotated_types(model: CitationModel, document: GoldDocument) -> set[str]:
    """Return the types of `model` that `document` was annotated for."""
    return get_builtin_types(document.layers) & set(model.preset.types)


def review_document(model: CitationModel, document: GoldDocument, suggest: SuggestFunction) -> ReviewedDocument:
    types = get_annotated_types(model, document)
    spans = tuple(span for span in document.annotations.spans if span.type in types and span.start < span.end)
    suggestions = suggest(document.text, document.layers)
    suggested = {suggestion.span: suggestion for suggestion in suggestions.spans if suggestion.span.type in types}
    links = _match_links(DocumentAnnotations(spans, document.annotations.chains), suggestions)
    return ReviewedDocument(replace_spans(document, spans), suggested, links)


def _match_links(gold: DocumentAnnotations, suggestions: Suggestions) -> list[ReviewedSpan]:
    """Return whether `gold` has each suggested link to an earlier citation, if it has both citations."""
    chain_by_span = {span: chain for chain in gold.get_chains(SAME_WORK) for span in chain.spans}
    gold_spans, links = list(gold.spans), list[ReviewedSpan]()
    for chain in suggestions.chains:
        matches = [(span, find_closest_overlap(gold_spans, span)) for span in chain.spans]
        gold_chains = [(as_link(span), chain_by_span.get(match)) for span, match in matches if match]
        for index, (link, gold_chain) in enumerate(gold_chains[1:], 1):
            is_linked = gold_chain and any(earlier == gold_chain for _, earlier in gold_chains[:index])
            links.append((link, link if is_linked else None))
    return links
