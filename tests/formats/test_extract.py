import csv
import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from brat_assist import AssistError, Collection, citations_in
from brat_assist.citations.model import load_model, save_model
from brat_assist.collection.disk.digests import hash_files
from brat_assist.collection.rounds.records import RoundDocuments, RoundRecord
from brat_assist.formats.extraction import extract
from brat_assist.pipeline.calibration import Calibration
from brat_assist.shipped import PRETRAINED_MODELS
from harness import PROGRAM, PROJECT, run_program, wait_until, write_file
from samples import CITED, make_filler, make_uspto_xml

PATENT_COUNT = 300


@pytest.fixture(scope="module")
def weekly_path(tmp_path_factory):
    description = f"<p>See {CITED}.</p>{make_filler(60)}<p>As in Varga et al., supra.</p>"
    content = "".join(make_uspto_xml(str(number), description) for number in range(1, PATENT_COUNT + 1))
    return write_file(tmp_path_factory.mktemp("weekly") / "week.xml", content + make_uspto_xml("0", "<p>open"))


@pytest.fixture(scope="module")
def single_process_table(weekly_path):
    result = run_program("extract", weekly_path, "--out", weekly_path.with_name("one.csv"), "--jobs", 1)
    assert result.returncode == 1
    assert f"record {PATENT_COUNT + 1}:" in result.stderr
    return weekly_path.with_name("one.csv").read_bytes()


def test_every_citation_has_a_row_with_its_work(single_process_table):
    rows = list(csv.DictReader(single_process_table.decode().splitlines()))
    assert len(rows) == 2 * PATENT_COUNT
    assert [(row["source"], row["text"], row["work"]) for row in rows[:2]] == [
        ("US1B2", CITED, CITED),
        ("US1B2", "Varga et al., supra", CITED),
    ]


def test_interrupted_run_resumes_and_writes_the_same_table(weekly_path, single_process_table, tmp_path):
    out = tmp_path / "table.csv"
    with closing(extract([weekly_path], out)) as interrupted:
        resumed_count = next(progress.sources for progress in interrupted if progress.sources > 20)
    with (tmp_path / ".table.csv.partial").open("a") as partial:
        partial.write("half a ro")
    assert not out.exists()
    result = run_program("extract", weekly_path, "--out", out, "--jobs", 2)
    assert f"after {resumed_count} sources" in result.stderr
    assert out.read_bytes() == single_process_table
    assert sorted(path.name for path in tmp_path.iterdir()) == ["table.csv", "table.sources.csv"]


def test_resuming_reads_a_source_table_with_a_field_over_the_default_csv_limit(tmp_path):
    record = {"id": "a", "title": "Latch " * 30_000, "text": "A latch."}
    path, out = write_file(tmp_path / "a.jsonl", json.dumps(record)), tmp_path / "t.csv"
    with closing(extract(path, out)) as interrupted:
        next(progress for progress in interrupted if progress.sources)
    result = run_program("extract", path, "--out", out, "--jobs", 1)  # a new process has the default limit
    assert result.returncode == 0
    assert "after 1 source" in result.stderr


@pytest.mark.parametrize("content", ["{", '{"inputs": 5}'], ids=["invalid JSON", "invalid type"])
def test_unreadable_checkpoint_logs_a_warning_and_restarts(tmp_path, caplog, content):
    path = write_file(tmp_path / "a.txt", f"See {CITED}.")
    list(extract(path, tmp_path / "t.csv"))
    assert ".t.csv.progress" not in caplog.text
    write_file(tmp_path / ".t.csv.progress", content)
    *_, progress = extract(path, tmp_path / "t.csv")
    assert progress.citations == 1
    assert ".t.csv.progress" in caplog.text


@pytest.fixture(scope="module")
def trained_root(tmp_path_factory):
    """A collection whose serving model omits "supra" citations, with author and journal gazetteers."""
    root = tmp_path_factory.mktemp("team")
    write_file(root / "assist.toml", 'gazetteers = "lists"')
    write_file(root / "lists" / "authors.txt", "Varga\nQuorrel")
    write_file(root / "lists" / "journals.txt", "Kelp Gazette")
    with Collection(root) as collection:
        staging_directory = collection.rounds.create_staging_directory()
        (staging_directory / "models" / "citations").mkdir()
        model = replace(load_model(PRETRAINED_MODELS / "citations"), rejected_categories=("Citation BACK",))
        save_model(model, staging_directory / "models" / "citations")
        record = RoundRecord(1, "", 0, True, {}, {}, {"citations": 1}, {}, {}, hash_files(staging_directory / "models"))
        collection.rounds.commit(staging_directory, record, RoundDocuments([], {}))
    return root


def test_a_collections_model_and_gazetteers_are_used(trained_root, tmp_path):
    text = write_file(tmp_path / "a.txt", "It floats (Quorrel, Kelp Gazette 12, 1999). See Quorrel, supra.")
    tables = []
    for options in ((), ("--models", trained_root / ".assist/rounds/0001/models"), ("--collection", trained_root)):
        assert run_program("extract", text, "--out", tmp_path / "t.csv", *options).returncode == 0
        tables.append(list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines())))
    assert [len(table) for table in tables] == [2, 1, 1]
    pretrained, without_gazetteers, with_gazetteers = (float(table[0]["probability"]) for table in tables)
    assert pretrained == without_gazetteers < with_gazetteers


def test_run_restarts_if_the_gazetteers_change(weekly_path, trained_root, tmp_path):
    with closing(extract([weekly_path], tmp_path / "t.csv")) as interrupted:
        next(progress for progress in interrupted if progress.sources)
    with closing(extract([weekly_path], tmp_path / "t.csv", gazetteers=trained_root / "lists")) as restarted:
        assert next(restarted).sources == 0


def test_run_restarts_if_the_pretrained_model_changes(weekly_path, tmp_path, monkeypatch):
    pretrained_directory = shutil.copytree(PRETRAINED_MODELS / "citations", tmp_path / "shipped" / "citations")
    monkeypatch.setattr("brat_assist.formats.extraction.PRETRAINED_MODELS", pretrained_directory.parent)
    with closing(extract([weekly_path], tmp_path / "t.csv")) as interrupted:
        next(progress for progress in interrupted if progress.sources)
    write_file(pretrained_directory / "fields" / "weights.npz", "newer")
    with closing(extract([weekly_path], tmp_path / "t.csv")) as restarted:
        assert next(restarted).sources == 0


def test_probabilities_use_the_calibration_of_the_serving_round(trained_root, tmp_path):
    root = shutil.copytree(trained_root, tmp_path / "team")
    text = write_file(tmp_path / "a.txt", f"See {CITED}.")
    (uncalibrated,) = citations_in(text.read_text(), collection=trained_root)
    Calibration(shift=-5).save(root / ".assist/rounds/0001/models/citations")
    assert run_program("extract", text, "--out", tmp_path / "t.jsonl", "--collection", root).returncode == 0
    row = json.loads((tmp_path / "t.jsonl").read_text())
    assert row["probability"] == citations_in(text.read_text(), collection=root)[0].probability
    assert row["probability"] < uncalibrated.probability


def test_missing_input_file_leaves_the_existing_table_unchanged(tmp_path):
    *_, progress = extract(write_file(tmp_path / "a.txt", f"See {CITED}."), tmp_path / "t.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(AssistError, match=r"b\.txt"):
        list(extract(tmp_path / "b.txt", tmp_path / "t.csv"))
    assert progress.citations == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_unsupported_output_suffix_is_rejected(weekly_path, tmp_path):
    with pytest.raises(AssistError, match=r"t\.JSON.*\.csv"):
        list(extract([weekly_path], tmp_path / "t.JSON"))
    assert list(tmp_path.iterdir()) == []


def test_directory_without_models_is_rejected_before_any_output(weekly_path, tmp_path):
    with pytest.raises(AssistError, match=re.escape(str(tmp_path))):
        next(extract([weekly_path], tmp_path / "t.csv", models=tmp_path))
    assert not list(tmp_path.iterdir())


def test_dask_writes_the_same_table_if_workers_start_late_or_are_killed(
    weekly_path, trained_root, tmp_path, monkeypatch
):
    run_program("extract", weekly_path, "--out", tmp_path / "here.csv", "--collection", trained_root, "--jobs", 1)
    single_process_table = (tmp_path / "here.csv").read_bytes()
    assert single_process_table.count(b"\n") == 1 + PATENT_COUNT
    monkeypatch.setenv("PYTHONPATH", str(PROJECT / "server"))
    with ExitStack() as stack:

        def start_process(*command, stderr=subprocess.DEVNULL):
            process = stack.enter_context(subprocess.Popen(list(map(str, command)), stderr=stderr))
            stack.callback(process.kill)
            return process

        dask, scheduler_path = (sys.executable, "-m", "dask"), tmp_path / "scheduler.json"
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        start_process(*dask, "scheduler", *loopback, "--port", 0, "--scheduler-file", scheduler_path)
        address = json.loads(wait_until(lambda: scheduler_path.exists() and scheduler_path.read_text()))["address"]
        worker = (*dask, "worker", address, *loopback, "--no-nanny", "--nthreads", 1)
        stderr_path = tmp_path / "stderr"
        options = ("--out", tmp_path / "table.csv", "--scheduler", address, "--collection", trained_root)
        client = start_process(
            *PROGRAM, "extract", weekly_path, *options, stderr=stack.enter_context(stderr_path.open("w"))
        )
        wait_until(lambda: f"dask worker {address}" in stderr_path.read_text())
        first_worker = start_process(*worker)
        # It is the only worker until the first checkpoint, so it has pending tasks when it is killed.
        wait_until((tmp_path / ".table.csv.progress").exists)
        first_worker.send_signal(signal.SIGSTOP)
        assert client.poll() is None
        start_process(*worker)
        first_worker.kill()
        client.wait(120)
    assert (tmp_path / "table.csv").read_bytes() == single_process_table


def test_scheduler_without_brat_assist_is_reported(weekly_path, tmp_path):
    scheduler_path = tmp_path / "scheduler.json"
    scheduler = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--scheduler-file", scheduler_path]
    scheduler += ["--host", "127.0.0.1", "--port", "0", "--dashboard-address", "127.0.0.1:0"]
    # This empty module shadows an installed brat-assist.
    write_file(tmp_path / "brat_assist.py", "")
    with subprocess.Popen(scheduler, cwd=tmp_path, stderr=subprocess.DEVNULL) as process, ExitStack() as stack:
        stack.callback(process.kill)
        wait_until(lambda: scheduler_path.exists() and scheduler_path.read_text().endswith("}"))
        address = json.loads(scheduler_path.read_text())["address"]
        result = run_program("extract", weekly_path, "--out", tmp_path / "table.csv", "--scheduler", address)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "Install brat-assist" in result.stderr
