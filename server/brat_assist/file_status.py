"""File existence checks that raise `OSError` if the result cannot be determined.

`Path.exists`, `is_file` and `is_dir` return False on any error, so a failing network share or a missing permission
would look like a deleted file.
"""

import errno
import stat
from pathlib import Path

_NOT_FOUND_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def exists(path: Path) -> bool:
    return _get_file_mode(path) is not None


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_get_file_mode(path) or 0)


def is_dir(path: Path) -> bool:
    return stat.S_ISDIR(_get_file_mode(path) or 0)


def _get_file_mode(path: Path) -> int | None:
    try:
        return path.stat().st_mode
    except OSError as error:
        if error.errno not in _NOT_FOUND_ERRNOS:
            raise
        return None
    except ValueError:  # no file can have such a name
        return None
