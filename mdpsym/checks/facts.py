"""The figures of one model that rules ask for. Each is computed when first asked, or read off the report."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.analysis.plot_data import top_states
from mdpsym.analysis.report import Figures
from mdpsym.errors import ConvergenceError
from mdpsym.results.report import MOST_STATES_IN_JSON, Report, Reversibility, Vectors
from mdpsym.theory.skew import frobenius_skew


class Facts:
    def __init__(self, analysis: Analysis, with_report: bool) -> None:
        self.analysis, self.found = analysis, analysis.assessment
        self.alignment = self.found.alignment
        self._figures = Figures(analysis)
        self._report = self._figures.report(full=False, matrices=False) if with_report else None
        if self._report:
            self.alignment = self._report.alignment

    @property
    def flows(self) -> Reversibility:
        return self.analysis.flows if self.found.chain else Reversibility()

    def rise(self) -> float | None:
        """At any size. None if the search for it fails."""
        if self.alignment.verdict == "aligned":
            return 1.0
        if self.alignment.peak_rise is None and self.found.definite:
            try:
                peak = self.analysis.peak
            except (ConvergenceError, np.linalg.LinAlgError):
                return None
            self.alignment = replace(self.alignment, peak_rise=peak.rise, peak_time=peak.time)
        return self.alignment.peak_rise

    def skew(self) -> float | None:
        if self.found.symmetric:
            return 0.0
        return frobenius_skew(*self.analysis.table.S_and_K)[1] if self.found.definite else None

    @cached_property
    def rising_states(self) -> tuple[str, ...]:
        """Where the fastest witness raises E most."""
        if self._report:
            top = self._report.witness.top_states if self._report.witness else ()
        else:
            witness = self._figures.witness()
            top = top_states(self.analysis.chain, witness) if witness else ()
        return tuple(entry.state for entry in top)

    def report(self) -> Report | None:
        """Without the arrays that JSON leaves out, which would pile up over many models."""
        if self._report is None:
            return None
        vectors = self._report.vectors
        if len(vectors.states) > MOST_STATES_IN_JSON:
            vectors = Vectors(vectors.states, None, None, None, None)
        return replace(self._report, alignment=self.alignment, vectors=vectors, plot_data=None)
