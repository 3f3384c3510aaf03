"""Chains that brat stores as relations behave as equivalence sets do. Spaces at a boundary change no score."""

import json

import pytest
from playwright.sync_api import expect

from brat_assist.brat.conf import ConfFile
from brat_assist.brat.conf_requirements import add_chain_roles, find_unusable_types
from brat_assist.collection.annotate import annotate
from brat_assist.standoff.lines import EquivalenceLine, RelationLine
from brat_assist.standoff.type_names import TypeNames
from harness import (
    CITATIONS_ONLY,
    PROJECT,
    Annotator,
    read_ann_file,
    read_text_provenance,
    run_program,
    wait_until,
    write_file,
)
from reviewing import Reviewer, parse_marked, read_saved_annotations, send_command

TEXT = "We built a pump. It runs, and the pump is small."
SPANS = "T1\tMention 9 15\ta pump\nT2\tMention 17 19\tIt\nT3\tMention 30 38\tthe pump\n"
ANN_VARIANTS = {
    "relations": SPANS + "R1\tCoreference Arg1:T2 Arg2:T1\t\nR2\tCoreference Arg1:T3 Arg2:T2\t\n",
    "roles": SPANS + "R1\tCoreference Anaphora:T2 Antecedent:T1\nR2\tCoreference Anaphora:T3 Antecedent:T1\n",
    "spaces": SPANS.replace("9 15\ta", "8 15\t a").replace("19\tIt", "20\tIt ") + "*\tCoreference T1 T2 T3\n",
}


def write_gold_directory(path, ann):
    write_file(path / "a.ann", ann)
    write_file(path / "assist.toml", "finished = true")
    return write_file(path / "a.txt", TEXT).parent


@pytest.mark.parametrize("variant", ANN_VARIANTS)
def test_a_variant_is_scored_exported_and_counted_as_an_equivalence_set(tmp_path, variant):
    variant_directory = write_gold_directory(tmp_path / "variant", ANN_VARIANTS[variant])
    set_directory = write_gold_directory(tmp_path / "set", SPANS + "*\tCoreference T1 T2 T3\n")
    for gold, predicted in ((variant_directory, set_directory), (set_directory, variant_directory)):
        scores = json.loads(run_program("evaluate", gold, "--predicted", predicted, "--json").stdout)
        assert scores["chains"]["Coreference"]["conll"] == scores["spans"]["Mention"]["f1"] == 1
    agreement = json.loads(run_program("agreement", variant_directory, set_directory, "--json").stdout)
    assert agreement["chains"]["Coreference"]["conll"] == 1
    result = run_program(
        "export", "--collection", variant_directory, "--format", "conll", "--out", tmp_path / "out.conll"
    )
    assert (tmp_path / "out.conll").read_text().count("(0") == 3
    assert result.returncode == 0
    assert result.stderr == ""  # a lost annotation would be reported here
    statistics = json.loads(run_program("stats", "--collection", variant_directory, "--json").stdout)
    assert statistics["chains"] == {"Coreference": 1}


def declare_relation(directory, type, roles):
    lines = (PROJECT / "brat_plugin" / "annotation.conf").read_text().splitlines()
    arguments = ", ".join(f"{role}:<ENTITY>" for role in roles)
    write_file(
        directory / "annotation.conf",
        "".join(f"{type}\t{arguments}\n" if line.startswith(type) else f"{line}\n" for line in lines),
    )
    write_file(directory / "assist.toml", CITATIONS_ONLY)


def test_suggestions_are_written_in_the_form_that_is_declared(shared_sidecar):
    declare_relation(shared_sidecar.root / "cited", "SameWork", ["Antecedent", "Anaphor"])
    path = write_file(
        shared_sidecar.root / "cited" / "a.txt", "See Varga et al., Nature 88:211 (1986). Varga et al., supra, agree."
    )
    wait_until(lambda: read_text_provenance(path))
    (link,) = read_ann_file(path).find_all(RelationLine)
    assert link.arguments == (("Antecedent", "T1001"), ("Anaphor", "T1002"))
    assert read_ann_file(path).find_all(EquivalenceLine) == []
    assert len(Annotator(shared_sidecar.url).send_action("getDocument", "cited/a")["relations"]) == 1


def test_the_panel_edits_relation_chains_and_keeps_unaffected_links(shared_sidecar):
    declare_relation(shared_sidecar.root / "linked", "Coreference", ["Anaphora", "Antecedent"])
    write_file(shared_sidecar.root / "linked" / "a.ann", ANN_VARIANTS["roles"])
    path, ana = write_file(shared_sidecar.root / "linked" / "a.txt", TEXT), Annotator(shared_sidecar.url)

    def apply_command(name, **fields):
        assert send_command(ana, "a", name, collection="/linked/", **fields)["outcome"] == "done"
        assert read_ann_file(path).find_all(EquivalenceLine) == []
        return read_saved_annotations(path)

    assert (
        apply_command("mark", start=0, end=2, other="T2")
        == parse_marked("[We]M1 built [a pump]M1. [It]M1 runs, and [the pump]M1 is small.")[1]
    )
    assert "Anaphora:T3 Antecedent:T1" in str(read_ann_file(path))
    assert (
        apply_command("reject", span="T1")
        == parse_marked("[We]M1 built a pump. [It]M1 runs, and [the pump]M1 is small.")[1]
    )
    assert (
        apply_command("split", span="T2")
        == parse_marked("[We]M built a pump. [It]M1 runs, and [the pump]M1 is small.")[1]
    )
    for _ in range(3):
        apply_command("undo")
    assert sorted(str(read_ann_file(path)).split()) == sorted(ANN_VARIANTS["roles"].split())


def test_the_panel_numbers_relation_chains_and_shows_their_lines_on_request(shared_sidecar, new_page):
    declare_relation(shared_sidecar.root / "drawn", "Coreference", ["Anaphora", "Antecedent"])
    write_file(shared_sidecar.root / "drawn" / "a.ann", ANN_VARIANTS["roles"])
    ana = Reviewer(new_page(), shared_sidecar)
    ana.open(write_file(shared_sidecar.root / "drawn" / "a.txt", TEXT))
    expect(ana.panel.locator("#assist-spans .assist-badge")).to_have_text(["#1"] * 3)
    expect(ana.page.locator("#svg g[data-from]")).to_have_count(0)
    ana.press("l")
    expect(ana.page.locator("#svg g[data-from]")).to_have_count(2)


def test_a_collection_with_no_configuration_keeps_the_form_that_its_files_have(root, collection):
    write_file(root / "a.ann", ANN_VARIANTS["roles"])
    write_file(root / "a.txt", TEXT)
    annotate(collection)
    assert collection.settings.types.get_roles("Coreference") == ("Anaphora", "Antecedent")


@pytest.mark.parametrize(
    ("macro", "arguments", "expected_roles"),
    [
        ("symmetric-transitive", "Arg1:Mention, Arg2:Mention, <REL-TYPE>:<MACRO>", None),
        ("Anaphor:Mention, Antecedent?:Mention", "<MACRO>", ("Anaphor", "Antecedent")),
    ],
)
def test_macros_in_a_chain_declaration_are_expanded(macro, arguments, expected_roles):
    conf = ConfFile(f"[relations]\n<MACRO>={macro}\nCoreference\t{arguments}\n")
    assert find_unusable_types(conf, TypeNames(), ["Coreference"]) == []
    assert add_chain_roles(conf, TypeNames()).get_roles("Coreference") == expected_roles


def test_renaming_another_type_keeps_the_chain_roles():
    type_names = TypeNames(chain_roles=(("Coreference", ("Anaphor", "Antecedent")),))
    assert type_names.with_override("Done", "Finished").get_roles("Coreference") == ("Anaphor", "Antecedent")
