"""The strategies for fine-tuning a citation model on a team's finished documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import islice

import numpy as np

from brat_assist.citations.crf.features import CitationPassage
from brat_assist.citations.crf.labels import encode_labels, to_token_spans
from brat_assist.citations.crf.weights import Crf
from brat_assist.citations.fine_tuning.conventions import Conventions, learn_conventions
from brat_assist.citations.fine_tuning.crf import PartialLabels, fine_tune_crf
from brat_assist.citations.fine_tuning.labelling import LABELLING
from brat_assist.citations.fine_tuning.reranker import fine_tune_reranker
from brat_assist.citations.fine_tuning.reviews import SuggestFunction, get_annotated_types, review_document
from brat_assist.citations.model import CitationModel
from brat_assist.citations.reranking.network import Reranker
from brat_assist.citations.reranking.training import RerankerExample
from brat_assist.citations.tagger import CitationTagger
from brat_assist.citations.text.gazetteers import Entries
from brat_assist.citations.text.typesetting import undo_typesetting
from brat_assist.citations.training.from_scratch import merge_pseudo_labels, train_model
from brat_assist.citations.training.gold_repair import repair_gold
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import Layer, get_builtin_types, get_layers_for_types
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.suggestions import Confidence

# The CRF's prior is stronger for few documents, where nothing outweighs one document's anomalies.
_MIN_PENALTY, _SMALL_SAMPLE_PENALTY = 3.0, 24.0
_STRONG_PRIOR, _WEAK_PRIOR = 3.0, 0.5  # multiples of that penalty
_RERANKER_PENALTY = 5.0
_MAX_TRAINING_TOKENS = 600_000  # about 300 patents. It bounds memory
_REPLAY_WEIGHT = 0.4
_MAX_REPLAY_TOKENS, _REPLAY_RATIO = 80_000, 2
# Training from scratch needs this many spans of a type, of which one long list of references counts only some.
_MIN_FROM_SCRATCH_SPANS, _MAX_SPANS_PER_DOCUMENT = 100, 25
_FOLD_COUNT, _SYNTHETIC_COUNT = 2, 10
_BLEND_STRATEGY = "strong prior + from scratch"

_DocumentPassage = tuple[GoldDocument, CitationPassage]


class CitationFineTuner:
    """Fine-tunes `model` on `documents` by several strategies, each of which learns the team's conventions.

    `suggest` returns the model's suggestions before any conventions are applied.
    """

    def __init__(
        self, model: CitationModel, documents: Sequence[GoldDocument], suggest: SuggestFunction, custom_entries: Entries
    ) -> None:
        self._model, self._suggest, self._custom_entries = model, suggest, custom_entries
        self._documents = [replace(document, text=undo_typesetting(document.text)) for document in documents]
        self._tagger = CitationTagger(model, custom_entries)
        self._extractor = self._tagger.extractor

    def list_strategies(self) -> dict[str, Callable[[], CitationModel]]:
        """Return a training function for each strategy that has enough data, the default first."""
        train_strong = cache(partial(self._fine_tune, _STRONG_PRIOR))
        strategies: dict[str, Callable[[], CitationModel]] = {}
        has_enough = [self._count_spans(type) >= _MIN_FROM_SCRATCH_SPANS for type in self._model.preset.types]
        if any(has_enough):
            strategies[_BLEND_STRATEGY] = lambda: _merge_rerankers(train_strong(), self._from_scratch)
        strategies |= {
            "strong prior": train_strong,
            "weak prior": partial(self._fine_tune, _WEAK_PRIOR),
            "Citation spans only": partial(self._fine_tune, 1, Layer.CITATIONS),
            "conventions only": lambda: self._model_and_gold[0],
        }
        # The model would lose a type with few gold spans, and validation on these documents could not detect that.
        if all(has_enough):
            strategies["from scratch"] = lambda: self._from_scratch
        return strategies

    def _count_spans(self, type: str) -> int:
        return sum(
            min(len(document.annotations.get_spans(type)), _MAX_SPANS_PER_DOCUMENT)
            for document in self._documents
            if type in get_builtin_types(document.layers)
        )

    def _fine_tune(self, prior_strength: float, layer: Layer | None = None) -> CitationModel:
        """Return the model with its weights fine-tuned on the gold of `layer`, or of all layers if that is None."""
        model, gold = self._model_and_gold
        passages = []
        for document, passage in self._passages:
            document = document.select_layers(frozenset({layer})) if layer else document
            if get_annotated_types(model, document):
                passages.append((document, passage))
        if not passages:
            return model
        penalty = prior_strength * (_MIN_PENALTY + _SMALL_SAMPLE_PENALTY / len(gold))
        return replace(model, crf=self._train_crf(passages, penalty), reranker=self._train_reranker(passages))

    def _train_crf(self, passages: Sequence[_DocumentPassage], penalty: float) -> Crf:
        """Fine-tune the CRF on `passages`, and then again with pseudo-labelled text replayed against forgetting."""
        model = self._model
        examples = [
            self._build_labels(passage, document.annotations.spans, get_annotated_types(model, document), 1)
            for document, passage in passages
        ]
        crf = fine_tune_crf(model.crf, examples, penalty)
        unlabelled = [document for document in self._documents if not get_annotated_types(model, document)]
        if not unlabelled:
            return crf

        new_tagger = CitationTagger(replace(model, crf=crf), self._custom_entries)
        max_tokens = min(_MAX_REPLAY_TOKENS, _REPLAY_RATIO * sum(len(example.gaps) for example in examples))
        first_passages = (
            (document, passage)
            for document in unlabelled
            for passage in islice(self._extractor.iter_passages(document.text), 1)
        )
        for document, passage in _limit_tokens(first_passages, max_tokens):
            # Only High suggestions are preserved. Preserving the others too would cost a quarter of the gain.
            old, new = (tagger.tag_passage(document.text, passage) for tagger in (self._tagger, new_tagger))
            spans = [suggestion.span for suggestion in old if suggestion.confidence is Confidence.HIGH]
            spans += [suggestion.span for suggestion in new if not any(map(suggestion.span.overlaps, spans))]
            examples.append(self._build_labels(passage, spans, set(model.preset.types), _REPLAY_WEIGHT))
        return fine_tune_crf(model.crf, examples, penalty)

    def _build_labels(
        self, passage: CitationPassage, spans: Sequence[Span], types: set[str], weight: float
    ) -> PartialLabels:
        """Convert `spans` to allowed labels. A token outside them may have any type that is not in `types`."""
        labels, tokens = self._model.crf.labels, passage.tokens
        token_spans = to_token_spans(tokens, (span for span in spans if span.type in types))
        encoded = encode_labels(tokens, token_spans, labels)
        allowed = encoded[:, None] == np.arange(len(labels))
        allowed[encoded == 0] = [label.partition("-")[2] not in types for label in labels]
        return PartialLabels(passage.compute_columns(self._model.crf.tables), tokens.gaps, allowed, weight)

    def _train_reranker(self, passages: Sequence[_DocumentPassage]) -> Reranker:
        """Fine-tune the reranker on the candidates of the original CRF, for which `passages` are unseen text."""
        model, types = self._model, self._model.preset.types
        examples, is_annotated = [], []
        for document, passage in passages:
            if len(candidates := self._extractor.generate_candidates(document.text, passage, model.crf)):
                gold, annotated_types = document.annotations.spans, get_annotated_types(model, document)
                examples.append(RerankerExample.from_candidates(passage, candidates, gold, types, 1))
                is_annotated.append(np.array([type in annotated_types for type in types])[candidates.type])
        if not examples:
            return model.reranker
        return fine_tune_reranker(model.reranker, examples, np.concatenate(is_annotated), _RERANKER_PENALTY)

    @cached_property
    def _from_scratch(self) -> CitationModel:
        """A model trained only on the team's documents. The original model pseudo-labels unannotated types."""
        model = self._model_and_gold[0]
        layers = get_layers_for_types(model.preset.types)

        def add_pseudo_labels(document: GoldDocument) -> GoldDocument:
            types = get_annotated_types(model, document)
            spans = (suggestion.span for suggestion in self._tagger.tag(document.text))
            predicted = [span for span in spans if span.type not in types]
            return replace(merge_pseudo_labels(document, document.annotations.spans, predicted), layers=layers)

        documents = {document.name: document for document, _ in self._passages}.values()
        preset = replace(model.preset, folds=_FOLD_COUNT, synthetic_count=_SYNTHETIC_COUNT)
        trained = train_model(list(map(add_pseudo_labels, documents)), preset, self._custom_entries)
        return replace(trained, conventions=model.conventions, rejected_categories=model.rejected_categories)

    @cached_property
    def _passages(self) -> list[_DocumentPassage]:
        """The gold passages up to `_MAX_TRAINING_TOKENS`: documents with spans first, and then by digest."""
        gold = sorted(self._model_and_gold[1], key=lambda document: compute_digest(document.text))
        gold.sort(key=lambda document: not document.annotations.spans)
        passages = (
            (document, passage) for document in gold for passage in self._extractor.iter_passages(document.text)
        )
        return list(_limit_tokens(passages, _MAX_TRAINING_TOKENS))

    @cached_property
    def _model_and_gold(self) -> tuple[CitationModel, list[GoldDocument]]:
        """The model with the team's conventions and rejected categories, and the gold with those undone."""
        model = self._model
        documents = (document for document in self._documents if get_annotated_types(model, document))
        reviews = [review_document(model, document, self._suggest) for document in documents]
        rejected = LABELLING.find_rejected_categories(
            (review.document.text, review.match_spans() + review.links) for review in reviews
        )
        rejected = tuple(sorted({*model.rejected_categories, *rejected}))
        corrections = ((review.document.text, review.find_corrections().items()) for review in reviews)
        conventions = Conventions({**model.conventions.counts, **learn_conventions(corrections).counts})
        gold = [review.undo_conventions(conventions, rejected) for review in reviews]
        gold = repair_gold(gold, frozenset(model.common_words))
        return replace(model, conventions=conventions, rejected_categories=rejected), gold


def _merge_rerankers(model: CitationModel, other: CitationModel) -> CitationModel:
    """Add the reranker of `other` to `model`. One trained with a weak CRF relies more on a span's own words."""
    return replace(model, reranker=Reranker(model.reranker.networks + other.reranker.networks))


def _limit_tokens(passages: Iterable[_DocumentPassage], max_tokens: int) -> Iterator[_DocumentPassage]:
    """Yield `passages` up to and including the one at which the token count reaches `max_tokens`."""
    for document, passage in passages:
        yield document, passage
        if (max_tokens := max_tokens - len(passage.tokens)) <= 0:
            return
