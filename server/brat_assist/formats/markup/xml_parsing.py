"""Parsing one XML record without its prolog, and repairing the errors that real files have."""

import html
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from lxml import etree

from brat_assist.decoding import encode_validated_text
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.markup.character_entities import CHARACTER_ENTITIES

_MAX_EMPTY_TAG_COUNT = 50
_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)(?:(\w+);)?")
_ENTITY_DECLARATION = re.compile(r"""<!ENTITY\s+(\w+)\s+(["'])((?:(?!\2)[^<&]|&#\w+;){0,200})\2""")
_STRAY_BRACKET = re.compile(r"""<(?![!?]|/?[A-Za-z_][\w:.-]*(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'))*\s*/?>)""")
_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.S)
_NAMESPACE_PREFIX = re.compile(r"(</?)[A-Za-z_][\w.-]*:| xlink:(?=\w+=)")
_START_TAG, _END_TAG = re.compile(r"<([A-Za-z][\w-]*)"), re.compile(r"</([\w-]+)")


class XmlRecordParser:
    """Parses the records of one file. It is picklable, for worker processes."""

    def __init__(self) -> None:
        self._empty_tags: set[str] = set()  # the elements that earlier records did not close

    def parse_record(self, content: str, prolog: str = "") -> etree._Element:
        """Parse `content` with as few repairs as it needs, or raise `UnsupportedInputError`."""
        parser = etree.XMLParser(remove_comments=True, remove_pis=True, resolve_entities=False, huge_tree=True)
        for repaired_content, empty_tags in self._iter_repairs(content, prolog):
            try:
                root = etree.fromstring(encode_validated_text(repaired_content), parser)
            except etree.XMLSyntaxError as error:
                cause = error.msg
            else:
                self._empty_tags = (
                    self._empty_tags | empty_tags if len(self._empty_tags) < _MAX_EMPTY_TAG_COUNT else empty_tags
                )
                return root
        raise UnsupportedInputError(f"it is not well-formed XML ({cause})")

    def _iter_repairs(self, content: str, prolog: str) -> Iterator[tuple[str, set[str]]]:
        """Yield `content` with successively more repairs, each time with the tags that were closed as empty."""
        declared_entities = _parse_entity_declarations(prolog)

        def resolve_entity(match: re.Match[str]) -> str:
            return html.escape(declared_entities.get(match[1]) or CHARACTER_ENTITIES.get(match[1]) or match[0])

        content = _replace_outside_cdata(content, _ENTITY, resolve_entity)
        yield _close_empty_tags(content, self._empty_tags), self._empty_tags
        empty_tags: set[str] = set()
        # SGML, as in the US grants of 2001, has its names in capitals and does not close an empty element.
        if content[1:4].isupper():
            unclosed_tags = set(_START_TAG.findall(content)) - set(_END_TAG.findall(content))
            empty_tags = set(sorted(unclosed_tags)[:_MAX_EMPTY_TAG_COUNT])
            content = _close_empty_tags(content, empty_tags)
            yield content, empty_tags
        content = _replace_outside_cdata(content, _STRAY_BRACKET, lambda _: "&lt;")
        yield _replace_outside_cdata(content, _NAMESPACE_PREFIX, lambda match: match[1] or " "), empty_tags


def get_text_content(element: etree._Element) -> str:
    """Return the text of `element` and its descendants, without its tail."""
    if not len(element):
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


@lru_cache(maxsize=1)
def _parse_entity_declarations(prolog: str) -> dict[str, str]:
    return {name: html.unescape(value) for name, _, value in _ENTITY_DECLARATION.findall(prolog)}


def _close_empty_tags(content: str, empty_tags: set[str]) -> str:
    if not empty_tags:
        return content
    start_tag = re.compile(rf"<({'|'.join(sorted(empty_tags))})(?:\s[^<>]*)?>")
    return _replace_outside_cdata(content, start_tag, lambda match: f"<{match[1]}/>")


def _replace_outside_cdata(content: str, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> str:
    pieces = _CDATA.split(content) if "<![CDATA[" in content else [content]
    pieces[::2] = [pattern.sub(replacement, piece) for piece in pieces[::2]]
    return "".join(pieces)
