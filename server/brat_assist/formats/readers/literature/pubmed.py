"""PubMed XML: search results, the baseline, and the daily update files."""

from lxml import etree

from brat_assist.formats.markup.xml_text import TagRules, extract_line
from brat_assist.formats.records import ABSTRACT, ReadResult, RecordSection, SkippedInput, build_record_or_skip
from brat_assist.formats.revisions import encode_version
from brat_assist.plurals import format_count

_TAG_RULES = TagRules(spaced_tags=("br", "p", "DispFormula"))


def read_pubmed(root: etree._Element, location: str) -> ReadResult:
    paragraphs = []
    for part in _find_abstract_parts(root, "Abstract") or _find_abstract_parts(root, "OtherAbstract"):
        label, text = part.get("Label", ""), extract_line(part, _TAG_RULES)
        paragraphs.append(f"{label}: {text}" if text and label not in ("", "UNLABELLED") else text)
    title = extract_line(_find_first_element(root, "ArticleTitle"), _TAG_RULES)
    title = title or extract_line(_find_first_element(root, "BookTitle"), _TAG_RULES)
    date_element = _find_first_element(root, "PubDate")
    date = " ".join((part.text or "").strip() for part in (() if date_element is None else date_element))
    pmid_element = root.find("*/PMID")
    pmid, version = (
        ("", "") if pmid_element is None else ((pmid_element.text or "").strip(), pmid_element.get("Version", ""))
    )
    sections = [RecordSection.from_paragraphs(ABSTRACT, paragraphs)]
    if not pmid:
        return build_record_or_skip(location, "abstract", sections, "", title, date)
    revision_element = _find_first_element(root, "DateRevised")
    revised_on = {part.tag: part.text or "" for part in (() if revision_element is None else revision_element)}
    revision = encode_version(version, *(revised_on.get(tag, "") for tag in ("Year", "Month", "Day")))
    return build_record_or_skip(location, "abstract", sections, f"PMID{pmid}", title, date, revision)


def read_deletions(root: etree._Element, location: str) -> ReadResult:
    """Report the withdrawn records that an update file lists. No document is deleted."""
    ids = [f"PMID{(element.text or '').strip()}" for element in root.iter("PMID")]
    id_list = ", ".join(ids[:10]) + (", …" if len(ids) > 10 else "")
    cause = f"it only lists {format_count(len(ids), 'record')} that PubMed has withdrawn ({id_list})"
    return SkippedInput(location, cause, is_benign=True)


def _find_first_element(root: etree._Element, tag: str) -> etree._Element | None:
    return next(root.iter(tag), None)


def _find_abstract_parts(root: etree._Element, tag: str) -> list[etree._Element]:
    return [part for abstract in root.iter(tag) for part in abstract.iterchildren("AbstractText")]
