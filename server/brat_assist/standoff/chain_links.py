"""Chains as lines of an `.ann` file: one equivalence set, or one relation per link, as `annotation.conf` declares."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from brat_assist.standoff.layers import CHAIN_TYPES
from brat_assist.standoff.lines import AnnotationLine, EquivalenceLine, RelationLine
from brat_assist.standoff.type_names import TypeNames


def is_link_line(annotation: AnnotationLine, type_names: TypeNames) -> bool:
    """Return whether `annotation` is an equivalence set, or a relation of a built-in chain type."""
    if isinstance(annotation, RelationLine):
        return type_names.to_builtin_name(annotation.type) in CHAIN_TYPES
    return isinstance(annotation, EquivalenceLine)


def build_link_lines(
    type: str, ids: Sequence[str], type_names: TypeNames, id_numbers: Iterator[int]
) -> list[AnnotationLine]:
    """Return the lines that chain the spans `ids`, which are in text order. `type` is a configured name."""
    roles = type_names.get_roles(type)
    if roles is None:
        return [EquivalenceLine(type, tuple(ids))]
    # The anaphor comes first, unless the first role is called the antecedent.
    is_anaphor_first = not roles[0].lower().startswith("antec")
    return [
        RelationLine(
            f"R{next(id_numbers)}", type, tuple(zip(roles, pair[::-1] if is_anaphor_first else pair, strict=True))
        )
        for pair in pairwise(ids)
    ]
