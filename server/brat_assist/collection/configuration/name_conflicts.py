"""Renames built-in types whose names a collection's `annotation.conf` uses for something else."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from brat_assist.brat.conf_requirements import resolve_name_conflicts
from brat_assist.collection.directory_config import read_conf
from brat_assist.collection.folder import Collection
from brat_assist.file_status import exists
from brat_assist.settings import list_settings_paths
from brat_assist.standoff.files import read_utf8
from brat_assist.standoff.layers import BUILTIN_TYPES
from brat_assist.standoff.type_names import TypeNames


@dataclass(frozen=True)
class TypeRenamingPlan:
    names_by_directory: dict[Path, TypeNames]  # after the renaming
    settings_texts: dict[Path, str]  # the new text of each settings file that must change


def plan_renaming(collection: Collection, directories: Iterable[Path]) -> TypeRenamingPlan:
    """Choose new names for the built-in types that conflict in `directories`.

    A new name goes into the settings beside the conflicting `annotation.conf`. A directory with its own
    `annotation.conf` keeps its current names.
    """

    def get_conf_directory(directory: Path) -> Path:
        conf = collection.get_directory_config(directory).annotation_conf_path
        return conf.parent if conf and conf.is_relative_to(collection.root) else collection.root

    names = {}
    edits: defaultdict[Path, dict[str, str]] = defaultdict(dict)
    for directory in sorted(directories, key=lambda directory: len(get_conf_directory(directory).parts)):
        config = collection.get_directory_config(directory)
        paths = list_settings_paths(collection.root, directory)
        old_names = config.settings.types
        new_names = resolve_name_conflicts(read_conf(config.annotation_conf_path), old_names)
        names[directory] = new_names
        tables = {path: _read_type_names(path) | edits.get(path, {}) for path in paths}
        for type in BUILTIN_TYPES:
            new_name = new_names.to_configured_name(type)
            # Finished gold gets no suggestions, so a conflict there is harmless.
            if config.settings.finished and new_name != old_names.to_configured_name(type):
                continue
            defining_paths = [path for path in paths if type in tables[path]]
            if new_name != (tables[defining_paths[-1]][type] if defining_paths else type):
                path_beside_conf = list_settings_paths(collection.root, get_conf_directory(directory))[-1]
                edits[max([path_beside_conf, *defining_paths], key=paths.index)][type] = new_name
    return TypeRenamingPlan(names, {path: _format_settings_with_types(path, types) for path, types in edits.items()})


def _read_toml(path: Path) -> tomlkit.TOMLDocument:
    return tomlkit.parse(read_utf8(path).removeprefix("\ufeff") if exists(path) else "")


def _read_type_names(path: Path) -> dict[str, str]:
    return dict(_read_toml(path).unwrap().get("types", {}))


def _format_settings_with_types(path: Path, types: dict[str, str]) -> str:
    """Return the text of the settings file `path` with `types` added under [types]. Comments are preserved."""
    document = _read_toml(path)
    document.setdefault("types", tomlkit.table())
    document.get("types", {}).update(types)
    return document.as_string()
