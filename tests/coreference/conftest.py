from dataclasses import replace

import pytest

from brat_assist.coreference.suggester import CoreferenceSuggester
from brat_assist.pipeline.registry import COREFERENCE_SPEC
from brat_assist.resources import Resources
from brat_assist.shipped import PRETRAINED_MODELS


@pytest.fixture(scope="session")
def pretrained():
    loaded = CoreferenceSuggester.load(PRETRAINED_MODELS / "coreference", Resources())
    assert loaded.notices == ()
    return loaded


@pytest.fixture(scope="session")
def plain(pretrained):
    """The pretrained suggester without the encoder."""
    return replace(pretrained, encoder=None)


@pytest.fixture(scope="session", params=["pretrained", "plain"])
def suggester(request):
    """The pretrained suggester, with and without the encoder."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def suggest_chains():
    """A function that returns the mention texts of each chain that a suggester finds in a text."""

    def suggest(suggester, text):
        suggestions = suggester.suggest(text, COREFERENCE_SPEC.layers)
        return [[text[span.start : span.end] for span in chain.spans] for chain in suggestions.chains]

    return suggest
