"""A collection's directory of rounds, and which round's models are in use.

A round's directory appears by one rename, so a round that is killed changes nothing. The models in use are those of
the last round that promoted one, unless a lead has selected another round since.
"""

import os
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from brat_assist.collection.disk.digests import hash_files
from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.disk.stored import load_compressed, load_record, save_compressed, save_record
from brat_assist.collection.rounds.records import Decision, RoundDocuments, RoundRecord
from brat_assist.errors import AssistError
from brat_assist.file_status import exists, is_file
from brat_assist.pipeline.registry import find_available_layers, read_custom_types
from brat_assist.settings import Settings
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.layers import Layer

RETAINED_ROUND_COUNT = 10
MODELS_DIRECTORY = "models"  # the models in use after the round, other than pretrained ones
HOLDOUT_DIRECTORY = "held-out"  # the round's candidates as trained without any test document, for scoring
_RECORD_FILE, _DOCUMENTS_FILE, _SELECTION_FILE = "round.json", "documents.json.gz", "choice.json"


@dataclass(frozen=True)
class ActiveModels:
    """The models that make a collection's suggestions."""

    round: int = 0
    models: Path = PRETRAINED_MODELS
    errors: tuple[str, ...] = ()  # why a later round is not in use

    @cached_property
    def available_layers(self) -> frozenset[Layer]:
        """The layers for which there is a model."""
        return find_available_layers(self.models)

    @cached_property
    def custom_types(self) -> tuple[str, ...]:
        """The custom span types that the models have learned."""
        return read_custom_types(self.models)

    def select_layers(self, settings: Settings, layers: frozenset[Layer]) -> tuple[frozenset[Layer], frozenset[str]]:
        """Return those of `layers` that can be suggested under `settings`, and the custom types among them."""
        layers &= self.available_layers
        custom_types = frozenset(settings.filter_custom_types(self.custom_types) if Layer.ENTITIES in layers else ())
        return layers if custom_types else layers - {Layer.ENTITIES}, custom_types


class RoundSelection(msgspec.Struct):
    """A lead's selection of a round. It holds until a round after `latest_round` promotes a model."""

    round: int = 0
    latest_round: int = msgspec.field(default=0, name="after")


class RoundStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._cache: tuple[object, list[Path], ActiveModels] = (None, [], ActiveModels())

    def list_numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self.directory.glob("[0-9]*") if path.name.isdigit())

    def get_path(self, number: int) -> Path:
        return self.directory / f"{number:04d}"

    def read_record(self, number: int) -> RoundRecord:
        path = self.get_path(number) / _RECORD_FILE
        if (record := load_record(path, RoundRecord)) is None:
            raise InvalidFileError(path, "it is missing")
        return record

    def read_records(self) -> list[RoundRecord]:
        """Read the record of each round, oldest first. `find_record_errors` reports those that cannot be read."""
        records = []
        for number in self.list_numbers():
            with suppress(InvalidFileError):
                records.append(self.read_record(number))
        return records

    def find_record_errors(self) -> list[str]:
        """Return a message for each round whose record cannot be read."""
        errors = []
        for number in self.list_numbers():
            try:
                self.read_record(number)
            except InvalidFileError as error:
                errors.append(f"Round {number} is missing from the history. {error}. Restore that file from a backup.")
        return errors

    def read_documents(self, number: int) -> RoundDocuments:
        try:
            return load_compressed(self.get_path(number) / _DOCUMENTS_FILE, RoundDocuments)
        except InvalidFileError as error:
            raise InvalidFileError(error.path, f"{error.cause}. Go back a round with `rounds --use`") from error

    def serving(self) -> ActiveModels:
        """Return the models in use. The files are read again only after one has changed, so this is cheap."""
        signatures, model_files, active = self._cache
        if signatures != self._read_signatures(model_files):
            directory_signature = self._read_signatures([])
            active = self._find_active_models()
            model_files = list(active.models.rglob("*")) if active.round else []
            self._cache = (directory_signature + self._read_signatures(model_files)[1:], model_files, active)
        return active

    def use(self, number: int) -> None:
        """Serve the models that were in use after round `number`, until a later round promotes one."""
        if number and number not in self.list_numbers():
            raise AssistError(f"There is no round {number}. `rounds` lists them; 0 means the pretrained models.")
        if number:
            self._verify_models(number)
        selection = RoundSelection(number, max(self.list_numbers(), default=0))
        save_record(self.directory / _SELECTION_FILE, selection)

    def create_staging_directory(self) -> Path:
        """Return an empty directory in which to build the next round. The caller holds the round lock."""
        staging_directory = self.directory / "building"
        shutil.rmtree(staging_directory, ignore_errors=True)
        (staging_directory / MODELS_DIRECTORY).mkdir(parents=True)
        return staging_directory

    def commit(self, staging_directory: Path, record: RoundRecord, documents: RoundDocuments) -> None:
        """Add `record` and `documents` to `staging_directory`, and make it the directory of the round."""
        save_compressed(staging_directory / _DOCUMENTS_FILE, documents)
        save_record(staging_directory / _RECORD_FILE, record)
        for path in filter(is_file, staging_directory.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        staging_directory.rename(self.get_path(record.number))

    def prune(self) -> None:
        """Delete the weights of old rounds, but never their records.

        Retained are the last `RETAINED_ROUND_COUNT` rounds, the one in use, and each suggester's last two promotions
        and last two recalibrations.
        """
        numbers = self.list_numbers()
        decisions = defaultdict[tuple[str, Decision], list[int]](list)
        for record in self.read_records():
            for suggester, result in record.results.items():
                if result.decision is not Decision.NOT_PROMOTED:
                    decisions[suggester, result.decision].append(record.number)
        retained = {*numbers[-RETAINED_ROUND_COUNT:], self.serving().round}
        for number in set(numbers).difference(retained, *(rounds[-2:] for rounds in decisions.values())):
            for name in (MODELS_DIRECTORY, HOLDOUT_DIRECTORY):
                shutil.rmtree(self.get_path(number) / name, ignore_errors=True)

    def _read_signatures(self, model_files: list[Path]) -> list[FileSignature | None]:
        return [FileSignature.from_path(path) for path in (self.directory, *model_files)]

    def _find_active_models(self) -> ActiveModels:
        errors, selection = [], RoundSelection()
        try:
            selection = load_record(self.directory / _SELECTION_FILE, RoundSelection) or selection
        except InvalidFileError as error:
            errors.append(f"{error}. Choose a round again with `rounds --use`.")
        for number in reversed(self.list_numbers()):
            if selection.round < number <= selection.latest_round:
                continue
            try:
                if number == selection.round or self.read_record(number).promoted:
                    self._verify_models(number)
                    return ActiveModels(number, self.get_path(number) / MODELS_DIRECTORY, tuple(errors))
            except AssistError as error:
                errors.append(f"Round {number} cannot be used, so the last intact one is. {error}.")
                if not exists(self.get_path(number) / MODELS_DIRECTORY):
                    break
        return ActiveModels(errors=tuple(errors))

    def _verify_models(self, number: int) -> None:
        """Raise `AssistError` unless the model files of round `number` match the digests in its record."""
        models = self.get_path(number) / MODELS_DIRECTORY
        expected_digests = self.read_record(number).file_digests
        if not exists(models):
            raise AssistError(f"The models of round {number} have been deleted, as those of old rounds are")
        digests = hash_files(models)
        for name, expected_digest in expected_digests.items():
            if digests.get(name) != expected_digest:
                raise InvalidFileError(models / name, "it is damaged or missing")
