"""How often held-out references are found whole in a sentence, and their fields are right in the table.

python benchmarks/train_citation_model.py REFERENCES.jsonl PATENTS/train --hold-out --out MODELS
python benchmarks/citation_fields.py REFERENCES.jsonl MODELS
"""

import re
from collections import Counter
from pathlib import Path

import click

from brat_assist.citations.fields.parser import PARSER_DIRECTORY, load_parser
from brat_assist.citations.fields.values import CitationFields, extract_fields
from brat_assist.citations.training.references import read_references
from brat_assist.cli.console import print_table
from brat_assist.pipeline.cleaning import clean_text
from brat_assist.pipeline.models import Models
from brat_assist.pipeline.registry import CITATION_SPEC
from train_citation_model import split_references

SENTENCES = (
    "A similar coupling was studied by {}, whose results are not repeated here.",
    "This effect is well known (see {}).",
    "Further details appear in {}. The device is then cooled.",
    "The reader is referred to {}.",
)
COLUMNS = ("year", "venue", "volume", "pages", "title", "authors", "issue", "doi", "arxiv")
SCORED_TOGETHER = COLUMNS[:5]


@click.command(help=__doc__)
@click.argument("references_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--errors", is_flag=True, help="Print each wrong field.")
def main(references_file: Path, directory: Path, errors: bool) -> None:
    references = [reference.citation for reference in split_references(read_references(references_file))[1]]
    models, parser = Models(directory), load_parser(directory / CITATION_SPEC.name / PARSER_DIRECTORY)
    counts: Counter[tuple[str, str]] = Counter()
    whole_count = 0
    for number, reference in enumerate(references):
        sentence = SENTENCES[number % len(SENTENCES)]
        start, text = sentence.index("{"), sentence.format(reference.text)
        spans = models.suggest(text, CITATION_SPEC.layers).annotations.spans
        # A last full stop may belong to the citation or to the sentence.
        whole_count += any(
            span.start == start and text[start : span.end].rstrip(".") == reference.text.rstrip(".") for span in spans
        )
        longest = max((text[span.start : span.end] for span in spans), key=len, default="?")
        citation = clean_text(longest).text
        predicted, expected = (
            normalize_columns(extract_fields(citation, next(parser.parse([citation])))),
            normalize_columns(extract_fields(reference.text, reference.fields)),
        )
        for name in COLUMNS:
            is_correct = bool(expected[name]) and predicted[name] == expected[name]
            for group in (name, "the first five") if name in SCORED_TOGETHER else (name,):
                counts.update({(group, "gold"): bool(expected[name]), (group, "given"): bool(predicted[name])})
                counts[group, "right"] += is_correct
            if errors and predicted[name] != expected[name]:
                click.echo(f"{name}: {predicted[name][:50]} for {expected[name][:50]} in {citation}")
    click.echo(f"Found whole: {whole_count / len(references):.3f} of {len(references)}")
    rows = [
        [name, counts[name, "gold"], *(counts[name, "right"] / counts[name, total] for total in ("gold", "given"))]
        for name in (*COLUMNS, "the first five")
    ]
    print_table("Fields in the table", ["Field", "In the gold", "Right, of those", "Right, of those given"], rows)


def normalize_columns(fields: CitationFields) -> dict[str, str]:
    """Return the letters and digits of each of `COLUMNS`."""
    values = {name: fields.journal or fields.book if name == "venue" else getattr(fields, name) for name in COLUMNS}
    return {name: re.sub(r"\W", "", value) for name, value in values.items()}


if __name__ == "__main__":
    main()
