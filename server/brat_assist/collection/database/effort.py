"""Edit counts and working time per annotator, computed from brat's log. They are empty without a log."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from brat_assist.brat.annotation_log import OPEN_ACTION
from brat_assist.collection.database import Database, compute_day_bounds

MAX_IDLE_SECONDS = 300.0  # brat does not log leaving, so a longer gap between actions counts as no work
_CURSOR_KEY = "/effort"
_LOG_DELAY_SECONDS = 5.0  # the edit that finishes a document is logged after its file is written
# Selects the edits up to the finishing one. `since` is 0 in a gold directory, where that time is unknown.
_EDIT_BEFORE_FINISH = f"action != '{OPEN_ACTION}' AND (since = 0 OR at <= since + {_LOG_DELAY_SECONDS})"


@dataclass(frozen=True)
class AnnotatorEffort:
    user: str
    documents: int
    edits: int
    minutes: float
    last_day: str


@dataclass(frozen=True)
class AnnotationSpeed:
    documents: int
    words: int
    minutes_per_thousand_words: float


def update_effort(database: Database) -> None:
    """Recompute the effort of each annotator and day that has new log entries."""
    ((cursor,),) = database.execute("SELECT offset FROM logs WHERE key = ?", _CURSOR_KEY) or [(0,)]
    ((last_row_id,),) = database.execute("SELECT coalesce(max(rowid), 0) FROM actions")
    if last_row_id == cursor:
        return
    sql = "SELECT DISTINCT user, date(at, 'unixepoch', 'localtime') FROM actions WHERE rowid > ? AND source = 'log'"
    for user, day in database.execute(sql, cursor):
        with database.begin_transaction():
            _update_daily_effort(database, user, date.fromisoformat(day))
    # A document can be counted before its last edits are read from the log, and they determine its annotator.
    edited_sql = "SELECT document FROM actions WHERE rowid > ? AND action != ?"
    database.execute(
        f"UPDATE documents SET counted = 0 WHERE name IN ({edited_sql}) AND +state = 'finished'", cursor, OPEN_ACTION
    )
    database.execute("REPLACE INTO logs VALUES (?, ?, '')", _CURSOR_KEY, last_row_id)


def list_annotator_effort(database: Database) -> list[AnnotatorEffort]:
    sql = """SELECT user, count(DISTINCT CASE WHEN edits THEN document END), sum(edits), sum(seconds) / 60, max(day)
        FROM effort GROUP BY user"""
    return [AnnotatorEffort(*row) for row in database.execute(sql)]


def compute_annotation_speed(database: Database) -> dict[str, AnnotationSpeed]:
    """Return the annotation speed on the finished documents in the log, under the keys "assisted" and "blind".

    Each copy is a document here, and an adjudicated original is not. A user's time in a document counts only
    if they edited it before it was finished.
    """
    seconds_sql = f"""SELECT document, sum(seconds) AS seconds FROM effort JOIN documents ON name = document
        WHERE state = 'finished' AND EXISTS (SELECT 1 FROM actions INDEXED BY actions_by_document
            WHERE actions.document = name AND actions.user = effort.user AND {_EDIT_BEFORE_FINISH})
        GROUP BY document"""
    sql = f"""SELECT help, count(*), sum(words), sum(seconds) / 60 * 1000 / max(sum(words), 1)
        FROM ({seconds_sql}) JOIN measures USING (document)
        WHERE finished AND help IN ('assisted', 'blind') AND seconds > 0 GROUP BY help"""
    return {assistance: AnnotationSpeed(*values) for assistance, *values in database.execute(sql)}


def find_main_annotator(database: Database, document_name: str) -> str | None:
    """Return the user with the most edits in a finished document before it was finished."""
    sql = f"""SELECT user FROM actions JOIN documents ON name = document
        WHERE document = ? AND {_EDIT_BEFORE_FINISH} GROUP BY user ORDER BY count(*) DESC, min(at) LIMIT 1"""
    return next((user for (user,) in database.execute(sql, document_name)), None)


def list_editors(database: Database, document_name: str) -> list[str]:
    """Return the users who have edited a document, by descending edit count."""
    sql = "SELECT user FROM actions WHERE document = ? AND action != ? GROUP BY user ORDER BY count(*) DESC, min(at)"
    return [user for (user,) in database.execute(sql, document_name, OPEN_ACTION)]


def _update_daily_effort(database: Database, user: str, day: date) -> None:
    sql = """SELECT at, document, action FROM actions
        WHERE source = 'log' AND user = ? AND at >= ? AND at < ? ORDER BY at"""
    actions = database.execute(sql, user, *compute_day_bounds(day))
    edits = Counter(document for _, document, action in actions if action != OPEN_ACTION)
    seconds: defaultdict[str, float] = defaultdict(float)
    for (timestamp, document, _), (next_timestamp, _, _) in pairwise(actions):
        seconds[document] += next_timestamp - timestamp if next_timestamp - timestamp <= MAX_IDLE_SECONDS else 0
    database.execute("DELETE FROM effort WHERE user = ? AND day = ?", user, day.isoformat())
    rows = ((user, day.isoformat(), name, edits[name], seconds[name]) for name in {name for _, name, _ in actions})
    database.execute_many("INSERT INTO effort VALUES (?, ?, ?, ?, ?)", rows)
