"""A trained model for custom types, and its files: `model.json` and one archive of arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct, field

from brat_assist.entities.crf_tagger import CrfTagger
from brat_assist.entities.examples import OverlapPattern
from brat_assist.entities.network import TaggingNetwork
from brat_assist.entities.neural_tagger import NeuralTagger
from brat_assist.ml.crfsuite import CrfsuiteModel
from brat_assist.ml.storage import ModelFormat, read_arrays, write_arrays

_WEIGHTS_FILE = "weights.npz"
# The stored names of the arrays of `TaggingNetwork`, in the order of its fields.
_NETWORK_ARRAYS = ("word", "word_bias", "context", "context_bias", "output", "output_bias")


class _Description(Struct):
    """The empty model that older versions copied into rounds has only `types`, an empty list."""

    types: list[str] = field(name="types")
    overlap_patterns: list[OverlapPattern] | None = field(name="nestings", default=None)
    checksum: str | None = field(name="sha256", default=None)


# Increment the version on any change to the features, the parser or the encoder, as the weights depend on them.
FORMAT = ModelFormat("entity", 1, _Description)


@dataclass(frozen=True)
class EntityModel:
    """A model with no `types` suggests nothing. Every collection starts with one."""

    types: Sequence[str] = ()
    overlap_patterns: frozenset[OverlapPattern] = frozenset()
    neural_tagger: NeuralTagger | None = None  # None if training had no encoder or no English text
    get_crf_taggers: Callable[[], Sequence[CrfTagger]] = tuple  # lazy, as most folds never use them


def write_model(model: EntityModel, directory: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    for index, crf_tagger in enumerate(model.get_crf_taggers()):
        arrays[f"crf{index}"] = np.frombuffer(crf_tagger.crf.content, np.uint8)
    if tagger := model.neural_tagger:
        for name, array in zip(_NETWORK_ARRAYS, tagger.network, strict=True):
            arrays[name] = array.astype(np.float16)
        arrays.update(mean=tagger.mean, scale=tagger.scale)
    checksum = write_arrays(directory / _WEIGHTS_FILE, arrays)
    description = _Description(list(model.types), sorted(model.overlap_patterns), checksum)
    FORMAT.write_description(directory, description)


def read_model(directory: Path) -> EntityModel:
    with FORMAT.open_description(directory) as description:
        if not description.types:
            return EntityModel()
        if description.overlap_patterns is None or description.checksum is None:
            raise ValueError("its description has types, but lacks `nestings` or `sha256`")
        arrays, neural_tagger = read_arrays(directory / _WEIGHTS_FILE, description.checksum), None
        crfs = [CrfTagger(CrfsuiteModel(arrays[name].tobytes())) for name in arrays if name.startswith("crf")]
        if "mean" in arrays:
            network = TaggingNetwork(*(arrays[name].astype(np.float32) for name in _NETWORK_ARRAYS))
            neural_tagger = NeuralTagger(arrays["mean"], arrays["scale"], network)
        patterns = frozenset(description.overlap_patterns)
        return EntityModel(description.types, patterns, neural_tagger, lambda: crfs)
