"""US grants of 2001 to 2004, after WIPO's ST.32: SGML in the first year, and XML in the others."""

from dataclasses import replace

from lxml import etree

from brat_assist.formats.markup.xml_text import TagRules, extract_line, extract_paragraphs, to_iso_date
from brat_assist.formats.records import ABSTRACT, CLAIMS, DESCRIPTION, ReadResult, RecordSection, build_record_or_skip

_SPACED_TAGS = ("CWU", "entry", "ENTRY", "EMI", "CUSTOM-CHARACTER")
_BODY_RULES = TagRules(
    ("PARA", "H", "row", "ROW", "title", "TITLE"), _SPACED_TAGS, superscript_tag="SP", subscript_tag="SB"
)
# A claim is one paragraph. The heading, "What is claimed is:", is omitted, as in later formats.
_CLAIM_RULES = replace(
    _BODY_RULES, block_tags=("CLM",), spaced_tags=(*_SPACED_TAGS, "PARA", "CLMSTEP"), dropped_tags=("H",)
)
_SECTION_SPECS = (
    (ABSTRACT, "SDOAB", _BODY_RULES),
    (CLAIMS, "SDOCL", _CLAIM_RULES),
    (DESCRIPTION, "SDODE", _BODY_RULES),
)


def read_patdoc(root: etree._Element, location: str) -> ReadResult:
    def get_bibliographic_field(path: str) -> str:
        return extract_line(root.find(f"SDOBI/{path}"), _BODY_RULES)

    etree.strip_tags(root, "PDAT", "HIL")
    digits = get_bibliographic_field("B100/B110").lstrip("0")
    sections = [
        RecordSection.from_paragraphs(kind, extract_paragraphs(element, tag_rules))
        for kind, tag, tag_rules in _SECTION_SPECS
        for element in root.iterfind(tag)
    ]
    external_id = digits and f"US{digits}{get_bibliographic_field('B100/B130')}"
    title, date = get_bibliographic_field("B500/B540"), to_iso_date(get_bibliographic_field("B100/B140"))
    return build_record_or_skip(location, "patent", sections, external_id, title, date)
