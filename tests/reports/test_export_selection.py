"""Exports and statistics include each valid gold document once, and completely."""

import json
import subprocess
import sys
from collections import defaultdict

import pytest

from brat_assist.collection.importing import import_files
from brat_assist.reports.counting import bring_up_to_date
from brat_assist.reports.export import export
from brat_assist.reports.statistics import statistics
from brat_validation import validate_with_brat
from harness import write_file
from samples import CITED

TEXT = f"A latch is known ({CITED})."
CITATION = f"T1\tCitation 18 {18 + len(CITED)}\t{CITED}\n"


def write_gold(path, text, ann, settings=""):
    write_file(path.parent / "assist.toml", f"finished = true\n{settings}")
    write_file(path.with_suffix(".txt"), text)
    if ann is not None:
        write_file(path.with_suffix(".ann"), ann)


def export_records(collection, directory):
    result = export(collection, "jsonl", directory / "gold.jsonl")
    return result, [json.loads(line) for line in (directory / "gold.jsonl").read_text().splitlines()]


def count_finished_spans(collection):
    bring_up_to_date(collection)
    return statistics(collection)["annotations"]


def test_duplicates_count_once_and_contradictory_ones_not_at_all(collection, root, tmp_path):
    write_gold(root / "one" / "a", TEXT, CITATION)
    assert count_finished_spans(collection) == {"Citation": 1}
    write_gold(root / "two" / "b", TEXT + "\n", CITATION)
    assert count_finished_spans(collection) == {"Citation": 1}
    assert len(export(collection, "bio", tmp_path / "same").sources) == 1

    write_file(root / "two" / "b.ann", "T1\tCitation 18 30\tVarga et al.\n")
    assert count_finished_spans(collection) == {}
    assert statistics(collection)["most_cited"] == []
    result = export(collection, "bio", tmp_path / "different")
    assert result.sources == []
    assert list(result.exclusion_reasons) == ["one/a.txt", "two/b.txt"]

    (root / "one" / "a.txt").unlink()
    assert count_finished_spans(collection) == {"Citation": 1}


def test_copies_that_differ_in_a_relation_are_contradictory(collection, root, tmp_path):
    spans = "T1\tProtein 0 2\tP1\nT2\tProtein 9 11\tP2\n"
    write_gold(root / "one" / "a", "P1 binds P2", spans + "R1\tBinds Arg1:T1 Arg2:T2\n")
    write_gold(root / "two" / "a", "P1 binds P2", spans + "R1\tInhibits Arg1:T2 Arg2:T1\n")
    assert len(export(collection, "jsonl", tmp_path / "out").exclusion_reasons) == 2


def test_an_unannotated_text_is_excluded_and_reported(collection, root, tmp_path):
    write_gold(root / "gold" / "a", TEXT, CITATION)
    write_gold(root / "gold" / "b", f"{TEXT} So is a bolt.", None)
    assert [source["name"] for source in export(collection, "bio", tmp_path / "out").sources] == ["gold-a"]
    assert list(json.loads((tmp_path / "out" / "manifest.json").read_text())["left_out"]) == ["gold/b.txt"]


def test_a_builtin_type_gets_one_name_across_directories(collection, root, tmp_path):
    write_gold(root / "builtin" / "a", TEXT, CITATION)
    renamed = CITATION.replace("Citation", "Reference")
    write_gold(root / "renamed" / "b", f"{TEXT} So is a bolt.", renamed, '[types]\nCitation = "Reference"\n')
    _, records = export_records(collection, tmp_path)
    assert [span["label"] for record in records for span in record["spans"]] == ["Citation"] * 2
    export(collection, "brat", tmp_path / "brat")
    assert validate_with_brat(tmp_path / "brat") == []


def test_a_custom_confidence_attribute_fragments_and_normalizations_are_exported(collection, root, tmp_path):
    schema = "[entities]\nDrug\n[relations]\n[events]\nDose\tTheme:Drug\n[attributes]\n"
    write_file(root / "gold" / "annotation.conf", schema + "Confidence\tArg:<EVENT>, Value:Certain|Possible\n")
    lines = [
        "T1\tDrug 5 9;19 24\tiron pills",
        "T2\tDose 0 4\tTake",
        "E1\tDose:T2 Theme:T1",
        "A1\tConfidence E1 Possible",
        "N1\tReference T1 MeSH:D007501\tIron",
    ]
    write_gold(root / "gold" / "a", "Take iron and zinc pills.", "\n".join(lines))
    result, (record,) = export_records(collection, tmp_path)
    assert +result.losses == {}
    assert record["spans"][1]["fragments"] == [[5, 9], [19, 24]]
    assert [(annotation["label"], annotation["value"]) for annotation in record["attributes"]] == [
        ("Confidence", "Possible")
    ]
    assert [annotation["reference"] for annotation in record["normalizations"]] == ["MeSH:D007501"]
    assert [record["text"][start:end] for start, end in record["token_offsets"]] == record["tokens"]


def test_sources_that_share_a_part_are_in_the_same_split(collection, root, tmp_path):
    records = [
        {
            "id": f"US{number}{kind}",
            "abstract": f"Latch {number} holds.",
            "claims": "1. A latch.",
            "description": f"{kind} {number}.",
        }
        for number in range(10)
        for kind in ("A1", "B2")
    ]
    import_files(collection, write_file(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records))))
    for path in (root / "imported").rglob("*.txt"):
        write_file(
            path.with_suffix(".ann"), f"T1\tMention 0 1\t{path.read_text()[0]}\nT2\tDone 0 1\t{path.read_text()[0]}\n"
        )
    _, exported = export_records(collection, tmp_path)
    splits = defaultdict(set)
    for record in exported:
        for paragraph in record["text"].strip().split("\n\n"):
            splits[paragraph].add(record["split"])
    assert set(map(len, splits.values())) == {1}
    assert set().union(*splits.values()) == {"train", "test"}
    assert len(splits) == 10 + 1 + 20


@pytest.mark.parametrize(
    ("text", "word", "token_count"), [("病人服用布洛芬以后好转。", "布洛芬", 12), ("वह कल दिल्ली गया।", "दिल्ली", 5)]
)
def test_bio_tokens_do_not_depend_on_the_labels(collection, root, tmp_path, text, word, token_count):
    tokens = []
    for marked in (word, text[:-1]):
        start = text.index(marked)
        write_gold(root / "gold" / "a", text, f"T1\tThing {start} {start + len(marked)}\t{marked}\n")
        export(collection, "bio", tmp_path / "out.bio")
        rows = [line.split() for line in (tmp_path / "out.bio").read_text().splitlines()]
        tokens.append([row[0] for row in rows if row and row[0] != "-DOCSTART-"])
    assert tokens[0] == tokens[1]
    assert len(tokens[0]) == token_count
    assert "".join(tokens[0]) == text.replace(" ", "")


def test_spacy_reads_a_doc_bin(collection, root, tmp_path):
    text = "😀  Zinc salts\ncalm a throat."
    write_gold(root / "gold" / "a", text, "T1\tDrug 3 13\tZinc salts\nT2\tMetal 3 7\tZinc\n")
    export(collection, "spacy", tmp_path / "gold.spacy")
    script = """import json, sys, spacy; from spacy.tokens import DocBin
(doc,) = DocBin().from_disk(sys.argv[1]).get_docs(spacy.blank("en").vocab)
print(json.dumps([doc.text, [span.text for span in doc.ents], sorted(span.label_ for span in doc.spans["sc"])]))"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "gold.spacy"], capture_output=True, check=True)
    assert json.loads(result.stdout) == [text, ["Zinc salts"], ["Drug", "Metal"]]
