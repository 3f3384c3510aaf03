"""An export followed by an import gives the same texts and annotations."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.folder import Collection
from brat_assist.collection.importing import import_files
from brat_assist.reports.export import export
from brat_assist.standoff.gold import read_gold
from brat_validation import validate_with_brat
from harness import fetch_brat, write_file

WORDS = ["kinase", "binds", "Straße", "😀", "阿司匹林", "दिल्ली", "e\u0301", "a&b", "<i>", '"', "p53", "#", "O"]
VALUES = st.text(st.characters(exclude_categories=("Cc", "Cs", "Zl", "Zp")), max_size=8)


@pytest.fixture(autouse=True)
def age_files(monkeypatch):
    """Report every file as old, so that no import or export sleeps for the debounce time."""
    monkeypatch.setattr(FileSignature, "age", 3600.0)


@st.composite
def generate_document(draw):
    """Return a text and the content of an `.ann` file with every kind of annotation."""
    words = draw(st.lists(st.sampled_from(WORDS), min_size=3, max_size=12))
    text, offsets = draw(st.sampled_from(["", "\ufeff", "  "])), []
    for word in words:
        offsets.append((len(text), len(text) + len(word)))
        text += word + draw(st.sampled_from([" ", " ", "  ", "\n", "\r\n", "\t"]))
    lines = []

    def add_lines(prefix, draw_body, minimum=0):
        ids = []
        for _ in range(draw(st.integers(minimum, 3))):
            ids.append(f"{prefix}{len(lines) + 1}")
            lines.append(f"{ids[-1]}\t{draw_body()}")
        return ids

    def choose(values):
        return draw(st.sampled_from(values))

    def draw_span(types):
        fragments = sorted(draw(st.sets(st.sampled_from(offsets), min_size=1, max_size=3)))
        ranges = ";".join(f"{start} {end}" for start, end in fragments)
        return f"{choose(types)} {ranges}\t{' '.join(text[start:end] for start, end in fragments)}"

    spans = add_lines("T", lambda: draw_span(["Protein", "Drug", "Citation", "Mention"]), minimum=2)
    triggers = add_lines("T", lambda: draw_span(["Binding"]), minimum=1)
    event_triggers = triggers + draw(st.lists(st.sampled_from(triggers), max_size=2))
    events = [f"E{number}" for number, _ in enumerate(event_triggers, 1)]
    for event, trigger in zip(events, event_triggers, strict=True):
        targets = [target for target in spans + events if target != event]
        roles = choose([[], ["Theme"], ["Theme", "Theme2"], ["Cause", "Theme"]])
        lines.append(f"{event}\tBinding:{trigger} {' '.join(f'{role}:{choose(targets)}' for role in roles)}")
    nodes = spans + events

    def draw_pair():
        return draw(st.lists(st.sampled_from(nodes), min_size=2, max_size=2, unique=True))

    relations = add_lines("R", lambda: "{} Arg1:{} Arg2:{}".format(choose(["Part-of", "Inhibits"]), *draw_pair()))
    lines += ["*\tEquiv {} {}".format(*draw_pair()) for _ in range(draw(st.integers(0, 2)))]
    add_lines("A", lambda: choose(["Negation {}", "Speculation {} Low", "Speculation {} High"]).format(choose(nodes)))
    add_lines("N", lambda: f"Reference {choose(nodes)} MeSH:D{draw(st.integers(1, 9))}\t{draw(VALUES)}")
    add_lines("#", lambda: f"AnnotatorNotes {choose(nodes + relations)}\tnote{draw(VALUES)}")
    return text, "".join(f"{line}\n" for line in lines)


def read_documents(directory):
    """Return the annotations under `directory`, by their text."""
    gold = read_gold(directory)
    assert gold.exclusion_messages == []
    return {record.files.text: record.files.annotations for record in gold.records}


def export_and_import(root, format, directory):
    """Return the collection that results from importing the export of `root`."""
    with Collection(root) as collection:
        result = export(collection, format, directory / "export")
    assert result.exclusion_reasons == {}
    assert +result.losses == {}
    (directory / "imported").mkdir()
    with Collection(directory / "imported") as collection:
        assert import_files(collection, directory / "export", labels="gold").skipped == []
        assert import_files(collection, directory / "export", labels="gold").document_count == 0
    return directory / "imported"


@pytest.mark.parametrize("format", ["brat", "jsonl"])
@settings(max_examples=15)
@given(
    documents=st.lists(
        generate_document(), min_size=1, max_size=6, unique_by=lambda pair: "".join(pair[0].lstrip("\ufeff").split())
    )
)
def test_generated_documents_are_unchanged(format, documents):
    with tempfile.TemporaryDirectory() as name:
        root = write_file(Path(name) / "corpus" / "gold" / "assist.toml", "finished = true\n").parents[1]
        for index, (text, ann) in enumerate(documents):
            write_file(root / "gold" / f"{index}.txt", text)
            write_file(root / "gold" / f"{index}.ann", ann)
        expected = read_documents(root)
        assert len(expected) == len(documents)
        assert read_documents(export_and_import(root, format, Path(name))) == expected


@pytest.mark.parametrize("format", ["brat", "jsonl"])
@pytest.mark.parametrize("corpus", ["BioNLP-ST_2011", "CoNLL-ST_2006", "NCBI-disease", "TDT"])
def test_brats_examples_are_unchanged_and_valid(tmp_path, format, corpus):
    root = tmp_path / "corpus"
    shutil.copytree(fetch_brat() / "example-data" / "corpora" / corpus, root / "gold")
    write_file(root / "gold" / "assist.toml", "finished = true\n")
    for index, path in enumerate(sorted(root.rglob("*.ann"))):
        if index % 5 or not path.read_bytes():  # an empty file says nothing, and is not exported
            path.unlink()
            path.with_suffix(".txt").unlink()
    imported = export_and_import(root, format, tmp_path)
    assert read_documents(imported) == read_documents(root)
    assert validate_with_brat(imported) == []
    if format == "brat":
        assert validate_with_brat(tmp_path / "export") == []


@pytest.mark.parametrize("format", ["brat", "jsonl"])
def test_a_document_stays_complete_only_for_its_annotated_types(root, tmp_path, format):
    for type in ("Drug", "Gene"):
        write_file(root / type / "assist.toml", "finished = true\n")
        write_file(root / type / "a.txt", f"This is about one {type}.")
        write_file(root / type / "a.ann", f"T1\t{type} 0 4\tThis\n")
    gold = read_gold(export_and_import(root, format, tmp_path))
    assert sorted(sorted(document.custom_types) for document in gold.documents) == [["Drug"], ["Gene"]]
