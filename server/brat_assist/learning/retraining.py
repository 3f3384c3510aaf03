"""A round: what `retrain`, the dashboard's button and the schedule all run."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import msgspec

from brat_assist.collection.disk.digests import hash_files
from brat_assist.collection.documents import Document, DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.rounds.attempts import record_attempt
from brat_assist.collection.rounds.fold_predictions import FoldPredictions
from brat_assist.collection.rounds.records import Decision, RoundDocument, RoundDocuments, RoundRecord, SelectionResult
from brat_assist.collection.rounds.store import HOLDOUT_DIRECTORY, MODELS_DIRECTORY
from brat_assist.learning.candidates import MAX_REGRESSION_PROBABILITY, REGRESSION_MARGIN
from brat_assist.learning.comparison import compare_rounds
from brat_assist.learning.current_model import CurrentModel
from brat_assist.learning.label_errors import save_suspected_errors
from brat_assist.learning.metrics import list_annotated_types, predict_documents, to_predictions
from brat_assist.learning.model_selection import Candidate, CandidateTrainer, SelectionData, select_model
from brat_assist.learning.replay import sample_replay_documents
from brat_assist.learning.screening import screen_documents
from brat_assist.learning.status import is_enabled, save_missing_data
from brat_assist.ml.cache import ArrayCache
from brat_assist.nlp.encoder import open_encoder
from brat_assist.pipeline.protocol import Suggester
from brat_assist.pipeline.registry import SUGGESTERS
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.reports.progress import format_unfinished_advice
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.gold import GoldCorpus, GoldDocument, GoldRecord
from brat_assist.standoff.provenance import compute_digest
from brat_assist.standoff.split import is_test_source, write_training_sources
from brat_assist.standoff.suggestions import Suggestions


class RoundSkipReason(StrEnum):
    """Why a round trained no candidate for a suggester."""

    NO_NEW_DATA = "nothing new since its last round"
    INSUFFICIENT_DATA = "too little data to compare two models"


class RoundResult(msgspec.Struct):
    """What `retrain` did. It is also the JSON of `retrain --json`."""

    round: RoundRecord | None = None  # None if every suggester was skipped
    serving: int = 0  # the round in use afterwards
    messages: list[str] = []
    skipped: dict[str, RoundSkipReason] = {}  # by suggester name
    # The finished documents that were left out, each with the reason: unreadable, or with untrustworthy labels.
    unreadable: dict[str, str] = msgspec.field(default_factory=dict, name="faulty")
    screened_out: dict[str, str] = msgspec.field(default_factory=dict, name="doubted")
    edited_unfinished: int = 0  # documents

    @property
    def left_out(self) -> dict[str, str]:
        return self.unreadable | self.screened_out

    @property
    def summary(self) -> str:
        heading = f"Round {self.round.number}." if self.round else "No round."
        return " ".join([heading, *self.messages, format_unfinished_advice(self.edited_unfinished)]).strip()


def retrain(
    collection: Collection,
    report: Callable[[str], None] = lambda _: None,
    pretrained_models: Path = PRETRAINED_MODELS,
    specs: Sequence[SuggesterSpec] = SUGGESTERS,
) -> RoundResult:
    """Run a round: train each of `specs` on the finished documents, and promote the models that score higher.

    `report` receives progress messages. Candidates start from `pretrained_models`, which are also the baseline until
    a model is promoted. Raises `RoundRunningError` if another round is running. After any exception, the models in
    use are unchanged.
    """
    with record_attempt(collection) as recorder:

        def report_progress(message: str) -> None:
            recorder.record_progress(message)
            report(message)

        staging_directory = collection.rounds.create_staging_directory()
        try:
            reader = GoldReader(collection)
            gold = reader.read_corpus()
            # Most gold has custom types, so a suggester that would start from scratch needs its layer turned on.
            names = [document.name for document in reader.documents]
            specs = [spec for spec in specs if spec.has_pretrained_model or is_enabled(collection, spec, names)]
            runner = _RoundRunner(
                collection, gold, reader.unfinished_documents, pretrained_models, staging_directory, report_progress
            )
            result = runner.run(specs, recorder.started_at)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
            ArrayCache(collection.resources.cache).prune()
        if result.round:
            collection.rounds.prune()
            report_progress("scoring the rounds on the test documents")
            compare_rounds(collection, gold)
        recorder.record_end(result.summary, skipped=result.round is None)
        return result


class _RoundRunner:
    """Builds one round in `staging_directory`, a suggester at a time, and commits it."""

    def __init__(
        self,
        collection: Collection,
        gold: GoldCorpus,
        unfinished: list[Document],
        pretrained_models: Path,
        staging_directory: Path,
        report_progress: Callable[[str], None],
    ) -> None:
        self._collection, self._gold, self._unfinished = collection, gold, unfinished
        self._pretrained_models, self._directory = pretrained_models, staging_directory
        self._report_progress, self._resources = report_progress, collection.resources
        self._active = collection.rounds.serving()
        self._history = collection.rounds.read_records()
        self._number = max(collection.rounds.list_numbers(), default=0) + 1
        self._model_rounds = next(
            (dict(record.model_rounds) for record in self._history if record.number == self._active.round), {}
        )
        self._results: dict[str, SelectionResult] = {}
        self._input_digests: dict[str, str] = {}
        self._training_sources: dict[str, list[str]] = {}
        self._result = RoundResult(
            serving=self._active.round,
            messages=[*self._active.errors, *collection.rounds.find_record_errors()],
            unreadable={str(error.path): error.cause for error in gold.file_errors},
            screened_out=dict(gold.conflicts),
            edited_unfinished=sum(document.state is DocumentState.IN_PROGRESS for document in unfinished),
        )

    def run(self, specs: Sequence[SuggesterSpec], started_at: str) -> RoundResult:
        start_time = time.monotonic()
        all_records = self._gold.distinct_records
        if specs and not all_records:
            min_sources = min(spec.min_sources for spec in specs)
            self._result.messages.append(f"No document is finished yet; {min_sources} are needed.")
        for spec in specs:
            save_missing_data(self._collection, spec, None)
            records = [record for record in all_records if list_annotated_types(spec, record.document)]
            if records:
                message = self._train_suggester(spec, records)
                self._result.messages.append(f"{spec.name.capitalize()}: {message}.")
        if self._results:
            self._commit(started_at, time.monotonic() - start_time)
        return self._result

    def _train_suggester(self, spec: SuggesterSpec, records: list[GoldRecord]) -> str:
        """Run model selection for `spec` on `records`, stage its outcome, and return a message for the summary."""
        input_digest = self._find_new_inputs(spec, records)
        if input_digest is None:
            return self._result.skipped.setdefault(spec.name, RoundSkipReason.NO_NEW_DATA)

        self._report_progress(f"{spec.name}: checking the labels of {len(records)} documents")
        earlier_results = {
            record.number: record.results[spec.name] for record in self._history if spec.name in record.results
        }
        current = self._get_current_model(spec, earlier_results)
        suggestions = predict_documents(spec, current.model, records)
        save_suspected_errors(self._collection, spec, records, suggestions)
        screened_out = self._screen_labels(spec, records, suggestions)
        usable_records = [record for record in records if record.is_test or record.document.name not in screened_out]
        held_out = current.predict_held_out(usable_records, suggestions)
        data = SelectionData(
            spec,
            usable_records,
            to_predictions(held_out),
            screened_out,
            self._replay_documents,
            spec.read_training_sources(self._pretrained_models),
            earlier_results.get(max(earlier_results, default=0)),
        )
        if missing_data := data.describe_missing_data():
            save_missing_data(self._collection, spec, missing_data)
            self._result.skipped[spec.name] = RoundSkipReason.INSUFFICIENT_DATA
            return f"{RoundSkipReason.INSUFFICIENT_DATA}. It needs {missing_data}"

        initial_model = spec.load(self._pretrained_models, self._resources)
        candidate = select_model(CandidateTrainer(data, initial_model, self._resources, self._report_progress))
        if candidate.result.decision is Decision.PROMOTED:
            # The replaced model would flag every convention that has just been learned.
            save_suspected_errors(self._collection, spec, records, predict_documents(spec, candidate.model, records))
        else:
            candidate = current.recalibrate(candidate.result, data.trainable_records, held_out) or candidate
        self._input_digests[spec.name] = input_digest
        self._stage_candidate(data, candidate)
        return " ".join([f"{candidate.result.summary}.", *candidate.model.notices]).removesuffix(".")

    def _find_new_inputs(self, spec: SuggesterSpec, records: Sequence[GoldRecord]) -> str | None:
        """Return a digest of all that training `spec` depends on, or None if its last round had the same inputs."""
        directory = spec.find_directory(self._pretrained_models)
        inputs = [hash_files(directory) if directory else {}, [record.gold_digest for record in records]]
        # A round that lacked the encoder is repeated when the encoder is back, but not the reverse.
        lacks_encoder = spec.uses_encoder and not open_encoder(self._resources.encoder, "")[0]
        digests = [compute_digest(str(inputs))]
        if lacks_encoder:
            digests.append(compute_digest(str([*inputs, "no encoder"])))
        earlier_digests = [
            record.input_digests[spec.name] for record in self._history if spec.name in record.input_digests
        ]
        is_unchanged = earlier_digests and earlier_digests[-1] in digests
        return None if is_unchanged and not self._active.errors else digests[-1]

    def _get_current_model(self, spec: SuggesterSpec, results: Mapping[int, SelectionResult]) -> CurrentModel:
        number = self._model_rounds.get(spec.name, 0)
        models = self._active.models if number else self._pretrained_models
        was_recalibrated = number in results and results[number].decision is Decision.RECALIBRATED
        return CurrentModel(self._collection, spec, number, models, was_recalibrated)

    @cached_property
    def _replay_documents(self) -> list[GoldDocument]:
        return sample_replay_documents(self._collection, self._unfinished)

    def _screen_labels(
        self, spec: SuggesterSpec, records: Sequence[GoldRecord], suggestions: Mapping[str, Suggestions]
    ) -> frozenset[str]:
        """Return the names of the documents that must not be trained on.

        A test document is not reported in the result, since that would reveal the model's predictions for it.
        """
        documents = [replace(record.document, layers=record.document.layers & spec.layers) for record in records]
        reasons = screen_documents(documents, suggestions, spec.implementation.labelling)
        tests = {record.document.name for record in records if record.is_test}
        self._result.screened_out |= {name: reason for name, reason in reasons.items() if name not in tests}
        return frozenset(reasons)

    def _stage_candidate(self, data: SelectionData, candidate: Candidate) -> None:
        name, sources = data.spec.name, set(candidate.training_sources)
        self._results[name], self._training_sources[name] = candidate.result, candidate.training_sources

        def save_model(model: Suggester, directory: Path, sources: set[str]) -> None:
            directory.mkdir(parents=True)
            model.save(directory)
            candidate.calibration.save(directory)
            text_digests = (
                record.files.words_digest for record in self._gold.distinct_records if record.source_digest in sources
            )
            write_training_sources(directory, [*data.pretraining_sources, *sources, *text_digests])

        if candidate.holdout_model:
            holdout_sources = {source for source in sources if not is_test_source(source)}
            save_model(candidate.holdout_model, self._directory / HOLDOUT_DIRECTORY / name, holdout_sources)
        if candidate.result.decision is not Decision.NOT_PROMOTED:
            self._model_rounds[name] = self._number
            save_model(candidate.model, self._directory / MODELS_DIRECTORY / name, sources)
        documents = (record.document for record in data.records)
        FoldPredictions(self._directory, name).save(documents, candidate.fold_suggestions, self._resources)

    def _commit(self, started_at: str, seconds: float) -> None:
        models = self._directory / MODELS_DIRECTORY
        for name, number in self._model_rounds.items():
            if number != self._number:
                shutil.copytree(self._active.models / name, models / name)
        resources = self._resources
        round_record = RoundRecord(
            number=self._number,
            started_at=started_at,
            seconds=round(seconds, 1),
            promoted=self._number in self._model_rounds.values(),
            results=self._results,
            input_digests=self._input_digests,
            model_rounds=self._model_rounds,
            excluded=self._result.left_out,
            settings={
                "gazetteers": str(resources.gazetteers) if resources.gazetteers else None,
                "encoder": str(resources.encoder) if resources.encoder else None,
                "harm_margin": REGRESSION_MARGIN,
                "harm_chance": MAX_REGRESSION_PROBABILITY,
            },
            file_digests=hash_files(models),
        )
        documents = RoundDocuments(
            list(map(RoundDocument.from_gold, self._gold.distinct_records)), self._training_sources
        )
        self._collection.rounds.commit(self._directory, round_record, documents)
        self._result.round, self._result.serving = round_record, self._collection.rounds.serving().round
