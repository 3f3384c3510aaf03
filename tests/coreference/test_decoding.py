from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from brat_assist.coreference.decoding import (
    MIN_PAIR_PROBABILITY,
    MentionCandidate,
    decode_chains,
    decode_given_mentions,
)
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion


def make_candidate(head, antecedents=(), probability=1.0, **fields):
    return MentionCandidate(head, Suggestion(Span(head, head + 1, "Mention"), probability), dict(antecedents), **fields)


def get_starts(chains):
    return [[mention.span.start for mention in chain] for chain in chains]


@st.composite
def generate_candidates(draw):
    candidates = []
    for head in range(draw(st.integers(0, 12))):
        span = Span(draw(st.integers(max(head - 2, 0), head)), head + draw(st.integers(1, 3)), "Mention")
        weights = draw(st.dictionaries(st.integers(-1, head - 1), st.floats(0.01, 1), max_size=3))
        total = sum(weights.values()) + draw(st.floats(0, 0.3))
        antecedents = {other: weight / total for other, weight in weights.items()}
        modifiers = frozenset(draw(st.sampled_from([(), (), ("first",), ("second",)])))
        candidates.append(MentionCandidate(head, Suggestion(span, draw(st.floats(0.5, 1))), antecedents, modifiers))
    return candidates


@given(generate_candidates())
def test_chains_have_at_least_two_probable_mentions_that_neither_coincide_nor_cross(candidates):
    chains = decode_chains(candidates)
    mentions = [mention for chain in chains for mention in chain]
    assert all(len(chain) > 1 for chain in chains)
    assert all(MIN_PAIR_PROBABILITY <= mention.probability <= 1 for mention in mentions)
    for first, second in combinations(sorted(mention.span for mention in mentions), 2):
        assert first != second
        assert not first.start < second.start < first.end < second.end


@given(generate_candidates(), st.randoms(use_true_random=False))
def test_the_order_of_candidates_does_not_matter(candidates, random):
    assert decode_chains(random.sample(candidates, len(candidates))) == decode_chains(candidates)


@given(generate_candidates())
def test_contrasting_modifiers_never_share_a_chain(candidates):
    single_tokens = [
        make_candidate(candidate.head, candidate.antecedents, modifiers=candidate.modifiers) for candidate in candidates
    ]
    for chain in get_starts(decode_chains(single_tokens)):
        assert len({modifier for head in chain for modifier in single_tokens[head].modifiers}) < 2


@given(generate_candidates())
def test_every_given_mention_with_a_link_is_in_exactly_one_chain(candidates):
    single_tokens = [make_candidate(candidate.head, candidate.antecedents) for candidate in candidates]
    linked = [span.start for chain in decode_given_mentions(single_tokens) for span in chain]
    assert len(linked) == len(set(linked))
    assert {candidate.head for candidate in single_tokens if set(candidate.antecedents) - {-1}} <= set(linked)


def test_probabilities_of_antecedents_in_one_chain_are_summed():
    (chain,) = decode_chains([make_candidate(0), make_candidate(1, {0: 1.0}), make_candidate(2, {0: 0.25, 1: 0.25})])
    assert [mention.probability for mention in chain] == [1, 1, 0.5]


def test_a_pair_with_improbable_boundaries_is_not_suggested():
    assert decode_chains([make_candidate(0, probability=0.25), make_candidate(1, {0: 0.9})]) == []


def test_a_modifier_and_its_negation_never_share_a_chain():
    linear, nonlinear = frozenset({"linear"}), frozenset({"nonlinear"})
    assert decode_chains([make_candidate(0, modifiers=linear), make_candidate(1, {0: 0.9}, modifiers=nonlinear)]) == []


def test_chains_with_the_same_name_are_merged_only_if_they_were_never_compared():
    def make_two_pairs(context_start):
        later = {"name": "we", "context_start": context_start}
        return [
            make_candidate(0, name="we"),
            make_candidate(1, {0: 1}, name="we"),
            make_candidate(8, **later),
            make_candidate(9, {8: 1}, **later),
        ]

    assert get_starts(decode_chains(make_two_pairs(context_start=5))) == [[0, 1, 8, 9]]
    assert get_starts(decode_chains(make_two_pairs(context_start=0))) == [[0, 1], [8, 9]]
