import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import requests
from playwright.sync_api import expect

from brat_assist import citations_in
from brat_assist.collection.annotate import annotate
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import import_files, importer
from brat_assist.collection.importing.splitting import split_document
from brat_assist.collection.parts import get_split_key
from brat_assist.errors import AssistError
from brat_assist.pipeline.batch import suggest_all
from brat_assist.standoff.layers import Layer
from harness import (
    CITATIONS_ONLY,
    PATENT,
    Annotator,
    Sidecar,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    run_program,
    wait_until,
    write_file,
)
from samples import CITED, CSV, JSON_LINES, make_filler, make_uspto_xml


def list_imported_names(root):
    return sorted(path.name for path in root.glob("imported/*/*.txt"))


def test_a_patent_is_split_into_parts_of_one_source_and_its_description_gets_no_chains(root, collection, tmp_path):
    write_file(root / "assist.toml", "")
    original = write_file(tmp_path / "week.xml", make_uspto_xml(description=make_filler(80)))
    report = import_files(collection, [original])
    assert report.source_count == 1
    assert report.document_count == 4
    assert list_imported_names(root) == [
        f"US9000001B2-{suffix}.txt" for suffix in ("abstract", "claims", "description-01", "description-02")
    ]
    assert (root / "hidden_originals" / "week.xml").read_bytes() == original.read_bytes()
    entry = json.loads((root / "imported" / "0001" / "assist-sources.jsonl").read_text())
    assert entry["name"] == "US9000001B2"
    assert entry["title"] == "Door latch"
    assert entry["date"] == "2015-04-07"

    texts = sorted(root.glob("imported/*/*.txt"))
    texts[-1] = texts[-1].rename(root / "renamed.txt")
    shutil.rmtree(root / ".assist")
    with Collection(root) as reopened:
        annotate(reopened)
        assert len({get_split_key(reopened, str(path.relative_to(root)), path.read_text()) for path in texts}) == 1
        report = import_files(reopened, [original])
        assert report.document_count == 0
        assert report.duplicate_count == 1
    assert [Layer.COREFERENCE in read_text_provenance(path).suggested_layers for path in texts] == [
        True,
        True,
        False,
        False,
    ]


def test_a_dry_run_uses_a_changed_part_list_without_writing_to_the_database(root, collection, tmp_path):
    def dump_database():
        with closing(sqlite3.connect(root / ".assist" / "ledger.sqlite")) as connection:
            return list(connection.iterdump())

    import_files(collection, write_file(tmp_path / "week.xml", make_uspto_xml()))
    expected_key = get_split_key(collection, "imported/0001/US9000001B2-claims.txt", "Corrected.")
    (root / "imported" / "0001").rename(root / "moved")
    before = dump_database()
    with Collection(root, read_only=True) as read_only:
        assert [bool(outcome.written) for outcome in annotate(read_only)] == [True] * 3
        assert get_split_key(read_only, "moved/US9000001B2-claims.txt", "Corrected.") == expected_key
    assert dump_database() == before


def test_reimport_adds_only_missing_records_and_a_name_conflict_overwrites_nothing(root, collection, tmp_path):
    import_files(collection, [write_file(tmp_path / "a.csv", CSV)])
    (root / "imported" / "0001" / "0704.2.txt").unlink()
    first = (root / "imported" / "0001" / "0704.1.txt").read_text()
    report = import_files(collection, [write_file(tmp_path / "b.jsonl", JSON_LINES * 2)])
    assert report.document_count == 1
    assert report.duplicate_count == 3
    import_files(collection, [write_file(tmp_path / "c" / "a.csv", "id,text\n0704.1,Another text.\n../../x,Far.\n")])
    assert list_imported_names(root) == ["0704.1.txt", "0704.1_2.txt", "0704.2.txt", "x.txt"]
    assert (root / "imported" / "0001" / "0704.1.txt").read_text() == first
    assert sorted(path.name for path in (root / "hidden_originals").iterdir()) == ["a.csv", "a_2.csv", "b.jsonl"]


def test_import_directories_respect_the_document_limit(root, collection, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "MAX_DOCUMENTS_PER_DIRECTORY", 7)
    for batch in ("ab", "cde"):
        import_files(
            collection, [write_file(tmp_path / "a.xml", "".join(make_uspto_xml(f"{ord(letter)}") for letter in batch))]
        )
    assert [len(list(directory.glob("*.txt"))) for directory in sorted(root.glob("imported/*"))] == [6, 6, 3]


def test_the_command_reports_invalid_files_and_imports_the_rest(root, tmp_path):
    write_file(tmp_path / "in" / "scan.pdf", "%PDF-1.4")
    write_file(tmp_path / "in" / "rows.csv", CSV)
    result = run_program("import", tmp_path / "in", tmp_path / "missing.xml", "--collection", root)
    assert result.returncode == 1
    assert result.stdout == "2 imported as 2 documents, 2 skipped.\n"
    assert "scan.pdf" in result.stderr
    assert "missing.xml" in result.stderr


def test_a_long_text_is_split_only_if_unedited(root, collection):
    long_text = "".join(f"Paragraph {number}. {PATENT}\n" for number in range(60))
    unedited, edited = (
        write_file(root / "x" / "fresh.txt", long_text),
        write_file(root / "begun.txt", long_text + "More."),
    )
    annotate(collection)
    write_file(root / "begun.ann", str(read_ann_file(edited)) + "T1\tMention 0 9\tParagraph\n")
    with pytest.raises(AssistError, match=r"begun\.txt"):
        split_document(collection, "begun.txt")
    assert split_document(collection, "x/fresh.txt") == [f"x/fresh-0{number}.txt" for number in (1, 2, 3)]
    assert "".join(path.read_text() for path in sorted(root.glob("x/*.txt"))) == long_text
    assert (root / "hidden_originals" / "fresh.txt").read_text() == long_text
    assert not unedited.with_suffix(".ann").exists()
    assert "Paragraph" in list_span_texts(edited)


def test_the_inbox_and_the_upload_import_as_the_command_does(root, new_page, tmp_path):
    write_file(root / "long.txt", PATENT * 60)
    with Sidecar(root) as sidecar:
        dropped, rejected = (
            write_file(root / "inbox" / "week.xml", make_uspto_xml()),
            write_file(root / "inbox" / "scan.pdf", "%PDF-1.4"),
        )
        wait_until(lambda: CITED in list_span_texts(root / "imported" / "0001" / "US9000001B2-description.txt"))
        wait_until(lambda: not dropped.exists())
        assert rejected.exists()

        page = new_page()
        page.goto(f"{sidecar.url}/assist/import")
        expect(page.get_by_role("status")).to_contain_text("inbox/scan.pdf")
        page.get_by_label("Files").set_input_files(
            write_file(tmp_path / "<b>rows.csv", CSV.replace("abstract", "gist"))
        )
        page.get_by_label("Text field").fill("gist")
        page.get_by_role("button", name="Import").click()
        expect(page.locator("tbody tr").first).to_contain_text("<b>rows.csv 2 imported as 2 documents.")
        page.get_by_role("button", name="Cut into parts").click()
        wait_until(lambda: read_text_provenance(root / "long-03.txt"))


def test_only_leads_may_import_or_retrain(shared_sidecar):
    write_file(shared_sidecar.root / "assist.toml", CITATIONS_ONLY + 'leads = ["ana"]')
    for user, status in [("ben", 403), ("ana", 303)]:
        options = {"cookies": Annotator(shared_sidecar.url, user).cookies, "allow_redirects": False}
        upload = requests.post(f"{shared_sidecar.url}/assist/import", files={"files": ("../../a.csv", CSV)}, **options)
        rollback = requests.post(f"{shared_sidecar.url}/assist/rounds/use", data={"round": 0}, **options)
        start = requests.post(f"{shared_sidecar.url}/assist/rounds/start", **options)
        assert [response.status_code for response in (upload, rollback, start)] == [status] * 3
    assert [path.name for path in (shared_sidecar.root / "hidden_originals").iterdir()] == ["a.csv"]


def test_the_python_and_http_apis_give_the_same_suggestions(shared_sidecar):
    texts = ["😀 " + PATENT, ""]
    responses = list(suggest_all(texts, ["citations"]))
    url, cookies = f"{shared_sidecar.url}/assist/api/suggest", Annotator(shared_sidecar.url).cookies
    results = requests.post(url, json={"texts": texts, "layers": ["citations"]}, cookies=cookies).json()["results"]
    assert CITED in [span["text"] for span in results[0]["spans"]]
    for response, result in zip(responses, results, strict=True):
        assert [(span.start, span.end) for span in response.suggestions.annotations.spans] == [
            (span["start"], span["end"]) for span in result["spans"]
        ]
    table = requests.post(url, json={"text": texts[0]}, cookies=cookies).json()["citations"]
    assert table == [row._asdict() for row in citations_in(texts[0])] != []
    for body, status in [({"texts": "x"}, 400), ({"text": "x", "layers": ["y"]}, 400), ({"texts": [""] * 101}, 413)]:
        assert requests.post(url, json=body, cookies=cookies).status_code == status
    assert requests.post(url, json={"text": "x"}).status_code == 401
