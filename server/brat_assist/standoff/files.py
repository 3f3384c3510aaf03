"""Lists and reads the `.txt` and `.ann` files of documents as brat does."""

import logging
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from brat_assist.errors import AssistError
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.integrity import find_syntax_error

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 20_000_000

# brat reads a document's annotations from files with these suffixes while it has no `.ann` file.
PARTIAL_ANN_SUFFIXES = (".a1", ".a2", ".co", ".rel")


class InvalidFileError(AssistError):
    """The file at `path` cannot be used. `cause` says why."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def is_visible_name(name: str) -> bool:
    """Return whether brat lists a file or directory called `name`."""
    return not name.startswith((".", "hidden_"))


def walk_directory(
    directory: Path,
    on_error: Callable[[OSError], None] | None = None,
    on_symlink: Callable[[Path], None] = lambda _: None,
) -> Iterator[tuple[Path, list[str]]]:
    """Yield each visible directory from `directory` down, with the sorted names of its visible files.

    Symbolic links to directories are not followed. `on_symlink` is called for each whose target the walk omits.
    """
    real_root = Path(os.path.realpath(directory))
    for parent, directory_names, file_names in os.walk(directory, onerror=on_error):
        directory_names[:] = sorted(filter(is_visible_name, directory_names))
        for link in filter(Path.is_symlink, (Path(parent, name) for name in directory_names)):
            if not is_visible_under(real_root, link):
                on_symlink(link)
        yield Path(parent), sorted(filter(is_visible_name, file_names))


def is_visible_under(root: Path, path: Path) -> bool:
    """Return whether `path` resolves to a path under `root`, itself resolved, with no hidden component."""
    real_path = Path(os.path.realpath(path))
    return real_path.is_relative_to(root) and all(map(is_visible_name, real_path.relative_to(root).parts))


def find_text_files(directory: Path) -> list[Path]:
    listings = walk_directory(
        directory, on_symlink=lambda link: log.warning("Skipping %s: it is a symbolic link to a directory.", link)
    )
    return [parent / name for parent, names in listings for name in names if name.endswith(".txt")]


def read_file_bytes(path: Path) -> bytes:
    """Read a regular file of at most `MAX_FILE_BYTES`. Raises `InvalidFileError` for any other."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidFileError(path, "it is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise InvalidFileError(
                path,
                f"it is over the limit of {MAX_FILE_BYTES // 10**6} MB; cut it into parts by moving it into `inbox/`",
            )
        return path.read_bytes()
    except OSError as error:
        raise InvalidFileError(path, f"it cannot be read ({error.strerror})") from error


def read_utf8(path: Path) -> str:
    """Read a file without translating line ends or the BOM, since brat's offsets count both."""
    try:
        return read_file_bytes(path).decode("utf-8")
    except UnicodeDecodeError as error:
        raise InvalidFileError(path, f"it is not UTF-8 (byte {error.start}), so brat cannot open it") from error


def read_ann(path: Path) -> AnnFile:
    """Parse the `.ann` file at `path`. Raises `InvalidFileError` if it has a syntax error."""
    ann = AnnFile.parse(read_utf8(path))
    if error := find_syntax_error(ann):
        raise InvalidFileError(path, error)
    return ann
