"""Splits documents into cross-validation folds."""

from collections.abc import Sequence

from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION


def split_folds(documents: Sequence[GoldDocument], fold_count: int) -> list[list[GoldDocument]]:
    """Split `documents` into `fold_count` folds with similar numbers of citations.

    A few patents hold most citations, so documents are ranked by citation count and assigned in serpentine order.
    """
    ranked = sorted(documents, key=lambda document: (-len(document.annotations.get_spans(CITATION)), document.name))
    fold_order = [*range(fold_count), *reversed(range(fold_count))]
    folds: list[list[GoldDocument]] = [[] for _ in range(fold_count)]
    for rank, document in enumerate(ranked):
        folds[fold_order[rank % len(fold_order)]].append(document)
    return folds
