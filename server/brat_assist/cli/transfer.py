"""The `import` and `export` commands."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from brat_assist.cli.console import exit_if_skipped, print_message, show_status_line
from brat_assist.cli.options import NEW_DIRECTORY, add_field_options, collection_option, files_argument
from brat_assist.file_status import exists


@click.command("import")
@files_argument
@click.option(
    "--collection", "root", type=NEW_DIRECTORY, required=True, help="The collection. It is created if missing."
)
@add_field_options
@click.option(
    "--labels",
    type=click.Choice(["gold", "suggestions"], case_sensitive=False),
    help="Import the files' labels too: as finished gold, or as suggestions to review.",
)
def import_(
    files: tuple[Path, ...], root: Path, text_field: str | None, id_field: str | None, labels: str | None
) -> None:
    """Import patents and abstracts: XML, JSON, CSV, RIS, BibTeX, text, archives and directories."""
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.folder import Collection
    from brat_assist.collection.importing import import_files
    from brat_assist.formats.readers.fields import ReadOptions

    with _ensure_directory(root), Collection(root) as collection, show_status_line() as update_status:
        report = import_files(
            collection, files, ReadOptions(text_field, id_field), labels=labels, progress=update_status
        )
    for skipped_input in report.skipped:
        if skipped_input.is_benign:
            print_message(escape_unprintable(f"Passed over {skipped_input}"))
    click.echo(report)
    if report.document_count:
        first, last = root / min(report.directories), root / max(report.directories)
        location = f"{first}" if first == last else f"{first} to {last}"
        print_message(escape_unprintable(f"They are in {location}."))
    if report.document_count and not labels:
        print_message("A running sidecar now gives them suggestions. Without one, run `annotate`.")
    for notice in report.notices:
        print_message(escape_unprintable(notice))
    exit_if_skipped(
        [escape_unprintable(skipped_input) for skipped_input in report.skipped if not skipped_input.is_benign]
    )


@click.command()
@collection_option
@click.option(
    "--format",
    type=click.Choice(["brat", "bio", "conll", "jsonl", "csv", "spacy"], case_sensitive=False),
    required=True,
    help="csv is the table of citations.",
)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A directory, or a file such as all.jsonl.")
@click.option("--suggestions", is_flag=True, help="Also export unfinished documents, marked as suggested.")
def export(root: Path, format: str, out: Path, suggestions: bool) -> None:
    """Write the finished documents as a corpus."""
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.folder import Collection
    from brat_assist.reports import export as exporting

    with Collection(root) as collection:
        result = exporting.export(collection, format, out, suggestions=suggestions)
    sources = {entry["source"] for entry in result.sources}
    click.echo(f"{len(sources)} exported to {out}. {result.unfinished_count} unfinished documents were left out.")
    if result.partial_source_count:
        print_message(
            f"{result.partial_source_count} of them lack parts that are unfinished, "
            "or that a test source has too. See the manifest."
        )
    if result.losses:
        losses = ", ".join(f"{count} {kind}" for kind, count in result.losses.most_common())
        print_message(f"{format} cannot hold: {losses}.")
    exit_if_skipped(list(map(escape_unprintable, result.skipped)))


@contextmanager
def _ensure_directory(path: Path) -> Iterator[None]:
    """Create the directory `path` and its parents, and afterwards remove the new ones that are still empty."""
    new_directories = [directory for directory in (path, *path.parents) if not exists(directory)]
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for directory in new_directories:
                directory.rmdir()
