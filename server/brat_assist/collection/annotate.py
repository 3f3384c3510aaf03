"""One annotation pass over a collection."""

from collections.abc import Iterable, Iterator

from brat_assist.collection.configuration import ensure_configuration
from brat_assist.collection.documents import escape_unprintable
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.planning import PassOptions
from brat_assist.collection.reconcile.reconciler import DocumentOutcome, Reconciler
from brat_assist.collection.reconcile.scheduler import Scheduler, WorkerQueue
from brat_assist.errors import AssistError
from brat_assist.file_status import is_dir
from brat_assist.pipeline.executors import open_executor
from brat_assist.pipeline.requests import handle_request
from brat_assist.standoff.layers import parse_layers

_UNSTABLE_FILE_TIMEOUT_SECONDS = 10.0  # how long a pass waits for a file that keeps changing


class AnnotationPass:
    """Runs as it is iterated, and yields each document's outcome. With a read-only collection it is a dry run."""

    def __init__(
        self, collection: Collection, *, layers: Iterable[str] | None = None, add_missing: bool = False, jobs: int = 1
    ) -> None:
        self._collection = collection
        requested_layers = None if layers is None else parse_layers(layers)
        self._reconciler = Reconciler(collection, PassOptions(requested_layers, add_missing))
        self._jobs = jobs
        self.notices: set[str] = set()
        if (gazetteers := collection.settings.gazetteers) and not is_dir(gazetteers):
            raise AssistError(f"{gazetteers} is not a directory, but assist.toml names it under gazetteers.")
        ensure_configuration(collection)
        self._documents = list(self._reconciler.scan_documents())
        self.unreadable_directory_notices = self._reconciler.unreadable_directory_notices
        self.notices.update(map(escape_unprintable, self._reconciler.symlink_notices))

    def __len__(self) -> int:
        return len(self._documents)

    def __iter__(self) -> Iterator[DocumentOutcome]:
        scheduler = Scheduler(self._reconciler, newest_first=False, unstable_timeout=_UNSTABLE_FILE_TIMEOUT_SECONDS)
        has_default_options = self._reconciler.options == PassOptions()
        for name, is_changed in self._documents:
            is_current = has_default_options and not is_changed
            if is_current and (document := self._collection.ledger.get_document(name)):
                yield DocumentOutcome(document)
            else:
                scheduler.schedule_document(name)
        with open_executor(self._jobs if len(scheduler.waiting) > 1 else 1) as (executor, concurrency):
            queue = WorkerQueue(
                lambda request: executor.submit(handle_request, request), concurrency, scheduler.waiting
            )
            while queue.waiting or queue.running:
                yield from scheduler.run_step(queue)
        self.notices |= scheduler.notices


def annotate(
    collection: Collection, *, layers: Iterable[str] | None = None, add_missing: bool = False, jobs: int = 1
) -> list[DocumentOutcome]:
    """Publish suggestions to every new document, and return the outcome for each document."""
    return list(AnnotationPass(collection, layers=layers, add_missing=add_missing, jobs=jobs))
