"""Fine-tunes a CRF, with an L2 prior centred on its current weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array

from brat_assist.citations.crf.features import ABSENT_KEY
from brat_assist.citations.crf.weights import Crf, WeightTable, index_features
from brat_assist.citations.text.tokens import Keys
from brat_assist.citations.text.vocabulary import KeyVocabulary
from brat_assist.ml.arrays import BoolArray, DoubleArray, FloatArray
from brat_assist.ml.autodiff import Tensor, compute_gradients
from brat_assist.ml.crf import SequenceLayout, compute_log_partition, compute_marginals
from brat_assist.ml.layers import project_sparse
from brat_assist.ml.losses import compute_inner_product

# Labels are noisy, so each is evidence worth this many nats. Where the CRF is far more confident than that,
# one document's anomaly has no effect.
_LABEL_EVIDENCE = 2.0
_ERROR_THRESHOLD = 0.02  # the difference between a marginal and its target that counts as an error


@dataclass(frozen=True)
class PartialLabels:
    """The labels that each token of a passage may have. The current CRF distributes probability among them."""

    columns: Mapping[str, Keys]
    gaps: BoolArray
    allowed: BoolArray  # by token and label
    weight: float


def fine_tune_crf(crf: Crf, passages: Sequence[PartialLabels], penalty: float) -> Crf:
    """Fine-tune the emission weights of `crf` on partially labelled `passages`.

    Only the weights of keys within one token of an error change. The transitions are fixed.
    """
    columns = {name: np.concatenate([passage.columns[name] for passage in passages]) for name in crf.tables}
    gaps = np.concatenate([passage.gaps for passage in passages])
    allowed = np.concatenate([passage.allowed for passage in passages])
    weights = np.concatenate([np.full(len(passage.gaps), float(passage.weight)) for passage in passages])
    emissions, layout = crf.compute_emissions(columns), SequenceLayout.from_gaps(gaps)
    marginals = compute_marginals(emissions, crf.transitions, layout)
    targets = compute_marginals(emissions - np.float32(_LABEL_EVIDENCE) * ~allowed, crf.transitions, layout)
    near_error = np.convolve(np.abs(marginals - targets).max(axis=1) > _ERROR_THRESHOLD, np.ones(3), "same") > 0
    if not near_error.any():
        return crf
    trainable = {name: KeyVocabulary(keys[near_error & (keys != ABSENT_KEY)]) for name, keys in columns.items()}
    templates = {name: table.offsets for name, table in crf.tables.items()}
    sizes = [len(offsets) * len(trainable[name]) for name, offsets in templates.items()]
    features = _to_sparse_matrix(index_features(templates, trainable, columns), sum(sizes))

    weighted_targets = targets * weights[:, None]

    def compute_loss(changes: Tensor) -> Tensor:
        """Return the cross-entropy against the soft labels, up to a constant. `changes` are by feature and label."""
        added = project_sparse(changes, features)
        log_partition = compute_log_partition(emissions + added, crf.transitions, layout, weights)
        return log_partition - compute_inner_product(added, weighted_targets)

    halfway = (marginals + targets) / 2
    changes = _minimize_loss(compute_loss, features.T @ (halfway * (1 - halfway) * weights[:, None]), penalty)
    tables = {}
    for (name, table), block in zip(crf.tables.items(), np.split(changes, np.cumsum(sizes)[:-1]), strict=True):
        keys = trainable[name].keys
        change = keys, block.reshape(len(table.offsets), len(keys), len(crf.labels))
        tables[name] = WeightTable.from_sum(table.offsets, [(table.vocabulary.keys, table.weights[:, :-1]), change])
    return Crf(crf.labels, crf.transitions, tables)


def _minimize_loss(compute_loss: Callable[[Tensor], Tensor], curvature: DoubleArray, penalty: float) -> FloatArray:
    """Return the changes that minimize the loss plus an L2 penalty, by L-BFGS.

    `curvature` estimates the loss's second derivative by each weight. It preconditions the search.
    """
    scales = (curvature.ravel() + penalty) ** -0.5
    # Subtracting this makes the tolerance relative to the improvement so far.
    initial_loss = float(compute_loss(np.zeros(curvature.shape, np.float32)))

    def compute_objective(scaled_changes: DoubleArray) -> tuple[float, DoubleArray]:
        changes = scaled_changes * scales
        loss, gradients = compute_gradients(
            lambda weights: compute_loss(*weights), [changes.astype(np.float32).reshape(curvature.shape)]
        )
        objective = loss - initial_loss + penalty / 2 * float(changes @ changes)
        return objective, (gradients[0].ravel() + penalty * changes) * scales

    result = minimize(
        compute_objective,
        np.zeros(len(scales)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 25, "maxcor": 6, "ftol": 1e-3},
    )
    return (result.x * scales).astype(np.float32).reshape(curvature.shape)


def _to_sparse_matrix(indexes: NDArray[np.int32], feature_count: int) -> csr_array:
    """Convert the result of `index_features` to an indicator matrix of tokens by features."""
    fired = indexes >= 0
    ends = np.append(0, fired.sum(axis=1).cumsum()).astype(np.int32)
    return csr_array((np.ones(ends[-1], np.float32), indexes[fired], ends), shape=(len(indexes), feature_count))
