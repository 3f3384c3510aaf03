"""Accuracy, remaining edits and calibration of the coreference model, with and without its encoder.

    python benchmarks/coreference_accuracy.py ABSTRACTS_DIR                 # train on train, score dev
    python benchmarks/coreference_accuracy.py ABSTRACTS_DIR --models DIR    # score what `train` wrote there
    python benchmarks/coreference_accuracy.py ABSTRACTS_DIR --folds 4       # cross-validate on both

ABSTRACTS_DIR holds the gold directories `train` and `dev`.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

import click
import numpy as np
from scipy.optimize import linear_sum_assignment

from brat_assist.cli.console import print_table
from brat_assist.cli.options import EXISTING_DIRECTORY
from brat_assist.coreference.suggester import CoreferenceSuggester
from brat_assist.learning.metrics import predict_document
from brat_assist.pipeline.cleaning import clean_gold
from brat_assist.pipeline.registry import COREFERENCE_SPEC
from brat_assist.resources import Resources
from brat_assist.scoring.chains import ChainScores, score_chains
from brat_assist.scoring.spans import count_spans, find_near_misses
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold import GoldDocument, read_gold
from brat_assist.standoff.suggestions import Confidence, Suggestions

Results = list[tuple[DocumentAnnotations, Suggestions]]


@click.command(help=__doc__)
@click.argument("abstracts", type=EXISTING_DIRECTORY)
@click.option("--models", "models", type=EXISTING_DIRECTORY, help="Models that were trained on `train` alone.")
@click.option("--folds", type=click.IntRange(2), help="Cross-validate on `train` and `dev` together.")
def main(abstracts: Path, models: Path | None, folds: int | None) -> None:
    train, dev = (read_gold(abstracts / name).documents for name in ("train", "dev"))
    splits = [(train, dev)]
    if folds:
        both = train + dev
        splits = [
            ([document for index, document in enumerate(both) if index % folds != fold], both[fold::folds])
            for fold in range(folds)
        ]

    results: dict[str, Results] = {"Encoder": [], "No encoder": [], "Encoder, one line": []}
    for training, validation in splits:
        if models and not folds:
            suggester = CoreferenceSuggester.load(models / COREFERENCE_SPEC.name, Resources())
        else:
            suggester = CoreferenceSuggester.train([clean_gold(document) for document in training], Resources())
        if suggester.notices:
            raise click.ClickException(suggester.notices[0])
        results["Encoder"] += predict_documents(suggester, validation)
        results["No encoder"] += predict_documents(replace(suggester, encoder=None), validation)
        if not folds:
            flat = [replace(document, text=document.text.replace("\n", " ")) for document in validation]
            results["Encoder, one line"] += predict_documents(suggester, flat)

    columns = ["Model", "MUC P", "MUC R", "MUC F1", "B³ F1", "CEAF-e F1", "CoNLL", "95% interval"]
    print_table(
        "Chains",
        [*columns, "Edits", "Gold"],
        ([name, *compute_scores(pairs)] for name, pairs in results.items() if pairs),
    )
    rows = ([name, *row] for name in ("Encoder", "No encoder") for row in compute_calibration(results[name]))
    print_table("Calibration", ["Model", "Confidence", "Mentions", "Mean probability", "Correct"], rows)


def predict_documents(suggester: CoreferenceSuggester, documents: Sequence[GoldDocument]) -> Results:
    return [(document.annotations, predict_document(COREFERENCE_SPEC, suggester, document)) for document in documents]


def compute_scores(results: Results) -> list[object]:
    scores = [score_chains(gold.chains, predicted.chains) for gold, predicted in results]
    total = sum(scores, ChainScores())
    draws = np.random.default_rng(0).integers(len(scores), size=(500, len(scores)))
    low, high = np.percentile(
        [sum((scores[index] for index in draw), ChainScores()).conll for draw in draws], (2.5, 97.5)
    )
    return [
        *(total.muc.precision, total.muc.recall, total.muc.f1),
        *(total.b_cubed.f1, total.ceaf_e.f1, total.conll),
        f"{low:.3f} to {high:.3f}",
        sum(count_edits(gold, predicted.annotations) for gold, predicted in results),
        sum(len(gold.spans) for gold, _ in results),
    ]


def count_edits(gold: DocumentAnnotations, predicted: DocumentAnnotations) -> int:
    """Count the mentions to add, remove, resize or move to another chain, to turn `predicted` into `gold`."""
    expected, actual = set(gold.spans), set(predicted.spans)
    gold_by_span = {span: span for span in expected & actual}
    gold_by_span |= {span: gold_span for gold_span, span in find_near_misses(expected - actual, actual - expected)}
    aligned = [{gold_by_span[span] for span in chain.spans if span in gold_by_span} for chain in predicted.chains]
    shared = np.array([[len(spans.intersection(chain.spans)) for chain in gold.chains] for spans in aligned], int)
    shared = shared.reshape(len(aligned), len(gold.chains))
    unmoved_count = int(shared[linear_sum_assignment(shared, maximize=True)].sum())
    return count_spans(expected, actual).edits + len(gold_by_span) - unmoved_count


def compute_calibration(results: Results) -> list[list[object]]:
    """Return a row for each confidence. A correct mention has gold boundaries and a gold partner in its chain."""
    outcomes: dict[Confidence, list[tuple[float, bool]]] = {level: [] for level in Confidence}
    for gold, predicted in results:
        expected, actual = (
            {span: set(chain.spans) for chain in annotations.chains for span in chain.spans}
            for annotations in (gold, predicted)
        )
        for mention in predicted.spans:
            is_correct = len(expected.get(mention.span, set()) & actual[mention.span]) > 1
            outcomes[mention.confidence].append((mention.probability, is_correct))
    return [
        [level, len(pairs), *(float(mean(column)) for column in zip(*pairs, strict=True))]
        for level, pairs in outcomes.items()
        if pairs
    ]


if __name__ == "__main__":
    main()
