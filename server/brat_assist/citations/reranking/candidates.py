"""Proposes candidate spans: those whose probability under the CRF exceeds a low threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brat_assist.ml.arrays import BoolArray, DoubleArray, IndexArray

_MIN_BOUNDARY_PROBABILITY = 0.004
_MIN_SPAN_PROBABILITY = 0.003
_MAX_END_COUNT = 1000  # for each start, which bounds the work on a very long list


@dataclass(frozen=True)
class CandidateSpans:
    """The candidate spans of a passage, as parallel arrays in the order of their last tokens."""

    first: IndexArray
    last: IndexArray
    type: IndexArray  # an index into the preset's types
    probability: DoubleArray
    log_odds: DoubleArray  # of the span against its tokens all being outside
    roles: DoubleArray  # by role (begin, inside, end), type and token

    def __len__(self) -> int:
        return len(self.first)

    def select_rows(self, mask: BoolArray) -> CandidateSpans:
        tokens = self.first[mask], self.last[mask]
        return CandidateSpans(*tokens, self.type[mask], self.probability[mask], self.log_odds[mask], self.roles)


def find_candidates(marginals: DoubleArray, labels: Sequence[str], types: Sequence[str]) -> CandidateSpans:
    """Propose candidate spans from the CRF's `marginals`.

    A span's probability is the product of those of beginning, continuing at each token, and ending at the last.
    """
    label_masks = [
        [label[0] == role and label.endswith(f"-{type}") for label in labels] for role in "BIE" for type in types
    ]
    roles = (np.array(label_masks, np.float64) @ marginals.T).reshape(3, len(types), -1)
    # The types are concatenated. Gap tokens keep a span from crossing into the next type.
    begins, inside, ends = roles.reshape(3, -1)
    in_span = inside + ends + 1e-12
    log_continue = np.cumsum(np.log(inside / in_span + 1e-12))

    firsts = np.flatnonzero(begins > _MIN_BOUNDARY_PROBABILITY)
    lasts = np.flatnonzero(ends > _MIN_BOUNDARY_PROBABILITY)
    # The probability of continuing only falls, so each start has a last possible end.
    thresholds = np.log(begins[firsts] / _MIN_SPAN_PROBABILITY) - log_continue[firsts]
    end_limits = (-log_continue).searchsorted(thresholds)
    nearest = lasts.searchsorted(firsts, "right")
    counts = np.clip(lasts.searchsorted(end_limits, "right") - nearest, 0, _MAX_END_COUNT)
    first = firsts.repeat(counts)
    last = lasts[np.arange(len(first)) + (nearest - counts.cumsum() + counts).repeat(counts)]
    continues = np.exp(log_continue[last - 1] - log_continue[first])
    probability = begins[first] * continues * ends[last] / in_span[last]

    token_count = len(marginals)
    rows = (probability > _MIN_SPAN_PROBABILITY).nonzero()[0]
    rows = rows[np.argsort(last[rows] % token_count, kind="stable")]
    type, first = np.divmod(first[rows], token_count)
    last, probability = last[rows] % token_count, probability[rows]
    outside = marginals[:, 0] + 1e-12
    not_in_span = outside + roles[0].sum(axis=0)
    log_outside = np.cumsum(np.log(outside / not_in_span))
    log_odds = np.log(probability / not_in_span[first]) - (log_outside[last] - log_outside[first - 1])
    return CandidateSpans(first, last, type, probability, log_odds, roles)
