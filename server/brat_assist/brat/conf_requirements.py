"""Checks and adds the entries that suggestions require in a collection's `.conf` files."""

import itertools
import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from pathlib import Path

from brat_assist.brat.conf import ANNOTATION_SECTIONS, SHORTCUTS_CONF, TOOLS_CONF, ConfEntry, ConfFile
from brat_assist.brat.schema_parser import Declaration, parse_declarations, parse_schema
from brat_assist.shipped import BRAT_PLUGIN
from brat_assist.standoff.conf_files import ANNOTATION_CONF
from brat_assist.standoff.layers import (
    ALL_LAYERS,
    BUILTIN_TYPES,
    CHAIN_TYPES,
    CONFIDENCE,
    SPAN_TYPES,
    Layer,
    get_builtin_types,
)
from brat_assist.standoff.suggestions import Confidence
from brat_assist.standoff.type_names import TypeNames

_LOG_OPTION = "Annotation-log"
_ANY_OVERLAP_PATTERN = re.compile(r"<OVERLAP>\s+Arg1:(\S+),\s*Arg2:<ENTITY>,\s*<OVL-TYPE>:<ANY>")


def load_shipped_conf(file_name: str, type_names: TypeNames, layers: Set[Layer] = ALL_LAYERS) -> ConfFile:
    """Return the shipped `.conf` file `file_name` with configured type names, and only the types of `layers`."""
    conf = ConfFile((BRAT_PLUGIN / file_name).read_text(encoding="utf-8"))
    for entry in _list_default_entries() if file_name == ANNOTATION_CONF else ():
        if not conf.find_entry(entry.section, entry.name):
            conf = conf.add_entry(entry)
    text = conf.text
    for type in sorted(get_builtin_types(ALL_LAYERS - layers)):
        text = re.sub(rf"\|{type}\b|\b{type}\|", "", text)  # as one of several allowed types
        text = re.sub(rf"(?m)^.*\b{type}\b.*\n", "", text)
    type_pattern = rf"\b(?:{'|'.join(BUILTIN_TYPES)})\b"
    return ConfFile(re.sub(type_pattern, lambda match: type_names.to_configured_name(match[0]), text))


def _list_default_entries() -> Iterator[ConfEntry]:
    """Yield a default declaration for each built-in span and chain type."""
    for type in SPAN_TYPES:
        yield ConfEntry("entities", type)
    for type in CHAIN_TYPES:
        yield ConfEntry("relations", f"{type}\tArg1:<ENTITY>, Arg2:<ENTITY>, <REL-TYPE>:symmetric-transitive")


def add_required_entries(
    conf: ConfFile, file_name: str, type_names: TypeNames, layers: Set[Layer] = ALL_LAYERS
) -> ConfFile:
    """Add to `conf` the entries for `layers` that it lacks. Only the sentence splitter is ever overridden."""
    required = load_shipped_conf(file_name, type_names, layers)
    for entry in required.entries:
        if file_name == TOOLS_CONF:
            existing = conf.find_entry(entry.section, entry.name)
            if not existing or existing.line.split() != entry.line.split():
                conf = conf.upsert_entry(entry)
        elif not _has_entry(conf, file_name, entry):
            conf = conf.add_entry(entry)
    if file_name != ANNOTATION_CONF:
        return conf
    for section in ANNOTATION_SECTIONS:
        conf = conf.ensure_section(section)
    return _allow_confidence_on_all_types(_allow_chain_relations(conf, required, type_names), type_names)


def _allow_chain_relations(conf: ConfFile, required: ConfFile, type_names: TypeNames) -> ConfFile:
    """Add a declaration for each chain type whose entries in `conf` do not allow the built-in span types."""
    relation_types = parse_schema(conf, type_names).relation_types
    for required_type in parse_schema(required, type_names).relation_types:
        existing = [type for type in relation_types if type.name == required_type.name]
        span_types = sorted(required_type.source.types or ())
        pairs = itertools.product(span_types, repeat=2)
        if existing and not all(any(type.accepts_types(*pair) for type in existing) for pair in pairs):
            name = type_names.to_configured_name(required_type.name)
            targets = "|".join(map(type_names.to_configured_name, span_types))
            line = f"{name}\t{existing[0].source.name}:{targets}, {existing[0].target.name}:{targets}"
            if existing[0].is_equivalence:
                line += ", <REL-TYPE>:symmetric-transitive"
            conf = conf.add_entry(ConfEntry("relations", line))
    return conf


def _allow_confidence_on_all_types(conf: ConfFile, type_names: TypeNames) -> ConfFile:
    """Allow a confidence on custom types, since brat would otherwise flag each such suggestion as an error."""
    entry = conf.find_entry("attributes", type_names.to_configured_name(CONFIDENCE))
    if (
        not entry
        or not parse_schema(conf, type_names).custom_types
        or find_unusable_types(conf, type_names, [CONFIDENCE])
    ):
        return conf
    return conf.upsert_entry(replace(entry, line=re.sub(r"\bArg:[^\s,]+", "Arg:<ANY>", entry.line)))


def find_unusable_types(conf: ConfFile, type_names: TypeNames, types: Iterable[str]) -> list[str]:
    """Return the configured names of the built-in `types` that `conf` lacks or declares incompatibly."""
    sections = {entry.name: entry.section for entry in load_shipped_conf(ANNOTATION_CONF, type_names).entries}

    def is_usable(type: str) -> bool:
        name = type_names.to_configured_name(type)
        if type in CHAIN_TYPES:
            relation = _find_relation(conf, name)
            return relation is not None and (relation.is_equivalence or len(relation.roles) == 2)
        entry = conf.find_entry(sections[name], name)
        if type == CONFIDENCE:
            # brat draws an undeclared attribute, but flags a value that its declaration lacks as an error.
            return entry is None or set(Confidence) <= set(re.findall(r"[\w-]+", entry.line))
        return entry is not None

    return [type_names.to_configured_name(type) for type in types if not is_usable(type)]


def add_chain_roles(conf: ConfFile, type_names: TypeNames) -> TypeNames:
    """Return `type_names` with the two roles of each chain type that `conf` declares as a binary relation."""
    chain_roles = []
    for name in map(type_names.to_configured_name, CHAIN_TYPES):
        relation = _find_relation(conf, name)
        if relation and not relation.is_equivalence and len(relation.roles) == 2:
            source_role, target_role = relation.role_names
            chain_roles.append((name, (source_role, target_role)))
    return replace(type_names, chain_roles=tuple(chain_roles))


def _find_relation(conf: ConfFile, name: str) -> Declaration | None:
    relations = parse_declarations(conf, "relations")
    return next((relation for relation in relations if relation.entry.name == name), None)


def resolve_name_conflicts(conf: ConfFile, type_names: TypeNames) -> TypeNames:
    """Return `type_names` with a new name for each built-in type whose name `conf` uses for something else."""

    def has_conflict(type: str, candidate_names: TypeNames) -> bool:
        sections = {entry.section for entry in conf.entries if entry.name == candidate_names.to_configured_name(type)}
        if type in CHAIN_TYPES and "relations" in sections:
            return False  # an existing relation of that name is taken to mark the same chains
        if type == CONFIDENCE and sections - {"attributes"}:
            return True
        return bool(sections and find_unusable_types(conf, candidate_names, [type]))

    for type in (type for type in BUILTIN_TYPES if has_conflict(type, type_names)):
        names = (f"Assist{type}{number if number > 1 else ''}" for number in itertools.count(1))
        candidates = (
            type_names.with_override(type, name) for name in names if type_names.to_builtin_name(name) is None
        )
        type_names = next(candidate for candidate in candidates if not has_conflict(type, candidate))
    return type_names


def rename_builtin_types(conf: ConfFile, old_names: TypeNames, new_names: TypeNames) -> ConfFile:
    """Update the unmodified shipped entries in `conf` that refer to a type whose name differs in `new_names`."""
    for old_entry, new_entry in zip(
        load_shipped_conf(ANNOTATION_CONF, old_names).entries,
        load_shipped_conf(ANNOTATION_CONF, new_names).entries,
        strict=True,
    ):
        if (
            old_entry != new_entry
            and old_entry.name == new_entry.name
            and conf.find_entry(old_entry.section, old_entry.name) == old_entry
        ):
            conf = conf.upsert_entry(new_entry)
    return conf


def find_types_without_shortcut(shortcuts: ConfFile, type_names: TypeNames, layers: frozenset[Layer]) -> list[str]:
    """Return the built-in types of `layers` that have no key in `shortcuts`, as when a custom type uses theirs."""
    types_with_shortcut = {entry.line.split()[-1] for entry in shortcuts.entries}
    return [
        type
        for entry in load_shipped_conf(SHORTCUTS_CONF, type_names, layers).entries
        if (type := entry.line.split()[-1]) not in types_with_shortcut
    ]


def get_log_path(conf: ConfFile) -> Path | None:
    entry = conf.find_entry("options", _LOG_OPTION)
    match = re.search(r"logfile:([^\s,]+)", entry.line) if entry else None
    return Path(match[1]) if match and match[1] != "<NONE>" else None


def is_valid_log_path(path: Path) -> bool:
    """Return whether `tools.conf` can name `path`. It has no quoting, and one bad character invalidates it."""
    return str(path).isprintable() and not re.search(r"[\s,|<>]", str(path))


def set_log_path(conf: ConfFile, path: Path) -> ConfFile:
    return conf.upsert_entry(
        ConfEntry("options", f"{_LOG_OPTION}\tlogfile:{path if is_valid_log_path(path) else '<NONE>'}")
    )


def remove_log_option(conf: ConfFile) -> ConfFile:
    return ConfFile(
        "".join(line for line in conf.text.splitlines(keepends=True) if not line.lstrip().startswith(_LOG_OPTION))
    )


def _allows_any_overlap(existing: ConfEntry, required: ConfEntry) -> bool:
    """Return whether `existing` lets all types of the `required` entry overlap any entity."""
    existing_match, required_match = (_ANY_OVERLAP_PATTERN.fullmatch(entry.line) for entry in (existing, required))
    if not existing_match or not required_match:
        return False
    return existing_match[1] == "<ENTITY>" or set(existing_match[1].split("|")) >= set(required_match[1].split("|"))


def _has_entry(conf: ConfFile, file_name: str, entry: ConfEntry) -> bool:
    if file_name == SHORTCUTS_CONF:
        key, type = entry.line.split()
        return any(other.name.upper() == key or other.line.split()[-1] == type for other in conf.entries)
    if entry.name == "<OVERLAP>":
        return any(_allows_any_overlap(other, entry) for other in conf.entries)
    if file_name == ANNOTATION_CONF:
        return any(other.name == entry.name for other in conf.entries)
    return conf.find_entry(entry.section, entry.name) is not None
