"""Annotators edit through real brat while the sidecar publishes or is killed. No edit may be lost."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from brat_assist.collection.reconcile.inspection import INVALID_FILE_DEBOUNCE_SECONDS, TEXT_DEBOUNCE_SECONDS
from brat_assist.standoff.integrity import find_offset_error, find_syntax_error
from brat_assist.standoff.provenance import compute_content_digest
from harness import (
    PATENT,
    Annotator,
    ExternalBrat,
    Sidecar,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    wait_until,
    write_file,
)

DOCUMENT_COUNT = 300
ANNOTATOR_COUNT = 6


def edit_concurrently(root, url, prefix):
    """Edit each new document at about the moment when its suggestions are due."""
    warm_up_text = write_file(root / "warm.txt", PATENT)
    wait_until(lambda: read_text_provenance(warm_up_text))

    def edit_documents(worker_index):
        rng, annotator = random.Random(worker_index), Annotator(url)
        for batch in range(0, DOCUMENT_COUNT // ANNOTATOR_COUNT, 5):
            schedule = []
            for number in range(batch, batch + 5):
                name = f"race-{worker_index}-{number}"
                if has_empty_ann := number % 2:
                    write_file(root / f"{name}.ann", "")
                write_file(root / f"{name}.txt", PATENT)
                debounce_seconds = INVALID_FILE_DEBOUNCE_SECONDS if has_empty_ann else TEXT_DEBOUNCE_SECONDS
                schedule.append((time.monotonic() + debounce_seconds + rng.uniform(-0.1, 0.15), name))
            for due_time, name in sorted(schedule):
                time.sleep(max(0, due_time - time.monotonic()))
                if rng.random() < 0.3:
                    annotator.send_action("getDocument", prefix + name)
                assert "exception" not in annotator.mark(prefix + name, 0, 8)

    with ThreadPoolExecutor(ANNOTATOR_COUNT) as executor:
        list(executor.map(edit_documents, range(ANNOTATOR_COUNT)))


def assert_no_edit_lost(root):
    texts = sorted(root.glob("race-*.txt"))
    assert len(texts) == DOCUMENT_COUNT
    assert [text.name for text in texts if list_span_texts(text, "Mention") != ["DETAILED"]] == []
    assert [
        text.name
        for text in texts
        if find_syntax_error(read_ann_file(text)) or find_offset_error(read_ann_file(text), PATENT)
    ] == []
    # Both orders occurred: publication first, and edit first.
    assert 0 < sum(read_text_provenance(text) is not None for text in texts) < DOCUMENT_COUNT


def test_no_edit_is_lost_without_the_proxy(root):
    with Sidecar(root), ExternalBrat(root.parents[1]) as brat:
        edit_concurrently(root, brat.url, f"{root.name}/")
    assert_no_edit_lost(root)


def test_no_edit_is_lost_through_the_proxy(shared_sidecar):
    edit_concurrently(shared_sidecar.root, shared_sidecar.url, "")
    assert_no_edit_lost(shared_sidecar.root)


def test_concurrent_edits_to_one_document_through_the_proxy_are_all_saved(shared_sidecar):
    text = write_file(shared_sidecar.root / "shared.txt", PATENT)

    def edit_documents(worker_index):
        annotator = Annotator(shared_sidecar.url)
        for start in range(worker_index, 60, 3):
            annotator.mark("shared", start, start + 12)
            annotator.send_action("getDocument", "shared")

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(edit_documents, range(3)))
    assert len(list_span_texts(text, "Mention")) == 60


def test_random_kills_leave_complete_files_and_a_restart_annotates_the_rest(root):
    rng = random.Random(1)
    texts = [write_file(root / f"{number}.txt", f"{number}. {PATENT * 3}") for number in range(200)]
    for text in texts[::2]:
        write_file(text.with_suffix(".ann"), "")
    write_file(root / "theirs.txt", PATENT)
    manual_ann = write_file(root / "theirs.ann", b"T1\tCitation 0 8\tDETAILED\r\n\r\n")

    def list_published():
        return [text for text in texts if not read_ann_file(text).is_empty]

    for _ in range(6):
        target = min(len(list_published()) + rng.randint(1, 20), len(texts))
        with Sidecar(root) as sidecar:
            wait_until(lambda target=target: len(list_published()) >= target)
            time.sleep(rng.uniform(0, 0.02))
            sidecar.stop(signal.SIGKILL)
        assert all(
            read_text_provenance(text).content_digest == compute_content_digest(read_ann_file(text))
            for text in list_published()
        )
    with Sidecar(root):
        wait_until(lambda: len(list_published()) == len(texts))
    assert len({len(read_ann_file(text).lines) for text in texts}) == 1
    assert manual_ann.read_bytes() == b"T1\tCitation 0 8\tDETAILED\r\n\r\n"
    assert {path.suffix for path in root.iterdir() if path.is_file()} == {".txt", ".ann", ".conf", ".toml"}
