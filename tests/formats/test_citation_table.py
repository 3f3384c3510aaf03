"""The table of citations is the same from every interface."""

import csv
import json
from contextlib import closing

import pytest

import brat_assist
from brat_assist import AssistError, annotate, citations_in, export, import_files
from brat_assist.formats import extraction
from brat_assist.formats.citation_table import CitingSource, SuggestionScores, build_citation_rows
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.statistics import statistics
from brat_assist.standoff.document import DocumentAnnotations, Span
from harness import CITATIONS_ONLY, run_program, write_file, write_published
from samples import CITED, make_uspto_xml

PATENT_LIST = "U.S. Pat. Nos. 4,111,222; 5,333,444 B1; and 6,555,666"
DESCRIPTION = (
    f"<p>A latch is known ({CITED}). It sticks, see Varga et al., supra.</p>"
    f"<p>Levers are shown in {PATENT_LIST}. Springs came later (Lind et al., 1999).</p>"
)


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file))


def stringify_rows(rows):
    return [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows]


@pytest.fixture
def weekly_path(tmp_path):
    content = (
        make_uspto_xml("1", DESCRIPTION)
        + make_uspto_xml("2", "<p>A latch.</p>")
        + make_uspto_xml("1", f"<p>Again.</p>{DESCRIPTION}")
    )
    return write_file(tmp_path / "week.xml", content)


def test_rows_have_parsed_fields_and_sources_have_unique_names(weekly_path, tmp_path):
    assert run_program("extract", weekly_path, "--out", tmp_path / "t.csv", "--jobs", 1).returncode == 0
    rows = read_rows(tmp_path / "t.csv")
    full, short, *patents, author_year = rows[:6]
    fields = ("first_author", "year", "venue", "volume", "pages", "section", "source_date")
    expected = ["Varga", "1986", "J. Immunol. Methods", "88", "211-219", "description", "2015-04-07"]
    assert [full[name] for name in fields] == [short[name] for name in fields] == expected
    assert f"A latch is known ({CITED}). It sticks" in full["context"]
    assert 0.5 < float(full["probability"]) <= 1
    assert [(row["text"], row["number"], row["kind"]) for row in patents] == [
        (PATENT_LIST, "US4111222", ""),
        (PATENT_LIST, "US5333444", "B1"),
        (PATENT_LIST, "US6555666", ""),
    ]
    assert (author_year["first_author"], author_year["year"]) == ("Lind", "1999")
    assert short["work_id"] == full["work_id"]
    # A name and a year alone may mean another work in another patent.
    has_same_work_id = [left["work_id"] == right["work_id"] for left, right in zip(rows[:6], rows[6:], strict=True)]
    assert has_same_work_id == [True] * 5 + [False]
    assert [(row["source"], row["id"], row["citations"]) for row in read_rows(tmp_path / "t.sources.csv")] == [
        ("US1B2", "US1B2", "6"),
        ("US2B2", "US2B2", "0"),
        ("US1B2_2", "US1B2", "6"),
    ]
    assert {row["source"] for row in rows[6:]} == {"US1B2_2"}


def test_json_lines_and_python_give_the_rows_of_the_csv(tmp_path):
    text = write_file(tmp_path / "a.txt", f"It is known ({CITED}), and from {PATENT_LIST}.\n\n")
    for name in ("t.csv", "t.jsonl"):
        brat_assist.extract(text, tmp_path / name)
    rows = read_rows(tmp_path / "t.jsonl")
    assert len(rows) == 4
    assert stringify_rows(rows) == read_rows(tmp_path / "t.csv")
    assert stringify_rows(read_rows(tmp_path / "t.sources.jsonl")) == read_rows(tmp_path / "t.sources.csv")
    assert [row._asdict() for row in citations_in(text.read_text(), "a")] == rows


def test_export_gives_the_rows_of_extract(root, collection, tmp_path):
    patent = write_file(tmp_path / "one.xml", make_uspto_xml("1", DESCRIPTION))
    write_file(root / "assist.toml", CITATIONS_ONLY)
    import_files(collection, patent)
    list(annotate(collection))
    export(collection, "csv", tmp_path / "e.csv", suggestions=True)
    brat_assist.extract(patent, tmp_path / "t.csv")
    exported_rows, extracted_rows = read_rows(tmp_path / "e.csv")[:5], read_rows(tmp_path / "t.csv")[:5]
    assert len(exported_rows) == 5
    for exported, extracted in zip(exported_rows, extracted_rows, strict=True):
        assert float(exported["probability"]) == pytest.approx(float(extracted.pop("probability")), abs=0.01)
        assert extracted.items() <= exported.items()


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_source_names_stay_unique_after_resuming(tmp_path, suffix):
    ids = ["=a", "=a_2", "=a", 'b,"\n', "=a", 'b,"\n']
    lines = "".join(json.dumps({"id": id, "text": "A latch. " * 60_000}) + "\n" for id in ids)
    source = write_file(tmp_path / "in.jsonl", lines)
    with closing(extraction.extract(source, tmp_path / f"t.{suffix}")) as interrupted:
        assert next(progress.sources for progress in interrupted if progress.sources > 2) < len(ids)
    brat_assist.extract(source, tmp_path / f"t.{suffix}")
    brat_assist.extract(source, tmp_path / f"whole.{suffix}")
    source_rows = read_rows(tmp_path / f"t.sources.{suffix}")
    assert source_rows == read_rows(tmp_path / f"whole.sources.{suffix}")
    assert len({row["source"] for row in source_rows}) == len(ids)


def test_source_table_does_not_overwrite_an_unrelated_file(weekly_path, tmp_path):
    for _ in range(2):
        brat_assist.extract(weekly_path, tmp_path / "t.csv")
    user_file = write_file(tmp_path / "t.sources.csv", "my,notes\n")
    with pytest.raises(AssistError, match=r"t\.sources\.csv"):
        brat_assist.extract(weekly_path, tmp_path / "t.csv")
    assert user_file.read_text() == "my,notes\n"


def test_long_patent_list_is_truncated_in_its_rows():
    rows = citations_in(f"See U.S. Pat. Nos. {'; '.join(f'{5_000_001 + 997 * index:,}' for index in range(300))}.")
    assert len({row.number for row in rows}) == 300
    assert max(len(row.text) for row in rows) < 1100


def test_patent_office_is_inferred_from_the_context():
    text = "See EP 0 111 222 and 0 333 444, or No. 2002-0011122, filed in the Republic of Korea."
    spans = [(text.index(citation), citation) for citation in ("EP 0 111 222", "0 333 444", "No. 2002-0011122")]
    annotations = DocumentAnnotations(
        tuple(Span(start, start + len(citation), "PatentCitation") for start, citation in spans)
    )
    rows = build_citation_rows(CitingSource("a", text), annotations, SuggestionScores())
    assert [row.number for row in rows] == ["EP0111222", "EP0333444", "KR1020020011122"]


def test_most_cited_counts_every_patent_of_a_list_in_any_spelling(root, collection):
    for name, citation in {"a": PATENT_LIST, "b": "US05333444B1", "c": "US 5 333 444"}.items():
        write_published(root / f"{name}.txt", f"See {citation}.", [(citation, "PatentCitation")], done=True)
    bring_up_to_date(collection)
    assert [(entry["citation"], entry["sources"]) for entry in statistics(collection)["most_cited"]] == [
        ("US5333444", 3),
        ("US4111222", 1),
        ("US6555666", 1),
    ]
