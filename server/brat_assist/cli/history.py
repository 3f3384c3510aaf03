"""The `history` command."""

from datetime import datetime
from pathlib import Path

import click

from brat_assist.cli.console import print_message, print_table
from brat_assist.cli.options import collection_option


@click.command()
@click.argument("document")
@collection_option
@click.option("--show", "show_version", type=int, metavar="N", help="Print version N.")
@click.option(
    "--restore", "restore_version", type=int, metavar="N", help="Restore version N. The current one is saved."
)
def history(document: str, root: Path, show_version: int | None, restore_version: int | None) -> None:
    """List the saved versions of a document's .ann file, or restore one."""
    from brat_assist.collection.folder import Collection
    from brat_assist.collection.lookup import Lookup
    from brat_assist.collection.restoring import restore
    from brat_assist.collection.versions import versions
    from brat_assist.standoff.parsing import read_annotations

    with Collection(root) as collection:
        match = Lookup(collection, with_deleted=True).document(document)
        if match is None:
            raise click.UsageError(f"There is no document {document} in the collection.")
        versions_by_number = {version.number: version for version in versions(collection.ledger, match.name)}
        if restore_version is not None:
            restore(collection, match.name, restore_version)
            print_message(f"Restored version {restore_version}. Reload the document if it is open in brat.")
        elif show_version in versions_by_number:
            click.echo(versions_by_number[show_version].ann, nl=False)
        elif show_version is not None:
            raise click.ClickException(f"{match.name} has no version {show_version}.")
        elif not versions_by_number:
            raise click.ClickException(f"{match.name} has no saved version.")
        else:
            rows = []
            for number, version in versions_by_number.items():
                annotations = read_annotations(version.ann)
                seen_at = f"{datetime.fromtimestamp(version.timestamp):%Y-%m-%d %X}"
                rows.append([number, seen_at, len(annotations.spans), len(annotations.chains)])
            print_table("", ["Version", "Seen at", "Spans", "Chains"], rows)
