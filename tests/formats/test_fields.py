"""Tables and JSON, as vendors and services write them."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brat_assist.formats.records import SourceRecord

PUMP, SEAL = "A pump leaks.", "A seal wears."


def summarize_items(items):
    """Return the name and text of each record, and "empty" or "error" for each skipped input."""
    return [
        (item.name, item.text.strip()) if isinstance(item, SourceRecord) else ("empty" if item.is_benign else "error")
        for item in items
    ]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("wrap_records", "make_record", "options"),
    [
        (
            lambda records: {"count": 2, "patents": records},
            lambda id, text: {"patent_id": id, "patent_abstract": text},
            {},
        ),
        (
            lambda records: {"total": 2, "data": records},
            lambda id, text: {"paperId": id, "abstract": text, "tldr": {"text": "No."}},
            {},
        ),
        (lambda records: {"data": records}, lambda id, text: {"citingPaper": {"paperId": id, "abstract": text}}, {}),
        (
            lambda records: {"description": "A set.", "id": 7, "documents": records},
            lambda id, text: {"id": id, "text": text},
            {},
        ),
        (
            lambda records: {"message": {"items": records}},
            lambda id, text: {"DOI": id, "abstract": f"<jats:p>{text}</jats:p>"},
            {},
        ),
        (list, lambda id, text: {"id": id, "data": {"text": text}, "annotations": [{"text": "No."}]}, {}),
        (list, lambda id, text: {"id": id, "text": text, "results": [{"text": "No."}]}, {}),
        (list, lambda id, text: {"id": id, "abstract": text, "abstract_inverted_index": {"No.": [0]}}, {}),
        (list, lambda id, text: {"id": id, "data": {"text": text}}, {"text_field": "data"}),
        (list, lambda id, text: {"id": id, "data": {"text": text}}, {"text_field": "data.text"}),
        (list, lambda id, text: {"a": {"ref": id, "b": [{"c": text}]}}, {"text_field": "a.b.0.c", "id_field": "a.ref"}),
        (list, lambda id, text: {"id": id, "parts": [{"gist": text}]}, {"text_field": "parts.gist"}),
        (
            lambda records: {"found": records},
            lambda id, text: {"ref": id, "gist": text},
            {"text_field": "found.gist", "id_field": "found.ref"},
        ),
        (lambda records: {"found": records}, lambda id, text: {"id": id, "gist": text}, {"text_field": "gist"}),
        (
            lambda records: {"meta": {"count": 2}, "results": records},
            lambda id, text: {
                "id": f"https://openalex.org/{id}",
                "abstract_inverted_index": {word: [text.split().index(word)] for word in sorted(text.split())},
            },
            {},
        ),
    ],
)
def test_records_and_their_text_may_be_nested(read_content, wrap_records, make_record, options, indent):
    content = json.dumps(wrap_records([make_record("W1", PUMP), make_record("W2", SEAL)]), indent=indent)
    assert summarize_items(read_content(content, **options)) == [("W1", PUMP), ("W2", SEAL)]


def test_lens_patent_keeps_its_sections_and_one_without_text_is_benign(read_content):
    patent = {
        "lens_id": "001",
        "biblio": {"invention_title": [{"text": "Pumpe", "lang": "de"}, {"text": "Pump", "lang": "en"}]},
        "abstract": [{"text": PUMP, "lang": "en"}],
        "claims": [
            {"claims": [{"claim_text": ["1. A pump with:", "a seal."]}, {"claim_text": ["2. It."]}], "lang": "en"}
        ],
        "description": {"text": SEAL, "lang": "en"},
    }
    empty, record = read_content(f'{{"lens_id": "000"}}\n{json.dumps(patent)}\n')
    assert empty.is_benign
    assert [(section.kind, section.text) for section in record.sections] == [
        ("abstract", f"Pump\n\n{PUMP}\n\n"),
        ("claims", "1. A pump with: a seal.\n\n2. It.\n\n"),
        ("description", f"{SEAL}\n\n"),
    ]


@pytest.mark.parametrize("has_text", [True, False])
def test_many_leading_records_without_a_text_field_are_errors_only_if_no_record_has_text(read_content, has_text):
    records = [{"id": index} for index in range(10_000)]
    if has_text:
        records += [{"id": "a", "text": PUMP}, {"id": "b"}]
    expected = [*["empty"] * 10_000, ("a", PUMP), "empty"] if has_text else ["error"] * 10_000
    assert summarize_items(read_content("\n".join(map(json.dumps, records)))) == expected


def test_unknown_nesting_is_rejected_and_the_suggested_field_name_works(read_content):
    content = json.dumps([{"id": 1, "data": {"gist": PUMP}, "author": {"text": "No."}, "notes": [{"text": "No."}]}])
    (skipped,) = read_content(content)
    assert "'data.gist'" in skipped.cause
    assert not skipped.is_benign
    assert summarize_items(read_content(content, text_field="data.gist")) == [("1", PUMP)]
    assert summarize_items(read_content(json.dumps({"text": PUMP, "tokens": [{"text": "A", "id": 0}]}))) == [
        ("file-1", PUMP)
    ]


@pytest.mark.parametrize(
    "placeholder",
    ["NULL", "N/A", "nan", "\\N", "-", "[No abstract available]", "Abstract not available.", "No Abstract"],
)
def test_placeholder_is_not_used_as_text_or_id(read_content, placeholder):
    rows = f"DOI,EID,Title,Abstract\n1,e1,Note,{placeholder}\n{placeholder},e2,{placeholder},None was found.\n"
    assert summarize_items(read_content(rows)) == ["empty", ("e2", "None was found.")]


@pytest.mark.parametrize("column", ["Display Key", "EID", "UT (Unique WOS ID)", "Lens ID", "Accession Number"])
def test_a_vendors_id_names_the_record(read_content, column):
    assert summarize_items(read_content(f"#,{column},Abstract\n1,X1,{PUMP}\n")) == [("X1", PUMP)]


CELLS = st.lists(st.sampled_from(['"a', 'b"', "c", '5" d']), min_size=1, max_size=3).map(" ".join)


@given(st.lists(CELLS.filter(lambda cell: not cell[0] == cell[-1] == '"'), min_size=1, max_size=70), st.booleans())
def test_unquoted_tab_separated_text_has_one_record_per_line(read_content, cells, is_last_column):
    header, suffix = ("id\ttext\n", "") if is_last_column else ("id\ttext\tyear\n", "\t2020")
    content = header + "".join(f"{index}\t{cell}{suffix}\n" for index, cell in enumerate(cells))
    assert summarize_items(read_content(content)) == [(str(index), cell) for index, cell in enumerate(cells)]


@given(st.lists(st.lists(CELLS, min_size=1, max_size=60), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_a_quoted_cell_may_have_many_lines(read_content, cells, delimiter):
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("id", "text"), *enumerate(map("\n".join, cells))])
    assert summarize_items(read_content(content.getvalue())) == [
        (str(index), " ".join(cell)) for index, cell in enumerate(cells)
    ]


def test_unclosed_csv_quote_skips_only_its_row(read_content):
    assert summarize_items(read_content(f'id,text\n1,"Open.\n2,{PUMP}\n3,{SEAL}\n')) == [
        "error",
        ("2", PUMP),
        ("3", SEAL),
    ]


@pytest.mark.parametrize(
    "prose",
    [
        "Our model reads\nimages, text, and audio\nfrom films, talks, and songs",
        "It takes images, text,\nand audio, in turn, and\nmore.",
        "It was tried on pre-\nand post-war files.",
        "video, text, audio\nor graphs, maps, tables",
        "title, abstract, and claims\nof old, new, and lapsed patents",
    ],
)
def test_wrapped_prose_is_not_detected_as_a_table(read_content, prose):
    assert summarize_items(read_content(prose, "a.txt")) == [("a", prose.replace("\n", " "))]
    assert summarize_items(read_content(f"id, text\n1, {PUMP}\n", "a.txt")) == [("1", PUMP)]
