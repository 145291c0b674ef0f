"""What all the pictures share."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mdpsym.render.text import clipped, printable
from mdpsym.render.views.common import conditions, learner_name
from mdpsym.results.document import ModelDocument

# The palette of Okabe and Ito, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
BLUE, VERMILION, GREEN = PALETTE[:3]
GREY = "#666666"
# Lines differ in more than colour, for print and for curves that coincide.
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))

STYLE: dict[str, Any] = {
    # A state called $5 is no formula.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,
    "svg.hashsalt": "mdpsym",
}


def panels(
    result: ModelDocument, rows: int, columns: int, size: tuple[float, float], learner: str | None = None
) -> tuple[Figure, list[Any]]:
    """A titled figure of panels, each of `size` inches."""
    width = max(columns * size[0], 5)
    figure = Figure((width, rows * size[1] + 0.5), layout="compressed")
    name = clipped(printable(result.model.name or result.model.source), 60)
    title = f"{name}: {learner or learner_name(result.settings)} {printable(conditions(result))}"
    figure.suptitle(textwrap.fill(title, int(11 * width)), fontsize=10.5, fontweight="bold")
    return figure, list(figure.subplots(rows, columns, squeeze=False).ravel())


def say(axes: Any, text: str) -> None:
    """Words in place of a plot that has nothing to show."""
    text = textwrap.fill(printable(text), 50)
    axes.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set_axis_off()


def power_of_ten(exponent: float, _position: object = None) -> str:
    """A tick label for an axis that holds log₁₀, which may lie past underflow."""
    if -3 <= exponent < 3:
        return f"{10**exponent:.3g}"
    whole = int(round(exponent, 6) // 1)
    return f"{10 ** (exponent - whole):.2g}e{whole}".replace("-", "−")


def use_log_scale(axes: Any) -> None:
    """Make the y axis logarithmic, with labels in plain text."""
    axes.set_yscale("log")
    axes.yaxis.set(major_formatter=lambda value, _: power_of_ten(np.log10(value)), minor_formatter="")
