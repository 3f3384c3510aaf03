"""The schemas of a round's stored files. They are also the JSON of `rounds --json` and `/assist/api/rounds`."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct, field
from msgspec.structs import force_setattr

from brat_assist.scoring.estimate import Estimate
from brat_assist.standoff.gold import GoldRecord


class Decision(StrEnum):
    PROMOTED = "promoted"
    NOT_PROMOTED = "not promoted"
    RECALIBRATED = "recalibrated"  # not promoted, but the current model got a new calibration


class CurvePoint(Struct, frozen=True):
    document_count: int = field(name="documents")
    score: Estimate


class TypeScore(Struct, frozen=True):
    """The span F1 of one type on the validation documents."""

    span_count: int = field(name="spans")
    previous_f1: float = field(name="incumbent")
    candidate_f1: float = field(name="candidate")


class SelectionResult(Struct, frozen=True):
    """How one suggester's candidate compared with the model that was in use before the round."""

    decision: Decision
    reason: str
    method: str  # "cross-validation" or "test documents"
    document_count: int = field(name="documents")
    span_count: int = field(name="spans")
    validation_count: int = field(name="judged_on")  # documents
    previous_score: Estimate = field(name="incumbent")
    candidate_score: Estimate = field(name="candidate")
    gain: Estimate
    regression_probability: float = field(name="harm")
    learning_curve: list[CurvePoint] = field(name="curve")  # empty while the test documents are too few
    outlook: str  # whether the learning curve predicts a gain from more annotation
    score_basis: str = field(default="", name="basis")  # see `learning.metrics.get_score_basis`
    by_type: dict[str, TypeScore] = {}
    strategy: str = field(default="", name="winner")  # by which the candidate was trained
    strategy_scores: dict[str, float] = field(default_factory=dict, name="entrants")

    def __post_init__(self) -> None:
        if self.score_basis == "fit to the starter's training data":  # as stored before version 0.2.0
            force_setattr(self, "score_basis", "training-set score")

    @property
    def summary(self) -> str:
        basis = f" ({self.score_basis})" if self.score_basis else ""
        return (
            f"{self.decision}: {self.reason}. The previous model scores {self.previous_score.value:.3f} and the "
            f"candidate {self.candidate_score.value:.3f}, on {self.validation_count} validation documents{basis}"
        )


class RoundRecord(Struct, frozen=True):
    """The content of `round.json`. Its mappings are by suggester name, unless a comment says otherwise."""

    number: int
    started_at: str = field(name="started")
    seconds: float
    promoted: bool  # whether it put any model in use
    results: dict[str, SelectionResult] = field(name="trials")  # none for a suggester that was skipped
    input_digests: dict[str, str] = field(name="inputs")
    model_rounds: dict[str, int] = field(name="origins")  # the round that made the model in use after this one
    excluded: dict[str, str] = field(name="left_out")  # the reason, by document name
    settings: dict[str, str | float | None]  # by setting name
    file_digests: dict[str, str] = field(name="files")  # by path within the models directory


class RoundDocument(Struct, frozen=True):
    name: str
    source: str
    gold_key: str = field(name="hash")
    layers: list[str]
    is_test: bool = field(name="test")
    words_digest: str = field(default="", name="words")  # absent from the earliest rounds

    @classmethod
    def from_gold(cls, record: GoldRecord) -> RoundDocument:
        layers = sorted(map(str, record.document.layers))
        return cls(
            record.document.name,
            record.source_digest,
            record.gold_digest,
            layers,
            record.is_test,
            record.files.words_digest,
        )


class RoundDocuments(Struct, frozen=True):
    """The content of `documents.json.gz`: the gold that a round was given."""

    documents: list[RoundDocument]
    training_sources: dict[str, list[str]] = field(name="trained_on")  # by suggester name

    @property
    def training_digests(self) -> set[str]:
        """The text digests and gold keys of the documents in the training split."""
        documents = (document for document in self.documents if not document.is_test)
        return {digest for document in documents for digest in (document.words_digest, document.gold_key)}


def exclude_leaked_tests(records: Iterable[GoldRecord], training_digests: set[str]) -> list[GoldRecord]:
    """Drop the test documents of `records` whose text was in a training split as a part of another source."""
    return [
        record
        for record in records
        if not record.is_test or training_digests.isdisjoint((record.files.words_digest, record.gold_digest))
    ]
