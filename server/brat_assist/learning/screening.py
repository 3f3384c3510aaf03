"""Screening finished documents for corrupt labels, which would damage a candidate that was trained on them.

The evidence is the current model's confident suggestions, which are rarely spurious. A category of span that every
document deletes is the team's convention, not an error.
"""

from collections.abc import Iterator, Mapping, Sequence

from brat_assist.nlp.labelling import LabellingRules, find_closest_overlap
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import ALL_LAYERS, Layer, get_layer, list_span_types
from brat_assist.standoff.suggestions import Suggestions

_MIN_PROBABILITY = 0.8

type _Matches = dict[Span, Span | None]  # each confident suggestion, and the gold span that overlaps it most


def screen_documents(
    documents: Sequence[GoldDocument], suggestions: Mapping[str, Suggestions], rules: LabellingRules
) -> dict[str, str]:
    """Return the reason, by name, for each of `documents` whose labels are corrupt."""
    return {
        name: reason for layer in ALL_LAYERS for name, reason in _screen_layer(documents, suggestions, rules, layer)
    }


def _screen_layer(
    documents: Sequence[GoldDocument], suggestions: Mapping[str, Suggestions], rules: LabellingRules, layer: Layer
) -> Iterator[tuple[str, str]]:
    label = layer.types[0] if layer.types else "custom"
    has_any_span = any(document.annotations.spans for document in documents)
    annotated = [
        (document, _match_confident_spans(document, suggestions[document.name], layer, rules))
        for document in documents
        if layer in document.layers
    ]
    rejected_categories = rules.find_rejected_categories(
        (document.text, matches.items()) for document, matches in annotated if has_any_span
    )
    for document, all_matches in annotated:
        text, gold_spans = document.text, _list_layer_spans(document, layer)
        matches = {
            suggested: gold
            for suggested, gold in all_matches.items()
            if not rules.is_rejected(text, suggested, rejected_categories)
        }
        missing_count = sum(gold is None for gold in matches.values())
        if _has_split_words(gold_spans, text):
            yield document.name, f"its {label} spans start or end inside words"
        elif _has_shifted_spans(matches, text, rules):
            yield document.name, f"its {label} spans are shifted at both ends"
        elif (missing_count >= 2 and not gold_spans) or (missing_count >= 4 and missing_count > 0.7 * len(matches)):
            counts = f"{missing_count} of the {len(matches)}"
            yield document.name, f"{counts} {label} spans that the model is sure of are not marked"


def _list_layer_spans(document: GoldDocument, layer: Layer) -> list[Span]:
    return [span for span in document.annotations.spans if get_layer(span.type) == layer]


def _match_confident_spans(
    document: GoldDocument, suggestions: Suggestions, layer: Layer, rules: LabellingRules
) -> _Matches:
    """Match one confident suggestion of each distinct text to the gold. Spans that teams differ on are omitted."""
    types = list_span_types({layer}, document.custom_types)
    by_text = {
        document.text[suggestion.span.start : suggestion.span.end]: suggestion.span
        for suggestion in suggestions.spans
        if suggestion.span.type in types and suggestion.probability >= _MIN_PROBABILITY
    }
    mandatory = {text.casefold(): span for text, span in by_text.items() if not rules.is_optional(text)}
    gold_spans = _list_layer_spans(document, layer)
    return {span: find_closest_overlap(gold_spans, span) for span in mandatory.values()}


def _has_split_words(spans: list[Span], text: str) -> bool:
    """Return whether over 30% of `spans` have a boundary inside a word or a number."""

    def is_inside_word(offset: int) -> bool:
        pair = text[max(offset - 1, 0) : offset + 1]
        return len(pair) == 2 and pair.isascii() and (pair.isdigit() or (pair.isalpha() and pair[1].islower()))

    return sum(is_inside_word(span.start) or is_inside_word(span.end) for span in spans) > 0.3 * len(spans)


def _has_shifted_spans(matches: _Matches, text: str, rules: LabellingRules) -> bool:
    """Return whether most gold spans have both boundaries moved in one direction from their suggestion.

    A convention widens or narrows a span, whereas corrupt offsets shift it.
    """

    def is_shifted(suggested: Span, gold: Span) -> bool:
        has_one_direction = (gold.start - suggested.start) * (gold.end - suggested.end) > 0
        return has_one_direction and not rules.is_conventional_shift(text, suggested, gold)

    shifts = [is_shifted(suggested, gold) for suggested, gold in matches.items() if gold]
    return sum(shifts) > len(shifts) / 2
