"""Reads a document's text, and converts it to UTF-8 for brat."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from brat_assist.atomic import write_atomically
from brat_assist.collection.disk.permissions import create_shared_file
from brat_assist.decoding import decode_text
from brat_assist.errors import UnsupportedInputError
from brat_assist.standoff.files import InvalidFileError, read_file_bytes


@dataclass(frozen=True)
class DecodedText:
    content: str
    encoding: str | None = None  # set if the file is not UTF-8


def read_text(path: Path) -> DecodedText:
    if path.suffix != ".txt":
        raise InvalidFileError(path, "brat lists only names that end in .txt in lower case; rename it")
    try:
        content, encoding = decode_text(read_file_bytes(path))
    except UnsupportedInputError as error:
        raise InvalidFileError(path, str(error)) from error
    if not content.lstrip("\ufeff").strip():
        raise InvalidFileError(path, "it is empty")
    return DecodedText(content, None if encoding == "utf-8" else encoding)


def convert_to_utf8(path: Path, text: DecodedText) -> Path:
    """Rewrite `path` as UTF-8, and return the path of the original's backup, which brat does not list."""
    names = (path.with_name(f"{path.name}.original{number or ''}") for number in itertools.count())
    original = next(name for name in names if not os.path.lexists(name))
    for target, content in ((original, path.read_bytes()), (path, text.content.encode())):
        with write_atomically(target, under_lock=True) as temporary_path:
            create_shared_file(temporary_path, content, path.parent)
    return original
