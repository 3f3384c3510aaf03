"""Chains the citations of one work. A short form that matches two works is not linked."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from brat_assist.citations.text.typesetting import collapse_whitespace, undo_typesetting
from brat_assist.citations.works.authors import Byline, parse_byline
from brat_assist.citations.works.cited_works import identify_full_citations
from brat_assist.citations.works.identity import identify_works
from brat_assist.citations.works.patents import parse_patents
from brat_assist.citations.works.short_forms import Form, classify_form
from brat_assist.standoff.document import Chain, Span, merge_chains
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, SAME_WORK

_MAX_IBID_DISTANCE = 1500  # characters
_MAX_WORKS_PER_AUTHOR = 50  # beyond this, an author's short forms are not resolved, so time stays linear
# In chemistry "ibid., 23, 456" names another paper in the same journal.
_OTHER_VOLUME = re.compile(r"[.,]? ?\(?\d")
# An unannotated source that "Ibid." may refer to.
_UNMARKED_SOURCE = re.compile(
    r"\b(?:Exhibit|Ex\.|Appendix|Annex) [A-Z\d]|https?:|www\.|\b(?i:manual|handbook|brochure|catalog(?:ue)?"
    r"|data ?sheet|declaration|affidavit|deposition|transcript|office action|web ?site|press release)\b"
)
_INDIRECT_CITATION = re.compile(r"[(\[](?:citing|quoting|discussing|reviewing)\b[^)\]]{0,40}$")
_INVENTOR_GAP = re.compile(r"[^;\n]{0,50}")
_NAMES = re.compile(r"[^\W\d_]{2,}")

Forms = Mapping[Span, Form]  # in the order of the text
Targets = dict[Span, Span]  # from a short form to the citation that it refers to


@dataclass(frozen=True)
class _Occurrence:
    """One distinct citation text: its byline, and its first occurrence."""

    byline: Byline
    span: Span


def find_full_citations(text: str, spans: Sequence[Span]) -> dict[Span, Span]:
    """Map each unambiguous short form among the sorted `spans` to the first full citation of its work."""
    text = undo_typesetting(text)
    forms = {span: classify_form(text[span.start : span.end]) for span in spans}
    targets = resolve_short_forms(text, forms)
    return {short: full for short, full in targets.items() if forms[full] is Form.FULL}


def resolve_short_forms(text: str, forms: Forms) -> Targets:
    """Map each short form to the first citation of its work, unless it is itself the first."""
    targets = _resolve_names(text, forms) | _resolve_nicknames(text, forms)
    if Form.IBID not in forms.values():
        return targets
    previous, indirect_end = None, 0
    for span, form in forms.items():
        is_resolved = previous in targets or (previous and forms[previous] in (Form.FULL, Form.AUTHOR_YEAR))
        if form is Form.IBID and previous and is_resolved and _is_ibid_target(text, previous, span):
            targets[span] = targets.get(previous, previous)
        # A work in "(citing …)" is not the last one that the writer cited.
        if _INDIRECT_CITATION.search(text, max(span.start - 60, 0), span.start):
            indirect_end = _find_closing_bracket(text, span.start)
        if span.start >= indirect_end:
            previous = span
    return targets


def build_chains(text: str, forms: Forms, targets: Targets) -> tuple[Chain, ...]:
    """Chain the full citations that share a work id, and the short forms that refer to them."""
    full_spans = [span for span, form in forms.items() if form is Form.FULL]
    if sum(span.type == CITATION for span in full_spans) == 1:  # nothing to compare it with
        full_spans = [span for span in full_spans if span.type != CITATION]
    by_id: defaultdict[str, set[Span]] = defaultdict(set)
    for span, works in identify_full_citations(text, {span: _get_line(text, span) for span in full_spans}).items():
        if len(works) == 1:  # a chain through a list of numbers would join them all
            by_id[works[0].work_id].add(span)
    links = ({short, full} for short, full in targets.items() if short in forms and full in forms)
    return merge_chains((SAME_WORK, spans) for spans in (*by_id.values(), *links) if len(spans) > 1)


def _get_line(text: str, span: Span) -> str:
    return collapse_whitespace(text[span.start : span.end])


def _is_ibid_target(text: str, previous: Span, ibid: Span) -> bool:
    """Return whether `ibid` can only refer to the citation `previous`."""
    return (
        ibid.start - previous.end < _MAX_IBID_DISTANCE
        and not _OTHER_VOLUME.match(text, ibid.end)
        and not _UNMARKED_SOURCE.search(text, previous.end, ibid.start)
        and (previous.type == CITATION or len(parse_patents(_get_line(text, previous))) <= 1)
    )


def _find_closing_bracket(text: str, start: int) -> int:
    depth = 1
    for bracket in re.finditer(r"[][()]", text[start : start + _MAX_IBID_DISTANCE]):
        depth += 1 if bracket[0] in "([" else -1
        if not depth:
            return start + bracket.start()
    return start


def _resolve_names(text: str, forms: Forms) -> Targets:
    named = [span for span, form in forms.items() if form in (Form.AUTHOR_YEAR, Form.BACK, Form.AUTHORS)]
    bylines = {span: parse_byline(text[span.start : span.end]) for span in named if span.type == CITATION}
    first_authors = {short.authors[0] for short in bylines.values() if short.authors}
    by_author = _group_works_by_author(text, forms, first_authors)
    inventors = _find_inventors(text, forms) if bylines else set()

    targets: Targets = {}
    # A form with a year but no full citation is one more work that a form without a year could mean.
    for span in sorted(bylines, key=lambda span: not bylines[span].years):
        short = bylines[span]
        if not short.authors or len(works := by_author[short.authors[0]]) > _MAX_WORKS_PER_AUTHOR:
            continue
        matches = _find_matching_works(short, list(works.values()))
        if forms[span] is Form.BACK:
            matches = [work for work in matches if work.span < span]
        if not matches and forms[span] is Form.AUTHOR_YEAR:
            works.setdefault(text[span.start : span.end], _Occurrence(short, span))
        may_be_inventor = not short.years and short.authors[0] in inventors
        is_other_volume = forms[span] is Form.BACK and _OTHER_VOLUME.match(text, span.end)
        is_specific = matches and (short.years or forms[matches[0].span] is Form.FULL)
        if is_specific and not (may_be_inventor or is_other_volume) and _are_one_work(text, matches):
            targets[span] = matches[0].span
    return targets


def _group_works_by_author(text: str, forms: Forms, authors: set[str]) -> dict[str, dict[str, _Occurrence]]:
    by_author: dict[str, dict[str, _Occurrence]] = defaultdict(dict)
    names = {name for author in authors for name in _NAMES.findall(author)}
    for span, form in forms.items() if authors else ():
        citation = text[span.start : span.end]
        if span.type == CITATION and form is Form.FULL and names.intersection(_NAMES.findall(citation.lower())):
            byline = parse_byline(citation)
            if byline.authors:
                by_author[byline.authors[0]].setdefault(citation, _Occurrence(byline, span))
    return by_author


def _find_matching_works(short: Byline, works: list[_Occurrence]) -> list[_Occurrence]:
    """Return those of `works` whose authors and years match the byline `short`."""
    if short.years:
        works = [work for work in works if short.years <= work.byline.years]
    if len(short.authors) > 1:
        count = len(short.authors)
        works = [work for work in works if work.byline.authors[:count] == short.authors]
        exact = [work for work in works if len(work.byline.authors) == count and not work.byline.et_al]
        return works if short.et_al else exact
    if short.et_al:
        return [work for work in works if not (work.byline.is_single or work.byline.is_pair)]
    return [work for work in works if work.byline.is_single] or works


def _are_one_work(text: str, matches: Sequence[_Occurrence]) -> bool:
    if len(matches) == 1:
        return True
    if len({work.byline.years for work in matches}) > 1:
        return False
    citations = [_get_line(text, work.span) for work in matches]
    return len({work.work_id for work in identify_works(citations).values()}) == 1


def _find_inventors(text: str, forms: Forms) -> set[str]:
    """Return the names adjacent to a patent number. "Lind et al." may then mean the patent, not a paper."""
    names: set[str] = set()
    for pair in pairwise(forms):
        if {span.type for span in pair} == {CITATION, PATENT_CITATION}:
            span = next(span for span in pair if span.type == CITATION)
            if forms[span] is Form.AUTHORS and _INVENTOR_GAP.fullmatch(text, pair[0].end, pair[1].start):
                names.update(parse_byline(text[span.start : span.end]).authors)
    return names


def _resolve_nicknames(text: str, forms: Forms) -> Targets:
    """Resolve nicknames such as "the '796 patent" to the patent whose number ends in those digits."""
    nicknames = [span for span, form in forms.items() if form is Form.NICKNAME]
    if not nicknames:
        return {}
    spans = (span for span, form in forms.items() if span.type == PATENT_CITATION and form is Form.FULL)
    by_suffix: defaultdict[str, dict[str, Span | None]] = defaultdict(dict)
    for span, works in identify_full_citations(text, {span: _get_line(text, span) for span in spans}).items():
        for work in works:
            patents = by_suffix[work.number[-3:]]
            patents[work.work_id] = patents.get(work.work_id) or (span if len(works) == 1 else None)
    targets = {}
    for span in nicknames:
        matches = list(by_suffix[re.sub(r"\D", "", text[span.start : span.end])].values())
        if len(matches) == 1 and matches[0]:
            targets[span] = matches[0]
    return targets
