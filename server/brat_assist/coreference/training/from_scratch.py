"""Training a model from scratch, on one corpus or on several with different annotation schemes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from brat_assist.coreference.antecedent_basis.precision import PRIOR_PRECISION
from brat_assist.coreference.candidate_scorer import CandidateScorer
from brat_assist.coreference.model import CoreferenceModel
from brat_assist.coreference.resolver import TASKS, Resolver
from brat_assist.coreference.span_ranker import SpanRanker
from brat_assist.coreference.training.examples import TrainingExample, TrainingSet, get_span_examples, get_task_examples
from brat_assist.coreference.training.multi_task import train_scheme_networks
from brat_assist.errors import AssistError
from brat_assist.ml.cache import ArrayCache
from brat_assist.ml.training import TrainingSchedule, train_network
from brat_assist.nlp.encoder import Encoder
from brat_assist.standoff.gold import GoldDocument

ENSEMBLE_SIZES = {"links": 4, "starts": 1, "ends": 3}
SINGLE_NETWORK = dict.fromkeys(TASKS, 1)  # in a blend with a span ranker, more do not improve the score
_SCHEDULES = {
    "links": TrainingSchedule(16, 3e-3, 0.3),
    "starts": TrainingSchedule(12, 3e-3, 0.5),
    "ends": TrainingSchedule(16, 3e-3, 0.5),
}
_SPAN_SCHEDULE = TrainingSchedule(12, 1.5e-3, 0.1)


def train_model(documents: Sequence[GoldDocument], encoder: Encoder | None) -> CoreferenceModel:
    training_set = TrainingSet.from_documents(documents)
    examples = training_set.build_examples(None, ArrayCache())
    if not covers_all_tasks(examples):
        raise AssistError("The gold has no chain of Mention spans to train on.")
    plain = train_resolver(examples)
    encoded = train_resolver(training_set.build_examples(encoder, ArrayCache())) if encoder else None
    return CoreferenceModel(lambda: plain, encoded, PRIOR_PRECISION.with_outcomes(training_set.link_outcomes))


def train_scheme_models(
    corpora: Sequence[Sequence[GoldDocument]], encoder: Encoder, cache: ArrayCache
) -> list[CoreferenceModel]:
    """Train on all `corpora` jointly, and return a model for the annotation scheme of each."""
    training_sets = [TrainingSet.from_documents(documents) for documents in corpora]

    def train_resolvers(encoder: Encoder | None) -> Iterator[Resolver]:
        examples = [training_set.build_examples(encoder, cache) for training_set in training_sets]
        ensembles = {}  # by task, seed and scheme
        for task, size in (SINGLE_NETWORK if encoder else ENSEMBLE_SIZES).items():
            task_examples = [get_task_examples(corpus, task) for corpus in examples]
            ensembles[task] = [
                train_scheme_networks(CandidateScorer, task_examples, _SCHEDULES[task], seed) for seed in range(size)
            ]
        rankers = []
        if encoder:
            span_examples = list(map(get_span_examples, examples))
            rankers = train_scheme_networks(SpanRanker, span_examples, _SPAN_SCHEDULE, seed=0, sample_ratio=8)
        for scheme in range(len(corpora)):
            networks = {task: [by_scheme[scheme] for by_scheme in ensembles[task]] for task in TASKS}
            yield Resolver(networks, {}, rankers[scheme : scheme + 1])

    plain = list(train_resolvers(None))
    return [
        CoreferenceModel(partial(plain.__getitem__, scheme), encoded, PRIOR_PRECISION)
        for scheme, encoded in enumerate(train_resolvers(encoder))
    ]


def covers_all_tasks(examples: Sequence[TrainingExample]) -> bool:
    return all(get_task_examples(examples, task) for task in TASKS)


def train_resolver(examples: Sequence[TrainingExample], sizes: Mapping[str, int] = ENSEMBLE_SIZES) -> Resolver:
    """Train `sizes[task]` networks for each task. A span ranker would need more data than one corpus of abstracts."""
    networks = {}
    for task, size in sizes.items():
        train = partial(train_network, CandidateScorer, get_task_examples(examples, task), _SCHEDULES[task])
        networks[task] = [train(seed) for seed in range(size)]
    return Resolver(networks, biases={})
