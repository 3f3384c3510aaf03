"""The statistics of a collection, shared by the dashboard, the API and the `stats` command."""

from collections import defaultdict
from dataclasses import asdict
from datetime import date
from typing import Any

from brat_assist.collection.database import Database, effort
from brat_assist.collection.database.list_queries import PROBLEMS_QUERY
from brat_assist.collection.database.log_ingestion import find_brat_log
from brat_assist.collection.database.metrics import (
    count_by_state,
    count_patents_and_citations,
    get_totals,
    list_most_cited_works,
)
from brat_assist.collection.documents import DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.reports.agreement import compute_agreement_scores, compute_alphas
from brat_assist.reports.outcomes import ReviewOutcome, compute_accepted_percent
from brat_assist.reports.progress import compute_forecast
from brat_assist.scoring.resolution_classes import ResolutionClass, compute_general_domain_correlation

StatisticsSection = dict[str, Any]

MAX_CITED_WORKS = 100


def statistics(collection: Collection) -> StatisticsSection:
    """Gather all of a collection's statistics.

    The top-level counts cover finished documents. Those of other documents are under `unfinished`.
    """
    database, annotator_rows = collection.ledger, compute_annotator_statistics(collection)
    return {
        **compute_overview(collection),
        **compute_corpus_statistics(database),
        "suggestions": compute_suggestion_statistics(database),
        "annotators": annotator_rows,
        "finished": count_finished(database, annotator_rows or []),
        "agreement": compute_agreement_statistics(database),
        "alpha": get_alphas(database),
    }


def compute_overview(collection: Collection) -> StatisticsSection:
    state_counts = count_by_state(collection.ledger)
    remaining_count = sum(state_counts.values()) - state_counts[DocumentState.FINISHED]
    return {
        "documents": state_counts,
        "problems": PROBLEMS_QUERY.count_rows(collection.ledger),
        "progress": asdict(compute_forecast(collection.ledger, remaining_count, date.today())),
        "round": collection.rounds.serving().round,
    }


def compute_corpus_statistics(database: Database) -> StatisticsSection:
    def summarize_group(name: str) -> StatisticsSection:
        spans, chains, linked, classes = (
            {key: round(value) for (group, key), value in get_totals(database, kind).items() if group == name}
            for kind in ("spans", "chains", "linked", "class")
        )
        by_class = {kind: classes.get(kind, 0) for kind in ResolutionClass}
        return {
            "annotations": spans,
            "chains": chains,
            "mean_chain_length": {type: linked[type] / count for type, count in chains.items()},
            "resolution_classes": by_class,
            "correlation_with_general_domain": compute_general_domain_correlation(by_class),
        }

    patent_count, citation_count = count_patents_and_citations(database)
    cited_works = list_most_cited_works(database, MAX_CITED_WORKS)
    finished = summarize_group("finished")
    return {
        **finished,
        "sources_annotated_for_citations": patent_count,
        "citations_per_source": citation_count / patent_count if patent_count else None,
        "most_cited": [{"citation": text, "type": type, "sources": count} for text, type, count in cited_works],
        "unfinished": summarize_group("unfinished"),
    }


def count_outcomes_by(database: Database, dimension: str) -> dict[Any, dict[ReviewOutcome, int]]:
    """Count the review outcomes in finished documents by `dimension`: "round", "type" or "confidence"."""
    counts: defaultdict[Any, dict[ReviewOutcome, int]] = defaultdict(lambda: dict.fromkeys(ReviewOutcome, 0))
    for (*dimension_values, outcome), count in get_totals(database, "fate").items():
        key = dimension_values[("round", "type", "confidence").index(dimension)]
        if key is not None:
            counts[key][ReviewOutcome(str(outcome))] += round(count)
    return dict(sorted(counts.items()))


def compute_suggestion_statistics(database: Database) -> StatisticsSection:
    daily_totals = get_totals(database, "day")
    return {
        **{f"by_{dimension}": count_outcomes_by(database, dimension) for dimension in ("type", "round", "confidence")},
        "edits_per_document": {
            day: daily_totals.get((day, "edits"), 0) / count
            for (day, measure), count in daily_totals.items()
            if measure == "documents"
        },
        "pace": {assistance: asdict(speed) for assistance, speed in effort.compute_annotation_speed(database).items()},
    }


def compute_annotator_statistics(collection: Collection) -> list[StatisticsSection] | None:
    """Return each annotator's effort and results, or None if brat keeps no log."""
    efforts = effort.list_annotator_effort(collection.ledger)
    if not efforts and not find_brat_log(collection.root):
        return None
    totals = get_totals(collection.ledger, "person")

    def summarize_results(user: str) -> StatisticsSection:
        outcome_counts = {outcome: totals.get((user, outcome), 0) for outcome in ReviewOutcome}
        return {
            "finished": round(totals.get((user, "finished"), 0)),
            "kept_percent": compute_accepted_percent(outcome_counts),
            "finished_copies": round(totals.get((user, "finished_copies"), 0)),
        }

    return [asdict(annotator) | summarize_results(annotator.user) for annotator in efforts]


def count_finished(database: Database, annotator_rows: list[StatisticsSection]) -> dict[str, int]:
    """Split the Overview's finished `documents` into `by_annotators`, `adjudicated` and `unattributed`.

    Finished `copies` are not among the documents.
    """
    counts = get_totals(database, "finished")
    document_count = count_by_state(database)[DocumentState.FINISHED]
    attributed_count = sum(row["finished"] for row in annotator_rows)
    adjudicated_count = round(counts.get(("adjudicated",), 0))
    return {
        "documents": document_count,
        "by_annotators": attributed_count,
        "adjudicated": adjudicated_count,
        "unattributed": max(0, document_count - attributed_count - adjudicated_count),
        "copies": round(counts.get(("copies",), 0)),
    }


def compute_agreement_statistics(database: Database) -> list[StatisticsSection]:
    pairs: defaultdict[tuple[object, object], dict[tuple[object, ...], float]] = defaultdict(dict)
    for (first, second, *key), value in get_totals(database, "agreement").items():
        pairs[first, second][tuple(key)] = value
    return [{"annotators": list(users), **compute_agreement_scores(counts)} for users, counts in pairs.items()]


def get_alphas(database: Database) -> dict[str, float | None]:
    """Return Krippendorff's alpha for each span type, over all documents with two finished copies."""
    return compute_alphas(get_totals(database, "votes"))
