"""The review commands over HTTP, with real brat."""

import pytest

from brat_assist.standoff.lines import AttributeLine
from harness import Annotator, list_span_texts, read_ann_file, read_text_provenance, wait_until, write_file
from reviewing import parse_marked, read_saved_annotations, send_command, write_suggested

MARKED = "[We]M1 built [a\ndecoder]M2. [It]M2 feeds [[our]M1 model]M2, and [that model]M2 helps\n[us]M1 all."


@pytest.fixture(scope="module")
def ana(shared_sidecar):
    return Annotator(shared_sidecar.url)


@pytest.fixture(scope="module")
def ben(shared_sidecar):
    return Annotator(shared_sidecar.url, "ben")


def read_sorted_lines(path):
    return sorted(str(read_ann_file(path)).splitlines())


def find_offsets(path, phrase):
    start = path.read_text().index(phrase)
    return {"start": start, "end": start + len(phrase)}


def test_a_command_of_any_size_is_one_log_entry_under_the_users_name(shared_sidecar, ben):
    path = write_suggested(shared_sidecar.root / "logged.txt", " ".join(["[it]M1"] * 79))
    for name in ("reject-chain", "undo"):
        assert send_command(ben, "logged", name, span="T1003")["outcome"] == "done"
    entries = [line.split("\t") for line in (shared_sidecar.root / ".assist" / "brat.log").read_text().splitlines()]
    logged_actions = [(entry[1], entry[5]) for entry in entries if entry[3:5] == ["logged", "FINISH"]]
    assert logged_actions == [("ben", action) for action in ("deleteSpan", "getDocument", "undo", "getDocument")]
    assert len(list_span_texts(path)) == 79


def test_undo_and_redo_are_exact_after_mark_take_edges_and_reject(shared_sidecar, ana):
    path = write_suggested(shared_sidecar.root / "edges.txt", "We show a basic [MSP]M1 design. [It]M1 works.")
    states = [read_sorted_lines(path)]
    new_id = send_command(ana, "edges", "mark", **find_offsets(path, "a basic MSP design"))["focus"]
    states.append(read_sorted_lines(path))
    assert send_command(ana, "edges", "take-edges", span=new_id)["focus"] == "T1001"
    states.append(read_sorted_lines(path))
    send_command(ana, "edges", "reject", span="T1001")
    last = read_sorted_lines(path)
    for earlier in reversed(states):
        assert send_command(ana, "edges", "undo")["outcome"] == "done"
        assert read_sorted_lines(path) == earlier
    for later in (*states[1:], last):
        send_command(ana, "edges", "redo")
        assert read_sorted_lines(path) == later


def test_undo_is_refused_after_another_user_marks_the_same_words(shared_sidecar, ana, ben):
    path = write_suggested(
        shared_sidecar.root / "two.txt", "[A pump]M1 and [a valve]M2. [It]M runs; [the pump]M1, [the valve]M2."
    )
    send_command(ana, "two", "move", span="T1003", other="T1001")
    send_command(ana, "two", "reject", span="T1003")
    new_id = ben.mark("two", *find_offsets(path, "It").values(), comment="mine")["edited"][0][0]
    send_command(ben, "two", "move", span=new_id, other="T1002")
    expected = read_sorted_lines(path)
    reply = send_command(ana, "two", "undo")
    assert reply["outcome"] == "refused"
    assert not reply["harmless"]
    assert send_command(ana, "two", "undo")["outcome"] == "refused"
    assert read_sorted_lines(path) == expected


def test_undo_restores_a_span_whose_id_brat_has_reused(shared_sidecar, ana, ben):
    path = write_suggested(shared_sidecar.root / "reused.txt", "One and two.")
    ana.mark("reused", 0, 3, comment="first")
    send_command(ana, "reused", "reject", span="T1")
    ben.mark("reused", 8, 11, comment="second")
    send_command(ana, "reused", "undo")
    assert sorted(list_span_texts(path)) == ["One", "two"]
    assert "first" in str(read_ann_file(path))
    send_command(ana, "reused", "undo")
    assert list_span_texts(path) == ["two"]
    assert "second" in str(read_ann_file(path))
    assert "first" not in str(read_ann_file(path))


def test_undone_suggestions_are_suggested_again(shared_sidecar, ana):
    write_file(shared_sidecar.root / "again.ann", "T1\tMention 0 2\tIt\n")
    path = write_file(shared_sidecar.root / "again.txt", "It is disclosed in U.S. Pat. No. 5,812,407.")
    before = read_sorted_lines(path)
    for _ in range(2):
        assert send_command(ana, "again", "suggest")["outcome"] == "done"
        assert len(list_span_texts(path)) == 2
        send_command(ana, "again", "undo")
        assert read_sorted_lines(path) == before
        assert read_text_provenance(path) is None


def test_undo_follows_a_document_that_is_renamed(shared_sidecar, ana):
    path = write_suggested(shared_sidecar.root / "before.txt", "[Old name]C and [new name]C.")
    send_command(ana, "before", "reject", span="T1001")
    wait_until(lambda: ana.get("/assist/api/documents?state=in progress&search=before").json()["total"])
    for suffix in (".ann", ".txt"):
        path.with_suffix(suffix).rename(shared_sidecar.root / f"after{suffix}")
    ana.send_action("getDocument", "after")
    assert send_command(ana, "after", "undo")["outcome"] == "done"
    assert len(list_span_texts(shared_sidecar.root / "after.txt")) == 2


@pytest.mark.parametrize("type", [None, "Citation", "PatentCitation"])
def test_mark_never_deletes_a_span(shared_sidecar, ana, type):
    path = write_suggested(shared_sidecar.root / f"mark-{type}.txt", "See [Varga et]C al., [Nature]C 12, 1986.")
    before = read_ann_file(path)
    reply = send_command(ana, path.stem, "mark", type=type, **find_offsets(path, "Varga et al., Nature 12, 1986"))
    assert reply["outcome"] == "refused"
    assert read_ann_file(path) == before


def test_a_citation_does_not_grow_over_its_neighbour(shared_sidecar, ana):
    alternatives = {"Varga, 1986": ["Varga, 1986; Imura", "See Varga, 1986"]}
    path = write_suggested(
        shared_sidecar.root / "neighbour.txt", "See [Varga, 1986]C; [Imura, 2001]C.", alternatives=alternatives
    )
    send_command(ana, "neighbour", "next-best", span="T1001")
    send_command(ana, "neighbour", "grow-right", span="T1001")
    reply = send_command(ana, "neighbour", "grow-right", span="T1001")
    assert reply["outcome"] == "refused"
    assert "“Imura, 2001”" in reply["message"]
    assert read_saved_annotations(path) == parse_marked("[See Varga, 1986;]C [Imura, 2001]C.")[1]


def test_reject_chain_is_refused_if_a_relation_refers_to_a_member(shared_sidecar, ana):
    path = write_suggested(shared_sidecar.root / "refused.txt", MARKED, extra="R1\tAbout Arg1:T1006 Arg2:T1001\t\n")
    before = read_ann_file(path)
    reply = send_command(ana, "refused", "reject-chain", span="T1002")
    assert reply["outcome"] == "refused"
    assert "relation" in reply["message"]
    assert read_ann_file(path) == before


def test_bulk_commands_change_only_unreviewed_suggestions_and_delete_no_note(shared_sidecar, ana):
    marked = "[One]M, [two]M, [three]M, [four]M, [five]M and [six]M."
    path = write_suggested(
        shared_sidecar.root / "bulk.txt", marked, probabilities=[0.3] * 5, extra="#1\tAnnotatorNotes T1001\thm\n"
    )
    send_command(ana, "bulk", "move", span="T1002", other="T1003")
    ana.mark("bulk", *find_offsets(path, "four,").values(), id="T1004", attributes='{"Confidence": "Low"}')
    assert "Kept 1" in send_command(ana, "bulk", "reject-low")["message"]
    send_command(ana, "bulk", "accept-high")
    assert read_saved_annotations(path) == parse_marked("[One]M, [two]M1, [three]M1, [four,]M five and [six]M.")[1]
    assert [attribute.target for attribute in read_ann_file(path).find_all(AttributeLine)] == ["T1001"]


def test_the_version_field_is_optional_and_is_checked_if_sent(shared_sidecar, ana):
    path = write_suggested(shared_sidecar.root / "script.txt", "[One]C and [two]C and [three]C.")
    version = ana.send_action("getDocument", "script")["assist"]["version"]
    later = ana.send_action("deleteSpan", "script", id="T1001")["assist"]["version"]
    assert ana.send_action("deleteSpan", "script", id="T1002", version=version)["stale"]
    ana.send_action("deleteSpan", "script", id="T1003", version=later)
    assert read_saved_annotations(path) == parse_marked("One and [two]C and three.")[1]


@pytest.mark.parametrize(
    ("stem", "name", "fields", "keyword"),
    [
        ("bad", "explode", {}, "reject-chain"),
        ("bad", "mark", {"start": "x", "end": 3}, "offsets"),
        ("bad", "mark", {"start": 0, "end": 999}, "outside"),
        ("bad", "mark", {"start": 3, "end": 4}, "Select"),
        ("bad", "mark", {"start": 0, "end": 3, "type": "A\nB"}, "PatentCitation"),
        ("bad", "reject", {"span": "T7"}, "Choose"),
        ("bad", "merge", {"span": "T1001", "other": "T1002"}, "chained"),
        ("missing", "finish", {}, "renamed"),
        ("../bad", "finish", {}, "collection"),
    ],
)
def test_an_invalid_command_is_explained_and_changes_nothing(shared_sidecar, ana, stem, name, fields, keyword):
    path = write_suggested(shared_sidecar.root / "bad.txt", "[One]C and [it]M.")
    before = read_ann_file(path)
    reply = send_command(ana, stem, name, **fields)
    assert reply.get("outcome") != "done"
    assert keyword in reply.get("error", reply.get("message"))
    assert read_ann_file(path) == before


def test_undo_does_not_restore_a_chain_number_that_was_reassigned(shared_sidecar, ana, ben):
    path = write_suggested(shared_sidecar.root / "numbers.txt", "[We]M1 and [us]M1, [it]M2 and [its]M2, they.")

    def get_chain_numbers(reply):
        return {chain["members"][0]: chain["number"] for chain in reply["annotations"]["assist"]["chains"]}

    send_command(ana, "numbers", "reject-chain", span="T1001")
    marked = send_command(ben, "numbers", "mark", type="Mention", **find_offsets(path, "they"))
    assert get_chain_numbers(marked) == {"T1003": 2, marked["focus"]: 1}
    assert get_chain_numbers(send_command(ana, "numbers", "undo")) == {"T1001": 3, "T1003": 2, marked["focus"]: 1}
    send_command(ana, "numbers", "redo")
    send_command(ben, "numbers", "undo")
    assert get_chain_numbers(send_command(ana, "numbers", "undo")) == {"T1001": 3, "T1003": 2}


def test_a_drag_that_barely_overlaps_a_suggestion_only_selects(shared_sidecar, ana):
    path = write_suggested(shared_sidecar.root / "brush.txt", "See [Varga et al., 1986]C; Imura et al., 2001.")
    before = read_ann_file(path)
    reply = send_command(ana, "brush", "mark", **find_offsets(path, "1986; Imura et al., 2001"))
    assert reply["selected"] is True
    assert read_ann_file(path) == before


def test_mark_with_a_type_refuses_a_passage_and_a_large_move_of_a_reviewed_citation(shared_sidecar, ana):
    path = write_suggested(
        shared_sidecar.root / "typed.txt", "[Okafor, Nature 12:34]C and [Varga, Cell 5:6]C. " + "So on. " * 400
    )
    send_command(ana, "typed", "accept", span="T1001")
    before = read_ann_file(path)
    reply = send_command(ana, "typed", "mark", type="PatentCitation", **find_offsets(path, "Nature"))
    assert reply["outcome"] == "refused"
    assert "“Okafor, Nature 12:34”" in reply["message"]
    for type in ("Mention", "PatentCitation"):
        assert "passage" in send_command(ana, "typed", "mark", type=type, start=25, end=2500)["message"]
    assert read_ann_file(path) == before
    reply = send_command(ana, "typed", "mark", type="PatentCitation", **find_offsets(path, "Cell"))
    assert "“Varga, Cell 5:6”" in reply["message"]
    assert list_span_texts(path, "Citation") == ["Okafor, Nature 12:34"]
    assert list_span_texts(path, "PatentCitation") == ["Cell"]
    assert send_command(ana, "typed", "mark", type="PatentCitation", start=100, end=1200)["outcome"] == "done"


def test_reject_chain_reports_deleted_notes(shared_sidecar, ana):
    path = write_suggested(
        shared_sidecar.root / "noted.txt", "[We]M1 and [us]M1.", extra="#1\tAnnotatorNotes T1002\thm\n"
    )
    reply = send_command(ana, "noted", "reject-chain", span="T1001")
    assert "notes" in reply["message"]
    assert list_span_texts(path) == []


def test_repeat_requires_a_reviewed_span(shared_sidecar, ana):
    path = write_suggested(
        shared_sidecar.root / "again-and.txt", "[In [it]M1 and [it]M1 and [it]M1 and [us]M1]M, [we]M1 see it."
    )
    before = read_ann_file(path)
    reply = send_command(ana, path.stem, "repeat", span="T1002")
    assert reply["outcome"] == "refused"
    assert reply["harmless"]
    assert read_ann_file(path) == before
    send_command(ana, path.stem, "retype", span="T1002", type="Citation")
    send_command(ana, path.stem, "repeat", span="T1002")
    assert read_saved_annotations(path) == parse_marked("[In [it]C and [it]C and [it]C and [us]M1]M, [we]M1 see it.")[1]


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\r", "\f", "\u2028"], ids=ascii)
def test_brats_dialog_marks_across_any_line_break_and_undo_describes_its_edits(shared_sidecar, ana, gap):
    path = write_suggested(shared_sidecar.root / f"break-{gap.encode().hex()}.txt", f"See Varga{gap}1986.")
    ana.mark(path.stem, 4, 13 + len(gap), "Citation", comment="kept")
    assert read_saved_annotations(path) == parse_marked(f"See [Varga{gap}1986]C.")[1]
    assert "kept" in str(read_ann_file(path))
    ana.send_action("deleteSpan", path.stem, id="T1")
    for verb, expected_count in (("Deleted", 1), ("Marked", 0)):
        assert f"{verb} “Varga 1986”" in send_command(ana, path.stem, "undo")["message"]
        assert len(list_span_texts(path)) == expected_count
