"""Queries for the stored versions of `.ann` files, which are compressed."""

import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable

from brat_assist.collection.database import Database
from brat_assist.collection.documents import Document


def list_version_metadata(database: Database, name: str) -> list[tuple[int, float, str]]:
    """Return the number, timestamp and content digest of each version, newest first."""
    return database.execute("SELECT number, at, content FROM versions WHERE document = ? ORDER BY number DESC", name)


def read_version_contents(database: Database, name: str) -> list[tuple[int, float, str, str]]:
    """Return the number, timestamp, text digest and content of each version, oldest first."""
    sql = "SELECT number, at, basis, packed FROM versions WHERE document = ? ORDER BY number"
    rows = database.execute(sql, name)
    return [
        (number, timestamp, text_digest, zlib.decompress(b64decode(packed)).decode())
        for number, timestamp, text_digest, packed in rows
    ]


def record_version(
    database: Database, document: Document, number: int, content: str, numbers_to_delete: Iterable[int]
) -> None:
    """Store `content` as version `number`, and delete the versions in `numbers_to_delete`."""
    packed = b64encode(zlib.compress(content.encode())).decode()
    row = (document.name, number, time.time(), document.content_digest, document.annotated_text_digest, packed)
    deleted_keys = ((document.name, old_number) for old_number in numbers_to_delete)
    with database.begin_transaction():
        database.execute("REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?)", *row)
        database.execute_many("DELETE FROM versions WHERE document = ? AND number = ?", deleted_keys)
