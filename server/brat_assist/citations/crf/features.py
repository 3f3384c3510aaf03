"""The CRF's features, for both training and tagging.

A column holds one key for each token. A template gives a token the keys of a column at some offsets from it.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from brat_assist.citations.text.gazetteers import GAZETTEERS
from brat_assist.citations.text.lexicon import INITIAL, ClassifiedTokens
from brat_assist.citations.text.tokens import DIGIT, LOWER, MARK, UPPER, Keys, hash_columns
from brat_assist.ml.arrays import BoolArray, IndexArray

Templates = Mapping[str, tuple[int, ...]]  # the offsets of each column; at most `tokens.GAP_WIDTH`
ABSENT_KEY = 0  # the key that fires no feature

_FINE_BUCKETS = np.searchsorted([1, 2, 3, 4, 6, 9, 14, 22, 35, 60], np.arange(62), "right") + 1
_COARSE_BUCKETS = np.searchsorted([1, 3, 7, 15, 35], np.arange(62), "right") + 1

_CITATION_CLASSES = ("al", "and", "page", "volume", "editor", "particle", "number", "ordinal")


class CitationPassage:
    """A batch of windows, with the values that several feature columns share. No feature crosses a window."""

    def __init__(self, classified: ClassifiedTokens) -> None:
        self.classified = classified
        self.tokens = classified.tokens
        self.kinds = classified.kinds
        self._indexes = np.arange(len(self.tokens))
        self._gaps = self.tokens.gaps

    def compute_columns(self, names: Iterable[str]) -> dict[str, Keys]:
        return {name: _COLUMNS[name](self).astype(np.uint64, copy=False) for name in names}

    def measure_since(self, flags: BoolArray) -> IndexArray:
        """Return each token's distance from the last flagged token at or before it in its window, or 61 for none."""
        return self._measure_distances(flags, self._gaps)

    def measure_until(self, flags: BoolArray) -> IndexArray:
        return np.flip(self._measure_distances(flags[::-1], self._gaps[::-1]))

    def _measure_distances(self, flags: BoolArray, gaps: BoolArray) -> IndexArray:
        last = np.maximum.accumulate(self._indexes * (flags | gaps))
        return np.where(flags[last], np.minimum(self._indexes - last, 60), 61)

    def find_previous(self, flags: BoolArray) -> IndexArray:
        """Return the index of the nearest flagged token or gap strictly before each token."""
        return _shift_right(np.maximum.accumulate(self._indexes * (flags | self._gaps)))

    def find_next(self, flags: BoolArray) -> IndexArray:
        mirrored = np.maximum.accumulate(self._indexes * (flags | self._gaps)[::-1])
        following: IndexArray = len(flags) - 1 - _shift_right(mirrored)[::-1]
        return following

    @cached_property
    def spaced_kinds(self) -> IndexArray:
        return self.kinds * 2 + self.tokens.spaced

    @cached_property
    def coarse_kinds(self) -> IndexArray:
        """The kind of punctuation marks, years and initials, and the first character's class of other tokens."""
        keeps_kind = (self.tokens.first_class >= MARK) | self.years | (self.kinds == INITIAL)
        return np.where(keeps_kind, self.kinds, self.tokens.first_class)

    @cached_property
    def years(self) -> BoolArray:
        return self.classified.match_classes("year")

    @cached_property
    def prose(self) -> BoolArray:
        """Whether each token is running prose: a lowercase word that is not typical of citations."""
        is_word = (self.tokens.first_class == LOWER) & (self.tokens.ends - self.tokens.starts > 1)
        flags: BoolArray = is_word & ~self.classified.match_classes(*_CITATION_CLASSES)
        return flags

    @cached_property
    def names(self) -> BoolArray:
        """The "al" of "et al", and initials beside a comma."""
        commas = self.tokens.starts_with(",")
        near_comma = _shift_right(commas) | _shift_left(commas) | _shift_left(_shift_left(commas))
        flags: BoolArray = self.classified.match_classes("al") | ((self.kinds == INITIAL) & near_comma)
        return flags

    @cached_property
    def pages(self) -> BoolArray:
        """The last number of a range, or the one after a colon."""
        digits = self.tokens.first_class == DIGIT
        flags: BoolArray = digits & _shift_right(self.tokens.starts_with("-:")) & _shift_right(_shift_right(digits))
        return flags

    @cached_property
    def since_parts(self) -> IndexArray:
        """The distances from the previous year, name and pages, as three rows."""
        return np.array([self.measure_since(flags) for flags in (self.years, self.names, self.pages)])

    @cached_property
    def until_parts(self) -> IndexArray:
        return np.array([self.measure_until(flags) for flags in (self.years, self.names, self.pages)])

    @cached_property
    def previous_word(self) -> IndexArray:
        return self.find_previous(self.tokens.first_class < MARK)

    @cached_property
    def next_word(self) -> IndexArray:
        return self.find_next(self.tokens.first_class < MARK)

    def hash_adjacent_words(self, indexes: IndexArray) -> Keys:
        """Hash the kinds of the two nearest words. `indexes` is `previous_word` or `next_word`."""
        return hash_columns(self.kinds[indexes], self.kinds[indexes[indexes]], self.coarse_kinds)

    def hash_enclosure(self) -> Keys:
        """Hash the nearest bracket on either side, and whether a quotation is open."""
        brackets = self.tokens.starts_with("()[]")
        quotes = self.tokens.starts_with('"')
        opening = quotes & (self.tokens.spaced | _shift_right(self._gaps | brackets))
        quoted = opening[self.find_previous(quotes)]
        sides = self.kinds[self.find_previous(brackets)], self.kinds[self.find_next(brackets)]
        return hash_columns(*sides, quoted, self.coarse_kinds)

    def hash_opening_bracket(self) -> Keys:
        """Hash each closing bracket's distance from its opening bracket, and the tokens around the latter."""
        opens, closes = self.tokens.starts_with("(["), self.tokens.starts_with(")]")
        inner = self.find_previous(opens | closes)
        previous = self.find_previous(opens)
        opener = np.where(opens[inner], inner, previous[previous])
        distance = _COARSE_BUCKETS.take(np.minimum(self._indexes - opener, 61))
        following = self.coarse_kinds[np.minimum(opener + 1, len(opener) - 1)]
        return hash_columns(distance, self.kinds[self.previous_word[opener]], following) * closes

    def hash_prose_counts(self) -> Keys:
        """Hash the numbers of prose words among the six tokens on either side."""
        totals = np.cumsum(self.prose)
        padded = np.concatenate([np.zeros(7, np.intp), totals, np.full(6, totals[-1])])
        behind, ahead = padded[6:-7] - padded[:-13], padded[13:] - totals
        return hash_columns((behind + 1) // 2, (ahead + 1) // 2, self.coarse_kinds)

    def hash_part_order(self) -> Keys:
        """Hash which of year, name and pages came last, and which comes next."""
        parts = self.years + 2 * self.names + 3 * self.pages
        flags = parts > 0
        last, following = self.find_previous(flags), self.find_next(flags)
        return hash_columns(parts[last[last]], parts[last], parts[following], self.coarse_kinds)

    def hash_prose_distances(self) -> Keys:
        distances = _COARSE_BUCKETS.take([self.measure_since(self.prose), self.measure_until(self.prose)])
        return hash_columns(*distances, self.tokens.first_class)

    def hash_patent_word_distance(self) -> Keys:
        distance = self.measure_since(self.classified.match_classes("patent", "office"))
        return hash_columns(_FINE_BUCKETS.take(distance), self.coarse_kinds)

    def hash_position(self) -> Keys:
        """Hash which tenth of its window a token is in, and whether it is near either end."""
        before = self._indexes - self.find_previous(self._gaps)
        after = self.find_next(self._gaps) - self._indexes
        tenth = 10 * before // np.maximum(before + after, 1)
        return hash_columns(tenth, np.minimum(before, 3), np.minimum(after, 3))

    def hash_phrase(self) -> Keys:
        """Hash the length, prose count and following tokens of the phrase between two punctuation marks."""
        marks = self.tokens.starts_with(',.;:"()')
        last, following = self.find_previous(marks), self.find_next(marks)
        prose = np.cumsum(self.prose)
        length = _COARSE_BUCKETS.take(np.minimum(following - last - 1, 61))
        prose_count = np.minimum(prose[following] - prose[last], 3)
        next_kinds = self.kinds[following], _shift_left(self.coarse_kinds)[following]
        return hash_columns(length, prose_count, *next_kinds, marks)

    def hash_venue_words(self) -> Keys:
        """Hash the nearest words on either side that are typical of journals, meetings, books or publishers."""
        typical = self.classified.match_classes("venue", "field", "meeting", "book", "publisher", "editor")
        classes, distance = self.classified.classes, _COARSE_BUCKETS.take(self.measure_until(typical))
        return hash_columns(classes[self.find_previous(typical)], classes[self.find_next(typical)], distance)


def _shift_right[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    return np.concatenate([values[:1], values[:-1]])


def _shift_left[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    return np.concatenate([values[1:], values[-1:]])


def _hash_ngrams(values: NDArray[np.generic], length: int) -> Keys:
    """Hash each token's value with the `length` - 1 values before it."""
    shifted = [values]
    for _ in range(length - 1):
        shifted.append(_shift_right(shifted[-1]))
    return hash_columns(*shifted)


def _merge_cases(classes: NDArray[np.uint8]) -> NDArray[np.generic]:
    return np.where(classes == UPPER, LOWER, classes)


def _get_gazetteer_marks(row: int, passage: CitationPassage) -> NDArray[np.generic]:
    marks: NDArray[np.uint8] = passage.classified.gazetteer_marks[row]
    return marks


def _hash_distances(distances: IndexArray) -> Keys:
    year, name, pages = _COARSE_BUCKETS.take(distances)
    return hash_columns(name, year, pages)


_COLUMNS: dict[str, Callable[[CitationPassage], NDArray[np.generic]]] = {
    "spelling": lambda passage: passage.tokens.spelling,
    "shape": lambda passage: passage.tokens.shape,
    "first character": lambda passage: _merge_cases(passage.tokens.first_class),
    "last character": lambda passage: _merge_cases(passage.tokens.last_class),
    **{name: partial(_get_gazetteer_marks, row) for row, name in enumerate(GAZETTEERS)},
    "word": lambda passage: passage.tokens.word,
    "stem": lambda passage: (
        hash_columns(passage.tokens.stem, passage.tokens.first_class) * (passage.tokens.first_class < DIGIT)
    ),
    "kind": lambda passage: passage.spaced_kinds,
    "word pair": lambda passage: _hash_ngrams(passage.tokens.word, 2),
    "kind pair": lambda passage: _hash_ngrams(passage.spaced_kinds, 2),
    "kind triple": lambda passage: _hash_ngrams(passage.kinds, 3),
    "outline": lambda passage: _hash_ngrams(passage.coarse_kinds, 4),
    "words behind": lambda passage: passage.hash_adjacent_words(passage.previous_word),
    "words ahead": lambda passage: passage.hash_adjacent_words(passage.next_word),
    "behind": lambda passage: _hash_distances(passage.since_parts),
    "ahead": lambda passage: _hash_distances(passage.until_parts),
    "prose distance": CitationPassage.hash_prose_distances,
    "patent words": CitationPassage.hash_patent_word_distance,
    "enclosure": CitationPassage.hash_enclosure,
    "opener": CitationPassage.hash_opening_bracket,
    "prose around": CitationPassage.hash_prose_counts,
    "order": CitationPassage.hash_part_order,
    "progress": CitationPassage.hash_position,
    "phrase": CitationPassage.hash_phrase,
    "venue words": CitationPassage.hash_venue_words,
}
