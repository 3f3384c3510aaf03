"""Normalising white space, which is the largest single cost of an import."""

import re

_REPEATED_SPACES = re.compile("  +")
_ASCII_SPACES = "\n\t\r\x0b\x0c\x1c\x1d\x1e\x1f"
_NON_ASCII_SPACES = "".join(filter(str.isspace, map(chr, range(0x80, 0x3001))))


def collapse_whitespace(text: str, preserved_character: str = "") -> str:
    """Replace each run of white space, except `preserved_character`, with one space, and strip the ends.

    On a long text this is twice as fast as `str.split` and `str.join`.
    """
    for space in _ASCII_SPACES if text.isascii() else _ASCII_SPACES + _NON_ASCII_SPACES:
        if space in text and space != preserved_character:
            text = text.replace(space, " ")
    return _REPEATED_SPACES.sub(" ", text).strip()
