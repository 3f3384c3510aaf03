from soak import run_soak


def test_a_short_soak_loses_no_edit_and_restores_no_rejected_span(root):
    result = run_soak(root, edits=800, seconds=240, seed=1, kill_every=150)
    assert result.errors == []
    assert result.edits >= 800
    assert result.kills >= 3
