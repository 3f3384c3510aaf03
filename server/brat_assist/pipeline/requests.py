"""A request for suggestions and its response, as values that can be sent to a worker process and back."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from brat_assist.nlp.language_detection import is_english
from brat_assist.pipeline.registry import SUGGESTERS, get_layers
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.provenance import SkippedLayers, SkipReason
from brat_assist.standoff.suggestions import Suggestions

if TYPE_CHECKING:
    from brat_assist.pipeline.models import Models

_WARM_UP_TEXT = "We test a method that we built (Smith et al., Nature 12:34, 1999; U.S. Pat. No. 5,000,000)."


@dataclass(frozen=True)
class SuggestionRequest:
    text: str
    layers: frozenset[Layer]
    models: Path = PRETRAINED_MODELS
    resources: Resources = Resources()
    annotations: DocumentAnnotations = DocumentAnnotations()  # the existing ones, with internal type names


@dataclass(frozen=True)
class SuggestionResponse:
    suggestions: Suggestions
    layers: frozenset[Layer]  # those of the request that were not skipped
    skipped_layers: SkippedLayers = ()
    notices: tuple[str, ...] = ()  # the suggesters' warnings


def handle_request(request: SuggestionRequest) -> SuggestionResponse:
    """Run the pipeline for `request`. English-only layers are skipped for a text in another language."""
    layers = request.layers
    skipped_layers: SkippedLayers = ()
    english_layers = layers & get_layers(spec for spec in SUGGESTERS if spec.is_english_only)
    if english_layers and not is_english(request.text):
        layers -= english_layers
        skipped_layers = tuple((layer, SkipReason.NOT_ENGLISH) for layer in sorted(english_layers))
    models = _load_models(request.models, request.resources)
    notices = tuple(notice for suggester in models.load_suggesters(layers) for notice in suggester.notices)
    suggestions = models.suggest(request.text, layers, request.annotations)
    return SuggestionResponse(suggestions, layers, skipped_layers, notices)


def rank_types(request: SuggestionRequest, span: Span) -> list[str]:
    """Return the span types of the request's layers, from the likeliest for `span` to the least likely."""
    return _load_models(request.models, request.resources).rank_types(request.text, span, request.layers)


def warm_up(request: SuggestionRequest) -> tuple[str, ...]:
    """Load everything that the layers and models of `request` need, and return the suggesters' notices."""
    return handle_request(replace(request, text=_WARM_UP_TEXT)).notices


@lru_cache(maxsize=1)
def _load_models(directory: Path, resources: Resources) -> Models:
    # Imported here, so that a process that only dispatches requests does not import numpy.
    from brat_assist.pipeline.models import Models

    return Models(directory, resources)
