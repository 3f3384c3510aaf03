"""Times each command, route and plug-in action on a collection of the usual size, and on one of ten times that.

    PYTHONPATH=server:tests python benchmarks/everything.py [DOCUMENTS...]      5000 and 50000 by default

The documents are synthetic. Half are finished, each with a line in brat's log.
"""

import os
import statistics
import sys
import tempfile
import time
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import requests

from brat_assist.review.commands import COMMANDS
from harness import (
    ABSTRACT,
    PASSWORD,
    PATENT,
    Annotator,
    Sidecar,
    fetch_brat,
    run_program,
    wait_until,
    write_file,
    write_published,
)
from patents import LAYERS, make_patent
from samples import make_uspto_xml

ROUTES = [
    *("", "?state=finished", "?documents.sort=-3&documents.page=40", "?documents.filter=4711", "?csv=documents"),
    *("rounds", "rounds/0/citations", "suggestions", "corpus", "corpus?words=varga", "annotators", "agreement"),
    *("queue", "import", "guidelines/"),
    *(f"api/{name}" for name in ("health", "documents", "stats", "search?words=nature", "rounds", "queue")),
]


def build_collection(root, count):
    log_lines = []
    for number in range(count):
        text, citations = make_patent(number)
        directory = f"{number // 300:04}"
        name = f"{directory}/{number}"
        spans = [(citation, "Citation") for citation in citations]
        write_published(root / f"{name}.txt", text, spans, done=number % 2, layers=LAYERS)
        if number % 2:
            timestamp = datetime(2027, 1, 1) + timedelta(minutes=number)
            log_lines.append(f"{timestamp}\tuser{number % 10}\t/{directory}/\t{number}\tFINISH\tcreateSpan\t\n")
    write_file(root / ".assist" / "brat.log", "".join(log_lines))


def print_duration(label, seconds):
    print(f"{seconds * 1000:10.0f} ms  {label}", flush=True)


def time_action(label, action, repeat_count=1):
    durations = []
    for _ in range(repeat_count):
        start_time = time.monotonic()
        result = action()
        durations.append(time.monotonic() - start_time)
        assert getattr(result, "ok", True), (label, result.text)
    print_duration(label, statistics.median(durations))


def time_commands(root, work_directory):
    def time_command(*arguments):
        label = " ".join(str(argument) for argument in arguments if not isinstance(argument, Path))
        time_action(label, lambda: run_program(*arguments))

    time_command("--help")
    collection_option = ("--collection", root)
    time_command("add-user", "ana", *collection_option)
    run_program("add-user", "ana", *collection_option, "--password-stdin", stdin=PASSWORD)
    for name in ("annotate", "annotate", "stats", "stats", "doctor", "setup"):
        time_command(name, *collection_option)
    time_command("finish", "0000/0", *collection_option)
    time_command("history", "0000/1", *collection_option)
    time_command("import", write_file(work_directory / "one.xml", make_uspto_xml()), *collection_option)
    time_command("extract", work_directory / "one.xml", "--out", work_directory / "one.csv")
    time_command("export", *collection_option, "--format", "jsonl", "--out", work_directory / "out")
    time_command("evaluate", root / "0000")
    time_command("agreement", root / "0000", root / "0000")
    time_command("rounds", *collection_option)


def read_resource_usage(sidecar):
    """Return the CPU seconds and the resident megabytes of `sidecar` and its child processes."""
    ticks = pages = 0
    for pid in (sidecar.process.pid, *sidecar.list_child_pids()):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks, pages = ticks + int(fields[11]) + int(fields[12]), pages + int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 10**6


def write_and_wait(path, text):
    """Write `text` to `path`, and wait for its `.ann` file."""
    wait_until(write_file(path, text).with_suffix(".ann").exists)


def time_sidecar(root):
    offline_path = write_file(root / "0000" / "while-stopped.txt", PATENT * 12)
    start_time = time.monotonic()
    with Sidecar(root, "--brat", fetch_brat()) as sidecar:
        requests.get(f"{sidecar.url}/assist/api/health").raise_for_status()
        print_duration("restart: first response", time.monotonic() - start_time)
        wait_until(offline_path.with_suffix(".ann").exists)
        print_duration("restart: a text added while stopped is annotated", time.monotonic() - start_time)
        write_and_wait(root / "abstract.txt", ABSTRACT)
        ana = Annotator(sidecar.url)
        for route in ROUTES:
            time_action(f"GET /assist/{route}", partial(ana.get, f"/assist/{route}"), 5)
        request_options = {"json": {"text": PATENT * 120}, "cookies": ana.cookies}
        time_action(
            "POST /assist/api/suggest, 100 KB",
            lambda: requests.post(f"{sidecar.url}/assist/api/suggest", **request_options),
            3,
        )
        time_action("brat: list a directory", lambda: ana.post("getCollectionInformation", collection="/0000/"), 3)
        time_action("brat: open", lambda: ana.send_action("getDocument", "0000/2"), 5)
        time_review_commands(ana, "0000/4")

        def finish_and_wait():
            ana.mark("0000/2", 0, 7, "Done")
            wait_until(lambda: count_finished_citations() > initial_count)

        def count_finished_citations():
            return ana.get("/assist/api/stats").json()["annotations"]["Citation"]

        initial_count = count_finished_citations()
        time_action("an edit appears in the statistics", finish_and_wait)
        time.sleep(3)
        start_cpu_seconds, _ = read_resource_usage(sidecar)
        time.sleep(60)
        cpu_seconds, megabytes = read_resource_usage(sidecar)
        cpu_fraction = (cpu_seconds - start_cpu_seconds) / 60
        print(f"{'':13}  idle: {cpu_fraction:.2%} of a core, {megabytes:.0f} MB", flush=True)
        for number in range(1000):
            write_file(root / "backlog" / f"{number}.txt", f"{number}. {ABSTRACT}")
        time.sleep(2)
        for number in range(3):
            time_action(
                "a 100 KB patent during a backlog",
                partial(write_and_wait, root / f"urgent-{number}.txt", f"{number} " + PATENT * 120),
            )
        time_action("an abstract during a backlog", partial(write_and_wait, root / "urgent.txt", "Urgent. " + ABSTRACT))
        print(f"{'':13}  busy: {read_resource_usage(sidecar)[1]:.0f} MB", flush=True)


def time_review_commands(ana, document):
    """Time each review command on `document`, and undo it, so that all start from the same state."""
    directory, stem = document.split("/")

    def send_command(command):
        spans = sorted(ana.send_action("getDocument", document)["entities"], key=lambda span: span[2])
        form = {"collection": f"/{directory}/", "document": stem, "command": command, "span": spans[1][0]}
        form["other"] = spans[3 if command == "merge" else 0][0]
        if command == "mark":
            form |= {"start": 0, "end": 7}
        start_time = time.monotonic()
        outcome = requests.post(f"{ana.url}/assist/api/review", form, cookies=ana.cookies).json()["outcome"]
        print_duration(f"plug-in: {command} ({outcome})", time.monotonic() - start_time)
        return outcome

    send_command("move")
    for command in COMMANDS:
        if command != "move" and send_command(command) == "done":
            send_command("undo")
    for command in ("suggest", "next"):
        send_command(command)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (5000, 50000)):
        print(f"\n{count} documents")
        with tempfile.TemporaryDirectory() as directory:
            os.environ["XDG_STATE_HOME"] = directory
            build_collection(Path(directory) / "corpus", count)
            time_commands(Path(directory) / "corpus", Path(directory))
            time_sidecar(Path(directory) / "corpus")
