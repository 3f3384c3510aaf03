"""Whole-command speed of `annotate` beside the baseline, and how time grows on pathological texts.

    python benchmarks/citation_speed.py PATENTS_DIR --baseline paper_crf.py

The texts under PATENTS_DIR are repeated up to 30 MB. The baseline is first trained on PATENTS_DIR/train.
"""

import itertools
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click

from brat_assist.cli.console import print_message, print_table
from brat_assist.pipeline.models import Models
from brat_assist.standoff.files import find_text_files, read_utf8
from brat_assist.standoff.layers import ALL_LAYERS, Layer

RUN = Path(__file__).parents[1] / "run.py"


@click.command(help=__doc__)
@click.argument("patents", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--baseline", type=click.Path(exists=True, path_type=Path), help="The baseline's script.")
@click.option("--baseline-model", type=click.Path(exists=True, path_type=Path), help="Skip its training.")
@click.option("--megabytes", default=30)
def main(patents: Path, baseline: Path | None, baseline_model: Path | None, megabytes: int) -> None:
    texts = find_text_files(patents)
    times = {}
    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(name)
        if baseline:
            if not baseline_model:
                print_message("Training the baseline.")
                baseline_model = temporary_directory / "baseline.crfsuite"
                time_script(baseline, "train", patents / "train", baseline_model)
            times["baseline"] = time_script(
                baseline, "tag", baseline_model, write_copies(temporary_directory / "baseline", texts, megabytes)
            )
        for jobs in (1, 2):
            directory = write_copies(temporary_directory / f"jobs-{jobs}", texts, megabytes)
            options = "--collection", directory, "--layers", "citations,patent-citations", "--jobs", jobs
            times[f"annotate --jobs {jobs}"] = time_script(RUN, "annotate", *options)
            if len(list(directory.glob("*.ann"))) != len(list(directory.glob("*.txt"))):
                raise click.ClickException("annotate left some documents without an .ann file.")
    rows = [
        [name, wall, cpu, megabytes / wall, times["baseline"][0] / wall if baseline else None]
        for name, (wall, cpu) in times.items()
    ]
    print_table(f"{megabytes} MB of patents", ["Command", "Seconds", "CPU seconds", "MB/s", "Times the baseline"], rows)
    print_growth(texts)


def write_copies(directory: Path, texts: Sequence[Path], megabytes: int) -> Path:
    """Fill `directory` with copies of `texts`. They keep their modification times, so that none is debounced."""
    directory.mkdir()
    size = 0
    for number, path in enumerate(itertools.cycle(texts)):
        if size >= megabytes * 1e6:
            break
        size += shutil.copy2(path, directory / f"{number}-{path.name}").stat().st_size
    return directory


def time_script(*command: object) -> tuple[float, float]:
    """Run a Python script, and return its wall and CPU seconds."""
    started, initial_cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True)
    if result.returncode:
        raise click.ClickException(result.stderr)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - initial_cpu


def print_growth(texts: Sequence[Path]) -> None:
    rng = random.Random(0)
    names = ["".join(rng.choices("abcdeilmnorstu", k=6)).title() for _ in range(3000)]
    sample = rng.sample(texts, len(texts))
    inputs = {
        "patents with no line break": 5 * " ".join(" ".join(map(read_utf8, sample)).split())[:1_000_000],
        "a sequence listing": " ".join(
            f"{' '.join(''.join(rng.choices('acgt', k=10)) for _ in range(6))} {60 * (row % 2000)}"
            for row in range(70_000)
        ),
        "one work cited over and over": "See Lind et al., Gene 1:2-9 (1990), and Lind et al., supra. " * 90_000,
        "a list of references": " ".join(
            f"{n}. {rng.choice(names)} et al., J. Biol. Chem. {n % 300}:{n % 997}-{n % 997 + 9} ({1950 + n % 70}); "
            f"see {rng.choice(names)} et al., supra."
            for n in range(65_000)
        ),
    }
    models, layers = Models(), ALL_LAYERS - {Layer.COREFERENCE}
    models.suggest("1999", layers)
    rows = []
    for name, text in inputs.items():
        seconds = []
        for size in (1_000_000, 5_000_000):
            started = time.process_time()
            models.suggest(text[:size], layers)
            seconds.append(time.process_time() - started)
        rows.append([name, *seconds, seconds[1] / seconds[0]])
    print_table("CPU seconds for one text", ["Text", "1 MB", "5 MB", "Ratio"], rows)


if __name__ == "__main__":
    main()
