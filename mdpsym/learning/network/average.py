"""One curve from the records of many seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.curves import rise_of
from mdpsym.learning.network.record import Record, rounding_doubt
from mdpsym.learning.schedule import elapsed
from mdpsym.results.simulation import Curve, MethodName, Sampling


def mean_curve(
    method: MethodName, records: Sequence[Record], points: list[int], sampling: Sampling, final_value: Floats
) -> Curve:
    """Each figure's mean over the seeds, at the steps `points`, as far as every seed got."""
    reached = min(len(record.series["E"]) for record in records)
    by_seed = {name: np.array([r.series[name][:reached] for r in records]) for name in records[0].series}
    time = np.array([elapsed(sampling, step) for step in points[:reached]])
    fields: dict[str, Any] = {name: figures.mean(axis=0) for name, figures in by_seed.items()}
    seeds, rounding = tuple(record.seed for record in records), max(record.rounding for record in records)
    for name in ("E", "value_error"):
        if len(records) > 1:
            fields[f"{name}_stderr"] = by_seed[name].std(axis=0, ddof=1) / np.sqrt(len(records))
        # The mean can rise only if some seed did.
        if any(getattr(seed, f"{name}_rise") for seed in seeds):
            fields[f"{name}_rise"] = rise_of(time, fields[name], rounding_doubt(fields[name], rounding))
    return Curve(
        method=method,
        time=time,
        step=np.array(points[:reached]),
        diverged=any(seed.diverged_at is not None for seed in seeds),
        final_value=final_value,
        sampling=sampling,
        seeds=seeds,
        **fields,
    )
