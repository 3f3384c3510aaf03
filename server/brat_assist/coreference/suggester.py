"""The coreference suggester: antecedent basis rules, then the networks, then decoding."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from brat_assist.coreference.decoding import MentionCandidate, decode_chains, decode_given_mentions
from brat_assist.coreference.features.passage_features import PassageFeatures
from brat_assist.coreference.model import SCHEMES_DIRECTORY, CoreferenceModel, read_model, write_model
from brat_assist.coreference.resolver import PassageResolver
from brat_assist.coreference.syntax.analysis import TextAnalysis
from brat_assist.coreference.syntax.passage import Passage
from brat_assist.coreference.syntax.phrases import Phrase, locate_mentions
from brat_assist.coreference.training.fine_tuning import STRATEGIES, CoreferenceFineTuner
from brat_assist.coreference.training.from_scratch import train_model
from brat_assist.ml.cache import ArrayCache
from brat_assist.nlp.encoder import Encoder, open_encoder
from brat_assist.nlp.labelling import LabellingRules
from brat_assist.nlp.parser import get_parser
from brat_assist.resources import Resources
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import COREFERENCE, Layer
from brat_assist.standoff.suggestions import Suggestions

_TRAINED_WITHOUT_ENCODER = (
    "The coreference model was trained without the encoder, so it finds fewer chains. "
    "With the encoder, a round or `train` replaces it."
)


@dataclass(frozen=True)
class CoreferenceSuggester:
    labelling: ClassVar[LabellingRules] = LabellingRules()

    model: CoreferenceModel
    encoder: Encoder | None = None
    notices: Sequence[str] = ()
    load_other_schemes: Callable[[], Sequence[CoreferenceModel]] = tuple  # alternative initial models
    cache: ArrayCache = ArrayCache()

    def suggest(
        self, text: str, layers: frozenset[Layer], annotations: DocumentAnnotations = DocumentAnnotations()
    ) -> Suggestions:
        if Layer.COREFERENCE not in layers:
            return Suggestions()
        analysis = TextAnalysis(text)
        by_rule = self.model.basis_precision.build_candidates(analysis.references)
        candidates = {candidate.head: candidate for candidate in by_rule}
        for passage, phrases, anaphors in analysis.iter_passages():
            _add_candidates(candidates, self._build_resolver(passage, phrases).find_candidates(anaphors))
        chains = decode_chains(candidates.values())
        return Suggestions(
            tuple(sorted(itertools.chain(*chains), key=lambda mention: mention.span)),
            tuple(Chain(COREFERENCE, tuple(mention.span for mention in chain)) for chain in chains),
        )

    def link(self, text: str, spans: Sequence[Span]) -> tuple[Chain, ...]:
        """Return chains over the given `spans`, to score linking with gold mentions."""
        analysis, given = TextAnalysis(text), set(spans)
        by_rule = self.model.basis_precision.build_candidates(analysis.references)
        candidates = {mention.head: mention for mention in by_rule if mention.suggestion.span in given}
        pending = given - {candidate.suggestion.span for candidate in candidates.values()}
        for passage, phrases, _ in analysis.iter_passages(include_resolved=True):
            if mentions := locate_mentions(passage, phrases, given):
                ranked = self._build_resolver(passage, phrases).rank_given_mentions(mentions)
                _add_candidates(candidates, (other for other in ranked if other.suggestion.span in pending))
                pending -= set(mentions.values())
        return tuple(Chain(COREFERENCE, tuple(chain)) for chain in decode_given_mentions(candidates.values()))

    @classmethod
    def train(cls, documents: Sequence[GoldDocument], resources: Resources) -> Self:
        encoder, notices = _open_encoder(resources)
        return cls(train_model(documents, encoder), encoder, notices)

    def list_strategies(self, documents: Sequence[GoldDocument]) -> Mapping[str, Callable[[], CoreferenceSuggester]]:
        tuner = CoreferenceFineTuner(
            lambda: [self.model, *self.load_other_schemes()], documents, self.encoder, self.cache
        )

        def train_strategy(strategy: str) -> CoreferenceSuggester:
            return replace(self, model=tuner.train_model(strategy), load_other_schemes=tuple)

        return {strategy: functools.partial(train_strategy, strategy) for strategy in STRATEGIES}

    def save(self, directory: Path) -> None:
        write_model(self.model, directory)

    @classmethod
    def load(cls, directory: Path, resources: Resources) -> Self:
        model = read_model(directory)
        get_parser()  # load it now, so that the first document does not wait for it
        encoder, notices = _open_encoder(resources) if model.encoded else (None, (_TRAINED_WITHOUT_ENCODER,))
        scheme_paths = sorted((directory / SCHEMES_DIRECTORY).glob("*/"))
        load_schemes = functools.cache(lambda: list(map(read_model, scheme_paths)))
        return cls(model, encoder, notices, load_schemes, ArrayCache(resources.cache))

    def _build_resolver(self, passage: Passage, phrases: Sequence[Phrase]) -> PassageResolver:
        resolver = self.model.get_resolver(self.encoder is not None)
        return PassageResolver(resolver, PassageFeatures(passage, phrases, self.encoder))


def _open_encoder(resources: Resources) -> tuple[Encoder | None, tuple[str, ...]]:
    return open_encoder(resources.encoder, "Coreference runs without its encoder and finds fewer chains.")


def _add_candidates(candidates: dict[int, MentionCandidate], additions: Iterable[MentionCandidate]) -> None:
    """Add those of `additions` whose heads are not yet in `candidates`.

    An existing acronym with no antecedents gets those of the addition, because only the networks find long forms.
    """
    for candidate in additions:
        existing = candidates.setdefault(candidate.head, candidate)
        if candidate.acronym and not existing.antecedents:
            candidates[existing.head] = replace(existing, antecedents=candidate.antecedents)
