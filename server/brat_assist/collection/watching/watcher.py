"""Publishes suggestions to a collection's documents for as long as the sidecar runs."""

import logging
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Self

from brat_assist.collection.configuration import ensure_configuration
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.documents import Document, DocumentState, escape_unprintable
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.inspection import FileUnstableError
from brat_assist.collection.reconcile.planning import PassOptions, awaits_new_layers, is_renewable
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.collection.reconcile.scheduler import Scheduler, WorkerQueue
from brat_assist.collection.rounds.store import ActiveModels
from brat_assist.collection.watching.file_events import FileEventHandler
from brat_assist.collection.watching.logging_reconciler import LoggingReconciler
from brat_assist.collection.watching.supervisor import JobLoop, Supervisor
from brat_assist.collection.watching.worker_process import ModelPreloader, WorkerProcess, WorkerStoppedError
from brat_assist.errors import AssistError
from brat_assist.file_status import exists, is_dir
from brat_assist.locks import LockHeldError, is_lock_held
from brat_assist.pipeline.executors import InlineExecutor
from brat_assist.pipeline.registry import SUGGESTERS, get_layers
from brat_assist.pipeline.requests import SuggestionRequest, SuggestionResponse, handle_request, rank_types
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import Layer

log = logging.getLogger(__name__)

RESCAN_INTERVAL_SECONDS = 10.0
_RENEWAL_TIMEOUT_SECONDS = 3.0  # how long opening a document waits for its renewal
_TYPE_RANKING_TIMEOUT_SECONDS = 0.5
_MIN_SCAN_INTERVAL_SECONDS = 0.1  # copying a directory tree requests many scans
_MAX_SCAN_CPU_FRACTION = 1 / 200  # of one core: a large collection is scanned less often


class Watcher:
    """Scans a collection and handles its file events while its context is open. One can run per collection."""

    def __init__(
        self,
        collection: Collection,
        rescan_interval: float = RESCAN_INTERVAL_SECONDS,
        *,
        supervisor: Supervisor | None = None,
    ) -> None:
        self.collection = collection
        self._rescan_interval = rescan_interval
        self._reconciler = LoggingReconciler(collection, self.request_rescan)
        self._supervisor = supervisor = supervisor or Supervisor(collection)
        self._scan_loop = JobLoop(
            supervisor, "scan", "The collection is not being kept up to date.", self._scan_collection
        )
        self._listener_loop = JobLoop(
            supervisor, "file events", "File events are not being received.", self._ensure_listening
        )
        # Newest first, so that a backlog never delays a newly added document.
        self._scheduler = Scheduler(self._reconciler, newest_first=True)
        self._event_handler = FileEventHandler(collection.root, self._scheduler.schedule_document, self._scan_loop.wake)
        self._services = _create_services(supervisor, self._scheduler)
        self._loops = [
            *(service.preloader.loop for service in self._services),
            self._listener_loop,
            self._scan_loop,
            JobLoop(supervisor, "changes", "Changes are not being recorded.", self._process_next_event),
            *(service.loop for service in self._services),
        ]
        self._notices: frozenset[str] = frozenset()
        self._active_round: ActiveModels | None = None
        self._lock_stack, self._cleanup = ExitStack(), ExitStack()
        self._lock_signature: FileSignature | None = None

    @property
    def notices(self) -> list[str]:
        """The collection-wide warnings and job errors to show to users."""
        return sorted({*self._notices, *(error.message for error in self._supervisor.errors)})

    @property
    def backlog_size(self) -> int:
        return sum(len(service.queue.waiting) for service in self._services)

    @property
    def is_loading(self) -> bool:
        """Whether models are being loaded. The first load includes downloading the encoder."""
        return any(service.preloader.is_loading for service in self._services)

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.enter_context(self._lock_stack)
            self._ensure_watcher_lock()
            if (enclosing_root := self.collection.find_enclosing_collection()) and is_lock_held(
                enclosing_root / ".assist" / "locks" / "watcher"
            ):
                raise AssistError(
                    f"Another brat-assist is already watching {enclosing_root}, which contains this directory."
                )
            ensure_configuration(self.collection)
            # Listen before the first scan, so that no change is missed. The listener loop reports a failure.
            with suppress(AssistError, OSError):
                self._event_handler.ensure_listening()
            for loop in self._loops:
                cleanup.enter_context(loop)
            cleanup.callback(self._stop)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run_request(self, request: SuggestionRequest, timeout: float | None = None) -> SuggestionResponse:
        """Run an interactive `request` ahead of the backlog, and return its response."""
        return self._select_service(request).worker.run(handle_request, request, timeout)

    def rank_types(self, request: SuggestionRequest, span: Span) -> list[str]:
        """Return the custom types for `span`, most probable first, or [] after a timeout or a worker failure."""
        with suppress(TimeoutError, WorkerStoppedError, AssistError):
            worker = self._select_service(request).worker
            return worker.run(partial(rank_types, span=span), request, _TYPE_RANKING_TIMEOUT_SECONDS)
        return []

    def renew_before_opening(self, name: str) -> None:
        """Give an unopened document suggestions from the active models. After a failure it stays unchanged."""
        document = self.collection.ledger.get_document(name) or Document(name)
        is_unexamined = document.state is DocumentState.NEW and not document.problem and not document.signature
        is_outdated = is_renewable(self.collection, document, is_opening=True)
        if not (is_unexamined or is_outdated or awaits_new_layers(self.collection, document)):
            return
        reconciler = Reconciler(self.collection, PassOptions(is_opening=True))
        deadline = time.monotonic() + _RENEWAL_TIMEOUT_SECONDS
        with suppress(WorkerStoppedError, AssistError, OSError):
            while (remaining_seconds := deadline - time.monotonic()) > 0:
                try:
                    inspection = reconciler.examine_document(name)
                    if inspection and inspection.job:
                        outcome = reconciler.publish_response(
                            inspection.job, self.run_request(inspection.job.request, remaining_seconds)
                        )
                        self._reconciler.log_outcome(outcome)
                    return
                except FileUnstableError as error:
                    if not is_unexamined or self.collection.ledger.was_opened(name):
                        return
                    time.sleep(min(error.retry_after, remaining_seconds))

    def request_rescan(self) -> None:
        self._scan_loop.wake()

    def _stop(self) -> None:
        for loop in self._loops:
            loop.stop()
        self._event_handler.stop()
        self._scheduler.waiting.stop()
        for service in self._services:
            service.queue.waiting.stop()
            service.worker.stop()

    def _ensure_watcher_lock(self) -> None:
        """Acquire the watcher lock, or reacquire it if its file has been deleted or replaced."""
        path = self.collection.lock_directory / "watcher"
        if self._lock_signature is None or self._lock_signature != FileSignature.from_path(path):
            self._lock_stack.close()
            self._lock_signature = None
            try:
                self._lock_stack.enter_context(self.collection.acquire_lock("watcher", blocking=False))
            except LockHeldError:
                raise AssistError(f"Another brat-assist is already watching {self.collection.root}.") from None
            self._lock_signature = FileSignature.from_path(path)

    def _ensure_listening(self) -> float:
        if is_dir(self.collection.root):  # the scan reports a missing root
            self._event_handler.ensure_listening()
        return self._rescan_interval

    def _process_next_event(self) -> float:
        if name := self._scheduler.waiting.get():
            self.route_document(name)
        return 0

    def _scan_collection(self) -> float:
        start_time = time.thread_time()
        try:
            self._ensure_watcher_lock()
            self._load_active_round()
            changed_names = [name for name, is_changed in self._reconciler.scan_documents() if is_changed]
            delay = max(self._rescan_interval, (time.thread_time() - start_time) / _MAX_SCAN_CPU_FRACTION)
            self._update_notices()
            try:
                if changed_names or not exists(self.collection.brat_log_path):
                    ensure_configuration(self.collection)
            finally:
                for name in changed_names:
                    if not self._scan_loop.is_stopped:
                        self.route_document(name)
            self.collection.check_disk_space()
            return delay
        finally:
            time.sleep(_MIN_SCAN_INTERVAL_SECONDS)

    def _update_notices(self) -> None:
        scan_notices = [*self._reconciler.unreadable_directory_notices, *self._reconciler.symlink_notices]
        notices = filter(
            None, [*scan_notices, *self.collection.rounds.serving().errors, self.collection.state_loss_notice]
        )
        old_notices, self._notices = self._notices, frozenset(notices)
        for notice in sorted(self._notices - old_notices):
            log.warning("%s", escape_unprintable(notice))

    def route_document(self, name: str) -> None:
        """Examine the document `name` now, and queue it if it needs suggestions."""
        self._scheduler.route_document(name, lambda request: self._select_service(request).queue)

    def _load_active_round(self) -> None:
        active_models, settings = self.collection.rounds.serving(), self.collection.settings
        if self._active_round and active_models != self._active_round:
            log.info("Suggestions now come from round %d.", active_models.round)
        self._active_round = active_models
        request = SuggestionRequest(
            "", active_models.select_layers(settings, settings.layers)[0], active_models.models, settings.resources
        )
        for service in self._services:
            service.preload_models(request)

    def _select_service(self, request: SuggestionRequest) -> _SuggesterService:
        fast_service, *slow_services = self._services
        return next((service for service in slow_services if service.layers & request.layers), fast_service)


class _SuggesterService:
    """A worker process and its queue, for the requests that include any of `layers`."""

    def __init__(
        self, supervisor: Supervisor, scheduler: Scheduler, spec: SuggesterSpec, layers: frozenset[Layer]
    ) -> None:
        self._scheduler, self.layers = scheduler, layers
        self.worker = WorkerProcess()
        self.queue = WorkerQueue(lambda request: InlineExecutor().submit(self._run_request, request))
        job_name = spec.suggest_job_name or spec.name
        self.preloader = ModelPreloader(supervisor, spec.load_job_name or f"{spec.name} model", self.worker)
        self.loop = JobLoop(
            supervisor, job_name, f"{job_name.capitalize()} are not being suggested.", self._process_queue
        )

    def preload_models(self, request: SuggestionRequest) -> None:
        """Load the models for this service's layers of `request`, and for the quick layers, which it also runs."""
        own_request = replace(request, layers=request.layers & (self.layers | _get_quick_layers()))
        self.preloader.preload_models(own_request if request.layers & self.layers else None)

    def _run_request(self, request: SuggestionRequest) -> SuggestionResponse:
        return self.worker.run(handle_request, request)

    def _process_queue(self) -> float:
        self._scheduler.run_step(self.queue)
        return 0


def _get_quick_layers() -> frozenset[Layer]:
    return get_layers(spec for spec in SUGGESTERS if not spec.uses_encoder)


def _create_services(supervisor: Supervisor, scheduler: Scheduler) -> list[_SuggesterService]:
    """Create one service for all suggesters without the encoder, then one for each slow suggester with it."""
    first_quick = next(spec for spec in SUGGESTERS if not spec.uses_encoder)
    return [
        _SuggesterService(supervisor, scheduler, first_quick, _get_quick_layers()),
        *(_SuggesterService(supervisor, scheduler, spec, spec.layers) for spec in SUGGESTERS if spec.uses_encoder),
    ]
