"""The commands of the learning loop: `finish`, `retrain` and `rounds`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from brat_assist.cli.console import exit_if_skipped, print_json, print_message, print_table
from brat_assist.cli.options import collection_option, json_option
from brat_assist.errors import AssistError
from brat_assist.plurals import format_count

if TYPE_CHECKING:
    from brat_assist.learning.comparison import RoundScore
    from brat_assist.learning.history import HistoryEntry

UNREADABLE_FILES_STATUS = 3


@click.command()
@click.argument("documents", metavar="DOCUMENT...", nargs=-1, required=True)
@collection_option
def finish(documents: tuple[str, ...], root: Path) -> None:
    """Mark documents as Done. A directory stands for the edited documents in it."""
    from brat_assist.collection import finishing
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.folder import Collection
    from brat_assist.collection.lookup import Lookup

    marked_count, skipped = 0, []
    with Collection(root) as collection:
        lookup = Lookup(collection)
        selected_documents = []
        for name in documents:
            try:
                selected_documents += lookup.to_finish(name)
            except AssistError as error:
                skipped.append(escape_unprintable(f"{name}: {error}"))
        for document in selected_documents:
            try:
                if finishing.finish(collection, document):
                    marked_count += 1
                    click.echo(escape_unprintable(f"finished {document.name}"))
            except (AssistError, OSError) as error:
                skipped.append(escape_unprintable(f"{document.name}: {error}"))
    print_message(f"{marked_count} marked as Done.")
    exit_if_skipped(skipped)


@click.command()
@collection_option
@json_option
def retrain(root: Path, as_json: bool) -> None:
    """Train on the finished documents, and promote the new models if they score higher."""
    from brat_assist.collection.documents import escape_unprintable
    from brat_assist.collection.folder import Collection
    from brat_assist.learning import retraining

    with Collection(root) as collection:
        result = retraining.retrain(collection, print_message)
    for name, reason in result.left_out.items():
        print_message(escape_unprintable(f"Left out {name}: {reason}"))
    if as_json:
        print_json(msgspec.to_builtins(result))
    else:
        click.echo(result.summary)
    if result.unreadable:
        raise SystemExit(UNREADABLE_FILES_STATUS)


@click.command()
@collection_option
@json_option
@click.option(
    "--use", type=click.IntRange(0), metavar="N", help="Go back to round N. Round 0 is the pretrained models."
)
def rounds(root: Path, as_json: bool, use: int | None) -> None:
    """List the rounds, each scored on the same test documents."""
    from brat_assist.collection.folder import Collection
    from brat_assist.learning.history import history

    with Collection(root) as collection:
        if use is not None:
            collection.rounds.use(use)
            print_message(f"Round {use} is now in use.")
        for error in (*collection.rounds.serving().errors, *collection.rounds.find_record_errors()):
            print_message(error)
        entries = history(collection, rescore=use is None)
        if as_json:
            print_json({"serving": collection.rounds.serving().round, "rounds": msgspec.to_builtins(entries)})
        elif use is None:
            _print_rounds(entries)


def _print_rounds(entries: list[HistoryEntry]) -> None:
    for entry in entries:
        record, marker = entry.record, " (in use)" if entry.in_use else ""
        description = f"{record.started_at}, {record.seconds:.0f} s" if record else "the pretrained models"
        click.echo(f"Round {entry.number}{marker}: {description}")
        for name, result in record.results.items() if record else ():
            click.echo(f"  {name}, {result.document_count} documents, by {result.method}: {result.summary}.")
            for type, score in result.by_type.items() if len(result.by_type) > 1 else ():
                spans = format_count(score.span_count, "span")
                click.echo(f"    {type}, {spans}: {score.previous_f1:.3f} to {score.candidate_f1:.3f}")
    click.echo()
    _print_test_scores([score for entry in entries for score in entry.test_scores])
    if rows := [[entry.number, *entry.suggestions.values()] for entry in entries if any(entry.suggestions.values())]:
        print_table("Suggestions in finished documents", ["Round", *entries[0].suggestions], rows)


def _print_test_scores(scores: list[RoundScore]) -> None:
    from brat_assist.learning.comparison import SELECTION_BIAS_NOTE

    for suggester, metric, basis in sorted({(score.suggester, score.metric, score.basis) for score in scores}):
        rows = [score for score in scores if (score.suggester, score.basis) == (suggester, basis)]
        documents = format_count(rows[0].document_count, "test document")
        click.echo(f"{suggester}: {basis}, on {documents} with {format_count(rows[0].span_count, 'span')}")
        print_table(
            "",
            ["Round", metric, "95% from", "to", "Also validation documents"],
            ([row.round, row.score.value, row.score.low, row.score.high, row.selection_count] for row in rows),
        )
    if not scores:
        click.echo("No finished document is a test document yet. About one in five is.\n")
    elif any(score.selection_count for score in scores):
        click.echo(f"{SELECTION_BIAS_NOTE}\n")
