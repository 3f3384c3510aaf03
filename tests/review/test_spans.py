"""Accepting, rejecting and resizing suggestions, in Chromium with real brat."""

import pytest
from playwright.sync_api import expect

from brat_assist.standoff.lines import AttributeLine, CommentLine, NormalizationLine, SpanLine
from brat_assist.standoff.type_names import TypeNames
from harness import CITATIONS_ONLY, PROJECT, read_ann_file, write_file
from reviewing import Reviewer, in_both_browsers, write_suggested

THREE_CITATIONS = "See [Varga, 1986]C, the [Volume Up]C key and [EP 1 204 963]P."


def list_unreviewed_texts(path):
    ann = read_ann_file(path)
    targets = {attribute.target for attribute in ann.find_all(AttributeLine) if attribute.type == "Confidence"}
    return [span.text for span in ann.find_all(SpanLine) if span.id in targets]


def test_keys_navigate_accept_reject_and_undo(review):
    ana = review(THREE_CITATIONS, probabilities=[0.95, 0.4, 0.7])
    expect(ana.panel.locator("#assist-spans li")).to_contain_text(["●●●", "●○○", "●●○"])
    ana.press("d")
    ana.assert_focused("Volume Up")
    expect(ana.panel).to_contain_text("Low · 40%")
    ana.press("j", "j", "j", "k")
    ana.assert_focused("Varga, 1986")
    ana.press("a", "x")
    ana.assert_saved("See [Varga, 1986]C, the Volume Up key and [EP 1 204 963]P.")
    ana.assert_focused("EP 1 204 963")

    ana.page.reload()
    ana.wait_for_text(ana.path)
    expect(ana.panel.locator("#assist-spans li")).to_contain_text(["✓", "●●○"])
    assert list_unreviewed_texts(ana.path) == ["EP 1 204 963"]
    ana.press("u")
    expect(ana.panel).to_contain_text("Low · 40%")
    ana.press("Control+z", "u")
    ana.assert_refused("nothing")
    ana.assert_saved(THREE_CITATIONS)
    assert len(list_unreviewed_texts(ana.path)) == 3


def test_label_and_panel_buttons_run_commands(review):
    ana = review(THREE_CITATIONS)
    ana.click_tool("Volume Up", "Reject")
    ana.click_tool("Varga, 1986", "Accept")
    ana.panel.get_by_title("EP 1 204 963").click()
    ana.panel.get_by_title("One token more at the start").click()
    ana.wait_until_idle()
    ana.assert_saved("See [Varga, 1986]C, the Volume Up key [and EP 1 204 963]P.")
    assert list_unreviewed_texts(ana.path) == []


def test_next_best_cycles_through_the_alternative_boundaries(review):
    alternatives = {"Varga, 1986)": ["see Varga, 1986", "Varga, 1986"]}
    ana = review("Known (see [Varga, 1986)]C.", alternatives=alternatives)
    ana.press("j", "n")
    ana.assert_saved("Known ([see Varga, 1986]C).")
    ana.press("n")
    ana.assert_saved("Known (see [Varga, 1986]C).")
    ana.press("n")
    ana.assert_saved("Known (see [Varga, 1986)]C.")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_boundaries_move_by_tokens_across_line_breaks_and_emoji(review, line_end):
    def insert_line_ends(marked):
        return marked.replace("|", line_end)

    ana = review(insert_line_ends("😀😀 See Varga|[and 👩‍🔬 Imura]C,|1986 now."))
    ana.press("j", "q", "r", "r")
    ana.assert_saved(insert_line_ends("😀😀 See [Varga|and 👩‍🔬 Imura,|1986]C now."))
    ana.press("w", "w", "w", "e", "e", "e")
    ana.assert_refused("token")
    ana.assert_saved(insert_line_ends("😀😀 See Varga|and 👩‍🔬 [Imura]C,|1986 now."))


def test_an_edit_keeps_notes_attributes_and_gaps_and_undo_restores_them(review):
    extra = (
        "T1\tCitation 4 9;14 18\tVarga 1986\nA1\tChecked T1\n#1\tAnnotatorNotes T1\task <b>Ben</b> & co\n"
        "N1\tReference T1 doi:10.1/x\tA title\n"
    )
    ana = review("See Varga and 1986 too.", extra=extra)
    ana.press("j", "r", "x", "u")
    ana.assert_message("Undone")
    ann = read_ann_file(ana.path)
    assert [span.fragments for span in ann.find_all(SpanLine)] == [((4, 9), (14, 22))]
    assert [(line.type, line.value) for line in ann.find_all(AttributeLine)] == [("Checked", None)]
    assert "ask <b>Ben</b> & co" in [comment.text for comment in ann.find_all(CommentLine)]
    assert [(line.reference, line.text.strip()) for line in ann.find_all(NormalizationLine)] == [
        ("doi:10.1/x", "A title")
    ]


@in_both_browsers
def test_a_drag_marks_a_span_with_the_guessed_type(review):
    ana = review("😀 See [Varga et]C al., [Nature]C 12,\n1986; Imura\n(2001); US 5,812,407 and the 😀 decoder.")
    ana.drag("Varga et al., Nature 12,\n1986")
    ana.assert_message("2 citations")
    ana.press("t")
    ana.drag("Imura\n(2001)")
    ana.drag("US 5,812,407")
    ana.drag("the 😀 decoder")
    ana.assert_saved(
        "😀 See [Varga et al., Nature 12,\n1986]C; [Imura\n(2001)]C; [US 5,812,407]P and [the 😀 decoder]M."
    )
    ana.press("p")
    ana.drag("See", modifier="Control")
    ana.press("m")
    ana.assert_saved(
        "😀 [See]M [Varga et al., Nature 12,\n1986]C; [Imura\n(2001)]C; [US 5,812,407]P and [the 😀 decoder]P."
    )


def test_brats_dialogs_still_work_and_keep_their_keys(review):
    ana = review("See [Varga]C and\nImura, 1986.")
    ana.get_label("Varga").dblclick()
    ana.page.locator("#span_notes").press_sequentially("ajx?")
    ana.page.locator("#span_form_reselect").click()
    ana.drag("Varga and\nImura")
    ana.assert_saved("See [Varga and\nImura]C, 1986.")
    assert "\tajx?\n" in str(read_ann_file(ana.path))
    assert list_unreviewed_texts(ana.path) == []
    ana.press("u")
    ana.assert_saved("See [Varga]C and\nImura, 1986.")
    ana.panel.get_by_text("Drag without dialogs").click()
    ana.drag("1986")
    ana.press("p", "Enter")
    ana.assert_saved("See [Varga]C and\nImura, [1986]P.")


@pytest.mark.parametrize("name", ["<img src=x> & ü😀 #1", "100% sure? v1.2"])
def test_special_characters_in_names_and_spans_are_escaped(review, name):
    ana = review("See [<b>Varga</b> & co]C and [this]C.", name)
    ana.press("j")
    ana.assert_focused("<b>Varga</b> & co")
    ana.press("a", "x")
    ana.assert_saved("See [<b>Varga</b> & co]C and this.")


def test_configured_type_names_are_used(shared_sidecar, new_page):
    names = TypeNames((("Citation", "Ref"), ("Confidence", "Sure"), ("Done", "Ready"), ("SameWork", "Same")))
    directory = shared_sidecar.root / "renamed"
    conf = (PROJECT / "brat_plugin" / "annotation.conf").read_text()
    for builtin_name, configured_name in names.overrides:
        conf = conf.replace(builtin_name, configured_name).replace("PatentRef", "PatentCitation")
    write_file(directory / "annotation.conf", conf)
    write_file(
        directory / "assist.toml",
        CITATIONS_ONLY + "[types]\n" + "".join(f'{key} = "{value}"\n' for key, value in names.overrides),
    )
    ana = Reviewer(new_page(), shared_sidecar)
    ana.open(write_suggested(directory / "a.txt", "See [Varga, 1986]C and Varga, supra.", names=names))
    ana.drag("Varga, supra")
    ana.drag_label("Varga, supra", "Varga, 1986")
    ana.press("k", "a")
    ana.assert_saved("See [Varga, 1986]C1 and [Varga, supra]C1.", names)
    assert "Sure" not in str(read_ann_file(ana.path))


def test_the_help_lists_the_keys_and_the_guidelines_open_from_the_panel(review):
    ana = review(THREE_CITATIONS)
    ana.press("j", "?", "x")
    expect(ana.page.locator("#assist-help")).to_contain_text("Reject the whole chain")
    ana.press("Escape")
    expect(ana.page.locator("#assist-help")).to_be_hidden()
    ana.assert_saved(THREE_CITATIONS)
    with ana.page.expect_popup() as popup:
        ana.panel.get_by_role("link", name="Guidelines").click()
    guidelines_page = ana.page
    guidelines_page.goto(popup.value.url)
    for title in ("Citations", "Coreference", "How to review"):
        guidelines_page.get_by_role("navigation").get_by_role("link", name=title).click()
        expect(guidelines_page.locator("h1")).to_have_text(title)


def test_the_card_shows_the_parsed_fields_of_the_focused_citation_and_follows_its_boundaries(review):
    ana = review("See [Varga et al., Gene 12:34-40, 1986]C and [U.S. Pat. Nos. 4,111,222 and 5,333,444]P.")
    fields = ana.panel.locator("#assist-current-fields")
    ana.press("j")
    expect(fields).to_contain_text("Varga · 1986 · ")
    assert "volume: 12\npages: 34-40" in fields.get_attribute("title")
    ana.press("e")
    expect(fields).not_to_contain_text("1986")
    ana.press("j")
    expect(fields).to_have_text("2 patents: US4111222, US5333444")
