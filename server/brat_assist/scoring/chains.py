"""MUC, B³, CEAF-e and their mean, on mentions with exact boundaries."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from brat_assist.scoring.precision_recall import Score
from brat_assist.standoff.document import Chain


@dataclass(frozen=True)
class ChainScores:
    """MUC, B³ and CEAF-e for one type of chain. Add these up over documents: `sum(scores, ChainScores())`."""

    muc: Score = field(default_factory=Score)
    b_cubed: Score = field(default_factory=Score)
    ceaf_e: Score = field(default_factory=Score)

    def __add__(self, other: ChainScores) -> ChainScores:
        return ChainScores(self.muc + other.muc, self.b_cubed + other.b_cubed, self.ceaf_e + other.ceaf_e)

    @property
    def conll(self) -> float:
        return (self.muc.f1 + self.b_cubed.f1 + self.ceaf_e.f1) / 3


def score_chains(gold: Sequence[Chain], predicted: Sequence[Chain]) -> ChainScores:
    """Compare one document's chains of one type."""
    gold_sizes = [len(chain.spans) for chain in gold]
    predicted_sizes = [len(chain.spans) for chain in predicted]
    gold_index_by_span = {span: i for i, chain in enumerate(gold) for span in chain.spans}
    # The number of mentions that gold chain i and predicted chain j share.
    overlap_counts = Counter(
        (gold_index_by_span[span], j)
        for j, chain in enumerate(predicted)
        for span in chain.spans
        if span in gold_index_by_span
    )

    link_count = sum(count - 1 for count in overlap_counts.values())
    muc = Score(link_count, sum(predicted_sizes) - len(predicted_sizes), link_count, sum(gold_sizes) - len(gold_sizes))

    precision_sum = sum(count**2 / predicted_sizes[j] for (_, j), count in overlap_counts.items())
    recall_sum = sum(count**2 / gold_sizes[i] for (i, _), count in overlap_counts.items())
    b_cubed = Score(precision_sum, sum(predicted_sizes), recall_sum, sum(gold_sizes))

    similarity = {(i, j): 2 * count / (gold_sizes[i] + predicted_sizes[j]) for (i, j), count in overlap_counts.items()}
    alignment_score = _compute_max_alignment_score(similarity, len(gold), len(predicted))
    return ChainScores(muc, b_cubed, Score(alignment_score, len(predicted), alignment_score, len(gold)))


def _compute_max_alignment_score(
    similarity: Mapping[tuple[int, int], float], row_count: int, column_count: int
) -> float:
    """Return the greatest total `similarity` of a one-to-one matching. Absent pairs have similarity 0."""
    if not similarity:
        return 0.0
    # Imported here: at module level it would take a third of the sidecar's start-up time.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Every row must be matched, so each gets a dummy column that stands for no match.
    costs = {(row, column_count + row): 2.0 for row in range(row_count)}
    costs |= {pair: 2 - value for pair, value in similarity.items()}
    rows, columns = np.array(list(costs), np.int32).T
    graph = csr_array((list(costs.values()), (rows, columns)), shape=(row_count, column_count + row_count))
    matched = zip(*min_weight_full_bipartite_matching(graph), strict=True)
    return sum(similarity.get((int(row), int(column)), 0.0) for row, column in matched)
