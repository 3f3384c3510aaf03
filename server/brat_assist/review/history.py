"""One user's undo and redo steps in one document, stored in the database."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from brat_assist.collection.database.review_state import UndoStepStore
from brat_assist.review.ann_diff import AnnDiff
from brat_assist.review.chain_numbers import ChainNumbers
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.provenance import migrate_provenance_lines

MAX_UNDO_STEPS = 500  # per user, over all documents


@dataclass(frozen=True)
class UndoStep:
    summary: str
    text_digest: str  # of the document's text at the time of the edit
    diff: AnnDiff
    chain_numbers: tuple[ChainNumbers, ChainNumbers]  # the changed entries, before and after
    span_id: str | None  # the command's target
    key: int = 0

    def as_inverse(self) -> UndoStep:
        return replace(self, diff=self.diff.as_inverse(), chain_numbers=self.chain_numbers[::-1])

    def with_ids(self, new_ids: Mapping[str, str]) -> UndoStep:
        before, after = (
            {new_ids.get(id, id): number for id, number in numbers.items()} for numbers in self.chain_numbers
        )
        span_id = self.span_id and new_ids.get(self.span_id, self.span_id)
        return replace(self, diff=self.diff.with_ids(new_ids), chain_numbers=(before, after), span_id=span_id)


class UndoHistory(UndoStepStore):
    """An undo and redo stack. Steps are undone latest first, and redone earliest first."""

    def record_new_step(self, step: UndoStep, version: str) -> None:
        """Push `step` and clear the redo stack. `version` is the document's version before the step."""
        self.add_step(version, step.summary, _serialize_step(step), max_steps=MAX_UNDO_STEPS)

    def load_undo_steps(self, *, undone: bool) -> Iterator[UndoStep]:
        return (_deserialize_step(*row) for row in self.read_steps(undone=undone))

    def record_replay(self, step: UndoStep, version: str, *, undone: bool) -> None:
        """Record that `step` was undone or redone at `version`. Call it in a transaction."""
        self.mark_step(step.key, version, undone=undone)
        self.update_payload(step.key, _serialize_step(step))

    def remap_ids(self, new_ids: Mapping[str, str], *, undone: bool) -> None:
        for step in self.load_undo_steps(undone=undone):
            if (renamed := step.with_ids(new_ids)) != step:
                self.update_payload(step.key, _serialize_step(renamed))

    def discard_next_step(self, *, undone: bool) -> None:
        """Delete the next step, and the following steps that depend on it because they affect the same spans."""
        span_keys: set[str] = set()
        for index, step in enumerate(self.load_undo_steps(undone=undone)):
            if index == 0 or span_keys & step.diff.affected_span_keys:
                span_keys |= step.diff.affected_span_keys
                self.delete_step(step.key)


def _serialize_step(step: UndoStep) -> str:
    content = json.dumps([step.text_digest, step.diff.to_sources(), step.chain_numbers, step.span_id])
    return b64encode(zlib.compress(content.encode(), 1)).decode()


def _deserialize_step(key: int, summary: str, serialized: str) -> UndoStep:
    text_digest, sources, (before, after), span_id = json.loads(zlib.decompress(b64decode(serialized)))
    return UndoStep(
        summary,
        text_digest,
        AnnDiff.from_sources(*(migrate_provenance_lines(AnnFile.parse(source)) for source in sources)),
        (before, after),
        span_id,
        key,
    )
