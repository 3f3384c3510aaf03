"""How teams differ in labelling citations: some delete a whole type, a short form, one office's patents, or links."""

import re
from collections.abc import Collection
from functools import partial

from brat_assist.citations.text.typesetting import collapse_whitespace
from brat_assist.citations.works.short_forms import Form, classify_form
from brat_assist.nlp.labelling import LabellingRules
from brat_assist.standoff.document import Span, merge_chains
from brat_assist.standoff.layers import PATENT_CITATION, SAME_WORK
from brat_assist.standoff.suggestions import Suggestions

_MIN_DOCUMENTS_FOR_FORM = 2  # few documents use any one short form
_OFFICE = re.compile(r"[A-Z]\.? ?[A-Z](?![a-z])")


class CitationLabelling(LabellingRules):
    def is_optional(self, span_text: str) -> bool:
        """Return whether `span_text` is very short, or a short form with no year."""
        form = classify_form(collapse_whitespace(span_text))
        return super().is_optional(span_text) or form not in (Form.FULL, Form.AUTHOR_YEAR)

    def is_conventional_shift(self, text: str, suggested: Span, marked: Span) -> bool:
        """Return whether `marked` is a patent's bare number with the full stop after it."""
        excluded = text[suggested.start : marked.start]
        return suggested.type == PATENT_CITATION and text[marked.start].isdigit() and excluded[-2:].strip() == "."

    def get_categories(self, text: str, suggested: Span, marked: Span | None = None) -> list[str]:
        """Return the type of `suggested`, and that type with its short form or patent office."""
        type, span_text = suggested.type, text[suggested.start : suggested.end]
        if (form := classify_form(span_text)) is not Form.FULL:
            # A short form that was extended to a full citation is no evidence about short forms.
            if marked is not None and classify_form(text[marked.start : marked.end]) is Form.FULL:
                return [type]
            return [type, f"{type} {(Form.BACK if form is Form.IBID else form).value}"]
        if type == SAME_WORK:
            return [type, f"{type} {form.value}"]
        if type == PATENT_CITATION and (office := _OFFICE.match(span_text)):
            return [type, f"{type} {office[0][0]}{office[0][-1]}"]
        return [type]

    def get_min_documents(self, category: str) -> int:
        is_form = category.split()[-1] in Form
        return _MIN_DOCUMENTS_FOR_FORM if is_form else super().get_min_documents(category)


LABELLING = CitationLabelling()


def as_link(span: Span) -> Span:
    """Return a span that represents the link from the citation `span` to an earlier one."""
    return Span(span.start, span.end, SAME_WORK)


def remove_rejected(text: str, suggestions: Suggestions, rejected_categories: Collection[str]) -> Suggestions:
    """Return `suggestions` without the spans and links in `rejected_categories`."""
    if not rejected_categories:
        return suggestions
    is_rejected = partial(LABELLING.is_rejected, text, rejected_categories=rejected_categories)
    accepted = {suggestion.span: suggestion for suggestion in suggestions.spans if not is_rejected(suggestion.span)}
    links = []
    for chain in suggestions.chains:
        spans = [span for span in chain.spans if span in accepted]
        linked = [span for span in spans[1:] if not is_rejected(as_link(span))]
        links.append((SAME_WORK, spans[:1] + linked))
    return Suggestions(tuple(accepted.values()), merge_chains(links))
