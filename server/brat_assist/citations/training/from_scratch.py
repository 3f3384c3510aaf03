"""Trains the CRF and the reranker of a citation model on gold documents."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from brat_assist.citations.crf.labels import build_labels
from brat_assist.citations.crf.training import CrfExample, CrfTrainer
from brat_assist.citations.crf.weights import average_crfs
from brat_assist.citations.feature_extraction import CitationFeatureExtractor
from brat_assist.citations.model import CitationModel
from brat_assist.citations.preset import Preset
from brat_assist.citations.reranking.training import RerankerExample, train_reranker
from brat_assist.citations.tagger import CitationTagger
from brat_assist.citations.text.gazetteers import Entries
from brat_assist.citations.text.typesetting import undo_typesetting
from brat_assist.citations.training.folds import split_folds
from brat_assist.citations.training.gold_repair import repair_gold, replace_spans
from brat_assist.citations.training.mining import mine_common_words, mine_entries
from brat_assist.citations.training.references import LabelledReference
from brat_assist.citations.training.synthetic import embed_references, synthesize_documents
from brat_assist.errors import AssistError
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import get_builtin_types

_MIN_PSEUDO_LABEL_PROBABILITY = 0.25  # low, since every unlabelled span becomes a negative example
_SYNTHETIC_WEIGHT = 0.5  # for the reranker, whose probabilities should be those of real text


def train_model(
    documents: Sequence[GoldDocument],
    preset: Preset,
    custom_entries: Entries,
    references: Sequence[LabelledReference] = (),
) -> CitationModel:
    """Train a model for those of `preset.types` that some document was annotated for.

    `references` are embedded in synthetic paragraphs as additional training data.
    """
    annotated_types = {type for document in documents for type in get_builtin_types(document.layers)}
    preset = replace(preset, types=tuple(type for type in preset.types if type in annotated_types))
    documents = [
        replace(document, text=undo_typesetting(document.text))
        for document in documents
        if not get_builtin_types(document.layers).isdisjoint(preset.types)
    ]
    if not any(document.annotations.get_spans(type) for document in documents for type in preset.types):
        raise AssistError("The gold documents contain no citation to train on.")
    for type in preset.types:
        documents = _pseudo_label_type(documents, type, preset, custom_entries)
    common_words = mine_common_words(documents)
    documents = repair_gold(documents, frozenset(common_words))
    mined = mine_entries(documents, references)
    extractor = CitationFeatureExtractor(preset, common_words, mined, custom_entries)
    passages = []
    for fold, gold in enumerate(split_folds(documents, preset.folds)):
        synthetic = synthesize_documents(gold, common_words, preset.synthetic_count, seed=fold)
        synthetic += embed_references(references[fold :: preset.folds], gold, common_words, seed=fold)
        for group, weight in ((gold, 1), (synthetic, _SYNTHETIC_WEIGHT)):
            for document in group:
                text = document.text
                spans = [span for span in document.annotations.spans if span.type in preset.types]
                passages += [(text, passage, spans, fold, weight) for passage in extractor.iter_passages(text)]

    # One CRF is trained without each fold, since the reranker must train on errors made on unseen text.
    labels = build_labels(preset.types)
    crf_examples = [
        CrfExample.from_passage(passage, spans, labels, preset, fold) for _, passage, spans, fold, _ in passages
    ]
    crfs = list(map(CrfTrainer(crf_examples, labels, preset).train, range(preset.folds)))
    del crf_examples  # frees the feature columns before the reranker's features are built
    examples = []
    for text, passage, spans, fold, weight in passages:
        if len(candidates := extractor.generate_candidates(text, passage, crfs[fold])):
            examples.append(RerankerExample.from_candidates(passage, candidates, spans, preset.types, weight))
    return CitationModel(preset, common_words, mined, average_crfs(crfs), train_reranker(examples))


def merge_pseudo_labels(document: GoldDocument, gold: Sequence[Span], predicted: Iterable[Span]) -> GoldDocument:
    """Return `document` with the spans of `gold`, and those of `predicted` that overlap none of them."""
    added = [span for span in predicted if not any(map(span.overlaps, gold))]
    return replace_spans(document, sorted([*gold, *added]))


def _pseudo_label_type(
    documents: Sequence[GoldDocument], type: str, preset: Preset, entries: Entries
) -> list[GoldDocument]:
    """Pseudo-label `type` in the documents not annotated for it, since crfsuite needs a label for every token."""
    annotated = [document for document in documents if type in get_builtin_types(document.layers)]
    has_spans = any(document.annotations.get_spans(type) for document in annotated)
    if len(annotated) == len(documents) or not has_spans:
        return list(documents)
    model = train_model(annotated, replace(preset, types=(type,)), entries)
    tagger = CitationTagger(model, entries, _MIN_PSEUDO_LABEL_PROBABILITY)
    other_types = set(preset.types) - {type}

    def add_pseudo_labels(document: GoldDocument) -> GoldDocument:
        if type in get_builtin_types(document.layers):
            return document
        gold = [span for span in document.annotations.spans if span.type in other_types]
        return merge_pseudo_labels(document, gold, (suggestion.span for suggestion in tagger.tag(document.text)))

    return list(map(add_pseudo_labels, documents))
