"""Random models lose nothing on their way through JSON and .npz."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import scipy.sparse as sp
from formats_kit import outcomes, read, save, write_example

from mdpsym.errors import InputError
from mdpsym.files import protecting_inputs
from mdpsym.formats import write_model
from mdpsym.formats.schema import model_schema

NAMES = ["007", "NA", "1e3", "café", '"', "3", "0", "a,b", "uniform", "[/x]", " ", "状態"]
VALIDATOR = jsonschema.Draft202012Validator(model_schema())


def random_model(rng):
    """A model file, and its outcomes worked out here."""
    count, choices = int(rng.integers(1, 6)), int(rng.integers(1, 4))
    states, actions = (
        [list(map(str, range(n))), list(map(str, range(1, n + 1))), rng.permutation(NAMES)[:n].tolist()][
            rng.integers(3)
        ]
        for n in (count, choices)
    )
    is_dense, pays = rng.random(2) < (0.4, 0.7)
    P, R, policy = (
        np.zeros((count, choices, count)),
        np.zeros((count, choices, count)),
        np.zeros((count, choices)),
    )
    records, expected = [], {}
    for s, a in np.ndindex(count, choices):
        if (s, a) != (0, 0) and rng.random() < 0.25:
            continue
        policy[s, a] = rng.random()
        targets = rng.permutation(count)[: rng.integers(1, 4)]
        for n, p in zip(targets, rng.dirichlet(np.ones(len(targets))).tolist(), strict=True):
            done, reward = not is_dense and bool(rng.random() < 0.3), float(rng.integers(-2, 3) * pays / 3)
            target = None if done and n == 0 else states[n]
            P[s, a, n], R[s, a, n] = p, reward
            record = {
                "state": states[s],
                "action": actions[a],
                "next": target,
                "probability": p,
                "done": done,
            }
            records.append(record | ({"reward": reward} if pays else {}))
            expected[states[s], actions[a], target, done] = (round(p, 12), round(reward, 12))
    optional = {
        "name": "é",
        "description": "",
        "gamma": rng.random(),
        "policy": policy / np.maximum(policy.sum(axis=1, keepdims=True), 1e-300),
        "start": rng.dirichlet(np.ones(count)),
        "terminal": rng.random(count) < 0.3,
        "weights": rng.random(count),
        "features": rng.normal(size=(count, rng.integers(1, 3))),
        "time_limit": int(rng.integers(1, 500)),
        "observations": rng.integers(0, 9, (count, 2, 1, 3)[: rng.integers(1, 5)]) * [1, 0.5][count % 2],
        "grid": rng.integers(0, 9, (count, 2)),
    }
    document = {key: value for key, value in optional.items() if rng.random() < 0.6}
    document |= {"states": states, "actions": actions, "transitions": P.tolist() if is_dense else records}
    return document | ({"rewards": R.tolist()} if is_dense and pays else {}), expected


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize("seed", range(40))
def test_nothing_is_lost(seed, suffix, tmp_path):
    document, expected = random_model(np.random.default_rng(seed))
    before = read(document)
    write_model(before, path := tmp_path / f"out{suffix}")
    after = read(path)
    assert outcomes(after) == expected
    assert (list(after.states), list(after.actions)) == (document["states"], document["actions"])
    for key in ("name", "description", "gamma", "start", "terminal", "weights", "features", "grid"):
        assert np.array_equal(getattr(after, key), document.get(key)), key
    assert after.time_limit == document.get("time_limit")
    assert repr(after.observations) == repr(document.get("observations"))
    assert sp.issparse(after.moves) == sp.issparse(before.moves)
    assert (after.rewards is None, after.policy is None) == (before.rewards is None, "policy" not in document)
    assert after.policy is None or np.array_equal(after.policy, before.policy)
    if suffix == ".json":
        VALIDATOR.validate(json.loads(path.read_bytes()))


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_what_a_row_lacked_stays_an_ending(suffix, tmp_path):
    leaky = read({"transitions": [[0, 0.75], [0.5, 0.5]], "rewards": [2, 0]}, substochastic=True)
    write_model(leaky, tmp_path / f"out{suffix}")
    assert outcomes(read(tmp_path / f"out{suffix}"))["0", "0", None, True] == (0.25, 2)


def test_no_input_is_overwritten_and_only_known_suffixes_are_written(tmp_path):
    path = write_example("rooms.json", tmp_path)
    with protecting_inputs(), pytest.raises(InputError, match="is an input"):
        write_model(read(path), path)
    with pytest.raises(InputError, match=r"\.json or \.npz"):
        write_model(read(path), save(tmp_path, "out.csv", "kept"))
    assert (tmp_path / "out.csv").read_text() == "kept"


@pytest.mark.parametrize("name", ["listed.json", "listed.npz", "dense.json", "dense.npz"])
def test_files_that_the_first_release_wrote_open_whole(name):
    model = read(Path(__file__).parent / "released" / name)
    endings = {("lab", "go", "out", False): (0.5, 2), ("lab", "go", None, True): (0.5, 0)}
    assert outcomes(model) == {
        ("hall", "stay", "hall", False): (1, 0),
        ("hall", "go", "lab", False): (1, 1),
        **(endings if name.startswith("listed") else {("lab", "go", "out", False): (1, 2)}),
    }
    assert (model.name, model.description, model.gamma, model.notes) == ("two rooms", "é", 0.9, ())
    arrays = [model.policy, model.start, model.terminal, model.weights, model.features, model.grid]
    assert [array.tolist() for array in arrays] == [
        [0.25, 0.75, 1],
        [1, 0, 0],
        [False, False, True],
        [1, 2, 0],
        [[1, 0], [0, 1], [0, 0]],
        [[0, 0], [0, 1], [1, 1]],
    ]
