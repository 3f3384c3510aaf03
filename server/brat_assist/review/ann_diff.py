"""A reversible diff between two versions of an `.ann` file.

brat reuses the ids of deleted annotations, so an id alone does not identify an annotation. A diff therefore includes
its context lines, and applies only to a file that has exactly the same context.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from brat_assist.overlaps import OverlapIndex
from brat_assist.standoff.annfile import AnnFile, AnnFileLine
from brat_assist.standoff.document import merge_overlapping_sets
from brat_assist.standoff.lines import (
    LINE_BREAKS,
    AnnotationLine,
    EquivalenceLine,
    SpanLine,
    get_line_id,
    list_referenced_ids,
    remap_ids,
)


@dataclass(frozen=True, slots=True)
class AnnStatement:
    """The annotation of one line, or of several equivalence lines that brat would merge into one."""

    annotation: AnnotationLine
    lines: tuple[AnnFileLine, ...]

    @property
    def ids(self) -> list[str]:
        id = get_line_id(self.annotation)
        return [*list_referenced_ids(self.annotation), *([id] if id else [])]

    @property
    def source(self) -> str:
        return "".join(line.raw_text.lstrip("\ufeff").rstrip(LINE_BREAKS) + "\n" for line in self.lines)


# Keyed by the canonical line, which does not change when brat rewrites the file.
StatementIndex = dict[str, AnnStatement]


def index_statements(ann: AnnFile) -> StatementIndex:
    statements: StatementIndex = {}
    equivalences = []
    for line in ann.lines:
        if isinstance(line.annotation, EquivalenceLine):
            equivalences.append((line.annotation, line))
        elif line.annotation:
            statements[str(line.annotation).rstrip()] = AnnStatement(line.annotation, (line,))
    for ids, group in group_connected_links(equivalences, lambda pair: pair[0].members):
        merged = EquivalenceLine(group[0][0].type, tuple(sorted(ids)))
        statements[str(merged)] = AnnStatement(merged, tuple(line for _, line in group))
    return statements


def group_connected_links[Link](
    links: list[Link], get_ids: Callable[[Link], Sequence[str]]
) -> list[tuple[set[str], list[Link]]]:
    """Group the `links` that share ids, directly or transitively. Return each group's ids and links."""
    id_sets = merge_overlapping_sets(map(get_ids, links))
    index_by_id = {id: index for index, ids in enumerate(id_sets) for id in ids}
    groups = defaultdict(list)
    for link in links:
        groups[index_by_id[get_ids(link)[0]]].append(link)
    return [(id_sets[index], group) for index, group in groups.items()]


@dataclass(frozen=True)
class AnnDiff:
    """A reversible diff. Both sides include the context: statements that share an id or overlap a changed span."""

    before: StatementIndex
    after: StatementIndex

    @classmethod
    def from_statements(cls, old: StatementIndex, new: StatementIndex) -> Self:
        is_context = _build_context_predicate(_find_changed_statements(old, new))
        return cls(
            {key: statement for key, statement in old.items() if is_context(statement)},
            {key: statement for key, statement in new.items() if is_context(statement)},
        )

    @classmethod
    def from_sources(cls, before: str, after: str) -> Self:
        return cls(*(index_statements(AnnFile.parse(source)) for source in (before, after)))

    def to_sources(self) -> tuple[str, str]:
        before, after = (
            "".join(statement.source for statement in statements.values()) for statements in (self.before, self.after)
        )
        return before, after

    def __bool__(self) -> bool:
        return self.before.keys() != self.after.keys()

    def as_inverse(self) -> AnnDiff:
        return AnnDiff(self.after, self.before)

    @property
    def removed(self) -> list[AnnotationLine]:
        return [statement.annotation for key, statement in self.before.items() if key not in self.after]

    @property
    def added(self) -> list[AnnotationLine]:
        return [statement.annotation for key, statement in self.after.items() if key not in self.before]

    @property
    def new_ids(self) -> set[str]:
        """The ids that the diff introduces, which must be unused in the target file."""
        return get_defined_ids(self.after) - get_defined_ids(self.before)

    @property
    def affected_span_keys(self) -> set[str]:
        """The keys, before and after, of the spans that the diff changes or whose dependent lines it changes."""
        ids = {id for statement in _find_changed_statements(self.before, self.after) for id in statement.ids}
        statements = self.before | self.after
        return {
            key
            for key, statement in statements.items()
            if isinstance(statement.annotation, SpanLine) and statement.ids[0] in ids
        }

    def with_ids(self, new_ids: Mapping[str, str]) -> AnnDiff:
        def format_statement(statement: AnnStatement) -> str:
            renamed = remap_ids(statement.annotation, new_ids)
            return statement.source if renamed == statement.annotation else f"{renamed}\n"

        return AnnDiff.from_sources(
            *("".join(map(format_statement, statements.values())) for statements in (self.before, self.after))
        )

    def can_apply(self, current_statements: StatementIndex) -> bool:
        is_context = _build_context_predicate(_find_changed_statements(self.before, self.after))
        context = {key for key, statement in current_statements.items() if is_context(statement)}
        return context == self.before.keys()

    def apply_to(self, ann: AnnFile, current_statements: StatementIndex) -> str:
        """Return the content of `ann` with the diff applied. `can_apply` must be true for `current_statements`."""
        removed_line_numbers = {
            line.number for key in self.before.keys() - self.after.keys() for line in current_statements[key].lines
        }
        added = (statement for key, statement in self.after.items() if key not in self.before)
        new_lines = [(statement.annotation, statement.source) for statement in added]
        return rewrite_lines(ann, lambda line: line.number in removed_line_numbers, new_lines)


def get_defined_ids(statements: StatementIndex) -> set[str]:
    return {id for statement in statements.values() if (id := get_line_id(statement.annotation))}


def rewrite_lines(
    ann: AnnFile, should_remove: Callable[[AnnFileLine], bool], new_lines: Iterable[tuple[AnnotationLine, str]]
) -> str:
    """Return the content of `ann` without the lines that `should_remove` selects, and with `new_lines` added.

    A new line replaces the removed line with the same id, or else is appended. Other lines are preserved byte for byte.
    """
    pending_sources = {get_line_id(annotation) or source: source for annotation, source in new_lines}
    sources = []
    for line in ann.lines:
        if not should_remove(line):
            sources.append(line.raw_text if line.raw_text[-1] in LINE_BREAKS else f"{line.raw_text}\n")
        elif line.annotation:
            sources.append(pending_sources.pop(get_line_id(line.annotation) or "", ""))
    return "".join([*sources, *pending_sources.values()])


def _find_changed_statements(first: StatementIndex, second: StatementIndex) -> list[AnnStatement]:
    return [first.get(key) or second[key] for key in first.keys() ^ second.keys()]


def _build_context_predicate(changed_statements: list[AnnStatement]) -> Callable[[AnnStatement], bool]:
    ids = {id for statement in changed_statements for id in statement.ids}
    spans = OverlapIndex(
        statement.annotation for statement in changed_statements if isinstance(statement.annotation, SpanLine)
    )

    def is_context(statement: AnnStatement) -> bool:
        if not ids.isdisjoint(statement.ids):
            return True
        span = statement.annotation
        return isinstance(span, SpanLine) and bool(spans.find_overlapping(span.start, span.end))

    return is_context
