"""Finding the records and their text in nested JSON.

Only the nestings that known services use are searched. Any other could hold an author's biography or an
annotator's note under the key "text", so the user must select it with a dotted field name.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.readers.fields import ReadOptions, is_id_field, normalize_field_name

JsonObject = dict[str, Any]

# Lists of records, and objects that hold a record's own fields.
_RECORD_LIST_KEYS = frozenset(
    {"data", "results", "result", "records", "items", "hits", "patents", "papers", "documents", "docs"}
)
_FIELD_CONTAINER_KEYS = frozenset(
    {"data", "biblio", "content", "source", "fields", "attributes", "metadata", "message", "row", "record"}
    | {"document", "paper", "patent", "citingpaper", "citedpaper"}
)
# The keys under which the object of a section holds its text.
_SECTION_TEXT_KEYS = ("text", "claims", "claimtext", "paragraphs", "value", "content")


def find_records(value: object, options: ReadOptions) -> Iterator[tuple[object, ReadOptions]]:
    """Yield each record in `value`, with `options` whose dotted field names are relative to that record."""
    if isinstance(value, list):
        for element in value:
            yield from find_records(element, options)
    elif isinstance(value, dict) and (wrapped := _unwrap_records(value, options)):
        yield from find_records(*wrapped)
    else:
        yield value, options


def flatten_record(record: JsonObject, options: ReadOptions) -> JsonObject:
    """Return the fields of `record`, plus those in its known containers and the dotted ones in `options`."""
    row = dict(record)
    has_text = any(map(options.is_text_field, record))
    for key, container in record.items():
        if isinstance(container, dict) and normalize_field_name(key) in _FIELD_CONTAINER_KEYS:
            existing_names = set(map(normalize_field_name, row))
            new_names = (name for name in container if normalize_field_name(name) not in existing_names)
            row |= {name: container[name] for name in new_names if not (has_text and options.is_text_field(name))}
    for name in (options.text_field, options.id_field):
        if name and "." in name and (values := _resolve_path(record, name.split("."))):
            row = {
                key: value for key, value in row.items() if normalize_field_name(key) != normalize_field_name(name)
            } | {name: values}
    return row


def extract_texts(value: object, field_name: str) -> list[str]:
    """Return the text of a field, once for each language. Raise `UnsupportedInputError` if it is not text."""
    if isinstance(value, list) and value and all(map(_get_language, value)):
        return [_extract_text(translation, field_name) for translation in value]
    return [_extract_text(value, field_name)]


def extract_metadata_value(value: object) -> str:
    """Return an id, title or date as a string. From a list, use the English element or else the first."""
    if isinstance(value, list):
        english_elements = [element for element in value if _get_language(element) == "en"]
        return extract_metadata_value((english_elements or value)[0]) if value else ""
    if isinstance(value, dict):
        return extract_metadata_value(value.get("text"))
    return "" if value is None else str(value)


def iter_string_paths(value: object, path: str = "") -> Iterator[str]:
    """Yield the dotted path of each string in `value`."""
    if isinstance(value, str):
        yield path
    elif isinstance(value, list) and value:
        yield from iter_string_paths(value[0], path)
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from iter_string_paths(child, f"{path}.{key}" if path else key)


def _unwrap_records(value: JsonObject, options: ReadOptions) -> tuple[object, ReadOptions] | None:
    """Return the list of records that `value` wraps and their options, or None if it is a record itself."""
    object_lists = list(_find_object_lists(value, ()))
    # A wrapper may have a description, but has no text or abstract.
    string_keys = (key for key, child in value.items() if isinstance(child, str) and key != "description")
    if not object_lists or any(map(options.is_text_field, string_keys)):
        return None
    is_record = any(
        is_id_field(name) or (options.is_text_field(name) and "." not in name)
        for name in flatten_record(value, options)
    )
    candidates_by_rank: dict[tuple[bool, bool], list[tuple[object, ReadOptions]]] = {}
    for path, elements in object_lists:
        list_options = replace(
            options,
            text_field=_strip_path_prefix(options.text_field, path),
            id_field=_strip_path_prefix(options.id_field, path),
        )
        is_known_key = normalize_field_name(path[-1]) in _RECORD_LIST_KEYS
        is_section = ReadOptions().is_text_field(path[0])
        if is_known_key or not (is_record or is_section):
            rows = (flatten_record(element, list_options) for element in elements if isinstance(element, dict))
            has_text = any(list_options.is_text_field(name) for row in rows for name in row)
            if has_text or (is_known_key and not is_record):
                candidates_by_rank.setdefault((has_text, is_known_key), []).append((elements, list_options))
    if not candidates_by_rank:
        return None
    best = candidates_by_rank[max(candidates_by_rank)]
    return best[0] if len(best) == 1 else ([records for records, _ in best], options)


def _find_object_lists(value: JsonObject, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[object]]]:
    """Yield each list of objects in `value` or in its direct children, with its path."""
    for key, child in value.items():
        if isinstance(child, list):
            if any(isinstance(element, dict) for element in child[:10]):
                yield (*path, key), child
        elif isinstance(child, dict) and not path and not ReadOptions().is_text_field(key):
            yield from _find_object_lists(child, (key,))


def _strip_path_prefix(dotted_name: str | None, path: tuple[str, ...]) -> str | None:
    """Return `dotted_name` relative to `path`, or unchanged if it does not start with `path`."""
    segments = (dotted_name or "").split(".")
    prefix, remainder = segments[: len(path)], segments[len(path) :]
    has_prefix = list(map(normalize_field_name, prefix)) == list(map(normalize_field_name, path))
    return ".".join(remainder) if has_prefix and remainder else dotted_name


def _resolve_path(value: object, path_segments: list[str]) -> list[object]:
    """Return every value at `path_segments`. In a list, a number selects one element and a name applies to all."""
    if not path_segments:
        return [value]
    segment, *remainder = path_segments
    if isinstance(value, list):
        if segment.isdecimal() and len(segment) < 10:
            return _resolve_path(value[int(segment)], remainder) if int(segment) < len(value) else []
        return [result for element in value for result in _resolve_path(element, path_segments)]
    if isinstance(value, dict):
        for key, child in value.items():
            if normalize_field_name(key) == normalize_field_name(segment):
                return _resolve_path(child, remainder)
    return []


def _get_language(value: object) -> object:
    return isinstance(value, dict) and (value.get("lang") or value.get("language"))


def _extract_text(value: object, field_name: str, separator: str = "\n\n") -> str:
    if isinstance(value, str):
        if normalize_field_name(field_name).endswith("invertedindex") and value.startswith("{"):
            with suppress(ValueError):  # a table holds the index as JSON in a cell
                return _extract_text(json.loads(value), field_name)
        return value
    if value is None or value == {} or value != value:  # pandas writes NaN for a missing value
        return ""
    if isinstance(value, list):
        return separator.join(_extract_text(element, field_name) for element in value)
    if isinstance(value, dict):
        if all(isinstance(positions, list) and {*map(type, positions)} == {int} for positions in value.values()):
            return _decode_inverted_index(value)
        keys = {normalize_field_name(key): key for key in value}
        if text_key := next((text_key for text_key in _SECTION_TEXT_KEYS if text_key in keys), None):
            # Lens lists the clauses of one claim.
            return _extract_text(value[keys[text_key]], field_name, " " if text_key == "claimtext" else "\n\n")
    raise UnsupportedInputError(f"its {field_name!r} is not text")


def _decode_inverted_index(index: dict[str, list[int]]) -> str:
    """Return the text of an OpenAlex abstract, whose `index` maps each word to its positions."""
    words = {position: word for word, positions in index.items() for position in positions}
    return " ".join(words[position] for position in sorted(words))
