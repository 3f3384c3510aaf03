"""Queries about double annotation: the documents of which two annotators each have a copy."""

import json
from collections.abc import Iterable, Mapping
from enum import StrEnum

from brat_assist.collection.database import Database
from brat_assist.collection.database.list_queries import ListQuery
from brat_assist.collection.documents import Document, get_original_name
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY


class PairState(StrEnum):
    WAITING = "waiting"
    INCOMPLETE = "needs a second annotator"
    READY = "to settle"
    ADJUDICATED = "settled"
    BYPASSED = "original finished separately"
    ORPHANED = "original missing or changed"


_ORDER = f"state != '{PairState.READY}', state != '{PairState.INCOMPLETE}', original"


def build_pairs_query(state_labels: Mapping[PairState, str]) -> ListQuery:
    """Return the query for all pairs, actionable ones first. A state in `state_labels` is replaced by its label."""
    sql = f"""SELECT original, first, second, coalesce((SELECT value FROM json_each(?) WHERE key = state), state),
        differences FROM pairs ORDER BY {_ORDER}"""
    return ListQuery(sql, 5, [json.dumps(state_labels)])


def replace_pairs(
    database: Database, text_digest: str, pairs: Iterable[tuple[str, str, str, PairState, int | None]]
) -> None:
    """Store the pairs of one text: each one's original, two annotators, state and number of differences.

    The second annotator is empty if the pair has only one copy.
    """
    database.execute("DELETE FROM pairs WHERE text = ?", text_digest)
    database.execute_many("REPLACE INTO pairs VALUES (?, ?, ?, ?, ?, ?)", ((*pair, text_digest) for pair in pairs))


def list_copy_annotators(database: Database, original: str) -> tuple[str, ...]:
    """Return the zero to two annotators who have a copy of the document `original`."""
    sql = "SELECT first, second FROM pairs WHERE original = ? AND state != ?"
    return tuple(user for row in database.execute(sql, original, PairState.ORPHANED) for user in row if user)


def detach_deleted_copies(database: Database, text_digest: str) -> None:
    """Clear the text digest of deleted copies, so that a new copy is not detected as a rename of one.

    It would otherwise inherit that annotator's versions, edits and time.
    """
    sql = f"""UPDATE documents SET text = ''
        WHERE text = ? AND gone = 1 AND name GLOB '{DOUBLE_ANNOTATION_DIRECTORY}/*/*'"""
    database.execute(sql, text_digest)


def get_pair_text_digests(database: Database, original: str) -> set[str]:
    """Return the text digest stored with the pair of `original`, and that of the original's current text."""
    sql = "SELECT text FROM pairs WHERE original = ?1 UNION SELECT text FROM documents WHERE name = ?1 AND gone = 0"
    return {text for (text,) in database.execute(sql, original)}


def find_copied_text_digests(database: Database, names: list[str]) -> set[str]:
    """Return the current and earlier text digests of those of `names` that are copies or have copies."""
    sql = f"""SELECT text FROM pairs WHERE original = ?2 UNION SELECT text FROM documents AS changed WHERE name = ?1
        AND EXISTS (SELECT 1 FROM documents
            WHERE text = changed.text AND name GLOB '{DOUBLE_ANNOTATION_DIRECTORY}/*/*')"""
    return {text for name in names for (text,) in database.execute(sql, name, get_original_name(name) or name) if text}


def find_present_by_text(database: Database, text_digest: str) -> list[Document]:
    return database.select_documents("text = ? AND gone = 0 ORDER BY name", text_digest)
