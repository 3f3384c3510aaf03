"""The characters that named entities stand for: HTML's, and the Greek letters of ISO 8879 that the USPTO used."""

from html.entities import html5

_GREEK_NAMES = "a b g d e z ee th i k l m n x o p r sf s t u ph kh ps oh"
_GREEK_LETTERS = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξοπρςστυφχψω", strict=True))

CHARACTER_ENTITIES = {
    **{f"{name}gr": letter for name, letter in _GREEK_LETTERS.items()},
    **{f"{name.upper()}gr": letter.upper() for name, letter in _GREEK_LETTERS.items()},
    **{name.removesuffix(";"): characters for name, characters in html5.items()},
}
