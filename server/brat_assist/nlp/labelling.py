"""Rules that distinguish a team's annotation conventions from errors, where its labels differ from suggestions."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable

from brat_assist.standoff.document import Span

_MAX_PRONOUN_LENGTH = 5  # in characters
_MIN_DOCUMENTS, _MIN_SUGGESTIONS = 3, 4
_MAX_ACCEPTANCE_RATE = 0.1  # averaged over documents. It tolerates one overlooked suggestion

ReviewedSpan = tuple[Span, Span | None]  # a suggested span, and the gold span that replaces it, if any


def find_closest_overlap(spans: list[Span], span: Span) -> Span | None:
    """Return the one of the sorted `spans` that overlaps `span` with the closest boundaries, if any."""
    index = bisect_left(spans, span)
    overlapping = (other for other in spans[max(index - 3, 0) : index + 3] if other.overlaps(span))
    return min(overlapping, key=lambda other: abs(other.start - span.start) + abs(other.end - span.end), default=None)


class LabellingRules:
    """The valid differences between teams' labels. A suggester overrides the rules that are specific to its spans."""

    def is_optional(self, span_text: str) -> bool:
        """Return whether teams differ on annotating `span_text`, as they do for pronouns."""
        return len(span_text) <= _MAX_PRONOUN_LENGTH

    def is_conventional_shift(self, text: str, suggested: Span, marked: Span) -> bool:
        """Return whether a convention explains that both boundaries of `suggested` moved in the same direction."""
        return False

    def get_categories(self, text: str, suggested: Span, marked: Span | None = None) -> list[str]:
        """Return the categories of `suggested` that a team may reject as a whole."""
        return [suggested.type]

    def get_min_documents(self, category: str) -> int:
        """Return the number of documents that must reject `category` for that to count as a convention."""
        return _MIN_DOCUMENTS

    def is_rejected(self, text: str, span: Span, rejected_categories: Collection[str]) -> bool:
        return bool(rejected_categories) and any(
            category in rejected_categories for category in self.get_categories(text, span)
        )

    def find_rejected_categories(self, documents: Iterable[tuple[str, Iterable[ReviewedSpan]]]) -> tuple[str, ...]:
        """Return the categories that a team always deletes. `documents` are texts with their reviewed spans."""
        total_counts: Counter[str] = Counter()
        acceptance_rates: dict[str, list[float]] = {}
        for text, reviewed_spans in documents:
            suggested_counts: Counter[str] = Counter()
            accepted_counts: Counter[str] = Counter()
            for span, marked in reviewed_spans:
                categories = self.get_categories(text, span, marked)
                suggested_counts.update(categories)
                accepted_counts.update(categories if marked else ())
            total_counts += suggested_counts
            for category, count in suggested_counts.items():
                acceptance_rates.setdefault(category, []).append(accepted_counts[category] / count)
        return tuple(
            category
            for category, rates in sorted(acceptance_rates.items())
            if len(rates) >= self.get_min_documents(category)
            and total_counts[category] >= _MIN_SUGGESTIONS
            and sum(rates) <= _MAX_ACCEPTANCE_RATE * len(rates)
        )
