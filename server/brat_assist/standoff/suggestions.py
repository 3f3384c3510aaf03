"""The output of a suggester for one text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from brat_assist.standoff.document import Chain, DocumentAnnotations, Span

HIGH_THRESHOLD, MEDIUM_THRESHOLD = 0.9, 0.6


class Confidence(StrEnum):
    HIGH = "High"
    MEDIUM = "Medium"
    LOW = "Low"

    @classmethod
    def from_probability(cls, probability: float) -> Confidence:
        if probability >= HIGH_THRESHOLD:
            return cls.HIGH
        return cls.MEDIUM if probability >= MEDIUM_THRESHOLD else cls.LOW


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A span, the probability that it is exactly correct, and its `alternatives`, most probable first.

    An alternative differs in its boundaries or in its type, never in both.
    """

    span: Span
    probability: float
    alternatives: tuple[Span, ...] = ()

    @property
    def confidence(self) -> Confidence:
        return Confidence.from_probability(self.probability)


@dataclass(frozen=True)
class Suggestions:
    """The spans and chains suggested for one text. Each span of a chain is also among `spans`."""

    spans: tuple[Suggestion, ...] = ()
    chains: tuple[Chain, ...] = ()

    def __add__(self, other: Suggestions) -> Suggestions:
        return Suggestions(self.spans + other.spans, self.chains + other.chains)

    @property
    def annotations(self) -> DocumentAnnotations:
        return DocumentAnnotations(tuple(sorted(suggestion.span for suggestion in self.spans)), self.chains)

    def map_spans(self, convert: Callable[[Span], Span]) -> Suggestions:
        return Suggestions(
            tuple(
                Suggestion(
                    convert(suggestion.span), suggestion.probability, tuple(map(convert, suggestion.alternatives))
                )
                for suggestion in self.spans
            ),
            tuple(replace(chain, spans=tuple(map(convert, chain.spans))) for chain in self.chains),
        )
