"""Patent numbers as the EPO writes them."""

import random

import pytest

from brat_assist.citations.works.patents import parse_patents

NUMBERS = {
    "U.S. Pat. No. 6,291,242": "US6291242",
    "US 10,123,456 B2": "US10123456 B2",
    "US07123456B2": "US7123456 B2",
    "U. S. Patent No. 4,71 2, 333": "US4712333",
    "US-A-5 111 222": "US5111222 A",
    "U.S. Pat. Nos. 4,111,222; 5,333,444 B1, and 612,345": "US4111222, US5333444 B1, US612345",
    "U.S. Patents 4,111, 222,5, 333,444": "US4111222, US5333444",
    "U.S. PATENT NO. 5,123,456": "US5123456",
    "US 2012/0012345 A1": "US20120012345 A1",
    "US 2012/012345": "US20120012345",
    "U.S. Ser. Nos. 60/111,222, filed May 2, 2001, and 09/333,444": "US60111222, US09333444",
    "USRE41234E1": "USRE41234 E1",
    "U.S. Reissue Patent No. 41,234": "USRE41234",
    "USPP21234P3": "USPP21234 P3",
    "U.S. Plant Pat. No. 9,876": "USPP9876",
    "U.S. Pat. No. Des. 312,345": "USD312345",
    "U.S. Statutory Invention Registration H1,234": "USH1234",
    "5,123,456": "US5123456",
    "EP 1 376 561 A1": "EP1376561 A1",
    "EP-A-456 789": "EP0456789 A",
    "EP-B1-0456789": "EP0456789 B1",
    "EP 0 456 789 Al": "EP0456789 A1",
    "European Patent Nos. 0 111 222, 0 333 444 and 555,666": "EP0111222, EP0333444, EP0555666",
    "European Patent Application No. 04012345.6": "EP04012345",
    "WO 2013/176738": "WO2013176738",
    "PCT Publication No. WO 2009/31234 A2": "WO2009031234 A2",
    "W0 97/1234": "WO9701234",
    "WO 2001/012345": "WO0112345",
    "WO 03/12345": "WO03012345",
    "WO 91/01234, 92/05678 and 93/09012": "WO9101234, WO9205678, WO9309012",
    "International Application No. PCT/GB99/01234": "GB9901234 W",
    "PCT/US06/12345": "US2006012345 W",
    "JP-A-9-12345": "JP9012345 A",
    "JP-A-12345/1997": "JP9012345 A",
    "Japanese Patent Laid-Open No. Sho 61-1234": "JP61001234 A",
    "JP-A Nos. 9-111222,10-3334": "JP9111222 A, JP10003334 A",
    "Hei 9-12345": "JP9012345",
    "JP 2004-12345 A": "JP2004012345 A",
    "特開2004-123456号公報": "JP2004123456 A",
    "DE-OS 21 11 222": "DE2111222 A",
    "German Patent Application 10 2004 011 222.3": "DE102004011222",
    "UK Patent No. 2,111,222": "GB2111222",
    "CN108123456A": "CN108123456 A",
    "Korean Patent Publication No. 2005-1234": "KR1020050001234",
    "U.S. Pat. No. 5,111,222 and EP 0 333 444 B1": "US5111222, EP0333444 B1",
    "GB 2,111,222, 1984": "GB2111222",
    "EP 0 111 222, 1985, and 0 333 444": "EP0111222, EP0333444",
    "JP-A Nos. 9-12345, 2001-1234": "JP9012345 A, JP2001001234 A",
    "EP 1111222 at pages 101-125": "EP1111222",
    "U.S. Ser. No. 10/111,222 (Attorney Docket No. 12345-678901)": "US10111222",
    "U.S. Pat. Nos. 5,111,222 to French et al. and 5,333,444": "US5111222, US5333444",
    "U.S. Pat. Nos. 5,111,222 (International Pumps) and 5,333,444": "US5111222, US5333444",
    "Patent Application No. 2006-111222 (Japan)": "JP2006111222",
    "US 2005/12345": "US20050012345",
    "JPH0912345A": "JP9012345 A",
    "JPS521234B2": "JP52001234 B2",
    "TWI311222B": "TWI311222 B",
    "Taiwan Patent Nos. M311222 and 455666": "TWM311222, TW455666",
    "the patent": "",
}


@pytest.mark.parametrize(("citation", "expected"), NUMBERS.items())
def test_parses_numbers_and_kind_codes(citation, expected):
    assert ", ".join(f"{patent.number} {patent.kind}".strip() for patent in parse_patents(citation)) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("U.S. Pat. No. 10,123,456", "U.S. Ser. No. 10/123,456"),
        ("U.S. Pat. No. 9,912,345", "PCT/US99/12345"),
        ("U.S. Pat. No. 612,345", "U.S. Design Pat. No. 612,345"),
        ("JP-A-52-1234", "JP-B-52-1234"),
        ("JP-A-3-123456", "Japanese Patent No. 3123456"),
        ("JP 2004-123456 A", "Japanese Patent Application No. 2004-123456"),
        ("TW I311222", "TW M311222"),
        ("Korean Patent No. 311222", "Korean Utility Model No. 311222"),
        ("JP-UM-A-52-1234", "JP-UM-B-52-1234"),
        ("JP 52-1234 U", "JP 52-1234 Y"),
        ("GB 2 111 222", "FR 2 111 222"),
    ],
)
def test_different_documents_with_the_same_digits_have_different_ids(one, other):
    assert parse_patents(one)[0].work_id != parse_patents(other)[0].work_id


@pytest.mark.parametrize(
    ("citation", "expected"),
    [
        ("U.S. Ser. No. 15/111,222, now Pat. No. 10,333,444", ["US15111222-application", "US10333444"]),
        (
            "Japanese Patent Application No. 2005-111222 (Laid-Open No. 2006-333444)",
            ["JP2005111222-application", "JP2006333444"],
        ),
    ],
)
def test_a_number_has_the_document_type_named_before_it(citation, expected):
    assert [patent.work_id for patent in parse_patents(citation)] == expected


@pytest.mark.parametrize("seed", range(20))
def test_parses_every_number_of_a_list(seed):
    rng = random.Random(seed)
    numbers = rng.sample(range(1_000_000, 12_000_000), rng.randint(1, 60))
    text = rng.choice(["; ", ", ", " and "]).join(f"{number:,}" for number in numbers)
    assert [patent.number for patent in parse_patents(f"U.S. Pat. Nos. {text}")] == [
        f"US{number}" for number in numbers
    ]


def test_scrambled_citations_give_only_well_formed_numbers():
    rng, pieces = random.Random(0), " ".join(NUMBERS).replace("/", " / ").split()
    citations = (rng.choice(["", " "]).join(rng.choices(pieces, k=6)) for _ in range(3000))
    patents = [patent for citation in citations for patent in parse_patents(citation)]
    assert patents
    for patent in patents:
        assert patent.number.isalnum()
        assert patent.digits[-1].isdigit()
