"""Results go to standard output, progress and messages to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click


def print_message(message: object) -> None:
    click.echo(str(message), err=True)


def print_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2, default=str))


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with a left-aligned first column. The other columns are right-aligned."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for index, column in enumerate(columns):
        table.add_column(column, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_format_cell(value)) for value in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def track_progress[Item](items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """Yield `items`, and show a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(items, total, description=description)


@contextmanager
def show_status_line() -> Iterator[Callable[[object], None]]:
    """Yield a function that updates a status line, which is shown only if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape

    with Console(stderr=True).status("Reading") as status:
        yield lambda message: status.update(escape(str(message)))


def exit_if_skipped(skipped: Sequence[object]) -> None:
    """Print each of `skipped`, and exit with status 1 if there is any."""
    for error in skipped:
        print_message(f"Skipped {error}")
    if skipped:
        raise SystemExit(1)


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
