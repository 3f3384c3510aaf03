"""Splitting annotations among the parts of a text, so that each lies in one part with all its references."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from brat_assist.errors import UnsupportedInputError
from brat_assist.standoff.document import Annotation, DocumentAnnotations, Node, Note, get_anchor, get_references


def find_protected_ranges(annotations: DocumentAnnotations) -> list[tuple[int, int]]:
    """Return the offset range of each span, relation, event argument and chain. No split may fall inside one."""
    groups: list[Sequence[Annotation]] = [[span] for span in annotations.spans]
    groups += map(get_references, annotations.relations)
    groups += map(get_references, annotations.arguments)
    groups += (chain.members for chain in annotations.chains)
    anchors = ([get_anchor(member) for member in group] for group in groups)
    return [(min(span.start for span in spans), max(span.end for span in spans)) for spans in anchors]


def split_annotations(annotations: DocumentAnnotations, part_texts: Sequence[str]) -> list[DocumentAnnotations]:
    """Return the annotations of each of `part_texts`. Raise `UnsupportedInputError` if one crosses parts."""
    if len(part_texts) == 1:
        return [annotations]
    starts = [0, *accumulate(map(len, part_texts[:-1]))]
    line_counts = [0, *accumulate(text.count("\n") for text in part_texts[:-1])]
    if any(
        bisect_right(starts, start) < bisect_right(starts, end - 1) for start, end in find_protected_ranges(annotations)
    ):
        raise UnsupportedInputError("the collection has its text in parts, and a label reaches from one into another")
    annotations_by_part: list[list[Annotation]] = [[] for _ in part_texts]
    links_by_part: list[list[tuple[str, tuple[Node, ...]]]] = [[] for _ in part_texts]
    for annotation in annotations:
        if isinstance(annotation, Note) and isinstance(annotation.target, int):
            annotations_by_part[max(0, bisect_right(line_counts, annotation.target - 1) - 1)].append(annotation)
        else:
            annotations_by_part[bisect_right(starts, get_anchor(annotation).start) - 1].append(annotation)
    for link in annotations.links:
        links_by_part[bisect_right(starts, get_anchor(link[1][0]).start) - 1].append(link)
    parts = map(DocumentAnnotations.from_annotations, annotations_by_part, links_by_part, strict=True)
    return [
        part.shift_offsets(-start, -line_count)
        for part, start, line_count in zip(parts, starts, line_counts, strict=True)
    ]
