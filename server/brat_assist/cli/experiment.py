"""The `experiment` command."""

from pathlib import Path

import click

from brat_assist.cli.console import exit_if_skipped, print_json, print_message, print_table
from brat_assist.cli.evaluate import serialize_score
from brat_assist.cli.options import EXISTING_DIRECTORY, json_option


@click.command()
@click.argument("tables", type=click.Choice(["features", "reranking", "learning-curve"]), nargs=-1, required=True)
@click.argument("gold_dir", type=EXISTING_DIRECTORY)
@click.option(
    "--gazetteers", type=EXISTING_DIRECTORY, help="A directory with custom lists of authors, journals and conferences."
)
@json_option
def experiment(tables: tuple[str, ...], gold_dir: Path, gazetteers: Path | None, as_json: bool) -> None:
    """Compute the citation paper's tables for a directory of gold."""
    from brat_assist.learning.experiments import FOLD_COUNT, TABLES, CrossValidation
    from brat_assist.resources import Resources
    from brat_assist.standoff.gold import read_gold

    gold = read_gold(gold_dir)
    validation = CrossValidation(gold.documents, Resources(gazetteers=gazetteers), on_training=print_message)
    results = {}
    for table in tables:
        scores = {setup.name: validation.score(setup).score for setup in TABLES[table]}
        results[table] = [{"name": name, **serialize_score(score)} for name, score in scores.items()]
        if not as_json:
            title = f"{table}: {FOLD_COUNT} folds of {len(gold.documents)} documents"
            rows = ([name, score.precision, score.recall, score.f1] for name, score in scores.items())
            print_table(title, ["Set-up", "Precision", "Recall", "F1"], rows)
    if as_json:
        print_json({"documents": len(gold.documents), "folds": FOLD_COUNT, "tables": results})
    exit_if_skipped(gold.exclusion_messages)
