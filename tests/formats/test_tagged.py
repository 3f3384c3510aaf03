"""The formats of patent offices and bibliographic databases."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brat_assist.formats.detection import detect_database_export
from brat_assist.formats.readers import lines
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.reading import read_file_deferred
from brat_assist.formats.records import RECORD_TOO_LONG_MESSAGE, SourceRecord
from harness import ABSTRACT, PATENT, write_file
from samples import (
    APS,
    BIBTEX,
    EPO,
    EPO_TEXT,
    JATS,
    LATCH,
    MEDLINE,
    PAP,
    PATDOC,
    PUBMED,
    RIS,
    SGML,
    WEB_OF_SCIENCE,
    WEB_OF_SCIENCE_TABLE,
)


def list_outcomes(items):
    return [item.name if isinstance(item, SourceRecord) else "empty" if item.is_benign else "error" for item in items]


@pytest.mark.parametrize(
    ("content", "name", "date"),
    [
        (APS, "US4100001", "1980-01-01"),
        ("".join(f"{line:80}\r\n" for line in APS.splitlines()), "US4100001", "1980-01-01"),
        (SGML, "US6400001B1", "2002-06-04"),
        (PATDOC, "US6400001B1", "2002-06-04"),
        (PAP, "US20020000001A1", "2002-01-03"),
        (EPO_TEXT, "EP0500001A1", "1992-08-26"),
    ],
    ids=["aps", "aps in 80 columns", "sgml", "patdoc", "pap", "epo"],
)
def test_a_patent_reads_the_same_in_every_format_without_its_front_page(read_content, content, name, date):
    other = content.replace("00001", "00002")
    first, second = read_content(content + other, "week.txt")
    assert (first.name, first.title, first.date) == (name, "Door latch", date)
    assert [(section.kind, section.text) for section in first.sections] == LATCH
    assert (second.name, second.text) == (name.replace("00001", "00002"), first.text)


def test_an_article_is_its_abstract_and_body_also_inside_an_envelope(read_content):
    wrapped = JATS.partition("\n")[2].replace("<article ", '<article xmlns="https://jats.example/ns" ')
    for content in (JATS, f"<OAI-PMH><record>{wrapped}</record></OAI-PMH>"):
        (article,) = read_content(content)
        assert (article.name, article.date) == ("PMC77", "2019-05-03")
        assert [(section.kind, section.text) for section in article.sections] == [
            ("abstract", "Sleep in Mus\n\nThey sleep.\n\n"),
            ("body", "1. Aim\n\nAs shown1,2, it is √2 h.\n\nA mouse.\n\n"),
        ]


def test_article_cited_in_a_patent_is_not_a_record(read_content):
    (patent,) = read_content(EPO.replace("</SDOBI>", "<nplcit><article><atl>Locks</atl></article></nplcit></SDOBI>"))
    assert patent.name == "EP1000001B1"


def test_pubmeds_tagged_text_reads_as_its_xml(read_content):
    assert read_content(MEDLINE)[0] == read_content(PUBMED)[0]
    assert list_outcomes(read_content(MEDLINE)) == ["PMID11", "empty"]


def test_update_file_yields_the_latest_version_and_deletions_are_benign(read_content):
    second = PUBMED.replace("<PMID>", '<PMID Version="2">').replace("They sleep", "They doze")
    for content in (PUBMED + second, second + PUBMED):
        assert [item.text[-12:] for item in read_content(content) if isinstance(item, SourceRecord)] == [
            "They doze.\n\n"
        ]
    (deletions,) = read_content("<PubmedArticleSet><DeleteCitation><PMID>9</PMID></DeleteCitation></PubmedArticleSet>")
    assert deletions.is_benign
    assert "PMID9" in deletions.cause


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (RIS[:-30], ["0704.1", "error"]),
        (RIS.replace("TY  - JOUR\nT1", "T1"), ["0704.1", "0704.2"]),
        (RIS.replace("N2  - The gap closes.", "N2  - [No abstract available]"), ["0704.1", "empty"]),
        (RIS + "\ufeff" + RIS, ["0704.1", "0704.2"] * 2),
        (WEB_OF_SCIENCE.partition("UT 0704.2")[0], ["0704.1", "error"]),
        (WEB_OF_SCIENCE_TABLE + "\ufeff" + WEB_OF_SCIENCE_TABLE, ["0704.1", "0704.2"] * 2),
        (BIBTEX.replace("{half}", "{{half}"), ["error", "0704.2"]),
        (SGML[:700] + SGML.replace("00001", "00002"), ["error", "US6400002B1"]),
        (EPO_TEXT.replace("\t", ";"), ["error"]),
        (EPO_TEXT + "A stray line\n" + EPO_TEXT.replace("<p>", "<p><b>"), ["EP0500001A1", "error", "error"]),
    ],
    ids=[
        "truncated RIS",
        "RIS without TY",
        "RIS placeholder",
        "concatenated RIS",
        "truncated WoS",
        "concatenated WoS tables",
        "unbalanced BibTeX",
        "truncated SGML",
        "EPO with semicolons",
        "invalid EPO lines",
    ],
)
def test_corrupt_record_is_skipped_without_affecting_others(read_content, content, expected):
    assert list_outcomes(read_content(content)) == expected


@given(st.integers(1, 700), st.sampled_from([APS, RIS, WEB_OF_SCIENCE, BIBTEX, MEDLINE]))
def test_records_are_the_same_for_any_block_length(read_content, block_length, content):
    expected = read_content(content * 3)
    assert len(expected) >= 3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_BLOCK_LENGTH", block_length)
        assert read_content(content * 3) == expected


def test_tagged_record_over_the_limit_is_skipped_entirely(read_content, monkeypatch):
    monkeypatch.setattr(lines, "MAX_RECORD_LENGTH", 600)
    before, skipped, after = read_content(APS + APS.replace("lever.", "lever. " * 200) + APS)
    assert before == after
    assert skipped.location.endswith("line 29")
    assert skipped.cause == RECORD_TOO_LONG_MESSAGE


def test_database_export_is_distinguished_from_prose_that_quotes_one():
    exports = [APS, EPO_TEXT, MEDLINE, RIS, WEB_OF_SCIENCE, WEB_OF_SCIENCE_TABLE, BIBTEX]
    assert all(map(detect_database_export, exports))
    assert not any(
        map(detect_database_export, [PATENT, ABSTRACT, "PT A\nis a part.", *(PATENT + export for export in exports)])
    )


def test_unparsed_record_can_be_parsed_after_pickling(read_content, tmp_path):
    unparsed_records = pickle.loads(
        pickle.dumps(list(read_file_deferred(write_file(tmp_path / "file", SGML * 2), ReadOptions())))
    )
    assert len(unparsed_records) == 2
    assert [record.parse() for record in unparsed_records] == read_content(SGML * 2)
