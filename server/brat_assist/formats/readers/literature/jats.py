"""Articles in JATS, as PubMed Central publishes them. The reference list is omitted."""

import re
from copy import deepcopy

from lxml import etree

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.markup.jats_citations import STRUCTURED_TAGS, punctuate_citations
from brat_assist.formats.markup.xml_text import TagRules, extract_line, extract_paragraphs
from brat_assist.formats.records import (
    ABSTRACT,
    BODY,
    ReadResult,
    RecordSection,
    add_alternative_text,
    build_record_or_skip,
)

_TAG_RULES = TagRules(
    block_tags=("p", "sec", "tr", "row", "def-item", "fig", "table-wrap", "preformat", "verse-line"),
    spaced_tags=("label", "title", "td", "th", "entry", "term", "break", "disp-formula", "graphic", "attrib"),
    dropped_tags=("object-id", "alt-text", "long-desc", "permissions", "ref-list"),
)
_TEX_BODY = re.compile(r"\\begin\{document\}(.*)\\end\{document\}", re.S)


def read_jats(root: etree._Element, location: str) -> ReadResult:
    if namespace := etree.QName(root).namespace:  # as PubMed Central's OAI service sends it
        for element in root.iter(f"{{{namespace}}}*"):
            element.tag = etree.QName(element).localname
    article_meta = root.find("front/article-meta")
    if article_meta is None:
        raise UnsupportedInputError("it is an article, but not in JATS. Save its text as .txt")
    _deduplicate_formulas(root)
    abstracts = article_meta.findall("abstract")
    # Beside the abstract itself there may be a teaser or a summary for lay readers, which have a type.
    abstracts = [abstract for abstract in abstracts if not abstract.get("abstract-type")] or abstracts
    body = [
        element for path in ("body", "back/app-group", "floats-group", "floats-wrap") for element in root.findall(path)
    ]
    title = extract_line(article_meta.find("title-group/article-title"), _TAG_RULES)

    def build_record(abstracts: list[etree._Element], body: list[etree._Element]) -> ReadResult:
        sections = [
            RecordSection.from_paragraphs(
                kind, (paragraph for element in elements for paragraph in extract_paragraphs(element, _TAG_RULES))
            )
            for kind, elements in ((ABSTRACT, abstracts), (BODY, body))
        ]
        return build_record_or_skip(
            location,
            "article",
            sections,
            _extract_article_id(article_meta),
            title,
            _extract_publication_date(article_meta),
        )

    structured_elements = [match for element in (*abstracts, *body) for match in element.iter(*STRUCTURED_TAGS)]
    if not structured_elements:
        return build_record(abstracts, body)
    unpunctuated = build_record(deepcopy(abstracts), deepcopy(body))
    punctuate_citations(structured_elements)
    return add_alternative_text(build_record(abstracts, body), unpunctuated)


def _deduplicate_formulas(root: etree._Element) -> None:
    """Remove the LaTeX of a formula that also has MathML, and reduce any other to its document body."""
    for tex in root.iter("tex-math"):
        parent = tex.getparent()
        if parent is not None and parent.find("{*}math") is not None:
            tex.text = ""
        elif formula := _TEX_BODY.search(tex.text or ""):
            tex.text = formula[1]


def _extract_article_id(article_meta: etree._Element) -> str:
    ids = {element.get("pub-id-type"): (element.text or "").strip() for element in article_meta.iterfind("article-id")}
    if pmc_id := ids.get("pmc") or ids.get("pmcid"):
        return f"PMC{pmc_id.removeprefix('PMC')}"
    return ids.get("doi", "")


def _extract_publication_date(article_meta: etree._Element) -> str:
    """Return the most precise publication date."""
    dates = (
        "-".join(value.zfill(2) for part in ("year", "month", "day") if (value := date.findtext(part, "").strip()))
        for date in article_meta.iterfind("pub-date")
    )
    return max(dates, key=len, default="")
