"""Lists of documents for the dashboard, and sorting, filtering and paging any list in SQLite."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from brat_assist.collection.database import IN_CORPUS_CONDITION, Database
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY

Row = tuple[Any, ...]

# True for a copy, and for an original. Copies are matched by text, and the `pairs` table also has changed originals.
_DOUBLE_ANNOTATED = f"""(name IN (SELECT original FROM pairs) OR EXISTS (SELECT 1 FROM documents AS copy
    WHERE copy.text = documents.text AND +copy.gone = 0 AND +copy.name GLOB '{DOUBLE_ANNOTATION_DIRECTORY}/*/*'))"""


def _build_contains_condition(expression: str) -> str:
    """Return a case-insensitive SQL test that `expression` contains a parameter. Neither need be UTF-8."""
    return f"instr(folded(CAST({expression} AS BLOB)), folded(CAST(? AS BLOB)))"


@dataclass(frozen=True)
class ListQuery:
    """An unexecuted query whose rows have `column_count` values."""

    sql: str
    column_count: int
    parameters: Sequence[object] = ()

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[object]], default_column_count: int) -> Self:
        """Wrap in-memory `rows` in a query, so that they sort and filter like database rows."""
        row_lists = [list(row) for row in rows]
        column_count = len(row_lists[0]) if row_lists else default_column_count
        cells = ", ".join(f"json_extract(value, '$[{index}]')" for index in range(column_count))
        content = json.dumps(row_lists, ensure_ascii=False).encode(errors="replace").decode()
        return cls(f"SELECT {cells} FROM json_each(?)", column_count, [content])

    def filter_by_text(self, text: str, searched_column_count: int) -> ListQuery:
        """Keep the rows that contain `text` in one of their first `searched_column_count` values."""
        cells = " || char(10) || ".join(f"ifnull(c{index}, '')" for index in range(searched_column_count))
        return ListQuery(
            self._build_select("*", f"WHERE {_build_contains_condition(cells)}"),
            self.column_count,
            [*self.parameters, text],
        )

    def count_rows(self, database: Database) -> int:
        return int(database.execute(self._build_select("count(*)"), *self.parameters)[0][0])

    def fetch_rows(self, database: Database, sort_column: int = 0, limit: int = -1, offset: int = 0) -> list[Row]:
        """Return the rows. `sort_column` counts from 1, is negative to descend, and 0 for the query's order."""
        direction = "DESC" if sort_column < 0 else ""
        order = f"ORDER BY c{abs(sort_column) - 1} COLLATE NOCASE {direction}" if sort_column else ""
        return database.execute(self._build_select("*", f"{order} LIMIT {limit} OFFSET {offset}"), *self.parameters)

    def _build_select(self, columns: str, clauses: str = "") -> str:
        names = ", ".join(f"c{index}" for index in range(self.column_count))
        return f"WITH whole({names}) AS ({self.sql}) SELECT {columns} FROM whole {clauses}"


PROBLEMS_QUERY = ListQuery("SELECT name, problem FROM documents WHERE problem IS NOT NULL AND gone = 0", 2)


def has_problem_containing(database: Database, text: str) -> bool:
    return bool(database.execute("SELECT 1 FROM documents WHERE instr(problem, ?) AND gone = 0 LIMIT 1", text))


@dataclass(frozen=True)
class DocumentFilter:
    """Selects the documents of the corpus by state, by having a problem, and by a part of their name."""

    state: DocumentState | None = None
    problems_only: bool = False
    search: str = ""

    def build_query(self) -> ListQuery:
        """Return a query for name, state, span count, chain count, round, suggested layers and remarks."""
        where, values = self._build_where_clause()
        remarks = "coalesce(problem, iif(note = '', '', 'Not offered: ' || note))"
        columns = f"name, state, spans, chains, round, offered, {remarks}"
        return ListQuery(f"SELECT {columns} FROM documents WHERE {where} ORDER BY name", 7, values)

    def fetch_documents(self, database: Database, limit: int, offset: int) -> list[Document]:
        where, values = self._build_where_clause()
        return database.select_documents(f"{where} ORDER BY name LIMIT ? OFFSET ?", *values, limit, offset)

    def _build_where_clause(self) -> tuple[str, list[object]]:
        # Annotators' copies are not in the corpus, but their problems must be listed.
        where, values = "gone = 0" if self.problems_only else f"+{IN_CORPUS_CONDITION}", list[object]()
        if self.state:
            where, values = f"{IN_CORPUS_CONDITION} AND state = ?", [self.state]
        if self.problems_only:
            where += " AND problem IS NOT NULL"
        if self.search:
            where, values = f"{where} AND {_build_contains_condition('name')}", [*values, self.search]
        return where, values


def list_splittable_documents(database: Database, min_length: int) -> list[Document]:
    """Return up to 50 unedited, unpaired documents without a problem above `min_length`, longest first."""
    where = f"""gone = 0 AND size > ? AND state IN (?, ?) AND problem IS NULL AND NOT {_DOUBLE_ANNOTATED}
        ORDER BY size DESC LIMIT 50"""
    return database.select_documents(where, min_length, DocumentState.NEW, DocumentState.SUGGESTED)


def is_double_annotated(database: Database, name: str) -> bool:
    """Return whether the document `name` is an annotator's copy, or has one."""
    return bool(database.select_documents(f"name = ? AND {_DOUBLE_ANNOTATED}", name))
