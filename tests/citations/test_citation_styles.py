"""The spans that the pretrained model finds in each style of citation. Add one row for each bug report."""

import pytest

from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.standoff.layers import CITATION, Layer

SPAN_LAYERS = frozenset({Layer.CITATIONS, Layer.PATENT_CITATIONS})

BIOLOGY = [
    "The enzyme was purified as before (⟦Okafor et al., J. Biol. Chem. 271:1123-1130 (1996)⟧) and frozen.",
    "See ⟦Lind and Varga (1989) Nucleic Acids Res. 17:201-209⟧; and ⟦Tamura et al. (1991) Gene 98:15-22⟧.",
    "Two groups saw the effect (⟦Ferreira et al., 2003⟧; ⟦Novak and Brandt, 2005⟧).",
    "The receptor is known (⟦Cell 71: 412, 1992⟧, ⟦Nature 355: 87, 1992⟧) to bind the ligand.",
    "Buffers follow ⟦Marsh et al., Working with Proteins: A Laboratory Manual, 2nd ed., "
    "Academic Press, New York (1994)⟧.",
    "⟦Halvorsen, T. K., Mbeki, R., and Osei, A. (2001). Folding of a small channel protein in lipid discs. "
    "J Mol Biol 305, 77-91⟧.",
    "12. ⟦Ruiz M, Adler KL, Cho S. Iron uptake in marine algae. Plant Physiol. 2004;134(2):55-63⟧. "
    "13. ⟦Berg H, Nilsen P. Light and growth in kelp. Nature. 2006;440:101-4⟧.",
    "Die Umsetzung ist in ⟦K. Brandt, Angew. Chem. 98 (1986), Seiten 211-219⟧ beschrieben.",
    "Ce test est décrit par ⟦Morel et al., Eur. J. Pharmacol., 1993, 231, 45-52⟧.",
]
ENGINEERING = [
    'One such coder is described in ⟦P. Okafor and M. Lind, "Low Delay Coding of Wideband Speech," Proc. ICASSP, '
    "pp. 213-216, 1994⟧, which is incorporated herein by reference.",
    "The scheduler follows ⟦A. Varga et al., “Fair Queues for Shared Links,” IEEE/ACM Transactions on Networking, "
    "vol. 7, no. 2, pp. 101-113, April 1999⟧. It needs no timer.",
    "Such methods are set out by ⟦Helen Marsh et al., A Compact Recognizer for Telephone Digits, Proceedings of the "
    "Speech Interfaces Workshop, Mar. 3-5, 1997, pages 41-46⟧.",
    "We use lattice filters (⟦Tamura, K. and Novak, J. P., Principles of Adaptive Filters, Prentice Hall, 1991⟧).",
    'See ⟦R. Osei, "Caching for Small Devices," in Proceedings of the 12th ACM Symposium on Operating Systems '
    "Principles, 2003, pp. 55-68⟧.",
]
INFORMAL = [
    "The model is explained in the article ⟦Hearing in Noise by T. R. Halvorsen appearing in the IEEE Signal "
    "Processing Magazine, March 1992, page 14⟧.",
    'This is discussed in a paper entitled ⟦"Pitch Tracking Made Simple" by Anna Berg, published in Speech '
    "Communication, Vol. 12, pp. 33-40, 1993⟧.",
    "A survey is given in ⟦“Routing in Sparse Networks,” by L. Ferreira and D. Cho, Computer Networks, vol. 31, "
    "pp. 5-19 (1999)⟧.",
    "The front end is that of ⟦“Compact Features for Recognizing Speech Over Slow and Noisy Networks,” by G. Osei "
    "et al., Proc. ICASSP, Vol. 2, pp. 311-314, 1997⟧, which is incorporated herein by reference.",
    "More can be found in the book ⟦Digital Control of Motors by Peter Adler, published by McGraw-Hill, 1988⟧.",
]
SHORT = [
    "Compare the aforementioned ⟪U.S. Patent No. 5,123,456⟫, ⟦Okafor & Lind, supra⟧, and ⟦Okafor & Varga, supra, "
    "at 12-40⟧.",
    "The cells were grown as usual (⟦Marsh et al., supra⟧).",
    "The kinase is active (⟦Cho et al. supra⟧, ⟦Berg et al. Cancer Research 50:101-109 (1990)⟧).",
    "The assay is that of ⟦van der Berg (supra)⟧, with more salt.",
    "The loop is unstable, see ⟦Tamura, op. cit., p. 88⟧.",
    "The yield was low (⟦Novak et al., ibid.⟧).",
    "The second proof is shorter. ⟦Ibid., p. 12⟧.",
]
PATENTS = [
    "A valve is shown in ⟪U.S. Pat. No. 4,765,432⟫ to Okafor et al., issued Mar. 3, 1988.",
    "Such pumps are known from ⟪EP-A-0 456 789⟫ and ⟪WO 97/12345⟫.",
    "Aus der ⟪DE 198 12 345 A1⟫ ist eine Klemme bekannt.",
    "This application claims the benefit of ⟪U.S. Provisional Application No. 60/123,456⟫, filed May 2, 2001.",
    "See ⟪U.S. Patent Application Publication Nos. 2003/0111222; 2005/0033444; and 2006/0155666⟫.",
    "Labels are taught in ⟪U.S. Pat. Nos. 3,111,222; 3,333,444; and 4,555,666⟫.",
    "See ⟦Lind et al., Science 250:11-14 (1990)⟧ and ⟪U.S. Pat. No. 5,222,333⟫.",
]
OTHER_FIELDS = [
    'Paging follows ⟦3GPP TS 36.304, "Procedures in idle mode", V11.2.0, December 2012⟧.',
    "The header is defined in ⟦RFC 2460⟧.",
    "See ⟦IEEE Std 802.3-2012, “Standard for Ethernet”, August 2012⟧.",
    "We train as in ⟦R. Osei and A. Cho, “Small Caches for Large Models,” arXiv:1901.01234, 2019⟧.",
    "See ⟦Berg H, Nilsen P. Light and growth in kelp. Sci Rep. 2016;6:20111. doi:10.1038/srep20111⟧.",
    "The clip of ⟪USD545678S1⟫ is flat, unlike that of ⟪US RE38,111 E⟫.",
    "The pear is claimed in ⟪U.S. Plant Pat. No. 12,345⟫.",
    "See A. Lind, B. Cho, Apparatus for Sorting Letters, ⟪U.S. Pat. No. 4,111,222⟫ (3 May 1988).",
    f"Pumps are shown in ⟪U.S. Pat. Nos. {'; '.join(f'{4_100_003 + 70_001 * n:,}' for n in range(40))}⟫.",
]
TYPESET = [
    "The film is shown in ⟪ＵＳ２０１０／０１２３４５６Ａ１⟫.",
    "该阀门公开于⟪CN104111222B⟫中。",
    "It was purified as in ⟦Okafor et al., J. Biol.\n\nChem. 271:1123-1130 (1996)⟧, and frozen.",
    "It was purified as in ⟦Lind and\n\n- 12 -\n\nVarga, Gene 98:15-22 (1991)⟧.",
    "Valves are shown in ⟪U.S. Pat. Nos. 4,111,222,\n\n4,333,444 and 4,555,666⟫.",
    "Further Reading\n\n⟦Lind and Varga, Gene 98:15-22 (1991)⟧",
]
NO_CITATIONS = [
    "The resin came from Fjord Chemicals, 4 Mill Lane, Irvine, CA 92618, and from Newark, DE 19711.",
    "The genes have the GenBank accession numbers KR654321, FR654322 and JP654323.",
    "Rats received SU 11248 or RU 28362.",
    "Hardness was measured according to GB/T 2411-2008.",
    "The plates were coated as in General Methods, supra, and under Assay Conditions, supra.",
    "Useful clones are Tmk4 (1987), Abr2 (2004), PLX-1999, Hs.2011 and Rgs7 (1893).",
    'The panel has keys such as "Start", "Stop", "Volume Up", "Volume Down", "Next Page" etc.',
    "The menu offers “Play”, “Chapter 2”, “Volume 3”, “Press Here” and “Exit”.",
    "As shown in FIG. 20, the housing 2002 holds a spring 2004 and two pins 2006, 2008.",
    "The tubes were spun at 2000 rpm for 10 min, as described supra.",
    "Suitable dyes are\n\nSolvent Green 3, C.I.-No. 61,565;\n\nPigment Red 5, C.I.-No. 12,490.",
    "Sales doubled between 1995 and 2001.",
    "Example 4, supra, gives the details.",
    "atggccaagt tgaccagtgc cgttccggtg 1980 ctcaccgcgc gcgacgtcgc cggagcggtc 2040",
]


@pytest.mark.parametrize(
    "marked", [*BIOLOGY, *ENGINEERING, *INFORMAL, *SHORT, *PATENTS, *OTHER_FIELDS, *TYPESET, *NO_CITATIONS]
)
def test_finds_exactly_the_marked_spans(pretrained, parse_marked, marked):
    text, expected = parse_marked(marked)
    predicted = pretrained.suggest(text, SPAN_LAYERS).annotations.spans
    assert [(text[span.start : span.end], span.type) for span in predicted] == [
        (text[span.start : span.end], span.type) for span in expected
    ]


@pytest.mark.parametrize(
    "number",
    ["U.S. Pat. No. 5,123,456", "US 5123456", "WO 98/12345", "EP 0 456 789", "PCT/US99/12345", "JP-A-11-123456"],
)
@pytest.mark.parametrize(
    "sentence",
    [
        "See Okafor et al., {}, J. Biol. Chem. 271:1123-1130 (1996).",
        'It is described in P. Lind, "A Better Valve," {}, pp. 3-9, 1994.',
        "Varga et al. (1990) {}, supra.",
    ],
)
def test_a_patent_number_is_never_inside_a_citation(pretrained, sentence, number):
    text = sentence.format(number)
    suggestions = pretrained.suggest(text, CITATION_SPEC.layers).spans
    citations = [
        span
        for suggestion in suggestions
        for span in (suggestion.span, *suggestion.alternatives)
        if span.type == CITATION
    ]
    assert suggestions
    assert not [span for span in citations if number in text[span.start : span.end]]
