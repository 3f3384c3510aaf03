"""Replay gold to compare the queue's order with random order: the model's score against minutes of reading.

    PYTHONPATH=server:tests python benchmarks/queue_order.py DATA_DIR --pretrained MODELS_DIR [--seeds 4]

The pretrained model is that of `rounds.py`. For each seed, half of the WO patents are the queue and the rest are
scored. For each order and time limit, the model is fine-tuned on the documents that are finished by then.
"""

import random
import tempfile
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import mean

import click

from annotator import PredictionCache, ensure_pretrained, split_by_office
from brat_assist.citations.suggester import CitationSuggester
from brat_assist.cli.console import print_message, print_table
from brat_assist.pipeline.cleaning import clean_gold
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.reports.queue import estimate_corrections_per_minute, estimate_reading_minutes
from brat_assist.resources import Resources
from brat_assist.standoff.gold import GoldDocument

MINUTES = (120, 300, 600)


def select_finished(minutes: int, order: Sequence[GoldDocument]) -> list[GoldDocument]:
    ends = accumulate(estimate_reading_minutes(len(document.text.split())) for document in order)
    return [document for document, end in zip(order, ends, strict=True) if end <= minutes]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--pretrained", type=click.Path(file_okay=False, path_type=Path), help="Directory of the pretrained models."
)
@click.option("--seeds", type=click.IntRange(1), default=4, help="Number of random splits of the patents.")
def main(data: Path, pretrained: Path | None, seeds: int) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        pretrained = pretrained or Path(temporary_directory) / "pretrained"
        ensure_pretrained(data, pretrained)
        patents, predictions = split_by_office(data)[1], PredictionCache()
        rates = {
            document.name: estimate_corrections_per_minute(
                (suggestion.probability for suggestion in suggestions.spans), len(document.text.split())
            )
            for document, suggestions in zip(patents, predictions.get_suggestions(pretrained, patents), strict=True)
        }
        model = CitationSuggester.load(pretrained / CITATION_SPEC.name, Resources())

        def compute_gain(finished: list[GoldDocument], scored: list[GoldDocument]) -> float:
            directory = Path(tempfile.mkdtemp(dir=temporary_directory))
            (directory / CITATION_SPEC.name).mkdir()
            train_default, *_ = model.list_strategies(list(map(clean_gold, finished))).values()
            train_default().save(directory / CITATION_SPEC.name)
            return predictions.compute_f1(directory, scored) - predictions.compute_f1(pretrained, scored)

        results: dict[tuple[int, str], list[tuple[int, float]]] = {}
        for seed in range(seeds):
            print_message(f"Seed {seed}")
            shuffled = random.Random(seed).sample(patents, len(patents))
            queue, scored = shuffled[::2], shuffled[1::2]
            orders = {"learning": sorted(queue, key=lambda document: -rates[document.name]), "random": queue}
            for minutes in MINUTES:
                for name, order in orders.items():
                    finished = select_finished(minutes, order)
                    results.setdefault((minutes, name), []).append((len(finished), compute_gain(finished, scored)))
    rows = []
    for (minutes, name), runs in results.items():
        sizes, gains = zip(*runs, strict=True)
        rows.append([name, minutes, float(mean(sizes)), mean(gains), " ".join(f"{value:+.1f}" for value in gains)])
    print_table(
        "Points of Citation F1 over the pretrained model", ["Order", "Minutes", "Documents", "Mean", "By seed"], rows
    )


if __name__ == "__main__":
    main()
