"""The plug-in with an external brat, which may be under a URL prefix, be down, or be version 1.3."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from harness import (
    CITATIONS_ONLY,
    Annotator,
    ExternalBrat,
    Sidecar,
    fetch_brat,
    read_ann_file,
    run_program,
    wait_until,
    write_file,
)
from reviewing import TIMEOUT_MS, Reviewer, write_suggested


def test_reviewing_works_under_a_url_prefix_and_reports_when_brat_is_down(tmp_path, new_page):
    root = write_file(tmp_path / "data" / "team" / "patents" / "assist.toml", CITATIONS_ONLY).parent
    path = write_suggested(root / "batch" / "a.txt", "[We]M1 and [it]M1 and [us]M1 cite [Up]C.")
    with ExternalBrat(tmp_path, "/tools/brat") as brat, Sidecar(root, "--brat", brat.url) as sidecar:
        ana = Reviewer(new_page(), sidecar)
        ana.open(path)
        ana.press("j", "j", "o")
        ana.assert_saved("[We]M1 and [it]M and [us]M1 cite [Up]C.")
        assert ana.page.errors == []

        brat.stop()
        ana.press("x")
        ana.wait_for_element_text("#assist-banner", "not saved")
        ana.assert_refused("not answering")
        ana.assert_saved("[We]M1 and [it]M and [us]M1 cite [Up]C.")
        ana.page.evaluate("location.hash = '#/batch/b'")
        expect(ana.page.locator("#messages")).to_contain_text("not answering", timeout=TIMEOUT_MS)
        # The browser logs each of those failed requests.
        ana.page.errors.clear()


def make_brat_1_3(directory):
    """Copy brat to `directory` and patch it to behave like version 1.3, which itself needs Python 2."""

    def patch_file(name, pattern, replacement):
        content, count = re.subn(pattern, replacement, (directory / name).read_text())
        assert count, pattern
        write_file(directory / name, content)

    shutil.copytree(fetch_brat(), directory, ignore=shutil.ignore_patterns("example-data", "tools"))
    for name in ("style-vis.css", "style-ui.css"):
        (directory / "static" / name).rename(directory / name)
        write_file(
            directory / name, re.sub(r"url\((['\"]?)(?=fonts|img)", r"url(\1static/", (directory / name).read_text())
        )
    patch_file("index.xhtml", "static/style-(vis|ui)", r"style-\1")
    patch_file("index.xhtml", '<input id="unlock_type_button"[^>]*>', "")
    slow_copy = (
        "with open(real_file_path, 'wb') as real: "
        "__import__('time').sleep(0.02); real.write(open(tmp_file_path, 'rb').read())"
    )
    patch_file("server/src/session.py", r"rename\(tmp_file_path, real_file_path\)", slow_copy)
    # Its client counts UTF-16 units, and its jQuery has no responseJSON.
    patch_file("client/src/util.js", r"unicodeString: unicodeString,?", "")
    patch_file("client/src/visualizer.js", r"sourceData.text = Util.unicodeString\(sourceData.text\);", "")
    patch_file("client/lib/jquery.min.js", "responseJSON", "unavailable")
    # Every read reports each reference to an undefined id, and a listing fails on a name outside ASCII.
    patch_file(
        "server/src/annotation.py", r"self\.messages\.error\((\s+'ID ')", r"__import__('message').Messager.error(\1"
    )
    patch_file("server/src/document.py", r"for f in listdir\(directory\) if", r"\g<0> f.encode('ascii') and")
    return directory


def test_brat_1_3_is_styled_accepts_drags_and_keeps_sessions_under_concurrent_requests(tmp_path, new_page):
    root = write_file(tmp_path / "data" / "assist.toml", CITATIONS_ONLY).parent
    path = write_suggested(root / "a.txt", "See [Up]C and Varga, 1986.")
    with (
        ExternalBrat(tmp_path, program=make_brat_1_3(tmp_path / "1.3")) as brat,
        Sidecar(root, "--brat", brat.url) as sidecar,
    ):
        ana = Reviewer(new_page(), sidecar)
        ana.open(path)
        expect(ana.page.locator("#svg g.background rect").first).not_to_have_css("fill", "rgb(0, 0, 0)")
        ana.drag("Varga, 1986")
        with ThreadPoolExecutor(4) as executor:
            list(executor.map(lambda _: ana.script.send_action("getDocumentTimestamp", "a"), range(24)))
        assert "exception" not in ana.script.mark("a", 0, 3)
        ana.assert_saved("[See]M [Up]C and [Varga, 1986]C.")


@pytest.fixture(scope="module")
def old_brat(tmp_path_factory):
    """A sidecar in front of the imitation of brat 1.3."""
    base = tmp_path_factory.mktemp("old-brat")
    root = write_file(base / "data" / "assist.toml", CITATIONS_ONLY).parent
    with ExternalBrat(base, program=make_brat_1_3(base / "1.3")) as brat, Sidecar(root, "--brat", brat.url) as sidecar:
        yield sidecar


def list_directory(annotator, directory):
    return annotator.post("getCollectionInformation", collection=f"/{directory}/").json()


def get_errors(reply):
    return [message for message in reply["messages"] if message[1] == "error"]


def test_brat_1_3_reports_errors_only_for_a_legacy_provenance_record(old_brat):
    ana = Annotator(old_brat.url)
    gold = write_file(old_brat.root / "gold" / "assist.toml", "finished = true").parent
    for directory in (gold, old_brat.root / "new"):
        path = write_suggested(directory / "a.txt", "See [Up]C.")
        legacy_content = (
            str(read_ann_file(path)).replace("STATUS #1000", "STATUS sent:1").replace("[format 3", "[format 2")
        )
        write_file(path.with_suffix(".ann"), legacy_content)
    wait_until(lambda: "STATUS #1000" in str(read_ann_file(path)))
    assert get_errors(ana.send_action("getDocument", "new/a")) == get_errors(list_directory(ana, "new")) == []
    assert get_errors(ana.send_action("getDocument", "gold/a"))
    assert "gold/a.txt" in run_program("doctor", "--collection", old_brat.root).stdout

    assert run_program("setup", "--collection", old_brat.root).returncode == 0
    assert str(read_ann_file(gold / "a.txt")) == str(read_ann_file(path))
    assert get_errors(ana.send_action("getDocument", "gold/a")) == []
    report = run_program("doctor", "--collection", old_brat.root)
    assert report.stdout
    assert "gold/a.txt" not in report.stdout


def test_brat_1_3_lists_and_opens_every_imported_name(old_brat, tmp_path):
    ids = ["Müller2020", "专利一", "10.1/x.a1", "scan.ann", "acme.co"]
    rows = "".join(json.dumps({"id": id, "text": f"Text {number}."}) + "\n" for number, id in enumerate(ids))
    run_program("import", write_file(tmp_path / "in.jsonl", rows), "--collection", old_brat.root)
    ana = Annotator(old_brat.url)
    names = [item[2] for item in list_directory(ana, "imported/0001")["items"] if item[0] == "d"]
    texts = {ana.send_action("getDocument", f"imported/0001/{name}")["text"].strip() for name in names}
    assert texts == {f"Text {number}." for number in range(len(ids))}

    for name in ("Müller", "x.a1"):
        write_file(old_brat.root / "dropped" / f"{name}.txt", "Text.")
    assert "exception" in list_directory(ana, "dropped")
    report = run_program("doctor", "--collection", old_brat.root)
    assert report.returncode == 1
    assert "dropped/Müller.txt" in report.stdout
    assert "dropped/x.a1.txt" in report.stdout
    shutil.rmtree(old_brat.root / "dropped")


@pytest.mark.parametrize("in_dialog", [False, True])
def test_in_brat_1_3_a_drag_after_astral_characters_saves_the_dragged_words(old_brat, new_page, in_dialog):
    marked = "𝛼𝛽😀😀😀 It works, says [Up]C."
    ana = Reviewer(new_page(), old_brat)
    ana.open(write_suggested(old_brat.root / f"astral-{in_dialog}" / "a.txt", marked))
    if in_dialog:
        ana.panel.get_by_text("Drag without dialogs").click()
    # The point comes from the words on screen, not from brat's offsets.
    box = ana.page.locator("#svg [data-chunk-id]", has_text=re.compile(r"^It\s*$")).bounding_box()
    middle = box["y"] + box["height"] / 2
    ana.drag_between((box["x"] + 1, middle), (box["x"] + 8, middle))
    if in_dialog:
        ana.press("m", "Enter")
    ana.assert_saved(marked.replace("It", "[It]M"))
