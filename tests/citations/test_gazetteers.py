import pytest

from brat_assist.citations.suggester import CitationSuggester
from brat_assist.citations.text.gazetteer_files import read_gazetteers
from brat_assist.citations.text.gazetteers import GAZETTEERS, Gazetteers
from brat_assist.citations.text.lexicon import build_lexicon
from brat_assist.citations.text.tokens import tokenize_phrases
from brat_assist.citations.training.mining import mine_entries
from brat_assist.errors import AssistError
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.resources import Resources
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.gold import GoldDocument

JOURNALS = ["Kelp Letters", "Études Marines"]


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("in Kelp Res. Lett. 12", "0122200"),
        ("in KELP RES LETT 12", "01220"),
        ("in Kelp Res. 12", "00000"),
        ("Tide and tide", "100"),
    ],
)
def test_marks_the_beginning_and_the_inside_of_an_entry(text, marks):
    tokens = tokenize_phrases([text])
    rows = Gazetteers({"journals": ["Kelp Res. Lett.", "Tide", "..."]}).mark_entries(tokens)[:, ~tokens.gaps]
    assert "".join(map(str, rows[GAZETTEERS.index("journals")])) == marks
    assert not rows[GAZETTEERS.index("authors")].any()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("journals.txt", "# custom\nKelp Letters\n\n  Études  Marines ".encode()),
        ("Journal list.TXT", "Kelp Letters\r\nÉtudes Marines\r\n".encode("utf-8-sig")),
        ("journals.txt", "Kelp Letters\r\nÉtudes Marines\r\n".encode("utf-16")),
        ("journals.txt", "Kelp Let\u00adters\nE\u0301tudes Marines".encode()),
        ("journals.txt", "Kelp Letters\rÉtudes Marines".encode("cp1252")),
        ("journals.csv", "Kelp Letters,12\nÉtudes Marines,7\n".encode()),
        ("journals.csv", 'Rank,Journal Title,Country\n1,"Kelp Letters",Norway\n2,Études Marines,France'.encode()),
        ("journals.csv", "sep=;\nOur list;\n;\nname;publisher\nKelp Letters;Fjord, Inc.\nÉtudes Marines;\n".encode()),
        ("journals.csv", "Journals\nname,publisher\nKelp Letters,Fjord\nÉtudes Marines,Mer\n".encode()),
        ("journals-2.tsv", "full_name\tISSN\nKelp Letters\t1234-567X\nÉtudes Marines\n".encode()),
    ],
)
def test_reads_common_encodings_and_table_layouts(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "README.txt").write_text("Our lists")
    assert read_gazetteers(tmp_path) == {"authors": [], "journals": JOURNALS, "conferences": []}


@pytest.mark.parametrize("spelling", ["Lind", "Lind, Ada", "Ada Lind", "Lind AB", "A. B. Lind", "Lind A.-B."])
@pytest.mark.parametrize("file", ["authors.txt", "authors.csv"])
def test_an_author_is_known_by_surname(tmp_path, file, spelling):
    (tmp_path / file).write_text(f"Author\n{spelling}\n")
    assert "Lind" in read_gazetteers(tmp_path)["authors"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("venues.txt", b"Kelp Letters", "authors, journals, conferences"),
        ("journals.xlsx", b"PK", ".txt, .csv, .tsv"),
        ("journals.txt", bytes(range(256)) * 4, "not text"),
        ("journals.csv", b'name,rank\n"Kelp Letters,1\n', "CSV"),
        ("journals.txt", b"Kelp Letters; " * 40, "300"),
    ],
)
def test_the_error_for_an_invalid_file_names_it_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AssistError, match=f"{name}: .*{cause}"):
        read_gazetteers(tmp_path)


@pytest.mark.parametrize("name", ["中国科学", "计算机学报", "Журнал физики", "Études"])
def test_valid_utf8_is_read_as_written(tmp_path, name):
    (tmp_path / "journals.txt").write_text(f"{name}\n", "utf-8")
    assert read_gazetteers(tmp_path)["journals"] == [name]


def test_the_error_for_a_missing_directory_names_it(tmp_path):
    with pytest.raises(AssistError, match="absent"):
        read_gazetteers(tmp_path / "absent")


def test_a_list_has_an_effect_without_retraining(pretrained, tmp_path):
    (tmp_path / "journals.txt").write_text("Harbour Tides\n")
    with_gazetteer = CitationSuggester(pretrained.model, Resources(gazetteers=tmp_path))
    text = "The tank was stirred, Harbour Tides 1994, 12, and then drained."

    def compute_probability(suggester):
        suggestions = suggester.suggest(text, CITATION_SPEC.layers).spans
        return sum(
            suggestion.probability for suggestion in suggestions if text[suggestion.span.start :].startswith("Harbour")
        )

    assert compute_probability(with_gazetteer) > compute_probability(pretrained) + 0.05


def test_a_lexicon_is_rebuilt_only_if_its_lists_change():
    lexicon = build_lexicon(["pump"], {"journals": ["Tide"]})
    assert build_lexicon(["pump"], {"journals": ["Tide"]}) is lexicon
    assert build_lexicon(["pump"], {"authors": ["Tide"]}) is not lexicon
    assert build_lexicon(["valve"], {"journals": ["Tide"]}) is not lexicon


def test_an_entry_is_mined_only_from_two_documents(parse_marked):
    texts = ["⟦Okafor et al., Kelp Lett. 1:2 (1990)⟧", "⟦Okafor et al., Kelp Lett. 3:4⟧ ⟦Lind et al., Tide 5:6⟧" * 2]
    documents = [
        GoldDocument("", text, DocumentAnnotations(tuple(spans)), frozenset())
        for text, spans in map(parse_marked, texts)
    ]
    assert mine_entries(documents) == {"authors": ["Okafor"], "journals": ["Kelp Lett"], "conferences": []}
