"""Importing and splitting texts that the collection has, once had, or has in another version."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from brat_assist.collection.annotate import annotate
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import import_files, importer
from brat_assist.collection.importing.file_names import sanitize_file_name
from brat_assist.collection.importing.splitting import split_document
from brat_assist.collection.reconcile.planning import find_skipped_layers
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.formats.records import TEXT, RecordSection, SourceRecord
from brat_assist.formats.splitting import split_into_parts
from brat_assist.settings import Settings
from brat_assist.standoff.layers import ALL_LAYERS, Layer
from brat_assist.standoff.provenance import SkipReason
from harness import CITATIONS_ONLY, PATENT, run_program, write_file, write_published
from samples import APS, CSV, RIS, WEB_OF_SCIENCE_TABLE, make_uspto_xml

LONG_TEXT = "".join(f"Paragraph {number}. {'It turns again. ' * 60}\n\n" for number in range(45))
CLAIMS = "What is claimed is:\n1. A latch comprising:\na lever; and\na spring.\n" + "".join(
    f"{number}. The latch of claim {number - 1}, wherein the lever turns about axis {number} of the spring.\n"
    for number in range(2, 900)
)


def read_texts(root):
    return {path: path.read_text() for path in root.rglob("*.txt") if "hidden_originals" not in path.parts}


def test_no_sequence_of_imports_splits_and_deletions_loses_or_changes_a_text(collection, tmp_path):
    text_variants = st.sampled_from([LONG_TEXT, LONG_TEXT.replace("\n\n", " ", 3), LONG_TEXT.replace("h 4", "h4")])

    class ImportStateMachine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.root = write_file(Path(tempfile.mkdtemp(dir=tmp_path)) / "assist.toml", CITATIONS_ONLY).parent

        def run_preserving_other_texts(self, action):
            before = read_texts(self.root)
            with Collection(self.root) as collection:
                Reconciler(collection).refresh_documents()
                result = action(collection)
            before.pop(self.root / "long.txt", None)
            assert before.items() <= read_texts(self.root).items()
            return result

        @rule(text=text_variants)
        def add_and_split(self, text):
            write_file(self.root / "long.txt", text)
            parts = self.run_preserving_other_texts(lambda collection: split_document(collection, "long.txt"))
            assert "".join((self.root / part).read_text() for part in parts) == text
            assert not (self.root / "long.txt").exists()

        @rule(text=text_variants)
        def import_twice(self, text):
            path = write_file(tmp_path / "given.txt", text)
            self.run_preserving_other_texts(lambda collection: import_files(collection, path))
            words = "".join("".join(read_texts(self.root).values()).split())
            assert all(f"Paragraph{number}." in words for number in range(45))
            assert (
                self.run_preserving_other_texts(lambda collection: import_files(collection, path)).document_count == 0
            )

        @rule(index=st.integers(0, 9), delete_all=st.booleans())
        def delete(self, index, delete_all):
            paths = sorted(read_texts(self.root))
            for path in paths if delete_all else paths[index : index + 1]:
                path.unlink()

        @rule()
        def delete_state_directory(self):
            shutil.rmtree(self.root / ".assist", ignore_errors=True)

    run_state_machine_as_test(ImportStateMachine, settings=settings(max_examples=15, stateful_step_count=10))


def test_a_text_stays_if_its_parts_cannot_be_written(root, collection, monkeypatch):
    def fail_after_first_file(directory, files):
        name, content = next(iter(files))
        write_file(directory / name, content)
        raise OSError("No space left on device")

    path = write_file(root / "long.txt", LONG_TEXT)
    annotate(collection)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(importer, "create_shared_files", fail_after_first_file)
        split_document(collection, "long.txt")
    assert read_texts(root) == {path: LONG_TEXT}
    assert path.with_suffix(".ann").exists()
    assert split_document(collection, "long.txt") == ["long-01.txt", "long-02.txt"]


def test_another_version_of_a_source_is_skipped_until_the_first_is_deleted(root, collection, tmp_path):
    first, revised = (make_uspto_xml(description="<p>10n</p>"), make_uspto_xml(description="<p>10<sup>n</sup></p>"))
    import_files(collection, write_file(tmp_path / "a.xml", first))
    before = read_texts(root)
    report = import_files(collection, write_file(tmp_path / "b.xml", revised))
    assert report.duplicate_count == 1
    assert read_texts(root) == before
    assert "imported/0001/US9000001B2" in report.skipped[0].cause
    for path in before:
        path.unlink()
    assert import_files(collection, tmp_path / "b.xml").document_count == len(before)


ISOTOPE = "<math><mmultiscripts><mi>He</mi><mprescripts/><none/><mn>3</mn></mmultiscripts></math>"
format_patent_text = "Door latch A latch has a lever. 1. A latch with: a lever; a spring. BACKGROUND {}".format
ESCAPED_BIBTEX = r"@misc{k, abstract = {\'e $\less$i$\greater$E$\less$/i$\greater$}}"
AMENDED_EPO = (
    '<ep-patent-document country="EP" doc-number="1" kind="A1"><claims><claim num="1">A pin.</claim></claims>'
    '<amended-claims><claim num="1">A nut.</claim></amended-claims></ep-patent-document>'
)
JATS_WITH_CITATION = (
    "<article><front><article-meta/></front><body><p>See <element-citation><collab>Ode</collab><etal/>"
    "<source>Locks</source></element-citation></p></body></article>"
)


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize(
    ("number", "stored", "content"),
    [
        ("", "A lever.", "Display Key,abstract\nUS 1 B2,A lever."),
        ("NULL", "A lever.", "id,abstract\nNULL,A lever."),
        ("https://openalex.org/W1", "A lever.", "id,abstract\nhttps://openalex.org/W1,A lever."),
        ("", "A lever.", "Item Title,Item DOI,abstract\nLevers,10.1/a,A lever."),
        ("", "On <i>E</i>\n\n<p>A &amp; B</p>", "title,abstract\nOn <i>E</i>,<p>A &amp; B</p>"),
        ("7", "A lever.\n\nNULL", "id,abstract,claims\n7,A lever.,NULL"),
        ("US9000001B2", format_patent_text("3 &mgr;m"), make_uspto_xml(description="<p>3 &mgr;m</p>")),
        ("US9000001B2", format_patent_text("He 3"), make_uspto_xml(description=f"<p>{ISOTOPE}</p>")),
        ("https://doi.org/10.1234/AB", "A lever.", "DOI,abstract\ndoi:10.1234/ab,A lever."),
        ("10.1234/AB", "10n levers", "DOI,abstract\n10.1234/ab,10<sup>n</sup> levers"),
        ("10.1234/a 10.1234/a", "A lever.", "TY  - JOUR\nDO  - 10.1234/a\nAB  - A lever.\nER  - \n"),
        ("7 8", "A lever.", "TY  - JOUR\nAN  - 7\nAN  - 8\nAB  - A lever.\nER  - \n"),
        ("7", "A lever.", "DO  - 10.1234/a\nTI  - Locks\nTY  - JOUR\nAN  - 7\nAB  - A lever.\nER  - \n"),
        ("k", r"é $\less$i$\greater$E$\less$/i$\greater$", ESCAPED_BIBTEX),
        ("k", "Straß e", r"@misc{k, abstract = {Stra\ss e}}"),
        ("7", "1. A pin. 2. A nut.", 'id,claims\n7,"1. A pin.\n2. A nut."'),
        ("EP1A1", "1. A pin.", AMENDED_EPO),
        ("", "See OdeLocks", JATS_WITH_CITATION),
    ],
    ids=[
        "new id",
        "placeholder id",
        "shortened id",
        "new title",
        "HTML",
        "placeholder",
        "entity",
        "isotope",
        "DOI as URL",
        "DOI case and marks",
        "repeated DOI",
        "repeated id",
        "RIS type not first",
        "escaped HTML",
        "LaTeX space",
        "claim lines",
        "amended claims",
        "JATS citation",
    ],
)
def test_a_record_that_an_earlier_parser_read_differently_is_not_imported_twice(
    root, collection, tmp_path, number, stored, content, moved
):
    earlier = importer.Importer(collection)
    (name,) = earlier.add_record(SourceRecord(number or "old-2", (RecordSection(TEXT, stored),), number))
    earlier.flush()
    path = (root / name).rename(root / "moved.txt") if moved else root / name
    Reconciler(collection).refresh_documents()
    report = import_files(collection, input_path := write_file(tmp_path / "given", content))
    assert report.duplicate_count == 1
    assert read_texts(root) == {path: stored}
    path.unlink()
    assert import_files(collection, input_path).source_count == 1


def test_records_with_the_same_text_and_different_ids_are_all_imported(collection, tmp_path):
    for number in "12":
        rows = write_file(tmp_path / "rows.csv", f"id,abstract\n{number},A <b>lever</b>.")
        assert import_files(collection, rows).source_count == 1


@pytest.mark.parametrize("stem", ["a-long-name-" * 30, "長" * 150])
def test_long_names_that_differ_at_the_end_stay_distinct(stem):
    for max_length in (50, 200):
        names = [sanitize_file_name(stem + suffix, max_length) for suffix in ("-part-A", "-part-B")]
        assert [name[-7:] for name in names] == ["-part-A", "-part-B"]
        assert all(len(name.encode()) <= max_length for name in names)


def test_a_database_export_added_as_a_text_is_flagged_unless_annotated(root, collection):
    for number, content in enumerate([RIS, APS, WEB_OF_SCIENCE_TABLE.encode("utf-16")]):
        write_file(root / f"{number}.txt", content)
    write_published(root / "done.txt", RIS, [("Gaps", "Citation")], done=True)
    annotate(collection)
    problems = [collection.ledger.get_document(f"{name}.txt").problem for name in (0, 1, 2, "done")]
    assert "RIS" in problems[0]
    assert ["inbox/" in (problem or "") for problem in problems] == [True, True, True, False]
    assert [path.name for path in root.glob("*.ann")] == ["done.ann"]


def test_claims_get_chains_at_any_length_and_a_description_does_not():
    limits = Settings(coreference_up_to=8000)
    for claims in (CLAIMS, CLAIMS.replace("\n", " "), *split_into_parts(CLAIMS)):
        assert len(claims) > 8000
        assert find_skipped_layers(ALL_LAYERS, claims, None, limits) == {}
    for text in (PATENT * 20, LONG_TEXT + CLAIMS[:9000]):
        assert find_skipped_layers(ALL_LAYERS, text, None, limits) == {Layer.COREFERENCE: SkipReason.TOO_LONG}


def test_the_command_makes_a_new_collection_but_not_inside_another(tmp_path):
    rows, root = write_file(tmp_path / "rows.csv", CSV), tmp_path / "new" / "corpus"
    assert f"{root}/imported/0001" in run_program("import", rows, "--collection", root).stderr
    assert run_program("import", rows, "--collection", root / "a" / "b").returncode == 1
    assert len(read_texts(root)) == 2
    assert not (root / "a").exists()
