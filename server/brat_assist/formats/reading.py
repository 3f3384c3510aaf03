"""Reading the records of any input file. The format is detected from the content, and memory is bounded."""

import io
import os
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from brat_assist.decoding import detect_encoding
from brat_assist.errors import UnsupportedInputError
from brat_assist.file_status import exists, is_dir, is_file
from brat_assist.formats import archives
from brat_assist.formats.detection import FileSample, detect_format, reject_binary_formats
from brat_assist.formats.labels.standoff import ANNOTATION_SUFFIXES, count_standoff_labels, read_standoff_file
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.records import ReadResult, SkippedInput, SourceRecord, UnparsedRecord, ensure_parsed
from brat_assist.standoff.files import walk_directory
from brat_assist.standoff.gold.manifest import MANIFEST_FILE_NAME

DIRECTORY_SYMLINK_MESSAGE = "it is a link to a directory, which is not followed. Use that directory itself"
_HEAD_BYTES = 1 << 20
# The files that accompany a corpus, including one that `export` wrote.
_CORPUS_CONFIGURATION = re.compile(r"(manifest\.json|\.conf|assist\.toml)$")
_CORPUS_DOCUMENTATION = re.compile(r"(^|/)((README|LICEN[SC]E)[^/]*|hidden_guidelines/.*)$")
_MAX_BUFFERED_ARTICLES = 30_000  # the maximum in one PubMed file


def expand_paths(paths: Iterable[Path | str] | Path | str) -> Iterator[Path]:
    """Yield the files in `paths`, expanding directories recursively.

    Symbolic links to directories are yielded too, so that `read_file` reports them as skipped.
    """
    for path in map(Path, [paths] if isinstance(paths, Path | str) else paths):
        if is_dir(path):
            links: list[Path] = []
            for directory, names in walk_directory(path, on_symlink=links.append):
                yield from (directory / name for name in names)
            yield from links
        else:
            yield path


def read_file(path: Path, options: ReadOptions, display_name: str | None = None) -> Iterator[ReadResult]:
    """Yield the records of `path`, and a `SkippedInput` for each error. `display_name` replaces the path in both."""
    yield from map(ensure_parsed, read_file_deferred(path, options, display_name))


def read_file_deferred(
    path: Path, options: ReadOptions, display_name: str | None = None
) -> Iterator[ReadResult | UnparsedRecord]:
    """Yield the items of `read_file`, but leave the expensive parsing of XML records to the caller."""
    return _select_latest_versions(_read_path(path, display_name or str(path), options))


def _read_path(path: Path, location: str, options: ReadOptions) -> Iterator[ReadResult | UnparsedRecord]:
    try:
        if is_dir(path):
            raise UnsupportedInputError(DIRECTORY_SYMLINK_MESSAGE)
        if exists(path) and not is_file(path):
            raise UnsupportedInputError("it is not a regular file")
        archives.check_limits(path)
        with path.open("rb", buffering=0) as raw_stream:
            yield from _read_stream(raw_stream, location, options, archives.ExpansionLimit(path.stat().st_size), 0)
    except (UnsupportedInputError, UnicodeError) as error:
        yield SkippedInput(location, str(error))
    except OSError as error:
        if archives.is_disk_full_error(error):
            raise
        yield SkippedInput(location, f"it cannot be read ({error.strerror or error})")


def _read_stream(
    raw_stream: io.RawIOBase, location: str, options: ReadOptions, expansion_limit: archives.ExpansionLimit, depth: int
) -> Iterator[ReadResult | UnparsedRecord]:
    with io.BufferedReader(raw_stream, _HEAD_BYTES) as stream:
        head = stream.peek(_HEAD_BYTES)
        if not archives.is_archive(head):
            yield from _read_text(stream, head, location, options)
            return
        for name, member in archives.iter_members(stream, head, expansion_limit, depth):
            member_location = f"{location}/{name}" if name else location
            try:
                yield from _read_stream(member, member_location, options, expansion_limit, depth + 1)
            except archives.ArchiveError:
                raise
            except (UnsupportedInputError, UnicodeError) as error:
                yield SkippedInput(member_location, str(error))


def _read_text(
    stream: BinaryIO, head: bytes, location: str, options: ReadOptions
) -> Iterator[ReadResult | UnparsedRecord]:
    reject_binary_formats(head)
    encoding = detect_encoding(head)
    text_encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    sample = FileSample.from_head(head.decode(text_encoding, "ignore"), location, options)
    if sample.has_suffix(*ANNOTATION_SUFFIXES):
        file = read_standoff_file(stream, encoding, location)
        yield file if options.label_mode else count_standoff_labels(file)
    elif _is_corpus_metadata(location, options):
        return
    elif (format := detect_format(sample)).has_labels or not options.label_mode:
        with io.TextIOWrapper(stream, text_encoding, "surrogateescape") as text:
            yield from format.read(text, sample)
    elif sample.has_suffix("txt"):
        yield read_standoff_file(stream, encoding, location)
    else:
        raise UnsupportedInputError(f"it is {format.name}, which holds no labels. Import it without --labels")


def _is_corpus_metadata(location: str, options: ReadOptions) -> bool:
    if _CORPUS_DOCUMENTATION.search(location):
        return bool(options.label_mode) or os.path.lexists(Path(location).with_name(MANIFEST_FILE_NAME))
    return bool(_CORPUS_CONFIGURATION.search(location))


def _select_latest_versions(items: Iterable[ReadResult | UnparsedRecord]) -> Iterator[ReadResult | UnparsedRecord]:
    """Keep only the latest version of a record that occurs repeatedly in one file, as in PubMed's updates.

    Unlike `RevisionIndex`, which compares files, this needs no second pass over the input.
    """
    pending: OrderedDict[object, ReadResult | UnparsedRecord] = OrderedDict()
    for position, item in enumerate(items):
        if isinstance(item, SourceRecord) and item.version is not None:
            previous = pending.get(item.external_id)
            if not isinstance(previous, SourceRecord) or item.version >= (previous.version or 0):
                pending[item.external_id] = item
        elif isinstance(item, SkippedInput) and pending:
            pending[position] = item
        else:
            yield from pending.values()
            pending.clear()
            yield item
        if len(pending) > _MAX_BUFFERED_ARTICLES:
            yield pending.popitem(last=False)[1]
    yield from pending.values()
