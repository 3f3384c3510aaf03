"""A simulated annotator who replays gold into a real collection, and the learning benchmarks' pretrained models."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from brat_assist.citations.works.short_forms import Form, classify_form
from brat_assist.cli.console import print_message
from brat_assist.collection.folder import Collection
from brat_assist.learning.retraining import RoundResult, retrain
from brat_assist.pipeline.models import Models, train
from brat_assist.scoring.spans import SpanCounts, count_spans
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument, read_gold
from brat_assist.standoff.layers import CITATION, DONE
from brat_assist.standoff.provenance import ProvenanceRecord, compute_content_digest, compute_digest
from brat_assist.standoff.rendering import build_done_lines, render_suggestions
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames

NEW_OFFICE = "WO"


def read_corpus(data: Path, kind: str) -> list[GoldDocument]:
    return [document for split in ("train", "dev") for document in read_gold(data / kind / split).documents]


def split_by_office(data: Path) -> tuple[list[GoldDocument], list[GoldDocument]]:
    """Return the patents that the pretrained model is trained on, and those of `NEW_OFFICE`."""
    patents = read_corpus(data, "patents")
    new = [document for document in patents if document.name.startswith(NEW_OFFICE)]
    return [document for document in patents if not document.name.startswith(NEW_OFFICE)], new


def ensure_pretrained(data: Path, directory: Path) -> None:
    """Train whichever of the citation and coreference models `directory` lacks."""
    if not (directory / "citations").exists():
        print_message(f"Training a citation model without the {NEW_OFFICE} patents")
        train(split_by_office(data)[0], directory)
    if not (directory / "coreference").exists():
        print_message("Training a coreference model without the dev abstracts")
        train(read_gold(data / "abstracts" / "train").documents, directory)


class Annotator:
    def __init__(self, collection: Collection, pretrained: Path) -> None:
        self.collection, self.pretrained = collection, pretrained

    def add_texts(self, documents: Iterable[GoldDocument]) -> None:
        for document in documents:
            self._write_file(f"{document.name}.txt", document.text)

    def finish_documents(self, documents: Iterable[GoldDocument]) -> None:
        """Write each `.ann` file as it is after its suggestions are corrected to the gold and marked done."""
        for document in documents:
            spans = tuple(Suggestion(span, 1) for span in document.annotations.spans)
            lines = render_suggestions(Suggestions(spans, document.annotations.chains), document.text, TypeNames(), 1)
            last = len(spans) + 2
            provenance = ProvenanceRecord(
                0, document.layers, (), last, compute_digest(document.text), compute_content_digest([])
            )
            lines += [*build_done_lines(DONE, document.text, last - 1), provenance.to_comment_line(last)]
            self._write_file(f"{document.name}.ann", str(AnnFile.from_annotations(lines)))

    def run_round(self) -> RoundResult:
        return retrain(self.collection, pretrained_models=self.pretrained)

    def get_current_models(self) -> Path:
        serving = self.collection.rounds.serving()
        return serving.models if serving.round else self.pretrained

    def _write_file(self, name: str, content: str) -> None:
        path = self.collection.root / name
        path.write_bytes(content.encode())
        # A round waits for files that have only just been written.
        os.utime(path, (time.time() - 60,) * 2)


@contextmanager
def open_annotator(documents: Sequence[GoldDocument], pretrained: Path) -> Iterator[Annotator]:
    """Yield an annotator of a temporary collection with the texts of `documents`, all unfinished."""
    with tempfile.TemporaryDirectory() as directory, Collection(directory) as collection:
        annotator = Annotator(collection, pretrained)
        annotator.add_texts(documents)
        yield annotator


class PredictionCache:
    """A cache of suggestions, by model directory and document."""

    def __init__(self) -> None:
        self._cache: dict[tuple[Path, str], Suggestions] = {}

    def get_suggestions(self, directory: Path, documents: Sequence[GoldDocument]) -> list[Suggestions]:
        models = Models(directory)
        for document in documents:
            if (directory, document.name) not in self._cache:
                self._cache[directory, document.name] = models.suggest(document.text, document.layers)
        return [self._cache[directory, document.name] for document in documents]

    def get_annotations(
        self, directory: Path, documents: Sequence[GoldDocument]
    ) -> list[tuple[GoldDocument, DocumentAnnotations]]:
        annotations = (suggestions.annotations for suggestions in self.get_suggestions(directory, documents))
        return list(zip(documents, annotations, strict=True))

    def compute_f1(self, directory: Path, documents: Sequence[GoldDocument], type: str = CITATION) -> float:
        """Return F1 in points. As in the model card, a "supra" or "ibid." that overlaps no gold span is ignored."""
        counts = SpanCounts()
        for document, predicted in self.get_annotations(directory, documents):
            expected = document.annotations.get_spans(type)
            scored = (
                span
                for span in predicted.get_spans(type)
                if not is_back_reference(document, span) or any(map(span.overlaps, expected))
            )
            counts += count_spans(expected, scored)
        return 100 * counts.score.f1


def classify_span(document: GoldDocument, span: Span) -> Form:
    return classify_form(" ".join(document.text[span.start : span.end].split()))


def is_back_reference(document: GoldDocument, span: Span) -> bool:
    return classify_span(document, span) in (Form.BACK, Form.IBID)
