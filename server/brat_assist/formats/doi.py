"""Normalizing a DOI, so that all its spellings give the same id."""

import re
from urllib.parse import unquote

# A resolver's URL, also through a library's proxy, or a label. Some exports prepend one to another.
_PREFIX = r"(?:https?://)?(?:dx[.-]|www[.-])?doi[.-]org[\w.:-]*+/|(?:urn:|info:)?doi(?:\s*+[:/]\s*+|\s++)"
_DOI = rf"(?:{_PREFIX})*+10\.\d[\d.]*+(?:/|%2F)\S++(?:\s++\[doi\])?"
_DOI_LIST = re.compile(rf"{_DOI}(?:\s++{_DOI})*+", re.I)
_FIRST_DOI = re.compile(rf"(?:{_PREFIX})*+(\S+)", re.I)


def parse_doi(value: str) -> str | None:
    """Return the bare, lower-case DOI in `value`, or None. For a list of DOIs, return the first."""
    if "10." not in value or not _DOI_LIST.fullmatch(value := value.strip()):
        return None
    match = _FIRST_DOI.match(value)
    assert match
    return unquote(match[1]).rstrip(".,;").lower()


def normalize_id(value: str) -> str:
    """Return the canonical spelling of a record's id. An id that is not a DOI is unchanged."""
    return parse_doi(value) or value
