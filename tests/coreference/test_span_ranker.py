import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brat_assist.coreference import span_ranker
from brat_assist.coreference.features.passage_features import PassageFeatures
from brat_assist.coreference.span_ranker import NO_CHAIN, SpanExample, SpanRanker
from brat_assist.coreference.span_ranker_ensemble import SpanRankerEnsemble
from brat_assist.coreference.syntax.analysis import TextAnalysis
from finite_differences import assert_gradients_match

TEXT = "Wet grain sorting (WGS) of sand is slow. We speed up the sorting of sand, so WGS pays."


def extract_features(text, pretrained):
    (analyzed,) = TextAnalysis(text).iter_passages()
    return PassageFeatures(analyzed.passage, analyzed.phrases, pretrained.encoder)


def list_span_texts(features, text):
    tokens, spans = features.passage.tokens, features.spans
    return [text[tokens[first].start : tokens[last].end] for first, last in zip(spans.firsts, spans.lasts, strict=True)]


def test_spans_have_plausible_boundaries_and_the_highest_head(pretrained):
    features = extract_features(TEXT, pretrained)
    heads = dict(
        zip(list_span_texts(features, TEXT), np.array(features.passage.words)[features.spans.heads], strict=True)
    )
    assert heads["the sorting of sand"] == "sorting"
    assert heads["We"] == "We"
    assert "Wet grain sorting (WGS)" in heads
    assert not {"the sorting of", "sorting (WGS", "sand is slow. We", "slow"} & heads.keys()


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_matches_finite_differences(pretrained, monkeypatch, seed):
    monkeypatch.setattr(span_ranker, "_TOKEN_DROPOUT", 0)
    monkeypatch.setattr(span_ranker, "_SPAN_DROPOUT", 0)
    monkeypatch.setattr(span_ranker, "_MIN_BEAM_SIZE", 1000)
    features, rng = extract_features(TEXT, pretrained), np.random.default_rng(seed)
    chain_indexes = {"Wet grain sorting (WGS)": 0, "WGS": 0, "sand": 1}
    chains = np.array([chain_indexes.get(words, NO_CHAIN) for words in list_span_texts(features, TEXT)])
    spans = features.spans._replace(token_dropout=np.zeros_like(features.spans.token_dropout))
    example = SpanExample(spans, chains, rng.random(len(chains)) < 0.8)
    weights = [array.astype(float) for array in SpanRanker.initialize(example, rng)]

    def compute_reference(arrays):
        _, mentions, links = SpanRanker(*arrays).rank(spans)
        correct = np.tril(links * (chains[:, None] == chains) * (chains != NO_CHAIN), -1).sum(axis=1)
        linking = np.log(np.where(correct > 0, correct, links.diagonal())) @ example.is_anaphor
        return -linking - np.log(np.where(chains != NO_CHAIN, mentions, 1 - mentions)).sum() / 2

    assert_gradients_match(lambda arrays: SpanRanker(*arrays).compute_loss(example, rng), weights, compute_reference)


@settings(max_examples=25)
@given(st.lists(st.sampled_from([*TEXT.split(), "(", ")", "-", "it", "x", "$"]), max_size=25))
def test_a_blend_is_a_distribution_over_earlier_phrases_and_over_boundaries(pretrained, words):
    features = extract_features(" ".join(["It", *words]), pretrained)
    count = len(features.phrases)
    ensemble = SpanRankerEnsemble(pretrained.model.encoded.span_rankers, features.spans, count)
    links = ensemble.blend_links(np.tri(count, dtype=np.float32) / np.arange(1, count + 1)[:, None])
    assert np.tril(links).sum(axis=1) == pytest.approx(1)
    for head in features.heads:
        boundaries = ensemble.blend_boundaries(head, {(head, head): 1.0})
        assert sum(boundaries.values()) == pytest.approx(1)
        assert all(first <= head <= last and probability >= 0 for (first, last), probability in boundaries.items())
