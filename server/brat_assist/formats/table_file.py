"""A CSV or JSON Lines table that is written to a hidden partial file, and renamed when complete."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from brat_assist.errors import AssistError
from brat_assist.file_status import is_file
from brat_assist.formats.csv_encoding import allow_long_csv_fields, encode_csv

_UNSUPPORTED_SUFFIXES = (".json", ".tsv", ".xls", ".xlsx", ".parquet", ".xml", ".gz", ".zip")


class TableFile:
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        if path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
            raise AssistError(f"Cannot write {path} as {path.suffix}. Use the suffix .csv, or .jsonl for JSON Lines.")
        self.path, self._columns = path, columns
        self._partial_path = path.with_name(f".{path.name}.partial")
        self._is_json = path.suffix.lower() in (".jsonl", ".ndjson")

    @property
    def size(self) -> int:
        return self._partial_path.stat().st_size

    def check_replaceable(self) -> None:
        """Raise `AssistError` if `path` is a non-empty file that does not start like this table."""
        expected_prefix = f'{{"{self._columns[0]}": '.encode() if self._is_json else encode_csv([self._columns])
        if is_file(self.path):
            with self.path.open("rb") as file:
                if file.read(len(expected_prefix)) not in (expected_prefix, b""):
                    raise AssistError(
                        f"{self.path} is not from an extraction and would be replaced. Move it, or change --out."
                    )

    def truncate_to_size(self, size: int) -> int:
        """Truncate the partial file to `size` bytes, writing the CSV header if it is 0. Return the new size."""
        with self._partial_path.open("ab") as file:
            file.truncate(size)
        return size if size or self._is_json else self.append([self._columns])

    def append(self, rows: Sequence[Sequence[object]]) -> int:
        """Add rows, and return their size in bytes."""
        with self._partial_path.open("ab") as file:
            return file.write(b"".join(map(self._encode_json_line, rows)) if self._is_json else encode_csv(rows))

    def read_column(self, name: str) -> Iterator[str]:
        """Yield the values of the column `name` in the partial file."""
        allow_long_csv_fields()
        with self._partial_path.open(encoding="utf-8", newline="") as file:
            for row in map(json.loads, file) if self._is_json else csv.DictReader(file):
                yield row[name]

    def publish(self) -> None:
        self._partial_path.replace(self.path)

    def discard(self) -> None:
        self._partial_path.unlink()

    def _encode_json_line(self, row: Sequence[object]) -> bytes:
        line = json.dumps(dict(zip(self._columns, row, strict=True)), ensure_ascii=False)
        return f"{line}\n".encode(errors="backslashreplace")
