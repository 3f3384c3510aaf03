"""The `evaluate` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from brat_assist.cli.console import exit_if_skipped, print_json, print_message, print_table
from brat_assist.cli.options import EXISTING_DIRECTORY, json_option
from brat_assist.standoff.layers import COREFERENCE

if TYPE_CHECKING:
    from brat_assist.learning.evaluation import Evaluation
    from brat_assist.scoring.chains import ChainScores
    from brat_assist.scoring.precision_recall import Score
    from brat_assist.scoring.spans import SpanCounts


@click.command()
@click.argument("gold_dir", type=EXISTING_DIRECTORY)
@click.option("--predicted", type=EXISTING_DIRECTORY, help="Score the .ann files in this directory instead of a model.")
@click.option(
    "--models", type=EXISTING_DIRECTORY, help="Score the models that `train` wrote here, not the pretrained ones."
)
@json_option
def evaluate(gold_dir: Path, predicted: Path | None, models: Path | None, as_json: bool) -> None:
    """Score suggestions against a directory of gold."""
    from brat_assist import api
    from brat_assist.standoff.gold import LabelOrigin

    report = api.evaluate(gold_dir, models=models, predicted=predicted, notify=print_message)
    result, gold_mention_scores = report.scores, report.gold_mention_scores
    origin_counts, gold = report.origin_counts, report.gold
    if as_json:
        print_json(
            _serialize_evaluation(result, gold_mention_scores)
            | {"origins": origin_counts, "unfinished": gold.unfinished_count}
        )
    else:
        _print_tables(result, gold_mention_scores)
    if gold.unfinished_count:
        print_message(f"{gold.unfinished_count} unfinished documents were left out.")
    if training_count := origin_counts[LabelOrigin.PRETRAINING_DATA]:
        print_message(f"The models were trained on {training_count} of these documents, so this is not their accuracy.")
    if assisted_count := origin_counts[LabelOrigin.ASSISTED]:
        print_message(
            f"{assisted_count} of these documents were annotated from suggestions, so this is agreement, not accuracy."
        )
    exit_if_skipped([*gold.exclusion_messages, *map(str, result.skipped)])


def serialize_score(score: Score) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1}


def _serialize_chain_scores(scores: ChainScores) -> dict[str, object]:
    return {
        "muc": serialize_score(scores.muc),
        "b_cubed": serialize_score(scores.b_cubed),
        "ceaf_e": serialize_score(scores.ceaf_e),
        "conll": scores.conll,
    }


def _serialize_resolution_classes(result: Evaluation) -> dict[str, dict[str, float | None]]:
    total = result.class_counts.total()
    return {
        resolution_class: {
            "gold": int(score.gold),
            "share": score.gold / total if total else None,
            "recall": score.recall if score.gold else None,
        }
        for resolution_class, score in result.classes.items()
    }


def _compute_correlation(result: Evaluation) -> float | None:
    from brat_assist.scoring.resolution_classes import compute_general_domain_correlation

    return compute_general_domain_correlation(result.class_counts)


def _serialize_span_counts(counts: SpanCounts) -> dict[str, object]:
    return {
        **serialize_score(counts.score),
        "edits_per_gold": counts.edits_per_gold,
        "gold": counts.gold,
        "exact": counts.exact,
        "wrong_edges": counts.wrong_edges,
        "missed": counts.missed,
        "spurious": counts.spurious,
    }


def _serialize_evaluation(result: Evaluation, gold_mention_scores: ChainScores | None) -> dict[str, object]:
    spans = {type: _serialize_span_counts(counts) for type, counts in result.spans.items()}
    chains = {type: _serialize_chain_scores(scores) for type, scores in result.chains.items()}
    report: dict[str, object] = {"documents": result.documents, "spans": spans, "chains": chains}
    if result.scores.custom_span_counts.gold:
        report["entities"] = _serialize_span_counts(result.scores.custom_span_counts)
    if gold_mention_scores:
        report["chains_with_gold_mentions"] = {COREFERENCE: _serialize_chain_scores(gold_mention_scores)}
    if result.classes:
        report["resolution_classes"] = _serialize_resolution_classes(result)
        report["correlation_with_general_domain"] = _compute_correlation(result)
    return report


def _print_tables(result: Evaluation, gold_mention_scores: ChainScores | None) -> None:
    counts_by_type = dict(result.spans)
    if result.scores.custom_span_counts.gold:
        counts_by_type["All custom types"] = result.scores.custom_span_counts
    print_table(
        f"Spans in {result.documents} documents",
        ["Type", "Gold", "Precision", "Recall", "F1", "Missed", "Wrong edges", "Spurious", "Edits per gold"],
        (
            [
                type,
                counts.gold,
                counts.score.precision,
                counts.score.recall,
                counts.score.f1,
                counts.missed,
                counts.wrong_edges,
                counts.spurious,
                counts.edits_per_gold,
            ]
            for type, counts in counts_by_type.items()
        ),
    )
    for type, scores in result.chains.items():
        _print_chain_scores(f"{type} chains", scores)
    if gold_mention_scores:
        _print_chain_scores(f"{COREFERENCE} with gold mentions", gold_mention_scores)
    if result.classes:
        classes = _serialize_resolution_classes(result)
        rows = ([name, row["gold"], row["share"], row["recall"]] for name, row in classes.items())
        print_table("Resolution classes", ["Class", "Gold", "Share", "Recall"], rows)
        if (correlation := _compute_correlation(result)) is not None:
            click.echo(f"Correlation of the gold's classes with general-domain text: {correlation:.2f}")


def _print_chain_scores(title: str, scores: ChainScores) -> None:
    metrics = {"MUC": scores.muc, "B³": scores.b_cubed, "CEAF-e": scores.ceaf_e}
    rows: list[list[object]] = [[name, score.precision, score.recall, score.f1] for name, score in metrics.items()]
    rows.append(["CoNLL", None, None, scores.conll])
    print_table(title, ["Metric", "Precision", "Recall", "F1"], rows)
