"""Detecting the header and delimiter of a CSV file, as spreadsheets save them."""

import csv
import io
import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

_DELIMITERS = ",;\t|"
_MAX_HEADER_SEARCH_LINES = 20  # a title or a note may precede the header


@dataclass(frozen=True)
class CsvHeader:
    line_index: int
    delimiter: str
    column_names: list[str]


def find_header(text_prefix: str, is_known_column: Callable[[str], bool], *, assume_table: bool) -> CsvHeader | None:
    """Return the first line of `text_prefix` with a known column, split by the delimiter that gives most cells.

    With `assume_table`, the first line is the fallback. Otherwise the text may be prose, so the column names must
    be short, and at least half of the following rows must have as many cells.
    """
    lines = list(itertools.islice(io.StringIO(text_prefix, newline=""), 50 * _MAX_HEADER_SEARCH_LINES))
    candidates = []
    for index, delimiter in itertools.product(range(min(len(lines), _MAX_HEADER_SEARCH_LINES)), _DELIMITERS):
        with suppress(csv.Error):
            rows = csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True)
            names = [name.strip() for name in next(rows)]
            has_short_names = len(names) > 1 and all(len(name) <= 60 for name in names)
            header = CsvHeader(index, delimiter, names)
            if assume_table or (
                has_short_names
                and any(map(is_known_column, names))
                and _has_matching_row_widths(header, lines[index + 1 :])
            ):
                candidates.append(header)
    if not candidates:
        return None
    known_headers = [header for header in candidates if any(map(is_known_column, header.column_names))]
    # A title such as "Journals" can match a known column too, but fills only one cell.
    wide_headers = [header for header in known_headers if sum(map(bool, header.column_names)) > 1]
    line_index = (wide_headers or known_headers or candidates)[0].line_index
    headers = (header for header in known_headers or candidates if header.line_index == line_index)
    return max(headers, key=lambda header: len(header.column_names))


def _has_matching_row_widths(header: CsvHeader, lines: list[str]) -> bool:
    """Return whether at least half of the rows have one cell per column, with or without CSV quoting."""
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, quoting=quoting)
        # Some programs end each row with one more delimiter.
        widths = [len(row) - (len(row) > len(header.column_names) and not row[-1]) for row in rows if any(row)]
        if widths and 2 * widths.count(len(header.column_names)) >= len(widths):
            return True
    return False
