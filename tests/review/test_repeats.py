"""Bulk commands on the repetitions of a span, each of which is one undo step."""

from playwright.sync_api import expect

from reviewing import in_both_browsers


@in_both_browsers
def test_one_key_rejects_or_accepts_all_matching_unreviewed_suggestions(review):
    marked = "[Clone 1998]C, " + "[Clone\n1998]C, [clone 1998]C, " * 20 + "[Varga, 1986]C and [Clone 1998]P."
    ana = review(marked)
    ana.press("j", "a")
    assert " 39 " in ana.read_element("#assist-current-odds")
    ana.press("Shift+D")
    ana.assert_message("40 suggestions")
    ana.assert_saved("[Clone 1998]C, " + "Clone\n1998, clone 1998, " * 20 + "[Varga, 1986]C and [Clone 1998]P.")
    ana.assert_focused("Varga, 1986")
    ana.press("u", "Shift+A")
    ana.assert_saved(marked)
    assert ana.read_element("#assist-left") == "2"


def test_a_label_button_rejects_all_matching_suggestions(review):
    ana = review("[Clone 1998]C, [Varga, 1986]C and [Clone 1998]C.")
    ana.click_tool("Clone 1998", "Reject all like it")
    ana.assert_saved("Clone 1998, [Varga, 1986]C and Clone 1998.")


def test_a_correction_is_repeated_for_matching_suggestions_with_the_same_context(review):
    rest = " [Varga]C, 1990; [see Varga]C, 1986; Varga, 1986."
    marked = "[Varga]C, 1986; [Varga]C,  1986; [Varga]C, 1986;" + rest
    ana = review(marked)
    ana.press("j", "r", "r")
    expect(ana.panel.get_by_role("button", name="Correct 2 more like it")).to_be_visible()
    ana.press("v")
    corrected = "[Varga, 1986]C; [Varga,  1986]C; [Varga, 1986]C;" + rest
    ana.assert_saved(corrected)
    ana.press("u")
    ana.assert_saved(marked.replace("[Varga]C, 1986", "[Varga, 1986]C", 1))


def test_marking_a_missed_span_previews_its_other_occurrences(review):
    ana = review("The pump runs. [Our]M1 pumps and the pump's valve beat [the old pump]M, and [we]M1 like the pump.")
    ana.drag("The pump")
    expect(ana.page.locator("#svg .assist-offered")).to_have_count(2)
    ana.panel.get_by_role("button", name="Mark 2 other occurrences").click()
    ana.wait_until_idle()
    ana.assert_saved(
        "[The pump]M2 runs. [Our]M1 pumps and [the pump]M2's valve beat [the old pump]M, and [we]M1 like [the pump]M2."
    )
