import json
import re
import shutil

import click
import pytest

from brat_assist.cli import main
from brat_assist.collection.documents import DocumentState
from brat_assist.collection.folder import Collection
from brat_assist.settings import Settings
from brat_assist.standoff.layers import ALL_LAYERS, get_layers_for_types
from brat_assist.standoff.lines import SpanLine
from brat_assist.standoff.parsing import read_annotations
from harness import EXAMPLES, PATENT, PROJECT, list_span_texts, read_ann_file, run_program, write_file


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The shipped examples, annotated with the default settings."""
    root = tmp_path_factory.mktemp("examples")
    for path in EXAMPLES.glob("*.txt"):
        shutil.copy(path, root)
    result = run_program("annotate", "--collection", root, "--jobs", 1)
    assert result.returncode == 0, result.stderr
    return root


def test_the_examples_show_every_layer(examples):
    types = {type for path in examples.glob("*.txt") for type in read_annotations(read_ann_file(path)).types}
    custom_ann = read_ann_file(EXAMPLES / "own-types" / "1-zinc-oxide.txt")
    assert get_layers_for_types({*types, *(span.type for span in custom_ann.find_all(SpanLine))}) == ALL_LAYERS


def test_a_dry_run_lists_its_actions_and_changes_nothing(root):
    write_file(root / "new.txt", PATENT)
    write_file(root / "old.txt", PATENT)
    write_file(root / "old.ann", "T1\tX 0 1\tD\n")
    before = sorted(root.rglob("*"))
    result = run_program("annotate", "--collection", root, "--dry-run")
    assert result.returncode == 0
    assert re.search(r"write new\.txt: \d", result.stdout)
    assert re.search(rf"skip old\.txt: {DocumentState.IN_PROGRESS}", result.stdout)
    assert sorted(root.rglob("*")) == before


def test_annotate_names_an_invalid_file_annotates_the_others_and_fails(root):
    valid_paths = [write_file(root / f"{index}.txt", PATENT) for index in range(3)]
    write_file(root / "bad.txt", "")
    result = run_program("annotate", "--collection", root, "--jobs", 2, "--layers", "patent-citations")
    assert result.returncode == 1
    assert re.search(r"bad\.txt: .*empty", result.stderr)
    assert all(list_span_texts(text) == list_span_texts(text, "PatentCitation") != [] for text in valid_paths)


def test_a_user_error_names_the_cause_without_a_traceback(root):
    write_file(root / "assist.toml", "colour = 1")
    for arguments, expected_text in [
        (["annotate", "--collection", root], "'colour'"),
        (["--collection", root, "--port", 0], "'colour'"),
        (["--collection", root, "--host", "0.0.0.0"], "loopback"),
        (["annotate", "--collection", root, "--layers", "x"], "patent-citations"),
        (["annotate", "--collection", root / "nowhere"], "nowhere"),
        (["evaluate", root], "no gold"),
        (["get-brat", root], "not empty"),
        (["get-brat", root / "brat", "--from", root / "assist.toml"], "SHA-256"),
        (["add-user", "a b", "--collection", root], "'a b'"),
    ]:
        result = run_program(*arguments)
        assert result.returncode != 0
        assert expected_text in result.stderr
        assert "Traceback" not in result.stderr


def test_evaluate_scores_a_directory_of_predictions(tmp_path):
    for name, gold, predicted in [
        ("a", "T1\tCitation 0 2;3 5\tab cd\nT2\tCitation 6 8\tef\n", "T1\tCitation 0 5\tab cd\nT2\tCitation 6 7\te\n"),
        ("b", "T1\tCitation 0 2\tab\n", None),
    ]:
        write_file(tmp_path / "gold" / f"{name}.txt", "ab cd ef")
        write_file(tmp_path / "gold" / f"{name}.ann", gold)
        if predicted:
            write_file(tmp_path / "predicted" / f"{name}.ann", predicted)
    result = run_program("evaluate", tmp_path / "gold", "--predicted", tmp_path / "predicted", "--json")
    scores = json.loads(result.stdout)["spans"]["Citation"]
    assert (scores["f1"], scores["edits_per_gold"]) == pytest.approx((0.4, 2 / 3))
    assert result.returncode == 1
    assert "b.ann" in result.stderr


def test_the_pretrained_models_score_1_against_their_own_suggestions(examples, tmp_path):
    """The German example has no suggested chains, so it is not scored on that layer."""
    gold = shutil.copytree(examples, tmp_path / "gold")
    write_file(gold / "assist.toml", "finished = true")
    result = run_program("evaluate", gold, "--json")
    scores = json.loads(result.stdout)
    assert scores["origins"]["assisted"] > 0
    assert "agreement" in result.stderr
    assert {type_scores["f1"] for type_scores in scores["spans"].values()} == {1}
    assert scores["chains"]["Coreference"]["conll"] == pytest.approx(1)


def test_passwords_are_generated_hashed_and_stored_outside_the_collection(root, tmp_path):
    password = run_program("add-user", "ana", "--collection", root).stdout.strip()
    run_program("add-user", "ben", "--collection", root, "--password-stdin", stdin="open sesame\r\n")
    with Collection(root.rename(tmp_path / "moved")) as collection:
        accounts = collection.accounts()
    assert accounts.verify_password("ana", password)
    assert accounts.verify_password("ben", "open sesame")
    assert not accounts.verify_password("ben", password)
    assert not accounts.path.is_relative_to(collection.root)
    assert password not in accounts.path.read_text()
    assert accounts.path.stat().st_mode & 0o077 == 0


def test_every_command_option_and_setting_is_documented():
    commands = (PROJECT / "docs" / "commands.md").read_text()
    for command in [main, *main.commands.values()]:
        assert command.help
        assert command is main or f"`{command.name}" in commands
        for option in command.params:
            if isinstance(option, click.Option):
                assert option.help, option
                assert option.opts[0] in commands
    settings = (PROJECT / "docs" / "settings.md").read_text()
    undocumented = [key for key in Settings.__dataclass_fields__ if f"| `{key}`" not in settings]
    assert undocumented == ["schema"]  # which is not a TOML key
