import re
from dataclasses import replace

import numpy as np
import pytest

from brat_assist.citations.feature_extraction import CitationFeatureExtractor
from brat_assist.citations.fine_tuning.reranker import fine_tune_reranker
from brat_assist.citations.reranking.training import RerankerExample
from brat_assist.citations.suggester import CitationSuggester
from brat_assist.citations.text.gazetteer_files import read_gazetteers
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.resources import Resources
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, Layer

LAYERS = CITATION_SPEC.layers
NAMES = ["Okafor", "Lindqvist", "Ferreira", "Varga", "Halvorsen", "Tanaka", "Moreau", "Brandt"]
# Angle brackets mark the positions where a team's boundaries may differ.
TEXT = (
    "The cells were grown as before <open>(<start>{name} et al., J. Biol. Chem. 27{n}:1123-1130, 199{n}<end>)<close>"
    " and washed. For the assay, <signal>see <work>Berg and {name}, Nature 3{n}1:12-19 (198{n})<year>.<stop> The buffer"
    " is that of <words>U.S. Pat. No. <number>4,76{n},432<patent> and the dye is that of <wo>WO 9{n}/12345<woend> in"
    " water. The yield was low, as it was for <back>{name} et al., supra<backend>, in every run."
)
DEFAULT_MARKERS = {"start": "⟦", "end": "⟧", "work": "⟦", "year": "⟧", "back": "⟦", "backend": "⟧"}
DEFAULT_MARKERS |= {"words": "⟪", "patent": "⟫", "wo": "⟪", "woend": "⟫"}


@pytest.fixture
def build_documents(parse_marked):
    def build(count, first=0, repeat_count=1, **markers):
        """Return `count` documents, each with `repeat_count` variants of `TEXT`."""
        marked = re.sub(r"<(\w+)>", lambda match: (DEFAULT_MARKERS | markers).get(match[1], ""), TEXT)
        texts = (
            "\n\n".join(marked.format(name=NAMES[index], n=(index + offset) % 10) for offset in range(repeat_count))
            for index in range(first, first + count)
        )
        return [
            GoldDocument(text[:50], text, DocumentAnnotations(tuple(gold)), LAYERS)
            for text, gold in map(parse_marked, texts)
        ]

    return build


def fine_tune(suggester, training_documents):
    """Return `suggester` fine-tuned by its default strategy."""
    train_default, *_ = suggester.list_strategies(training_documents).values()
    return train_default()


def suggest_spans(suggester, document):
    return suggester.suggest(document.text, LAYERS).annotations.spans


BRACKETS = {"open": "⟦", "start": "", "end": "", "close": "⟧"}
CONVENTIONS = {
    "enclosing brackets": BRACKETS,
    "a leading see": {"signal": "⟦", "work": ""},
    "a final full stop": {"year": "", "stop": "⟧"},
    "the bare number of a US patent": {"words": "", "number": "⟪"},
    "no supra": {"back": "", "backend": ""},
    "no WO patents": {"wo": "", "woend": ""},
    "no patents": dict.fromkeys(("words", "patent", "wo", "woend"), ""),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_convention_is_learned_from_five_documents_and_saved(pretrained, build_documents, tmp_path, convention):
    replay = [
        replace(document, annotations=DocumentAnnotations(), layers=frozenset())
        for document in build_documents(2, first=5)
    ]
    fine_tune(pretrained, build_documents(5, **CONVENTIONS[convention]) + replay).save(tmp_path)
    (unseen,) = build_documents(1, first=7, **CONVENTIONS[convention])
    assert suggest_spans(pretrained, unseen) != unseen.annotations.spans
    assert suggest_spans(CitationSuggester.load(tmp_path, Resources()), unseen) == unseen.annotations.spans


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_no_convention_is_learned_from_one_outlier(pretrained, build_documents, convention):
    fine_tuned = fine_tune(pretrained, build_documents(4) + build_documents(1, first=4, **CONVENTIONS[convention]))
    (unseen,) = build_documents(1, first=7)
    assert suggest_spans(fine_tuned, unseen) == unseen.annotations.spans


def test_a_convention_generalizes_to_unseen_phrases(pretrained, build_documents):
    fine_tuned = fine_tune(pretrained, build_documents(5, **CONVENTIONS["a leading see"]))
    text = "It is well known. See also, Moreau et al., Cell 12:100-110 (1994), which gives the method."
    (suggestion,) = fine_tuned.suggest(text, LAYERS).spans
    assert text[suggestion.span.start : suggestion.span.end] == "See also, Moreau et al., Cell 12:100-110 (1994)"


def test_brackets_that_two_works_share_are_left_out(pretrained, build_documents):
    text = "It is known (Moreau et al., Cell 12:100-110, 1994; Varga et al., Nature 301:5-9, 1983) to work."
    fine_tuned = fine_tune(pretrained, build_documents(5, **BRACKETS))
    assert fine_tuned.suggest(text, LAYERS).annotations == pretrained.suggest(text, LAYERS).annotations


def test_chains_and_alternatives_follow_a_convention(pretrained, build_documents):
    (unseen,) = build_documents(1, first=7, **BRACKETS)
    spans_only = [
        document.select_layers(LAYERS - {Layer.CITATION_CHAINS}) for document in build_documents(5, **BRACKETS)
    ]
    suggestions = fine_tune(pretrained, spans_only).suggest(unseen.text, LAYERS)
    enclosed = suggestions.spans[0]
    assert [chain.spans[0] for chain in suggestions.chains] == [enclosed.span] == [unseen.annotations.spans[0]]
    assert enclosed.span not in enclosed.alternatives
    assert build_documents(1, first=7)[0].annotations.spans[0] in enclosed.alternatives


def test_an_inconsistent_convention_lowers_the_probability(pretrained, build_documents):
    (unseen,) = build_documents(1, first=7, **BRACKETS)
    always = fine_tune(pretrained, build_documents(7, **BRACKETS)).suggest(unseen.text, LAYERS).spans[0]
    mixed = build_documents(5, **BRACKETS) + build_documents(2, first=5)
    mostly = fine_tune(pretrained, mixed).suggest(unseen.text, LAYERS).spans[0]
    assert always.span == mostly.span
    assert mostly.probability < 0.75 < always.probability


def test_a_layer_that_was_not_annotated_is_not_unlearned(pretrained, build_documents):
    citations_only = [
        replace(document, layers=frozenset({Layer.CITATIONS}))
        for document in build_documents(7, **CONVENTIONS["no patents"])
    ]
    (unseen,) = build_documents(1, first=7)
    assert [span.type for span in suggest_spans(fine_tune(pretrained, citations_only), unseen)].count(
        PATENT_CITATION
    ) == 2


def test_the_weights_learn_a_style_that_the_pretrained_model_misses(pretrained, parse_marked):
    def build_document(n):
        marked = f"The valve is tested by ⟦{NAMES[n]} Werke, Bulletin {n + 3}, 199{n}, leaf {n + 2} verso⟧ at rest."
        text, gold = parse_marked(marked)
        return GoldDocument(str(n), text, DocumentAnnotations(tuple(gold)), LAYERS)

    unseen = build_document(7)
    assert suggest_spans(pretrained, unseen) != unseen.annotations.spans
    assert (
        suggest_spans(fine_tune(pretrained, [build_document(n) for n in range(7)]), unseen) == unseen.annotations.spans
    )


def test_documents_without_citations_are_negative_examples(pretrained):
    def build_document(n):
        text = f"The pump was bought from {NAMES[n]} and Berg (199{n}) and is still in use."
        return GoldDocument(str(n), text, DocumentAnnotations(), LAYERS)

    assert [span.type for span in suggest_spans(pretrained, build_document(7))] == [CITATION]
    assert suggest_spans(fine_tune(pretrained, [build_document(n) for n in range(7)]), build_document(7)) == ()


def test_the_same_documents_give_the_same_files(pretrained, build_documents, tmp_path):
    training_documents = build_documents(4, **BRACKETS) + build_documents(1, first=4, **CONVENTIONS["no patents"])
    for name in "ab":
        (tmp_path / name).mkdir()
        fine_tune(pretrained, training_documents).save(tmp_path / name)
    for name in ("model.json", "weights.npz"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.parametrize("texts", [[], [""], ["Nothing is cited here."]])
@pytest.mark.parametrize("layers", [LAYERS, frozenset()])
def test_empty_training_data_leaves_suggestions_unchanged(pretrained, build_documents, texts, layers):
    fine_tuned = fine_tune(pretrained, [GoldDocument("a", text, DocumentAnnotations(), layers) for text in texts])
    (unseen,) = build_documents(1)
    assert fine_tuned.suggest(unseen.text, LAYERS) == pretrained.suggest(unseen.text, LAYERS)


def test_links_that_are_always_deleted_stop_and_the_citations_stay(pretrained, build_documents):
    (unseen,) = build_documents(1, first=7)
    suggestions = pretrained.suggest(unseen.text, LAYERS)
    assert suggestions.chains
    accepted = [
        replace(document, annotations=pretrained.suggest(document.text, LAYERS).annotations)
        for document in build_documents(5)
    ]
    assert fine_tune(pretrained, accepted).suggest(unseen.text, LAYERS).chains == suggestions.chains
    unlinked = fine_tune(pretrained, build_documents(5)).suggest(unseen.text, LAYERS)
    assert unlinked.annotations == DocumentAnnotations(suggestions.annotations.spans)


def test_the_reranker_moves_towards_the_teams_spans(pretrained):
    text = "It was done as before (Varga et al., Nature 12:34-39, 1999) and repeated."
    extractor = CitationFeatureExtractor(
        pretrained.model.preset, pretrained.model.common_words, pretrained.model.mined, read_gazetteers(None)
    )
    (passage,) = extractor.iter_passages(text)
    candidates = extractor.generate_candidates(text, passage, pretrained.model.crf)
    deleted = [RerankerExample.from_candidates(passage, candidates, (), pretrained.model.preset.types, 1)] * 30

    def compute_max_probability(is_annotated):
        reranker = fine_tune_reranker(
            pretrained.model.reranker, deleted, np.repeat(is_annotated, 30 * len(candidates)), 1
        )
        return reranker.compute_probabilities(deleted[0].features, candidates).max()

    assert compute_max_probability(is_annotated=True) < 0.5
    assert compute_max_probability(is_annotated=False) > 0.9


def test_a_span_of_another_layer_does_not_count_as_a_deleted_link(pretrained, build_documents):
    def add_author_spans(document):
        annotations = pretrained.suggest(document.text, LAYERS).annotations
        authors = (replace(span, type="Author") for chain in annotations.chains for span in chain.spans)
        return replace(document, annotations=replace(annotations, spans=tuple(sorted((*annotations.spans, *authors)))))

    (unseen,) = build_documents(1, first=7)
    fine_tuned = pretrained.list_strategies(list(map(add_author_spans, build_documents(5))))["conventions only"]()
    assert fine_tuned.suggest(unseen.text, LAYERS).chains == pretrained.suggest(unseen.text, LAYERS).chains != ()


@pytest.mark.usefixtures("single_network")
def test_enough_citations_enable_the_from_scratch_strategies(pretrained, build_documents, tmp_path, monkeypatch):
    monkeypatch.setattr("brat_assist.citations.fine_tuning.strategies._SYNTHETIC_COUNT", 1)
    base_strategies = ["strong prior", "weak prior", "Citation spans only", "conventions only"]
    blend = "strong prior + from scratch"
    assert list(pretrained.list_strategies(build_documents(5, repeat_count=6))) == base_strategies
    assert list(pretrained.list_strategies(build_documents(5, repeat_count=10))) == [
        blend,
        *base_strategies,
        "from scratch",
    ]

    long_documents = build_documents(5, repeat_count=7, **BRACKETS)
    citations_only = [document.select_layers(frozenset({Layer.CITATIONS})) for document in long_documents]
    quick_model = replace(pretrained.model, preset=replace(pretrained.model.preset, iterations=15))
    strategies = CitationSuggester(quick_model, Resources()).list_strategies(citations_only)
    assert list(strategies) == [blend, *base_strategies]
    strategies[blend]().save(tmp_path)
    (unseen,) = build_documents(1, first=7, **BRACKETS)
    assert suggest_spans(CitationSuggester.load(tmp_path, Resources()), unseen) == unseen.annotations.spans
