"""The chain commands, in Chromium with real brat."""

from playwright.sync_api import expect

from reviewing import TIMEOUT_MS

CHAINS = "[We]M1 built [a decoder]M2. [It]M2 feeds [[our]M1 model]M2, and [that model]M2 helps [us]M1."


def test_chains_have_a_number_and_a_colour_and_are_highlighted_on_hover(review):
    ana = review(CHAINS)
    expect(ana.page.locator("g.span text")).to_contain_text(["#1", "#2", "#2"])
    fills = [ana.get_label(words).get_attribute("fill") for words in ("We", "our", "a decoder", "our model")]
    assert fills[0] == fills[1] != fills[2] == fills[3]
    ana.get_label("It").hover()
    expect(ana.page.locator("#svg rect.assist-lit")).to_have_count(4)
    expect(ana.panel.locator("li.lit")).to_contain_text(["a decoder", "It", "our model", "that model"])
    expect(ana.page.locator("#svg g[data-from]")).to_have_count(0)
    ana.press("l")
    expect(ana.page.locator("#svg g[data-from]")).to_have_count(5)


def test_take_out_split_move_and_merge_leave_other_spans_unchanged(review):
    ana = review(CHAINS)
    ana.click_tool("It", "Take it out of its chain")
    ana.assert_saved("[We]M1 built [a decoder]M2. [It]M feeds [[our]M1 model]M2, and [that model]M2 helps [us]M1.")
    ana.press("2")
    ana.assert_saved(CHAINS)
    ana.click_label("our model")
    ana.press("b")
    split = "[We]M1 built [a decoder]M2. [It]M2 feeds [[our]M1 model]M3, and [that model]M3 helps [us]M1."
    ana.assert_saved(split)
    ana.press("Shift+Digit1")
    ana.assert_saved(split.replace("M3", "M1"))
    ana.press("u")
    ana.drag_label("that model", "It")
    ana.assert_saved(CHAINS)
    ana.click_label("our")
    ana.press("o")
    ana.panel.get_by_role("button", name="#2").click()
    ana.wait_until_idle()
    ana.assert_saved(CHAINS.replace("[our]M1", "[our]M2"))
    ana.drag_label("our", "We", shift=True)
    ana.assert_saved(CHAINS)


def test_reject_chain_is_one_undo_step_and_keeps_other_chain_numbers(review):
    ana = review(CHAINS + " See [Varga, 1986]C3 and [Varga, supra]C3.")
    ana.press("j", "Shift+X")
    remaining = "We built [a decoder]M2. [It]M2 feeds [our model]M2, and [that model]M2 helps us."
    ana.assert_saved(remaining + " See [Varga, 1986]C3 and [Varga, supra]C3.")
    expect(ana.panel).to_contain_text("Mention in chain 2")
    ana.press("u")
    ana.click_tool("Varga, supra", "Reject its whole chain")
    ana.assert_saved(CHAINS + " See [Varga, 1986]C and [Varga, supra]C.")


def test_chain_numbers_survive_a_reload_and_are_restored_by_undo(review):
    ana = review("[a]M1 [b]M2 [c]M3 [d]M1 [e]M2 [f]M3")
    badges = ana.panel.locator("#assist-spans .assist-badge")
    ana.press("j", "Shift+X", "Shift+M", "3")
    ana.page.reload()
    ana.wait_for_text(ana.path)
    expect(badges).to_have_text(["#3"] * 4)
    ana.press("u", "u")
    expect(badges).to_have_text(["#1", "#2", "#3"] * 2)


def test_a_selection_joins_a_chain_and_a_mention_takes_dragged_boundaries(review):
    ana = review("[We]M1 built a [decoder]M2 for cars. It feeds [our]M1\nmodel, and [it]M2 helps us.")
    ana.drag("It")
    ana.press("2")
    ana.drag("us", modifier="Control")
    ana.press("1")
    ana.drag("a decoder for cars")
    ana.press("t", "u")
    ana.assert_saved("[We]M1 built [a [decoder]M2 for cars]M. [It]M2 feeds [our]M1\nmodel, and [it]M2 helps [us]M1.")
    ana.click_label("a decoder for cars")
    ana.press("t")
    ana.drag("our\nmodel")
    ana.assert_saved("[We]M1 built [a decoder for cars]M2. [It]M2 feeds [[our]M1\nmodel]M, and [it]M2 helps [us]M1.")


def test_shift_drag_marks_a_span_in_the_chain_of_the_focused_span(review):
    ana = review("[We]M1 built a pump. It runs, and the device helps [us]M1.")
    ana.drag("a pump")
    ana.drag("It", modifier="Shift")
    ana.drag("the device", modifier="Shift")
    ana.assert_saved("[We]M1 built [a pump]M2. [It]M2 runs, and [the device]M2 helps [us]M1.")


def test_a_chain_number_may_have_two_digits(review):
    marked = " ".join(f"[a{number}]M{number} and [b{number}]M{number}." for number in range(1, 13))
    ana = review(marked + " [last]M")
    ana.press("k")
    # Dispatch both digits at once, so that a slow machine cannot exceed the timeout between them.
    ana.page.evaluate("for (const key of '12') dispatchEvent(new KeyboardEvent('keydown', { key }))")
    ana.wait_until_idle()
    ana.assert_saved(marked + " [last]M12")
    ana.press("1")
    expect(ana.page.locator("#assist-current-type")).to_have_text("Mention in chain 1", timeout=TIMEOUT_MS)
    ana.assert_saved(marked + " [last]M1")
