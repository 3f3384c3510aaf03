import re
from dataclasses import replace

import pytest

from brat_assist.citations.suggester import CitationSuggester
from brat_assist.learning.screening import screen_documents
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, Layer
from brat_assist.standoff.suggestions import Suggestion, Suggestions

LAYERS = frozenset({Layer.CITATIONS, Layer.PATENT_CITATIONS})
TEXT = (
    "It is known (Okafor et al., Cell 12:100, 1994) that cells grow (Varga et al., Nature 301:5, 1983) in the broth "
    "of U.S. Pat. No. 4,765,432. Others use U.S. Pat. No. 5,111,222. They also divide, as in Okafor et al., supra, "
    "and in Varga et al., supra, but slowly."
)


def find_spans(pattern, type, text=TEXT):
    return [Span(*match.span(), type) for match in re.finditer(pattern, text)]


CITATIONS = find_spans(r"(?<=\().*?(?=\))", CITATION)
PATENTS = find_spans(r"U\.S\. Pat\. No\. [\d,]+", PATENT_CITATION)
SHORT_FORMS = find_spans(r"\w+ et al\., supra", CITATION)
CORRECT = CITATIONS + PATENTS + SHORT_FORMS


def list_screened_out(*labellings, suggested=CORRECT, probability=0.95, text=TEXT):
    """Screen one document for each of `labellings`, and return the indexes of those that fail."""
    documents = [
        GoldDocument(str(index), text, DocumentAnnotations(tuple(sorted(spans))), LAYERS)
        for index, spans in enumerate(labellings)
    ]
    suggestions = Suggestions(tuple(Suggestion(span, probability) for span in sorted(suggested)))
    reasons = screen_documents(
        documents, {document.name: suggestions for document in documents}, CitationSuggester.labelling
    )
    return sorted(map(int, reasons))


def shift_spans(spans, start_shift, end_shift):
    return [replace(span, start=span.start + start_shift, end=span.end + end_shift) for span in spans]


@pytest.mark.parametrize(
    "corrupt",
    [
        shift_spans(CORRECT, 3, 3),
        shift_spans(CORRECT, -1, -1),
        find_spans(r"et al\., [^)]*\d\) \w+", CITATION) + PATENTS,
        PATENTS,
        [],
    ],
    ids=["shifted by 3", "shifted by 1", "shifted by a word", "no citations", "no spans"],
)
def test_corrupt_documents_fail_even_if_they_are_the_majority(corrupt):
    assert list_screened_out(CORRECT, CORRECT, *[corrupt] * 5) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("corrupt", [shift_spans(CORRECT, -1, -1), []], ids=["shifted", "no spans"])
def test_shifted_or_missing_labels_fail_even_in_every_document(corrupt):
    assert list_screened_out(*[corrupt] * 5) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "labelling",
    [
        shift_spans(CITATIONS, -1, 1) + PATENTS,
        CITATIONS + shift_spans(PATENTS, len("U.S. Pat. No. "), 1),
        CITATIONS + PATENTS,
    ],
    ids=["brackets", "a bare number with its full stop", "no supra"],
)
def test_other_boundary_conventions_and_unmarked_short_forms_pass(labelling):
    assert list_screened_out(CORRECT, CORRECT, labelling) == []


def test_a_type_that_every_document_deletes_is_a_convention_with_three_documents():
    assert list_screened_out(CITATIONS, CITATIONS) == [0, 1]
    assert list_screened_out(CITATIONS, CITATIONS, CITATIONS) == []


def test_a_category_that_every_document_deletes_is_a_convention():
    text = "As in WO 95/12345, WO 95/22345, WO 95/32345 and WO 95/42345, but not EP 0 123 456, it is dried."
    suggested = find_spans(r"WO [\d/]+|EP[\d ]+", PATENT_CITATION, text)
    assert list_screened_out(*[suggested[-1:]] * 3, suggested=suggested, text=text) == []
    assert list_screened_out(suggested, suggested, suggested[-1:], suggested=suggested, text=text) == [2]


def test_a_document_without_citations_passes_unless_several_suggestions_are_confident():
    assert list_screened_out(CORRECT, [], suggested=[]) == []
    assert list_screened_out(CORRECT, [], suggested=CITATIONS[:1]) == []
    assert list_screened_out(CORRECT, [], probability=0.5) == []
