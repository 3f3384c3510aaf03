"""Count the gestures needed to correct documents to their gold, with the plug-in and in stock brat.

    PYTHONPATH=server:tests python benchmarks/gestures.py DATA_DIR [--models DIR] [--documents N]

DATA_DIR holds patents/dev and abstracts/dev in brat's format. The models must not have trained on them.

A gesture is a key, a click, a double click or a drag. A key that acts on the focused span also costs the click that
focuses the span. Reading, scrolling and pointing are free in both.

For the plug-in, the real commands are run, and the result must equal the gold. For stock brat, the cost is that of an
optimal sequence of the gestures that tests/review/test_stock_brat.py makes in a browser.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from brat_assist.pipeline.models import Models
from brat_assist.review.commands import COMMANDS
from brat_assist.review.commands.arguments import CommandArguments
from brat_assist.review.commands.repeats import find_repetitions
from brat_assist.review.edit import Edit
from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.settings import Settings
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import read_gold
from brat_assist.standoff.layers import CITATION, MENTION, Layer
from brat_assist.standoff.lines import SpanLine
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.rendering import render_suggestions
from brat_assist.standoff.suggestions import Suggestions
from brat_assist.standoff.type_names import TypeNames

# The patents' gold has no chains, so none are suggested there.
GENRES = {"patents": frozenset({Layer.CITATIONS, Layer.PATENT_CITATIONS}), "abstracts": frozenset({Layer.COREFERENCE})}
MAX_DRAG_LENGTH = 3000  # characters; a longer drag would need scrolling


@dataclass(frozen=True)
class GestureCosts:
    delete: int
    move: int
    retype: int
    add_first_type: int
    add: int
    link: int
    unlink: int


# As installed, brat asks for a confirmation, and its dialog opens with the first type chosen.
STOCK = GestureCosts(delete=3, move=3, retype=3, add_first_type=2, add=3, link=2, unlink=3)
# With "Normal" in place of "Careful" among its options, a type's key ends the dialog, and deleting is not confirmed.
UNCONFIRMED = GestureCosts(delete=2, move=3, retype=2, add_first_type=2, add=2, link=2, unlink=2)


LABEL, DRAG, KEY, CHOICE = "a label's button", "drag", "key", "clicks to choose a span"


def to_span(span):
    return Span(span.start, span.end, span.type)


def list_chains(snapshot):
    return [chain.members for chain in snapshot.annotations.chain_lines]


def match_suggestions(snapshot, gold):
    """Map suggestion ids to gold spans: an exact match, or else the unmatched span with the highest overlap.

    A mention is matched inexactly only if it then lies in the correct chain, or in none.
    """
    spans, chains = snapshot.annotations.spans, snapshot.annotations.chain_by_id
    gold_by_id = {id: to_span(span) for id, span in spans.items() if to_span(span) in gold.spans}
    gold_chain_by_span = {span: chain for chain in gold.chains for span in chain.spans}
    candidates = [
        (suggested.get_overlap_ratio(span.start, span.end), id, span)
        for id, suggested in spans.items()
        for span in gold.spans
        if suggested.get_overlap_length(span.start, span.end)
    ]
    for _, id, span in sorted(candidates, reverse=True):
        others = chains[id].members if id in chains else ()
        gold_chains = {gold_chain_by_span.get(gold_by_id[other]) for other in others if other in gold_by_id}
        is_compatible = not gold_chains or gold_chain_by_span.get(span) in gold_chains
        if is_compatible and id not in gold_by_id and span not in gold_by_id.values():
            gold_by_id[id] = span
    return gold_by_id


def count_stock_gestures(snapshot, gold, costs):
    spans, gold_by_id = snapshot.annotations.spans, match_suggestions(snapshot, gold)
    cost = costs.delete * (len(spans) - len(gold_by_id))
    for id, span in gold_by_id.items():
        cost += costs.move * ((spans[id].start, spans[id].end) != (span.start, span.end))
        cost += costs.retype * (spans[id].type != span.type)
    for span in set(gold.spans) - set(gold_by_id.values()):
        cost += costs.add_first_type if span.type == CITATION else costs.add

    # The largest correct subset of each suggested chain stays linked. Deleting an arc unlinks both of its ends.
    gold_chain_by_span = {span: chain for chain in gold.chains for span in chain.spans}
    link_count = sum(len(chain.spans) - 1 for chain in gold.chains)
    for members in list_chains(snapshot):
        subset_sizes = Counter(gold_chain_by_span.get(gold_by_id[id], id) for id in members if id in gold_by_id)
        retained_count = max(subset_sizes.values(), default=0)
        removed_count = subset_sizes.total() - retained_count
        cost += costs.unlink * ((removed_count + 1) // 2)
        link_count -= max(0, retained_count - removed_count % 2 - 1)
    return cost + costs.link * link_count


@dataclass
class Annotator:
    """A simulated plug-in user who knows `gold`, and first marks and corrects, then rejects, then links."""

    snapshot: DocumentSnapshot
    gold: DocumentAnnotations
    focus_id: str | None = None
    last_id: int = 100_000
    gestures: Counter = field(default_factory=Counter)

    @property
    def spans(self):
        return self.snapshot.annotations.spans

    def try_command(self, command, **arguments):
        """Return the edit that `command` would make, or None if it is refused."""
        edit = Edit(self.snapshot, self.last_id)
        try:
            COMMANDS[command](edit, CommandArguments(**arguments))
        except CommandError:
            return None
        return edit

    def run_command(self, kind, command, **arguments):
        """Run `command` and count one gesture of `kind`. Return False if it is refused or only selects."""
        self.gestures[f"{command} by {kind}"] += 1
        if edit := self.try_command(command, **arguments):
            self.snapshot, self.last_id = edit.build_snapshot(), edit.allocate_id_number()
            self.focus_id = edit.focus_id
        return edit is not None

    def press_key(self, command, id, **arguments):
        self.gestures[CHOICE] += self.focus_id != id
        return self.run_command(KEY, command, span_id=id, **arguments)

    def find_id(self, span):
        return next((id for id, candidate in self.spans.items() if to_span(candidate) == span), None)

    def list_wrong_spans(self):
        return [span for span in self.spans.values() if to_span(span) not in self.gold.spans]

    def get_chain(self, id):
        chain = self.snapshot.annotations.chain_by_id.get(id)
        return chain.members if chain else {id}

    def get_gold_chain(self, span):
        return next((chain.spans for chain in self.gold.chains if span in chain.spans), (span,))

    def is_in_gold_chain(self, span, id):
        """Return whether most members of the chain of `id` are in the gold chain of `span`."""
        correct_count = sum(to_span(self.spans[member]) in self.get_gold_chain(span) for member in self.get_chain(id))
        return 2 * correct_count > len(self.get_chain(id))

    def correct_document(self):
        gold_by_id = match_suggestions(self.snapshot, self.gold)
        suggestion_ids = {span: id for id, span in gold_by_id.items()}
        # A drag over one citation can move its neighbour, which then has to be marked again.
        for candidate_ids in (suggestion_ids, {}, {}):
            for span in sorted(self.gold.spans, key=lambda span: (self.get_gold_chain(span), span)):
                if not self.find_id(span):
                    self.create_gold_span(span, candidate_ids.get(span))
                    self.repeat_if_cheaper()
        while wrong := self.list_wrong_spans():
            _, reject = max(self.iter_rejection_strategies(wrong), key=lambda strategy: strategy[0])
            reject()
        self.repair_chains()

    def create_gold_span(self, span, suggestion_id):
        selection = (span.start, span.end)
        if (
            suggestion_id in self.spans
            and (edit := self.try_command("next-best", span_id=suggestion_id))
            and to_span(edit.spans[suggestion_id]) == span
        ):
            return self.run_command(LABEL, "next-best", span_id=suggestion_id)
        anchor_ids = [id for id in self.spans if span.type == MENTION and self.is_in_gold_chain(span, id)]
        if anchor_ids and suggestion_id not in self.spans:
            self.gestures[CHOICE] += self.focus_id not in anchor_ids
            anchor_id = self.focus_id if self.focus_id in anchor_ids else anchor_ids[0]
            if not self.run_command(DRAG, "mark", selection=selection, anchor_id=anchor_id):
                self.run_command(KEY, "mark", selection=selection, anchor_id=anchor_id, type=MENTION)
            return None
        if not self.run_command(DRAG, "mark", selection=selection):
            self.resolve_selection(span, suggestion_id)
        if self.spans[self.focus_id].type != span.type:
            self.press_key("retype", self.focus_id, type=span.type)
        if span.type == MENTION and suggestion_id in self.spans and suggestion_id != self.focus_id:
            edit = self.try_command("take-edges", span_id=self.focus_id)
            if edit and edit.focus_id == suggestion_id:
                self.press_key("take-edges", self.focus_id)
        return None

    def resolve_selection(self, span, suggestion_id):
        """Press the key that applies the selection, after a drag over `span` has only selected."""
        selection = (span.start, span.end)
        edit = self.try_command("take-edges", selection=selection)
        is_refused = not self.try_command("mark", selection=selection, type=span.type)
        if (
            edit
            and edit.focus_id == suggestion_id
            and (span.type == MENTION or (is_refused and not self.try_command("join", selection=selection)))
        ):
            return self.run_command(KEY, "take-edges", selection=selection)
        if span.type != MENTION and self.try_command("join", selection=selection):
            return self.run_command(KEY, "join", selection=selection)
        return self.run_command(KEY, "mark", selection=selection, type=span.type)

    def repeat_if_cheaper(self):
        span = self.spans[self.focus_id]
        occurrences = [
            Span(repetition.fragments[0][0], repetition.fragments[-1][1], span.type)
            for repetition in find_repetitions(self.snapshot, span)
        ]
        correct_count = sum(occurrence in self.gold.spans for occurrence in occurrences)
        if correct_count * (2 if span.is_mention else 1) > 1 + len(occurrences) - correct_count:
            self.press_key("repeat", span.id)

    def iter_rejection_strategies(self, wrong):
        """Yield (gestures saved over single rejections, action) pairs. Actions first accept correct spans in range."""
        wrong_ids = {span.id for span in wrong}
        unreviewed = [span for span in self.spans.values() if span.confidence]

        def build_strategy(spans, cost, action):
            correct_ids = [span.id for span in spans if span.id not in wrong_ids]

            def run_strategy():
                for id in correct_ids:
                    self.run_command(LABEL, "accept", span_id=id)
                action()

            return len(spans) - 2 * len(correct_ids) - cost, run_strategy

        yield 0, partial(self.run_command, LABEL, "reject", span_id=wrong[0].id)
        yield build_strategy(
            [other for other in unreviewed if other.confidence == "Low"],
            1,
            partial(self.run_command, KEY, "reject-low"),
        )
        for span in wrong:
            if span.is_mention and self.get_chain(span.id) <= wrong_ids:
                yield (
                    len(self.get_chain(span.id)) - 1,
                    partial(self.run_command, LABEL, "reject-chain", span_id=span.id),
                )
            matching = [
                other
                for other in unreviewed
                if (other.type, self.snapshot.get_normalized_text(other))
                == (span.type, self.snapshot.get_normalized_text(span))
            ]
            yield build_strategy(matching, 1, partial(self.run_command, LABEL, "reject-all", span_id=span.id))
        for is_wrong, group in groupby(unreviewed, key=lambda span: span.id in wrong_ids):
            run = list(group)
            start, end = run[0].start, max(span.end for span in run)
            if is_wrong and end - start <= MAX_DRAG_LENGTH:
                inside = [span for span in unreviewed if start <= span.start and span.end <= end]
                yield build_strategy(inside, 2, partial(self.reject_between, start, end))

    def reject_between(self, start, end):
        self.gestures["drags to select"] += 1
        self.run_command(KEY, "reject-all", selection=(start, end))

    def repair_chains(self):
        gold_chain_by_id = {self.find_id(span): chain for chain in self.gold.chains for span in chain.spans}
        for members in list_chains(self.snapshot):
            ids = [span.id for span in self.snapshot.annotations.get_sorted_spans(members)]
            majority_chain = Counter(map(gold_chain_by_id.get, ids)).most_common(1)[0][0]
            misplaced_ids = [
                id for id in ids if gold_chain_by_id.get(id) != majority_chain or id not in gold_chain_by_id
            ]
            if (
                len(misplaced_ids) > 2
                and misplaced_ids == ids[-len(misplaced_ids) :] != ids
                and len(set(map(gold_chain_by_id.get, misplaced_ids))) == 1
            ):
                self.press_key("split", misplaced_ids[0])
                continue
            for id in (id for id in misplaced_ids if len(self.get_chain(id)) > 1):
                others = map(self.find_id, gold_chain_by_id[id].spans) if id in gold_chain_by_id else ()
                anchor_ids = (
                    candidate
                    for candidate in others
                    if candidate != id
                    and all(
                        gold_chain_by_id.get(member) == gold_chain_by_id[id] for member in self.get_chain(candidate)
                    )
                )
                if anchor_id := next(anchor_ids, None):
                    self.run_command(DRAG, "move", span_id=id, anchor_id=anchor_id)
                else:
                    self.run_command(LABEL, "take-out", span_id=id)
        for chain in self.gold.chains:
            first, *others = map(self.find_id, chain.spans)
            for id in others:
                if id not in self.get_chain(first):
                    self.run_command(DRAG, "merge", span_id=id, anchor_id=first)


def count_plugin_gestures(snapshot, gold):
    annotator = Annotator(snapshot, gold)
    annotator.correct_document()
    assert read_annotations(annotator.snapshot.ann).normalize(snapshot.text) == gold
    return annotator.gestures


def trim_spans(annotations: DocumentAnnotations, text):
    """Trim whitespace from span boundaries, which no drag can include, with or without the plug-in."""
    return annotations.map_spans(lambda span: to_span(SpanLine.from_offsets("", span.type, span.start, span.end, text)))


def measure_documents(documents, layers, suggest):
    totals, gesture_counts = Counter(), Counter()
    for document in documents:
        gold = trim_spans(document.select_layers(layers).annotations, document.text)
        ann = AnnFile.from_annotations(
            render_suggestions(suggest(document.text, layers), document.text, TypeNames(), 1001)
        )
        snapshot = DocumentSnapshot(
            document.text, str(ann), Settings(layers=layers, coreference_up_to=len(document.text))
        )
        gesture_counts += count_plugin_gestures(snapshot, gold)
        totals["gold"] += len(gold.spans)
        totals["stock"] += count_stock_gestures(snapshot, gold, STOCK)
        totals["unconfirmed"] += count_stock_gestures(snapshot, gold, UNCONFIRMED)
    totals["plug-in"] = gesture_counts.total()
    return totals, gesture_counts


def print_totals(title, totals):
    plugin, stock, unconfirmed = totals["plug-in"], totals["stock"], totals["unconfirmed"]
    print(
        f"{title:28} {totals['gold']:5} gold spans   plug-in {plugin:5}   stock {stock:5} ({plugin / stock:.2f})"
        f"   stock without confirmations {unconfirmed:5} ({plugin / unconfirmed:.2f})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path, default=PRETRAINED_MODELS)
    parser.add_argument(
        "--documents", type=int, default=10, help="documents per genre: the first by name that have gold spans"
    )
    arguments = parser.parse_args()
    if arguments.models == PRETRAINED_MODELS:
        print("The pretrained models may have trained on dev. For unbiased figures, pass --models.")
    conditions = {"corrected": Models(arguments.models).suggest, "from scratch": lambda *_: Suggestions()}
    for condition, suggest in conditions.items():
        combined = Counter()
        for genre, layers in GENRES.items():
            documents = [
                document
                for document in read_gold(arguments.data / genre / "dev").documents
                if document.annotations.spans
            ]
            totals, gesture_counts = measure_documents(documents[: arguments.documents], layers, suggest)
            print_totals(f"{genre}, {condition}", totals)
            print("    " + ", ".join(f"{count} {kind}" for kind, count in gesture_counts.most_common()))
            combined += totals
        print_totals(f"both, {condition}", combined)


if __name__ == "__main__":
    main()
