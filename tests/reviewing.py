"""Test documents in bracket notation, and a page object that reviews them in a browser.

`[text]C` is a Citation, `[text]P` a PatentCitation and `[text]M` a Mention. A number after the letter is the span's
chain.
"""

import re
from collections import defaultdict
from contextlib import contextmanager, suppress
from weakref import WeakSet

import pytest
import requests

from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Chain, DocumentAnnotations, Span
from brat_assist.standoff.gold import select_layers
from brat_assist.standoff.integrity import find_offset_error, find_syntax_error
from brat_assist.standoff.layers import ALL_LAYERS, COREFERENCE, MENTION, SAME_WORK, SPAN_TYPES, Layer
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import ProvenanceRecord, compute_content_digest, compute_digest
from brat_assist.standoff.rendering import render_suggestions
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames
from brat_assist.web.request_paths import build_url_fragment
from harness import Annotator, read_ann_file, wait_until, write_file

_TYPE_BY_INITIAL = {type[0]: type for type in SPAN_TYPES}
TIMEOUT_MS = 60_000
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"])
_GET_TEXT_SCRIPT = "(selector) => document.querySelector(selector)?.textContent ?? null"

_GET_POINT_SCRIPT = """([offset, isEnd]) => {
  const chunk = window.drawn.chunks.find(({ from, to }) => (isEnd ? from < offset && offset <= to : offset < to));
  const node = document.querySelector(`[data-chunk-id="${chunk.index}"]`);
  const units = [...node.textContent].slice(0, offset - chunk.from).join('').length;
  const range = new Range();
  range.setStart(node.firstChild, units - isEnd);
  range.setEnd(node.firstChild, units + 1 - isEnd);
  const box = range.getBoundingClientRect();
  return [isEnd ? box.right - 1 : box.left + 1, box.top + box.height / 2];
}"""
_PAUSE_REQUESTS_SCRIPT = """() => {
  const [{ fetch }, resumed] = [window, new Promise((resolve) => (window.resumeRequests = resolve))];
  window.fetch = (...request) => resumed.then(() => fetch(...request));
}"""
_CAPTURE_RENDER_DATA_SCRIPT = """addEventListener('DOMContentLoaded', () => window.head?.ready(() => {
  let source = null;
  dispatcher.on('newSourceData', (loaded) => (source = loaded));
  dispatcher.on('dataReady', (data) => Object.assign(window, { drawn: data, source }));
  dispatcher.on('dataReady', () => (window.isRenderedWithPlugin = !!document.getElementById('assist-panel')));
}));"""
_instrumented_pages = WeakSet()  # A reused page keeps its init scripts.


def parse_marked(marked):
    """Return the text and the annotations of the bracket notation `marked`."""
    text, open_offsets, spans, chains = "", [], [], defaultdict(list)
    for token in re.split(r"(\[|\][CPM]\d*)", marked):
        if token == "[":
            open_offsets.append(len(text))
        elif token.startswith("]"):
            spans.append(Span(open_offsets.pop(), len(text), _TYPE_BY_INITIAL[token[1]]))
            if token[2:]:
                chains[COREFERENCE if spans[-1].type == MENTION else SAME_WORK, token[2:]].append(spans[-1])
        else:
            text += token
    linked = [Chain(type, tuple(sorted(members))) for (type, _), members in chains.items() if len(members) > 1]
    return text, DocumentAnnotations.from_annotations(spans, ((chain.type, chain.spans) for chain in linked))


def build_suggested(
    marked, *, probabilities=(), alternatives=None, names=TypeNames(), layers=ALL_LAYERS, skipped_layers=()
):
    """Return the text of `marked`, and an `AnnFile` with its annotations as suggestions.

    `alternatives` maps a span's text to the texts of its alternative boundaries.
    """
    text, annotations = parse_marked(marked)
    probabilities = [*probabilities, *[0.95] * len(annotations.spans)]
    suggestions = []
    for span, probability in zip(annotations.spans, probabilities, strict=False):
        phrases = (alternatives or {}).get(text[span.start : span.end], [])
        alternative_spans = tuple(
            Span(text.index(phrase), text.index(phrase) + len(phrase), span.type) for phrase in phrases
        )
        suggestions.append(Suggestion(span, probability, alternative_spans))
    lines = render_suggestions(Suggestions(tuple(suggestions), annotations.chains), text, names, 1001)
    provenance = ProvenanceRecord(
        0,
        frozenset(layers),
        skipped_layers,
        1000 + len(suggestions),
        compute_digest(text),
        compute_content_digest(lines),
    )
    return text, AnnFile.from_annotations([*lines, provenance.to_comment_line(1000)])


def write_suggested(path, marked, extra="", **options):
    """Write `marked` as a suggested document, the `.ann` file first so that the watcher does not annotate it."""
    text, ann = build_suggested(marked, **options)
    write_file(path.with_suffix(".ann"), str(ann) + extra)
    return write_file(path, text)


def read_saved_annotations(path, names=TypeNames()):
    """Assert that the `.ann` file is valid, and return its built-in spans and chains, without the `Done` mark."""
    ann = read_ann_file(path)
    assert find_syntax_error(ann) is None
    assert find_offset_error(ann, path.read_bytes().decode()) is None
    assert all(len(line.raw_text.splitlines()) == 1 for line in ann.lines)
    annotations = names.to_internal_types(read_annotations(ann, names).normalize(path.read_bytes().decode()))
    builtin = select_layers(annotations, ALL_LAYERS - {Layer.ENTITIES})
    return DocumentAnnotations(builtin.spans, builtin.chains)


class Reviewer:
    """A page object for the review plug-in. Each action returns when the plug-in is idle again."""

    def __init__(self, page, sidecar, name="ana", url=None):
        self.page, self.root, self.url = page, sidecar.root, url or sidecar.url
        if page not in _instrumented_pages:
            page.add_init_script(_CAPTURE_RENDER_DATA_SCRIPT)
            _instrumented_pages.add(page)
        if url is None:
            self.script = Annotator(sidecar.url, name)
            page.context.add_cookies([{"name": "sid", "value": self.script.cookies["sid"], "url": sidecar.url}])

    @property
    def panel(self):
        return self.page.locator("#assist-panel")

    def open(self, path):
        self.path = path
        self.page.goto(f"{self.url}/index.xhtml{build_url_fragment(str(path.relative_to(self.root)))}")
        self.wait_for_text(path)

    def wait_for_text(self, path):
        self.text = path.read_bytes().decode()
        self.page.wait_for_function(
            "(text) => window.drawn && (window.source.trueText ?? String(window.source.text)) === text", arg=self.text
        )
        # Under load, brat renders before the plug-in has started, and the plug-in then reloads the document.
        self.page.wait_for_function("() => window.isPluginDisabled || window.isRenderedWithPlugin")
        self.wait_until_idle()

    def wait_until_idle(self):
        self.page.wait_for_function(
            """() => !$.active && !$('#waiter').is(':visible')
                && document.getElementById('assist-panel')?.ariaBusy !== 'true'"""
        )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.wait_until_idle()

    @contextmanager
    def pause_requests(self):
        """Delay the page's `fetch` calls until the `with` block ends."""
        self.page.evaluate(_PAUSE_REQUESTS_SCRIPT)
        yield
        self.page.evaluate("() => window.resumeRequests()")
        self.wait_until_idle()

    def get_label(self, phrase, occurrence=0):
        start = self.find_offset(phrase, occurrence)
        end = start + len(phrase)
        id = self.page.evaluate(
            "([from, to]) => Object.values(drawn.spans).find((s) => s.wholeFrom === from && s.wholeTo === to).id",
            [start, end],
        )
        return self.page.locator(f'rect[data-span-id="{id}"]').first

    def click_label(self, phrase, occurrence=0):
        self.get_label(phrase, occurrence).click()
        self.wait_until_idle()

    def get_drag_points(self, phrase, occurrence=0):
        """Return the screen points just inside the first and the last character of `phrase`."""
        start = self.find_offset(phrase, occurrence)
        return [
            self.page.evaluate(_GET_POINT_SCRIPT, boundary)
            for boundary in ([start, False], [start + len(phrase), True])
        ]

    def drag(self, phrase, occurrence=0, *, modifier=None):
        self.drag_between(*self.get_drag_points(phrase, occurrence), modifier=modifier)

    def drag_between(self, start, end, *, modifier=None):
        if modifier:
            self.page.keyboard.down(modifier)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()
        if modifier:
            self.page.keyboard.up(modifier)
        self.wait_until_idle()

    def drag_label(self, phrase, target_phrase, *, shift=False):
        if shift:
            self.page.keyboard.down("Shift")
        self.get_label(phrase).hover()
        self.page.mouse.down()
        box = self.get_label(target_phrase).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        self.page.mouse.up()
        self.page.keyboard.up("Shift")
        self.wait_until_idle()

    def click_tool(self, phrase, title):
        self.get_label(phrase).hover()
        self.page.locator("#assist-tools").get_by_title(title, exact=True).click()
        self.wait_until_idle()

    def find_offset(self, phrase, occurrence=0):
        pattern = rf"(?<!\w){re.escape(phrase)}(?!\w)"
        return [match.start() for match in re.finditer(pattern, self.text)][occurrence]

    def read_element(self, selector):
        return self.page.evaluate(_GET_TEXT_SCRIPT, selector)

    def wait_for_element_text(self, selector, keyword):
        with suppress(AssertionError):
            wait_until(lambda: keyword in (self.read_element(selector) or ""), 30)
        assert keyword in (self.read_element(selector) or "")

    def assert_focused(self, phrase):
        self.wait_until_idle()
        assert self.read_element("[data-shows=span] #assist-current-words") == phrase

    def assert_selected(self, phrase):
        self.wait_until_idle()
        assert self.read_element("[data-shows=selection]") is not None
        assert self.page.evaluate("() => document.getElementById('assist-current-words').title") == phrase

    def assert_message(self, keyword):
        self.wait_for_element_text("#assist-message :last-child", keyword)

    def assert_refused(self, keyword):
        """Assert that the error banner contains `keyword`, and dismiss it."""
        self.wait_for_element_text("#assist-banner.trouble:not([hidden])", keyword)
        self.press("Escape")

    def assert_saved(self, marked, names=TypeNames()):
        message = self.read_element("#assist-message")
        text, expected = parse_marked(marked)
        assert self.text == text
        assert read_saved_annotations(self.path, names) == expected, f"{read_ann_file(self.path)}{message}"


def disable_plugin(page):
    """Replace the plug-in's main module with a stub. The loader stays: it prevents brat's font errors."""
    stub = "export function start() { window.isPluginDisabled = true; }"
    page.route("**/review/main.js", lambda route: route.fulfill(content_type="text/javascript", body=stub))
    return page


def send_command(annotator, stem, name, **fields):
    """POST the review command `name` for the document `stem`, and return the JSON response."""
    form = {"collection": "/", "document": stem, "command": name, **fields}
    return requests.post(f"{annotator.url}/assist/api/review", data=form, cookies=annotator.cookies).json()
