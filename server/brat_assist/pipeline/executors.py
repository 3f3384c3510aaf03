"""Executors that run tasks in this process, in local worker processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

from brat_assist.errors import AssistError

log = logging.getLogger(__name__)

_WARNING_INTERVAL_SECONDS = 60.0


class InlineExecutor(Executor):
    """Runs each task synchronously, in the calling thread."""

    def submit[**Arguments, Result](
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class WorkerPool(ProcessPoolExecutor):
    """A pool of worker processes that exit when this process does.

    They are spawned, because a forked worker would inherit this process's locks and hold them after it has exited.
    """

    def __init__(self, worker_count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._child_pipe, self._parent_pipe = context.Pipe(duplex=False)
        super().__init__(worker_count, context, _initialize_worker, (self._child_pipe.poll,))

    def terminate(self) -> None:
        """Stop the workers immediately, even during a task. That is safe because they write no files."""
        self._parent_pipe.close()
        self.shutdown(cancel_futures=True)
        self._child_pipe.close()


class DaskExecutor(Executor):
    """Runs tasks on the workers of a Dask scheduler."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor: Executor = client.get_executor(pure=False)

    def submit[**Arguments, Result](
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        if isinstance(fn, partial):  # Dask resolves a stored value only if it is a direct argument
            return self._executor.submit(fn.func, *fn.args, *args, **kwargs)
        return self._executor.submit(fn, *args, **kwargs)

    def store_value(self, value: object) -> Any:
        """Store `value` on the cluster, and return a Dask future to pass to tasks instead of it.

        It is stored as a task's result, so no worker need exist yet, and the scheduler recomputes it if one is lost.
        """
        return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)

    def wait_for[Result](self, future: Future[Result]) -> None:
        """Wait for `future`, and log a warning each minute while the scheduler has no workers.

        Having none is not an error, because a cluster may start workers on demand.
        """
        next_warning_time = 0.0
        while not wait([future], timeout=1).done:
            if time.monotonic() >= next_warning_time and not self._client.nthreads():
                next_warning_time = time.monotonic() + _WARNING_INTERVAL_SECONDS
                log.warning(
                    "The scheduler has no workers, so nothing is being done. Start one with `dask worker %s`, "
                    "or press Ctrl-C.",
                    self._address,
                )
        error = future.exception()
        if error and isinstance(cause := error.__cause__ or error, ModuleNotFoundError):
            raise AssistError(
                f"On the cluster: {cause}. Install brat-assist on the scheduler and on each worker."
            ) from error


def _initialize_worker(wait_for_parent: Callable[[None], bool]) -> None:
    def exit_with_parent() -> None:
        wait_for_parent(None)
        os._exit(0)

    # Ctrl-C signals the whole process group, and only the parent should handle it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def open_executor(jobs: int = 1, scheduler: str | None = None) -> Iterator[tuple[Executor, int]]:
    """Yield an executor for `scheduler`, or else for `jobs` processes, and the task count that saturates it."""
    if scheduler:
        with _connect_to_dask(scheduler) as cluster:
            yield cluster
    elif jobs == 1:
        yield InlineExecutor(), 1
    else:
        pool = WorkerPool(jobs)
        try:
            yield pool, 4 * jobs
        except BrokenExecutor as error:
            raise AssistError("A worker process was killed, perhaps for lack of memory. Use fewer jobs.") from error
        finally:
            pool.terminate()


def bind_constant[Constant, Task, Result](
    executor: Executor, function: Callable[[Constant, Task], Result], constant: Constant
) -> Callable[[Task], Result]:
    """Bind a large `constant` as the first argument of `function`. It is sent to a cluster only once."""
    return partial(function, executor.store_value(constant) if isinstance(executor, DaskExecutor) else constant)


def map_in_order[Task, Result](
    executor: Executor, function: Callable[[Task], Result], tasks: Iterable[Task], max_pending: int
) -> Iterator[Result]:
    """Yield the result of `function` for each of `tasks`, in order, with at most `max_pending` submitted."""
    pending: deque[Future[Result]] = deque()

    def pop_result() -> Result:
        if isinstance(executor, DaskExecutor):
            executor.wait_for(pending[0])
        return pending.popleft().result()

    for task in tasks:
        pending.append(executor.submit(function, task))
        if len(pending) >= max_pending:
            yield pop_result()
    while pending:
        yield pop_result()


@contextmanager
def _connect_to_dask(scheduler: str) -> Iterator[tuple[Executor, int]]:
    """Connect to a Dask cluster. Its scheduler reassigns the tasks of a worker that dies."""
    try:
        from distributed import Client
    except ImportError:
        raise AssistError('--scheduler needs Dask. Install it with: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AssistError(f"Cannot connect to a Dask scheduler at {scheduler}: {error}.") from error
    with client:
        yield DaskExecutor(client, scheduler), max(8, 3 * sum(client.nthreads().values()))
