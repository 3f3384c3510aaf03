"""US applications of 2001 to 2004, in the USPTO's XML for patent application publications."""

import re
from dataclasses import replace

from lxml import etree

from brat_assist.formats.markup.xml_text import TagRules, extract_line, extract_paragraphs, to_iso_date
from brat_assist.formats.records import ABSTRACT, CLAIMS, DESCRIPTION, ReadResult, RecordSection, build_record_or_skip

# The numbers of paragraphs, and the headings of abstract and claims, are omitted, as in later formats.
_BODY_RULES = TagRules(
    block_tags=("paragraph", "heading", "list-item", "row", "title", "claim"),
    spaced_tags=("claim-text", "entry", "image", "math-cwu", "chemistry-cwu", "table-cwu", "in-line-formula"),
    superscript_tag="superscript",
    subscript_tag="subscript",
    dropped_tags=("number",),
)
_RULES_WITHOUT_HEADINGS = replace(_BODY_RULES, dropped_tags=("number", "heading"))
_CLAIM_NUMBER = re.compile(r"^(\d+) ?\.(?=[^\W\d])")


def read_pap(root: etree._Element, location: str) -> ReadResult:
    def get_bibliographic_field(path: str) -> str:
        return extract_line(root.find(f"subdoc-bibliographic-information/{path}"), _BODY_RULES)

    def extract_section_paragraphs(section_name: str, tag_rules: TagRules) -> list[str]:
        return [
            paragraph
            for element in root.iterfind(f"subdoc-{section_name}")
            for paragraph in extract_paragraphs(element, tag_rules)
        ]

    etree.strip_tags(root, "highlight")
    sections = [
        RecordSection.from_paragraphs(ABSTRACT, extract_section_paragraphs("abstract", _RULES_WITHOUT_HEADINGS)),
        RecordSection.from_paragraphs(
            CLAIMS,
            (
                _CLAIM_NUMBER.sub(r"\1. ", claim)
                for claim in extract_section_paragraphs("claims", _RULES_WITHOUT_HEADINGS)
            ),
        ),
        RecordSection.from_paragraphs(DESCRIPTION, extract_section_paragraphs("description", _BODY_RULES)),
    ]
    digits = get_bibliographic_field("document-id/doc-number")
    title = get_bibliographic_field("technical-information/title-of-invention")
    date = to_iso_date(get_bibliographic_field("document-id/document-date"))
    external_id = digits and f"US{digits}{get_bibliographic_field('document-id/kind-code')}"
    return build_record_or_skip(location, "patent", sections, external_id, title, date)
