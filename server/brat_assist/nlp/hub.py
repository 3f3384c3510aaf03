"""Downloading the encoder's files from the Hugging Face hub into its local cache."""

import os
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import cast

REPOSITORY = "FacebookAI/roberta-base"
REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
TOKENIZER_FILE, WEIGHTS_FILE = "tokenizer.json", "model.safetensors"

# Behind a firewall that drops packets, connecting times out. A mirror connects, but its first response may be slow.
CONNECT_TIMEOUT_SECONDS = 5.0
RESPONSE_TIMEOUT_SECONDS = 30.0


def download_encoder() -> Path:
    """Download any uncached encoder files, and return their directory. The hub's client locks out other processes."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached_paths = [
        try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in (TOKENIZER_FILE, WEIGHTS_FILE)
    ]
    if all(isinstance(path, str) for path in cached_paths):
        return Path(str(cached_paths[0])).parent

    _check_reachable()
    paths = [hf_hub_download(REPOSITORY, name, revision=REVISION) for name in (TOKENIZER_FILE, WEIGHTS_FILE)]
    return Path(paths[0]).parent


def _check_reachable() -> None:
    """Raise an error if the hub is unreachable, because a download would retry for minutes.

    Any HTTP response counts as reachable. The download handles rate limits itself.
    """
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    response: Future[object] = Future()

    def request_metadata() -> None:
        url = hf_hub_url(REPOSITORY, TOKENIZER_FILE, revision=REVISION)
        # The hub client passes the pair on to its HTTP library, although its annotation says float.
        timeouts = cast(float, (CONNECT_TIMEOUT_SECONDS, RESPONSE_TIMEOUT_SECONDS))
        try:
            response.set_result(get_hf_file_metadata(url, timeout=timeouts))
        except HfHubHTTPError as error:
            response.set_result(error)
        except Exception as error:
            response.set_exception(error)

    # The request's timeouts do not cover the DNS lookup, so it runs in a thread with an overall timeout.
    threading.Thread(target=request_metadata, daemon=True).start()
    response.result(RESPONSE_TIMEOUT_SECONDS)
