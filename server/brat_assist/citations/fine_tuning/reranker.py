"""Fine-tunes the reranker's output layer, with an L2 prior centred on its current weights."""

from collections.abc import Sequence

import numpy as np

from brat_assist.citations.reranking.network import Reranker
from brat_assist.citations.reranking.training import RerankerExample, concatenate_examples
from brat_assist.ml.arrays import BoolArray, DoubleArray
from brat_assist.ml.autodiff import Tensor, compute_gradients, stop_gradient
from brat_assist.ml.semi_markov import compute_span_marginals

_NEWTON_STEPS, _DAMPING, _MAX_HALVINGS = 8, 0.6, 12


def fine_tune_reranker(
    reranker: Reranker, examples: Sequence[RerankerExample], is_annotated: BoolArray, penalty: float
) -> Reranker:
    """Fine-tune `reranker` on `examples`. `is_annotated` flags the candidates whose type was annotated.

    The problem is convex. The Hessian omits the competition between candidates, so Newton steps are damped. A
    confident error has almost no curvature, so each step is halved until it does not overshoot the minimum.
    """
    data, networks = concatenate_examples(examples), reranker.networks
    hidden = [network.compute_hidden(data.features) for network in networks]
    pairs = zip(networks, hidden, strict=True)
    base_scores = np.mean([network.compute_scores(units, data.log_odds) for network, units in pairs], axis=0)
    inputs = np.column_stack([np.hstack(hidden) / len(networks), data.log_odds, np.ones(len(base_scores))])

    def compute_loss(weights: list[Tensor]) -> Tensor:
        scores = base_scores + inputs @ weights[0]
        scores = scores * is_annotated + stop_gradient(scores) * ~is_annotated
        return data.compute_loss(scores) + penalty / 2 * (weights[0] @ weights[0])

    def compute_gradient(change: DoubleArray) -> DoubleArray:
        return compute_gradients(compute_loss, [change])[1][0]

    change = np.zeros(inputs.shape[1])
    gradient = compute_gradient(change)
    for _ in range(_NEWTON_STEPS):
        marginals = compute_span_marginals(base_scores + inputs @ change, data.firsts, data.lasts)
        variances = marginals * (1 - marginals) * data.weights * is_annotated
        hessian = (inputs.T * variances) @ inputs + penalty * np.eye(len(change))
        step = _DAMPING * np.linalg.solve(hessian, gradient)
        for trial in (change - step / 2**halvings for halvings in range(_MAX_HALVINGS)):
            if (trial_gradient := compute_gradient(trial)) @ step >= 0:
                change, gradient = trial, trial_gradient
                break
    tuned, skip_change = [], change[-2:].astype(np.float32)
    for network, output in zip(networks, np.split(change[:-2].astype(np.float32), len(networks)), strict=True):
        network = network._replace(output_weights=network.output_weights + output)
        tuned.append(network._replace(skip_weights=network.skip_weights + skip_change))
    return Reranker(tuple(tuned))
