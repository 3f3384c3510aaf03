"""Model directories: a description in `model.json`, and weights in numpy archives. Nothing is pickled.

The description records the SHA-256 checksum of each archive. Each model declares its JSON keys in a msgspec struct,
and its array names as strings, so that renaming a Python field never changes the format.
"""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from brat_assist.errors import AssistError

_DESCRIPTION_FILE = "model.json"
_READ_ERRORS = (OSError, EOFError, ValueError, KeyError, msgspec.DecodeError, zipfile.BadZipFile, zlib.error)


class _Header(msgspec.Struct):
    version: int = msgspec.field(name="format")


@dataclass(frozen=True)
class ModelFormat[Description: msgspec.Struct]:
    model_name: str  # for error messages, as in "the citation model"
    version: int
    description_type: type[Description]

    def write_description(self, directory: Path, description: Description) -> None:
        content = msgspec.to_builtins(_Header(self.version)) | msgspec.to_builtins(description)
        (directory / _DESCRIPTION_FILE).write_bytes(msgspec.json.encode(content) + b"\n")

    @contextmanager
    def open_description(self, directory: Path) -> Iterator[Description]:
        """Yield the description in `directory`. A read error, here or inside the block, raises `AssistError`."""
        try:
            content = (directory / _DESCRIPTION_FILE).read_bytes()
            if (version := msgspec.json.decode(content, type=_Header).version) != self.version:
                raise AssistError(
                    f"The {self.model_name} model in {directory} has format {version}, and this version of "
                    f"brat-assist reads format {self.version}. Use the version that wrote it, or train it again."
                )
            yield msgspec.json.decode(content, type=self.description_type)
        except _READ_ERRORS as error:
            raise AssistError(f"The {self.model_name} model in {directory} is missing or damaged: {error}") from error


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], *, compress: bool = True) -> str:
    """Write `arrays` to the archive at `path`, and return its checksum."""
    archive = pack_arrays(arrays, compress=compress)
    path.write_bytes(archive)
    return hashlib.sha256(archive).hexdigest()


def read_arrays(path: Path, checksum: str | None) -> dict[str, NDArray[Any]]:
    """Read the archive at `path`, and raise `ValueError` if it does not match `checksum`.

    `checksum` is None for an older model that records none. The archive's own CRCs still detect corruption.
    """
    archive = path.read_bytes()
    if checksum is not None and hashlib.sha256(archive).hexdigest() != checksum:
        raise ValueError(f"{path.name} does not match its checksum in {_DESCRIPTION_FILE}")
    return unpack_arrays(archive)


def pack_arrays(arrays: Mapping[str, NDArray[Any]], *, compress: bool) -> bytes:
    """Return the content of an `.npz` file that holds `arrays`."""
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(archive: bytes) -> dict[str, NDArray[Any]]:
    with np.lib.npyio.NpzFile(io.BytesIO(archive), allow_pickle=False) as arrays:
        return dict(arrays)
