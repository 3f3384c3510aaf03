"""Replacing an imported text by its publisher's revision or by its gold, if nobody has worked on it."""

import os
import time
from functools import cached_property

from brat_assist.collection.disk.permissions import create_shared_file, create_shared_files
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import append_to_part_list
from brat_assist.collection.versions import versions
from brat_assist.file_status import exists, is_file
from brat_assist.formats.revisions import encode_version
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY
from brat_assist.standoff.files import PARTIAL_ANN_SUFFIXES
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.source_index import SourcePart


class SourceVersionLog:
    """The highest `SourceRecord.version` that was read for each source, by source key."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._path = collection.state_directory / "source-versions.tsv"
        self._pending_lines: list[str] = []

    def get_version(self, part: SourcePart) -> int:
        """Return the version of the source of `part`, whose file must exist.

        Without a log entry, return an upper bound: a text was last revised before its file was written.
        """
        if (version := self._version_by_key.get(part.source_metadata.key)) is not None:
            return version
        modified = time.gmtime(self._collection.get_text_path(part.name).stat().st_mtime)
        return encode_version("1", *map(str, modified[:3]))

    def record_version(self, key: str, version: int | None) -> None:
        if version is not None and version > self._version_by_key.get(key, 0):
            self._version_by_key[key] = version
            self._pending_lines.append(f"{key}\t{version}\t\n")

    def flush(self) -> None:
        if self._pending_lines:
            if not exists(self._path):
                create_shared_file(self._path, b"", self._path.parent)
            with self._path.open("a") as log:
                log.write("\n" + "".join(self._pending_lines))
            self._pending_lines = []

    @cached_property
    def _version_by_key(self) -> dict[str, int]:
        lines = self._path.read_text(errors="replace").splitlines() if is_file(self._path) else []
        # A line that a kill truncated lacks its second tab.
        rows = (line.split("\t") for line in lines)
        return {row[0]: int(row[1]) for row in rows if len(row) == 3 and row[1].isdecimal()}


def replace_part(collection: Collection, old_part: SourcePart, new_part: SourcePart, text: str) -> bool:
    """Overwrite the document of `old_part` with `text`, and drop its suggestions.

    Return False, with nothing changed, if someone has opened, annotated, edited or copied the document.
    """
    # Imported here, since it loads the pipeline, which other imports do not need.
    from brat_assist.collection.reconcile import publishing

    path = collection.get_text_path(old_part.name)
    with collection.lock_document(old_part.name):
        if not _is_untouched(collection, old_part) or not publishing.remove_unedited_ann(collection, old_part.name):
            return False
        # In this order a kill leaves a missing part, which the next import restores.
        path.unlink()
        append_to_part_list(collection, path.parent, [[new_part]])
        create_shared_files(path.parent, [(path.name, text.encode())])
    return True


def remove_untouched_parts(collection: Collection, parts: list[SourcePart]) -> None:
    """Delete the documents of `parts`, unless someone has opened, annotated, edited or copied any of them."""
    from brat_assist.collection.reconcile import publishing

    if all(exists(collection.get_text_path(part.name)) and _is_untouched(collection, part) for part in parts):
        for part in parts:
            with collection.lock_document(part.name):
                if publishing.remove_unedited_ann(collection, part.name):
                    collection.get_text_path(part.name).unlink()


def _is_untouched(collection: Collection, part: SourcePart) -> bool:
    """Return whether `part` shows no sign of work. `publishing.remove_unedited_ann` checks its `.ann` file."""
    path = collection.get_text_path(part.name)
    config = collection.get_directory_config(path.parent)
    if (
        config.error
        or config.settings.finished
        or compute_digest(path.read_bytes().decode(errors="replace")) != part.text_digest
    ):
        return False
    copies = (annotator / part.name for annotator in (collection.root / DOUBLE_ANNOTATION_DIRECTORY).glob("*/"))
    other_annotations = map(path.with_suffix, PARTIAL_ANN_SUFFIXES)
    return not (
        # A page that is open in a browser would save offsets into the earlier text.
        collection.ledger.was_opened(part.name)
        or versions(collection.ledger, part.name)
        or any(map(os.path.lexists, (*copies, *other_annotations)))
    )
