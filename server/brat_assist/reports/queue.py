"""Orders each annotator's queue of documents, and assigns a document to only one annotator."""

from collections.abc import Iterable

from brat_assist.collection.database.assignments import (
    AssignmentReason,
    assign_document,
    clear_skip,
    get_active_assignment,
    skip_document,
)
from brat_assist.collection.database.queue import QueueSections, get_blind_statistics
from brat_assist.collection.folder import Collection

_WORDS_PER_MINUTE, _OPENING_OVERHEAD_MINUTES = 250, 0.5


def estimate_corrections_per_minute(probabilities: Iterable[float], word_count: int) -> float:
    """Return the expected number of corrections per minute of reading, from the suggestions' `probabilities`."""
    return sum(1 - probability for probability in probabilities) / estimate_reading_minutes(word_count)


def estimate_reading_minutes(word_count: int) -> float:
    return word_count / _WORDS_PER_MINUTE + _OPENING_OVERHEAD_MINUTES


def assign_next_document(collection: Collection, user: str, previous_document: str | None = None) -> str | None:
    """Assign `user` the first document in their queue, and return its name. `previous_document` moves to the end."""
    database = collection.ledger
    with database.begin_transaction():
        if previous_document:
            skip_document(database, previous_document, user)
        for name in (name for name in list_queue(collection, user, 2) if name != previous_document):
            assignment = get_active_assignment(database, name)
            if assignment is None or assignment.reason is AssignmentReason.OPENED:
                assign_document(database, name, user, AssignmentReason.CLAIMED)
            clear_skip(database, name, user)
            return name
    return None


def list_queue(collection: Collection, user: str, limit: int) -> list[str]:
    """Return `user`'s queue: assigned documents, copies, unassigned ones in the configured order, then skipped ones."""
    sections = QueueSections(collection.ledger, user, limit)
    names = sections.list_assigned() + sections.list_copies()
    if collection.settings.queue == "random":
        names += sections.list_unassigned_at_random()
    else:
        names += _interleave_blind_documents(
            collection, sections.list_unassigned_by_uncertainty(), sections.list_unassigned_blind()
        )
    names += sections.list_skipped()
    return names[:limit]


def _interleave_blind_documents(collection: Collection, assisted: list[str], blind: list[str]) -> list[str]:
    """Merge `blind`, which has no probabilities to rank by, into `assisted` in proportion to the blind fraction."""
    if not blind:
        return assisted
    blind_fraction, assigned_count, blind_count = get_blind_statistics(collection.ledger)
    names = []
    while assisted and blind:
        assigned_count += 1
        is_blind_next = blind_count + 0.5 < assigned_count * blind_fraction
        blind_count += is_blind_next
        names.append((blind if is_blind_next else assisted).pop(0))
    return names + assisted + blind
