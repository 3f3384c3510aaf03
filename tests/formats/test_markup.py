"""Formulas, HTML and LaTeX keep their meaning on one line."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from brat_assist.formats.markup.aps_codes import decode_aps_codes
from brat_assist.formats.markup.latex import decode_latex
from brat_assist.formats.markup.mathml import format_mathml
from brat_assist.formats.markup.whitespace import collapse_whitespace
from samples import make_uspto_xml

SUM = "<mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow>"
X, N, TWO = "<mi>x</mi>", "<mi>n</mi>", "<mn>2</mn>"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup><i>n</i></sup>, <b>10</b><sup> −3</sup>, 10<i><sup>6</sup></i>cells", "10^n, 10^−3, 10^6 cells"),
        (
            "x<sup>2</sup>, (a+b)<sup>2</sup>, e<sup>x+1</sup>, e<sup>x<sup>2</sup></sup>",
            "x^2, (a+b)^2, e^(x+1), e^(x^2)",
        ),
        ("10<sub>2</sub>, log<sub>2</sub>8, x<sub>n+1</sub>, x<sub>i</sub><sup>2</sup>", "10_2, log2 8, x_(n+1), xi^2"),
        (
            "R<sup>1</sup>, C<sub>1-4</sub>alkyl, Na<sup>+</sup>, 2<sup>nd</sup>, <sup>3</sup>H",
            "R1, C1-4alkyl, Na+, 2nd, 3H",
        ),
        ("&agr;&OHgr;&eegr;&sfgr; &Dgr;T", "αΩης ΔT"),
        (f"<math><msqrt>{TWO}</msqrt><mo>=</mo><msqrt>{SUM}</msqrt></math>", "√2 = √(a + b)"),
        (f"<math><mroot>{X}<mn>3</mn></mroot><mo>=</mo><mroot>{SUM}{N}</mroot></math>", "∛x = (a + b)^(1/n)"),
        (f"<math><mfrac>{SUM}<mrow>{TWO}{X}</mrow></mfrac></math>", "(a + b) / (2 x)"),
        (f"<math><mfrac>{N}{TWO}</mfrac>{X}</math>", "(n / 2) x"),
        (f"<math><msup><mn>10</mn>{N}</msup><msup>{SUM}{SUM}</msup></math>", "10^n (a + b)^(a + b)"),
        ("<math><mmultiscripts><mi>He</mi><mprescripts/><none/><mn>3</mn></mmultiscripts></math>", "^3He"),
        (f"<math><munderover><mo>∑</mo>{SUM}{N}</munderover><mover>{X}<mo>¯</mo></mover></math>", "∑_(a + b)^n x̄"),
        (f"<math><mfenced>{X}{N}</mfenced></math>", "(x, n)"),
        (f'<math><mfenced><mfrac linethickness="0">{N}{TWO}</mfrac></mfenced></math>', "(n; 2)"),
        ("<math><semantics><mi>α</mi><annotation>\\alpha</annotation></semantics></math>", "α"),
    ],
)
def test_a_formula_keeps_its_meaning(read_content, markup, text):
    (record,) = read_content(make_uspto_xml(description=f"<p>{markup}</p>"))
    assert record.sections[-1].text == f"BACKGROUND\n\n{text}\n\n"


def build_compound_terms(terms):
    def combine_terms(operator, left, right):
        (left_xml, left_value), (right_xml, right_value) = left, right
        return {
            "+": (f"<mrow>{left_xml}<mo>+</mo>{right_xml}</mrow>", left_value + right_value),
            "/": (f"<mfrac>{left_xml}{right_xml}</mfrac>", left_value / right_value),
            "^": (f"<msup>{left_xml}<mn>2</mn></msup>", left_value**2),
            "e": (
                f"<msup><mn>1.5</mn><mfrac>{left_xml}<mrow>{left_xml}<mo>+</mo>{right_xml}</mrow></mfrac></msup>",
                1.5 ** (left_value / (left_value + right_value)),
            ),
        }[operator]

    return st.builds(combine_terms, st.sampled_from("+/^e"), terms, terms)


@given(st.recursive(st.integers(2, 9).map(lambda n: (f"<mn>{n}</mn>", n)), build_compound_terms, max_leaves=8))
def test_formatted_mathml_evaluates_to_the_same_value(term):
    markup, value = term
    assert eval(format_mathml(etree.fromstring(markup)).replace("^", "**")) == pytest.approx(value)


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("<p>One <i>mouse</i>.</p><p>CO<inf>2</inf> at 10<sup>3</sup>.</p>", "One mouse.\n\nCO2 at 10^3."),
        ("<jats:title>Aim</jats:title><jats:p>p &lt; 0.05, a<b, R&D.</jats:p>", "Aim\n\np < 0.05, a<b, R&D."),
        ("<b>One</b> <mask>.\n\nTwo.<br>Three.<br/><br/>Four.", "One <mask>.\n\nTwo. Three.\n\nFour."),
        (
            "<mml:math><mml:mmultiscripts><mml:mi>C</mml:mi><mml:mprescripts/><mml:none/><mml:mn>14</mml:mn></mml:mmultiscripts></mml:math>",
            "^14C",
        ),
        ("&#945; &amp; &beta;, a?b&para=1", "α & β, a?b&para=1"),
        ("If a<b and c>d, then <p> and <e1>x</e1> stay.", "If a<b and c>d, then <p> and <e1>x</e1> stay."),
    ],
)
def test_html_in_a_field_is_converted_and_tag_like_text_is_preserved(read_content, field, text):
    (record,) = read_content(json.dumps({"text": field}))
    assert record.text == f"{text}\n\n"


@given(
    st.lists(
        st.sampled_from(
            ["<p>", "</p>", "<sup>", "</sup>", "<math>", "<style>", "</html>", "<", "&#1;", "&", "\x01", "word"]
        )
    )
)
def test_broken_html_loses_no_word(read_content, pieces):
    (record,) = read_content(json.dumps({"text": "<b>First</b>" + " ".join(pieces)}))
    assert record.text.count("word") == pieces.count("word")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"{\"U}ber \'{e} \c{c} {\ss} {DNA} \textit{in vivo}", "Über é ç ß DNA in vivo"),
        (r"50% or 5\% of R\&D, 1--2, ~5~nm", "50% or 5% of R&D, 1–2, ~5\xa0nm"),
        (r"$\alpha$ and $x^{2}$, \unknown{word} \frac{a}{b}", r"α and $x^{2}$, \unknown{word} \frac{a}{b}"),
    ],
)
def test_latex_is_decoded(source, text):
    assert decode_latex(source) == text


def test_latex_symbols_of_reference_managers_are_decoded():
    source = r"p{\textless}0.05, n \ensuremath{>} 2, {\textalpha}\ensuremath{\beta}, N{\textperiodcentered}m"
    assert decode_latex(source) == "p<0.05, n > 2, αβ, N·m"


def test_aps_codes_are_decoded():
    source = "H.sub.2 SO.sub.4, 2.times.10.sup.-3 (CH.sub.2 ).sub.n, CO.sub.2 is .ltoreq.1.+-.0.5 .ANG., V.sub..alpha.."
    assert decode_aps_codes(source) == "H2SO4, 2×10^-3 (CH2)n, CO2 is ≤1±0.5 Å, Vα."


@given(st.text(st.sampled_from("ab \n\t\xa0\u2003\u3000\x85é")))
def test_collapse_whitespace_equals_split_and_join(text):
    assert collapse_whitespace(text) == " ".join(text.split())
