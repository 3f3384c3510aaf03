"""JSON Lines, such as arXiv's metadata, and JSON: an array of records, or an API response that wraps them."""

import json
import pickle
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import TextIO

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.labels.json_labels import count_labels, read_labelled_record
from brat_assist.formats.readers.fields import TEXT_FIELD_HINT, MissingTextFieldError, ReadOptions
from brat_assist.formats.readers.json_traversal import (
    JsonObject,
    extract_metadata_value,
    extract_texts,
    find_records,
    flatten_record,
    iter_string_paths,
)
from brat_assist.formats.readers.lines import OversizedLine, read_lines
from brat_assist.formats.readers.locations import format_location, make_default_name
from brat_assist.formats.records import (
    RECORD_TOO_LONG_MESSAGE,
    LabelMode,
    ReadResult,
    SkippedInput,
    SourceRecord,
    read_within_limit,
)

_WHITESPACE = re.compile(r"[\s\ufeff]*")
_MAX_SPOOL_MEMORY_BYTES = 1 << 20


class _RecordWithoutTextField(SkippedInput):
    """A record that has an id, title or date, but no text field."""


def is_json_lines(head: str) -> bool:
    """Return whether `head` starts JSON Lines, and not an array or an object that spans several lines."""
    first_line, _, rest = head.partition("\n")
    is_complete_object = first_line.rstrip(" \t,").endswith("}") and not re.match(r'\s*["\]}]', rest)
    if not first_line.startswith("{"):
        return not first_line.startswith("[")
    return is_complete_object or not rest or (rest.lstrip().startswith('{"') and "[" not in first_line)


def read_json_lines(stream: TextIO, location: str, options: ReadOptions) -> Iterator[ReadResult]:
    return _reclassify_missing_text(_iter_line_records(stream, location, options))


def read_json(stream: TextIO, location: str, options: ReadOptions) -> Iterator[ReadResult]:
    """Read the records of a JSON file. It is parsed whole, so `MAX_RECORD_LENGTH` applies to the file."""
    content = read_within_limit(stream, "JSON; save it as JSON Lines")
    try:
        records = [record for value in _iter_json_values(content) for record in find_records(value, options)]
    except (ValueError, RecursionError) as error:
        raise UnsupportedInputError(
            f"it is neither JSON nor JSON Lines with one object on each line ({error})"
        ) from error
    if not records:
        raise UnsupportedInputError("it holds no record")
    return _reclassify_missing_text(
        item
        for number, (value, record_options) in enumerate(records, 1)
        for item in _read_object(
            value, record_options, format_location(location, number, "record"), make_default_name(location, number)
        )
    )


def _iter_json_values(content: str) -> Iterator[object]:
    """Yield each top-level value in `content`, which may be several concatenated pages of results."""
    decoder, position = json.JSONDecoder(), 0
    while (space := _WHITESPACE.match(content, position)) and space.end() < len(content):
        value, position = decoder.raw_decode(content, space.end())
        yield value


def _iter_line_records(stream: TextIO, location: str, options: ReadOptions) -> Iterator[ReadResult]:
    for line_number, line in enumerate(read_lines(stream), 1):
        line_location, name = format_location(location, line_number), make_default_name(location, line_number)
        if isinstance(line, OversizedLine):
            yield SkippedInput(line_location, RECORD_TOO_LONG_MESSAGE)
        elif line := line.strip().lstrip("\ufeff"):
            try:
                value = json.loads(line.removesuffix(","))
                records = list(find_records(value, options)) or [(None, options)]
            except (ValueError, RecursionError) as error:
                yield SkippedInput(line_location, f"it is not valid JSON ({error})")
                continue
            for number, (record, record_options) in enumerate(records, 1):
                if record is value or record is None:
                    yield from _read_object(record, record_options, line_location, name)
                else:
                    record_location = format_location(line_location, number, "record")
                    yield from _read_object(record, record_options, record_location, f"{name}-{number}")


def _read_object(value: object, options: ReadOptions, location: str, default_name: str) -> list[ReadResult]:
    if not isinstance(value, dict):
        return [SkippedInput(location, "it holds no JSON object with a record")]
    metadata = {}
    try:
        row = flatten_record(value, options)
        if isinstance(row.get("data"), str) and not any(map(options.is_text_field, row)):
            row["text"] = row["data"]  # as some versions of doccano call it
        metadata = {
            field: extract_metadata_value(field_value)
            for field, field_value in row.items()
            if options.is_metadata_field(field)
        }
        kind_by_field = options.select_text_fields(row, iter_string_paths(value))
        texts = [(kind, text) for field, kind in kind_by_field.items() for text in extract_texts(row[field], field)]
        if options.label_mode:
            return _read_labels(
                value, [text for _, text in texts], default_name, options.get_id(metadata), options.label_mode
            )
        item = options.build_record(texts, metadata, location, default_name)
        return [replace(item, ignored_label_count=label_count) if (label_count := count_labels(value)) else item]
    except UnsupportedInputError as error:
        if metadata and isinstance(error, MissingTextFieldError):
            return [_RecordWithoutTextField(location, str(error))]
        return [SkippedInput(location, str(error))]
    except RecursionError:
        return [SkippedInput(location, "it is nested too deeply")]


def _read_labels(
    value: JsonObject, texts: list[str], name: str, external_id: str, label_mode: LabelMode
) -> list[ReadResult]:
    if len(texts) != 1:
        raise UnsupportedInputError(f"it has several texts. Name the labelled one {TEXT_FIELD_HINT}")
    try:
        return list(read_labelled_record(value, texts[0], name, external_id, label_mode))
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
        raise UnsupportedInputError(f"its labels are malformed ({error!r})") from error


def _reclassify_missing_text(items: Iterator[ReadResult]) -> Iterator[ReadResult]:
    """Yield `items`, marking a missing text field as benign if any record has text. Lens omits empty fields.

    The items before the first record with text are spooled, so that memory does not grow with their number.
    """
    with SpooledTemporaryFile(_MAX_SPOOL_MEMORY_BYTES) as spool:
        spooled_count, has_text = 0, False
        for item in items:
            if isinstance(item, SourceRecord):
                items, has_text = chain([item], items), True
                break
            pickle.dump(item, spool)
            spooled_count += 1
        spool.seek(0)
        for item in chain((pickle.load(spool) for _ in range(spooled_count)), items):
            if has_text and isinstance(item, _RecordWithoutTextField):
                item = SkippedInput(item.location, "it has no text", is_benign=True)
            yield item
