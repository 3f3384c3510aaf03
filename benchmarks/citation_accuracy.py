"""Accuracy, calibration, training cost and size of the default citation model, beside the baseline.

    python benchmarks/citation_accuracy.py PATENTS_DIR --baseline paper_crf.py      # train on train, score dev
    python benchmarks/citation_accuracy.py PATENTS_DIR --folds 4                    # cross-validate on both

PATENTS_DIR holds the gold directories `train` and `dev`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import click

from brat_assist.citations.training.folds import split_folds
from brat_assist.citations.works.short_forms import Form, classify_form
from brat_assist.cli.console import print_message, print_table
from brat_assist.learning.evaluation import from_folder
from brat_assist.pipeline import models
from brat_assist.pipeline.cleaning import clean_text
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.scoring.spans import SpanCounts, count_spans, find_near_misses
from brat_assist.standoff.gold import GoldDocument, read_gold
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, Layer
from brat_assist.standoff.suggestions import Confidence, Suggestion

RUN = Path(__file__).parents[1] / "run.py"
LAYERS = {"span layers": frozenset({Layer.CITATIONS, Layer.PATENT_CITATIONS}), "with chains": CITATION_SPEC.layers}
# A suggestion of one of these forms is ignored if it touches no gold span.
RULES = {
    "strict": set(),
    "supra and ibid. ignored": {Form.BACK, Form.IBID},
    "all short forms ignored": set(Form) - {Form.FULL},
}

Results = list[tuple[GoldDocument, Sequence[Suggestion]]]


@click.command(help=__doc__)
@click.argument("patents", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--baseline", type=click.Path(exists=True, path_type=Path), help="The baseline's script.")
@click.option("--baseline-model", type=click.Path(exists=True, path_type=Path), help="Skip its training.")
@click.option("--models", "trained", type=click.Path(exists=True, path_type=Path), help="Skip training these models.")
@click.option("--folds", type=click.IntRange(2), help="Cross-validate over train and dev.")
def main(
    patents: Path, baseline: Path | None, baseline_model: Path | None, trained: Path | None, folds: int | None
) -> None:
    dev = read_gold(patents / "dev").documents
    results: dict[str, Results] = {name: [] for name in LAYERS}
    costs = []
    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(name)
        if folds:
            parts = split_folds(read_gold(patents / "train").documents + dev, folds)
            for number, part in enumerate(parts, 1):
                print_message(f"Fold {number} of {folds}")
                models.train(
                    [document for other in parts if other is not part for document in other], temporary_directory
                )
                collect_suggestions(temporary_directory, part, results)
        else:
            if not trained:
                trained = temporary_directory / "models"
                cost = measure_script(RUN, "train", patents / "train", "--out", trained)
                costs.append(["brat-assist", *cost, measure_megabytes(*(trained / "citations").iterdir())])
            collect_suggestions(trained, dev, results)
            if baseline and not baseline_model:
                baseline_model = temporary_directory / "baseline.crfsuite"
                cost = measure_script(baseline, "train", patents / "train", baseline_model)
                costs.append(["baseline", *cost, measure_megabytes(baseline_model)])
            if baseline and baseline_model:
                measure_script(
                    baseline, "tag", baseline_model, shutil.copytree(patents / "dev", temporary_directory / "dev")
                )
                predict = from_folder(temporary_directory / "dev")
                results["baseline"] = [
                    (document, [Suggestion(span, 1) for span in predict(document).spans]) for document in dev
                ]
    if costs:
        print_table("Training", ["Model", "CPU seconds", "Peak MB", "Model MB"], costs)
    print_scores(results)
    print_confidence(results["span layers"])
    print_alternatives(results["span layers"])


def measure_script(*command: object) -> tuple[int, int]:
    """Run a Python script, and return its CPU seconds and peak megabytes."""
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise click.ClickException(f"{command[0]} failed.")
    return round(usage.ru_utime + usage.ru_stime), usage.ru_maxrss // 1000


def measure_megabytes(*paths: Path) -> float:
    return sum(path.stat().st_size for path in paths) / 1e6


def collect_suggestions(directory: Path, documents: Sequence[GoldDocument], results: dict[str, Results]) -> None:
    trained = models.Models(directory)
    for name, layers in LAYERS.items():
        results[name] += [(document, trained.suggest(document.text, layers).spans) for document in documents]


def filter_results(results: Results, type: str, ignored: set[Form]) -> Results:
    """Return `results` with only the suggestions of `type`, less those of an `ignored` form that overlap no gold."""

    def is_scored(document: GoldDocument, suggestion: Suggestion) -> bool:
        span = suggestion.span
        if span.type != type:
            return False
        form = classify_form(clean_text(document.text[span.start : span.end]).text)
        return form not in ignored or any(map(span.overlaps, document.annotations.spans))

    return [
        (document, [suggestion for suggestion in suggestions if is_scored(document, suggestion)])
        for document, suggestions in results
    ]


def print_scores(results: dict[str, Results]) -> None:
    for type in (CITATION, PATENT_CITATION):
        rows = []
        for name, result in results.items():
            for rule, ignored in RULES.items():
                pairs = filter_results(result, type, ignored)
                document_counts = (
                    count_spans(document.annotations.get_spans(type), (suggestion.span for suggestion in suggestions))
                    for document, suggestions in pairs
                )
                total = sum(document_counts, SpanCounts())
                figures = total.score.precision, total.score.recall, total.score.f1, total.edits_per_gold
                rows.append([f"{name}, {rule}", *figures, total.wrong_edges, total.missed, total.spurious])
        print_table(type, ["Run", "P", "R", "F1", "Edits per gold", "Wrong boundaries", "Missed", "Spurious"], rows)


def print_confidence(results: Results) -> None:
    rows: list[list[object]] = []
    for rule, ignored in RULES.items():
        judged = [
            (suggestion, suggestion.span in document.annotations.spans)
            for document, suggestions in filter_results(results, CITATION, ignored)
            for suggestion in suggestions
        ]
        groups = {str(level): [pair for pair in judged if pair[0].confidence is level] for level in Confidence}
        if rule != "strict":
            for low, high in pairwise((0, 0.6, 0.8, 0.9, 0.95, 1)):
                groups[f"{low} to {high}"] = [pair for pair in judged if low < pair[0].probability <= high]
        for name, group in groups.items():
            probability_sum, correct = (
                sum(suggestion.probability for suggestion, _ in group),
                sum(correct for _, correct in group),
            )
            if group:
                rows.append(
                    [f"{rule}, {name}", len(group) / len(judged), probability_sum / len(group), correct / len(group)]
                )
    print_table("Confidence in citations", ["Group", "Fraction", "Mean probability", "Exactly right"], rows)


def print_alternatives(results: Results) -> None:
    ranks = []
    for document, suggestions in filter_results(results, CITATION, set()):
        gold, alternatives = (
            set(document.annotations.get_spans(CITATION)),
            {suggestion.span: suggestion.alternatives for suggestion in suggestions},
        )
        for expected, span in find_near_misses(gold - alternatives.keys(), alternatives.keys() - gold):
            ranks.append(alternatives[span].index(expected) + 1 if expected in alternatives[span] else sys.maxsize)
    rows = [[count, sum(rank <= count for rank in ranks) / max(len(ranks), 1)] for count in (1, 2, 3)]
    print_table(f"{len(ranks)} citations with wrong boundaries", ["Alternatives shown", "Gold among them"], rows)


if __name__ == "__main__":
    main()
