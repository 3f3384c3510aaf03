"""The records that every reader yields."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import IO

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.doi import normalize_id
from brat_assist.standoff.document import DocumentAnnotations, Span

MAX_RECORD_LENGTH = 50_000_000  # characters of one record in its file, including markup
_LIMIT_MESSAGE = f"it is over the limit of {MAX_RECORD_LENGTH:,} characters"
RECORD_TOO_LONG_MESSAGE = f"{_LIMIT_MESSAGE} for one record"
ABSTRACT, CLAIMS, DESCRIPTION, BODY, TEXT = "abstract", "claims", "description", "body", "text"

_PUNCTUATION_PATTERN = r"[-–—\s\[\]()<>.:#\\/'?*]*+"
_PLACEHOLDER = re.compile(
    rf"""{_PUNCTUATION_PATTERN}(?: null | none | nan | n/?a | n\.a | (?<=\\)n | unknown | undefined
    | (?:(?:an?|the)\ )?(?:abstract|summary|title)?[:\ ]*(?:is\ )?(?:not\ (?:available|provided|applicable)|unavailable)
    | (?:no|without|this\ \w+\ (?:has\ no|does\ not\ have\ an?))\ (?:abstract|summary|title)
      (?:\ is)?(?:\ (?:available|provided|found|received))?
    )?(?:\ for\ this\ \w+)?{_PUNCTUATION_PATTERN}""",
    re.I | re.X,
)


@dataclass(frozen=True)
class RecordSection:
    kind: str  # ABSTRACT, CLAIMS, DESCRIPTION, the BODY of an article, or TEXT
    text: str

    @classmethod
    def from_paragraphs(cls, kind: str, paragraphs: Iterable[str]) -> RecordSection:
        return cls(kind, "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph))


class LabelMode(StrEnum):
    """What the labels of imported records become."""

    GOLD = "gold"
    SUGGESTIONS = "suggestions"


@dataclass(frozen=True)
class RecordLabels:
    annotations: DocumentAnnotations
    probabilities: dict[Span, float]
    skip_messages: tuple[str, ...]  # a message for each label that is not among `annotations`
    is_unreviewed: bool = False  # the file says that no person has approved them
    is_assisted: bool = False  # they were made by correcting a model's suggestions
    has_builtin_names: bool = False  # the format names no types, so the reader used built-in ones
    coverage: frozenset[str] = frozenset()  # the layers and types that were annotated, if the file lists them


@dataclass(frozen=True)
class SourceRecord:
    """One source: a patent, an abstract or a text."""

    name: str  # `external_id` if it has one, otherwise derived from its location
    sections: tuple[RecordSection, ...]
    external_id: str = ""
    title: str = ""
    date: str = ""
    version: int | None = None  # higher for a later revision, if the publisher reuses the id
    # Raw values that identify the record in a collection that parsed the same file differently.
    alternative_ids: tuple[str, ...] = ()
    alternative_texts: tuple[str, ...] = ()  # with markup and placeholders, if it has any
    labels: RecordLabels | None = None  # with offsets into `text`
    ignored_label_count: int = 0  # of labels in its file that were not read

    @property
    def text(self) -> str:
        return "".join(section.text for section in self.sections)


@dataclass(frozen=True)
class SkippedInput:
    """A record or file that was not imported. `is_benign` means that it is valid but has no text."""

    location: str
    cause: str
    is_benign: bool = False
    ignored_label_count: int = 0  # as in `SourceRecord`

    def __str__(self) -> str:
        return f"{self.location}: {self.cause}"


ReadResult = SourceRecord | SkippedInput


@dataclass(frozen=True)
class UnparsedRecord:
    """A record that has been split from its file, and can be parsed in another process."""

    parse: Callable[[], ReadResult]
    size: int  # in characters


def ensure_parsed(item: ReadResult | UnparsedRecord) -> ReadResult:
    return item.parse() if isinstance(item, UnparsedRecord) else item


def parse_or_skip[*Arguments](
    location: str, parse: Callable[[*Arguments], ReadResult], *arguments: *Arguments
) -> ReadResult:
    """Return `parse(*arguments)`, or a `SkippedInput` at `location` if it raises `UnsupportedInputError`."""
    try:
        return parse(*arguments)
    except UnsupportedInputError as error:
        return SkippedInput(location, str(error))


def read_within_limit[Content: (str, bytes)](stream: IO[Content], subject: str = "one record") -> Content:
    """Read all of `stream`. Above `MAX_RECORD_LENGTH`, raise an error whose message ends with `subject`."""
    content = stream.read(MAX_RECORD_LENGTH + 1)
    if len(content) > MAX_RECORD_LENGTH:
        raise UnsupportedInputError(f"{_LIMIT_MESSAGE} for {subject}")
    return content


def add_alternative_text(item: ReadResult, alternative: ReadResult) -> ReadResult:
    """Return `item` with the texts of `alternative` added, to match a collection that imported those."""
    if isinstance(item, SourceRecord) and isinstance(alternative, SourceRecord):
        return replace(
            item, alternative_texts=(*item.alternative_texts, alternative.text, *alternative.alternative_texts)
        )
    return item


def is_placeholder(text: str) -> bool:
    """Return whether `text` is empty or marks a missing value, as NULL and [No abstract available] do."""
    return len(text) < 70 and bool(_PLACEHOLDER.fullmatch(text))


def build_record_or_skip(
    location: str,
    default_name: str,
    sections: Iterable[RecordSection],
    external_id: str,
    title: str,
    date: str,
    version: int | None = None,
    alternative_ids: tuple[str, ...] = (),
    alternative_texts: tuple[str, ...] = (),
) -> ReadResult:
    """Build a record, or a `SkippedInput` if `sections` have no text.

    `title` is prepended to the abstract, as in the corpus that the coreference model was trained on.
    """
    external_id = normalize_id(external_id)
    text_sections = [section for section in sections if not is_placeholder(section.text)]
    if not text_sections:
        return SkippedInput(
            f"{location} ({external_id})" if external_id else location, "it has no text", is_benign=True
        )
    if title and text_sections[0].kind == ABSTRACT and not text_sections[0].text.startswith(title):
        text_sections[0] = RecordSection(ABSTRACT, f"{title}\n\n{text_sections[0].text}")
    return SourceRecord(
        external_id or default_name,
        tuple(text_sections),
        external_id,
        title,
        date,
        version,
        alternative_ids,
        alternative_texts,
    )
