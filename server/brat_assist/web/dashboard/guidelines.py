"""Serves the annotation guidelines: the collection's custom ones, and the built-in ones."""

from flask import Blueprint, Response, make_response, redirect, render_template, send_file, send_from_directory, url_for
from flask.typing import ResponseReturnValue
from markdown_it import MarkdownIt
from markupsafe import Markup
from werkzeug.exceptions import NotFound

from brat_assist.collection.guidelines import find_custom_guidelines
from brat_assist.decoding import decode_text
from brat_assist.shipped import GUIDELINES
from brat_assist.web.access import allow_anonymous
from brat_assist.web.context import get_context

routes = Blueprint("guidelines", __name__, url_prefix="/assist/guidelines")

# A custom page is served in the user's session, so it must run no script and make no external request.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; font-src 'self'; "
    "object-src 'self'; form-action 'none'; base-uri 'none'"
)


@routes.get("/")
@routes.get("/<name>")
@allow_anonymous
def serve_builtin_guidelines(name: str | None = None) -> ResponseReturnValue:
    """Serve a built-in page. These hold no text of the collection, so they need no login."""
    if name is None and find_custom_guidelines(get_context().collection.root):
        return redirect(url_for(".serve_custom_guidelines"))
    return send_from_directory(GUIDELINES, name or "reviewing.html", max_age=0)


@routes.get("/own/")
@routes.get("/own/<path:name>")
def serve_custom_guidelines(name: str | None = None) -> Response:
    files = find_custom_guidelines(get_context().collection.root)
    if not (path := files.get(name or next(iter(files), ""))):
        raise NotFound("The collection's guidelines have no such page.")
    if path.suffix.lower() in (".md", ".html", ".htm"):
        text = decode_text(path.read_bytes())[0].removeprefix("\ufeff")
        if path.suffix.lower() == ".md":
            # This preset escapes raw HTML.
            text = render_template("guidelines.html", body=Markup(MarkdownIt("js-default").render(text)))
        response = make_response(text)
    else:
        response = send_file(path, max_age=0)
    response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
    return response
