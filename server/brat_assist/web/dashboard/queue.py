"""The Queue page: the next documents to annotate, assignments, and suspected label errors."""

from flask import Blueprint, Response, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest

from brat_assist.collection.database.assignments import AssignmentReason, assign_document, release_document
from brat_assist.collection.database.queue import build_assignments_query, build_unassigned_query, is_assignable
from brat_assist.learning.label_errors import list_suspected_errors
from brat_assist.reports.queue import assign_next_document, list_queue
from brat_assist.web.access import get_current_user, require_lead
from brat_assist.web.context import get_context
from brat_assist.web.dashboard.number_format import AMOUNT_DECIMALS
from brat_assist.web.dashboard.table_state import build_url
from brat_assist.web.dashboard.tables import PagedTable, build_brat_url, render_page

routes = Blueprint("queue", __name__, url_prefix="/assist")

_MAX_LISTED_DOCUMENTS = 50


@routes.get("/queue")
def show_queue() -> ResponseReturnValue:
    collection = get_context().collection
    documents = filter(None, map(collection.ledger.get_document, _list_user_queue()))
    tables = [
        PagedTable.from_rows(
            "next",
            ["Document", "State", "Spans", "KB"],
            (
                [document.name, document.state, document.span_count, document.text_length / 1000]
                for document in documents
            ),
            decimals=AMOUNT_DECIMALS,
            link=lambda row: build_brat_url(row[0]),
        ),
        PagedTable(
            "assignments",
            ["Document", "Annotator", "Reason", "Since"],
            build_assignments_query(),
            link=lambda row: build_brat_url(row[0]),
        ),
        PagedTable(
            "unassigned",
            ["Document", "State", "Spans", "KB"],
            build_unassigned_query(),
            decimals=AMOUNT_DECIMALS,
            link=lambda row: build_brat_url(row[0]),
        ),
        PagedTable.from_rows(
            "errors",
            ["The model expects", "The annotator marked", "Type", "Probability", "Document"],
            (
                [
                    error.suggested_text,
                    error.gold_text or "(nothing)",
                    error.type,
                    error.probability,
                    error.document,
                    error.start,
                    error.end,
                ]
                for error in list_suspected_errors(collection)
            ),
            link=lambda row: build_brat_url(*row[4:]),
        ),
    ]
    return render_page("queue.html", tables, build_url=build_url)


@routes.get("/api/queue")
def get_queue() -> Response:
    return jsonify(next=_list_user_queue())


@routes.post("/queue/next")
def open_next_document() -> ResponseReturnValue:
    name = assign_next_document(get_context().collection, get_current_user() or "")
    return redirect((name and build_brat_url(name)) or url_for(".show_queue"), 303)


@routes.post("/queue/assign")
def update_assignment() -> ResponseReturnValue:
    """Assign a document to an annotator, or release it."""
    require_lead()
    database, proxy = get_context().collection.ledger, get_context().proxy
    name, user = request.values.get("document", ""), request.form.get("user", "").strip()
    if not is_assignable(database, name):
        raise BadRequest(f"{name} cannot be assigned: only unfinished documents without copies can.")
    if "release" in request.form:
        release_document(database, name)
    elif user and (proxy is None or proxy.has_account(user)):
        assign_document(database, name, user, AssignmentReason.ASSIGNED)
    else:
        raise BadRequest("Enter the user name of an annotator who has an account.")
    return redirect(build_url(".show_queue") + "#assignments", 303)


def _list_user_queue() -> list[str]:
    return list_queue(get_context().collection, get_current_user() or "", _MAX_LISTED_DOCUMENTS)
