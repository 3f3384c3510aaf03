"""The location of a record in messages, and its default name. Both derive from its position in its file."""

from functools import lru_cache
from pathlib import PurePath


def format_location(file_location: str, number: int, unit: str = "line") -> str:
    return f"{file_location}, {unit} {number}"


def make_default_name(file_location: str, number: int) -> str:
    """Return the name of a record that has no id, from its line or record `number`."""
    return f"{get_file_stem(file_location)}-{number}"


@lru_cache(maxsize=16)
def get_file_stem(location: str) -> str:
    return PurePath(location.removesuffix(".gz")).stem
