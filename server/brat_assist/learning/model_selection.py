"""One suggester's part in a round: train candidates, and decide whether the best replaces the current model."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import product

from brat_assist.collection.rounds.records import Decision, SelectionResult
from brat_assist.learning.candidates import MAX_REGRESSION_PROBABILITY, REGRESSION_MARGIN, CandidatePredictions
from brat_assist.learning.learning_curve import compute_learning_curve
from brat_assist.learning.metrics import (
    Predictions,
    count_gold_spans,
    get_score_basis,
    list_outcomes,
    predict_document,
    score_prediction,
    score_sources,
    to_predictions,
)
from brat_assist.pipeline.calibration import Calibration
from brat_assist.pipeline.cleaning import clean_gold
from brat_assist.pipeline.protocol import FineTunable, Suggester
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.plurals import format_count
from brat_assist.resources import Resources
from brat_assist.scoring.bootstrap import ScoreDifference, estimate_f1, estimate_f1_difference
from brat_assist.standoff.gold import GoldDocument, GoldRecord
from brat_assist.standoff.suggestions import Suggestions

MIN_TEST_SOURCES, MIN_TEST_SPANS = 10, 200  # for the test split to replace cross-validation
_FOLD_COUNT = 4  # in addition to the test split


@dataclass(frozen=True)
class SelectionData:
    """The documents on which one suggester's candidates are trained and validated."""

    spec: SuggesterSpec
    records: Sequence[GoldRecord]
    current_predictions: Predictions  # the current model's, for documents that it was not trained on
    screened_out: frozenset[str]  # documents that failed screening. Test documents are still validated on
    replay_documents: Sequence[GoldDocument]
    pretraining_sources: frozenset[str]
    previous_result: SelectionResult | None

    @cached_property
    def trainable_records(self) -> list[GoldRecord]:
        return [record for record in self.records if record.document.name not in self.screened_out]

    @cached_property
    def validation_records(self) -> list[GoldRecord]:
        records = [record for record in self.records if record.document.name in self.current_predictions]
        return [record for record in records if record.is_test] if self.uses_test_split else records

    @cached_property
    def uses_test_split(self) -> bool:
        """Whether the test split is large enough to validate on alone."""
        tests = [record for record in self.records if record.is_test]
        sources = {record.source_digest for record in tests if count_gold_spans(self.spec, [record])}
        is_large = len(sources) >= MIN_TEST_SOURCES and count_gold_spans(self.spec, tests) >= MIN_TEST_SPANS
        return is_large and len(tests) < len(self.records)

    def describe_missing_data(self) -> str | None:
        """Describe how much more gold is needed to compare two models, or return None if there is enough.

        Wrong suggestions count as evidence, like gold spans.
        """
        spec, span_counts = self.spec, defaultdict[str, float](float)
        for record in self.validation_records:
            scores = score_prediction(spec, record.document, self.current_predictions[record.document.name])
            span_counts[record.source_digest] += max(max(score.gold, score.predicted) for score in scores)
        missing_sources = spec.min_sources - sum(count > 0 for count in span_counts.values())
        missing_spans = spec.min_spans - sum(span_counts.values())
        if missing_sources <= 0 and missing_spans <= 0:
            return None
        description = f"{format_count(max(missing_sources, 1), 'more finished document')} with {spec.subject}"
        if missing_spans > 0:
            description += f", holding {missing_spans:.0f} more spans"
        if any(record.document.name not in self.current_predictions for record in self.records):
            description += ", since the model in use cannot be validated on its own training documents"
        return description


@dataclass(frozen=True)
class Candidate:
    """The outcome of model selection, with the models that the round stores."""

    result: SelectionResult
    model: Suggester
    calibration: Calibration
    holdout_model: Suggester | None  # trained without the test split, so that it can always be scored on that
    training_sources: list[str]
    fold_suggestions: dict[str, Suggestions]  # out-of-fold, by the names of documents in the training split


@dataclass(frozen=True)
class CandidateTrainer:
    """Trains a suggester by each of its strategies, with a given set of sources excluded."""

    data: SelectionData
    initial_model: Suggester
    resources: Resources
    report_progress: Callable[[str], None]

    def list_strategies(self, excluded_sources: set[str]) -> Mapping[str, Callable[[], Suggester]]:
        """Return a cached training function for each strategy. One that needs more data maps to the default."""
        data = self.data
        documents = [
            record.document for record in data.trainable_records if record.source_digest not in excluded_sources
        ]
        self.report_progress(f"{data.spec.name}: learning from {len(documents)} of {len(data.records)} documents")
        examples = list(map(clean_gold, documents))
        if isinstance(self.initial_model, FineTunable):
            strategies = self.initial_model.list_strategies([*examples, *map(clean_gold, data.replay_documents)])
        else:
            strategies = {"from scratch": partial(data.spec.implementation.train, examples, self.resources)}
        cached = {name: cache(train if documents else lambda: self.initial_model) for name, train in strategies.items()}
        default = next(iter(cached.values()))
        return defaultdict(lambda: default, cached)


def select_model(trainer: CandidateTrainer) -> Candidate:
    """Train and validate a candidate by each strategy, select the best, and decide whether to promote it."""
    data = trainer.data
    spec, records, validation_records = data.spec, data.records, data.validation_records
    test_sources = {record.source_digest for record in records if record.is_test}
    fold_records = [] if data.uses_test_split else [record for record in records if not record.is_test]
    holdout_models = trainer.list_strategies(test_sources)
    suggestions = _predict_held_out(trainer, holdout_models, test_sources, _split_folds(spec, fold_records))

    by_strategy = {strategy: to_predictions(documents) for strategy, documents in suggestions.items()}
    candidates = CandidatePredictions(spec, data.current_predictions, by_strategy)
    strategy = candidates.select_strategy(validation_records)
    fold_strategies = candidates.cross_validate_selection(strategy, validation_records)
    predictions = candidates.gather_predictions(fold_strategies)

    old_scores = score_sources(spec, validation_records, data.current_predictions)
    new_scores = score_sources(spec, validation_records, predictions)
    change = estimate_f1_difference(old_scores, new_scores, REGRESSION_MARGIN)
    regressed_types = candidates.list_regressed_types(by_strategy[strategy], validation_records)
    link_gain = candidates.measure_link_gain(predictions, validation_records) if change.gain.value >= 0 else 0
    has_gain = change.gain.value > 0 or link_gain > 0
    is_promoted = has_gain and change.regression_probability <= MAX_REGRESSION_PROBABILITY and not regressed_types

    learning_curve, outlook = compute_learning_curve(
        spec,
        records,
        lambda excluded_sources: trainer.list_strategies(excluded_sources)[strategy](),
        by_strategy[strategy],
        data.previous_result,
    )
    result = SelectionResult(
        decision=Decision.PROMOTED if is_promoted else Decision.NOT_PROMOTED,
        reason=_explain_decision(spec.metric.name, change, regressed_types, link_gain),
        method="test documents" if data.uses_test_split else "cross-validation",
        document_count=len(records),
        span_count=count_gold_spans(spec, records),
        validation_count=len(validation_records),
        previous_score=estimate_f1(old_scores),
        candidate_score=estimate_f1(new_scores),
        gain=change.gain,
        regression_probability=change.regression_probability,
        learning_curve=learning_curve,
        outlook=outlook,
        score_basis=get_score_basis(validation_records, data.pretraining_sources),
        by_type=candidates.compare_by_type(predictions, validation_records),
        strategy=strategy,
        strategy_scores={name: candidates.compute_score(by_strategy[name], validation_records) for name in by_strategy},
    )

    holdout_model = holdout_models[strategy]()
    model = trainer.list_strategies(set())[strategy]() if is_promoted and test_sources else holdout_model
    training_sources = {record.source_digest for record in records}
    if model is holdout_model:
        training_sources -= test_sources
    scored_records = (record for record in data.trainable_records if record.document.name in suggestions[strategy])
    calibration = Calibration.fit(list_outcomes(scored_records, suggestions[strategy]))
    fold_suggestions = {
        name: suggestions[fold_strategies.get(name, strategy)][name]
        for name in (record.document.name for record in fold_records)
    }
    return Candidate(result, model, calibration, holdout_model, sorted(training_sources), fold_suggestions)


def _predict_held_out(
    trainer: CandidateTrainer,
    holdout_models: Mapping[str, Callable[[], Suggester]],
    test_sources: set[str],
    folds: Sequence[set[str]],
) -> dict[str, dict[str, Suggestions]]:
    """Predict the test split and each fold with models trained without it. Return them by strategy and name."""
    suggestions: dict[str, dict[str, Suggestions]] = {strategy: {} for strategy in holdout_models}
    for sources in (test_sources, *folds):
        models = holdout_models if sources is test_sources else trainer.list_strategies(sources)
        documents = (record.document for record in trainer.data.records if record.source_digest in sources)
        # Documents are the outer loop, so that the strategies share each one's encoding.
        for document, strategy in product(documents, suggestions):
            suggestions[strategy][document.name] = predict_document(trainer.data.spec, models[strategy](), document)
    return suggestions


def _split_folds(spec: SuggesterSpec, records: Sequence[GoldRecord]) -> list[set[str]]:
    """Split the sources of `records` into folds, round-robin by descending span count, to balance the spans."""
    span_counts = defaultdict[str, int](int)
    for record in records:
        span_counts[record.source_digest] += count_gold_spans(spec, [record])
    sources = sorted(span_counts, key=lambda source: (-span_counts[source], source))
    return [set(sources[index::_FOLD_COUNT]) for index in range(min(_FOLD_COUNT, len(sources)))]


def _explain_decision(metric: str, change: ScoreDifference, regressed_types: Sequence[str], link_gain: float) -> str:
    gain = f"{metric} {100 * change.gain.value:+.1f} points"
    if change.gain.value <= 0 and not link_gain:
        return f"the candidate is no better ({gain})"
    if regressed_types:
        return f"{gain}, but {' and '.join(regressed_types)} would get worse"
    if link_gain:
        gain += f" and {link_gain:.0%} fewer errors in links"
    conjunction = "with" if change.regression_probability <= MAX_REGRESSION_PROBABILITY else "but with"
    probability = "under 1%" if change.regression_probability < 0.01 else f"{change.regression_probability:.0%}"
    return f"{gain}, {conjunction} a risk of {probability} that it is over {100 * REGRESSION_MARGIN:.1f} points worse"
