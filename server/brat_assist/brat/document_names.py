"""Detects the document names that brat cannot handle."""

import re
from dataclasses import dataclass

from brat_assist.standoff.files import PARTIAL_ANN_SUFFIXES

_SUFFIXES = "|".join(suffix[1:] for suffix in (".ann", *PARTIAL_ANN_SUFFIXES))
_ANNOTATION_SUFFIX_PATTERN = re.compile(rf"\.({_SUFFIXES})$")


@dataclass(frozen=True)
class NameProblem:
    message: str
    affects_all_versions: bool


def find_name_problem(name: str) -> NameProblem | None:
    """Return why brat cannot open a document. `name` is its path in the collection, without `.txt`."""
    if suffix := _ANNOTATION_SUFFIX_PATTERN.search(name):
        return NameProblem(f"brat crashes on a name that ends in {suffix[0]} before .txt", affects_all_versions=True)
    if not name.isascii():
        return NameProblem("brat 1.3 cannot list a directory that has a name outside ASCII", affects_all_versions=False)
    return None


def escape_suffix(name: str) -> str:
    """Replace the dot with a hyphen if `name` ends in the suffix of an annotation file."""
    return _ANNOTATION_SUFFIX_PATTERN.sub(r"-\1", name)
