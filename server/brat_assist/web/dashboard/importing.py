"""The Import page, splitting a long text into parts, and the API that suggests annotations for posted texts."""

import tempfile
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from brat_assist.collection.database.list_queries import list_splittable_documents
from brat_assist.collection.importing.results import list_import_results
from brat_assist.collection.reconcile.planning import find_skipped_layers
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.formats.citation_table import CitingSource, build_suggestion_rows
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.records import LabelMode
from brat_assist.formats.splitting import TARGET_PART_LENGTH
from brat_assist.pipeline.requests import SuggestionRequest
from brat_assist.standoff.layers import Layer, parse_layers
from brat_assist.web.access import require_lead
from brat_assist.web.context import get_context
from brat_assist.web.dashboard.tables import build_brat_url
from brat_assist.web.uploads import compute_upload_limit, receive_files

routes = Blueprint("importing", __name__, url_prefix="/assist")

MAX_TEXTS, MAX_CHARACTERS = 100, 5_000_000


@routes.get("/import")
def show_import() -> str:
    context = get_context()
    context.inbox.create_directory()
    # The database may still list a text that has just been split.
    long_documents = list_splittable_documents(context.collection.ledger, 2 * TARGET_PART_LENGTH)
    return render_template(
        "import.html",
        progress=context.inbox.describe_progress(),
        reports=list_import_results(context.collection),
        long_documents=[
            document for document in long_documents if exists(context.collection.get_text_path(document.name))
        ],
        upload_limit=compute_upload_limit(context),
        build_brat_url=build_brat_url,
    )


@routes.get("/import/progress")
def get_import_progress() -> Response:
    return jsonify(running=get_context().inbox.describe_progress(), limit=compute_upload_limit(get_context()))


@routes.post("/import")
def upload_files() -> ResponseReturnValue:
    require_lead()
    inbox = get_context().inbox
    inbox.upload_directory.mkdir(exist_ok=True)
    with (
        inbox.track_import(is_upload=True) as pending,
        tempfile.TemporaryDirectory(dir=inbox.upload_directory) as temporary_directory,
    ):
        form, names = receive_files(Path(temporary_directory))
        if not names:
            raise BadRequest("Choose at least one file.")
        text_field, id_field, labels = (
            form.get(name, "").strip() or None for name in ("text_field", "id_field", "labels")
        )
        if labels not in (None, *LabelMode):
            raise BadRequest(f"labels must be empty, {' or '.join(LabelMode)}.")
        options = ReadOptions(text_field, id_field, LabelMode(labels) if labels else None)
        inbox.run_import(pending, names, options)
    return redirect(url_for(".show_import"), 303)


@routes.post("/import/cut")
def split_long_document() -> ResponseReturnValue:
    require_lead()
    get_context().inbox.split_document(request.values.get("document", ""))
    return redirect(url_for(".show_import"), 303)


@routes.post("/api/suggest")
def suggest_annotations() -> Response:
    body = request.get_json(force=True, silent=True)
    if not isinstance(body, dict):
        body = {}
    texts = [body["text"]] if "text" in body else body.get("texts")
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise BadRequest('Send JSON with "texts", a list of strings, or with one "text".')
    if len(texts) > MAX_TEXTS or sum(map(len, texts)) > MAX_CHARACTERS:
        raise RequestEntityTooLarge(f"Send at most {MAX_TEXTS} texts and {MAX_CHARACTERS:,} characters at once.")
    layers = _parse_layers(body.get("layers", sorted(get_context().collection.settings.layers)))
    results = [_build_suggestion_result(text, layers) for text in texts]
    return jsonify(results[0] if "text" in body else {"results": results})


def _parse_layers(names: object) -> frozenset[Layer]:
    if not isinstance(names, list):
        raise BadRequest('"layers" must be a list of names.')
    try:
        return parse_layers(map(str, names))
    except AssistError as error:
        raise BadRequest(str(error)) from error


def _build_suggestion_result(text: str, layers: frozenset[Layer]) -> dict[str, Any]:
    settings, serving = get_context().collection.settings, get_context().collection.rounds.serving()
    skipped_layers = find_skipped_layers(layers, text, None, settings)
    layers, custom_types = serving.select_layers(settings, layers)
    response = get_context().watcher.run_request(
        SuggestionRequest(text, layers - skipped_layers.keys(), serving.models, settings.resources)
    )
    suggestions = sorted(
        settings.schema.filter_suggestions(response.suggestions, custom_types).spans,
        key=lambda suggestion: suggestion.span,
    )
    indexes = {suggestion.span: index for index, suggestion in enumerate(suggestions)}
    spans = [
        {
            "start": suggestion.span.start,
            "end": suggestion.span.end,
            "type": suggestion.span.type,
            "text": text[suggestion.span.start : suggestion.span.end],
            "probability": round(suggestion.probability, 3),
            "confidence": suggestion.confidence,
        }
        for suggestion in suggestions
    ]
    chains = [
        {"type": chain.type, "spans": [indexes[span] for span in chain.spans]} for chain in response.suggestions.chains
    ]
    return {
        "round": serving.round,
        "spans": spans,
        "chains": chains,
        "citations": [row._asdict() for row in build_suggestion_rows(CitingSource("", text), response.suggestions)],
        "not_offered": skipped_layers | dict(response.skipped_layers),
    }
