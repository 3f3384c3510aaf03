"""Keeps the statistics tables up to date with the documents, so that no page has to read every document."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import date
from operator import attrgetter
from pathlib import Path

from brat_assist.adjudication.pairs import find_pairs_by_text, is_adjudicated
from brat_assist.collection.database import Database, metrics
from brat_assist.collection.database.effort import find_main_annotator, update_effort
from brat_assist.collection.database.log_ingestion import find_brat_logs, ingest_all_logs, ingest_log
from brat_assist.collection.database.metrics import DocumentMetrics, IndexedSpan, MetricCounts
from brat_assist.collection.database.pairs import find_copied_text_digests, replace_pairs
from brat_assist.collection.database.parts import find_parts_by_source
from brat_assist.collection.documents import Document, DocumentState, get_original_name
from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import find_document_parts, read_document_files
from brat_assist.collection.reconcile.publishing import list_active_publications
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.collection.watching.supervisor import JobLoop, Supervisor
from brat_assist.formats.records import DESCRIPTION, TEXT
from brat_assist.pipeline.works import find_works
from brat_assist.reports.agreement import count_agreement, count_token_votes
from brat_assist.reports.outcomes import ReviewOutcome, SpanOutcome, classify_outcomes
from brat_assist.reports.queue import estimate_corrections_per_minute
from brat_assist.scoring.resolution_classes import count_resolution_classes
from brat_assist.standoff.document import Span
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.gold import (
    AnnotationCoverage,
    DocumentFiles,
    build_gold_corpus,
    build_gold_record,
    select_layers,
)
from brat_assist.standoff.layers import ALL_LAYERS, CITATION, COREFERENCE, MENTION, PATENT_CITATION, Layer
from brat_assist.standoff.rendering import read_probabilities
from brat_assist.standoff.source_index import SourcePart
from brat_assist.standoff.works import CitedWork

_ADJUDICATED = "adjudicated"
_BATCH_SIZE = 20
_POLL_INTERVAL_SECONDS, _LOG_DISCOVERY_INTERVAL_SECONDS = 0.5, 120.0


def bring_up_to_date(collection: Collection) -> None:
    """Update the statistics once, for a command. In the sidecar, `create_statistics_loop` does so continuously."""
    Reconciler(collection).refresh_documents()
    ingest_all_logs(collection)
    update_effort(collection.ledger)
    while count_next_batch(collection):
        pass


def create_statistics_loop(collection: Collection, supervisor: Supervisor) -> JobLoop:
    """Return the background job that keeps the statistics tables up to date in the sidecar."""
    log_paths: set[Path] = set()
    next_discovery_time = 0.0

    def update_statistics() -> float:
        nonlocal log_paths, next_discovery_time
        if time.monotonic() >= next_discovery_time:
            log_paths = find_brat_logs(collection)
            next_discovery_time = time.monotonic() + _LOG_DISCOVERY_INTERVAL_SECONDS
        for path in log_paths:
            ingest_log(collection, path)
        update_effort(collection.ledger)
        while count_next_batch(collection) and not loop.is_stopped:
            pass
        return _POLL_INTERVAL_SECONDS

    loop = JobLoop(supervisor, "figures", "The dashboard's statistics are not being updated.", update_statistics)
    return loop


def count_next_batch(collection: Collection) -> int:
    """Recount up to `_BATCH_SIZE` changed documents and their duplicates, and return how many were recounted."""
    database = collection.ledger
    changed = metrics.find_uncounted_documents(database, _BATCH_SIZE)
    batch = {name: _read_document(collection, name) for name in changed}
    for name, entry in list(batch.items()):
        duplicates = metrics.find_finished_duplicates(database, name, _get_words_digest(*entry) if entry else "")
        batch |= {other: _read_document(collection, other) for other in duplicates if other not in batch}
        changed = duplicates | changed
    layers = _select_counted_layers(
        [files for document, files in filter(None, batch.values()) if _is_corpus_gold(document)]
    )
    for text_digest in find_copied_text_digests(database, list(changed)):
        update_pair_statistics(collection, text_digest)
    work_ids: set[str] = set()
    with database.begin_transaction() if changed else nullcontext():
        for name, entry in batch.items():
            work_ids |= metrics.remove_document_metrics(database, name)
            if entry:
                work_ids |= _count_document(collection, *entry, layers.get(name, frozenset(ALL_LAYERS)))
            metrics.mark_counted(database, name, changed[name])
        metrics.recount_works(database, work_ids)
    return len(changed)


def _is_corpus_gold(document: Document) -> bool:
    return document.state is DocumentState.FINISHED and not get_original_name(document.name)


def _get_words_digest(document: Document, files: DocumentFiles) -> str:
    return files.words_digest if _is_corpus_gold(document) else ""


def _select_counted_layers(finished_documents: Sequence[DocumentFiles]) -> dict[str, frozenset[Layer] | None]:
    """Return, by name, the layers that count of each of `finished_documents` that has a duplicate.

    As in a round, duplicates count once. The value is None for a document that contradicts its duplicate.
    """
    counts = Counter(files.words_digest for files in finished_documents)
    duplicates = sorted(
        (files for files in finished_documents if counts[files.words_digest] > 1), key=attrgetter("name")
    )
    coverage = AnnotationCoverage.from_documents(duplicates)
    gold = build_gold_corpus([build_gold_record(files, coverage) for files in duplicates])
    return (
        dict.fromkeys((files.name for files in duplicates), frozenset[Layer]())
        | dict.fromkeys(gold.conflicts)
        | {document.name: document.layers for document in gold.documents}
    )


def _read_document(collection: Collection, name: str) -> tuple[Document, DocumentFiles] | None:
    """Read a document's files, if it has annotations to count."""
    document = collection.ledger.get_document(name)
    if document and document.state is not DocumentState.NEW:
        # If the files have changed again, the watcher will queue the document again.
        with suppress(InvalidFileError):
            return document, read_document_files(collection, document)
    return None


def _count_document(
    collection: Collection, document: Document, files: DocumentFiles, layers: frozenset[Layer] | None
) -> set[str]:
    """Add a document to the tables, and return the works that it cites. `_select_counted_layers` gives `layers`."""
    database, name = collection.ledger, document.name
    text, annotations = files.text, files.internal_annotations
    is_finished = document.state is DocumentState.FINISHED
    outcomes = _list_span_outcomes(collection, files) if is_finished else None
    assistance, word_count = _classify_assistance(files), len(text.split())
    counts = _count_annotator_results(database, name, assistance, outcomes or []) if is_finished else MetricCounts()
    if get_original_name(name):
        # A copy counts towards its annotator's results and the annotation speed, but not towards the corpus.
        metrics.replace_counts(database, name, counts)
        document_metrics = DocumentMetrics(
            name, files.directory, document.text_digest, is_finished, assistance, False, word_count
        )
        metrics.add_document_metrics(database, document_metrics, [])
        return set()

    group = "finished" if is_finished else "unfinished"
    counted = annotations if layers == ALL_LAYERS else select_layers(annotations, layers or frozenset())
    counts.update(("spans", group, span.type) for span in counted.spans)
    counts.update(("chains", group, chain.type) for chain in counted.chains)
    counts.update(("linked", group, chain.type) for chain in counted.chains for _ in chain.spans)
    class_counts = count_resolution_classes(text, counted.get_chains(COREFERENCE))
    counts.update({("class", group, kind): count for kind, count in class_counts.items()})
    if outcomes is not None:
        counts.update(
            ("fate", reviewed.round, reviewed.type, reviewed.confidence, reviewed.outcome) for reviewed in outcomes
        )
        day = date.fromtimestamp(document.state_changed_at).isoformat()
        counts["day", day, "documents"] = 1
        counts["day", day, "edits"] = sum(reviewed.outcome != ReviewOutcome.ACCEPTED for reviewed in outcomes)
    metrics.replace_counts(database, name, counts)

    parts = find_document_parts(collection, document)
    source = parts[0].source_metadata.key if parts else document.text_digest
    is_gold = is_finished and layers is not None
    covers_citations = is_gold and Layer.CITATIONS in build_gold_record(files, AnnotationCoverage()).document.layers
    corrections_per_minute = estimate_corrections_per_minute(read_probabilities(files.ann), word_count)
    patent_fraction = _compute_patent_fraction(collection, files, parts) if is_gold else 0
    document_metrics = DocumentMetrics(
        name,
        files.directory,
        source,
        is_finished,
        assistance,
        covers_citations,
        word_count,
        corrections_per_minute,
        patent_fraction,
        len(annotations.get_spans(CITATION)),
        _get_words_digest(document, files),
    )

    works = find_works(text, annotations) if is_gold else {}
    spans = [
        IndexedSpan(name, source, is_finished, span.type, span.start, span.end, words, work)
        for span in annotations.spans
        for words, work in _build_index_entries(text, span, works.get(span, ()))
    ]
    metrics.add_document_metrics(database, document_metrics, spans)
    return {span.work for span in spans if span.work is not None}


def _build_index_entries(text: str, span: Span, works: Sequence[CitedWork]) -> list[tuple[str, str | None]]:
    """Return the searchable text and work id of each index entry of `span`. Each patent of a list gets an entry."""
    span_text = " ".join(text[span.start : min(span.end, span.start + 1000)].split())
    if len(works) > 1:
        return [(span_text, None), *((work.number, work.work_id) for work in works)]
    return [(span_text, works[0].work_id if works and works[0].is_full_citation else None)]


def _list_span_outcomes(collection: Collection, files: DocumentFiles) -> list[SpanOutcome] | None:
    """Return the outcome of each suggestion in a finished document, or None if it has no known suggestions."""
    is_reviewed = files.provenance and files.provenance.suggested_layers and not is_adjudicated(files)
    publications = list_active_publications(collection, files.name, files.ann) if is_reviewed else []
    outcomes = [
        outcome
        for publication in publications
        for outcome in classify_outcomes(publication, files.annotations, files.text, files.settings.types)
    ]
    return outcomes if publications else None


def _classify_assistance(files: DocumentFiles) -> str:
    """Return the value of `DocumentMetrics.assistance`."""
    if not files.provenance:
        return ""
    if is_adjudicated(files):
        return _ADJUDICATED
    return "assisted" if files.has_suggestions else "blind"


def _count_annotator_results(
    database: Database, name: str, assistance: str, outcomes: list[SpanOutcome]
) -> MetricCounts:
    """Credit a finished document or copy to its main annotator. An adjudicated document has none."""
    is_copy = get_original_name(name) is not None
    if assistance == _ADJUDICATED and not is_copy:
        return MetricCounts([("finished", "adjudicated")])
    counts = MetricCounts([("finished", "copies")] if is_copy else [])
    if (user := find_main_annotator(database, name)) is not None:
        counts["person", user, "finished_copies" if is_copy else "finished"] = 1
        counts.update(("person", user, outcome.outcome) for outcome in outcomes)
    return counts


def _compute_patent_fraction(collection: Collection, files: DocumentFiles, parts: list[SourcePart]) -> float:
    """Return the fraction of a patent's description that the document holds.

    A short plain text counts as a whole patent or as none, depending on its span types.
    """
    if parts and (parts[0].section != TEXT or parts[0].part_count > 1):
        source_parts = find_parts_by_source(collection.ledger, parts[0].source_metadata.key)
        positions = {part.position for part in source_parts if part.section in (DESCRIPTION, TEXT)}
        return 1 / len(positions) if parts[0].position in positions else 0
    types = files.internal_annotations.types
    if len(files.text) > files.settings.coreference_up_to or PATENT_CITATION in types:
        return 1
    return MENTION not in types and (CITATION in types or not files.provenance)


def update_pair_statistics(collection: Collection, text_digest: str) -> None:
    """Store the state and the agreement counts of each pair of copies with `text_digest`."""
    database, counts, rows = collection.ledger, MetricCounts(), []
    for pair in find_pairs_by_text(collection, text_digest):
        difference_count = len(pair.compared.comparison.differences) if pair.compared else None
        first, second, *_ = (*pair.users, "")
        rows.append((pair.name, first, second, pair.state, difference_count))
        if pair.compared:
            agreement = count_agreement(pair.compared)
            counts.update({("agreement", *pair.users, *key): count for key, count in agreement.items()})
            votes = count_token_votes([pair.compared.first, pair.compared.second])
            counts.update({("votes", *key): count for key, count in votes.items()})
    with database.begin_transaction():
        replace_pairs(database, text_digest, rows)
        metrics.replace_counts(database, f"/pair/{text_digest}", counts)
