"""Atomic file writes."""

import pytest

from brat_assist.atomic import write_atomically


@pytest.mark.parametrize("under_lock", [True, False])
def test_a_file_with_the_longest_name_can_be_written(tmp_path, under_lock):
    path = tmp_path / ("n" * 255)
    with write_atomically(path, under_lock=under_lock) as temporary_path:
        temporary_path.write_text("whole")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "whole"
