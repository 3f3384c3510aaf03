"""Formatting a MathML formula as one line of text, with parentheses in place of its layout."""

import itertools
import re
from functools import lru_cache

from lxml import etree

from brat_assist.formats.markup.sub_superscripts import format_subscript, parenthesize_term
from brat_assist.formats.markup.xml_parsing import get_text_content

_MAX_DEPTH = 100
_INVISIBLE_TAGS = ("annotation", "annotation-xml", "mphantom", "none")
_INVISIBLE_OPERATORS = re.compile("[\u2061-\u2064]")
_SPACE_INSIDE_BRACKETS = re.compile(r" (?:(?<=[(\[{] )|(?=[)\]},]))")
_ROOT_SYMBOLS = {"2": "√", "3": "∛", "4": "∜"}
_COMBINING_ACCENTS = {
    **dict.fromkeys("^ˆ⋀\u0302", "\u0302"),
    **dict.fromkeys("~˜∼\u0303", "\u0303"),
    **dict.fromkeys("_¯‾―-\u0304\u0305", "\u0304"),
    **dict.fromkeys(".˙\u0307", "\u0307"),
    **dict.fromkeys("¨\u0308", "\u0308"),
    **dict.fromkeys("→⇀\u20d7", "\u20d7"),
}
_ATOMIC_BASE = re.compile(r"[\w.\u0300-\u036f\u20d7′]*|\[[^\[\]]*\]|\{[^{}]*\}|\|[^|]*\|")
_ATOMIC_FACTOR = re.compile(r"√?[\w.\u0300-\u036f\u20d7′]+(?:\^[-−]?\w+)?")


def format_mathml(element: etree._Element, depth: int = 0) -> str:
    name = _get_tag_name(element)
    if name in _INVISIBLE_TAGS:
        return ""
    if not len(element):
        text = (element.text or "").strip()
        return text if text.isascii() else _INVISIBLE_OPERATORS.sub("", text)
    if depth > _MAX_DEPTH or name in ("mi", "mn", "mo", "mtext", "ms"):
        return _INVISIBLE_OPERATORS.sub("", get_text_content(element)).strip()
    parts = [format_mathml(child, depth + 1) for child in element]
    match name, parts:
        case "mfrac", [above, below] if re.fullmatch(r"0+(\.0*)?[a-z]*", element.get("linethickness", "")):
            return f"{above}; {below}"  # a stack with no bar, such as a binomial coefficient
        case "mfrac", [above, below]:
            return f"{_format_factor(above)} / {_format_factor(below)}"
        case "msqrt", _:
            return "√" + parenthesize_term(_format_row(element, parts))
        case "mroot", [base, degree]:
            return (
                _ROOT_SYMBOLS[degree] + parenthesize_term(base)
                if degree in _ROOT_SYMBOLS
                else f"{_format_base(base)}^(1/{parenthesize_term(degree)})"
            )
        case "mover", [base, accent] if accent in _COMBINING_ACCENTS:
            return parenthesize_term(base) + _COMBINING_ACCENTS[accent]
        case "msub", [base, below]:
            return _format_scripts(base, below, "")
        case "msup" | "mover", [base, above]:
            return _format_scripts(base, "", above)
        case "msubsup", [base, below, above]:
            return _format_scripts(base, below, above)
        case "munder" | "munderover", [base, below, *limit]:
            return _format_base(base) + _format_marked_script("_", below) + _format_marked_script("^", "".join(limit))
        case "mmultiscripts", _:
            return _format_multiscripts(element, parts)
        case "mfenced", _:
            separator = element.get("separators", ",").strip()[:1]
            return element.get("open", "(") + f"{separator} ".join(parts) + element.get("close", ")")
        case "mtable", _:
            return "; ".join(filter(None, parts))
        case "semantics" | "maction", [presentation, *_]:
            return presentation
    return _format_row(element, parts)


def _get_tag_name(element: etree._Element) -> str:
    return _get_local_name(element.tag)


@lru_cache(maxsize=200)
def _get_local_name(tag: object) -> str:
    return str(tag).rpartition("}")[2].lower()


def _format_row(element: etree._Element, parts: list[str]) -> str:
    """Join `parts`. A fraction beside another factor is parenthesized, since 1 / 2 x could mean 1 / (2 x)."""
    if not any(" / " in part for part in parts):
        return _join_terms(list(filter(None, parts)))
    visible_children = [(child, part) for child, part in zip(element, parts, strict=True) if part]
    terms = [part for _, part in visible_children]
    for index, (child, part) in enumerate(visible_children):
        if " / " in part and _is_fraction(child):
            before = terms[index - 1][-1] if index else ""
            after = terms[index + 1][0] if index + 1 < len(terms) else ""
            if before.isalnum() or before in ("/", "÷") or after.isalnum() or after in ("(", "[", "√", "!"):
                terms[index] = f"({part})"
    return _join_terms(terms)


def _join_terms(parts: list[str]) -> str:
    return _SPACE_INSIDE_BRACKETS.sub("", " ".join(parts))


def _is_fraction(element: etree._Element) -> bool:
    while len(element) == 1 and _get_tag_name(element) in ("mrow", "mstyle"):
        element = element[0]
    return _get_tag_name(element) == "mfrac"


def _format_factor(term: str) -> str:
    return term if _ATOMIC_FACTOR.fullmatch(term) else parenthesize_term(term)


def _format_base(term: str) -> str:
    return term if _ATOMIC_BASE.fullmatch(term) else parenthesize_term(term)


def _format_marked_script(marker: str, script: str) -> str:
    return marker + parenthesize_term(script) if script.strip("′″'°") else script


@lru_cache(maxsize=2000)
def _format_scripts(base: str, subscript: str, superscript: str) -> str:
    # The limits of a sum or an integral are always marked.
    can_join_subscript = base[-1:].isalnum() or base[-1:] in (")", "]")
    formatted_subscript = (
        format_subscript(base, subscript)
        if can_join_subscript and " " not in subscript
        else _format_marked_script("_", subscript)
    )
    return _format_base(base) + formatted_subscript + _format_marked_script("^", superscript)


def _format_multiscripts(element: etree._Element, parts: list[str]) -> str:
    """Format a base with pairs of scripts. Those after <mprescripts/> precede the base, as in an isotope."""
    prescripts_index = len(list(itertools.takewhile(lambda child: _get_tag_name(child) != "mprescripts", element)))
    postscripts, prescripts = parts[1:prescripts_index], parts[prescripts_index + 1 :]
    prefix = _format_marked_script("_", "".join(prescripts[::2]))
    prefix += _format_marked_script("^", "".join(prescripts[1::2]))
    return prefix + _format_scripts(parts[0], "".join(postscripts[::2]), "".join(postscripts[1::2]))
