"""Shared by the proxy and the review commands: resolving a request's document, calling brat, and editing."""

from typing import Any

from brat_assist.collection.database.assignments import record_action
from brat_assist.review.editor import Editor
from brat_assist.review.notices import Notice, build_assignee_warning, build_notice
from brat_assist.review.panel_state import build_panel_state
from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.settings import SETTINGS_FILE_NAME
from brat_assist.web.access import get_current_user, get_session_id
from brat_assist.web.context import get_context, get_proxy
from brat_assist.web.request_paths import RequestDirectory

BratFormFields = dict[str, str]


class StaleVersionError(CommandError):
    """The browser shows an earlier version of the document."""


def resolve_directory(fields: BratFormFields) -> RequestDirectory:
    return RequestDirectory.from_name(get_context().collection, fields.get("collection", ""))


def translate_collection_path(fields: BratFormFields) -> BratFormFields:
    """Translate a path in the collection into brat's name for it.

    Browsers see the collection as brat's root, wherever it is in brat's data directory.
    """
    if "collection" not in fields:
        return fields
    return fields | {"collection": get_proxy().get_collection_path(get_session_id()) + resolve_directory(fields).name}


def request_json(fields: BratFormFields) -> dict[str, Any]:
    """Send an action to brat in the current user's session, and return its JSON reply."""
    return get_proxy().client.fetch_json(translate_collection_path(fields), get_session_id())


def record_user_action(document: str, action: str) -> None:
    database = get_context().collection.ledger
    with database.begin_transaction():
        record_action(database, document, get_current_user() or "", action, "door")


def check_editable(document: str) -> None:
    collection = get_context().collection
    if collection.get_directory_config(collection.get_text_path(document).parent).settings.finished:
        raise CommandError(
            f"This directory is finished gold. To edit it, set finished = false in its {SETTINGS_FILE_NAME}."
        )


def check_version(snapshot: DocumentSnapshot, version: str | None) -> None:
    if version is not None and version != snapshot.version:
        cause = "This document was changed elsewhere" if snapshot.has_same_text(version) else "The text has changed"
        raise StaleVersionError(f"{cause}, so your edit was not made. The current version is shown.")


def build_document_fields(document: str, **fields: str) -> BratFormFields:
    """Return the fields of a request about `document`, as a browser would send them."""
    directory, _, stem = f"/{document.removesuffix('.txt')}".rpartition("/")
    return fields | {"collection": f"{directory}/", "document": stem}


def create_editor(document: str) -> Editor:
    """Return the current user's editor for `document`. Call it under the document's lock."""

    def log_action(action: str) -> None:
        # brat logs this as the action itself, under the user's name.
        request_json(build_document_fields(document, action="logAnnotatorAction", log=action))
        record_user_action(document, action)

    get_context().collection.check_disk_space()
    return Editor(get_context().collection, document, get_current_user() or "", log_action)


def build_document_notice(document: str, snapshot: DocumentSnapshot) -> Notice | None:
    watcher = get_context().watcher
    delay_reason = ""
    if watcher.is_loading:
        delay_reason = "The models are loading. The first time, a download takes several minutes."
    elif watcher.backlog_size > 1:
        delay_reason = f"{watcher.backlog_size:,} documents are waiting for suggestions."
    return build_notice(get_context().collection, document, snapshot, delay_reason)


def build_user_panel_state(editor: Editor, document: str) -> dict[str, object]:
    snapshot = editor.read_snapshot()
    warning = (
        None
        if snapshot.is_finished
        else build_assignee_warning(get_context().collection, document, get_current_user() or "")
    )
    return build_panel_state(editor, snapshot, build_document_notice(document, snapshot)) | {
        "whose": warning,
        "user": get_current_user(),
    }
