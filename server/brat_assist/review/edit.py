"""An in-memory edit that a command builds, and its rendering as `.ann` content. This module does no I/O."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from brat_assist.review.ann_diff import rewrite_lines
from brat_assist.review.editable import ChainIds, EditableSpan, SpanFamily
from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.review.suggestion_details import format_corrected_details
from brat_assist.standoff.chain_links import build_link_lines
from brat_assist.standoff.document import Fragments, merge_overlapping_sets
from brat_assist.standoff.layers import CONFIDENCE, COREFERENCE, DETAILS_COMMENT_TYPE, SAME_WORK
from brat_assist.standoff.lines import (
    AnnotationLine,
    AttributeLine,
    CommentLine,
    EquivalenceLine,
    EventLine,
    RelationLine,
    SpanLine,
    get_line_id,
    list_referenced_ids,
    remap_ids,
)


class Edit:
    def __init__(self, snapshot: DocumentSnapshot, first_id: int) -> None:
        """Start an edit of `snapshot`. New lines get id numbers from `first_id` upwards."""
        self.snapshot = snapshot
        self.spans = dict(snapshot.annotations.spans)
        self.focus_id: str | None = None  # the span that the panel focuses after the edit
        self.unlinked_ids: set[str] = set()  # spans that lose their previous chain number
        self._chain_by_id = dict(snapshot.annotations.chain_by_id)
        self._type_names = snapshot.settings.types
        self._trigger_types = snapshot.settings.schema.trigger_types
        self._id_counter = itertools.count(first_id)
        self._removed_lines: set[AnnotationLine] = set()
        self._added_lines: list[AnnotationLine] = []

    def allocate_id_number(self) -> int:
        return next(self._id_counter)

    def add_span(self, type: str, fragments: Fragments, details: str = "") -> EditableSpan:
        number = self.allocate_id_number()
        event_ids = (f"E{number}",) if type in self._trigger_types else ()
        span = self.spans[f"T{number}"] = EditableSpan(
            f"T{number}", type, fragments, details=details, event_ids=event_ids
        )
        return span

    def accept_span(self, span_id: str) -> None:
        """Accept a suggestion by removing its confidence, which only unreviewed spans have."""
        if span_id in self.spans and self.spans[span_id].confidence:
            self.spans[span_id] = replace(self.spans[span_id], confidence=None)

    def accept_chain(self, span_id: str) -> None:
        for member in self.get_chain_members(span_id):
            self.accept_span(member)

    def correct_span(self, span_id: str, type: str, fragments: Fragments) -> EditableSpan:
        """Set a span's `type` and `fragments`. It keeps its notes, and its chain unless its family changes."""
        old_span = self.spans[span_id]
        if (type, fragments) != (old_span.type, old_span.fragments):
            self.spans[span_id] = replace(
                old_span, type=type, fragments=fragments, details=format_corrected_details(old_span)
            )
        if type != old_span.type and (type in self._trigger_types) != bool(old_span.event_ids):
            self._check_not_argument(old_span)
            event_ids = () if old_span.event_ids else (f"E{self.allocate_id_number()}",)
            self.spans[span_id] = replace(self.spans[span_id], event_ids=event_ids)
        if self.spans[span_id].family != old_span.family and len(self.get_chain_members(span_id)) > 1:
            self.unlink_spans([span_id])
        self.accept_span(span_id)
        return self.spans[span_id]

    def delete_spans(self, span_ids: Collection[str]) -> None:
        for id in span_ids:
            self._check_not_argument(self.spans[id])
        self.unlink_spans(span_ids)
        for id in span_ids:
            del self.spans[id]

    def get_chain_members(self, span_id: str) -> frozenset[str]:
        """Return the ids in the chain of `span_id`, including `span_id` itself."""
        chain = self._chain_by_id.get(span_id)
        return chain.members if chain else frozenset({span_id})

    def unlink_spans(self, span_ids: Iterable[str]) -> None:
        """Remove `span_ids` from their chains. The remaining members stay linked."""
        removed_ids = set(span_ids)
        self.unlinked_ids |= removed_ids
        for chain in {self._chain_by_id[id] for id in removed_ids if id in self._chain_by_id}:
            for id in chain.members:
                del self._chain_by_id[id]
            self._set_chain(ChainIds(chain.type, chain.members - removed_ids))

    def link_spans(self, span_ids: Collection[str], anchor_id: str) -> None:
        """Move `span_ids` into the chain of `anchor_id`."""
        families = {self.spans[id].family for id in (*span_ids, anchor_id) if id in self.spans}
        if SpanFamily.CUSTOM in families:
            raise CommandError("Spans of your own types have no chains. Drag one label onto another for a relation.")
        if len(families) > 1:
            raise CommandError("Mentions are chained with mentions, and citations with citations.")
        type = self._type_names.to_configured_name(COREFERENCE if self.spans[anchor_id].is_mention else SAME_WORK)
        if not self._type_names.get_roles(type):
            self._check_no_equivalence((*span_ids, anchor_id))
        added_ids = set(span_ids) - self.get_chain_members(anchor_id)
        self.unlink_spans(added_ids)
        self._set_chain(ChainIds(type, self.get_chain_members(anchor_id) | added_ids))

    def add_lines(self, lines: Iterable[AnnotationLine]) -> None:
        self._added_lines += lines

    def remove_lines(self, lines: Iterable[AnnotationLine]) -> None:
        """Remove `lines` and, recursively, the lines that refer to them."""
        for line in lines:
            if line not in self._removed_lines:
                self._removed_lines.add(line)
                self.remove_lines(self.snapshot.annotations.attached_lines.get(get_line_id(line) or "", []))

    def build_snapshot(self) -> DocumentSnapshot:
        """Return the snapshot with this edit applied. Raise `CommandError` if it adds a schema violation."""
        result = self.snapshot.with_ann_content(self._render_content())
        result.check_schema(self.snapshot)
        return result

    def _check_not_argument(self, span: EditableSpan) -> None:
        if span.is_argument:
            quote = self.snapshot.quote_span(span)
            raise CommandError(f"A relation or an event depends on {quote}. Delete that first.")

    def _check_no_equivalence(self, span_ids: Iterable[str]) -> None:
        for id in span_ids:
            for line in self.snapshot.annotations.attached_lines.get(id, []):
                if isinstance(line, EquivalenceLine):
                    raise CommandError(f"One of those spans is in a set of type {line.type}, and brat allows only one.")

    def _render_content(self) -> str:
        original = self.snapshot.annotations
        removed, added = set(self._removed_lines), list(self._added_lines)
        span_lines = {line.id: line for line in self.snapshot.ann.find_all(SpanLine)}
        deleted = [span for id, span in original.spans.items() if id not in self.spans]
        deleted_ids = {id for span in deleted for id in (span.id, *span.event_ids)}
        for line in dict.fromkeys(
            line for span in deleted for line in (span_lines[span.id], *original.attached_lines.get(span.id, []))
        ):
            removed.add(line)
            if remainder := _remove_references(line, deleted_ids):
                added.append(remainder)
            elif isinstance(line, RelationLine):
                removed.update(original.attached_lines.get(line.id, []))
        for id, span in self.spans.items():
            old_span = original.spans.get(id)
            if old_span is None:
                added += [self._build_span_line(span), *self._build_event_lines(span)]
                if span.details:
                    added.append(CommentLine(f"#{id[1:]}", DETAILS_COMMENT_TYPE, _get_display_id(span), span.details))
            elif span is not old_span:
                for line in (span_lines[id], *original.attached_lines.get(id, [])):
                    if (new_line := self._update_line(line, old_span, span)) != line:
                        removed.add(line)
                        if new_line:
                            added.append(new_line)
                if not old_span.event_ids:
                    added += self._build_event_lines(span)
        chains = dict.fromkeys(self._chain_by_id.values())
        outdated = [line for chain, links in original.chain_lines.items() if chain not in chains for line in links]
        retained_links = defaultdict(list)
        for line in outdated:
            if chain := self._find_retaining_chain(line):
                retained_links[chain].append(line)
            else:
                removed.update((line, *original.attached_lines.get(get_line_id(line) or "", [])))
        for chain in chains:
            if chain not in original.chain_lines:
                added += self._build_link_lines(chain, retained_links[chain], span_lines)
        new_lines = ((line, f"{line}\n") for line in added)
        return rewrite_lines(self.snapshot.ann, lambda line: line.annotation in removed, new_lines)

    def _find_retaining_chain(self, link: AnnotationLine) -> ChainIds | None:
        """Return the chain that has both ends of the relation `link`, or None. Equivalences are always rewritten."""
        chains = {self._chain_by_id.get(id) for id in list_referenced_ids(link)}
        return chains.pop() if len(chains) == 1 and not isinstance(link, EquivalenceLine) else None

    def _build_link_lines(
        self, chain: ChainIds, retained_links: list[AnnotationLine], span_lines: dict[str, SpanLine]
    ) -> list[AnnotationLine]:
        """Return the link lines that connect the members of `chain` that `retained_links` do not connect."""
        starts = {id: span.start for id in chain.members if (span := self.spans.get(id) or span_lines.get(id))}
        ids = sorted(starts, key=lambda id: (starts[id], id))
        groups = merge_overlapping_sets([*map(list_referenced_ids, retained_links), *([id] for id in ids)])
        if len(groups) > 1 and not self._type_names.get_roles(chain.type):
            return build_link_lines(chain.type, ids, self._type_names, self._id_counter)
        group_index_by_id = {id: index for index, group in enumerate(groups) for id in group}
        connected_groups, added = {group_index_by_id[ids[0]]}, []
        for pair in itertools.pairwise(ids):
            if group_index_by_id[pair[1]] not in connected_groups:
                connected_groups.add(group_index_by_id[pair[1]])
                added += build_link_lines(chain.type, pair, self._type_names, self._id_counter)
        return added

    def _set_chain(self, chain: ChainIds) -> None:
        if len(chain.members) > 1:
            self._chain_by_id.update(dict.fromkeys(chain.members, chain))

    def _build_span_line(self, span: EditableSpan) -> SpanLine:
        return SpanLine(
            span.id, self._type_names.to_configured_name(span.type), span.fragments, self.snapshot.get_span_text(span)
        )

    def _build_event_lines(self, span: EditableSpan) -> list[AnnotationLine]:
        return [EventLine(id, self._type_names.to_configured_name(span.type), span.id) for id in span.event_ids]

    def _update_line(
        self, line: AnnotationLine, old_span: EditableSpan, new_span: EditableSpan
    ) -> AnnotationLine | None:
        """Return `line` updated for the change from `old_span` to `new_span`, or None to remove it."""
        if isinstance(line, SpanLine):
            is_changed = new_span.type != old_span.type or new_span.fragments != old_span.fragments
            return self._build_span_line(new_span) if is_changed else line
        if isinstance(line, EventLine) and line.id in old_span.event_ids and new_span.type != old_span.type:
            event_type = self._type_names.to_configured_name(new_span.type)
            return replace(line, type=event_type) if new_span.event_ids else None
        if new_span.event_ids != old_span.event_ids:
            old_ids = old_span.event_ids or (old_span.id,)
            line = remap_ids(line, dict.fromkeys(old_ids, _get_display_id(new_span)))
        if (
            isinstance(line, AttributeLine)
            and line.type == self._type_names.to_configured_name(CONFIDENCE)
            and old_span.confidence
            and not new_span.confidence
        ):
            return None
        if isinstance(line, CommentLine) and line.type == DETAILS_COMMENT_TYPE:
            return replace(line, text=new_span.details)
        return line


def _remove_references(line: AnnotationLine, deleted_ids: set[str]) -> AnnotationLine | None:
    """Return `line` without its references to `deleted_ids`, or None if the whole line must be removed."""
    if isinstance(line, EventLine) and line.id not in deleted_ids:
        return replace(line, arguments=tuple(pair for pair in line.arguments if pair[1] not in deleted_ids))
    if isinstance(line, EquivalenceLine):
        members = tuple(member for member in line.members if member not in deleted_ids)
        return replace(line, members=members) if len(members) > 1 else None
    return None


def _get_display_id(span: EditableSpan) -> str:
    """Return the id that the span's notes and attributes refer to: for a trigger, the id of its event."""
    return span.event_ids[0] if span.event_ids else span.id
