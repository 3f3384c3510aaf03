"""Training and running sparse linear-chain CRFs with python-crfsuite."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pycrfsuite

from brat_assist.ml.arrays import FloatArray

SequenceFeatures = Sequence[Sequence[str | bytes]]  # for each token, the names of its active features


class CrfsuiteWeights(NamedTuple):
    labels: Iterable[str]  # those that occur in the training data
    transitions: Mapping[tuple[str, str], float]  # by source label and target label
    emissions: Mapping[tuple[str, str], float]  # by feature name and label


@dataclass(frozen=True)
class CrfsuiteModel:
    content: bytes  # crfsuite's model file. crfsuite does not validate it, and crashes on a corrupt one

    def read_weights(self) -> CrfsuiteWeights:
        with pycrfsuite.Tagger().open_inmemory(self.content) as tagger:
            dump = tagger.info()
        return CrfsuiteWeights(dump.labels, dump.transitions, dump.state_features)

    def compute_marginals(self, sequences: Iterable[SequenceFeatures]) -> dict[str, FloatArray]:
        """Return, for each label, its probability at each token of the concatenated `sequences`."""
        with pycrfsuite.Tagger().open_inmemory(self.content) as tagger:
            marginals: dict[str, list[float]] = {label: [] for label in tagger.labels()}
            for features in sequences:
                tagger.set(features)
                for label, values in marginals.items():
                    values += [tagger.marginal(label, index) for index in range(len(features))]
        return {label: np.array(values, np.float32) for label, values in marginals.items()}


class CrfsuiteTrainer:
    """Trains by L-BFGS. With `all_transitions`, label pairs that are absent from the data get weights too."""

    def __init__(self, *, l1: float, l2: float, max_iterations: int, all_transitions: bool = False) -> None:
        parameters = {
            "c1": l1,
            "c2": l2,
            "max_iterations": max_iterations,
            "feature.possible_transitions": all_transitions,
        }
        self._trainer = pycrfsuite.Trainer("lbfgs", parameters, verbose=False)

    def add_sequence(self, features: SequenceFeatures, labels: Sequence[str], fold: int = 0) -> None:
        self._trainer.append(features, labels, fold)

    def train_model(self, holdout_fold: int = -1) -> CrfsuiteModel:
        """Train on the added sequences, except for those of `holdout_fold`."""
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "model.crfsuite")
            self._trainer.train(str(path), holdout_fold)
            return CrfsuiteModel(path.read_bytes())
