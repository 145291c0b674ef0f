"""A log of experience: its episodes, its start, and how much evidence it holds."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.errors import InputError, Note, counted
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.validation.listed import select
from mdpsym.model.log import Log
from mdpsym.model.names import Names

# With fewer visits than this, a frequency's standard error can exceed 0.15.
_THIN = 10


def draft_of_log(log: Log) -> RawModel:
    """A draft whose transitions are the logged steps."""
    steps = Listed(log.obs, log.action, log.next_obs, np.ones(len(log.obs)), log.reward, log.done)
    states = log.states
    assert states is not None
    done = np.zeros(len(steps.state), bool) if steps.done is None else steps.done
    begins = _beginnings(steps, done, log)
    notes = list(log.notes)
    if begins is None:
        message = (
            "The rows do not follow one another, so the log gives no start and no episodes. "
            "Sort them by episode and step, or give --start."
        )
        notes.append(Note("log-unordered", message))
    start = None if begins is None else np.bincount(steps.state[begins], minlength=len(states))
    episode = None if begins is None else np.cumsum(begins) - 1

    keep = _with_sequel(steps, done, len(states))
    if not keep.all():
        if not keep.any():
            raise InputError(
                "no step ends an episode or returns to a state. Add a `done` column, or more steps."
            )
        message = (
            f"Dropped {counted(np.count_nonzero(~keep), 'unfinished step')} into states that are never left, "
            f"such as {states[int(steps.next[~keep][-1])]}. If they end an episode, mark them in a `done` "
            "column."
        )
        notes.append(Note("log-dropped-steps", message))
        steps, states, remaining = _without(steps, keep, states)
        if start is not None and episode is not None:
            start, episode = start[remaining], np.unique(episode[keep], return_inverse=True)[1]
    if start is not None:
        start = start * (np.bincount(steps.state, minlength=len(states)) > 0)
    notes.append(_evidence(steps, states, episode))
    shares = start / start.sum() if start is not None and start.any() else None
    return RawModel(steps, states, log.actions, start=shares, logged=True, episode=episode, notes=notes)


def _beginnings(steps: Listed, done: Mask, log: Log) -> Mask | None:
    """The steps that begin an episode, or None if the rows are not in the order they were taken."""
    truncated = log.truncated
    stops = done if truncated is None else done | truncated
    begins = np.concatenate([[True], stops[:-1]])
    if (episode := log.episode) is not None:
        begins[1:] = episode[1:] != episode[:-1]
        # Numbers may start again in a second run, but an episode that is taken up again is out of order.
        first, last = np.flatnonzero(begins), np.flatnonzero(np.append(begins[1:], True))
        order = np.argsort(episode[first], kind="stable")
        again = np.flatnonzero(np.diff(episode[first][order]) == 0)
        if np.count_nonzero(~stops[last[order[again]]]) > len(first) / 2 or (
            log.step is not None and _resumes(log.step, first[order], again)
        ):
            return None
    follows = begins[1:] | stops[:-1] | (steps.state[1:] == steps.next[:-1])
    return begins if follows.all() else None


def _resumes(step: Floats, first: Ints, again: Ints) -> bool:
    """Whether an episode number comes back at another step than it first began with."""
    return bool((np.nan_to_num(step[first[again]]) != np.nan_to_num(step[first[again + 1]])).any())


def _with_sequel(steps: Listed, done: Mask, count: int) -> Mask:
    """The steps that end an episode or reach a state that is left. Dropping one can strand another."""
    keep = np.ones(len(done), bool)
    exits = np.bincount(steps.state, minlength=count)
    unfinished = np.flatnonzero(~done)
    stranded = np.unique(steps.next[unfinished[exits[steps.next[unfinished]] == 0]]).tolist()
    if stranded:
        entries = sp.csr_array(
            (keep[unfinished], (steps.next[unfinished], unfinished)), shape=(count, len(done))
        )
    while stranded:
        state = stranded.pop()
        for step in entries.indices[entries.indptr[state] : entries.indptr[state + 1]].tolist():
            keep[step] = False
            exits[source := steps.state[step]] -= 1
            if not exits[source]:
                stranded.append(source)
    return keep


def _without(steps: Listed, keep: Mask, states: Names) -> tuple[Listed, Names, Ints]:
    """The kept steps, and the states that they name: one left behind would pass for a terminal state."""
    steps = select(steps, keep)
    named = np.bincount(np.concatenate([steps.state, steps.next[steps.next >= 0]]), minlength=len(states)) > 0
    remaining, moved = np.flatnonzero(named), np.append(np.cumsum(named) - 1, -1)
    if not named.all():
        states = Names(len(remaining), tuple(states[index] for index in remaining.tolist()))
    return replace(steps, state=moved[steps.state], next=moved[steps.next]), states, remaining


def _evidence(steps: Listed, states: Names, episode: Ints | None) -> Note:
    visits = np.bincount(steps.state)
    left = np.flatnonzero(visits)
    rarest = int(left[np.argmin(visits[left])])
    episodes = "" if episode is None else f" in {counted(episode[-1] + 1, 'episode')}"
    thin = np.count_nonzero(visits[left] < _THIN)
    return Note(
        "log-evidence",
        f"Estimated from {len(steps.state):,} logged steps{episodes}. "
        + f"{thin:,} of {len(left):,} states were left fewer than {_THIN} times. " * bool(thin)
        + f"The rarest state, {states[rarest]}, was left {counted(visits[rarest], 'time')}.",
    )
