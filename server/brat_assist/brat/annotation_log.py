"""Parses brat's annotation log, which records who opened and edited each document."""

import posixpath
from dataclasses import dataclass
from datetime import datetime

OPEN_ACTION = "getDocument"
EDIT_ACTIONS = (
    "createSpan",
    "deleteSpan",
    "splitSpan",
    "createArc",
    "reverseArc",
    "deleteArc",
    "createComment",
    "undo",
    "tag",
)


@dataclass(frozen=True)
class LogEntry:
    timestamp: float
    user: str
    path: tuple[str, ...]  # from brat's data directory to the document, with no suffix
    action: str


def parse_log_entry(line: str) -> LogEntry | None:
    """Parse a log line that records an opened document or a finished edit. Return None for any other."""
    match line.split("\t"):
        case [time_text, user, directory, document, status, action, *_]:
            is_edit = status == "FINISH" and action in EDIT_ACTIONS  # a failed edit logs only START
            if not is_edit and (status, action) != ("START", OPEN_ACTION):
                return None
            try:
                timestamp = datetime.fromisoformat(time_text).timestamp()
            except ValueError, OverflowError, OSError:
                return None
            # Directories are logged as they were typed, such as /a/b/../
            path = posixpath.normpath(f"/{directory}/{document}".replace("//", "/"))
            return LogEntry(timestamp, user, tuple(filter(None, path.split("/"))), action)
    return None
