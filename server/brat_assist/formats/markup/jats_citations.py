"""Punctuating JATS citations and names. Their fields are elements, and the publisher's style sheet separates them."""

from collections.abc import Iterable
from itertools import pairwise

from lxml import etree

_CITATION_TAGS = ("element-citation", "nlm-citation", "mixed-citation", "citation", "product", "related-article")
_NAME_TAGS = ("name", "string-name")
STRUCTURED_TAGS = (*_CITATION_TAGS, *_NAME_TAGS, "person-group", "date", "date-in-citation")
# In these, white space between fields is only indentation.
_ELEMENT_ONLY_TAGS = ("element-citation", "nlm-citation")
_SCRIPT_TAGS = ("sub", "sup")
_STYLE_TAGS = ("italic", "bold", "sc", "underline")
# The Vancouver style, by the tags of two adjacent fields: Nature 1999 May;12(3):34–40.
_SEPARATORS = {
    ("source", "year"): " ",
    ("source", "volume"): " ",
    ("year", "month"): " ",
    ("month", "day"): " ",
    **{(date, "volume"): ";" for date in ("year", "month", "day")},
    **{(number, page): ":" for number in ("volume", "issue") for page in ("fpage", "page-range", "elocation-id")},
    ("volume", "issue"): "",
    ("fpage", "lpage"): "–",
    ("publisher-loc", "publisher-name"): ": ",
}


def punctuate_citations(elements: Iterable[etree._Element]) -> None:
    """Insert separators between the adjacent fields of `elements`, which have `STRUCTURED_TAGS`."""
    for element in elements:
        is_element_only = element.tag in _ELEMENT_ONLY_TAGS or any(
            True for _ in element.iterancestors(*_ELEMENT_ONLY_TAGS)
        )
        for etal in element.iterchildren("etal"):
            etal.text = etal.text or "et al."
        for field, next_field in pairwise(element):
            gap = field.tail or ""
            if not (gap.strip() if is_element_only else gap) and not _is_one_field(field, next_field):
                field.tail = _get_separator(element, field, next_field)
                if (field.tag, next_field.tag) == ("volume", "issue"):
                    next_field.text = f"({next_field.text or ''})"
        sibling = element.getnext()
        if element.tag in _CITATION_TAGS and sibling is not None and sibling.tag in _CITATION_TAGS:
            element.tail = element.tail or "; "


def _is_one_field(left: etree._Element, right: etree._Element) -> bool:
    """Return whether the elements only format running text, or `right` is explicit punctuation or follows it."""
    tags = {left.tag, right.tag}
    return "x" in tags or right.tag in _SCRIPT_TAGS or tags <= {*_SCRIPT_TAGS, *_STYLE_TAGS}


def _get_separator(parent: etree._Element, left: etree._Element, right: etree._Element) -> str:
    if parent.tag in _NAME_TAGS or "".join(map(str, left.itertext())).rstrip().endswith(tuple("?!,;:")):
        return " "
    return _SEPARATORS.get((left.tag, right.tag), ", ")
