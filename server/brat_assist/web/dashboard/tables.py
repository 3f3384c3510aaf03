"""Tables that can be sorted, filtered, paged and downloaded. SQLite does the work, so long tables stay fast."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from flask import render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from brat_assist.collection.database.list_queries import ListQuery, Row
from brat_assist.formats.csv_encoding import encode_csv
from brat_assist.web.context import get_context
from brat_assist.web.dashboard.number_format import SCORE_DECIMALS, round_float
from brat_assist.web.request_paths import build_url_fragment

PAGE_SIZE = 50

RowLinkBuilder = Callable[[Row], str | None]


@dataclass
class PagedTable:
    """A dashboard table, sorted, filtered and paged as the request's arguments ask.

    `link` gives the URL for a row's first cell, and may use values of the query beyond the columns.
    """

    id: str
    columns: Sequence[str]
    query: ListQuery
    link: RowLinkBuilder = field(default=lambda _: None)
    decimals: int = SCORE_DECIMALS

    @classmethod
    def from_rows(cls, id: str, columns: Sequence[str], rows: Iterable[Iterable[object]], **options: Any) -> PagedTable:
        return cls(id, columns, ListQuery.from_rows(rows, len(columns)), **options)

    @property
    def filter_text(self) -> str:
        return request.args.get(f"{self.id}.filter", "").strip()

    @property
    def sort_column(self) -> int:
        """The column to sort by, from 1. Negative for descending order, and 0 for the query's order."""
        number = request.args.get(f"{self.id}.sort", 0, type=int)
        return number if abs(number) <= len(self.columns) else 0

    @cached_property
    def row_count(self) -> int:
        return self._filtered_query.count_rows(get_context().collection.ledger)

    @property
    def page_count(self) -> int:
        return max(1, math.ceil(self.row_count / PAGE_SIZE))

    @property
    def page_number(self) -> int:
        return min(max(1, request.args.get(f"{self.id}.page", 1, type=int)), self.page_count)

    @cached_property
    def rows(self) -> list[Row]:
        return self._filtered_query.fetch_rows(
            get_context().collection.ledger, self.sort_column, PAGE_SIZE, (self.page_number - 1) * PAGE_SIZE
        )

    def read_all_rows(self) -> list[Row]:
        rows = self._filtered_query.fetch_rows(get_context().collection.ledger, self.sort_column)
        return [tuple(round_float(cell, self.decimals) for cell in row[: len(self.columns)]) for row in rows]

    def build_url(self, **changes: object) -> str:
        """Return the current page's URL with `changes` to this table's `sort`, `page` or `csv` argument."""
        changed_arguments = {key if key == "csv" else f"{self.id}.{key}": value for key, value in changes.items()}
        arguments: dict[str, Any] = {key: value for key, value in request.args.items() if not key.startswith("_")}
        arguments |= (request.view_args or {}) | changed_arguments
        return f"{url_for(request.endpoint or '', **arguments)}#{self.id}"

    @property
    def _filtered_query(self) -> ListQuery:
        return self.query.filter_by_text(self.filter_text[:200], len(self.columns)) if self.filter_text else self.query


def render_page(template: str, tables: Iterable[PagedTable], **variables: Any) -> ResponseReturnValue:
    """Render `template`, or send the table that the `csv` argument names as a CSV file."""
    by_id = {table.id: table for table in tables}
    if table := by_id.get(request.args.get("csv", "")):
        # Without the BOM, Excel reads it in a local encoding.
        content = "\ufeff".encode() + encode_csv([table.columns, *table.read_all_rows()])
        return send_file(io.BytesIO(content), "text/csv", True, f"{table.id}.csv")
    return render_template(template, tables=by_id, **variables)


def build_brat_url(document: str, start: int | None = None, end: int | None = None) -> str | None:
    """Return the URL that opens `document` in brat, or None without a proxy, when brat's address is unknown."""
    if get_context().proxy is None:
        return None
    focus = "" if start is None else f"?focus={start}~{end}"
    return f"{request.script_root}/index.xhtml{build_url_fragment(document)}{focus}"
