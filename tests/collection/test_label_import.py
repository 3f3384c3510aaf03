"""Importing other tools' labels, as gold and as suggestions."""

import json

import pytest

from brat_assist.collection.annotate import annotate
from brat_assist.collection.documents import DocumentState
from brat_assist.collection.gold import GoldReader
from brat_assist.collection.importing import import_files
from brat_assist.reports.export import export
from brat_assist.standoff.gold import LabelOrigin
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.type_names import TypeNames
from brat_validation import validate_with_brat
from harness import read_ann_file, read_text_provenance, run_program, write_file
from samples import make_filler

TEXT = "Zinc salts calm a sore throat."
SPANS = [("Drug", "Zinc salts"), ("Symptom", "sore throat")]
RANGES = [(0, 10, "Drug"), (18, 29, "Symptom")]
LABEL_STUDIO_RESULTS = [
    *(
        {"id": type, "type": "labels", "value": {"start": start, "end": end, "text": TEXT[start:end], "labels": [type]}}
        for start, end, type in RANGES
    ),
    {"type": "relation", "from_id": "Symptom", "to_id": "Drug", "direction": "left", "labels": ["Treats"]},
]
PRODIGY_SPANS = [{"start": start, "end": end, "label": type} for start, end, type in RANGES]
TAGGED_WORDS = TEXT.replace(".", " .").split()


def format_columns(template, tags):
    return "".join(
        template.format(index=index, word=word, tag=tag) + "\n"
        for index, (word, tag) in enumerate(zip(TAGGED_WORDS, tags.split(), strict=True))
    )


# By format: its files, and whether they hold the relation Treats.
INPUTS = {
    "doccano": ({"a.jsonl": json.dumps({"id": 1, "text": TEXT, "label": RANGES})}, False),
    "doccano with relations": (
        {
            "a.jsonl": json.dumps(
                {
                    "text": TEXT,
                    "entities": [
                        {"id": start, "label": type, "start_offset": start, "end_offset": end}
                        for start, end, type in RANGES
                    ],
                    "relations": [{"id": 1, "from_id": 0, "to_id": 18, "type": "Treats"}],
                }
            )
        },
        True,
    ),
    "Label Studio": (
        {"a.json": json.dumps([{"id": 4, "data": {"text": TEXT}, "annotations": [{"result": LABEL_STUDIO_RESULTS}]}])},
        True,
    ),
    "Prodigy": (
        {
            "a.jsonl": json.dumps(
                {
                    "text": TEXT,
                    "spans": PRODIGY_SPANS,
                    "relations": [{"head_span": PRODIGY_SPANS[0], "child_span": PRODIGY_SPANS[1], "label": "Treats"}],
                    "answer": "accept",
                }
            )
        },
        True,
    ),
    "BIO": ({"a.conll": format_columns("{word}\t{tag}", "B-Drug I-Drug O O B-Symptom I-Symptom O")}, False),
    "BILOU": ({"a.txt": format_columns("{word} {tag}", "B-Drug L-Drug O O B-Symptom L-Symptom O")}, False),
    "BIO with a header and an index": (
        {
            "a.tsv": "id\tword\ttag\n"
            + format_columns("{index}\t{word}\t{tag}", "B-Drug I-Drug O O B-Symptom I-Symptom O")
        },
        False,
    ),
    "BIO with nested tags": (
        {"a.tsv": format_columns("{index}\t{word}\t{tag}\tO", "B-Drug I-Drug O O B-Symptom I-Symptom O")},
        False,
    ),
    "Label Studio's JSON-MIN": (
        {"a.json": json.dumps([{"text": TEXT, "ner": [result["value"] for result in LABEL_STUDIO_RESULTS[:2]]}])},
        False,
    ),
    "offsets as text": (
        {
            "a.jsonl": json.dumps(
                {"text": TEXT, "label": [[str(start), float(end), type] for start, end, type in RANGES]}
            )
        },
        False,
    ),
    "CoNLL-2003": (
        {
            "eng.train": "-DOCSTART- -X- -X- O\n\n"
            + format_columns("{word} NN I-NP {tag}", "I-Drug I-Drug O O I-Symptom I-Symptom O")
        },
        False,
    ),
    "CoNLL-2012": (
        {
            "a.conll": "#begin document (a); part 000\n"
            + format_columns("a 0 {index} {word} NN * - - - - {tag} -", "(Drug* *) * * (Symptom* *) *")
            + "\n#end document\n"
        },
        False,
    ),
    "PubTator": (
        {
            "a.txt": "7|t|Zinc salts calm a\n7|a|sore throat.\n"
            + "".join(f"7\t{start}\t{end}\t{TEXT[start:end]}\t{type}\n" for start, end, type in RANGES)
        },
        False,
    ),
    "BioNLP": (
        {
            "a.txt": TEXT,
            "a.a1": "T1\tDrug 0 10\tZinc salts\n",
            "a.a2": "T2\tSymptom 18 29\tsore throat\nR1\tTreats Arg1:T1 Arg2:T2\n",
        },
        True,
    ),
}


def write_input(directory, format, convert=str):
    for name, content in INPUTS[format][0].items():
        write_file(directory / name, content if name == "a.txt" and format == "BioNLP" else convert(content))
    return directory


def list_texts(root):
    return sorted((root / "imported").rglob("*.txt"))


def read_spans(path):
    text = path.read_bytes().decode()
    return [(span.type, span.extract_text(text)) for span in read_annotations(read_ann_file(path), TypeNames()).spans]


def import_records(collection, directory, records, labels):
    path = write_file(directory / "predictions.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    return import_files(collection, path, labels=labels)


@pytest.mark.parametrize("labels", ["gold", "suggestions"])
@pytest.mark.parametrize("format", INPUTS)
def test_every_format_imports_as_gold_and_as_suggestions(collection, root, tmp_path, format, labels):
    report = import_files(collection, write_input(tmp_path / "input", format), labels=labels)
    assert report.document_count == 1
    assert report.skipped == []
    list(annotate(collection))
    (path,) = list_texts(root)
    assert read_spans(path) == SPANS
    relations = read_annotations(read_ann_file(path), TypeNames()).relations
    assert [(relation.type, relation.source.type, relation.target.type) for relation in relations] == [
        ("Treats", "Drug", "Symptom")
    ] * INPUTS[format][1]
    assert len(GoldReader(collection).read_corpus().documents) == (labels == "gold")
    assert validate_with_brat(root) == []


@pytest.mark.parametrize("format", INPUTS)
def test_a_byte_order_mark_and_crlf_change_nothing(collection, root, tmp_path, format):
    directory = write_input(tmp_path / "input", format, lambda content: "\ufeff" + content.replace("\n", "\r\n"))
    assert import_files(collection, directory, labels="gold").skipped == []
    assert [read_spans(path) for path in list_texts(root)] == [SPANS]


@pytest.mark.parametrize("format", INPUTS)
def test_without_the_option_the_text_is_imported_and_the_labels_are_counted(collection, root, tmp_path, format):
    report = import_files(collection, write_input(tmp_path / "input", format))
    assert report.document_count == 1
    assert report.ignored_label_count == 2 + INPUTS[format][1]
    (path,) = list_texts(root)
    assert "".join(path.read_text().split()) == TEXT.replace(" ", "")


def test_gold_replaces_the_untouched_text_of_an_earlier_import(root, tmp_path):
    directory = write_input(tmp_path / "input", "doccano")
    assert "2 labels" in run_program("import", directory, "--collection", root).stdout
    run_program("annotate", "--collection", root)
    assert run_program("import", directory, "--collection", root, "--labels", "gold").returncode == 0
    assert [read_spans(path) for path in list_texts(root)] == [SPANS]
    assert json.loads(run_program("stats", "--collection", root, "--json").stdout)["documents"]["finished"] == 1


@pytest.mark.parametrize("start", [5, 7], ids=["code points", "UTF-16 units"])
def test_the_unit_of_offsets_is_inferred(collection, root, tmp_path, start):
    import_records(
        collection, tmp_path, [{"text": "😀 😀: aspirin works", "label": [[start, start + 7, "Drug"]]}], "gold"
    )
    assert [read_spans(path) for path in list_texts(root)] == [[("Drug", "aspirin")]]


def test_a_label_that_does_not_match_its_text_is_reported_and_skipped(collection, root, tmp_path):
    spans = [
        *PRODIGY_SPANS,
        {"start": 11, "end": 15, "label": "Verb", "text": "heal"},
        {"start": 25, "end": 99, "label": "Tail"},
    ]
    report = import_records(collection, tmp_path, [{"text": TEXT, "spans": spans}], "gold")
    verb_skip, tail_skip = report.skipped
    assert "Verb" in str(verb_skip)
    assert "Tail" in str(tail_skip)
    assert [read_spans(path) for path in list_texts(root)] == [SPANS]


def test_type_names_that_brat_cannot_store_stay_distinct(collection, root, tmp_path):
    names = ["CD4+", "CD4", "trace element", "Done", "药物", "要物"]
    for text, order in ((TEXT, names), (TEXT.upper(), names[::-1])):
        records = [{"text": f"{text} {index}", "label": [[0, 4, name]]} for index, name in enumerate(order)]
        import_records(collection, tmp_path, records, "gold")
    types = [read_spans(path)[0][0] for path in list_texts(root)]
    assert len(set(types)) == 6
    assert types[1:3] == ["CD4", "trace_element"]
    assert types[6:] == types[:6][::-1]
    assert validate_with_brat(root) == []


@pytest.mark.parametrize("labels", ["gold", "suggestions"])
def test_offsets_survive_splitting(collection, root, tmp_path, labels):
    text = "".join(f"{paragraph} Take drug{index}.\n\n" for index, paragraph in enumerate([make_filler(8)] * 12))
    expected = [("Drug", f"drug{index}") for index in range(12)]
    ranges = [[(start := text.index(f"{word}.")), start + len(word), type] for type, word in expected]
    import_records(collection, tmp_path, [{"text": text, "label": ranges}], labels)
    paths = list_texts(root)
    assert len(paths) > 1
    assert "".join(path.read_text() for path in paths) == text
    assert [span for path in paths for span in read_spans(path)] == expected


def test_suggestions_are_gold_only_once_finished_and_keep_their_origin(collection, root, tmp_path):
    import_records(collection, tmp_path, [{"text": TEXT, "spans": PRODIGY_SPANS}], "suggestions")
    (path,) = list_texts(root)
    (document,) = GoldReader(collection).documents
    assert document.state == DocumentState.SUGGESTED
    assert read_text_provenance(path).imported_from == "predictions.jsonl"
    assert export(collection, "jsonl", tmp_path / "before").sources == []
    with path.with_suffix(".ann").open("a") as file:
        file.write("T1\tDone 0 4\tZinc\n")
    (finished,) = GoldReader(collection).read_corpus().distinct_records
    assert finished.origin == LabelOrigin.ASSISTED
    assert finished.document.custom_types == {"Drug", "Symptom"}


def test_new_suggestions_replace_untouched_ones_and_never_an_edit(collection, root, tmp_path):
    import_records(collection, tmp_path, [{"text": TEXT, "spans": PRODIGY_SPANS[:1]}], "suggestions")
    import_records(collection, tmp_path, [{"text": TEXT, "spans": PRODIGY_SPANS}], "suggestions")
    (path,) = list_texts(root)
    assert read_spans(path) == SPANS
    with path.with_suffix(".ann").open("a") as file:
        file.write("T1\tVerb 11 15\tcalm\n")
    edited = read_ann_file(path)
    report = import_records(collection, tmp_path, [{"text": TEXT, "spans": PRODIGY_SPANS[1:]}], "suggestions")
    assert report.invalid_count == 1
    assert str(read_ann_file(path)) == str(edited)


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "spans": PRODIGY_SPANS, "answer": "reject"},
        {"data": {"text": TEXT}, "annotations": [], "predictions": [{"result": LABEL_STUDIO_RESULTS}]},
        {"text": TEXT},
        {"text": TEXT, "label": ["positive"]},
    ],
)
def test_labels_that_nobody_approved_are_refused_as_gold(collection, root, tmp_path, record):
    report = import_records(collection, tmp_path, [record], "gold")
    assert report.document_count == 0
    assert report.invalid_count > 0
    assert list_texts(root) == []


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", "id\ttext\tproject\n1\tZinc calms a cough.\tE-1042\n2\tIron works.\tE-1043\n", 2),
        ("a.txt", "Patients with blood group O\nwere compared with group O\n", 1),
    ],
)
def test_a_table_or_prose_is_not_detected_as_bio(collection, tmp_path, name, content, expected):
    report = import_files(collection, write_file(tmp_path / name, content))
    assert report.document_count == expected
    assert report.ignored_label_count == 0


def test_gold_extends_the_schema_and_suggestions_only_add_types(collection, root, tmp_path):
    entry = "Treats\tArg1:Drug, Arg2:Drug"
    conf = write_file(root / "annotation.conf", f"[entities]\nDrug\n[relations]\n{entry}\n[events]\n[attributes]\n")
    import_files(collection, write_input(tmp_path / "input", "Prodigy"), labels="suggestions")
    assert "Symptom" in conf.read_text()
    assert conf.read_text().count("Treats") == 1
    choice = {"id": "Drug", "from_name": "Sure", "type": "choices", "value": {"start": 0, "choices": ["Yes, very"]}}
    nested = {"id": "x", "type": "labels", "value": {"start": 0, "end": 4, "labels": ["Metal"]}}
    task = {"data": {"text": TEXT}, "annotations": [{"result": [*LABEL_STUDIO_RESULTS, choice, nested]}]}
    import_records(collection, tmp_path, [task], "gold")
    assert validate_with_brat(root) == []


def test_suggestions_find_a_part_of_a_source_after_a_move(collection, root, tmp_path):
    import_records(collection, tmp_path, [{"id": "P1", "abstract": TEXT, "claims": "1. A salt."}], None)
    (root / "imported" / "0001").rename(root / "imported" / "mine")
    path, _ = before = list_texts(root)
    import_records(collection, tmp_path, [{"text": path.read_text(), "spans": PRODIGY_SPANS}], "suggestions")
    assert list_texts(root) == before
    assert read_spans(path) == SPANS


def test_a_tab_that_brat_adds_to_a_normalization_is_not_an_edit(collection, root, tmp_path):
    write_file(tmp_path / "input" / "a.txt", TEXT)
    write_file(tmp_path / "input" / "a.ann", "T1\tDrug 0 4\tZinc\nN1\tReference T1 MeSH:D015032\tZinc metal\n")
    import_files(collection, tmp_path / "input", labels="suggestions")
    (path,) = list_texts(root)
    write_file(path.with_suffix(".ann"), str(read_ann_file(path)).replace("\tZinc metal", "\t\tZinc metal"))
    assert [document.state for document in GoldReader(collection).documents] == [DocumentState.SUGGESTED]


def test_imported_types_named_mention_and_done_stay_custom_types(collection, root, tmp_path):
    write_file(tmp_path / "input" / "a.txt", TEXT)
    write_file(tmp_path / "input" / "a.ann", "T1\tMention 0 4\tZinc\nT2\tDone 11 15\tcalm\nR1\tBy Arg1:T2 Arg2:T1\n")
    import_files(collection, tmp_path / "input", labels="gold")
    (finished,) = GoldReader(collection).read_corpus().distinct_records
    assert finished.document.layers == {"entities"}
    assert len(finished.document.custom_types) == 2
    assert [relation.target.type for relation in finished.files.annotations.relations] == ["Mention"]


def test_a_pubtator_mutation_keeps_its_id_whole(collection, root, tmp_path):
    rows = ["7|t|V600E in two tumours", "7|a|None.", "7\t0\t5\tV600E\tVariant\tp|SUB|V|600|E"]
    rows.append("7\t13\t20\ttumours\tDisease\tD009369|D008545")
    import_files(collection, write_file(tmp_path / "a.txt", "\n".join(rows)), labels="gold")
    references = [entry.reference for entry in read_annotations(read_ann_file(list_texts(root)[0])).normalizations]
    assert references == ["Variant:p|SUB|V|600|E", "MESH:D008545", "MESH:D009369"]


@pytest.mark.parametrize("format", ["brat", "jsonl", "bio"])
def test_exported_suggestions_are_refused_as_gold(collection, root, tmp_path, format):
    import_records(collection, tmp_path, [{"text": TEXT, "spans": PRODIGY_SPANS}], "suggestions")
    export(collection, format, tmp_path / "out", suggestions=True)
    report = import_files(collection, tmp_path / "out", labels="gold")
    assert report.document_count == 0
    assert report.invalid_count == 1
