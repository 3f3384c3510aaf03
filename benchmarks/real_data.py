"""Checks real texts through the sidecar and brat, and measures the latency from a new text to its `.ann` file.

    PYTHONPATH=server:tests python benchmarks/real_data.py DATA_DIR

DATA_DIR holds patents/dev and abstracts/dev in brat's format.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from brat_assist.standoff.annfile import AnnFile
from harness import (
    PASSWORD,
    Annotator,
    Sidecar,
    fetch_brat,
    read_ann_file,
    read_text_provenance,
    run_program,
    to_brat_json,
    wait_until,
    write_file,
)

SAMPLE_COUNT = 40


def check_round_trips(data_directory):
    contents = [path.read_bytes().decode() for path in data_directory.rglob("*.ann")]
    unchanged_count = sum(str(AnnFile.parse(content)) == content for content in contents)
    rebuilt_count = sum(str(AnnFile.from_annotations(AnnFile.parse(content))) == content for content in contents)
    print(
        f"{len(contents)} .ann files: {unchanged_count} written back unchanged, "
        f"{rebuilt_count} also from their parsed lines"
    )


def check_brat_output(data_directory, sidecar):
    start_time = time.monotonic()
    paths = [Path(shutil.copy(path, sidecar.root)) for path in data_directory.glob("*/dev/*.txt")]
    wait_until(lambda: all(path.with_suffix(".ann").exists() for path in paths), 600)
    print(f"{len(paths)} texts have their .ann after {time.monotonic() - start_time:.1f} s")
    annotator, match_count = Annotator(sidecar.url), 0
    for path in paths:
        expected = to_brat_json(read_ann_file(path))
        document = annotator.send_action("getDocument", path.stem)
        match_count += not document["messages"] and (document["entities"], document["equivs"]) == expected
    print(f"brat returns exactly what was written, with no message, for {match_count}")


def measure_latency(label, contents, sidecar):
    latencies = []
    for number, content in enumerate(contents[:SAMPLE_COUNT]):
        start_time = time.monotonic()
        path = write_file(sidecar.root / f"{label} {number}.txt", content)
        wait_until(path.with_suffix(".ann").exists)
        latencies.append(time.monotonic() - start_time)
        assert read_text_provenance(path)
    median, p95 = statistics.median(latencies), statistics.quantiles(latencies, n=20, method="inclusive")[-1]
    print(f"{label}, {len(latencies)} files: median {median:.2f} s, 95th percentile {p95:.2f} s")


def main(data_directory):
    check_round_trips(data_directory)
    patents = "\n\n".join(path.read_text(encoding="utf-8") for path in sorted(data_directory.glob("patents/*/*.txt")))
    abstracts = [path.read_text(encoding="utf-8") for path in sorted(data_directory.glob("abstracts/dev/*.txt"))]
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["XDG_STATE_HOME"] = temporary_directory
        root = Path(temporary_directory) / "corpus"
        root.mkdir()
        run_program("add-user", "ana", "--collection", root, "--password-stdin", stdin=PASSWORD)
        with Sidecar(root, "--brat", fetch_brat()) as sidecar:
            check_brat_output(data_directory, sidecar)
            excerpts = [patents[start : start + 100_000] for start in range(0, len(patents), 300_000)]
            measure_latency("100 KB patent", excerpts, sidecar)
            measure_latency("abstract", abstracts, sidecar)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
