"""Vectorized lookup of hash keys."""

import numpy as np

from brat_assist.citations.text.tokens import Keys
from brat_assist.ml.arrays import IndexArray

_HASH_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)


class KeyVocabulary:
    """Numbers distinct keys in ascending order. An unknown key gets the index `len(self)`."""

    def __init__(self, keys: Keys) -> None:
        self.keys = np.unique(keys)
        self._padded = np.append(self.keys, np.uint64(0))
        # A sparse hash table resolves most lookups. Collisions use binary search, which is five times slower.
        bits = min(len(self.keys).bit_length() + 4, 22)
        self._shift = np.uint64(64 - bits)
        slots = self._compute_slots(self.keys)
        self._table = np.full(1 << bits, len(self.keys), np.int32)
        self._table[slots] = np.arange(len(self.keys))
        self._table[slots[self._table[slots] != np.arange(len(self.keys))]] = -1

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Keys) -> IndexArray:
        rows = self._table.take(self._compute_slots(keys)).astype(np.intp)
        collisions = (rows < 0).nonzero()[0]
        rows[collisions] = self.keys.searchsorted(keys[collisions])
        rows[self._padded.take(rows) != keys] = len(self.keys)
        return rows

    def _compute_slots(self, keys: Keys) -> IndexArray:
        return ((keys * _HASH_MULTIPLIER) >> self._shift).view(np.intp)
