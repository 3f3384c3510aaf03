"""A linear-chain CRF as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from brat_assist.citations.crf.features import Templates
from brat_assist.citations.text.tokens import GAP_WIDTH, Keys
from brat_assist.citations.text.vocabulary import KeyVocabulary
from brat_assist.ml.arrays import FloatArray


@dataclass(frozen=True)
class WeightTable:
    """The weights of one column, by offset, key and label. The last row is zero, for unknown keys."""

    offsets: tuple[int, ...]
    vocabulary: KeyVocabulary
    weights: FloatArray

    @classmethod
    def from_sum(cls, offsets: tuple[int, ...], parts: Sequence[tuple[Keys, FloatArray]]) -> Self:
        """Return the sum of `parts`, each of which has distinct keys and their weights."""
        vocabulary = KeyVocabulary(np.concatenate([keys for keys, _ in parts]))
        total = np.zeros((len(offsets), len(vocabulary) + 1, parts[0][1].shape[2]), np.float32)
        for keys, weights in parts:
            total[:, vocabulary.find(keys)] += weights
        return cls(offsets, vocabulary, total)


@dataclass(frozen=True)
class Crf:
    labels: tuple[str, ...]
    transitions: FloatArray  # from a row's label to a column's
    tables: Mapping[str, WeightTable]

    @classmethod
    def from_arrays(cls, labels: tuple[str, ...], templates: Templates, arrays: Mapping[str, NDArray[Any]]) -> Self:
        tables = {}
        for name, offsets in templates.items():
            weights = arrays[f"weights/{name}"].astype(np.float32)
            tables[name] = WeightTable(offsets, KeyVocabulary(arrays[f"keys/{name}"]), weights)
        return cls(labels, arrays["transitions"], tables)

    def to_arrays(self, dtype: type[np.floating] = np.float32) -> dict[str, NDArray[Any]]:
        """Return the arrays to store, by name."""
        arrays: dict[str, NDArray[Any]] = {"transitions": self.transitions}
        for name, table in self.tables.items():
            arrays[f"keys/{name}"] = table.vocabulary.keys
            arrays[f"weights/{name}"] = table.weights.astype(dtype)
        return arrays

    def compute_emissions(self, columns: Mapping[str, Keys]) -> FloatArray:
        """Return the score of each label at each token."""
        token_count = len(next(iter(columns.values())))
        scores = np.zeros((token_count, len(self.labels)), np.float32)
        inner = scores[GAP_WIDTH : token_count - GAP_WIDTH]
        for name, table in self.tables.items():
            rows = table.vocabulary.find(columns[name])
            for offset, weights in zip(table.offsets, table.weights, strict=True):
                inner += weights.take(rows[GAP_WIDTH + offset : token_count - GAP_WIDTH + offset], axis=0)
        return scores


def index_features(
    templates: Templates, vocabularies: Mapping[str, KeyVocabulary], columns: Mapping[str, Keys]
) -> NDArray[np.int32]:
    """Return each token's feature indexes, numbered by template, offset and key, with -1 for an unknown key."""
    indexes, count = [], 0
    for name, offsets in templates.items():
        rows, size = vocabularies[name].find(columns[name]).astype(np.int32), len(vocabularies[name])
        for offset in offsets:
            indexes.append(np.roll(np.where(rows < size, rows + count, -1), -offset))
            count += size
    return np.stack(indexes, axis=1)


def average_crfs(crfs: Sequence[Crf]) -> Crf:
    """Return the CRF with the mean weights of `crfs`, which must share labels and templates."""
    tables = {}
    for name, first in crfs[0].tables.items():
        parts = [(crf.tables[name].vocabulary.keys, crf.tables[name].weights[:, :-1] / len(crfs)) for crf in crfs]
        tables[name] = WeightTable.from_sum(first.offsets, parts)
    return Crf(crfs[0].labels, np.mean([crf.transitions for crf in crfs], axis=0), tables)
