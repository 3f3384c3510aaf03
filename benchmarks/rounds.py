"""Replay gold as an annotator, through real collections and rounds, and measure what the rounds bring.

    python benchmarks/rounds.py DATA_DIR --pretrained MODELS_DIR [--only field] [--seeds 4]

DATA_DIR holds `patents` and `abstracts`, each with `train` and `dev`. The pretrained models, trained into MODELS_DIR
unless they exist, have seen no WO patent and no dev abstract. The WO patents represent a team's new domain.
"""

import random
import re
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

import click

from annotator import (
    Annotator,
    PredictionCache,
    classify_span,
    ensure_pretrained,
    is_back_reference,
    open_annotator,
    read_corpus,
    split_by_office,
)
from brat_assist.citations.works.short_forms import Form
from brat_assist.cli.console import print_message, print_table
from brat_assist.pipeline.models import train
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument, read_gold
from brat_assist.standoff.layers import CITATION, PATENT_CITATION
from brat_assist.standoff.split import compute_source_digest, is_test_source

Change = Callable[[str, Span], Span]


def include_brackets(text: str, span: Span) -> Span:
    enclosed = text[span.start - 1] + text[span.end : span.end + 1] in ("()", "[]")
    return Span(span.start - 1, span.end + 1, span.type) if enclosed else span


def include_leading_see(text: str, span: Span) -> Span:
    see = re.compile(r"\b[Ss]ee,?\s+(?:(?:also|e\. ?g\. ?|for example),?\s+)?$")
    match = see.search(text, max(span.start - 30, 0), span.start)
    return replace(span, start=match.start()) if match else span


def include_full_stop(text: str, span: Span) -> Span:
    return replace(span, end=span.end + 1) if text.startswith(".", span.end) else span


def trim_to_number(text: str, span: Span) -> Span:
    prefix = re.compile(r"U\.?\s?S\.?\s+Pat(?:ent|\.)?s?\s+(?:Nos?\.?\s*)?(?=\d)").match(text, span.start, span.end)
    return replace(span, start=prefix.end()) if prefix else span


def shift_by_characters(text: str, span: Span) -> Span:
    return Span(min(span.start + 3, len(text) - 1), min(span.end + 3, len(text)), span.type)


def shift_by_word(text: str, span: Span) -> Span:
    start = re.compile(r"\s(?=\S)").search(text, span.start)
    end = re.compile(r"\s\S+").search(text, span.end)
    return Span(start.end(), end.end(), span.type) if start and end else span


def map_spans(document: GoldDocument, change: Change) -> GoldDocument:
    return replace(document, annotations=document.annotations.map_spans(lambda span: change(document.text, span)))


def remove_spans(document: GoldDocument, is_rejected: Callable[[GoldDocument, Span], bool]) -> GoldDocument:
    spans = tuple(span for span in document.annotations.spans if not is_rejected(document, span))
    chains = tuple(chain for chain in document.annotations.chains if set(chain.spans) <= set(spans))
    return replace(document, annotations=DocumentAnnotations(spans, chains))


def is_in_we_chain(document: GoldDocument, span: Span) -> bool:
    members = (member for chain in document.annotations.chains if span in chain.spans for member in chain.spans)
    return any(document.text[member.start : member.end].lower() in ("we", "our") for member in members)


CONVENTIONS = {
    "Enclosing brackets": include_brackets,
    'A leading "see"': include_leading_see,
    "A final full stop": include_full_stop,
    'No "U.S. Pat. No."': trim_to_number,
}
DELETED: dict[str, Callable[[GoldDocument, Span], bool]] = {
    "Every PatentCitation": lambda _, span: span.type == PATENT_CITATION,
    "WO patents": lambda document, span: document.text.startswith("WO", span.start),
    "Names with a year": lambda document, span: classify_span(document, span) is Form.AUTHOR_YEAR,
    '"Supra" and "ibid."': is_back_reference,
}
CORRUPTIONS: dict[str, Callable[[GoldDocument], GoldDocument]] = {
    "Shifted by characters": lambda document: map_spans(document, shift_by_characters),
    "Shifted by a word": lambda document: map_spans(document, shift_by_word),
    "Stripped of Citation": lambda document: remove_spans(document, lambda _, span: span.type == CITATION),
    "Stripped of all": lambda document: replace(document, annotations=DocumentAnnotations()),
}


class Benchmark:
    def __init__(self, data: Path, pretrained: Path, seeds: int) -> None:
        self.data, self.pretrained, self.seeds = data, pretrained, range(seeds)
        self.old, self.new = split_by_office(data)
        self.predictions = PredictionCache()

    def shuffle_patents(self, seed: int) -> list[GoldDocument]:
        """Return the new patents in random order, those with a `Citation` first."""
        order = random.Random(seed).sample(self.new, len(self.new))
        return sorted(order, key=lambda document: not document.annotations.get_spans(CITATION))

    def compute_gain(self, models: Path, documents: Sequence[GoldDocument], type: str = CITATION) -> float:
        return self.predictions.compute_f1(models, documents, type) - self.predictions.compute_f1(
            self.pretrained, documents, type
        )

    def measure_new_domain(self) -> None:
        rows = []
        for seed in self.seeds:
            order = self.shuffle_patents(seed)
            others, gains, promoted = order[10:], [], []
            with open_annotator(order, self.pretrained) as annotator:
                for number, document in enumerate(order[:10], 1):
                    result = self.run_round(annotator, [document])
                    promoted += [number] if result else []
                    if number in (1, 3, 10):
                        gains.append(self.compute_gain(annotator.get_current_models(), others))
                patents = self.compute_gain(annotator.get_current_models(), others, PATENT_CITATION)
            before = self.predictions.compute_f1(self.pretrained, others)
            rows.append([seed, before, *gains, 100 * gains[-1] / (100 - before), patents, str(promoted)])
        rows.append(["Mean", *(mean(row[column] for row in rows) for column in range(1, 7)), ""])
        columns = ["Pretrained", "After 1", "After 3", "After 10", "Errors removed, %", "PatentCitation"]
        print_table("Ten rounds of one patent: points of F1 on the others", ["Seed", *columns, "Promoted"], rows)

    def compare_from_scratch(self) -> None:
        """Compare a round with training from scratch, for only one seed because each takes a full training run."""
        order = self.shuffle_patents(0)
        with open_annotator(order, self.pretrained) as annotator, tempfile.TemporaryDirectory() as directory:
            self.run_round(annotator, order[:10])
            train([*self.old, *order[:10]], Path(directory))
            rows = [
                [name, *(self.compute_gain(models, order[10:], type) for type in (CITATION, PATENT_CITATION))]
                for name, models in {"A round": annotator.get_current_models(), "From scratch": Path(directory)}.items()
            ]
        print_table("Ten patents: points of F1 over the pretrained model", ["Model", CITATION, PATENT_CITATION], rows)

    def measure_conventions(self) -> None:
        rows = []
        for name, change in CONVENTIONS.items():
            for seed in self.seeds[:2]:
                order = self.shuffle_patents(seed)
                shown = sum(map_spans(document, change) != document for document in order[:5])
                with open_annotator(order, self.pretrained) as annotator:
                    self.run_round(annotator, [map_spans(document, change) for document in order[:5]])
                    rows.append(
                        [name, seed, shown, *self.score_convention(annotator.get_current_models(), order[5:], change)]
                    )
        columns = [
            "Seed",
            "Documents that show it",
            "Cases",
            "Boundary followed",
            "Exact",
            "Pretrained exact without it",
        ]
        print_table("A convention, after five patents", ["Convention", *columns], rows)

    def score_convention(self, models: Path, documents: Sequence[GoldDocument], change: Change) -> list[float]:
        """Return the number of gold spans that `change` alters, and the fractions of them that are predicted."""
        cases = followed = exact = plain = 0
        before = self.predictions.get_annotations(self.pretrained, documents)
        for (document, predicted), (_, unadapted) in zip(
            self.predictions.get_annotations(models, documents), before, strict=True
        ):
            starts, ends = {span.start for span in predicted.spans}, {span.end for span in predicted.spans}
            for span in document.annotations.spans:
                if (expected := change(document.text, span)) != span:
                    cases += 1
                    followed += expected.start in starts | {span.start} and expected.end in ends | {span.end}
                    exact += expected in predicted.spans
                    plain += span in unadapted.spans
        return [cases, followed / cases, exact / cases, plain / cases]

    def measure_rejections(self) -> None:
        order = self.shuffle_patents(0)
        rows = [self.measure_rejection(name, is_rejected, order) for name, is_rejected in DELETED.items()]
        abstracts = read_gold(self.data / "abstracts" / "dev").documents
        rows.append(self.measure_rejection('Mentions in "we" chains', is_in_we_chain, abstracts))
        print_table("A kind that is always deleted", ["Kind", "Pretrained suggests", "After ten documents"], rows)

    def measure_rejection(
        self, name: str, is_rejected: Callable[[GoldDocument, Span], bool], order: Sequence[GoldDocument]
    ) -> list[object]:
        def count_suggested(models: Path) -> int:
            predicted = (
                replace(document, annotations=annotations)
                for document, annotations in self.predictions.get_annotations(models, order[10:])
            )
            return sum(is_rejected(document, span) for document in predicted for span in document.annotations.spans)

        with open_annotator(order, self.pretrained) as annotator:
            self.run_round(annotator, [remove_spans(document, is_rejected) for document in order[:10]])
            return [name, count_suggested(self.pretrained), count_suggested(annotator.get_current_models())]

    def measure_screening(self) -> None:
        order = self.shuffle_patents(0)
        good, rest = order[:6], order[6:]
        tests = [document for document in rest if is_test_source(compute_source_digest(document.text))][:3]
        bad = tests + [document for document in rest if not is_test_source(compute_source_digest(document.text))][:5]
        others = [document for document in rest if document not in bad]
        rows = []
        for name, corrupt in {"Right labels": lambda document: document, **CORRUPTIONS}.items():
            with open_annotator(order, self.pretrained) as annotator:
                annotator.finish_documents([*good, *map(corrupt, bad)])
                screened_out = {name.removesuffix(".txt") for name in annotator.run_round().screened_out}
                caught = sum(document.name in screened_out for document in bad)
                gains = (
                    self.compute_gain(annotator.get_current_models(), others, type)
                    for type in (CITATION, PATENT_CITATION)
                )
                rows.append([name, caught, len(screened_out) - caught, *gains])
        columns = ["The batch", "Of it left out", "Good ones left out", CITATION, PATENT_CITATION]
        print_table("Six good patents and a batch of eight, three of them test documents: points of F1", columns, rows)

    def measure_big_round(self) -> None:
        """Run a big round in a separate process, to measure its peak memory."""
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(run_big_round, self.data, self.pretrained).result()
        print_table("A big round", ["Figure", "Value"], figures.items())

    def run_round(self, annotator: Annotator, finished: Sequence[GoldDocument]) -> bool:
        """Finish the documents `finished`, run a round, and return whether it promoted a model."""
        annotator.finish_documents(finished)
        result = annotator.run_round()
        print_message(result.summary)
        return bool(result.round and result.round.promoted)


def run_big_round(data: Path, pretrained: Path) -> dict[str, object]:
    patents, abstracts = read_corpus(data, "patents"), read_corpus(data, "abstracts")
    # The corpus has too few abstracts, so some are repeated with a last line that makes them distinct.
    copies = [
        replace(document, name=f"{document.name} again", text=f"{document.text}\nSecond printing.\n")
        for document in abstracts
    ]
    finished = [*patents[:200], *(abstracts + copies)[:200]]
    with open_annotator([*finished, *patents[200:]], pretrained) as annotator:
        annotator.finish_documents(finished)
        started, initial_cpu = time.monotonic(), time.process_time()
        result = annotator.run_round()
    print_message(result.summary)
    uncited = {f"{document.name}.txt" for document in patents[:200] if not document.annotations.get_spans(CITATION)}
    return {
        "Seconds": round(time.monotonic() - started),
        "CPU seconds": round(time.process_time() - initial_cpu),
        "Peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
        "Documents left out": len(result.screened_out),
        "Patents with no Citation": len(uncited),
        "Of those left out": len(uncited & result.screened_out.keys()),
    }


PARTS = {
    "field": Benchmark.measure_new_domain,
    "scratch": Benchmark.compare_from_scratch,
    "conventions": Benchmark.measure_conventions,
    "deleted": Benchmark.measure_rejections,
    "wrong": Benchmark.measure_screening,
    "big": Benchmark.measure_big_round,
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--pretrained", type=click.Path(file_okay=False, path_type=Path), help="Directory of the pretrained models."
)
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run just these parts.")
@click.option("--seeds", type=click.IntRange(1), default=4, help="How many orders of the patents to try.")
def main(data: Path, pretrained: Path | None, only: tuple[str, ...], seeds: int) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        pretrained = pretrained or Path(temporary_directory)
        ensure_pretrained(data, pretrained)
        benchmark = Benchmark(data, pretrained, seeds)
        for part in only or PARTS:
            PARTS[part](benchmark)


if __name__ == "__main__":
    main()
