"""Queries that select and order the unfinished documents in an annotator's queue."""

import time
from dataclasses import dataclass

from brat_assist.collection.database import Database
from brat_assist.collection.database.list_queries import ListQuery
from brat_assist.collection.database.pairs import PairState
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY

# A new document has a signature only if no suggestions are due, as before the first custom-type model is trained.
_UNFINISHED = """gone = 0 AND problem IS NULL
    AND (state IN ('suggested', 'in progress') OR state = 'new' AND signature != '')"""
_PAIRED = f"SELECT original FROM pairs WHERE state != '{PairState.ORPHANED}'"
# A document with two copies is in no queue itself: each copy is in its annotator's.
_ASSIGNABLE = f"{_UNFINISHED} AND name NOT GLOB '{DOUBLE_ANNOTATION_DIRECTORY}/*/*' AND name NOT IN ({_PAIRED})"
_ASSIGNED = "SELECT document FROM claims WHERE until > :now"
_ASSIGNED_TO_USER = f"{_ASSIGNABLE} AND name IN ({_ASSIGNED} AND user = :user)"
_USER_COPY = f"{_UNFINISHED} AND name BETWEEN :copies AND :copies || char(1114111)"
_UNASSIGNED = f"{_ASSIGNABLE} AND name NOT IN ({_ASSIGNED})"
_SKIPPED = "SELECT document FROM skips WHERE user = :user"


@dataclass(frozen=True)
class QueueSections:
    """Lists the first `limit` names of each queue section of `user`. Only `list_skipped` has skipped ones."""

    database: Database
    user: str
    limit: int

    def list_assigned(self) -> list[str]:
        return self._select_names(_ASSIGNED_TO_USER, "state != 'in progress', since, name")

    def list_copies(self) -> list[str]:
        return self._select_names(_USER_COPY, "name")

    def list_unassigned_at_random(self) -> list[str]:
        return self._select_names(_UNASSIGNED, "text")

    def list_unassigned_blind(self) -> list[str]:
        return self._select_names(f"{_UNASSIGNED} AND blind", "text")

    def list_unassigned_by_uncertainty(self) -> list[str]:
        """List assisted documents by descending expected corrections per minute (the column `lessons`)."""
        return self._select_names(f"{_UNASSIGNED} AND NOT blind", "lessons DESC, text")

    def list_skipped(self) -> list[str]:
        skip_time = "(SELECT at FROM skips WHERE skips.document = name AND user = :user)"
        return self._select_names(f"{_ASSIGNED_TO_USER} OR {_USER_COPY} OR {_UNASSIGNED}", skip_time, skipped=True)

    def _select_names(self, where: str, order: str, *, skipped: bool = False) -> list[str]:
        sql = f"""SELECT name FROM documents LEFT JOIN measures ON document = name
            WHERE ({where}) AND name {"" if skipped else "NOT"} IN ({_SKIPPED}) ORDER BY {order} LIMIT :count"""
        values = {"user": self.user, "copies": f"{DOUBLE_ANNOTATION_DIRECTORY}/{self.user}/", "count": self.limit}
        return [name for (name,) in self.database.execute_named(sql, values | {"now": time.time()})]


def get_blind_statistics(database: Database) -> tuple[float, float, float]:
    """Return the fraction of blind documents, the count of started or assigned ones, and the blind among those."""
    sql = """SELECT avg(blind), total(taken), total(taken AND blind) FROM (SELECT blind,
        state != 'suggested' OR name IN (SELECT document FROM claims WHERE until > ?) AS taken
        FROM documents WHERE gone = 0 AND round IS NOT NULL)"""
    return database.execute(sql, time.time())[0]


def is_assignable(database: Database, name: str) -> bool:
    """Return whether the document `name` is unfinished, has no problem and is not double-annotated."""
    return bool(database.select_documents(f"name = ? AND {_ASSIGNABLE}", name))


def build_unassigned_query() -> ListQuery:
    """Return a query for the name, state, span count and size in KB of each unassigned document, by name."""
    sql = f"""SELECT name, state, spans, size / 1000.0 FROM documents
        WHERE {_ASSIGNABLE} AND name NOT IN (SELECT document FROM claims WHERE until > ?) ORDER BY name"""
    return ListQuery(sql, 4, [time.time()])


def build_assignments_query() -> ListQuery:
    """Return a query for each assigned document with its assignee, reason and time, latest first."""
    sql = f"""SELECT document, user, how, datetime(at, 'unixepoch', 'localtime')
        FROM claims JOIN documents ON name = document WHERE {_ASSIGNABLE} AND until > ? ORDER BY at DESC"""
    return ListQuery(sql, 4, [time.time()])
