"""The Import and Export pages, and the layout and tables that all pages share, in Chromium."""

import codecs
import io
import json
import re
import resource
import socket
import zipfile
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect

from brat_assist.web.access import MAX_BODY_BYTES
from brat_assist.web.uploads import MAX_UPLOAD_BYTES
from harness import (
    CITATIONS_ONLY,
    Annotator,
    Sidecar,
    read_text_provenance,
    run_program,
    wait_until,
    write_file,
    write_published,
)
from samples import CSV, RIS, SEQUENCES, make_uspto_xml

PAGES = ["", "rounds", "suggestions", "corpus", "annotators", "agreement", "queue", "import", "export?format=bio"]


@pytest.fixture
def lead(shared_sidecar, new_page):
    write_file(shared_sidecar.root / "assist.toml", CITATIONS_ONLY + 'leads = ["ana"]')
    page = new_page()
    page.context.add_cookies(
        [{"name": "sid", "value": Annotator(shared_sidecar.url).cookies["sid"], "url": shared_sidecar.url}]
    )
    return page


def test_a_zip_file_above_the_default_body_limit_is_imported_once_and_linked(shared_sidecar, lead, tmp_path):
    listing = SEQUENCES.replace("gattaca", "gattaca" * 1_000_000)
    with zipfile.ZipFile(tmp_path / "ipg.zip", "w") as archive:
        archive.writestr("ipg.xml", "".join(make_uspto_xml(f"{number}") + listing for number in range(1, 11)))
    assert (tmp_path / "ipg.zip").stat().st_size > MAX_BODY_BYTES
    lead.goto(f"{shared_sidecar.url}/assist/import")
    assert (shared_sidecar.root / "inbox").is_dir()
    lead.get_by_label("Files").set_input_files(tmp_path / "ipg.zip")
    lead.get_by_role("button", name="Import").dblclick()
    expect(lead.get_by_role("progressbar")).to_be_visible()
    rows = lead.locator("tbody tr", has_text="ipg.zip")
    expect(rows).to_contain_text([re.compile(r"10 imported\D+30 documents\D+10 ")], timeout=60_000)
    assert rows.count() == 1
    assert list((shared_sidecar.root / ".assist" / "uploads").iterdir()) == []
    lead.get_by_role("link", name="US1B2-abstract.txt").click()
    expect(lead.locator("#svg")).to_contain_text("lever", timeout=30_000)


def test_only_a_leads_upload_may_be_large(shared_sidecar, lead):
    address = urlsplit(shared_sidecar.url)
    ana, ben = (Annotator(shared_sidecar.url, user).cookies["sid"] for user in ("ana", "ben"))
    for path, sid, size in [
        ("/assist/import", "", MAX_BODY_BYTES + 1),
        ("/assist/import", ben, MAX_BODY_BYTES + 1),
        ("/assist/import/cut", ana, MAX_BODY_BYTES + 1),
        ("/assist/import", ana, MAX_UPLOAD_BYTES + 1),
    ]:
        with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
            headers = f"Host: {address.netloc}\r\nCookie: sid={sid}\r\nContent-Length: {size}"
            connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            assert b" 413 " in connection.recv(100)


def test_an_upload_may_have_more_files_than_the_sidecar_can_hold_open(root):
    with Sidecar(root) as sidecar:
        resource.prlimit(sidecar.process.pid, resource.RLIMIT_NOFILE, (128, 128))
        files = [("files", (f"{number}.txt", b"")) for number in range(200)]
        assert "200 skipped" in requests.post(f"{sidecar.url}/assist/import", files=files).text


def test_the_inbox_is_created_when_the_overview_mentions_it(root):
    write_file(root / "dropped.txt", RIS)
    with Sidecar(root) as sidecar:
        wait_until(lambda: "<code>inbox/</code>" in requests.get(f"{sidecar.url}/assist/").text)
        requests.get(f"{sidecar.url}/assist/")
        assert (root / "inbox").is_dir()


def test_an_import_error_names_the_form_field(shared_sidecar, lead, tmp_path):
    lead.goto(f"{shared_sidecar.url}/assist/import")
    lead.get_by_label("Files").set_input_files(write_file(tmp_path / "rows.csv", CSV.replace("abstract", "gist")))
    lead.get_by_role("button", name="Import").click()
    expect(lead.locator("tbody tr").first).to_contain_text(re.compile("gist.*Text field"), timeout=60_000)


def test_a_document_with_whitespace_in_its_name_is_split_once_despite_a_repeated_request(shared_sidecar, lead):
    long_text = write_file(shared_sidecar.root / " odd\xa0 name\n.txt", "It turns again.\n\n" * 2500)
    wait_until(lambda: read_text_provenance(long_text))
    lead.goto(f"{shared_sidecar.url}/assist/import")
    wait_until(lambda: lead.reload() and lead.get_by_role("button", name="Cut into parts").count())
    split_url = shared_sidecar.url + lead.locator(".cuttable form").get_attribute("action")
    lead.get_by_role("button", name="Cut into parts").click()
    expect(lead.locator("tbody tr").first).to_contain_text("odd-name-01.txt, odd-name-02.txt")
    assert lead.request.post(split_url).text().count(">odd-name-01.txt<") == 1
    assert not long_text.exists()
    assert len(list(shared_sidecar.root.glob("odd-name*.txt"))) == 2


def test_a_lead_previews_an_export_and_downloads_what_the_command_writes(shared_sidecar, lead, tmp_path):
    text, spans = "We saw Ode, 1999.", [("We", "Mention"), ("Ode, 1999", "Citation")]
    write_published(shared_sidecar.root / "gold.txt", text, spans, done=True)
    write_published(shared_sidecar.root / "unseen.txt", f"Unseen. {text}", spans)
    for user, marked in [("ana", spans), ("ben", spans[1:])]:
        write_published(
            shared_sidecar.root / "double-annotation" / user / "unseen.txt", f"Unseen. {text}", marked, done=True
        )
    lead.goto(f"{shared_sidecar.url}/assist/export")
    lead.get_by_label("CSV").check()
    lead.get_by_role("button", name="Show preview").click()
    expect(lead.locator("#sources tbody tr")).to_contain_text(["gold"])
    expect(lead.locator("#preview")).to_contain_text("unfinished document")
    expect(lead.locator("#preview")).to_contain_text(re.compile(r"Mention spans\D+: 1"))
    with lead.expect_download() as download:
        lead.get_by_role("button", name="Download").click()
    assert (
        run_program(
            "export", "--collection", shared_sidecar.root, "--format", "csv", "--out", tmp_path / "out"
        ).returncode
        == 0
    )
    with zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())) as archive:
        files = {name.removeprefix("corpus-csv/"): archive.read(name) for name in archive.namelist()}
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert files.keys() == written.keys()
    assert files["train.csv"] == codecs.BOM_UTF8 + written["train.csv"]
    assert files["README.md"] == written["README.md"]
    assert json.loads(files["manifest.json"])["sources"] == json.loads(written["manifest.json"])["sources"]
    for line in (
        "| Citation spans | 1 |",
        "| coreference | 1 |",
        "| ana and ben | 1 | Citation | F1 | 1.000 |",
        "| ana and ben | 1 | Mention | F1 | 0.000 |",
        "| Pre-annotated by a model, then corrected | 1 |",
        "pretrained models (1 document)",
    ):
        assert line in files["README.md"].decode()
    for path in ("export?format=csv", "export/download?format=csv"):
        assert Annotator(shared_sidecar.url, "ben").get(f"/assist/{path}").status_code == 403


def test_an_error_page_has_the_menu_and_a_back_link_and_names_the_collection_only_after_a_login(shared_sidecar):
    ana = Annotator(shared_sidecar.url)
    for path in ("rounds/7/citations", "rounds/0/nothing"):
        response = ana.get(f"/assist/{path}", headers={"Referer": f"{shared_sidecar.url}/assist/rounds?a=1"})
        assert response.status_code == 404
        assert '<a href="/assist/rounds?a=1">' in response.text
        assert ">Queue</a>" in response.text
        assert '"collection">corpus<' in response.text
    assert ana.get("/assist/rounds/0/citations").ok
    cross_origin = requests.get(f"{shared_sidecar.url}/assist/", headers={"Origin": "http://example.org"})
    assert cross_origin.status_code == 403
    assert '"collection"><' in cross_origin.text


def test_a_filter_ignores_letter_case_beyond_ascii_and_a_csv_is_rounded_as_its_page(shared_sidecar, lead):
    name = write_file(shared_sidecar.root / "Über.txt", "A lever. " * 37)
    wait_until(lambda: read_text_provenance(name))
    for query in ("documents.filter=über", "search=üBER", "documents.filter=u\u0308ber"):
        assert "Über.txt" in lead.request.get(f"{shared_sidecar.url}/assist/?{query}&csv=documents").text()
    lead.goto(f"{shared_sidecar.url}/assist/queue?next.filter=über")
    expect(lead.locator("#next tbody td").last).to_have_text("0.3")
    assert lead.request.get(f"{lead.url}&csv=next").text().endswith(",0.3\r\n")


def test_a_long_name_causes_no_overflow_and_every_page_fits_a_phone(shared_sidecar, lead):
    name = write_published(shared_sidecar.root / f"{'W' * 200}.txt", "See Ode.", [("Ode", "Citation")], done=True)
    lead.goto(f"{shared_sidecar.url}/assist/?search=WWW")
    wait_until(lambda: lead.reload() and lead.get_by_role("link", name=name.name).count())
    assert lead.locator("#documents .scrolling").evaluate("box => box.scrollWidth <= box.clientWidth")
    lead.set_viewport_size({"width": 360, "height": 700})
    for path in PAGES:
        lead.goto(f"{shared_sidecar.url}/assist/{path}")
        assert lead.evaluate("document.documentElement.scrollWidth") == 360, path


@pytest.mark.parametrize(("score", "bound", "value"), [(1, "max", 1), (0, "min", 0)])
def test_the_axis_of_a_constant_score_stays_between_zero_and_one(shared_sidecar, lead, score, bound, value):
    lead.goto(f"{shared_sidecar.url}/assist/annotators")
    lead.evaluate(
        """score => {
            const canvas = document.querySelector('main').appendChild(document.createElement('canvas'));
            const series = [{label: 'F1', values: [score, score], low: [score, score], high: [score, score]}];
            canvas.dataset.chart = JSON.stringify({type: 'line', labels: [0, 1], series, y: 'F1', fromZero: false});
        }""",
        score,
    )
    for script in ("vendor/chart.umd.min.js", "charts.js"):
        lead.add_script_tag(url=f"{shared_sidecar.url}/assist/static/{script}")
    assert lead.evaluate(f"Chart.getChart(document.querySelector('canvas')).scales.y.{bound}") == value
