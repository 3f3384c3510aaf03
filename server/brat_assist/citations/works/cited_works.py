"""Determines the works that the annotated citations of a text refer to."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import cache

from brat_assist.citations.text.typesetting import collapse_whitespace, undo_typesetting
from brat_assist.citations.works.authors import extract_authors, extract_first_surname, find_years
from brat_assist.citations.works.identity import compute_work_id, identify_works
from brat_assist.citations.works.patents import find_filing_office, parse_patents
from brat_assist.citations.works.short_forms import Form, classify_form
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import CITATION, PATENT_CITATION
from brat_assist.standoff.works import CitedWork

Works = dict[Span, tuple[CitedWork, ...]]  # a list of patents has several


def find_works(text: str, citation_texts: Mapping[Span, str], chains: Sequence[Sequence[Span]]) -> Works:
    """Return the works of each citation. `citation_texts` are normalized, and in document order.

    The members of a chain share the id of the most complete one, and a short form takes all its fields.
    """
    texts = {span: collapse_whitespace(undo_typesetting(raw)) for span, raw in citation_texts.items()}
    full_texts = {span: citation for span, citation in texts.items() if classify_form(citation) is Form.FULL}
    works = identify_full_citations(text, full_texts)
    # "Lind et al., 1990" may be one work here and another in the next text, so its id holds for this text only.
    get_digest = cache(lambda: hashlib.sha256(text.encode(errors="replace")).hexdigest())
    for span, citation in texts.items():
        if span not in works:
            work_id = compute_work_id(get_digest(), span.start)
            works[span] = (_build_short_form_work(work_id, span.type, citation),)
        elif not (work := works[span][0]).is_full_citation:
            works[span] = (replace(work, work_id=compute_work_id(get_digest(), work.work_id)),)
    for chain in chains:
        members = {span: works[span][0] for span in chain if len(works.get(span, ())) == 1}
        if len({work.work_id for work in members.values()}) > 1:
            best = max(
                dict.fromkeys(members.values()), key=lambda work: (work.is_full_citation, sum(map(bool, astuple(work))))
            )
            short = replace(best, is_full_citation=False)
            for span, member in members.items():
                works[span] = (replace(member, work_id=best.work_id) if member.is_full_citation else short,)
    return works


def identify_full_citations(text: str, citation_texts: Mapping[Span, str]) -> Works:
    """Return the works of full citations, given in document order. A patent with no legible number has none."""
    scholarly = identify_works(
        [citation for span, citation in citation_texts.items() if span.type == CITATION and citation]
    )
    works: Works = {}
    office = ""
    for span, citation in citation_texts.items():
        if span.type == PATENT_CITATION:
            patents = parse_patents(citation, find_filing_office(text, span.end))
            if patents := patents or parse_patents(citation, office):
                works[span] = tuple(
                    CitedWork(patent.work_id, number=patent.number, kind=patent.kind) for patent in patents
                )
                office = patents[-1].office
        elif citation:
            works[span] = (scholarly[citation],)
    return works


def _build_short_form_work(work_id: str, type: str, citation: str) -> CitedWork:
    """Return the work of a short form, which has at most authors and a year."""
    if type != CITATION or classify_form(citation) is Form.IBID:
        return CitedWork(work_id, is_full_citation=False)
    names, year = extract_authors(citation), min(find_years(citation), default="")[:4]
    return CitedWork(work_id, extract_first_surname(names), names, year, is_full_citation=False)
