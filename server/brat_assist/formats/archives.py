"""Streaming the members of .zip, .gz and .tar archives. No member is extracted to the path that it names."""

import errno
import gzip
import io
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from brat_assist.errors import UnsupportedInputError

MAX_EXPANSION_RATIO = 100  # real patent archives expand about tenfold
MIN_EXPANSION_LIMIT_BYTES = 50_000_000
MAX_NESTING_DEPTH = 3
OFFICE_DOCUMENT_MESSAGE = "it is an office document. Save it as plain text or CSV"
_BLOCK_BYTES = 1 << 20
_PATH_SEPARATOR = re.compile(r"[/\\]")
_OFFICE_MARKER_FILES = {"[Content_Types].xml", "mimetype"}


class ArchiveError(UnsupportedInputError):
    """An error that rejects the outermost file, at whatever nesting depth it occurs."""


class ArchiveLimitError(ArchiveError):
    """An archive exceeds `MAX_EXPANSION_RATIO` or `MAX_NESTING_DEPTH`."""


class CorruptArchiveError(ArchiveError):
    """An archive is corrupt. The records that were read before the error are valid."""


class ExpansionLimit:
    """The number of bytes that one archive may still decompress to."""

    def __init__(self, archive_size: int) -> None:
        self.remaining_bytes = max(archive_size * MAX_EXPANSION_RATIO, MIN_EXPANSION_LIMIT_BYTES)

    def check_size(self, byte_count: int) -> None:
        if byte_count > self.remaining_bytes:
            raise ArchiveLimitError(
                f"it expands to over {MAX_EXPANSION_RATIO} times its size. If it is genuine, unpack it first"
            )

    def consume_bytes(self, byte_count: int) -> None:
        self.check_size(byte_count)
        self.remaining_bytes -= byte_count


class ArchiveMember(io.RawIOBase):
    """A file in an archive. Its bytes count against `expansion_limit`, in advance if `size` is known."""

    def __init__(
        self, stream: io.BufferedIOBase | IO[bytes], expansion_limit: ExpansionLimit, size: int | None = None
    ) -> None:
        self._stream, self._expansion_limit, self.size = stream, expansion_limit, size
        expansion_limit.consume_bytes(size or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _translate_unpack_errors():
            data = self._stream.read(len(buffer))
        if self.size is None:
            self._expansion_limit.consume_bytes(len(data))
        buffer[: len(data)] = data
        return len(data)


def is_archive(head: bytes) -> bool:
    is_tar = head[257:263] in (b"ustar\0", b"ustar ")
    return is_tar or head.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06"))


def is_disk_full_error(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def check_limits(path: Path) -> None:
    """Raise `ArchiveError` if `path` exceeds a limit or has an unsafe member path. No record is parsed."""
    # One more level in each pass, because even listing the members of an oversized archive can be slow.
    for max_depth in range(1, MAX_NESTING_DEPTH + 2):
        with path.open("rb", buffering=0) as raw_stream:
            try:
                if not _measure_expansion(raw_stream, ExpansionLimit(path.stat().st_size), 0, max_depth):
                    return
            except CorruptArchiveError:
                return


def iter_members(
    stream: IO[bytes], head: bytes, expansion_limit: ExpansionLimit, depth: int
) -> Iterator[tuple[str, ArchiveMember]]:
    """Yield the name and bytes of each file in an archive. The content of a .gz has an empty name."""
    if depth >= MAX_NESTING_DEPTH:
        raise ArchiveLimitError(f"it has archives more than {MAX_NESTING_DEPTH} deep")
    with _translate_unpack_errors():
        if head.startswith(b"\x1f\x8b"):
            with gzip.GzipFile(fileobj=stream) as content:
                yield "", ArchiveMember(content, expansion_limit)
        elif head.startswith(b"PK"):
            yield from _iter_zip_members(stream, expansion_limit)
        else:
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                for entry in archive:
                    _check_member_path(entry.name)
                    if entry.isfile() and not _is_hidden(entry.name) and (member := archive.extractfile(entry)):
                        yield entry.name, ArchiveMember(member, expansion_limit, entry.size)


def _measure_expansion(raw_stream: io.RawIOBase, expansion_limit: ExpansionLimit, depth: int, max_depth: int) -> bool:
    """Count the members down to `max_depth` against `expansion_limit`. Return whether archives lie deeper."""
    with io.BufferedReader(raw_stream) as stream:
        head = stream.peek()
        has_deeper_archives = is_archive(head)
        if has_deeper_archives and depth < max_depth:
            has_deeper_archives = False
            try:
                for _, member in iter_members(stream, head, expansion_limit, depth):
                    has_deeper_archives |= _measure_expansion(member, expansion_limit, depth + 1, max_depth)
            except ArchiveError:
                raise
            except UnsupportedInputError:
                pass  # it affects only this member, and is reported when the member is read
        while isinstance(raw_stream, ArchiveMember) and raw_stream.size is None and stream.read(_BLOCK_BYTES):
            pass
    return has_deeper_archives


@contextmanager
def _translate_unpack_errors() -> Iterator[None]:
    """Raise `CorruptArchiveError` for any decompression error, since a corrupt index can cause nearly any type."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UnsupportedInputError) or is_disk_full_error(error):
            raise
        raise CorruptArchiveError(f"it is a damaged archive ({error})") from error


def _iter_zip_members(stream: IO[bytes], expansion_limit: ExpansionLimit) -> Iterator[tuple[str, ArchiveMember]]:
    with ExitStack() as stack:
        if not stream.seekable():
            spool = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, spool)
            stream = spool
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if _OFFICE_MARKER_FILES.intersection(archive.namelist()):
            raise UnsupportedInputError(OFFICE_DOCUMENT_MESSAGE)
        for name in archive.namelist():
            _check_member_path(name)
        entries = [entry for entry in archive.infolist() if not (_is_hidden(entry.filename) or entry.is_dir())]
        expansion_limit.check_size(sum(entry.file_size for entry in entries))
        for entry in entries:
            if entry.flag_bits & 1:
                raise UnsupportedInputError("it needs a password. Unpack it first")
            with archive.open(entry) as member:
                yield entry.filename, ArchiveMember(member, expansion_limit, entry.file_size)


def _check_member_path(name: str) -> None:
    """Raise `ArchiveError` if `name` is absolute or has a `..` component."""
    if ".." in _PATH_SEPARATOR.split(name) or re.match(r"[/\\]|[A-Za-z]:", name):
        raise ArchiveError(f"it names a path outside itself, {name!r}")


def _is_hidden(name: str) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part != ".") for part in _PATH_SEPARATOR.split(name))
