"""Scheduling the nightly round, and the quick rounds of suggesters that declare a `quick_round_interval`.

Each round runs in its own low-priority process, so that it does not delay suggestions.
"""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from time import thread_time
from typing import Annotated, Self

import msgspec

from brat_assist.collection.database.documents import list_unfinished_directories
from brat_assist.collection.database.metrics import list_finished_with_layers
from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.documents import escape_unprintable
from brat_assist.collection.folder import Collection
from brat_assist.collection.rounds.attempts import Attempt, RoundRunningError, read_last_attempt
from brat_assist.collection.watching.supervisor import WAIT_INDEFINITELY, JobLoop, Supervisor
from brat_assist.collection.watching.worker_process import WorkerProcess
from brat_assist.learning.status import is_enabled
from brat_assist.pipeline.registry import SUGGESTERS
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.standoff.files import InvalidFileError

log = logging.getLogger(__name__)

_POLL_SECONDS = 2.0
_MAX_CPU_FRACTION = 1 / 200  # of one core, for polling: a large collection is polled less often
_MIN_GROWTH_FRACTION = 0.05  # of the finished documents, between two quick rounds
RETRY_SECONDS = (300.0, 6 * 3600.0)  # the first and the longest delay after a failed round


class ScheduleState(msgspec.Struct):
    last_nightly_time: Annotated[datetime, msgspec.Meta(tz=False)] = msgspec.field(name="last")
    document_counts: dict[str, int] = {}  # by suggester, the finished documents at its last quick round


def get_latest_occurrence(now: datetime, time_of_day: time) -> datetime:
    today = datetime.combine(now.date(), time_of_day)
    return today if today <= now else today - timedelta(days=1)


def is_due(now: datetime, time_of_day: time, last_run_time: datetime) -> bool:
    """Return whether the nightly round is due.

    All times are local wall-clock times, so a skipped or repeated hour neither loses nor doubles a run.
    """
    was_clock_wrong = last_run_time > now + timedelta(days=1)
    return last_run_time < get_latest_occurrence(now, time_of_day) or was_clock_wrong


class Schedule:
    """A context manager that starts scheduled and requested rounds, one at a time."""

    def __init__(self, collection: Collection, supervisor: Supervisor, on_round: Callable[[], None]) -> None:
        self._collection, self._on_round = collection, on_round
        self._path = collection.state_directory / "schedule.json"
        self._worker = WorkerProcess()
        self._poll_loop = JobLoop(supervisor, "schedule", "The nightly round is not being started.", self._poll)
        self._round_loop = JobLoop(
            supervisor, "rounds", "The round failed, and the model in use stays.", self._run_pending, RETRY_SECONDS
        )
        self._exit_stack = ExitStack()
        self._pending: Sequence[SuggesterSpec] = ()  # from when a round is requested until one succeeds
        self._is_busy = False
        self._request_lock = threading.Lock()  # guards updates of `_pending`
        self._time_of_day = collection.settings.retrain_at
        self._state = ScheduleState(datetime.now())

    def __enter__(self) -> Self:
        with suppress(InvalidFileError):
            self._state = load_record(self._path, ScheduleState) or self._state
        self._save_state()
        self._exit_stack.enter_context(self._round_loop)
        self._exit_stack.enter_context(self._poll_loop)
        return self

    def __exit__(self, *_: object) -> None:
        self._round_loop.stop()
        self._worker.stop()
        self._exit_stack.close()

    @property
    def next_nightly_time(self) -> datetime:
        return get_latest_occurrence(datetime.now(), self._get_time_of_day()) + timedelta(days=1)

    @property
    def attempt(self) -> Attempt | None:
        """The latest attempt at a round, including one whose process is still starting."""
        attempt = read_last_attempt(self._collection)
        if self._is_busy and not (attempt and attempt.running):
            return Attempt(datetime.now().isoformat(" ", "seconds"), "starting", running=True)
        return attempt

    def run_now(self) -> None:
        if self._is_round_running():
            raise RoundRunningError("A round is already running on this collection.")
        self._request_round(SUGGESTERS)

    def _is_round_running(self) -> bool:
        return bool((attempt := self.attempt) and attempt.running)

    def _get_time_of_day(self) -> time:
        """Return the setting `retrain_at`, or its last valid value while the settings are invalid."""
        with suppress(InvalidFileError):
            self._time_of_day = self._collection.settings.retrain_at
        return self._time_of_day

    def _request_round(self, specs: Sequence[SuggesterSpec]) -> None:
        with self._request_lock:
            self._pending = [spec for spec in SUGGESTERS if spec in (*specs, *self._pending)]
            self._is_busy = True
        self._round_loop.wake()

    def _poll(self) -> float:
        """Request a round if one is due, and return the seconds until the next poll."""
        now, start_cpu_time = datetime.now(), thread_time()
        if not self._is_busy and is_due(now, self._get_time_of_day(), self._state.last_nightly_time):
            self._state.last_nightly_time = now
            self._request_round(SUGGESTERS)
        elif not (self._is_busy or self._pending or self._is_round_running()):
            specs = list(filter(self._claim_quick_round, SUGGESTERS))
            if specs:
                self._request_round(specs)
        return max(_POLL_SECONDS, (thread_time() - start_cpu_time) / _MAX_CPU_FRACTION)

    def _claim_quick_round(self, spec: SuggesterSpec) -> bool:
        """Return whether `spec` is due a quick round, and if so count its finished documents as trained on.

        Until it has a model, each new document makes it due. The result is not cached: it depends on every
        directory's settings, and on reads that can fail transiently.
        """
        if spec.quick_round_interval is None:
            return False
        collection, counts = self._collection, self._state.document_counts
        names = list_finished_with_layers(collection.ledger, spec.layers)
        count = counts[spec.name] = min(counts.get(spec.name, 0), len(names))
        has_model = spec.layers <= collection.rounds.serving().available_layers
        interval = max(spec.quick_round_interval, _MIN_GROWTH_FRACTION * count) if has_model else 1
        if len(names) < max(spec.min_sources, count + interval):
            return False
        if not is_enabled(collection, spec, [*names, *list_unfinished_directories(collection.ledger)]):
            return False
        counts[spec.name] = len(names)
        return True

    def _run_pending(self) -> float:
        specs = self._pending
        if not specs:
            return WAIT_INDEFINITELY
        self._is_busy = True
        try:
            # A temporary process, so that its memory is freed afterwards.
            with self._worker.open_spare_worker() as worker:
                for line in worker.run(partial(_retrain_at_low_priority, specs=specs), self._collection.root):
                    log.info("%s", escape_unprintable(line))
        except RoundRunningError:
            log.info("No round was started, since one is running.")
            self._state.document_counts.clear()
        except BaseException:
            self._is_busy = False
            raise
        # Saved only now, so that a nightly round that failed or was stopped is due again at the next start.
        self._save_state()
        with self._request_lock:
            if self._pending is specs:  # otherwise a request arrived during this round, and is still pending
                self._pending, self._is_busy = (), False
        self._on_round()
        return WAIT_INDEFINITELY

    def _save_state(self) -> None:
        with suppress(OSError):
            save_record(self._path, self._state)


def _retrain_at_low_priority(root: Path, specs: Sequence[SuggesterSpec]) -> list[str]:
    """Run a round in a worker process, and return the lines to log."""
    from brat_assist.learning.retraining import retrain

    os.nice(15)
    with Collection(root) as collection:
        result = retrain(collection, specs=specs)
    return [*(f"Left out {name}: {reason}" for name, reason in result.left_out.items()), result.summary]
