"""brat's pages, scripts and styles, with the plug-in added to its main page."""

import re

from flask import Blueprint, Response, redirect, request, send_from_directory, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadGateway, NotFound

from brat_assist.shipped import BRAT_PLUGIN
from brat_assist.web.access import allow_anonymous
from brat_assist.web.context import get_proxy

routes = Blueprint("brat", __name__)

# brat 1.3 keeps its style sheets in its root.
_ALLOWED_PATH = re.compile(r"(index|diff)\.xhtml|style[\w-]*\.css|favicon\.ico|(client|static)(/\w[\w.+-]*)+", re.ASCII)
_PLUGIN_SCRIPT_TAG = b'<script type="text/javascript" src="assist/plugin/loader.js"></script></head>'
# brat's client has inline scripts and styles. It still may load nothing from another host.
_CONTENT_SECURITY_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; frame-ancestors 'self'"


@routes.get("/")
@allow_anonymous
def redirect_to_index() -> ResponseReturnValue:
    return redirect(url_for(".serve_brat_file", path="index.xhtml"))


@routes.get("/assist/plugin/<path:name>")
@allow_anonymous
def serve_plugin_file(name: str) -> Response:
    return send_from_directory(BRAT_PLUGIN, name, max_age=0)


@routes.get("/<path:path>")
@allow_anonymous
def serve_brat_file(path: str) -> Response:
    if not _ALLOWED_PATH.fullmatch(path):
        raise NotFound
    reply = get_proxy().client.fetch_static_file(path)
    if reply.status_code != 200:
        raise NotFound if reply.status_code < 500 else BadGateway(f"brat returned HTTP {reply.status_code}.")
    content = reply.content.replace(b"</head>", _PLUGIN_SCRIPT_TAG, 1) if path == "index.xhtml" else reply.content
    is_page = path.endswith(".xhtml")
    response = Response(content, content_type="application/xhtml+xml" if is_page else reply.headers["Content-Type"])
    response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
    response.headers["Cache-Control"] = "no-cache" if is_page else "max-age=3600"
    response.add_etag()
    response.make_conditional(request)
    return response
