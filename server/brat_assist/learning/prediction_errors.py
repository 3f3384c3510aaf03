"""The prediction errors of a round's model, and those that it fixed or introduced relative to another round.

Errors in test documents are only counted, because a reader could correct the gold towards the predictions.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from brat_assist.collection.database.predictions import Prediction, PredictionTable
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import has_test_source, read_document_files
from brat_assist.collection.rounds.fold_predictions import FoldPredictions
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.scoring.spans import find_near_misses
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.layers import list_span_types

DOCUMENTS_PER_PAGE = 40
_CONTEXT_LENGTH = 50

type _Errors = dict[Span, tuple[str, Span | None]]  # the category, and the span that was predicted instead


@dataclass(frozen=True)
class ErrorExample:
    category: str  # such as "missed", or "fixed: missed" in a comparison of two rounds
    document: str
    span: Span
    context: str  # with the span between ⟦ and ⟧
    predicted: str  # the text or the type that the model had instead


@dataclass
class ErrorPage:
    document_count: int  # with a prediction, on all pages
    examples: list[ErrorExample] = field(default_factory=list)  # in documents of the training split
    test_counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by type and category


class _HeldOutPredictions:
    """One round's predictions for documents that the predicting model was not trained on."""

    def __init__(self, collection: Collection, spec: SuggesterSpec, number: int) -> None:
        self._table = PredictionTable(collection.ledger, number, spec.name)
        self._folds = FoldPredictions(collection.rounds.get_path(number), spec.name).load_predictions()

    def list_documents(self) -> list[str]:
        return self._table.list_documents(self._folds)

    def get(self, text_digest: str) -> Prediction | None:
        return self._table.get(text_digest) or self._folds.get(text_digest)


def find_prediction_errors(
    collection: Collection, spec: SuggesterSpec, number: int, baseline_number: int | None = None, offset: int = 0
) -> ErrorPage:
    """Find the errors of round `number` in a page of documents that starts at `offset`.

    With a `baseline_number`, find only the errors that one of the two rounds makes.
    """
    predictions = _HeldOutPredictions(collection, spec, number)
    baselines = None if baseline_number is None else _HeldOutPredictions(collection, spec, baseline_number)
    names = predictions.list_documents()
    page = ErrorPage(len(names))
    page_names = names[offset : offset + DOCUMENTS_PER_PAGE]
    for document in filter(None, map(collection.ledger.get_document, page_names)):
        prediction = predictions.get(document.text_digest)
        baseline = baselines.get(document.text_digest) if baselines else None
        if prediction is None or (baselines and baseline is None):
            continue
        with suppress(InvalidFileError):
            files = read_document_files(collection, document)
            gold = files.settings.types.to_internal_types(files.annotations)
            is_test = has_test_source(collection, files)
            for category, span, predicted_span in _compare_errors(spec, gold, prediction, baseline):
                if is_test:
                    page.test_counts[span.type, category] += 1
                else:
                    context = _format_context(files.text, span)
                    predicted = _describe_difference(predicted_span, span, files.text)
                    page.examples.append(ErrorExample(category, document.name, span, context, predicted))
    return page


def _compare_errors(
    spec: SuggesterSpec, gold: DocumentAnnotations, prediction: Prediction, baseline: Prediction | None
) -> Iterator[tuple[str, Span, Span | None]]:
    types = list_span_types(prediction.layers & spec.layers, prediction.custom_types)
    new = _find_errors(gold, prediction.annotations, types, spec.metric.chain_type)
    old = _find_errors(gold, baseline.annotations, types, spec.metric.chain_type) if baseline else {}
    groups = [("fixed: ", old, new), ("introduced: ", new, old)] if baseline else [("", new, old)]
    for prefix, errors, other_errors in groups:
        for span in sorted(errors.keys() - other_errors.keys()):
            category, predicted_span = errors[span]
            yield prefix + category, span, predicted_span


def _find_errors(
    gold: DocumentAnnotations, predicted: DocumentAnnotations, types: list[str], chain_type: str | None
) -> _Errors:
    extra = {(span.start, span.end): span for span in sorted(set(predicted.custom_spans) - set(gold.spans))}
    missed = (span for span in sorted(set(gold.custom_spans) - set(predicted.spans)) if span.type in types)
    retyped = {span: extra[span.start, span.end] for span in missed if (span.start, span.end) in extra}
    errors: _Errors = {span: ("wrong type", other) for span, other in retyped.items()}
    for type in types:
        expected = set(gold.get_spans(type)).difference(retyped)
        actual = set(predicted.get_spans(type)).difference(retyped.values())
        overlapping = dict(find_near_misses(expected - actual, actual - expected))
        for span in expected - actual:
            errors[span] = ("wrong boundaries", overlapping[span]) if span in overlapping else ("missed", None)
        for span in actual - expected - set(overlapping.values()):
            errors[span] = "spurious", None
    if chain_type:
        gold_chains = {span: chain for chain in gold.get_chains(chain_type) for span in chain.spans}
        for chain in predicted.get_chains(chain_type):
            members = [span for span in chain.spans if span in gold_chains]
            for index, span in enumerate(members):
                if index and not any(gold_chains[span] == gold_chains[earlier] for earlier in members[:index]):
                    errors[span] = "wrong link", members[index - 1]
    return errors


def _describe_difference(predicted: Span | None, gold: Span, text: str) -> str:
    if predicted is None:
        return ""
    return predicted.extract_text(text) if predicted.type == gold.type else predicted.type


def _format_context(text: str, span: Span) -> str:
    before = text[max(span.start - _CONTEXT_LENGTH, 0) : span.start]
    after = text[span.end : span.end + _CONTEXT_LENGTH]
    return " ".join(f"…{before}⟦{text[span.start : span.end]}⟧{after}…".split())
