"""Reproduces the citation paper's three tables on any gold: five folds by document, with the paper's preset."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from brat_assist.citations.paper.tagger import PaperTagger
from brat_assist.citations.text.gazetteer_files import read_gazetteers
from brat_assist.citations.text.gazetteers import GAZETTEERS
from brat_assist.citations.training.folds import split_folds
from brat_assist.errors import AssistError
from brat_assist.pipeline.cleaning import clean_gold
from brat_assist.resources import Resources
from brat_assist.scoring.spans import SpanCounts, count_spans
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION

FOLD_COUNT = 5


@dataclass(frozen=True)
class ExperimentConfig:
    """One row of a table."""

    name: str
    gazetteers: tuple[str, ...] = ()
    rerank: bool = False
    training_fraction: float = 1  # of the training documents


TABLES = {
    "features": (
        ExperimentConfig("Text"),
        ExperimentConfig("Text + authors", ("authors",)),
        ExperimentConfig("Text + conferences", ("conferences",)),
        ExperimentConfig("Text + journals", ("journals",)),
        ExperimentConfig("Text + all gazetteers", GAZETTEERS),
    ),
    "reranking": (
        ExperimentConfig("Text + all gazetteers", GAZETTEERS),
        ExperimentConfig("Text + all gazetteers, reranked", GAZETTEERS, rerank=True),
        ExperimentConfig("Text + conferences", ("conferences",)),
        ExperimentConfig("Text + conferences, reranked", ("conferences",), rerank=True),
    ),
    "learning-curve": tuple(
        ExperimentConfig(f"{fraction:.0%} of the training data", training_fraction=fraction)
        for fraction in (0.25, 0.5, 0.75, 1)
    ),
}


class CrossValidation:
    """Scores the rows of the tables by cross-validation.

    Rows that need the same CRF share it. Mined lists come from the training folds alone.
    """

    def __init__(
        self, documents: Sequence[GoldDocument], resources: Resources, on_training: Callable[[str], None]
    ) -> None:
        citing_count = sum(bool(document.annotations.get_spans(CITATION)) for document in documents)
        if len(documents) < FOLD_COUNT or citing_count < 2:
            raise AssistError(
                f"An experiment needs {FOLD_COUNT} documents or more, two of them with {CITATION} spans. "
                f"There are {len(documents)}, and {citing_count} with such spans."
            )
        self._folds = split_folds([clean_gold(document) for document in documents], FOLD_COUNT)
        self._custom_entries = read_gazetteers(resources.gazetteers)
        self._on_training = on_training
        self._taggers: dict[tuple[tuple[str, ...], float, int], PaperTagger] = {}

    def score(self, config: ExperimentConfig) -> SpanCounts:
        counts = SpanCounts()
        for fold_index, fold in enumerate(self._folds):
            key = config.gazetteers, config.training_fraction, fold_index
            if key not in self._taggers:
                self._on_training(f"{config.name}: fold {fold_index + 1} of {FOLD_COUNT}")
                documents = self._sample_training_documents(fold_index, config.training_fraction)
                self._taggers[key] = PaperTagger(documents, config.gazetteers, self._custom_entries)
            for document in fold:
                predicted = self._taggers[key].tag(document.text, rerank=config.rerank)
                counts += count_spans(document.annotations.get_spans(CITATION), predicted)
        return counts

    def _sample_training_documents(self, held_out: int, fraction: float) -> list[GoldDocument]:
        """Sample `fraction` of the documents outside the fold `held_out`, stratified by having citations.

        The sample for a larger fraction contains that for each smaller one.
        """
        documents = [
            document for fold_index, fold in enumerate(self._folds) if fold_index != held_out for document in fold
        ]
        random.Random(held_out).shuffle(documents)
        citing = [document for document in documents if document.annotations.get_spans(CITATION)]
        others = [document for document in documents if not document.annotations.get_spans(CITATION)]
        return [document for group in (citing, others) for document in group[: math.ceil(fraction * len(group))]]
