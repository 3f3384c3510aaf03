"""Suspected label errors: confident suggestions of the model in use that a finished document contradicts.

Test documents are never listed, because annotators would correct them towards the model that they evaluate.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import msgspec

from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.documents import Document
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import has_test_source, read_document_files
from brat_assist.learning.metrics import list_annotated_types
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.scoring.spans import find_near_misses
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold import GoldRecord
from brat_assist.standoff.suggestions import Suggestions

_DIRECTORY_NAME = "doubts"
_MIN_PROBABILITY, _MAX_ERROR_COUNT = 0.9, 250


class SuspectedLabelError(msgspec.Struct, frozen=True):
    probability: float
    document: str
    content_digest: str = msgspec.field(name="content")  # of the document's annotations at the time
    type: str
    start: int
    end: int
    gold_text: str = msgspec.field(name="marked")  # empty if no gold span overlaps the suggestion
    suggested_text: str = msgspec.field(name="expected")


class SuspectedLabelErrors(msgspec.Struct):
    errors: list[SuspectedLabelError] = msgspec.field(name="doubts")


def save_suspected_errors(
    collection: Collection, spec: SuggesterSpec, records: Sequence[GoldRecord], suggestions: Mapping[str, Suggestions]
) -> None:
    """Store the likeliest errors in `records`, given the `suggestions` of one suggester by document name."""
    errors = [
        error
        for record in records
        if not record.is_test
        for error in _find_suspected_errors(spec, record, suggestions[record.document.name])
    ]
    errors.sort(key=lambda error: -error.probability)
    path = collection.state_directory / _DIRECTORY_NAME / f"{spec.name}.json"
    save_record(path, SuspectedLabelErrors(errors[:_MAX_ERROR_COUNT]))


def list_suspected_errors(collection: Collection) -> list[SuspectedLabelError]:
    """List the stored errors, likeliest first, in documents that have not been edited since."""
    errors: list[SuspectedLabelError] = []
    for path in sorted((collection.state_directory / _DIRECTORY_NAME).glob("[!.]*.json")):
        with suppress(InvalidFileError):  # the next round rewrites it
            if stored := load_record(path, SuspectedLabelErrors):
                errors += stored.errors
    documents = filter(None, map(collection.ledger.get_document, {error.document for error in errors}))
    digests = {document.name: document.content_digest for document in documents if not _is_test(collection, document)}
    current_errors = [error for error in errors if digests.get(error.document) == error.content_digest]
    return sorted(current_errors, key=lambda error: -error.probability)


def _is_test(collection: Collection, document: Document) -> bool:
    """Return whether `document` is a test document now: a test source with its text may have been imported since."""
    try:
        return has_test_source(collection, read_document_files(collection, document))
    except InvalidFileError:
        return True


def _find_suspected_errors(
    spec: SuggesterSpec, record: GoldRecord, suggestions: Suggestions
) -> Iterator[SuspectedLabelError]:
    document = record.document
    for type in list_annotated_types(spec, document):
        gold_spans = set(document.annotations.get_spans(type))
        probabilities = {
            suggestion.span: suggestion.probability for suggestion in suggestions.spans if suggestion.span.type == type
        }
        pairs = find_near_misses(gold_spans - probabilities.keys(), probabilities.keys() - gold_spans)
        gold_texts = {suggested: gold.extract_text(document.text) for gold, suggested in pairs}
        for span, probability in probabilities.items():
            if probability >= _MIN_PROBABILITY and span not in gold_spans:
                texts = gold_texts.get(span, ""), span.extract_text(document.text)
                yield SuspectedLabelError(
                    float(probability), document.name, record.content_digest, type, span.start, span.end, *texts
                )
