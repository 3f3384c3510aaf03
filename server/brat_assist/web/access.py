"""The access checks for every request, and the security headers for every response."""

import ipaddress
import socket
import zlib
from collections.abc import Callable
from urllib.parse import urlsplit

from flask import Response, current_app, g, request
from werkzeug.exceptions import Forbidden, Unauthorized

from brat_assist.standoff.files import InvalidFileError
from brat_assist.web.context import AppContext, get_context

MAX_BODY_BYTES = 64_000_000  # brat posts a document's whole SVG image to export it
_MAX_ANONYMOUS_BODY_BYTES = 10_000
_CONTENT_SECURITY_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'; form-action 'self'"


def allow_anonymous[View: Callable[..., object]](view: View) -> View:
    """Mark `view` as accessible without a login."""
    vars(view)["allow_anonymous"] = True
    return view


def is_loopback(host: str) -> bool:
    address = _parse_ip_address(host)
    return address.is_loopback if address else host == "localhost"


def get_cookie_name() -> str:
    """Return this sidecar's session cookie name. It is unique, since browsers send cookies to all ports of a host."""
    return f"sid-{zlib.crc32(ascii((request.host, get_context().collection.root)).encode()):08x}"


def get_session_id() -> str:
    return request.cookies.get(get_cookie_name()) or request.cookies.get("sid", "")


def get_current_user() -> str | None:
    """Return the name of the logged-in user, or None. Without a proxy there are no logins."""
    if "user" not in g:
        proxy = get_context().proxy
        g.user = proxy.authenticator.get_session_user(get_session_id()) if proxy else None
    user: str | None = g.user
    return user


def is_authorized() -> bool:
    """Return whether the response, even an error page, may name the collection."""
    return bool(g.get("user") if get_context().proxy else g.get("is_same_origin"))


def is_lead() -> bool:
    """Return whether the current user has a lead's permissions.

    Without a proxy, anyone who can reach the loopback address is a lead. With invalid settings, no user is.
    """
    try:
        require_lead()
    except Forbidden, InvalidFileError:
        return False
    return True


def require_lead() -> None:
    proxy, user = get_context().proxy, get_current_user()
    if proxy and not (user and proxy.is_lead(user)):
        raise Forbidden("Only a lead may do this.")


def authorize_request() -> None:
    context = get_context()
    # The host check prevents DNS rebinding, and the origin check prevents cross-site request forgery.
    if not _is_allowed_host(context, urlsplit(f"//{request.host}").hostname or ""):
        raise Forbidden("The Host header does not name this server. Behind a proxy, set public_url in assist.toml.")
    if _is_cross_origin(context):
        raise Forbidden("Requests from other sites are refused. Behind a proxy, set public_url in assist.toml.")
    g.is_same_origin = True
    if context.proxy is None:
        return
    if request.content_length and not get_current_user():
        request.max_content_length = _MAX_ANONYMOUS_BODY_BYTES
    view = current_app.view_functions.get(request.endpoint or "")
    if view and request.endpoint != "static" and not hasattr(view, "allow_anonymous") and not get_current_user():
        raise Unauthorized("Log in first.")


def add_security_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _CONTENT_SECURITY_POLICY)
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    # Flask's trailing-slash redirect has an absolute URL, which is not the public one behind another proxy.
    if (location := response.headers.get("Location", "")).startswith(request.host_url):
        response.headers["Location"] = "/" + location.removeprefix(request.host_url).lstrip("/")
    return response


def _is_allowed_host(context: AppContext, hostname: str) -> bool:
    if is_loopback(hostname):
        return True
    if context.proxy is None:
        return False
    if context.public_url and hostname == urlsplit(context.public_url).hostname:
        return True
    local_names = (context.host.lower(), socket.gethostname().lower())
    return not is_loopback(context.host) and (_parse_ip_address(hostname) is not None or hostname in local_names)


def _is_cross_origin(context: AppContext) -> bool:
    if origin := request.headers.get("Origin"):
        allowed_hosts = [request.host]
        if context.proxy and context.public_url:
            allowed_hosts.append(urlsplit(context.public_url).netloc)
        return origin.partition("://")[2].lower() not in [host.lower() for host in allowed_hosts]
    # Cross-site navigation is allowed, because GET changes nothing.
    is_navigation = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    return request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_navigation


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
