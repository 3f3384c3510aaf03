"""The citation suggester. Modules that need numpy are imported only when a model is first needed."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from brat_assist.citations.fine_tuning.labelling import LABELLING, remove_rejected
from brat_assist.citations.text.typesetting import undo_typesetting
from brat_assist.citations.works.chains import find_full_citations
from brat_assist.citations.works.cited_works import find_works
from brat_assist.nlp.labelling import LabellingRules
from brat_assist.resources import Resources
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import Layer, get_builtin_types
from brat_assist.standoff.suggestions import Suggestions

if TYPE_CHECKING:
    from brat_assist.citations.model import CitationModel
    from brat_assist.citations.preset import Preset


class CitationSuggester:
    labelling: ClassVar[LabellingRules] = LABELLING

    find_full_citations = staticmethod(find_full_citations)
    find_works = staticmethod(find_works)

    def __init__(self, model: CitationModel, resources: Resources) -> None:
        from brat_assist.citations.tagger import CitationTagger
        from brat_assist.citations.text.gazetteer_files import read_gazetteers

        self.model = model
        self._resources = resources
        self._common_words = frozenset(model.common_words)
        self._custom_entries = read_gazetteers(resources.gazetteers)
        self._tagger = CitationTagger(model, self._custom_entries)

    @property
    def notices(self) -> Sequence[str]:
        return [
            f"The citation model was trained without the {layer} layer, and suggests nothing for it."
            for layer in (Layer.CITATIONS, Layer.PATENT_CITATIONS)
            if layer.types[0] not in self.model.preset.types
        ]

    def suggest(
        self, text: str, layers: frozenset[Layer], annotations: DocumentAnnotations = DocumentAnnotations()
    ) -> Suggestions:
        suggestions = self._suggest_unadjusted(text, layers)
        suggestions = remove_rejected(text, suggestions, self.model.rejected_categories)
        return self.model.conventions.apply_to_suggestions(text, suggestions)

    def _suggest_unadjusted(self, text: str, layers: frozenset[Layer]) -> Suggestions:
        """Return the suggestions before the team's conventions and rejected categories are applied."""
        from brat_assist.citations.works.linking import link_citations

        if get_builtin_types(layers).isdisjoint(self.model.preset.types):
            return Suggestions()
        text = undo_typesetting(text)
        return link_citations(text, self._tagger.tag(text), layers, self._common_words)

    @classmethod
    def train(cls, documents: Sequence[GoldDocument], resources: Resources, preset: Preset | None = None) -> Self:
        from brat_assist.citations.preset import DEFAULT_PRESET
        from brat_assist.citations.text.gazetteer_files import read_gazetteers
        from brat_assist.citations.training.from_scratch import train_model

        model = train_model(documents, preset or DEFAULT_PRESET, read_gazetteers(resources.gazetteers))
        return cls(model, resources)

    def list_strategies(self, documents: Sequence[GoldDocument]) -> Mapping[str, Callable[[], Self]]:
        from brat_assist.citations.fine_tuning.strategies import CitationFineTuner

        tuner = CitationFineTuner(self.model, documents, self._suggest_unadjusted, self._custom_entries)
        return {name: partial(self._run_strategy, train) for name, train in tuner.list_strategies().items()}

    def _run_strategy(self, train: Callable[[], CitationModel]) -> Self:
        return type(self)(train(), self._resources)

    def save(self, directory: Path) -> None:
        from brat_assist.citations.model import save_model

        save_model(self.model, directory)

    @classmethod
    def load(cls, directory: Path, resources: Resources) -> Self:
        from brat_assist.citations.model import load_model

        return cls(load_model(directory), resources)
