"""Ordering the versions of a record that its publisher revises, as PubMed does."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from brat_assist.formats.records import ReadResult, SourceRecord, UnparsedRecord

_VERSION_MULTIPLIER = 10**8  # exceeds any date written as YYYYMMDD


@lru_cache(maxsize=10_000)
def encode_version(version_number: str = "", year: str = "", month: str = "", day: str = "") -> int:
    """Return a `SourceRecord.version` that sorts by `version_number` and then by the date of the revision."""

    def parse_number(value: str, max_digits: int) -> int:
        return int(value) if re.fullmatch(rf"\s*[0-9]{{1,{max_digits}}}\s*", value) else 0

    date = parse_number(year, 4) * 10_000 + parse_number(month, 2) * 100 + parse_number(day, 2)
    return (parse_number(version_number, 9) or 1) * _VERSION_MULTIPLIER + date


class RevisionIndex:
    """Locates the latest version of each revised record in several files.

    `items_by_file` is consumed only once a record with a version is looked up.
    """

    def __init__(self, items_by_file: Iterable[Iterable[ReadResult | UnparsedRecord]]) -> None:
        self._items_by_file = items_by_file

    def is_superseded(self, item: ReadResult | UnparsedRecord, file_index: int, item_index: int) -> bool:
        """Return whether any file holds a higher version of `item`, or the same version at a later position."""
        if not isinstance(item, SourceRecord) or item.version is None:
            return False
        return (item.version, file_index, item_index) < self._latest_by_id.get(item.external_id, ())

    @cached_property
    def _latest_by_id(self) -> dict[str, tuple[int, ...]]:
        latest: dict[str, tuple[int, ...]] = {}
        for file_index, items in enumerate(self._items_by_file):
            for item_index, item in enumerate(items):
                if isinstance(item, SourceRecord) and item.version is not None:
                    rank = (item.version, file_index, item_index)
                    latest[item.external_id] = max(rank, latest.get(item.external_id, ()))
        return latest
