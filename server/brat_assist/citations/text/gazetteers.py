"""Lists of authors, journals and conferences, and matching of their entries against tokens."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from brat_assist.citations.text.tokens import LOWER, Tokens, hash_columns, tokenize_phrases
from brat_assist.citations.text.vocabulary import KeyVocabulary

GAZETTEERS = ("authors", "journals", "conferences")
BEGINS, INSIDE = 1, 2
LISTS_DIRECTORY = Path(__file__).parent / "lists"

Entries = Mapping[str, Iterable[str]]  # by the name of the gazetteer


def read_shipped_entries() -> Entries:
    lines = {name: (LISTS_DIRECTORY / f"{name}.txt").read_text("utf-8").splitlines() for name in GAZETTEERS}
    return {name: [line for line in lines[name] if not line.startswith("#")] for name in GAZETTEERS}


class Gazetteers:
    """Matches entries against tokens, ignoring case and full stops: "J Biol Chem" equals "J. Biol. Chem."."""

    def __init__(self, entries: Entries) -> None:
        lists = [list(entries.get(name, ())) for name in GAZETTEERS]
        tokens = tokenize_phrases([entry for phrases in lists for entry in phrases])
        is_word = ~tokens.starts_with(".")
        words, gaps = tokens.word[is_word], tokens.gaps[is_word]
        # Every prefix of an entry has a key, so that matching stops at the first unknown prefix.
        list_ids = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        indexes = np.cumsum(is_word, dtype=np.intp)[tokens.find_window_starts() - 1]
        keys = words[indexes]
        prefixes, complete = [keys[:0]], []
        while (unfinished := ~gaps[indexes]).any():
            indexes, keys, list_ids = (indexes[unfinished] + 1, keys[unfinished], list_ids[unfinished])
            prefixes.append(keys)
            complete.append((keys[gaps[indexes]], list_ids[gaps[indexes]]))
            keys = hash_columns(keys, words[indexes])
        self._prefixes = KeyVocabulary(np.concatenate(prefixes))
        self._is_entry = np.zeros((len(self._prefixes), len(GAZETTEERS)), np.bool_)
        for keys, list_ids in complete:
            self._is_entry[self._prefixes.find(keys), list_ids] = True

    def mark_entries(self, tokens: Tokens) -> NDArray[np.uint8]:
        """Return a row for each gazetteer, with `BEGINS` or `INSIDE` at the tokens of its entries."""
        word_indexes = (~tokens.starts_with(".")).nonzero()[0]
        words = tokens.word[word_indexes]
        marks = np.zeros((len(GAZETTEERS), len(tokens)), np.uint8)
        # A lower-case word alone is no name: "cell" is not the journal.
        capitalized = tokens.first_class[word_indexes] != LOWER
        firsts, keys, length = np.arange(len(word_indexes)), words, 0
        while len(firsts):
            rows = self._prefixes.find(keys)
            known = (rows < len(self._prefixes)).nonzero()[0]
            firsts, keys = firsts[known], keys[known]
            is_name = capitalized[firsts] | capitalized[firsts + length]
            matches, list_ids = (self._is_entry[rows[known]] & is_name[:, None]).nonzero()
            starts, ends = word_indexes[firsts[matches]], word_indexes[firsts[matches] + length]
            marks[list_ids, starts] = np.maximum(marks[list_ids, starts], BEGINS)
            for step in range(1, (ends - starts).max(initial=0) + 1):
                marks[list_ids, np.minimum(starts + step, ends)] = INSIDE
            length += 1
            keys = hash_columns(keys, words[firsts + length])
        return marks
