"""A team's boundary conventions, such as including the enclosing brackets or a leading "see".

Weights learn these slowly, and replayed text counteracts them. So a convention is a boundary move that is counted,
undone on the gold before fine-tuning, and applied after tagging.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from brat_assist.citations.fine_tuning.boundary_moves import Boundary, list_inner_offsets, list_moves
from brat_assist.citations.reranking.selection import MAX_ALTERNATIVES
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion, Suggestions

_MIN_DOCUMENTS = 2
_MIN_UNOPPOSED_CASES = 3  # for a single document to establish a convention that has no counterexample
_MAX_CASES_PER_DOCUMENT = 4  # so that one long list of references does not outweigh the other documents
_BACKOFF_WEIGHT = 0.8  # the weight, in cases, of the estimate for a move's more general name
_MIN_ADOPTION_PROBABILITY = 0.6

Correction = tuple[Span, Span]  # a suggested span, and the gold span that replaces it


@dataclass(frozen=True)
class Conventions:
    counts: Mapping[str, Sequence[float]] = field(default_factory=dict)  # by move name: applied, possible

    def apply_to_suggestions(self, text: str, suggestions: Suggestions) -> Suggestions:
        """Apply the conventions to `suggestions`. A span that would overlap its neighbour is unchanged."""
        if not self.counts:
            return suggestions
        adjusted: dict[Span, Suggestion] = {}
        limits = [*(suggestion.span.start for suggestion in suggestions.spans), len(text)][1:]
        previous_end = 0
        for suggestion, limit in zip(suggestions.spans, limits, strict=True):
            moved = self._move_suggestion(text, suggestion)
            fits = previous_end <= moved.span.start and moved.span.end <= limit
            adjusted[suggestion.span] = moved if fits else suggestion
            previous_end = adjusted[suggestion.span].span.end
        chains = (
            replace(chain, spans=tuple(adjusted[span].span for span in chain.spans)) for chain in suggestions.chains
        )
        return Suggestions(tuple(adjusted.values()), tuple(chains))

    def undo_moves(self, text: str, gold: Span, suggested: Iterable[Span]) -> Span:
        """Return the span that the conventions turn into `gold`: one of `suggested`, or else one inside `gold`."""
        if not self.counts:
            return gold
        starts = [gold.start, *list_inner_offsets(text, gold, Boundary.START)]
        ends = [gold.end, *list_inner_offsets(text, gold, Boundary.END)[:2]]
        inside = [Span(start, end, gold.type) for start, end in product(starts, ends) if start < end]
        options = (*suggested, *inside[1:])
        return next((span for span in options if self._move_span(text, span)[0] == gold), gold)

    def _move_suggestion(self, text: str, suggestion: Suggestion) -> Suggestion:
        span, probability = self._move_span(text, suggestion.span)
        alternatives = [self._move_span(text, other)[0] for other in suggestion.alternatives]
        # If the team is inconsistent, the unmoved span is the most probable alternative.
        alternatives.insert(0 if probability < 0.9 else len(alternatives), suggestion.span)
        distinct = [other for other in dict.fromkeys(alternatives) if other != span]
        return Suggestion(span, suggestion.probability * probability, tuple(distinct[:MAX_ALTERNATIVES]))

    def _move_span(self, text: str, span: Span) -> tuple[Span, float]:
        """Return `span` with its boundaries moved, and the probability that the team chooses those boundaries."""
        start, start_probability = self._move_boundary(text, span, Boundary.START)
        end, end_probability = self._move_boundary(text, span, Boundary.END)
        if start >= end:
            return span, 1
        return Span(start, end, span.type), min(start_probability, end_probability)

    def _move_boundary(self, text: str, span: Span, boundary: Boundary) -> tuple[int, float]:
        current = boundary.get_offset(span)
        if not any(name.startswith(boundary) for name in self.counts):
            return current, 1
        moves = (move for move in list_moves(text, span, boundary) if move.names[0] in self.counts)
        options = ((_estimate_probability(move.names, self.counts), move.offset) for move in moves)
        probability, offset = max(options, default=(0, current))
        return (offset, probability) if probability > 0.5 else (current, 1 - probability)


def learn_conventions(documents: Iterable[tuple[str, Iterable[Correction]]]) -> Conventions:
    """Learn boundary conventions from `documents`, each a text and its accepted or corrected suggestions."""
    counts: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    document_counts: Counter[str] = Counter()
    is_common: dict[tuple[str, ...], bool] = {}  # whether each applied move is common, by its names
    for text, corrections in documents:
        applied: Counter[str] = Counter()
        possible: Counter[str] = Counter()
        for (suggested, gold), boundary in product(corrections, Boundary):
            before, after = boundary.get_offset(suggested), boundary.get_offset(gold)
            for move in list_moves(text, suggested, boundary):
                # A boundary that moved elsewhere was a model error, and is no evidence against a move.
                if after in (before, move.offset):
                    possible.update(move.names)
                if move.offset == after:
                    applied.update(move.names)
                    is_common[move.names] = move.is_common
        document_counts.update(applied.keys())
        for name, case_count in possible.items():
            weight = min(_MAX_CASES_PER_DOCUMENT / case_count, 1)
            counts[name][0] += weight * applied[name]
            counts[name][1] += weight * case_count

    def is_adopted(names: tuple[str, ...]) -> bool:
        is_probable = _estimate_probability(names, counts) >= _MIN_ADOPTION_PROBABILITY
        return is_probable and document_counts[names[-1]] >= _MIN_DOCUMENTS

    def is_unopposed(names: tuple[str, ...]) -> bool:
        applied, possible = counts[names[0]]
        return applied == possible and (is_common[names] or applied >= _MIN_UNOPPOSED_CASES)

    families = {
        names[0] for names in is_common if is_unopposed(names) or any(is_adopted(names[:depth]) for depth in (1, 2, 3))
    }
    return Conventions({name: counts[name] for name in sorted(counts) if name.partition("\t")[0] in families})


def _estimate_probability(names: Sequence[str], counts: Mapping[str, Sequence[float]]) -> float:
    """Return the probability of a move, smoothing each of its `names` towards the more general one before it."""
    probability = 0.0
    for name in names:
        applied, possible = counts.get(name, (0, 0))
        probability = (applied + _BACKOFF_WEIGHT * probability) / (possible + _BACKOFF_WEIGHT)
    return probability
