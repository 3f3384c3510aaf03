"""The schedule misses no round. Its steps are called directly, so no test depends on thread timing."""

import threading
from contextlib import nullcontext
from datetime import datetime, time
from types import SimpleNamespace

import pytest

from brat_assist.collection.watching.supervisor import WAIT_INDEFINITELY, JobLoop, Supervisor
from brat_assist.learning import schedule as schedule_module
from brat_assist.learning.schedule import Schedule, is_due
from brat_assist.pipeline.registry import ENTITY_SPEC, SUGGESTERS
from brat_assist.reports.counting import bring_up_to_date
from harness import write_file
from recipes import write_recipe

ENTITIES = 'layers = ["entities"]\n'


@pytest.fixture
def schedule(root, collection):
    for number in range(3):
        write_recipe(root / "batch" / f"{number}.txt", number)
    bring_up_to_date(collection)
    return Schedule(collection, Supervisor(collection), lambda: None)


@pytest.mark.parametrize(
    "clock_readings",
    [["01:59", "03:00", "03:01"], ["02:29", "02:30", "02:59", "02:00", "02:30", "03:00"], ["09:00", "09:01"]],
    ids=["skipped hour", "repeated hour", "sidecar was stopped"],
)
def test_the_nightly_round_is_due_exactly_once(clock_readings):
    last_run_time, run_count = datetime(2027, 3, 27, 2, 30), 0
    for reading in clock_readings:
        now = datetime.fromisoformat(f"2027-03-28 {reading}")
        if is_due(now, time(2, 30), last_run_time):
            last_run_time, run_count = now, run_count + 1
    assert run_count == 1


def test_enabling_the_layer_in_a_subdirectory_makes_one_round_due(root, schedule):
    assert not schedule._claim_quick_round(ENTITY_SPEC)
    write_file(root / "batch" / "assist.toml", ENTITIES)
    assert [schedule._claim_quick_round(ENTITY_SPEC) for _ in range(2)] == [True, False]


def test_a_round_is_still_due_after_a_failed_check(root, schedule, monkeypatch):
    def raise_io_error(*_):
        raise OSError("Stale file handle")

    write_file(root / "assist.toml", ENTITIES)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(schedule_module, "list_finished_with_layers", raise_io_error)
        schedule._claim_quick_round(ENTITY_SPEC)
    assert schedule._claim_quick_round(ENTITY_SPEC)


def test_a_request_that_arrives_during_a_round_gets_its_own_round(schedule, monkeypatch):
    specs_by_round = []

    def run_round(function, _):
        specs_by_round.append(function.keywords["specs"])
        if len(specs_by_round) == 1:
            schedule._request_round(SUGGESTERS)
        return []

    monkeypatch.setattr(schedule._worker, "open_spare_worker", lambda: nullcontext(SimpleNamespace(run=run_round)))
    schedule._request_round([ENTITY_SPEC])
    for _ in range(3):
        schedule._run_pending()
    assert specs_by_round == [[ENTITY_SPEC], list(SUGGESTERS)]


def test_a_loop_sees_work_that_is_signalled_between_its_wait_and_clear(collection):
    work, completed = [], threading.Event()

    class RacingEvent(threading.Event):
        def clear(self):
            work.append(None)
            loop.wake()
            super().clear()

    def run_step():
        if work:
            completed.set()
        return WAIT_INDEFINITELY

    loop = JobLoop(Supervisor(collection), "job", "", run_step)
    loop._wake_event = RacingEvent()
    with loop:
        loop.wake()
        assert completed.wait(60)
