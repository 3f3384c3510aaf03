"""The statistics of a collection, and the order of the queue."""

import gzip
import json
import os
import time
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brat_assist.brat.annotation_log import parse_log_entry
from brat_assist.collection.annotate import annotate
from brat_assist.collection.configuration import ensure_configuration
from brat_assist.collection.database.assignments import record_action
from brat_assist.collection.database.metrics import search_spans
from brat_assist.collection.finishing import finish
from brat_assist.collection.importing import import_files
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.queue import assign_next_document, list_queue
from brat_assist.reports.statistics import statistics
from brat_assist.standoff.layers import Layer
from brat_assist.standoff.provenance import SkipReason
from harness import CITATIONS_ONLY, read_ann_file, run_program, write_file, write_published
from samples import CITED, JSON_LINES, make_filler, make_uspto_xml

CITATION, SAME_WORK = "Varga et al., Nature 88:211-219 (1986)", "Varga, A. (1986) Nature 88, 211"
OTHER_WORK = "Varga et al., Nature 90:15-19 (1986)"


def compute_statistics(collection):
    bring_up_to_date(collection)
    return statistics(collection)


def write_citing_document(path, *citations, **options):
    return write_published(
        path, f"{path.stem}: {'; '.join(citations)}.", [(citation, "Citation") for citation in citations], **options
    )


def format_log_lines(clock_time, user, document, action, directory="/"):
    timestamp = f"2027-01-04 {clock_time},000"
    return "".join(
        f"{timestamp}\t{user}\t{directory}\t{document}\t{status}\t{action}\t\n" for status in ("START", "FINISH")
    )


def test_finished_and_unfinished_counts_are_separate_and_follow_file_changes(root, collection):
    write_citing_document(root / "a.txt", CITATION, OTHER_WORK, done=True)
    second = write_citing_document(root / "b.txt", SAME_WORK, done=True)
    write_citing_document(root / "c.txt", CITATION)
    write_published(
        root / "d.txt", "We saw our lab.", [("We", "Mention"), ("our", "Mention")], [("Coreference", [0, 1])], done=True
    )
    stats = compute_statistics(collection)
    assert stats["documents"] == {"new": 0, "suggested": 1, "in progress": 0, "finished": 3}
    assert stats["annotations"] == {"Citation": 3, "Mention": 2}
    assert stats["unfinished"]["annotations"] == {"Citation": 1}
    assert stats["chains"] == {"Coreference": 1}
    assert stats["mean_chain_length"] == {"Coreference": 2}
    assert stats["resolution_classes"]["1+2Pr"] == 1
    assert stats["citations_per_source"] == 1.5
    assert [(row["citation"], row["sources"]) for row in stats["most_cited"]] == [(CITATION, 2), (OTHER_WORK, 1)]
    assert [row[3] for row in search_spans(collection.ledger, 'varga "88 natu')] == ["a.txt", "b.txt", "c.txt"]

    second.unlink()
    for suffix in (".txt", ".ann"):
        (root / f"a{suffix}").rename(root / f"moved{suffix}")
    stats = compute_statistics(collection)
    assert stats["annotations"]["Citation"] == 2
    assert stats["most_cited"][0]["sources"] == 1
    assert {row[3] for row in search_spans(collection.ledger, "varga")} == {"moved.txt", "c.txt"}
    assert json.loads(run_program("stats", "--collection", root, "--json").stdout) == json.loads(json.dumps(stats))
    assert "Citation" in run_program("stats", "--collection", root).stdout


def test_the_end_date_follows_the_daily_rate_and_ignores_imported_gold(root, collection):
    for number, days_ago in enumerate([3, 3, 1, 0]):
        when = time.mktime((date.today() - timedelta(days=days_ago)).timetuple())
        os.utime(write_citing_document(root / f"{number}.txt", done=True).with_suffix(".ann"), (when, when))
    for number in range(5):
        write_citing_document(root / f"open-{number}.txt")
    write_citing_document(root / "gold" / "a.txt")
    write_file(root / "gold" / "assist.toml", "finished = true")
    progress = compute_statistics(collection)["progress"]
    assert list(progress["finished_by_day"].values())[-4:] == [2, 0, 1, 1]
    assert progress["per_day"] == 1
    assert progress["expected_end"] == str(date.today() + timedelta(days=5))


def test_annotators_come_from_the_log_across_rotations(root, collection):
    write_citing_document(root / "x" / "a.txt", CITATION, done=True)
    write_citing_document(
        root / "b.txt", CITATION, done=True, layers=[], skipped_layers=((Layer.CITATIONS, SkipReason.BLIND),)
    )
    assert compute_statistics(collection)["annotators"] is None
    ensure_configuration(collection)
    log = collection.brat_log_path
    early = format_log_lines("09:00:00", "ana", "a", "getDocument", "/team/corpus/y/../x/") + format_log_lines(
        "09:01:00", "ana", "a", "deleteSpan", "/x/"
    )
    write_file(log, early)
    compute_statistics(collection)
    late = format_log_lines("09:02:00", "ana", "a", "createSpan", "/x/")
    write_file(log.with_name("brat.log.1.gz"), gzip.compress((early + late).encode()))
    afternoon = format_log_lines("13:00:00", "ana", "b", "getDocument") + format_log_lines(
        "13:04:00", "ana", "b", "createSpan"
    )
    write_file(
        log,
        afternoon + format_log_lines("13:04:00", "ben", "b", "getDocument") + "2027-01-04 13:05:00,000\tana\t/\tb\tFIN",
    )
    stats = compute_statistics(collection)
    assert [list(row.values()) for row in stats["annotators"]] == [
        ["ana", 2, 3, 6, "2027-01-04", 2, None, 0],
        ["ben", 0, 0, 0, "2027-01-04", 0, None, 0],
    ]
    pace = {assistance: row["minutes_per_thousand_words"] for assistance, row in stats["suggestions"]["pace"].items()}
    assert pace == pytest.approx({"assisted": 2 / 7 * 1000, "blind": 4 / 7 * 1000})


@given(
    st.lists(
        st.sampled_from(["2027-01-04 09:00:00,123", "START", "FINISH", "undo", "/../", "//"]) | st.text(max_size=5)
    )
)
def test_any_log_line_is_parsed_or_skipped(columns):
    entry = parse_log_entry("\t".join(columns))
    assert entry is None or (".." not in entry.path and datetime.fromtimestamp(entry.timestamp))


def test_the_queue_ranks_by_expected_corrections_and_never_assigns_a_document_twice(root, collection):
    write_file(root / "assist.toml", CITATIONS_ONLY + 'queue = "learning"')
    for name, probability in [("sure", 0.99), ("doubtful", 0.5), ("middling", 0.8), ("being-read", 0.1)]:
        write_citing_document(root / f"{name}.txt", CITATION, probability=probability)
    write_citing_document(root / "done.txt", CITATION, probability=0.1, done=True)
    record_action(collection.ledger, "being-read.txt", "dee", "getDocument", "door")
    bring_up_to_date(collection)
    assert list_queue(collection, "ana", 9) == ["doubtful.txt", "middling.txt", "sure.txt"]
    assigned = [assign_next_document(collection, user) for user in ("ana", "ben", "ana", "cy", "eve")]
    assert assigned == ["doubtful.txt", "middling.txt", "doubtful.txt", "sure.txt", None]


def test_blind_documents_are_interleaved_in_proportion(root, collection):
    write_file(root / "assist.toml", CITATIONS_ONLY + 'queue = "learning"')
    for number in range(9):
        blind = {"layers": [], "skipped_layers": ((Layer.CITATIONS, SkipReason.BLIND),)}
        if number < 3:
            write_citing_document(root / f"blind-{number}.txt", **blind)
        else:
            write_citing_document(root / f"{number}.txt", CITATION)
    bring_up_to_date(collection)
    queue = list_queue(collection, "ana", 9)
    assert [name.startswith("blind") for name in queue] == [False, True, False] * 3
    assert [assign_next_document(collection, f"user {number}") for number in range(9)] == queue


def test_an_annotator_is_credited_with_finished_documents_and_their_accepted_suggestions(root, collection):
    path = write_file(root / "a.txt", f"See {CITATION}. See also {OTHER_WORK}.")
    annotate(collection)
    remaining_lines = (
        line for line in str(read_ann_file(path)).splitlines(keepends=True) if "1002" not in line.split("[")[0]
    )
    write_file(path.with_suffix(".ann"), "".join(remaining_lines) + "T9\tDone 0 3\tSee\nE9\tDone:T9\n")
    edits = [("09:00:00", "ben"), ("09:00:10", "ben"), ("09:30:00", "ana")]
    write_file(
        collection.brat_log_path, "".join(format_log_lines(when, user, "a", "deleteSpan") for when, user in edits)
    )
    annotators = compute_statistics(collection)["annotators"]
    assert [(row["user"], row["finished"], row["kept_percent"]) for row in annotators] == [
        ("ana", 0, None),
        ("ben", 1, 50),
    ]


def test_citations_per_patent_leave_out_abstracts_claims_copies_and_patents_finished_in_part(
    root, collection, tmp_path
):
    patents = make_uspto_xml() + make_uspto_xml("09000002", f"<p>Known ({CITED}).</p>{make_filler(90)}")
    import_files(collection, [write_file(tmp_path / "p.xml", patents), write_file(tmp_path / "a.jsonl", JSON_LINES)])
    for outcome in annotate(collection):
        if not outcome.document.name.endswith("description-02.txt"):
            finish(collection, outcome.document)
    for path in list(root.glob("imported/*/*description*")):
        write_file(root / "backup" / path.name, path.read_bytes())
    stats = compute_statistics(collection)
    assert stats["sources_annotated_for_citations"] == 1
    assert stats["citations_per_source"] == 1
