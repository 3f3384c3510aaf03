import pytest
from hypothesis import given
from hypothesis import strategies as st

from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Chain, Span
from brat_assist.standoff.integrity import find_offset_error, find_syntax_error
from brat_assist.standoff.layers import ALL_LAYERS
from brat_assist.standoff.lines import (
    LINE_BREAKS,
    AttributeLine,
    CommentLine,
    EquivalenceLine,
    EventLine,
    NormalizationLine,
    RelationLine,
    SpanLine,
)
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import ProvenanceRecord, SkipReason, compute_content_digest, read_provenance
from harness import fetch_brat

LINES = {
    "T1\tCitation 0 5\tab\tcd": SpanLine("T1", "Citation", ((0, 5),), "ab\tcd"),
    "T2\tCitation 0 2;3 5\tab cd": SpanLine("T2", "Citation", ((0, 2), (3, 5)), "ab cd"),
    "R1\tCites Arg1:T1 Arg2:T2": RelationLine("R1", "Cites", (("Arg1", "T1"), ("Arg2", "T2"))),
    "E1\tDone:T1": EventLine("E1", "Done", "T1"),
    "E2\tBind:T1 Theme:T2 Theme2:E1": EventLine("E2", "Bind", "T1", (("Theme", "T2"), ("Theme2", "E1"))),
    "A1\tConfidence T1 High": AttributeLine("A1", "Confidence", "T1", "High"),
    "M1\tNegation E1": AttributeLine("M1", "Negation", "E1"),
    "N1\tReference T1 Wiki:53\tA title": NormalizationLine("N1", "Reference", "T1", "Wiki:53", "A title"),
    "*\tCoreference T1 T2": EquivalenceLine("Coreference", ("T1", "T2")),
    "#1\tAnnotatorNotes sent:1\tcheck this": CommentLine("#1", "AnnotatorNotes", "sent:1", "check this"),
}


@pytest.mark.parametrize(("line", "annotation"), LINES.items())
@pytest.mark.parametrize("template", ["{}", "{}\n", "{}\r\n", "\ufeff{}\n\n"])
def test_every_line_class_is_parsed_and_formatted(line, annotation, template):
    assert list(AnnFile.parse(template.format(line))) == [annotation]
    assert str(annotation) == line


@given(st.lists(st.sampled_from([*LINES, *LINE_BREAKS, "\t", " ", "T9\tX 0 99\t"]) | st.text(max_size=8)))
def test_any_content_round_trips(pieces):
    content = "".join(pieces)
    ann = AnnFile.parse(content)
    assert str(ann) == content
    assert isinstance(find_syntax_error(ann), str | None)
    assert isinstance(find_offset_error(ann, "ab cd"), str | None)


def test_brats_example_files_are_parsed_and_round_trip():
    paths = sorted((fetch_brat() / "example-data").rglob("*.ann"))
    assert len(paths) > 100
    for path in paths:
        content = path.read_bytes().decode()
        ann = AnnFile.parse(content)
        assert str(ann) == content
        assert [line.raw_text.split() for line in ann.lines if not line.is_blank] == [
            str(annotation).split() for annotation in ann
        ]


@given(st.text("ab 😀\t\n\r\x0c\u2028", min_size=1).filter(str.strip))
def test_a_span_over_any_text_is_one_line_with_valid_offsets(text):
    span = SpanLine.from_offsets("T1", "Mention", 0, len(text), text)
    ann = AnnFile.from_annotations([span])
    assert len(str(ann).splitlines()) == 1
    assert list(AnnFile.parse(str(ann))) == [span]
    assert text[span.start : span.end] == text.strip()
    assert find_offset_error(ann, text) is None


@pytest.mark.parametrize("text", ["one\ntwo", "one\r\ntwo", "one\n\ntwo\nthree"])
def test_a_span_that_brat_broke_over_lines_is_read_whole(text):
    ann = AnnFile.parse(f"T1\tMention 0 {len(text)}\t{text}\nT2\tMention 0 3\tone\n")
    assert [(span.end, span.text) for span in ann] == [(len(text), text), (3, "one")]
    assert find_syntax_error(ann) is None


@pytest.mark.parametrize(
    ("content", "line_number", "offending_text"),
    [
        ("T1 Citation 0 2 ab\n", 1, "T1 Citation"),
        ("T1\tCitation 0 2\tab\nT2\tCitation x 2\tab\n", 2, "Citation x 2"),
        ("T1\tCitation 0 2\tab\nT1\tCitation 0 2\tab\n", 2, "T1"),
        ("T1\tMention 0 2\tab\n*\tCoreference T1 T7\n", 2, "T7"),
    ],
)
def test_a_syntax_error_names_its_line_and_cause(content, line_number, offending_text):
    error = find_syntax_error(AnnFile.parse(content))
    assert error.startswith(f"line {line_number} ")
    assert offending_text in error


def test_sets_that_share_a_span_are_one_chain():
    spans = "".join(f"T{i}\tMention {i} {i + 1}\tx\n" for i in range(1, 7))
    links = "*\tCoreference T1 T2\n*\tCoreference T3 T4\n*\tCoreference T5 T5\n*\tCoreference T4 T2\n"
    chain = Chain("Coreference", tuple(Span(i, i + 1, "Mention") for i in range(1, 5)))
    assert read_annotations(AnnFile.parse(spans + links)).chains == (chain,)


@given(st.integers(0, 999), st.dictionaries(st.sampled_from(list(ALL_LAYERS)), st.sampled_from([None, *SkipReason])))
def test_a_provenance_record_round_trips(round, layers):
    suggested_layers = frozenset(layer for layer, reason in layers.items() if reason is None)
    skipped_layers = tuple((layer, layers[layer]) for layer in ALL_LAYERS if layers.get(layer))
    record = ProvenanceRecord(round, suggested_layers, skipped_layers, 1234, "aa", "bb")
    assert read_provenance(AnnFile.parse(f"{record.to_comment_line(1000)}\n")) == record


def test_the_content_digest_ignores_what_brat_rewrites():
    original = AnnFile.parse("T1\tDone 0 1\ta\nE1\tDone:T1\n*\tSame T1 T2\n")
    rewritten = AnnFile.parse("*\tSame T2 T1\r\nE1\tDone:T1 \r\nT1\tDone 0 1\ta")
    assert (
        compute_content_digest(original)
        == compute_content_digest(rewritten)
        != compute_content_digest(AnnFile.parse("T1\tDone 0 1\ta\n"))
    )
