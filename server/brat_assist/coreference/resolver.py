"""Mention ranking: networks link head words to their antecedents, then predict their mentions' boundaries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from brat_assist.coreference.acronyms import AcronymLinker, with_long_form
from brat_assist.coreference.candidate_scorer import CandidateBatch, CandidateScorer
from brat_assist.coreference.decoding import MIN_LINK_PROBABILITY, MentionCandidate
from brat_assist.coreference.features.boundary_features import LEFT, RIGHT
from brat_assist.coreference.features.passage_features import PassageFeatures
from brat_assist.coreference.span_ranker import SpanRanker
from brat_assist.coreference.span_ranker_ensemble import Boundaries, SpanRankerEnsemble
from brat_assist.coreference.syntax.constituents import includes_outer_determiner, splits_conjoined_modifiers
from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import Phrase
from brat_assist.coreference.syntax.words import FIRST_PERSON, is_acronym
from brat_assist.coreference.training.anaphor_bias import AnaphorKind, classify_anaphor
from brat_assist.ml.arrays import FloatArray, IndexArray
from brat_assist.standoff.document import Span
from brat_assist.standoff.suggestions import Suggestion

TASKS = ("links", "starts", "ends")
BOUNDARY_DIRECTIONS = {"starts": LEFT, "ends": RIGHT}
# Calibration factors from cross-validation: the networks are overconfident with the encoder, underconfident without.
_ODDS_WITH_ENCODER, _ODDS_WITHOUT_ENCODER = 0.75, 1.2
_MIN_PROBABILITY = 0.005
_MAX_ALTERNATIVES = 3
_INVALID_SPAN_FACTOR = 1e-3


@dataclass(frozen=True)
class Resolver:
    """An ensemble of `networks` for each of `TASKS`, whose mean probabilities are blended with any `span_rankers`."""

    networks: Mapping[str, Sequence[CandidateScorer]]
    biases: Mapping[AnaphorKind, float]
    span_rankers: Sequence[SpanRanker] = ()  # they need the encoder, and pretraining on a large corpus

    def predict_unbiased_links(
        self, batch: CandidateBatch, phrase_count: int, ensemble: SpanRankerEnsemble | None
    ) -> FloatArray:
        """Return probabilities by anaphor and antecedent, before `biases`. The diagonal means no antecedent."""
        links = np.zeros((phrase_count, phrase_count), np.float32)
        links[tuple(batch.token_indexes)] = self.predict_probabilities("links", batch)
        return ensemble.blend_links(links) if ensemble else links

    def predict_probabilities(self, task: str, batch: CandidateBatch) -> FloatArray:
        probabilities = [network.compute_probabilities(batch) for network in self.networks[task]]
        return np.asarray(np.mean(probabilities, axis=0))


class PassageResolver:
    """Applies `resolver` to one passage."""

    def __init__(self, resolver: Resolver, features: PassageFeatures) -> None:
        self._resolver, self._features = resolver, features
        self._passage, self._phrases = features.passage, features.phrases
        self._offsets = np.array([self._passage.tokens[head].start for head in features.heads])
        rankers = resolver.span_rankers
        self._ensemble = SpanRankerEnsemble(rankers, features.spans, len(self._phrases)) if rankers else None

    def find_candidates(self, anaphors: Sequence[int]) -> Iterator[MentionCandidate]:
        """Rank antecedents for `anaphors`, and yield a candidate for each phrase that has a probable link."""
        links = self._predict_links(anaphors)
        np.fill_diagonal(links, 0)
        long_forms = AcronymLinker(self._passage, self._phrases).add_links(links, anaphors)
        linked = np.flatnonzero(links.sum(axis=0) + links.sum(axis=1) >= MIN_LINK_PROBABILITY).tolist()
        suggestions = self._predict_spans([self._phrases[index] for index in linked])
        for index in linked:
            suggestion = suggestions[self._phrases[index]]
            if index in long_forms:
                suggestion = with_long_form(suggestion, long_forms[index])
            likely = np.flatnonzero(links[index] > _MIN_PROBABILITY)
            yield self._build_candidate(index, suggestion, likely, links[index, likely])

    def rank_given_mentions(self, mentions: Mapping[int, Span]) -> Iterator[MentionCandidate]:
        """Yield a candidate for each of `mentions`, keyed by phrase index, with antecedents among them only."""
        indexes = sorted(mentions)
        links = self._predict_links(indexes)[np.ix_(indexes, indexes)]
        links /= links.sum(axis=1, keepdims=True)
        for row, index in enumerate(indexes):
            suggestion = Suggestion(mentions[index], 1.0)
            yield self._build_candidate(index, suggestion, indexes[:row], links[row, :row])

    def _predict_links(self, anaphors: Sequence[int]) -> FloatArray:
        batch = self._features.build_link_batch(anaphors)
        links = self._resolver.predict_unbiased_links(batch, len(self._phrases), self._ensemble)
        for anaphor in anaphors:
            kind = classify_anaphor(self._passage, self._phrases[anaphor])
            links[anaphor, :anaphor] *= np.exp(self._resolver.biases.get(kind, 0))
            links[anaphor] /= links[anaphor].sum()
        return links

    def _predict_spans(self, phrases: Sequence[Phrase]) -> dict[Phrase, Suggestion]:
        # A personal pronoun is always a one-token mention. Skipping these saves a third of the predictions.
        suggestions = {
            phrase: Suggestion(self._passage.get_span(phrase.head, phrase.head), 1.0)
            for phrase in phrases
            if phrase.is_pronoun and self._passage.tags[phrase.head].startswith("PRP")
        }
        if phrases := [phrase for phrase in phrases if phrase not in suggestions]:
            boundaries = (self._predict_boundaries(phrases, task) for task in BOUNDARY_DIRECTIONS)
            for phrase, starts, ends in zip(phrases, *boundaries, strict=True):
                spans = {(first, last): p_start * p_end for p_start, first in starts for p_end, last in ends}
                spans = self._ensemble.blend_boundaries(phrase.head, spans) if self._ensemble else spans
                suggestions[phrase] = _choose_span(self._passage, spans)
        return suggestions

    def _predict_boundaries(self, phrases: Sequence[Phrase], task: str) -> Iterator[list[tuple[float, int]]]:
        """Yield each phrase's best (probability, token) pairs for `task`, which is "starts" or "ends"."""
        batch, groups = self._features.build_boundary_batch(phrases, BOUNDARY_DIRECTIONS[task])
        probabilities = batch.split_by_group(self._resolver.predict_probabilities(task, batch))
        for values, tokens in zip(probabilities, groups, strict=True):
            yield nlargest(_MAX_ALTERNATIVES + 1, zip(values.tolist(), tokens.tolist(), strict=True))

    def _build_candidate(
        self, index: int, suggestion: Suggestion, antecedents: IndexArray | list[int], links: FloatArray
    ) -> MentionCandidate:
        """Return the candidate for phrase `index`. `links` has the probability of each of `antecedents`."""
        passage, phrase = self._passage, self._phrases[index]
        modifiers = " ".join(passage.stems[phrase.first : phrase.head]).replace("non - ", "non").split()
        acronym = passage.stems[phrase.head] if is_acronym(passage.words[phrase.head]) else ""
        name = " ".join(phrase.name) if acronym or len(phrase.name) > 1 else ""
        return MentionCandidate(
            head=passage.tokens[phrase.head].start,
            suggestion=suggestion,
            antecedents=dict(zip(self._offsets[antecedents].tolist(), links.tolist(), strict=True)),
            modifiers=frozenset(modifiers),
            name="we" if passage.classes[phrase.head] in FIRST_PERSON else name,
            acronym=acronym,
            context_start=passage.tokens[0].start,
            odds_factor=_ODDS_WITH_ENCODER if self._features.is_encoded else _ODDS_WITHOUT_ENCODER,
        )


def _choose_span(passage: Passage, probabilities: Mapping[Boundaries, float]) -> Suggestion:
    """Return the most probable span, with its alternatives.

    A span that splits conjoined modifiers passes its probability to the others. One that is only a modifier loses it,
    because its head is probably no mention.
    """
    weights = dict(probabilities)
    for first, last in weights:
        weights[first, last] *= _INVALID_SPAN_FACTOR if splits_conjoined_modifiers(passage, first) else 1
    scale = sum(probabilities.values()) / sum(weights.values())
    scored = []
    for (first, last), weight in weights.items():
        factor = _INVALID_SPAN_FACTOR if includes_outer_determiner(passage, first, last) else 1
        scored.append((min(weight * scale, 1) * factor, passage.get_span(first, last)))
    (probability, best), *others = nlargest(_MAX_ALTERNATIVES + 1, scored)
    return Suggestion(best, probability, tuple(span for score, span in others if score > _MIN_PROBABILITY))
