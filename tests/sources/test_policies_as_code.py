"""A function, a module or an agent gives the same chain as the table of what it does."""

import gymnasium
import numpy as np
import pytest
from pytest import approx
from simulators import Walk, margin_of, walk_chain

import mdpsym

LAKE = "gym:FrozenLake-v1"
CHANCES = np.random.default_rng(0).dirichlet(np.ones(4), 16)


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr("mdpsym.sources.environment.DEFAULT_ROLLOUT", 3000)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def table_of(**options):
    model = mdpsym.load(LAKE, **options)
    assert model.route == "table"
    return model.policy.reshape(16, 4)


@pytest.mark.parametrize("policy", [lambda state: CHANCES[state], lambda state: list(np.log(CHANCES[state]))])
def test_a_function_gives_chances_or_their_logarithms(policy):
    assert table_of(policy=policy) == approx(CHANCES)


def test_a_function_on_a_file_gets_numbers_and_may_name_actions():
    model = {"actions": ["stay", "go"], "transitions": [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]}
    assert mdpsym.load(model, policy=lambda state: ["go", 0][state]).policy.tolist() == [0, 1, 1, 0]


def test_a_function_may_fail_only_where_it_never_goes():
    way = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}
    options = {"env_args": {"is_slippery": False}, "policy": way.__getitem__}
    assert mdpsym.analyze(LAKE, **options).alignment.margin == approx(margin_of(walk_chain(6, 1)))
    with pytest.raises(mdpsym.InputError, match=r"state 1: the policy failed \(KeyError"):
        mdpsym.analyze(LAKE, epsilon=0.1, **options)


@pytest.mark.parametrize("chance", [0.5, 0.002])
def test_a_random_function_is_not_taken_for_a_fixed_one(chance):
    rng = np.random.default_rng(0)

    def policy(_):
        return int(rng.random() < chance)

    assert mdpsym.load(LAKE, policy=policy).route == "sampled"
    with pytest.raises(mdpsym.InputError, match="it is random"):
        mdpsym.load("sample:cliff", policy=policy)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ([2.0, 1, 0, 3], "q_table="),
        ([0.5, 0.5], "4 actions"),
        (7, "no action '7'"),
        (None, "None"),
        (0.5, "0.5"),
    ],
)
@pytest.mark.parametrize("rollout", [None, 10])
def test_an_answer_that_is_no_policy_is_refused(answer, words, rollout):
    with pytest.raises(mdpsym.InputError, match=words):
        mdpsym.load(LAKE, policy=lambda _: answer, rollout=rollout)


def test_minigrid_hands_the_policy_its_own_observation():
    model = mdpsym.load("gym:MiniGrid-Empty-5x5-v0", policy=lambda seen: 2 if seen["direction"] == 0 else 1)
    actions = model.pair_action[model.policy == 1]
    assert actions.tolist() == [2 if "east" in name else 1 for name in model.states]


@pytest.mark.parametrize("takes_batches", [True, False])
def test_predict_is_called_in_batches_where_it_takes_them(takes_batches):
    class Agent:
        calls = 0

        def predict(self, observation):
            self.calls += 1
            return (observation % 4 if takes_batches else int(np.sum(observation)) % 4), None

    assert table_of(policy=(agent := Agent())).argmax(axis=1).tolist() == [0, 1, 2, 3] * 4
    assert (agent.calls < 200) == takes_batches


def test_predict_may_take_only_batches():
    class Classifier:
        def predict(self, rows):
            return (rows[:, 1] >= 0) * 2

    logs = [mdpsym.collect("gym:MountainCar-v0", p, 50) for p in (Classifier(), lambda x: 2 * (x[1] >= 0))]
    assert np.array_equal(logs[0]["action"], logs[1]["action"]) and set(logs[0]["action"]) == {0, 2}


def test_a_module_is_read_as_it_is_told_and_left_unchanged(torch):
    torch.manual_seed(0)
    nn = torch.nn
    logits = nn.Sequential(nn.Linear(16, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 4))
    expected = logits.eval()(torch.eye(16)).softmax(-1).detach().numpy()
    logits.train()[0].eval()
    before = {name: value.clone() for name, value in logits.state_dict().items()}
    assert table_of(policy=nn.Sequential(logits, nn.Softmax(-1))) == approx(expected, abs=1e-6)
    assert table_of(q_table=logits, temperature=1) == approx(expected, abs=1e-6)
    assert np.array_equal(table_of(q_table=logits).argmax(axis=1), expected.argmax(axis=1))
    with pytest.raises(mdpsym.InputError, match="logits"):
        table_of(policy=logits)
    assert [layer.training for layer in logits] == [False, True, True, True]
    assert all(torch.equal(value, before[name]) for name, value in logits.state_dict().items())
    assert all(weights.grad is None for weights in logits.parameters())


def test_an_embedding_is_given_indices_on_every_route(torch):
    right = torch.nn.Embedding.from_pretrained(torch.tensor([[0.0, 1.0]] * 6))
    for options in ({"state": lambda env: env.place}, {"rollout": 100}):
        report = mdpsym.analyze(Walk(), policy=right, **options)
        assert report.alignment.margin == approx(margin_of(walk_chain(5, 1)))


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_a_stable_baselines_agent_has_the_chances_that_it_draws_by(algorithm, torch):
    agent = getattr(pytest.importorskip("stable_baselines3"), algorithm)
    agent = agent("MlpPolicy", gymnasium.make("FrozenLake-v1"), seed=0)
    if algorithm == "DQN":
        agent.exploration_rate = 0.4
        assert table_of(q_table=agent.q_net)[0].argmax() == agent.predict(0, deterministic=True)[0]
    else:
        agent.policy.action_net.bias.data += torch.arange(4) / 2
    mode = agent.policy.training
    chances = table_of(policy=agent)[0]
    assert agent.policy.training == mode
    drawn = np.bincount([agent.predict(0)[0] for _ in range(1500)], minlength=4) / 1500
    assert chances == approx(drawn, abs=0.05) and chances.max() > 0.4
