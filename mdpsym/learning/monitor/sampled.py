"""The monitor's figures as means over the transitions of a log, with no table of states.

For a transition from s to s′ with the independent value G, ê = v(s) − G samples the error e, and minus
the TD error δ = r + γv(s′) − v(s) samples (I − γP)e. The log's states are drawn by μ, which supplies D.
"""

from dataclasses import replace
from hashlib import blake2b
from itertools import chain
from typing import Any

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.errors import InputError, Note, counted
from mdpsym.formats.values import about
from mdpsym.learning.monitor.batches import Batches
from mdpsym.learning.monitor.shapes import as_features, as_values
from mdpsym.learning.monitor.summary import summary_of
from mdpsym.model.log import Log
from mdpsym.model.names import PLAIN_INTEGER, Names
from mdpsym.results.document import ModelSummary, Settings
from mdpsym.results.monitor import Monitoring, Row
from mdpsym.theory.change import Change, split_change
from mdpsym.theory.feature_quality import FeatureSpace


class SampledGauge:
    """Measures one estimate after another on a log's transitions, and keeps only the last."""

    def __init__(self, log: Log, source: str, settings: Settings) -> None:
        with about(source):
            log = _without_unfinished_steps(log)
            self.G, self.reward = _finite_column(log.value, "value"), _finite_column(log.reward, "reward")
            self.batches = Batches(log)
        self.source, self.settings, self.notes = source, settings, (*log.notes, *self.batches.notes)
        goes_on = np.ones(len(self.G), bool) if log.done is None else ~log.done
        self.discount = settings.gamma * goes_on
        seen, self.s, self.s_next = _distinct(np.asarray(log.obs), np.asarray(log.next_obs), goes_on)
        self.observations = seen if log.states is None else _labels(log.states)[seen]
        self._wanted = f"of the log's {len(seen):,} distinct observations"
        self._last: tuple[Floats, Floats] | None = None

    def result(self, rows: tuple[Row, ...]) -> Monitoring:
        return Monitoring(
            model=ModelSummary(self.source, None, len(self.observations), actions=0, route="sampled"),
            settings=self.settings,
            notes=self.notes,
            transitions=len(self.G),
            summary=summary_of(rows, [row.step for row in rows], definite=True),
            rows=rows,
        )

    def measure(self, values: Floats, features: Floats | None) -> dict[str, float] | None:
        """The figures of an estimate and of its change from the last one. None if it has diverged."""
        count, mean = len(self.observations), self.batches.mean
        v = as_values(values, count, self._wanted)
        Phi = None if features is None else as_features(features, count, self._wanted)
        v_s = v[self.s]
        e, Ae = v_s - self.G, v_s - self.reward - self.discount * v[self.s_next]
        E = self.batches.dot(e, Ae) / 2
        figures: dict[str, Any] = {
            "E": mean(E),
            "E_stderr": self.batches.stderr(E),
            "return_error": e @ e / len(e),
            "td_error": Ae @ Ae / len(e),
        }
        if not np.isfinite(sum(figures.values())):
            return None
        if self._last is not None:
            before, A_before = self._last
            parts = split_change(before, A_before, e - before, Ae - A_before, self.batches.dot)
            figures |= Change(*map(mean, parts)).with_sum()
            figures["change_stderr"] = self.batches.stderr(np.sum(parts, axis=0))
        if Phi is not None and np.isfinite(Phi).all():
            figures |= self._feature_figures(Phi, -Ae)
        self._last = e, Ae
        return figures

    def _feature_figures(self, Phi: Floats, delta: Floats) -> dict[str, float]:
        """The figures of the features that more transitions make exact, however noisy G is."""
        visits = np.bincount(self.s, minlength=len(Phi))
        mean_delta = np.bincount(self.s, delta, len(Phi)) / np.maximum(visits, 1)
        space = FeatureSpace(Phi, visits / len(delta))
        return {
            "projected_bellman_error": space.projected_bellman_error(mean_delta),
            "effective_rank": space.effective_rank(),
        }


def _without_unfinished_steps(log: Log) -> Log:
    """The log less the steps that neither end an episode nor name a next observation."""
    following = np.asarray(log.next_obs).reshape(len(log.obs), -1)
    if log.states is not None:
        is_blank = following[:, 0] < 0
    elif following.dtype.kind == "f":
        is_blank = np.isnan(following[:, 0])
    else:
        return log
    if log.done is not None:
        is_blank &= ~log.done
    if not is_blank.any():
        return log
    columns: Any = {
        name: column[~is_blank] for name, column in vars(log).items() if isinstance(column, np.ndarray)
    }
    note = Note("log-dropped-steps", f"Left out {counted(is_blank.sum(), 'step')} with no next observation.")
    return replace(log, **columns, notes=(*log.notes, note))


def _finite_column(column: Floats | None, name: str) -> Floats:
    if column is None:
        raise InputError(
            f"there is no column `{name}`. With no table, the monitor needs each step's `reward`, and its "
            "`value`: V, or an independent estimate of it. mdpsym.collect(env, values=True) gives both."
        )
    for step in np.flatnonzero(~np.isfinite(column))[:1]:
        raise InputError(f"step {step}: the {name} is {column[step]}. Give a finite number.")
    return column.copy()


def _distinct(obs: Any, next_obs: Any, goes_on: Mask) -> tuple[Any, Ints, Ints]:
    """The observations that need a value, each once, and where each step's two lie among them."""
    kind = np.result_type(obs, next_obs)
    positions: dict[bytes, int] = {}
    distinct: list[Any] = []
    found = []
    # Digests, so that a log of images is not held twice.
    for observation in chain(obs, map(next_obs.__getitem__, np.flatnonzero(goes_on))):
        digest = blake2b(np.asarray(observation, kind).tobytes(), digest_size=16).digest()
        found.append(positions.setdefault(digest, len(positions)))
        if len(positions) > len(distinct):
            distinct.append(observation)
    s = np.array(found[: len(obs)])
    # After an ending the discount is zero, so any observation will do.
    s_next = s.copy()
    s_next[goes_on] = found[len(obs) :]
    return np.array(distinct, kind), s, s_next


def _labels(states: Names) -> Any:
    """The states as the log wrote them: whole numbers, or else text."""
    labels = np.array(list(states))
    return labels.astype(np.int64) if all(map(PLAIN_INTEGER.fullmatch, states)) else labels
