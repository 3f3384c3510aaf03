"""Reading records from files and archives."""

import gzip
import io
import json
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brat_assist.formats import records
from brat_assist.formats.readers import lines, table
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.reading import read_file
from brat_assist.formats.records import RECORD_TOO_LONG_MESSAGE, SkippedInput, SourceRecord
from brat_assist.formats.splitting import TARGET_PART_LENGTH, split_into_parts
from harness import write_file
from samples import (
    APS,
    BIBTEX,
    CITED,
    CSV,
    EPO,
    EPO_TEXT,
    JATS,
    JSON_LINES,
    MEDLINE,
    PAP,
    PUBMED,
    RIS,
    ROWS,
    SEQUENCES,
    SGML,
    WEB_OF_SCIENCE,
    WEB_OF_SCIENCE_TABLE,
    make_uspto_xml,
)

SAMPLES = [make_uspto_xml(), EPO, PUBMED, CSV, JSON_LINES, APS, SGML, PAP, EPO_TEXT, JATS]
SAMPLES += [RIS, WEB_OF_SCIENCE, WEB_OF_SCIENCE_TABLE, BIBTEX, MEDLINE]
ABSTRACTS = [
    ("0704.1", 'Über spins\n\nWe study "spins", and half-spins; twice.\n\n'),
    ("0704.2", "Gaps\n\nThe gap closes.\n\n"),
]


def make_zip(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def make_tar(name, data):
    content, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(data)
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


@pytest.mark.parametrize("tag", ["us-patent-grant", "us-patent-application"])
def test_a_us_patent_becomes_abstract_claims_and_description(read_content, tag):
    (record,) = read_content(make_uspto_xml(tag=tag))
    assert (record.name, record.title, record.date) == ("US9000001B2", "Door latch", "2015-04-07")
    assert [(section.kind, section.text) for section in record.sections] == [
        ("abstract", "Door latch\n\nA latch has a lever.\n\n"),
        ("claims", "1. A latch with: a lever; a spring.\n\n"),
        ("description", f"BACKGROUND\n\nA latch is known ({CITED}).\n\n"),
    ]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("H<sub>2</sub>O at 10<sup>6</sup> per cm<sup>3</sup>", "H2O at 10^6 per cm3"),
        ("one<br/>two<ul><li>three</li><li>four</li></ul>five", "one two\n\nthree\n\nfour\n\nfive"),
        ("<tables><row><entry>a</entry><entry>b</entry></row></tables>", "a b"),
        ("&#x3bc;g &amp; &lsqb;1&rsqb;&nbsp;&unknown; R&D x < y", "μg & [1] &unknown; R&D x < y"),
        ("<![CDATA[a <b> & c]]> &beta;", "a <b> & c β"),
        ("<mml:math><mml:mfrac><mml:mi>a</mml:mi> <mml:mn>2</mml:mn></mml:mfrac></mml:math>.", "a / 2."),
        ("<math><mi>f</mi><mo>&#x2061;</mo><mfenced><mi>x</mi></mfenced></math>", "f (x)"),
    ],
)
def test_xml_markup_is_converted_to_plain_text(read_content, markup, text):
    (record,) = read_content(make_uspto_xml(description=f"<p>{markup}</p>"))
    assert record.sections[-1].text == f"BACKGROUND\n\n{text}\n\n"


def test_external_and_nested_entities_are_not_expanded(read_content, tmp_path):
    secret = write_file(tmp_path / "secret", "hidden words")
    declarations = f'[<!ENTITY out SYSTEM "{secret.as_uri()}"><!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]'
    (record,) = read_content(make_uspto_xml(description="<p>&out; &a; &b;</p>").replace("[ ]", declarations))
    assert record.sections[-1].text == "BACKGROUND\n\n&out; ha &b;\n\n"


def test_epo_and_pubmed_xml_are_read(read_content):
    (patent,) = read_content(EPO)
    assert (patent.name, patent.title) == ("EP1000001B1", "Türriegel")
    assert (
        patent.text == "1. Riegel mit Hebel.\n\n1. Latch with lever.\n\n<Erstes Beispiel\n\nEin Hebel & eine Feder.\n\n"
    )
    article, letter = read_content(PUBMED)
    assert (article.name, article.date) == ("PMID11", "2001 May")
    assert article.text == "Sleep in Mus.\n\nAIM: We ask.\n\nRESULT: They sleep.\n\n"
    assert letter.is_benign
    assert "PMID12" in letter.location


@given(st.integers(70, 3000))
def test_reading_continues_after_an_invalid_xml_record_for_any_block_length(read_content, block_length):
    content = (
        make_uspto_xml("1")
        + SEQUENCES
        + make_uspto_xml("2", "<p>open")
        + make_uspto_xml("3")[:400]
        + "\n"
        + make_uspto_xml("4")
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_BLOCK_LENGTH", block_length)
        items = read_content(content)
    assert [item.name if isinstance(item, SourceRecord) else item.is_benign for item in items] == [
        *("US1B2", True, False, False, "US4B2")
    ]
    assert items[2].location.endswith("record 3")


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        JSON_LINES,
        json.dumps(ROWS, indent=2),
        "\ufeff" + JSON_LINES.replace("\n{", "\r\n\r\n{"),
        CSV.encode("cp1252"),
        CSV.replace("\n", "\r\n").encode("utf-16"),
        "Export of 2 May\n\n" + CSV.replace("id,title,abstract", " ID , Title ,ABSTRACT") + ",,\n",
        'id;title;abstract\n0704.1;Über spins;"We study ""spins"", and half-spins; twice."\n'
        "0704.2;Gaps;The gap closes.",
        RIS,
        "Provider: A publisher\n\n1.\n" + RIS.replace("ER  -\n", "ER  - \nA link\n").replace("\n", "\r\n"),
        RIS.replace("ER  -\n\n", ""),
        RIS.replace("  -", " \xa0–"),
        WEB_OF_SCIENCE,
        WEB_OF_SCIENCE_TABLE.replace("\n", "\r\n").encode("utf-16"),
        WEB_OF_SCIENCE_TABLE.replace("PT\tTI", "type\t ti "),
        BIBTEX,
        gzip.compress(JSON_LINES.encode()),
        make_zip({"a/b.gz": gzip.compress(CSV.encode()), "__MACOSX/._b": b"\0"}),
        make_tar("./a.zip", make_zip({"b": CSV})),
    ],
)
def test_every_format_and_encoding_yields_the_same_abstracts(read_content, content):
    assert [(record.name, record.text) for record in read_content(content)] == ABSTRACTS


def test_ambiguous_text_fields_require_the_text_field_option(read_content):
    content = "ref,text,abstract\nA1,Body.,Gist.\n"
    (skipped,) = read_content(content)
    assert "'text' and 'abstract'" in skipped.cause
    assert "--text-field" in skipped.cause
    assert [(record.name, record.text) for record in read_content(content, text_field="Abstract", id_field="ref")] == [
        ("A1", "Gist.\n\n")
    ]
    assert "'ref', 'body'" in read_content("ref,body\nA1,Body.\n", "a.csv")[0].cause


def test_invalid_row_or_line_is_reported_and_reading_continues(read_content):
    rows = read_content("id,text\n1,Unquoted, so cut.\n2,Whole.\n", "a.csv")
    json_items = read_content(
        '{"text": "One."}\n{"text": \n{"text": 5}\n[]\n'
        '{"text": "\\ud800"}\n{"text": "x", "title": "\\u0000"}\n{"text": "Six."}\n',
        "a.jsonl",
    )
    assert [getattr(item, "location", "")[-6:] for item in rows] == ["line 2", ""]
    assert [type(item) for item in json_items] == [SourceRecord, *[SkippedInput] * 5, SourceRecord]


def test_plain_text_is_unwrapped_and_not_detected_as_a_table(read_content):
    (record,) = read_content(
        "[0001] A title, abstract\n\nA real-\r\ntime latch, a lever\r\nand a spring.\n", "latch.txt"
    )
    assert (record.name, record.text) == (
        "latch",
        "[0001] A title, abstract\n\nA real-time latch, a lever and a spring.\n\n",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7\n", "PDF"),
        (make_zip({"[Content_Types].xml": "x"}), "office document"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b"<?xml version='1.0'?><recipe></recipe>", "not USPTO"),
        (bytes(range(256)) * 9, "binary"),
        (b" \n", "empty"),
        (b"%0 Journal Article\n%T Gaps\n%X The gap closes.\n", "EndNote"),
        (b"id\ttitle\tgist\n1\tGaps\tThe gap closes.\n", "'id', 'title', 'gist'"),
        (gzip.compress(CSV.encode())[:40], "damaged archive"),
        (make_zip({"ok.txt": "Fine.", "../out.txt": "x"}), "'../out.txt'"),
        (make_tar("/out.txt", b"x"), "'/out.txt'"),
        (make_zip({"a": b"a" * 60_000_000}), "100 times"),
        (gzip.compress(b"<!-- </" + b" " * 60_000_000), "100 times"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"x")))), "3 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_input_is_skipped_with_its_cause(read_content, content, cause):
    (skipped,) = read_content(content)
    assert cause in skipped.cause
    assert not skipped.is_benign


@given(st.sampled_from(SAMPLES), st.data())
@settings(max_examples=600)
def test_corrupt_file_never_raises(read_content, content, data):
    corrupt_content = bytearray(content.encode())
    for _ in range(3):
        index = data.draw(st.integers(0, len(corrupt_content)))
        corrupt_content[index : index + data.draw(st.integers(0, 30))] = data.draw(st.binary(max_size=4))
    for item in read_content(bytes(corrupt_content)):
        assert item.cause if isinstance(item, SkippedInput) else item.text.encode().strip()


@given(st.lists(st.integers(1, 9000), max_size=30), st.sampled_from(["\n\n", "\n", " ", ""]))
def test_parts_have_bounded_length_and_concatenate_to_the_text(lengths, separator):
    text = "".join("x" * length + separator for length in lengths)
    parts = split_into_parts(text)
    assert "".join(parts) == text
    assert all(len(part) < 1.75 * TARGET_PART_LENGTH and part.endswith(separator) for part in parts if text)


def test_a_cell_of_tab_separated_text_may_begin_with_a_quotation(read_content):
    rows = read_content('id\ttext\n1\t"Two\nlines."\n2\t"Smart" sieves are good.\n3\tPlain.\n')
    assert [row.text for row in rows] == ["Two lines.\n\n", '"Smart" sieves are good.\n\n', "Plain.\n\n"]


@pytest.fixture
def small_record_limit(monkeypatch):
    for module in (lines, table):
        monkeypatch.setattr(module, "MAX_RECORD_LENGTH", 200)


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("cell", "expected_location"),
    [
        *(("x" * length, "line 3") for length in (199, 200, 201, 401, 900)),
        ('"' + 'a ""b"", ' * 90 + '"', "line 3"),
        ('"' + "9,A line of the same cell.\n" * 30 + '"', "lines 3 to 33"),
    ],
    ids=lambda value: str(len(value)),
)
def test_row_over_the_limit_is_skipped_entirely(read_content, small_record_limit, cell, expected_location, line_break):
    content = f"id,text\n1,{'y' * 198}\n2,{cell}\n,After.\n".replace("\n", line_break)
    before, skipped, after = read_content(content, "rows.csv")
    assert (before.text.strip(), after.text.strip()) == ("y" * 198, "After.")
    assert after.name == f"rows-{content.count(line_break)}"
    assert skipped.location.endswith(expected_location)
    assert skipped.cause == RECORD_TOO_LONG_MESSAGE
    assert not skipped.is_benign


@pytest.mark.parametrize(("name", "template"), [("a.txt", "{}"), ("a.json", '[{{"text": "{}"}}]'), ("a.ann", "{}")])
def test_file_that_is_read_whole_is_skipped_over_the_limit(read_content, monkeypatch, name, template):
    monkeypatch.setattr(records, "MAX_RECORD_LENGTH", 200)
    (skipped,) = read_content(template.format("x" * 201), name)
    assert "limit" in skipped.cause
    assert not skipped.is_benign


def test_json_line_over_the_limit_is_skipped(read_content, small_record_limit):
    _, skipped, after = read_content("".join(json.dumps({"text": text}) + "\n" for text in ("a", "b" * 900, "c")))
    assert skipped.location.endswith("line 2")
    assert skipped.cause == RECORD_TOO_LONG_MESSAGE
    assert after.name == "file-3"


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda rows: make_tar("a.csv", rows), lambda rows: make_zip({"a.gz": gzip.compress(rows)})]
)
def test_archive_over_the_expansion_limit_is_rejected_before_its_first_row(tmp_path, pack):
    path = write_file(tmp_path / "rows", pack(b"id,text\n" + b"1,A tiny row.\n" * 5_000_000))
    assert "100 times" in next(read_file(path, ReadOptions())).cause


@pytest.mark.parametrize("method", [zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2, zipfile.ZIP_DEFLATED])
def test_archive_with_any_corrupt_byte_never_raises(read_content, method):
    archive = make_zip({"a.csv": CSV}, method)
    assert [(record.name, record.text) for record in read_content(archive)] == ABSTRACTS
    causes = [
        item.cause
        for index in range(len(archive))
        for item in read_content(archive[:index] + bytes([archive[index] ^ 0xFF]) + archive[index + 1 :])
        if isinstance(item, SkippedInput)
    ]
    assert sum("damaged archive" in cause for cause in causes) > len(archive) / 2
