"""Contextual token vectors and part-of-speech tags, from the weights of spaCy's en_core_web_sm.

This reimplements spaCy's forward pass, because spaCy would double the installation size and start-up time.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import mmh3
import numpy as np

from brat_assist.ml.arrays import FloatArray
from brat_assist.nlp.sentences import Token

_DEPTH = 4
_FIRST_SEED = 8
_ASCII_PUNCTUATION = str.maketrans({"’": "'", "‘": "'", "`": "'", "“": '"', "”": '"', "–": "-", "—": "-"})
_LONG_RUN = re.compile(r"(.)\1{4,}")


class PosTagger:
    def __init__(self, weights: Mapping[str, FloatArray], tags: Sequence[str], symbols: Mapping[str, int]) -> None:
        self._weights = weights
        self._tags = tags
        self._symbols = symbols
        self._embed_word = lru_cache(maxsize=20_000)(self._compute_embedding)

    def compute_vectors(self, tokens: Sequence[Token]) -> FloatArray:
        words = np.stack([self._embed_word(token.text, token.has_space_after) for token in tokens])
        states = np.pad(words, ((_DEPTH + 1, _DEPTH + 1), (0, 0)))
        for layer in range(_DEPTH):
            windows = np.hstack([states[:-2], states[1:-1], states[2:]])
            states[1:-1] += self._apply_maxout(windows, f"context{layer}")
        return states[_DEPTH + 1 : -_DEPTH - 1]

    def predict_tags(self, vectors: FloatArray) -> list[str]:
        scores = vectors @ self._weights["tags.W"].T + self._weights["tags.b"]
        return [self._tags[best] for best in scores.argmax(axis=1)]

    def _compute_embedding(self, word: str, has_space_after: bool) -> FloatArray:
        attributes = (word.lower().translate(_ASCII_PUNCTUATION), word[0], word[-3:], _get_shape(word))
        keys = [self._symbols.get(attribute) or _hash_murmur2(attribute) for attribute in attributes]
        parts = []
        for column, key in enumerate([*keys, int(has_space_after), 0]):
            table = self._weights[f"table{column}"]
            rows = np.frombuffer(mmh3.hash_bytes(key.to_bytes(8, "little"), _FIRST_SEED + column), "<u4")
            parts.append(table[rows % len(table)].sum(axis=0))
        vector: FloatArray = self._apply_maxout(np.concatenate(parts)[None], "word")[0]
        return vector

    def _apply_maxout(self, inputs: FloatArray, name: str) -> FloatArray:
        weights, bias, gain, shift = (self._weights[f"{name}.{part}"] for part in ("W", "b", "gain", "shift"))
        best = (inputs @ weights + bias).reshape(len(inputs), -1, len(gain)).max(axis=1)
        best -= best.mean(axis=1, keepdims=True)
        normalized: FloatArray = best / np.sqrt(np.square(best).mean(axis=1, keepdims=True) + 1e-8) * gain + shift
        return normalized


def _get_shape(word: str) -> str:
    classes = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word)
    return _LONG_RUN.sub(r"\1\1\1\1", "".join(classes))


def _hash_murmur2(string: str) -> int:
    """Return MurmurHash64A with seed 1, which spaCy uses for string ids. mmh3 has only MurmurHash3."""
    factor, mask = 0xC6A4A7935BD1E995, 2**64 - 1
    data = string.encode("utf-8", "replace")
    state = 1 ^ (len(data) * factor & mask)
    for start in range(0, len(data), 8):
        block = int.from_bytes(data[start : start + 8], "little")
        if start + 8 <= len(data):
            block = block * factor & mask
            block = (block ^ block >> 47) * factor & mask
        state = (state ^ block) * factor & mask
    state = (state ^ state >> 47) * factor & mask
    return state ^ state >> 47
