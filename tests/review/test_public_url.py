"""Reviewing behind an HTTPS reverse proxy, with and without a URL prefix."""

import http.client
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import create_server

import pytest
from playwright.sync_api import expect

from harness import CITATIONS_ONLY, PASSWORD, Sidecar, fetch_brat, run_program, write_file
from reviewing import Reviewer, write_suggested

HOST_NAME = "annotate.localhost"  # a loopback name for Chromium, but not for the sidecar


@contextmanager
def run_https_proxy(directory, upstream_port, keeps_host):
    """Forward HTTPS requests to `upstream_port` like nginx's `proxy_pass`, and yield the proxy's port."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            headers = {name: value for name, value in self.headers.items() if keeps_host or name != "Host"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            connection = http.client.HTTPConnection("127.0.0.1", upstream_port)
            connection.request(self.command, self.path, body, headers)
            reply = connection.getresponse()
            self.send_response_only(reply.status)
            for header in reply.getheaders():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(reply.read())
            connection.close()

        do_GET = do_POST = forward

    key, certificate = directory / "key.pem", directory / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={HOST_NAME}"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def find_free_port():
    with create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize(("prefix", "keeps_host"), [("/tools/brat", False), ("", True)])
def test_an_annotator_logs_in_and_reviews_through_an_https_proxy(chromium, tmp_path, root, prefix, keeps_host):
    port = find_free_port()
    with run_https_proxy(tmp_path, port, keeps_host) as public_port:
        url = f"https://{HOST_NAME}:{public_port}{prefix}"
        write_file(root / "assist.toml", f'{CITATIONS_ONLY}public_url = "{url}"\n')
        path = write_suggested(root / "a b.txt", "See [Varga, 1986]C and [Up]C.")
        run_program("add-user", "ana", "--collection", root, "--password-stdin", stdin=PASSWORD)
        with (
            Sidecar(root, "--brat", fetch_brat(), port=port) as sidecar,
            chromium.new_context(ignore_https_errors=True) as browser,
        ):
            page, errors = browser.new_page(), []
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            ana = Reviewer(page, sidecar, url=url)
            page.goto(f"{url}/assist")
            page.get_by_label("Name").fill("ana")
            page.get_by_label("Password").fill(PASSWORD)
            page.get_by_role("button", name="Log in").click()
            page.wait_for_url(f"{url}/assist/")
            ana.open(path)
            ana.press("k", "x")
            ana.assert_saved("See [Varga, 1986]C and Up.")
            expect(ana.panel.get_by_role("link", name="Dashboard")).to_have_js_property("href", f"{url}/assist/")
            (cookie,) = page.context.cookies()
            assert cookie["secure"] is True
            assert cookie["path"] == f"{prefix}/"
            assert errors == []
