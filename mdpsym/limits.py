"""Limits on size, and the memory and cores that this process may use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from mdpsym.errors import LimitError

MAX_STATES = 50_000_000
# Asking how much memory is free would take longer than a job of this many bytes.
_ALWAYS_FITS = 2**25

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# By controller, which version 2 of Linux's control groups leaves blank: the files with a group's limit and
# its use, and the line of memory.stat with the file cache that counts as used but would be given up.
_GROUP_FIGURES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_states(count: int) -> None:
    if count > MAX_STATES:
        raise LimitError(f"{count:,} states are too many: the limit is {MAX_STATES:,}.")


def fits_in_memory(size: float) -> bool:
    return size <= _ALWAYS_FITS or size <= _available()


def require_memory(size: float, purpose: str) -> None:
    """Refuse `purpose` (a noun phrase) unless `size` more bytes are free."""
    if not fits_in_memory(size):
        raise LimitError(
            f"{purpose} is too large: it needs about {size / 2**30:,.2f} GiB of memory, and "
            f"{_available() / 2**30:,.2f} GiB are free. Use a smaller input, or allow more memory."
        )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def free_under_ulimit() -> float:
    """The bytes that the process's own limits leave it. Infinite if it has none."""
    if sys.platform != "linux":
        return math.inf
    import resource

    free = math.inf
    # The columns of statm that count the pages of the address space and of the data.
    for kind, column in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            pages = int(Path("/proc/self/statm").read_text().split()[column])
            free = min(free, limit - pages * resource.getpagesize())
    return free


def _available() -> int:
    """The bytes that are free on the machine, in the container and under `ulimit`, whichever is least."""
    import psutil

    return max(
        0, int(min(psutil.virtual_memory().available, free_under_ulimit(), *_free_in_control_groups()))
    )


def _free_in_control_groups() -> Iterator[int]:
    """What each limit leaves: that of this process's group, and those of the groups that hold it."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _GROUP_FIGURES:
            continue
        limit, usage, cache = _GROUP_FIGURES[controller]
        own = PurePosixPath(name.lstrip("/"))
        for group in (own, *own.parents):
            folder = _GROUPS / controller / group
            # A container sees only some of these folders, and a group without a limit says "max".
            with suppress(OSError, ValueError):
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                used = int((folder / usage).read_text()) - int(stat.get(cache, 0))
                yield int((folder / limit).read_text()) - used
