"""The fields of a citation, and the id of its work."""

import random

import pytest

from brat_assist.citations.fields.parser import load_parser, load_shipped_parser
from brat_assist.citations.fields.training import train_parser
from brat_assist.citations.fields.values import extract_fields
from brat_assist.citations.training.references import read_references
from brat_assist.citations.training.synthetic import embed_references
from brat_assist.citations.works.authors import extract_first_surname
from brat_assist.citations.works.identity import identify_works

PARSED = {
    "Okafor et al., J. Biol. Chem. 271:1123-1130 (1996)": "Okafor|1996||J. Biol. Chem.|271||1123-1130",
    "Ruiz M, Adler KL, Cho S. Iron uptake in marine algae. Plant Physiol. 2004;134(2):55–63": (
        "Ruiz|2004|Iron uptake in marine algae|Plant Physiol|134|2|55-63"
    ),
    'P. Okafor and M. Lind, "Low Delay Coding of Wideband Speech," Proc. ICASSP, pp. 213-216, 1994': (
        "Okafor|1994|Low Delay Coding of Wideband Speech|Proc. ICASSP|||213-216"
    ),
    "“Routing in Sparse Networks,” by L. Ferreira and D. Cho, Computer Networks, vol. 31, no. 4, pp. 5-19 (1999)": (
        "Ferreira|1999|Routing in Sparse Networks|Computer Networks|31|4|5-19"
    ),
    "Marsh et al., Working with Proteins: A Laboratory Manual, 2nd ed., Academic Press, New York (1994)": (
        "Marsh|1994|Working with Proteins: A Laboratory Manual||||"
    ),
    "K. Brandt, Angew. Chem. 98 (1986), Seiten 211-219": "Brandt|1986||Angew. Chem.|98||211-219",
    "Nature 355: 87, 1992": "|1992||Nature|355||87",
}
SPELLINGS_BY_WORK = [
    [
        "Okafor et al., J. Biol. Chem. 271:1123-1130 (1996)",
        "Okafor, A. and Lind, B. (1996) A kinase of kelp. Journal of Biological Chemistry 271(3), 1123-30",
        "J Biol Chem, vol. 271, p. 1123, 1996",
        "Okafor et al., JBC 271:1123 (1996), doi:10.1074/jbc.271.3.1123",
    ],
    ["Okafor et al., J. Biol. Chem. 271:1131-1140 (1996)"],
    ["Okafor et al., J. Immunol. 271:1123-1130 (1996)"],
    ["Lind et al., Proc. Natl. Acad. Sci. USA 86:4011-4015 (1989)", "Lind et al. (1989) PNAS 86, 4011"],
    ["Lind et al., Gene 12:1-9 (1980)"],
    ["Varga et al., Gene 12:1-4 (1980)"],
    [
        "Marsh et al., Working with Proteins: A Laboratory Manual, 2nd ed., Academic Press, New York (1994)",
        "Marsh, H. et al., WORKING WITH PROTEINS, Academic Press, 1994",
    ],
    ["Marsh et al., Working with Proteins: A Laboratory Manual, 3rd ed., Academic Press, New York (2001)"],
    [
        'A. Cho, "Fair Queues, Part I," Proc. INFOCOM, 1999',
        "Cho, A., Fair queues, part I, in Proceedings of INFOCOM, 1999",
    ],
    ['A. Cho, "Fair Queues, Part II," Proc. INFOCOM, 1999'],
    ["3GPP TS 36.331", '3GPP TS 36.331, "Radio Resource Control", V12.1.0, March 2014'],
    ["3GPP TS 36.321"],
    ['Fjord Ltd, "Correction to 3GPP TS 36.321", R2-101234, 2010'],
    ["RFC 2460", "IETF RFC 2460, December 1998", 'Lind et al., "Internet Protocol, Version 6", RFC 2460, 1998'],
    ['Lind, "A critique of RFC 2460", Proc. INFOCOM, 2001'],
    ["ITU-T Recommendation G.729 Annex A"],
    ["ITU-T Recommendation G.729 Annex B"],
    ["Lind et al., ibid. 23:456 (1990)"],
    ["Cho et al., ibid., 23, 456 (1990)"],
    ["Lind et al., Blood 104(11): Abstract 123 (2004)"],
    ["Cho et al., Blood 104:123-130 (2004)"],
    ["Lind et al., J. Virol. 65:123-130"],
    ["Cho et al., Virology 65:123-128"],
    ["Osei et al., arXiv:1901.01234 (2019)", 'R. Osei, "Small Caches," arXiv preprint arXiv:1901.01234v2, 2020'],
]


def identify_work(citation):
    return identify_works([citation])[citation]


@pytest.mark.parametrize(("citation", "expected"), PARSED.items())
def test_parses_a_citation(citation, expected):
    work = identify_work(citation)
    values = (work.first_author, work.year, work.title, work.venue, work.volume, work.issue, work.pages)
    assert [value.rstrip(".") for value in values] == [value.rstrip(".") for value in expected.split("|")]


def test_finds_a_doi_and_an_arxiv_id():
    work = identify_work("Osei, Phys. Rev. D 12, 345 (2011), arXiv:hep-th/0601001v2 (doi:10.1000/a(11)00-3).")
    assert work.doi == "10.1000/a(11)00-3"
    assert work.arxiv == "hep-th/0601001"


def test_spellings_of_a_work_share_an_id_that_no_other_has():
    ids = [{identify_work(citation).work_id for citation in spellings} for spellings in SPELLINGS_BY_WORK]
    assert list(map(len, ids)) == [1] * len(SPELLINGS_BY_WORK)
    assert len(set().union(*ids)) == len(SPELLINGS_BY_WORK)


def test_an_id_is_the_same_in_every_run():
    assert identify_work(SPELLINGS_BY_WORK[0][0]).work_id == "We1ef8ff2d77d307a"


@pytest.mark.parametrize(
    ("authors", "surname"),
    [
        ("Okafor et al.", "Okafor"),
        ("J.-P. van der Berg and A. Lind", "van der Berg"),
        ("Ruiz MA, Adler KL", "Ruiz"),
        ("Helen R. Marsh", "Marsh"),
        ("Ada Lind & Li Cho", "Lind"),
        ("LI Y, WU X", "LI"),
        ("", ""),
    ],
)
def test_finds_the_first_surname(authors, surname):
    assert extract_first_surname(authors) == surname


def test_a_parse_does_not_depend_on_its_neighbours_and_stays_inside_its_citation():
    rng, words = random.Random(0), [*" ".join(PARSED).split(), "😀", "中文", "("]
    citations = [" ".join(rng.choices(words, k=rng.randint(1, 30))) for _ in range(400)]
    batched = list(load_shipped_parser().parse(citations))
    assert batched[::8] == [next(load_shipped_parser().parse([citation])) for citation in citations[::8]]
    for citation, spans in zip(citations, batched, strict=True):
        offsets = [0, *(offset for span in spans for offset in (span.start, span.end)), len(citation)]
        assert offsets == sorted(offsets)
        assert extract_fields(citation, spans).title in citation


@pytest.fixture
def references(tmp_path):
    (tmp_path / "references.jsonl").write_text(
        30
        * (
            '{"text": "[3] Lind A. Growing seaweed. Kelp Res 4(2):10-12 (1990).", "fields": [[4, 11, "authors"], '
            '[12, 27, "title"], [29, 37, "journal"], [38, 39, "volume"], [40, 41, "issue"], [43, 48, "pages"], '
            '[50, 54, "date"]]}\n'
            '{"text": "Cho, Pumps, Fjord, Oslo", "fields": [[0, 3, "authors"], [5, 10, "book"], '
            '[12, 17, "publisher"], [19, 23, "place"]]}\n'
        )
    )
    return read_references(tmp_path / "references.jsonl")


def test_a_parser_can_be_trained_stored_and_loaded(references, tmp_path):
    train_parser(references).save(tmp_path)
    citation = "Lind A. Growing seaweed. Kelp Res 7(1):33-39 (1984)"
    fields = extract_fields(citation, next(load_parser(tmp_path).parse([citation])))
    assert fields.title == "Growing seaweed"
    assert fields.volume == "7"
    assert fields.pages == "33-39"
    assert fields.year == "1984"


def test_references_are_embedded_without_their_list_labels(references):
    citations = [
        span.extract_text(document.text)
        for document in embed_references(references, [], [], 0)
        for span in document.annotations.spans
    ]
    assert citations.count("Lind A. Growing seaweed. Kelp Res 4(2):10-12 (1990)") == 30
