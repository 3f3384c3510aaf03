"""Creates and updates a collection's `.conf` files. Existing files change only on request, with a backup."""

import difflib
import logging
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brat_assist.atomic import write_atomically
from brat_assist.brat import conf_requirements
from brat_assist.brat.conf import CONF_FILE_NAMES, SHORTCUTS_CONF, TOOLS_CONF, ConfFile
from brat_assist.brat.schema_inference import extend_conf, infer_conf_entries
from brat_assist.collection.configuration.name_conflicts import plan_renaming
from brat_assist.collection.directory_config import read_conf
from brat_assist.collection.disk.permissions import create_shared_file
from brat_assist.collection.folder import Collection
from brat_assist.file_status import exists
from brat_assist.standoff import layers
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.conf_files import ANNOTATION_CONF, find_conf_file
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.files import InvalidFileError, read_utf8, walk_directory
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.parsing import read_annotations

log = logging.getLogger(__name__)

_TYPE_NAME_PATTERNS = {
    layers.PATENT_CITATION: ("entities", r"pat(ent)?[-_]?(cit\w*|ref\w*|n(o|umber))?"),
    layers.CITATION: ("entities", r"cit(e|ation)?s?|ref(erence)?s?|bibl\w*|npl\w*"),
    layers.MENTION: ("entities", r"mentions?|markables?"),
    layers.COREFERENCE: ("relations", r"coref\w*"),
    layers.SAME_WORK: ("relations", r"same[-_]?work"),
}


@dataclass(frozen=True)
class FileChange:
    path: Path
    old_text: str | None
    new_text: str

    @property
    def diff(self) -> str:
        old, new = (self.old_text or "").splitlines(), self.new_text.splitlines()
        old_label = "/dev/null" if self.old_text is None else str(self.path)
        return "\n".join(difflib.unified_diff(old, new, old_label, str(self.path), lineterm="", n=1))


def needed_changes(collection: Collection) -> list[FileChange]:
    """Return the changes that `setup` would make. A `.conf` file above the collection is copied into its root."""
    renaming = plan_renaming(collection, _list_text_directories(collection))
    changes: dict[Path, FileChange] = {}
    seen = set()
    for directory in _list_writable_directories(collection):
        settings = collection.get_directory_config(directory).settings
        types, enabled_layers = renaming.names_by_directory[directory], settings.layers
        for name in CONF_FILE_NAMES:
            source = find_conf_file(directory, name)
            path = source if source and source.is_relative_to(collection.root) else collection.root / name
            if (path, types, enabled_layers) in seen:
                continue
            seen.add((path, types, enabled_layers))
            old_text = read_utf8(source) if source else None
            if path in changes:
                conf = ConfFile(changes[path].new_text)
            elif source:
                conf = read_conf(source)
            else:
                conf = _build_initial_conf(collection, name, enabled_layers)
            if name == ANNOTATION_CONF:
                conf = conf_requirements.rename_builtin_types(conf, settings.types, types)
                conf = _declare_gold_types(collection, conf) if path.parent == collection.root else conf
            conf = conf_requirements.add_required_entries(conf, name, types, enabled_layers)
            if name == TOOLS_CONF and (
                conf_requirements.get_log_path(conf) is None or _has_stale_log_path(collection, conf)
            ):
                conf = conf_requirements.set_log_path(conf, collection.brat_log_path)
            if conf.text != old_text:
                changes[path] = FileChange(path, old_text if path == source else None, conf.text)
    # Settings come last, so that a watcher never uses a type name that brat does not know yet.
    for path, text in renaming.settings_texts.items():
        changes[path] = FileChange(path, read_utf8(path) if exists(path) else None, text)
    return list(changes.values())


def apply(collection: Collection, change: FileChange) -> Path | None:
    """Write `change`, and return the path of the backup, or None if it has no `old_text`."""
    path = change.path
    backup = None
    if change.old_text is not None:
        backup = path.with_name(f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.backup")
        shutil.copy2(path, backup)
    if path.name == TOOLS_CONF:
        _create_log(collection)
    with write_atomically(path) as temporary_path:
        create_shared_file(temporary_path, change.new_text.encode(), path.parent)
    return backup


def ensure_configuration(collection: Collection) -> None:
    """Write the default `.conf` files if the collection has none, and update brat's log path after a move."""
    if collection.settings.finished or collection.read_only:
        return
    root = collection.root
    with collection.acquire_lock("configuration"):
        if not find_conf_file(root, ANNOTATION_CONF) and any(
            not find_conf_file(directory, ANNOTATION_CONF) for directory in _list_writable_directories(collection)
        ):
            _write_initial_configuration(collection)
        with suppress(InvalidFileError):
            tools_path = root / TOOLS_CONF
            tools_conf = ConfFile(read_utf8(tools_path))
            if _has_stale_log_path(collection, tools_conf):
                tools_conf = conf_requirements.set_log_path(tools_conf, collection.brat_log_path)
                apply(collection, FileChange(tools_path, None, tools_conf.text))
                log.info("The collection has moved, so the log path in %s was updated.", tools_path)
            elif conf_requirements.get_log_path(tools_conf) == collection.brat_log_path:
                _create_log(collection)


def declare_types(
    collection: Collection,
    directories: Iterable[Path],
    documents: list[DocumentAnnotations],
    *,
    relax_constraints: bool,
) -> list[str]:
    """Extend the `annotation.conf` of `directories` to allow `documents`. Return a notice per changed file."""
    notices = []
    with collection.acquire_lock("configuration"):
        conf_paths = {find_conf_file(directory, ANNOTATION_CONF) for directory in directories}
        for source in conf_paths if documents else ():
            if source is None:
                _write_initial_configuration(collection)
            is_inside = source and source.is_relative_to(collection.root)
            path = source if source and is_inside else collection.root / ANNOTATION_CONF
            old_text, conf = read_utf8(source or path), read_conf(source or path)
            extended = extend_conf(conf, documents, relax_existing=relax_constraints)
            if changed_names := {entry.name: None for entry in extended.entries if entry not in conf.entries}:
                apply(collection, FileChange(path, None if source and not is_inside else old_text, extended.text))
                notices.append(f"{path} has new entries for {', '.join(changed_names)}.")
    return notices


def _write_initial_configuration(collection: Collection) -> None:
    # annotation.conf comes last, so that the next run completes an interrupted one.
    for name in reversed(CONF_FILE_NAMES):
        if not find_conf_file(collection.root, name):
            conf = _build_initial_conf(collection, name)
            apply(collection, FileChange(collection.root / name, None, conf.text))
    log.info("Wrote brat's configuration to %s", collection.root)


def list_types_without_shortcut(collection: Collection) -> list[str]:
    """Return the built-in types for which `setup` finds no free keyboard shortcut."""
    path = find_conf_file(collection.root, SHORTCUTS_CONF)
    names, enabled_layers = collection.settings.types, collection.settings.layers
    conf = conf_requirements.add_required_entries(read_conf(path), SHORTCUTS_CONF, names, enabled_layers)
    return conf_requirements.find_types_without_shortcut(conf, names, enabled_layers)


def propose_type_names(collection: Collection) -> dict[str, str]:
    """Return the declared types that look like a built-in type under another name, by built-in name."""
    proposals = {}
    for directory in _list_writable_directories(collection):
        config = collection.get_directory_config(directory)
        conf = (
            read_conf(config.annotation_conf_path)
            if config.annotation_conf_path
            else _build_initial_conf(collection, ANNOTATION_CONF)
        )
        for builtin_name, (section, pattern) in _TYPE_NAME_PATTERNS.items():
            if config.settings.types.to_configured_name(builtin_name) != builtin_name:
                continue
            for name in (entry.name for entry in conf.entries if entry.section == section):
                if name != builtin_name and re.fullmatch(pattern, name, re.I):
                    proposals[builtin_name] = name
    return proposals


def _list_text_directories(collection: Collection) -> list[Path]:
    """Return the directories that contain texts, except those with invalid settings.

    Without one that is unfinished, the root is included, since that is where new documents will arrive.
    """
    directories = [
        directory
        for directory, names in walk_directory(collection.root)
        if any(name.endswith(".txt") for name in names)
    ]
    configs = {directory: collection.get_directory_config(directory) for directory in directories}
    if all(not config.error and config.settings.finished for config in configs.values()):
        configs[collection.root] = collection.get_directory_config(collection.root)
    return [directory for directory, config in configs.items() if not config.error]


def _list_writable_directories(collection: Collection) -> list[Path]:
    """Return the text directories that are not finished gold."""
    return [
        directory
        for directory in _list_text_directories(collection)
        if not collection.get_directory_config(directory).settings.finished
    ]


def _build_initial_conf(
    collection: Collection, file_name: str, enabled_layers: Set[Layer] = layers.ALL_LAYERS
) -> ConfFile:
    """Return the shipped `file_name`, with the collection's log path and the types that its `.ann` files use."""
    conf = conf_requirements.load_shipped_conf(file_name, collection.settings.types, enabled_layers)
    if file_name == TOOLS_CONF:
        return conf_requirements.set_log_path(conf, collection.brat_log_path)
    if file_name == ANNOTATION_CONF:
        declared = {entry.name for entry in conf.entries}
        directories = (
            directory
            for directory, _ in walk_directory(collection.root)
            if not find_conf_file(directory, ANNOTATION_CONF)
        )
        for entry in infer_conf_entries(_read_annotations(collection, directories)):
            if entry.name not in declared:
                conf = conf.add_entry(entry)
            elif conf_requirements.add_chain_roles(ConfFile().add_entry(entry), collection.settings.types).chain_roles:
                # The collection stores its chains as directed relations, so keep that representation.
                conf = conf.upsert_entry(entry)
        conf = _declare_gold_types(collection, conf)
    return conf


def _declare_gold_types(collection: Collection, conf: ConfFile) -> ConfFile:
    """Add the custom types of finished directories to `conf`, since only declared types are suggested."""
    configs = {path: collection.get_directory_config(path) for path in _list_text_directories(collection)}
    unfinished = [config for config in configs.values() if not config.settings.finished]
    if not any(Layer.ENTITIES in config.settings.layers for config in unfinished):
        return conf
    # Gold that shares a subdirectory's annotation.conf with unfinished documents applies only to those.
    local_conf_paths = {config.annotation_conf_path for config in unfinished}
    local_conf_paths -= {None, find_conf_file(collection.root, ANNOTATION_CONF)}
    for directory, config in configs.items():
        settings = config.settings
        if not settings.finished or config.annotation_conf_path in local_conf_paths:
            continue
        for entry in infer_conf_entries(_read_annotations(collection, [directory])):
            is_declared = any(entry.name == other.name for other in conf.entries)
            is_new = not is_declared and not settings.types.to_builtin_name(entry.name)
            if is_new and entry.section in ("entities", "events") and settings.is_type_enabled(entry.name):
                conf = conf.add_entry(entry)
    return conf


def _read_annotations(collection: Collection, directories: Iterable[Path]) -> Iterator[DocumentAnnotations]:
    for path in (path for directory in directories for path in sorted(directory.glob("[!.]*.ann"))):
        with suppress(InvalidFileError):
            yield read_annotations(
                AnnFile.parse(read_utf8(path)), collection.get_directory_config(path.parent).settings.types
            )


def _has_stale_log_path(collection: Collection, tools_conf: ConfFile) -> bool:
    """Return whether `tools_conf` names another collection's log. A move or copy keeps the absolute path."""
    path, expected = conf_requirements.get_log_path(tools_conf), collection.brat_log_path
    return path is not None and path != expected and path.parts[-2:] == expected.parts[-2:]


def _create_log(collection: Collection) -> None:
    with suppress(FileExistsError):
        create_shared_file(collection.brat_log_path, b"", collection.root)
