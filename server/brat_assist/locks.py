"""File locks that exclude other threads and processes, and are released when their process exits."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class LockHeldError(Exception):
    """Another thread or process holds the lock."""


@contextmanager
def hold_lock(path: Path, *, wait: bool) -> Iterator[None]:
    """Hold an exclusive lock on the file at `path`. Without `wait`, raises `LockHeldError` if it is held."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LockHeldError from None
        yield
    finally:
        os.close(descriptor)


def is_lock_held(path: Path) -> bool:
    try:
        with hold_lock(path, wait=False):
            return False
    except LockHeldError:
        return True
    except OSError:
        return False
