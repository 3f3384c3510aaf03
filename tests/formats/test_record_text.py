"""Readers keep each record, with one id and with its text as written."""

import csv
import io
import json

import pytest

from brat_assist.formats.doi import normalize_id
from brat_assist.formats.markup.latex import decode_latex, unescape_markup
from brat_assist.formats.records import SourceRecord


def summarize_items(items):
    """Return each record's name and paragraphs, or whether it was skipped as "empty" or as "error"."""
    return [
        (item.name, *item.text.strip().split("\n\n"))
        if isinstance(item, SourceRecord)
        else ("empty" if item.is_benign else "error")
        for item in items
    ]


def build_ris(*tag_orders, separator=""):
    """Return a RIS record for each of `tag_orders`, such as "TY TI AB ER", with values numbered from 1."""
    values = {"TY": "JOUR", "DB": "Own", "TI": "Title {}", "AB": "Text {}.", "DO": "10.1234/{}", "ER": ""}
    return "".join(
        separator + "".join(f"{tag}  - {values[tag].format(number)}\n" for tag in order.split())
        for number, order in enumerate(tag_orders, 1)
    )


@pytest.mark.parametrize("separator", ["", "\n", "\n<1. >\nLink to the full text\n"])
@pytest.mark.parametrize(
    "tag_orders",
    [
        ["DB TI AB TY DO ER"] * 3,
        ["TI TY AB DO ER"] * 3,
        ["DO AB TI TY ER"] * 3,
        ["TY TI AB DO ER", "AB TY DO TI ER", "TI AB DO ER"],
        ["TI AB DO ER", "TY TI AB DO ER", "DO TY TI AB ER"],
    ],
)
def test_ris_tags_may_come_in_any_order(read_content, tag_orders, separator):
    expected = [(f"10.1234/{number}", f"Title {number}", f"Text {number}.") for number in (1, 2, 3)]
    assert summarize_items(read_content(build_ris(*tag_orders, separator=separator))) == expected


@pytest.mark.parametrize(
    "tag_orders",
    [
        ["TY TI AB DO", "TY TI AB DO ER"],
        ["DB TI AB TY DO", "DB TI AB TY DO ER"],
        ["TI TY AB DO", "TI TY AB DO ER"],
        ["TI AB DO", "TY TI AB DO ER"],
    ],
)
def test_a_ris_record_without_er_is_not_merged_with_the_next(read_content, tag_orders):
    expected = [(f"10.1234/{number}", f"Title {number}", f"Text {number}.") for number in (1, 2)]
    assert summarize_items(read_content(build_ris(*tag_orders))) == expected


def test_ris_is_recognised_when_a_long_abstract_precedes_the_type(read_content):
    (record,) = read_content(f"AB  - {'Long. ' * 2000}\nTY  - JOUR\nDO  - 10.1234/a\nER  - \n")
    assert record.name == "10.1234/a"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("DO  - https://doi.org/10.1234/a\nAB  - Text.\nDO  - 10.1234/a", ("10.1234/a", "Text.")),
        ("DO  - S0140-1 [pii]\nDO  - 10.1234/a [doi]\nAB  - Text.", ("10.1234/a", "Text.")),
        ("AN  - 7\nAN  - 8\nAB  - One.\nAB  - Two.", ("7", "One. Two.")),
        ("DO  - N/A\nAN  - 7\nAB  - N/A\nN2  - Text.", ("7", "Text.")),
    ],
)
def test_ris_repeated_tags_and_placeholders(read_content, lines, expected):
    assert summarize_items(read_content(f"TY  - JOUR\n{lines}\nER  - \n")) == [expected]


@pytest.mark.parametrize(
    "spelling",
    [
        "10.1234/AB(1)",
        "http://dx.doi.org/10.1234/ab(1)",
        "https://doi.org/10.1234%2Fab%281%29",
        "https://doi.org/https://doi.org/10.1234/ab(1)",
        "https://doi-org.proxy.example.edu/10.1234/ab(1)",
        "www.doi.org/10.1234/ab(1)",
        "DOI: 10.1234/ab(1).",
        "doi 10.1234/ab(1)",
        "info:doi/10.1234/ab(1)",
    ],
)
def test_a_doi_is_one_id_in_every_spelling_and_format(read_content, spelling):
    contents = [
        f"TY  - JOUR\nDO  - {spelling}\nAB  - Text.\nER  - \n",
        f"DOI,abstract\n{spelling},Text.\n",
        json.dumps({"doi": spelling, "abstract": "Text."}),
        f'<article><front><article-meta><article-id pub-id-type="doi">{spelling}</article-id>'
        "<abstract>Text.</abstract></article-meta></front></article>",
    ]
    assert [read_content(content)[0].name for content in contents] == ["10.1234/ab(1)"] * 4


@pytest.mark.parametrize("id", ["US10.1B2", "https://example.org/10.1234/A", "10.1234/A part 2", "10.5"])
def test_other_ids_are_unchanged(id):
    assert normalize_id(id) == id


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("abstract = {Recall\n@ten{} rose.}", "Recall @ten rose."),
        ('abstract = "Recall\n @top(5) rose."', "Recall @top(5) rose."),
        ("abstract = {Write\n@book{key, x} here.}", "Write @book{key, x} here."),
        ("% by {Ana, Ben\nabstract = {Text.}", "Text."),
        ("abstract = {Text.}, % a, b = c\n% abstract = {Old.},", "Text."),
        ("abstract = {Text.}\n% year = {2020}", "Text."),
        ("abstract = {Text.}, year = 2020 % checked", "Text."),
        ("abstract = {Up by 5\n% in all.}", "Up by 5 % in all."),
        ("abstract = {}, abstract = {Text.}", "Text."),
        ("url = http://example.org/?a=b, abstract = {C#} # { text.}", "C# text."),
        (r"abstract = {CO$\less$sub$\greater$2$\less$/sub$\greater$ $<$i$>$in$<$/i$>$ air}", "CO2 in air"),
        (r"abstract = {R{\&}amp$\mathsemicolon$D at p $\less$ 1}", "R&D at p < 1"),
    ],
)
def test_a_bibtex_abstract_is_read_as_written(read_content, fields, expected):
    content = f"@misc{{a,\n{fields}\n}}\n@misc(b, abstract = {{Next (one).}})\n"
    assert summarize_items(read_content(content)) == [("a", expected), ("b", "Next (one).")]


@pytest.mark.parametrize(
    "entry",
    [
        "@misc{b, abstract = {Up by 5} % in all\n}",
        "@misc{b, abstract = {Text.}\n year = {2020}\n}",
        "@misc{b, year = {2020}\n abstract = {Text.}\n}",
        "@misc{b, year = 2020\n abstract = {Text.}\n}",
        "@misc{b, author = {Ode}\nyear = {2020}, abstract = {Text.}}",
        "@misc{b, // abstract = {Text.}\n}",
        "@misc{b, checked\n abstract = {Text.}\n}",
        "@misc{b, abstract = {One} two},\n year = 2020}",
        "@misc{b, abstract = {One}} two}\n}",
        "@misc{b, abstract = {One {two},\n}",
        '@misc{b, abstract = "One "two" three"}',
        "@misc{b\n abstract = {Text.}}",
        "misc{b,\n abstract = {Text.}}",
        "@comment{ {open\n@misc{b\n abstract = {Text.}}",
    ],
)
def test_malformed_bibtex_entry_does_not_affect_other_entries(read_content, entry):
    first, last = "@misc{a, abstract = {First.}}\n", "\n@misc{c, abstract = {Last.}}"
    assert summarize_items(read_content(first + entry + last)) == [("a", "First."), "error", ("c", "Last.")]
    assert summarize_items(read_content(entry + last, "file.bib")) == ["error", ("c", "Last.")]


def test_skipped_bibtex_entry_is_reported_with_its_line_and_key(read_content):
    _, skipped = read_content("% Header\n@misc{a,\n abstract = {Text.}}\n\n@misc{b, abstract = {One} two}")
    assert skipped.location.endswith("line 5 (b)")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"Stra\ss e, S\o ren, \L \'od\'z, Mart\'\i n", "Straße, Søren, Łódź, Martín"),
        ("Stra\\ss\n  e", "Straße"),
        (r"Gau\ss{} and Gau\ss\ and {Gau\ss} and", "Gauß and Gauß and Gauß and"),
        (r"5 \textmu m at 3\textdegree C, 1\textendash 2", "5 μm at 3°C, 1–2"),
        (r"p \textless 1, \alpha and \textunknown word", r"p < 1, α and \textunknown word"),
        (r"$a$<$b$", r"$a$<$b$"),
    ],
)
def test_a_latex_command_consumes_only_the_space_that_ends_its_name(source, expected):
    assert decode_latex(unescape_markup(source)) == expected


def test_amended_claims_are_the_same_in_xml_and_in_bulk_text(read_content):
    claims, amended = ('<claim num="0001">A pin.</claim>', '<heading>Amended</heading><claim num="0001">A nut.</claim>')
    (from_xml,) = read_content(
        f'<ep-patent-document country="EP" doc-number="1" kind="A1"><claims>{claims}</claims>'
        f"<amended-claims>{amended}</amended-claims></ep-patent-document>"
    )
    (from_text,) = read_content(f"EP\t1\tA1\t\ten\tCLAIM\t{claims}\nEP\t1\tA1\t\ten\tAMEND\t{amended}\n")
    assert from_xml.sections == from_text.sections
    assert from_xml.text == "1. A pin.\n\nAmended\n\n1. A nut.\n\n"


NAME = "<name><surname>Ode</surname><given-names>A</given-names></name>"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            f"<element-citation><person-group>{NAME}{NAME}<etal/></person-group><source>Locks</source><year>1970</year>"
            "<volume>4</volume><issue>2</issue><fpage>1</fpage><lpage>9</lpage></element-citation>",
            "Ode A, Ode A, et al., Locks 1970;4(2):1–9",
        ),
        (f"(<nlm-citation>{NAME}\n <source>Locks</source>\n <year>1970</year></nlm-citation>)", "(Ode A, Locks 1970)"),
        (
            f"<mixed-citation>{NAME}. <italic>CO</italic><sub>2</sub> <source>Locks</source> <volume>4</volume>, "
            "<fpage>1</fpage></mixed-citation>",
            "Ode A. CO2 Locks 4, 1",
        ),
        (f"<citation>{NAME}</citation><citation>{NAME}</citation>", "Ode A; Ode A"),
    ],
)
def test_the_fields_of_a_jats_citation_are_separated(read_content, markup, expected):
    (record,) = read_content(f"<article><front><article-meta/></front><body><p>See {markup}.</p></body></article>")
    assert record.text == f"See {expected}.\n\n"


@pytest.mark.parametrize(
    "expected",
    [
        ["1. A pin.", "2. The pin of claim 1."],
        ["We claim:", "1. A pin with:\na head; and\na tip.", "2. The pin of claim\n1. It is red.", "3. A nut."],
        ["Claim 1: A pin", "Claim 2: A nut"],
        ["1-3. (canceled)", "4) A pin.", "7) A nut."],
        ["1. A pin.", "3. A nut."],
        ["Claim\xa01.\xa0A pin.", "Claim\xa02.\xa0A nut."],
        ["A pin of\n1.5 mm or\n2.5 mm, as in Fig.\n1. See Fig.\n2. It was made in\n19. Done."],
    ],
)
def test_numbered_claims_in_a_cell_become_paragraphs(read_content, expected):
    table = io.StringIO()
    csv.writer(table).writerows([["id", "claims"], ["7", "\n".join(expected)]])
    assert summarize_items(read_content(table.getvalue())) == [("7", *(" ".join(claim.split()) for claim in expected))]


@pytest.mark.parametrize("number", ["1. ", "", "\n1. "])
@pytest.mark.parametrize("ids", ["PMID: 11", "DOI: 10.1234/a\nPMCID: PMC7\nPMID: 11 [Indexed for MEDLINE]\n"])
def test_pubmed_abstract_text_format_is_rejected(read_content, number, ids):
    content = f"{number}J Locks. 1970 May;4(2):1-9.\n\nOn levers.\n\nOde A.\n\nLevers turn.\n\n{ids}"
    assert summarize_items(read_content(content, "abstracts.txt")) == ["error"]


def test_prose_that_cites_a_pmid_is_plain_text(read_content):
    (record,) = read_content("1. Introduction\n\nSee Ode, J Locks. 1970;4:1.\nPMID: 11\n")
    assert isinstance(record, SourceRecord)
