"""Training with python-crfsuite, and reading its weights back as arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from brat_assist.citations.crf.features import ABSENT_KEY, CitationPassage
from brat_assist.citations.crf.labels import encode_labels, to_token_spans
from brat_assist.citations.crf.weights import Crf, WeightTable, index_features
from brat_assist.citations.preset import Preset
from brat_assist.citations.text.tokens import Keys
from brat_assist.citations.text.vocabulary import KeyVocabulary
from brat_assist.ml.arrays import IndexArray
from brat_assist.ml.crfsuite import CrfsuiteModel, CrfsuiteTrainer
from brat_assist.standoff.document import Span

_UNSEEN_LABEL_WEIGHT = -30.0  # for transitions to and from a label that the training data lacks


@dataclass(frozen=True)
class CrfExample:
    """Labelled tokens. `fold` groups the examples that can be held out together."""

    columns: Mapping[str, Keys]
    labels: IndexArray
    sequences: Sequence[slice]
    fold: int = 0

    @classmethod
    def from_passage(
        cls, passage: CitationPassage, spans: Iterable[Span], labels: Sequence[str], preset: Preset, fold: int = 0
    ) -> Self:
        tokens = passage.tokens
        encoded = encode_labels(tokens, to_token_spans(tokens, spans), labels)
        return cls(passage.compute_columns(preset.templates), encoded, tokens.find_sequences(), fold)


class CrfTrainer:
    """Trains CRFs on one set of examples, optionally without one fold.

    A crfsuite feature name is a number that encodes a column, an offset and a key.
    """

    def __init__(self, examples: Sequence[CrfExample], labels: tuple[str, ...], preset: Preset) -> None:
        self._labels = labels
        self._templates = preset.templates
        self._vocabularies = {name: _build_vocabulary(examples, name, preset.min_count) for name in preset.templates}
        sizes = [len(offsets) * len(self._vocabularies[name]) for name, offsets in preset.templates.items()]
        self._template_ends = np.cumsum(sizes)
        self._feature_names = np.arange(sum(sizes)).astype("S").astype(object)
        self.crfsuite = CrfsuiteTrainer(
            l1=preset.l1, l2=preset.l2, max_iterations=preset.iterations, all_transitions=True
        )
        for example in examples:
            for sequence, items in zip(example.sequences, self.iter_features(example), strict=True):
                self.crfsuite.add_sequence(items, [labels[i] for i in example.labels[sequence]], example.fold)

    def iter_features(self, example: CrfExample) -> Iterator[list[list[bytes]]]:
        """Yield, for each sequence of `example`, the crfsuite feature names of each token."""
        matrix = index_features(self._templates, self._vocabularies, example.columns)
        for sequence in example.sequences:
            present = matrix[sequence] >= 0
            names = self._feature_names[matrix[sequence][present]].tolist()
            ends = present.sum(axis=1).cumsum().tolist()
            yield [names[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def train(self, without_fold: int = -1) -> Crf:
        return self.convert_model(self.crfsuite.train_model(without_fold))

    def convert_model(self, model: CrfsuiteModel) -> Crf:
        """Return the weights of `model` as arrays."""
        dump = model.read_weights()
        index = {label: position for position, label in enumerate(self._labels)}
        transitions = np.zeros((len(index), len(index)), np.float32)
        for (source, target), weight in dump.transitions.items():
            transitions[index[source], index[target]] = weight
        unseen = [index[label] for label in self._labels if label not in dump.labels]
        transitions[:, unseen] = transitions[unseen, :] = _UNSEEN_LABEL_WEIGHT
        weights = np.zeros((len(self._feature_names), len(index)), np.float32)
        for (number, label), weight in dump.emissions.items():
            weights[int(number), index[label]] = weight

        tables = {}
        blocks = np.split(weights, self._template_ends[:-1])
        for (name, offsets), rows in zip(self._templates.items(), blocks, strict=True):
            keys = self._vocabularies[name].keys
            block = rows.reshape(len(offsets), len(keys), len(index))
            used = block.any(axis=(0, 2))
            tables[name] = WeightTable.from_sum(offsets, [(keys[used], block[:, used])])
        return Crf(self._labels, transitions, tables)


def _build_vocabulary(examples: Sequence[CrfExample], name: str, min_count: int) -> KeyVocabulary:
    column = np.concatenate([example.columns[name] for example in examples])
    keys, counts = np.unique(column, return_counts=True)
    return KeyVocabulary(keys[(counts >= min_count) & (keys != ABSENT_KEY)])
