"""Notices and warnings that the review panel shows about a document's status."""

from dataclasses import dataclass

from brat_assist.collection.database.assignments import AssignmentReason, get_active_assignment
from brat_assist.collection.database.pairs import list_copy_annotators
from brat_assist.collection.documents import get_copy_annotator
from brat_assist.collection.folder import Collection
from brat_assist.collection.parts import get_split_key
from brat_assist.review.snapshot import DocumentSnapshot
from brat_assist.standoff.provenance import is_request_note, is_unmodified
from brat_assist.standoff.split import is_blind_source

BLIND_MESSAGE = "This document is annotated blind, to measure the model. It gets no suggestions."


@dataclass(frozen=True)
class Notice:
    text: str
    # Or "waiting" (suggestions are pending), "learning" (custom types may be suggested later) or "trouble".
    kind: str = "note"


def build_notice(collection: Collection, name: str, snapshot: DocumentSnapshot, delay_reason: str) -> Notice | None:
    document = collection.ledger.get_document(name)
    provenance = snapshot.provenance
    problem = document.problem if document and document.text_digest in ("", snapshot.text_digest) else None
    is_outdated = provenance and provenance.text_digest != snapshot.text_digest and is_unmodified(snapshot.ann)
    layers, trained_types = collection.rounds.serving().select_layers(snapshot.settings, snapshot.settings.layers)
    expects_suggestions = layers and not snapshot.is_finished
    if expects_suggestions and not problem and (snapshot.ann.is_empty or is_outdated):
        prefix = "The text has changed. " if is_outdated else ""
        return Notice(f"{prefix}Suggestions are on their way, and will appear here. {delay_reason}".strip(), "waiting")
    if snapshot.integrity_error or problem:
        return Notice(
            snapshot.integrity_error or f"Tell your lead of a problem with this document: {problem}.", "trouble"
        )
    if is_blind_document(collection, name, snapshot):
        return Notice(BLIND_MESSAGE)
    if expects_suggestions and not provenance and not any(map(is_request_note, snapshot.ann)):
        return Notice("This document was begun without suggestions, so none will come unasked. S asks for them.")
    if snapshot.custom_types and not snapshot.is_finished and not (provenance and provenance.custom_types):
        return _build_custom_types_notice(snapshot, is_trained=bool(trained_types))
    return None


def _build_custom_types_notice(snapshot: DocumentSnapshot, *, is_trained: bool) -> Notice:
    """Return the notice that explains why the document has no suggestions of custom types."""
    if not is_trained:
        return Notice("Your own types are suggested once a few documents with them are finished.", "learning")
    if snapshot.ann.is_empty or is_unmodified(snapshot.ann):
        return Notice("Suggestions of your own types are on their way.", "learning")
    return Notice("Your own types have been learned since this document was begun. S asks for them.")


def build_assignee_warning(collection: Collection, name: str, user: str) -> str | None:
    """Return a warning if the unfinished document belongs to someone other than `user`, or else None."""
    if owner := get_copy_annotator(name):
        return f"This is {owner}'s own copy, for measuring agreement." if owner != user else None
    if users := list_copy_annotators(collection.ledger, name):
        verb = "each annotate" if len(users) > 1 else "annotates"
        return f"{' and '.join(users)} {verb} a copy of this document. A lead adjudicates the copies."
    assignment = get_active_assignment(collection.ledger, name)
    if assignment is None or assignment.user == user:
        return None
    action = {
        AssignmentReason.OPENED: "has opened",
        AssignmentReason.CLAIMED: "has taken",
        AssignmentReason.EDITED: "has begun",
    }.get(assignment.reason, "was assigned")
    return (
        f"{assignment.user} {action} this document, so it is in their queue and not in yours. Shift N opens your next."
    )


def is_blind_document(collection: Collection, name: str, snapshot: DocumentSnapshot) -> bool:
    if snapshot.provenance:
        return snapshot.provenance.is_blind
    fraction = snapshot.settings.blind_share
    return fraction > 0 and is_blind_source(get_split_key(collection, name, snapshot.text), fraction)
