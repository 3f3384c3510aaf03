"""Classifies tokens by word lists: word class, kind and gazetteer matches."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from brat_assist.citations.text.gazetteers import GAZETTEERS, LISTS_DIRECTORY, Entries, Gazetteers, read_shipped_entries
from brat_assist.citations.text.tokens import DIGIT, MARK, UPPER, Keys, Tokens, tokenize_phrases
from brat_assist.citations.text.vocabulary import KeyVocabulary
from brat_assist.ml.arrays import BoolArray, IndexArray

_WORDS_BY_CLASS = {
    name: words.split()
    for name, words in tomllib.loads((LISTS_DIRECTORY / "word-classes.toml").read_text("utf-8")).items()
}
WORD_CLASSES = ("none", "rare", "common", "year", *_WORDS_BY_CLASS)

# A token's kind is a small integer that encodes an ASCII mark, a number's length, or a word class and a case.
_OTHER_MARK = 127
_FIRST_NUMBER_KIND = 128
_MAX_NUMBER_LENGTH = 8
_YEAR = _FIRST_NUMBER_KIND
INITIAL = _FIRST_NUMBER_KIND + _MAX_NUMBER_LENGTH + 1
_FIRST_WORD_KIND = INITIAL + 1
_CASE_COUNT = 5
KIND_COUNT = _FIRST_WORD_KIND + _CASE_COUNT * len(WORD_CLASSES)


@dataclass(frozen=True)
class ClassifiedTokens:
    """Tokens with their word classes, kinds and gazetteer matches."""

    tokens: Tokens
    classes: IndexArray
    kinds: IndexArray
    gazetteer_marks: NDArray[np.uint8]  # see `Gazetteers.mark_entries`

    def match_classes(self, *names: str) -> BoolArray:
        is_selected = np.zeros(len(WORD_CLASSES), np.bool_)
        is_selected[[WORD_CLASSES.index(name) for name in names]] = True
        return is_selected.take(self.classes)


class Lexicon:
    def __init__(self, common_words: Sequence[str], gazetteers: Gazetteers) -> None:
        self._gazetteers = gazetteers
        classes = {"common": common_words, "year": list(map(str, range(1850, 2050))), **_WORDS_BY_CLASS}
        keys = {name: _hash_words(words) for name, words in classes.items()}
        self._words = KeyVocabulary(np.concatenate(list(keys.values())))
        self._classes = np.zeros(len(self._words) + 1, np.intp)
        for name in classes:
            self._classes[self._words.find(keys[name])] = WORD_CLASSES.index(name)

    def classify_tokens(self, tokens: Tokens) -> ClassifiedTokens:
        classes = self._classes.take(self._words.find(tokens.word))
        lengths = tokens.ends - tokens.starts
        first = tokens.first_class
        upper, digit, mark = first == UPPER, first == DIGIT, first >= MARK
        classes[(classes == 0) & ~digit & ~mark] = WORD_CLASSES.index("rare")

        capitals = upper & (tokens.last_class == UPPER)
        cases = upper.astype(np.intp) + capitals + (capitals & (lengths > 3))
        cases[~upper & (lengths == 1)] = _CASE_COUNT - 1
        kinds = _FIRST_WORD_KIND + _CASE_COUNT * classes + cases
        kinds[upper & (lengths == 1)] = INITIAL
        kinds = np.where(digit, _FIRST_NUMBER_KIND + np.minimum(lengths, _MAX_NUMBER_LENGTH), kinds)
        kinds[classes == WORD_CLASSES.index("year")] = _YEAR
        kinds = np.where(mark, np.minimum(tokens.first_char, _OTHER_MARK).astype(np.intp), kinds)
        return ClassifiedTokens(tokens, classes, kinds, self._gazetteers.mark_entries(tokens))


def build_lexicon(common_words: Sequence[str], *sources: Entries) -> Lexicon:
    """Return the lexicon of `common_words`, the shipped gazetteer entries and those of `sources`."""
    sources = (read_shipped_entries(), *sources)
    entries = (tuple(entry for source in sources for entry in source.get(name, ())) for name in GAZETTEERS)
    return _build_cached_lexicon(tuple(common_words), tuple(entries))


@lru_cache(maxsize=4)  # a round creates dozens of taggers from the same lists
def _build_cached_lexicon(common_words: tuple[str, ...], entries: tuple[tuple[str, ...], ...]) -> Lexicon:
    return Lexicon(common_words, Gazetteers(dict(zip(GAZETTEERS, entries, strict=True))))


def _hash_words(words: Sequence[str]) -> Keys:
    tokens = tokenize_phrases(words)
    return tokens.word[tokens.find_window_starts()]
