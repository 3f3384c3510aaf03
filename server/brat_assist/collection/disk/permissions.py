"""Creates files and directories that brat can write too, whichever user it runs as."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from brat_assist.file_status import is_dir


def create_shared_file(path: Path, content: bytes, directory: Path) -> None:
    """Create a file with the owner and group of `directory`, if permitted. brat crashes on a read-only file."""
    with path.open("xb") as file:
        _copy_permissions(file.fileno(), 0o664, directory.stat())
        file.write(content)


def create_shared_files(directory: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Create each of `files` atomically, with the permissions of `create_shared_file`. Skip existing names.

    Call it under a lock: all calls share one temporary name, so that a later one cleans up after a kill.
    """
    directory_status, temporary_path = create_shared_directory(directory).stat(), directory / ".importing"
    temporary_path.unlink(missing_ok=True)
    prefix, temporary_name = f"{directory}/", str(temporary_path)
    try:
        for name, content in files:
            if not os.access(prefix + name, os.F_OK, follow_symlinks=False):
                with open(temporary_name, "xb", buffering=0) as file:  # noqa: PTH123 (pathlib would double the cost)
                    _copy_permissions(file.fileno(), 0o664, directory_status)
                    while content:
                        content = content[file.write(content) :]
                os.rename(temporary_name, prefix + name)  # noqa: PTH104
    finally:
        temporary_path.unlink(missing_ok=True)


def create_shared_directory(path: Path) -> Path:
    if not is_dir(path):
        create_shared_directory(path.parent)
        path.mkdir(exist_ok=True)
        _copy_permissions(path, stat.S_IMODE(path.parent.stat().st_mode), path.parent.stat())
    return path


def _copy_permissions(target: int | Path, mode: int, reference_status: os.stat_result) -> None:
    with suppress(OSError):
        os.chown(target, reference_status.st_uid if os.geteuid() == 0 else -1, reference_status.st_gid)
    with suppress(OSError):
        os.chmod(target, mode | reference_status.st_mode & stat.S_IWOTH)  # noqa: PTH101 (it may be a descriptor)
