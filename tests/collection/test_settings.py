import datetime

import pytest

from brat_assist.standoff.files import InvalidFileError
from brat_assist.standoff.layers import Layer
from harness import write_file


def test_a_subdirectory_overrides_settings_key_by_key(root, collection):
    write_file(root / "assist.toml", 'coreference_up_to = 10\nretrain_at = "3:30"\n[types]\nCitation = "Ref"\n')
    write_file(root / "a" / "assist.toml", 'layers = ["coreference"]\n[types]\nMention = "Markable"\n')
    settings = collection.get_directory_config(root / "a" / "b").settings
    assert settings.layers == {Layer.COREFERENCE}
    assert settings.coreference_up_to == 10
    assert settings.retrain_at == datetime.time(3, 30)
    assert [settings.types.to_configured_name(type) for type in ("Citation", "Mention", "Done")] == [
        "Ref",
        "Markable",
        "Done",
    ]


def test_a_file_saved_on_windows_is_read(root, collection):
    write_file(root / "assist.toml", '\ufefflayers = ["Citations"]\r\n\r\nfinished = true\r\n')
    assert collection.settings.layers == {Layer.CITATIONS}
    assert collection.settings.finished


@pytest.mark.parametrize(
    ("content", "expected_terms"),
    [
        ("layer = []", ["'layer'", "layers, coreference_up_to"]),
        ('layers = ["cites"]', ["layers: 'cites'", "citations, patent-citations"]),
        ('layers = "citations"', ["layers: 'citations'", "list"]),
        ('layers = ["citation-chains"]', ["citation-chains", "patent-citations"]),
        ('finished = "yes"', ["finished: 'yes'", "true or false"]),
        ("blind_share = 10", ["blind_share: 10", "0 to 1"]),
        ("coreference_up_to = true", ["coreference_up_to: True"]),
        ('retrain_at = "25:00"', ["retrain_at: '25:00'"]),
        ('[types]\nCite = "X"', ["types: 'Cite'", "Citation, PatentCitation"]),
        ('[types]\nCitation = "A b"', ["types: 'A b'"]),
        ('[types]\nCitation = "Mention"', ["types:", "Mention"]),
        ("format = 2", ["format: 2", "upgrade"]),
        ("layers = [", ["TOML"]),
    ],
)
def test_an_error_names_file_key_and_choices(root, collection, content, expected_terms):
    write_file(root / "assist.toml", content)
    with pytest.raises(InvalidFileError) as caught:
        _ = collection.settings
    assert str(caught.value).startswith(str(root / "assist.toml"))
    for term in expected_terms:
        assert term in caught.value.cause
