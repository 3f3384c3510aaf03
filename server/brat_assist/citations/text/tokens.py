"""Tokens as arrays. Each word is a 64-bit hash key, so that no Python object is created for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brat_assist.citations.text.windows import Window
from brat_assist.ml.arrays import BoolArray, IndexArray

Keys = NDArray[np.uint64]

SPACE, UPPER, LOWER, DIGIT, MARK, GAP = range(6)

# Windows are joined with these. They count as white space, so clean text never holds them.
_PARAGRAPH_BOUNDARY, _WINDOW_BOUNDARY, _SEPARATOR = "\x1c\x1d\x1e"
GAP_WIDTH = 3  # gap tokens between windows, and before the first and after the last

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(64, _MULTIPLIER))
_MAX_CODE_POINT = 0xFFFF


def _build_character_tables() -> tuple[NDArray[np.uint8], Keys]:
    """Return each character's class, and its code after folding case, quotes and dashes."""
    codes = np.arange(_MAX_CODE_POINT + 1, dtype=np.uint32)
    chars = codes.view("U1")
    classes = np.full(len(codes), MARK, np.uint8)
    classes[np.strings.isalpha(chars)] = LOWER
    classes[np.strings.isupper(chars)] = UPPER
    classes[np.strings.isdecimal(chars)] = DIGIT
    classes[np.strings.isspace(chars)] = SPACE
    classes[[ord(char) for char in (_PARAGRAPH_BOUNDARY, _WINDOW_BOUNDARY, _SEPARATOR)]] = GAP
    folded = codes.astype(np.uint64)
    capitals = np.flatnonzero(classes == UPPER)
    folded[capitals] = [ord(chr(code).lower()[0]) for code in capitals.tolist()]
    for plain, variants in {'"': "“”„«»", "'": "‘’`´", "-": "‐‑‒–—−"}.items():
        folded[[ord(char) for char in variants]] = ord(plain)
    folded[classes == SPACE] = 0
    return classes, folded


_CLASSES, _FOLDED = _build_character_tables()


def _build_run_classes(digit_class: int) -> NDArray[np.uint8]:
    """Return each character's run class. Adjacent characters of one run class form a token."""
    runs = np.array([SPACE, LOWER, LOWER, digit_class, MARK, MARK], np.uint8).take(_CLASSES)
    # Chinese and Japanese put no space around a number such as CN108123456A.
    cjk = runs[0x3040:0xD7B0]
    cjk[cjk == LOWER] = UPPER
    return runs


_RUN_CLASSES = {True: _build_run_classes(DIGIT), False: _build_run_classes(LOWER)}  # by `split_digits`


@dataclass(frozen=True)
class Tokens:
    """The concatenated tokens of some windows, with gap tokens around each window."""

    starts: IndexArray  # offsets in the text; a gap token's are meaningless
    ends: IndexArray
    spelling: Keys
    word: Keys  # case-insensitive
    stem: Keys  # the first four letters
    shape: Keys  # as in Collins (2002): "McGraw" is AaAa
    first_class: NDArray[np.uint8]  # the class of the first character
    last_class: NDArray[np.uint8]
    first_char: Keys  # the first character, folded
    spaced: BoolArray  # whether white space comes before

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def gaps(self) -> BoolArray:
        return np.equal(self.first_class, GAP)

    def starts_with(self, chars: str) -> BoolArray:
        """Flag the tokens that start with one of `chars`. A punctuation mark is a token by itself."""
        flags: BoolArray = self.first_char == ord(chars[0])
        for char in chars[1:]:
            flags |= self.first_char == ord(char)
        return flags

    def compute_depth(self, opening: str, closing: str) -> IndexArray:
        """Return the nesting depth after each token, for the bracket characters `opening` and `closing`."""
        return np.cumsum(self.starts_with(opening).astype(np.intp) - self.starts_with(closing))

    def find_window_starts(self) -> IndexArray:
        """Return the index of the first token of each window, or of the following gap if it is empty."""
        return self.gaps.nonzero()[0][2:-2:GAP_WIDTH] + 1

    def find_sequences(self) -> list[slice]:
        """Return the slice of each window's tokens."""
        boundaries = (np.flatnonzero(np.diff(self.gaps)) + 1).tolist()
        return [slice(start, end) for start, end in zip(boundaries[::2], boundaries[1::2], strict=True)]


def tokenize(text: str, windows: Sequence[Window], split_digits: bool = True) -> Tokens:
    """Tokenize the `windows` of `text`.

    A token is a run of letters, a run of digits or one other character. Without `split_digits`, letters and digits
    form one run.
    """
    pieces = [
        f"{_get_boundary_char(text, start - 1)}{text[start:end]}{_get_boundary_char(text, end)}{_SEPARATOR}"
        for start, end in windows
    ]
    joined = f"{_SEPARATOR * 2}{''.join(pieces)}{_SEPARATOR}"
    codes = np.minimum(np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32), _MAX_CODE_POINT)
    classes, folded = _CLASSES.take(codes), _FOLDED.take(codes)

    runs = _RUN_CLASSES[split_digits].take(codes)
    breaks = np.ones(len(codes) + 1, np.bool_)
    breaks[1:-1] = (runs[1:] != runs[:-1]) | (runs[1:] == MARK)
    visible = classes != SPACE
    starts = np.flatnonzero(breaks[:-1] & visible)
    ends = np.flatnonzero(breaks[1:] & visible) + 1

    widths = np.diff(starts, append=len(codes))
    positions = np.arange(len(codes)) - np.repeat(starts, widths)
    powers = _POWERS.take(positions & 63)
    terms = np.multiply(folded, powers, dtype=np.uint64)

    # The shape is the sequence of a token's character classes, without repeats.
    changes = breaks[:-1].copy()
    changes[1:] |= classes[1:] != classes[:-1]
    offsets = np.flatnonzero(changes & visible)
    symbols = np.where(classes[offsets] >= MARK, folded[offsets] + np.uint64(GAP), classes[offsets])
    shape_starts = np.flatnonzero(breaks[offsets])
    ranks = np.arange(len(offsets)) - np.repeat(shape_starts, np.diff(shape_starts, append=len(offsets)))

    origins = np.cumsum([2, *map(len, pieces)])
    shifts = np.array([0, *(window.start - 1 for window in windows), 0]) - np.append(0, origins)
    shift = np.repeat(shifts, np.diff(np.searchsorted(starts, origins), prepend=0, append=len(starts)))
    return Tokens(
        starts=starts + shift,
        ends=ends + shift,
        spelling=_sum_ranges(np.multiply(codes * visible, powers, dtype=np.uint64), starts, ends),
        word=_sum_ranges(terms, starts, ends),
        stem=_sum_ranges(terms, starts, np.minimum(ends, starts + 4)),
        shape=np.add.reduceat(symbols * _POWERS.take(ranks & 63), shape_starts),
        first_class=classes[starts],
        last_class=classes[ends - 1],
        first_char=folded[starts],
        spaced=~visible[starts - 1],
    )


def tokenize_phrases(phrases: Sequence[str]) -> Tokens:
    """Tokenize each of `phrases` as a separate window."""
    phrases = [" ".join(phrase.split()) for phrase in phrases]
    ends = np.cumsum([len(phrase) + 1 for phrase in phrases], dtype=np.intp).tolist()
    windows = [Window(end - 1 - len(phrase), end - 1) for phrase, end in zip(phrases, ends, strict=True)]
    return tokenize("\n".join(phrases), windows)


def hash_columns(first: NDArray[np.generic], *others: NDArray[np.generic]) -> Keys:
    """Hash each tuple of values into one key. The order of the values counts."""
    keys = first.astype(np.uint64)
    for other in others:
        keys ^= keys >> np.uint64(29)
        keys *= _MULTIPLIER
        np.add(keys, other, out=keys, dtype=np.uint64, casting="unsafe")
    return keys


def _get_boundary_char(text: str, outside: int) -> str:
    """Return the gap character for a window boundary, given the offset just `outside` the window."""
    return _WINDOW_BOUNDARY if 0 <= outside < len(text) and text[outside] != "\n" else _PARAGRAPH_BOUNDARY


def _sum_ranges(terms: Keys, starts: IndexArray, ends: IndexArray) -> Keys:
    totals = np.cumsum(terms)
    sums: Keys = totals[ends - 1] - totals[starts] + terms[starts]
    return sums
