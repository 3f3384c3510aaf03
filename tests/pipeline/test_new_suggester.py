"""Registering a suggester is all that watching, rounds, the dashboard and the commands need in order to use it."""

import json
import sys

import pytest
import requests

import harness
from brat_assist.pipeline.registry import register_suggester
from brat_assist.pipeline.spec import SuggesterSpec
from brat_assist.standoff.layers import Layer
from harness import PROJECT, Sidecar, list_span_texts, read_ann_file, run_program, wait_until, write_file
from patents import make_patent


def write_gold(path, number):
    text, citations = make_patent(number)
    spans = []
    for citation in citations:
        end = text.index(citation) + len(citation)
        spans += [("Citation", end - len(citation), end), ("Year", end - 4, end)]
    lines = (
        f"T{index}\t{type} {start} {end}\t{text[start:end]}\n" for index, (type, start, end) in enumerate(spans, 1)
    )
    write_file(path.with_suffix(".ann"), "".join(lines))
    write_file(path, text)


def get_years(number):
    return [citation[-4:] for citation in make_patent(number)[1]]


def test_a_suggester_that_requires_citations_is_trained_served_and_shown(root, monkeypatch):
    monkeypatch.setattr(harness, "PROGRAM", [sys.executable, str(PROJECT / "tests" / "toy_suggester.py")])
    write_file(root / "assist.toml", 'layers = ["citations", "years"]')
    write_file(root / "gold" / "assist.toml", "finished = true")
    for number in range(3):
        write_gold(root / "gold" / f"{number}.txt", number)
    early = write_file(root / "early.txt", make_patent(100)[0])
    with Sidecar(root) as sidecar:

        def get_status():
            return requests.get(f"{sidecar.url}/assist/api/rounds").json()["suggesters"][-1]

        wait_until(lambda: list_span_texts(early, "Citation") and "1 more document" in get_status()["needs"])
        assert get_status()["suggester"] == "years"
        assert get_status()["last_round"] is None
        assert list_span_texts(early, "Year") == []

        # The fourth document starts a quick round. Its model adds years to the citations that `early` already has.
        write_gold(root / "gold" / "3.txt", 3)
        assert wait_until(lambda: list_span_texts(early, "Year")) == get_years(100)
        assert list_span_texts(early, "Citation") == make_patent(100)[1]
        late = write_file(root / "late.txt", make_patent(101)[0])
        assert wait_until(lambda: list_span_texts(late, "Year")) == get_years(101)
        assert "citations, years" in str(read_ann_file(late))

        assert get_status()["model_round"] == 1
        assert get_status()["score"] == 1
        assert 'id="years"' in requests.get(f"{sidecar.url}/assist/rounds").text
        assert requests.get(f"{sidecar.url}/assist/rounds/1/years").ok
        response = requests.post(f"{sidecar.url}/assist/api/suggest", json={"text": make_patent(102)[0]})
        spans = response.json()["spans"]
        assert [span["text"] for span in spans if span["type"] == "Year"] == get_years(102)
    assert "\nYear\n" in (root / "annotation.conf").read_text()
    result = run_program("evaluate", root / "gold", "--models", root / ".assist/rounds/0001/models", "--json")
    assert json.loads(result.stdout)["spans"]["Year"]["f1"] == 1


@pytest.mark.parametrize(
    ("layer", "required_layer"), [(Layer("new"), Layer("unknown")), (Layer.CITATIONS, Layer.COREFERENCE)]
)
def test_an_unknown_requirement_or_a_layer_that_has_a_suggester_is_rejected(layer, required_layer):
    spec = SuggesterSpec("new", frozenset({layer}), "", "", required_layers=frozenset({required_layer}))
    with pytest.raises(ValueError, match=r"unknown|citations"):
        register_suggester(spec)
