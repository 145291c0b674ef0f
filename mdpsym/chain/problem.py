"""One question to answer: a model, a policy and a TD method, with every default filled in."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from mdpsym.arrays import Floats
from mdpsym.model import Model
from mdpsym.model.policies import epsilon_mixed
from mdpsym.results.document import ModelSummary, Settings


@dataclass(frozen=True, eq=False)
class Problem:
    # With the user's start, terminals, weights and features in place of the file's.
    model: Model
    # [pair], before it is mixed with the uniform policy by ε.
    base_policy: Floats
    # The numbers and choices in force. Its `policy`, `start` and `weighting` are labels for people.
    settings: Settings
    weighting: Literal["stationary", "discounted", "uniform", "given"] = "stationary"
    behavior: Floats | None = None
    # Whether the policy and the start were estimated from the model's log, along with its transitions.
    logged_policy: bool = False
    logged_start: bool = False

    @property
    def policy(self) -> Floats:
        return epsilon_mixed(self.model, self.base_policy, self.settings.epsilon)

    def varied(self, **changes: Any) -> "Problem":
        """The problem with other settings of `gamma`, `lambda_`, `n_step` or `epsilon`."""
        return replace(self, settings=replace(self.settings, **changes))

    def acts_like(self, other: "Problem") -> bool:
        """Whether a variant of `other` still has its policy."""
        return self.base_policy is other.base_policy and self.settings.epsilon == other.settings.epsilon

    @property
    def summary(self) -> ModelSummary:
        model = self.model
        return ModelSummary(model.source, model.name, len(model.states), len(model.actions), model.route)
