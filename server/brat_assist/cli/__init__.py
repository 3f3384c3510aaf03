"""The command line. A command parses, calls the library and prints.

Commands import the library when they run, so that `--help` is fast.
"""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from brat_assist.cli.annotate import annotate
from brat_assist.cli.brat import add_user, get_brat, remove_user
from brat_assist.cli.configure import doctor, setup
from brat_assist.cli.evaluate import evaluate
from brat_assist.cli.experiment import experiment
from brat_assist.cli.extract import extract
from brat_assist.cli.history import history
from brat_assist.cli.options import EXISTING_DIRECTORY
from brat_assist.cli.reports import agreement, stats
from brat_assist.cli.rounds import finish, retrain, rounds
from brat_assist.cli.train import train
from brat_assist.cli.transfer import export, import_
from brat_assist.cli.watch import watch_collection
from brat_assist.errors import AssistError


class _ErrorHandlingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (AssistError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_ErrorHandlingGroup, invoke_without_command=True, no_args_is_help=True)
@click.option("--collection", "root", type=EXISTING_DIRECTORY, help="The directory of .txt and .ann files to watch.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="The port. 0 picks a free one."
)
@click.option("--brat", metavar="DIR|URL", help="Start the brat in DIR, or proxy the one at URL.")
@click.pass_context
def main(context: click.Context, root: Path | None, host: str, port: int, brat: str | None) -> None:
    """Suggest citations, coreference chains and custom types in a brat collection.

    With --collection and no command, watch the collection and serve its dashboard until stopped.
    """
    # The models' matrices are small: more OpenBLAS threads only add contention.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("brat_assist").setLevel(logging.INFO)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    if context.invoked_subcommand is None and root:
        watch_collection(root, host, port, brat)
    elif context.invoked_subcommand is None:
        raise click.UsageError("Give --collection DIR, or a command.")
    elif root or brat:
        raise click.UsageError(f"Put the options after the command: {context.invoked_subcommand} --collection DIR")


for command in (
    annotate,
    import_,
    export,
    extract,
    finish,
    history,
    retrain,
    rounds,
    stats,
    agreement,
    evaluate,
    experiment,
    train,
    setup,
    doctor,
    get_brat,
    add_user,
    remove_user,
):
    main.add_command(command)
