"""Predicting and scoring gold documents with one suggester, by the metric of its spec."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from brat_assist.pipeline.calibration import Outcome
from brat_assist.pipeline.models import run_suggester
from brat_assist.pipeline.protocol import Suggester
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.scoring.bootstrap import SourceScores
from brat_assist.scoring.documents import TypeScores, score_document
from brat_assist.scoring.precision_recall import Score
from brat_assist.scoring.spans import SpanCounts
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold import GoldDocument, GoldRecord, LabelOrigin
from brat_assist.standoff.layers import list_span_types
from brat_assist.standoff.suggestions import Suggestions

type Predictions = Mapping[str, DocumentAnnotations]  # by document name

_SCORE_BASES = {
    LabelOrigin.BLIND: "accuracy",
    LabelOrigin.EXTERNAL: "accuracy",
    LabelOrigin.ASSISTED: "agreement with suggestions",
    LabelOrigin.PRETRAINING_DATA: "training-set score",
}


def list_annotated_types(spec: SuggesterSpec, document: GoldDocument) -> list[str]:
    """List the span types of `spec` that `document` was annotated for."""
    return list_span_types(spec.layers & document.layers, document.custom_types)


def count_gold_spans(spec: SuggesterSpec, records: Iterable[GoldRecord]) -> int:
    return sum(
        len(record.document.annotations.get_spans(type))
        for record in records
        for type in list_annotated_types(spec, record.document)
    )


def predict_document(spec: SuggesterSpec, model: Suggester, document: GoldDocument) -> Suggestions:
    """Suggest only the layers that `document` was annotated for, given its gold in the layers that `spec` requires."""
    return run_suggester(spec, model, document.text, document.layers, document.annotations)


def predict_documents(spec: SuggesterSpec, model: Suggester, records: Iterable[GoldRecord]) -> dict[str, Suggestions]:
    return {record.document.name: predict_document(spec, model, record.document) for record in records}


def to_predictions(suggestions: Mapping[str, Suggestions]) -> Predictions:
    """Drop the probabilities from each document's `suggestions`."""
    return {name: document_suggestions.annotations for name, document_suggestions in suggestions.items()}


def list_outcomes(records: Iterable[GoldRecord], suggestions: Mapping[str, Suggestions]) -> list[Outcome]:
    """List the probability of each suggestion of an annotated type, and whether it was correct."""
    outcomes = []
    for document in (record.document for record in records):
        types, gold_spans = set(document.span_types), set(document.annotations.spans)
        outcomes += [
            (suggestion.probability, suggestion.span in gold_spans)
            for suggestion in suggestions[document.name].spans
            if suggestion.span.type in types
        ]
    return outcomes


def score_by_type(spec: SuggesterSpec, document: GoldDocument, predicted: DocumentAnnotations) -> TypeScores:
    return score_document(replace(document, layers=document.layers & spec.layers), predicted)


def score_prediction(spec: SuggesterSpec, document: GoldDocument, predicted: DocumentAnnotations) -> SourceScores:
    """Return the counts from which the metric of `spec` is computed, for one document."""
    scores = score_by_type(spec, document, predicted)
    if spec.metric.chain_type and (chains := scores.chains.get(spec.metric.chain_type)):
        return chains.muc, chains.b_cubed, chains.ceaf_e
    return (sum(scores.spans.values(), SpanCounts()).score,)


def score_sources(spec: SuggesterSpec, records: Iterable[GoldRecord], predictions: Predictions) -> list[SourceScores]:
    """Return the summed counts of each source, sorted by source. The bootstrap resamples these, not documents."""
    source_scores = []
    get_source = attrgetter("source_digest")
    for _, source_records in groupby(sorted(records, key=get_source), key=get_source):
        documents = (record.document for record in source_records)
        scores = (score_prediction(spec, document, predictions[document.name]) for document in documents)
        source_scores.append(tuple(sum(column, Score()) for column in zip(*scores, strict=True)))
    return source_scores


def get_score_basis(records: Iterable[GoldRecord], pretraining_sources: Container[str]) -> str:
    """Name what a score on `records` measures.

    It is "accuracy" only if all were annotated without suggestions and none is among `pretraining_sources`.
    """
    return _SCORE_BASES[LabelOrigin.get_most_biased(record.get_origin(pretraining_sources) for record in records)]
