"""The strategies for training a coreference model on a team's documents. A round selects among them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from brat_assist.coreference.model import CoreferenceModel
from brat_assist.coreference.resolver import TASKS, Resolver
from brat_assist.coreference.training.anaphor_bias import learn_biases
from brat_assist.coreference.training.examples import TrainingSet, get_span_examples, get_task_examples
from brat_assist.coreference.training.from_scratch import SINGLE_NETWORK, covers_all_tasks, train_resolver
from brat_assist.ml.cache import ArrayCache
from brat_assist.ml.training import Network, TrainingSchedule, train_network
from brat_assist.nlp.encoder import Encoder
from brat_assist.standoff.gold import GoldDocument

_LOW_RATE, _HIGH_RATE, _FROM_SCRATCH = "low learning rate", "high learning rate", "from scratch"
# A blend, joined by " + ", averages the probabilities of its components. The first strategy is the default.
STRATEGIES = (
    *(_HIGH_RATE, _LOW_RATE, _FROM_SCRATCH),
    *(f"{_LOW_RATE} + {_HIGH_RATE}", f"{_HIGH_RATE} + {_FROM_SCRATCH}"),
)
_SCHEDULES = {
    _LOW_RATE: TrainingSchedule(epochs=6, learning_rate=4e-4, weight_decay=5, max_steps=2000),
    _HIGH_RATE: TrainingSchedule(epochs=12, learning_rate=2e-3, weight_decay=1, min_steps=200),
}
_SPAN_SCHEDULES = {
    _LOW_RATE: TrainingSchedule(epochs=3, learning_rate=3e-4, weight_decay=5, max_steps=1000),
    _HIGH_RATE: TrainingSchedule(epochs=12, learning_rate=1.3e-3, weight_decay=1, min_steps=240),
}
# The limits of the training sample: about 1,000 abstracts, whose features take 3 GB.
_MAX_TOKENS, _MAX_PAIRS = 300_000, 4_000_000
_SCHEME_SAMPLE_SIZE = 30  # passages


class CoreferenceFineTuner:
    """Trains on `documents` by any of `STRATEGIES`. Each component is trained at most once, on first use.

    `load_schemes` returns the possible initial models. If `encoder` is None, the result has no encoded resolver,
    because that one would not have been trained on `documents`.
    """

    def __init__(
        self,
        load_schemes: Callable[[], Sequence[CoreferenceModel]],
        documents: Sequence[GoldDocument],
        encoder: Encoder | None,
        array_cache: ArrayCache,
    ) -> None:
        self._load_schemes, self._documents, self._encoder = load_schemes, documents, encoder
        self._get_examples = cache(
            lambda is_encoded: self._training_set.build_examples(encoder if is_encoded else None, array_cache)
        )
        self._get_component = cache(self._train_component)

    def train_model(self, strategy: str) -> CoreferenceModel:
        precision = self._initial_model.basis_precision.with_outcomes(self._training_set.link_outcomes)
        encoded = self._build_resolver(strategy, is_encoded=True) if self._is_encoded else None
        return CoreferenceModel(partial(self._build_resolver, strategy, is_encoded=False), encoded, precision)

    @cached_property
    def _training_set(self) -> TrainingSet:
        return TrainingSet.from_documents(self._documents, _MAX_TOKENS, _MAX_PAIRS)

    @cached_property
    def _is_encoded(self) -> bool:
        return self._encoder is not None and self._load_schemes()[0].encoded is not None

    @cached_property
    def _initial_model(self) -> CoreferenceModel:
        """The model of the annotation scheme with the lowest loss on a sample of the documents."""
        sample = self._get_examples(self._is_encoded)[:_SCHEME_SAMPLE_SIZE]

        def compute_loss(model: CoreferenceModel) -> float:
            networks = model.get_resolver(self._is_encoded).networks
            return sum(
                float(networks[task][0].compute_loss(example))
                for task in TASKS
                for example in get_task_examples(sample, task)
            )

        return min(self._load_schemes(), key=compute_loss)

    def _build_resolver(self, strategy: str, is_encoded: bool) -> Resolver:
        """Blend the components of `strategy`, and learn the blend's anaphor biases."""
        parts = [self._get_component(name, is_encoded) for name in strategy.split(" + ")]
        networks = {task: [network for part in parts for network in part.networks[task]] for task in TASKS}
        blend = Resolver(networks, {}, [ranker for part in parts for ranker in part.span_rankers])
        observations = self._training_set.iter_observations(blend, self._get_examples(is_encoded))
        initial_biases = self._initial_model.get_resolver(is_encoded).biases
        return replace(blend, biases=learn_biases(initial_biases, observations))

    def _train_component(self, name: str, is_encoded: bool) -> Resolver:
        examples, initial = self._get_examples(is_encoded), self._initial_model.get_resolver(is_encoded)
        if name == _FROM_SCRATCH:
            if covers_all_tasks(examples):
                return train_resolver(examples, SINGLE_NETWORK)
            return self._get_component(_HIGH_RATE, is_encoded)
        networks = {
            task: _train_networks(initial.networks[task], get_task_examples(examples, task), _SCHEDULES[name])
            for task in TASKS
        }
        rankers = _train_networks(initial.span_rankers, get_span_examples(examples), _SPAN_SCHEDULES[name])
        return Resolver(networks, {}, rankers)


def _train_networks[N: Network](
    networks: Sequence[N], examples: Sequence[object], schedule: TrainingSchedule
) -> list[N]:
    return [
        train_network(type(network), examples, schedule, seed, network) if examples else network
        for seed, network in enumerate(networks)
    ]
