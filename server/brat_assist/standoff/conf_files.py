"""Finds the brat `.conf` file that applies to a directory."""

from functools import lru_cache
from pathlib import Path

from brat_assist.file_status import exists, is_file

ANNOTATION_CONF = "annotation.conf"


def find_conf_file(directory: Path, file_name: str) -> Path | None:
    """Return the nearest file called `file_name` at or above `directory`.

    Like brat, this merges no files, and stops at brat's installation directory, which contains `ajax.cgi`.
    """
    for path, cgi_path in _list_search_paths(directory, file_name):
        if is_file(path):
            return path
        if exists(cgi_path):
            break
    return None


@lru_cache(maxsize=1024)
def _list_search_paths(directory: Path, file_name: str) -> list[tuple[Path, Path]]:
    """Return the `.conf` and `ajax.cgi` paths at each level. Building them takes longer than checking them."""
    return [(parent / file_name, parent / "ajax.cgi") for parent in (directory, *directory.parents)]
