"""Running the program and brat as processes, and writing and reading documents, for tests and benchmarks."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

from brat_assist.brat.download import get_brat
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Chain, Span
from brat_assist.standoff.layers import ALL_LAYERS
from brat_assist.standoff.lines import EquivalenceLine, SpanLine
from brat_assist.standoff.provenance import ProvenanceRecord, compute_content_digest, compute_digest, read_provenance
from brat_assist.standoff.rendering import build_done_lines, render_suggestions
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames

PROJECT = Path(__file__).parents[1]
EXAMPLES = PROJECT / "corpus" / "examples"
PROGRAM = [sys.executable, str(PROJECT / "run.py")]
PATENT = (EXAMPLES / "patent-antibody.txt").read_text(encoding="utf-8")
ABSTRACT = (EXAMPLES / "abstract-retrieval.txt").read_text(encoding="utf-8")
CITATIONS_ONLY = 'layers = ["citations", "patent-citations", "citation-chains"]\n'
PASSWORD = "correct horse"


def fetch_brat():
    get_brat(PROJECT / ".brat")
    return PROJECT / ".brat"


def run_program(*arguments, stdin=None):
    return subprocess.run([*PROGRAM, *map(str, arguments)], capture_output=True, text=True, input=stdin, timeout=600)


def wait_until(condition, timeout=180):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy value.

    The polling interval grows with the duration of `condition`, so that polling leaves the CPU to the program.
    """
    deadline = time.monotonic() + timeout
    while True:
        start_time = time.monotonic()
        if value := condition():
            return value
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} seconds"
        time.sleep(min(0.01 + 5 * (time.monotonic() - start_time), 0.2))


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_ann_file(text_path):
    path = text_path.with_suffix(".ann")
    return AnnFile.parse(path.read_bytes().decode() if path.exists() else "")


def read_text_provenance(text_path):
    return read_provenance(read_ann_file(text_path))


def list_span_texts(text_path, type=None):
    return [span.text for span in read_ann_file(text_path).find_all(SpanLine) if type in (None, span.type)]


def write_published(path, text, spans, chains=(), *, done=False, layers=ALL_LAYERS, skipped_layers=(), probability=0.9):
    """Write a document as if a model had suggested `spans` and `chains`, and return the path of its text.

    Each span is a (substring, type) pair, and each chain a (type, indexes into `spans`) pair.
    """
    spans = [Span(text.index(words), text.index(words) + len(words), type) for words, type in spans]
    chains = tuple(Chain(type, tuple(spans[index] for index in indexes)) for type, indexes in chains)
    suggestions = Suggestions(tuple(Suggestion(span, probability) for span in spans), chains)
    lines = render_suggestions(suggestions, text, TypeNames(), 1001)
    provenance = ProvenanceRecord(
        0, frozenset(layers), skipped_layers, 1000 + len(spans), compute_digest(text), compute_content_digest(lines)
    )
    lines += [provenance.to_comment_line(1000), *(build_done_lines("Done", text, 1) if done else [])]
    write_file(path.with_suffix(".ann"), str(AnnFile.from_annotations(lines)))
    return write_file(path, text)


def to_brat_json(ann):
    """Return the `entities` and `equivs` that brat's `getDocument` should give for the file `ann`."""
    spans = [[span.id, span.type, list(map(list, span.fragments))] for span in ann.find_all(SpanLine)]
    return spans, [["*", chain.type, *chain.members] for chain in ann.find_all(EquivalenceLine)]


class Sidecar:
    """A context manager that runs the sidecar process. It fails on exit if the log has a traceback."""

    def __init__(self, root, *options, port=0, allow_brat_errors=False):
        self.root = root
        self._traceback = r"Traceback.*\n(?!.*/server/src/server\.py)" if allow_brat_errors else "Traceback"
        self._log = Path(tempfile.mkdtemp()) / "log"
        with self._log.open("w") as log:
            command = [*PROGRAM, "--collection", root, "--port", port, *options]
            self.process = subprocess.Popen(list(map(str, command)), stderr=log, start_new_session=True)

    def __enter__(self):
        wait_until(lambda: "Ctrl-C" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"Dashboard +(\S+)/assist/", self.log)[1]
        return self

    def __exit__(self, *_):
        self.stop()
        assert not re.search(self._traceback, self.log), self.log

    @property
    def log(self):
        return self._log.read_text()

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        return self.process.wait(60)

    def list_child_pids(self):
        listing = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, text=True)
        return [int(pid) for pid in listing.stdout.split()]

    def get_brat_pid(self):
        """Return the pid of the brat that the sidecar started."""
        (pid,) = (pid for pid in self.list_child_pids() if b"brat.server" in Path(f"/proc/{pid}/cmdline").read_bytes())
        return pid

    def get_documents(self):
        """Return the first page of the documents API, by document name."""
        documents = requests.get(f"{self.url}/assist/api/documents").json()["documents"]
        return {document["name"]: document for document in documents}


def is_process_alive(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(status.strip()) and "Z" not in status


class Annotator:
    """A user who is logged in to brat, directly or through the proxy."""

    def __init__(self, url, name="ana", password=PASSWORD):
        self.url = url.rstrip("/")
        self.cookies = {}
        reply = self.post("login", user=name, password=password)
        assert "exception" not in reply.json(), reply.text
        self.cookies = {"sid": reply.cookies["sid"]}

    def post(self, action, headers=None, **fields):
        form = {"action": action, "protocol": 1, **fields}
        return requests.post(f"{self.url}/ajax.cgi", data=form, cookies=self.cookies, headers=headers)

    def get(self, path, **options):
        return requests.get(self.url + path, cookies=self.cookies, **options)

    def send_action(self, action, document, **fields):
        directory, _, stem = f"/{document}".rpartition("/")
        return self.post(action, collection=f"{directory}/", document=stem, **fields).json()

    def mark(self, document, start, end, type="Mention", **fields):
        return self.send_action("createSpan", document, offsets=json.dumps([[start, end]]), type=type, **fields)


class ExternalBrat:
    """An unmodified brat process that no sidecar manages. Its data directory is `base`/data."""

    def __init__(self, base, prefix="", program=None):
        command = [
            sys.executable,
            "-W",
            "ignore",
            Path(__file__).with_name("external_brat.py"),
            program or fetch_brat(),
            base,
            prefix,
        ]
        environment = os.environ | {"PYTHONPATH": str(PROJECT / "server"), "PYTHONDONTWRITEBYTECODE": "1"}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        self.url = f"http://127.0.0.1:{int(self.process.stdout.readline())}{prefix}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.terminate()
        self.process.wait()
        self.process.stdout.close()
