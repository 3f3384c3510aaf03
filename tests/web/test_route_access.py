"""The access rules apply to every route of the app, including any that is added later."""

import re
import socket
from urllib.parse import urlsplit

import pytest
import requests

from brat_assist.web.access import MAX_BODY_BYTES
from brat_assist.web.app import create_app
from brat_assist.web.context import AppContext
from harness import PATENT, Annotator, read_text_provenance, wait_until, write_file

ANONYMOUS_PATHS = {
    "/",
    "/assist/login",
    "/assist/api/health",
    "/assist/static/x",
    "/assist/plugin/x",
    "/assist/guidelines/",
    "/assist/guidelines/x",
    "/x",
}


def list_routes():
    app = create_app(AppContext(**dict.fromkeys(AppContext.__dataclass_fields__, "anything")))
    for rule in app.url_map.iter_rules():
        path = re.sub(r"<[^>]+>", lambda match: "1" if "int" in match[0] else "x", rule.rule)
        yield from ((method, path) for method in sorted(rule.methods - {"HEAD", "OPTIONS"}))


@pytest.fixture(scope="module")
def ana(shared_sidecar):
    secret = write_file(shared_sidecar.root / "secret.txt", PATENT)
    wait_until(lambda: read_text_provenance(secret))
    return Annotator(shared_sidecar.url)


@pytest.mark.parametrize(("method", "path"), list(list_routes()))
def test_every_route_requires_a_login_an_allowed_host_and_the_same_origin(shared_sidecar, ana, method, path):
    def send_request(headers):
        return requests.request(method, shared_sidecar.url + path, headers=headers, allow_redirects=False)

    session = {"Cookie": f"sid={ana.cookies['sid']}"}
    assert send_request(session | {"Host": "elsewhere.example"}).status_code == 403
    assert send_request(session | {"Origin": "https://elsewhere.example"}).status_code == 403
    anonymous = send_request({})
    assert "secret" not in anonymous.text
    if path not in ANONYMOUS_PATHS:
        assert anonymous.status_code == 401 or anonymous.headers["Location"].startswith("/assist/login")
    if "log" not in path and "start" not in path:
        assert send_request(session).status_code < 500


@pytest.mark.parametrize(
    "path",
    [
        "/assist/agreement/folders?first=..&second=.",
        "/assist/agreement/folders?first=.assist&second=.",
        "/assist/agreement/folders?first=.&second=.&document=../x",
        "/assist/agreement/pair?document=../../x.txt",
        "/assist/plugin/..%2f..%2frun.py",
        "/assist/static/..%2fapp.py",
    ],
)
def test_dashboard_routes_reject_paths_outside_the_collection(ana, path):
    assert ana.get(path).status_code in (403, 404)


def test_oversized_bodies_are_refused(shared_sidecar, ana):
    assert requests.post(f"{shared_sidecar.url}/assist/login", data={"user": "x" * 20_000}).status_code == 413
    address = urlsplit(shared_sidecar.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        headers = f"POST /ajax.cgi HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {MAX_BODY_BYTES + 1}\r\n\r\n"
        connection.sendall(headers.encode())
        assert b" 413 " in connection.recv(100)
