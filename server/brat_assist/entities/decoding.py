"""Decoding span probabilities into suggestions."""

from collections import defaultdict
from collections.abc import Container, Mapping

from brat_assist.entities.examples import OverlapPattern, classify_overlap
from brat_assist.overlaps import OverlapIndex
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion

# The threshold that maximises F1 is about half of that F1.
_MIN_PROBABILITY = 0.3
_SMOOTHING_WEIGHT = 0.75
_MAX_ALTERNATIVES = 3  # with other boundaries, and as many with other types


def decode_spans(
    text: str, probabilities: Mapping[Span, float], patterns: Container[OverlapPattern]
) -> list[Suggestion]:
    """Select spans greedily by probability. Two may overlap only in one of `patterns`."""
    smoothed = _smooth_types(text, probabilities)
    index = OverlapIndex(smoothed)

    selected: set[Span] = set()
    likely = [span for span, probability in smoothed.items() if probability > _MIN_PROBABILITY]
    for span in sorted(likely, key=lambda span: -smoothed[span]):
        overlapping = index.find_overlapping(span.start, span.end)
        if all(classify_overlap(span, other) in patterns for other in overlapping if other in selected):
            selected.add(span)

    suggestions = []
    for span in sorted(selected):
        others = [other for other in index.find_overlapping(span.start, span.end) if other not in selected]
        ranked = sorted(others, key=lambda other: -smoothed[other])
        same_type = [other for other in ranked if other.type == span.type]
        same_range = [other for other in ranked if (other.start, other.end) == (span.start, span.end)]
        alternatives = (*same_type[:_MAX_ALTERNATIVES], *same_range[:_MAX_ALTERNATIVES])
        suggestions.append(Suggestion(span, min(smoothed[span], 1.0), alternatives))
    return suggestions


def _smooth_types(text: str, probabilities: Mapping[Span, float]) -> dict[Span, float]:
    """Interpolate each span's type distribution with that of all spans with the same words in `text`."""
    mass_by_text = defaultdict[str, defaultdict[str, float]](lambda: defaultdict(float))
    mass_by_range = defaultdict[tuple[int, int], float](float)
    for span, probability in probabilities.items():
        mass_by_text[text[span.start : span.end].lower()][span.type] += probability
        mass_by_range[span.start, span.end] += probability
    smoothed = {}
    for (start, end), total in mass_by_range.items():
        types = mass_by_text[text[start:end].lower()]
        for type, mass in types.items():
            span, pooled = Span(start, end, type), total * mass / sum(types.values())
            smoothed[span] = _SMOOTHING_WEIGHT * pooled + (1 - _SMOOTHING_WEIGHT) * probabilities.get(span, 0)
    return smoothed
