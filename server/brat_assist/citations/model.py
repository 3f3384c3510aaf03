"""A trained citation model, and its two files: `model.json` and `weights.npz`."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path

import msgspec

from brat_assist.citations.crf.labels import build_labels
from brat_assist.citations.crf.weights import Crf
from brat_assist.citations.fine_tuning.conventions import Conventions
from brat_assist.citations.preset import Preset
from brat_assist.citations.reranking.network import Reranker, SpanNetwork
from brat_assist.ml.storage import ModelFormat, read_arrays, write_arrays

_WEIGHTS_FILE = "weights.npz"
# The stored names of the arrays of `SpanNetwork`, in the order of its fields.
_NETWORK_ARRAYS = ("kind_vectors", "hidden_weights", "hidden_bias", "output_weights", "direct")


class _StoredPreset(msgspec.Struct):
    """The fields of `Preset`, in the same order."""

    types: tuple[str, ...] = msgspec.field(name="types")
    templates: dict[str, tuple[int, ...]] = msgspec.field(name="templates")
    l1: float = msgspec.field(name="l1")
    l2: float = msgspec.field(name="l2")
    iterations: int = msgspec.field(name="iterations")
    min_count: int = msgspec.field(name="least_count")
    folds: int = msgspec.field(name="folds")
    synthetic_count: int = msgspec.field(name="invented")


class _Content(msgspec.Struct):
    preset: _StoredPreset = msgspec.field(name="preset")
    network_count: int = msgspec.field(name="networks")
    mined: Mapping[str, Sequence[str]] = msgspec.field(name="mined")
    common_words: Sequence[str] = msgspec.field(name="common_words")
    convention_counts: Mapping[str, Sequence[float]] = msgspec.field(name="conventions", default_factory=dict)
    rejected_categories: tuple[str, ...] = msgspec.field(name="unwanted", default=())


class _Description(msgspec.Struct):
    content: _Content = msgspec.field(name="content")
    checksum: str | None = msgspec.field(name="sha256", default=None)


# Increment the version with any change to tokens, features or word classes that invalidates stored weights.
FORMAT = ModelFormat("citation", 1, _Description)


@dataclass(frozen=True)
class CitationModel:
    preset: Preset
    common_words: Sequence[str]
    mined: Mapping[str, Sequence[str]]  # gazetteer entries from the training data
    crf: Crf
    reranker: Reranker
    conventions: Conventions = field(default_factory=Conventions)
    rejected_categories: tuple[str, ...] = ()  # of suggestions that the team always deletes


def save_model(model: CitationModel, directory: Path) -> None:
    arrays = model.crf.to_arrays()
    for index, network in enumerate(model.reranker.networks):
        arrays.update(zip(_get_array_names(index), network, strict=True))
    content = _Content(
        _StoredPreset(*astuple(model.preset)),
        len(model.reranker.networks),
        model.mined,
        model.common_words,
        model.conventions.counts,
        model.rejected_categories,
    )
    checksum = write_arrays(directory / _WEIGHTS_FILE, arrays)
    FORMAT.write_description(directory, _Description(content, checksum))


def load_model(directory: Path) -> CitationModel:
    with FORMAT.open_description(directory) as description:
        content, arrays = description.content, read_arrays(directory / _WEIGHTS_FILE, description.checksum)
        preset = Preset(*msgspec.structs.astuple(content.preset))
        networks = (
            SpanNetwork(*(arrays[name] for name in _get_array_names(index))) for index in range(content.network_count)
        )
        return CitationModel(
            preset,
            content.common_words,
            content.mined,
            Crf.from_arrays(build_labels(preset.types), preset.templates, arrays),
            Reranker(tuple(networks)),
            Conventions(content.convention_counts),
            content.rejected_categories,
        )


def _get_array_names(network_index: int) -> list[str]:
    return [f"network {network_index}/{name}" for name in _NETWORK_ARRAYS]
