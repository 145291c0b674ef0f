"""Time exploring against copying the environment, and sampling against a bare loop. Measure their memory."""

import copy
import sys
from dataclasses import replace

import gymnasium
import minigrid  # noqa: F401  It registers its environments.
import numpy as np
from timing import main, process, row, seconds

import mdpsym

STEPS = 100_000


def explore_by_copying(name):
    """The number of states, found the usual way: with a deep copy of the environment for every step."""

    def look(env):
        held = env.carrying.encode() if env.carrying else None
        return env.grid.encode().tobytes(), *map(int, env.agent_pos), env.agent_dir, held

    start = gymnasium.make(name).unwrapped
    start.reset(seed=0)
    seen, waiting = {look(start)}, [start]
    while waiting:
        env = waiting.pop()
        for action in range(env.action_space.n):
            after = copy.deepcopy(env)
            if not after.step(action)[2] and (key := look(after)) not in seen:
                seen.add(key)
                waiting.append(after)
    return len(seen)


def bare_loop(name):
    """Uniform steps with nothing kept. The actions are drawn beforehand, which is the fastest way."""
    env = gymnasium.make(name, disable_env_checker=True)
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=STEPS).tolist():
        _, _, done, truncated, _ = env.step(action)
        if done or truncated:
            env.reset()


def explore(_):
    row("environment", "states", "mdpsym", "copying", "speed-up (target 4x)")
    row(*["---"] * 5)
    for name in ("MiniGrid-DoorKey-6x6-v0", "MiniGrid-FourRooms-v0", "MiniGrid-Unlock-v0"):
        states = len(mdpsym.load(f"gym:{name}").states)
        ours = seconds(lambda name=name: mdpsym.load(f"gym:{name}"), runs=2)
        theirs = seconds(lambda name=name: explore_by_copying(name), runs=1)
        row(name, f"{states:,}", f"{ours:.2f} s", f"{theirs:.1f} s", f"{theirs / ours:.0f}x")
        yield theirs / ours >= 4


def sample(folder):
    row(
        "environment",
        "analyze, with its interval",
        "bare loop",
        "analyze of the saved model",
        "share of the budget",
    )
    row(*["---"] * 5)
    for name in ("FrozenLake-v1", "Blackjack-v1", "CartPole-v1", "MountainCar-v0"):
        # Without its steps, so that the budget includes no interval.
        model = replace(mdpsym.load(f"gym:{name}", rollout=STEPS), experience=None)
        mdpsym.convert(model, folder / "model.npz")
        alone = seconds(lambda: mdpsym.analyze(folder / "model.npz"), runs=2)
        ours = seconds(lambda name=name: mdpsym.analyze(f"gym:{name}", rollout=STEPS), runs=1)
        loop = seconds(lambda name=name: bare_loop(name), runs=1)
        budget = 2 * loop + alone
        row(name, f"{ours:.2f} s", f"{loop:.2f} s", f"{alone:.2f} s", f"{ours / budget:.0%}")
        yield ours <= budget


def values(_):
    row("environment", "policy", "collect(values=True), a logged step")
    row(*["---"] * 3)
    pump = lambda seen: 2 * int(seen[1] >= 0)  # noqa: E731
    for name, label, policy in [
        ("CartPole-v1", "uniform", None),
        ("MountainCar-v0", "uniform", None),
        ("MountainCar-v0", "push with the velocity", pump),
    ]:
        taken = seconds(lambda n=name, p=policy: mdpsym.collect(f"gym:{n}", p, 1000, values=True), runs=1)
        row(name, label, f"{taken:.2f} ms")


def memory(_):
    row("load", "states or steps", "peak memory")
    row(*["---"] * 3)
    for name, options in [
        ("MiniGrid-Empty-5x5-v0", {}),
        ("MiniGrid-DoorKey-8x8-v0", {}),
        ("CartPole-v1", {"rollout": 10_000}),
        ("CartPole-v1", {"rollout": 500_000}),
    ]:
        code = f"import mdpsym; mdpsym.load('gym:{name}', **{options})"
        size = options.get("rollout") or len(mdpsym.load(f"gym:{name}").states)
        row(name, f"{size:,}", f"{process(sys.executable, '-c', code, runs=1)[1] / 2**20:.0f} MiB")


if __name__ == "__main__":
    main(__doc__, explore, sample, values, memory)
