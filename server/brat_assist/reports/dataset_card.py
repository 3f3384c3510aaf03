"""The dataset card of an export: what it holds, how far annotators agree, and how it was pre-annotated."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template

from brat_assist.adjudication.compared_copies import ComparedCopies
from brat_assist.adjudication.pairs import find_pairs_by_text
from brat_assist.collection.database.documents import list_present_documents
from brat_assist.collection.documents import get_original_name
from brat_assist.collection.folder import Collection
from brat_assist.collection.sources import GoldPart
from brat_assist.formats.writers.record import ExportRecord, count_annotations
from brat_assist.plurals import format_count
from brat_assist.reports.agreement import compute_overall_scores, list_score_rows
from brat_assist.standoff.gold import LabelOrigin, infer_label_origin

CARD_FILE_NAME = "README.md"
_CARD_MEASURES = ("F1", "Overlap F1", "Token kappa", "CoNLL F1")

_ORIGIN_DESCRIPTIONS = {
    LabelOrigin.BLIND: "Annotated from scratch: no suggestions were shown",
    LabelOrigin.EXTERNAL: "Annotated without brat-assist's suggestions",
    LabelOrigin.ASSISTED: "Pre-annotated by a model, then corrected",
}


@dataclass
class ExportCounts:
    """The counts of an export. Only `contents` includes suggestions, in groups of their own."""

    contents: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by group
    layers: Counter[str] = field(default_factory=Counter)  # document counts, by annotated layer
    origins: Counter[LabelOrigin] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)  # documents that each model pre-annotated

    def add_record(self, record: ExportRecord, parts: Sequence[GoldPart]) -> None:
        counts = self.contents[record.output_name]
        is_first_of_source = record.name == record.source
        counts.update({"Sources": int(is_first_of_source), "Documents": len(parts), "Words": len(record.text.split())})
        counts.update(count_annotations(record.annotations))
        if not record.is_finished:
            return
        for gold in (part.record for part in parts):
            origin, provenance = infer_label_origin(gold.files), gold.files.provenance
            self.layers.update(gold.document.layers)
            self.origins[origin] += 1
            if origin is LabelOrigin.ASSISTED and provenance:
                model = f"round {provenance.round}" if provenance.round else "the pretrained models"
                self.models[provenance.imported_from or model] += 1

    @property
    def groups(self) -> list[str]:
        """The names of the output groups: gold before suggestions, and train before test."""
        return sorted(self.contents, key=lambda group: (group.startswith("suggested"), group.endswith("test")))

    def to_rows(self) -> list[list[object]]:
        """Return a row for each counted item: its name, and its count in each of `groups`."""
        names = dict.fromkeys(["Sources", "Documents", "Words", *sorted(set().union(*self.contents.values()))])
        return [[name, *(self.contents[group][name] for group in self.groups)] for name in names]


def render_dataset_card(
    collection: Collection,
    format: str,
    counts: ExportCounts,
    losses: Counter[str],
    unfinished_count: int,
    invalid_count: int,
) -> str:
    def load_template(name: str) -> Template:
        return Template((files("brat_assist.reports") / name).read_text(encoding="utf-8"))

    # json_lines_card.md declares the column types, which `datasets` would infer wrongly from a file with no chain.
    splits = [{"split": group.replace("-", "_"), "path": f"{group}.jsonl"} for group in counts.groups]
    loss_text = ", ".join(f"{count:,} {_escape_markdown(name)}" for name, count in sorted(losses.items()))
    model_text = ", ".join(
        f"{_escape_markdown(model)} ({format_count(count, 'document')})"
        for model, count in sorted(counts.models.items())
    )
    card = load_template("dataset_card.md").substitute(
        name=_escape_markdown(collection.root.name),
        format=format,
        counts=_format_table(["", *counts.groups], counts.to_rows()),
        unfinished=f"{unfinished_count:,}",
        invalid=f" Documents left out because of a problem: {invalid_count:,}." if invalid_count else "",
        losses=f" The format cannot represent {loss_text}." if loss_text else "",
        layers=_format_table(["Layer", "Finished documents"], sorted(counts.layers.items())),
        agreement=_format_agreement_section(collection),
        origins=_format_table(
            ["Labels", "Finished documents"],
            ((description, counts.origins[origin]) for origin, description in _ORIGIN_DESCRIPTIONS.items()),
        ),
        rounds=f"The suggestions came from {model_text}. " if model_text else "",
    )
    if format == "jsonl":
        return load_template("json_lines_card.md").substitute(files=json.dumps(splits), card=card)
    return card


def _format_agreement_section(collection: Collection) -> str:
    # Computed from the files, because an export does not update the statistics tables.
    documents = list_present_documents(collection.ledger)
    by_users: defaultdict[tuple[str, ...], list[ComparedCopies]] = defaultdict(list)
    for digest in sorted({document.text_digest for document in documents if get_original_name(document.name)}):
        for pair in find_pairs_by_text(collection, digest):
            if pair.compared:
                by_users[pair.users].append(pair.compared)
    rows = []
    for users, compared in sorted(by_users.items()):
        score_rows = list_score_rows(compute_overall_scores(compared))
        rows += [
            [" and ".join(users), len(compared), name, measure, values[measure]]
            for measure in _CARD_MEASURES
            for name, values in score_rows
            if values.get(measure) is not None
        ]
    if not rows:
        return "Agreement is unknown: no document with annotations was finished by two annotators."
    return _format_table(["Between", "Documents", "Type", "Measure", "Score"], rows)


def _format_table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def format_cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3f}"
        return f"{value:,}" if isinstance(value, int) else _escape_markdown(value)

    lines = [map(format_cell, columns), ["---"] * len(columns), *(map(format_cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escape_markdown(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~]", r"\\\g<0>", "".join(filter(str.isprintable, str(text))))
