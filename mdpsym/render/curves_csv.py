"""A simulation's curves as CSV: a row for each method and time. It holds none of the user's text."""

import csv
import io
from pathlib import Path

from mdpsym.files import write_atomically
from mdpsym.results.document import to_json
from mdpsym.results.simulation import NETWORK_SERIES, SERIES, Simulation


def save_curves(simulation: Simulation, path: Path) -> None:
    """Write the curves to `path`. What is null in the JSON is a blank cell."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = SERIES + NETWORK_SERIES if simulation.network else SERIES
    writer.writerow(["method", *names])
    for curve in simulation.curves:
        columns = [to_json(getattr(curve, name)) or [None] * len(curve.time) for name in names]
        writer.writerows([curve.method, *row] for row in zip(*columns, strict=True))
    with write_atomically(path) as stream:
        stream.write(text.getvalue().encode())
