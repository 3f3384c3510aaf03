"""The Rounds page and its JSON, a round's errors, starting a round, and going back to an earlier one."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from flask import Blueprint, Response, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, NotFound

from brat_assist.collection.database.metrics import count_by_state
from brat_assist.collection.documents import DocumentState
from brat_assist.collection.rounds.records import RoundRecord, SelectionResult
from brat_assist.learning.comparison import SELECTION_BIAS_NOTE, RoundScore, read_test_scores
from brat_assist.learning.history import history
from brat_assist.learning.prediction_errors import DOCUMENTS_PER_PAGE, find_prediction_errors
from brat_assist.learning.status import list_statuses
from brat_assist.pipeline.registry import SUGGESTERS
from brat_assist.reports.progress import format_unfinished_advice
from brat_assist.scoring.estimate import Estimate
from brat_assist.web.access import require_lead
from brat_assist.web.context import get_context
from brat_assist.web.dashboard.tables import PagedTable, build_brat_url, render_page

routes = Blueprint("rounds", __name__, url_prefix="/assist")

_MIN_CHART_DOCUMENTS = 3  # fewer have no confidence interval

type _LastResults = dict[str, tuple[int, SelectionResult]]  # with the round's number, by suggester name


@routes.get("/rounds")
def show_rounds() -> ResponseReturnValue:
    context = get_context()
    collection = context.collection
    entries = history(collection, rescore=False)
    records = [entry.record for entry in entries if entry.record]
    scores = [score for entry in entries for score in entry.test_scores]
    last_results = {name: (record.number, result) for record in records for name, result in record.results.items()}
    excluded = records[-1].excluded.items() if records else ()
    tables = [
        _build_type_table(last_results),
        _build_strategy_table(last_results),
        _build_decision_table(records),
        _build_score_table(scores),
        PagedTable.from_rows("excluded", ["Document", "Remarks"], excluded, link=lambda row: build_brat_url(row[0])),
    ]
    return render_page(
        "rounds.html",
        tables,
        statuses=list_statuses(collection),
        last_results={name: result for name, (_, result) in last_results.items()},
        record_errors=collection.rounds.find_record_errors(),
        usable_numbers=[entry.number for entry in entries if entry.usable and not entry.in_use],
        attempt=context.schedule.attempt,
        advice=format_unfinished_advice(count_by_state(collection.ledger)[DocumentState.IN_PROGRESS]),
        charts=_build_score_charts(scores),
        curves={name: result for record in records for name, result in record.results.items() if result.learning_curve},
        build_series=_build_series,
        selection_bias_note=SELECTION_BIAS_NOTE,
    )


@routes.get("/rounds/<int(max=999999):number>/<suggester>")
def show_errors(number: int, suggester: str) -> ResponseReturnValue:
    collection = get_context().collection
    spec = next((spec for spec in SUGGESTERS if spec.name == suggester), None)
    if spec is None or number not in (0, *collection.rounds.list_numbers()):
        raise NotFound(f"There is no round {number} of {suggester}.")
    scored_numbers = {score.round for score in read_test_scores(collection) if score.suggester == suggester}
    other_numbers = sorted(scored_numbers - {number})
    baseline_number = request.args.get("against", type=int)
    baseline_number = baseline_number if baseline_number in other_numbers else None
    offset = max(request.args.get("first", 0, type=int), 0)
    page = find_prediction_errors(collection, spec, number, baseline_number, offset)
    examples = PagedTable.from_rows(
        "errors",
        ["In context", "Error", "Type", "Predicted", "Document"],
        (
            [
                error.context,
                error.category,
                error.span.type,
                error.predicted,
                error.document,
                error.span.start,
                error.span.end,
            ]
            for error in page.examples
        ),
        link=lambda row: build_brat_url(*row[4:]),
    )
    test_counts = PagedTable.from_rows(
        "tests", ["Type", "Error", "Number"], ([*key, count] for key, count in sorted(page.test_counts.items()))
    )
    return render_page(
        "prediction_errors.html",
        [examples, test_counts],
        number=number,
        suggester=suggester,
        baseline_number=baseline_number,
        other_numbers=other_numbers,
        offset=offset,
        document_count=page.document_count,
        page_size=DOCUMENTS_PER_PAGE,
    )


@routes.get("/api/rounds")
def get_rounds_json() -> Response:
    collection, schedule = get_context().collection, get_context().schedule
    return jsonify(
        serving=collection.rounds.serving().round,
        rounds=msgspec.to_builtins(history(collection, rescore=False)),
        suggesters=msgspec.to_builtins(list_statuses(collection)),
        attempt=msgspec.to_builtins(schedule.attempt),
        next=schedule.next_nightly_time.isoformat(" "),
    )


@routes.post("/rounds/start")
def start_round() -> ResponseReturnValue:
    require_lead()
    get_context().schedule.run_now()
    return redirect(url_for(".show_rounds"), 303)


@routes.post("/rounds/use")
def use_round() -> ResponseReturnValue:
    require_lead()
    number = request.form.get("round", type=int)
    if number is None:
        raise BadRequest("The field `round` must be the number of a round.")
    get_context().collection.rounds.use(number)
    get_context().watcher.request_rescan()
    return redirect(url_for(".show_rounds"), 303)


def build_status_table() -> PagedTable:
    return PagedTable.from_rows(
        "suggesters",
        ["Suggester", "Model in use", "Last decision", "Score", "Measured as", "Next step"],
        (
            [status.suggester, status.model, status.last_decision, status.score, status.basis, status.next_step]
            for status in list_statuses(get_context().collection)
        ),
    )


def _build_type_table(last_results: _LastResults) -> PagedTable:
    return PagedTable.from_rows(
        "types",
        ["Round", "Suggester", "Type", "Spans", "Previous model", "Candidate"],
        (
            [number, name, type, score.span_count, score.previous_f1, score.candidate_f1]
            for name, (number, result) in last_results.items()
            for type, score in result.by_type.items()
        ),
        link=lambda row: url_for(".show_errors", number=row[0], suggester=row[1], **{"errors.filter": row[2]}),
    )


def _build_strategy_table(last_results: _LastResults) -> PagedTable:
    return PagedTable.from_rows(
        "strategies",
        ["Round", "Suggester", "Training strategy", "Score", "Selected"],
        (
            [number, name, strategy, score, "yes" if strategy == result.strategy else ""]
            for name, (number, result) in last_results.items()
            for strategy, score in result.strategy_scores.items()
            if len(result.strategy_scores) > 1
        ),
    )


def _build_decision_table(records: Sequence[RoundRecord]) -> PagedTable:
    return PagedTable.from_rows(
        "decisions",
        [
            "Round",
            "Started",
            "Suggester",
            "Documents",
            "Validated by",
            "Measured as",
            "Previous model",
            "Candidate",
            "Decision",
            "Reason",
        ],
        (
            [
                record.number,
                record.started_at,
                name,
                result.document_count,
                result.method,
                result.score_basis,
                result.previous_score.value,
                result.candidate_score.value,
                result.decision,
                result.reason,
            ]
            for record in reversed(records)
            for name, result in record.results.items()
        ),
        link=lambda row: url_for(".show_errors", number=row[0], suggester=row[2]),
    )


def _build_score_table(scores: Sequence[RoundScore]) -> PagedTable:
    return PagedTable.from_rows(
        "scores",
        [
            "Round",
            "Suggester",
            "Measured as",
            "Score",
            "95% from",
            "to",
            "Documents",
            "Spans",
            "Also validation documents",
        ],
        (
            [
                *(row.round, row.suggester, row.basis),
                *(row.score.value, row.score.low, row.score.high),
                *(row.document_count, row.span_count, row.selection_count),
            ]
            for row in reversed(scores)
        ),
        link=lambda row: url_for(".show_errors", number=row[0], suggester=row[1]),
    )


def _build_score_charts(all_scores: Sequence[RoundScore]) -> dict[str, dict[str, Any]]:
    """Return each suggester's chart of test scores by round, with a series for each score basis."""
    charts: dict[str, dict[str, Any]] = {}
    charted = [score for score in all_scores if score.document_count >= _MIN_CHART_DOCUMENTS]
    for suggester, basis in sorted({(score.suggester, score.basis) for score in charted}):
        scores = [score for score in charted if (score.suggester, score.basis) == (suggester, basis)]
        chart = charts.setdefault(suggester, {"rounds": [score.round for score in scores], "series": []})
        label = f"{basis}, {scores[0].document_count} documents"
        chart["series"].append(_build_series(label, (score.score for score in scores)))
    return charts


def _build_series(label: str, estimates: Iterable[Estimate]) -> dict[str, Any]:
    values, low, high = zip(*((estimate.value, estimate.low, estimate.high) for estimate in estimates), strict=True)
    return {"label": label, "values": values, "low": low, "high": high}
