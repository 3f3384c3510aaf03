"""The panel reports refused commands, unsaved edits and the document's status accurately."""

import pytest
import requests
from playwright.sync_api import expect

from harness import CITATIONS_ONLY, PASSWORD, PATENT, read_ann_file, write_file
from reviewing import Reviewer, in_both_browsers, send_command, write_suggested

THREE_CITATIONS = "[One]C and [two]C and [three]C."
LONG_CITATION = "Varga, A., " + "A very long title on the folding of proteins in cells, " * 6 + "Nature 12:34, 1986"


@in_both_browsers
def test_a_refusal_discards_queued_keys_and_stays_until_dismissed(review):
    ana = review(THREE_CITATIONS, extra="R1\tAbout Arg1:T1001 Arg2:T1002\t\n")
    before = read_ann_file(ana.path)
    ana.press("j", "x", "a")
    ana.press("a", "j", "x")
    ana.assert_refused("“One”")
    assert read_ann_file(ana.path) == before
    ana.press("a")
    ana.assert_message("Accepted")
    assert "relation" in ana.read_element("#assist-message")


def test_an_extra_key_after_the_last_suggestion_changes_nothing(review):
    ana = review(THREE_CITATIONS)
    ana.press("j", "a", "a", "a", "x")
    ana.assert_refused("Choose")
    ana.assert_saved(THREE_CITATIONS)


@pytest.mark.parametrize("input_method", ["key", "dialog"])
def test_an_edit_lost_to_an_expired_session_is_reported_before_and_after_login(review, input_method):
    ana = review(THREE_CITATIONS)
    ana.press("j")
    ana.page.accepts_dialogs = True
    if input_method == "dialog":
        ana.get_label("One").dblclick()
    requests.post(f"{ana.url}/assist/logout", cookies=ana.script.cookies)
    ana.press("x" if input_method == "key" else "Delete")
    ana.assert_message("login")
    ana.page.get_by_role("link", name="Log in").click()
    ana.page.get_by_label("Name").fill("ana")
    ana.page.get_by_label("Password").fill(PASSWORD)
    ana.page.get_by_role("button", name="Log in").click()
    ana.wait_for_text(ana.path)
    ana.assert_refused("not saved")
    ana.assert_saved(THREE_CITATIONS)
    ana.page.errors.clear()  # The browser logs each failed request.


@pytest.mark.parametrize("reaches_server", [True, False])
def test_after_a_lost_response_the_panel_reports_whether_the_edit_was_saved(review, reaches_server):
    def drop_response(route):
        if reaches_server:
            route.fetch()
        route.abort()

    ana = review(THREE_CITATIONS)
    ana.page.route("**/api/review", drop_response)
    ana.press("j", "x", "x")
    ana.assert_refused("was saved" if reaches_server else "not saved")
    expect(ana.panel.locator("#assist-spans li")).to_have_count(2 if reaches_server else 3)
    ana.assert_saved(THREE_CITATIONS.replace("[One]C", "One") if reaches_server else THREE_CITATIONS)
    ana.page.errors.clear()


def test_pending_suggestions_are_announced_and_shown_on_arrival(shared_sidecar, new_page):
    ana = Reviewer(new_page(), shared_sidecar)
    path = shared_sidecar.root / "late" / "a.txt"
    # While a text is open for writing, it gets no suggestions.
    with write_file(path, PATENT).open("a"):
        ana.open(path)
        ana.wait_for_element_text("#assist-notice", "on their way")
        expect(ana.page.locator("#assist-empty")).to_be_hidden()
        ana.press("Shift+F")
        ana.assert_refused("suggestions")
    expect(ana.panel.locator("#assist-spans li").first).to_be_visible(timeout=60_000)
    assert ana.read_element("#assist-notice") == ""
    assert "citations, patent-citations, citation-chains." in ana.read_element("#assist-offered")


def test_the_panel_explains_why_a_document_gets_no_suggestions(shared_sidecar, new_page):
    write_file(shared_sidecar.root / "typo" / "assist.toml", CITATIONS_ONLY + "blind_share = 0,1")
    ana = Reviewer(new_page(), shared_sidecar)
    ana.open(write_file(shared_sidecar.root / "typo" / "a.txt", PATENT))
    ana.wait_for_element_text("#assist-problem", "assist.toml")
    (shared_sidecar.root / "typo" / "assist.toml").unlink()
    write_file(shared_sidecar.root / "begun.ann", "T1\tCitation 0 8\tDETAILED\n")
    ana.open(write_file(shared_sidecar.root / "begun.txt", PATENT))
    ana.wait_for_element_text("#assist-notice", "begun")


def test_a_changed_text_is_reported_and_blocks_edits(review):
    ana = review(THREE_CITATIONS)
    ana.press("j", "a")
    before = read_ann_file(ana.path)
    write_file(ana.path, ana.text + " More.")
    ana.press("x")
    ana.assert_refused("changed")
    ana.wait_for_element_text("#assist-notice", "annotated")
    ana.wait_for_text(ana.path)
    directory = f"/{ana.path.parent.name}/"
    assert send_command(ana.script, "a", "undo", collection=directory)["outcome"] == "refused"
    ana.drag("More", modifier="Control")
    ana.press("Enter", "Enter")
    ana.assert_refused("annotated")
    assert read_ann_file(ana.path) == before


_LIST_OBSCURED_SCRIPT = """(selector) => [...document.querySelectorAll(selector)].filter((node) => {
  const box = node.getBoundingClientRect();
  const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
  return box.width && (box.bottom > innerHeight || box.right > innerWidth || !node.contains(top));
}).map((node) => node.textContent)"""


@in_both_browsers
def test_on_a_small_screen_all_buttons_and_both_ends_of_a_long_citation_are_visible(review, page):
    page.set_viewport_size({"width": 1024, "height": 560})
    ana = review(f"See [{LONG_CITATION}]C1 and [Varga (supra]C1, [it]M, [it]M, [x]M, [y]M, [z]C2 and [z]C2.")
    ana.press("j")
    quoted = ana.read_element("#assist-current-words")
    assert quoted.startswith("Varga, A.")
    assert quoted.endswith("12:34, 1986")
    assert all(0 < x < 1024 - 344 and 0 < y < 560 for x, y in ana.get_drag_points(LONG_CITATION))
    selector = "#assist-panel :is(header, footer, #assist-summary, #assist-current) :is(a, button), #assist-message"
    assert page.evaluate(_LIST_OBSCURED_SCRIPT, selector) == []
    ana.press("?")
    assert page.evaluate(_LIST_OBSCURED_SCRIPT, "#assist-help dd") == []


def test_brats_dialog_preserves_a_long_citation_and_its_tooltip_covers_no_button(shared_sidecar, new_page):
    page = new_page()
    page.set_viewport_size({"width": 1024, "height": 560})
    ana = Reviewer(page, shared_sidecar)
    ana.open(write_suggested(shared_sidecar.root / "long.txt", f"See [{LONG_CITATION}]C."))
    ana.get_label(LONG_CITATION).hover()
    expect(page.locator("#commentpopup")).to_be_visible()
    tooltip = page.locator("#commentpopup").bounding_box()
    tools = page.locator("#assist-tools").bounding_box()
    assert tools["y"] + tools["height"] < tooltip["y"]
    assert tooltip["x"] + tooltip["width"] < 1024 - 344
    ana.get_label(LONG_CITATION).dblclick()
    page.locator("#span_notes").fill("checked")
    ana.press("Enter")
    content = str(read_ann_file(ana.path))
    assert f"\tCitation 4 {4 + len(LONG_CITATION)}\t" in content
    assert "checked" in content


def test_adding_a_fragment_preserves_the_rest_of_a_long_citation(review):
    ana = review(f"See [{LONG_CITATION}]C and some more.")
    ana.get_label(LONG_CITATION).dblclick()
    ana.page.locator("#span_form_add_fragment").click()
    ana.drag("more")
    ana.assert_message("Changed")
    assert f"\tCitation 4 {4 + len(LONG_CITATION)};{ana.find_offset('more')} " in str(read_ann_file(ana.path))


def test_brats_dialog_does_not_open_while_a_command_is_pending(review):
    ana = review(THREE_CITATIONS)
    ana.press("j")
    with ana.pause_requests():
        ana.page.keyboard.press("a")
        ana.get_label("three").dblclick()
    ana.press("x")
    ana.assert_refused("dialog")
    ana.assert_saved(THREE_CITATIONS)
    ana.get_label("three").dblclick()
    expect(ana.page.locator("#span_notes")).to_be_visible()


def test_a_refusal_blocks_keys_while_an_older_message_is_shown(review):
    ana = review(THREE_CITATIONS, extra="R1\tAbout Arg1:T1001 Arg2:T1002\t\n")
    before = read_ann_file(ana.path)
    ana.page.route("**/api/review", lambda route: route.abort(), times=1)
    ana.press("j", "a")
    ana.assert_message("not saved")
    ana.click_label("One")
    ana.press("x")
    ana.assert_message("relation")
    ana.press("a")
    assert read_ann_file(ana.path) == before
    ana.page.errors.clear()


def test_a_harmless_refusal_blocks_no_key(review):
    ana = review(THREE_CITATIONS)
    for key in ("u", "x", "Shift+L"):
        ana.press(key)
        expect(ana.page.locator("#assist-banner")).to_be_visible()
    ana.press("j", "x")
    ana.assert_saved(THREE_CITATIONS.replace("[One]C", "One"))
    expect(ana.page.locator("#assist-banner")).to_be_hidden()


def test_a_refusal_blocks_no_key_in_the_next_document(review):
    ana = review(THREE_CITATIONS, extra="R1\tAbout Arg1:T1001 Arg2:T1002\t\n")
    ana.press("j", "x")
    ana.open(write_suggested(ana.path.with_name("b.txt"), "[Four]C."))
    ana.press("j", "x")
    ana.assert_saved("Four.")


def test_a_new_user_of_a_tab_sees_no_message_of_the_previous_user(review, shared_sidecar):
    ana = review(THREE_CITATIONS)
    requests.post(f"{ana.url}/assist/logout", cookies=ana.script.cookies)
    ana.press("j", "x")
    ana.page.get_by_role("link", name="Log in").click()
    ana.page.get_by_label("Name").fill("ben")
    ana.page.get_by_label("Password").fill(PASSWORD)
    ana.page.get_by_role("button", name="Log in").click()
    ana.wait_for_text(ana.path)
    expect(ana.page.locator("#assist-banner")).to_be_hidden()
    ana.press("j", "x")
    ana.assert_saved(THREE_CITATIONS.replace("[One]C", "One"))
    ana.page.errors.clear()


def test_with_no_document_open_the_panel_shows_no_card(shared_sidecar, page):
    ana = Reviewer(page, shared_sidecar)
    page.goto(f"{shared_sidecar.url}/index.xhtml")
    expect(ana.panel).to_have_attribute("data-state", "closed")
    expect(page.locator("#assist-current")).to_be_hidden()
