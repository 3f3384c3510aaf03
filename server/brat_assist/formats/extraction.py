"""Extracting the citation table from input files, without a collection."""

import hashlib
import itertools
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from brat_assist.atomic import write_atomically
from brat_assist.errors import AssistError
from brat_assist.file_status import exists, is_dir, is_file
from brat_assist.formats.citation_table import CITATION_COLUMNS, CitationRow, CitingSource, build_suggestion_rows
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.reading import expand_paths, read_file_deferred
from brat_assist.formats.records import ReadResult, SkippedInput, SourceRecord, UnparsedRecord, ensure_parsed
from brat_assist.formats.revisions import RevisionIndex
from brat_assist.formats.table_file import TableFile
from brat_assist.locks import LockHeldError, hold_lock
from brat_assist.pipeline.executors import bind_constant, map_in_order, open_executor
from brat_assist.pipeline.portable import PortableModel
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.shipped import PRETRAINED_MODELS

log = logging.getLogger(__name__)

_BATCH_CHARACTERS = 1_000_000  # large enough that the cost of sending a batch to a worker is negligible
_ITEM_OVERHEAD_CHARACTERS = 1000


@dataclass
class ExtractionProgress:
    """The counts of an extraction so far, and the checkpoint from which it can resume."""

    inputs: str  # the digest of the files, options and models
    file: int = 0  # the index of the current file
    items: int = 0  # the number of items processed in that file
    size: int = 0  # bytes written to the citation table
    sources_size: int = 0  # bytes written to the source table
    sources: int = 0
    citations: int = 0  # rows, so each patent of a list counts
    skipped: list[str] = field(default_factory=list)
    without_text: int = 0


class SourceRow(NamedTuple):
    source: str  # the unique name, as in the citation table
    id: str  # the record's id, which need not be unique
    title: str
    source_date: str
    file: str
    characters: int
    citations: int


@dataclass(frozen=True)
class _ExtractionBatch:
    file_index: int
    processed_item_count: int
    items: list[tuple[str, ReadResult | UnparsedRecord]]  # each with the path of its file


@dataclass(frozen=True)
class _BatchResult:
    file_index: int
    processed_item_count: int
    sources: list[tuple[SourceRow, list[CitationRow]]]
    skipped: list[SkippedInput]


class _SourceNameAllocator:
    """Allocates a unique name to each source: its id, with the suffix _2, _3 and so on for repeats."""

    def __init__(self, used_names: Iterator[str]) -> None:
        self._last_suffix_by_name = dict.fromkeys(map(_normalize_source_name, used_names), 1)

    def allocate_name(self, source_id: str) -> str:
        name, key = source_id, _normalize_source_name(source_id)
        while _normalize_source_name(name) in self._last_suffix_by_name:
            self._last_suffix_by_name[key] += 1
            name = f"{source_id}_{self._last_suffix_by_name[key]}"
        self._last_suffix_by_name[_normalize_source_name(name)] = 1
        return name


def _normalize_source_name(name: str) -> str:
    """Return the comparison key of `name`, ignoring the apostrophe and escapes that writing it may add."""
    return name.lstrip("'").encode(errors="backslashreplace").decode()


def get_sources_path(table_path: Path) -> Path:
    """Return the path of the source table, such as citations.sources.csv for citations.csv."""
    return table_path.with_name(f"{table_path.stem}.sources{table_path.suffix}")


def extract(
    paths: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    options: ReadOptions = ReadOptions(),
    jobs: int = 1,
    scheduler: str | None = None,
    models: Path | str = PRETRAINED_MODELS,
    gazetteers: Path | None = None,
) -> Iterator[ExtractionProgress]:
    """Write the citation table of `paths` to `out`, and the source table beside it, yielding progress.

    The work is done during iteration. Both tables are CSV, or JSON Lines if `out` ends in .jsonl, and appear only
    when complete. After an interruption, the same call resumes.
    """
    out = Path(out)
    citation_table = TableFile(out, CITATION_COLUMNS)
    source_table = TableFile(get_sources_path(out), SourceRow._fields)
    checkpoint_path, lock_path = (out.with_name(f".{out.name}.{suffix}") for suffix in ("progress", "lock"))
    files = list(expand_paths(paths))
    for target in (citation_table.path, source_table.path):
        if is_dir(target):
            raise AssistError(f"{target} is a directory. Set --out to the path of a CSV file.")
        if target.resolve() in (path.resolve() for path in files):
            raise AssistError(f"{target} is one of the input files. Choose another --out.")
    source_table.check_replaceable()
    model = PortableModel.read(Path(models), gazetteers)
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with hold_lock(lock_path, wait=False), open_executor(jobs, scheduler) as (executor, parallelism):
            progress = _load_checkpoint(
                checkpoint_path, citation_table, source_table, _compute_input_digest(files, options, model)
            )
            progress.size = citation_table.truncate_to_size(progress.size)
            progress.sources_size = source_table.truncate_to_size(progress.sources_size)
            name_allocator = _SourceNameAllocator(source_table.read_column("source"))
            yield progress
            batches = _iter_batches(files, options, progress.file, progress.items)
            for batch_result in map_in_order(
                executor, bind_constant(executor, _find_citations, model), batches, parallelism
            ):
                sources, rows = _assign_source_names(batch_result, name_allocator)
                progress.size += citation_table.append(rows)
                progress.sources_size += source_table.append(sources)
                _update_progress(progress, batch_result)
                with write_atomically(checkpoint_path, under_lock=True) as temporary_path:
                    temporary_path.write_text(json.dumps(asdict(progress)))
                yield progress
            # A mistyped input path must not overwrite the table of an earlier run.
            has_failed = not progress.sources and bool(progress.skipped) and exists(out)
            for table in (source_table, citation_table):
                if has_failed:
                    table.discard()
                else:
                    table.publish()
            checkpoint_path.unlink(missing_ok=True)
            lock_path.unlink(missing_ok=True)
            if has_failed:
                raise AssistError(f"No source could be read, so {out} is unchanged. {progress.skipped[0]}")
    except LockHeldError:
        raise AssistError(f"Another extract process is writing {out}.") from None


def _find_citations(model: PortableModel, batch: _ExtractionBatch) -> _BatchResult:
    models, sources, skipped = model.load(), [], []
    for path, unparsed in batch.items:
        if isinstance(item := ensure_parsed(unparsed), SkippedInput):
            skipped.append(item)
            continue
        source = _to_citing_source(item)
        rows = build_suggestion_rows(source, models.suggest(source.text, CITATION_SPEC.layers))
        sources.append(
            (SourceRow(item.name, item.name, item.title, item.date, path, len(source.text), len(rows)), rows)
        )
    return _BatchResult(batch.file_index, batch.processed_item_count, sources, skipped)


def _to_citing_source(record: SourceRecord) -> CitingSource:
    starts = itertools.accumulate((len(section.text) for section in record.sections), initial=0)
    sections = tuple(zip(starts, (section.kind for section in record.sections), strict=False))
    return CitingSource(record.name, record.text, record.date, sections)


def _assign_source_names(
    batch_result: _BatchResult, name_allocator: _SourceNameAllocator
) -> tuple[list[SourceRow], list[CitationRow]]:
    sources, citation_rows = [], []
    for source, rows in batch_result.sources:
        name = name_allocator.allocate_name(source.id)
        sources.append(source._replace(source=name))
        citation_rows += rows if name == source.id else [row._replace(source=name) for row in rows]
    return sources, citation_rows


def _iter_batches(
    files: Sequence[Path], options: ReadOptions, first_file_index: int, first_item_index: int
) -> Iterator[_ExtractionBatch]:
    """Yield the items of `files` in batches, from the given position on, omitting superseded versions."""
    items: list[tuple[str, ReadResult | UnparsedRecord]] = []
    batch_cost, revisions = 0, RevisionIndex(read_file_deferred(path, options) for path in files)
    for file_index, path in enumerate(files[first_file_index:], first_file_index):
        start_index = first_item_index if file_index == first_file_index else 0
        for item_index, item in itertools.islice(enumerate(read_file_deferred(path, options)), start_index, None):
            if revisions.is_superseded(item, file_index, item_index):
                continue
            items.append((str(path), item))
            batch_cost += _estimate_cost(item)
            if batch_cost >= _BATCH_CHARACTERS:
                yield _ExtractionBatch(file_index, item_index + 1, items)
                items, batch_cost = [], 0
    yield _ExtractionBatch(len(files), 0, items)


def _estimate_cost(item: ReadResult | UnparsedRecord) -> int:
    """Return the cost of processing `item`, in characters."""
    if isinstance(item, SourceRecord):
        return _ITEM_OVERHEAD_CHARACTERS + sum(len(section.text) for section in item.sections)
    return _ITEM_OVERHEAD_CHARACTERS + (item.size if isinstance(item, UnparsedRecord) else 0)


def _update_progress(progress: ExtractionProgress, batch_result: _BatchResult) -> None:
    progress.file, progress.items = batch_result.file_index, batch_result.processed_item_count
    progress.sources += len(batch_result.sources)
    progress.citations += sum(source.citations for source, _ in batch_result.sources)
    progress.skipped += [str(item) for item in batch_result.skipped if not item.is_benign]
    progress.without_text += sum(item.is_benign for item in batch_result.skipped)


def _compute_input_digest(files: Sequence[Path], options: ReadOptions, model: PortableModel) -> str:
    """Return a digest of all inputs of the table, including the pretrained model, which an upgrade replaces."""
    pretrained_paths = sorted(path for path in (PRETRAINED_MODELS / CITATION_SPEC.name).rglob("*") if is_file(path))
    file_states = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in files if exists(path)]
    pretrained_digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in pretrained_paths]
    return hashlib.sha256(
        ascii((file_states, len(files), options, model.digest, pretrained_digests, CITATION_COLUMNS)).encode()
    ).hexdigest()


def _load_checkpoint(
    checkpoint_path: Path, citation_table: TableFile, source_table: TableFile, input_digest: str
) -> ExtractionProgress:
    """Return the saved progress if it matches `input_digest` and the partial tables, or else empty progress."""
    if not exists(checkpoint_path):
        return ExtractionProgress(input_digest)
    try:
        progress = msgspec.convert(json.loads(checkpoint_path.read_bytes()), ExtractionProgress)
        if (
            progress.inputs == input_digest
            and citation_table.size >= progress.size
            and source_table.size >= progress.sources_size
        ):
            return progress
    except (OSError, ValueError) as error:
        log.warning("Cannot resume from the checkpoint %s (%s). Restarting the extraction.", checkpoint_path, error)
    return ExtractionProgress(input_digest)
