"""Writing CSV that is safe from formula injection, and reading CSV with long fields."""

import csv
import io
from collections.abc import Iterable, Sequence

from brat_assist.formats.records import MAX_RECORD_LENGTH

# A spreadsheet evaluates a cell that starts with one of these.
_FORMULA_PREFIXES = frozenset("=+-@")


def encode_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Return `rows` as UTF-8 CSV, with an apostrophe before each cell that starts like a formula."""
    content = io.StringIO()
    csv.writer(content).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in _FORMULA_PREFIXES else cell for cell in row]
        for row in rows
    )
    return content.getvalue().encode(errors="backslashreplace")


def allow_long_csv_fields() -> None:
    """Set the `csv` module's process-wide field size limit to `MAX_RECORD_LENGTH`. Call it before reading."""
    csv.field_size_limit(MAX_RECORD_LENGTH)
