"""References with labelled fields, both real and generated in the styles of patents."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from brat_assist.citations.text.gazetteers import read_shipped_entries
from brat_assist.citations.training.grammar import Grammar
from brat_assist.standoff.document import Span

_MARKED = re.compile(r"⟨(\w+)\|([^⟩]*)⟩|[^⟨]+")
_SURNAME = re.compile(r"\b[A-Z][a-zà-ž]{2,}(?:-[A-Z][a-z]+)?\b")
_TOPIC = re.compile(r"[a-z]{6,}")
_OCR_ERROR_RATE, _UPPERCASE_RATE = 0.06, 0.05  # for each field
_BROKEN_SPACING = re.compile(r" [.,]|[a-z]{3}[A-Z]")


@dataclass(frozen=True)
class LabelledReference:
    text: str
    fields: tuple[Span, ...]  # each span's type is the field name

    @property
    def citation(self) -> LabelledReference:
        """The part that the guidelines annotate: the first field to the last, with their quotes and brackets."""
        start, end = self.fields[0].start, self.fields[-1].end
        if self.text[:start].endswith(tuple("\"“'‘«")):
            start -= 1
        for opening, closing in ("()", "[]", "“”"):
            for _ in range(self.text.count(opening, start, end) - self.text.count(closing, start, end)):
                end = self.text.find(closing, end) + 1 or end
        fields = (Span(span.start - start, span.end - start, span.type) for span in self.fields)
        return LabelledReference(self.text[start:end], tuple(fields))


def read_references(path: Path) -> list[LabelledReference]:
    """Read JSON Lines in which each record has a `text`, and `fields` as lists of start, end and name."""
    records = map(json.loads, path.read_bytes().splitlines())
    return [
        LabelledReference(record["text"], tuple(sorted(Span(*field) for field in record["fields"])))
        for record in records
        if record["fields"]
    ]


def generate_references(references: Sequence[LabelledReference], count: int, seed: int) -> list[LabelledReference]:
    """Generate `count` references in the styles of patents, from the fields of `references`."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for reference in references:
        if not _BROKEN_SPACING.search(reference.text):
            for span in reference.fields:
                values[f"real_{span.type}"].append(reference.text[span.start : span.end])
    values["surname"] = _SURNAME.findall(" ".join(values["real_authors"]))
    values["topic"] = [word.title() for word in _TOPIC.findall(" ".join(values["real_title"]))]
    entries = read_shipped_entries()
    values["listed_journal"] = list(entries["journals"])
    values["listed_conference"] = list(entries["conferences"])
    rng = random.Random(seed)
    grammar = Grammar("styles.toml", values, rng)
    return [_parse_reference(grammar.expand("reference"), rng) for _ in range(count)]


def _parse_reference(marked: str, rng: random.Random) -> LabelledReference:
    text, fields = "", []
    for match in _MARKED.finditer(marked.replace(".⟩.", ".⟩")):
        piece = _add_ocr_noise(match[2], rng) if match[1] else match[0]
        if match[1] in ("book", "journal", "authors") and rng.random() < _UPPERCASE_RATE:
            piece = piece.upper()
        if match[1]:
            fields.append(Span(len(text), len(text) + len(piece), match[1]))
        text += piece
    return LabelledReference(text, tuple(fields))


def _add_ocr_noise(text: str, rng: random.Random) -> str:
    """Return `text`, with one simulated OCR error at the rate `_OCR_ERROR_RATE`."""
    if len(text) < 4 or rng.random() > _OCR_ERROR_RATE:
        return text
    index = rng.randrange(1, len(text) - 1)
    if not text[index].isalpha():
        replacement = {" ": "", ".": ","}.get(text[index], f" {text[index]}")
    else:
        replacement = rng.choice(("I", "z", "ri", "fz", "l", f" {text[index]}"))
    return text[:index] + replacement + text[index + 1 :]
