"""Training examples: the features of gold passages, with the correct candidates for each task."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from brat_assist.coreference.antecedent_basis.precision import LinkOutcome, evaluate_references
from brat_assist.coreference.candidate_scorer import CandidateBatch, CandidateExample
from brat_assist.coreference.features.passage_features import PassageFeatures
from brat_assist.coreference.features.span_features import MentionSpans
from brat_assist.coreference.model import FORMAT
from brat_assist.coreference.resolver import BOUNDARY_DIRECTIONS, TASKS, Resolver
from brat_assist.coreference.span_ranker import NO_CHAIN, SpanExample
from brat_assist.coreference.span_ranker_ensemble import SpanRankerEnsemble
from brat_assist.coreference.syntax.analysis import TextAnalysis
from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import Phrase, locate_mentions
from brat_assist.coreference.training.anaphor_bias import Observation, classify_anaphor
from brat_assist.ml.arrays import QUANTIZATION_STEP, Int8Array, round_to_int8
from brat_assist.ml.cache import ArrayCache
from brat_assist.ml.storage import pack_arrays, unpack_arrays
from brat_assist.nlp.encoder import Encoder
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import COREFERENCE, Layer
from brat_assist.standoff.provenance import compute_digest

# The array names in the cache, in the order of the fields of `CandidateBatch` and `MentionSpans`.
_BATCH_ARRAYS = ("tokens", "token_dropout", "about", "options", "sizes")
_SPAN_ARRAYS = (
    *("tokens", "sentences", "roots", "is_content", "acronyms", "cosines", "runs"),
    *("firsts", "lasts", "heads", "phrases", "lengths", "features", "token_dropout"),
)
_SPANS = "spans"


@dataclass(frozen=True)
class TrainingExample:
    """The examples from one passage."""

    by_task: dict[str, CandidateExample]  # a passage with no mention has only "links"
    spans: SpanExample | None  # None without the encoder


def get_task_examples(examples: Sequence[TrainingExample], task: str) -> list[CandidateExample]:
    return [example.by_task[task] for example in examples if task in example.by_task]


def get_span_examples(examples: Sequence[TrainingExample]) -> list[SpanExample]:
    return [example.spans for example in examples if example.spans]


# The folds of a round are in memory together, so they share their examples.
_LIVE_EXAMPLES = WeakValueDictionary[tuple[ArrayCache, str], TrainingExample]()


class _GoldPassage(NamedTuple):
    document: int
    passage: Passage
    phrases: list[Phrase]
    anaphors: list[int]
    chain_by_span: dict[Span, int]  # the chain index of each gold mention in the passage


@dataclass(frozen=True)
class TrainingSet:
    passages: list[_GoldPassage] = field(default_factory=list)
    link_outcomes: list[LinkOutcome] = field(default_factory=list)  # of the antecedent basis rules

    @classmethod
    def from_documents(
        cls, documents: Sequence[GoldDocument], max_tokens: float = math.inf, max_pairs: float = math.inf
    ) -> TrainingSet:
        """Parse `documents` into passages. `max_tokens` bounds the encoder's time, and `max_pairs` the memory."""
        # Sort first, so that the result does not depend on the order of `documents`.
        ordered = [document for document in documents if Layer.COREFERENCE in document.layers]
        ordered.sort(key=lambda document: (document.text, document.name))
        random.Random(0).shuffle(ordered)
        training_set = cls()
        token_count = pair_count = 0
        # Sample by digest, so that folds and later rounds select mostly the same documents, and hit the cache.
        for index, document in sorted(enumerate(ordered), key=lambda pair: compute_digest(pair[1].text)):
            if token_count > max_tokens or pair_count > max_pairs:
                break
            analysis, chains = TextAnalysis(document.text), document.annotations.get_chains(COREFERENCE)
            training_set.link_outcomes.extend(evaluate_references(analysis.references, chains))
            mentions = {span: chain_index for chain_index, chain in enumerate(chains) for span in chain.spans}
            for passage, phrases, anaphors in analysis.iter_passages():
                token_count += len(passage)
                pair_count += sum(anaphors)
                if token_count > max_tokens or pair_count > max_pairs:
                    break
                within = {span: mentions[span] for span in filter(passage.get_span(0, -1).contains, mentions)}
                training_set.passages.append(_GoldPassage(index, passage, phrases, anaphors, within))
        training_set.passages.sort(key=lambda gold: gold.document)
        return training_set

    def build_examples(self, encoder: Encoder | None, cache: ArrayCache) -> list[TrainingExample]:
        return [_load_example(gold, encoder, cache) for gold in self.passages]

    def iter_observations(self, resolver: Resolver, examples: Sequence[TrainingExample]) -> Iterator[Observation]:
        """Yield, for each anaphor, the predicted probability that it has an antecedent, and the gold answer."""
        for (document, passage, phrases, anaphors, _), example in zip(self.passages, examples, strict=True):
            batch, is_correct = example.by_task["links"]
            ensemble = None
            if resolver.span_rankers and example.spans:
                ensemble = SpanRankerEnsemble(resolver.span_rankers, example.spans.spans, len(phrases))
            links = resolver.predict_unbiased_links(batch, len(phrases), ensemble)
            predicted = np.tril(links, -1).sum(axis=1)
            for anaphor, is_null in zip(anaphors, is_correct[np.cumsum(batch.group_sizes) - 1], strict=True):
                kind = classify_anaphor(passage, phrases[anaphor])
                yield Observation(document, kind, float(predicted[anaphor]), not is_null)


def _load_example(gold: _GoldPassage, encoder: Encoder | None, cache: ArrayCache) -> TrainingExample:
    """Return a passage's example, with int8 features, from memory or `cache` if possible."""
    passage = gold.passage
    content = (passage.tokens, passage.is_text_start, passage.title_length, gold.anaphors, gold.chain_by_span)
    key = f"lesson {FORMAT.version} {encoder is None} {content}"
    if example := _LIVE_EXAMPLES.get((cache, key)):
        return example

    arrays = unpack_arrays(cache.get_or_compute(key, lambda: _pack_features(gold, encoder)).tobytes())
    by_task = {
        task: CandidateExample(
            CandidateBatch(*(arrays[f"{task}.{name}"] for name in _BATCH_ARRAYS)), arrays[f"{task}.right"]
        )
        for task in TASKS
        if f"{task}.right" in arrays
    }
    spans = MentionSpans(*(arrays[f"{_SPANS}.{name}"] for name in _SPAN_ARRAYS)) if encoder else None
    example = TrainingExample(by_task, _build_span_example(gold, spans) if spans else None)
    _LIVE_EXAMPLES[cache, key] = example
    return example


def _pack_features(gold: _GoldPassage, encoder: Encoder | None) -> Int8Array:
    features = PassageFeatures(gold.passage, gold.phrases, encoder)
    arrays: dict[str, Any] = {}
    if encoder:
        arrays = {f"{_SPANS}.{name}": array for name, array in zip(_SPAN_ARRAYS, features.spans, strict=True)}
    for task, example in _iter_task_examples(gold, features):
        arrays[f"{task}.right"] = example.is_correct
        for name, values in zip(_BATCH_ARRAYS, example.batch, strict=True):
            is_quantized = name in ("tokens", "options")
            arrays[f"{task}.{name}"] = round_to_int8(values / QUANTIZATION_STEP) if is_quantized else values
    return np.frombuffer(pack_arrays(arrays, compress=False), np.int8)


def _build_span_example(gold: _GoldPassage, spans: MentionSpans) -> SpanExample:
    chains = np.full(len(spans.firsts), NO_CHAIN)
    for span, chain_index in gold.chain_by_span.items():
        tokens = gold.passage.get_token_range(span)
        chains[(spans.firsts == tokens.start) & (spans.lasts == tokens.stop - 1)] = chain_index
    return SpanExample(spans, chains, np.isin(spans.phrases, gold.anaphors))


def _iter_task_examples(gold: _GoldPassage, features: PassageFeatures) -> Iterator[tuple[str, CandidateExample]]:
    mentions = locate_mentions(gold.passage, gold.phrases, gold.chain_by_span)
    labels = -1 - np.arange(len(gold.phrases))  # a phrase that is no mention gets a unique label
    labels[list(mentions)] = [gold.chain_by_span[span] for span in mentions.values()]
    is_correct = []
    for anaphor in gold.anaphors:
        antecedents = labels[:anaphor] == labels[anaphor]
        is_correct += [*antecedents, not antecedents.any()]
    yield "links", CandidateExample(features.build_link_batch(gold.anaphors), np.array(is_correct))

    for task, direction in BOUNDARY_DIRECTIONS.items():
        targets = {}
        for index, span in sorted(mentions.items()):
            phrase, tokens = gold.phrases[index], gold.passage.get_token_range(span)
            boundary = tokens[0] if task == "starts" else tokens[-1]
            if boundary in features.boundary_features.list_boundaries(phrase, direction):
                targets[phrase] = boundary
        if targets:
            batch, groups = features.build_boundary_batch(list(targets), direction)
            expected = np.repeat(list(targets.values()), batch.group_sizes)
            yield task, CandidateExample(batch, np.concatenate(groups) == expected)
