"""Digests of the files in a directory, to detect changed or damaged models and gazetteers."""

import hashlib
from pathlib import Path

from brat_assist.file_status import is_file


def hash_files(directory: Path) -> dict[str, str]:
    """Return the SHA-256 digest of each file under `directory`, by its relative path."""
    paths = sorted(path for path in directory.rglob("*") if is_file(path))
    return {str(path.relative_to(directory)): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
