"""Reads a collection's custom lists of authors, journals and conferences."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from brat_assist.citations.text.gazetteers import GAZETTEERS
from brat_assist.csv_header import find_header
from brat_assist.decoding import decode_text
from brat_assist.errors import AssistError, UnsupportedInputError
from brat_assist.standoff.files import InvalidFileError, read_file_bytes

_SUFFIXES = (".txt", ".csv", ".tsv")
_HEADING = re.compile(
    r"(?:(?:full|short|last|family|iso|nlm|author|journal|conference|source) ?)*"
    r"(?:names?|surnames?|authors?|journals?|conferences?|titles?|venues?|abbreviations?|abbr\w*\.?|acronyms?)"
)
_MAX_ENTRY_LENGTH = 300
_INVISIBLE = re.compile("[\x00\u00ad\u200b\ufeff]")
_INITIALS = re.compile(r"(?:\b[^\W\d_a-z]{1,2}\b[-. ]*)+$")


def read_gazetteers(directory: Path | None) -> dict[str, list[str]]:
    """Return the entries of each gazetteer in `directory`.

    A file's name selects the gazetteer that it adds to, as in "journals.csv" or "authors-speech.txt".
    """
    try:
        paths = sorted(directory.iterdir()) if directory else []
    except OSError as error:
        raise AssistError(f"{directory}: cannot read the gazetteers ({error.strerror})") from error
    entries: dict[str, list[str]] = {name: [] for name in GAZETTEERS}
    for path in paths:
        if name := _get_gazetteer_name(path):
            names = _read_entries(path)
            entries[name] += names + (list(map(_extract_surname, names)) if name == "authors" else [])
    return entries


def _get_gazetteer_name(path: Path) -> str | None:
    name, suffix = path.name.lower(), path.suffix.lower()
    # Editors and spreadsheets leave backups and locks beside a file, and brat an .ann beside any .txt.
    if name.startswith((".", "~", "readme")) or name.endswith(("~", ".bak", ".ann")):
        return None
    gazetteer = next((prefix for prefix in GAZETTEERS if name.startswith(prefix.removesuffix("s"))), None)
    if gazetteer and suffix not in _SUFFIXES:
        raise InvalidFileError(path, f"a gazetteer must be saved as one of {', '.join(_SUFFIXES)}")
    if not gazetteer and suffix in _SUFFIXES:
        raise InvalidFileError(path, f"a gazetteer's name must start with one of {', '.join(GAZETTEERS)}")
    return gazetteer


def _read_entries(path: Path) -> list[str]:
    try:
        text, _ = decode_text(read_file_bytes(path))
    except UnsupportedInputError as error:
        raise InvalidFileError(path, str(error)) from error
    # Compose accents and remove invisible characters, as `clean_text` does.
    composed = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    lines = [line for line in composed.splitlines() if not line.lstrip().startswith("#")]
    cells = lines if path.suffix.lower() == ".txt" else _parse_cells(path, lines)
    entries = [" ".join(cell.split()) for cell in cells if any(map(str.isalpha, cell))]
    if long_entry := next((entry for entry in entries if len(entry) > _MAX_ENTRY_LENGTH), None):
        reason = f"exceeds {_MAX_ENTRY_LENGTH} characters; put each name on its own line"
        raise InvalidFileError(path, f'the entry "{long_entry[:40]}…" {reason}')
    return entries


def _parse_cells(path: Path, lines: list[str]) -> Iterator[str]:
    """Yield the cells of the columns whose headings match `_HEADING`, or all cells if none does."""
    lines = [line for line in lines if line.strip() and not re.fullmatch(r'"?sep=."?', line)]
    first_row = find_header("\n".join(lines), _is_heading, assume_table=True) if lines else None
    header = first_row if first_row and any(map(_is_heading, first_row.column_names)) else None
    delimiter = header.delimiter if header else max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    body = io.StringIO("\n".join(lines[header.line_index + 1 :] if header else lines))
    try:
        rows = list(csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InvalidFileError(path, f"it is not valid CSV ({error}); check its quotation marks") from error
    if not header:
        return (cell for row in rows for cell in row)
    if len(header.column_names) == 1:  # one column, so a comma is part of a name
        return (delimiter.join(row) for row in rows)
    indexes = [index for index, name in enumerate(header.column_names) if _is_heading(name)]
    return (row[index] for row in rows for index in indexes if index < len(row))


def _is_heading(cell: str) -> bool:
    return bool(_HEADING.fullmatch(re.sub(r"[\s_-]+", " ", cell.lower()).strip()))


def _extract_surname(name: str) -> str:
    """Return the surname in `name`: "Lind" for "Lind, Ada", "Lind AB" and "Ada Lind"."""
    if "," in name:
        return name.partition(",")[0]
    without_initials = _INITIALS.sub("", name).strip()
    return without_initials if without_initials not in ("", name) else name.rpartition(" ")[2]
