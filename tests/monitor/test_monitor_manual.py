"""The programs in the monitor's manual run, and see what it says that they see."""

import pytest
from test_docs import blocks

WITH_TORCH, WITH_JAX, WITH_NO_TABLE = blocks("docs/monitor.md", "python")


@pytest.mark.parametrize(
    ("framework", "program"), [("torch", WITH_TORCH), ("optax", WITH_JAX)], ids=["torch", "jax"]
)
def test_a_network_on_four_rooms_learns_while_E_rises(framework, program, tmp_path, monkeypatch, capsys):
    pytest.importorskip(framework)
    monkeypatch.chdir(tmp_path)
    exec(program, names := {})
    rows = names["monitor"].rows
    assert len(rows) == 3000 and rows[-1].value_error < rows[0].value_error / 10
    assert capsys.readouterr().out.startswith("E rose")


def test_cart_pole_needs_no_table():
    """Every step pays 1, so at v = 0 each δ is 1, and E is half the mean value."""
    exec(WITH_NO_TABLE, names := {})
    assert pytest.approx(names["log"]["value"].mean() / 2) == names["row"].E
