"""Finds a team's annotation guidelines: a file or directory called `guidelines` in the collection's root."""

from pathlib import Path

from brat_assist.file_status import is_dir, is_file
from brat_assist.standoff.files import is_visible_under

_FILE_STEM = "guidelines"
_PAGE_SUFFIXES = (".html", ".htm", ".md", ".pdf")


def find_custom_guidelines(root: Path) -> dict[str, Path]:
    """Return the guideline files by name, with the start page first. Empty if there is no page."""
    matches = [path for path in sorted(root.glob("[Gg][Uu][Ii]*")) if path.stem.lower() == _FILE_STEM]
    files = {path.name: path for path in matches if path.suffix.lower() in _PAGE_SUFFIXES}
    for directory in filter(is_dir, matches):
        files |= {path.relative_to(directory).as_posix(): path for path in sorted(directory.rglob("*"))}
    files = {name: path for name, path in files.items() if is_file(path) and is_visible_under(root, path)}
    pages = [name for name, path in files.items() if path.suffix.lower() in _PAGE_SUFFIXES]
    start_page = min(
        pages, key=lambda name: ("/" in name, Path(name).stem.lower() not in (_FILE_STEM, "index")), default=None
    )
    return {start_page: files[start_page]} | files if start_page else {}
