import os
import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from brat_assist.collection.disk.signature import FileSignature
from brat_assist.collection.folder import Collection
from brat_assist.learning.retraining import retrain
from brat_assist.locks import hold_lock
from harness import CITATIONS_ONLY, PASSWORD, Sidecar, fetch_brat, write_file
from page_pool import PagePool
from recipes import write_recipe

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SLOWEST_FIRST = ["learning", "review", "collection", "web", "tests", "cli", "formats"]


def pytest_collection_modifyitems(items):
    """Run the slowest directories first, so that no xdist worker starts a slow file when the others are done."""
    items.sort(key=lambda item: [item.path.parent.name != name for name in SLOWEST_FIRST])


@pytest.fixture(scope="session", autouse=True)
def isolated_state_directory(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def root(tmp_path):
    """An empty collection. Coreference is off, because loading its encoder is slow."""
    return write_file(tmp_path / "data" / "corpus" / "assist.toml", CITATIONS_ONLY).parent


@pytest.fixture
def collection(root, monkeypatch):
    """The collection at `root`. Every file appears to be an hour old, so that none is debounced."""
    monkeypatch.setattr(FileSignature, "age", 3600.0)
    with Collection(root) as collection:
        yield collection


@pytest.fixture(scope="module")
def shared_sidecar(tmp_path_factory):
    """A sidecar with its own brat, shared by a module's tests. Its users are ana and ben."""
    root = write_file(tmp_path_factory.mktemp("sidecar") / "corpus" / "assist.toml", CITATIONS_ONLY).parent
    with Collection(root) as collection:
        for name in ("ana", "ben"):
            collection.accounts().set(name, PASSWORD)
    with Sidecar(root, "--brat", fetch_brat()) as sidecar:
        yield sidecar


@pytest.fixture(scope="session")
def entity_collection_root(tmp_path_factory):
    """A collection after one round on three recipes. It is built once for all xdist workers: copy it to change it."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent
    root = base_directory / "entity-round" / "corpus"
    with hold_lock(base_directory / "entity-round.lock", wait=True):
        if not root.exists():
            write_file(root / "assist.toml", 'layers = ["entities"]\n')
            write_file(root / "gold" / "assist.toml", "finished = true")
            for number in range(3):
                write_recipe(root / "gold" / f"{number}.txt", number, done=False)
            with Collection(root) as collection:
                retrain(collection)
    return root


@pytest.fixture(scope="session")
def chromium():
    """The system's Chromium if there is one, otherwise the one that `playwright install chromium` fetched."""
    executable = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="session")
def session_page_pool(chromium):
    return PagePool(chromium)


@pytest.fixture(scope="module")
def page_pool(session_page_pool):
    """Clears the HTTP caches after each module, since a later sidecar may serve another brat on the same port."""
    yield session_page_pool
    session_page_pool.clear_http_caches()


@pytest.fixture
def new_page(page_pool):
    """A factory of pages with separate cookies and storage. A script error on any of them fails the test."""
    pages, errors = [], []

    def acquire_page():
        page = page_pool.acquire_page()
        page.errors = errors
        pages.append(page)
        return page

    yield acquire_page
    for page in reversed(pages):
        page.errors = []  # Leaving the page aborts its pending requests, which brat logs as errors.
        page_pool.release_page(page)
    assert errors == []
