"""Imports records into a collection, for the `import` command, the inbox and the dashboard's upload."""

import filecmp
import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from brat_assist.atomic import write_atomically
from brat_assist.collection.disk.permissions import create_shared_directory
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing.file_names import generate_numbered_names, sanitize_file_name
from brat_assist.collection.importing.importer import IMPORT_DIRECTORY, Importer, ImportReport
from brat_assist.errors import AssistError
from brat_assist.formats.labels.standoff import group_standoff_files, pair_standoff_files
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.reading import expand_paths, read_file
from brat_assist.formats.records import LabelMode

ORIGINALS_DIRECTORY = "hidden_originals"


def import_files(
    collection: Collection,
    paths: Iterable[Path | str] | Path | str,
    fields: ReadOptions = ReadOptions(),
    *,
    labels: str | None = None,
    names: dict[Path, str] | None = None,
    progress: Callable[[ImportReport], None] = lambda _: None,
) -> ImportReport:
    """Import the records in the files and directories `paths` as documents.

    `labels` is "gold" or "suggestions" to import their labels too.
    `names` overrides the name of a file in messages and in the names of its documents.
    """
    if collection.get_directory_config(collection.root / IMPORT_DIRECTORY).settings.finished:
        raise AssistError(f"{collection.root / IMPORT_DIRECTORY} is marked as finished gold, and is never written to.")
    if labels not in (None, *LabelMode):
        raise AssistError(f"labels must be {' or '.join(LabelMode)}, not {labels!r}.")
    options = replace(fields, label_mode=LabelMode(labels)) if labels else fields
    names = names or {}
    with collection.acquire_lock("import"):
        importer = _create_importer(collection, options.label_mode)
        files = list(expand_paths(paths))
        for group in group_standoff_files(files, names) if options.label_mode else ([path] for path in files):
            source_count = importer.report.source_count
            importer.file_name = Path(names.get(group[0], group[0])).name
            for item in pair_standoff_files(
                item for path in group for item in read_file(path, options, names.get(path))
            ):
                importer.import_item(item)
                progress(importer.report)
            for path in group if importer.report.source_count > source_count else ():
                archive_original(collection, path, Path(names.get(path, path)).name)
        importer.finish_import()
    return importer.report


def _create_importer(collection: Collection, mode: LabelMode | None) -> Importer:
    if mode is None:
        return Importer(collection)
    # Imported here, since it loads the pipeline, which other imports do not need.
    from brat_assist.collection.importing.gold_importer import GoldImporter
    from brat_assist.collection.importing.suggestion_importer import SuggestionImporter

    return (GoldImporter if mode is LabelMode.GOLD else SuggestionImporter)(collection)


def archive_original(collection: Collection, path: Path, name: str) -> Path:
    """Copy an imported file into a directory that brat does not list, and return the copy. Reuses an equal one."""
    directory = create_shared_directory(collection.root / ORIGINALS_DIRECTORY)
    stem, suffix = sanitize_file_name(Path(name).stem), re.sub(r"[^\w.]", "", Path(name).suffix)[:10]
    for archive_path in (directory / f"{numbered_stem}{suffix}" for numbered_stem in generate_numbered_names(stem)):
        if not os.path.lexists(archive_path):
            with write_atomically(archive_path, under_lock=True) as temporary_path:
                shutil.copyfile(path, temporary_path)
            break
        if filecmp.cmp(path, archive_path, shallow=False):
            break
    return archive_path
