"""Names for the files that an import or an export makes."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from anyascii import anyascii

from brat_assist.brat.document_names import escape_suffix
from brat_assist.formats.records import TEXT


def sanitize_file_name(name: str, max_length: int = 50) -> str:
    """Return an ASCII file name that brat can open. Shortening removes the middle, as names often differ last."""
    transliterated = anyascii(name)
    sanitized = re.sub(r"^(?:[.-]|hidden_)+", "", re.sub(r"[^\w.-]+", "-", transliterated)).rstrip(".-")
    if len(sanitized) > max_length:
        half = max_length // 2 - 1
        sanitized = f"{sanitized[:half]}--{sanitized[-half:]}"
    return escape_suffix(sanitized) or "text"


def generate_numbered_names(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}_{number}" for number in itertools.count(2))


@lru_cache(maxsize=256)
def build_part_suffixes(sections: tuple[str, ...]) -> tuple[str, ...]:
    """Return the file name suffix of each part of a source, given the section kind of each part."""
    totals, seen, suffixes = Counter(sections), Counter[str](), []
    for kind in sections:
        seen[kind] += 1
        section = "" if kind == TEXT or len(sections) == 1 else f"-{kind}"
        number = f"-{seen[kind]:0{max(2, len(str(totals[kind])))}}" if totals[kind] > 1 else ""
        suffixes.append(section + number)
    return tuple(suffixes)
