"""Train the pretrained coreference model on several corpora, with a model for the annotation scheme of each.

    python benchmarks/train_coreference_model.py OUT GOLD_DIR... [--scheme NAME PATH]... [--cache DIR]

Each GOLD_DIR follows the annotation guidelines, and they train the default model. A scheme's PATH is a gold directory,
or JSON Lines with `id`, `text` and `chains` of [start, end] pairs. The output is the directory OUT/coreference.
"""

import json
import shutil
from pathlib import Path

import click

from brat_assist.cli.options import EXISTING_DIRECTORY
from brat_assist.coreference.model import SCHEMES_DIRECTORY, write_model
from brat_assist.coreference.training.from_scratch import train_scheme_models
from brat_assist.ml.cache import ArrayCache
from brat_assist.nlp.encoder import open_encoder
from brat_assist.pipeline.cleaning import clean_gold
from brat_assist.pipeline.registry import COREFERENCE_SPEC
from brat_assist.standoff.document import DocumentAnnotations, Span, merge_chains
from brat_assist.standoff.gold import GoldDocument, read_gold
from brat_assist.standoff.layers import COREFERENCE, MENTION
from brat_assist.standoff.split import compute_source_digest, write_training_sources


def read_corpus(path: Path) -> list[GoldDocument]:
    if path.is_dir():
        return read_gold(path).documents
    documents = []
    for record in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        chains = merge_chains(
            (COREFERENCE, {Span(start, end, MENTION) for start, end in chain}) for chain in record["chains"]
        )
        annotations = DocumentAnnotations(tuple(sorted(span for chain in chains for span in chain.spans)), chains)
        documents.append(GoldDocument(record["id"], record["text"], annotations, COREFERENCE_SPEC.layers))
    return documents


@click.command(help=__doc__)
@click.argument("out", type=click.Path(path_type=Path))
@click.argument("gold_dirs", type=EXISTING_DIRECTORY, nargs=-1, required=True)
@click.option("--scheme", "schemes", type=(str, click.Path(exists=True, path_type=Path)), multiple=True)
@click.option("--cache", type=click.Path(path_type=Path), help="Keep the encoded examples here.")
def main(out: Path, gold_dirs: list[Path], schemes: list[tuple[str, Path]], cache: Path | None) -> None:
    encoder, notices = open_encoder(None, "Training needs the encoder.")
    if not encoder:
        raise click.ClickException(notices[0])
    corpora = [
        [document for path in gold_dirs for document in read_corpus(path)],
        *(read_corpus(path) for _, path in schemes),
    ]
    models = train_scheme_models([list(map(clean_gold, corpus)) for corpus in corpora], encoder, ArrayCache(cache))
    directory = out / COREFERENCE_SPEC.name
    shutil.rmtree(directory, ignore_errors=True)
    for model, model_directory in zip(
        models, [directory, *(directory / SCHEMES_DIRECTORY / name for name, _ in schemes)], strict=True
    ):
        model_directory.mkdir(parents=True)
        write_model(model, model_directory)
    write_training_sources(
        directory, (compute_source_digest(document.text) for corpus in corpora for document in corpus)
    )


if __name__ == "__main__":
    main()
