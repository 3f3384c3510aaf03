"""Exports a collection's finished documents as a corpus."""

import codecs
import hashlib
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from brat_assist import shipped
from brat_assist.collection.database.log_ingestion import ingest_all_logs
from brat_assist.collection.disk.digests import hash_files
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.guidelines import find_custom_guidelines
from brat_assist.collection.sources import SourceIndex
from brat_assist.errors import AssistError
from brat_assist.file_status import exists, is_dir
from brat_assist.formats.writers import OUTPUT_FORMATS, OutputFormat
from brat_assist.formats.writers.record import ExportRecord, count_annotations
from brat_assist.reports.dataset_card import CARD_FILE_NAME, ExportCounts, render_dataset_card
from brat_assist.reports.export_configuration import build_configuration
from brat_assist.reports.export_records import SelectedRecord, describe_record, select_records
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.gold import LabelOrigin, get_first_id
from brat_assist.standoff.gold.manifest import MANIFEST_FILE_NAME
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.serialization import serialize_annotations
from brat_assist.standoff.type_names import TypeNames

FORMATS = ("brat", *OUTPUT_FORMATS)


@dataclass
class ExportResult:
    sources: list[dict[str, Any]] = field(default_factory=list)  # the manifest's entry for each record
    unfinished_count: int = 0  # documents left out as unfinished
    exclusion_reasons: dict[str, str] = field(default_factory=dict)  # by name of the excluded document
    losses: Counter[str] = field(default_factory=Counter)  # annotations that the format cannot represent
    counts: ExportCounts = field(default_factory=ExportCounts)

    @property
    def skipped(self) -> list[str]:
        return [f"{name}: {reason}" for name, reason in self.exclusion_reasons.items()]

    @property
    def partial_source_count(self) -> int:
        """The number of sources that are exported as gold only in part."""
        return len(
            {entry["source"] for entry in self.sources if not entry["complete"] and entry["status"] == "finished"}
        )


def export(
    collection: Collection, format: str, out: Path | str, *, suggestions: bool = False, csv_bom: bool = False
) -> ExportResult:
    """Write a collection's finished documents as a corpus, with a manifest and, in a directory, a dataset card.

    `out` is a directory, or one file if it has the format's suffix. It is replaced only if it is an earlier export.
    With `csv_bom`, a CSV file begins with the byte order mark by which Excel recognizes UTF-8.
    """
    if format not in FORMATS:
        raise AssistError(f"{format!r} is not a format. The formats are {', '.join(FORMATS)}.")
    out, file_format = Path(out).resolve(), OUTPUT_FORMATS.get(format)
    is_one_file = file_format is not None and out.suffix == file_format.suffix
    manifest_path = out.with_name(f"{out.name}.{MANIFEST_FILE_NAME}") if is_one_file else out / MANIFEST_FILE_NAME
    if out.is_relative_to(collection.root) or collection.root.is_relative_to(out):
        raise AssistError(f"--out {out} must not be inside or contain the collection {collection.root}.")
    # Earlier versions named a file's manifest without the file's suffix.
    earlier_count = _count_existing_records(
        out, manifest_path if exists(manifest_path) else out.with_suffix(f".{MANIFEST_FILE_NAME}")
    )
    if is_one_file and suggestions and file_format and not file_format.has_status:
        raise AssistError(f"One {format} file cannot mark suggestions as such. Set --out to a directory.")

    result, selected = _prepare_export(collection, file_format, suggestions)
    if earlier_count and not selected:
        causes = "".join(f"\n{cause}" for cause in result.skipped[:5])
        raise AssistError(f"No document can be exported, so the earlier export in {out} is kept.{causes}")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as temporary_directory:
        staging = Path(temporary_directory) / "new"
        staging.mkdir()
        if file_format:
            prefix = codecs.BOM_UTF8 if csv_bom and format == "csv" else b""
            _write_files(selected, file_format, staging, out.name if is_one_file else None, prefix, result)
        else:
            _write_brat(collection, selected, staging, result)
        if not is_one_file:
            card = render_dataset_card(
                collection, format, result.counts, result.losses, result.unfinished_count, len(result.exclusion_reasons)
            )
            (staging / CARD_FILE_NAME).write_text(card, encoding="utf-8")
        fields = {
            "format": 1,
            "checksum": _compute_checksum(staging / out.name if is_one_file else staging),
            "not_held": result.losses,
            "left_out": result.exclusion_reasons,
            "sources": result.sources,
        }
        (staging / manifest_path.name).write_text(json.dumps(fields, indent=1))
        if is_one_file:
            for path in staging.iterdir():
                path.replace(out.with_name(path.name))
        else:
            if exists(out):
                out.rename(Path(temporary_directory) / "old")
            staging.rename(out)
    return result


def _count_existing_records(output_path: Path, manifest_path: Path) -> int:
    """Return the number of records in the export at `output_path`. Raise if it is not an unchanged export.

    Users may have continued annotating in an exported corpus, or added their own files to it.
    """
    if not exists(output_path) or (is_dir(output_path) and not any(output_path.iterdir())):
        return 0
    with suppress(OSError, ValueError, KeyError, TypeError):
        fields = json.loads(manifest_path.read_bytes())
        if fields["checksum"] == _compute_checksum(output_path):
            return len(fields["sources"])
    raise AssistError(f"{output_path} exists, and is not an unchanged earlier export. Choose another --out.")


def _compute_checksum(output_path: Path) -> str:
    digests = (
        hash_files(output_path) if is_dir(output_path) else {"": hashlib.sha256(output_path.read_bytes()).hexdigest()}
    )
    return compute_digest(ascii([(name, digest) for name, digest in digests.items() if name != MANIFEST_FILE_NAME]))


def _prepare_export(
    collection: Collection, file_format: OutputFormat | None, with_suggestions: bool
) -> tuple[ExportResult, list[SelectedRecord]]:
    ingest_all_logs(collection)
    corpus = GoldReader(collection)
    sources = SourceIndex(collection, corpus)
    whole_sources = file_format is not None and file_format.preserves_source_offsets
    selected = select_records(collection, sources, with_suggestions=with_suggestions, whole_sources=whole_sources)
    suggested_count = sum(len(selection.gold_parts) for selection in selected if not selection.record.is_finished)
    result = ExportResult(
        sources=[describe_record(collection, selection) for selection in selected],
        unfinished_count=len(corpus.unfinished_documents) - suggested_count,
        exclusion_reasons=dict(sorted(sources.exclusion_reasons.items())),
    )
    for part in (part for selection in selected for part in selection.gold_parts):
        result.losses.update("lines that brat cannot edit" for _ in part.record.files.parsed.unsupported_lines)
    return result, selected


def _write_files(
    selected: list[SelectedRecord],
    file_format: OutputFormat,
    directory: Path,
    file_name: str | None,
    prefix: bytes,
    result: ExportResult,
) -> None:
    """Write all records to `file_name`, or with None each group to a file of its own. A file begins with `prefix`."""

    def reduce_records(group: list[SelectedRecord]) -> Iterator[ExportRecord]:
        for selection in group:
            record = replace(selection.record, annotations=file_format.select_annotations(selection.record))
            all_counts = count_annotations(selection.record.annotations)
            result.losses += all_counts - count_annotations(record.annotations)
            result.losses += _count_approximations(record, file_format)
            result.counts.add_record(record, selection.gold_parts)
            yield record

    groups: dict[str, list[SelectedRecord]] = {file_name: []} if file_name else {}
    for selection in selected:
        groups.setdefault(file_name or selection.record.output_name + file_format.suffix, []).append(selection)
    for name, group in groups.items():
        with (directory / name).open("wb") as file:
            file.write(prefix)
            file.writelines(file_format.encode_records(reduce_records(group)))


def _count_approximations(record: ExportRecord, file_format: OutputFormat) -> Counter[str]:
    """Count the span gaps and boundaries that `file_format` cannot represent exactly."""
    counts = Counter[str]()
    if file_format.has_fragments:
        return counts
    for span in record.annotations.spans:
        span = span.normalize(record.text)
        counts["gaps inside spans"] += len(span.gaps)
        if file_format.is_token_based:
            offsets, indexes = record.tokens.offsets, record.tokens.get_range(span.start, span.end)
            start, end = offsets[indexes[0]][0], offsets[indexes[-1]][1]
            counts["span boundaries inside tokens"] += (start < span.start) + (end > span.end)
    return counts


def _copy_guidelines(collection: Collection, output_directory: Path) -> None:
    builtin_files = {path.name: path for path in shipped.GUIDELINES.iterdir()}
    for name, path in (find_custom_guidelines(collection.root) or builtin_files).items():
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, output_directory / name)


def _write_brat(collection: Collection, selected: list[SelectedRecord], directory: Path, result: ExportResult) -> None:
    names_by_directory: dict[Path, TypeNames] = {}
    for selection in selected:
        record = selection.record
        first_id = get_first_id(is_assisted=record.origin is LabelOrigin.ASSISTED)
        lines, _ = serialize_annotations(record.annotations, record.text, record.type_names, first_id)
        group_directory = directory / record.output_name
        group_directory.mkdir(exist_ok=True)
        (group_directory / f"{record.name}.txt").write_bytes(record.text.encode())
        (group_directory / f"{record.name}.ann").write_bytes(str(AnnFile.from_annotations(lines)).encode())
        result.counts.add_record(record, selection.gold_parts)
        for files in (copy.files for part in selection.gold_parts for copy in part.records):
            names_by_directory[collection.root / files.directory] = files.settings.types
    if selected:
        documents = [selection.record.annotations for selection in selected]
        for name, conf in build_configuration(names_by_directory, selected[0].record.type_names, documents).items():
            (directory / name).write_bytes(conf.text.encode())
    _copy_guidelines(collection, directory / "hidden_guidelines")
