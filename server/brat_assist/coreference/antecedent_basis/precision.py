"""The precision of each antecedent basis rule, estimated from finished documents."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from brat_assist.coreference.antecedent_basis.claims import Basis, Reference, Term
from brat_assist.coreference.decoding import MentionCandidate
from brat_assist.standoff.document import Chain, Span
from brat_assist.standoff.layers import MENTION
from brat_assist.standoff.suggestions import Suggestion

# The previous estimate counts as this many links, so one document changes it little and ten dominate it.
_PRIOR_WEIGHT = 60

LinkOutcome = tuple[Basis, bool]  # the rule, and whether it was correct


@dataclass(frozen=True)
class BasisPrecision:
    """For each basis, the fraction of its links that are correct."""

    rates: Mapping[Basis, float]

    def build_candidates(self, references: Sequence[Reference]) -> Iterator[MentionCandidate]:
        for term in {reference.antecedent for reference in references}:
            yield _build_candidate(term, self.rates[Basis.INTRODUCED], {})
        for reference in references:
            antecedents = {reference.antecedent.head.start: self.rates[reference.basis]}
            yield _build_candidate(reference.term, 1.0, antecedents)

    def with_outcomes(self, outcomes: Sequence[LinkOutcome]) -> BasisPrecision:
        """Return the estimates updated by `outcomes`."""
        totals = Counter(basis for basis, _ in outcomes)
        correct = Counter(basis for basis, is_correct in outcomes if is_correct)
        rates = {
            basis: (rate * _PRIOR_WEIGHT + correct[basis]) / (_PRIOR_WEIGHT + totals[basis])
            for basis, rate in self.rates.items()
        }
        return BasisPrecision(rates)


# There is no gold for patents. These estimates come from sample claims that a model labelled, rounded down.
PRIOR_PRECISION = BasisPrecision({Basis.INTRODUCED: 0.9, Basis.REPEATED: 0.9, Basis.REWORDED: 0.8})


def evaluate_references(references: Sequence[Reference], chains: Sequence[Chain]) -> Iterator[LinkOutcome]:
    """Yield whether the gold `chains` confirm each link, then the boundaries of each confirmed antecedent."""
    chain_by_span = {span: chain.spans for chain in chains for span in chain.spans}
    introductions = {}
    for reference in references:
        members = chain_by_span.get(_get_span(reference.term), ())
        antecedents = [span for span in members if span.start <= reference.antecedent.head.start < span.end]
        yield reference.basis, bool(antecedents)
        if antecedents:
            introductions[reference.antecedent] = _get_span(reference.antecedent) in antecedents
    yield from ((Basis.INTRODUCED, is_exact) for is_exact in introductions.values())


def _build_candidate(term: Term, probability: float, antecedents: Mapping[int, float]) -> MentionCandidate:
    suggestion = Suggestion(_get_span(term), probability)
    return MentionCandidate(term.head.start, suggestion, antecedents, frozenset(term.name[:-1]))


def _get_span(term: Term) -> Span:
    return Span(term.start, term.head.end, MENTION)
