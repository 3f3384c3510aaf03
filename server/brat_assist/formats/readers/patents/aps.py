"""US grants of 1976 to 2001, in the tagged text of the USPTO's Automated Patent System.

A line of four capitals opens a group. In a group, each field has a tag in the first columns, and continues on
indented lines.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TextIO

from brat_assist.formats.markup.aps_codes import decode_aps_codes
from brat_assist.formats.markup.xml_text import PARAGRAPH_SEPARATOR, to_iso_date
from brat_assist.formats.readers.lines import parse_chunks
from brat_assist.formats.readers.plain_text import unwrap_lines
from brat_assist.formats.records import ABSTRACT, CLAIMS, DESCRIPTION, ReadResult, RecordSection, build_record_or_skip

_SECTION_KIND_BY_GROUP = {
    "ABST": ABSTRACT,
    **dict.fromkeys(["CLMS", "DCLM"], CLAIMS),
    **dict.fromkeys(["GOVT", "PARN", "BSUM", "DRWD", "DETD"], DESCRIPTION),
}
_GROUP = re.compile(r"\n([A-Z]{4}) *(?=\n|\Z)")
_FIELD = re.compile(r"\n([A-Z][A-Z0-9]{2})(?:[0-9 ] |(?=\n)|\Z)")
_FILE_HEADER = re.compile(r"\nHHHHHT.*")
_CONTINUATION_INDENT = "\n      "
_HORIZONTAL_RULE = re.compile(r"[\s_]*")

ApsField = tuple[str, str]


def read_aps(stream: TextIO, location: str) -> Iterator[ReadResult]:
    return parse_chunks(stream, location, r"PATN *\n", _parse_patent)


def _parse_patent(text: str, location: str, default_name: str) -> ReadResult:
    head, *groups = _GROUP.split(_FILE_HEADER.sub("", text))
    front_page = {tag: unwrap_lines(value) for tag, value in _split_fields(head) if tag in ("WKU", "TTL", "ISD")}
    paragraphs_by_kind: defaultdict[str, list[str]] = defaultdict(list)
    for group, content in zip(groups[::2], groups[1::2], strict=True):
        if kind := _SECTION_KIND_BY_GROUP.get(group):
            fields = _split_fields(content)
            paragraphs_by_kind[kind] += _extract_claims(fields) if kind == CLAIMS else _extract_paragraphs(fields)
    sections = [
        RecordSection.from_paragraphs(kind, _decode_paragraphs(paragraphs_by_kind[kind]))
        for kind in (ABSTRACT, CLAIMS, DESCRIPTION)
    ]
    # The ninth character of the number is a check digit.
    digits = front_page.get("WKU", "")[:8].lstrip("0")
    title, date = decode_aps_codes(front_page.get("TTL", "")), to_iso_date(front_page.get("ISD", ""))
    return build_record_or_skip(location, default_name, sections, digits and f"US{digits}", title, date)


def _decode_paragraphs(wrapped_paragraphs: list[str]) -> Iterator[str]:
    """Unwrap and decode all paragraphs together, which is much faster than one by one."""
    text = PARAGRAPH_SEPARATOR.join(wrapped_paragraphs).replace(_CONTINUATION_INDENT, "\n")
    text = decode_aps_codes(unwrap_lines(text, preserved_character=PARAGRAPH_SEPARATOR))
    return map(str.strip, text.split(PARAGRAPH_SEPARATOR))


def _split_fields(group: str) -> Iterator[ApsField]:
    _, *parts = _FIELD.split(group)
    return zip(parts[::2], parts[1::2], strict=True)


def _extract_paragraphs(fields: Iterable[ApsField]) -> Iterator[str]:
    for tag, value in fields:
        if tag == "TBL":
            yield from (row for row in value.split("\n") if not _HORIZONTAL_RULE.fullmatch(row))
        else:
            yield value


def _extract_claims(fields: Iterable[ApsField]) -> Iterator[str]:
    """Yield a paragraph for each claim, omitting the introductory "What is claimed is:"."""
    claims: list[tuple[str, list[ApsField]]] = [("", [])]
    for tag, value in fields:
        if tag == "NUM":
            claims.append((value.strip(" .\n"), []))
        elif tag != "STM" or len(value) > 200:
            claims[-1][1].append((tag, value))
    for number, parts in claims:
        claim = " ".join(_extract_paragraphs(parts)).strip()
        yield f"{number}. {claim}" if number and claim and not claim.startswith(number) else claim
