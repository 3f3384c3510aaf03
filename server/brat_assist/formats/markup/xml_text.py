"""Converting an XML element to paragraphs of plain text."""

import re
from dataclasses import dataclass

from lxml import etree

from brat_assist.formats.markup.mathml import format_mathml
from brat_assist.formats.markup.sub_superscripts import format_script
from brat_assist.formats.markup.whitespace import collapse_whitespace
from brat_assist.formats.markup.xml_parsing import get_text_content

PARAGRAPH_SEPARATOR = "\u2029"  # Unicode's paragraph separator


@dataclass(frozen=True)
class TagRules:
    """How the tags of a format affect its text. Any other tag contributes only its content."""

    block_tags: tuple[str, ...] = ()  # each is a paragraph
    spaced_tags: tuple[str, ...] = ()  # each is surrounded by spaces
    superscript_tag: str = "sup"
    subscript_tag: str = "sub"
    dropped_tags: tuple[str, ...] = ()  # removed with their text


def extract_paragraphs(element: etree._Element, tag_rules: TagRules) -> list[str]:
    """Return the paragraphs of `element`.

    Separators are inserted into the tree so that libxml2 does the traversal. Call this only once for an element.
    """
    if len(element):
        if tag_rules.dropped_tags:
            etree.strip_elements(element, *tag_rules.dropped_tags, with_tail=False)
        for math in list(element.iter("{*}math", "MATH")):
            math.text = format_mathml(math)
            del math[:]
        _flatten_scripts(element, tag_rules)
        for tags, separator in ((tag_rules.block_tags, PARAGRAPH_SEPARATOR), (tag_rules.spaced_tags, " ")):
            for descendant in element.iterdescendants(*tags) if tags else ():
                _insert_separators(descendant, separator)
    text = collapse_whitespace(get_text_content(element), preserved_character=PARAGRAPH_SEPARATOR)
    return list(filter(None, map(str.strip, text.split(PARAGRAPH_SEPARATOR))))


def extract_line(element: etree._Element | None, tag_rules: TagRules) -> str:
    return "" if element is None else " ".join(extract_paragraphs(element, tag_rules))


def to_iso_date(digits: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", digits)


def _insert_separators(element: etree._Element, separator: str) -> None:
    """Insert `separator` before and after `element`, without copying its own text, which may be long."""
    element.tail = separator + (element.tail or "")
    if (previous := element.getprevious()) is None:
        parent = element.getparent()
        assert parent is not None
        parent.text = (parent.text or "") + separator
    elif (previous_tail := previous.tail or "") != separator:
        previous.tail = previous_tail + separator


def _flatten_scripts(element: etree._Element, tag_rules: TagRules) -> None:
    # Backwards, so that a script inside another is formatted first.
    for script in reversed(list(element.iterdescendants(tag_rules.superscript_tag, tag_rules.subscript_tag))):
        script.text = format_script(
            script.tag == tag_rules.superscript_tag,
            _get_preceding_text(script, tag_rules),
            get_text_content(script),
            _get_following_text(script, tag_rules),
        )
        del script[:]


def _get_preceding_text(element: etree._Element, tag_rules: TagRules) -> str:
    """Return the two characters before `element` in its paragraph. A script counts as "0", to prevent joining."""
    script_tags = (tag_rules.superscript_tag, tag_rules.subscript_tag)
    while (parent := element.getparent()) is not None and element.tag not in tag_rules.block_tags:
        if (previous := element.getprevious()) is None:
            if parent.text:
                return parent.text[-2:]
            element = parent
            continue
        if previous.tail:
            return previous.tail[-2:]
        while len(previous) and previous.tag not in script_tags and not previous[-1].tail:
            previous = previous[-1]
        text = get_text_content(previous)[-2:]
        return "0" if previous.tag in script_tags and text[-1:].strip() else text
    return ""


def _get_following_text(element: etree._Element, tag_rules: TagRules) -> str:
    while not element.tail and element.tag not in tag_rules.block_tags:
        if (following := element.getnext()) is not None:
            return get_text_content(following)[:1]
        if (parent := element.getparent()) is None:
            break
        element = parent
    return (element.tail or "")[:1]
