"""The gradient of each primitive, and the networks' losses against direct implementations."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array

from brat_assist.citations.reranking.network import SpanBatch, SpanNetwork
from brat_assist.citations.reranking.span_features import SpanFeatures
from brat_assist.coreference.candidate_scorer import CandidateBatch, CandidateExample, CandidateScorer
from brat_assist.ml.autodiff import compute_gradients
from brat_assist.ml.crf import SequenceLayout, compute_log_partition
from brat_assist.ml.layers import apply_dropout, apply_relu, gather_rows, prepare_features, project_sparse
from brat_assist.ml.losses import compute_inner_product, compute_sigmoid_loss, compute_softmax_loss
from finite_differences import assert_gradients_match

INDEXES = np.array([[0, 39], [5, 5], [0, 7]])
IS_GAP = np.arange(40) % 13 == 0
IS_CORRECT = np.arange(160).reshape(40, 4) % 3 == 0
TRANSITIONS = np.random.default_rng(0).normal(size=(4, 4))
FEATURES = csr_array(np.random.default_rng(0).random((6, 40)) < 0.4)
OPERATIONS = {
    "relu": apply_relu,
    "relu with dropout": lambda inputs: apply_relu(inputs, 0.25, np.random.default_rng(0)),
    "dropout": lambda inputs: apply_dropout(inputs, 0.25, np.random.default_rng(0)),
    "rows": lambda inputs: gather_rows(inputs, INDEXES.ravel()),
    "summed rows": lambda inputs: gather_rows(inputs, INDEXES),
    "weighted rows": lambda inputs: gather_rows(inputs, INDEXES, INDEXES / 10 - 1),
    "sparse product": lambda inputs: project_sparse(inputs, FEATURES),
    "inner product": lambda inputs: compute_inner_product(inputs, IS_CORRECT),
    "sigmoid loss": lambda inputs: compute_sigmoid_loss(inputs, IS_CORRECT),
    "softmax loss by row": lambda inputs: compute_softmax_loss(inputs, IS_CORRECT),
    "softmax loss by group": lambda inputs: compute_softmax_loss(
        inputs.ravel(), IS_CORRECT.ravel(), np.array([1, 99, 60])
    ),
    "log partition by gaps": lambda inputs: compute_log_partition(
        inputs, TRANSITIONS, SequenceLayout.from_gaps(IS_GAP), np.where(np.arange(40) < 13, 1, 0.4)
    ),
    "log partition by lengths": lambda inputs: compute_log_partition(
        inputs, TRANSITIONS, SequenceLayout.from_lengths([1, 30, 9])
    ),
}


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_the_gradient_of_an_operation_matches_finite_differences(operation, rng):
    assert_gradients_match(lambda weights: (operation(*weights) ** 2).sum(), [rng.normal(size=(40, 4))])


def test_gradients_keep_single_precision_and_omit_unused_weights():
    weights = [np.ones((40, 4), np.float32), np.ones(2, np.float32)]
    _, gradients = compute_gradients(lambda traced: OPERATIONS["log partition by gaps"](traced[0]), weights)
    assert {index: gradient.dtype for index, gradient in gradients.items()} == {0: np.float32}


def test_dropout_of_quantized_features_preserves_their_mean(rng):
    features, rates = np.full((20_000, 3), 64, np.int8), np.array([0, 0.25, 0.75], np.float32)
    outputs = prepare_features(features, rates, rng)
    assert (outputs == 0).mean(axis=0) == pytest.approx(rates, abs=0.02)
    assert outputs.mean(axis=0) == pytest.approx(prepare_features(features, rates, None)[0], rel=0.05)


def test_the_citation_reranker_loss_is_that_of_all_span_sets(rng):
    firsts, lasts = np.array([[0, 1, 0, 3, 2, 6], [1, 2, 3, 4, 5, 7]])
    is_correct = np.array([True, False, False, True, False, False])
    features = SpanFeatures(rng.normal(size=(6, 3)), rng.integers(3, size=(6, 2)))
    batch = SpanBatch(features, rng.normal(size=6), firsts, lasts, is_correct, np.full(6, 0.5))
    subsets = (np.flatnonzero(mask) for mask in itertools.product((0, 1), repeat=6))
    span_sets = [spans for spans in subsets if all(firsts[spans[1:]] > lasts[spans[:-1]])]

    def compute_reference(weights):
        network = SpanNetwork(*weights)
        hidden = network.compute_hidden(features, np.random.default_rng(0))
        scores = network.compute_scores(hidden, batch.log_odds)
        return (np.logaddexp.reduce([scores[spans].sum() for spans in span_sets]) - scores[is_correct].sum()) / 2

    assert_gradients_match(
        lambda weights: SpanNetwork(*weights).compute_loss(batch, np.random.default_rng(0)),
        [rng.normal(0, 0.5, array.shape) for array in SpanNetwork.initialize(batch, rng)],
        compute_reference,
    )


def test_the_candidate_scorer_loss_is_the_marginal_likelihood(rng):
    tokens, candidates = rng.normal(size=(4, 3)), rng.normal(size=(7, 2))
    token_indexes, is_correct = rng.integers(4, size=(2, 7)), np.array([1, 0, 1, 0, 0, 1, 0], bool)
    batch = CandidateBatch(tokens, np.zeros(3), token_indexes, candidates, np.array([4, 3]))

    def compute_reference(weights):
        network = CandidateScorer(*weights)
        from_tokens = np.einsum("rci,irh->ch", tokens[token_indexes], network.token_weights)
        hidden = np.maximum(from_tokens + candidates @ network.candidate_weights + network.hidden_bias, 0)
        odds = np.exp(hidden @ network.output_weights + candidates @ network.skip_weights)
        return -sum(np.log(odds[group] @ is_correct[group] / odds[group].sum()) for group in (slice(4), slice(4, 7)))

    assert_gradients_match(
        lambda weights: CandidateScorer(*weights).compute_loss(CandidateExample(batch, is_correct)),
        [rng.normal(0, 0.5, shape) for shape in ((3, 2, 5), (2, 5), 5, 5, 2)],
        compute_reference,
    )
