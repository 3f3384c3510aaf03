import re
import shutil

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.configuration import apply, needed_changes, propose_type_names
from brat_assist.collection.folder import Collection
from brat_assist.reports.diagnosis import diagnose
from brat_assist.standoff.layers import ALL_LAYERS, BUILTIN_TYPES
from brat_validation import validate_with_brat
from harness import (
    CITATIONS_ONLY,
    PATENT,
    Annotator,
    ExternalBrat,
    read_ann_file,
    read_text_provenance,
    run_program,
    write_file,
)
from reviewing import write_suggested

CUSTOM_CONF = "# Ours\r\n[entities]\r\nGene\r\n\tProtein\r\nReference\r\n\r\n[relations]\r\n[events]\r\n[attributes]"


def fetch_brat_configuration(root, directory=""):
    """Return the type names and the logging flag that brat reports for `directory`."""
    with ExternalBrat(root.parents[1]) as brat:
        response = Annotator(brat.url).post("getCollectionInformation", collection=f"/{root.name}/{directory}").json()
    assert response["messages"] == []
    kinds = ("entity_types", "relation_types", "event_types", "entity_attribute_types")
    return {entry["type"] for kind in kinds for entry in response[kind]}, response["annotation_logging"]


def test_a_collection_without_conf_files_gets_them_with_its_existing_types(root, collection):
    write_file(root / "a.txt", PATENT)
    ann_content = (
        "T1\tGene 0 1\tD\nT2\tBind 1 2\tE\nE1\tBind:T2 Theme:T1 Theme2:T1\nR1\tNear A:T1 B:T1\nA1\tTone T1 Dry\n"
    )
    write_file(root / "a.ann", ann_content)
    annotate(collection)
    types, is_logging = fetch_brat_configuration(root)
    assert types >= {"Gene", "Bind", "Near", "Tone", "Citation", "Coreference", "Done", "Confidence"}
    assert is_logging


def test_a_directory_whose_conf_lacks_builtin_types_gets_suggestions_only_after_setup(root, collection):
    text, conf = (write_file(root / "x" / "a.txt", PATENT), write_file(root / "x" / "annotation.conf", CUSTOM_CONF))
    write_file(root / "x" / "tools.conf", "[options]\nSentences\tsplitter:regex\nTokens\ttokenizer:whitespace\n")
    (outcome,) = annotate(collection)
    assert "Citation, PatentCitation, SameWork" in outcome.document.problem
    assert "`setup`" in outcome.document.problem
    doctor = run_program("doctor", "--collection", root)
    assert doctor.returncode == 1
    assert "`setup`" in doctor.stdout

    preview = run_program("setup", "--collection", root, "--dry-run").stdout
    assert "+PatentCitation" in preview
    assert '[types]\nCitation = "Reference"' in preview
    assert conf.read_bytes() == CUSTOM_CONF.encode()

    assert run_program("setup", "--collection", root).returncode == 0
    assert [path.read_bytes() for path in conf.parent.glob("annotation.conf.*.backup")] == [CUSTOM_CONF.encode()]
    assert conf.read_bytes().startswith(b"# Ours\r\n[entities]\r\nGene\r\n\tProtein\r\nReference\r\nCitation\r\n")
    assert "splitter:newline\nTokens" in (root / "x" / "tools.conf").read_text()
    annotate(collection)
    assert read_text_provenance(text)
    types, is_logging = fetch_brat_configuration(root, "x/")
    assert types >= {"Gene", "Citation", "SameWork", "Done"}
    assert is_logging
    assert needed_changes(collection) == []
    assert run_program("setup", "--collection", root).returncode == 0
    assert run_program("doctor", "--collection", root).returncode == 0


def test_a_file_above_the_collection_is_copied_and_never_changed(root, collection):
    parent_conf = write_file(root.parent / "annotation.conf", CUSTOM_CONF)
    write_file(root / "a.txt", PATENT)
    assert annotate(collection)[0].document.problem
    run_program("setup", "--collection", root)
    assert parent_conf.read_bytes() == CUSTOM_CONF.encode()
    assert fetch_brat_configuration(root)[0] >= {"Gene", "Citation"}


def test_a_conflicting_relation_that_cannot_link_two_spans_blocks_suggestions(root, collection):
    write_file(root / "a.txt", PATENT)
    write_file(root / "annotation.conf", "[spans]\nCitation\nPatentCitation\n[relations]\nSameWork\tA:Citation\n")
    assert "SameWork" in annotate(collection)[0].document.problem


def test_a_moved_collection_logs_to_its_new_path_unless_that_has_a_space(root, collection):
    annotate(collection)
    for name, is_logging in [("moved", True), ("with space", False)]:
        copy = shutil.copytree(root, root.with_name(name))
        with Collection(copy) as moved:
            annotate(moved)
        assert str(root) not in (copy / "tools.conf").read_text()
        assert fetch_brat_configuration(copy)[1] is is_logging


CONFLICTING_CONF = (
    "[entities]\nPerson\n[relations]\n[events]\n[attributes]\nConfidence\tArg:<EVENT>, Value:Sure|Unsure\n"
)


def test_setup_renames_a_builtin_type_whose_name_is_in_use(root):
    text, settings = write_file(root / "a.txt", PATENT), root / "assist.toml"
    write_file(root / "annotation.conf", CONFLICTING_CONF)
    assert '+Confidence = "AssistConfidence"' in run_program("setup", "--collection", root, "--dry-run").stdout
    assert settings.read_text() == CITATIONS_ONLY
    assert run_program("setup", "--collection", root).returncode == 0
    assert 'Confidence = "AssistConfidence"' in settings.read_text()
    assert run_program("annotate", "--collection", root).returncode == 0
    assert "\tAssistConfidence T" in str(read_ann_file(text))
    assert "\tConfidence T" not in str(read_ann_file(text))
    assert "Confidence\tArg:<EVENT>, Value:Sure|Unsure\n" in (root / "annotation.conf").read_text()


def test_setup_detects_a_conflict_in_the_section_after_a_bom(root, collection):
    write_file(root / "annotation.conf", "\ufeff[attributes]\nConfidence\tArg:<EVENT>, Value:Sure|Unsure\n")
    for change in needed_changes(collection):
        apply(collection, change)
    assert collection.settings.types.to_configured_name("Confidence") == "AssistConfidence"


def test_setup_proposes_type_names_from_the_section_after_a_bom(root, collection):
    write_file(root / "annotation.conf", "\ufeff[entities]\nReference\n")
    assert propose_type_names(collection) == {"Citation": "Reference"}


def test_types_that_a_bom_hides_from_brat_block_suggestions_until_setup(root, collection):
    annotate(collection)
    conf = root / "annotation.conf"
    write_file(conf, "\ufeff[entities]" + conf.read_text().partition("\n[entities]")[2])
    write_file(root / "a.txt", PATENT)
    assert "`setup`" in annotate(collection)[0].document.problem
    for change in needed_changes(collection):
        apply(collection, change)
    assert annotate(collection)[0].document.state == "suggested"


@pytest.mark.parametrize(
    "settings",
    [
        '# Ours\nqueue = "random"',
        '\ufeff# Ours\r\n[types]\r\nCitation = "Ref"\r\n',
        '# Ours\ntypes = { Citation = "Ref" }\nqueue = "random"\n',
        '# Ours\ntypes.Citation = "Ref"\nqueue = "random"\n',
        '# Ours\n[types]\nConfidence = "Person"\n',
    ],
)
def test_renaming_keeps_the_rest_of_the_settings(root, collection, settings):
    write_file(root / "annotation.conf", CONFLICTING_CONF)
    write_file(root / "assist.toml", settings)
    before = collection.settings
    for change in needed_changes(collection):
        apply(collection, change)
    assert vars(collection.settings) == vars(before) | {
        "schema": collection.settings.schema,
        "types": before.types.with_override("Confidence", "AssistConfidence"),
    }
    assert (root / "assist.toml").read_text().startswith("# Ours")
    assert needed_changes(collection) == []


def test_a_directory_that_already_uses_the_builtin_name_keeps_it(root, collection):
    """Otherwise its spans would become a custom type. An earlier `setup` left a line with the old name."""
    chains = "Coreference\tArg1:Mention, Arg2:Mention, <REL-TYPE>:symmetric-transitive"
    conf = write_file(root / "annotation.conf", f"[relations]\n{chains}\n[attributes]\nMention\tArg:<ENTITY>\n")
    for directory in ("a-gold", "b-begun"):
        write_file(root / directory / "annotation.conf", "[entities]\nMention\n")
    write_file(root / "a-gold" / "assist.toml", "finished = true\n")
    directories = [write_file(root / name / "a.txt", PATENT).parent for name in ("a-gold", "b-begun", "c-new")]
    for change in needed_changes(collection):
        apply(collection, change)
    names = [
        collection.get_directory_config(directory).settings.types.to_configured_name("Mention")
        for directory in directories
    ]
    assert names == ["Mention", "Mention", "AssistMention"]
    assert chains.replace("Mention", "AssistMention") in conf.read_text()
    assert needed_changes(collection) == []


def test_doctor_notes_a_blank_line_that_brat_cannot_parse(root, collection):
    for name, ann in [("blank", "T1\tMention 0 8\tDETAILED\n\n"), ("clean", "T1\tMention 0 8\tDETAILED\r\n")]:
        write_file(root / f"{name}.txt", PATENT)
        write_file(root / f"{name}.ann", ann)
    annotate(collection)
    doctor = run_program("doctor", "--collection", root)
    assert doctor.returncode == 0
    assert re.search(r"note +blank\.txt", doctor.stdout)
    assert "clean.txt" not in doctor.stdout
    with ExternalBrat(root.parents[1]) as brat:
        opened = [Annotator(brat.url).send_action("getDocument", f"corpus/{name}") for name in ("blank", "clean")]
    assert ["Unable to parse" in str(response["messages"]) for response in opened] == [True, False]


@pytest.mark.parametrize(
    "declaration", ["Arg1:Person, Arg2:Person, <REL-TYPE>:symmetric-transitive", "Anaphor:Person, Antecedent:Person"]
)
def test_setup_makes_suggested_links_valid_beside_a_custom_coreference_relation(root, collection, declaration):
    write_file(root / "assist.toml", "")
    write_file(root / "annotation.conf", f"[entities]\nPerson\n[relations]\nCoreference\t{declaration}\n")
    write_file(root / "a.txt", "We and we.")
    assert run_program("setup", "--collection", root).returncode == 0
    write_suggested(root / "a.txt", "[We]M1 and [we]M1.", names=collection.settings.types)
    assert validate_with_brat(root) == []
    assert needed_changes(collection) == []


def test_setup_adds_only_the_types_of_enabled_layers(root, collection):
    write_file(root / "annotation.conf", "[entities]\nPerson\n")
    write_file(root / "a.txt", "Text.")

    def run_setup(layers):
        write_file(root / "assist.toml", f"layers = {layers}")
        assert run_program("setup", "--collection", root).returncode == 0
        assert needed_changes(collection) == []
        return {
            type
            for type in BUILTIN_TYPES
            for path in root.glob("*.conf")
            if re.search(rf"\b{type}\b", path.read_text())
        }

    assert run_setup(["entities"]) == {"Confidence", "Done"}
    assert run_setup(["citations", "citation-chains"]) == {"Confidence", "Done", "Citation", "SameWork"}
    assert run_setup(list(map(str, ALL_LAYERS))) == set(BUILTIN_TYPES)
    write_suggested(root / "a.txt", "[[Ode]M]C1 and [EP 1]P1.")
    assert validate_with_brat(root) == []


def test_doctor_reports_a_span_whose_type_is_not_declared(root, collection):
    write_file(root / "a.ann", "T1\tCitation 0 4\tText\n")
    write_file(root / "a.txt", "Text.")
    annotate(collection)
    write_file(root / "a.ann", "T1\tReference 0 4\tText\n")
    assert [check.severity for check in diagnose(collection) if "Reference" in check.message] == ["problem"]


def test_setup_configures_the_root_of_a_collection_that_has_only_finished_gold(root, collection):
    write_file(root / "assist.toml", 'layers = ["entities"]')
    write_file(root / "annotation.conf", CUSTOM_CONF)
    write_file(root / "gold" / "assist.toml", "finished = true")
    write_file(root / "gold" / "a.txt", "Zinc")
    write_file(root / "gold" / "a.ann", "T1\tMaterial 0 4\tZinc\n")
    for change in needed_changes(collection):
        apply(collection, change)
    assert {"Gene", "Material", "Done", "Confidence"} <= set((root / "annotation.conf").read_text().split())
    assert needed_changes(collection) == []
