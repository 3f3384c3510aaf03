"""What one pass does to a document in each state."""

import errno
import os
import shutil
import sqlite3
import stat

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.documents import DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.collection.reconcile.reconciler import Reconciler
from brat_assist.errors import AssistError
from brat_assist.standoff.files import MAX_FILE_BYTES
from brat_assist.standoff.integrity import find_offset_error, find_syntax_error
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.lines import AttributeLine, SpanLine
from brat_assist.standoff.provenance import SkipReason
from harness import (
    ABSTRACT,
    CITATIONS_ONLY,
    EXAMPLES,
    PATENT,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    write_file,
)

CITED = "Adeyemi et al., J. Mol. Biol. 226:917-931 (1992)"
MANUAL_LINES = "T1\tCitation 0 8\tDETAILED\n#1\tAnnotatorNotes T1\tmine"
DONE_LINES = "T1\tDone 0 8\tDETAILED\nE1\tDone:T1\n"


def run_pass(collection, **options):
    return {outcome.document.name: outcome.document for outcome in annotate(collection, **options)}


def read_files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and ".assist" not in path.parts}


def add_lines(text, lines):
    write_file(text.with_suffix(".ann"), str(read_ann_file(text)) + lines)


def reject_all(text):
    write_file(text.with_suffix(".ann"), read_ann_file(text).lines[-1].raw_text)


def test_a_new_document_gets_suggestions_with_confidence_and_a_provenance_record(root, collection):
    text = write_file(root / "sub" / "folder" / "a.txt", "😀 " + PATENT)
    assert run_pass(collection)["sub/folder/a.txt"].state is DocumentState.SUGGESTED
    ann = read_ann_file(text)
    assert CITED in list_span_texts(text, "Citation")
    assert find_syntax_error(ann) is None
    assert find_offset_error(ann, "😀 " + PATENT) is None
    assert [attribute.target for attribute in ann.find_all(AttributeLine)] == [
        span.id for span in ann.find_all(SpanLine)
    ]
    assert ann.find_all(SpanLine)[0].id == "T1001"
    assert read_text_provenance(text).suggested_layers == collection.settings.layers
    assert stat.S_IMODE(text.with_suffix(".ann").stat().st_mode) == 0o664


def test_a_document_with_nothing_to_suggest_still_gets_a_provenance_record(root, collection):
    text = write_file(root / "a.txt", "The lever turns.")
    assert run_pass(collection)["a.txt"].state is DocumentState.SUGGESTED
    assert len(read_ann_file(text).lines) == 1


def test_an_empty_file_created_by_brat_is_filled_and_keeps_its_inode(root, collection):
    text, ann = write_file(root / "a.txt", PATENT), write_file(root / "a.ann", "")
    inode = ann.stat().st_ino
    run_pass(collection)
    assert CITED in list_span_texts(text)
    assert ann.stat().st_ino == inode


def test_states_follow_the_file(root, collection):
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection)
    suggested = str(read_ann_file(text))
    for content, state in [
        (suggested + MANUAL_LINES, DocumentState.IN_PROGRESS),
        (suggested + DONE_LINES, DocumentState.FINISHED),
        (suggested + MANUAL_LINES, DocumentState.IN_PROGRESS),
        (suggested.replace("\n", "\r\n"), DocumentState.SUGGESTED),
    ]:
        write_file(root / "a.ann", content)
        assert run_pass(collection)["a.txt"].state is state


def test_rejected_suggestions_do_not_return_even_without_the_database(root, collection):
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection)
    reject_all(text)
    shutil.rmtree(root / ".assist")
    with Collection(root) as reopened:
        assert run_pass(reopened, add_missing=True)["a.txt"].state is DocumentState.IN_PROGRESS
    assert list_span_texts(text) == []


def test_a_file_emptied_by_hand_is_not_refilled_but_a_deleted_one_is_with_new_ids(root, collection):
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection)
    last_id = read_text_provenance(text).last_id
    write_file(root / "a.ann", "")
    assert "`history`" in run_pass(collection)["a.txt"].problem
    assert read_ann_file(text).is_empty
    (root / "a.ann").unlink()
    assert run_pass(collection)["a.txt"].problem is None
    assert int(read_ann_file(text).find_all(SpanLine)[0].id[1:]) > last_id


def test_manual_annotations_and_finished_directories_are_unchanged(root, collection):
    for name, content in {"a.txt": PATENT, "a.ann": MANUAL_LINES, "gold/b.txt": PATENT, "gold/c.txt": PATENT}.items():
        write_file(root / name, content)
    write_file(root / "gold" / "c.ann", "")
    write_file(root / "gold" / "assist.toml", "finished = true")
    before = read_files(root)
    states = {name: document.state for name, document in run_pass(collection).items()}
    assert states == {
        "a.txt": DocumentState.IN_PROGRESS,
        "gold/b.txt": DocumentState.FINISHED,
        "gold/c.txt": DocumentState.FINISHED,
    }
    assert {path: content for path, content in read_files(root).items() if path.suffix != ".conf"} == before


def test_add_missing_adds_absent_layers_once_and_keeps_every_line(root, collection):
    text = write_file(root / "a.txt", PATENT)
    manual_lines = MANUAL_LINES.replace("T1", "T2000")
    write_file(root / "a.ann", manual_lines)
    write_file(root / "done.txt", PATENT)
    write_file(root / "done.ann", DONE_LINES)
    run_pass(collection, add_missing=True)
    after_first_pass = str(read_ann_file(text))
    assert after_first_pass.startswith(manual_lines + "\n")
    assert find_syntax_error(read_ann_file(text)) is None
    assert list_span_texts(text, "Citation") == ["DETAILED"]
    assert list_span_texts(text, "PatentCitation")
    assert read_text_provenance(text).skipped_layers == ((Layer.CITATIONS, SkipReason.ALREADY_ANNOTATED),)
    assert run_pass(collection, add_missing=True)["a.txt"].state is DocumentState.IN_PROGRESS
    assert str(read_ann_file(text)) == after_first_pass
    assert (root / "done.ann").read_text() == DONE_LINES


def test_add_missing_adds_a_layer_to_an_earlier_publication(root, collection):
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection, layers=frozenset({Layer.CITATIONS}))
    first = str(read_ann_file(text))
    assert run_pass(collection, add_missing=True)["a.txt"].state is DocumentState.SUGGESTED
    assert str(read_ann_file(text)).startswith(first)
    assert find_syntax_error(read_ann_file(text)) is None
    assert read_text_provenance(text).suggested_layers == collection.settings.layers


def test_the_provenance_record_has_the_reason_for_skipping_coreference(root, collection):
    write_file(root / "assist.toml", "coreference_up_to = 700")
    long, short = (write_file(root / "long.txt", PATENT), write_file(root / "short.txt", ABSTRACT.replace(" ", "   ")))
    german = write_file(root / "german.txt", (EXAMPLES / "patent-german.txt").read_bytes())
    documents = run_pass(collection)
    assert read_text_provenance(long).skipped_layers == ((Layer.COREFERENCE, SkipReason.TOO_LONG),)
    assert documents["german.txt"].skipped_layers == "coreference (not English)"
    assert list_span_texts(long, "Mention") == []
    assert list_span_texts(german, "Mention") == []
    assert "We" in list_span_texts(short, "Mention")


def test_a_blind_document_gets_only_a_provenance_record(root, collection):
    write_file(root / "assist.toml", CITATIONS_ONLY + "blind_share = 1")
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection)
    run_pass(collection, add_missing=True)
    assert len(read_ann_file(text).lines) == 1
    assert read_text_provenance(text).is_blind
    assert read_text_provenance(text).annotated_layers == collection.settings.layers


def test_suggestions_use_the_configured_type_names(root, collection):
    write_file(root / "assist.toml", CITATIONS_ONLY + '[types]\nCitation = "Reference"')
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection)
    assert CITED in list_span_texts(text, "Reference")
    assert "\nReference\n" in (root / "annotation.conf").read_text()


def test_untouched_suggestions_follow_a_changed_text_with_new_ids(root, collection):
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection)
    old_ids = {span.id for span in read_ann_file(text).find_all(SpanLine)}
    write_file(text, "A new title\n\n" + PATENT)
    assert run_pass(collection)["a.txt"].state is DocumentState.SUGGESTED
    assert find_offset_error(read_ann_file(text), text.read_text()) is None
    assert old_ids.isdisjoint(span.id for span in read_ann_file(text).find_all(SpanLine))


@pytest.mark.parametrize("has_provenance", [True, False])
@pytest.mark.parametrize("changed", ["A new title\n\n" + PATENT, PATENT + "More."])
def test_a_text_changed_after_annotation_is_flagged_until_restored(root, collection, has_provenance, changed):
    text = write_file(root / "a.txt", PATENT)
    if has_provenance:
        run_pass(collection)
    add_lines(text, MANUAL_LINES)
    run_pass(collection)
    ann_content = str(read_ann_file(text))
    write_file(text, changed)
    assert "the text changed" in run_pass(collection)["a.txt"].problem
    assert str(read_ann_file(text)) == ann_content
    write_file(text, PATENT)
    assert run_pass(collection)["a.txt"].problem is None


def test_a_document_moved_in_two_steps_keeps_its_work_and_history(root, collection):
    text = write_file(root / "a.txt", PATENT)
    run_pass(collection)
    add_lines(text, MANUAL_LINES)
    run_pass(collection)
    text.rename(root / "b.txt")
    assert "a.ann" in run_pass(collection)["b.txt"].problem
    assert not (root / "b.ann").exists()
    (root / "a.ann").rename(root / "b.ann")
    assert [(document.name, document.state, document.problem) for document in run_pass(collection).values()] == [
        ("b.txt", DocumentState.IN_PROGRESS, None)
    ]
    assert len(collection.ledger.list_publications("b.txt")) == 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-32"])
def test_another_encoding_is_converted_and_the_original_is_backed_up(root, collection, encoding):
    german = (EXAMPLES / "patent-german.txt").read_text(encoding="utf-8")
    text, clean = write_file(root / "a.txt", german.encode(encoding)), write_file(root / "b.txt", german)
    run_pass(collection)
    assert text.read_bytes() == clean.read_bytes()
    assert (root / "a.txt.original").read_bytes() == german.encode(encoding)
    assert str(read_ann_file(text)) == str(read_ann_file(clean))


@pytest.mark.parametrize(
    ("sentence", "encoding"),
    [
        ("Urządzenie służy do mieszania proszków, a jego część dolna łączy się ze źródłem ciepła. ", "iso8859_2"),
        ("Buluş, düşük sıcaklıkta çalışan ve ağırlığı azaltılmış bir bağlantı parçasıyla ilgilidir. ", "cp1254"),
        ("Įrenginys skirtas miltelių maišymui, o jo apatinė dalis jungiasi su šilumos šaltiniu. ", "cp1257"),
    ],
)
def test_central_european_turkish_and_baltic_texts_keep_their_letters(root, collection, sentence, encoding):
    text = write_file(root / "a.txt", (3 * sentence).encode(encoding))
    run_pass(collection)
    assert text.read_text() == 3 * sentence


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"bad.txt": b""}, "empty"),
        ({"bad.txt": b"\xef\xbb\xbf \r\n"}, "empty"),
        ({"bad.txt": bytes(range(256)) * 20}, "binary"),
        ({"bad.txt": b"%PDF-1.4\n\xe2\xe3\xcf\xd3\x00\x01"}, "binary"),
        ({"bad.txt": "Köhnlein ü".encode()[:-1]}, "decoded"),
        ({os.fsdecode(b"caf\xe9/bad.txt"): b"Text."}, "name is not UTF-8"),
        ({"bad.TXT": b"Text."}, "lower case"),
        ({"bad.txt": b"Text.", "bad.ann": b"nonsense\n"}, "bad.ann: line 1"),
        ({"bad.txt": b"Text.", "bad.ann": b"T1\tX 0 9\tText.....\n"}, "bad.ann: T1"),
        ({"bad.txt": b"Text.", "bad.ann": b"T1\tX 0 4\tT\xe9xt\n"}, "bad.ann: it is not UTF-8"),
        ({"bad.txt": b"Text.", "bad.a1": b"T1\tX 0 4\tText\n"}, "bad.a1"),
        ({"bad.txt": "Der Käse wird übermäßig süß.".encode("cp1252"), "bad.ann": b"T1\tX 0 3\tDer\n"}, "as UTF-8"),
        ({"x/bad.txt": b"Text.", "x/assist.toml": b"colour = 1"}, "x/assist.toml: unknown key 'colour'"),
    ],
)
def test_invalid_input_is_reported_and_unchanged_and_other_documents_are_annotated(root, collection, files, problem):
    valid_text = write_file(root / "good.txt", PATENT)
    for name, content in files.items():
        write_file(root / name, content)
    documents = run_pass(collection, add_missing=True)
    assert problem in documents[next(iter(files))].problem
    for name, content in files.items():
        assert (root / name).read_bytes() == content
    assert {str(path.relative_to(root)) for path in root.rglob("bad.*")} <= files.keys()
    assert CITED in list_span_texts(valid_text)


def test_special_files_symlinks_and_oversized_files_are_rejected(root, collection):
    os.mkfifo(root / "pipe.txt")
    (root / "link.txt").symlink_to("nowhere")
    os.truncate(write_file(root / "huge.txt", ""), MAX_FILE_BYTES + 1)
    write_file(root / "through.txt", PATENT)
    (root / "through.ann").symlink_to(root.parent / "outside")
    problems = {name: document.problem for name, document in run_pass(collection).items()}
    assert problems.keys() == {"pipe.txt", "link.txt", "huge.txt", "through.txt"}
    assert "regular file" in problems["pipe.txt"]
    assert os.strerror(errno.ENOENT) in problems["link.txt"]
    assert "20 MB" in problems["huge.txt"]
    assert "symbolic link" in problems["through.txt"]
    assert not (root.parent / "outside").exists()


def test_names_with_special_characters_are_annotated_and_hidden_names_are_not(root, collection):
    names = ["a b#?&<i>.txt", "ü😀.v2.txt", "new\nline.txt"]
    for name in [*names, ".hidden.txt", "hidden_a.txt", "hidden_folder/a.txt"]:
        write_file(root / name, PATENT)
    assert {name: document.state for name, document in run_pass(collection).items()} == dict.fromkeys(
        names, DocumentState.SUGGESTED
    )
    assert len(list(root.rglob("*.ann"))) == len(names)


def test_a_corrupt_database_is_rebuilt_and_a_later_schema_is_rejected(root):
    write_file(root / ".assist" / "ledger.sqlite", b"not a database" * 100)
    write_file(root / "a.txt", PATENT)
    with Collection(root) as collection:
        assert run_pass(collection)["a.txt"].state is DocumentState.SUGGESTED
    connection = sqlite3.connect(root / ".assist" / "ledger.sqlite")
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(AssistError, match=r"ledger\.sqlite.*Upgrade"):
        Collection(root)


def test_gazetteer_files_and_the_inbox_are_not_documents(root, collection):
    write_file(root / "assist.toml", CITATIONS_ONLY + 'gazetteers = "lists"')
    for name in ("lists/journals.txt", "inbox/a.txt", "listserv/a.txt"):
        write_file(root / name, "Journal of Latches")
    assert list(run_pass(collection)) == ["listserv/a.txt"]


def test_the_state_recorded_on_publishing_equals_the_state_read_from_the_file(root, collection):
    write_file(root / "a.txt", PATENT)
    published = run_pass(collection)["a.txt"]
    assert Reconciler(collection).examine_document("a.txt").document == published
