"""Multi-task training of one network on several corpora whose annotation schemes differ."""

from collections.abc import Sequence

import numpy as np

from brat_assist.ml.adam import Adam
from brat_assist.ml.arrays import round_to_float16
from brat_assist.ml.autodiff import Tensor
from brat_assist.ml.training import Network, TrainingSchedule, minimize_loss

_OFFSET_DECAY = 1.0


def train_scheme_networks[N: Network](
    network_type: type[N],
    corpora: Sequence[Sequence[object]],
    schedule: TrainingSchedule,
    seed: int,
    sample_ratio: float = 1.3,
) -> list[N]:
    """Return a network for each of `corpora`: shared weights, plus its own offsets to every array but the first.

    A corpus that is larger than the first is sampled, so that it does not dominate. The sample starts at
    `sample_ratio` times the size of the first corpus, and shrinks linearly with each epoch.
    """
    rng = np.random.default_rng(seed)
    shared = list(network_type.initialize(corpora[0][0], rng))
    offsets = [np.zeros_like(array) for _ in corpora for array in shared[1:]]
    optimizers = [Adam(array, schedule.weight_decay) for array in shared]
    optimizers += [Adam(array, _OFFSET_DECAY) for array in offsets]

    def build_network(scheme: int, weights: Sequence[Tensor]) -> N:
        scheme_offsets = weights[len(shared) + scheme * (len(shared) - 1) :]
        return network_type(weights[0], *map(np.add, weights[1 : len(shared)], scheme_offsets, strict=False))

    def compute_loss(step: tuple[int, object], weights: Sequence[Tensor]) -> Tensor:
        scheme, example = step
        return build_network(scheme, weights).compute_loss(example, rng)

    steps = []
    for epoch in range(schedule.epochs):
        sample_size = int(sample_ratio * len(corpora[0]) * (1 - epoch / schedule.epochs))
        sample = []
        for scheme, corpus in enumerate(corpora):
            indexes = rng.permutation(len(corpus)).tolist()
            indexes = indexes[:sample_size] if len(corpus) > len(corpora[0]) else indexes
            sample += [(scheme, corpus[index]) for index in indexes]
        steps += [sample[index] for index in rng.permutation(len(sample)).tolist()]
    minimize_loss(compute_loss, steps, optimizers, schedule.get_learning_rates(len(steps)))
    networks = (build_network(scheme, shared + offsets) for scheme in range(len(corpora)))
    return [network_type(*map(round_to_float16, network)) for network in networks]
