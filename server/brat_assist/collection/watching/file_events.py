"""Translates file system events into documents to examine. Events can be lost, so periodic scans run too."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from brat_assist.collection.documents import is_text_file
from brat_assist.collection.watching.supervisor import JobDegradedError
from brat_assist.settings import SETTINGS_FILE_NAME
from brat_assist.standoff.conf_files import ANNOTATION_CONF
from brat_assist.standoff.files import is_visible_name

_EVENT_DEBOUNCE_SECONDS = 0.05  # one save is several events
_EVENT_TYPES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class FileEventHandler(events.FileSystemEventHandler):
    def __init__(
        self, root: Path, schedule_document: Callable[[str, float], None], request_scan: Callable[[], None]
    ) -> None:
        self._root = root
        self._schedule_document = schedule_document
        self._request_scan = request_scan
        self._observer = Observer()
        self._root_device_and_inode: tuple[int, int] | None = None
        self._lock = threading.Lock()
        self._is_stopped = False

    def ensure_listening(self) -> None:
        """Start the observer, or restart it if the root directory was replaced or the last start failed."""
        status = self._root.stat()
        with self._lock:
            if self._is_stopped or (
                self._root_device_and_inode == (status.st_dev, status.st_ino) and self._observer.is_alive()
            ):
                return
            old_observer, self._observer = self._observer, Observer()
            self._observer.schedule(self, str(self._root), recursive=True, event_filter=_EVENT_TYPES)
            self._root_device_and_inode = (status.st_dev, status.st_ino)
        old_observer.stop()
        try:
            self._observer.start()
        except OSError as error:
            raise JobDegradedError(
                f"File events are not available ({error}), so new documents wait for the next rescan. "
                "On Linux, raise fs.inotify.max_user_watches."
            ) from error

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
        self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            name = os.fsdecode(path).removeprefix(f"{self._root}/")
            parts = name.split("/")
            if not all(map(is_visible_name, parts)):
                continue
            if event.is_directory or parts[-1] in (SETTINGS_FILE_NAME, ANNOTATION_CONF):
                self._request_scan()
            elif is_text_file(name):
                self._schedule_document(name, _EVENT_DEBOUNCE_SECONDS)
            elif name.endswith(".ann"):
                self._schedule_document(name.removesuffix(".ann") + ".txt", _EVENT_DEBOUNCE_SECONDS)
