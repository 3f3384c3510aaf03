"""Selecting the best of a round's candidates, and estimating its score without selection bias."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from brat_assist.collection.rounds.records import TypeScore
from brat_assist.learning.metrics import Predictions, score_by_type, score_sources
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.scoring.bootstrap import estimate_f1, estimate_f1_difference
from brat_assist.scoring.documents import TypeScores
from brat_assist.standoff.gold import GoldRecord

# Real gains from a few documents lie inside the 95% interval, so a significance test would never promote.
# Instead, a loss of more than `REGRESSION_MARGIN` in F1 must be unlikely.
REGRESSION_MARGIN, MAX_REGRESSION_PROBABILITY = 0.005, 0.25
_MIN_GAIN = 1e-6  # so that a resample in which a strategy only ties with the default counts against it
_SELECTION_FOLD_COUNT = 5
_MIN_SOURCES_WITH_LINK_GAIN = 2


@dataclass(frozen=True)
class CandidatePredictions:
    """The predictions of the current model and of each strategy, for documents that none was trained on."""

    spec: SuggesterSpec
    current: Predictions
    by_strategy: Mapping[str, Predictions]  # the default strategy first

    def select_strategy(self, records: Sequence[GoldRecord]) -> str:
        """Return the default strategy, unless another is likely to score higher on `records`.

        A strategy that regresses on a type is selected only if all do.
        """
        eligible = [
            strategy
            for strategy, predictions in self.by_strategy.items()
            if not self.list_regressed_types(predictions, records)
        ]
        default, *others = eligible or self.by_strategy
        if not others or not records:
            return default
        default_scores = score_sources(self.spec, records, self.by_strategy[default])
        gains = {default: 0.0}
        for strategy in others:
            scores = score_sources(self.spec, records, self.by_strategy[strategy])
            change = estimate_f1_difference(default_scores, scores, -_MIN_GAIN)
            gains[strategy] = change.gain.value if change.regression_probability <= MAX_REGRESSION_PROBABILITY else 0.0
        return max(gains, key=gains.__getitem__)

    def cross_validate_selection(self, selected_strategy: str, records: Sequence[GoldRecord]) -> dict[str, str]:
        """Return, by document name, the strategy that the documents of the other folds select.

        The score of `selected_strategy` is optimistically biased, and that of this mapping is not. If the mapping
        scores higher, `selected_strategy` is returned for every document, since that is what would be promoted.
        """
        sources = sorted({record.source_digest for record in records})
        strategies: dict[str, str] = {}
        for index in range(min(_SELECTION_FOLD_COUNT, len(sources))):
            fold = set(sources[index::_SELECTION_FOLD_COUNT])
            strategy = self.select_strategy([record for record in records if record.source_digest not in fold])
            strategies |= {record.document.name: strategy for record in records if record.source_digest in fold}
        return min(
            strategies,
            dict.fromkeys(strategies, selected_strategy),
            key=lambda mapping: self.compute_score(self.gather_predictions(mapping), records),
        )

    def gather_predictions(self, strategies: Mapping[str, str]) -> Predictions:
        """Return each document's prediction by the strategy that `strategies` gives for its name."""
        return {name: self.by_strategy[strategy][name] for name, strategy in strategies.items()}

    def compute_score(self, predictions: Predictions, records: Sequence[GoldRecord]) -> float:
        return estimate_f1(score_sources(self.spec, records, predictions)).value

    def compare_by_type(self, predictions: Predictions, records: Sequence[GoldRecord]) -> dict[str, TypeScore]:
        """Return the span F1 of the current model and of `predictions`, for each type that occurs."""
        old, new = (
            sum((self._score_record(record, compared) for record in records), TypeScores()).spans
            for compared in (self.current, predictions)
        )
        return {
            type: TypeScore(counts.gold, old[type].score.f1, counts.score.f1)
            for type, counts in sorted(new.items())
            if counts.gold or counts.predicted or old[type].predicted
        }

    def list_regressed_types(self, predictions: Predictions, records: Sequence[GoldRecord]) -> list[str]:
        """List the types on which `predictions` lose more than the margin, if the metric is per type."""
        scores = self.compare_by_type(predictions, records) if self.spec.metric.is_per_type else {}
        return [type for type, score in scores.items() if score.candidate_f1 < score.previous_f1 - REGRESSION_MARGIN]

    def measure_link_gain(self, predictions: Predictions, records: Sequence[GoldRecord]) -> float:
        """Return the fraction by which `predictions` reduce the current model's wrong and missing chain links.

        It is 0 if the metric scores chains already, or if fewer than two sources improve.
        """
        if self.spec.metric.chain_type:
            return 0
        old = self._count_link_errors(self.current, records)
        new = self._count_link_errors(predictions, records)
        return max(0, 1 - new.total() / old.total()) if len(old - new) >= _MIN_SOURCES_WITH_LINK_GAIN else 0

    def _count_link_errors(self, predictions: Predictions, records: Sequence[GoldRecord]) -> Counter[str]:
        errors = Counter[str]()
        for record in records:
            for links in (chains.muc for chains in self._score_record(record, predictions).chains.values()):
                errors[record.source_digest] += round(
                    links.predicted - links.precision_numerator + links.gold - links.recall_numerator
                )
        return errors

    def _score_record(self, record: GoldRecord, predictions: Predictions) -> TypeScores:
        return score_by_type(self.spec, record.document, predictions[record.document.name])
