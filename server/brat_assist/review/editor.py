"""One user's edits of one document, each one save and one undo step. The caller holds the document's lock."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

from brat_assist.collection.database.review_state import (
    read_chain_numbers,
    read_rejections,
    store_chain_numbers,
    update_rejections,
)
from brat_assist.collection.documents import DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile import publishing
from brat_assist.file_status import exists
from brat_assist.review.ann_diff import AnnDiff, get_defined_ids
from brat_assist.review.chain_numbers import ChainNumbers, diff_chain_numbers, number_chains, restore_chain_numbers
from brat_assist.review.commands import COMMANDS
from brat_assist.review.commands.arguments import CommandArguments
from brat_assist.review.commands.summaries import summarize_dialog_edit
from brat_assist.review.edit import Edit
from brat_assist.review.history import UndoHistory, UndoStep
from brat_assist.review.snapshot import CommandError, DocumentSnapshot, NothingToDoError
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import CHAIN_TYPES
from brat_assist.standoff.lines import AttributeLine, EquivalenceLine, SpanLine
from brat_assist.standoff.rendering import find_max_id


@dataclass(frozen=True)
class CommandResult:
    summary: str
    focus_id: str | None = None  # the span that the panel focuses after the command


class Editor:
    def __init__(
        self, collection: Collection, document_name: str, user: str, log_action: Callable[[str], None]
    ) -> None:
        """Open a document for `user`, and complete any interrupted save.

        `log_action` is called before each save, with the name of the most similar brat action.
        """
        self._collection, self._document_name, self._log_action = collection, document_name, log_action
        self.history = UndoHistory(collection.ledger, document_name, user)
        publishing.recover_interrupted_write(collection, document_name)

    def read_snapshot(self) -> DocumentSnapshot:
        return DocumentSnapshot.from_disk(self._collection, self._document_name)

    def get_chain_numbers(self, snapshot: DocumentSnapshot) -> ChainNumbers:
        return number_chains(snapshot.annotations, read_chain_numbers(self._collection.ledger, self._document_name))

    def run_command(self, command: str, arguments: CommandArguments) -> CommandResult:
        snapshot = self._read_editable_snapshot()
        edit = Edit(snapshot, publishing.compute_next_id(self._collection, self._document_name, snapshot.ann))
        summary = COMMANDS[command](edit, replace(arguments, rejected_spans=self.read_rejected_spans()))
        after = edit.build_snapshot()
        if diff := AnnDiff.from_statements(snapshot.statements, after.statements):
            self._save_edit(snapshot, after, _infer_brat_action(diff))
            self._record_step(
                snapshot, after, diff, CommandResult(summary, arguments.span_id or edit.focus_id), edit.unlinked_ids
            )
        return CommandResult(summary, edit.focus_id)

    def read_rejected_spans(self) -> frozenset[Span]:
        return read_rejections(self._collection.ledger, self._document_name)

    def accept_arc_ends(self, origin_id: str, target_id: str, arc_type: str) -> None:
        """Accept the ends of an arc that a user creates in brat's dialog, as part of the arc's undo step."""
        snapshot = self.read_snapshot()
        edit = Edit(snapshot, 0)
        is_link = snapshot.settings.types.to_builtin_name(arc_type) in CHAIN_TYPES
        for span in filter(None, map(snapshot.annotations.find_by_display_id, (origin_id, target_id))):
            if is_link:
                edit.accept_chain(span.id)
            else:
                edit.accept_span(span.id)
        if edit.spans != snapshot.annotations.spans:
            self._write_ann(snapshot, edit.build_snapshot())

    def record_external_edit(self, before: DocumentSnapshot, summary: str | None = None) -> CommandResult:
        """Record an undo step for what suggestions or brat's dialogs have changed since `before`."""
        after = self.read_snapshot()
        diff = AnnDiff.from_statements(before.statements, after.statements)
        result = CommandResult(summary or summarize_dialog_edit(diff, after), _find_first_changed_id(diff, after))
        if diff:
            self._record_step(before, after, diff, result, ())
        return result

    def undo_step(self) -> CommandResult:
        return self._replay_step(undone=False)

    def redo_step(self) -> CommandResult:
        return self._replay_step(undone=True)

    def _replay_step(self, *, undone: bool) -> CommandResult:
        """Redo the next undone step if `undone` is true, or else undo the latest step."""
        verb = "redo" if undone else "undo"
        snapshot = self._read_editable_snapshot()
        if (step := self._prepare_next_step(snapshot, undone=undone)) is None:
            raise NothingToDoError(f"There is nothing to {verb}.")
        if step.text_digest != snapshot.text_digest or not step.diff.can_apply(snapshot.statements):
            self.history.discard_next_step(undone=undone)
            raise CommandError(
                f"Those spans have been changed since, so this is too late to {verb}: {step.summary} "
                f"The next {verb} passes over it."
            )
        after = snapshot.with_ann_content(step.diff.apply_to(snapshot.ann, snapshot.statements))
        old_numbers = self.get_chain_numbers(snapshot)
        new_numbers = restore_chain_numbers(after.annotations, old_numbers, *step.chain_numbers)
        replayed = replace(step, chain_numbers=diff_chain_numbers(old_numbers, new_numbers))
        self._save_edit(snapshot, after, "undo")
        with self._collection.ledger.begin_transaction():
            self.history.record_replay(
                replayed if undone else replayed.as_inverse(), snapshot.version, undone=not undone
            )
            self._store_document_state(after, new_numbers)
            self._record_rejections(step.diff, after, is_undo=not undone)
        focus_id = step.span_id if step.span_id in after.annotations.spans else _find_first_changed_id(step.diff, after)
        return CommandResult(f"{'Redone' if undone else 'Undone'}: {step.summary}", focus_id)

    def _prepare_next_step(self, snapshot: DocumentSnapshot, *, undone: bool) -> UndoStep | None:
        """Return the next step to undo or redo, with new ids in place of any that brat has reused."""
        step = next(self.history.load_undo_steps(undone=undone), None)
        if step is None:
            return None
        step = step if undone else step.as_inverse()
        reused_ids = sorted(step.diff.new_ids & get_defined_ids(snapshot.statements))
        first_number = publishing.compute_next_id(self._collection, self._document_name, snapshot.ann)
        new_ids = {id: f"{id[0]}{number}" for number, id in enumerate(reused_ids, first_number)}
        if new_ids:
            self.history.remap_ids(new_ids, undone=undone)
            self._collection.ledger.record_last_id(self._document_name, first_number + len(new_ids) - 1)
            return step.with_ids(new_ids)
        return step

    def _read_editable_snapshot(self) -> DocumentSnapshot:
        snapshot = self.read_snapshot()
        snapshot.check_integrity()
        return snapshot

    def _save_edit(self, before: DocumentSnapshot, after: DocumentSnapshot, action: str) -> None:
        self._log_action(action)
        self._write_ann(before, after)

    def _write_ann(self, before: DocumentSnapshot, after: DocumentSnapshot) -> None:
        path = self._collection.get_ann_path(self._document_name)
        expected = before.ann_content.encode() if exists(path) else None
        try:
            if not publishing.overwrite_ann(self._collection, self._document_name, expected, after.ann_content):
                raise CommandError("Someone is saving this document. Try again.")
        except PermissionError:
            raise CommandError("This document is read-only for brat-assist. Tell your lead.") from None

    def _record_step(
        self,
        before: DocumentSnapshot,
        after: DocumentSnapshot,
        diff: AnnDiff,
        result: CommandResult,
        unlinked_ids: Container[str],
    ) -> None:
        old_numbers = self.get_chain_numbers(before)
        new_numbers = number_chains(
            after.annotations, {id: number for id, number in old_numbers.items() if id not in unlinked_ids}
        )
        with self._collection.ledger.begin_transaction():
            self.history.record_new_step(
                UndoStep(
                    result.summary,
                    before.text_digest,
                    diff,
                    diff_chain_numbers(old_numbers, new_numbers),
                    result.focus_id,
                ),
                before.version,
            )
            self._store_document_state(after, new_numbers)
            self._record_rejections(diff, after, is_undo=False)

    def _record_rejections(self, diff: AnnDiff, snapshot: DocumentSnapshot, *, is_undo: bool) -> None:
        """Record the spans that `diff` removes as rejected, unless `is_undo`, and clear those that it adds."""
        removed, added = (
            {
                Span(line.start, line.end, snapshot.settings.types.to_internal_name(line.type))
                for line in lines
                if isinstance(line, SpanLine)
            }
            for lines in (diff.removed, diff.added)
        )
        update_rejections(self._collection.ledger, self._document_name, () if is_undo else removed - added, added)

    def _store_document_state(self, snapshot: DocumentSnapshot, chain_numbers: ChainNumbers) -> None:
        database = self._collection.ledger
        store_chain_numbers(database, self._document_name, chain_numbers)
        database.record_last_id(self._document_name, find_max_id(snapshot.ann))
        # Reset the state, or the watcher would report the emptied file as lost annotations.
        if snapshot.ann.is_empty and (document := database.get_document(self._document_name)):
            database.record_document(replace(document, state=DocumentState.NEW, signature=""))


def _find_first_changed_id(diff: AnnDiff, snapshot: DocumentSnapshot) -> str | None:
    added_spans = snapshot.annotations.get_sorted_spans(line.id for line in diff.added if isinstance(line, SpanLine))
    targets = (line.target for line in diff.added + diff.removed if isinstance(line, AttributeLine))
    target_span_ids = (span.id for span in map(snapshot.annotations.find_by_display_id, targets) if span)
    return next((span.id for span in added_spans or snapshot.annotations.get_sorted_spans(target_span_ids)), None)


def _infer_brat_action(diff: AnnDiff) -> str:
    removed, added = ([type(line) for line in lines] for lines in (diff.removed, diff.added))
    if SpanLine in added:
        return "createSpan"
    if SpanLine in removed:
        return "deleteSpan"
    if EquivalenceLine in added:
        return "createArc"
    return "deleteArc" if EquivalenceLine in removed else "createSpan"
