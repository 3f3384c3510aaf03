"""The training loop for all networks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from brat_assist.ml.adam import Adam
from brat_assist.ml.arrays import FloatArray, round_to_float16
from brat_assist.ml.autodiff import Tensor, compute_gradients


class Network(Protocol):
    """A `NamedTuple` of weight arrays, with a constructor for random weights and a loss."""

    def __init__(self, *weights: FloatArray) -> None: ...

    def __iter__(self) -> Iterator[FloatArray]: ...

    @classmethod
    def initialize(cls, example: Any, rng: np.random.Generator) -> Self:
        """Return a network with random weights, sized for the inputs of `example`."""

    def compute_loss(self, example: Any, rng: np.random.Generator) -> Tensor:
        """Return the scalar loss on `example`. Pass `rng` to the forward function, to enable dropout."""


@dataclass(frozen=True)
class TrainingSchedule:
    """The learning rate rises linearly for `warmup_steps`, and decays linearly to zero over the whole run."""

    epochs: int
    learning_rate: float
    weight_decay: float
    min_steps: int = 0
    max_steps: int = 6000
    warmup_steps: int = 50

    def count_steps(self, steps_per_epoch: float) -> int:
        return min(max(int(self.epochs * steps_per_epoch), self.min_steps), self.max_steps)

    def get_learning_rates(self, step_count: int) -> list[float]:
        return [
            self.learning_rate * min(step / self.warmup_steps, 1) * (1 - step / (step_count + 1))
            for step in range(1, step_count + 1)
        ]


def train_network[N: Network](
    network_type: type[N],
    examples: Sequence[object],
    schedule: TrainingSchedule,
    seed: int,
    pretrained: N | None = None,
) -> N:
    """Train a network on one of `examples` at each step, shuffled in each epoch.

    Training starts from `pretrained` and decays towards it, or else from random weights and decays towards zero.
    """
    rng = np.random.default_rng(seed)
    network = pretrained or network_type.initialize(examples[0], rng)
    step_count = schedule.count_steps(len(examples))
    epochs = [rng.permutation(len(examples)).tolist() for _ in range(0, step_count, len(examples))]
    batches = (examples[index] for epoch in epochs for index in epoch)
    return train_on_batches(network, batches, schedule, step_count, rng, is_pretrained=pretrained is not None)


def train_on_batches[N: Network](
    network: N,
    batches: Iterable[object],
    schedule: TrainingSchedule,
    step_count: int,
    rng: np.random.Generator,
    *,
    is_pretrained: bool = False,
) -> N:
    """Return a copy of `network` trained on the first `step_count` of `batches`, and rounded to half precision."""
    optimizers = [
        Adam(weights.copy(), schedule.weight_decay, weights if is_pretrained else None) for weights in network
    ]
    minimize_loss(
        lambda batch, weights: type(network)(*weights).compute_loss(batch, rng),
        batches,
        optimizers,
        schedule.get_learning_rates(step_count),
    )
    return type(network)(*(round_to_float16(optimizer.weights) for optimizer in optimizers))


def minimize_loss[Batch](
    compute_loss: Callable[[Batch, list[Tensor]], Tensor],
    batches: Iterable[Batch],
    optimizers: Sequence[Adam],
    learning_rates: Iterable[float],
) -> None:
    """Take one gradient step on `compute_loss(batch, weights)` for each of `learning_rates`.

    `weights` has the array of each of `optimizers`. A step does not update an array that its loss does not use.
    """
    weights = [optimizer.weights for optimizer in optimizers]
    for learning_rate, batch in zip(learning_rates, batches, strict=False):
        _, gradients = compute_gradients(partial(compute_loss, batch), weights)
        for index, gradient in gradients.items():
            optimizers[index].apply_gradient(gradient, learning_rate)
