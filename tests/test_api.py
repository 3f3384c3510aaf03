"""Each call in docs/api.md works as documented, and the package root imports quickly."""

import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pkgutil import resolve_name
from urllib.parse import urlsplit

import pytest

import brat_assist
from brat_assist.brat.download import get_brat
from brat_assist.collection.annotate import annotate
from brat_assist.collection.configuration import apply, needed_changes
from brat_assist.collection.finishing import finish
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import import_files
from brat_assist.collection.lookup import Lookup
from brat_assist.collection.restoring import restore
from brat_assist.collection.versions import versions
from brat_assist.errors import AssistError
from brat_assist.formats.extraction import extract
from brat_assist.learning.evaluation import by_model, evaluate, from_folder
from brat_assist.learning.history import history
from brat_assist.learning.retraining import retrain
from brat_assist.pipeline.batch import suggest_all
from brat_assist.pipeline.models import Models, train
from brat_assist.reports.agreement import compare_folders
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.diagnosis import CheckSeverity, diagnose
from brat_assist.reports.export import export
from brat_assist.reports.statistics import statistics
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.gold import read_gold
from brat_assist.web.sidecar import sidecar
from harness import PATENT, PROJECT, fetch_brat, write_file

API_PAGE = (PROJECT / "docs" / "api.md").read_text(encoding="utf-8").partition("\n## HTTP")[0]
EXAMPLE = re.compile(r"```python\n(.*?)```", re.DOTALL)
CODE = " ".join(re.findall(r"`([^`]+)`", EXAMPLE.sub("", API_PAGE)))
DOTTED_PATHS = set(re.findall(r"(?<![\w.])[a-z]\w*(?:\.\w+)+", CODE))
ATTRIBUTE_PATHS = {"answer.suggestions.chains", "collection.ledger", "pathlib.Path", "running.serve"}
CITED = "Varga et al., J. Immunol. Methods 88:211-219, 1986"
TEXT = f"The method is known ({CITED})."
ANN = f"T1\tCitation 21 {21 + len(CITED)}\t{CITED}\n"


def write_gold(directory, ann=ANN):
    write_file(directory / "a.txt", TEXT)
    write_file(directory / "a.ann", ann)
    return directory


def test_the_examples_run(root, monkeypatch, capsys):
    monkeypatch.chdir(root.parent)
    write_file(root.parent / "patents" / "antibody.txt", PATENT)
    write_gold(root.parent / "gold")
    for example in EXAMPLE.findall(API_PAGE):
        exec(example, {})
    output = capsys.readouterr().out
    assert f"Citation {CITED}" in output
    assert re.search(r"^imported/0001/antibody.txt \d+ ", output, re.MULTILINE)
    assert re.search(r"^[1-9]\d* citations$", output, re.MULTILINE)
    assert "Citation F1 1.0" in output
    assert (root.parent / "exported" / "manifest.json").exists()


@pytest.mark.parametrize("path", sorted(DOTTED_PATHS - ATTRIBUTE_PATHS))
def test_a_documented_path_is_used_in_this_module(path):
    """The linter rejects an unused import, so a documented call cannot be left without a test."""
    call = resolve_name(f"brat_assist.{path}")
    assert getattr(call, "__self__", call) in globals().values()  # a class method is imported with its class


def test_suggest_all_and_extract_find_a_citation(tmp_path):
    (response,) = suggest_all([TEXT], ["citations"])
    assert [suggestion.span.extract_text(TEXT) for suggestion in response.suggestions.spans] == [CITED]
    assert response.suggestions.chains == ()
    *_, progress = extract([write_file(tmp_path / "a.txt", TEXT)], tmp_path / "citations.csv")
    assert progress.citations == 1
    assert CITED in (tmp_path / "citations.csv").read_text()


def test_a_document_is_imported_annotated_finished_counted_and_exported(collection, tmp_path):
    assert import_files(collection, [write_file(tmp_path / "a.txt", TEXT)]).document_count == 1
    (outcome,) = annotate(collection)
    assert outcome.written
    assert finish(collection, Lookup(collection).document(outcome.document.name))
    bring_up_to_date(collection)
    assert statistics(collection)["annotations"] == {"Citation": 1}
    export(collection, "jsonl", tmp_path / "all.jsonl")
    assert CITED in (tmp_path / "all.jsonl").read_text()


def test_an_earlier_version_is_restored(root, collection):
    for ann in (ANN, ANN + "T2\tCitation 0 3\tThe\n"):
        write_gold(root, ann)
        annotate(collection)
    first_version, *_ = versions(collection.ledger, "a.txt")
    restore(collection, "a.txt", first_version.number)
    assert (root / "a.ann").read_text() == ANN


def test_without_gold_the_pretrained_models_stay_in_use(collection):
    assert retrain(collection).round is None
    collection.rounds.use(0)
    with pytest.raises(AssistError, match="7"):
        collection.rounds.use(7)
    assert [entry.number for entry in history(collection, rescore=True) if entry.in_use] == [0]
    assert collection.rounds.serving().models == Models().directory


def test_applying_the_needed_changes_leaves_no_problem(root, collection):
    write_file(root / "annotation.conf", "[entities]\nGene\n")
    assert CheckSeverity.PROBLEM in {check.severity for check in diagnose(collection)}
    for change in needed_changes(collection):
        apply(collection, change)
    assert needed_changes(collection) == []
    assert CheckSeverity.PROBLEM not in {check.severity for check in diagnose(collection)}


def test_accounts_are_added_and_made_leads(root):
    with Collection(str(root)) as collection:
        accounts = collection.accounts()
        accounts.set("ana", "open sesame", lead=False)
        assert accounts.verify_password("ana", "open sesame")
        assert accounts.get_leads() == set()
        accounts.set_lead("ana", True)
        assert accounts.get_leads() == {"ana"}


def fetch_health_response(url):
    """Return the raw response. Reading to the end waits until the sidecar has closed the connection."""
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        connection.sendall(f"GET /assist/api/health HTTP/1.0\r\nHost: {address.netloc}\r\n\r\n".encode())
        with connection.makefile("rb") as response:
            return response.read()


def test_the_sidecar_serves_until_it_is_stopped(collection):
    stop_requested = threading.Event()
    with sidecar(collection, "127.0.0.1", 0, None) as running, ThreadPoolExecutor() as executor:
        response = executor.submit(fetch_health_response, running.url)
        response.add_done_callback(lambda _: stop_requested.set())
        running.serve(stop_requested)
    assert response.result().split()[1] == b"200"


def test_get_brat_leaves_an_existing_copy():
    assert get_brat(fetch_brat()) is False


def test_gold_is_compared_with_a_model_and_with_other_directories(tmp_path):
    gold_directory = write_gold(tmp_path / "gold")
    other_directory = write_gold(tmp_path / "other", "T1\tCitation 0 3\tThe\n")
    documents = read_gold(gold_directory).documents
    assert evaluate(documents, by_model(Models())).spans["Citation"].score.f1 == 1
    assert evaluate(documents, from_folder(other_directory)).spans["Citation"].missed == 1
    copies_by_name, skipped = compare_folders(gold_directory, other_directory)
    assert len(copies_by_name) == 1
    assert skipped == []


def test_train_rejects_gold_without_spans(tmp_path):
    documents = read_gold(write_gold(tmp_path / "gold", ann="")).documents
    with pytest.raises(AssistError):
        train(documents, tmp_path / "models")
    assert not (tmp_path / "models").exists()


def test_an_ann_file_round_trips():
    content = f"{ANN}not standoff\r\n"
    assert str(AnnFile.parse(content)) == content


def test_the_first_table_lists_the_names_of_the_package_root():
    first_table = API_PAGE.partition("###")[0]
    assert sorted(re.findall(r"^\| `(\w+)", first_table, re.MULTILINE)) == sorted(brat_assist.__all__)
    assert [getattr(brat_assist, name).__name__ for name in brat_assist.__all__] == brat_assist.__all__
    assert not hasattr(brat_assist, "misspelt")


def test_the_root_and_the_command_line_import_nothing_heavy():
    script = "import sys, brat_assist.cli; print(*{'numpy', 'flask', 'sqlite3', 'lxml'} & set(sys.modules))"
    result = subprocess.run([sys.executable, "-c", script], cwd=PROJECT / "server", capture_output=True, text=True)
    assert result.returncode == 0
    assert result.stdout == "\n"


def test_evaluate_rejects_a_missing_prediction_directory(tmp_path):
    with pytest.raises(AssistError, match="missing-predictions"):
        brat_assist.evaluate(write_gold(tmp_path / "gold"), predicted=tmp_path / "missing-predictions")


def test_extract_rejects_a_directory_as_output_and_writes_nothing(tmp_path):
    write_file(tmp_path / "a.txt", PATENT)
    (tmp_path / "out").mkdir()
    before = sorted(tmp_path.iterdir())
    with pytest.raises(AssistError, match=re.escape(str(tmp_path / "out"))):
        brat_assist.extract(tmp_path / "a.txt", tmp_path / "out")
    assert sorted(tmp_path.iterdir()) == before
