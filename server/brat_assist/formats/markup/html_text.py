"""Converting the HTML in titles and abstracts to text. Text that only resembles a tag, as in x<y, is kept."""

import html
import re

from lxml import etree

from brat_assist.formats.markup.character_entities import CHARACTER_ENTITIES
from brat_assist.formats.markup.xml_text import PARAGRAPH_SEPARATOR, TagRules, extract_paragraphs

_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6", "heading")
_TAG_RULES = TagRules(
    block_tags=(
        "p",
        "div",
        "li",
        "tr",
        "dt",
        "blockquote",
        "section",
        "sec",
        "claim",
        "list-item",
        "row",
        *_HEADING_TAGS,
    ),
    spaced_tags=("br", "hr", "td", "th", "dd", "img", "pre", "claim-text", "entry", "caption", "label", "abstracttext"),
    dropped_tags=("script", "style", "head"),
)
_INLINE_TAGS = (
    "a b i u s em strong span font small big tt code cite mark sub sup inf ul ol dl table thead tbody html body "
    "title italic bold sc scp underline abstract claims description figref claim-ref patcit nplcit maths formula "
    "inline-formula tex-math ext-link math semantics annotation none mi mn mo ms mtext mrow mfrac msqrt mroot msub "
    "msup msubsup mover munder munderover mmultiscripts mprescripts mfenced mstyle mspace mtable mtr mtd"
)
_KNOWN_TAGS = {*_TAG_RULES.block_tags, *_TAG_RULES.spaced_tags, *_TAG_RULES.dropped_tags, *_INLINE_TAGS.split()}
# Scopus's subscript, the heading in an abstract from Crossref, and two tags after whose end the parser would stop.
_TAG_REPLACEMENTS = {"inf": "sub", "title": "h4", "html": "div", "body": "div"}
_ATTRIBUTES_PATTERN = r"""(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+))*\s*/?"""
_TAG = re.compile(
    rf"<(?:(/?)(jats:|mml:|ns\d:)?([A-Za-z][\w-]*)({_ATTRIBUTES_PATTERN})>|!--[^<>]*-->|!(?i:doctype)[^<>]*>)?"
)
_UNAMBIGUOUS_TAG = re.compile(r"</(?:\w+:)?([\w-]+)\s*>|<(br|p(?=>[A-Z])|img(?= src))\b[^<>]{0,200}>", re.I)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|(\w{2,32}));")
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def has_html_tags(text: str) -> bool:
    return "<" in text and any(
        (match[1] or match[2]).lower() in _KNOWN_TAGS for match in _UNAMBIGUOUS_TAG.finditer(text)
    )


def unescape_entities(text: str) -> str:
    """Decode character entities. The semicolon is required, so R&D and &para=1 are unchanged."""
    return _ENTITY.sub(_decode_entity, text) if "&" in text else text


def extract_html_paragraphs(blocks: list[str]) -> list[str]:
    """Return the paragraphs of HTML source that has been split at its blank lines into `blocks`."""
    source = PARAGRAPH_SEPARATOR.join(blocks)
    # Without an end tag these are literal text. As elements they would consume the rest of the input.
    unclosed_tags = {
        name for name in (*_TAG_RULES.dropped_tags, "math") if not re.search(rf"</(\w+:)?{name}\b", source, re.I)
    }
    source = _TAG.sub(lambda match: _normalize_tag(match, unclosed_tags), source)
    source = re.sub(r"(?:<br\b[^<>]*>\s*){2,}", PARAGRAPH_SEPARATOR, source)
    source = re.sub(rf"{_ENTITY.pattern}|&", lambda match: html.escape(unescape_entities(match[0])), source)
    parser = etree.HTMLParser(remove_comments=True, encoding="utf-8", huge_tree=True)
    root = etree.fromstring(f"<div>{_INVALID_XML_CHARACTER.sub(' ', source)}".encode(), parser)
    return extract_paragraphs(root, _TAG_RULES)


def _decode_entity(match: re.Match[str]) -> str:
    return CHARACTER_ENTITIES.get(match[1], match[0]) if match[1] else html.unescape(match[0])


def _normalize_tag(match: re.Match[str], unclosed_tags: set[str]) -> str:
    """Return a known tag in its canonical form, drop a comment or doctype, and escape anything else."""
    slash, prefix, name, attributes = match.groups()
    if (name := (name or "").lower()) not in unclosed_tags and (prefix or name in _KNOWN_TAGS):
        return f"<{slash}{_TAG_REPLACEMENTS.get(name, name)}{attributes}>"
    return "" if match[0].startswith("<!") else f"&lt;{match[0][1:]}"
