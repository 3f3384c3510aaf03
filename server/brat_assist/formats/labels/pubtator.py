"""PubTator: a title, an abstract, and a line for each mention with its concept ids."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TextIO

from brat_assist.formats.labels.builder import LabelBuilder, RawSpan
from brat_assist.formats.readers.lines import parse_chunks
from brat_assist.formats.records import ReadResult
from brat_assist.standoff.document import Normalization

PUBTATOR_START_PATTERN = r"[^\s|]{1,60}\|t\|"
_PASSAGE = re.compile(r"([^\s|]+)\|[ta]\|(.*)")
_MESH_ID = re.compile(r"[CD]\d{6,9}")


def read_pubtator(stream: TextIO, location: str) -> Iterator[ReadResult]:
    return parse_chunks(stream, location, PUBTATOR_START_PATTERN, _parse_record)


def _parse_record(content: str, _location: str, _default_name: str) -> ReadResult:
    lines = [line for line in content.split("\n") if line.strip()]
    passages = list(filter(None, map(_PASSAGE.fullmatch, lines)))
    rows = [line.split("\t") for line in lines if not _PASSAGE.fullmatch(line)]
    # Offsets count one character between the title and the abstract.
    builder = LabelBuilder("".join(f"{passage[2]}\n" for passage in passages))
    mentions = []
    for row in rows:
        if len(row) > 4 and all(re.fullmatch("[0-9]{1,12}", cell) for cell in row[1:3]):
            mentions.append(row)
        else:
            builder.skip_label(" ".join(row[1:]), "is no mention, and brat has no relations between concepts")
    builder.add_spans(
        [RawSpan(key, row[4].strip(), ((int(row[1]), int(row[2])),), row[3]) for key, row in enumerate(mentions)]
    )
    for key, row in enumerate(mentions):
        if key not in builder.annotations_by_key or len(row) < 6:
            continue
        for concept_id in _split_ids(row[5]):
            if (concept_id := "".join(concept_id.split())) not in ("", "-", "-1"):
                reference = _qualify_concept_id(concept_id, mention_type=row[4])
                builder.add_property(None, concept_id, key, partial(Normalization, "Reference", reference=reference))
    record_id = passages[0][1]
    return builder.build_record(record_id, f"PMID{record_id}" if record_id.isdecimal() else record_id)


def _qualify_concept_id(concept_id: str, mention_type: str) -> str:
    """Return `concept_id` with a database prefix: its own, MESH, or else `mention_type`."""
    if ":" in concept_id:
        return concept_id
    database = "MESH" if _MESH_ID.fullmatch(concept_id) else "_".join(mention_type.split())
    return f"{database}:{concept_id}"


def _split_ids(cell: str) -> Iterator[str]:
    """Split a list of concept ids. The id of a mutation, such as `p|SUB|V|600|E`, has separators of its own."""
    for part in re.split("[,;]", cell):
        pieces = re.split("[|+]", part)
        yield from pieces if all(re.search(r"\d|^-$", piece) for piece in pieces) else [part]
