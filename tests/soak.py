"""Five annotators edit through real brat while imports, renewals and rounds run and the sidecar is killed."""

import random
import signal
import socket
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import requests

from brat_assist.collection.folder import Collection
from brat_assist.standoff.document import Span
from brat_assist.standoff.integrity import find_syntax_error
from brat_assist.standoff.parsing import read_annotations
from harness import (
    CITATIONS_ONLY,
    PASSWORD,
    PROGRAM,
    Annotator,
    Sidecar,
    fetch_brat,
    read_ann_file,
    wait_until,
    write_file,
)
from patents import finish_patents, make_patent

USERS = ["ana", "ben", "cy", "dee", "eve"]


@dataclass
class SoakResult:
    edits: int = 0
    kills: int = 0
    rounds: int = 0
    renewals: int = 0
    added: dict = field(default_factory=lambda: defaultdict(set))
    rejected: dict = field(default_factory=lambda: defaultdict(set))
    errors: list = field(default_factory=list)


def run_soak(root, edits, seconds, seed, kill_every):
    """Run until `edits` edits are acknowledged or `seconds` have passed, killing the sidecar about every `kill_every`.

    The result's `errors` lists each invalid file, lost span, and rejected span that was suggested again.
    """
    write_file(root / "assist.toml", CITATIONS_ONLY)
    with Collection(root) as collection:
        for name in USERS:
            collection.accounts().set(name, PASSWORD)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    result, stop_event, result_lock = SoakResult(), threading.Event(), threading.Lock()

    def edit_document(annotator, rng):
        path = rng.choice(sorted(root.glob("imported/*/*.txt")))
        name = path.relative_to(root).with_suffix("").as_posix()
        document = annotator.send_action("getDocument", name)
        citations = [entity for entity in document["entities"] if entity[1] == "Citation"]
        text, version = document["text"], document["assist"]["version"]
        for _ in range(6):
            if citations and rng.random() < 0.2:
                id, type, [(start, end)] = citations.pop()
                reply = annotator.send_action("deleteSpan", name, id=id, version=version)
                spans_by_document = result.rejected
            else:
                start, type = rng.randrange(0, 6), "Mention"
                end = rng.choice([index for index in range(7, len(text)) if text[index - 1].isalpha()])
                reply = annotator.mark(name, start, end, version=version)
                spans_by_document = result.added
            if "exception" in reply:
                return
            version = reply["assist"]["version"]
            with result_lock:
                spans_by_document[name].add(Span(start, end, type))
                result.edits += 1

    def annotate(user):
        rng, annotator = random.Random(f"{seed} {user}"), None
        while not stop_event.is_set():
            try:
                annotator = annotator or Annotator(f"http://127.0.0.1:{port}", user)
                edit_document(annotator, rng)
            except requests.RequestException, IndexError:
                time.sleep(0.2)

    def import_and_retrain():
        for batch in range(10**6):
            numbers = range(1000 + 20 * batch, 1020 + 20 * batch)
            rows = "".join(f'p{number},"{make_patent(number)[0]}"\n' for number in numbers)
            write_file(root / "inbox" / f"{batch}.csv", "id,text\n" + rows)
            if stop_event.wait(6):
                return
            # Each batch of gold changes the convention or confirms it, so that rounds promote and renewals follow.
            finish_patents(root, range(6), brackets=batch % 2 == 0)
            subprocess.run([*PROGRAM, "retrain", "--collection", root], capture_output=True)
            if batch % 2:
                subprocess.run([*PROGRAM, "rounds", "--collection", root, "--use", "0"], capture_output=True)

    rng, deadline = random.Random(seed), time.monotonic() + seconds
    with ThreadPoolExecutor(len(USERS) + 1) as executor:
        futures = [executor.submit(import_and_retrain), *(executor.submit(annotate, user) for user in USERS)]
        try:
            while result.edits < edits and time.monotonic() < deadline:
                with Sidecar(root, "--brat", fetch_brat(), port=port) as sidecar:
                    target = min(edits, result.edits + rng.randint(1, 2 * kill_every))
                    wait_until(lambda target=target: result.edits >= target or any(map(Future.done, futures)))
                    sidecar.stop(signal.SIGKILL)
                result.kills += 1
                result.renewals += sidecar.log.count("renewed by round")
        finally:
            stop_event.set()
        for future in futures:
            future.result()
    subprocess.run([*PROGRAM, "annotate", "--collection", root], capture_output=True)
    result.rounds = len(list(root.glob(".assist/rounds/0*")))
    for name in result.added.keys() | result.rejected.keys():
        ann = read_ann_file(root / f"{name}.txt")
        # brat splits a span into fragments at line feeds.
        spans = [Span(span.start, span.end, span.type) for span in read_annotations(ann).spans]
        if error := find_syntax_error(ann):
            result.errors.append(f"{name}: {error}")
        result.errors += [f"{name}: lost {span}" for span in result.added[name].difference(spans)]
        citations = [span for span in spans if span.type == "Citation"]
        restored = [span for span in result.rejected[name] if any(map(span.overlaps, citations))]
        result.errors += [f"{name}: suggested again {span}" for span in restored]
    return result
