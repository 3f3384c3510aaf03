"""Queries that store and read a collection's statistics: counts, running totals, and the index of spans."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from brat_assist.collection.database import IN_CORPUS_CONDITION, Database, compute_day_bounds
from brat_assist.collection.documents import DocumentState
from brat_assist.standoff.layers import Layer, get_layer

MAX_SEARCH_RESULTS = 2000  # spans, in one search

# Counts that are summed over documents. The first element of each key is the metric's kind.
MetricCounts = Counter[tuple[object, ...]]


class DocumentMetrics(NamedTuple):
    """A row of the table `measures`, whose columns the schema explains."""

    document_name: str
    directory: str
    source: str
    is_finished: bool
    assistance: str  # also "adjudicated", for the gold that was made from two copies
    covers_citations: bool
    word_count: int
    corrections_per_minute: float = 0
    patent_fraction: float = 0
    citation_count: int = 0
    words_digest: str = ""  # only of a finished document of the corpus


class IndexedSpan(NamedTuple):
    """A row of the table `spans`, by which spans are searched and cited works are counted."""

    document_name: str
    source: str
    is_finished: bool
    type: str
    start: int
    end: int
    text: str
    work: str | None


def find_uncounted_documents(database: Database, limit: int) -> dict[str, str]:
    """Return the signatures, by name, of up to `limit` documents that changed since they were last counted."""
    return dict(database.execute("SELECT name, signature FROM documents WHERE counted = 0 LIMIT ?", limit))


def find_finished_duplicates(database: Database, name: str, words_digest: str) -> dict[str, str]:
    """Return the signatures, by name, of the finished documents that have or had the words of the document `name`.

    Those with identical text are included even if they are not counted yet, so that all are read in one pass.
    """
    sql = f"""SELECT name, signature FROM documents WHERE state = 'finished' AND {IN_CORPUS_CONDITION} AND name IN (
        SELECT document FROM measures WHERE words_digest != ''
            AND words_digest IN (?2, (SELECT words_digest FROM measures WHERE document = ?1))
        UNION SELECT name FROM documents WHERE text = (SELECT text FROM documents WHERE name = ?1 AND ?2 != ''))"""
    return dict(database.execute(sql, name, words_digest))


def mark_counted(database: Database, name: str, signature: str) -> None:
    database.execute("UPDATE documents SET counted = 1 WHERE name = ? AND signature = ?", name, signature)


def add_document_metrics(database: Database, document_metrics: DocumentMetrics, spans: Iterable[IndexedSpan]) -> None:
    database.execute("INSERT INTO measures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *document_metrics)
    database.execute_many("INSERT INTO spans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", spans)


def remove_document_metrics(database: Database, name: str) -> set[str]:
    """Remove the document `name` from the statistics, and return the works that it cited."""
    replace_counts(database, name, MetricCounts())
    database.execute("DELETE FROM measures WHERE document = ?", name)
    works = database.execute("DELETE FROM spans WHERE document = ? RETURNING work", name)
    return {work for (work,) in works if work}


def replace_counts(database: Database, owner: str, counts: MetricCounts) -> None:
    """Replace the contribution of `owner`, a document or a pair, to the running totals."""
    new_counts = {json.dumps(fact): count for fact, count in counts.items()}
    deltas = Counter(new_counts)
    for (old_json,) in database.execute("DELETE FROM facts WHERE owner = ? RETURNING counts", owner):
        deltas.subtract(json.loads(old_json))
    if new_counts:
        database.execute("INSERT INTO facts VALUES (?, ?)", owner, json.dumps(new_counts))
    upsert = "INSERT INTO totals VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value"
    database.execute_many(upsert, ((fact, delta) for fact, delta in deltas.items() if delta))


def recount_works(database: Database, works: set[str]) -> None:
    """Recompute how many sources cite each of `works`."""
    rows = [(work,) for work in works]
    database.execute_many("DELETE FROM works WHERE work = ?", rows)
    sql = "INSERT INTO works SELECT work, count(DISTINCT source), min(id) FROM spans WHERE work = ? GROUP BY work"
    database.execute_many(sql, rows)


def get_totals(database: Database, kind: str) -> dict[tuple[object, ...], float]:
    """Return the running totals whose key starts with `kind`, by the rest of the key."""
    prefix = json.dumps([kind])[:-1]
    rows = database.execute("SELECT fact, value FROM totals WHERE fact BETWEEN ? AND ?", prefix, prefix + "~")
    return {tuple(json.loads(fact)[1:]): value for fact, value in rows if abs(value) > 1e-6}


def count_by_state(database: Database) -> dict[DocumentState, int]:
    counts = dict(database.execute(f"SELECT state, count(*) FROM documents WHERE {IN_CORPUS_CONDITION} GROUP BY state"))
    return {state: counts.get(state, 0) for state in DocumentState}


def list_finished_with_layers(database: Database, layers: frozenset[Layer]) -> list[str]:
    """List the finished documents that have a span in any of `layers`."""
    types = [
        type for group, type in get_totals(database, "spans") if group == "finished" and get_layer(str(type)) in layers
    ]
    sql = """SELECT document FROM measures WHERE finished AND EXISTS (
        SELECT 1 FROM spans WHERE document = measures.document AND type IN (SELECT value FROM json_each(?)))"""
    return [name for (name,) in database.execute(sql, json.dumps(types))] if types else []


def count_finished_on(database: Database, day: date) -> int:
    sql = f"""SELECT count(*) FROM documents INDEXED BY finished_by_time
        WHERE state = 'finished' AND since >= ? AND since < ? AND {IN_CORPUS_CONDITION}"""
    return int(database.execute(sql, *compute_day_bounds(day))[0][0])


def count_patents_and_citations(database: Database) -> tuple[int, float]:
    """Count the patents that are wholly annotated for citations, and the citations in them."""
    # Without a provenance record, a document counts as annotated for citations if any in its directory has one.
    directories = "SELECT folder FROM measures WHERE finished AND help = '' AND citations"
    annotated = f"finished AND (citations OR help = '' AND folder IN ({directories}))"
    # Copies of a part count once.
    parts = f"""SELECT source, max(cited) AS cited, max(patent) AS patent
        FROM measures JOIN documents ON name = document WHERE {annotated} AND patent GROUP BY source, text"""
    patents = f"SELECT sum(cited) AS cited FROM ({parts}) GROUP BY source HAVING sum(patent) > 0.999"
    return database.execute(f"SELECT count(*), total(cited) FROM ({patents})")[0]


def list_most_cited_works(database: Database, limit: int) -> list[tuple[str, str, int]]:
    """Return the `limit` most cited works, each as the text and type of one citation and the source count."""
    sql = "SELECT text, type, sources FROM works JOIN spans ON id = span ORDER BY sources DESC, works.work LIMIT ?"
    return database.execute(sql, limit)


def search_spans(database: Database, search_text: str) -> list[tuple[str, str, str, str, int, int]]:
    """Return text, type, state, document, start and end of the spans that contain every word of `search_text`.

    A last word of three or more characters also matches as a prefix.
    """
    terms = re.findall(r"[^\W_]+", search_text)[:20]
    if not terms:
        return []
    query = " ".join(f'"{term}"' for term in terms) + ("*" if len(terms[-1]) > 2 else "")
    sql = """SELECT spans.text, type, iif(finished, 'finished', 'unfinished'), document, start, end
        FROM span_words JOIN spans ON id = span_words.rowid WHERE span_words MATCH ? LIMIT ?"""
    return database.execute(sql, query, MAX_SEARCH_RESULTS)
