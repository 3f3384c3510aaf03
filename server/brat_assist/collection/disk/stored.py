"""Versioned JSON files with a declared schema, written atomically."""

import gzip
import json
import zlib
from pathlib import Path

import msgspec

from brat_assist.atomic import write_atomically
from brat_assist.standoff.files import InvalidFileError

FORMAT = 1


class _Header(msgspec.Struct):
    format: int


def save_record(path: Path, record: object) -> None:
    """Write `record`, a struct or a mapping, as a JSON object with the key `format`."""
    path.parent.mkdir(exist_ok=True)
    with write_atomically(path) as temporary_path:
        # Unlike msgspec's encoder, `json` accepts the surrogates of undecodable file names.
        temporary_path.write_text(json.dumps({"format": FORMAT, **msgspec.to_builtins(record)}, indent=1))


def load_record[Record](path: Path, schema: type[Record]) -> Record | None:
    """Read a file written by `save_record`. Return None if `path` does not exist.

    Raises `InvalidFileError` if the file does not match `schema` or has a later format version.
    """
    try:
        values = json.loads(path.read_bytes())
        if msgspec.convert(values, _Header).format > FORMAT:
            raise InvalidFileError(path, "it was written by a later brat-assist. Upgrade this one")
        del values["format"]
        return msgspec.convert(values, schema)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise InvalidFileError(path, f"it is damaged ({error})") from error


def save_compressed(path: Path, value: object) -> None:
    """Write `value` as gzipped JSON, for a file whose format version is that of its directory."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(msgspec.to_builtins(value)).encode(), mtime=0))


def load_compressed[Value](path: Path, schema: type[Value]) -> Value:
    """Read a file written by `save_compressed`. Raises `InvalidFileError` if it is missing or violates `schema`."""
    try:
        return msgspec.convert(json.loads(gzip.decompress(path.read_bytes())), schema)
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise InvalidFileError(path, f"it is damaged or missing ({error})") from error
