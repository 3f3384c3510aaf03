"""Undoes typesetting within citations: full-width characters and page breaks.

The text keeps its length, so offsets need no mapping.
"""

import re
import string

_FULL_WIDTH = re.compile("[\uff01-\uff5e]+")
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}

# Nearly all paragraphs end in one of these. Excluding them in the pattern saves a Python call for each.
_SENTENCE_ENDS = (r"[a-z]{7}", r" [a-z]{6}", r" [a-z]{5}", r" [a-z]{4}", r"[\d)]")
# A blank line, perhaps around a page's number, before anything but the label of an entry or a paragraph.
_BREAK = re.compile(
    r"\n\n"
    + "".join(rf"(?<!{end}\.\n\n)" for end in _SENTENCE_ENDS)
    + r"(?:(?:- ?)?\d{1,3}(?: ?-)?\n\n)?(?![\[•*-]|\(?\w{1,3}\) |\d{1,3}\. [A-Z])"
)
_ABBREVIATIONS = frozenset(
    re.findall(
        r"\S+",
        """Acad Am Ann Appl Appln Biochem Biol Biophys Chem Clin Commun Conf Engl Eur Exp Immunol Int Lett Med Mol
        Natl Nat No Nos Org Pat Pharm Phys Proc Pub Res Rev Sci Ser Soc Trans U.S Virol Vol al no p pp vol""",
    )
) | frozenset(string.ascii_uppercase)
_CONTINUATION = re.compile(r"\((?:19|20)\d\d\)|\d{1,4} ?(?:\(\d+\))? ?: ?\d")
_RUNNING_TEXT = re.compile(r"[,.;(]| in ")
_LINE_TAIL_LENGTH = 80


def undo_typesetting(text: str) -> str:
    """Return `text` with full-width characters as ASCII, and page breaks within sentences as spaces."""
    # Searching for the high byte of full-width characters is many times faster than the pattern.
    if not text.isascii() and b"\xff" in text.encode("utf-16-le", "replace"):
        text = _FULL_WIDTH.sub(lambda match: match[0].translate(_TO_ASCII), text)
    return _BREAK.sub(lambda match: " " * len(match[0]) if _is_page_break(text, match) else match[0], text)


def collapse_whitespace(citation: str) -> str:
    return " ".join(citation.split())


def _is_page_break(text: str, blank: re.Match[str]) -> bool:
    """Return whether the blank line `blank` falls within a sentence. One after a heading does not."""
    end = blank.start()
    last_char = text[end - 1]
    if last_char.isalpha():
        line = text[max(end - _LINE_TAIL_LENGTH, 0) : end].rpartition("\n")[2]
        return bool(_RUNNING_TEXT.search(line, 5)) and not line.isupper()
    if last_char == ".":
        is_unfinished = text[max(end - 10, 0) : end - 1].rpartition(" ")[2].lstrip("(") in _ABBREVIATIONS
    else:
        is_unfinished = last_char in ",(&/-" or (last_char == ":" and text[end - 2].isdigit())
    return is_unfinished or _CONTINUATION.match(text, blank.end()) is not None
