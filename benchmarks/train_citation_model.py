"""Train the pretrained citation model and its field parser.

    python benchmarks/train_citation_model.py REFERENCES.jsonl GOLD_DIR... --out server/brat_assist/shipped/models

With no GOLD_DIR only the parser is trained. `--hold-out` leaves out the references that citation_fields.py scores on.
"""

from collections.abc import Sequence
from pathlib import Path

import click

from brat_assist.citations.fields.parser import PARSER_DIRECTORY
from brat_assist.citations.fields.training import train_parser
from brat_assist.citations.model import save_model
from brat_assist.citations.preset import DEFAULT_PRESET
from brat_assist.citations.training.from_scratch import train_model
from brat_assist.citations.training.references import LabelledReference, read_references
from brat_assist.pipeline.cleaning import clean_gold
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.standoff.gold import read_gold
from brat_assist.standoff.split import compute_source_digest, write_training_sources


def split_references(
    references: Sequence[LabelledReference],
) -> tuple[list[LabelledReference], list[LabelledReference]]:
    """Return the training references, and the held-out tenth."""
    return [reference for index, reference in enumerate(references) if index % 10 != 3], list(references[3::10])


@click.command(help=__doc__)
@click.argument("references_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("gold_dirs", type=click.Path(exists=True, file_okay=False, path_type=Path), nargs=-1)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True)
@click.option("--hold-out", is_flag=True)
@click.option("--parser/--no-parser", default=True)
def main(references_file: Path, gold_dirs: Sequence[Path], out: Path, hold_out: bool, parser: bool) -> None:
    references = read_references(references_file)
    references = split_references(references)[0] if hold_out else references
    directory = out / CITATION_SPEC.name
    (directory / PARSER_DIRECTORY).mkdir(parents=True, exist_ok=True)
    if parser:
        train_parser(references).save(directory / PARSER_DIRECTORY)
    if documents := [document for gold in gold_dirs for document in read_gold(gold).documents]:
        save_model(train_model(list(map(clean_gold, documents)), DEFAULT_PRESET, {}, references), directory)
        write_training_sources(directory, (compute_source_digest(document.text) for document in documents))


if __name__ == "__main__":
    main()
