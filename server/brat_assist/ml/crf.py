"""The forward-backward algorithm for linear-chain CRFs, vectorised over many sequences.

A Python loop over all tokens would be slow. So the tokens are arranged in blocks of equal length, and the loop runs
over the positions of all blocks at once. An extra gap state separates sequences and pads blocks. Where a sequence
continues across blocks, the transfer matrices of the blocks carry the messages from one to the next.

`emissions` are scores by token and label. `transitions` are scores by source label and target label.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brat_assist.ml.arrays import BoolArray, DoubleArray, FloatArray, IndexArray
from brat_assist.ml.autodiff import Backward, define_primitive

_MAX_BLOCK_LENGTH = 24
_MIN_RELATIVE_SCORE = -60.0  # relative to a token's highest score. It prevents underflow
_RESCALE_INTERVAL = 4


@dataclass(frozen=True)
class SequenceLayout:
    """How the tokens form independent sequences, and their arrangement in blocks."""

    block_count: int
    block_length: int
    cells: slice | IndexArray  # the index of each token in the concatenated blocks
    is_gap: BoolArray  # for each token
    crosses_blocks: bool  # whether a sequence can continue in the next block

    @classmethod
    def from_gaps(cls, is_gap: BoolArray) -> SequenceLayout:
        """Lay out sequences of any length, separated by gap tokens. Time is cubic in the number of labels."""
        length = min(_MAX_BLOCK_LENGTH, math.isqrt(len(is_gap) // 4) + 1)
        return cls(-(-len(is_gap) // length), length, slice(len(is_gap)), is_gap, crosses_blocks=True)

    @classmethod
    def from_lengths(cls, lengths: Sequence[int]) -> SequenceLayout:
        """Lay out short consecutive sequences, one in each block. Time is quadratic in the number of labels."""
        cells = np.flatnonzero(np.arange(max(lengths)) < np.array(lengths)[:, None])
        return cls(len(lengths), max(lengths), cells, np.zeros(len(cells), np.bool_), crosses_blocks=False)


def compute_marginals(emissions: FloatArray, transitions: FloatArray, layout: SequenceLayout) -> DoubleArray:
    """Return the probability of each label at each token, with zeros at gap tokens."""
    return _run_forward_backward(emissions, transitions, layout)[0]


@define_primitive
def compute_log_partition(
    emissions: FloatArray, transitions: FloatArray, layout: SequenceLayout, weights: DoubleArray | None = None
) -> tuple[np.floating, Backward]:
    """Return the sum of the log partition functions of the sequences. Its gradient by `emissions` is the marginals.

    `weights` weights the sum. It has a value for each token, which must be constant within a sequence.
    """
    marginals, forward = _run_forward_backward(emissions, transitions, layout)
    terms = np.log(forward.sum(axis=1).T.ravel()[layout.cells]) + emissions.max(axis=1) * ~layout.is_gap
    if weights is not None:
        terms, marginals = terms * weights, marginals * weights[:, None]
    return terms.sum(), lambda gradient: gradient * marginals


def _run_forward_backward(
    emissions: FloatArray, transitions: FloatArray, layout: SequenceLayout
) -> tuple[DoubleArray, DoubleArray]:
    """Return the marginals, and the scaled forward vectors by position, state and block."""
    label_count = emissions.shape[1]
    state_count = label_count + 1
    # The last state is the gap state. Every transition to and from it has potential 1.
    transition_potentials = np.ones((state_count, state_count))
    transition_potentials[:-1, :-1] = np.exp(transitions)

    scores = np.ascontiguousarray(emissions.T)
    scores = np.maximum(scores - scores.max(axis=0), _MIN_RELATIVE_SCORE)
    potentials = np.zeros((state_count, layout.block_count * layout.block_length))
    potentials[:-1, layout.cells] = np.exp(scores) * ~layout.is_gap
    potentials[-1] = 1
    potentials[-1, layout.cells] = layout.is_gap
    potentials = np.ascontiguousarray(potentials.reshape(state_count, layout.block_count, -1).transpose(2, 0, 1))

    if layout.crosses_blocks:
        from_left, from_right = _compute_block_messages(potentials, transition_potentials)
    else:
        from_left = from_right = np.ones(potentials.shape[1:])
    forward = _propagate_messages(from_left, potentials, transition_potentials.T) * potentials
    joint = forward * _propagate_messages(from_right, potentials[::-1], transition_potentials)[::-1]
    joint /= joint.sum(axis=1, keepdims=True)
    return joint.transpose(2, 0, 1).reshape(-1, state_count)[layout.cells, :-1], forward


def _compute_block_messages(
    potentials: DoubleArray, transition_potentials: DoubleArray
) -> tuple[DoubleArray, DoubleArray]:
    """Return the forward message into each block's first token, and the backward message into its last."""
    block_length, state_count, block_count = potentials.shape
    # The total potential of the paths through each block, by last state, first state and block.
    paths = np.eye(state_count)[:, :, None] * potentials[0]
    for position in range(1, block_length):
        paths = (transition_potentials.T @ paths.reshape(state_count, -1)).reshape(paths.shape)
        paths *= potentials[position][:, None]
        if position % _RESCALE_INTERVAL == 0:
            paths /= paths.sum(axis=(0, 1))

    rightward = paths.transpose(2, 1, 0) @ transition_potentials
    leftward = paths.transpose(2, 0, 1) @ transition_potentials.T
    transfers = np.stack([rightward, leftward[::-1]], axis=1)
    transfers /= transfers.max(axis=(2, 3), keepdims=True)
    messages = np.ones((block_count, 2, 1, state_count))
    for block in range(1, block_count):
        message = messages[block - 1] @ transfers[block - 1]
        np.divide(message, message[:, :, -1:], out=messages[block])
    return messages[:, 0, 0].T, messages[::-1, 1, 0].T


def _propagate_messages(
    first_message: DoubleArray, potentials: DoubleArray, transition_potentials: DoubleArray
) -> DoubleArray:
    """Return the message into each position of each block, which excludes that position's own potential."""
    messages = np.empty_like(potentials)
    messages[0] = first_message
    for position in range(1, len(potentials)):
        message = transition_potentials @ (messages[position - 1] * potentials[position - 1])
        # The gap state's entry is the sum over the previous states, so dividing by it normalises the message.
        np.divide(message, message[-1], out=messages[position])
    return messages
