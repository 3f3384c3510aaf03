"""Reads an export's manifest, so that exported documents keep their status, layers and origin as gold."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import msgspec

from brat_assist.standoff.layers import ALL_LAYERS, Layer

MANIFEST_FILE_NAME = "manifest.json"


@dataclass(frozen=True)
class ManifestEntry:
    is_finished: bool
    layers: frozenset[Layer]
    origin: str
    custom_types: frozenset[str]


class ManifestPart(msgspec.Struct):
    layers: frozenset[str]
    custom_types: frozenset[str] = msgspec.field(default=frozenset(), name="entity_types")


class ManifestSource(msgspec.Struct):
    name: str
    status: str
    split: str
    parts: Annotated[list[ManifestPart], msgspec.Meta(min_length=1)]
    is_blind: bool = msgspec.field(name="blind")
    origin: str = ""  # absent from the earliest manifests

    @property
    def directory_name(self) -> str:
        return self.split if self.status == "finished" else f"suggested-{self.split}"

    def to_entry(self) -> ManifestEntry:
        return ManifestEntry(
            self.status == "finished",
            frozenset(layer for layer in ALL_LAYERS if all(layer in part.layers for part in self.parts)),
            self.origin or ("blind" if self.is_blind else "assisted"),
            frozenset.intersection(*(part.custom_types for part in self.parts)),
        )


class Manifest(msgspec.Struct):
    """The keys of an export's manifest that are read back."""

    sources: list[ManifestSource]


def find_manifest_entry(text_path: Path) -> ManifestEntry | None:
    """Return the manifest entry for `text_path`, or None if it is not in an export.

    An export has one directory per split, beside the manifest.
    """
    manifest_path = text_path.parent.parent / MANIFEST_FILE_NAME
    try:
        entries = _read_manifest(manifest_path, manifest_path.stat().st_mtime_ns)
    except OSError:
        return None
    return entries.get((text_path.parent.name, text_path.stem))


def is_exported_as_suggestions(path: str) -> bool:
    """Return whether `path` is an export's file of unfinished documents, or is in its directory of them."""
    return bool(re.search(r"(^|/)suggested-(train|test)(\.\w+|/[^/]*)$", path))


@lru_cache(maxsize=16)
def _read_manifest(manifest_path: Path, _mtime_ns: int) -> dict[tuple[str, str], ManifestEntry]:
    """Return the entries by directory name and document name, or {} if the file is not an export's manifest."""
    try:
        sources = msgspec.convert(json.loads(manifest_path.read_bytes()), Manifest).sources
    except ValueError:
        return {}
    return {(source.directory_name, source.name): source.to_entry() for source in sources}
