"""Schedules and retries documents, for both the watcher and `annotate`."""

import heapq
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field

from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.reconcile.inspection import FileUnstableError
from brat_assist.collection.reconcile.planning import SuggestionJob
from brat_assist.collection.reconcile.reconciler import DocumentOutcome, Reconciler
from brat_assist.errors import AssistError
from brat_assist.pipeline.requests import SuggestionRequest, SuggestionResponse


class DelayQueue:
    """A thread-safe priority queue of document names, each of which can be held back by a delay."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._delayed: list[tuple[float, float, str]] = []
        self._ready: list[tuple[float, str]] = []
        self._priorities: dict[str, float] = {}
        self._is_stopped = False

    def __len__(self) -> int:
        return len(self._priorities)

    def put(self, name: str, priority: float, delay: float = 0) -> None:
        """Queue `name` after `delay` seconds. The highest `priority` goes first, and is never lowered."""
        with self._condition:
            if name not in self._priorities or priority > self._priorities[name]:
                self._priorities[name] = priority
                heapq.heappush(self._delayed, (time.monotonic() + delay, -priority, name))
                self._condition.notify()

    def get(self, timeout: float = 1.0) -> str | None:
        """Remove and return the next name. Return None after `timeout` seconds, or once stopped."""
        deadline = time.monotonic() + timeout
        with self._condition:
            while not self._is_stopped:
                while self._delayed and self._delayed[0][0] <= time.monotonic():
                    heapq.heappush(self._ready, heapq.heappop(self._delayed)[1:])
                while self._ready:
                    # A name whose priority was raised has a stale second entry.
                    name = heapq.heappop(self._ready)[1]
                    if self._priorities.pop(name, None) is not None:
                        return name
                if time.monotonic() >= deadline:
                    break
                due = min(self._delayed[0][0], deadline) if self._delayed else deadline
                self._condition.wait(due - time.monotonic())
        return None

    def stop(self) -> None:
        with self._condition:
            self._is_stopped = True
            self._condition.notify_all()


@dataclass
class WorkerQueue:
    """The waiting documents and the running jobs of one worker pool."""

    submit: Callable[[SuggestionRequest], Future[SuggestionResponse]]
    max_concurrency: int = 1  # how many requests it takes to keep the workers busy
    waiting: DelayQueue = field(default_factory=DelayQueue)
    running: dict[Future[SuggestionResponse], SuggestionJob] = field(default_factory=dict)


class Scheduler:
    """Examines each document, submits its job and publishes the response. One thread steps each queue.

    A document whose files are still changing is retried for up to `unstable_timeout` seconds, or indefinitely if that
    is None. Any other failure is recorded as the document's problem.
    """

    def __init__(self, reconciler: Reconciler, *, newest_first: bool, unstable_timeout: float | None = None) -> None:
        self._reconciler = reconciler
        self._newest_first = newest_first
        self._unstable_timeout = unstable_timeout
        self._deadlines: dict[str, float] = {}  # only with a timeout, which applies once per pass
        self.waiting = DelayQueue()  # documents to examine
        self.notices: set[str] = set()  # from the suggesters

    def schedule_document(self, name: str, delay: float = 0) -> None:
        """Queue the document `name` for examination after `delay` seconds."""
        priority = -time.monotonic_ns()
        if self._newest_first:
            collection = self._reconciler.collection
            signatures = map(FileSignature.from_path, (collection.get_text_path(name), collection.get_ann_path(name)))
            priority = max((signature.ctime_ns for signature in signatures if signature), default=time.time_ns())
        self.waiting.put(name, priority, delay)

    def route_document(self, name: str, select_queue: Callable[[SuggestionRequest], WorkerQueue]) -> None:
        """Examine the document `name` now and, if it needs suggestions, add it to the queue from `select_queue`."""
        try:
            if (inspection := self._reconciler.examine_document(name)) and (job := inspection.job):
                select_queue(job.request).waiting.put(name, job.text_signature.ctime_ns if job.text_signature else 0)
        except Exception as error:
            self._retry_or_fail(name, error)

    def run_step(self, queue: WorkerQueue) -> list[DocumentOutcome]:
        """Start the next job of `queue`, or else publish finished ones. Blocks for a second if it is idle."""
        if len(queue.running) < queue.max_concurrency and (name := queue.waiting.get(0 if queue.running else 1)):
            return self._start_job(name, queue)
        done = wait(queue.running, return_when=FIRST_COMPLETED).done
        return [outcome for future in done for outcome in self._finish_job(queue.running.pop(future), future)]

    def _start_job(self, name: str, queue: WorkerQueue) -> list[DocumentOutcome]:
        # Examine it again, since the document can change while it is queued.
        try:
            inspection = self._reconciler.examine_document(name)
        except Exception as error:
            return self._retry_or_fail(name, error)
        if inspection and inspection.job:
            queue.running[queue.submit(inspection.job.request)] = inspection.job
            return []
        return [DocumentOutcome(inspection.document)] if inspection else []

    def _finish_job(self, job: SuggestionJob, future: Future[SuggestionResponse]) -> list[DocumentOutcome]:
        try:
            self.notices.update(future.result().notices)
            return [self._reconciler.publish_response(job, future.result())]
        except BrokenExecutor:
            raise
        except Exception as error:
            return self._retry_or_fail(job.document_name, error)

    def _retry_or_fail(self, name: str, error: Exception) -> list[DocumentOutcome]:
        if isinstance(error, FileUnstableError):
            now = time.monotonic()
            if self._unstable_timeout is None or now < self._deadlines.setdefault(name, now + self._unstable_timeout):
                self.schedule_document(name, error.retry_after)
                return []
            error = AssistError("it is still being written")
        return [self._reconciler.record_failure(name, error)]
