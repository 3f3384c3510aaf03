"""Guideline checks, which warn of likely annotation errors and never block an edit."""

import re

from brat_assist.review.snapshot import DocumentSnapshot
from brat_assist.review.type_guess import contains_patent_number
from brat_assist.standoff.layers import CITATION

_BRACKET = re.compile(r"[()\[\]{}]")


def find_guideline_warnings(snapshot: DocumentSnapshot) -> dict[str, str]:
    """Return a warning for each span that fails a guideline check, by span id."""
    seen_spans = set()
    warnings = {}
    for span in snapshot.annotations.spans.values():
        span_text = snapshot.get_span_text(span)
        if (span.type, span.fragments) in seen_spans:
            warnings[span.id] = "Marked twice"
        elif _has_unpaired_bracket(span_text):
            warnings[span.id] = "Unpaired bracket"
        elif span.type == CITATION and contains_patent_number(span_text):
            warnings[span.id] = "Patent number in a citation"
        elif span.is_mention and span.id not in snapshot.annotations.chain_by_id:
            warnings[span.id] = "Mention in no chain"
        seen_spans.add((span.type, span.fragments))
    return warnings


def _has_unpaired_bracket(text: str) -> bool:
    brackets = "".join(_BRACKET.findall(text))
    while brackets != (reduced := brackets.replace("()", "").replace("[]", "").replace("{}", "")):
        brackets = reduced
    return bool(brackets)
