"""Reviewing by keyboard alone, on several keyboard layouts."""

import pytest

from reviewing import in_both_browsers

CHAINS = "[We]M1 built [a pump]M2. [It]M2 helps [us]M1."


@in_both_browsers
def test_words_and_passages_are_selected_and_marked_with_keys(review):
    ana = review("See Varga, 1986 for it.\nAlso [Imura, 2001]C and\n[Okafor, 2011]C say so.")
    ana.press("i", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight")
    ana.assert_selected("Varga, 1986")
    ana.press("Space")
    ana.assert_saved("See [Varga, 1986]C for it.\nAlso [Imura, 2001]C and\n[Okafor, 2011]C say so.")
    ana.press("i", "ArrowDown", "Home", "Shift+ArrowDown", "Shift+End")
    ana.assert_selected("Also Imura, 2001 and\nOkafor, 2011 say so.")
    ana.press("Shift+D", "i", "End", "ArrowLeft", "m")
    ana.assert_saved("See [Varga, 1986]C for [it]M.\nAlso Imura, 2001 and\nOkafor, 2011 say so.")


@in_both_browsers
def test_tab_reaches_the_panels_links_and_enter_presses_a_button(review):
    ana = review(CHAINS)
    focused = []
    for _ in range(5):
        ana.press("Tab")
        focused.append(ana.page.evaluate("() => document.activeElement.textContent.split(' ')[0]"))
    assert focused == ["Dashboard", "Guidelines", "Keys", "Next", "Accept"]
    ana.press("Enter")
    ana.assert_message("4 suggestions")
    ana.press("Shift+O")
    ana.page.wait_for_function("() => $('#collection_browser').is(':visible')")


def type_keys(ana, *keys):
    """Dispatch keydown events. Each of `keys` is a tuple of the event's `key`, its `code` and optional modifiers."""
    script = """(keys) => keys.forEach(([key, code, modifier]) => document.body.dispatchEvent(new KeyboardEvent(
        'keydown', { key, code, bubbles: true, shiftKey: /shift/.test(modifier), modifierCapsLock: /caps/.test(modifier) })))"""  # noqa: E501
    ana.page.evaluate(script, keys)
    ana.wait_until_idle()


MOVED, MERGED = CHAINS.replace("[It]M2", "[It]M1").replace("pump]M2", "pump]M"), CHAINS.replace("M2", "M1")
SHIFT_M = ("M", "Semicolon", "shift")


@pytest.mark.parametrize(
    ("layout", "moves", "merges"),
    [
        ("QWERTY and QWERTZ", [("1", "Digit1"), ("1", "Numpad1")], [[("!", "Digit1", "shift")]]),
        (
            "AZERTY",
            [("1", "Digit1", "shift"), ("&", "Digit1"), ("1", "Digit1", "caps"), ("&", "Digit1", "shift caps")],
            [[SHIFT_M, ("1", "Digit1", "shift")], [SHIFT_M, ("&", "Digit1")]],
        ),
    ],
)
def test_a_digit_moves_one_span_and_merging_needs_shift_on_every_layout(review, layout, moves, merges):
    ana = review(CHAINS)
    ana.click_label("It")
    for keys, expected in [*(([key], MOVED) for key in moves), *((keys, MERGED) for keys in merges)]:
        type_keys(ana, *keys)
        ana.assert_saved(expected)
        ana.press("u")


def test_letter_shortcuts_follow_the_keyboard_layout(review):
    ana = review("[One]C and [two]C and [three]C.")
    type_keys(ana, ("j", "KeyJ"), ("a", "KeyQ"))  # AZERTY
    ana.assert_message("Accepted")
    ana.assert_focused("two")
    type_keys(ana, ("ч", "KeyX"), ("u", "KeyU"), ("y", "KeyZ"))  # Russian, and QWERTZ
    ana.assert_message("Redone")
    ana.assert_saved("[One]C and two and [three]C.")
    type_keys(ana, ("?", "Minus", "shift"))
    assert ana.page.locator("#assist-help").is_visible()


@in_both_browsers
def test_selection_keys_are_queued_behind_pending_commands(review):
    ana = review("[Varga]C, 1986 and [Imura]C, 2001 and so on.")
    ana.press("j")
    with ana.pause_requests():
        for key in ("a", "i", "Shift+ArrowRight", "Shift+ArrowRight", "t", "i", "End", "ArrowLeft", "m"):
            ana.page.keyboard.press(key)
    ana.assert_saved("[Varga]C, 1986 and [Imura, 2001]C and so [on]M.")


def test_space_marks_the_selection_although_a_button_has_the_focus(review):
    ana = review("Pumps help [us]M1 and [we]M1 them.")
    ana.press(*["Tab"] * 5, "i", "Space")
    ana.assert_saved("[Pumps]M help [us]M1 and [we]M1 them.")
    assert ana.read_element("#assist-left") == "2"
