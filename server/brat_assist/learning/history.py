"""The history of a collection's rounds, as `rounds` and the dashboard show it."""

import msgspec

from brat_assist.collection.folder import Collection
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.rounds.records import RoundRecord
from brat_assist.collection.rounds.store import MODELS_DIRECTORY
from brat_assist.file_status import exists
from brat_assist.learning.comparison import RoundScore, compare_rounds, read_test_scores
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.outcomes import ReviewOutcome
from brat_assist.reports.statistics import count_outcomes_by


class HistoryEntry(msgspec.Struct, frozen=True):
    number: int
    in_use: bool
    usable: bool  # whether `rounds --use` can select it
    record: RoundRecord | None  # None for round 0, the pretrained models
    test_scores: list[RoundScore]
    suggestions: dict[ReviewOutcome, int]  # how its suggestions were reviewed, in finished documents


def history(collection: Collection, *, rescore: bool) -> list[HistoryEntry]:
    """List the rounds with their test scores: computed now if `rescore`, and otherwise as last stored."""
    if rescore:
        scores = compare_rounds(collection, GoldReader(collection).read_corpus())
        bring_up_to_date(collection)
    else:
        scores = read_test_scores(collection)
    rounds, outcome_counts = collection.rounds, count_outcomes_by(collection.ledger, "round")
    records = {0: None} | {record.number: record for record in rounds.read_records()}
    return [
        HistoryEntry(
            number=number,
            in_use=number == rounds.serving().round,
            usable=record is None or (record.promoted and exists(rounds.get_path(number) / MODELS_DIRECTORY)),
            record=record,
            test_scores=[score for score in scores if score.round == number],
            suggestions=outcome_counts.get(number, dict.fromkeys(ReviewOutcome, 0)),
        )
        for number, record in records.items()
    ]
