"""Records with named fields, as in a spreadsheet's row or a JSON object."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from brat_assist.decoding import encode_validated_text
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.markup.html_text import extract_html_paragraphs, has_html_tags, unescape_entities
from brat_assist.formats.readers.locations import format_location, make_default_name
from brat_assist.formats.readers.plain_text import split_paragraphs
from brat_assist.formats.records import (
    ABSTRACT,
    CLAIMS,
    DESCRIPTION,
    TEXT,
    LabelMode,
    ReadResult,
    RecordSection,
    build_record_or_skip,
    is_placeholder,
)

TEXT_FIELD_HINT = "with --text-field"  # the upload page replaces this with the name of its form field

_PRIMARY_TEXT_FIELDS = {
    **dict.fromkeys(["abstract", "abstracts", "abstracttext", "abstractnote", "patentabstract"], ABSTRACT),
    "claims": CLAIMS,
    "description": DESCRIPTION,
    **dict.fromkeys(["text", "fulltext"], TEXT),
}
# These are ignored if a primary field holds the same kind of section.
_FALLBACK_TEXT_FIELDS = {
    **dict.fromkeys(["paperabstract", "abstractlocalized", "abstractinvertedindex"], ABSTRACT),
    **dict.fromkeys(["claimtext", "claimstext", "claimslocalized"], CLAIMS),
    **dict.fromkeys(["descriptiontext", "descriptionlocalized"], DESCRIPTION),
}
_SECTION_KIND_BY_FIELD = _PRIMARY_TEXT_FIELDS | _FALLBACK_TEXT_FIELDS
# In each tuple, the first field with a value is used.
_ID_FIELDS = (
    *("publicationnumber", "patentnumber", "patentid", "id", "number", "pmid", "doi"),
    *("displaykey", "dockey", "lensid", "documentid", "documentnumber", "pgpubid", "patentno"),
    *("publicationno", "eid", "ut", "utuniquewosid", "pubmedid", "pmcid", "paperid", "corpusid"),
    *("publicationid", "arxivid", "accessionnumber", "pui", "itemdoi", "corduid", "docid", "key"),
)
_TITLE_FIELDS = (
    "title",
    "articletitle",
    "documenttitle",
    "patenttitle",
    "inventiontitle",
    "titlelocalized",
    "itemtitle",
)
_DATE_FIELDS = (
    *("date", "publicationdate", "patentdate", "updatedate", "year", "publicationyear"),
    *("datepublished", "yearpublished", "pubyear"),
)
_METADATA_FIELDS = frozenset([*_ID_FIELDS, *_TITLE_FIELDS, *_DATE_FIELDS])


class MissingTextFieldError(UnsupportedInputError):
    """A record has no field that holds its text."""


@lru_cache(maxsize=1000)
def normalize_field_name(name: str) -> str:
    """Return `name` in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold() or name


def is_id_field(name: str) -> bool:
    return normalize_field_name(name) in _ID_FIELDS


@dataclass(frozen=True)
class ReadOptions:
    """The user's options for all readers: the names of the text and id fields, and the label mode."""

    text_field: str | None = None
    id_field: str | None = None
    label_mode: LabelMode | None = None

    def is_text_field(self, name: str) -> bool:
        if self.text_field:
            return normalize_field_name(name) == normalize_field_name(self.text_field)
        return normalize_field_name(name) in _SECTION_KIND_BY_FIELD

    def is_metadata_field(self, name: str) -> bool:
        """Return whether the field `name` holds a record's id, title or date."""
        name = normalize_field_name(name)
        if self.id_field and name == normalize_field_name(self.id_field):
            return True
        return name in _METADATA_FIELDS

    def select_text_fields(self, field_names: Iterable[str], suggested_names: Iterable[str] = ()) -> dict[str, str]:
        """Return the section kind of each text field. An error lists `suggested_names`, or else `field_names`."""
        names = list(field_names)
        text_fields = [name for name in names if self.is_text_field(name)]
        if len(text_fields) > 1:
            primary_kinds = {_PRIMARY_TEXT_FIELDS.get(normalize_field_name(name)) for name in text_fields} - {None}
            covered_kinds = {ABSTRACT, CLAIMS, DESCRIPTION} if TEXT in primary_kinds else primary_kinds
            text_fields = [
                name
                for name in text_fields
                if _FALLBACK_TEXT_FIELDS.get(normalize_field_name(name)) not in covered_kinds
            ]
        kinds = list(map(_get_section_kind, text_fields))

        def format_field_names() -> str:
            return ", ".join(repr(name[:60]) for name in (list(suggested_names) or names)[:20])

        if not text_fields:
            expected_field = repr(self.text_field) if self.text_field else "called text or abstract"
            raise MissingTextFieldError(
                f"it has no field {expected_field}. Name one of {format_field_names()} {TEXT_FIELD_HINT}"
            )
        if len(set(kinds)) < len(kinds) or (TEXT in kinds and len(kinds) > 1):
            raise UnsupportedInputError(
                f"{' and '.join(map(repr, text_fields))} could each be the text. Name one {TEXT_FIELD_HINT}"
            )
        if self.id_field and normalize_field_name(self.id_field) not in map(normalize_field_name, names):
            raise UnsupportedInputError(f"it has no field {self.id_field!r}. It has {format_field_names()}")
        return dict(sorted(zip(text_fields, kinds, strict=True), key=lambda pair: pair[1]))

    def get_id(self, metadata: Mapping[str, str]) -> str:
        """Return the record's id from `metadata`, or "" if it has none."""
        field_names = [normalize_field_name(self.id_field)] if self.id_field else _ID_FIELDS
        return _get_first_value(_index_values(metadata), field_names).removeprefix("https://openalex.org/")

    def build_record(
        self,
        section_texts: Sequence[tuple[str, str]],
        metadata: Mapping[str, str],
        location: str,
        default_name: str,
        other_ids: Iterable[str] = (),
    ) -> ReadResult:
        """Build a record from the kind and raw text of each section, and from its `metadata` fields."""
        values = _index_values(metadata)
        sections = [RecordSection.from_paragraphs(kind, _parse_paragraphs(text)) for kind, text in section_texts]
        external_id = self.get_id(metadata)
        raw_title, raw_texts = _get_first_value(values, _TITLE_FIELDS), [text for _, text in section_texts]
        title, date = " ".join(_parse_paragraphs(raw_title)), _get_first_value(values, _DATE_FIELDS)
        ids = (*(value for field, value in metadata.items() if value and is_id_field(field)), *other_ids)
        has_markup = any("<" in text or "&" in text for text in (raw_title, *raw_texts))
        alternative_texts: tuple[str, ...] = ()
        if has_markup or any(map(is_placeholder, raw_texts)):
            alternative_texts = ("".join(raw_texts), "".join([raw_title, *raw_texts]))
        return build_record_or_skip(
            location, default_name, sections, external_id, title, date, None, ids, alternative_texts
        )


def build_abstract_record(
    file_location: str,
    line_number: int,
    abstract: str,
    title: str,
    external_id: str,
    date: str,
    other_ids: Iterable[str] = (),
) -> ReadResult:
    """Build a record from the fields of a bibliographic export."""
    metadata = {"id": external_id, "title": title, "date": date.rstrip("/")}
    return ReadOptions().build_record(
        [(ABSTRACT, abstract)],
        metadata,
        format_location(file_location, line_number),
        make_default_name(file_location, line_number),
        other_ids,
    )


def _index_values(metadata: Mapping[str, str]) -> dict[str, str]:
    """Return the values of `metadata` by normalized field name, without placeholders."""
    return {normalize_field_name(field): value for field, value in metadata.items() if not is_placeholder(value)}


def _get_first_value(values: Mapping[str, str], field_names: Sequence[str]) -> str:
    value = next(filter(None, map(values.get, field_names)), "")
    encode_validated_text(value)
    return " ".join(value.split())


def _get_section_kind(field_name: str) -> str:
    """Return the section kind of a field. In a dotted name, such as claims.text, any segment may determine it."""
    kinds = (
        _SECTION_KIND_BY_FIELD.get(normalize_field_name(segment), TEXT)
        for segment in [field_name, *field_name.split(".")]
    )
    return next((kind for kind in kinds if kind != TEXT), TEXT)


def _parse_paragraphs(value: str) -> Iterable[str]:
    encode_validated_text(value)
    return (
        extract_html_paragraphs(list(split_paragraphs(value)))
        if has_html_tags(value)
        else split_paragraphs(unescape_entities(value))
    )
