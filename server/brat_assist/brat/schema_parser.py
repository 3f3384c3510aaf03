"""Parses `annotation.conf` into an `AnnotationSchema`, following brat's `projectconfig.py`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from brat_assist.brat.conf import ConfEntry, ConfFile
from brat_assist.standoff.schema import (
    AnnotationSchema,
    AttributeType,
    OverlapKind,
    OverlapRule,
    RelationType,
    Role,
    SpanType,
)
from brat_assist.standoff.type_names import TypeNames

OVERLAP_ENTRY_NAMES = ("<OVERLAP>", "ENTITY-NESTING")  # the second is brat's earlier name for containment
_MACRO_PATTERN = re.compile(r"(<[\w-]+>)=\s*(.*)")
_ROLE_PATTERN = re.compile(r"(.+?)(?:([?*+])|\{(\d{1,9})(?:-(\d{1,9}))?\})?")
_CARDINALITY_BY_QUANTIFIER = {None: (1, 1), "?": (0, 1), "*": (0, None), "+": (1, None)}
_MAX_ENTRY_LENGTH = 1_000_000  # in characters. Nested macros can grow exponentially


@dataclass(frozen=True)
class Declaration:
    """An entry of `annotation.conf`, with its macros and `<INHERIT>` expanded."""

    entry: ConfEntry
    arguments: tuple[tuple[str, str], ...]  # the two sides of each `key:value`

    @property
    def roles(self) -> list[tuple[str, str]]:
        """The arguments other than options such as `<REL-TYPE>`."""
        return [(key, value) for key, value in self.arguments if not key.startswith("<")]

    @property
    def role_names(self) -> list[str]:
        """The names of `roles`, without quantifiers."""
        return [re.split(r"[?*+{]", key)[0] for key, _ in self.roles]

    @property
    def expanded_entry(self) -> ConfEntry:
        """An equivalent entry that depends on no other line."""
        arguments = ", ".join(f"{key}:{value}" for key, value in self.arguments)
        return ConfEntry(self.entry.section, f"{self.entry.line.split()[0]}\t{arguments}".rstrip())

    @property
    def is_equivalence(self) -> bool:
        """Whether brat stores this relation as sets, which it does for one named Equiv in any case."""
        return self.entry.name == "Equiv" or {"symmetric", "transitive"} <= self.properties

    @property
    def properties(self) -> set[str]:
        return set(dict(self.arguments).get("<REL-TYPE>", "").split("-"))


def parse_declarations(conf: ConfFile, section: str) -> list[Declaration]:
    macros: dict[str, str] = {}
    arguments_by_depth: dict[int, list[str]] = {}
    declarations = []
    for entry in (entry for entry in conf.entries if entry.section == section):
        line = re.sub(r"<[\w-]+>(?!=)", lambda name: macros.get(name[0], name[0]), entry.line)
        line = line[:_MAX_ENTRY_LENGTH]
        if macro := _MACRO_PATTERN.fullmatch(line.strip()):
            macros[macro[1]] = macro[2]
        elif line.strip().strip("-"):
            depth = len(line) - len(line.lstrip())
            arguments = []
            for argument in map(str.strip, "".join(line.split(maxsplit=1)[1:]).split(",")):
                arguments += arguments_by_depth.get(depth - 1, []) if argument == "<INHERIT>" else [argument]
            arguments_by_depth[depth] = list(dict.fromkeys(arguments))
            pairs = (argument.partition(":") for argument in arguments_by_depth[depth])
            declarations.append(Declaration(entry, tuple((key, value) for key, _, value in pairs if key and value)))
    return declarations


def parse_schema(conf: ConfFile, type_names: TypeNames) -> AnnotationSchema:
    return _SchemaParser(conf, type_names).parse()


class _SchemaParser:
    def __init__(self, conf: ConfFile, type_names: TypeNames) -> None:
        self._to_internal_name = type_names.to_internal_name
        self._entities, self._events, self._relations, self._attributes = (
            parse_declarations(conf, section) for section in ("entities", "events", "relations", "attributes")
        )
        wildcards = {"<ENTITY>": self._entities, "<EVENT>": self._events, "<RELATION>": self._relations}
        self._wildcards = {name: frozenset(map(self._get_name, group)) for name, group in wildcards.items()}

    def parse(self) -> AnnotationSchema:
        return AnnotationSchema(
            is_configured=True,
            span_types=tuple(map(self._parse_span_type, self._entities + self._events)),
            relation_types=tuple(self._parse_relation_types()),
            attribute_types=tuple(map(self._parse_attribute_type, self._attributes)),
            overlap_rules=tuple(self._parse_overlap_rules()),
        )

    def _parse_span_type(self, declaration: Declaration) -> SpanType:
        return SpanType(
            self._get_name(declaration),
            is_event=declaration.entry.section == "events",
            is_abstract=declaration.entry.line.lstrip().startswith("!"),
            roles=tuple(self._parse_role(*role) for role in declaration.roles),
        )

    def _parse_relation_types(self) -> Iterator[RelationType]:
        for declaration in self._relations:
            if declaration.entry.name not in OVERLAP_ENTRY_NAMES and len(declaration.roles) == 2:
                source, target = (self._parse_role(*role) for role in declaration.roles)
                yield RelationType(
                    self._get_name(declaration),
                    source,
                    target,
                    declaration.is_equivalence,
                    "symmetric" in declaration.properties,
                )

    def _parse_attribute_type(self, declaration: Declaration) -> AttributeType:
        arguments = dict(declaration.arguments)
        values = tuple(filter(None, arguments.get("Value", "").split("|")))
        return AttributeType(self._get_name(declaration), self._parse_role("Arg", arguments.get("Arg", "")), values)

    def _parse_overlap_rules(self) -> Iterator[OverlapRule]:
        for declaration in self._relations:
            if declaration.entry.name in OVERLAP_ENTRY_NAMES and len(declaration.roles) == 2:
                kinds = dict(declaration.arguments).get("<OVL-TYPE>", OverlapKind.CONTAIN).split("|")
                # As brat checks it, the first argument is the inner span.
                inner, outer = (
                    frozenset(filter(self._parse_role(*role).accepts_type, self._wildcards["<ENTITY>"]))
                    for role in declaration.roles
                )
                yield from (
                    OverlapRule(outer, inner, kind) for kind in OverlapKind if kind in kinds or "<ANY>" in kinds
                )
                if "<ANY>" in kinds:
                    yield OverlapRule(inner, outer, OverlapKind.CONTAIN)

    def _parse_role(self, key: str, value: str) -> Role:
        match = _ROLE_PATTERN.fullmatch(key)
        assert match
        name, quantifier, minimum, maximum = match.groups()
        min_count, max_count = (
            (int(minimum), int(maximum or minimum)) if minimum else _CARDINALITY_BY_QUANTIFIER[quantifier]
        )
        listed_types = value.split("|")
        types = frozenset[str]().union(
            *(self._wildcards.get(type, [self._to_internal_name(type)]) for type in listed_types)
        )
        return Role(name, None if "<ANY>" in listed_types else types, min_count, max_count)

    def _get_name(self, declaration: Declaration) -> str:
        return self._to_internal_name(declaration.entry.name)
