"""A revised PubMed record remains one source, and never replaces an annotator's work."""

import csv
import os
import shutil

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import import_files
from brat_assist.formats.extraction import extract
from brat_assist.settings import DOUBLE_ANNOTATION_DIRECTORY
from brat_assist.standoff.provenance import compute_digest
from harness import read_text_provenance, write_file

NAME = "imported/0001/PMID5.txt"


@pytest.fixture
def write_version(tmp_path):
    def write_content(year, text=None):
        return write_file(
            tmp_path / f"{year}.xml",
            f"<PubmedArticle><MedlineCitation><PMID>5</PMID><DateRevised><Year>{year}</Year></DateRevised>"
            f"<Abstract><AbstractText>{text or f'Text of {year}.'}</AbstractText></Abstract>"
            "</MedlineCitation></PubmedArticle>",
        )

    return write_content


def read_texts(root):
    return {str(path.relative_to(root)): path.read_text().strip() for path in root.glob("imported/*/*.txt")}


@pytest.mark.parametrize("years", [(2001, 2002, 2003), (2003, 2001, 2002), (2001, 2003, 2001)])
def test_the_latest_version_stays_in_any_order_of_files(root, collection, write_version, years):
    paths = list(map(write_version, years))
    import_files(collection, paths)
    assert read_texts(root) == {NAME: "Text of 2003."}
    assert [import_files(collection, path).duplicate_count for path in paths] == [1, 1, 1]
    assert read_texts(root) == {NAME: "Text of 2003."}


def test_a_revision_gets_new_suggestions(root, collection, write_version):
    import_files(collection, write_version(2001))
    annotate(collection)
    assert import_files(collection, write_version(2002)).revised_count == 1
    annotate(collection)
    assert read_text_provenance(root / NAME).text_digest == compute_digest("Text of 2002.\n\n")
    assert collection.ledger.get_document(NAME).problem is None


def test_a_revision_may_restore_an_earlier_text(root, collection, write_version):
    import_files(collection, [write_version(2001, "A."), write_version(2002, "B."), write_version(2004, "A.")])
    import_files(collection, write_version(2003, "C."))
    assert read_texts(root) == {NAME: "A."}


def test_tagged_text_is_ordered_by_its_revision_date(root, collection, write_version, tmp_path):
    import_files(collection, write_version(2002))
    for date, expected in (("20011231", "Text of 2002."), ("20020102", "Tagged.")):
        import_files(collection, write_file(tmp_path / "a.nbib", f"PMID- 5\nLR  - {date}\nAB  - Tagged.\n"))
        assert read_texts(root) == {NAME: expected}


@pytest.mark.parametrize(
    "begin_work",
    [
        lambda collection, path: write_file(path.with_suffix(".ann"), "T1\tCitation 0 4\tText\n"),
        lambda collection, path: write_file(path.with_suffix(".a1"), "T1\tCitation 0 4\tText\n"),
        lambda collection, path: write_file(path, "Corrected."),
        lambda collection, path: write_file(
            collection.root / DOUBLE_ANNOTATION_DIRECTORY / "ana" / NAME, path.read_text()
        ),
        lambda collection, path: write_file(path.with_name("assist.toml"), "finished = true"),
        lambda collection, path: collection.ledger.record_action(NAME, "ana", "getDocument", "log"),
    ],
    ids=["annotated", "a1 file", "edited", "copied", "finished directory", "opened"],
)
def test_a_revision_does_not_replace_a_document_with_signs_of_work(root, collection, write_version, begin_work):
    def read_files():
        return {path: path.read_bytes() for path in root.glob("imported/*/*")}

    import_files(collection, write_version(2001))
    begin_work(collection, root / NAME)
    expected = read_files()
    report = import_files(collection, write_version(2002))
    assert read_files() == expected
    assert report.duplicate_count == 1
    assert [item.location for item in report.skipped] == ["PMID5"]


def test_without_a_logged_version_only_a_revision_after_the_files_date_replaces_it(root, write_version):
    with Collection(root) as collection:
        import_files(collection, [write_version(2001), write_version(2003)])
    shutil.rmtree(root / ".assist")
    mid_2004 = 1_090_000_000
    os.utime(root / NAME, (mid_2004, mid_2004))
    with Collection(root) as collection:
        for year, expected in ((2001, "Text of 2003."), (2005, "Text of 2005.")):
            import_files(collection, write_version(year))
            assert read_texts(root) == {NAME: expected}


@pytest.mark.parametrize("years", [(2001, 2002), (2002, 2001), (2002, 2002)])
def test_extract_lists_only_the_latest_version(write_version, tmp_path, years):
    list(extract(list(map(write_version, years)), tmp_path / "table.csv"))
    rows = csv.DictReader((tmp_path / "table.sources.csv").read_text().splitlines())
    assert [(row["source"], row["file"]) for row in rows] == [("PMID5", str(tmp_path / "2002.xml"))]
