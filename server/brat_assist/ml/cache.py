"""A disk cache for arrays that are expensive to compute."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brat_assist.atomic import write_atomically
from brat_assist.ml.arrays import Int8Array

MAX_CACHE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class ArrayCache:
    """Caching is disabled if `directory` is None. An unreadable or unwritable entry is a cache miss."""

    directory: Path | None = None

    def get_or_compute(self, key: str, compute_array: Callable[[], Int8Array]) -> Int8Array:
        if self.directory is None:
            return compute_array()
        path = self.directory / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"
        with suppress(OSError, ValueError, EOFError):
            array: Int8Array = np.load(path, allow_pickle=False)
            path.touch()
            return array
        array = compute_array()
        with suppress(OSError):
            self.directory.mkdir(exist_ok=True)
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                np.save(file, array)
        return array

    def prune(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        """Delete the least recently used entries, until the cache holds at most `max_bytes`."""
        entries = []
        for path in self.directory.glob("*") if self.directory else ():
            with suppress(FileNotFoundError):  # another process has renamed or deleted it
                entries.append((path.stat(), path))
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            max_bytes -= status.st_size
            if max_bytes < 0:
                path.unlink(missing_ok=True)
