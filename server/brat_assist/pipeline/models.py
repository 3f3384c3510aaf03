"""A models directory, with a subdirectory for each suggester: running the pipeline on it, and training one."""

import logging
import threading
from collections.abc import Sequence, Set
from pathlib import Path

from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.pipeline.calibration import Calibration
from brat_assist.pipeline.cleaning import clean_gold, clean_text
from brat_assist.pipeline.protocol import Linker, Suggester, TypeRanker
from brat_assist.pipeline.registry import SUGGESTERS, find_suggesters
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument, select_layers
from brat_assist.standoff.layers import ALL_LAYERS, Layer, get_layers_for_types
from brat_assist.standoff.split import compute_source_digest, write_training_sources
from brat_assist.standoff.suggestions import Suggestions

log = logging.getLogger(__name__)


class Models:
    """The suggesters of a models directory, each loaded on first use.

    For a suggester that `directory` lacks, the pretrained model is used, if there is one.
    """

    def __init__(self, directory: Path = PRETRAINED_MODELS, resources: Resources | None = None) -> None:
        if not any(exists(directory / spec.name) for spec in SUGGESTERS):
            names = " or ".join(spec.name for spec in SUGGESTERS)
            raise AssistError(f"{directory} holds no model: it has no subdirectory called {names}.")
        self.directory = directory
        self.resources = resources or Resources()
        self._loaded: dict[SuggesterSpec, tuple[Suggester, Calibration]] = {}
        self._locks = {spec: threading.Lock() for spec in SUGGESTERS}

    def suggest(
        self, text: str, layers: Set[Layer] = ALL_LAYERS, annotations: DocumentAnnotations = DocumentAnnotations()
    ) -> Suggestions:
        """Run the suggesters of `layers` in order, and return their calibrated additions to `annotations`.

        Offsets count the code points of `text` as given.
        """
        suggestions = Suggestions()
        for spec in find_suggesters(layers):
            suggester, calibration = self._load(spec)
            inputs = DocumentAnnotations()
            if spec.required_layers:
                inputs = DocumentAnnotations.from_parts([annotations, suggestions.annotations])
            suggestions += calibration.apply(run_suggester(spec, suggester, text, frozenset(layers), inputs))
        return suggestions

    def link_mentions(self, text: str, mentions: Sequence[Span]) -> list[Chain]:
        """Return coreference chains over the given `mentions`."""
        cleaned = clean_text(text)
        originals = {cleaned.from_original(span): span for span in mentions}
        return [
            Chain(chain.type, tuple(originals[span] for span in chain.spans))
            for suggester in self.load_suggesters(get_layers_for_types(span.type for span in mentions))
            if isinstance(suggester, Linker)
            for chain in suggester.link(cleaned.text, list(originals))
        ]

    def rank_types(self, text: str, span: Span, layers: Set[Layer]) -> list[str]:
        """Return the span types of `layers`, from the likeliest for `span` to the least likely."""
        cleaned = clean_text(text)
        return [
            type
            for suggester in self.load_suggesters(layers)
            if isinstance(suggester, TypeRanker)
            for type in suggester.rank_types(cleaned.text, cleaned.from_original(span))
        ]

    def load_suggesters(self, layers: Set[Layer]) -> list[Suggester]:
        return [self._load(spec)[0] for spec in find_suggesters(layers)]

    def _load(self, spec: SuggesterSpec) -> tuple[Suggester, Calibration]:
        with self._locks[spec]:
            if spec not in self._loaded:
                calibration = Calibration.load(self.directory / spec.name)
                self._loaded[spec] = spec.load(self.directory, self.resources), calibration
            return self._loaded[spec]


def run_suggester(
    spec: SuggesterSpec, suggester: Suggester, text: str, layers: frozenset[Layer], annotations: DocumentAnnotations
) -> Suggestions:
    """Run one suggester, uncalibrated, on the normalized `text` and the `annotations` of its required layers."""
    cleaned = clean_text(text)
    inputs = DocumentAnnotations()
    if spec.required_layers:
        inputs = select_layers(annotations, spec.required_layers).map_spans(cleaned.from_original)
    return suggester.suggest(cleaned.text, layers, inputs).map_spans(cleaned.to_original)


def train(documents: Sequence[GoldDocument], out: Path, resources: Resources | None = None) -> list[Path]:
    """Train from scratch each suggester whose layers `documents` have. Return the directories written in `out`."""
    directories = []
    for spec in SUGGESTERS:
        layers = spec.layers | spec.required_layers
        examples = [document.select_layers(layers) for document in documents if document.layers & spec.layers]
        if examples:
            suggester = spec.implementation.train(list(map(clean_gold, examples)), resources or Resources())
            directory = out / spec.name
            directory.mkdir(parents=True, exist_ok=True)
            suggester.save(directory)
            write_training_sources(directory, (compute_source_digest(document.text) for document in examples))
            directories.append(directory)
            for notice in suggester.notices:
                log.warning("%s", notice)
    if not directories:
        raise AssistError("The gold has no spans to train on.")
    return directories
