"""The directories that were declared finished gold. They stay so until their settings say `finished = false`.

Each is recorded with a sample of its annotated texts, by which it is recognized after a rename, and told from a new
directory at its path.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path

import msgspec

from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.documents import get_ann_name, is_text_file
from brat_assist.standoff.files import walk_directory

type TextSizeSample = dict[str, int]  # the sizes of texts, by their paths relative to the directory

_FILE_NAME = ".assist/finished.json"
_SAMPLE_SIZE = 3


class FinishedDirectories(msgspec.Struct):
    directories: dict[str, TextSizeSample] = {}  # by the path relative to the collection's root


def select_previously_finished(root: Path, settings_paths: Iterable[Path]) -> tuple[Path, ...]:
    """Return the `settings_paths` whose directory was finished gold at the last scan, under its name or another."""
    signature = FileSignature.from_path(f"{root}/{_FILE_NAME}")
    samples = _read_samples(root, signature)

    def was_finished(directory: Path) -> bool:
        if directory in samples:
            return _has_sample(directory, samples[directory])
        return _is_renamed(root, directory, signature)

    return tuple(path for path in settings_paths if samples and was_finished(path.parent))


def record_finished_directories(root: Path, states: Mapping[Path, bool]) -> None:
    """Store the directories that are true in `states`. One that `states` lacks stays if its sample matches."""
    old_samples = _read_samples(root, FileSignature.from_path(f"{root}/{_FILE_NAME}"))
    present = {directory: True for directory, sample in old_samples.items() if _has_sample(directory, sample)}
    new_samples = {
        directory: dict(islice(_list_annotated_texts(directory), _SAMPLE_SIZE))
        for directory, is_finished in (present | dict(states)).items()
        if is_finished
    }
    if new_samples != old_samples:
        samples = {str(directory.relative_to(root)): sample for directory, sample in new_samples.items()}
        save_record(root / _FILE_NAME, FinishedDirectories(samples))


@lru_cache(maxsize=16)
def _read_samples(root: Path, _signature: FileSignature | None) -> dict[Path, TextSizeSample]:
    record = load_record(root / _FILE_NAME, FinishedDirectories) or FinishedDirectories()
    return {root / name: sample for name, sample in record.directories.items()}


@lru_cache(maxsize=4096)
def _is_renamed(root: Path, directory: Path, signature: FileSignature | None) -> bool:
    """Return whether `directory` has the sample of a recorded directory that no longer has it."""
    return any(
        _has_sample(directory, sample) and not _has_sample(old_directory, sample)
        for old_directory, sample in _read_samples(root, signature).items()
    )


def _has_sample(directory: Path, sample: TextSizeSample) -> bool:
    return any(_get_annotated_size(directory / name) == size for name, size in sample.items())


def _list_annotated_texts(directory: Path) -> Iterator[tuple[str, int]]:
    for parent, file_names in walk_directory(directory):
        for path in (parent / name for name in sorted(filter(is_text_file, file_names))):
            if size := _get_annotated_size(path):
                yield str(path.relative_to(directory)), size


def _get_annotated_size(text_path: Path) -> int | None:
    """Return the size of the text at `text_path`, or None if it or its `.ann` file is missing."""
    signature = FileSignature.from_path(text_path)
    return signature.size if signature and os.path.lexists(get_ann_name(str(text_path))) else None
