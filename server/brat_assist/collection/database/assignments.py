"""Document assignments. An unfinished document is unassigned or has exactly one assignee."""

import time
from dataclasses import dataclass
from enum import StrEnum

from brat_assist.brat.annotation_log import OPEN_ACTION
from brat_assist.collection.database import Database

_UNLIMITED_SECONDS = 1e18


class AssignmentReason(StrEnum):
    OPENED = "opened"
    CLAIMED = "taken"  # from the queue
    EDITED = "begun"
    ASSIGNED = "assigned"  # by a lead
    RELEASED = "released"


_DURATION_SECONDS = {
    AssignmentReason.OPENED: 3600,
    AssignmentReason.CLAIMED: 12 * 3600,
    AssignmentReason.EDITED: _UNLIMITED_SECONDS,
    AssignmentReason.ASSIGNED: _UNLIMITED_SECONDS,
    AssignmentReason.RELEASED: 0,
}


@dataclass(frozen=True)
class Assignment:
    user: str
    reason: AssignmentReason
    assigned_at: float
    expires_at: float


def get_active_assignment(database: Database, document_name: str) -> Assignment | None:
    assignment = _read_assignment(database, document_name)
    return assignment if assignment and assignment.expires_at > time.time() else None


def record_action(
    database: Database, document_name: str, user: str, action: str, source: str, timestamp: float | None = None
) -> None:
    """Record a user's action in a document, and update its assignment.

    Opening an unassigned document assigns it temporarily, and editing one assigns it permanently. Neither takes it
    from another assignee, except that an edit overrides an opening. brat's log later repeats the actions that the
    proxy recorded, so an action that predates the assignment is ignored.
    """
    timestamp = timestamp or time.time()
    database.record_action(document_name, user, action, source, timestamp)
    assignment = _read_assignment(database, document_name)
    if action == OPEN_ACTION:
        sql = "DELETE FROM claims WHERE user = ? AND how = ? AND at < ? AND document != ?"
        database.execute(sql, user, AssignmentReason.OPENED, timestamp, document_name)
    if (
        assignment
        and assignment.assigned_at > timestamp
        and (action == OPEN_ACTION or assignment.reason is not AssignmentReason.OPENED)
    ):
        return
    if assignment is None or assignment.expires_at <= timestamp:
        can_assign = True
    elif assignment.reason is AssignmentReason.OPENED:
        can_assign = action != OPEN_ACTION or assignment.user == user
    else:
        is_own_claim = assignment.user == user and assignment.reason is AssignmentReason.CLAIMED
        can_assign = action != OPEN_ACTION and is_own_claim
    if can_assign:
        reason = AssignmentReason.OPENED if action == OPEN_ACTION else AssignmentReason.EDITED
        assign_document(database, document_name, user, reason, timestamp)


def assign_document(
    database: Database, document_name: str, user: str, reason: AssignmentReason, timestamp: float | None = None
) -> None:
    timestamp = timestamp or time.time()
    database.execute(
        "REPLACE INTO claims VALUES (?, ?, ?, ?, ?)",
        document_name,
        user,
        timestamp,
        reason,
        timestamp + _DURATION_SECONDS[reason],
    )
    if reason is AssignmentReason.ASSIGNED:
        clear_skip(database, document_name, user)


def release_document(database: Database, document_name: str) -> None:
    assign_document(database, document_name, "", AssignmentReason.RELEASED)


def skip_document(database: Database, document_name: str, user: str) -> None:
    """Move a document to the end of the queue of `user`, and release it if they only opened or claimed it."""
    database.execute("REPLACE INTO skips VALUES (?, ?, ?)", document_name, user, time.time())
    if (
        (assignment := get_active_assignment(database, document_name))
        and assignment.user == user
        and assignment.reason in (AssignmentReason.OPENED, AssignmentReason.CLAIMED)
    ):
        release_document(database, document_name)


def clear_skip(database: Database, document_name: str, user: str) -> None:
    database.execute("DELETE FROM skips WHERE user = ? AND document = ?", user, document_name)


def _read_assignment(database: Database, document_name: str) -> Assignment | None:
    rows = database.execute("SELECT user, how, at, until FROM claims WHERE document = ?", document_name)
    return next((Assignment(user, AssignmentReason(reason), start, end) for user, reason, start, end in rows), None)
