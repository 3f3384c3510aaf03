"""Creates the Flask app, with its routes, template filters and error handlers."""

import re
from urllib.parse import urlsplit

from flask import Flask, g, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from markupsafe import Markup, escape
from werkzeug.exceptions import BadGateway, Conflict, HTTPException, NotFound, ServiceUnavailable, Unauthorized

from brat_assist.brat.client import BratUnavailableError
from brat_assist.collection.documents import escape_unprintable
from brat_assist.errors import AssistError
from brat_assist.plurals import format_count
from brat_assist.web import access
from brat_assist.web.context import AppContext, get_context
from brat_assist.web.dashboard import agreement, export, guidelines, importing, overview, queue, rounds
from brat_assist.web.dashboard.number_format import format_number
from brat_assist.web.proxy import ajax, brat_pages, login, review

_PROXY_MODULES = (ajax, review, brat_pages)


def create_app(context: AppContext) -> Flask:
    app = Flask(__name__, static_url_path="/assist/static")
    app.extensions["context"] = context
    app.config.update(MAX_CONTENT_LENGTH=access.MAX_BODY_BYTES, MAX_FORM_MEMORY_SIZE=access.MAX_BODY_BYTES)
    app.before_request(access.authorize_request)
    app.after_request(access.add_security_headers)
    app.register_error_handler(HTTPException, _handle_error)
    app.register_error_handler(BratUnavailableError, lambda error: _handle_error(BadGateway(str(error))))
    app.register_error_handler(AssistError, lambda error: _handle_error(Conflict(str(error))))
    app.register_error_handler(OSError, lambda error: _handle_error(ServiceUnavailable(str(error))))
    app.context_processor(
        lambda: {
            "context": context,
            "user": g.get("user"),
            "is_authorized": access.is_authorized(),
            "is_lead": access.is_lead,
        }
    )
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.filters.update(
        escape_unprintable=escape_unprintable,
        format_number=format_number,
        format_count=_format_grouped_count,
        render_inline_code=_render_inline_code,
    )
    for module in (overview, rounds, agreement, queue, importing, export, guidelines):
        app.register_blueprint(module.routes)
    if context.proxy:
        for module in (login, *_PROXY_MODULES):
            app.register_blueprint(module.routes)
    return app


def needs_brat(context: AppContext, method: str, endpoint: str) -> bool:
    """Return whether a request may have to wait for brat, or for the lock of a document that brat is using."""
    blueprint = endpoint.rpartition(".")[0]
    if blueprint == login.routes.name:
        return method == "POST" and not (context.proxy and context.proxy.is_managed)
    return any(blueprint == module.routes.name for module in _PROXY_MODULES)


def _format_grouped_count(count: int, noun: str) -> str:
    """Format `count` and `noun`, with thousands separators."""
    return format_count(count, noun).replace(str(count), format_number(count), 1)


def _render_inline_code(message: str) -> Markup:
    """Turn a message's `backticks` into HTML code elements, since messages are written for a terminal too."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(escape_unprintable(message)))))


def _handle_error(error: HTTPException) -> ResponseReturnValue:
    """Return the response for `error`, in the format that the client expects."""
    status = error.code or 500
    if isinstance(error, NotFound) and not get_context().proxy and not request.path.startswith("/assist/"):
        return redirect(url_for("dashboard.show_overview"))
    if request.path == "/ajax.cgi":
        # brat's client shows its messages as HTML.
        exception = "notAuthorised" if isinstance(error, Unauthorized) else "refused"
        return jsonify(exception=exception, messages=[[str(escape(error.description)), "error", 8]]), status
    if request.path.startswith("/assist/api/"):
        return jsonify(error=error.description), status
    if isinstance(error, Unauthorized):
        return login.redirect_to_login()
    return render_template("error.html", error=error, back_url=_get_back_url()), status


def _get_back_url() -> str | None:
    """Return the relative URL of the referring dashboard page, or None."""
    referrer = urlsplit(request.referrer or "")
    is_valid = re.fullmatch(r"/\w[\w/.-]*", referrer.path)
    is_dashboard = is_valid and referrer.path.startswith(f"{request.script_root}/assist/")
    is_current = request.method == "GET" and referrer.path == request.script_root + request.path
    return referrer._replace(scheme="", netloc="").geturl() if is_dashboard and not is_current else None
