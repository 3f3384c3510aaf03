"""The `setup` and `doctor` commands."""

from pathlib import Path

import click

from brat_assist.cli.console import exit_if_skipped, print_message
from brat_assist.cli.options import collection_option
from brat_assist.errors import AssistError


@click.command()
@collection_option
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
def setup(root: Path, dry_run: bool) -> None:
    """Add the built-in types, splitter and log to brat's .conf files, keeping backups."""
    from brat_assist.collection import configuration
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.folder import Collection
    from brat_assist.collection.provenance_migration import find_outdated_provenance, migrate_document_provenance
    from brat_assist.settings import SETTINGS_FILE_NAME

    skipped = []

    with Collection(root, read_only=dry_run) as collection:
        proposals = configuration.propose_type_names(collection)
        changes = configuration.needed_changes(collection)
        for change in changes:
            if change.path.name == SETTINGS_FILE_NAME:
                print_message(
                    "annotation.conf uses a built-in type's name for something else, so that type is renamed:"
                )
            click.echo(change.diff + "\n")
            if not dry_run and (backup := configuration.apply(collection, change)):
                print_message(f"The earlier file is kept as {backup}")
        for type in configuration.list_types_without_shortcut(collection):
            print_message(
                f"{type} has no key in brat's dialog: its default key is in use. Add one to kb_shortcuts.conf."
            )
        outdated_names = list(find_outdated_provenance(collection))
        for name in outdated_names:
            try:
                if not dry_run:
                    migrate_document_provenance(collection, name)
                verb = "would be" if dry_run else "was"
                click.echo(escape_unprintable(f"{name}: the provenance record {verb} rewritten for brat 1.3"))
            except (AssistError, OSError) as error:
                skipped.append(escape_unprintable(f"{name}: {error}"))
    if proposals:
        click.echo("To have suggestions made under your own type names, add to assist.toml:\n[types]")
        for builtin_name, configured_name in proposals.items():
            click.echo(f'{builtin_name} = "{configured_name}"')
    exit_if_skipped(skipped)
    if not changes and not (dry_run and outdated_names):
        print_message("brat's configuration needs no change.")
    elif dry_run:
        print_message("Nothing was changed. Run it without --dry-run to apply this.")
    else:
        print_message("Done. A brat that runs under FastCGI needs a restart to see it.")


@click.command()
@collection_option
def doctor(root: Path) -> None:
    """Check the settings, brat's configuration, the documents and the models."""
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.folder import Collection
    from brat_assist.reports.diagnosis import CheckSeverity, diagnose

    is_healthy = True
    with Collection(root, read_only=True) as collection:
        for check in diagnose(collection):
            click.echo(f"{check.severity:8} {escape_unprintable(check.message)}")
            is_healthy &= check.severity is not CheckSeverity.PROBLEM
    if not is_healthy:
        raise SystemExit(1)
