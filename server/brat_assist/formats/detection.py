"""The registry of input formats: how each is detected from the start of a file, and its reader."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TextIO

from brat_assist.csv_header import CsvHeader, find_header
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.archives import OFFICE_DOCUMENT_MESSAGE
from brat_assist.formats.labels import columns, pubtator
from brat_assist.formats.readers import json_records, xml_records
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.readers.literature import bibtex, bibtex_blocks, jats, medline, pubmed, ris, web_of_science
from brat_assist.formats.readers.patents import aps, epo_text, pap, patdoc, st36
from brat_assist.formats.readers.plain_text import read_plain_text
from brat_assist.formats.readers.table import detect_table_header, read_table
from brat_assist.formats.records import ReadResult, SourceRecord, UnparsedRecord
from brat_assist.standoff.gold.manifest import is_exported_as_suggestions

_MAX_PREAMBLE_LENGTH = 600  # characters that a database may put before the first record
_LEADING_COMMENTS = re.compile(r"(?:%.*\s+)*")


@dataclass(frozen=True)
class FileSample:
    """The start of a file, with its location and the user's read options."""

    head: str
    location: str
    options: ReadOptions

    @classmethod
    def from_head(cls, head: str, location: str = "", options: ReadOptions = ReadOptions()) -> Self:
        return cls(head.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), location, options)

    @cached_property
    def stripped_head(self) -> str:
        return self.head.lstrip("\ufeff \t\n")

    @cached_property
    def header(self) -> CsvHeader | None:
        return detect_table_header(self.head, self.options, assume_table=self.has_suffix("csv", "tsv"))

    @cached_property
    def wos_header(self) -> CsvHeader | None:
        if not re.search(r"""(?i)[\t,;] *"?(TI|AB)\b""", self.stripped_head[:_MAX_PREAMBLE_LENGTH]):
            return None
        header = find_header(self.head, web_of_science.is_wos_tag, assume_table=True)
        return header if header and web_of_science.is_wos_header(header) else None

    def starts_with(self, pattern: str) -> bool:
        return bool(re.match(pattern, self.stripped_head))

    def has_early_line(self, pattern: str) -> bool:
        """Return whether one of the first lines, not counting comments, starts with `pattern`."""
        comments = _LEADING_COMMENTS.match(self.stripped_head)
        text = self.stripped_head[comments.end() if comments else 0 :][: 10 * _MAX_PREAMBLE_LENGTH]
        match = re.search(rf"\n(?:{pattern})", f"\n{text}")
        return match is not None and match.start() <= _MAX_PREAMBLE_LENGTH

    def has_suffix(self, *suffixes: str) -> bool:
        """Return whether the file name ends in one of `suffixes`, ignoring .gz.

        The suffix decides only where the content is ambiguous, so that a corrupt file is not read as plain text.
        """
        return self.location.lower().removesuffix(".gz").rpartition(".")[2] in suffixes


SampleReader = Callable[[TextIO, FileSample], Iterator[ReadResult | UnparsedRecord]]


@dataclass(frozen=True)
class InputFormat:
    name: str  # as in "it is …"
    matches: Callable[[FileSample], object]
    read: SampleReader
    is_database_export: bool = False  # detectable by content alone, and must be imported before annotation
    has_labels: bool = False


XML_READERS: dict[str, xml_records.ElementReader | None] = {
    "us-patent-grant": st36.read_uspto,
    "us-patent-application": st36.read_uspto,
    "PATDOC": patdoc.read_patdoc,
    "patent-application-publication": pap.read_pap,
    "sequence-cwu": None,
    "ep-patent-document": st36.read_epo,
    "PubmedArticle": pubmed.read_pubmed,
    "PubmedBookArticle": pubmed.read_pubmed,
    "DeleteCitation": pubmed.read_deletions,
}
# Selecting the latest version of these records requires parsing them while the file is read.
_VERSIONED_TAGS = ("PubmedArticle", "PubmedBookArticle")
_MESSAGE_BY_BINARY_SIGNATURE = {
    b"%PDF": "it is a PDF. Extract its text first, with pdftotext for example, or get the patent office's XML",
    b"{\\rtf": "it is RTF. Save it as plain text",
    b"\xd0\xcf\x11\xe0": OFFICE_DOCUMENT_MESSAGE,
}


def _make_tagged_format(
    name: str, start_pattern: str, reader: Callable[[TextIO, str], Iterator[ReadResult]], *suffixes: str
) -> InputFormat:
    """Return a format that matches if `start_pattern` occurs early, or anywhere in a file with one of `suffixes`."""

    def matches_sample(sample: FileSample) -> object:
        return sample.has_early_line(start_pattern) or (
            sample.has_suffix(*suffixes) and re.search(rf"\n{start_pattern}", sample.head)
        )

    return InputFormat(
        name, matches_sample, lambda stream, sample: reader(stream, sample.location), is_database_export=True
    )


def _make_labelled_format(
    name: str, matches: Callable[[FileSample], object], reader: Callable[[TextIO, str], Iterator[ReadResult]]
) -> InputFormat:
    """Return a format whose `reader` always reads labels. Without a label mode they are counted and dropped."""

    def read_records(stream: TextIO, sample: FileSample) -> Iterator[ReadResult]:
        for item in reader(stream, sample.location):
            if isinstance(item, SourceRecord) and (labels := item.labels):
                if not sample.options.label_mode:
                    label_count = len([*labels.annotations, *labels.annotations.chains, *labels.skip_messages])
                    item = replace(item, labels=None, ignored_label_count=label_count)
                elif is_exported_as_suggestions(sample.location):
                    item = replace(item, labels=replace(labels, is_unreviewed=True))
            yield item

    return InputFormat(name, matches, read_records, has_labels=True)


def _make_unsupported_format(name: str, matches: Callable[[FileSample], object], hint: str = "") -> InputFormat:
    def reject_file(_stream: TextIO, _sample: FileSample) -> Iterator[ReadResult]:
        raise UnsupportedInputError(f"it is {name}{hint}")

    return InputFormat(name, matches, reject_file)


def _is_xml(sample: FileSample) -> bool:
    has_tags = sample.starts_with(r"<(\?xml|!--|!DOCTYPE|[\w:-]+[\s>])") and "</" in sample.stripped_head
    return has_tags or sample.has_suffix("xml", "nxml", "sgm", "sgml")


def _is_jats(sample: FileSample) -> bool:
    return _is_xml(sample) and "<article-meta" in sample.head


def _is_ris(sample: FileSample) -> bool:
    """Return whether tagged lines occur early and include a TY line, which need not start its record."""
    tag_pattern = rf"[A-Z][A-Z0-9]{ris.RIS_SEPARATOR_PATTERN}"
    has_type = re.search(rf"\nTY{ris.RIS_SEPARATOR_PATTERN}.*\n+{tag_pattern}", f"\n{sample.stripped_head}")
    return bool(has_type) and (sample.has_suffix("ris") or sample.has_early_line(tag_pattern))


def _is_pubmed_abstract_text(sample: FileSample) -> bool:
    """Return whether a record starts with its number or journal citation, and ends with a paragraph of ids."""
    start_pattern = r"\d+[.:] \S|[^\n]{2,200}\. (?:1[89]|20)\d\d\b"
    id_paragraph_pattern = r"\n *\n(?:(?:DOI|PMCID): .*\n){0,2}PMID: \d+ *(?:\[.*\] *)?(?:\n|\Z)"
    return sample.has_early_line(start_pattern) and bool(re.search(id_paragraph_pattern, sample.stripped_head))


def _is_json(sample: FileSample) -> bool:
    return sample.starts_with(r'(\[\s*(null,\s*)*)?\{\s*"') or sample.has_suffix("jsonl", "json", "ndjson")


def _read_jats(stream: TextIO, sample: FileSample) -> Iterator[ReadResult | UnparsedRecord]:
    return xml_records.read_xml_records(stream, sample.location, {"article": jats.read_jats})


def _read_xml(stream: TextIO, sample: FileSample) -> Iterator[ReadResult | UnparsedRecord]:
    return xml_records.read_xml_records(stream, sample.location, XML_READERS, _VERSIONED_TAGS)


def _read_json(stream: TextIO, sample: FileSample) -> Iterator[ReadResult]:
    if json_records.is_json_lines(sample.stripped_head):
        return json_records.read_json_lines(stream, sample.location, sample.options)
    return json_records.read_json(stream, sample.location, sample.options)


def _read_table(stream: TextIO, sample: FileSample) -> Iterator[ReadResult]:
    assert sample.header
    return read_table(stream, sample.location, sample.header, sample.options)


def _read_wos_table(stream: TextIO, sample: FileSample) -> Iterator[ReadResult]:
    assert sample.wos_header
    return web_of_science.read_wos_table(stream, sample.location, sample.wos_header, sample.options)


_EXPORT_AS_RIS_HINT, _EXPORT_AGAIN_HINT = ". Export the records as RIS", ". Export it again"

# The first matching format is used.
INPUT_FORMATS = (
    _make_unsupported_format("empty", lambda sample: not sample.stripped_head),
    _make_unsupported_format(
        "a web page", lambda sample: sample.starts_with(r"(?i)<(!doctype )?html"), ". Save it as plain text"
    ),
    # In a patent, <article> is a cited article, so JATS is detected by <article-meta>.
    InputFormat("JATS", _is_jats, _read_jats),
    InputFormat("XML", _is_xml, _read_xml),
    InputFormat("JSON", _is_json, _read_json, has_labels=True),
    _make_labelled_format(
        "CoNLL-2012", lambda sample: sample.has_early_line(columns.CONLL_2012_START_PATTERN), columns.read_conll_2012
    ),
    _make_labelled_format(
        "PubTator",
        lambda sample: sample.starts_with(rf"{pubtator.PUBTATOR_START_PATTERN}.*\n+[^\s|]+(\|a\||\t)"),
        pubtator.read_pubtator,
    ),
    _make_labelled_format("BIO", lambda sample: columns.is_bio(sample.stripped_head), columns.read_bio),
    _make_tagged_format("the USPTO's text format", r"PATN *\nWKU ", aps.read_aps),
    _make_tagged_format("the EPO's bulk text", epo_text.LINE_START_PATTERN, epo_text.read_epo_text),
    _make_tagged_format(
        "PubMed's tagged text", rf"{medline.RECORD_START_PATTERN}.*\n+[A-Z]{{2,4}} *- ", medline.read_medline, "nbib"
    ),
    InputFormat(
        "a RIS export", _is_ris, lambda stream, sample: ris.read_ris(stream, sample.location), is_database_export=True
    ),
    _make_tagged_format("a Web of Science export", r"PT [A-Z] *\n+[A-Z][A-Z0-9] ", web_of_science.read_wos_text),
    _make_tagged_format("BibTeX", bibtex_blocks.ENTRY_START_PATTERN, bibtex.read_bibtex, "bib"),
    InputFormat("a Web of Science export", lambda sample: sample.wos_header, _read_wos_table, is_database_export=True),
    _make_unsupported_format(
        "in EndNote's tagged format", lambda sample: sample.starts_with(r"%0 .*\n%\w "), _EXPORT_AS_RIS_HINT
    ),
    _make_unsupported_format(
        "in RefWorks' tagged format",
        lambda sample: sample.has_early_line(r"RT [A-Z].*\n([A-Z][A-Z0-9] .*\n){3}"),
        _EXPORT_AS_RIS_HINT,
    ),
    _make_unsupported_format(
        "RIS that has lost the two spaces after its tags",
        lambda sample: sample.has_early_line(r"TY ?- .*\n\w\w ?- "),
        _EXPORT_AGAIN_HINT,
    ),
    _make_unsupported_format(
        "EPO text that a spreadsheet saved",
        lambda sample: sample.has_early_line(epo_text.SPREADSHEET_LINE_PATTERN),
        ". Use the original",
    ),
    _make_unsupported_format(
        "Scopus's plain text", lambda sample: sample.starts_with(r"Scopus\s+EXPORT DATE:"), _EXPORT_AS_RIS_HINT
    ),
    _make_unsupported_format(
        "not in the format that its name says",
        lambda sample: sample.has_suffix("ris", "bib", "nbib", "ciw"),
        _EXPORT_AGAIN_HINT,
    ),
    InputFormat("a table", lambda sample: sample.header, _read_table),
    # This format does not mark which paragraphs are the title and the abstract.
    _make_unsupported_format(
        'in the format "Abstract (text)" of PubMed',
        _is_pubmed_abstract_text,
        '. Save the records again in the format "PubMed"',
    ),
    InputFormat("plain text", lambda _: True, lambda stream, sample: read_plain_text(stream, sample.location)),
)


def reject_binary_formats(head: bytes) -> None:
    for signature, message in _MESSAGE_BY_BINARY_SIGNATURE.items():
        if head.startswith(signature):
            raise UnsupportedInputError(message)


def detect_format(sample: FileSample) -> InputFormat:
    return next(format for format in INPUT_FORMATS if format.matches(sample))


def detect_database_export(text: str) -> str | None:
    """Return the name of the format if `text` is a database export, which must be imported, or else None."""
    sample = FileSample.from_head(text[: 20 * _MAX_PREAMBLE_LENGTH])
    return next((format.name for format in INPUT_FORMATS if format.is_database_export and format.matches(sample)), None)
