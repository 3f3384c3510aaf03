"""An imprecise drag changes only the intended span."""

import itertools

import pytest

from harness import read_ann_file
from reviewing import in_both_browsers, parse_marked

# The lines are far apart, so that a point 30 pixels from a line is still nearest to that line.
SPACED_LINES = "First [Achebe, 2009]C here.\n\n\n\n\nVarga and  Imura 1986\n\n\n\n\nLast [Okafor, 2011]C there."
MARKED = SPACED_LINES.replace("Varga and  Imura 1986", "[Varga and  Imura 1986]C")
PROSE = "The lever turns on its pin and lifts the catch from the plate when the handle is pressed down. "
CITED = "As [Varga, 1986]C and [Imura, 2001]C found, " + PROSE * 8 + "See [Okafor, Nature 12:34, 2011]C."


def shift_point(point, x=0, y=0):
    return point[0] + x, point[1] + y


@in_both_browsers
def test_drag_ends_up_to_30_pixels_off_the_text_mark_the_intended_words(review):
    ana = review(SPACED_LINES)
    ana.page.evaluate("() => { Configuration.visual.margin.y = 25; dispatcher.post('renderData'); }")
    ana.press("j", "x", "u")
    start, end = ana.get_drag_points("Varga and  Imura 1986")
    offsets = [(0, 11), (0, 30), (0, -30), (30, 0), (30, 30), (30, -30)]
    for index, (x, y) in enumerate(offsets):
        ends = [shift_point(start, -x, -y if index % 2 else y), shift_point(end, x, y)]
        ana.drag_between(*ends[:: -1 if index % 3 else 1])
        ana.assert_saved(MARKED)
        ana.press("u")
    ana.assert_saved(SPACED_LINES)


@in_both_browsers
def test_an_imprecise_drag_in_dense_text_changes_no_span_and_marks_no_passage(review):
    ana = review(CITED)
    before = set(parse_marked(CITED)[1].spans)
    start, end = ana.get_drag_points("lifts the catch from", 2)
    for x, y in itertools.product((-30, 0, 30), (-30, -11, 11, 30)):
        ana.drag_between(start, shift_point(end, x, y), modifier="Control")
        selected = ana.page.evaluate("() => document.getElementById('assist-current-words').title")
        assert 0 < len(selected) < 400
        ana.press("Escape")
    ana.drag_between(start, shift_point(end, 0, 30))
    ana.assert_message("passage")
    ana.drag_between(start, shift_point(end, 0, 11))
    ana.assert_message("“lifts the catch from”")
    assert len(read_ann_file(ana.path).lines) == 3 * len(before) + 2


@in_both_browsers
def test_a_selection_snaps_to_tokens_unless_alt_is_held(review):
    ana = review("😀 It binds immunoglobulin receptors strongly, as antiHIV agents do.")
    (start, _), (_, end) = ana.get_drag_points("immunoglobulin"), ana.get_drag_points("receptors")
    ana.drag_between(shift_point(start, 20), shift_point(end, 10), modifier="Control")
    ana.assert_selected("immunoglobulin receptors")
    start, end = ana.get_drag_points("antiHIV")
    ana.drag_between(shift_point(start, 20), end, modifier="Alt")
    ana.assert_saved("😀 It binds immunoglobulin receptors strongly, as anti[HIV]M agents do.")


@in_both_browsers
def test_a_drag_over_several_spans_or_a_passage_only_selects_and_shows_bulk_commands(review):
    ana = review(CITED)
    ana.press("k", "a")
    ana.drag_between(ana.get_drag_points("lever", 3)[0], ana.get_drag_points("2011")[1])
    ana.assert_message("passage")
    ana.drag("As Varga, 1986 and Imura, 2001 found")
    ana.assert_message("2 citations")
    ana.assert_saved(CITED)
    assert "Reject 2" in ana.read_element("#assist-many")
    ana.press("x")
    ana.assert_refused("selected")
    ana.press("Shift+D")
    ana.assert_message("2 suggestions")
    ana.assert_saved(CITED.replace("[Varga, 1986]C", "Varga, 1986").replace("[Imura, 2001]C", "Imura, 2001"))


@in_both_browsers
def test_clicks_and_small_drags_inside_a_citation_leave_it_unchanged(review):
    marked = "See [Okafor and others, Nature 12:34, 2011]C for more."
    ana = review(marked)
    ana.press("j", "a")
    start, end = ana.get_drag_points("Nature")
    ana.page.mouse.click(*shift_point(start, 12), click_count=2)
    ana.assert_selected("Nature")
    ana.drag_between(shift_point(ana.get_drag_points("more")[0], 8), shift_point(ana.get_drag_points("more")[0], 11))
    ana.drag_between(start, end)
    ana.assert_message("stays")
    ana.assert_saved(marked)
    ana.drag("Okafor and others, Nature 12:34")
    ana.assert_saved("See [Okafor and others, Nature 12:34]C, 2011 for more.")


def build_long_document():
    """Return 150 lines with one span each. Rejecting the first span moves all later lines up."""
    lines = [f"[Line {number}, 1990]C tells of word{number} and more{number} here." for number in range(150)]
    return "\n".join(lines)


@in_both_browsers
def test_rendering_is_deferred_until_a_drag_ends(review):
    marked = build_long_document()
    ana = review(marked)
    start, end = ana.get_drag_points("word3 and more3")
    ana.press("j")
    ana.page.mouse.move(*start)
    ana.page.mouse.down()
    ana.page.keyboard.press("x")
    ana.page.wait_for_function("() => performance.getEntriesByType('resource').some((r) => r.name.endsWith('/review'))")
    ana.page.mouse.move(*end, steps=2)
    ana.page.mouse.up()
    ana.wait_until_idle()
    ana.assert_saved(marked.replace("[Line 0, 1990]C", "Line 0, 1990").replace("word3 and more3", "[word3 and more3]M"))


def test_a_drag_started_during_rendering_selects_the_words_that_were_on_screen(review):
    marked = build_long_document()
    ana = review(marked)
    start, end = ana.get_drag_points("word3 and more3")
    ana.press("j")
    ana.page.mouse.move(*start)
    # Rendering blocks the browser, as in a long document, so it handles the mouse press only afterwards.
    blocking_script = "() => dispatcher.on('dataReady', () => { console.log('drawing'); for (const t = Date.now(); !window.once && Date.now() < t + 1500; ); window.once = true; })"  # noqa: E501
    ana.page.evaluate(blocking_script)
    with ana.page.expect_console_message(lambda message: message.text == "drawing"):
        ana.page.keyboard.press("x")
    ana.page.mouse.down()
    assert ana.get_drag_points("word3 and more3")[0][1] < start[1] - 10
    ana.page.mouse.move(*end, steps=2)
    ana.page.mouse.up()
    ana.wait_until_idle()
    ana.assert_saved(marked.replace("[Line 0, 1990]C", "Line 0, 1990").replace("word3 and more3", "[word3 and more3]M"))


@pytest.mark.parametrize("button", ["#assist-spans li button", "#assist-current [data-runs=reject]"])
def test_two_quick_clicks_reject_one_span(review, button):
    ana = review("[One]C and [two]C and [three]C.")
    ana.press("j")
    ana.panel.locator("#assist-spans li").first.hover()
    box = ana.page.locator(button).first.bounding_box()
    session, point = ana.page.context.new_cdp_session(ana.page), {"x": box["x"] + 5, "y": box["y"] + 5}
    # Explicit timestamps keep the clicks 0.25 s apart on a slow machine.
    now = ana.page.evaluate("() => Date.now() / 1000")
    for delay, type in itertools.product((0, 0.25), ("mousePressed", "mouseReleased")):
        event = {"type": type, "button": "left", "clickCount": 1, "timestamp": now + delay, **point}
        session.send("Input.dispatchMouseEvent", event)
        ana.wait_until_idle()
    ana.assert_message("passed over")
    ana.assert_saved("One and [two]C and [three]C.")


def test_with_dialogs_enabled_brat_gets_the_snapped_selection(review):
    ana = review(SPACED_LINES)
    ana.panel.get_by_text("Drag without dialogs").click()
    start, end = ana.get_drag_points("Varga and  Imura 1986")
    ana.drag_between(shift_point(start, 8), shift_point(end, 30, 8))
    ana.press("Enter")
    ana.assert_saved(MARKED)


def test_escape_cancels_a_drag(review):
    ana = review(SPACED_LINES)
    start, end = ana.get_drag_points("Varga and  Imura 1986")
    ana.page.mouse.move(*start)
    ana.page.mouse.down()
    ana.page.mouse.move(*end, steps=2)
    ana.press("Escape")
    ana.page.mouse.up()
    ana.wait_until_idle()
    ana.assert_saved(SPACED_LINES)


def test_clicking_the_label_of_an_unmanaged_type_clears_the_focus(review):
    ana = review("Ann cites [Varga]C.", extra="T1\tPerson 0 3\tAnn\n")
    ana.press("j")
    ana.click_label("Ann")
    ana.press("x")
    ana.assert_refused("Choose")
    ana.assert_saved("Ann cites [Varga]C.")


@pytest.mark.parametrize("offset", [-5, 0, 5])
def test_a_drag_released_on_the_next_line_ends_on_that_line(review, offset):
    ana = review("Some words about Varga and\nImura 1986 and other words here.")
    start, end = ana.get_drag_points("Varga and\nImura 1986")
    ana.drag_between(start, shift_point(end, 0, offset))
    ana.assert_saved("Some words about [Varga and\nImura 1986]C and other words here.")
