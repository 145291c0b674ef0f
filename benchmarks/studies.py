"""Time sweep, TD(λ), search, score, kernels and plotting against a plain `analyze`."""

import sys

import gallery
import numpy as np
from timing import MDPSYM, main, process, row, saved, seconds

import mdpsym

SIDE = 316


def compared(label, ours, unit, target):
    row(label, f"{ours:.1f} s", f"{ours / unit:.1f}x")
    return ours <= target * unit


def sweep(folder):
    P, values = gallery.build("grid", SIDE**2), np.linspace(0.8, 0.99, 20).round(3).tolist()
    path = saved(P, folder)
    ours, _ = process(
        *MDPSYM, "sweep", path, "--over", "gamma", "--values", ",".join(map(str, values)), runs=1
    )
    yield compared("20-point γ sweep, 100,000 states", ours, process(*MDPSYM, "analyze", path)[0], 10)
    ours = seconds(lambda: mdpsym.sweep(P, over="gamma", values=values), 1)
    compared(
        "the same through Python, where analyze pays no start-up",
        ours,
        seconds(lambda: mdpsym.analyze(P)),
        np.inf,
    )
    greedy = ("--policy", "optimal", "--epsilon", 0.1)
    policies = {"uniform": (), "ε-greedy, --ties first": (*greedy, "--ties", "first"), "ε-greedy": greedy}
    for name, policy in policies.items():
        ours, unit = (
            process(*MDPSYM, command, "gym:Taxi-v4", *policy)[0] for command in ("sweep", "analyze")
        )
        # With no rule for ties, each aligned point tries every order of the actions.
        yield compared(f"default sweep of Taxi, {name}", ours, unit, np.inf if policy == greedy else 5)


def traces(folder):
    path = saved(gallery.build("grid", SIDE**2), folder)
    unit, memory = process(*MDPSYM, "analyze", path)
    for lambda_ in (0.1, 0.9):
        ours, more = process(*MDPSYM, "analyze", path, "--lambda", lambda_)
        yield compared(f"TD({lambda_}), 100,000 states, {more / memory:.1f}x the memory", ours, unit, 5)


def search(_folder):
    P = gallery.build("grid", 10_000)
    unit = seconds(lambda: mdpsym.analyze(P))
    for objective in ("rate", "margin", "cosine", "sparse", "rise"):
        ours = seconds(lambda objective=objective: mdpsym.search(P, objective=objective), 1)
        compared(f"search by {objective}, 10,000 states", ours, unit, np.inf)
    errors = np.random.default_rng(0).normal(size=(2000, 10_000))
    compared(
        "score 2,000 errors, 10,000 states", seconds(lambda: mdpsym.score(P, error=errors)), unit, np.inf
    )
    P = gallery.build("grid", SIDE**2)
    error, kept = np.ones(SIDE**2), mdpsym.prepare(P)
    anew, again = (seconds(lambda model=model: mdpsym.score(model, error=error)) for model in (P, kept))
    row("score one error, 100,000 states", f"{anew:.3f} s", f"{again:.4f} s once prepared")


def kernel(_folder):
    rng = np.random.default_rng(0)
    for states, width in ((100, 1000), (100, 10**6), (1600, 2000), (SIDE**2, 32)):
        P, Phi = gallery.build("grid", states), rng.normal(size=(states, width))
        ours = seconds(lambda P=P, Phi=Phi: mdpsym.analyze(P, features=Phi), 1)
        row(f"{states:,} states, {width:,} features", f"{ours:.2f} s")


def plot(folder):
    path, cells = folder / "map.npz", np.column_stack(np.divmod(np.arange(SIDE**2), SIDE))
    mdpsym.convert({"transitions": gallery.build("grid", SIDE**2), "grid": cells}, path)
    unit, _ = process(*MDPSYM, "analyze", path)
    drawing = process(*MDPSYM, "analyze", path, "--plot", folder / "map.png")[0] - unit
    importing, _ = process(sys.executable, "-c", "import matplotlib.figure")
    compared(
        f"what --plot adds at 100,000 states (Matplotlib imports in {importing:.1f} s)", drawing, unit, np.inf
    )
    yield drawing <= unit + 2 * importing


if __name__ == "__main__":
    main(__doc__, sweep, traces, search, kernel, plot)
