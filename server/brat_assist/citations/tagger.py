"""Finds the citations in a text with a model's CRF and reranker."""

from brat_assist.citations.crf.features import CitationPassage
from brat_assist.citations.feature_extraction import CitationFeatureExtractor
from brat_assist.citations.model import CitationModel
from brat_assist.citations.reranking.selection import MIN_PROBABILITY, select_spans
from brat_assist.citations.reranking.span_features import compute_span_features
from brat_assist.citations.text.gazetteers import Entries
from brat_assist.standoff.suggestions import Suggestion


class CitationTagger:
    def __init__(self, model: CitationModel, custom_entries: Entries, min_probability: float = MIN_PROBABILITY) -> None:
        """`min_probability` is the lowest reranker probability at which a span is suggested."""
        self.model, self._min_probability = model, min_probability
        self.extractor = CitationFeatureExtractor(model.preset, model.common_words, model.mined, custom_entries)

    def tag(self, text: str) -> list[Suggestion]:
        """Return the citations of `text` in document order. No two overlap."""
        passages = self.extractor.iter_passages(text)
        return [suggestion for passage in passages for suggestion in self.tag_passage(text, passage)]

    def tag_passage(self, text: str, passage: CitationPassage) -> list[Suggestion]:
        candidates = self.extractor.generate_candidates(text, passage, self.model.crf)
        if not len(candidates):
            return []
        features, types = compute_span_features(passage, candidates), self.model.preset.types
        probabilities = self.model.reranker.compute_probabilities(features, candidates)
        return select_spans(passage.tokens, candidates, probabilities, types, self._min_probability)
