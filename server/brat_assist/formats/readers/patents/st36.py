"""USPTO grants and applications since 2005, and EPO full text. Both follow WIPO's ST.36."""

from lxml import etree

from brat_assist.formats.markup.xml_text import TagRules, extract_line, extract_paragraphs, to_iso_date
from brat_assist.formats.records import (
    ABSTRACT,
    CLAIMS,
    DESCRIPTION,
    ReadResult,
    RecordSection,
    add_alternative_text,
    build_record_or_skip,
)

_TAG_RULES = TagRules(
    block_tags=("p", "heading", "li", "dt", "row", "title", "claim"),
    spaced_tags=("br", "entry", "dd", "claim-text", "img", "maths", "chemistry", "tables", "ul", "ol", "dl", "pre"),
)
_AMENDMENT_TAGS = ("amended-claims", "amended-claims-statement")


def read_uspto(root: etree._Element, location: str) -> ReadResult:
    def get_publication_field(name: str) -> str:
        return root.findtext(f"*/publication-reference/document-id/{name}", "").strip()

    external_id = (
        get_publication_field("country")
        + get_publication_field("doc-number").lstrip("0")
        + get_publication_field("kind")
    )
    title = extract_line(root.find("*/invention-title"), _TAG_RULES)
    sections, date = (_read_sections(root, ABSTRACT, CLAIMS, DESCRIPTION), to_iso_date(get_publication_field("date")))
    return build_record_or_skip(location, "patent", sections, external_id, title, date)


def read_epo(root: etree._Element, location: str) -> ReadResult:
    external_id = "".join(root.get(name, "") for name in ("country", "doc-number", "kind"))
    # The title is given in three languages, each after its code.
    pairs = zip(root.iter("B541"), root.iter("B542"), strict=False)
    titles = {extract_line(language, _TAG_RULES): extract_line(title, _TAG_RULES) for language, title in pairs}
    title = titles.get(root.get("lang", "en")) or next(iter(titles.values()), "")
    # A claim's number is only an attribute here, and other claims refer to it.
    for claim in (*root.iterfind("claims/claim"), *root.iterfind("amended-claims/claim")):
        if (claim_number := claim.get("num", "").lstrip("0")).isdigit():
            claim.text = f"{claim_number}. {claim.text or ''}"
    date = to_iso_date(root.get("date-publ", ""))
    abstract_and_claims, description = (_read_sections(root, ABSTRACT, CLAIMS), _read_sections(root, DESCRIPTION))
    original = build_record_or_skip(location, "patent", [*abstract_and_claims, *description], external_id, title, date)
    if not (amendments := _read_sections(root, *_AMENDMENT_TAGS)):
        return original
    amended = build_record_or_skip(
        location, "patent", [*abstract_and_claims, *amendments, *description], external_id, title, date
    )
    return add_alternative_text(amended, original)


def _read_sections(root: etree._Element, *tags: str) -> list[RecordSection]:
    """Return a section for each child of `root` that has one of `tags`, in the order of `tags`.

    A European grant has its claims three times, once in each language.
    """
    return [
        RecordSection.from_paragraphs(
            CLAIMS if tag in _AMENDMENT_TAGS else tag, extract_paragraphs(element, _TAG_RULES)
        )
        for tag in tags
        for element in root.iterfind(tag)
    ]
