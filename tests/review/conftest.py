import re

import pytest

from firefox import FirefoxPage, start_firefox
from reviewing import Reviewer, write_suggested


@pytest.fixture(scope="session")
def firefox_page(tmp_path_factory):
    with start_firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield FirefoxPage(browser)


@pytest.fixture
def browser():
    """Chromium, unless a test is marked to run `in_both_browsers`."""
    return "chromium"


@pytest.fixture
def page(browser, request):
    if browser == "chromium":
        yield request.getfixturevalue("new_page")()
        return
    window = request.getfixturevalue("firefox_page")
    yield window
    window.evaluate("() => null")  # Log entries are received only while a command waits for its reply.
    errors = list(window.errors)
    window.reset()
    assert errors == []


@pytest.fixture
def review(shared_sidecar, page, request):
    """A function that writes a document in the test's own directory and opens it as ana. See `write_suggested`."""

    def open_document(marked, name="a", **options):
        path = write_suggested(
            shared_sidecar.root / re.sub(r"\W", "_", request.node.name) / f"{name}.txt", marked, **options
        )
        reviewer = Reviewer(page, shared_sidecar)
        reviewer.open(path)
        return reviewer

    return open_document
