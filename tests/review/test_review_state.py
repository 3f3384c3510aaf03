"""Bulk commands preserve users' links and rejections, and a drag changes only a span that it mostly overlaps."""

from contextlib import suppress

import pytest

from brat_assist.brat.conf import ConfFile
from brat_assist.brat.schema_parser import parse_schema
from brat_assist.collection.annotate import annotate
from brat_assist.review.commands import COMMANDS
from brat_assist.review.commands.arguments import AmbiguousSelectionError, CommandArguments
from brat_assist.review.edit import Edit
from brat_assist.review.editor import Editor
from brat_assist.review.snapshot import DocumentSnapshot, NothingToDoError
from brat_assist.settings import Settings
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Span
from brat_assist.standoff.lines import SpanLine
from brat_assist.standoff.rendering import render_suggestions
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames
from harness import read_ann_file
from reviewing import build_suggested, parse_marked, read_saved_annotations, write_suggested

PROSE = "The two parts are mixed at a ratio of 2:1 and stirred. The mix is left to cool. It is then ground to 10:1."


def build_snapshot(marked, **options):
    text, ann = build_suggested(marked, **options)
    return DocumentSnapshot(text, str(ann), Settings())


def apply_command(snapshot, name, **arguments):
    edit = Edit(snapshot, 2000)
    COMMANDS[name](edit, CommandArguments(**arguments))
    return edit.build_snapshot()


def get_selection(snapshot, phrase):
    return snapshot.text.index(phrase), snapshot.text.index(phrase) + len(phrase)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("merge", {"span_id": "T1003", "anchor_id": "T1001"}, "[a]M1 [a]M1 [a]M1 [a]M1 [a]M1 a"),
        ("merge", {"span_id": "T1001", "anchor_id": "T1004"}, "[a]M1 [a]M1 [a]M1 [a]M1 [a]M1 a"),
        ("split", {"span_id": "T1004"}, "a a [a]M [a]M1 [a]M1 a"),
        ("move", {"span_id": "T1003", "anchor_id": "T1001"}, "[a]M1 a [a]M1 a a a"),
        ("take-out", {"span_id": "T1004"}, "a a a [a]M a a"),
    ],
)
@pytest.mark.parametrize("bulk_command", ["reject-low", "reject-all"])
def test_a_bulk_reject_keeps_mentions_that_a_user_has_relinked(name, arguments, expected, bulk_command):
    snapshot = build_snapshot("[a]M1 [a]M1 [a]M2 [a]M2 [a]M2 [a]M", probabilities=[0.1] * 6)
    snapshot = apply_command(apply_command(snapshot, name, **arguments), bulk_command, span_id="T1006")
    assert snapshot.parsed.annotations == parse_marked(expected)[1]


def test_merging_one_mention_into_a_chain_reviews_the_chain():
    snapshot = apply_command(
        build_snapshot("[a]M1 [a]M1 [a]M", probabilities=[0.1] * 3), "merge", span_id="T1003", anchor_id="T1002"
    )
    assert snapshot.parsed.confidences == {}


@pytest.mark.parametrize("bulk_command", ["reject-low", "reject-all"])
def test_a_bulk_reject_is_refused_in_a_finished_document(bulk_command):
    snapshot = apply_command(build_snapshot("[a]M1 [a]M1", probabilities=[0.1] * 2), "finish")
    with pytest.raises(NothingToDoError):
        apply_command(snapshot, bulk_command, span_id="T1001")


def test_repeat_never_marks_a_rejected_position_again(root, collection):
    path = write_suggested(root / "a.txt", "lever, lever, lever and [lever]M")
    annotate(collection)

    def run_command(user, name, **arguments):
        return Editor(collection, "a.txt", user, lambda _: None).run_command(name, CommandArguments(**arguments))

    run_command("ana", "reject", span_id="T1001")
    first = run_command("ana", "mark", selection=(0, 5), type="Mention").focus_id
    run_command("ana", "repeat", span_id=first)
    second = next(span.id for span in read_ann_file(path).find_all(SpanLine) if span.start == 7)
    run_command("ana", "reject", span_id=second)
    with pytest.raises(NothingToDoError):
        run_command("ben", "repeat", span_id=first)
    assert read_saved_annotations(path) == parse_marked("[lever]M1, lever, [lever]M1 and lever")[1]


def test_repeat_can_be_undone_and_run_again(root, collection):
    path = write_suggested(root / "a.txt", "lever and lever")
    editor = Editor(collection, "a.txt", "ana", lambda _: None)
    first = editor.run_command("mark", CommandArguments(selection=(0, 5), type="Mention")).focus_id
    editor.run_command("repeat", CommandArguments(first))
    editor.undo_step()
    editor.run_command("repeat", CommandArguments(first))
    assert read_saved_annotations(path) == parse_marked("[lever]M1 and [lever]M1")[1]


@pytest.mark.parametrize(
    ("marked", "dragged"),
    [
        (f"See [Varga et al., Nature 12:34, 1986]C. {PROSE}", f"Varga et al., Nature 12:34, 1986. {PROSE}"),
        ("See [Varga et al., Nature 12:34, 1986]C.", "Varga et al."),
        (f"[Ode]C. {PROSE}", PROSE),
        ("[Ode]C. The mix is 2:1. Add 5 g NaCl. Stir 10 min.", "The mix is 2:1. Add 5 g NaCl. Stir 10 min."),
        (
            "[Ode]C. A valve of this kind is shown in US 4,111,222 and is used here too.",
            "A valve of this kind is shown in US 4,111,222 and is used here too.",
        ),
    ],
)
def test_a_drag_over_prose_or_a_small_part_of_a_span_only_selects(marked, dragged):
    snapshot = build_snapshot(marked)
    with pytest.raises(AmbiguousSelectionError):
        apply_command(snapshot, "mark", selection=get_selection(snapshot, dragged))


@pytest.mark.parametrize("type", [None, "Gene"])
def test_a_drag_that_ends_inside_a_neighbouring_custom_span_leaves_it_unchanged(type):
    text = "the aqueous solution of sodium chloride"
    schema = parse_schema(ConfFile("[entities]\nGene\nDrug\n"), TypeNames())
    lines = render_suggestions(Suggestions((Suggestion(Span(24, 39, "Drug"), 0.9),)), text, TypeNames(), 1001)
    snapshot = DocumentSnapshot(text, str(AnnFile.from_annotations(lines)), Settings(schema=schema))
    with suppress(AmbiguousSelectionError):
        snapshot = apply_command(snapshot, "mark", selection=(4, 27), type=type)
    assert snapshot.parsed.confidences == {Span(24, 39, "Drug"): "High"}


def test_a_drag_marks_a_citation_with_a_long_title():
    citation = "Ode, K. (1997). A simple method for the growth of thin zinc films in air. Thin Films 32, 62-5"
    snapshot = build_snapshot(f"[Imura]C. {citation}")
    snapshot = apply_command(snapshot, "mark", selection=get_selection(snapshot, citation))
    assert [span.extract_text(snapshot.text) for span in snapshot.parsed.annotations.spans] == ["Imura", citation]


def test_next_best_cycles_through_the_boundaries():
    snapshot = build_snapshot("See [Varga]C, 1986; Imura.", alternatives={"Varga": ["Varga, 1986", "See Varga"]})
    span_texts = []
    for _ in range(4):
        snapshot = apply_command(snapshot, "next-best", span_id="T1001")
        span_texts.append(snapshot.get_span_text(snapshot.annotations.spans["T1001"]))
    assert span_texts == ["Varga, 1986", "See Varga", "Varga", "Varga, 1986"]
