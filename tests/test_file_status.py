import errno
import re
from pathlib import Path

import pytest

import brat_assist
from brat_assist.file_status import exists, is_dir, is_file


@pytest.mark.parametrize("name", [".", "a.ann", "gone.ann", "a.ann/inside", "loop", "dangling", "nul\0"])
def test_results_agree_with_pathlib_for_reachable_paths(tmp_path, name):
    (tmp_path / "a.ann").touch()
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("gone.ann")
    path = tmp_path / name
    assert (exists(path), is_file(path), is_dir(path)) == (path.exists(), path.is_file(), path.is_dir())


@pytest.mark.parametrize("check", [exists, is_file, is_dir])
def test_an_unreachable_file_raises_an_error(tmp_path, monkeypatch, check):
    """Its path is too long, which is an error even for the root user."""
    directory_name = "f" * 250
    monkeypatch.chdir(tmp_path)
    for _ in range(20):
        Path(directory_name).mkdir()
        monkeypatch.chdir(directory_name)
    Path("a.ann").touch()
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ENAMETOOLONG):
        check(tmp_path.joinpath(*[directory_name] * 20, "a.ann"))


def test_the_source_does_not_use_pathlibs_existence_checks():
    pattern = re.compile(r"(?<!entry)\.(exists|is_file|is_dir)\b")  # entries of an archive are not paths
    source = Path(brat_assist.__file__).parent
    assert [path.name for path in source.rglob("*.py") if pattern.search(path.read_text())] == ["file_status.py"]
