"""Detects, without reading it, that a file has changed or is still being written."""

import os
import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from brat_assist.collection.disk.mounts import is_lease_refused, is_network_mount


class FileSignature(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int  # unlike mtime, a copy cannot preserve it

    @classmethod
    def from_path(cls, path: Path | str) -> FileSignature | None:
        try:
            status = os.stat(path)  # noqa: PTH116 (a scan calls this for every file)
        except OSError:
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def __str__(self) -> str:
        return f"{self.size}:{self.mtime_ns}:{self.ctime_ns}"

    @property
    def seconds_since_modified(self) -> float:
        return time.time() - self.mtime_ns / 1e9

    @property
    def age(self) -> float:
        """Seconds since the last change, or since it was first seen if a file server's clock runs ahead."""
        return max(time.time() - self.ctime_ns / 1e9, time.monotonic() - _get_first_seen_time(self))


@lru_cache(maxsize=100_000)
def _get_first_seen_time(_: FileSignature) -> float:
    return time.monotonic()


def acquire_lease(descriptor: int, *, exclusive: bool) -> bool:
    """Take a lease on an open file, which blocks conflicting opens until `descriptor` is closed.

    Return False if another process has the file open for writing, or in any mode if `exclusive`. Leases need Linux,
    ownership of the file and a local disk. Otherwise the result is always True, and debouncing is the only guard.
    """
    return not is_lease_refused(descriptor, exclusive=exclusive) or is_network_mount(
        Path(f"/proc/self/fd/{descriptor}").resolve().parent
    )


def is_being_written(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return not acquire_lease(descriptor, exclusive=False)
    finally:
        os.close(descriptor)
