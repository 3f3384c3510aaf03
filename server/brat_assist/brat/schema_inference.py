"""Declares in `annotation.conf` the types that existing annotations use."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from brat_assist.brat.conf import ANNOTATION_SECTIONS, ConfEntry, ConfFile
from brat_assist.brat.schema_parser import OVERLAP_ENTRY_NAMES, parse_schema
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.schema import VALUE_SEPARATOR, AnnotationSchema
from brat_assist.standoff.type_names import TypeNames
from brat_assist.standoff.validation import find_violations, get_base_role

_EQUIVALENCE_ARGUMENTS = "Arg1:<ANY>, Arg2:<ANY>, <REL-TYPE>:symmetric-transitive"


def infer_conf_entries(
    documents: Iterable[DocumentAnnotations], schema: AnnotationSchema = AnnotationSchema()
) -> list[ConfEntry]:
    """Return an entry for each type that `documents` use, which allows arguments of any type.

    An entry also allows the roles and values that `schema` declares for its type.
    """
    span_types, relations = set[str](), set[tuple[str, str]]()
    used_roles, used_values = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for annotations in documents:
        span_types.update(span.type for span in annotations.spans)
        relation_types = {relation.type for relation in annotations.relations}
        for relation in annotations.relations:
            relations.add((relation.type, "{}:<ANY>, {}:<ANY>".format(*relation.roles)))
        relations.update(
            (chain.type, _EQUIVALENCE_ARGUMENTS) for chain in annotations.chains if chain.type not in relation_types
        )
        for event in annotations.events:
            used_roles.setdefault(event.type, set())
        for argument in annotations.arguments:
            used_roles[argument.event.type].add(get_base_role(argument.type))
        for attribute in annotations.attributes:
            used_values[attribute.type].update([attribute.value] if attribute.value else [])

    declared_roles = {type.name: {get_base_role(role.name) for role in type.roles} for type in schema.span_types}
    declared_values = {type.name: type.values for type in schema.attribute_types}
    roles = {type: sorted(names.union(declared_roles.get(type, ()))) for type, names in used_roles.items()}
    values = {
        type: sorted(filterfalse(VALUE_SEPARATOR.search, names.union(declared_values.get(type, ()))))
        for type, names in used_values.items()
    }
    sections = (
        [(type, "") for type in span_types - roles.keys()],
        relations,
        [(type, ", ".join(f"{role}*:<ANY>" for role in names)) for type, names in roles.items()],
        [(type, f"Arg:<ANY>, Value:{'|'.join(names)}" if names else "Arg:<ANY>") for type, names in values.items()],
    )
    return [
        ConfEntry(section, f"{type}\t{arguments}".rstrip())
        for section, declarations in zip(ANNOTATION_SECTIONS, sections, strict=True)
        for type, arguments in sorted(declarations)
    ]


def extend_conf(conf: ConfFile, documents: Sequence[DocumentAnnotations], *, relax_existing: bool = True) -> ConfFile:
    """Extend and relax `conf` until brat's validation accepts `documents`. Entries that suffice stay as they are.

    Without `relax_existing`, the types that `conf` declares keep their arguments and values.
    """
    type_names = TypeNames()
    frozen_types = set() if relax_existing else {entry.name for entry in conf.entries}
    for section in ANNOTATION_SECTIONS:
        conf = conf.ensure_section(section)
    # The first pass declares the span types, which wildcards such as <ENTITY> then cover.
    for sections in (("entities", "events"), ANNOTATION_SECTIONS):
        schema = parse_schema(conf, type_names)
        violated_types = {
            violation.type
            for annotations in documents
            for violation in find_violations(annotations, schema, type_names)
        }
        violated_types.update(_find_incomplete_event_types(documents, schema))
        if not violated_types:
            break
        for entry in infer_conf_entries(documents, schema):
            if entry.name in violated_types - frozen_types and entry.section in sections:
                conf = _declare_type(conf, entry)
    if types := "|".join(sorted(set(_find_overlapping_types(documents, parse_schema(conf, type_names))))):
        rule = ConfEntry("relations", f"<OVERLAP>\tArg1:{types}, Arg2:{types}, <OVL-TYPE>:<ANY>")
        conf = convert_nesting_rules(conf.add_entry(rule))
    return conf


def convert_nesting_rules(conf: ConfFile) -> ConfFile:
    """Rewrite each `ENTITY-NESTING` as an `<OVERLAP>` if `conf` has both, since brat warns of the mixture."""
    overlap, nesting = OVERLAP_ENTRY_NAMES
    while conf.find_entry("relations", overlap) and (entry := conf.find_entry("relations", nesting)):
        line = entry.line.strip().replace(nesting, overlap, 1).rstrip(",")
        conf = conf.replace_entry(entry, f"{line}, <OVL-TYPE>:contain")
    return conf


def _declare_type(conf: ConfFile, entry: ConfEntry) -> ConfFile:
    if entry.section == "relations":  # a relation type can have several entries
        return conf.add_entry(entry)
    if entry.section == "events" and (entity := conf.find_entry("entities", entry.name)):
        # The entry may be the parent of others, so it stays, under a name that is free and cannot be chosen.
        conf = conf.replace_entry(entity, f"!{entry.name}_entity")
    existing = conf.find_entry(entry.section, entry.name)
    return conf.replace_entry(existing, entry.line) if existing else conf.add_entry(entry)


def _find_incomplete_event_types(documents: Sequence[DocumentAnnotations], schema: AnnotationSchema) -> Iterator[str]:
    required = {type.name: [role for role in type.roles if role.min_count] for type in schema.span_types}
    for annotations in documents:
        counts = Counter((argument.event, get_base_role(argument.type)) for argument in annotations.arguments)
        for event in annotations.events:
            if any(counts[event, role.name] < role.min_count for role in required.get(event.type, [])):
                yield event.type


def _find_overlapping_types(documents: Sequence[DocumentAnnotations], schema: AnnotationSchema) -> Iterator[str]:
    """Yield the types of the entities whose overlap `schema` does not allow."""
    entity_types = {type.name for type in schema.span_types if not type.is_event}
    for annotations in documents:
        open_spans: list[Span] = []
        for span in (span for span in annotations.spans if span.type in entity_types):
            open_spans = [other for other in open_spans if other.end > span.start]
            for other in open_spans:
                if not schema.allows_overlap(span, other):
                    yield from (span.type, other.type)
            open_spans.append(span)
