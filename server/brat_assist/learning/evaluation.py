"""Scoring a model, or a directory of predictions, against gold documents."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from brat_assist.errors import AssistError
from brat_assist.file_status import is_dir
from brat_assist.pipeline.models import Models
from brat_assist.scoring.chains import ChainScores, score_chains
from brat_assist.scoring.documents import TypeScores, score_document
from brat_assist.scoring.precision_recall import Score
from brat_assist.scoring.resolution_classes import ResolutionClass, compute_recall_by_class
from brat_assist.scoring.spans import SpanCounts
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold import GoldDocument, read_predictions
from brat_assist.standoff.layers import COREFERENCE, Layer

Predictor = Callable[[GoldDocument], DocumentAnnotations]


@dataclass
class Evaluation:
    """Scores by type, summed over documents."""

    documents: int = 0
    scores: TypeScores = field(default_factory=TypeScores)
    classes: dict[ResolutionClass, Score] = field(default_factory=dict)  # only their recall is defined
    skipped: list[InvalidFileError] = field(default_factory=list)  # the unreadable predictions

    @property
    def spans(self) -> dict[str, SpanCounts]:
        return self.scores.spans

    @property
    def chains(self) -> dict[str, ChainScores]:
        return self.scores.chains

    def add(self, gold: GoldDocument, predicted: DocumentAnnotations) -> None:
        """Add the scores of one document."""
        self.documents += 1
        self.scores += score_document(gold, predicted)
        if Layer.COREFERENCE in gold.layers:
            gold_chains = gold.annotations.get_chains(COREFERENCE)
            recalls = compute_recall_by_class(gold.text, gold_chains, predicted.get_chains(COREFERENCE))
            for resolution_class, recall in recalls.items():
                self.classes[resolution_class] = self.classes.get(resolution_class, Score()) + recall

    @property
    def class_counts(self) -> Counter[ResolutionClass]:
        """The number of gold mentions in each resolution class."""
        return Counter({name: int(score.gold) for name, score in self.classes.items()})


def evaluate(gold: Sequence[GoldDocument], predictor: Predictor) -> Evaluation:
    """Score `predictor` on the `gold` documents.

    An unreadable prediction counts as empty, because omitting its document would inflate the score.
    """
    evaluation = Evaluation()
    for document in gold:
        try:
            predicted = predictor(document)
        except InvalidFileError as error:
            evaluation.skipped.append(error)
            predicted = DocumentAnnotations()
        evaluation.add(document, predicted)
    return evaluation


def score_linking(gold: Sequence[GoldDocument], models: Models) -> ChainScores:
    """Score the coreference chains that `models` build when they are given the `gold` mentions."""
    scores = ChainScores()
    for document in gold:
        if Layer.COREFERENCE in document.layers:
            chains = document.annotations.get_chains(COREFERENCE)
            mentions = [span for chain in chains for span in chain.spans]
            scores += score_chains(chains, models.link_mentions(document.text, mentions))
    return scores


def by_model(models: Models) -> Predictor:
    """Return a predictor that runs `models` for the layers that each document was annotated for."""
    return lambda document: models.suggest(document.text, document.layers).annotations


def from_folder(folder: Path) -> Predictor:
    """Return a predictor that reads the `.ann` file with each document's name under `folder`."""
    if not is_dir(folder):
        raise AssistError(f"{folder} is not a directory of predictions.")
    return lambda document: read_predictions(folder / f"{document.name}.ann", document.text, folder)
