"""Chance-corrected agreement on whether each token lies in a span of one type."""

from collections.abc import Mapping

from brat_assist.scoring.precision_recall import Score


def compute_cohens_kappa(marked_counts: Score, token_count: float) -> float | None:
    """Return kappa for two annotators, or None if no disagreement is expected by chance.

    `marked_counts` has the number of tokens that each marked, and in its numerators the number that both marked.
    """
    first_rate, second_rate = marked_counts.gold / token_count, marked_counts.predicted / token_count
    observed_disagreement = first_rate + second_rate - 2 * marked_counts.precision_numerator / token_count
    expected_disagreement = first_rate + second_rate - 2 * first_rate * second_rate
    return 1 - observed_disagreement / expected_disagreement if expected_disagreement else None


def compute_krippendorffs_alpha(token_counts: Mapping[tuple[int, int], float]) -> float | None:
    """Return the nominal alpha, or None if all values are the same.

    `token_counts` is keyed by how many annotators marked a token and how many did not, which add up to at least 2.
    """
    marked, unmarked = (sum(key[i] * count for key, count in token_counts.items()) for i in (0, 1))
    observed = sum(count * yes * no / (yes + no - 1) for (yes, no), count in token_counts.items())
    return 1 - observed * (marked + unmarked - 1) / (marked * unmarked) if marked and unmarked else None
