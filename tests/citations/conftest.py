import re
from collections.abc import Callable

import pytest

from brat_assist.citations.reranking import training
from brat_assist.citations.suggester import CitationSuggester
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import CITATION, PATENT_CITATION


@pytest.fixture(scope="session")
def pretrained() -> CitationSuggester:
    return CitationSuggester.load(PRETRAINED_MODELS / "citations", Resources())


@pytest.fixture
def single_network(monkeypatch):
    """Train one reranker network and not an ensemble, which would take most of the training time."""
    monkeypatch.setattr(training, "_NETWORK_COUNT", 1)


@pytest.fixture(scope="session")
def parse_marked() -> Callable[[str], tuple[str, list[Span]]]:
    """Return a function that parses a text in which ⟦ ⟧ marks a Citation and ⟪ ⟫ a PatentCitation."""

    def parse(marked: str) -> tuple[str, list[Span]]:
        spans = []
        for index, match in enumerate(re.finditer("⟦[^⟧]*⟧|⟪[^⟫]*⟫", marked)):
            type = CITATION if match[0][0] == "⟦" else PATENT_CITATION
            spans.append(Span(match.start() - 2 * index, match.end() - 2 * index - 2, type))
        return re.sub("[⟦⟧⟪⟫]", "", marked), spans

    return parse
