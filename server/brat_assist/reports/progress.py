"""The number of documents finished per day, and the expected end date at that rate."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

from brat_assist.collection.database import Database
from brat_assist.collection.database.metrics import count_finished_on

_HISTORY_DAYS, _RATE_WINDOW_DAYS = 30, 14


@dataclass(frozen=True)
class ProgressForecast:
    finished_by_day: dict[str, int]
    per_day: float  # over the last two weeks, or since the first document was finished
    expected_end: str | None


def compute_forecast(database: Database, remaining_count: int, today: date) -> ProgressForecast:
    days = [today - timedelta(days=days_ago) for days_ago in reversed(range(_HISTORY_DAYS))]
    counts = {day: count_finished_on(database, day) for day in days}
    first_day = next((day for day in days if counts[day]), today)
    recent_counts = [counts[day] for day in days[-_RATE_WINDOW_DAYS:] if day >= first_day]
    per_day = sum(recent_counts) / len(recent_counts)
    days_left = math.ceil(remaining_count / per_day) if per_day and remaining_count else None
    end_date = (today + timedelta(days=min(days_left, 36500))).isoformat() if days_left else None
    return ProgressForecast({day.isoformat(): count for day, count in counts.items()}, per_day, end_date)


def format_unfinished_advice(edited_count: int) -> str:
    """Advise marking edited documents as finished, if there are any.

    A team that edits and never marks `Done` would otherwise wait in vain for better suggestions.
    """
    if not edited_count:
        return ""
    subject = "1 edited document is" if edited_count == 1 else f"{edited_count} edited documents are"
    return f"{subject} not marked Done, and training uses only finished documents. `finish` marks them."
