import pytest

from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.reading import read_file
from harness import write_file


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    """Return a function that writes `content` to a file and returns the items that `read_file` yields."""
    directory = tmp_path_factory.mktemp("reading")
    return lambda content, name="file", **options: list(
        read_file(write_file(directory / name, content), ReadOptions(**options))
    )
