"""The effective configuration of one directory: its settings, and the types that brat declares there."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from brat_assist.brat.conf import ConfFile
from brat_assist.brat.conf_requirements import add_chain_roles, find_unusable_types
from brat_assist.brat.schema_parser import parse_schema
from brat_assist.collection.disk.signature import FileSignature, is_being_written
from brat_assist.collection.finished_directories import select_previously_finished
from brat_assist.settings import SETTINGS_FILE_NAME, Settings, list_settings_paths, merge_settings, read_settings_file
from brat_assist.standoff.conf_files import ANNOTATION_CONF, find_conf_file
from brat_assist.standoff.files import InvalidFileError, read_utf8
from brat_assist.standoff.layers import ALL_LAYERS, BUILTIN_TYPES, CONFIDENCE, Layer
from brat_assist.standoff.provenance import compute_digest


@dataclass(frozen=True)
class DirectoryConfig:
    _settings: Settings | InvalidFileError
    fingerprint: str  # changes whenever one of the configuration files does
    annotation_conf_path: Path | None = None
    # The value of `finished` in each directory from the root to this one whose settings have or once had the key.
    finished_by_directory: Mapping[Path, bool] = field(default_factory=dict)
    implicitly_finished: frozenset[Path] = frozenset()  # those directories that no longer have the key

    @property
    def error(self) -> InvalidFileError | None:
        """The error in a settings file of this directory or an ancestor, if any."""
        return self._settings if isinstance(self._settings, InvalidFileError) else None

    @property
    def settings(self) -> Settings:
        """The merged settings. Raises `error` if there is one, since defaults could allow what the file forbids."""
        if isinstance(self._settings, InvalidFileError):
            raise InvalidFileError(self._settings.path, self._settings.cause)
        return self._settings

    def describe_undeclared_types(self, layers: frozenset[Layer]) -> str | None:
        """Return a message that names the types which `layers` need and `annotation.conf` lacks, or None."""
        required_types = [CONFIDENCE, *(type for layer in ALL_LAYERS if layer in layers for type in layer.types)]
        if missing := [
            name for name in map(self.settings.types.to_configured_name, required_types) if name in self._unusable_types
        ]:
            return (
                f"{self.annotation_conf_path} does not declare {', '.join(missing)} as required. "
                "Run `setup` on the collection. If you use a name for something else, "
                f"rename the built-in type under [types] in {SETTINGS_FILE_NAME}"
            )
        return None

    @cached_property
    def _unusable_types(self) -> list[str]:
        if self.annotation_conf_path is None:
            return []
        # Not `read_conf`: types that a BOM hides from brat are unusable until `setup` removes it.
        conf = ConfFile(read_utf8(self.annotation_conf_path))
        return find_unusable_types(conf, self.settings.types, BUILTIN_TYPES)


def read_conf(path: Path | None) -> ConfFile:
    """Read a `.conf` file without its BOM, as `setup` writes it. Return an empty one if `path` is None.

    brat treats a BOM as part of the first line, and so ignores the section that this line starts.
    """
    return ConfFile(read_utf8(path).removeprefix("\ufeff") if path else "")


def load_directory_config(root: Path, directory: Path) -> DirectoryConfig:
    """Return the current configuration of `directory`. It is cached until one of its files changes."""
    conf_path = find_conf_file(directory, ANNOTATION_CONF)
    paths = list_settings_paths(root, directory)
    files = tuple((path, FileSignature.from_path(path)) for path in paths if not _is_missing(path))
    try:
        previously_finished = select_previously_finished(root, paths)
        return _read_config(
            root, files, previously_finished, conf_path, FileSignature.from_path(conf_path) if conf_path else None
        )
    except InvalidFileError as error:  # not cached, since it may be a transient I/O error
        return DirectoryConfig(error, compute_digest(ascii(error)), conf_path)


def _is_missing(path: Path) -> bool:
    """Return whether `path` does not exist. A dangling symlink or an inaccessible file is not missing."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


@lru_cache(maxsize=1024)
def _read_config(
    root: Path,
    files: tuple[tuple[Path, FileSignature | None], ...],
    previously_finished: tuple[Path, ...],
    conf_path: Path | None,
    conf_signature: FileSignature | None,
) -> DirectoryConfig:
    """Merge the settings `files`. The paths in `previously_finished` default to `finished = true`."""
    settings, finished_keys = Settings(), {}
    for path, signature in files:
        # An editor truncates a file before writing it, and an empty file would parse as valid.
        if signature and not signature.size and is_being_written(path):
            raise InvalidFileError(path, "it is being saved")
        values = read_settings_file(path, is_root=path.parent == root)
        settings = merge_settings(settings, values, path)
        if "finished" in values:
            finished_keys[path.parent] = values["finished"]
    effective = {path.parent: True for path in previously_finished} | finished_keys
    settings = replace(settings, finished=bool(effective) and effective[max(effective)])
    fingerprint = compute_digest(str([conf_signature, settings.finished, *(signature for _, signature in files)]))
    with suppress(InvalidFileError):  # reported when suggestions need the file
        if conf_path:
            declared = read_conf(conf_path)
            settings = replace(
                settings, types=add_chain_roles(declared, settings.types), schema=parse_schema(declared, settings.types)
            )
    return DirectoryConfig(settings, fingerprint, conf_path, effective, frozenset(effective.keys() - finished_keys))
