"""Scores of every round that still has weights, all on the current test documents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from brat_assist.collection.database.predictions import PredictionTable, delete_predictions
from brat_assist.collection.disk.digests import hash_files
from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.folder import Collection
from brat_assist.collection.rounds.records import exclude_leaked_tests
from brat_assist.collection.rounds.store import HOLDOUT_DIRECTORY
from brat_assist.errors import AssistError
from brat_assist.file_status import exists
from brat_assist.learning.metrics import (
    Predictions,
    count_gold_spans,
    get_score_basis,
    list_annotated_types,
    predict_document,
    score_sources,
)
from brat_assist.pipeline.registry import SUGGESTERS
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.scoring.bootstrap import estimate_f1
from brat_assist.scoring.estimate import Estimate
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold import GoldCorpus, GoldRecord
from brat_assist.standoff.provenance import compute_digest

SELECTION_BIAS_NOTE = (
    "A round's score is slightly optimistic on the test documents that were also its validation documents."
)
_FILE_NAME = "comparison.json"


class RoundScore(msgspec.Struct, frozen=True):
    """The score of one round's holdout model on the test documents that share one score basis."""

    round: int
    suggester: str
    metric: str = msgspec.field(name="measure")
    basis: str  # see `get_score_basis`
    score: Estimate
    document_count: int = msgspec.field(name="documents")
    span_count: int = msgspec.field(name="spans")
    # The number of these documents that already existed in that round, and so may have selected its model.
    selection_count: int | None = msgspec.field(default=None, name="chose_it")


class RoundScores(msgspec.Struct):
    scores: list[RoundScore] = []


def compare_rounds(collection: Collection, gold: GoldCorpus) -> list[RoundScore]:
    """Score every round on all test documents of `gold`, and store the scores. Predictions are cached."""
    numbers = [record.number for record in collection.rounds.read_records()]
    directories = {0: PRETRAINED_MODELS} | {
        number: collection.rounds.get_path(number) / HOLDOUT_DIRECTORY for number in numbers
    }
    training_digests: set[str] = set()
    for number in numbers:
        with suppress(InvalidFileError):
            training_digests |= collection.rounds.read_documents(number).training_digests
    all_tests = [record for record in exclude_leaked_tests(gold.distinct_records, training_digests) if record.is_test]
    scores: list[RoundScore] = []
    for spec in SUGGESTERS:
        tests = [record for record in all_tests if list_annotated_types(spec, record.document)]
        for number, models in directories.items():
            if tests and exists(models / spec.name):
                # A damaged model has no score. `RoundStore` reports it if it is in use.
                with suppress(AssistError):
                    scores += list(_score_round(collection, spec, number, models, tests))
    for number, models in directories.items():
        if not exists(models):
            delete_predictions(collection.ledger, number)
    save_record(collection.state_directory / _FILE_NAME, RoundScores(scores))
    return scores


def read_test_scores(collection: Collection) -> list[RoundScore]:
    """Read the scores that the last round or `rounds` command stored. A damaged file gives no scores."""
    with suppress(InvalidFileError):
        return (load_record(collection.state_directory / _FILE_NAME, RoundScores) or RoundScores()).scores
    return []


def _score_round(
    collection: Collection, spec: SuggesterSpec, number: int, models: Path, tests: Sequence[GoldRecord]
) -> Iterator[RoundScore]:
    predictions = _predict_cached(collection, spec, number, models, tests)
    round_sources = (
        {document.source for document in collection.rounds.read_documents(number).documents} if number else set()
    )
    pretraining_sources = spec.read_training_sources(PRETRAINED_MODELS)
    groups = defaultdict(list)
    for record in tests:
        groups[get_score_basis([record], pretraining_sources)].append(record)
    for basis, records in sorted(groups.items()):
        if span_count := count_gold_spans(spec, records):
            score = estimate_f1(score_sources(spec, records, predictions))
            selection_count = sum(record.source_digest in round_sources for record in records)
            yield RoundScore(
                number, spec.name, spec.metric.name, basis, score, len(records), span_count, selection_count
            )


def _predict_cached(
    collection: Collection, spec: SuggesterSpec, number: int, models: Path, records: Sequence[GoldRecord]
) -> Predictions:
    resources = collection.resources
    gazetteers = hash_files(resources.gazetteers) if resources.gazetteers else None
    version = compute_digest(str([hash_files(models / spec.name), gazetteers, resources.encoder]))
    table = PredictionTable(collection.ledger, number, spec.name)
    table.delete_other_versions(version)
    load_model = cache(lambda: spec.load(models, resources))
    predictions = {}
    for document in (record.document for record in records):
        # The key holds no gold, so a prediction that depends on the gold of other layers cannot be reused.
        cached = None if spec.required_layers else table.get(compute_digest(document.text))
        if cached and cached.matches(document):
            predictions[document.name] = cached.annotations
        else:
            predictions[document.name] = predict_document(spec, load_model(), document).annotations
            table.store(document, predictions[document.name], version)
    return predictions
