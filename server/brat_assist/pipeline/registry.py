"""The registered suggesters, in pipeline order. Importing this module loads no suggester, and not numpy."""

from collections.abc import Iterable, Set
from contextlib import suppress
from pathlib import Path

import msgspec

from brat_assist.pipeline.spec import Metric, SuggesterSpec
from brat_assist.standoff.layers import COREFERENCE, Layer

SUGGESTERS: list[SuggesterSpec] = []


def register_suggester(spec: SuggesterSpec) -> SuggesterSpec:
    """Append `spec` to the pipeline. Suggesters that are already registered must provide its `required_layers`."""
    provided_layers = get_layers(SUGGESTERS)
    if missing_layers := spec.required_layers - provided_layers:
        raise ValueError(f"{spec.name} requires {', '.join(missing_layers)}, which no earlier suggester provides")
    if shared_layers := spec.layers & provided_layers:
        raise ValueError(f"{spec.name} provides {', '.join(shared_layers)}, as an earlier suggester does")
    SUGGESTERS.append(spec)
    return spec


def find_suggesters(layers: Set[Layer]) -> list[SuggesterSpec]:
    """Return the suggesters that provide any of `layers`, in pipeline order."""
    return [spec for spec in SUGGESTERS if not spec.layers.isdisjoint(layers)]


def get_layers(specs: Iterable[SuggesterSpec]) -> frozenset[Layer]:
    """Return the layers that `specs` provide."""
    return frozenset(layer for spec in specs for layer in spec.layers)


def find_available_layers(models: Path) -> frozenset[Layer]:
    """Return the layers that have a model in the directory `models`, or a pretrained one."""
    return get_layers(spec for spec in SUGGESTERS if spec.find_directory(models))


class _TypeList(msgspec.Struct):
    types: tuple[str, ...]


def read_custom_types(models: Path) -> tuple[str, ...]:
    """Read the custom span types that the models in the directory `models` can suggest."""
    with suppress(OSError, ValueError):  # loading the model reports the cause
        description = (models / ENTITY_SPEC.name / "model.json").read_bytes()
        return msgspec.json.decode(description, type=_TypeList).types
    return ()


CITATION_SPEC = register_suggester(
    SuggesterSpec(
        "citations",
        frozenset({Layer.CITATIONS, Layer.PATENT_CITATIONS, Layer.CITATION_CHAINS}),
        "brat_assist.citations.suggester:CitationSuggester",
        "citations",
        has_pretrained_model=True,
        metric=Metric(is_per_type=True),
        load_job_name="citation model",
    )
)
COREFERENCE_SPEC = register_suggester(
    SuggesterSpec(
        "coreference",
        frozenset({Layer.COREFERENCE}),
        "brat_assist.coreference.suggester:CoreferenceSuggester",
        "coreference chains",
        has_pretrained_model=True,
        uses_encoder=True,
        is_english_only=True,
        is_length_limited=True,
        metric=Metric("CoNLL F1", chain_type=COREFERENCE),
        suggest_job_name="chains",
    )
)
ENTITY_SPEC = register_suggester(
    SuggesterSpec(
        "entities",
        frozenset({Layer.ENTITIES}),
        "brat_assist.entities.suggester:EntitySuggester",
        "spans of custom types",
        uses_encoder=True,
        quick_round_interval=3,
        load_job_name="entity model",
    )
)
