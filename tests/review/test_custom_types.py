"""Reviewing custom types: in Chromium with real brat, and with random commands by two users."""

import json
import random
import shutil
from itertools import combinations

import pytest
from playwright.sync_api import expect

from brat_assist.collection.folder import Collection
from brat_assist.review.commands.arguments import CommandArguments
from brat_assist.review.editor import Editor
from brat_assist.review.snapshot import CommandError
from brat_assist.review.tokens import find_token_boundaries
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.lines import AttributeLine, CommentLine, EventLine, SpanLine, get_line_id, list_referenced_ids
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import ProvenanceRecord, compute_content_digest, compute_digest
from brat_assist.standoff.rendering import render_suggestions
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames
from harness import PASSWORD, Sidecar, fetch_brat, list_span_texts, read_ann_file, write_file
from recipes import CONF, parse_recipe
from reviewing import Reviewer

OVERLAP_CONF = CONF.replace("[events]", "<OVERLAP>\tArg1:Material, Arg2:Equipment, <OVL-TYPE>:contain\n[events]")


def write_configuration(root):
    write_file(root / "assist.toml", 'layers = ["entities"]')
    write_file(root / "annotation.conf", OVERLAP_CONF)
    write_file(root / "visual.conf", "[labels]\n[drawing]\nMaterial\tbgColor:#ff00aa\n")
    write_file(root / "kb_shortcuts.conf", "M\tMaterial\nX\tEquipment\n")
    write_file(root / "tools.conf", "[options]\nValidation\tvalidate:all\n")


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory, entity_collection_root):
    root = tmp_path_factory.mktemp("custom-types") / "corpus"
    write_configuration(root)
    shutil.copytree(entity_collection_root / ".assist" / "rounds", root / ".assist" / "rounds")
    with Collection(root) as collection:
        collection.accounts().set("ana", PASSWORD)
    with Sidecar(root, "--brat", fetch_brat()) as sidecar:
        yield sidecar


def write_recipe(path, marked, other_types=()):
    text, spans = parse_recipe(marked)
    suggestions = (
        Suggestion(span, 0.7, tuple(Span(span.start, span.end, type) for type in other_types)) for span in spans
    )
    lines = render_suggestions(Suggestions(tuple(suggestions)), text, TypeNames(), 1001, {"Operation"})
    layers, types = frozenset({Layer.ENTITIES}), frozenset({"Material"})
    provenance = ProvenanceRecord(
        1, layers, (), 1100, compute_digest(text), compute_content_digest(lines), custom_types=types
    )
    write_file(path.with_suffix(".ann"), str(AnnFile.from_annotations([*lines, provenance.to_comment_line(1000)])))
    return write_file(path, text)


def assert_valid(path):
    """Assert that ids are unique and defined, that only triggers have events, and that none has a property."""
    ann = read_ann_file(path)
    ids = [get_line_id(line) for line in ann]
    assert len(ids) == len(set(ids))
    assert set(ids) >= {id for line in ann for id in list_referenced_ids(line)}
    triggers = sorted((span.id, span.type) for span in ann.find_all(SpanLine) if span.type == "Operation")
    assert sorted((event.trigger, event.type) for event in ann.find_all(EventLine)) == triggers
    assert not dict(triggers).keys() & {line.target for line in ann if isinstance(line, AttributeLine | CommentLine)}


@pytest.fixture
def review(sidecar, page, request):
    def open_document(marked, **options):
        reviewer = Reviewer(page, sidecar)
        reviewer.open(write_recipe(sidecar.root / request.node.name / "a.txt", marked, **options))
        return reviewer

    return open_document


def assert_saved(reviewer, marked):
    assert_valid(reviewer.path)
    assert list(read_annotations(read_ann_file(reviewer.path)).spans) == parse_recipe(marked)[1], reviewer.read_element(
        "#assist-message"
    )
    count_errors_script = (
        "() => Object.values(drawn.spans).filter((span) => span.shadowClass?.includes('Error')).length"
    )
    assert reviewer.page.evaluate(count_errors_script) == 0


def test_keys_accept_reject_retype_and_resize_entities_and_triggers(review):
    ana = review("The [zinc]M acetate was [dried]O in [a flask]M with [care]O.", other_types=["Operation", "Quantity"])
    left, right = (ana.get_label(words).bounding_box() for words in ("dried", "a flask"))
    assert left["x"] + left["width"] <= right["x"]
    ana.press("j", "r", "j", "a", "w", "z")
    assert_saved(ana, "The [zinc acetate]M was [dried]O in a [flask]O with [care]O.")
    ana.press("z", "f", "x")
    assert_saved(ana, "The [zinc acetate]M was [dried]O in a [flask]E with [care]O.")
    ana.click_label("care")
    ana.assert_focused("care")
    ana.press("x")
    assert_saved(ana, "The [zinc acetate]M was [dried]O in a [flask]E with care.")
    assert read_ann_file(ana.path).find_all(AttributeLine) == []
    ana.press("u", "u", "u", "u", "u")
    assert_saved(ana, "The [zinc acetate]M was [dried]O in [a flask]M with [care]O.")
    expect(ana.panel.locator("#assist-spans .assist-badge").first).to_have_css("background-color", "rgb(255, 0, 170)")


def test_drags_mark_custom_types_without_a_dialog(review):
    ana = review("About 40 mL of [sodium]M chloride was then stirred in a steel beaker, and stirred again.")
    ana.drag("sodium chloride")
    ana.press("t")
    ana.drag("40 mL")
    ana.drag("stirred")
    ana.press("v")
    ana.drag("steel beaker", modifier="Control")
    ana.press("x")
    ana.drag("steel", modifier="Control")
    ana.panel.get_by_role("button", name="Material").click()
    ana.wait_until_idle()
    marked = "About [40 mL]Q of [sodium chloride]M was then [stirred]O in a [[steel]M beaker]E, and [stirred]O again."
    assert_saved(ana, marked)
    ana.drag("mL", modifier="Control")
    ana.press("m")
    ana.assert_refused("overlap")
    assert_saved(ana, marked)


def test_a_drag_that_overshoots_into_a_neighbour_marks_the_words_before_it(review):
    ana = review("About 40 mL [solution]M was stirred.")
    (start, _), (inside, end) = ana.get_drag_points("40 mL"), ana.get_drag_points("solution")
    ana.drag_between(start, (inside[0] + (end[0] - inside[0]) * 3 / 8, end[1]))
    assert_saved(ana, "About [40 mL]Q [solution]M was stirred.")


def test_a_label_drag_opens_brats_relation_dialog_and_s_adds_only_new_suggestions(review):
    ana = review("The [urea]M was heated in a [flask]E.")
    ana.drag_label("flask", "urea")
    expect(ana.page.locator("#arc_form")).to_be_visible()
    ana.page.keyboard.press("Escape")
    ana.press("s")
    assert_saved(ana, "The [urea]M was [heated]O in a [flask]E.")
    ana.click_label("heated")
    ana.press("x", "s")
    assert_saved(ana, "The [urea]M was heated in a [flask]E.")


def test_a_trigger_that_is_corrected_in_brats_dialog_is_reviewed(review):
    ana = review("The urea was [freeze dried]O.")
    stem = f"{ana.path.parent.name}/a"
    attributes = json.dumps({"Confidence": "Medium"})
    ana.script.mark(stem, 20, 25, "Operation", id="E1001", attributes=attributes)
    assert list_span_texts(ana.path) == ["dried"]
    assert read_ann_file(ana.path).find_all(AttributeLine) == []


def test_twenty_types_are_all_visible_in_the_configured_order(sidecar, review, request):
    names = ["Material", "Buffer", *(f"{letter}_kind_of_thing" for letter in "ZYXWVUTSRQPONMLKJI")]
    conf = CONF.replace("Material\nQuantity\nEquipment", "\n".join(names)).split("[relations]")[0]
    write_file(
        sidecar.root / request.node.name / "annotation.conf", f"{conf}[relations]\n[events]\nDone\n[attributes]\n"
    )
    ana = review("The [urea]M and [urea]M were dried.")
    for select in (lambda: ana.press("j"), lambda: ana.drag("dried", modifier="Control")):
        select()
        assert ana.panel.locator("#assist-types span").all_text_contents() == names
        assert ana.panel.locator("#assist-types").evaluate("(box) => box.scrollHeight <= box.clientHeight")
    ana.panel.get_by_role("button", name="Buffer").click()
    ana.wait_until_idle()
    assert list_span_texts(ana.path, "Buffer") == ["dried"]


def test_the_panel_links_to_the_collections_guidelines(sidecar, review):
    write_file(sidecar.root / "Guidelines.md", "# Größe\r\n\r\n<script>x</script> Mark *salts*.".encode("utf-8-sig"))
    ana = review("Nothing.")
    with ana.page.context.expect_page() as opened:
        ana.press("g")
    expect(opened.value.locator("h1")).to_have_text("Größe")
    expect(opened.value.locator("main p")).to_have_text("<script>x</script> Mark salts.")
    ana.script.cookies = {}
    assert "salts" not in ana.script.get("/assist/guidelines/").text


COMMANDS = ["accept", "reject", "retype", "next-type", "grow-left", "grow-right", "shrink-left", "repeat"]
COMMANDS += ["mark", "mark", "join", "take-edges", "accept-all", "reject-all", "merge"]


@pytest.mark.parametrize("seed", range(12))
def test_random_commands_keep_the_file_valid_and_can_be_undone(root, collection, seed):
    write_configuration(root)
    path = write_recipe(
        root / "a.txt", "The [urea]M was [dried]O in a [steel flask]E , then [2 g]Q of [urea]M [dried]O too ."
    )
    rng = random.Random(seed)
    before = set(read_ann_file(path))
    tokens = find_token_boundaries(path.read_text())
    editors = []  # one for each undo step
    for _ in range(30):
        editor = Editor(collection, "a.txt", rng.choice(["ana", "ben"]), lambda _: None)
        snapshot = editor.read_snapshot()
        token_index = rng.randrange(len(tokens.starts) - 2)
        ids = [*snapshot.annotations.spans, None]
        selection = rng.choice([None, (tokens.starts[token_index], tokens.ends[token_index + rng.randrange(3)])])
        type = rng.choice([None, *snapshot.custom_types])
        arguments = CommandArguments(rng.choice(ids), None, selection, type, snapshot.custom_types)
        try:
            editor.run_command(rng.choice(COMMANDS), arguments)
        except CommandError:
            assert editor.read_snapshot().ann_content == snapshot.ann_content
        if editor.read_snapshot().version != snapshot.version:
            editors.append(editor)
        assert_valid(path)
        spans = [
            Span(span.start, span.end, span.type)
            for span in read_ann_file(path).find_all(SpanLine)
            if span.type in snapshot.custom_types
        ]
        assert not any(
            snapshot.settings.schema.forbids_overlap(later, earlier) for earlier, later in combinations(spans, 2)
        )
    assert len(editors) > 3
    for editor in reversed(editors):
        editor.undo_step()
    assert set(read_ann_file(path)) == before
