"""Options and argument types that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_DIRECTORY = click.Path(file_okay=False, path_type=Path)

collection_option = click.option(
    "--collection", "root", type=EXISTING_DIRECTORY, required=True, help="The directory of .txt and .ann files."
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    default=min(os.cpu_count() or 1, 2),
    help="Worker processes.  [default: 2, or 1 on one core]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
files_argument = click.argument("files", metavar="FILE...", type=click.Path(path_type=Path), nargs=-1, required=True)


def add_field_options(command: Callable[..., Any]) -> Callable[..., Any]:
    text_option = click.option("--text-field", metavar="NAME", help="The column or JSON key that contains the text.")
    id_option = click.option("--id-field", metavar="NAME", help="The column or JSON key that names each record.")
    return text_option(id_option(command))
