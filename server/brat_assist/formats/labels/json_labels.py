"""The labels in a JSON record of brat-assist, doccano, Label Studio or Prodigy."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.labels.builder import LabelBuilder, RawSpan
from brat_assist.formats.readers.json_traversal import JsonObject
from brat_assist.formats.records import LabelMode, SourceRecord
from brat_assist.standoff.document import Attribute, Normalization, Note

_NOTE_TYPE = "AnnotatorNotes"
_SPAN_LIST_KEYS = ("spans", "entities", "label", "labels", "ents")
_NON_SPAN_LIST_KEYS = ("chains", "relations", "events", "attributes", "normalizations", "notes")


def count_labels(record: JsonObject) -> int:
    """Count the spans and other annotations of `record`. Return 0 if it has no spans."""
    versions = _get_result_lists(record, "annotations") or _get_result_lists(record, "predictions")
    label_count = sum(map(len, versions))
    if spans := [entry for entry in _get_span_entries(record) if _get_offsets(entry)]:
        label_count += len(spans) + sum(len(_get_list(record, key)) for key in _NON_SPAN_LIST_KEYS)
    return label_count


def read_labelled_record(
    record: JsonObject, text: str, name: str, external_id: str, label_mode: LabelMode
) -> Iterator[SourceRecord]:
    """Yield `record` with its labels, once for each annotator whose version it holds."""
    annotated, predicted = (_get_result_lists(record, key) for key in ("annotations", "predictions"))
    versions = annotated or predicted[:1]
    if label_mode is LabelMode.SUGGESTIONS:
        versions = (predicted or annotated)[:1]
    for results in versions:
        builder = LabelBuilder(text)
        _add_label_studio_results(builder, results)
        yield builder.build_record(name, external_id, is_unreviewed=not annotated)
    if versions:
        return
    if not _get_span_lists(record) and "annotations" not in record and "answer" not in record:
        raise UnsupportedInputError("it has no labels. Import it without --labels")
    builder = LabelBuilder(text)
    is_native_export = "chains" in record and "status" in record
    _add_spans(builder, record, is_native_export)
    if is_native_export:
        _add_exported_annotations(builder, record)
    else:
        _add_relations(builder, record)
    # A task of Label Studio that nobody has annotated has an empty list of annotations.
    is_open_task = isinstance(record.get("data"), dict)
    is_unreviewed = is_open_task or record.get("status") == "suggested" or record.get("answer", "accept") != "accept"
    yield builder.build_record(
        name,
        external_id,
        is_unreviewed=is_unreviewed,
        is_assisted=record.get("origin") == "assisted",
        coverage=frozenset(map(str, _get_list(record, "layers") + _get_list(record, "entity_types"))),
    )


def _get_list(record: JsonObject, key: str) -> list[Any]:
    return value if isinstance(value := record.get(key), list) else []


def _get_result_lists(record: JsonObject, key: str) -> list[list[JsonObject]]:
    """Return the results of each of Label Studio's annotations or predictions, or only those marked as ground truth."""
    entries = [entry for entry in _get_list(record, key) if isinstance(entry, dict) and "result" in entry]
    entries = [entry for entry in entries if not entry.get("was_cancelled")]
    return [
        [{"score": entry.get("score")} | result for result in _get_list(entry, "result") if isinstance(result, dict)]
        for entry in [version for version in entries if version.get("ground_truth")] or entries
    ]


def _get_span_lists(record: JsonObject) -> list[list[Any]]:
    """Return the lists of spans. Label Studio's JSON-MIN names one after its control tag."""
    return [
        value
        for key, value in record.items()
        if isinstance(value, list)
        and (key in _SPAN_LIST_KEYS or any(_get_offsets(entry) and "labels" in entry for entry in value[:1]))
    ]


def _get_span_entries(record: JsonObject) -> list[Any]:
    # Early versions of doccano list spans under "annotations".
    legacy_entries = (entry for entry in _get_list(record, "annotations") if _get_offsets(entry))
    return [*(entry for entries in _get_span_lists(record) for entry in entries), *legacy_entries]


def _get_offsets(entry: object) -> tuple[int, int] | None:
    match entry:
        case [start, end, _, *_] | {"start": start, "end": end} | {"start_offset": start, "end_offset": end}:
            # A table that became JSON has "4" or 4.0 for 4.
            matches = [re.fullmatch(r"(-?[0-9]{1,12})(\.0)?", str(offset)) for offset in (start, end)]
            if matches[0] and matches[1]:
                return int(matches[0][1]), int(matches[1][1])
    return None


def _parse_spans(key: object, entry: Any, score: object = None) -> list[RawSpan]:
    """Return a span for each type that `entry` gives to its range, or [] if `entry` is not a span."""
    if (offsets := _get_offsets(entry)) is None:
        return []
    fields = entry if isinstance(entry, dict) else {"label": entry[2]}
    types = _get_list(fields, "labels") or [fields.get("label", fields.get("type", fields.get("entity_group")))]
    fragments = tuple((int(start), int(end)) for start, end in _get_list(fields, "fragments")) or (offsets,)
    quote, score = fields.get("text"), fields.get("score", score)
    return [
        RawSpan(
            None if index else key,
            str(type),
            fragments,
            quote if isinstance(quote, str) else None,
            score if isinstance(score, int | float) else None,
        )
        for index, type in enumerate(types)
        if isinstance(type, str | int) and str(type).strip()
    ]


def _add_spans(builder: LabelBuilder, record: JsonObject, is_native_export: bool) -> None:
    spans = []
    for index, entry in enumerate(_get_span_entries(record)):
        # doccano's relations refer to a span by its id, and Prodigy's by its offsets.
        has_id = isinstance(entry, dict) and "start_offset" in entry and "id" in entry
        foreign_key = str(entry["id"]) if has_id else _get_offsets(entry)
        key = ("spans", index) if is_native_export else foreign_key
        if isinstance(entry, dict) and entry.get("answer", "accept") != "accept":
            continue
        if not (entry_spans := _parse_spans(key, entry)):
            builder.skip_label(entry, "is no span")
        # A native export has brat's exact text, in which a span may be empty.
        if is_native_export:
            entry_spans = [replace(span, quote=_get_span_text(builder.text, span)) for span in entry_spans]
        spans += entry_spans
    builder.add_spans(spans, counts_code_points=is_native_export)


def _get_span_text(text: str, span: RawSpan) -> str:
    return "".join(text[start:end] for start, end in span.fragments)


def _add_relations(builder: LabelBuilder, record: JsonObject) -> None:
    for relation in _get_list(record, "relations"):
        match relation:
            case {"from_id": source, "to_id": target, "type": type}:
                builder.add_relation(None, str(type), (str(source), str(target)))
            case {"head_span": source, "child_span": target, "label": type}:
                builder.add_relation(None, str(type), [_get_offsets(end) or () for end in (source, target)])
            case _:
                builder.skip_label(relation, "is no relation between two spans")


def _add_label_studio_results(builder: LabelBuilder, results: list[JsonObject]) -> None:
    spans, non_span_results = [], []
    for result in results:
        key = str(result.get("id"))
        if result.get("type") == "labels" and (
            result_spans := _parse_spans(key, result.get("value"), result.get("score"))
        ):
            spans += result_spans
        else:
            non_span_results.append(result)
    builder.add_spans(spans)
    for result in results:
        match result:
            case {"id": id, "meta": {"text": [_, *_] as lines}}:
                builder.add_property(
                    None, _NOTE_TYPE, str(id), partial(Note, _NOTE_TYPE, text=" ".join(map(str, lines)))
                )
    for result in non_span_results:
        id, name = str(result.get("id")), str(result.get("from_name", result.get("type")))
        match result:
            case {"type": "relation", "from_id": source, "to_id": target}:
                forward, backward = (str(source), str(target)), (str(target), str(source))
                pairs = {"left": [backward], "bi": [forward, backward]}.get(str(result.get("direction")), [forward])
                for type, argument_keys in product(_get_list(result, "labels") or ["Relation"], pairs):
                    builder.add_relation(None, str(type), argument_keys)
            case {"type": "choices", "value": {"start": _, "choices": [choice]}}:
                builder.add_property(None, name, id, partial(Attribute, name, value=str(choice)))
            case {"type": "textarea", "value": {"start": _, "text": [*lines]}}:
                builder.add_property(None, name, id, partial(Note, _NOTE_TYPE, text=" ".join(map(str, lines))))
            case _:
                builder.skip_label(name, "is on the whole text, or of a kind that brat lacks")


def _add_exported_annotations(builder: LabelBuilder, record: JsonObject) -> None:
    """Add all annotations but the spans from a record of the native JSON Lines export."""

    def enumerate_list(name: str) -> Iterator[tuple[tuple[str, int], JsonObject]]:
        return (((name, index), entry) for index, entry in enumerate(_get_list(record, name)))

    def get_target(entry: JsonObject) -> tuple[str, int]:
        return entry["of"], entry["index"]

    for key, event in enumerate_list("events"):
        builder.add_event(key, event["label"], ("spans", event["trigger"]))
    for key, event in enumerate_list("events"):
        for argument in event["arguments"]:
            builder.add_argument(key, str(argument["role"]), get_target(argument))
    for key, relation in (*enumerate_list("relations"), *enumerate_list("links")):
        source, target = relation["arguments"]
        roles = str(source["role"]), str(target["role"])
        builder.add_relation(key, str(relation["label"]), (get_target(source), get_target(target)), roles)
    for _, chain in enumerate_list("chains"):
        builder.add_chain(
            str(chain["label"]), ((name, index) for name in ("spans", "events") for index in _get_list(chain, name))
        )
    for key, entry in enumerate_list("attributes"):
        value = None if entry["value"] is None else str(entry["value"])
        builder.add_property(
            key, entry["label"], get_target(entry), partial(Attribute, str(entry["label"]), value=value)
        )
    for key, entry in enumerate_list("normalizations"):
        factory = partial(
            Normalization, str(entry["label"]), reference=str(entry["reference"]), text=str(entry["text"])
        )
        builder.add_property(key, entry["label"], get_target(entry), factory)
    for key, entry in enumerate_list("notes"):
        if entry["of"] == "lines":
            builder.add_annotation(key, Note(str(entry["label"]), max(1, int(entry["index"]) + 1), str(entry["text"])))
        else:
            builder.add_property(
                key, entry["label"], get_target(entry), partial(Note, str(entry["label"]), text=str(entry["text"]))
            )
