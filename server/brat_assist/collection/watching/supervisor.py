"""The loop that runs every background job: it logs and reports errors, and retries with exponential backoff."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec

from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.documents import escape_unprintable
from brat_assist.collection.folder import Collection
from brat_assist.errors import AssistError
from brat_assist.file_status import is_dir
from brat_assist.locks import is_lock_held

log = logging.getLogger(__name__)

_FILE_NAME = "faults.json"
WAIT_INDEFINITELY = threading.TIMEOUT_MAX


class JobDegradedError(AssistError):
    """A job is running in a degraded mode. The message is shown to users as it is."""


class JobError(msgspec.Struct, frozen=True):
    job: str  # public, unlike `message`
    message: str
    serious: bool  # False if the job is only degraded


class StoredJobErrors(msgspec.Struct):
    errors: list[JobError] = msgspec.field(default_factory=list, name="faults")


class Supervisor:
    """Tracks the current error of each job, and stores the errors in `.assist/` for `doctor`."""

    def __init__(self, collection: Collection) -> None:
        self._path = collection.state_directory / _FILE_NAME
        self._error_by_job: dict[str, JobError] = {}
        self._stored_errors: list[JobError] | None = None
        self._lock = threading.Lock()

    @property
    def errors(self) -> list[JobError]:
        return [error for _, error in sorted(self._error_by_job.copy().items())]

    def report_status(self, job_name: str, error: JobError | None) -> None:
        """Record the result of a job's latest step: `error`, or None for success. A repeated one is logged once."""
        with self._lock:
            if error is None:
                if self._error_by_job.pop(job_name, None):
                    log.info("Working again: %s.", job_name)
            elif self._error_by_job.get(job_name) != error:
                self._error_by_job[job_name] = error
                log.log(logging.ERROR if error.serious else logging.WARNING, "%s", escape_unprintable(error.message))
            self._store_errors(self.errors)

    def _store_errors(self, errors: list[JobError]) -> None:
        """Store `errors` for other processes. If this fails, as on a full disk, the next report retries."""
        with suppress(OSError):
            if errors == self._stored_errors or not is_dir(self._path.parent):
                return
            if errors:
                save_record(self._path, StoredJobErrors(errors))
            else:
                self._path.unlink(missing_ok=True)
            self._stored_errors = errors


def read_job_errors(collection: Collection) -> list[JobError]:
    """Return the job errors of the sidecar that is watching `collection`, or [] if none is running."""
    record = load_record(collection.state_directory / _FILE_NAME, StoredJobErrors)
    return record.errors if record and is_lock_held(collection.lock_directory / "watcher") else []


class JobLoop:
    """Calls `step` repeatedly in a thread while its context is open.

    `step` returns the delay in seconds until its next call. If it raises, `failure_message` and the cause are
    reported, and the delay doubles with each consecutive failure within `backoff_range`.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        job_name: str,
        failure_message: str,
        step: Callable[[], float],
        backoff_range: tuple[float, float] = (0.5, 10.0),
    ) -> None:
        self._supervisor, self._job_name, self._failure_message = supervisor, job_name, failure_message
        self._step, self._backoff_range = step, backoff_range
        self._wake_event = threading.Event()
        self._thread = threading.Thread(target=self._run_loop, name=job_name, daemon=True)
        self.is_stopped = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()

    def wake(self) -> None:
        """End the current or the next delay early."""
        self._wake_event.set()

    def stop(self) -> None:
        """Start no further step. If the caller then interrupts the current step, its error is not reported."""
        self.is_stopped = True
        self._wake_event.set()

    def _run_loop(self) -> None:
        min_backoff, max_backoff = self._backoff_range
        backoff = min_backoff
        while not self.is_stopped:
            try:
                delay, job_error, backoff = self._step(), None, min_backoff
            except Exception as error:
                delay, job_error = backoff, self._to_job_error(error)
                backoff = min(2 * backoff, max_backoff)
            if not self.is_stopped:
                self._supervisor.report_status(self._job_name, job_error)
                if self._wake_event.wait(delay):
                    self._wake_event.clear()

    def _to_job_error(self, error: Exception) -> JobError:
        if isinstance(error, JobDegradedError):
            return JobError(self._job_name, str(error), serious=False)
        log.debug("A step of %s failed", self._job_name, exc_info=error)
        cause = str(error) if isinstance(error, AssistError | OSError) else repr(error)
        return JobError(self._job_name, f"{self._failure_message} {cause}", serious=True)
