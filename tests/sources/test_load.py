"""Loading a model first changes no result."""

import numpy as np
import pytest
from simulators import Walk

import mdpsym

LOG = mdpsym.collect(Walk(7), steps=5000)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("gym:Taxi-v4", {"policy": "optimal", "gamma": 0.97}),
        ("gym:Taxi-v4", {"policy": "optimal", "gamma": 0.97, "ties": "first"}),
        ("gym:FrozenLake-v1", {"policy": lambda state: 1 + state % 2, "epsilon": 0.3, "time_limit": 12}),
        ("gym:MiniGrid-LavaGapS5-v0", {"policy": "optimal", "epsilon": 0.1}),
        ("gym:MountainCar-v0", {"policy": lambda seen: 2 * (seen[1] >= 0), "rollout": 3000}),
        (LOG, {"policy": np.ones(8, int)}),
        (LOG, {"policy": lambda _: [0.2, 0.8], "start": 2}),
    ],
)
def test_analyze_gives_the_same_after_load(source, options):
    direct = mdpsym.analyze(source, **options).alignment
    loaded = mdpsym.analyze(mdpsym.load(source, **options)).alignment
    assert (loaded.verdict, loaded.margin) == (direct.verdict, pytest.approx(direct.margin))
    assert loaded.margin_interval == pytest.approx(direct.margin_interval)


def test_convert_takes_a_seed_for_an_environment(run, tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        assert (
            run("convert", "gym:Blackjack-v1", f"{name}.json", "--rollout", 300, "--seed", seed).returncode
            == 0
        )
    a, b, c = ((tmp_path / f"{name}.json").read_text() for name in "abc")
    assert a == b != c and mdpsym.load(tmp_path / "a.json").observations.shape[1] == 3
