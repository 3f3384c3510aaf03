"""A randomized model test: two users run commands, use brat's dialogs, undo and redo, across sidecar restarts.

Invariants:
- A refused command changes nothing.
- A command changes only its target spans, and `mark` deletes none.
- No bulk command deletes or changes a span that is reviewed, manually created or manually relinked.
- A drag of any length changes a span only if the two mostly overlap.
- A failed save changes nothing, and a note with any characters is saved as one note.
- Undo and redo restore every span that the step changed, and leave all others unchanged.
- If nobody else has edited since, they succeed and restore the whole document, including chain numbers.
"""

import json
import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from brat_assist.collection.folder import Collection
from brat_assist.review.commands import COMMANDS
from brat_assist.standoff.lines import (
    LINE_BREAKS,
    CommentLine,
    EquivalenceLine,
    RelationLine,
    SpanLine,
    list_referenced_ids,
    remap_ids,
)
from failing_brat import FAILURES, fail_next_save, make_failing_brat
from harness import PASSWORD, PROJECT, Annotator, Sidecar, read_ann_file, write_file
from reviewing import parse_marked, read_saved_annotations, send_command, write_suggested

MARKED = (
    "[We]M1 built [a\ndecoder]M2 ([Varga]C3, 1986; [Imura, 2001]C). [It]M2 feeds [[our]M1 model]M2, and [it]M2 helps\n"
    "[us]M1, as we said ([Varga]C3, 1986) of the model and [EP 1 204 963]P."
)
NOTE_CHARACTERS = [*LINE_BREAKS, "\t", " ", "é", "😀", "\ufeff", "T9\tMention 0 2\tWe", "*"]
STEPS_PER_RUN, RESTART_COUNT = 110, 2


@dataclass(frozen=True)
class SpanState:
    """A span with its properties and chain, independent of ids."""

    key: tuple  # the type and the fragments
    text: str
    properties: frozenset
    chain: frozenset


@dataclass(frozen=True)
class DocumentState:
    spans: dict
    numbers: frozenset

    @property
    def properties(self):
        return Counter((span.key, span.properties) for span in self.spans.values())

    @property
    def links(self):
        return {frozenset(span.chain) for span in self.spans.values() if span.chain}

    def is_equivalent(self, other):
        return (self.properties, self.links, self.numbers) == (other.properties, other.links, other.numbers)


@dataclass(frozen=True)
class Step:
    before: DocumentState
    after: DocumentState
    blocked: bool = False

    def is_reverted(self, before, after):
        """Return whether the change from `before` to `after` is exactly the inverse of this step."""
        changes = (self.before.properties - self.after.properties, self.after.properties - self.before.properties)
        if changes != (after.properties - before.properties, before.properties - after.properties):
            return False
        # Chains are sets of span keys, so they also change with boundaries. Compare them only if no span moved.
        moved = {key for key, _ in changes[0]} != {key for key, _ in changes[1]}
        links = (self.before.links - self.after.links, self.after.links - self.before.links)
        return moved or links == (after.links - before.links, before.links - after.links)


def build_state(path, panel_state):
    read_saved_annotations(path)
    ann = read_ann_file(path)
    keys = {span.id: (span.type, span.fragments) for span in ann.find_all(SpanLine)}
    properties, chains, relation_counts = defaultdict(set), {}, Counter()
    for line in ann:
        if isinstance(line, EquivalenceLine):
            chains |= dict.fromkeys(line.members, frozenset(map(keys.get, line.members)))
            continue
        for id in list_referenced_ids(line):
            names = {line.id: "", **{target: str(keys.get(target)) for target in list_referenced_ids(line)}}
            if isinstance(line, RelationLine):
                relation_counts[id] += 1
                properties[id].add(f"{line.type} {relation_counts[id]}")
            else:
                properties[id].add(str(remap_ids(line, names | {id: ""})))
    spans = {
        span.id: SpanState(keys[span.id], span.text, frozenset(properties[span.id]), chains.get(span.id, frozenset()))
        for span in ann.find_all(SpanLine)
    }
    return DocumentState(
        spans, frozenset((chain["number"], keys[id]) for chain in panel_state["chains"] for id in chain["members"])
    )


def is_unreviewed(span):
    return any("\tConfidence" in line for line in span.properties)


def overlaps_mostly(span, start, end):
    """Return whether `span` mostly overlaps the range from `start` to `end`, trimmed of whitespace."""
    text = parse_marked(MARKED)[0][start:end]
    start, end = end - len(text.lstrip()), start + len(text.rstrip())
    first, last = span.key[1][0][0], span.key[1][-1][1]
    return 2 * (min(end, last) - max(start, first)) >= max(end, last) - min(start, first)


def ignore_review(span):
    return span.key, {line for line in span.properties if "\tConfidence" not in line}


def find_target_ids(name, fields, state):
    """Return the ids of the spans whose text, type, confidence or notes the command `name` may change."""

    def select_ids(predicate):
        return {id for id, span in state.spans.items() if predicate(span)}

    def find_overlapping_ids(start, end):
        return select_ids(lambda span: span.key[1][0][0] < end and start < span.key[1][-1][1])

    span = state.spans.get(fields.get("span"))
    argument_ids = {fields.get("span"), fields.get("other")}
    if name in ("finish", "reopen"):
        return select_ids(lambda other: other.key[0] == "Done")
    if name == "mark" and not fields["type"] and "other" not in fields:
        return select_ids(lambda other: overlaps_mostly(other, fields["start"], fields["end"]))
    if name in ("accept-high", "reject-low"):
        return select_ids(lambda other: any(line.endswith(name.partition("-")[2].title()) for line in other.properties))
    if "start" in fields and name in ("accept-all", "reject-all"):
        return find_overlapping_ids(fields["start"], fields["end"]) & select_ids(is_unreviewed)
    if "start" in fields and name in ("mark", "join", "take-edges"):
        return find_overlapping_ids(fields["start"], fields["end"]) | {fields.get("other")}
    if name == "take-edges":
        return find_overlapping_ids(span.key[1][0][0], span.key[1][-1][1])
    if name == "reject-chain":
        return argument_ids | select_ids(lambda other: other.key in span.chain)
    if name in ("accept-all", "reject-all"):
        return select_ids(
            lambda other: other.text.lower() == span.text.lower() and "Confidence" in str(other.properties)
        )
    if name == "repeat":
        return argument_ids | select_ids(lambda other: "Confidence" in str(other.properties))
    return argument_ids


class UndoModel:
    def __init__(self, path, program, seed):
        self.program = program
        self.path, self.rng, self.counts = path, random.Random(seed), Counter()
        self.stacks = {(user, direction): [] for user in ("ana", "ben") for direction in ("undo", "redo")}
        self.user = "ana"
        self.state = None

    def connect(self, url):
        self.annotators = {user: Annotator(url, user) for user in ("ana", "ben")}
        earlier, self.state = self.state, self.read_state()
        assert earlier in (None, self.state)

    def read_state(self):
        return build_state(self.path, self.annotators["ana"].send_action("getDocument", "a")["assist"])

    def run_random_step(self):
        if self.rng.random() < 0.25:
            self.user = "ben" if self.user == "ana" else "ana"
        before, sample = self.state, self.rng.random()
        if sample < 0.45:
            return self.replay_step("undo" if sample < 0.33 else "redo")
        if sample < 0.5:
            self.fail_to_save()
        elif sample < 0.6:
            self.edit_in_dialog()
        elif sample < 0.68:
            return self.run_relink_and_bulk_reject()
        else:
            self.run_command(self.rng.choice([*COMMANDS, *["mark"] * 8]))
        return self.record_step(before)

    def record_step(self, before):
        if self.state.spans != before.spans:
            self.stacks[self.user, "undo"].append(Step(before, self.state))
            self.stacks[self.user, "redo"].clear()

    def choose_selection(self):
        length = len(self.path.read_text())
        start = self.rng.randrange(length - 3)
        return {"start": start, "end": min(length, start + self.rng.choice([3, 8, 25, self.rng.randint(1, length)]))}

    def fail_to_save(self):
        before, content = self.state, read_ann_file(self.path)
        fail_next_save(self.program, self.rng.choice(FAILURES))
        assert "exception" in self.annotators[self.user].mark("a", 4, 6)
        fail_next_save(self.program, None)
        assert read_ann_file(self.path) == content
        assert self.read_state() == before
        self.counts["failed save"] += 1

    def run_relink_and_bulk_reject(self):
        """Merge or split chains, reject in bulk, and assert that the changed chains are intact."""
        before = self.state
        fields = self.run_command(self.rng.choice(["merge", "split"]))
        self.record_step(before)
        relinked = self.state
        changed = relinked.links - before.links
        self.run_command(self.rng.choice(["reject-low", "reject-all"]))
        self.record_step(relinked)
        if len(before.spans.get(fields["span"], SpanState((), "", (), ())).chain) > 1:
            assert changed <= self.state.links
            self.counts["bulk reject"] += bool(changed)

    def run_command(self, name):
        before = self.state
        ids = sorted(before.spans) or ["T1"]
        fields = {"span": self.rng.choice(ids), "type": self.rng.choice([None, "Citation", "Mention"])}
        if name in ("move", "merge") or (name == "mark" and self.rng.random() < 0.3):
            fields["other"] = self.rng.choice(ids)
        if name in ("mark", "join") or self.rng.random() < 0.3:
            fields |= self.choose_selection()
        reply = self.send(name, **fields)
        if reply["outcome"] == "done":
            assert reply["message"]
            after = self.state.spans
            changed_ids = {
                id
                for id, span in before.spans.items()
                if id not in after or (after[id].key, after[id].properties) != (span.key, span.properties)
            }
            accepted_ids = {
                id for id in changed_ids if id in after and ignore_review(after[id]) == ignore_review(before.spans[id])
            }
            is_about_chains = name in ("merge", "split", "join") or "other" in fields
            if is_about_chains:
                changed_ids -= accepted_ids
            assert changed_ids <= find_target_ids(name, fields, before), (name, fields)
            assert name != "mark" or before.spans.keys() <= after.keys()
        return fields

    def edit_in_dialog(self):
        annotator = self.annotators[self.user]
        ids = sorted(id for id, span in self.state.spans.items() if span.key[0] != "Done")
        action = self.rng.choice(["mark", "mark", "note", "delete", "relate"]) if len(ids) > 1 else "mark"
        if action == "mark":
            start = self.rng.choice([0, 3, 9])
            annotator.mark("a", start, start + 1, comment=f"by {self.user}")
        elif action == "note":
            type, fragments = self.state.spans[id := self.rng.choice(ids)].key
            note = "".join(self.rng.choices(NOTE_CHARACTERS, k=6)) + chr(self.rng.randrange(0xD800)) + "!"
            reply = annotator.send_action(
                "createSpan", "a", id=id, type=type, offsets=json.dumps(fragments), comment=note
            )
            assert "exception" not in reply
            notes = [
                line
                for line in read_ann_file(self.path).find_all(CommentLine)
                if (line.type, line.target) == ("AnnotatorNotes", id)
            ]
            assert [line.text.split() for line in notes] == [note.split()]
        elif action == "delete":
            annotator.send_action("deleteSpan", "a", id=self.rng.choice(ids[:3]))
        else:
            origin, target = self.rng.sample(ids, 2)
            annotator.send_action("createArc", "a", origin=origin, target=target, type="About")
        self.state = self.read_state()

    def replay_step(self, direction):
        stack, before = self.stacks[self.user, direction], self.state
        reply = self.send(direction)
        self.counts[direction, reply["outcome"], "too late" in reply["message"]] += 1
        if reply["outcome"] != "done":
            assert not stack or stack[-1].blocked or stack[-1].after != before, reply
            # The refusal also discards dependent steps, and this model does not track which those are.
            stack[:] = [replace(step, blocked=True) for step in stack[:-1]] if "too late" in reply["message"] else []
            return
        while not (step := stack.pop()).is_reverted(before, self.state):
            assert step.blocked, reply
        if step.after.is_equivalent(before):
            assert self.state.is_equivalent(step.before)
            self.counts["exact"] += 1
        self.stacks[self.user, "redo" if direction == "undo" else "undo"].append(Step(before, self.state))

    def send(self, name, **fields):
        before, reply = self.state, send_command(self.annotators[self.user], "a", name, **fields)
        self.state = (
            build_state(self.path, reply["annotations"]["assist"]) if "annotations" in reply else self.read_state()
        )
        assert reply["outcome"] == "done" or self.state == before
        return reply


def test_undo_restores_exactly_or_is_refused_and_commands_change_only_their_targets(root, tmp_path):
    with Collection(root) as collection:
        for name in ("ana", "ben"):
            collection.accounts().set(name, PASSWORD)
    conf = (PROJECT / "brat_plugin" / "annotation.conf").read_text()
    write_file(
        root / "annotation.conf", conf.replace("[relations]", "[relations]\nAbout\tArg1:<ENTITY>, Arg2:<ENTITY>")
    )
    path = write_suggested(
        root / "a.txt", MARKED, probabilities=[0.3, 0.7, 0.4, 0.95, 0.3], alternatives={"Varga": ["Varga, 1986; Imura"]}
    )
    model = UndoModel(path, make_failing_brat(tmp_path / "brat"), seed=int(os.environ.get("SEED", 12)))
    for _ in range(RESTART_COUNT + 1):
        with Sidecar(root, "--brat", model.program, allow_brat_errors=True) as sidecar:
            model.connect(sidecar.url)
            for _ in range(STEPS_PER_RUN):
                model.run_random_step()
    expected_events = ["exact", "failed save", "bulk reject", ("redo", "done", False), ("undo", "refused", True)]
    assert all(model.counts[event] > 1 for event in expected_events), model.counts
