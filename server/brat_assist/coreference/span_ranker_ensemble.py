"""The span rankers' predictions for a passage, mapped to head words for blending with the mention-ranking model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from brat_assist.coreference.features.span_features import MentionSpans
from brat_assist.coreference.span_ranker import SpanRanker
from brat_assist.ml.arrays import FloatArray

Boundaries = tuple[int, int]  # a mention's first and last token
_BLEND_WEIGHT = 0.55  # of the span rankers
_LINK_SMOOTHING = 0.01  # added to every link, as pruning may have dropped the antecedent
_UNLINKED_WEIGHT = 0.1  # of the boundaries of a probable mention that has no link
_HALF_WEIGHT_MASS = 0.05  # the total weight of a head's spans at which `_BLEND_WEIGHT` is halved


class SpanRankerEnsemble:
    def __init__(self, rankers: Sequence[SpanRanker], spans: MentionSpans, phrase_count: int) -> None:
        self._links = np.zeros((phrase_count, phrase_count), np.float32)
        self._boundaries = defaultdict[int, dict[Boundaries, float]](lambda: defaultdict(float))  # by head
        for beam, mentions, links in (ranker.rank(spans) for ranker in rankers):
            links = np.tril(links, -1)
            membership = np.eye(phrase_count, dtype=np.float32)[spans.phrases[beam]]
            # The heads of nested spans can be in the opposite order.
            phrase_links = np.tril(membership.T @ (links + links.T) @ membership, -1)
            totals = phrase_links.sum(axis=1, keepdims=True)
            self._links += phrase_links / np.maximum(totals, 1) / len(rankers)
            weights = 1 - (1 - links.sum(axis=1)) * (1 - links).prod(axis=0) + _UNLINKED_WEIGHT * mentions
            columns = (spans.heads[beam], spans.firsts[beam], spans.lasts[beam], weights / len(rankers))
            for head, first, last, weight in zip(*(column.tolist() for column in columns), strict=True):
                self._boundaries[head][first, last] += max(weight, 0)
        np.fill_diagonal(self._links, np.maximum(1 - self._links.sum(axis=1), 0))

    def blend_links(self, links: FloatArray) -> FloatArray:
        """Return the normalised weighted geometric mean of `links` and the span rankers' links."""
        blended = links ** (1 - _BLEND_WEIGHT) * (self._links + _LINK_SMOOTHING) ** _BLEND_WEIGHT
        return np.asarray(blended / np.maximum(blended.sum(axis=1, keepdims=True), 1e-9))

    def blend_boundaries(self, head: int, spans: Mapping[Boundaries, float]) -> dict[Boundaries, float]:
        """Return the weighted mean of the probabilities in `spans` and the span rankers' weights for `head`."""
        ranked = self._boundaries[head]
        scale = _BLEND_WEIGHT / (sum(ranked.values()) + _HALF_WEIGHT_MASS)
        rest = 1 - scale * sum(ranked.values())
        return {span: rest * spans.get(span, 0) + scale * ranked.get(span, 0) for span in (*spans, *ranked)}
