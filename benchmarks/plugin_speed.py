"""Time the proxy's overhead on brat's requests, the plug-in's overhead on rendering, and bulk commands.

    PYTHONPATH=server:tests python benchmarks/plugin_speed.py DATA_DIR

DATA_DIR holds patents/dev and abstracts/dev in brat's format. Their gold is used as suggestions, in documents of
20,000 characters. The compared variants alternate in one run, so that background load affects them equally.
"""

import json
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import requests
from playwright.sync_api import sync_playwright

from brat_assist.review.snapshot import DocumentSnapshot
from brat_assist.settings import Settings
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import read_gold
from brat_assist.standoff.lines import SpanLine
from brat_assist.standoff.rendering import render_suggestions
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames
from harness import Annotator, ExternalBrat, Sidecar, list_span_texts, read_ann_file, wait_until, write_file
from reviewing import Reviewer, build_suggested, disable_plugin, send_command, write_suggested

DOCUMENT_LENGTH, REQUEST_COUNT, RENDER_COUNT = 20_000, 60, 16

# From the call to the end of the next frame, so that styles, layout and the panel are all counted.
RENDER_SCRIPT = """async (source) => {
  const startTime = performance.now();
  dispatcher.post('renderData', [source]);
  await new Promise((resolve) => setTimeout(resolve));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - startTime;
}"""


def write_densest_documents(directory, root):
    """Concatenate the gold in `directory`, split it into chunks, and write the two with the most spans to `root`."""
    text, gold = "", Suggestions()
    for document in read_gold(directory).documents:
        spans = tuple(Suggestion(span, 0.9) for span in document.annotations.spans)
        gold += shift_offsets(Suggestions(spans, document.annotations.chains), len(text))
        text += document.text + "\n"
    starts = range(0, len(text) - DOCUMENT_LENGTH, DOCUMENT_LENGTH)
    chunks = [
        (text[start : start + DOCUMENT_LENGTH], clip_to_document(shift_offsets(gold, -start))) for start in starts
    ]
    chunks = sorted(chunks, key=lambda chunk: len(chunk[1].spans))
    paths = []
    for number, (chunk_text, suggestions) in enumerate(chunks[-2:]):
        path = root / f"{directory.parent.name}-{number}.txt"
        write_file(
            path.with_suffix(".ann"),
            str(AnnFile.from_annotations(render_suggestions(suggestions, chunk_text, TypeNames(), 1001))),
        )
        paths.append(write_file(path, chunk_text))
    return paths


def shift_offsets(suggestions, offset):
    return suggestions.map_spans(lambda span: Span(span.start + offset, span.end + offset, span.type))


def clip_to_document(suggestions):
    spans = tuple(
        suggestion
        for suggestion in suggestions.spans
        if suggestion.span.start >= 0 and suggestion.span.end <= DOCUMENT_LENGTH
    )
    retained = {suggestion.span for suggestion in spans}
    return Suggestions(spans, tuple(chain for chain in suggestions.chains if retained.issuperset(chain.spans)))


def renumber_ids(path):
    """Change the ids in the `.ann` file, so that the sidecar's cache of parsed lines does not bias the timing."""
    ann_path = path.with_suffix(".ann")
    id_pattern = re.compile(rb"(?m)(^[TA#]| T)(\d{4,})")
    ann_path.write_bytes(
        id_pattern.sub(lambda match: b"%b%d" % (match[1], int(match[2]) + 1000), ann_path.read_bytes())
    )


def time_requests(ana, urls, path):
    base_fields = {"protocol": 1, "collection": "/", "document": path.stem}
    id, type, offsets = ana.send_action("getDocument", path.stem)["entities"][0]
    edit = {"action": "createSpan", "id": id, "type": type, "offsets": json.dumps(offsets)}
    kinds = {"a timestamp": {"action": "getDocumentTimestamp"}, "an edit": edit, "opening": {"action": "getDocument"}}
    for kind, fields in kinds.items():
        times = {url: [] for url in urls}
        for iteration in range(REQUEST_COUNT):
            for url in urls[:: 1 if iteration % 2 else -1]:
                if kind == "opening":
                    renumber_ids(path)
                form = base_fields | fields | {"comment": f"{iteration} {url}"}
                start_time = time.perf_counter()
                reply = requests.post(f"{url}/ajax.cgi", data=form, cookies=ana.cookies)
                times[url].append(1000 * (time.perf_counter() - start_time))
                assert "exception" not in reply.json(), reply.text
        direct = statistics.median(times[urls[0]])
        added = statistics.median(proxied - plain for plain, proxied in zip(*times.values(), strict=True))
        print(f"  {kind:12} brat {direct:6.1f} ms, the proxy adds {added:.1f} ms")


def time_rendering(browser, sidecar, ana, paths):
    """Time rendering. The two documents alternate, so that the panel cannot reuse the previous rendering."""
    sources = [ana.send_action("getDocument", path.stem) for path in paths]
    pages = {}
    for variant in ("stock", "plug-in", "plug-in with chain lines")[: 3 if sources[0]["equivs"] else 2]:
        page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
        reviewer = Reviewer(disable_plugin(page) if variant == "stock" else page, sidecar)
        reviewer.open(paths[1])
        if variant.endswith("lines"):
            reviewer.press("l")
        pages[variant] = page
    times = {variant: [] for variant in pages}
    for iteration in range(RENDER_COUNT):
        for variant, page in pages.items():
            times[variant].append(page.evaluate(RENDER_SCRIPT, sources[iteration % 2]))
    medians = {
        variant: sum(statistics.median(samples[index::2]) for index in (0, 1)) / 2 for variant, samples in times.items()
    }
    for variant, milliseconds in medians.items():
        print(f"  drawing, {variant}: {milliseconds:.0f} ms ({milliseconds / medians['stock'] - 1:+.0%})")
        pages[variant].context.close()


def time_actions(ana, root):
    """Time bulk commands, relative to one edit by brat in the same document."""
    documents = {
        "chain": (" ".join(["Then [it]M1 turns."] * 79), {"reject-chain": "a chain of 79"}),
        "repeats": (" ".join(["See [Clone 1998]C."] * 324), {"reject-all": "324 repeats", "accept-all": "324 repeats"}),
    }
    for name, (marked, commands) in documents.items():
        path = write_suggested(root / f"{name}.txt", marked)
        span = read_ann_file(path).find_all(SpanLine)[0]
        edit_ms = time_single_edit(ana, name, span)
        print(f"one edit among {len(list_span_texts(path))} spans: {edit_ms:.0f} ms")
        for action, description in commands.items():
            times = {action: [], "undo": []}
            for command in [*times] * 9:
                start_time = time.perf_counter()
                assert send_command(ana, name, command, span="T1002")["outcome"] == "done"
                times[command].append(1000 * (time.perf_counter() - start_time))
            for command, samples in times.items():
                median = statistics.median(samples)
                print(f"  {command}, {description}: {median:.0f} ms, {median / edit_ms:.1f} edits")


def time_reading():
    for count in (5_000, 20_000, 80_000):
        text, ann = build_suggested("".join(f"[a]M{number // 2} " for number in range(count)))
        snapshot = DocumentSnapshot(text, str(ann), Settings())
        start_time = time.perf_counter()
        chains = snapshot.annotations.chains
        print(f"reading {count} spans in {len(chains)} chains: {time.perf_counter() - start_time:.2f} s")


def time_single_edit(ana, name, span):
    times = []
    for iteration in range(9):
        start_time = time.perf_counter()
        ana.mark(name, span.start, span.end, span.type, id=span.id, comment=iteration)
        times.append(1000 * (time.perf_counter() - start_time))
    return statistics.median(times)


def main(data_directory):
    with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        os.environ["XDG_STATE_HOME"] = temporary_directory
        root = write_file(Path(temporary_directory) / "data" / "assist.toml", 'layers = ["citations"]').parent
        genres = {
            genre: write_densest_documents(data_directory / genre / "dev", root) for genre in ("patents", "abstracts")
        }
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with ExternalBrat(Path(temporary_directory)) as brat, Sidecar(root, "--brat", brat.url) as sidecar:
            ana = Annotator(sidecar.url)
            wait_until(lambda: ana.get("/assist/api/documents").json()["total"] == 4)
            for genre, paths in genres.items():
                counts = [len(ana.send_action("getDocument", path.stem)["entities"]) for path in paths]
                print(f"{genre}, with {counts[0]} and {counts[1]} spans")
                time_rendering(browser, sidecar, ana, paths)
                time_requests(ana, [brat.url, sidecar.url], paths[1])
            time_actions(ana, root)
    time_reading()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
