"""Queries for the review panel: each annotator's undo steps, the numbers on a document's chains, and rejected spans."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from brat_assist.collection.database import Database
from brat_assist.standoff.document import Span


@dataclass(frozen=True)
class UndoStepStore:
    """One annotator's undo steps in one document. The review package serializes their payloads."""

    database: Database
    document_name: str
    user: str

    def add_step(self, version: str, summary: str, payload: str, *, max_steps: int) -> None:
        """Add a step and delete the undone ones. The user keeps the latest `max_steps` across all documents."""
        self.database.execute("DELETE FROM steps WHERE document = ? AND user = ? AND undone", *self._document_and_user)
        self.database.execute(
            "INSERT INTO steps VALUES (NULL, ?, ?, 0, ?, ?, ?)", *self._document_and_user, version, summary, payload
        )
        oldest = "SELECT id FROM steps WHERE user = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
        self.database.execute(f"DELETE FROM steps WHERE id IN ({oldest})", self.user, max_steps)

    def read_steps(self, *, undone: bool) -> Iterator[tuple[int, str, str]]:
        """Yield the id, summary and payload of each step in undo order, or in redo order if `undone`."""
        sql = f"""SELECT id FROM steps WHERE document = ? AND user = ? AND undone = ?
            ORDER BY id {"ASC" if undone else "DESC"}"""
        for (step_id,) in self.database.execute(sql, *self._document_and_user, undone):
            yield from self.database.execute("SELECT id, summary, packed FROM steps WHERE id = ?", step_id)

    def mark_step(self, step_id: int, version: str, *, undone: bool) -> None:
        self.database.execute("UPDATE steps SET undone = ?, version = ? WHERE id = ?", undone, version, step_id)

    def update_payload(self, step_id: int, payload: str) -> None:
        self.database.execute("UPDATE steps SET packed = ? WHERE id = ?", payload, step_id)

    def delete_step(self, step_id: int) -> None:
        self.database.execute("DELETE FROM steps WHERE id = ?", step_id)

    def has_steps(self, *, undone: bool) -> bool:
        sql = "SELECT 1 FROM steps WHERE document = ? AND user = ? AND undone = ? LIMIT 1"
        return bool(self.database.execute(sql, *self._document_and_user, undone))

    def has_step_at_version(self, version: str) -> bool:
        """Return whether the user made, undid or redid a step in `version` of the document."""
        sql = "SELECT 1 FROM steps WHERE document = ? AND user = ? AND version = ? LIMIT 1"
        return bool(self.database.execute(sql, *self._document_and_user, version))

    @property
    def _document_and_user(self) -> tuple[str, str]:
        return self.document_name, self.user


def read_chain_numbers(database: Database, document_name: str) -> dict[str, int]:
    """Return the chain number of each span, by span id."""
    rows = database.execute("SELECT numbers FROM chain_numbers WHERE document = ?", document_name)
    return dict(json.loads(rows[0][0])) if rows else {}


def store_chain_numbers(database: Database, document_name: str, numbers: dict[str, int]) -> None:
    database.execute("REPLACE INTO chain_numbers VALUES (?, ?)", document_name, json.dumps(numbers))


def read_rejections(database: Database, document_name: str) -> frozenset[Span]:
    """Return the spans that annotators deleted or moved in a document, under internal type names."""
    return frozenset(
        Span(*row)
        for row in database.execute("SELECT start, end, type FROM rejections WHERE document = ?", document_name)
    )


def update_rejections(
    database: Database, document_name: str, rejected: Iterable[Span], restored: Iterable[Span]
) -> None:
    statements = (
        ("REPLACE INTO rejections VALUES (?, ?, ?, ?)", rejected),
        ("DELETE FROM rejections WHERE (document, start, end, type) = (?, ?, ?, ?)", restored),
    )
    for sql, spans in statements:
        database.execute_many(sql, ((document_name, span.start, span.end, span.type) for span in spans))
