"""Delimited tables as spreadsheets save them, and tab-separated text without quoting."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterator
from typing import TextIO

from brat_assist.csv_header import CsvHeader, find_header
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.csv_encoding import allow_long_csv_fields
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.readers.json_traversal import extract_texts
from brat_assist.formats.readers.lines import OversizedLine, read_lines
from brat_assist.formats.readers.locations import format_location, make_default_name
from brat_assist.formats.records import MAX_RECORD_LENGTH, RECORD_TOO_LONG_MESSAGE, ReadResult, SkippedInput

_MAX_LOOKAHEAD_LINES = 50  # lines after a quote that does not close
_CSV_QUOTING = re.compile(r'""|\A"[^"\t]*"\t')  # evidence that the file uses CSV quoting
_PROSE_FRAGMENT = re.compile(r"(?:and|or|the|an?|but|which|with|of|in)\b.|.*[.!?:]$")


def detect_table_header(head: str, options: ReadOptions, *, assume_table: bool) -> CsvHeader | None:
    """Return the header in `head`, or None for prose, even with a line such as "images, text, and audio"."""
    allow_long_csv_fields()
    if assume_table:
        return find_header(head, options.is_text_field, assume_table=True)
    # Metadata columns alone also identify a table. Reading it then asks the user for --text-field.
    for is_known_column, min_known_count in ((options.is_text_field, 1), (options.is_metadata_field, 2)):
        if header := find_header(head, is_known_column, assume_table=False):
            known_count = sum(
                options.is_text_field(name) or options.is_metadata_field(name) for name in header.column_names
            )
            line = head.split("\n", header.line_index + 1)[header.line_index]
            # A line of prose may end in a comma, which has no space after it.
            delimiter_count = max(sum(map(bool, header.column_names)) - 1, 1)
            if header.delimiter in ",;" and line.count(f"{header.delimiter} ") >= delimiter_count:
                if any(map(_PROSE_FRAGMENT.match, header.column_names)):
                    continue
                min_known_count = 2
            if known_count >= min_known_count:
                return header
    return None


class _RowReader:
    """Feeds lines to `csv.reader`, and pushes back the lines that an unclosed quote consumed."""

    def __init__(self, stream: TextIO, header: CsvHeader) -> None:
        allow_long_csv_fields()
        self._lines = itertools.islice(read_lines(stream), header.line_index, None)
        self._pushback_lines: deque[str] = deque()
        self._delimiter, self._column_count = header.delimiter, len(header.column_names)
        self._reader = csv.reader(self, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        self.line_number = header.line_index  # of the latest line
        self._row_lines: list[str] = []  # the lines of the current row
        self._row_length = 0

    def read_row(self) -> list[str] | None:
        """Return the next row's cells, or None at the end of the stream.

        Raise `csv.Error` for unbalanced quotes, and `UnsupportedInputError` if the row is too long.
        """
        self._row_lines, self._row_length = [], 0
        # Many programs write tab-separated text with no quoting, so a cell may begin with a quotation.
        may_be_unquoted = self._delimiter == "\t"
        try:
            cells = next(self._reader, None)
        except csv.Error:
            if not self._has_one_row_per_line():
                raise
            first_line_cells = self._reparse_first_line()
            if not may_be_unquoted:
                raise
            return first_line_cells
        may_be_merged = (
            may_be_unquoted and cells and any(cells) and (len(self._row_lines) > 1 or len(cells) < self._column_count)
        )
        if may_be_merged and self._has_one_row_per_line() and not _CSV_QUOTING.search("".join(self._row_lines)):
            return self._reparse_first_line()
        return cells

    def __iter__(self) -> _RowReader:
        return self

    def __next__(self) -> str:
        if len(self._row_lines) == _MAX_LOOKAHEAD_LINES and self._delimiter == "\t" and self._has_one_row_per_line():
            raise csv.Error
        line = self._pushback_lines.popleft() if self._pushback_lines else next(self._lines)
        self.line_number += 1
        if isinstance(line, OversizedLine) or self._row_length + len(line.rstrip("\n")) > MAX_RECORD_LENGTH:
            self._skip_record(line)
            raise UnsupportedInputError(RECORD_TOO_LONG_MESSAGE)
        self._row_length += len(line)
        self._row_lines.append(line)
        return line

    def _has_one_row_per_line(self) -> bool:
        """Return whether the first line of the current row, and most others, have a cell for each column."""
        lines = [self._row_lines[0], *filter(str.strip, self._row_lines[1:])]
        is_first_complete, *are_others_complete = (
            line.count(self._delimiter) >= self._column_count - 1 for line in lines
        )
        return is_first_complete and (
            not are_others_complete
            or (self._column_count > 1 and sum(are_others_complete) > 0.6 * len(are_others_complete))
        )

    def _reparse_first_line(self) -> list[str]:
        """Split the first line of the current row without quoting, and push back its other lines."""
        first_line, *other_lines = self._row_lines
        self._pushback_lines.extendleft(reversed(other_lines))
        self.line_number -= len(other_lines)
        return first_line.rstrip("\n").split(self._delimiter)

    def _skip_record(self, current_line: str | OversizedLine) -> None:
        """Skip the rest of a row, which continues while a quote is open."""
        quote_count = sum(map(_count_quotes, [*self._row_lines, current_line]))
        while quote_count % 2 and (line := next(self._lines, None)):
            self.line_number += 1
            quote_count += _count_quotes(line)


def _count_quotes(line: str | OversizedLine) -> int:
    return line.quote_count if isinstance(line, OversizedLine) else line.count('"')


def read_table(
    stream: TextIO, location: str, header: CsvHeader, options: ReadOptions, original_names: list[str] | None = None
) -> Iterator[ReadResult]:
    """Read each row as a record. `original_names` are the file's column names, if `header` renames them."""
    kind_by_column, row_reader = options.select_text_fields(header.column_names), _RowReader(stream, header)
    original_names = original_names or header.column_names
    metadata_columns = list(filter(options.is_metadata_field, header.column_names))

    def format_row_location(first_line_number: int) -> str:
        if first_line_number == row_reader.line_number:
            return format_location(location, first_line_number)
        return f"{location}, lines {first_line_number} to {row_reader.line_number}"

    while True:
        line_number = row_reader.line_number + 1
        try:
            cells = row_reader.read_row()
            if cells is None:
                return
            if not "".join(cells).strip() or [cell.lstrip("\ufeff").strip() for cell in cells] == original_names:
                continue
            # An unquoted delimiter in a text would silently truncate it.
            if "".join(cells[len(header.column_names) :]).strip():
                raise UnsupportedInputError(
                    f"it has {len(cells)} cells under {len(header.column_names)} columns; put its text in quotes"
                )
            row = dict(zip(header.column_names, cells, strict=False))
            texts = [
                (kind, text) for name, kind in kind_by_column.items() for text in extract_texts(row.get(name), name)
            ]
            metadata = {name: row.get(name, "") for name in metadata_columns}
            yield options.build_record(
                texts, metadata, format_location(location, line_number), make_default_name(location, line_number)
            )
        except csv.Error as error:
            yield SkippedInput(format_row_location(line_number), f"the quotes do not pair up ({error})")
        except UnsupportedInputError as error:
            yield SkippedInput(format_row_location(line_number), str(error))
