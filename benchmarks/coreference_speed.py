"""Speed and memory of coreference: a batch on two processes, a dropped abstract, and long texts.

    python benchmarks/coreference_speed.py ABSTRACTS_DIR

Every .txt file under ABSTRACTS_DIR is used. Memory is read from /proc, so this needs Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import click

from brat_assist.cli.console import print_table
from brat_assist.cli.options import EXISTING_DIRECTORY

PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "run.py")]


@click.command(help=__doc__)
@click.argument("abstracts", type=EXISTING_DIRECTORY)
@click.option("--batch", default=300, help="How many abstracts the batch has. Texts are reused if need be.")
def main(abstracts: Path, batch: int) -> None:
    texts = [path.read_text(encoding="utf-8") for path in sorted(abstracts.rglob("*.txt"))]
    rows = [
        *measure_in_process(texts),
        *measure_batch([texts[index % len(texts)] for index in range(batch)]),
        *measure_drop_latency(texts[:20]),
    ]
    print_table("Coreference speed", ["Measure", "Value"], rows)


def measure_in_process(texts: list[str]) -> list[list[object]]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the program does, before numpy loads
    from brat_assist.pipeline.models import Models
    from brat_assist.standoff.layers import Layer

    models, layers = Models(), frozenset({Layer.COREFERENCE})
    started = time.process_time()
    (suggester,) = models.load_suggesters(layers)
    if suggester.notices:
        raise click.ClickException(suggester.notices[0])
    rows: list[list[object]] = [["Loading, CPU seconds", time.process_time() - started]]
    sample = texts[::6]
    for name, batch in {
        "abstracts apart": sample,
        "as one text": ["\n\n".join(sample)],
        "twice over": ["\n\n".join(sample * 2)],
    }.items():
        started = time.process_time()
        for text in batch:
            models.suggest(text, layers)
        rows.append(
            [f"CPU ms per 1,000 characters, {name}", (time.process_time() - started) * 1e6 / sum(map(len, batch))]
        )
    return rows


def measure_batch(texts: list[str]) -> list[list[object]]:
    with tempfile.TemporaryDirectory() as directory:
        for index, text in enumerate(texts):
            Path(directory, f"{index}.txt").write_text(text + " " * index, encoding="utf-8")
        command = [*PROGRAM, "annotate", "--collection", directory, "--layers", "coreference", "--jobs", "2"]
        started, peak = time.monotonic(), 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, read_resident_kilobytes(process.pid))
                time.sleep(0.05)
        seconds = time.monotonic() - started
        if process.returncode or len(list(Path(directory).glob("*.ann"))) != len(texts):
            raise click.ClickException("The batch did not finish.")
    return [
        [f"Abstracts a second, {len(texts)} on two processes, with start-up", len(texts) / seconds],
        ["Peak memory of all its processes, MB", peak // 1024],
    ]


def read_resident_kilobytes(pid: int) -> int:
    with suppress(OSError, IndexError):  # the process has just exited
        own = int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0])
        children = (
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        )
        return own + sum(read_resident_kilobytes(int(child)) for child in children)
    return 0


def measure_drop_latency(texts: list[str]) -> list[list[object]]:
    with tempfile.TemporaryDirectory() as directory:
        command = [*PROGRAM, "--collection", directory, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as sidecar:
            try:
                # The first one waits for the models to load.
                delays = [measure_delay(Path(directory, f"{index}.txt"), text) for index, text in enumerate(texts)][1:]
            finally:
                sidecar.terminate()
    return [["Seconds from drop to chains, median", median(delays)], ["The same, slowest", max(delays)]]


def measure_delay(path: Path, text: str) -> float:
    started = time.monotonic()
    path.write_text(text, encoding="utf-8")
    while not path.with_suffix(".ann").exists():
        if time.monotonic() > started + 120:
            raise click.ClickException(f"The sidecar wrote nothing for {path.name}.")
        time.sleep(0.005)
    return time.monotonic() - started


if __name__ == "__main__":
    main()
