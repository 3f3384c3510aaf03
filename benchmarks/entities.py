"""Train custom types by `retrain` on a finished directory, and score what `annotate` then writes.

    python benchmarks/entities.py GOLD_DIR [--sizes 3,10,60] [--folds 4] [--baseline SPACY_NER_PY] [--no-encoder]
    python benchmarks/entities.py GOLD_DIR --speed

Each fold holds out a quarter of the documents, and trains on a sample of the rest. The baseline is a script that takes
a gold directory and a directory of texts, and writes `.ann` files in the second.
"""

import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from brat_assist.cli.console import print_table
from brat_assist.collection.folder import Collection
from brat_assist.pipeline.models import Models
from brat_assist.scoring.spans import SpanCounts, count_spans
from brat_assist.standoff.files import read_ann, read_utf8
from brat_assist.standoff.layers import ALL_LAYERS, Layer
from brat_assist.standoff.parsing import parse_annotations, read_annotations
from brat_assist.standoff.type_names import TypeNames

PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "run.py")]


def run_command(*command: object) -> float:
    """Run a command, and return its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def copy_documents(directory: Path, texts: list[Path], suffixes: tuple[str, ...] = (".txt", ".ann")) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    for text in texts:
        for suffix in suffixes:
            shutil.copyfile(text.with_suffix(suffix), directory / text.with_suffix(suffix).name)
    return directory


def create_collection(root: Path, gold: list[Path], new: list[Path], settings: str = "") -> Path:
    (copy_documents(root / "gold", gold) / "assist.toml").write_text("finished = true\n")
    (root / "assist.toml").write_text(f'layers = ["entities"]\n{settings}')
    copy_documents(root / "new", new, (".txt",))
    return root


def score_documents(texts: list[Path], directory: Path, outcomes: Counter[tuple[str | None, bool]]) -> SpanCounts:
    total = SpanCounts()
    for path in (text.with_suffix(".ann") for text in texts):
        text, parsed = (
            read_utf8(path.with_suffix(".txt")),
            parse_annotations(read_ann(directory / path.name), TypeNames()),
        )
        gold = set(read_annotations(read_ann(path)).normalize(text).spans)
        total += count_spans(gold, parsed.annotations.normalize(text).spans)
        outcomes.update((confidence, span.normalize(text) in gold) for span, confidence in parsed.confidences.items())
    return total


def measure_accuracy(texts: list[Path], size: int, folds: int, baseline: Path | None, settings: str) -> list[object]:
    counts, baseline_counts, outcomes, seconds = SpanCounts(), SpanCounts(), Counter(), 0.0
    for fold in range(folds):
        held_out = texts[fold % 4 :: 4]
        gold = random.Random(fold).sample([text for text in texts if text not in held_out], size)
        with tempfile.TemporaryDirectory() as scratch:
            root = create_collection(Path(scratch, "corpus"), gold, held_out, settings)
            seconds += run_command(*PROGRAM, "retrain", "--collection", root) / folds
            run_command(*PROGRAM, "annotate", "--collection", root, "--jobs", 1)
            counts += score_documents(held_out, root / "new", outcomes)
            if baseline:
                run_command(
                    sys.executable, baseline, root / "gold", copy_documents(Path(scratch, "peer"), held_out, (".txt",))
                )
                baseline_counts += score_documents(held_out, Path(scratch, "peer"), Counter())
    high = outcomes["High", True] + outcomes["High", False]
    baseline_f1 = baseline_counts.score.f1 if baseline else None
    return [
        size,
        counts.score.f1,
        baseline_f1,
        high / counts.predicted,
        outcomes["High", True] / high if high else None,
        seconds,
    ]


def measure_speed(texts: list[Path]) -> list[list[object]]:
    with tempfile.TemporaryDirectory() as scratch:
        root = create_collection(Path(scratch), texts[1:], [])
        rows: list[list[object]] = [
            [f"A round on {len(texts) - 1}", run_command(*PROGRAM, "retrain", "--collection", root)]
        ]
        copy_documents(root / "gold", texts[:1])
        rows.append(["A round after one more", run_command(*PROGRAM, "retrain", "--collection", root)])
        with Collection(root) as collection:
            models = Models(collection.rounds.serving().models)
        contents = [text.read_text(encoding="utf-8") for text in texts]

        def time_suggestion(text: str, layers: frozenset[Layer]) -> float:
            started = time.process_time()
            models.suggest(text, layers)
            return time.process_time() - started

        time_suggestion(contents[0], ALL_LAYERS)
        rows.append(
            ["The slowest of 20 texts, all layers", max(time_suggestion(text, ALL_LAYERS) for text in contents[1:21])]
        )
        for count in (5, 20, 80):
            long = "\n\n".join(contents[:count])
            rows.append([f"One text of {len(long):,} characters", time_suggestion(long, frozenset({Layer.ENTITIES}))])
    return rows


@click.command()
@click.argument("gold_dir", type=click.Path(exists=True, path_type=Path))
@click.option("--sizes", default="3,10,60")
@click.option("--folds", default=4)
@click.option("--baseline", type=click.Path(exists=True, path_type=Path))
@click.option("--no-encoder", is_flag=True)
@click.option("--speed", "timing", is_flag=True)
def main(gold_dir: Path, sizes: str, folds: int, baseline: Path | None, no_encoder: bool, timing: bool) -> None:
    texts = sorted(gold_dir.glob("*.txt"))
    if timing:
        print_table("CPU seconds", ["", ""], measure_speed(texts))
        return
    settings = 'encoder = "nowhere"\n' if no_encoder else ""
    rows = [measure_accuracy(texts, int(size), folds, baseline, settings) for size in sizes.split(",")]
    print_table("", ["Documents", "F1", "Baseline", "High fraction", "High precision", "CPU s per round"], rows)


if __name__ == "__main__":
    main()
