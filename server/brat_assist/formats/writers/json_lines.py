"""JSON Lines, with every annotation. An annotation refers to another by the name of its list and its index there."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from brat_assist.formats.writers.record import ExportRecord
from brat_assist.nlp.tokens import TokenOffsets
from brat_assist.standoff.document import Annotation, DocumentAnnotations, Relation, Span


def encode_records(records: Iterable[ExportRecord]) -> Iterator[bytes]:
    for record in records:
        fields = {
            "id": record.name,
            "source": record.source,
            "offset": record.offset,
            "split": record.split,
            "status": record.status,
            "origin": record.origin,
            "layers": sorted(record.layers),
            "entity_types": sorted(record.custom_types),
            "text": record.text,
            "tokens": record.get_token_texts(),
            "token_offsets": record.tokens.offsets,
            **_encode_annotations(record.annotations, record.tokens),
        }
        yield (json.dumps(fields) + "\n").encode()


def _encode_annotations(annotations: DocumentAnnotations, tokens: TokenOffsets) -> dict[str, list[dict[str, Any]]]:
    links = list(filter(annotations.is_chain_link, annotations.relations))
    relations = [relation for relation in annotations.relations if not annotations.is_chain_link(relation)]
    lists: dict[str, Sequence[Annotation]] = {
        "spans": annotations.spans,
        "events": annotations.events,
        "relations": relations,
        "links": links,
        "attributes": annotations.attributes,
        "normalizations": annotations.normalizations,
    }
    positions = {member: (name, index) for name, members in lists.items() for index, member in enumerate(members)}

    def encode_reference(target: Annotation | int) -> dict[str, Any]:
        name, index = ("lines", target - 1) if isinstance(target, int) else positions[target]
        return {"of": name, "index": index}

    def encode_span(span: Span) -> dict[str, Any]:
        indexes = tokens.get_range(span.start, span.end)
        offsets = {"fragments": span.fragments, "token_start": indexes.start, "token_end": indexes.stop}
        return {"start": span.start, "end": span.end, "label": span.type, **offsets}

    def encode_relation(relation: Relation) -> dict[str, Any]:
        role_targets = zip(relation.roles, (relation.source, relation.target), strict=True)
        return {
            "label": relation.type,
            "arguments": [{"role": role, **encode_reference(target)} for role, target in role_targets],
        }

    arguments = defaultdict(list)
    for argument in annotations.arguments:
        arguments[argument.event].append({"role": argument.type, **encode_reference(argument.target)})
    return {
        "spans": list(map(encode_span, annotations.spans)),
        "chains": [
            {
                "label": chain.type,
                "spans": [positions[span][1] for span in chain.spans],
                "events": [positions[event][1] for event in chain.events],
            }
            for chain in annotations.chains
        ],
        "links": list(map(encode_relation, links)),
        "relations": list(map(encode_relation, relations)),
        "events": [
            {"label": event.type, "trigger": positions[event.trigger][1], "arguments": arguments[event]}
            for event in annotations.events
        ],
        "attributes": [
            {"label": attribute.type, "value": attribute.value, **encode_reference(attribute.target)}
            for attribute in annotations.attributes
        ],
        "normalizations": [
            {"label": entry.type, "reference": entry.reference, "text": entry.text, **encode_reference(entry.target)}
            for entry in annotations.normalizations
        ],
        "notes": [
            {"label": note.type, "text": note.text, **encode_reference(note.target)} for note in annotations.notes
        ],
    }
