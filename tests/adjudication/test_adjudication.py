"""Assigning copies, and adjudicating two finished copies into their original."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from brat_assist.adjudication.copies import assign_copies
from brat_assist.adjudication.gold_writer import adjudicate_pair
from brat_assist.adjudication.pairs import read_pair
from brat_assist.collection.database.assignments import AssignmentReason, assign_document
from brat_assist.collection.database.pairs import PairState
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.versions import versions
from brat_assist.errors import AssistError
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.export import export
from brat_assist.reports.queue import assign_next_document
from brat_assist.reports.statistics import statistics
from brat_assist.standoff.gold import LabelOrigin, read_gold
from brat_assist.standoff.integrity import find_syntax_error
from brat_assist.standoff.layers import ALL_LAYERS
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import SkipReason
from harness import Annotator, list_span_texts, read_ann_file, wait_until, write_file, write_published
from reviewing import Reviewer, parse_marked, read_saved_annotations, send_command, write_suggested

DONE = "T9\tDone 0 1\t\nE9\tDone:T9\n"
TEXT = "The old lever (Ode, 1999) is short. It turns, and the arm holds it."
ANA_SPANS = [("The old lever", "Mention"), ("It", "Mention"), ("it.", "Mention"), ("Ode, 1999", "Citation")]
BEN_SPANS = [
    ("old lever", "Mention"),
    ("It", "Mention"),
    ("the arm", "Mention"),
    ("it.", "Mention"),
    ("Ode, 1999", "Citation"),
]


def annotate_twice(first, second):
    write_published(first, TEXT, ANA_SPANS, [("Coreference", [0, 1, 2])], done=True)
    write_published(second, TEXT, BEN_SPANS, [("Coreference", [0, 1]), ("Coreference", [2, 3])], done=True)


def get_copy_paths(root, name="a.txt"):
    return [root / "double-annotation" / user / name for user in ("ana", "ben")]


def read_normalized(text, ann):
    return read_annotations(ann).normalize(text)


def test_copies_are_not_gold_until_they_are_adjudicated_into_one_document(root, collection, tmp_path):
    original = write_published(root / "x" / "a.txt", TEXT, ANA_SPANS[3:])
    write_file(root / "x" / "assist.toml", "coreference_up_to = 99")
    write_file(root / "begun.txt", "Begun.")
    write_file(root / "begun.ann", "T1\tMention 0 5\tBegun\n")
    assert assign_copies(collection, 0.5, ["ana", "ben"]).document_names == ["x/a.txt"]
    repeated = assign_copies(collection, 0.5, ["ana", "ben"])
    assert repeated.copied_count == 0
    assert repeated.existing_count == 1
    copies = get_copy_paths(root, "x/a.txt")
    assert copies[0].with_name("assist.toml").exists()
    for copy in copies:
        write_published(copy, TEXT, [])
    bring_up_to_date(collection)
    assert [assign_next_document(collection, user) for user in ("ben", "cy", "dee")] == [
        "double-annotation/ben/x/a.txt",
        "begun.txt",
        None,
    ]

    annotate_twice(*copies)
    bring_up_to_date(collection)
    stats = statistics(collection)
    assert sum(stats["documents"].values()) == 2
    assert stats["annotations"] == {}
    (scores,) = stats["agreement"]
    assert scores["spans"] == pytest.approx({"Citation": 1, "Mention": 4 / 7})
    assert GoldReader(collection).read_corpus().distinct_records == []

    pair = read_pair(collection, "x/a.txt")
    assert [
        (difference.kind, difference.anchor.extract_text(TEXT)) for difference in pair.compared.comparison.differences
    ] == [("span", "The old lever"), ("span", "the arm"), ("link", "it.")]
    with pytest.raises(AssistError):
        adjudicate_pair(collection, "x/a.txt", ["second", "first", "first"], "stale")
    assert list_span_texts(original, "Mention") == []
    adjudicate_pair(collection, "x/a.txt", ["second", "first", "first"], pair.version)
    assert list_span_texts(original, "Mention") == ["old lever", "It", "it."]
    (gold,) = GoldReader(collection).read_corpus().distinct_records
    assert [document.name for document in read_gold(root).documents] == ["begun", "x/a"]
    assert gold.document.name == "x/a.txt"
    assert [len(chain.spans) for chain in gold.document.annotations.chains] == [3]
    bring_up_to_date(collection)
    assert statistics(collection)["annotations"] == {"Citation": 1, "Mention": 3}
    assert export(collection, "jsonl", tmp_path / "out").sources[0]["annotators"] == ["ana", "ben"]


def test_relations_events_attributes_and_notes_are_adjudicated_into_a_renamed_original(root, collection):
    marked = "[We]M1 use [a pump]M, and [we]M1 like it."
    extra = (
        "R1\tOwns Arg1:T1001 Arg2:T1002\nT1\tUse 3 6\tuse\nE1\tUse:T1 Arg1:T1001 Arg2:T1002\nA1\tNegated E1\n"
        "#1\tAnnotatorNotes R1\tsure\n#2\tAnnotatorNotes sent:1\ttypo\nN1\tReference T1002 wiki:Pump\tPump\n"
    )
    ana, ben = get_copy_paths(root)
    write_suggested(ana, marked, extra + DONE + "A2\tTone T1002 warm\n")
    blind = tuple((layer, SkipReason.BLIND) for layer in ALL_LAYERS)
    write_suggested(ben, marked, extra + DONE + "A2\tTone T1002 cold\n", layers=(), skipped_layers=blind)
    original = write_suggested(root / "moved" / "b.txt", parse_marked(marked)[0])
    bring_up_to_date(collection)
    pair = read_pair(collection, "moved/b.txt")
    assert statistics(collection)["agreement"][0]["others"]["attributes"] == 0.5
    adjudicate_pair(collection, "moved/b.txt", ["second"], pair.version)
    text = original.read_text()
    assert find_syntax_error(read_ann_file(original)) is None
    assert read_normalized(text, read_ann_file(original)) == read_normalized(text, read_ann_file(ben))
    (gold,) = GoldReader(collection).read_corpus().distinct_records
    assert gold.document.layers == ALL_LAYERS
    assert gold.origin == LabelOrigin.ASSISTED


LINKED = "[We]M use it, [we]M say, as [we]M like it."
LINKS = "R1\tCoreference Arg1:T1002 Arg2:T1001\nR2\tCoreference Arg1:T1003 Arg2:T1002\n"


@pytest.mark.parametrize("choice", ["first", "second"])
def test_notes_and_attributes_on_a_chain_relation_are_adjudicated(root, collection, choice):
    copies, both = get_copy_paths(root), LINKS + DONE + "A1\tUnsure R1\n"
    write_suggested(copies[0], LINKED, both + "#1\tAnnotatorNotes R2\tthe authors\n")
    write_suggested(copies[1], LINKED, both)
    original = write_suggested(root / "a.txt", parse_marked(LINKED)[0])
    bring_up_to_date(collection)
    adjudicate_pair(collection, "a.txt", [choice], read_pair(collection, "a.txt").version)
    gold, text = read_ann_file(original), original.read_text()
    assert find_syntax_error(gold) is None
    assert "\tUnsure R" in str(gold)
    assert ("the authors" in str(gold)) == (choice == "first")
    chosen = read_ann_file(copies[0 if choice == "first" else 1])
    assert read_normalized(text, gold) == read_normalized(text, chosen)


def test_edits_in_the_original_are_overwritten_only_on_request(root, collection):
    annotate_twice(*get_copy_paths(root))
    write_file(root / "a.txt", TEXT)
    write_file(root / "a.ann", "T1\tMention 0 3\tThe\n" + DONE)
    bring_up_to_date(collection)
    pair = read_pair(collection, "a.txt")
    assert pair.state is PairState.BYPASSED
    with pytest.raises(AssistError, match=r"a\.txt"):
        adjudicate_pair(collection, "a.txt", ["first"] * 3, pair.version)
    assert list_span_texts(root / "a.txt", "Mention") == ["The"]
    adjudicate_pair(collection, "a.txt", ["first"] * 3, pair.version, overwrite_original=True)
    assert read_pair(collection, "a.txt").state is PairState.ADJUDICATED
    assert "T1\tMention 0 3" in str(versions(collection.ledger, "a.txt")[0].ann)


def test_an_export_reports_finished_copies_without_an_original(root, collection, tmp_path):
    annotate_twice(*get_copy_paths(root))
    skipped = export(collection, "jsonl", tmp_path / "out").skipped
    assert f"problem: {len(skipped)}." in (tmp_path / "out" / "README.md").read_text()
    assert [line.partition(":")[0] for line in skipped] == [
        f"double-annotation/{user}/a.txt" for user in ("ana", "ben")
    ]
    write_file(root / "renamed.txt", TEXT)
    assert export(collection, "jsonl", tmp_path / "out").skipped == []


def test_assign_copies_skips_assigned_documents_and_counts_annotator_pairs_separately(root, collection):
    for number in range(4):
        write_published(root / f"{number}.txt", f"Text {number}.", [])
    assign_document(collection.ledger, "0.txt", "eve", AssignmentReason.CLAIMED)
    first, second = (assign_copies(collection, 0.5, users) for users in (["ana", "ben"], ["cy", "dee"]))
    assert sorted([*first.document_names, *second.document_names]) == ["1.txt", "2.txt", "3.txt"]
    assert second.copied_count == 1
    assert second.target_count == 2
    assert str(second) != str(replace(second, target_count=1))  # the message reports the shortfall


def test_a_lead_assigns_copies_previews_the_gold_and_adjudicates_in_the_browser(shared_sidecar, new_page):
    write_suggested(shared_sidecar.root / "a.txt", "See [Varga, 1986]C.")
    page = new_page()
    lead = Reviewer(page, shared_sidecar)
    page.goto(f"{shared_sidecar.url}/assist/agreement")
    for label, value in (("First annotator", "ana"), ("Second annotator", "ben"), ("Percent", "100")):
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Assign copies").click()
    expect(page.locator("#pairs")).to_contain_text("waiting", timeout=100)
    lead.open(shared_sidecar.root / "a.txt")
    warning = lead.read_element("#assist-whose")
    assert "ana" in warning
    assert "ben" in warning

    for user, end in (("ana", 15), ("ben", 16)):
        annotator, directory = Annotator(shared_sidecar.url, user), f"/double-annotation/{user}/"
        annotator.send_action("getDocument", f"{directory[1:]}a")
        send_command(annotator, "a", "mark", collection=directory, start=4, end=end, type="Citation")
        assert send_command(annotator, "a", "finish", collection=directory)["outcome"] == "done"
    wait_until(lambda: "to adjudicate" in lead.script.get("/assist/agreement").text)
    page.goto(f"{shared_sidecar.url}/assist/agreement/pair?document=a.txt")
    page.get_by_label("ben").check()
    page.get_by_role("button", name="Show the resulting gold").click()
    expect(page.locator("#gold mark")).to_have_text("Varga, 1986.")
    assert "Done" not in str(read_ann_file(shared_sidecar.root / "a.txt"))
    page.get_by_role("button", name="Save as gold").click()
    expect(page.locator("#pairs")).to_contain_text("adjudicated", timeout=100)
    assert read_saved_annotations(shared_sidecar.root / "a.txt") == parse_marked("See [Varga, 1986.]C")[1]


def test_the_page_shows_a_moved_span_with_the_chain_of_both_sides(shared_sidecar):
    annotate_twice(*get_copy_paths(shared_sidecar.root, "links.txt"))
    lead = Annotator(shared_sidecar.url)
    wait_until(lambda: "links.txt" in lead.get("/assist/agreement").text)
    page = wait_until(lambda: lead.get("/assist/agreement/pair?document=links.txt")).text
    assert "<mark>it.</mark> with <mark>The old lever</mark> = <mark>It</mark>" in page
    assert "<mark>it.</mark> with <mark>the arm</mark>" in page
