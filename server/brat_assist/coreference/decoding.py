"""Decoding the probabilities of links and boundaries into chains."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from brat_assist.coreference.syntax.words import get_contrasting_modifiers
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion

MIN_LINK_PROBABILITY = 0.25
# An uncertain pair still shows the annotator a new chain, so its threshold is lower than that in a longer chain.
MIN_PAIR_PROBABILITY, MIN_CHAIN_PROBABILITY = 0.27, 0.38


@dataclass(frozen=True)
class MentionCandidate:
    """A possible mention. `head` and the keys of `antecedents` are the character offsets of head words."""

    head: int
    suggestion: Suggestion  # before pruning, its probability is only that of the boundaries
    antecedents: Mapping[int, float]
    modifiers: frozenset[str] = frozenset()  # "a first lever" and "a second lever" never share a chain
    name: str = ""  # chains with the same name are merged if they are too far apart to have been compared
    acronym: str = ""  # its head, if that is an acronym. Different acronyms never share a chain
    context_start: int = 0  # the offset before which no antecedent was considered
    odds_factor: float = 1.0  # the calibration factor for its odds of being correct


_Cluster = list[MentionCandidate]
_get_span = attrgetter("suggestion.span")


def decode_chains(candidates: Iterable[MentionCandidate]) -> list[list[Suggestion]]:
    """Cluster `candidates` into chains of at least two mentions. No two mentions coincide or cross."""
    chains = _merge_by_name(_remove_conflicts(list(map(_prune_cluster, _cluster_candidates(candidates)))))
    return [[mention.suggestion for mention in sorted(chain, key=_get_span)] for chain in chains]


def decode_given_mentions(candidates: Collection[MentionCandidate]) -> list[list[Span]]:
    """Cluster `candidates` that are known to be mentions. A singleton joins the cluster of its strongest link."""
    clusters = _cluster_candidates(candidates)
    cluster_by_head = {candidate.head: cluster for cluster in clusters for candidate in cluster}
    links: dict[int, dict[int, float]] = defaultdict(dict)
    for candidate in candidates:
        for antecedent, probability in candidate.antecedents.items():
            if antecedent in cluster_by_head:
                links[candidate.head][antecedent] = links[antecedent][candidate.head] = probability
    for cluster in clusters:
        if len(cluster) == 1 and (neighbours := links[cluster[0].head]):
            target = cluster_by_head[max(neighbours, key=neighbours.__getitem__)]
            cluster_by_head[cluster[0].head] = target
            target.append(cluster.pop())
    return [sorted(map(_get_span, cluster)) for cluster in clusters if len(cluster) > 1]


def _cluster_candidates(candidates: Iterable[MentionCandidate]) -> list[_Cluster]:
    """Add each candidate, in text order, to the cluster with most of its antecedent probability, or to a new one."""
    clusters: list[_Cluster] = []
    excluded_modifiers: dict[int, set[str]] = defaultdict(set)
    cluster_by_head: dict[int, int] = {}
    acronyms: dict[int, str] = {}
    for candidate in sorted(candidates, key=attrgetter("head")):
        support: dict[int, float] = defaultdict(float)
        for antecedent, probability in candidate.antecedents.items():
            cluster = cluster_by_head.get(antecedent)
            if cluster is None or not excluded_modifiers[cluster].isdisjoint(candidate.modifiers):
                continue
            if not candidate.acronym or acronyms.get(cluster, candidate.acronym) == candidate.acronym:
                support[cluster] += probability
        best = max(support, key=support.__getitem__, default=None)
        if best is None or support[best] < MIN_LINK_PROBABILITY:
            best = len(clusters)
            clusters.append([])
        clusters[best].append(candidate)
        cluster_by_head[candidate.head] = best
        excluded_modifiers[best] |= get_contrasting_modifiers(candidate.modifiers)
        if candidate.acronym:
            acronyms[best] = candidate.acronym
    return clusters


def _prune_cluster(cluster: _Cluster) -> _Cluster:
    """Drop improbable mentions repeatedly, as each removal can lower the others. Set the final probabilities."""
    while len(cluster) > 1:
        probabilities = _compute_probabilities(cluster)
        threshold = MIN_PAIR_PROBABILITY if len(cluster) == 2 else MIN_CHAIN_PROBABILITY
        if probabilities.min() >= threshold:
            return [
                replace(candidate, suggestion=replace(candidate.suggestion, probability=probability))
                for candidate, probability in zip(cluster, probabilities.tolist(), strict=True)
            ]
        # Drop one at a time, but more from a very long chain, to avoid quadratic time.
        drop_count = min(int((probabilities < threshold).sum()), 1 + len(cluster) // 20)
        cluster = [cluster[index] for index in np.sort(np.argsort(probabilities, kind="stable")[drop_count:])]
    return []


def _compute_probabilities(cluster: _Cluster) -> np.ndarray:
    """Return the probability that each mention has correct boundaries and a link within `cluster`."""
    index_by_head = {candidate.head: index for index, candidate in enumerate(cluster)}
    boundaries = np.array([candidate.suggestion.probability for candidate in cluster])
    outgoing, no_incoming = np.zeros(len(cluster)), np.ones(len(cluster))
    for index, candidate in enumerate(cluster):
        for antecedent, probability in candidate.antecedents.items():
            if antecedent in index_by_head:
                outgoing[index] += probability
                no_incoming[index_by_head[antecedent]] *= 1 - probability
    probabilities = (1 - (1 - np.minimum(outgoing, 1)) * no_incoming) * boundaries
    # A pair is correct only if both mentions have correct boundaries.
    if len(cluster) == 2:
        probabilities *= boundaries[::-1]
    weighted = probabilities * [candidate.odds_factor for candidate in cluster]
    return np.asarray(weighted / (weighted + 1 - probabilities))


def _remove_conflicts(chains: list[_Cluster]) -> list[_Cluster]:
    """Drop the less probable of any two mentions that coincide or cross. Mentions may nest."""
    dropped = set()  # heads
    active: _Cluster = []  # the accepted mentions that may overlap the next one
    for mention in sorted(itertools.chain(*chains), key=_get_span):
        span = mention.suggestion.span
        active = [other for other in active if _get_span(other).end > span.start and other.head not in dropped]
        conflicts = [other for other in active if _is_conflict(_get_span(other), span)]
        if any(other.suggestion.probability >= mention.suggestion.probability for other in conflicts):
            dropped.add(mention.head)
        else:
            dropped.update(other.head for other in conflicts)
            active.append(mention)
    remaining = ([mention for mention in chain if mention.head not in dropped] for chain in chains)
    return [chain for chain in remaining if len(chain) > 1]


def _is_conflict(earlier: Span, later: Span) -> bool:
    return earlier == later or (earlier.start < later.start and earlier.end < later.end)


def _merge_by_name(chains: list[_Cluster]) -> list[_Cluster]:
    """Append each chain to the last one with its first mention's name, if that lies before `context_start`."""
    merged: list[_Cluster] = []
    latest: dict[str, tuple[_Cluster, int]] = {}
    for chain in chains:
        first = chain[0]
        target, last_head = latest.get(first.name, ([], first.context_start))
        if last_head >= first.context_start:
            target = []
            merged.append(target)
        target += chain
        latest.update({candidate.name: (target, candidate.head) for candidate in chain if candidate.name})
    return merged
