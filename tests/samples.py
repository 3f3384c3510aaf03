"""Small input files in each format, written for these tests."""

import json

CITED = "Varga et al., J. Immunol. Methods 88:211-219 (1986)"


def make_uspto_xml(number="09000001", description=f"<p>A latch is known ({CITED}).</p>", tag="us-patent-grant"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE {tag} SYSTEM "{tag}-v45.dtd" [ ]>
<{tag} lang="EN">
<us-bibliographic-data-grant>
<publication-reference><document-id>
<country>US</country><doc-number>{number}</doc-number><kind>B2</kind><date>20150407</date>
</document-id></publication-reference>
<invention-title>Door <i>latch</i></invention-title>
</us-bibliographic-data-grant>
<abstract><p>A latch has a
lever.</p></abstract>
<description><?BRFSUM end="lead"?><heading>BACKGROUND</heading>{description}</description>
<claims><claim num="00001"><claim-text>1. A latch with:<claim-text>a lever;</claim-text><claim-text>a
spring.</claim-text></claim-text></claim></claims>
</{tag}>
"""


SEQUENCES = '<?xml version="1.0"?>\n<sequence-cwu id="S1"><s400>gattaca</s400></sequence-cwu>\n'

EPO = """<!-- made for a test -->
<ep-patent-document lang="de" country="EP" doc-number="1000001" kind="B1" date-publ="20090101">
<SDOBI><B540><B541>en</B541><B542>Latch</B542><B541>de</B541><B542>Türriegel</B542></B540></SDOBI>
<description lang="de"><heading><Erstes Beispiel</heading><p>Ein<!-- page 2 --> Hebel & eine Feder.</p></description>
<claims lang="de"><claim num="0001"><claim-text>Riegel mit Hebel.</claim-text></claim></claims>
<claims lang="en"><claim num="0001"><claim-text>Latch with lever.</claim-text></claim></claims>
</ep-patent-document>"""

PUBMED = """<?xml version="1.0" ?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">
<PubmedArticleSet>
<PubmedArticle><MedlineCitation><PMID>11</PMID><Article>
<Journal><JournalIssue><PubDate><Year>2001</Year><Month>May</Month></PubDate></JournalIssue></Journal>
<ArticleTitle>Sleep in <i>Mus</i>.</ArticleTitle>
<Abstract><AbstractText Label="AIM">We ask.</AbstractText><AbstractText Label="RESULT">They sleep.</AbstractText>
<CopyrightInformation>Not part of it.</CopyrightInformation></Abstract>
</Article></MedlineCitation></PubmedArticle>
<PubmedArticle><MedlineCitation><PMID>12</PMID><Article><ArticleTitle>A letter.</ArticleTitle></Article>
</MedlineCitation></PubmedArticle>
</PubmedArticleSet>"""

ROWS = [
    {"id": "0704.1", "title": "Über spins", "abstract": 'We study "spins",\nand half-\nspins; twice.'},
    {"id": "0704.2", "title": "Gaps", "abstract": "The gap closes."},
]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
CSV = "id,title,abstract\n"
CSV += '0704.1,Über spins,"We study ""spins"",\nand half-\nspins; twice."\n0704.2,Gaps,The gap closes.\n'


def make_filler(paragraphs):
    """Return as many XML paragraphs without citations as `paragraphs` specifies."""
    return "".join(
        f"<p>Paragraph {index} tells of the lever. {'It turns again. ' * 30}</p>" for index in range(paragraphs)
    )


# The expected sections of APS, PATDOC, SGML, PAP and EPO_TEXT, which hold the same patent.
LATCH = [
    ("abstract", "Door latch\n\nA latch has a 5 μm lever.\n\n"),
    ("claims", "1. A latch with: a lever; a spring.\n\n2. The latch of claim 1.\n\n"),
    ("description", "BACKGROUND\n\nA real-time latch holds 10^6 N in H2O at 5° C.\n\n"),
]

APS = """HHHHHT APS1          ISSUE - 800101
PATN
WKU  041000017
TTL  Door latch
ISD  19800101
INVT
NAM  Lind; Ada
UREF
PNO  2000001
ISD  19350100
OREF
PAL  Ode, Locks 4:1 (1970).
ABST
PAL  A latch has a 5 .mu.m
      lever.
BSUM
PAC  BACKGROUND
PAR  A real-
      time latch holds 10.sup.6 N in H.sub.2 O at 5.degree. C. ##STR1##
CLMS
STM  I claim:
NUM  1.
PAR  1. A latch with:
PA1  a lever;
PA1  a spring.
NUM  2.
PAR  The latch of claim 1.
"""

PATDOC = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE PATDOC SYSTEM "ST32-US-Grant-025xml.dtd" [ ]>
<PATDOC DTD="2.5"><SDOBI><B100><B110><DNUM><PDAT>06400001</PDAT></DNUM></B110><B130><PDAT>B1</PDAT></B130>
<B140><DATE><PDAT>20020604</PDAT></DATE></B140></B100>
<B500><B540><STEXT><PDAT>Door latch</PDAT></STEXT></B540><B560><PDAT>Ode, 1970</PDAT><CITED-BY-OTHER/></B560></B500>
</SDOBI><SDOAB><BTEXT><PARA><PTEXT><PDAT>A latch has a 5 &mgr;m lever.</PDAT></PTEXT></PARA></BTEXT></SDOAB>
<SDODE><H><STEXT><PDAT>BACKGROUND</PDAT></STEXT></H><PARA><PTEXT><PDAT>A real-time latch holds 10</PDAT><HIL><SP><PDAT>6
</PDAT></SP></HIL><PDAT>N in H</PDAT><HIL><SB><PDAT>2</PDAT></SB></HIL><PDAT>O at 5&deg; C.</PDAT><EMI ID="E1"/></PTEXT>
</PARA></SDODE><SDOCL><H><STEXT><PDAT>I claim:</PDAT></STEXT></H><CL>
<CLM><PARA><PTEXT><PDAT>1. A latch with:</PDAT></PTEXT></PARA><CLMSTEP><PTEXT><PDAT>a lever;</PDAT></PTEXT></CLMSTEP>
<CLMSTEP><PTEXT><PDAT>a spring.</PDAT></PTEXT></CLMSTEP></CLM>
<CLM><PARA><PTEXT><PDAT>2. The latch of </PDAT><CLREF><PDAT>claim 1</PDAT></CLREF><PDAT>.</PDAT></PTEXT></PARA></CLM>
</CL></SDOCL></PATDOC>
"""
SGML = PATDOC.partition("\n")[2].replace("/>", ">")

PAP = """<?xml version="1.0" encoding="UTF-8"?>
<patent-application-publication><subdoc-bibliographic-information><document-id><doc-number>20020000001</doc-number>
<kind-code>A1</kind-code><document-date>20020103</document-date></document-id>
<technical-information><title-of-invention>Door latch</title-of-invention></technical-information>
</subdoc-bibliographic-information>
<subdoc-abstract><heading>Abstract</heading><paragraph>A latch has a 5 &mgr;m lever.</paragraph></subdoc-abstract>
<subdoc-description><section><heading>BACKGROUND</heading><paragraph><number>&lsqb;0001&rsqb;</number> A real-time latch
holds 10<highlight><superscript>6 </superscript></highlight>N in H<highlight><subscript>2</subscript></highlight>O at
5&deg; C.</paragraph></section></subdoc-description>
<subdoc-claims><heading>I claim:</heading><claim><claim-text><highlight><bold>1</bold></highlight>.A latch with:
<claim-text>a lever;</claim-text><claim-text>a spring.</claim-text></claim-text></claim>
<claim><claim-text>2. The latch of claim 1.</claim-text></claim></subdoc-claims></patent-application-publication>
"""

EPO_TEXT = "".join(
    f"EP\t0500001\tA1\t1992-08-26\t{line}\n"
    for line in (
        "de\tTITLE\tTürriegel",
        "en\tTITLE\tDoor latch",
        "en\tABSTR\t<p>A latch has a 5 μm lever.</p>",
        "en\tDESCR\t<heading>BACKGROUND</heading>"
        "<p>A real-time latch holds 10<sup>6</sup> N in H<sub>2</sub>O at 5° C.</p>",
        'en\tCLAIM\t<claim num="0001"><claim-text>A latch with:<br/>a lever;<br/>a spring.</claim-text></claim>'
        '<claim num="0002"><claim-text>The latch of claim 1.</claim-text></claim>',
        "en\tPDFEP\thttps://example.org/pdf?cc=EP&pn=0500001",
    )
)

JATS = """<!DOCTYPE article PUBLIC "-//NLM//DTD JATS//EN" "JATS.dtd">
<article xmlns:mml="http://www.w3.org/1998/Math/MathML"><front><article-meta>
<article-id pub-id-type="pmc">77</article-id><title-group><article-title>Sleep in <italic>Mus</italic></article-title>
</title-group><aff>A laboratory</aff><pub-date><year>2019</year></pub-date>
<pub-date><day>3</day><month>5</month><year>2019</year></pub-date>
<abstract><p>They sleep.</p></abstract><abstract abstract-type="teaser"><p>Zzz.</p></abstract></article-meta></front>
<body><sec><label>1.</label><title>Aim</title><p>As shown<sup><xref>1</xref>,<xref>2</xref></sup>, it is
<inline-formula><alternatives><tex-math>\\sqrt{2}</tex-math><mml:math><mml:msqrt><mml:mn>2</mml:mn></mml:msqrt></mml:math>
</alternatives></inline-formula> h.</p><fig><object-id>10.1/f</object-id><caption><p>A mouse.</p></caption></fig></sec>
</body><back><ref-list><ref>Ode, 1970</ref></ref-list></back></article>
"""

# The two abstracts of ROWS, as bibliographic databases export them.
RIS = """TY  - JOUR
TI  - Über spins
AD  - A laboratory,
  in a town
AB  - We study "spins",
and half-spins; twice.
DO  - 0704.1
ER  -

TY  - JOUR
T1  - Gaps
N2  - The gap closes.
AN  - 0704.2
ER  -
"""
WEB_OF_SCIENCE = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
TI Über
   spins
AB We study "spins", and half-spins; twice.
CR Ode A, 1970, LOCKS, V4, P1
   Lind A, 1980, LOCKS, V5, P2
DI 0704.1
ER

PT J
TI Gaps
AB The gap closes.
UT 0704.2
ER

EF
"""
WEB_OF_SCIENCE_TABLE = (
    "PT\tTI\tID\tAB\tDI\tUT\n"
    'J\tÜber spins\tSPIN\tWe study "spins", and half-spins; twice.\t0704.1\tWOS:1\t\n'
    "J\tGaps\tGAP\tThe gap closes.\t\t0704.2\t\n"
)
BIBTEX = """% Encoding: UTF-8
@string{gaps = "Gaps"}
@Article{0704.1,
  Title = {{\\"U}ber \\emph{spins}},
  keywords = {a}, keywords = {b},
  abstract = {We study "spins",
    and {half}-spins; twice.},
}
@comment{None of it.}
@misc{0704.2, title = gaps, abstract = "The gap " # {closes.}}
"""
MEDLINE = """
PMID- 11
OWN - NLM
DP  - 2001 May
TI  - Sleep in
      Mus.
AB  - AIM: We ask. RESULT: They
      sleep.
AD  - A laboratory.

PMID- 12
TI  - A letter.
"""
