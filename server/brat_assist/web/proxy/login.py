"""Logging in and out."""

import re
from urllib.parse import urlsplit

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response
from werkzeug.urls import iri_to_uri

from brat_assist.brat.accounts import SESSION_LIFETIME
from brat_assist.web.access import allow_anonymous, get_cookie_name, get_session_id
from brat_assist.web.context import get_context, get_proxy

routes = Blueprint("login", __name__, url_prefix="/assist")


def set_session_cookie(response: Response, session_id: str) -> Response:
    secure = (get_context().public_url or "").startswith("https:") and request.origin != request.host_url[:-1]
    # Under a path of a shared host, the other applications there must not get the session.
    path = f"{request.script_root}/"
    # Scripts know the cookie as `sid`. In a browser, that name would overwrite another brat's cookie.
    in_browser = request.origin and request.user_agent.string.startswith("Mozilla/")
    for name in [get_cookie_name()] if in_browser else [get_cookie_name(), "sid"]:
        response.set_cookie(
            name, session_id, SESSION_LIFETIME, path=path, secure=secure, httponly=True, samesite="Strict"
        )
    return response


def end_session() -> None:
    get_proxy().authenticator.log_out(get_session_id())


def redirect_to_login() -> Response:
    """Redirect to the login page, which then returns to the requested page, or to that of the submitted form."""
    target = urlsplit(request.url if request.method == "GET" else request.referrer or "")
    return redirect(url_for("login.log_in", next=iri_to_uri(target._replace(scheme="", netloc="").geturl()) or None))


@routes.route("/login", methods=["GET", "POST"])
@allow_anonymous
def log_in() -> ResponseReturnValue:
    if request.method == "GET":
        return render_template("login.html", is_managed=get_proxy().is_managed, name="", is_rejected=False)
    user = request.form.get("user", "").strip()
    if session_id := get_proxy().log_in(user, request.form.get("password", "")):
        return set_session_cookie(redirect(_get_redirect_target(), 303), session_id)
    return render_template("login.html", is_managed=get_proxy().is_managed, name=user, is_rejected=True), 401


@routes.post("/logout")
@allow_anonymous
def log_out() -> ResponseReturnValue:
    end_session()
    return redirect(url_for(".log_in"), 303)


def _get_redirect_target() -> str:
    """Return the `next` argument if it is a path on this server, or else the overview's URL."""
    target = request.args.get("next", "")
    return target if re.fullmatch(r"/\w[!-\[\]-~]*", target) else url_for("dashboard.show_overview")
