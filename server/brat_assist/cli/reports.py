"""The `stats` and `agreement` commands."""

from pathlib import Path
from typing import Any

import click

from brat_assist.cli.console import exit_if_skipped, print_json, print_table
from brat_assist.cli.options import EXISTING_DIRECTORY, collection_option, json_option

# The heading of each table column, by its key in the JSON output.
_ANNOTATOR_COLUMNS = {
    "user": "Annotator",
    "documents": "Documents",
    "edits": "Edits",
    "minutes": "Active minutes",
    "last_day": "Last seen",
    "finished": "Finished",
    "kept_percent": "Kept %",
    "finished_copies": "Copies finished",
}
_CHAIN_COLUMNS = {"muc": "MUC", "b_cubed": "B³", "ceaf_e": "CEAF-e", "conll": "CoNLL"}


@click.command()
@collection_option
@json_option
def stats(root: Path, as_json: bool) -> None:
    """Print the dashboard's statistics."""
    from brat_assist.collection.folder import Collection
    from brat_assist.reports.counting import bring_up_to_date
    from brat_assist.reports.outcomes import ReviewOutcome
    from brat_assist.reports.statistics import statistics

    with Collection(root) as collection:
        bring_up_to_date(collection)
        report = statistics(collection)
    if as_json:
        print_json(report)
        return
    print_table("", ["Documents", ""], [*report["documents"].items(), ("with a problem", report["problems"])])
    if end_date := report["progress"]["expected_end"]:
        click.echo(f"At {report['progress']['per_day']:.1f} documents a day, the rest is finished by {end_date}.\n")
    for key, title in (("annotations", "Spans"), ("chains", "Chains"), ("resolution_classes", "Resolution class")):
        finished, unfinished = report[key], report["unfinished"][key]
        if any(finished.values()) or any(unfinished.values()):
            rows = ([type, finished.get(type, 0), unfinished.get(type, 0)] for type in finished | unfinished)
            print_table("", [title, "Finished", "Unfinished"], rows)
    if outcome_counts := report["suggestions"]["by_type"]:
        rows = ([type, *(counts[key] for key in ReviewOutcome)] for type, counts in outcome_counts.items())
        print_table("", ["Suggestions", *ReviewOutcome], rows)
    if annotators := report["annotators"]:
        rows = ([annotator[key] for key in _ANNOTATOR_COLUMNS] for annotator in annotators)
        print_table("", list(_ANNOTATOR_COLUMNS.values()), rows)
    for scores in report["agreement"]:
        _print_agreement(scores)
    _print_alphas(report["alpha"])


@click.command()
@click.argument("directories", type=EXISTING_DIRECTORY, nargs=-1, metavar="DIR DIR [DIR...]")
@json_option
def agreement(directories: tuple[Path, ...], as_json: bool) -> None:
    """Compare two or more directories that annotate the same texts under the same names."""
    from brat_assist.reports.agreement import read_copies, score_alphas, score_pairs

    if len(directories) < 2:
        raise click.UsageError("Name at least two directories, one for each annotator.")
    copies_by_name, skipped = read_copies(directories)
    pairs, alphas = (
        score_pairs(copies_by_name.values(), list(map(str, directories))),
        score_alphas(copies_by_name.values()),
    )
    if as_json:
        result = pairs[0] if len(directories) == 2 else {"documents": len(copies_by_name), "pairs": pairs}
        print_json({**result, "alpha": alphas})
    else:
        for scores in pairs:
            _print_agreement(scores)
        _print_alphas(alphas)
    exit_if_skipped(skipped)


def _print_alphas(alphas: dict[str, float | None]) -> None:
    if alphas:
        print_table("Agreement over all annotators", ["Spans", "Krippendorff's alpha"], alphas.items())


def _print_agreement(scores: dict[str, Any]) -> None:
    from brat_assist.reports.agreement import list_f1_scores

    click.echo(f"Agreement between {' and '.join(scores['annotators'])}, on {scores['documents']} documents")
    print_table(
        "",
        ["Spans", "F1", "Overlap F1", "Token kappa"],
        (
            [type, f1, scores["overlapping_spans"][type], scores["kappa"].get(type)]
            for type, f1 in scores["spans"].items()
        ),
    )
    if other_rows := list_f1_scores(scores):
        print_table("", ["Others", "F1"], other_rows)
    if scores["chains"]:
        rows = ([type, *(row[key] for key in _CHAIN_COLUMNS)] for type, row in scores["chains"].items())
        print_table("", ["Chains", *_CHAIN_COLUMNS.values()], rows)
