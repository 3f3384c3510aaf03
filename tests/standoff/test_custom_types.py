"""Custom types in the gold reader, and their overlap rules in `annotation.conf`."""

import os
import random

import pytest

from brat_assist.brat.conf import ConfFile
from brat_assist.brat.schema_parser import parse_schema
from brat_assist.collection.gold import GoldReader
from brat_assist.standoff.document import Span
from brat_assist.standoff.gold import read_gold
from brat_assist.standoff.gold.completeness import CustomTypeUsage, infer_complete_types
from brat_assist.standoff.suggestions import Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames
from harness import write_file
from recipes import TYPES, write_recipe


def write_finished_documents(directory, count, get_omitted_types):
    """Write `count` documents, whose names sort in the reverse of the order in which they were finished."""
    for index in range(count):
        path = write_recipe(directory / f"{99 - index}.txt", index, without=get_omitted_types(index))
        os.utime(path.with_suffix(".ann"), (1e9 + index,) * 2)


def list_complete_indexes(gold, type):
    return sorted(99 - int(document.name[:2]) for document in gold.documents if type in document.custom_types)


@pytest.mark.parametrize("revisited", [[], [0]])
def test_documents_finished_before_a_type_was_introduced_are_not_complete_for_it(root, collection, revisited):
    write_finished_documents(root, 24, lambda index: ["Equipment"] if index < 19 and index not in revisited else [])
    for gold in (read_gold(root), GoldReader(collection).read_corpus()):
        assert list_complete_indexes(gold, "Equipment") == [*revisited, *range(19, 24)]
        assert list_complete_indexes(gold, "Material") == list(range(24))


def test_all_documents_are_complete_for_a_rare_type(tmp_path):
    write_finished_documents(tmp_path, 24, lambda index: [] if index in (9, 17) else ["Equipment"])
    assert list_complete_indexes(read_gold(tmp_path), "Equipment") == list(range(24))


def test_a_document_with_no_span_at_all_counts_only_if_that_is_plausible(tmp_path):
    write_finished_documents(tmp_path, 4, lambda index: TYPES.values() if index == 2 else [])
    write_file(tmp_path / "50.txt", "No data.")
    write_file(tmp_path / "50.ann", "T1\tDone 0 2\tNo\n")
    assert list_complete_indexes(read_gold(tmp_path), "Material") == [0, 1, 3, 49]


def test_completeness_of_external_gold_is_inferred_per_directory(tmp_path):
    write_recipe(tmp_path / "a" / "x.txt", 1, done=False)
    write_recipe(tmp_path / "b" / "x.txt", 2, done=False, without=["Quantity"])
    assert ["Quantity" in document.custom_types for document in read_gold(tmp_path).documents] == [True, False]


def test_both_readers_infer_completeness_per_annotation_conf(root, collection):
    write_recipe(root / "a" / "x.txt", 1)
    write_recipe(root / "b" / "x.txt", 2, without=["Quantity"])
    write_file(root / "b" / "annotation.conf", "[entities]\nMaterial\nEquipment\n[events]\nOperation\nDone\n")
    for gold in (read_gold(root), GoldReader(collection).read_corpus()):
        assert [document.name[0] for document in gold.documents if "Quantity" in document.custom_types] == ["a"]


CITED, GENE, DRUG = "T1\tCitation 0 1\ta\n", "T2\tGene 2 3\tb\n", "T2\tDrug 2 3\tb\n"


@pytest.mark.parametrize(
    ("first", "second", "expected_types", "has_conflict"),
    [
        (CITED, GENE, [["Citation"], ["Gene"]], False),
        (CITED + GENE, CITED, [["Citation", "Gene"]], False),
        (CITED, CITED + GENE, [["Citation"], ["Gene"]], False),
        (CITED + GENE, CITED + GENE, [["Citation", "Gene"]], False),
        (CITED + GENE, CITED + DRUG, [["Citation"]], True),
    ],
)
def test_copies_are_compared_separately_for_builtin_and_custom_types(
    tmp_path, first, second, expected_types, has_conflict
):
    for directory, lines in (("a", first), ("b", second)):
        write_file(tmp_path / directory / "x.txt", "a b c")
        write_file(tmp_path / directory / "x.ann", lines)
    gold = read_gold(tmp_path)
    assert [document.span_types for document in gold.documents] == expected_types
    assert [[span.type for span in document.annotations.spans] for document in gold.documents] == expected_types
    assert bool(gold.conflicts) == has_conflict


def test_a_custom_span_is_removed_from_a_builtin_chain(tmp_path):
    write_file(tmp_path / "x.txt", "a b c")
    write_file(tmp_path / "x.ann", f"T1\tMention 0 1\ta\n{GENE}T3\tMention 4 5\tc\n*\tCoreference T1 T2 T3\n")
    (document,) = read_gold(tmp_path).documents
    assert [[span.type for span in chain.spans] for chain in document.annotations.chains] == [["Mention"] * 2]


def test_a_custom_type_with_a_builtin_name_stays_custom(tmp_path):
    write_file(tmp_path / "assist.toml", 'entity_types = [" mention"]\n[types]\nMention = "AssistMention"')
    write_file(tmp_path / "x.txt", "a b c")
    write_file(tmp_path / "x.ann", "T1\tMention 0 1\ta\nT2\tAssistMention 2 3\tb\nT3\tGene 4 5\tc\n")
    (document,) = read_gold(tmp_path).documents
    assert [span.type for span in document.annotations.spans] == ["own:Mention", "Mention"]


def test_a_constant_rate_rarely_gives_a_change_point():
    rng, change_point_count = random.Random(0), 0
    for _ in range(300):
        rate = rng.random()
        documents = [
            CustomTypeUsage(str(index), "", index, 1, ["A", "B"] if rng.random() < rate else ["A"], frozenset())
            for index in range(60)
        ]
        change_point_count += len(set(infer_complete_types(documents).values())) > 1
    assert change_point_count <= 9


CONF = """[entities]
!Chemical
\tDrug
Gene
-----
Tissue
Citation
[events]
<CORE>=Gene|Drug
Binding\tTheme:<CORE>
Done
[relations]
<SMALL>=Gene|Drug
<OVERLAP>\tArg1:Citation, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>
"""
RULES = "ENTITY-NESTING\tArg1:<SMALL>, Arg2:Tissue\n<OVERLAP> Arg1:Gene, Arg2:Drug, <OVL-TYPE>:equal|cross\n"


@pytest.mark.parametrize(
    ("first", "second", "is_forbidden"),
    [
        ((2, 4, "Gene"), (0, 9, "Tissue"), False),
        ((0, 9, "Gene"), (2, 4, "Tissue"), True),
        ((0, 4, "Gene"), (2, 9, "Tissue"), True),
        ((0, 4, "Drug"), (0, 4, "Gene"), False),
        ((0, 4, "Drug"), (2, 9, "Gene"), False),
        ((2, 4, "Gene"), (0, 9, "Drug"), True),
        ((2, 4, "Binding"), (0, 9, "Drug"), False),
        ((0, 4, "Gene"), (4, 9, "Gene"), False),
    ],
)
def test_overlap_rules_are_read_as_brat_checks_them(first, second, is_forbidden):
    schema = parse_schema(ConfFile(CONF + RULES), TypeNames())
    first, second = Span(*first), Span(*second)
    assert schema.custom_types == ("Drug", "Gene", "Tissue", "Binding")
    assert schema.trigger_types == {"Binding"}
    assert schema.forbids_overlap(first, second) == schema.forbids_overlap(second, first) == is_forbidden
    suggestions = Suggestions((Suggestion(first, 0.5), Suggestion(second, 0.6)))
    expected = suggestions.spans[1:] if is_forbidden else suggestions.spans
    assert schema.filter_suggestions(suggestions, schema.custom_types).spans == expected
    assert not parse_schema(ConfFile(CONF), TypeNames()).forbids_overlap(first, second)
