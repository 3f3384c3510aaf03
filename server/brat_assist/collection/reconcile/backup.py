"""Backs up an `.ann` file while brat may save it. Use it under the document's lock.

brat truncates the file and then writes it, so a save that fails loses the content.
"""

import hashlib
import os
from pathlib import Path

from brat_assist.atomic import write_atomically
from brat_assist.collection.disk.permissions import create_shared_file
from brat_assist.collection.disk.signature import is_being_written
from brat_assist.collection.folder import Collection
from brat_assist.file_status import exists


def get_staging_path(collection: Collection, name: str) -> Path:
    """Return the path, without a suffix, of the temporary files for the document `name`."""
    return collection.state_directory / "staging" / hashlib.sha256(os.fsencode(name)).hexdigest()[:24]


class AnnBackup:
    def __init__(self, collection: Collection, name: str) -> None:
        self._ann_path = collection.get_ann_path(name)
        self._path = get_staging_path(collection, name).with_suffix(".backup")

    def create(self) -> None:
        content = self._ann_path.read_bytes() if exists(self._ann_path) else b""
        self._path.parent.mkdir(exist_ok=True)
        with write_atomically(self._path, under_lock=True) as temporary_path:
            create_shared_file(temporary_path, content, self._ann_path.parent)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def restore(self) -> None:
        """Put the backup's content back. If that fails, the backup stays for `recover`."""
        content = self._path.read_bytes()
        if exists(self._ann_path) and self._ann_path.read_bytes() != content:
            try:
                self._ann_path.write_bytes(content)  # in place, so that the file keeps its owner
            except OSError:
                self._path.replace(self._ann_path.resolve())  # which needs no free space
        self.discard()

    def restore_if_shorter(self) -> None:
        """Restore the backup if the file has fewer lines than it, and otherwise act as `recover` does."""
        paths = (self._ann_path, self._path)
        line_count, earlier_count = (
            sum(bool(line.strip()) for line in path.read_bytes().splitlines()) if exists(path) else 0 for path in paths
        )
        if line_count < earlier_count and not is_being_written(self._ann_path):
            self.restore()
        self.recover()

    def recover(self) -> None:
        """Restore a backup if the file has been truncated since it was made, and otherwise discard it."""
        if not exists(self._path) or is_being_written(self._ann_path):
            return
        content = self._ann_path.read_bytes() if exists(self._ann_path) else b""
        # brat ends every file with a line feed.
        if self._path.read_bytes().startswith(content) or not content.endswith(b"\n"):
            self.restore()
        else:
            self.discard()
