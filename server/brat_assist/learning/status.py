"""The status of each suggester: the model in use, its last round, and the next step for the team."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec

from brat_assist.collection.database.documents import list_unfinished_directories
from brat_assist.collection.database.metrics import list_finished_with_layers
from brat_assist.collection.disk.stored import load_record, save_record
from brat_assist.collection.folder import Collection
from brat_assist.collection.rounds.records import Decision, RoundRecord, SelectionResult
from brat_assist.pipeline.registry import SUGGESTERS
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.plurals import format_count
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.layers import get_layer

_MISSING_DATA_FILE = "needs.json"


class SuggesterStatus(msgspec.Struct, frozen=True):
    suggester: str
    model: str = msgspec.field(name="in_use")
    last_decision: str = msgspec.field(name="decision")
    score: float | None  # the latest of the model in use
    basis: str  # what `score` measures, and on how many documents
    next_step: str = msgspec.field(name="needs")
    metric: str
    model_round: int  # that made the model in use. 0 for the pretrained model, or for none
    last_round: int | None
    has_pretrained_model: bool


def list_statuses(collection: Collection) -> list[SuggesterStatus]:
    """Return the status of each suggester that has had a round, or that valid root settings turn on."""
    config = collection.get_directory_config(collection.root)
    layers = frozenset() if config.error else config.settings.layers
    all_records, active = collection.rounds.read_records(), collection.rounds.serving()
    model_rounds = next((record.model_rounds for record in all_records if record.number == active.round), {})
    return [
        _build_status(collection, spec, model_rounds.get(spec.name, 0), records)
        for spec in SUGGESTERS
        if (records := [record for record in all_records if spec.name in record.results]) or spec.layers & layers
    ]


def save_missing_data(collection: Collection, spec: SuggesterSpec, description: str | None) -> None:
    """Store the `description` of the gold that a round lacked for `spec`, or None if it had enough."""
    if (descriptions := _load_missing_data(collection)).get(spec.name) != description:
        save_record(collection.state_directory / _MISSING_DATA_FILE, descriptions | {spec.name: description})


def is_enabled(collection: Collection, spec: SuggesterSpec, names: Iterable[str]) -> bool:
    """Return whether a layer of `spec` is on at the root, or in the directory of any of `names`.

    `names` are of documents, or of directories with a trailing slash.
    """
    directories = {"", *(name.rpartition("/")[0] for name in names)}
    configs = (collection.get_directory_config(collection.root / directory) for directory in directories)
    return any(not config.error and spec.layers & config.settings.layers for config in configs)


def _build_status(
    collection: Collection, spec: SuggesterSpec, model_round: int, records: Sequence[RoundRecord]
) -> SuggesterStatus:
    initial_model = "pretrained" if spec.has_pretrained_model else "none yet"
    last_round = records[-1].number if records else None
    last_result = records[-1].results[spec.name] if records else None
    score, basis = None, ""
    # After a rollback, the last round did not score the model in use.
    scoring_records = [record for record in records if record.model_rounds.get(spec.name, 0) == model_round]
    if scoring_records:
        result = scoring_records[-1].results[spec.name]
        estimate = result.candidate_score if result.decision is Decision.PROMOTED else result.previous_score
        score = estimate.value
        basis = f"{result.score_basis or 'score'}, on {format_count(result.validation_count, 'document')}"
    return SuggesterStatus(
        suggester=spec.name,
        model=f"round {model_round}" if model_round else initial_model,
        last_decision=f"{last_result.decision} in round {last_round}" if last_result else "no round yet",
        score=score,
        basis=basis,
        next_step=_describe_next_step(collection, spec, last_result),
        metric=spec.metric.name,
        model_round=model_round,
        last_round=last_round,
        has_pretrained_model=spec.has_pretrained_model,
    )


def _describe_next_step(collection: Collection, spec: SuggesterSpec, last_result: SelectionResult | None) -> str:
    if undeclared_types := _list_undeclared_types(collection, spec):
        return f"Run `setup`: annotation.conf does not declare {', '.join(undeclared_types)}, so that is not suggested."
    finished_count = 0 if last_result else len(list_finished_with_layers(collection.ledger, spec.layers))
    if not last_result and finished_count < spec.min_sources:
        return f"Finish {format_count(spec.min_sources - finished_count, 'more document')} with {spec.subject}."
    if missing_data := _load_missing_data(collection).get(spec.name):
        return f"The last attempt needed {missing_data}."
    if last_result:
        return last_result.outlook or "Finish more documents: it is too early to tell how much they will add."
    return f"The next round will train on {format_count(finished_count, 'finished document')} with {spec.subject}."


def _list_undeclared_types(collection: Collection, spec: SuggesterSpec) -> list[str]:
    """List the custom types that `spec` has learned, and that no directory with unfinished documents declares."""
    if collection.get_directory_config(collection.root).error:
        return []
    settings = collection.settings
    types = [
        type
        for type in collection.rounds.serving().custom_types
        if get_layer(type) in spec.layers and settings.is_type_enabled(type) and not settings.schema.declares_type(type)
    ]
    for directory in list_unfinished_directories(collection.ledger) if types else ():
        if not (config := collection.get_directory_config(collection.root / directory)).error:
            types = [type for type in types if not config.settings.schema.declares_type(type)]
    return list(map(settings.types.to_configured_name, types))


def _load_missing_data(collection: Collection) -> dict[str, str | None]:
    with suppress(InvalidFileError):  # the next round rewrites it
        return load_record(collection.state_directory / _MISSING_DATA_FILE, dict[str, str | None]) or {}
    return {}
