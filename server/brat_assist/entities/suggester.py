"""The suggester for custom types: the neural tagger for English if there is an encoder, and otherwise the CRFs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from brat_assist.entities.chunks import TextChunk, split_chunks
from brat_assist.entities.crf_tagger import train_crf_taggers
from brat_assist.entities.decoding import decode_spans
from brat_assist.entities.examples import build_examples, find_overlap_patterns
from brat_assist.entities.features import compute_word_features
from brat_assist.entities.lattice import encode_span_labels, find_spans
from brat_assist.entities.model import EntityModel, read_model, write_model
from brat_assist.entities.neural_tagger import NeuralTagger
from brat_assist.ml.arrays import FloatArray
from brat_assist.ml.cache import ArrayCache
from brat_assist.nlp.encoder import Encoder, open_encoder
from brat_assist.nlp.labelling import LabellingRules
from brat_assist.nlp.language_detection import is_english
from brat_assist.nlp.sentences import split_sentences
from brat_assist.resources import Resources
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.suggestions import Suggestions

_WITHOUT_ENCODER = "Custom types are suggested without the encoder, so less accurately."


@dataclass(frozen=True)
class EntitySuggester:
    labelling: ClassVar[LabellingRules] = LabellingRules()

    model: EntityModel
    resources: Resources
    encoder: Encoder | None = None
    notices: Sequence[str] = ()

    def suggest(
        self, text: str, layers: frozenset[Layer], annotations: DocumentAnnotations = DocumentAnnotations()
    ) -> Suggestions:
        if Layer.ENTITIES not in layers or not self.model.types:
            return Suggestions()
        is_english_text = is_english(text)
        probabilities = defaultdict[Span, float](float)
        for chunk in split_chunks(text):
            for scores in self._compute_scores(chunk, is_english_text):
                for first, last, type, probability in find_spans(scores, chunk.sentence_lengths):
                    span = Span(chunk.starts[first], chunk.ends[last], self.model.types[type])
                    probabilities[span] += probability
        return Suggestions(tuple(decode_spans(text, probabilities, self.model.overlap_patterns)))

    def rank_types(self, text: str, span: Span) -> list[str]:
        """Return the model's types, in descending order of their probability for `span`."""
        chunk = TextChunk.from_sentences(text, list(split_sentences(text)))
        if not (words := chunk.get_range(span.start, span.end)) or not self.model.types:
            return []
        labels = [encode_span_labels(len(words), type) for type in range(len(self.model.types))]
        levels = self._compute_scores(chunk, is_english(text))
        log_odds = [(scores[words, labels] - scores[words, 0]).sum(axis=1) for scores in levels]
        return [self.model.types[type] for type in np.argsort(-np.max(log_odds, axis=0))]

    def _compute_scores(self, chunk: TextChunk, is_english_text: bool) -> list[FloatArray]:
        """Return scores by word and label, for each level."""
        if self.encoder and self.model.neural_tagger and is_english_text:
            features = compute_word_features(chunk, self.encoder, ArrayCache(self.resources.cache))
            return list(self.model.neural_tagger.compute_scores(features, chunk.sentence_lengths))
        type_count = len(self.model.types)
        return [tagger.compute_scores(chunk, type_count) for tagger in self.model.get_crf_taggers()]

    @classmethod
    def train(cls, documents: Sequence[GoldDocument], resources: Resources) -> Self:
        documents = [document for document in documents if Layer.ENTITIES in document.layers]
        types = sorted({span.type for document in documents for span in document.annotations.custom_spans})
        examples = build_examples(documents, types)
        if not any(example.labels.any() for example in examples):
            return cls(EntityModel(), resources)
        english = [example for example in examples if example.is_english]
        encoder, notices = _open_encoder(resources, any(example.labels.any() for example in english))
        neural_tagger = None
        if encoder:
            array_cache = ArrayCache(resources.cache)
            features = [compute_word_features(example.chunk, encoder, array_cache) for example in english]
            neural_tagger = NeuralTagger.train(english, features)
        get_crf_taggers = cache(partial(train_crf_taggers, examples))
        model = EntityModel(types, find_overlap_patterns(documents), neural_tagger, get_crf_taggers)
        return cls(model, resources, encoder, notices)

    def save(self, directory: Path) -> None:
        write_model(self.model, directory)

    @classmethod
    def load(cls, directory: Path, resources: Resources) -> Self:
        model = read_model(directory)
        return cls(model, resources, *_open_encoder(resources, model.neural_tagger is not None))


def _open_encoder(resources: Resources, is_needed: bool) -> tuple[Encoder | None, tuple[str, ...]]:
    return open_encoder(resources.encoder, _WITHOUT_ENCODER) if is_needed else (None, ())
