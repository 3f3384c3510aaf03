"""Turns a collection's gold into the records of an export, and describes each for the manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from brat_assist.adjudication.pairs import find_pairs_by_text, is_adjudicated
from brat_assist.collection.database.effort import list_editors
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.file_names import generate_numbered_names, sanitize_file_name
from brat_assist.collection.sources import GoldPart, SourceDocuments, SourceIndex
from brat_assist.formats.writers.record import ExportPart, ExportRecord, join_parts, link_across_parts
from brat_assist.reports.export_configuration import choose_type_names, get_renaming
from brat_assist.standoff.alignment import realign_annotations
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import DocumentFiles, LabelOrigin, infer_label_origin
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.rendering import parse_probability
from brat_assist.standoff.type_names import TypeNames


@dataclass(frozen=True)
class SelectedRecord:
    """An export record, with the source and the documents that it was built from."""

    record: ExportRecord
    source: SourceDocuments
    gold_parts: Sequence[GoldPart]


def select_records(
    collection: Collection, sources: SourceIndex, *, with_suggestions: bool, whole_sources: bool
) -> list[SelectedRecord]:
    """Return a record for each run of consecutive finished parts, or with `whole_sources` for each source.

    As in a round, a part that occurs in both a training source and a test source goes only into the test split.
    """
    taken_names: set[str] = set()

    def reserve_name(stem: str) -> str:
        name = next(name for name in generate_numbered_names(stem) if name.casefold() not in taken_names)
        taken_names.add(name.casefold())
        return name

    # Every source reserves a name, so that no name depends on which other sources are finished.
    named_sources = [
        (reserve_name(sanitize_file_name(source.name, max_length=200)), source) for _, source in sources.entries
    ]
    groups = [(name, source, sources.take_finished_parts(source), True) for name, source in named_sources]
    if with_suggestions:
        groups += [(name, source, sources.read_unfinished_parts(source), False) for name, source in named_sources]
    all_gold_parts = [gold_part for _, _, gold_parts, _ in groups for gold_part in gold_parts]
    test_sources = sources.find_test_sources(all_gold_parts)
    test_words = {
        gold_part.record.files.words_digest
        for gold_part in all_gold_parts
        if gold_part.record.source_digest in test_sources
    }
    documents = [copy.files for gold_part in all_gold_parts for copy in gold_part.records]
    type_names = choose_type_names(documents, collection.settings.types)

    selected = []
    for name, source, gold_parts, is_finished in sorted(groups, key=lambda group: group[1].name):
        if not whole_sources and gold_parts and gold_parts[0].record.source_digest not in test_sources:
            gold_parts = [
                gold_part for gold_part in gold_parts if gold_part.record.files.words_digest not in test_words
            ]
        runs = [gold_parts] if whole_sources and gold_parts else _split_into_runs(gold_parts)
        for index, run in enumerate(runs):
            parts = [_make_part(gold_part, type_names, is_finished) for gold_part in run]
            offset = 0 if whole_sources else run[0].start
            record = ExportRecord(
                reserve_name(f"{name}-{offset}") if index else name,
                name,
                offset,
                *join_parts(parts, offset),
                type_names=type_names,
                split="test" if run[0].record.source_digest in test_sources else "train",
                is_finished=is_finished,
                origin=LabelOrigin.get_most_biased(
                    infer_label_origin(copy.files) for gold_part in run for copy in gold_part.records
                ),
                date=next((part.source_metadata.date for part in source.parts.values()), ""),
                parts=parts,
                layers=frozenset.intersection(*(gold_part.layers for gold_part in run)),
                custom_types=frozenset.intersection(*(gold_part.custom_types for gold_part in run)),
                has_citation_chains=any(Layer.CITATION_CHAINS in gold_part.record.document.layers for gold_part in run),
            )
            if record.has_citation_chains and len(parts) > 1:
                record = link_across_parts(record)
            selected.append(SelectedRecord(record, source, run))
    return selected


def describe_record(collection: Collection, selected: SelectedRecord) -> dict[str, Any]:
    """Return a record's entry in the manifest."""
    record, gold_parts = selected.record, selected.gold_parts
    parts = [_describe_part(collection, gold_part, record.offset) for gold_part in gold_parts]
    metadata = next((part.source_metadata for part in selected.source.parts.values()), None)
    return {
        "name": record.name,
        "source": record.source,
        "offset": record.offset,
        "title": metadata.title if metadata else "",
        "date": metadata.date if metadata else "",
        "split": record.split,
        "status": record.status,
        "complete": len(gold_parts) == selected.source.part_count,
        **{key: sorted({value for part in parts for value in part[key]}) for key in ("layers", "annotators")},
        "blind": all(part["blind"] for part in parts),
        "origin": LabelOrigin.get_most_biased(copy.origin for gold_part in gold_parts for copy in gold_part.records),
        "parts": parts,
    }


def _describe_part(collection: Collection, gold_part: GoldPart, record_offset: int) -> dict[str, Any]:
    return {
        "document": gold_part.record.document.name,
        "copies": [copy.document.name for copy in gold_part.copies],
        "section": gold_part.section,
        "offset": gold_part.start,
        "start": gold_part.start - record_offset,
        "end": gold_part.start - record_offset + len(gold_part.record.document.text),
        "layers": sorted(gold_part.layers),
        "entity_types": sorted(gold_part.custom_types),
        "annotators": _find_annotators(collection, gold_part.record.files),
        "blind": infer_label_origin(gold_part.record.files) is LabelOrigin.BLIND,
    }


def _split_into_runs(gold_parts: Sequence[GoldPart]) -> Iterator[list[GoldPart]]:
    """Yield each run of `gold_parts` that are adjacent in their source."""
    run: list[GoldPart] = []
    for gold_part in gold_parts:
        if run and run[-1].start + len(run[-1].record.document.text) != gold_part.start:
            yield run
            run = []
        run.append(gold_part)
    if run:
        yield run


def _make_part(gold_part: GoldPart, type_names: TypeNames, is_finished: bool) -> ExportPart:
    files = gold_part.record.files
    annotations = _rename_types(files.parsed.annotations, files, type_names)
    if gold_part.copies:
        # Duplicates may complement each other: one was annotated for other layers, or has notes.
        versions = {
            _rename_types(
                realign_annotations(copy.files.annotations, copy.files.text, files.text), copy.files, type_names
            )
            for copy in gold_part.records
        }
        if len(versions) > 1:
            annotations = DocumentAnnotations.from_parts(list(versions)).normalize(files.text)
    renaming, confidences, probabilities = get_renaming(files.settings.types, type_names), {}, {}
    for span, confidence in files.parsed.confidences.items():
        if not is_finished and isinstance(span, Span):
            renamed = replace(span, type=renaming.get(span.type, span.type))
            confidences[renamed] = confidence
            if (probability := parse_probability(files.parsed.details[span])) is not None:
                probabilities[renamed] = probability
    return ExportPart(gold_part.start, gold_part.section, files.text, annotations, confidences, probabilities)


def _rename_types(annotations: DocumentAnnotations, files: DocumentFiles, type_names: TypeNames) -> DocumentAnnotations:
    renaming = get_renaming(files.settings.types, type_names)
    return annotations.rename_types(lambda type: renaming.get(type, type)) if renaming else annotations


def _find_annotators(collection: Collection, document: DocumentFiles) -> list[str]:
    """Return the users who edited `document`, and those whose copies were adjudicated into it."""
    pairs = find_pairs_by_text(collection, compute_digest(document.text)) if is_adjudicated(document) else []
    users = {user for pair in pairs if pair.name == document.name for user in pair.users}
    return sorted(users.union(list_editors(collection.ledger, document.name)))
