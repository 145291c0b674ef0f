"""Time the built-in network against a PyTorch loop, and its hunt against that. `loop` needs PyTorch."""

import json
import sys
from pathlib import Path

from timing import MDPSYM, main, process, row

NETWORKS = "simulate sample:four-rooms --learner network --alpha 0.001 --steps 2000 --runs 32 --json"
HUNT = "hunt --states 12 --learner network --steps 2000"


def loop(_folder):
    """32 seeds on Four Rooms, as whole commands. The loop runs TD alone, and mdpsym descent on E too."""
    ours, _ = process(*MDPSYM, *NETWORKS.split())
    theirs, _ = process(sys.executable, Path(__file__).with_name("plain_torch.py"), runs=1)
    row("32 networks", "mdpsym", "PyTorch loop", "speed-up", "target")
    row(*["---"] * 5)
    row("Four Rooms, 2,000 steps of Adam", f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}x", "5x")
    yield theirs / ours >= 5


def hunt(folder):
    unit, _ = process(*MDPSYM, *NETWORKS.split(), runs=1)
    row("hunt on 12 states", "time", "over the 32 networks' (target: 30)", "TD's rise", "descent's")
    row(*["---"] * 5)
    for optimizer in ("sgd", "adam"):
        path = folder / "hunt.json"
        taken, _ = process(*MDPSYM, *HUNT.split(), "--optimizer", optimizer, "--output", path, runs=1)
        found = json.loads(path.read_text("utf-8"))
        rises = (f"{found[key]:.1f}x" for key in ("median_rise", "median_descent_rise"))
        row(optimizer, f"{taken:.1f} s", f"{taken / unit:.1f}", *rises)
        yield taken <= 30 * unit


if __name__ == "__main__":
    main(__doc__, loop, hunt)
