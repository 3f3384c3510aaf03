from dataclasses import replace

import pytest

from brat_assist.citations.preset import DEFAULT_PRESET
from brat_assist.citations.suggester import CitationSuggester
from brat_assist.citations.training.gold_repair import repair_gold
from brat_assist.citations.training.synthetic import synthesize_documents
from brat_assist.errors import AssistError
from brat_assist.resources import Resources
from brat_assist.scoring.spans import SpanCounts, count_spans
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, Layer

pytestmark = pytest.mark.usefixtures("single_network")

QUICK_PRESET = replace(DEFAULT_PRESET, folds=2, synthetic_count=1, iterations=15)
GOLD = synthesize_documents([], [], 5, seed=10)
UNSEEN = synthesize_documents([], [], 2, seed=11)
SPAN_LAYERS = frozenset({Layer.CITATIONS, Layer.PATENT_CITATIONS})


def train_suggester(documents, preset=QUICK_PRESET):
    return CitationSuggester.train(documents, Resources(), preset)


def compute_score(suggester, type):
    counts = SpanCounts()
    for document in UNSEEN:
        predicted = suggester.suggest(document.text, SPAN_LAYERS).annotations
        counts += count_spans(document.annotations.get_spans(type), predicted.get_spans(type))
    return counts.score


def remove_patent_layer(document):
    annotations = DocumentAnnotations(tuple(document.annotations.get_spans(CITATION)))
    return replace(document, annotations=annotations, layers=frozenset({Layer.CITATIONS}))


def test_the_same_gold_gives_the_same_files_which_load_and_suggest(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        train_suggester(GOLD[:2]).save(tmp_path / name)
    for name in ("model.json", "weights.npz"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert compute_score(CitationSuggester.load(tmp_path / "a", Resources()), CITATION).f1 > 0.7


def test_an_unannotated_layer_gives_no_negative_examples():
    preset = replace(QUICK_PRESET, synthetic_count=0)
    unannotated = [remove_patent_layer(document) for document in GOLD[2:]]
    negative = [replace(document, layers=SPAN_LAYERS) for document in unannotated]
    with_unannotated, with_negative = (
        compute_score(train_suggester(GOLD[:2] + rest, preset), PATENT_CITATION) for rest in (unannotated, negative)
    )
    assert with_unannotated.recall > with_negative.recall + 0.2


def test_a_layer_that_no_document_has_is_not_suggested():
    suggester = train_suggester([remove_patent_layer(document) for document in GOLD[:1]])
    assert compute_score(suggester, PATENT_CITATION).predicted == 0
    assert "patent-citations" in suggester.notices[0]


def test_one_sentence_is_enough_to_train_on(parse_marked):
    text, spans = parse_marked("See ⟦Lind et al., Gene 1:2-3 (1990)⟧.")
    suggester = train_suggester([GoldDocument("one", text, DocumentAnnotations(tuple(spans)), SPAN_LAYERS)])
    assert suggester.suggest(text, SPAN_LAYERS).annotations.spans == tuple(spans)


def test_gold_without_citations_raises():
    with pytest.raises(AssistError, match="no citation"):
        train_suggester([GoldDocument("empty", "A pump.", DocumentAnnotations(), SPAN_LAYERS)])


@pytest.mark.parametrize(
    ("given", "repaired"),
    [
        (
            "It binds (Lind et al., 1990; Varga and Cho, 1991).",
            "It binds (⟦Lind et al., 1990⟧; ⟦Varga and Cho, 1991⟧).",
        ),
        ("As in Lind, supra, it binds.", "As in ⟦Lind, supra⟧, it binds."),
        ("Lind et al. (1990) Gene 1:2 is unmarked.", "Lind et al. (1990) Gene 1:2 is unmarked."),
        ("It runs on Windows 2000 and later.", "It runs on Windows 2000 and later."),
        ("⟦A 1⟧. ⟦B 2⟧. ⟦C 3⟧. ⟦D 4⟧. ⟦E 5.⟧", "⟦A 1⟧. ⟦B 2⟧. ⟦C 3⟧. ⟦D 4⟧. ⟦E 5⟧."),
        ("See ⟦Lind (Gene 1:2, 1990⟧).", "See ⟦Lind (Gene 1:2, 1990)⟧."),
        ("⟦A 1.⟧ ⟦B 2.⟧ ⟦C 3⟧.", "⟦A 1.⟧ ⟦B 2.⟧ ⟦C 3⟧."),
    ],
)
def test_repair_applies_the_guidelines(parse_marked, given, repaired):
    text, spans = parse_marked(given)
    (document,) = repair_gold([GoldDocument("", text, DocumentAnnotations(tuple(spans)), SPAN_LAYERS)])
    assert list(document.annotations.spans) == parse_marked(repaired)[1]
