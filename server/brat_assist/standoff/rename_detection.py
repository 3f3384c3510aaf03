"""Detects that two versions of an `.ann` file differ only in the names of types, as after a search and replace."""

from dataclasses import replace

from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.layers import DETAILS_COMMENT_TYPE
from brat_assist.standoff.lines import AnnotationLine, CommentLine, EquivalenceLine, EventLine, RelationLine
from brat_assist.standoff.provenance import is_provenance_line


def find_renamed_types(old: AnnFile, new: AnnFile) -> dict[str, str]:
    """Return the new name of each type that was renamed wherever it occurs. It is empty if anything else differs."""
    old_types, new_types = _index_types(old), _index_types(new)
    if old_types.keys() != new_types.keys():
        return {}
    pairs = {(old_types[line], new_types[line]) for line in old_types}
    if len(pairs) > len(set(old_types.values())):
        return {}
    return {old_name: new_name for old_name, new_name in pairs if old_name != new_name}


def _index_types(ann: AnnFile) -> dict[AnnotationLine, str]:
    """Return the type of each line, keyed by the line without its type and role names."""
    return {_remove_names(line): line.type for line in ann if not is_provenance_line(line)}


def _remove_names(line: AnnotationLine) -> AnnotationLine:
    match line:
        case EquivalenceLine():
            return EquivalenceLine("", tuple(sorted(line.members)))
        case RelationLine() | EventLine():
            return replace(line, type="", arguments=tuple(("", target) for _, target in line.arguments))
        case CommentLine() if line.type == DETAILS_COMMENT_TYPE:  # which lists the next-best types
            return replace(line, type="", text="")
        case _:
            return replace(line, type="")
