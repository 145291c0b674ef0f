"""Time the monitor and `score` against their bare arithmetic. Exits 1 if a target is missed."""

import tracemalloc

import numpy as np
import scipy.sparse as sp
from timing import main, row, seconds

import mdpsym

GAMMA = 0.99


def ring(states):
    """A walk round a ring that drifts one way. Its μ is even."""
    steps = {1: 0.7, 1 - states: 0.7, -1: 0.3, states - 1: 0.3}
    return sp.diags_array(list(steps.values()), offsets=list(steps), shape=(states, states), format="csr")


def by_hand(P, mu, V, v, before):
    """E, the two errors and the three parts, as one would write them inside a training loop."""
    e = v - V
    step, residual = e - before, e - GAMMA * (P @ e)
    Ae, A_step = mu * residual, mu * (step - GAMMA * (P @ step))
    td_part = step @ (Ae - A_step)
    return e @ Ae / 2, mu @ e**2, Ae @ residual, td_part, (before @ A_step - td_part) / 2, step @ A_step / 2


def model(_):
    row("states", "`record`", "by hand", "`record` with 32 features")
    for states, most in ((100, 5), (100_000, 2)):
        P, rng = ring(states), np.random.default_rng(0)
        monitor, (v, V, before) = mdpsym.Monitor(P, gamma=GAMMA), rng.random((3, states))
        mu, features = np.full(states, 1 / states), rng.random((states, 32))
        works = [(monitor.record, v), (by_hand, P, mu, V, v, before), (monitor.record, v, features)]
        ours, bare, judged = (seconds(lambda work=work: work[0](*work[1:]), 20) for work in works)
        row(f"{states:,}", *(f"{1e3 * taken:.3g} ms" for taken in (ours, bare, judged)))
        yield ours <= most * bare


def log(_):
    steps, rng = 100_000, np.random.default_rng(0)
    path, (reward, value) = rng.normal(size=(steps + 1, 4)), rng.normal(size=(2, steps))
    done = rng.random(steps) < 0.01
    transitions = {"obs": path[:-1], "next_obs": path[1:], "reward": reward, "done": done, "value": value}
    setup = seconds(lambda: mdpsym.Monitor(transitions, gamma=GAMMA))
    monitor = mdpsym.Monitor(transitions, gamma=GAMMA)
    v = rng.normal(size=len(monitor.observations))
    each = seconds(lambda: monitor.record(v), 20)
    print(f"{steps:,} transitions: {setup:.2f} s to set up, and {1e3 * each:.2g} ms a record")


def memory(_):
    monitor, v = mdpsym.Monitor(ring(100_000), gamma=GAMMA), np.ones(100_000)
    tracemalloc.start()
    monitor.record(v)
    before = tracemalloc.get_traced_memory()[0]
    for _ in range(1000):
        monitor.record(v)
    each = (tracemalloc.get_traced_memory()[0] - before) / 1000
    tracemalloc.stop()
    print(f"a record of 100,000 states keeps {each:,.0f} bytes")
    yield each < 1000


def checkpoints(_):
    P, estimates = ring(10_000), np.random.default_rng(0).random((2000, 10_000))
    taken = seconds(lambda: mdpsym.score(P, gamma=GAMMA, estimate=estimates))
    print(f"`score` of 2,000 checkpoints of 10,000 states: {taken:.2f} s")


if __name__ == "__main__":
    main(__doc__, model, log, memory, checkpoints)
