"""The `train` command."""

from dataclasses import replace
from pathlib import Path

import click

from brat_assist.cli.console import exit_if_skipped, print_message
from brat_assist.cli.options import EXISTING_DIRECTORY, NEW_DIRECTORY
from brat_assist.errors import AssistError


@click.command()
@click.argument("gold_dirs", metavar="GOLD_DIR...", type=EXISTING_DIRECTORY, nargs=-1, required=True)
@click.option(
    "--out", type=NEW_DIRECTORY, required=True, help="The output directory, with a subdirectory for each model."
)
def train(gold_dirs: tuple[Path, ...], out: Path) -> None:
    """Train models from scratch on directories of gold."""
    from brat_assist.pipeline import models
    from brat_assist.standoff.gold import build_gold_corpus, read_gold

    corpora = [read_gold(directory) for directory in gold_dirs]
    # Deduplicate again, since a text may have copies in several of the directories.
    gold = build_gold_corpus(
        [
            replace(record, document=replace(record.document, name=f"{directory}/{record.document.name}"))
            for directory, corpus in zip(gold_dirs, corpora, strict=True)
            for record in corpus.records
        ]
    )
    gold.file_errors = [error for corpus in corpora for error in corpus.file_errors]
    documents = gold.documents
    if not documents:
        raise AssistError("\n".join(["There is no gold to learn from.", *gold.exclusion_messages]))
    message = f"Training on {len(documents)} documents."
    if unfinished_count := sum(corpus.unfinished_count for corpus in corpora):
        message += f" {unfinished_count} unfinished ones are left out."
    print_message(message)
    for directory in models.train(documents, out):
        click.echo(directory)
    exit_if_skipped(gold.exclusion_messages)
