"""The review panel's commands. Each is one request, which edits the document under its lock."""

from dataclasses import asdict, replace
from typing import Any

from flask import Blueprint, Response, jsonify, request
from werkzeug.exceptions import BadRequest, NotFound

from brat_assist.brat.client import BratUnavailableError
from brat_assist.file_status import is_file
from brat_assist.pipeline.requests import SuggestionResponse
from brat_assist.reports.queue import assign_next_document
from brat_assist.review.commands import COMMANDS
from brat_assist.review.commands.arguments import AmbiguousSelectionError, CommandArguments
from brat_assist.review.editor import CommandResult, Editor
from brat_assist.review.on_demand import OnDemandRequest, add_suggestions, build_on_demand_request, build_type_request
from brat_assist.review.panel_state import build_repeat_preview
from brat_assist.review.snapshot import CommandError, DocumentSnapshot, NothingToDoError
from brat_assist.standoff.layers import SPAN_TYPES
from brat_assist.web.access import get_current_user
from brat_assist.web.context import get_context
from brat_assist.web.proxy.brat_requests import (
    BratFormFields,
    StaleVersionError,
    build_document_fields,
    build_document_notice,
    build_user_panel_state,
    check_editable,
    check_version,
    create_editor,
    record_user_action,
    resolve_directory,
)
from brat_assist.web.proxy.brat_saves import send_read
from brat_assist.web.request_paths import build_url_fragment

routes = Blueprint("review", __name__, url_prefix="/assist/api")

_COMMAND_NAMES = (*COMMANDS, "undo", "redo", "suggest", "next")
_SUGGEST_TIMEOUT_SECONDS = 120.0


@routes.get("/review")
def get_document_status() -> Response:
    """Report what has changed since the client's `version`.

    Clients poll this while they wait for suggestions, and after a lost reply.
    """
    document = _resolve_document(request.args.to_dict())
    with get_context().collection.lock_document(document):
        editor = create_editor(document)
        snapshot = editor.read_snapshot()
        notice = build_document_notice(document, snapshot)
        client_version = request.args.get("version", snapshot.version)
        is_own_change = editor.history.has_step_at_version(client_version)
    changed = None
    if client_version != snapshot.version:
        changed = "annotations" if snapshot.has_same_text(client_version) else "text"
    return jsonify(changed=changed, byYou=is_own_change, notice=notice and asdict(notice))


@routes.post("/review")
def handle_command() -> Response:
    """Run one of the review panel's commands, and return the document to draw.

    A refused command is a normal outcome. It gets status 200, because a browser logs HTTP errors.
    """
    fields = request.form.to_dict()
    name, arguments = _parse_command_name(fields), _parse_arguments(fields)
    document, version = _resolve_document(fields), fields.get("version")
    if name == "next":
        return jsonify(outcome="done", next=_assign_next_url_fragment(document))
    try:
        check_editable(document)
        on_demand = _request_suggestions(document, arguments, version) if name == "suggest" else None
        if name == "mark" and not (arguments.type or arguments.anchor_id):
            arguments = replace(arguments, likely_types=_request_type_ranking(document, arguments, version))
        with get_context().collection.lock_document(document):
            editor = create_editor(document)
            _validate_request(editor.read_snapshot(), arguments, version)
            result = (
                _apply_suggestions(editor, document, *on_demand)
                if on_demand
                else _run_edit_command(editor, document, name, arguments)
            )
            reply = {
                "message": result.summary,
                "focus": result.focus_id,
                "offer": build_repeat_preview(editor, result.focus_id),
            }
            render_data = _fetch_render_data(editor, document)
    except CommandError as error:
        outcome = "stale" if isinstance(error, StaleVersionError) else "refused"
        return jsonify(
            outcome=outcome,
            message=str(error),
            selected=isinstance(error, AmbiguousSelectionError),
            harmless=isinstance(error, NothingToDoError),
        )
    next_field = {"next": _assign_next_url_fragment(document)} if name == "finish" else {}
    return jsonify(outcome="done", annotations=render_data, **reply, **next_field)


def _run_edit_command(editor: Editor, document: str, command_name: str, arguments: CommandArguments) -> CommandResult:
    if command_name in ("undo", "redo"):
        return editor.undo_step() if command_name == "undo" else editor.redo_step()
    if command_name == "finish":
        notice = build_document_notice(document, editor.read_snapshot())
        if notice and notice.kind == "waiting":
            raise CommandError("This document cannot be finished before its suggestions have arrived.")
    return editor.run_command(command_name, arguments)


def _fetch_render_data(editor: Editor, document: str) -> dict[str, Any] | None:
    """Return the data from which brat's client draws `document`. None if brat is down: the edit is still saved."""
    try:
        render_data = send_read(document, build_document_fields(document, action="getDocument"))
    except BratUnavailableError, OSError:
        return None
    return None if "exception" in render_data else render_data | {"assist": build_user_panel_state(editor, document)}


def _request_suggestions(
    document: str, arguments: CommandArguments, version: str | None
) -> tuple[OnDemandRequest, SuggestionResponse]:
    snapshot = _read_validated_snapshot(document, arguments, version)
    on_demand = build_on_demand_request(get_context().collection, document, snapshot, arguments.selection)
    try:
        return on_demand, get_context().watcher.run_request(on_demand.request, _SUGGEST_TIMEOUT_SECONDS)
    except TimeoutError:
        raise CommandError("The models are busy. Try again in a minute.") from None


def _request_type_ranking(document: str, arguments: CommandArguments, version: str | None) -> list[str]:
    snapshot = _read_validated_snapshot(document, arguments, version)
    type_request = arguments.selection and build_type_request(
        get_context().collection, document, snapshot, arguments.selection
    )
    return get_context().watcher.rank_types(*type_request) if type_request else []


def _read_validated_snapshot(document: str, arguments: CommandArguments, version: str | None) -> DocumentSnapshot:
    with get_context().collection.lock_document(document):
        snapshot = create_editor(document).read_snapshot()
    _validate_request(snapshot, arguments, version)
    return snapshot


def _apply_suggestions(
    editor: Editor, document: str, on_demand: OnDemandRequest, response: SuggestionResponse
) -> CommandResult:
    snapshot = editor.read_snapshot()
    if snapshot.text[on_demand.start : on_demand.end] != on_demand.request.text:
        raise StaleVersionError("The text has changed, so nothing was suggested.")
    result = editor.record_external_edit(
        snapshot, add_suggestions(get_context().collection, document, snapshot, on_demand, response)
    )
    if result.focus_id:
        record_user_action(document, "tag")
    return result


def _resolve_document(fields: BratFormFields) -> str:
    document = resolve_directory(fields).resolve_document(fields.get("document", ""))
    if not is_file(get_context().collection.get_text_path(document)):
        raise NotFound("This document is no longer in the collection. It may have been moved or renamed.")
    return document


def _assign_next_url_fragment(document: str) -> str | None:
    collection = get_context().collection
    # The queue reads the database, and must not reassign a document that has just been finished.
    get_context().watcher.route_document(document)
    next_document = assign_next_document(collection, get_current_user() or "", document)
    return build_url_fragment(next_document) if next_document else None


def _validate_request(snapshot: DocumentSnapshot, arguments: CommandArguments, version: str | None) -> None:
    check_version(snapshot, version)
    types = (*SPAN_TYPES, *snapshot.custom_types)
    if arguments.type not in (None, *types):
        raise BadRequest(f"The types are: {', '.join(types)}.")
    if arguments.selection and arguments.selection[1] > len(snapshot.text):
        raise BadRequest("The selection is outside the text.")


def _parse_command_name(fields: BratFormFields) -> str:
    if fields.get("command") not in _COMMAND_NAMES:
        raise BadRequest(f"The commands are: {', '.join(_COMMAND_NAMES)}.")
    return fields["command"]


def _parse_arguments(fields: BratFormFields) -> CommandArguments:
    selection = None
    if "start" in fields or "end" in fields:
        start, end = (request.form.get(key, -1, type=int) for key in ("start", "end"))
        if not 0 <= start < end:
            raise BadRequest("start and end must be offsets in the text, with start before end.")
        selection = (start, end)
    return CommandArguments(fields.get("span"), fields.get("other"), selection, fields.get("type"))
