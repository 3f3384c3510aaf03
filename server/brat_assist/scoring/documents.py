"""Scores one document's spans and chains against its gold, for rounds, `evaluate` and agreement."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from brat_assist.scoring.chains import ChainScores, score_chains
from brat_assist.scoring.spans import SpanCounts, count_spans
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CHAIN_TYPES, get_builtin_types, is_custom_type


@dataclass(frozen=True)
class TypeScores:
    """The scores of each type of span and chain. Add these up over documents: `sum(scores, TypeScores())`."""

    spans: dict[str, SpanCounts] = field(default_factory=dict)
    chains: dict[str, ChainScores] = field(default_factory=dict)

    @property
    def custom_span_counts(self) -> SpanCounts:
        """The sum of the counts of all custom types."""
        return sum((counts for type, counts in self.spans.items() if is_custom_type(type)), SpanCounts())

    def __add__(self, other: TypeScores) -> TypeScores:
        spans = {type: self.spans.get(type, SpanCounts()) + counts for type, counts in other.spans.items()}
        chains = {type: self.chains.get(type, ChainScores()) + scores for type, scores in other.chains.items()}
        return TypeScores(self.spans | spans, self.chains | chains)


def score_document(gold: GoldDocument, predicted: DocumentAnnotations) -> TypeScores:
    """Score a document's predictions, on the layers that its gold was annotated for."""
    annotated_types = get_builtin_types(gold.layers)
    chain_types = [type for type in CHAIN_TYPES if type in annotated_types]
    return score_types(gold.annotations, predicted.normalize(gold.text), gold.span_types, chain_types)


def score_types(
    gold: DocumentAnnotations, predicted: DocumentAnnotations, span_types: Iterable[str], chain_types: Iterable[str]
) -> TypeScores:
    return TypeScores(
        {type: count_spans(gold.get_spans(type), predicted.get_spans(type)) for type in span_types},
        {type: score_chains(gold.get_chains(type), predicted.get_chains(type)) for type in chain_types},
    )
