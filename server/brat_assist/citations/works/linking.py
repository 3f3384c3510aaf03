"""Adds rule-based short forms to the tagged spans, and links them to their works."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from dataclasses import replace

from brat_assist.citations.reranking.selection import MAX_ALTERNATIVES
from brat_assist.citations.works.chains import build_chains, resolve_short_forms
from brat_assist.citations.works.short_forms import (
    Form,
    classify_form,
    find_back_references,
    find_bare_authors,
    find_patent_nicknames,
    is_possible_heading,
    trim_leading_short_form,
)
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import SAME_WORK, Layer, get_builtin_types
from brat_assist.standoff.suggestions import Suggestion, Suggestions

# No gold annotates these forms consistently, so their probabilities are constants.
_BACK_REFERENCE_PROBABILITY = 0.9
_BARE_NAME_PROBABILITY = 0.8

_POINTER_FORMS = (Form.AUTHOR_YEAR, Form.AUTHORS, Form.NICKNAME)


def link_citations(
    text: str, tagged: Sequence[Suggestion], layers: frozenset[Layer], common_words: Container[str] = ()
) -> Suggestions:
    """Add short forms to `tagged`, chain the citations of each work, and return what belongs to `layers`.

    A pointer, such as a name that refers to the document's list of references, is suggested only with its chain.
    """
    types = get_builtin_types(layers)
    suggestions = [_trim_suggestion(text, suggestion) for suggestion in tagged]
    suggestions = _add_rule_spans(suggestions, find_back_references(text), _BACK_REFERENCE_PROBABILITY)
    if SAME_WORK in types:
        names = sorted(find_bare_authors(text) + find_patent_nicknames(text))
        suggestions = _add_rule_spans(suggestions, names, _BARE_NAME_PROBABILITY)
    by_span = {suggestion.span: suggestion for suggestion in suggestions}
    forms = {span: classify_form(text[span.start : span.end]) for span in by_span}
    targets = resolve_short_forms(text, forms)

    def should_suggest(span: Span) -> bool:
        form = forms[span]
        if span in targets:
            return SAME_WORK in types or form not in _POINTER_FORMS or forms[targets[span]] is not Form.FULL
        if form is Form.BACK:
            return not is_possible_heading(text[span.start : span.end], common_words)
        return form not in (Form.AUTHORS, Form.NICKNAME)

    # An "Id." that points to a patent is a citation of a patent.
    selected = {
        span: _retype_suggestion(by_span[span], targets.get(span, span).type)
        for span in filter(should_suggest, by_span)
    }
    selected = {span: suggestion for span, suggestion in selected.items() if suggestion.span.type in types}
    selected_forms = {span: forms[span] for span in selected}
    chains = build_chains(text, selected_forms, targets) if SAME_WORK in types else ()
    return Suggestions(
        tuple(selected.values()),
        tuple(replace(chain, spans=tuple(selected[span].span for span in chain.spans)) for chain in chains),
    )


def _retype_suggestion(suggestion: Suggestion, type: str) -> Suggestion:
    if suggestion.span.type == type:
        return suggestion
    return Suggestion(replace(suggestion.span, type=type), suggestion.probability)


def _trim_suggestion(text: str, suggestion: Suggestion) -> Suggestion:
    trimmed = trim_leading_short_form(text, suggestion.span)
    if trimmed is suggestion.span:
        return suggestion
    return Suggestion(trimmed, suggestion.probability, (suggestion.span,))


def _add_rule_spans(suggestions: Sequence[Suggestion], spans: Sequence[Span], probability: float) -> list[Suggestion]:
    """Add rule-based `spans`. Each replaces the suggestions inside it, and is dropped if one extends beyond it."""
    starts = [suggestion.span.start for suggestion in suggestions]
    ends = [suggestion.span.end for suggestion in suggestions]
    added, replaced = [], set()
    for span in spans:
        overlapping = suggestions[bisect_right(ends, span.start) : bisect_left(starts, span.end)]
        if all(span.start <= other.span.start and other.span.end <= span.end for other in overlapping):
            replaced |= {other.span for other in overlapping}
            options = (option for other in overlapping for option in (other.span, *other.alternatives))
            others = [option for option in options if option != span]
            added.append(Suggestion(span, probability, tuple(others[:MAX_ALTERNATIVES])))
    remaining = [suggestion for suggestion in suggestions if suggestion.span not in replaced]
    return sorted(remaining + added, key=lambda suggestion: suggestion.span.start)
