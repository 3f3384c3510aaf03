"""The learning curve, which estimates whether more annotation would improve a suggester."""

from collections.abc import Callable, Sequence

from brat_assist.collection.rounds.records import CurvePoint, SelectionResult
from brat_assist.learning.metrics import Predictions, count_gold_spans, predict_documents, score_sources, to_predictions
from brat_assist.pipeline.protocol import Suggester
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.scoring.bootstrap import estimate_f1, estimate_f1_difference
from brat_assist.scoring.estimate import Estimate
from brat_assist.standoff.gold import GoldRecord

_MIN_TEST_SOURCES, _MIN_TRAINING_SOURCES = 3, 4
_MIN_SPANS_FOR_PLATEAU = 100  # fewer cannot show a gain of one point, so its absence would mean nothing
_MIN_GROWTH = 1.25  # of the training split, before the curve is computed again


def compute_learning_curve(
    spec: SuggesterSpec,
    records: Sequence[GoldRecord],
    train_without: Callable[[set[str]], Suggester],
    final_predictions: Predictions,
    previous_result: SelectionResult | None,
) -> tuple[list[CurvePoint], str]:
    """Score models trained on none, a quarter, half and all of the training split. Return the curve and its outlook.

    `train_without` trains a model without the given sources. `final_predictions` are those of the last model.
    """
    tests = [record for record in records if record.is_test]
    if previous_result and (curve := previous_result.learning_curve):
        growth = (len(records) - len(tests)) / curve[-1].document_count
        if 1 <= growth < _MIN_GROWTH:
            return curve, previous_result.outlook
    all_sources = {record.source_digest for record in records}
    # A digest's first digits decide its split, so the reversed digest gives an independent order.
    sources = sorted(all_sources - {record.source_digest for record in tests}, key=lambda source: source[::-1])
    test_sources = {record.source_digest for record in tests if count_gold_spans(spec, [record])}
    if len(test_sources) < _MIN_TEST_SOURCES or len(sources) < _MIN_TRAINING_SOURCES:
        return [], ""
    curve, scores = [], []
    for size in (0, len(sources) // 4, len(sources) // 2, len(sources)):
        subset, predictions = set(sources[:size]), final_predictions
        if size < len(sources):
            predictions = to_predictions(predict_documents(spec, train_without(all_sources - subset), tests))
        scores.append(score_sources(spec, tests, predictions))
        curve.append(CurvePoint(sum(record.source_digest in subset for record in records), estimate_f1(scores[-1])))
    return curve, _describe_outlook(
        estimate_f1_difference(scores[-2], scores[-1], 0).gain, count_gold_spans(spec, tests)
    )


def _describe_outlook(gain: Estimate, test_span_count: int) -> str:
    if gain.low > 0:
        conclusion = "Finish more documents: the model is still improving."
    elif gain.high < 0.01 and test_span_count >= _MIN_SPANS_FOR_PLATEAU:
        conclusion = "More documents will add little."
    else:
        conclusion = "Finish more documents: it is too early to tell how much they will add."
    points = f"{100 * gain.value:+.1f} points ({100 * gain.low:+.1f} to {100 * gain.high:+.1f})"
    return f"{conclusion} The last doubling of the training data gave {points}."
