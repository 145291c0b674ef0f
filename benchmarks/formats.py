"""Time each reader at two sizes a factor of ten apart, and the big tables against bare parsers.

    python benchmarks/formats.py [growth] [tables] [arrays] [features]

Exits 1 if a target is missed.
"""

import csv
import json

import numpy as np
import openpyxl
import scipy.io
import scipy.sparse as sp
from timing import main, seconds

from mdpsym.formats import read_features, read_model
from mdpsym.model import Names

# Ten times the input may take this many times as long: linear, with room for caches and a noisy machine.
LINEAR = 20


def load_seconds(path, runs=3):
    return seconds(lambda: read_model(path, {}), runs)


def transitions(count):
    """(state, action, next, probability, reward): two actions a state, each with two outcomes."""
    rng = np.random.default_rng(0)
    states = count // 4
    state = np.repeat(np.arange(states), 4)
    chance = np.repeat(rng.uniform(0.1, 0.9, count // 2).round(6), 2)
    chance[1::2] = (1 - chance[1::2]).round(6)
    target = (state + np.tile([1, 2], count // 2) * rng.integers(1, 50, count // 2).repeat(2)) % states
    columns = state, np.arange(count) // 2 % 2, target, chance, rng.normal(size=count).round(3)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def lines(header, template, count):
    return header.format(states=count // 4, pairs=count // 2, count=count) + "".join(
        template.format(*row) + "\n" for row in transitions(count)
    )


def log(count):
    """Episodes of a hundred steps, on a ring of 10,000 states."""
    rng = np.random.default_rng(0)
    action = rng.integers(0, 4, count)
    walk = np.cumsum(action + rng.integers(-2, 2, count)) % 10_000
    steps = zip(
        np.roll(walk, 1).tolist(), action.tolist(), walk.tolist(), rng.normal(size=count), strict=True
    )
    rows = (f"{i // 100},{s},{a},{r:.3f},{n},{int(i % 100 == 99)}\n" for i, (s, a, n, r) in enumerate(steps))
    return "episode,state,action,reward,next,done\n" + "".join(rows)


def matrix(cells):
    P = np.random.default_rng(0).random((round(cells**0.5),) * 2)
    return P / P.sum(axis=1, keepdims=True)


def ring(states):
    where = np.arange(states).repeat(4), (np.arange(states)[:, None] + [0, 1, 2, 3]).ravel() % states
    return sp.csr_array((np.full(4 * states, 0.25), where))


def records(count):
    keys = ("state", "action", "next", "probability", "reward")
    return json.dumps({"transitions": [dict(zip(keys, row, strict=True)) for row in transitions(count)]})


def env_table(count):
    table = {}
    for state, action, target, chance, reward in transitions(count):
        table.setdefault(state, {}).setdefault(action, []).append((chance, target, reward, False))
    return json.dumps(table)


def drn(count):
    parts = [f"@type: MDP\n@nr_states\n{count // 4}\n@model\n"]
    for index, (state, action, target, chance, _) in enumerate(transitions(count)):
        parts += [f"state {state}\n"] * (index % 4 == 0) + [f"action {action}\n"] * (index % 2 == 0)
        parts.append(f"{target} : {chance}\n")
    return "".join(parts)


def workbook(path, count):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [("state", "action", "next", "probability", "reward"), *transitions(count)]:
        sheet.append(row)
    book.save(path)


def text(make):
    return lambda path, count: path.write_text(make(count))


def listed(header, template):
    return text(lambda count: lines(header, template, count))


LIST = "state,action,next,probability,reward\n"
RECORD = "state{0} {{0}}, action{0} {{1}}, next{0} {{2}}, probability{0} {{3}}"
# Each file's writer, and its smaller size in transitions or cells.
# Dense arrays start large, since small ones stay in the cache and make any growth look steep.
WRITERS = {
    "records.json": (text(records), 10_000),
    "env_P.json": (text(env_table), 10_000),
    "records.yaml": (listed("transitions:\n", "- {{" + RECORD.format(":") + "}}"), 400),
    "records.toml": (listed("", "[[transitions]]\n" + RECORD.format(" =").replace(", ", "\n")), 2_000),
    "dense.npy": (lambda path, count: np.save(path, matrix(count)), 4_400_000),
    "sparse.npz": (lambda path, count: sp.save_npz(path, ring(count // 4), compressed=False), 400_000),
    "dense.mat": (lambda path, count: scipy.io.savemat(path, {"P": matrix(count)}), 4_400_000),
    "sparse.mtx": (lambda path, count: scipy.io.mmwrite(path, ring(count // 4)), 100_000),
    "matrix.csv": (lambda path, count: np.savetxt(path, matrix(count), "%.10g", ","), 100_000),
    "list.csv": (listed(LIST, "{},{},{},{},{}"), 20_000),
    "log.csv": (text(log), 20_000),
    "list.xlsx": (workbook, 2_000),
    "prism.tra": (listed("{states} {pairs} {count}\n", "{} {} {} {}"), 10_000),
    "storm.drn": (text(drn), 10_000),
    "cassandra.mdp": (listed("states: {states}\nactions: 2\n", "T: {1} : {0} : {2} {3}"), 4_000),
    "course.txt": (listed("numStates {states}\nnumActions 2\n", "transition {0} {1} {2} {4} {3}"), 10_000),
}


def report(name, size, first, second, most):
    ratio = second / first
    verdict = "ok" if ratio <= most else "MISSED"
    print(f"{name:16}{size:>12,}{first:10.4f}{second:10.4f}{ratio:8.2f}x  at most {most}x: {verdict}")
    return ratio <= most


def growth(folder):
    print(f"{'growth':16}{'size':>12}{'seconds':>10}{'at 10x':>10}")
    for name, (write, size) in WRITERS.items():
        times = []
        for count in (size, 10 * size):
            write(folder / name, count)
            times.append(load_seconds(folder / name, runs=2))
        yield report(name, size, *times, LINEAR)


def bare_pass(path):
    """Convert the fourth and fifth cells alone: the others are labels."""
    with path.open(newline="") as stream:
        rows = csv.reader(stream)
        next(rows)
        for row in rows:
            float(row[3]), float(row[4])


def tables(folder):
    print(f"{'tables':16}{'size':>12}{'bare':>10}{'mdpsym':>10}")
    path, rows = folder / "table.csv", 1_000_000
    for name, content in (("list", lambda: lines(LIST, "{},{},{},{},{}", rows)), ("log", lambda: log(rows))):
        path.write_text(content())
        yield report(name, rows, seconds(lambda: bare_pass(path)), load_seconds(path), 2)
    for digits in ("%.18e", "%.10g"):
        np.savetxt(path, matrix(2000**2), digits, ",")
        bare = seconds(lambda: np.loadtxt(path, delimiter=","))
        yield report(f"matrix {digits}", 2000**2, bare, load_seconds(path), 1.5)


def arrays(folder):
    print(f"{'arrays':16}{'size':>12}{'bare':>10}{'mdpsym':>10}")
    dense, sparse = folder / "dense.npy", folder / "sparse.npz"
    np.save(dense, matrix(4000**2))
    yield report(dense.name, 4000**2, seconds(lambda: np.load(dense)), load_seconds(dense), 4)
    sp.save_npz(sparse, ring(1_000_000), compressed=False)
    yield report(sparse.name, 4_000_000, seconds(lambda: sp.load_npz(sparse)), load_seconds(sparse), 4)


def features(folder):
    """Ten states with a million features each, as a network's Jacobian has."""
    print(f"{'features':16}{'size':>12}{'bare':>10}{'mdpsym':>10}")
    jacobian = np.random.default_rng(0).random((10, 1_000_000))
    np.save(array := folder / "features.npy", jacobian)
    np.savetxt(table := folder / "features.csv", jacobian, "%.6f", ",")
    for path, bare in ((array, lambda: np.load(array)), (table, lambda: np.loadtxt(table, delimiter=","))):
        own = seconds(lambda path=path: read_features(path, Names(10)))
        yield report(path.name, jacobian.size, seconds(bare), own, 4)


if __name__ == "__main__":
    main(__doc__, growth, tables, arrays, features)
