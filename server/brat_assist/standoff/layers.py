"""The layers, and the built-in annotation types that belong to each."""

from collections.abc import Collection, Iterable, Sequence
from typing import ClassVar

from brat_assist.errors import AssistError

CITATION = "Citation"
PATENT_CITATION = "PatentCitation"
SAME_WORK = "SameWork"
MENTION = "Mention"
COREFERENCE = "Coreference"
CONFIDENCE = "Confidence"
DONE = "Done"
# The type of the comment on a suggestion. It is separate from the annotator's notes.
DETAILS_COMMENT_TYPE = "Sidecar"

MAX_COREFERENCE_CHARACTERS = 8000  # the default of the setting `coreference_up_to`


class Layer(str):
    """The name of a group of annotation types that are suggested, and annotated, as a whole."""

    __slots__ = ()

    CITATIONS: ClassVar[Layer]
    PATENT_CITATIONS: ClassVar[Layer]
    CITATION_CHAINS: ClassVar[Layer]
    COREFERENCE: ClassVar[Layer]
    ENTITIES: ClassVar[Layer]  # every span type that is not built in

    @property
    def types(self) -> tuple[str, ...]:
        """The built-in span and chain types of this layer."""
        return _TYPES_BY_LAYER[self]

    def __repr__(self) -> str:
        # Stored rounds list digests that include this form, so it must not change.
        return f"<Layer.{self.upper().replace('-', '_')}: '{self}'>"


_TYPES_BY_LAYER: dict[Layer, tuple[str, ...]] = {}
_LAYER_BY_TYPE: dict[str, Layer] = {}

# These grow with each call of `register_layer`, and keep the order of the calls.
ALL_LAYERS = _TYPES_BY_LAYER.keys()
SPAN_TYPES: list[str] = []
CHAIN_TYPES: list[str] = []
BUILTIN_TYPES = [CONFIDENCE, DONE]


def register_layer(name: str, span_types: Sequence[str] = (), chain_types: Sequence[str] = ()) -> Layer:
    """Define the layer `name`. Its `span_types` and `chain_types` become built-in types."""
    layer = Layer(name)
    _TYPES_BY_LAYER[layer] = (*span_types, *chain_types)
    _LAYER_BY_TYPE.update(dict.fromkeys(layer.types, layer))
    SPAN_TYPES.extend(span_types)
    CHAIN_TYPES.extend(chain_types)
    BUILTIN_TYPES[:] = [*SPAN_TYPES, *CHAIN_TYPES, CONFIDENCE, DONE]
    return layer


Layer.CITATIONS = register_layer("citations", [CITATION])
Layer.PATENT_CITATIONS = register_layer("patent-citations", [PATENT_CITATION])
Layer.CITATION_CHAINS = register_layer("citation-chains", chain_types=[SAME_WORK])
Layer.COREFERENCE = register_layer("coreference", [MENTION], [COREFERENCE])
Layer.ENTITIES = register_layer("entities")


def get_layer(type: str) -> Layer:
    return _LAYER_BY_TYPE.get(type, Layer.ENTITIES)


def is_custom_type(type: str) -> bool:
    """Return whether the span type `type` belongs to no built-in layer."""
    return type not in _LAYER_BY_TYPE


def get_layers_for_types(types: Iterable[str]) -> frozenset[Layer]:
    return frozenset(map(get_layer, types))


def get_builtin_types(layers: Iterable[Layer]) -> set[str]:
    return {type for layer in layers for type in layer.types}


def list_span_types(layers: Collection[Layer], custom_types: Iterable[str] = ()) -> list[str]:
    """Return the span types of `layers`. Those of the layer `entities` are `custom_types`."""
    return [type for type in (*SPAN_TYPES, *sorted(custom_types)) if get_layer(type) in layers]


def parse_layers(names: Iterable[str]) -> frozenset[Layer]:
    layers = set()
    for name in names:
        if (layer := Layer(name.strip().lower())) not in ALL_LAYERS:
            raise AssistError(f"{name!r} is not a layer. The layers are {', '.join(ALL_LAYERS)}")
        layers.add(layer)
    if Layer.CITATION_CHAINS in layers and not layers & {Layer.CITATIONS, Layer.PATENT_CITATIONS}:
        raise AssistError("citation-chains needs citations or patent-citations in the same list")
    return frozenset(layers)
