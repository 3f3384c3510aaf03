"""The model in use, as the baseline of a round: its unbiased predictions, and its recalibration."""

from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from brat_assist.collection.database.predictions import PredictionTable
from brat_assist.collection.folder import Collection
from brat_assist.collection.rounds.fold_predictions import FoldPredictions
from brat_assist.collection.rounds.records import Decision, RoundDocuments, SelectionResult, exclude_leaked_tests
from brat_assist.collection.rounds.store import HOLDOUT_DIRECTORY
from brat_assist.file_status import exists
from brat_assist.learning.metrics import list_outcomes, predict_documents
from brat_assist.learning.model_selection import Candidate
from brat_assist.pipeline.calibration import Calibration
from brat_assist.pipeline.protocol import Suggester
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.standoff.gold import GoldRecord
from brat_assist.standoff.suggestions import HIGH_THRESHOLD, Suggestions

_MIN_HIGH_GROWTH = 1.25  # of the count of High suggestions, to undo an earlier recalibration


@dataclass(frozen=True)
class CurrentModel:
    collection: Collection
    spec: SuggesterSpec
    round: int  # the round that promoted or recalibrated it. 0 for the pretrained model, or for none
    models: Path
    was_recalibrated: bool

    @cached_property
    def model(self) -> Suggester:
        return self.spec.load(self.models, self.collection.resources)

    def predict_held_out(
        self, records: Sequence[GoldRecord], suggestions: Mapping[str, Suggestions]
    ) -> dict[str, Suggestions]:
        """Return suggestions for `records`, by name, from models that were not trained on them.

        A new document gets the model's own `suggestions`. One that it was trained on gets those of its holdout model
        if it is a test document, and otherwise the out-of-fold predictions of its round. Any other is omitted.
        """
        records = exclude_leaked_tests(records, self._documents.training_digests)
        training_sources = set(self._training_sources)
        new_records = [record for record in records if record.source_digest not in training_sources]
        old_records = [record for record in records if record.source_digest in training_sources]
        held_out = {record.document.name: suggestions[record.document.name] for record in new_records}
        table = PredictionTable(self.collection.ledger, self.round, self.spec.name)
        for document in (record.document for record in new_records if not record.is_test):
            table.store(document, held_out[document.name].annotations)
        old_tests = [record for record in old_records if record.is_test]
        if old_tests and self._holdout_model:
            held_out |= predict_documents(self.spec, self._holdout_model, old_tests)
        folds = FoldPredictions(self.collection.rounds.get_path(self.round), self.spec.name)
        fold_documents = (record.document for record in old_records if not record.is_test)
        return held_out | folds.load_suggestions(fold_documents, self.collection.resources)

    def recalibrate(
        self, result: SelectionResult, records: Sequence[GoldRecord], held_out: Mapping[str, Suggestions]
    ) -> Candidate | None:
        """Return this model with a new calibration, if its `held_out` suggestions on `records` call for one.

        They do if the precision of High is below `HIGH_THRESHOLD` by more than a standard error, or if an earlier
        recalibration has become too strict. `result` is that of the candidate that was not promoted.
        """
        records = [record for record in records if record.document.name in held_out]
        outcomes = list_outcomes(records, held_out)
        old, new = Calibration.load(self.models / self.spec.name), Calibration.fit(outcomes)
        outcomes_by_document = (list_outcomes([record], held_out) for record in records)
        precision, standard_error = old.measure_high_precision(outcomes_by_document)
        has_more_high = len(new.select_high(outcomes)) > _MIN_HIGH_GROWTH * len(old.select_high(outcomes))
        if precision + standard_error < HIGH_THRESHOLD:
            reason = f"High was right only {precision:.0%} of the time, so the model in use gets lower confidences"
        elif self.was_recalibrated and has_more_high:
            reason = "The model in use is right often enough to get higher confidences again"
        else:
            return None
        result = replace(result, decision=Decision.RECALIBRATED, reason=f"{result.reason}. {reason}")
        fold_suggestions = {
            record.document.name: held_out[record.document.name] for record in records if not record.is_test
        }
        return Candidate(result, self.model, new, self._holdout_model, self._training_sources, fold_suggestions)

    @cached_property
    def _documents(self) -> RoundDocuments:
        return self.collection.rounds.read_documents(self.round) if self.round else RoundDocuments([], {})

    @property
    def _training_sources(self) -> list[str]:
        return self._documents.training_sources.get(self.spec.name, [])

    @cached_property
    def _holdout_model(self) -> Suggester | None:
        """The model of the same round that was trained without the test split, unless it has been pruned."""
        if not self.round:
            return self.model
        models = self.collection.rounds.get_path(self.round) / HOLDOUT_DIRECTORY
        return self.spec.load(models, self.collection.resources) if exists(models / self.spec.name) else None
