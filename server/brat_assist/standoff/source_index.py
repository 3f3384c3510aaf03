"""Reads the source index: the file in a directory of imported parts that maps each part to its source."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from brat_assist.standoff.files import walk_directory

SOURCE_INDEX_FILE_NAME = "assist-sources.jsonl"


@dataclass(frozen=True)
class SourceMetadata:
    key: str  # distinguishes sources that have the same text
    source: str  # the digest of the whole text, which determines the split
    name: str
    title: str = ""
    date: str = ""


@dataclass(frozen=True)
class SourcePart:
    name: str
    text_digest: str
    section: str
    position: int
    part_count: int
    source_metadata: SourceMetadata
    length: int | None = None  # in characters, as it was imported

    @property
    def id(self) -> str:
        return f"{self.source_metadata.key}-{self.position}"


class SourceListEntry(msgspec.Struct):
    """One line of a source index."""

    key: str
    source: str
    name: str
    title: str
    date: str
    parts: list[tuple[str, str, str]]  # the file name, text digest and section of each
    lengths: list[int | None] | None = None


def read_source_parts(directory: Path, name_prefix: str = "") -> Iterator[SourcePart]:
    """Yield the parts in the index of `directory`, with `name_prefix` before each name. Invalid lines are skipped."""
    for line in (directory / SOURCE_INDEX_FILE_NAME).read_bytes().splitlines():
        with suppress(ValueError):
            entry = msgspec.convert(json.loads(line), SourceListEntry)
            source = SourceMetadata(entry.key, entry.source, entry.name, entry.title, entry.date)
            lengths = entry.lengths or [None] * len(entry.parts)
            for index, ((name, digest, section), length) in enumerate(zip(entry.parts, lengths, strict=True)):
                yield SourcePart(name_prefix + name, digest, section, index, len(entry.parts), source, length)


def read_source_digests(root: Path) -> dict[str, str]:
    """Return the source digest of each part under `root`, keyed both by the part's id and by its text digest."""
    parts = (
        part
        for directory, file_names in walk_directory(root)
        if SOURCE_INDEX_FILE_NAME in file_names
        for part in read_source_parts(directory)
    )
    return {key: part.source_metadata.source for part in parts for key in (part.id, part.text_digest)}
