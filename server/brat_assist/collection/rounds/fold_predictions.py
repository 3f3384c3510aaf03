"""A round's out-of-fold predictions: what each cross-validation model suggested in the documents it held out.

A promoted model is trained on those documents. Later rounds use these predictions instead of its own, so that every
document can serve for validation, and not only the few new ones.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from brat_assist.collection.database.predictions import (
    Prediction,
    StoredChain,
    StoredSpan,
    decode_chain,
    decode_span,
    encode_chain,
    encode_span,
)
from brat_assist.collection.disk.digests import hash_files
from brat_assist.collection.disk.stored import load_compressed, save_compressed
from brat_assist.collection.rounds.store import HOLDOUT_DIRECTORY
from brat_assist.resources import Resources
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.suggestions import Suggestion, Suggestions


class _Row(msgspec.Struct, array_like=True):
    spans: list[tuple[StoredSpan, float]]  # each with its probability
    chains: list[StoredChain]
    # A round that lacks the remaining fields has the same predictions in the database.
    text_digest: str = ""
    layers: list[str] = []
    custom_types: list[str] = []

    @classmethod
    def from_suggestions(cls, document: GoldDocument, suggestions: Suggestions) -> _Row:
        return cls(
            [(encode_span(suggestion.span), float(suggestion.probability)) for suggestion in suggestions.spans],
            list(map(encode_chain, suggestions.chains)),
            compute_digest(document.text),
            sorted(map(str, document.layers)),
            sorted(document.custom_types),
        )

    def to_suggestions(self) -> Suggestions:
        return Suggestions(
            tuple(Suggestion(decode_span(span), probability) for span, probability in self.spans),
            tuple(map(decode_chain, self.chains)),
        )


@dataclass(frozen=True)
class FoldPredictions:
    round_directory: Path
    suggester: str

    def save(
        self, documents: Iterable[GoldDocument], suggestions: Mapping[str, Suggestions], resources: Resources
    ) -> None:
        """Store `suggestions`, which are by the names of some of `documents`."""
        rows = {
            key: _Row.from_suggestions(document, suggestions[document.name])
            for key, document in _compute_keys(documents, resources)
            if document.name in suggestions
        }
        save_compressed(self._path, rows)

    def load_suggestions(self, documents: Iterable[GoldDocument], resources: Resources) -> dict[str, Suggestions]:
        """Return the suggestions, by document name, for those of `documents` whose inputs have not changed."""
        rows = self._read_rows()
        return {
            document.name: rows[key].to_suggestions()
            for key, document in _compute_keys(documents, resources)
            if key in rows
        }

    def load_predictions(self) -> dict[str, Prediction]:
        """Return every stored prediction, by text digest."""
        return {
            row.text_digest: Prediction(
                row.to_suggestions().annotations, frozenset(map(Layer, row.layers)), frozenset(row.custom_types)
            )
            for row in self._read_rows().values()
            if row.text_digest
        }

    @property
    def _path(self) -> Path:
        return self.round_directory / HOLDOUT_DIRECTORY / f"{self.suggester}.json.gz"

    def _read_rows(self) -> dict[str, _Row]:
        with suppress(
            InvalidFileError
        ):  # the file is pruned with the weights. Without it, a round validates on new documents
            return load_compressed(self._path, dict[str, _Row])
        return {}


def _compute_keys(documents: Iterable[GoldDocument], resources: Resources) -> list[tuple[str, GoldDocument]]:
    """Pair each document with a digest of every input of its suggestions other than the model."""
    gazetteers = hash_files(resources.gazetteers) if resources.gazetteers else None
    return [
        (
            compute_digest(str([document.text, sorted(document.layers), sorted(document.custom_types), gazetteers])),
            document,
        )
        for document in documents
    ]
