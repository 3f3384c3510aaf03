"""The disagreements between two annotations, and the gold that results from each choice."""

import random

import pytest

from brat_assist.adjudication.differences import AnnotationComparison
from brat_assist.errors import AssistError
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Span, get_references, merge_overlapping_sets, replace_references
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.type_names import TypeNames
from reviewing import build_suggested


def read_normalized(text, ann):
    return read_annotations(ann).normalize(text)


def compare_marked(first, second):
    sides = [build_suggested(marked) for marked in (first, second)]
    return AnnotationComparison(sides[0][0], *(read_normalized(*side) for side in sides), TypeNames())


def compare_lines(text, first, second):
    return AnnotationComparison(
        text, *(read_normalized(text, AnnFile.parse(side)) for side in (first, second)), TypeNames()
    )


def parse_normalized(marked):
    return read_normalized(*build_suggested(marked))


def test_a_shared_relation_is_dropped_with_its_span():
    common = "T1\tGene 0 3\tp53\nR1\tBinds Arg1:T1 Arg2:T2\n#1\tAnnotatorNotes R1\tsure\n"
    comparison = compare_lines("p53 binds DNA", common + "T2\tGene 10 13\tDNA\n", common + "T2\tAcid 10 13\tDNA\n")
    assert list(comparison.build_gold(["neither"])) == [Span(0, 3, "Gene")]


@pytest.mark.parametrize(("choice", "type", "chain_count"), [("first", "Mention", 1), ("second", "Gene", 0)])
def test_a_relation_follows_a_span_that_is_a_mention_on_one_side_and_a_custom_type_on_the_other(
    choice, type, chain_count
):
    common = "T1\tAcid 10 13\tDNA\nT3\tMention 14 16\tit\nR1\tBinds Arg1:T2 Arg2:T1\n"
    comparison = compare_lines(
        "p53 binds DNA it", common + "T2\tMention 0 3\tp53\n*\tCoreference T2 T3\n", common + "T2\tGene 0 3\tp53\n"
    )
    choices = [choice] * len(comparison.differences)
    assert "relation" not in [row.kind for row in comparison.differences]
    gold = comparison.build_gold(choices)
    assert [relation.source.type for relation in gold.relations] == [type]
    assert len(gold.chains) == chain_count


def test_a_reversed_relation_of_another_type_is_one_choice():
    spans = "T1\tGene 0 1\ta\nT2\tGene 2 3\tb\n"
    comparison = compare_lines("a b", spans + "R1\tBinds Arg1:T1 Arg2:T2\n", spans + "R1\tInhibits Arg1:T2 Arg2:T1\n")
    assert [relation.type for relation in comparison.build_gold(["second"]).relations] == ["Inhibits"]


def test_the_order_of_events_and_of_repeated_roles_is_no_difference():
    spans = "T1\tGene 0 1\ta\nT2\tGene 2 3\tb\nT3\tBind 4 5\tc\n"
    first = spans + "E1\tBind:T3 Theme:T1 Theme2:T2\nE2\tBind:T3 Site:T1\n"
    second = spans + "E1\tBind:T3 Site:T1\nE2\tBind:T3 Theme:T2 Theme2:T1\n"
    assert compare_lines("a b c", first, second).differences == []
    (extra,) = compare_lines("a b c", first, second + "E3\tBind:T3 Cause:T2\n").differences
    assert extra.kind == "event"
    assert extra.first == ()


def test_an_outer_mention_and_one_inside_it_are_two_choices_and_both_can_be_retained():
    comparison = compare_marked(
        "[We]M1 built [a pump]M2. [Our]M1 new pump runs.", "[We]M built [a pump]M2. [Our new pump]M2 runs."
    )
    assert [row.kind for row in comparison.differences] == ["span", "span"]
    assert comparison.build_gold(["first", "second"]) == parse_normalized(
        "[We]M1 built [a pump]M2. [[Our]M1 new pump]M2 runs."
    )


def test_a_type_change_and_a_split_citation_are_single_choices():
    comparison = compare_marked("[EP 1]C, [it]M and [Ode]C, [1999]C.", "[EP 1]P, [it]C and [Ode, 1999]C.")
    assert comparison.build_gold(["second", "first", "second"]) == parse_normalized("[EP 1]P, [it]M and [Ode, 1999]C.")


def test_two_moves_out_of_one_chain_are_two_choices():
    comparison = compare_marked("[a]M1 [b]M1 [c]M1 [d]M [e]M1", "[a]M1 [b]M1 [c]M1 [d]M1 [e]M")
    assert comparison.build_gold(["first", "second"]) == parse_normalized("[a]M1 [b]M1 [c]M1 [d]M [e]M")
    assert comparison.build_gold(["second", "first"]) == parse_normalized("[a]M1 [b]M1 [c]M1 [d]M1 [e]M1")


def test_a_difference_names_only_the_start_of_a_long_chain():
    comparison = compare_marked("[a]M1 " * 30 + "[b]M1 [c]M1", "[a]M1 " * 30 + "[b]M c")
    moved, added = comparison.differences
    assert [(len(chain.members), chain.omitted_count) for chain in moved.link.chains] == [(8, 23), (0, 0)]
    assert moved.choices == ("first", "second")
    assert comparison.get_chain(added.first[0]).omitted_count == 23


def generate_annotations(rng, text):
    """Return random `.ann` content. Two results have most of their lines in common."""
    spans, lines = [], []
    for number in range(1, 9):
        start, end = 4 * number - rng.choice([0] * 5 + [1, 4]), 4 * number + 3
        types = ["Citation"] * 4 + ["PatentCitation"] if number > 6 else ["Mention"] * 6 + ["Citation"]
        type = rng.choice(types)
        if rng.random() < 0.85:
            spans += [f"T{number}"] if type == "Mention" else []
            lines.append(f"T{number}\t{type} {start} {end}\t{text[start:end]}")
            tone = rng.choice("aab")
            if number % 3 == 0:
                lines.append(f"A{number}\tTone T{number} {tone}")
            if rng.random() < 0.1:
                lines.append(f"#{number}\tAnnotatorNotes T{number}\thm")
    chains = {span: rng.choice([int(span[1]) % 2] * 3 + [0, 1, 2]) for span in spans}
    lines += [
        f"*\tCoreference {' '.join(span for span in spans if chains[span] == chain_index)}"
        for chain_index in set(chains.values())
    ]
    if {"T1", "T2"} <= set(spans):
        lines += [f"R1\t{rng.choice(['Of', 'Of', 'For'])} Arg1:T1 Arg2:T2", "#20\tAnnotatorNotes R1\tsure"]
        lines += ["T20\tUse 0 2\txx", f"E1\tUse:T20 Tool:{rng.choice(['T1', 'T1', 'T2'])}", "A20\tNegated E1"]
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize("seed", range(150))
def test_the_gold_holds_only_shared_and_chosen_annotations(seed):
    rng, text = random.Random(seed), "x" * 40
    sides = [read_normalized(text, AnnFile.parse(generate_annotations(rng, text))) for _ in "ab"]
    comparison = AnnotationComparison(text, *sides, TypeNames())
    rows = comparison.differences
    assert bool(rows) == (sides[0] != sides[1])
    assert [comparison.build_gold([side] * len(rows)) for side in ("first", "second")] == sides

    choices = [rng.choice(row.choices) for row in rows]
    chosen = {item for row, choice in zip(rows, choices, strict=True) for item in row.get_side(choice)}
    try:
        gold = comparison.build_gold(choices)
    except AssistError:
        # Only a chosen annotation that refers to a dropped one is an error.
        assert any(get_references(item) for item in chosen)
        return
    # Boundary variants count as the same span.
    canonical_spans = {
        row.second[0]: row.first[0] for row in rows if row.kind == "span" and len(row.first) == len(row.second) == 1
    }

    def canonicalize(item):
        return canonical_spans.get(item) or replace_references(item, list(map(canonicalize, get_references(item))))

    rejected = {item for row in rows for item in row.first + row.second} - chosen
    agreed = set(sides[0]) & set(sides[1])
    assert set(gold.spans) == {item for item in chosen | agreed if isinstance(item, Span)}
    assert set(map(canonicalize, chosen)) <= set(map(canonicalize, gold))
    assert set(map(canonicalize, gold)) <= {canonicalize(item) for side in sides for item in side}
    assert {canonicalize(item) for item in rejected if not isinstance(item, Span)}.isdisjoint(map(canonicalize, gold))
    assert all(target in set(gold) for item in gold for target in get_references(item))
    for chain in gold.chains:
        members = set(map(canonicalize, chain.members))
        shared_members = (
            members & set(map(canonicalize, source_chain.members)) for side in sides for source_chain in side.chains
        )
        assert merge_overlapping_sets(shared_members) == [members]


LINKED = "[We]M use it, [we]M say, as [we]M like it."
LINKS = "R1\tCoreference Arg1:T1002 Arg2:T1001\nR2\tCoreference Arg1:T1003 Arg2:T1002\n"


def test_a_note_on_a_link_cannot_be_retained_without_the_link():
    text, ann = build_suggested(LINKED)
    sides = (LINKS + "#1\tAnnotatorNotes R2\tsure\n", LINKS.splitlines()[0])
    comparison = compare_lines(text, *(f"{ann}{side}" for side in sides))

    def build_gold(link):
        return comparison.build_gold([link if row.link else "first" for row in comparison.differences])

    assert [note.text for note in build_gold("first").notes] == ["sure"]
    with pytest.raises(AssistError):
        build_gold("second")
