"""The dashboard's statistics pages, and the same data as JSON."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flask import Blueprint, Response, jsonify, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest

from brat_assist.collection.database.effort import MAX_IDLE_SECONDS
from brat_assist.collection.database.list_queries import PROBLEMS_QUERY, DocumentFilter, has_problem_containing
from brat_assist.collection.database.metrics import MAX_SEARCH_RESULTS, search_spans
from brat_assist.collection.documents import DocumentState
from brat_assist.reports import statistics
from brat_assist.reports.outcomes import ReviewOutcome, compute_accepted_percent
from brat_assist.reports.progress import format_unfinished_advice
from brat_assist.scoring.resolution_classes import GENERAL_DOMAIN_COUNTS, SCIENTIFIC_ABSTRACT_COUNTS
from brat_assist.settings import INBOX_DIRECTORY
from brat_assist.standoff.suggestions import Confidence
from brat_assist.web.access import allow_anonymous
from brat_assist.web.context import get_context
from brat_assist.web.dashboard.number_format import AMOUNT_DECIMALS
from brat_assist.web.dashboard.rounds import build_status_table
from brat_assist.web.dashboard.tables import PAGE_SIZE, PagedTable, build_brat_url, render_page

routes = Blueprint("dashboard", __name__, url_prefix="/assist")

_OUTCOME_HEADINGS = {
    ReviewOutcome.ACCEPTED: "Kept",
    ReviewOutcome.BOUNDARIES_CORRECTED: "Boundaries corrected",
    ReviewOutcome.DELETED: "Deleted",
    ReviewOutcome.ADDED: "Added by hand",
}
# The headings of the tables' columns, by the key of the statistic that each shows.
_SPEED_HEADINGS = {"documents": "Documents", "words": "Words", "minutes_per_thousand_words": "Minutes per 1,000 words"}
_CITED_WORK_HEADINGS = {"citation": "Work", "type": "Type", "sources": "Citing sources"}
_ANNOTATOR_HEADINGS = {
    "user": "Annotator",
    "documents": "Documents edited",
    "edits": "Edits",
    "minutes": "Active minutes",
    "last_day": "Last seen",
    "finished": "Finished",
    "kept_percent": "Suggestions kept %",
    "finished_copies": "Copies finished",
}


@routes.get("/api/health")
@allow_anonymous
def get_health() -> ResponseReturnValue:
    """Report which background jobs are failing.

    It needs no login, so it omits their messages, which can name documents.
    """
    errors = get_context().supervisor.errors
    failing = [error.job for error in errors if error.serious]
    degraded = [error.job for error in errors if not error.serious]
    status = "failing" if failing else "watching"
    return jsonify(status=status, failing=failing, degraded=degraded), 503 if failing else 200


@routes.get("/")
def show_overview() -> ResponseReturnValue:
    stats = statistics.compute_overview(get_context().collection)
    if stats["problems"] and has_problem_containing(get_context().collection.ledger, f"`{INBOX_DIRECTORY}/`"):
        get_context().inbox.create_directory()
    documents = PagedTable(
        "documents",
        ["Document", "State", "Spans", "Chains", "Round", "Suggested layers", "Remarks"],
        _parse_document_filter().build_query(),
        link=lambda row: build_brat_url(row[0]),
    )
    problems = PagedTable(
        "problems", ["Document", "Problem and remedy"], PROBLEMS_QUERY, link=lambda row: build_brat_url(row[0])
    )
    advice = format_unfinished_advice(stats["documents"][DocumentState.IN_PROGRESS])
    return render_page(
        "overview.html",
        [documents, problems, build_status_table()],
        stats=stats,
        advice=advice,
        pending_count=_count_pending_documents(),
    )


@routes.get("/suggestions")
def show_suggestions() -> ResponseReturnValue:
    stats = statistics.compute_suggestion_statistics(get_context().collection.ledger)
    by_confidence = {
        confidence: stats["by_confidence"][confidence]
        for confidence in Confidence
        if confidence in stats["by_confidence"]
    }
    tables = [
        _build_outcomes_table("Type", stats["by_type"]),
        _build_outcomes_table("Round", stats["by_round"]),
        _build_outcomes_table(
            "Confidence", by_confidence, [outcome for outcome in ReviewOutcome if outcome is not ReviewOutcome.ADDED]
        ),
        _build_statistics_table(
            "pace",
            {"assistance": "Mode", **_SPEED_HEADINGS},
            ({"assistance": assistance, **speed} for assistance, speed in stats["pace"].items()),
        ),
    ]
    return render_page("suggestions.html", tables, stats=stats)


@routes.get("/corpus")
def show_corpus() -> ResponseReturnValue:
    database = get_context().collection.ledger
    stats = statistics.compute_corpus_statistics(database)
    groups = (stats, stats["unfinished"])
    counts = [
        [f"{type} {label}", *(group[key].get(type, 0 if key != "mean_chain_length" else None) for group in groups)]
        for key, label in (("annotations", "spans"), ("chains", "chains"), ("mean_chain_length", "chains, mean length"))
        for type in sorted({type for group in groups for type in group[key]})
    ]
    percentages = [
        _compute_percentages(class_counts)
        for class_counts in (stats["resolution_classes"], SCIENTIFIC_ABSTRACT_COUNTS, GENERAL_DOMAIN_COUNTS)
    ]
    tables = [
        PagedTable.from_rows(
            "counts", ["Item", "In finished documents", "In unfinished ones"], counts, decimals=AMOUNT_DECIMALS
        ),
        PagedTable.from_rows(
            "classes",
            ["Class", "Mentions", "This corpus %", "Published abstracts %", "General domain %"],
            (
                [kind, count, *(by_class[kind] for by_class in percentages)]
                for kind, count in stats["resolution_classes"].items()
            ),
            decimals=AMOUNT_DECIMALS,
        ),
        _build_statistics_table("cited", _CITED_WORK_HEADINGS, stats["most_cited"]),
        PagedTable.from_rows(
            "matches",
            ["Annotation", "Type", "State", "Document"],
            search_spans(database, request.args.get("words", "")),
            link=lambda row: build_brat_url(*row[3:]),
        ),
    ]
    return render_page("corpus.html", tables, stats=stats, percentages=percentages, max_results=MAX_SEARCH_RESULTS)


@routes.get("/annotators")
def show_annotators() -> ResponseReturnValue:
    annotator_rows = statistics.compute_annotator_statistics(get_context().collection)
    table = _build_statistics_table("annotators", _ANNOTATOR_HEADINGS, annotator_rows or [])
    finished = statistics.count_finished(get_context().collection.ledger, annotator_rows or [])
    return render_page(
        "annotators.html",
        [table],
        has_log=annotator_rows is not None,
        max_idle_minutes=MAX_IDLE_SECONDS / 60,
        finished=finished,
    )


@routes.get("/api/stats")
def get_statistics() -> Response:
    return jsonify(statistics.statistics(get_context().collection))


@routes.get("/api/search")
def search_annotations() -> Response:
    rows = search_spans(get_context().collection.ledger, request.args.get("words", ""))
    keys = ("text", "type", "state", "document", "start", "end")
    return jsonify(spans=[dict(zip(keys, row, strict=True)) for row in rows])


@routes.get("/api/documents")
def list_documents() -> Response:
    database, document_filter = get_context().collection.ledger, _parse_document_filter()
    total = document_filter.build_query().count_rows(database)
    offset = min(max(request.args.get("page", 1, type=int) - 1, 0) * PAGE_SIZE, total)
    page = document_filter.fetch_documents(database, PAGE_SIZE, offset)
    documents = [
        {
            "name": document.name,
            "state": document.state,
            "problem": document.problem,
            "round": document.round,
            "offered": document.suggested_layers,
            "note": document.skipped_layers,
            "spans": document.span_count,
            "chains": document.chain_count,
        }
        for document in page
    ]
    return jsonify(
        documents=documents, total=total, pages=math.ceil(total / PAGE_SIZE), notices=get_context().watcher.notices
    )


def _count_pending_documents() -> int:
    """Count the new documents that await suggestions. The watcher's backlog also holds some that need none."""
    database = get_context().collection.ledger
    new_count, problem_count = (
        DocumentFilter(DocumentState.NEW, problems_only).build_query().count_rows(database)
        for problems_only in (False, True)
    )
    return min(get_context().watcher.backlog_size, new_count - problem_count)


def _parse_document_filter() -> DocumentFilter:
    state, search = request.args.get("state"), request.args.get("search", "").strip()
    if state and state not in list(DocumentState):
        raise BadRequest(f"The states are: {', '.join(DocumentState)}.")
    return DocumentFilter(DocumentState(state) if state else None, bool(request.args.get("problems")), search)


def _build_statistics_table(id: str, headings: Mapping[str, str], records: Iterable[Mapping[str, Any]]) -> PagedTable:
    """Return a table with a row for each of `records`, and a column for each key of `headings`."""
    rows = ([record[key] for key in headings] for record in records)
    return PagedTable.from_rows(id, list(headings.values()), rows, decimals=AMOUNT_DECIMALS)


def _build_outcomes_table(
    dimension: str,
    counts: Mapping[Any, dict[ReviewOutcome, int]],
    outcomes: Sequence[ReviewOutcome] = tuple(ReviewOutcome),
) -> PagedTable:
    columns = [dimension, *(_OUTCOME_HEADINGS[outcome] for outcome in outcomes), "Kept %"]
    rows = (
        [key, *(row[outcome] for outcome in outcomes), compute_accepted_percent(row)] for key, row in counts.items()
    )
    return PagedTable.from_rows(dimension.lower(), columns, rows, decimals=AMOUNT_DECIMALS)


def _compute_percentages(counts: Mapping[Any, int]) -> dict[Any, float]:
    return {kind: 100 * count / max(sum(counts.values()), 1) for kind, count in counts.items()}
