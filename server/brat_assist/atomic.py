"""Atomic file writes."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path, *, under_lock: bool = False, overwrite: bool = True) -> Iterator[Path]:
    """Yield an unused, hidden temporary path, and rename it to `path` if the block succeeds.

    The temporary name is unique to the process. With `under_lock` it is fixed, so that the next write removes what a
    killed process left. Without `overwrite`, an existing `path` is left unchanged.
    """
    name_digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]  # the name may be too long to extend
    temporary_path = path.with_name(f".{name_digest}.{'new' if under_lock else os.getpid()}")
    temporary_path.unlink(missing_ok=True)
    try:
        yield temporary_path
        if overwrite or not os.path.lexists(path):
            temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
