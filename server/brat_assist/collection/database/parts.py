"""Queries for the database's cache of the lists of imported parts."""

from collections.abc import Sequence

from brat_assist.collection.database import Database
from brat_assist.standoff.source_index import SourceMetadata, SourcePart


def has_part_list(database: Database, prefix: str, signature: str) -> bool:
    """Return whether the part list of the directory `prefix` is cached for the file signature `signature`."""
    return bool(database.execute("SELECT 1 FROM lists WHERE folder = ? AND signature = ?", prefix, signature))


def record_part_list(database: Database, prefix: str, signature: str, listed_parts: Sequence[SourcePart]) -> None:
    sources = (tuple(vars(part.source_metadata).values()) for part in listed_parts if part.position == 0)
    parts = (
        (
            part.name,
            part.text_digest,
            part.section,
            part.position,
            part.part_count,
            part.source_metadata.key,
            part.length,
        )
        for part in listed_parts
    )
    with database.begin_transaction():
        database.execute_many("REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", sources)
        database.execute_many("REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)", parts)
        database.execute("REPLACE INTO lists VALUES (?, ?)", prefix, signature)


def find_parts_by_name(database: Database, name: str) -> list[SourcePart]:
    return _select_parts(database, "parts.name = ?", name)


def find_parts_by_prefix(database: Database, prefix: str) -> list[SourcePart]:
    return _select_parts(database, "parts.name BETWEEN ? AND ?", prefix, prefix + "\uffff")


def find_parts_by_source(database: Database, key: str) -> list[SourcePart]:
    return _select_parts(database, "key = ?", key)


def get_source_keys_by_name(database: Database) -> dict[str, str]:
    """Return the key of the latest source that was imported under each name."""
    return dict(database.execute("SELECT name, key FROM sources ORDER BY rowid"))


def get_source_digests(database: Database) -> set[str]:
    """Return the `compute_source_digest` of each imported text."""
    return {source for (source,) in database.execute("SELECT source FROM sources")}


def find_source_keys(database: Database, source_digest: str) -> list[str]:
    """Return the key of each imported record whose text has `source_digest`."""
    return [key for (key,) in database.execute("SELECT key FROM sources WHERE source = ?", source_digest)]


def find_parts_by_id(database: Database, part_id: str) -> list[SourcePart]:
    key, _, position = part_id.partition("-")
    return _select_parts(database, "key = ? AND position = ?", key, position)


def find_parts_by_text(database: Database, text_digest: str) -> list[SourcePart]:
    return _select_parts(database, "text = ? ORDER BY parts.name", text_digest)


def _select_parts(database: Database, where: str, *values: object) -> list[SourcePart]:
    columns = "parts.name, text, section, position, count, length, key, source, sources.name, title, date"
    rows = database.execute(f"SELECT {columns} FROM parts JOIN sources USING (key) WHERE {where}", *values)
    return [
        SourcePart(name, digest, section, position, count, SourceMetadata(*source), length)
        for name, digest, section, position, count, length, *source in rows
    ]
