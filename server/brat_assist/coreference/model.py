"""A trained coreference model, and its files: `model.json`, and an archive of arrays for each resolver."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field

from brat_assist.coreference.antecedent_basis.claims import Basis
from brat_assist.coreference.antecedent_basis.precision import BasisPrecision
from brat_assist.coreference.candidate_scorer import CandidateScorer
from brat_assist.coreference.resolver import TASKS, Resolver
from brat_assist.coreference.span_ranker import SpanRanker
from brat_assist.coreference.training.anaphor_bias import AnaphorKind
from brat_assist.ml.arrays import FloatArray
from brat_assist.ml.storage import ModelFormat, read_arrays, write_arrays

SCHEMES_DIRECTORY = "schemes"  # in the pretrained model: a model for each other annotation scheme
_PLAIN_FILE, _ENCODED_FILE = "plain.npz", "encoded.npz"
# An array's stored name is a task or `_SPANS`, a dot, and one of these names, which are in the order of the fields.
_SPANS = "spans"
_SCORER_ARRAYS = ("from_tokens", "from_options", "bias", "output", "direct")
_RANKER_ARRAYS = (
    *("from_tokens", "to_roles", "from_spans", "to_parts"),
    *("from_factors", "from_pairs", "output", "direct"),
)


class _StoredResolver(Struct):
    checksum: str = field(name="sha256")
    biases: dict[AnaphorKind, float] = field(name="habits")


class _StoredResolvers(Struct, omit_defaults=True):
    plain: _StoredResolver = field(name="plain")
    encoded: _StoredResolver | None = field(name="encoded", default=None)


class _Description(Struct):
    resolvers: _StoredResolvers = field(name="resolvers")
    basis_rates: dict[Basis, Annotated[float, Meta(ge=0, le=1)]] = field(name="basis")


# Increment the version on any change to the features, the parser or the encoder, as the weights depend on them.
FORMAT = ModelFormat("coreference", 1, _Description)


@dataclass(frozen=True)
class CoreferenceModel:
    build_plain: Callable[[], Resolver]
    encoded: Resolver | None  # None if there was no encoder to train with
    basis_precision: BasisPrecision

    @cached_property
    def plain(self) -> Resolver:
        """The resolver that needs no encoder. It is built lazily, as most candidates of a round never use it."""
        return self.build_plain()

    def get_resolver(self, has_encoder: bool) -> Resolver:
        return self.encoded if has_encoder and self.encoded else self.plain


def write_model(model: CoreferenceModel, directory: Path) -> None:
    resolvers = _StoredResolvers(
        _write_resolver(directory / _PLAIN_FILE, model.plain),
        _write_resolver(directory / _ENCODED_FILE, model.encoded) if model.encoded else None,
    )
    FORMAT.write_description(directory, _Description(resolvers, dict(model.basis_precision.rates)))


def read_model(directory: Path) -> CoreferenceModel:
    with FORMAT.open_description(directory) as description:
        stored = description.resolvers
        plain = _read_resolver(directory / _PLAIN_FILE, stored.plain)
        encoded = _read_resolver(directory / _ENCODED_FILE, stored.encoded) if stored.encoded else None
        rates = BasisPrecision({basis: description.basis_rates[basis] for basis in Basis})
        return CoreferenceModel(lambda: plain, encoded, rates)


def _write_resolver(path: Path, resolver: Resolver) -> _StoredResolver:
    ensembles: list[tuple[str, Sequence[Sequence[FloatArray]]]] = [*resolver.networks.items()]
    arrays = {}
    for task, networks in [*ensembles, (_SPANS, resolver.span_rankers)]:
        names = _RANKER_ARRAYS if task == _SPANS else _SCORER_ARRAYS
        for name, *weights in zip(names, *networks, strict=True) if networks else ():
            arrays[f"{task}.{name}"] = np.stack(weights).astype(np.float16)
    return _StoredResolver(write_arrays(path, arrays, compress=False), dict(resolver.biases))


def _read_resolver(path: Path, stored: _StoredResolver) -> Resolver:
    arrays = read_arrays(path, stored.checksum)

    def get_ensemble(task: str, names: Sequence[str]) -> Iterator[tuple[FloatArray, ...]]:
        return zip(*(arrays[f"{task}.{name}"].astype(np.float32) for name in names), strict=True)

    has_rankers = any(name.startswith(_SPANS) for name in arrays)
    return Resolver(
        {task: list(map(CandidateScorer._make, get_ensemble(task, _SCORER_ARRAYS))) for task in TASKS},
        stored.biases,
        list(map(SpanRanker._make, get_ensemble(_SPANS, _RANKER_ARRAYS))) if has_rankers else (),
    )
