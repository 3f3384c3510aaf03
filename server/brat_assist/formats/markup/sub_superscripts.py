"""Formatting subscripts and superscripts as inline text, without changing their meaning."""

import re
from functools import lru_cache

_PARENTHESIZED_PATTERN = r"\((?:[^()]|\([^()]*\))*\)"
_ATOMIC_TERM = re.compile(rf"[-+−–±]?(?:[^\W_]|(?<=\d)[.,](?=\d))*[-+−–′'*∞]*|{_PARENTHESIZED_PATTERN}|.")
_NUMERIC_SCRIPT = re.compile(r"[-+−–\d,() ]+")  # a power, a charge, a range, or the numbers of references
_OPERATOR = re.compile(r"[^\W_] ?[+−=/×·*^] ?\w|\b[^\W\d_]-\d")
_ORDINAL_SUFFIX = re.compile(r"st|nd|rd|th|er|re|e|ème|o|a")
_POWER_BASE = re.compile(r"(?:[\d)\]}|]|(?<![^\W\d])[a-zα-ω])\Z")


def parenthesize_term(term: str) -> str:
    """Return `term` in parentheses, unless it is one symbol or number or is already parenthesized."""
    return term if _ATOMIC_TERM.fullmatch(term) else f"({term})"


def format_subscript(preceding_text: str, script: str) -> str:
    """Return `script` unmarked, as in H2O, or with an underscore where that is ambiguous: 10_2, x_(n+1)."""
    if _OPERATOR.search(script):
        return f"_{parenthesize_term(script)}"
    return f"_{script}" if preceding_text[-1:].isdigit() and script[:1].isalnum() else script


def format_superscript(preceding_text: str, script: str) -> str:
    """Return `script` with a caret, as in 10^n, unless it is usually typed inline: cm3, R1, Na+, 3H, 2nd."""
    if not preceding_text[-1:].strip() or not any(map(str.isalnum, script)):
        return script
    if _NUMERIC_SCRIPT.fullmatch(script):
        return f"^{parenthesize_term(script)}" if _POWER_BASE.search(preceding_text) else script
    is_ordinal = preceding_text[-1].isdigit() and _ORDINAL_SUFFIX.fullmatch(script)
    return script if is_ordinal or script in ("TM", "SM") else f"^{parenthesize_term(script)}"


@lru_cache(maxsize=10_000)
def format_script(is_superscript: bool, preceding_text: str, script: str, following_text: str) -> str:
    """Format `script`, given the two characters of `preceding_text` and the one of `following_text`."""
    if not (content := " ".join(script.split())):
        return script
    formatted = (format_superscript if is_superscript else format_subscript)(preceding_text, content)
    if formatted[0] in "^_" and content[-1].isalnum():
        needs_separator = following_text.isalnum()
    else:
        needs_separator = following_text.isdigit() and content[-1].isdigit()
    prefix = " " if script[0].isspace() and formatted == content else ""
    return prefix + formatted + (" " if needs_separator or script[-1].isspace() else "")
