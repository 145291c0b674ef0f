"""A log's episodes: where they begin, which of them end, and which were cut."""

from dataclasses import dataclass

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.model.log import Log

# One or two episodes may be cut in the same new state by chance. More have reached an end.
_ENTRIES_OF_AN_END = 3


@dataclass(frozen=True, eq=False)
class Episodes:
    # The steps that end an episode, whether or not the log marks them.
    done: Mask
    # The steps that begin one. None if the rows are not in the order in which they were taken.
    begins: Mask | None
    # The length of the longest episode, if episodes were cut.
    time_limit: int | None
    # Whether episodes stop at different lengths, and nothing says if they end there.
    in_doubt: bool = False


def episodes_of(log: Log, terminal: Mask | None, binned: bool) -> Episodes:
    """The episodes of a log with numbered states. `terminal` marks the states that the user named."""
    nowhere = np.zeros(len(log.obs), bool)
    done = nowhere if log.done is None else log.done
    truncated = nowhere if log.truncated is None else log.truncated
    blank = log.next_obs < 0
    if terminal is not None:
        done = done | np.append(terminal, False)[log.next_obs]
    elif not binned:
        done = done | _dead_end_entries(log, done, truncated)
    begins = _beginnings(log, done | truncated | blank)
    if begins is None:
        return Episodes(done, None, log.time_limit)

    # The last episode stops with the log, so only the others show how episodes stop.
    firsts = np.flatnonzero(begins)
    lasts, lengths = firsts[1:] - 1, np.diff(firsts, append=len(begins))
    after_ending = blank[lasts] & done[lasts - 1] & (log.obs[lasts] == log.next_obs[lasts - 1])
    cut = ~done[lasts] & ~after_ending
    at_one_length = np.count_nonzero(cut) > 1 and (lengths[:-1][cut] == lengths.max()).all()
    unexplained = lasts[cut & ~truncated[lasts]]
    in_doubt = log.done is None and terminal is None and len(unexplained) > 1 and not at_one_length
    if in_doubt and (blank[unexplained].all() or truncated.any()):
        # Nothing follows these steps, and they were not cut as others were.
        done = done.copy()
        done[unexplained], done[-1] = True, done[-1] or (blank[-1] and not truncated[-1])
        cut, in_doubt = cut & truncated[lasts], False
    limited = at_one_length or (cut if binned else cut & truncated[lasts]).any()
    return Episodes(done, begins, log.time_limit or (int(lengths.max()) if limited else None), in_doubt)


def _dead_end_entries(log: Log, done: Mask, truncated: Mask) -> Mask:
    """The steps into a state that is never left, where that is an ending rather than a cut.

    It is one if most episodes stop that way, or if the log marks no endings and several stop in that state.
    """
    assert log.states is not None
    blank = (log.next_obs < 0) & ~done
    never_left = np.bincount(log.obs[~blank], minlength=len(log.states)) == 0
    # A row with a blank `next` only shows where its episode stopped, and says whether it was cut there.
    cut = truncated | np.append((truncated & blank)[1:], False)
    enters: Mask = np.append(never_left, False)[log.next_obs] & ~done & ~cut
    if not enters.any():
        return enters
    stops = done | truncated | blank | enters
    if log.episode is not None:
        stops[:-1] |= log.episode[1:] != log.episode[:-1]
    stops &= ~(blank & np.append(False, enters[:-1]))
    entries = np.bincount(log.next_obs[enters], minlength=len(log.states))[log.next_obs]
    repeated = enters & (entries > 1)
    if np.count_nonzero(repeated) > np.count_nonzero(stops) / 2:
        # A state that only the log's last step enters may just be where the log stops.
        return np.append(enters[:-1], repeated[-1])
    return np.asarray(enters & (entries >= _ENTRIES_OF_AN_END) & (not done.any()))


def _beginnings(log: Log, stops: Mask) -> Mask | None:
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
    follows = begins[1:] | stops[:-1] | (log.obs[1:] == log.next_obs[:-1])
    return begins if follows.all() else None


def _resumes(step: Floats, first: Ints, again: Ints) -> bool:
    """Whether an episode number comes back at another step than it first began with."""
    return bool((np.nan_to_num(step[first[again]]) != np.nan_to_num(step[first[again + 1]])).any())
