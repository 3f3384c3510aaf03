"""The `annotate` command."""

from pathlib import Path

import click

from brat_assist.cli.console import exit_if_skipped, print_message, track_progress
from brat_assist.cli.options import collection_option, jobs_option


@click.command()
@collection_option
@click.option("--layers", metavar="A,B", help="Suggest these layers instead of those in the settings.")
@jobs_option
@click.option("--dry-run", is_flag=True, help="Show what would be written and skipped, and change nothing.")
@click.option("--add-missing", is_flag=True, help="Also add missing layers to files that have annotations.")
def annotate(root: Path, layers: str | None, jobs: int, dry_run: bool, add_missing: bool) -> None:
    """Give every new document its suggestions, then exit."""
    from brat_assist.collection.annotate import AnnotationPass
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.folder import Collection
    from brat_assist.standoff.layers import parse_layers

    selected_layers = None if layers is None else parse_layers(layers.split(","))
    written_count, unchanged_count, skipped = 0, 0, []
    with Collection(root, read_only=dry_run) as collection:
        annotation_pass = AnnotationPass(collection, layers=selected_layers, add_missing=add_missing, jobs=jobs)
        for outcome in track_progress(annotation_pass, len(annotation_pass), "Annotating"):
            document = outcome.document
            if document.problem:
                skipped.append(escape_unprintable(f"{document.name}: {document.problem}"))
            elif outcome.written:
                written_count += 1
                verb = "would write" if dry_run else "wrote"
                print(escape_unprintable(f"{verb} {document.name}: {outcome.written}"))
            else:
                unchanged_count += 1
                if dry_run:
                    print(escape_unprintable(f"would skip {document.name}: {document.state}"))
        skipped += map(escape_unprintable, annotation_pass.unreadable_directory_notices)
        for notice in annotation_pass.notices:
            print_message(notice)
    status = "to write" if dry_run else "written"
    print_message(f"{written_count} {status}, {unchanged_count} unchanged, {len(skipped)} with a problem.")
    exit_if_skipped(skipped)
