"""The MDP as state-action rows, with its names, its policies and logs of its steps."""

from mdpsym.model.mdp import Experience, Model, Outcomes
from mdpsym.model.names import Names

__all__ = ["Experience", "Model", "Names", "Outcomes"]
