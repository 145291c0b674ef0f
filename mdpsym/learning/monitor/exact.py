"""The monitor's figures on a model, where they are exact."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note
from mdpsym.formats.values import shape_text
from mdpsym.learning.monitor.shapes import as_features, as_values
from mdpsym.learning.monitor.summary import summary_of
from mdpsym.learning.observations import observations_of
from mdpsym.results.monitor import Monitoring, Row
from mdpsym.theory import error
from mdpsym.theory.change import split_change
from mdpsym.theory.feature_quality import feature_figures
from mdpsym.theory.key_matrix import Method, td_operator


class ExactGauge:
    """Measures one estimate after another against the true values, and keeps only the last."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.chain, self.model = analysis, analysis.chain, analysis.problem.model
        self.A, self.mu = analysis.A, self.chain.weights
        self.V = true_values_of(analysis)
        self._one_step = td_operator(self.chain, analysis.method.gamma)
        self._is_one_step = analysis.method == Method(analysis.method.gamma)
        self._analysed = self.chain.states if len(self.chain) < len(self.chain.names) else slice(None)
        self._last: tuple[Floats, Floats] | None = None

    @cached_property
    def observations(self) -> Any:
        return observations_of(self.model)

    def result(self, rows: tuple[Row, ...]) -> Monitoring:
        return Monitoring(
            model=self.analysis.problem.summary,
            settings=replace(self.analysis.settings, learner="network"),
            notes=notes_on(self.analysis),
            transitions=None,
            summary=summary_of(rows, [row.step for row in rows], not self.analysis.why_indefinite()),
            rows=rows,
        )

    def measure(self, values: Floats, features: Floats | None) -> dict[str, float] | None:
        """The figures of an estimate and of its change from the last one. None if it has diverged."""
        v, Phi = (
            self._analysed_values(values),
            None if features is None else self._analysed_features(features),
        )
        e = v - self.V
        # v − Tv = (I − γP)e, so for TD(0) one product gives Ae too.
        residual = self._one_step @ e
        weighted_residual = self.mu * residual
        Ae = weighted_residual if self._is_one_step else self.A @ e
        figures = {
            "E": error.E(e, Ae),
            "value_error": error.value_error(self.mu, e),
            "bellman_error": residual @ weighted_residual,
        }
        if not np.isfinite(sum(figures.values())):
            return None
        if self._last is not None:
            before, A_before = self._last
            figures |= split_change(before, A_before, e - before, Ae - A_before).with_sum()
        if Phi is not None and np.isfinite(Phi).all():
            figures |= feature_figures(Phi, self.mu, self.A, self.V, v, v - residual)
        self._last = e, Ae
        return figures

    def _analysed_values(self, values: Floats) -> Floats:
        names = self.chain.names
        return as_values(names.gathered(values, 0), len(names), self._wanted)[self._analysed]

    def _analysed_features(self, features: Floats) -> Floats:
        names, model = self.chain.names, self.model
        if self.analysis.settings.action_values and features.ndim == 2 and len(features) == len(model.states):
            # The last layer of a Q-network feeds one set of weights for each action.
            heads = np.eye(len(model.actions))[model.pair_action]
            features = np.einsum("pa,pf->paf", heads, features[model.pair_state]).reshape(len(names), -1)
        elif features.ndim == 3:
            features = names.gathered(features, 0)
        return as_features(features, len(names), self._wanted)[self._analysed]

    @cached_property
    def _wanted(self) -> str:
        model = self.model
        if self.analysis.settings.action_values:
            return f"state and action ({shape_text((len(model.states), len(model.actions)))})"
        return f"of the model's {len(model.states):,} states, terminal ones included"


def true_values_of(analysis: Analysis) -> Floats:
    """V on the analysed states. Zero for a model without rewards."""
    values = analysis.values()
    V = np.zeros(len(analysis.chain)) if values is None else values[analysis.chain.states]
    if np.isnan(V).any():
        raise InputError(f"{analysis.problem.model.source}: V is not finite at γ = 1. Give --gamma below 1.")
    return V


def notes_on(analysis: Analysis, *, are_estimates: bool = True) -> tuple[Note, ...]:
    """What the reader of these figures should know."""
    model = analysis.problem.model
    notes = [*model.notes, *filter(None, [analysis.why_indefinite()])]
    if are_estimates and model.rewards is None:
        notes.append(
            Note("no-rewards", "The model has no rewards, so V = 0 and each estimate is its own error.")
        )
    return tuple(notes)
