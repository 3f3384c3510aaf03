"""Merges the type names and brat configurations of several directories for one export."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from brat_assist.brat.conf import CONF_FILE_NAMES, TOOLS_CONF, VISUAL_CONF, ConfEntry, ConfFile
from brat_assist.brat.conf_requirements import add_required_entries, remove_log_option
from brat_assist.brat.schema_inference import convert_nesting_rules, extend_conf
from brat_assist.brat.schema_parser import parse_declarations
from brat_assist.standoff.conf_files import ANNOTATION_CONF, find_conf_file
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.files import read_utf8
from brat_assist.standoff.gold import DocumentFiles
from brat_assist.standoff.layers import CHAIN_TYPES, SPAN_TYPES
from brat_assist.standoff.type_names import TypeNames


def choose_type_names(documents: Sequence[DocumentFiles], root_names: TypeNames) -> TypeNames:
    """Choose one name for each built-in type: the one that `documents` agree on, or else the root's.

    No built-in type gets the name of a custom one.
    """
    used_types = {(files.settings.types, type) for files in documents for type in files.parsed.annotations.types}
    taken_names = {type for names, type in used_types if names.to_builtin_name(type) is None}
    chosen_names = {}
    for builtin in (*SPAN_TYPES, *CHAIN_TYPES):
        in_use = sorted({type for names, type in used_types if names.to_builtin_name(type) == builtin})
        preferred = in_use if len(in_use) == 1 else [root_names.to_configured_name(builtin), *in_use]
        candidates = itertools.chain(preferred, (f"Assist{builtin}{number or ''}" for number in itertools.count()))
        chosen_names[builtin] = next(name for name in candidates if name not in taken_names)
        taken_names.add(chosen_names[builtin])
    roles = {
        chosen_names[names.to_internal_name(type)]: declared
        for names, type in sorted(used_types, key=repr)
        if (declared := names.get_roles(type))
    }
    return replace(
        root_names,
        overrides=tuple(sorted((dict(root_names.overrides) | chosen_names).items())),
        chain_roles=tuple(roles.items()),
    )


def get_renaming(old_names: TypeNames, new_names: TypeNames) -> dict[str, str]:
    """Return the new name of each exported built-in type whose name changes."""
    return {
        old_names.to_configured_name(type): new_names.to_configured_name(type)
        for type in (*SPAN_TYPES, *CHAIN_TYPES)
        if old_names.to_configured_name(type) != new_names.to_configured_name(type)
    }


def build_configuration(
    directories: Mapping[Path, TypeNames], type_names: TypeNames, documents: Sequence[DocumentAnnotations]
) -> dict[str, ConfFile]:
    """Merge the `.conf` files that apply to `directories`, and extend them so that `documents` are valid."""
    files = {}
    for file_name in CONF_FILE_NAMES:
        paths = {
            path: old_names
            for directory, old_names in directories.items()
            if (path := find_conf_file(directory, file_name))
        }
        confs = [_read_renamed_conf(path, get_renaming(old_names, type_names)) for path, old_names in paths.items()]
        files[file_name], *others = confs or [add_required_entries(ConfFile(), file_name, type_names)]
        if file_name in (ANNOTATION_CONF, VISUAL_CONF):
            for other in others:
                files[file_name] = _add_missing_entries(files[file_name], other, file_name)
    return files | {
        ANNOTATION_CONF: extend_conf(convert_nesting_rules(files[ANNOTATION_CONF]), documents),
        TOOLS_CONF: remove_log_option(files[TOOLS_CONF]),
    }


def _read_renamed_conf(path: Path, renaming: Mapping[str, str]) -> ConfFile:
    text = read_utf8(path).removeprefix("\ufeff")
    return ConfFile(re.sub(r"[\w-]+", lambda word: renaming.get(word[0], word[0]), text))


def _add_missing_entries(conf: ConfFile, other: ConfFile, file_name: str) -> ConfFile:
    entries: Iterable[ConfEntry] = other.entries
    if file_name == ANNOTATION_CONF:
        sections = dict.fromkeys(entry.section for entry in other.entries)
        entries = (
            declaration.expanded_entry for section in sections for declaration in parse_declarations(other, section)
        )
    declared = {entry.name if file_name == ANNOTATION_CONF else (entry.section, entry.name) for entry in conf.entries}
    for entry in entries:
        if declared.isdisjoint((entry.name, (entry.section, entry.name))):
            conf = conf.add_entry(entry)
    return conf
