import pytest

from brat_assist.review.type_guess import contains_patent_number, guess_span_type


@pytest.mark.parametrize(
    ("text", "expected_type"),
    [
        ("U.S. Pat. Nos. 5,812,407 and 6,233,118", "PatentCitation"),
        ("EP-A-1 204 963", "PatentCitation"),
        ("WO2004/012345", "PatentCitation"),
        ("Japanese Patent Application 2001-123456", "PatentCitation"),
        ("6,233,118", "PatentCitation"),
        ("Varga et al., supra", "Citation"),
        ("Nature 12:34", "Citation"),
        ("Imura, Proc. Natl. Acad. Sci. USA 88, 1234-1240 (1991)", "Citation"),
        ("the patent", "Mention"),
        ("we", "Mention"),
    ],
)
def test_the_span_type_is_guessed_from_the_selected_text(text, expected_type):
    assert guess_span_type(text, allow_mentions=True) == expected_type
    assert not contains_patent_number(text) or expected_type == "PatentCitation"
