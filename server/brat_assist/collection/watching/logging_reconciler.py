"""Logs the watcher's events, one line per change to a document."""

import logging
from collections.abc import Callable

from brat_assist.collection.database import DatabaseCorruptError
from brat_assist.collection.documents import Document, DocumentState, escape_unprintable
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.inspection import InspectionResult
from brat_assist.collection.reconcile.planning import SuggestionJob
from brat_assist.collection.reconcile.reconciler import DocumentOutcome, Reconciler
from brat_assist.pipeline.requests import SuggestionResponse
from brat_assist.settings import SETTINGS_FILE_NAME

log = logging.getLogger(__name__)


class LoggingReconciler(Reconciler):
    """A reconciler that logs state changes and writes. A recurring problem is logged once."""

    def __init__(self, collection: Collection, on_corrupt_database: Callable[[], None]) -> None:
        super().__init__(collection)
        self._on_corrupt_database = on_corrupt_database
        self._problems: dict[str, str] = {}
        self._last_problem = ""

    def examine_document(self, name: str, *, migrate: bool = True) -> InspectionResult | None:
        previous = self.collection.ledger.get_document(name)
        inspection = super().examine_document(name, migrate=migrate)
        if previous and inspection is None:
            self._log_event(name, "gone")
        if inspection and inspection.moved_from:
            self._log_event(name, f"moved from {inspection.moved_from}")
        if inspection and inspection.job is None:
            self._log_state(inspection.document, previous.state if previous else DocumentState.NEW)
        return inspection

    def publish_response(self, job: SuggestionJob, response: SuggestionResponse) -> DocumentOutcome:
        return self.log_outcome(super().publish_response(job, response))

    def record_failure(self, name: str, error: Exception) -> DocumentOutcome:
        if isinstance(error, DatabaseCorruptError):
            self._on_corrupt_database()
        outcome = super().record_failure(name, error)
        self._log_state(outcome.document, outcome.document.state)
        return outcome

    def log_outcome(self, outcome: DocumentOutcome) -> DocumentOutcome:
        if outcome.written:
            self._log_event(outcome.document.name, outcome.written)
        return outcome

    def _log_event(self, name: str, message: str) -> None:
        self._problems.pop(name, None)
        log.info("%s: %s", escape_unprintable(name), escape_unprintable(message))

    def _log_state(self, document: Document, previous_state: DocumentState) -> None:
        if document.problem is None:
            self._problems.pop(document.name, None)
            if document.state is not previous_state:
                self._log_event(document.name, document.state)
        elif self._problems.get(document.name) != document.problem:
            # One typo in the settings is a problem for every document.
            is_repeated = self._last_problem == document.problem and SETTINGS_FILE_NAME in document.problem
            self._problems[document.name] = self._last_problem = document.problem
            if not is_repeated:
                log.warning("%s: %s", escape_unprintable(document.name), escape_unprintable(document.problem))
