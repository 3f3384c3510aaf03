"""The progress and outcome of the latest attempt at a round, stored so that any process can report a failure."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

import msgspec

from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.folder import Collection
from brat_assist.errors import AssistError
from brat_assist.locks import LockHeldError, is_lock_held
from brat_assist.standoff.files import InvalidFileError

_FILE_NAME = "attempt.json"
_LOCK_RETRY_COUNT, _LOCK_RETRY_SECONDS = 4, 0.1


class RoundRunningError(AssistError):
    """A round was requested while another is running."""


class Attempt(msgspec.Struct, frozen=True):
    started: str
    message: str
    running: bool = False
    failed: bool = False
    skipped: bool = False  # it ended with no round, for lack of new or sufficient data


def read_last_attempt(collection: Collection) -> Attempt | None:
    """Return the latest attempt, if any. One whose process died is returned as failed."""
    path = collection.state_directory / _FILE_NAME
    with suppress(InvalidFileError):
        attempt = load_record(path, Attempt)
        if attempt and attempt.running and not is_lock_held(collection.lock_directory / "round"):
            # It may have ended between the read and the lock test.
            attempt = load_record(path, Attempt)
            if attempt and attempt.running:
                return Attempt(attempt.started, "It was stopped before it ended.", failed=True)
        return attempt
    return None


class AttemptRecorder:
    def __init__(self, collection: Collection) -> None:
        self._path = collection.state_directory / _FILE_NAME
        self.started_at = datetime.now().isoformat(" ", "seconds")

    def record_progress(self, message: str) -> None:
        save_record(self._path, Attempt(self.started_at, message, running=True))

    def record_end(self, message: str, *, failed: bool = False, skipped: bool = False) -> None:
        save_record(self._path, Attempt(self.started_at, message, failed=failed, skipped=skipped))


@contextmanager
def record_attempt(collection: Collection) -> Iterator[AttemptRecorder]:
    """Hold the round lock during the block, and record any exception as a failed attempt."""
    with ExitStack() as stack:
        # Retry, because `read_last_attempt` holds the lock for an instant.
        for retries_left in range(_LOCK_RETRY_COUNT, -1, -1):
            try:
                stack.enter_context(collection.acquire_lock("round", blocking=False))
                break
            except LockHeldError:
                if not retries_left:
                    raise RoundRunningError("A round is already running on this collection.") from None
                time.sleep(_LOCK_RETRY_SECONDS)
        recorder = AttemptRecorder(collection)
        try:
            recorder.record_progress("reading the finished documents")
            yield recorder
        except Exception as error:
            with suppress(OSError):
                recorder.record_end(str(error) or repr(error), failed=True)
            raise
