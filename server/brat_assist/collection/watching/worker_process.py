"""A worker process for background jobs, and the preloading of its models."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager

from brat_assist.collection.watching.supervisor import WAIT_INDEFINITELY, JobDegradedError, JobLoop, Supervisor
from brat_assist.errors import AssistError
from brat_assist.pipeline.executors import WorkerPool
from brat_assist.pipeline.requests import SuggestionRequest, warm_up

BACKOFF_RANGE_SECONDS = (5.0, 600.0)


class WorkerStoppedError(BrokenExecutor):
    """The worker was stopped while a request ran."""


class WorkerProcess:
    """Runs tasks one at a time in another process, which is started on first use and replaced if it dies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool: WorkerPool | None = None
        self._spare_worker: WorkerProcess | None = None
        self._is_stopped = False

    def run[Task, Result](self, function: Callable[[Task], Result], task: Task, timeout: float | None = None) -> Result:
        try:
            with self._lock:
                if self._is_stopped:
                    raise WorkerStoppedError
                pool = self._pool = self._pool or WorkerPool(1)
                future = pool.submit(function, task)
            return future.result(timeout)
        except (BrokenExecutor, CancelledError, RuntimeError) as error:
            if self._is_stopped:
                raise WorkerStoppedError from error
            if not isinstance(error, BrokenExecutor):
                raise
            with self._lock:
                if self._pool is pool:
                    self._pool = None
                    pool.terminate()
            raise AssistError("the worker process was killed, perhaps for lack of memory") from error

    @contextmanager
    def open_spare_worker(self) -> Iterator[WorkerProcess]:
        """Yield a second worker, which stops when the context exits or this worker stops."""
        with self._lock:
            if self._is_stopped:
                raise WorkerStoppedError
            spare = self._spare_worker = WorkerProcess()
        try:
            yield spare
        finally:
            spare.stop()

    def swap_processes(self, other: WorkerProcess) -> None:
        """Exchange processes with `other`, and wait until this worker's former process has finished its tasks."""
        with self._lock, other._lock:
            if self._is_stopped:
                raise WorkerStoppedError
            self._pool, other._pool = other._pool, self._pool
        other.run(int, 0)  # a no-op that queues behind those tasks

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            pool, self._pool = self._pool, None
        if pool:
            pool.terminate()
        if self._spare_worker:
            self._spare_worker.stop()


class ModelPreloader:
    """Loads a worker's models, and retries while a resource is unavailable. The caller must run `loop`."""

    def __init__(self, supervisor: Supervisor, job_name: str, worker: WorkerProcess) -> None:
        self.loop = JobLoop(
            supervisor, job_name, f"The {job_name} cannot be loaded.", self._load_models, BACKOFF_RANGE_SECONDS
        )
        self._worker = worker
        self._target_request: SuggestionRequest | None = None
        self._loaded_request: SuggestionRequest | None = None
        self._notices: tuple[str, ...] = ()

    @property
    def is_loading(self) -> bool:
        return self._target_request != self._loaded_request

    def preload_models(self, request: SuggestionRequest | None) -> None:
        """Load the models for `request` in the background. None means that the worker needs no models."""
        if request != self._target_request:
            self._target_request = request
            self.loop.wake()

    def _load_models(self) -> float:
        request = self._target_request
        if request is None:
            self._notices = ()
        elif request != self._loaded_request:
            self._notices = self._worker.run(warm_up, request)
        elif self._notices:
            self._reload_in_spare_worker(request)
        self._loaded_request = request
        if self._notices:
            raise JobDegradedError(" ".join(self._notices))
        return WAIT_INDEFINITELY

    def _reload_in_spare_worker(self, request: SuggestionRequest) -> None:
        """Load the models in a spare worker, so that a download or an unresponsive hub does not block documents."""
        with self._worker.open_spare_worker() as spare:
            notices = spare.run(warm_up, request)
            if len(notices) < len(self._notices):
                self._worker.swap_processes(spare)
        self._notices = notices
