"""Random chains, policies and logs, written by pandas in its many ways, are read rightly or refused."""

import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from formats_kit import chain_of, read

from mdpsym.errors import InputError
from mdpsym.formats import read_policy, read_q_table

SEEDS = range(14)
WORDS = ["sun", "rain", "fog", "hail", "snow", "wind", "ice", "dry", "mist", "gale", "calm", "dust"]
ORIENTS = ["columns", "index", "split", "table", "records"]


def labels(rng, count):
    """Numbers from 0 or from 1, `s0` to `s11`, or words."""
    kinds = [range(count), range(1, count + 1), [f"s{index}" for index in range(count)], WORDS[:count]]
    return list(kinds[rng.integers(len(kinds))])


def rows_of_chance(rng, rows, columns):
    """Some are sparse, and some certain, since zeros and ones look like labels."""
    weights = rng.random((rows, columns)) * (rng.random((rows, columns)) < rng.choice([0, 0.5, 1]))
    weights[np.arange(rows), rng.integers(columns, size=rows)] += 0.5
    return weights / weights.sum(axis=1, keepdims=True)


def shuffled(rng, frame):
    return frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]


def saved(frame, folder, index=True, with_excel=False):
    """The frame in each form that pandas gives it. Without its `index`, only in those that can drop it."""
    frame.to_csv(folder / "comma.csv", index=index)
    frame.to_csv(folder / "europe.csv", index=index, sep=";", decimal=",")
    forms = {"csv": folder / "comma.csv", "europe": folder / "europe.csv", "frame": frame}
    if with_excel:
        frame.to_excel(folder / "book.xlsx", index=index)
        frame.rename(columns=str).to_parquet(folder / "table.parquet", index=index)
        forms |= {"excel": folder / "book.xlsx", "parquet": folder / "table.parquet"}
    for orient in ORIENTS[: 4 if index else 5]:
        frame.to_json(folder / f"{orient}.json", orient=orient, double_precision=15)
        forms[orient] = folder / f"{orient}.json"
    return forms


def steps_of(model):
    """{(state, next): probability} under the model's policy, by name."""
    chain = chain_of(model)
    names = [name.removeprefix("To ") for name in model.states]
    return {(names[s], names[n]): chain[s, n] for s, n in np.argwhere(chain).tolist()}


def shares(pairs):
    visits = Counter(state for state, _ in pairs)
    return {(str(s), str(n)): count / visits[s] for (s, n), count in Counter(pairs).items()}


class Tally:
    """A misreading fails at once. Refusals are counted, since a reader that refused all would be useless."""

    def __init__(self):
        self.tried, self.refused = Counter(), Counter()

    def check(self, kind, forms, reader, expected):
        for form, source in forms.items():
            self.tried[kind, form] += 1
            try:
                found = reader(source)
            except InputError:
                self.refused[kind, form] += 1
            else:
                assert found == pytest.approx(expected), (kind, form, source)

    def require(self, most):
        often = {key: count for key, count in self.refused.items() if count > max(2, most * self.tried[key])}
        assert not often


def test_matrices(tmp_path):
    tally = Tally()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        count = int(rng.choice([2, 3, 4, 12]))
        names, P = labels(rng, count), rows_of_chance(rng, count, count)
        frame = pd.DataFrame(P, names, names)
        expected = {(str(names[s]), str(names[n])): P[s, n] for s, n in np.argwhere(P)}
        mixed = shuffled(rng, frame)
        for kind, table, index in [
            ("shuffled", mixed, True),
            ("named index", mixed.rename_axis("state"), True),
            ("row numbers", mixed.rename_axis("state").reset_index(), True),
            ("labels in a column", mixed.rename_axis("from").reset_index(), False),
            ("row sums", mixed.assign(row_sum=mixed.sum(axis=1)), True),
            ("percent", mixed * 100, True),
            ("prefixes", mixed.add_prefix("To "), True),
            ("long", mixed.rename_axis(index="from", columns="to").stack().reset_index(name="prob"), False),
        ]:
            forms = saved(table, tmp_path, index, with_excel=seed < 2)
            tally.check(kind, forms, lambda source: steps_of(read(source)), expected)
        forms = saved(frame, tmp_path, index=False)
        tally.check("header only", forms, lambda source: chain_of(read(source)), P)
    tally.require(0.2)


def test_crosstabs(tmp_path):
    tally = Tally()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        names = labels(rng, int(rng.choice([3, 4, 12])))
        # The walk may begin and end in states that it is never in otherwise.
        walk = [names[0], *rng.choice(names[rng.integers(2) : -1], rng.choice([6, 60])).tolist()]
        walk = pd.Series([*walk, names[-rng.integers(1, 3)]], name=rng.choice([None, "s", "weather"]))
        expected = shares(list(pairwise(walk)))
        for normalize in (False, "index", True):
            for margins in (False, True):
                table = pd.crosstab(walk, walk.shift(-1), normalize=normalize, margins=margins)
                forms = saved(table if margins else shuffled(rng, table), tmp_path, with_excel=seed < 2)
                options = {"normalize": normalize != "index"}
                if normalize != "index":
                    # Counts do not show which way round a mapping is.
                    forms = {form: source for form, source in forms.items() if form not in ORIENTS[:2]}
                reader = lambda source, options=options: steps_of(read(source, **options))  # noqa: E731
                tally.check((normalize, margins), forms, reader, expected)
    tally.require(0.3)


def test_policies_and_q_tables(tmp_path):
    tally = Tally()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        count, choices = int(rng.choice([2, 3, 4, 12])), int(rng.integers(2, 5))
        states, actions = labels(rng, count), labels(rng, choices)
        document = {"transitions": np.full((count, choices, count), 1 / count).tolist()}
        # A model without names takes `s0` and `s1` for its numbers.
        is_nameless = states[0] == "s0" and rng.random() < 0.5
        model = read(document | {"actions": actions} | ({} if is_nameless else {"states": states}))
        policy, q = (
            rows_of_chance(rng, count, choices),
            rng.integers(-3, 4, (count, choices)) / rng.choice([1, 7]),
        )
        for reader, values in ((read_policy, policy), (read_q_table, q)):
            frame = pd.DataFrame(values, states, actions)
            mixed = shuffled(rng, frame)
            long = mixed.rename_axis(index="state", columns="action").stack().reset_index(name="value")
            for kind, table, index in [
                ("shuffled", mixed, True),
                ("named index", mixed.rename_axis("state"), True),
                ("row numbers", mixed.rename_axis("state").reset_index(), True),
                ("header only", frame, False),
                ("long", long, False),
            ]:
                forms = saved(table, tmp_path, index, with_excel=seed < 2)
                tally.check(kind, forms, lambda source, r=reader, m=model: r(source, m), values.ravel())
        chosen = rng.integers(choices, size=count)
        series = pd.Series([actions[at] for at in chosen], states, name=rng.choice([None, "action"]))
        forms = saved(shuffled(rng, series.to_frame()), tmp_path)
        forms |= {"series": series, "series as JSON": json.loads(series.to_json())}
        tally.check(
            "choices", forms, lambda source, m=model: read_policy(source, m), np.eye(choices)[chosen].ravel()
        )
    tally.require(0.3)


HEADERS = [
    ["state", "action", "reward", "next_state", "done"],
    ["s", "a", "r", "sp", "terminated"],
    ["obs", "action", "reward", "next_obs", "terminal"],
    ["From", "Action", "Reward", "To", "Done"],
]


def test_logs(tmp_path):
    tally = Tally()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        names = labels(rng, int(rng.integers(2, 5)))
        walk = [*rng.choice(names, 30).tolist(), *names, names[0]]
        pairs = list(pairwise(walk))
        header = HEADERS[rng.integers(len(HEADERS))]
        columns = [
            walk,
            rng.choice(labels(rng, 2), len(walk)),
            rng.normal(size=len(walk)),
            pd.Series(walk).shift(-1),
            False,
        ]
        log = pd.DataFrame(dict(zip(header, columns, strict=True)))
        counts = log.groupby([header[0], header[3]]).size().reset_index(name="count")
        for kind, table in [
            ("blank last next", log),
            ("whole", log[:-1]),
            ("extra columns", log.assign(seed=3, loss=rng.random(len(log)), note="ok")),
            ("counted", counts),
            ("counted by another name", counts.rename(columns={"count": "seen"})),
        ]:
            table = table.iloc[:, rng.permutation(table.shape[1])]
            forms = saved(table, tmp_path, index=bool(rng.integers(2)), with_excel=seed < 2)
            options = {"normalize": kind.startswith("counted")}
            reader = lambda source, options=options: steps_of(read(source, **options))  # noqa: E731
            (Tally() if "another" in kind else tally).check(kind, forms, reader, shares(pairs))
    tally.require(0)


@pytest.mark.parametrize("orient", ["dict", "split", "tight", "index"])
def test_each_labelled_form_of_to_dict(orient):
    frame = pd.DataFrame([[0.9, 0.1], [0.4, 0.6]], index=["dry", "wet"], columns=["wet", "dry"])
    model = read(frame.to_dict(orient))
    assert list(model.states) == ["dry", "wet"]
    np.testing.assert_allclose(chain_of(model), [[0.1, 0.9], [0.6, 0.4]])
