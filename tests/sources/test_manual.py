"""The examples in docs/simulators.md run."""

import shlex

import pytest
from test_docs import blocks

PAGE = "docs/simulators.md"


@pytest.mark.parametrize("example", blocks(PAGE, "python"), ids=["explored", "agent", "network"])
def test_a_python_example_runs(example):
    if "stable_baselines3" in example:
        pytest.importorskip("stable_baselines3")
    exec(example, {})


def test_the_commands_run(run, tmp_path):
    (commands,) = blocks(PAGE, "sh")
    outputs = [run(*shlex.split(line)[1:]).stdout for line in commands.splitlines()]
    assert "explored" in outputs[0].lower() and "sampled" in outputs[1].lower()
    assert (tmp_path / "rooms.npz").exists()
