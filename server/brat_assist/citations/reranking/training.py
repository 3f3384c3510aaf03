"""Trains the reranker to maximize the likelihood of the gold set of spans, with Adam and dropout."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brat_assist.citations.crf.features import CitationPassage
from brat_assist.citations.crf.labels import TokenSpan, to_token_spans
from brat_assist.citations.reranking.candidates import CandidateSpans
from brat_assist.citations.reranking.network import Reranker, SpanBatch, SpanNetwork
from brat_assist.citations.reranking.span_features import SpanFeatures, compute_span_features
from brat_assist.ml.arrays import BoolArray
from brat_assist.ml.training import TrainingSchedule, train_on_batches
from brat_assist.standoff.document import Span

_NETWORK_COUNT = 3
_BATCH_SIZE = 200
_SCHEDULE = TrainingSchedule(epochs=15, learning_rate=7e-3, weight_decay=0.3, warmup_steps=1)


@dataclass(frozen=True)
class RerankerExample:
    """The candidates of one passage, from a CRF that was not trained on it."""

    candidates: CandidateSpans
    features: SpanFeatures
    is_correct: BoolArray
    weight: float

    @classmethod
    def from_candidates(
        cls,
        passage: CitationPassage,
        candidates: CandidateSpans,
        gold: Iterable[Span],
        types: Sequence[str],
        weight: float,
    ) -> RerankerExample:
        type_names = (types[type] for type in candidates.type)
        spans = map(TokenSpan, candidates.first, candidates.last, type_names, strict=True)
        gold_spans = set(to_token_spans(passage.tokens, gold))
        is_correct = np.array([span in gold_spans for span in spans])
        return cls(candidates, compute_span_features(passage, candidates), is_correct, weight)


def train_reranker(examples: Sequence[RerankerExample]) -> Reranker:
    data = concatenate_examples(examples)
    numeric = data.features.numeric
    mean, scale = numeric.mean(axis=0), numeric.std(axis=0) + 0.1
    data = data._replace(features=SpanFeatures((numeric - mean) / scale, data.features.kinds))
    batch_count = len(numeric) // _BATCH_SIZE + 1

    def train_member(seed: int) -> SpanNetwork:
        rng = np.random.default_rng(seed)
        batches = (batch for _ in range(_SCHEDULE.epochs) for batch in _split_batches(data, batch_count, rng))
        network = SpanNetwork.initialize(data, rng)
        network = train_on_batches(network, batches, _SCHEDULE, _SCHEDULE.epochs * batch_count, rng)
        # Fold the standardization into the weights, so that the network takes raw features.
        numeric_weights = network.hidden_weights[: len(mean)]
        numeric_weights /= scale[:, None]
        return network._replace(hidden_bias=network.hidden_bias - mean @ numeric_weights)

    return Reranker(tuple(map(train_member, range(_NETWORK_COUNT))))


def concatenate_examples(examples: Sequence[RerankerExample]) -> SpanBatch:
    """Return `examples` as one batch, with token indexes shifted so that passages do not overlap."""
    sizes = [len(example.is_correct) for example in examples]
    shifts = np.repeat(np.cumsum([0, *(example.candidates.last[-1] + 1 for example in examples[:-1])]), sizes)
    return SpanBatch(
        SpanFeatures(
            np.concatenate([example.features.numeric for example in examples]),
            np.concatenate([example.features.kinds for example in examples]),
        ),
        np.concatenate([example.candidates.log_odds for example in examples]),
        np.concatenate([example.candidates.first for example in examples]) + shifts,
        np.concatenate([example.candidates.last for example in examples]) + shifts,
        np.concatenate([example.is_correct for example in examples]),
        np.repeat([float(example.weight) for example in examples], sizes),
    )


def _split_batches(data: SpanBatch, batch_count: int, rng: np.random.Generator) -> Iterator[SpanBatch]:
    """Split `data` into random minibatches. Candidates that compete stay together, and in order."""
    starts_group = np.minimum.accumulate(data.firsts[::-1])[::-1][1:] > data.lasts[:-1]
    groups = np.cumsum(np.append(0, starts_group))
    batch_indexes = rng.integers(batch_count, size=groups[-1] + 1)[groups]
    order = np.argsort(batch_indexes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(batch_indexes[order])) + 1):
        features = SpanFeatures(data.features.numeric[rows], data.features.kinds[rows])
        yield SpanBatch(features, *(column[rows] for column in data[1:]))
