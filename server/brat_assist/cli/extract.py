"""The `extract` command."""

from pathlib import Path

import click

from brat_assist.cli.console import exit_if_skipped, print_message, show_status_line
from brat_assist.cli.options import EXISTING_DIRECTORY, add_field_options, files_argument, jobs_option


@click.command()
@files_argument
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The table to write: CSV, or JSON Lines if it ends in .jsonl.",
)
@click.option("--collection", type=EXISTING_DIRECTORY, help="Use this collection's current model and gazetteers.")
@click.option("--models", type=EXISTING_DIRECTORY, help="Use the models that `train` wrote to this directory.")
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler, such as tcp://host:8786.")
@add_field_options
def extract(
    files: tuple[Path, ...],
    out: Path,
    collection: Path | None,
    models: Path | None,
    jobs: int,
    scheduler: str | None,
    text_field: str | None,
    id_field: str | None,
) -> None:
    """Find the citations in files, without importing them. After an interruption, run it again to resume."""
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.model_paths import resolve_model_paths
    from brat_assist.formats import extraction
    from brat_assist.formats.readers.fields import ReadOptions

    models, gazetteers = resolve_model_paths(collection, models)
    progress_updates = extraction.extract(
        files,
        out,
        options=ReadOptions(text_field, id_field),
        jobs=jobs,
        scheduler=scheduler,
        models=models,
        gazetteers=gazetteers,
    )
    progress = next(progress_updates)
    if progress.sources:
        print_message(f"Resuming after {progress.sources} sources.")
    with show_status_line() as update_status:
        for progress in progress_updates:
            update_status(f"{progress.sources} sources, {progress.citations} citations")
    click.echo(f"{progress.citations} citations from {progress.sources} sources are in {out}.")
    print_message(f"The sources are listed in {extraction.get_sources_path(out)}.")
    if progress.without_text:
        print_message(f"{progress.without_text} records had no text.")
    exit_if_skipped(list(map(escape_unprintable, progress.skipped)))
