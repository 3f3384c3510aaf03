"""Reads and validates `assist.toml`. A subdirectory's file overrides its parents' files."""

import datetime
import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from brat_assist.errors import AssistError
from brat_assist.file_status import exists, is_dir
from brat_assist.resources import Resources
from brat_assist.standoff.files import InvalidFileError, read_utf8
from brat_assist.standoff.layers import ALL_LAYERS, BUILTIN_TYPES, MAX_COREFERENCE_CHARACTERS, Layer, parse_layers
from brat_assist.standoff.schema import AnnotationSchema
from brat_assist.standoff.type_names import TypeNames

SETTINGS_FILE_NAME = "assist.toml"
SETTINGS_FORMAT_VERSION = 1

# Two directories of a collection that are not part of its corpus.
INBOX_DIRECTORY = "inbox"  # files in it are imported, and are not documents
DOUBLE_ANNOTATION_DIRECTORY = "double-annotation"  # ana/x.txt in it is ana's copy of x.txt


@dataclass(frozen=True)
class Settings:
    format: int = SETTINGS_FORMAT_VERSION
    layers: frozenset[Layer] = field(default_factory=lambda: frozenset(ALL_LAYERS))
    coreference_up_to: int = MAX_COREFERENCE_CHARACTERS
    finished: bool = False
    blind_share: float = 0.0
    retrain_at: datetime.time = datetime.time(2, 0)
    public_url: str | None = None
    leads: frozenset[str] | None = None
    queue: str = "learning"
    gazetteers: Path | None = None
    encoder: Path | None = None
    entity_types: frozenset[str] | None = None  # configured names in lower case. None for all
    types: TypeNames = TypeNames()
    schema: AnnotationSchema = AnnotationSchema()  # not a TOML key: it comes from annotation.conf

    @property
    def resources(self) -> Resources:
        return Resources(self.gazetteers, self.encoder)

    def is_type_enabled(self, custom_type: str) -> bool:
        """Return whether the setting `entity_types` includes `custom_type`, which is an internal name."""
        return self.entity_types is None or self.types.to_configured_name(custom_type).casefold() in self.entity_types

    def filter_custom_types(self, custom_types: Iterable[str]) -> list[str]:
        """Return the `custom_types` that are enabled and that the schema declares."""
        return [type for type in custom_types if self.is_type_enabled(type) and self.schema.declares_type(type)]


def find_collection_root(directory: Path) -> Path | None:
    """Return the root of the collection that contains `directory`, which may be the root itself."""
    return next((path for path in (directory, *directory.parents) if is_dir(path / ".assist")), None)


@lru_cache(maxsize=1024)
def list_settings_paths(root: Path, directory: Path) -> list[Path]:
    """Return the possible settings files for `directory`, from `root` down."""
    relative = directory.relative_to(root)
    return [root / part / SETTINGS_FILE_NAME for part in (*reversed(relative.parents), relative)]


def load_settings(root: Path, directory: Path) -> Settings:
    """Read and merge the settings files for `directory`. `Collection.get_directory_config` caches settings."""
    settings = Settings()
    for path in filter(exists, list_settings_paths(root, directory)):
        settings = merge_settings(settings, read_settings_file(path, is_root=path.parent == root), path)
    return settings


def merge_settings(settings: Settings, values: dict[str, Any], path: Path) -> Settings:
    """Override `settings` with the `values` of the file at `path`."""
    if "types" in values:
        try:
            values = values | {"types": _build_type_names(dict(settings.types.overrides) | values["types"])}
        except AssistError as error:
            raise InvalidFileError(path, f"types: {error}") from error
    return replace(settings, **values)


def read_settings_file(path: Path, is_root: bool) -> dict[str, Any]:
    """Return the validated value of each key in the file at `path`."""
    try:
        table = tomllib.loads(read_utf8(path).removeprefix("\ufeff"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidFileError(path, f"it is not valid TOML: {error}") from error
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _VALUE_PARSERS:
            raise InvalidFileError(path, f"unknown key {key!r}. The keys are {', '.join(_VALUE_PARSERS)}")
        if key in _ROOT_ONLY_KEYS and not is_root:
            raise InvalidFileError(
                path, f"{key} applies to the whole collection. Move it to the root's {SETTINGS_FILE_NAME}"
            )
        try:
            values[key] = _VALUE_PARSERS[key](value)
            if isinstance(values[key], Path):
                values[key] = path.parent / values[key]
        except AssistError as error:
            raise InvalidFileError(path, f"{key}: {error}") from error
    return values


def _validate_value(is_valid: bool, value: Any, expected: str) -> Any:
    if not is_valid:
        raise AssistError(f"{value!r} is not valid. Give {expected}")
    return value


def _validate_string_list(value: Any, expected: str) -> Any:
    return _validate_value(isinstance(value, list) and all(isinstance(item, str) for item in value), value, expected)


def _validate_pattern(value: Any, pattern: str, expected: str) -> Any:
    return _validate_value(isinstance(value, str) and bool(re.fullmatch(pattern, value)), value, expected)


def _parse_time(value: Any) -> datetime.time:
    if isinstance(value, datetime.time):
        return value
    _validate_pattern(value, r"([01]?\d|2[0-3]):[0-5]\d", 'a time of day, such as "02:00"')
    hour, minute = value.split(":")
    return datetime.time(int(hour), int(minute))


def _parse_directory(value: Any) -> Path:
    return Path(_validate_pattern(value, r"[^\0]+", "a directory path in quotes")).expanduser()


def _validate_type_overrides(value: Any) -> Any:
    _validate_value(isinstance(value, dict), value, "a table headed [types]")
    for type, name in value.items():
        _validate_value(type in BUILTIN_TYPES, type, f"one of {', '.join(BUILTIN_TYPES)} before the = sign")
        _validate_pattern(name, r"[A-Za-z0-9_-]+", f"{type} a name of letters, digits, _ and -, as brat requires")
    return value


def _build_type_names(overrides: dict[str, str]) -> TypeNames:
    names = TypeNames(tuple(sorted(overrides.items())))
    _validate_value(
        len(set(map(names.to_configured_name, BUILTIN_TYPES))) == len(BUILTIN_TYPES),
        overrides,
        "each type a name of its own",
    )
    return names


_VALUE_PARSERS: dict[str, Callable[[Any], object]] = {
    "layers": lambda value: parse_layers(_validate_string_list(value, f"a list with any of {', '.join(ALL_LAYERS)}")),
    "coreference_up_to": lambda value: _validate_value(
        type(value) is int and value >= 0, value, "a whole number of characters"
    ),
    "finished": lambda value: _validate_value(type(value) is bool, value, "true or false, without quotes"),
    "blind_share": lambda value: _validate_value(
        type(value) in (int, float) and 0 <= value <= 1, value, "a number from 0 to 1"
    ),
    "retrain_at": _parse_time,
    "public_url": lambda value: _validate_pattern(value, r"https?://[\w.:\[\]-]+(/[\w./~-]*)?", "an http or https URL"),
    "leads": lambda value: frozenset(_validate_string_list(value, "a list of user names")),
    "queue": lambda value: _validate_pattern(value, "learning|random", '"learning" or "random"'),
    "gazetteers": _parse_directory,
    "encoder": _parse_directory,
    "entity_types": lambda value: frozenset(
        name.strip().casefold() for name in _validate_string_list(value, "a list of custom type names")
    ),
    "types": _validate_type_overrides,
    "format": lambda value: _validate_value(
        value == SETTINGS_FORMAT_VERSION, value, f"{SETTINGS_FORMAT_VERSION}, or upgrade brat-assist"
    ),
}
_ROOT_ONLY_KEYS = {"retrain_at", "public_url", "leads", "queue", "gazetteers", "encoder"}
