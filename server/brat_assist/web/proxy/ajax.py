"""Proxies brat's `ajax.cgi`: only the listed actions, for a logged-in user, under the document's lock."""

from collections.abc import Callable
from urllib.parse import quote

import requests
from flask import Blueprint, Response, jsonify, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadGateway, Forbidden, MethodNotAllowed, NotFound, Unauthorized

from brat_assist.brat.annotation_log import EDIT_ACTIONS, OPEN_ACTION
from brat_assist.brat.document_names import find_name_problem
from brat_assist.file_status import is_file
from brat_assist.review.snapshot import CommandError
from brat_assist.standoff.files import InvalidFileError
from brat_assist.web.access import allow_anonymous, get_current_user, get_session_id, require_lead
from brat_assist.web.context import get_context, get_proxy
from brat_assist.web.proxy.brat_requests import (
    BratFormFields,
    build_user_panel_state,
    check_editable,
    check_version,
    create_editor,
    record_user_action,
    request_json,
    resolve_directory,
    translate_collection_path,
)
from brat_assist.web.proxy.brat_saves import send_edit, send_read
from brat_assist.web.proxy.downloads import download_directory, download_file
from brat_assist.web.proxy.login import end_session, set_session_cookie

routes = Blueprint("proxy", __name__)

_SEARCH_ACTIONS = [
    f"search{kind}In{scope}"
    for kind in ("Text", "Entity", "Event", "Relation", "Note")
    for scope in ("Document", "Collection")
]
_DOWNLOAD_ACTIONS = ("downloadFile", "downloadCollection", "retrieveStored")
_GET_ACTIONS = (*_DOWNLOAD_ACTIONS, "whoami", "getCollectionInformation", "getDocument")
_ANONYMOUS_ACTIONS = ("login", "whoami", "loadConf")


@routes.route("/ajax.cgi", methods=["GET", "POST"])
@allow_anonymous
def dispatch_action() -> ResponseReturnValue:
    # brat gets exactly the checked values, never the raw request, which could repeat a field.
    fields = (request.form if request.method == "POST" else request.args).to_dict()
    action = fields.get("action", "")
    if action not in _ANONYMOUS_ACTIONS and not get_current_user():
        raise Unauthorized("Log in first.")
    if action not in _ACTION_HANDLERS:
        raise Forbidden("brat-assist does not forward this action to brat.")
    if request.method != "POST" and action not in _GET_ACTIONS:
        raise MethodNotAllowed(["POST"], "This action requires POST.")
    return _ACTION_HANDLERS[action](fields)


def _log_in(fields: BratFormFields) -> ResponseReturnValue:
    if session_id := get_proxy().log_in(fields.get("user", ""), fields.get("password", "")):
        return set_session_cookie(_build_reply("login"), session_id)
    return jsonify(exception="invalidAuth", messages=[["Incorrect login and/or password", "error", 5]])


def _log_out(_: BratFormFields) -> Response:
    end_session()
    return _build_reply("logout")


def _report_current_user(_: BratFormFields) -> Response:
    return _build_reply("whoami", user=get_current_user())


def _load_conf(fields: BratFormFields) -> Response:
    return _forward_non_editing_action(fields) if get_current_user() else _build_reply("loadConf")


def _forward_non_editing_action(fields: BratFormFields) -> Response:
    """Forward an action that changes no annotation."""
    if "/" in fields.get("database", ""):
        raise Forbidden("The field database must be a name, not a path.")
    if fields.get("document"):
        resolve_directory(fields).resolve_document(fields["document"])
    return _relay_response(_forward_request(fields))


def _list_directory(fields: BratFormFields) -> Response:
    listing = request_json(fields)
    if not resolve_directory(fields).name and "items" in listing:
        # In an external brat, the parent directory may hold other collections.
        listing["items"] = [item for item in listing["items"] if item[:3] != ["c", None, ".."]]
        listing["parent"] = None
    return jsonify(listing)


def _search_documents(fields: BratFormFields) -> Response:
    directory = resolve_directory(fields)
    directory.check_documents()
    if fields.get("document"):
        directory.resolve_document(fields["document"])
    results = request_json(fields)
    return jsonify(results | {"collection": f"/{directory.name}"})


def _open_or_edit_document(fields: BratFormFields) -> Response:
    """Forward an action that opens or edits a document, under its lock.

    Opening takes the lock too: brat may rewrite the file that it has read.
    """
    collection = get_context().collection
    document = resolve_directory(fields).resolve_document(fields.get("document", ""))
    if not is_file(collection.get_text_path(document)):
        if fields["action"] in EDIT_ACTIONS:
            raise NotFound("This document is no longer in the collection.")
        return _relay_response(_forward_request(fields))
    if fields["action"] in EDIT_ACTIONS:
        check_editable(document)
    if fields["action"] == OPEN_ACTION:
        get_context().watcher.renew_before_opening(document)
    with collection.lock_document(document):
        if fields["action"] in EDIT_ACTIONS:
            return _edit_document(document, fields)
        return _open_document(document, fields)


def _open_document(document: str, fields: BratFormFields) -> Response:
    editor = create_editor(document)
    record_user_action(document, fields["action"])
    reply = send_read(document, fields)
    try:
        return jsonify(reply | {"assist": build_user_panel_state(editor, document)})
    except InvalidFileError as error:
        return jsonify(reply | {"assistProblem": f"{error.path.name}: {error.cause}"})


def _edit_document(document: str, fields: BratFormFields) -> Response:
    editor = create_editor(document)
    try:
        before = editor.read_snapshot()
        check_version(before, fields.get("version"))
        before.check_integrity()
        record_user_action(document, fields["action"])
        reply = send_edit(editor, document, fields)
    except (CommandError, InvalidFileError) as error:
        cause = f"{error.path.name}: {error.cause}." if isinstance(error, InvalidFileError) else str(error)
        # With `exception=True`, brat's client runs no callback. The plug-in reloads the document.
        return jsonify(exception=True, stale=cause, messages=[])
    summary = editor.record_external_edit(before).summary
    return jsonify(reply | {"assistSummary": summary, "assist": build_user_panel_state(editor, document)})


def _import_document(fields: BratFormFields) -> Response:
    require_lead()
    document = resolve_directory(fields).resolve_document(fields.get("docid", ""))
    if problem := find_name_problem(fields["docid"]):
        raise Forbidden(f"Choose another name: {problem.message}.")
    check_editable(document)
    with get_context().collection.lock_document(document):
        return _relay_response(_forward_request({"collection": "/", **fields}))


def _retrieve_image(fields: BratFormFields) -> Response:
    if fields.get("suffix") not in ("svg", "png", "pdf", "eps"):
        raise Forbidden("The field suffix must be svg, png, pdf or eps.")
    # brat copies the name into a header without escaping it.
    response = _relay_response(_forward_request(fields | {"document": quote(fields.get("document", ""), safe="")}))
    response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'; style-src 'unsafe-inline'"
    return response


def _forward_request(fields: BratFormFields) -> requests.Response:
    return get_proxy().client.send_action(translate_collection_path(fields), get_session_id())


def _relay_response(reply: requests.Response) -> Response:
    if reply.status_code != 200:
        raise BadGateway(f"brat returned HTTP {reply.status_code}.")
    names = ("Content-Type", "Content-Disposition")
    return Response(reply.content, headers={name: reply.headers[name] for name in names if name in reply.headers})


def _build_reply(action: str, **values: object) -> Response:
    return jsonify(action=action, protocol=1, messages=[], **values)


_ACTION_HANDLERS: dict[str, Callable[[BratFormFields], ResponseReturnValue]] = {
    "login": _log_in,
    "logout": _log_out,
    "whoami": _report_current_user,
    "loadConf": _load_conf,
    "getCollectionInformation": _list_directory,
    "importDocument": _import_document,
    "retrieveStored": _retrieve_image,
    "downloadFile": lambda fields: download_file(
        resolve_directory(fields), fields.get("document", ""), fields.get("extension", "")
    ),
    "downloadCollection": lambda fields: download_directory(
        resolve_directory(fields), fields.get("include_conf") == "1"
    ),
    **dict.fromkeys(("getDocument", "suggestSpanTypes", *EDIT_ACTIONS), _open_or_edit_document),
    **dict.fromkeys(_SEARCH_ACTIONS, _search_documents),
    **dict.fromkeys(
        ("saveConf", "getDocumentTimestamp", "logAnnotatorAction", "storeSVG"), _forward_non_editing_action
    ),
    **dict.fromkeys(("normGetName", "normSearch", "normData"), _forward_non_editing_action),
}
