import pytest

from brat_assist.csv_header import find_header


@pytest.mark.parametrize("assume_table", [True, False])
def test_empty_input_has_no_header(assume_table):
    assert find_header("", lambda name: name == "text", assume_table=assume_table) is None
