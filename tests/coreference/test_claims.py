import pytest

from brat_assist.coreference.antecedent_basis.claims import is_patent
from brat_assist.pipeline.registry import COREFERENCE_SPEC

CASES = [
    (
        "1. A clamp comprising: a housing; a first lever on said housing; and a second lever, "
        "wherein the first lever is longer than the second lever.",
        [["a housing", "said housing"], ["a first lever", "the first lever"], ["a second lever", "the second lever"]],
    ),
    ("A clamp has a first lever and a second lever, wherein the lever is red.", []),
    (
        "A pump includes a rotatable cutting blade, wherein the blade rotates about an axis.",
        [["a rotatable cutting blade", "the blade"]],
    ),
    (
        "A kit comprising a plurality of pins and at least one arm, wherein the pins hold the at least one arm.",
        [["a plurality of pins", "the pins"], ["at least one arm", "the at least one arm"]],
    ),
    ("A chain saw includes a guard. The chain saw also has a handle.", [["A chain saw", "The chain saw"]]),
    ("A board comprising a via hole, wherein the via hole is plated.", [["a via hole", "the via hole"]]),
    ("A door comprising a latch and a hinge, wherein the latch post is bent.", []),
    ("A lamp comprising a shade (12), wherein the shade (14) is green.", []),
    ("A radio configured to receive a signal and to store the received signal.", [["a signal", "the received signal"]]),
    (
        "A bridge comprising upper and lower gate drivers, wherein the upper and lower gate drivers are cooled.",
        [["upper and lower gate drivers", "the upper and lower gate drivers"]],
    ),
    (
        "A circuit comprising high and low side power transistors, wherein said high and low side power transistors "
        "are matched.",
        [["high and low side power transistors", "said high and low side power transistors"]],
    ),
    (
        "A mat comprising a thin and flexible sheet, wherein the sheet is red.",
        [["a thin and flexible sheet", "the sheet"]],
    ),
    (
        "A tray comprising a top and a bottom, wherein the top is flat and the bottom is not.",
        [["a top", "the top"], ["a bottom", "the bottom"]],
    ),
    ("A valve comprising an input and a seal, wherein the input and output are apart.", [["an input", "the input"]]),
    (
        "A valve comprising an input, an output and a lid, wherein said input and output connect to said lid.",
        [["an input", "said input"], ["a lid", "said lid"]],
    ),
    ("A process comprising the steps of washing and drying, wherein the steps of rinsing follow.", []),
]


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_terms_are_linked_to_their_antecedent_basis(suggester, suggest_chains, text, expected):
    assert suggest_chains(suggester, text) == expected


@pytest.mark.parametrize("separator", ["\n\n", " "])
def test_a_claim_inherits_only_the_terms_of_claims_that_it_depends_on(plain, separator):
    claims = [
        "1. A kettle comprising a lid.",
        "2. A kettle as set out in claim 1, further comprising a spout.",
        "3. The kettle of claim 1, further comprising a spout.",
        "4. The kettle of claim 2, wherein the spout is under the lid.",
        "5. A pan, wherein the lid is flat.",
    ]
    text = separator.join(claims)
    chains = plain.suggest(text, COREFERENCE_SPEC.layers).chains
    claim_numbers = [
        [1 + sum(span.start > text.index(claim) for claim in claims[1:]) for span in chain.spans] for chain in chains
    ]
    assert claim_numbers == [[1, 2, 3, 4], [1, 4], [2, 4]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A hinge includes a pin. The pin is hollow.", True),
        ("A peg joins a first housing to a second housing.", True),
        ("A new sieve is presented. It is said to be fast.", False),
        ("We study a market wherein prices fall, and our bounds are tight.", False),
    ],
)
def test_patents_are_distinguished_from_papers(text, expected):
    assert is_patent(text) == expected
