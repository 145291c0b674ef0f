"""How often a log's 95% interval holds the true margin, how often it decides, and what it costs.

LOGS sets how many logs are drawn from each chain.
"""

import os
from collections import Counter
from functools import partial

import gymnasium
import numpy as np
from timing import main, row, seconds

import mdpsym
from mdpsym.analysis.interval import with_interval
from mdpsym.loading import analysis_of
from mdpsym.model.log import Log

GAMMA = 0.99


def walk(side):
    """A random walk on a grid with walls. It is reversible."""
    P, (r, c) = np.zeros((side**2, side**2)), np.divmod(np.arange(side**2), side)
    for i, j in ((r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)):
        P[r * side + c, np.clip(i, 0, side - 1) * side + np.clip(j, 0, side - 1)] += 0.25
    return P, np.eye(side**2)[0]


def corridor(size, forward):
    """A step forward from the last state ends the episode."""
    P = forward * np.eye(size, k=1) + (1 - forward) * np.eye(size, k=-1)
    P[0, 0] = 1 - forward
    return P, np.eye(size)[0]


def toy_text(name):
    """The uniform policy, from the environment's own table."""
    env = gymnasium.make(name).unwrapped
    P = np.zeros((len(env.P), len(env.P)))
    for state, actions in env.P.items():
        for chance, after, _, done in (outcome for outcomes in actions.values() for outcome in outcomes):
            P[state, after] += chance * (not done) / len(actions)
    return P, env.initial_state_distrib


def blackjack():
    """The uniform policy. A state is a hand and the dealer's card, which never changes."""
    cards = np.minimum(np.arange(1, 14), 10)
    hands = [(total, False) for total in range(4, 22)] + [(total, True) for total in range(12, 22)]

    def hit(total, ace, card):
        total, ace = (total + 11, True) if card == 1 and total <= 10 else (total + card, ace)
        return (total - 10, False) if ace and total > 21 else (total, ace)

    P, start = np.zeros((len(hands), len(hands))), np.zeros(len(hands))
    for card in cards:
        for other in cards:
            start[hands.index(hit(*hit(0, False, card), other))] += 1 / 13**2
        for hand in hands:
            if hit(*hand, card) in hands:
                P[hands.index(hand), hands.index(hit(*hand, card))] += 1 / 26
    return np.kron(np.eye(10), P), np.kron(np.bincount(cards)[1:] / 13, start)


def true_margin(P, start, limit):
    if limit is None and np.allclose(P.sum(axis=1), 1):
        return 1.0
    visits, place = np.zeros(len(P)), start
    for _ in range(limit or 5000):
        visits, place = visits + place, place @ P
    A = (visits[:, None] * (np.eye(len(P)) - GAMMA * P))[np.ix_(visits > 0, visits > 0)]
    C = np.linalg.solve(A + A.T, A.T - A)
    return 1 + np.linalg.eigvalsh(C + C.T)[0] / 2


def log_of(P, start, limit, steps, rng):
    """One run, restarted after each ending and at the time limit."""
    cumulative, starts = P.cumsum(axis=1), iter(rng.choice(len(P), steps + 1, p=start).tolist())
    state, age, rows = next(starts), 0, []
    for draw in rng.random(steps):
        after, age = int(cumulative[state].searchsorted(draw)), age + 1
        done = after == len(P)
        rows.append((state, after, done, age == limit and not done))
        state, age = (next(starts), 0) if done or age == limit else (after, age)
    obs, after, done, cut = map(np.array, zip(*rows, strict=True))
    return Log(obs, after, done=done, truncated=cut, time_limit=limit)


# The chain, its time limit, and the steps of a log.
CASES = {
    "5 x 5 walk": (walk(5), None, 20_000),
    "10 x 10 walk": (walk(10), None, 10_000),
    "12 x 12 walk, thin": (walk(12), None, 3000),
    "corridor of 12, forward 0.6": (corridor(12, 0.6), None, 1500),
    "corridor of 12, forward 0.9": (corridor(12, 0.9), None, 20_000),
    "corridor of 5, forward 0.99": (corridor(5, 0.99), None, 100),
    "corridor of 5, forward 0.97": (corridor(5, 0.97), None, 5000),
    "FrozenLake 4 x 4": (toy_text("FrozenLake-v1"), 100, 10_000),
    "FrozenLake 8 x 8": (toy_text("FrozenLake8x8-v1"), 200, 20_000),
    "Taxi": (toy_text("Taxi-v4"), 200, 100_000),
    "Blackjack": (blackjack(), None, 100_000),
}


def coverage(folder):
    logs = int(os.environ.get("LOGS", 20))
    row("chain", "steps", "true margin", "covered", "median interval", "right", "wrong")
    for name, ((P, start), limit, steps) in CASES.items():
        truth, intervals, verdicts = true_margin(P, start, limit), [], Counter()
        for seed in range(logs):
            log = log_of(P, start, limit, steps, np.random.default_rng(seed))
            found = analysis_of(log, {"gamma": GAMMA, "seed": seed}).assessment.alignment
            intervals.append(found.margin_interval or (-np.inf, 1))
            verdicts[found.verdict] += 1
        covered = sum(low <= truth <= high for low, high in intervals)
        right, wrong = (verdicts[verdict] for verdict in ("aligned", "can-rise")[:: 1 if truth > 0 else -1])
        median = "{:.2f} to {:.2f}".format(*np.median(intervals, axis=0))
        row(name, f"{steps:,}", f"{truth:.2f}", f"{covered} of {logs}", median, right, wrong)
        yield covered >= 0.85 * logs


def cost(folder):
    """The interval's share of `analyze`, on a log of 100,000 steps."""
    row("chain", "states", "the model, s", "the interval, s", "`analyze` of the true chain, s")
    for name, (P, start) in {
        "Blackjack": blackjack(),
        "22 x 22 walk": walk(22),
        "44 x 44 walk": walk(44),
    }.items():
        log = log_of(P, start, None, 100_000, np.random.default_rng(0))
        analysis = analysis_of(log, {})
        times = (
            partial(analysis_of, log, {}),
            partial(with_interval, analysis, analysis.by_margin()),
            partial(mdpsym.analyze, P, substochastic=True, start=start),
        )
        row(name, f"{len(analysis.chain):,}", *(f"{seconds(work):.2f}" for work in times))


if __name__ == "__main__":
    main(__doc__, coverage, cost)
