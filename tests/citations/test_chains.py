import pytest

from brat_assist.citations.works.authors import parse_byline
from brat_assist.citations.works.linking import link_citations
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.suggestions import Suggestion

GENE = "Okafor et al., Gene 12:34-40 (1990)"
CELL = "Okafor et al., Cell 56:78-90 (1995)"
BOOK = "P. Okafor and M. Lind, Speech Coders, Prentice Hall, 1993"
OTHER_BOOK = "Okafor, P. and Varga, A., Digital Filters, Wiley, 1978"

CASES = {
    "supra": (f"⟦{GENE}⟧. See Okafor et al., supra.", [[GENE, "Okafor et al., supra"]]),
    "op. cit.": (f"⟦{BOOK}⟧. See Okafor, op. cit., p. 4.", [[BOOK, "Okafor, op. cit., p. 4"]]),
    "ibid.": (f"⟦{CELL}⟧ and ⟦{GENE}⟧. It is slow. Ibid. at 36.", [[GENE, "Ibid. at 36"]]),
    "ibid. after a short form": (
        f"⟦{GENE}⟧, ⟦{BOOK}⟧. Okafor et al., supra. So too ibid.",
        [[GENE, "Okafor et al., supra", "ibid."]],
    ),
    "ibid. for the same journal": (f"⟦{GENE}⟧; ibid., 14, 99.", []),
    "the name again": (f"⟦{GENE}⟧. Okafor et al. used yeast.", [[GENE, "Okafor et al."]]),
    "a list of references": (
        f"It binds (⟦Okafor et al., 1995⟧).\n\n⟦{GENE}⟧\n\n⟦{CELL}⟧",
        [["Okafor et al., 1995", CELL]],
    ),
    "two works by one author": (f"⟦{GENE}⟧; ⟦{CELL}⟧. Okafor et al., supra. Okafor et al. agree.", []),
    "a year tells them apart": (
        f"⟦{GENE}⟧; ⟦{CELL}⟧. Okafor et al. (1990), supra.",
        [[GENE, "Okafor et al. (1990), supra"]],
    ),
    "two works in one year": (f"⟦{GENE}⟧; ⟦Okafor et al., Cell 60:1-9 (1990)⟧; ⟦Okafor et al., 1990⟧.", []),
    "another year": (f"⟦{GENE}⟧. Later (⟦Okafor et al., 1999⟧) it failed. Okafor et al., supra.", []),
    "second authors tell them apart": (
        f"⟦{BOOK}⟧; ⟦{OTHER_BOOK}⟧. Okafor & Varga, supra, and Okafor & Lind, supra, at 9-14.",
        [[BOOK, "Okafor & Lind, supra, at 9-14"], [OTHER_BOOK, "Okafor & Varga, supra"]],
    ),
    "two authors are not et al.": (f"⟦{BOOK}⟧. Okafor et al., supra.", []),
    "supra does not point ahead": (f"Okafor et al., supra. ⟦{GENE}⟧.", []),
    "one work cited twice": (
        f"⟦{GENE}⟧; ⟦Okafor et al. (1990) Gene 12:34⟧. Okafor et al., supra.",
        [[GENE, "Okafor et al. (1990) Gene 12:34", "Okafor et al., supra"]],
    ),
    "an inventor of the same name": (
        f"⟦{GENE}⟧.\n\n⟪US 5,123,456⟫ to Okafor et al. has a pump. Okafor et al. add oil.",
        [],
    ),
    "a patent's nickname": (
        "⟪U.S. Pat. No. 5,123,796⟫ and ⟪US 4,000,111⟫ differ. The '796 patent has a pump.",
        [["U.S. Pat. No. 5,123,796", "'796 patent"]],
    ),
    "a nickname for two patents": ("⟪US 5,123,796⟫ and ⟪US 4,000,796⟫ differ. The '796 patent has a pump.", []),
    "two spellings of a patent": (
        "⟪U.S. Pat. No. 7,111,222⟫, ⟪US 7,111,223⟫ and ⟪US07111222B2⟫. The '222 patent leaks.",
        [["U.S. Pat. No. 7,111,222", "US07111222B2", "'222 patent"]],
    ),
    "two spellings of a work": (
        f"⟦{GENE}⟧; ⟦{CELL}⟧; ⟦Gene, vol. 12, p. 34, 1990⟧.",
        [[GENE, "Gene, vol. 12, p. 34, 1990"]],
    ),
    "a name and year, repeated": ("(⟦Lind, 1999⟧) (⟦Lind, 1998⟧) (⟦Lind (1999)⟧)", [["Lind, 1999", "Lind (1999)"]]),
    "a patent within a list": ("⟪U.S. Pat. Nos. 5,123,796 and 4,000,111⟫; ⟪US 4,000,111⟫.", []),
    "id.": (f"⟦{GENE}⟧. It is slow. Id. at 36. It is dear (id.).", [[GENE, "Id. at 36", "id."]]),
    "id. for a patent": (
        "⟪EP 0 111 222⟫ has a pump. Id. at col. 2, lines 5-9.",
        [["EP 0 111 222", "Id. at col. 2, lines 5-9"]],
    ),
    "id. that is no citation": (f"⟦{GENE}⟧ has Seq. Id. No. 4 and formula Id. It has a user id.", []),
    "ibid. past a work that another cites": (
        f"⟦{BOOK}⟧ (quoting ⟦{GENE}⟧; ⟦{CELL}⟧). It hums. Ibid., p. 7.",
        [[BOOK, "Ibid., p. 7"]],
    ),
    "ibid. after a source with no span": (f"⟦{GENE}⟧. The maker's brochure says less. Ibid., p. 2.", []),
    "nicknames into one list": ("⟪U.S. Pat. Nos. 5,123,796 and 4,000,111⟫: the '796 patent, the '111 patent.", []),
}


@pytest.mark.parametrize(("marked", "expected"), CASES.values(), ids=CASES)
def test_a_short_form_is_linked_only_if_unambiguous(parse_marked, marked, expected):
    text, spans = parse_marked(marked)
    suggestions = link_citations(text, [Suggestion(span, 0.9) for span in spans], CITATION_SPEC.layers)
    assert [[text[span.start : span.end] for span in chain.spans] for chain in suggestions.chains] == expected
    assert {span for chain in suggestions.chains for span in chain.spans} <= set(suggestions.annotations.spans)


def test_a_bare_name_is_a_citation_only_in_a_chain(parse_marked):
    text, spans = parse_marked(f"⟦{GENE}⟧. Okafor et al. used yeast, and Lind et al. did not.")
    tagged = [Suggestion(span, 0.9) for span in spans]
    assert len(link_citations(text, tagged, CITATION_SPEC.layers).spans) == 2
    assert link_citations(text, tagged, frozenset({Layer.CITATIONS})).spans == tuple(tagged)


def test_an_id_that_points_to_a_patent_is_a_patent_citation(parse_marked):
    text, spans = parse_marked("⟪EP 0 111 222⟫ has a pump. Id. at claim 2.")
    suggestions = link_citations(text, [Suggestion(span, 0.9) for span in spans], frozenset({Layer.PATENT_CITATIONS}))
    assert [span.extract_text(text) for span in suggestions.annotations.spans] == ["EP 0 111 222", "Id. at claim 2"]


def test_the_shipped_model_makes_chains(pretrained):
    text = f"The gene was cloned ({GENE}). It was expressed as in Okafor et al., supra."
    (chain,) = pretrained.suggest(text, CITATION_SPEC.layers).chains
    assert [text[span.start : span.end] for span in chain.spans] == [GENE, "Okafor et al., supra"]


@pytest.mark.parametrize(
    ("citation", "authors", "et_al"),
    [
        (GENE, ["okafor"], True),
        (BOOK, ["okafor", "lind"], False),
        (OTHER_BOOK, ["okafor", "varga"], False),
        ("Okafor, Biol. Reprod. 23:243 (1980)", ["okafor"], False),
        ("Ruiz M, Adler KL, Cho S. Iron uptake. Nature 1:2 (2004)", ["ruiz", "adler", "cho"], False),
        ("Helen Marsh et al., A Compact Recognizer, 1997", ["marsh"], True),
        ("Hearing in Noise by T. R. Halvorsen appearing in Nature, 1992", ["halvorsen"], False),
        ('"Pitch Tracking" by Anna Berg and Li Cho, Speech Communication, 1993', ["berg", "cho"], False),
        ("van der Berg, A. et al. (2001) Gene 1:2", ["van der berg"], True),
        ("MARSH, H. , and OSEI, R. (2001). Lipid discs. Cell 3, 4-9", ["marsh", "osei"], False),
    ],
)
def test_parses_the_authors(citation, authors, et_al):
    byline = parse_byline(citation)
    assert list(byline.authors) == authors
    assert byline.et_al is et_al
