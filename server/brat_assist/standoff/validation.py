"""Checks annotations against the schema, as brat's `verify_annotations.py` does."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from brat_assist.standoff.document import DocumentAnnotations, Event, Relation
from brat_assist.standoff.schema import AnnotationSchema, RelationType
from brat_assist.standoff.type_names import TypeNames


@dataclass(frozen=True)
class SchemaViolation:
    """A violation of the schema. It names types and no offsets, so equal violations can be counted."""

    type: str  # whose declaration is missing or too strict, by its configured name
    message: str


def find_violations(
    annotations: DocumentAnnotations, schema: AnnotationSchema, type_names: TypeNames
) -> Counter[SchemaViolation]:
    """Count the violations in `annotations`, which are under configured type names.

    Overlaps are not checked, and neither are missing arguments: an event lacks those until they are drawn.
    """
    if not schema.is_configured:
        return Counter()
    validator = _SchemaValidator(annotations, schema, type_names)
    checks = (validator.check_spans, validator.check_relations, validator.check_arguments, validator.check_attributes)
    return Counter(violation for check in checks for violation in check())


def get_base_role(role: str) -> str:
    """Return an event's `role` without the number that brat appends to a repeated one."""
    return role.rstrip("0123456789") or role


class _SchemaValidator:
    def __init__(self, annotations: DocumentAnnotations, schema: AnnotationSchema, type_names: TypeNames) -> None:
        self._annotations, self._to_internal_name = annotations, type_names.to_internal_name
        self._span_types = {type_names.to_configured_name(type.name): type for type in schema.span_types}
        self._attribute_types = [(type_names.to_configured_name(type.name), type) for type in schema.attribute_types]
        self._relation_types = defaultdict[str, list[RelationType]](list)
        for type in schema.relation_types:
            self._relation_types[type_names.to_configured_name(type.name)].append(type)

    def check_spans(self) -> Iterator[SchemaViolation]:
        for span in self._annotations.spans:
            if span.type not in self._span_types:
                yield SchemaViolation(span.type, f"the type {span.type} is not declared")
        for event in self._annotations.events:
            if (type := self._span_types.get(event.type)) and not type.is_event:
                yield SchemaViolation(event.type, f"{event.type} is not declared as an event")

    def check_relations(self) -> Iterator[SchemaViolation]:
        for relation in self._annotations.relations:
            if not self._allows_relation(relation):
                type_description = f"from {relation.source.type} to {relation.target.type}"
                yield SchemaViolation(relation.type, f"the relation {relation.type} is not allowed {type_description}")
        links = (
            (chain.type, *pair)
            for chain in self._annotations.chains
            for pair in product({member.type for member in chain.members}, repeat=2)
        )
        stored_as_relations = {relation.type for relation in self._annotations.relations}
        for name, first_type, second_type in sorted(set(links)):
            declarations = (type for type in self._relation_types[name] if type.is_equivalence)
            if name not in stored_as_relations and not any(
                type.accepts_types(self._to_internal_name(first_type), self._to_internal_name(second_type))
                for type in declarations
            ):
                yield SchemaViolation(
                    name, f"the relation {name} is not allowed between {first_type} and {second_type}"
                )

    def check_arguments(self) -> Iterator[SchemaViolation]:
        counts = Counter[tuple[Event, str]]()
        for argument in self._annotations.arguments:
            name, role_name = argument.event.type, get_base_role(argument.type)
            if (type := self._span_types.get(name)) is None:
                continue
            role = next((role for role in type.roles if role.name == role_name), None)
            counts[argument.event, role_name] += 1
            if role is None or not role.accepts_type(self._to_internal_name(argument.target.type)):
                yield SchemaViolation(name, f"{name} cannot have a {role_name} of type {argument.target.type}")
            elif role.max_count is not None and counts[argument.event, role_name] > role.max_count:
                yield SchemaViolation(name, f"{name} cannot have more than {role.max_count} {role_name}")

    def check_attributes(self) -> Iterator[SchemaViolation]:
        for attribute in self._annotations.attributes:
            name, target_type = attribute.type, attribute.target.type
            declarations = [
                type
                for declared_name, type in self._attribute_types
                if declared_name == name and type.target.accepts_type(self._to_internal_name(target_type))
            ]
            if not declarations:
                yield SchemaViolation(name, f"the attribute {name} is not allowed on {target_type}")
            elif attribute.value and not any(attribute.value in type.values for type in declarations):
                yield SchemaViolation(name, f"the attribute {name} cannot have the value {attribute.value}")

    def _allows_relation(self, relation: Relation) -> bool:
        types = (self._to_internal_name(relation.source.type), self._to_internal_name(relation.target.type))
        # A file may list the two arguments in either order.
        return any(
            relation.roles[::order] == (type.source.name, type.target.name) and type.accepts_types(*types[::order])
            for type in self._relation_types[relation.type]
            for order in (1, -1)
        )
