"""The keys of stored records and public JSON are part of a released format, whatever the fields are called."""

from pkgutil import resolve_name

import msgspec
import pytest

RELEASED_KEYS = {
    "brat.accounts:Account": "password_hash lead logins",
    "collection.account_stores:_CollectionLocation": "path device inode former_ids",
    "collection.finished_directories:FinishedDirectories": "directories",
    "collection.importing.pending:PendingImport": (
        "id started_at files is_upload summary first_documents initial_text_counts"
    ),
    "collection.importing.results:ImportResults": "reports",
    "collection.importing.results:ImportResult": "at files summary skipped documents more folders interrupted id",
    "collection.importing.results:StoredSkippedInput": "where cause harmless",
    "collection.rounds.attempts:Attempt": "started message running failed skipped",
    "collection.rounds.records:CurvePoint": "documents score",
    "collection.rounds.records:RoundDocument": "name source hash layers test words",
    "collection.rounds.records:RoundDocuments": "documents trained_on",
    "collection.rounds.records:RoundRecord": (
        "number started seconds promoted trials inputs origins left_out settings files"
    ),
    "collection.rounds.records:SelectionResult": (
        "decision reason method documents spans judged_on incumbent candidate gain harm curve outlook basis "
        "by_type winner entrants"
    ),
    "collection.rounds.records:TypeScore": "spans incumbent candidate",
    "collection.rounds.store:RoundSelection": "round after",
    "collection.watching.supervisor:JobError": "job message serious",
    "collection.watching.supervisor:StoredJobErrors": "faults",
    "formats.extraction:ExtractionProgress": (
        "inputs file items size sources_size sources citations skipped without_text"
    ),
    "learning.comparison:RoundScore": "round suggester measure basis score documents spans chose_it",
    "learning.comparison:RoundScores": "scores",
    "learning.history:HistoryEntry": "number in_use usable record test_scores suggestions",
    "learning.label_errors:SuspectedLabelError": "probability document content type start end marked expected",
    "learning.label_errors:SuspectedLabelErrors": "doubts",
    "learning.retraining:RoundResult": "round serving messages skipped faulty doubted edited_unfinished",
    "learning.schedule:ScheduleState": "last document_counts",
    "learning.status:SuggesterStatus": (
        "suggester in_use decision score basis needs metric model_round last_round has_pretrained_model"
    ),
    "pipeline.calibration:Calibration": "slope shift ceiling",
    "scoring.estimate:Estimate": "value low high",
    "standoff.gold.manifest:ManifestPart": "layers entity_types",
    "standoff.gold.manifest:ManifestSource": "name status split parts blind origin",
    "standoff.source_index:SourceListEntry": "key source name title date parts lengths",
}


@pytest.mark.parametrize("path", RELEASED_KEYS)
def test_a_record_has_its_released_keys_and_any_other_is_optional(path):
    fields = msgspec.inspect.type_info(resolve_name(f"brat_assist.{path}")).fields
    required_keys = {field.encode_name for field in fields if field.required}
    assert required_keys <= set(RELEASED_KEYS[path].split()) <= {field.encode_name for field in fields}
