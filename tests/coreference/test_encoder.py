import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

from brat_assist.collection.watching import worker_process
from brat_assist.collection.watching.watcher import Watcher
from brat_assist.coreference.suggester import CoreferenceSuggester
from brat_assist.nlp.hub import REPOSITORY, REVISION, TOKENIZER_FILE, WEIGHTS_FILE, download_encoder
from brat_assist.pipeline.registry import COREFERENCE_SPEC
from brat_assist.pipeline.requests import SuggestionRequest
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS
from harness import wait_until, write_file

TEXT = "We grow moss, and we weigh it."
LOAD_SCRIPT = f"""
import json, sys
sys.path[:0] = {sys.path!r}
from brat_assist.nlp import hub
from brat_assist.pipeline.models import Models
hub.RESPONSE_TIMEOUT_SECONDS = 1.0
models, layers = Models(), frozenset({{"coreference"}})
print(json.dumps([models.load_suggesters(layers)[0].notices, len(models.suggest({TEXT!r}, layers).chains)]))
"""


@pytest.fixture
def unresponsive_hub():
    """A server that accepts connections and never responds."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def load_in_subprocess(hub, **variables):
    address = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "no_proxy": "127.0.0.1"}
    environment = os.environ | address | variables
    result = subprocess.run(
        [sys.executable, "-c", LOAD_SCRIPT], env=environment, capture_output=True, check=True, timeout=100
    )
    return json.loads(result.stdout)


def load_suggester(encoder_directory):
    return CoreferenceSuggester.load(PRETRAINED_MODELS / "coreference", Resources(encoder=encoder_directory))


def test_an_unresponsive_hub_gives_the_plain_resolver_and_a_notice(unresponsive_hub, tmp_path):
    (notice,), chain_count = load_in_subprocess(unresponsive_hub, HF_HUB_CACHE=str(tmp_path))
    assert "assist.toml" in notice
    assert chain_count > 0


def test_a_cached_encoder_needs_no_network(pretrained, unresponsive_hub):
    notices, _ = load_in_subprocess(unresponsive_hub)
    assert notices == []
    with pytest.raises(BlockingIOError):
        unresponsive_hub.accept()


def test_an_encoder_directory_gives_the_same_suggestions_as_the_hub(pretrained, tmp_path):
    for name in (TOKENIZER_FILE, WEIGHTS_FILE):
        (tmp_path / name).symlink_to(download_encoder() / name)
    assert load_suggester(tmp_path).suggest(TEXT, COREFERENCE_SPEC.layers) == pretrained.suggest(
        TEXT, COREFERENCE_SPEC.layers
    )


@pytest.mark.parametrize(
    ("write_weights", "cause"),
    [
        (lambda path: None, f"no {WEIGHTS_FILE}"),
        (lambda path: path.write_text("<html>Blocked</html>"), "header"),
        (lambda path: save_file({"other": np.zeros(3)}, path), f"weights of {REPOSITORY}"),
    ],
)
def test_an_invalid_encoder_directory_is_reported_with_the_cause(plain, tmp_path, write_weights, cause):
    (tmp_path / TOKENIZER_FILE).symlink_to(download_encoder() / TOKENIZER_FILE)
    write_weights(tmp_path / WEIGHTS_FILE)
    loaded = load_suggester(tmp_path)
    assert str(tmp_path) in loaded.notices[0]
    assert cause in loaded.notices[0]
    assert loaded.suggest(TEXT, COREFERENCE_SPEC.layers) == plain.suggest(TEXT, COREFERENCE_SPEC.layers)


DOWNLOAD_SCRIPT = f"""
import sys
sys.path[:0] = {sys.path!r}
from huggingface_hub import constants
from brat_assist.nlp.hub import WEIGHTS_FILE, download_encoder
before = dict(vars(constants))
print((download_encoder() / WEIGHTS_FILE).read_text(), vars(constants) == before)
"""


class RateLimitedMirror(BaseHTTPRequestHandler):
    """Requires a token, and rejects the first three requests with 429. Each file's content is its name."""

    def do_HEAD(self):
        self.server.requests += 1
        name = self.path.rpartition("/")[2]
        is_authorized = self.headers["Authorization"] == "Bearer for-the-mirror"
        self.send_response_only(401 if not is_authorized else 429 if self.server.requests <= 3 else 200)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", name.encode().hex())
        self.send_header("Content-Length", len(name))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(name.encode())

    do_GET = do_HEAD


def test_the_download_sends_the_token_and_retries_after_rate_limits(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), RateLimitedMirror) as mirror:
        mirror.requests = 0
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
            "no_proxy": "127.0.0.1",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
            "HF_TOKEN": "for-the-mirror",
        }
        result = subprocess.run(
            [sys.executable, "-c", DOWNLOAD_SCRIPT], env=environment, capture_output=True, text=True, timeout=100
        )
        mirror.shutdown()
    assert result.stdout == f"{WEIGHTS_FILE} True\n", result.stderr


def test_a_watcher_loads_the_encoder_once_it_is_available(pretrained, root, collection, tmp_path, monkeypatch):
    monkeypatch.setattr(worker_process, "BACKOFF_RANGE_SECONDS", (0.1, 0.1))
    write_file(root / "assist.toml", f'layers = ["coreference"]\nencoder = "{tmp_path / "later"}"')
    request = SuggestionRequest(TEXT, COREFERENCE_SPEC.layers, resources=collection.settings.resources)
    with Watcher(collection) as watcher:
        assert str(tmp_path / "later") in wait_until(lambda: watcher.notices)[0]
        assert watcher.run_request(request).notices
        (tmp_path / "later").symlink_to(download_encoder())
        wait_until(lambda: not watcher.notices)
        response = watcher.run_request(request)
    expected = [mention.probability for mention in pretrained.suggest(TEXT, COREFERENCE_SPEC.layers).spans]
    assert [mention.probability for mention in response.suggestions.spans] == pytest.approx(expected, abs=1e-4)
    assert response.notices == ()
