import math

import numpy as np
import pytest
import scipy.sparse as sp
from check_helpers import MARGINS, RISE_OF_10, cli, corridor, project, rules, statuses, write  # noqa: F401

import mdpsym
from mdpsym import ConvergenceError, InputError, check

RING = np.roll(np.eye(3), 1, axis=1)
# For the one-way ring, S has 1 on its diagonal and −γ/2 off it, and K has ±γ/2 off it.
RING_SKEW = math.sqrt(6 * 0.495**2 / (3 + 6 * 0.495**2))
TRAP = {"transitions": [[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]], "terminal": [2], "start": 0}
OFF_POLICY = {"transitions": [[0, 1], [0, 1]], "weights": [0.5, 0.5], "gamma": 0.9, "terminal": []}


@pytest.mark.parametrize("reports", [True, False])
@pytest.mark.parametrize(
    ("length", "limits", "broken"),
    [
        (4, {}, []),
        (5, {}, ["aligned"]),
        (5, {"min_margin": -0.09}, []),
        (5, {"min_margin": -0.07}, ["min-margin"]),
        (4, {"min_margin": 0.17}, ["min-margin"]),
        (4, {"max_rise": 1}, []),
        (10, {"max_rise": 1.52}, []),
        (10, {"max_rise": 1.51}, ["max-rise"]),
        (10, {"max_rise": 2, "min_margin": -1}, ["min-margin"]),
        (5, {"max_skew": 0.9}, ["aligned"]),
        (4, {"max_skew": 0.1, "require_reversible": True}, ["max-skew", "reversible"]),
        (10, {"gamma": 0.94}, []),
    ],
)
def test_rules(length, limits, broken, reports):
    result = check(corridor(length), reports=reports, **limits)
    assert rules(result) == broken
    assert (result.exit_code, bool(result)) == ((1, False) if broken else (0, True))


def test_a_finding_gives_the_figure_the_limit_and_the_states():
    margin, rise = check(corridor(10), min_margin=-1, max_rise=1.2).results[0].findings
    assert (margin.value, margin.limit) == (pytest.approx(MARGINS[10], abs=1e-5), -1)
    assert (rise.value, rise.limit) == (pytest.approx(RISE_OF_10, abs=1e-3), 1.2)
    assert "-1.045, below the limit of -1." in margin.message
    assert margin.states and all(state in margin.message for state in margin.states)
    (skew,) = check(RING, max_skew=0.5).results[0].findings
    assert skew.value == pytest.approx(RING_SKEW)
    assert "0 → 1" in skew.message and set(skew.states) == {"0", "1", "2"}


def test_findings_do_not_depend_on_the_report():
    limits = {"min_margin": 0, "max_rise": 1.1, "max_skew": 0.1, "require_reversible": True}
    full, lean = (check(corridor(10), reports=reports, **limits).results[0] for reports in (True, False))
    assert full.findings == lean.findings and len(full.findings) == 4
    assert lean.report is None
    assert full.report.to_dict() == mdpsym.analyze(corridor(10)).to_dict()


def test_a_figure_and_its_limit_never_look_equal():
    message = check(RING, max_skew=round(RING_SKEW - 1e-7, 7)).results[0].findings[0].message
    assert f"{RING_SKEW:.7g}" in message


def test_rounding_does_not_fail_a_margin_at_its_limit():
    assert check(sp.csr_array(RING), min_margin=1)
    assert check((RING + RING.T) / 2, min_margin=1, max_skew=0, require_reversible=True)


@pytest.mark.parametrize("reports", [True, False])
def test_the_rules_are_about_the_learner_that_was_named(reports):
    phi = np.array([[1.0], [2], [3], [4]])
    A = (np.eye(4) - 0.99 * np.eye(4, k=1)) / 4
    S = (A + A.T) / 2
    # Under one feature, exp(−φφᵀAt) = I − (1 − exp(−φᵀAφ t)) Π, where Π projects on φ.
    projection = phi @ phi.T @ A / (phi.T @ A @ phi)
    end = np.eye(4) - projection
    peak = np.linalg.eigvals(np.linalg.solve(S, end.T @ S @ end)).real.max()

    def broken(**limits):
        return rules(check(corridor(4, features=phi), reports=reports, **limits))

    assert (broken(features="none"), broken()) == ([], ["aligned"])
    assert broken(min_margin=-1e9) == broken(min_margin=-1e9, kernel=phi @ phi.T) == ["min-margin"]
    assert (broken(max_rise=peak * 1.001), broken(max_rise=peak * 0.999)) == ([], ["max-rise"])


def test_no_limit_excuses_indefinite_or_undecided():
    result = check(OFF_POLICY, TRAP, min_margin=-100, max_rise=100)
    assert rules(result) == ["indefinite", "undecided"]
    assert list(statuses(result).values()) == ["fail", "error"]
    assert result.exit_code == 2


def test_the_rise_is_computed_above_the_size_of_a_full_report(monkeypatch):
    monkeypatch.setattr("mdpsym.analysis.report.FULL_REPORT_STATES", 5)
    (result,) = check(corridor(10), max_rise=1.2).results
    assert result.report.alignment.peak_rise == pytest.approx(RISE_OF_10, abs=1e-3)
    assert result.status == "fail"


def raising(error):
    def fail(*arguments):
        raise error

    return fail


def test_a_missing_figure_never_passes(monkeypatch):
    monkeypatch.setattr("mdpsym.solvers.dense.DenseSolver.peak", raising(ConvergenceError("no")))
    monkeypatch.setattr("mdpsym.theory.skew.frobenius_norm", lambda matrix: None)
    result = check(corridor(10), max_rise=100, max_skew=100, reports=False)
    assert (rules(result), result.exit_code) == (["max-rise", "max-skew"], 2)


def test_only_what_the_rules_need_is_computed(monkeypatch):
    for name in ("Analysis.peak", "frobenius_skew", "Figures.report", "Figures.witness"):
        monkeypatch.setattr(f"mdpsym.checks.facts.{name}", raising(AssertionError(name)))
    assert cli(write("a.json", corridor(10)), "--min-margin", -2).exit_code == 0


@pytest.mark.parametrize(
    ("error", "rule"),
    [(ZeroDivisionError(), "crash"), (SystemExit(0), "crash"), (MemoryError(), "too-large")],
)
def test_a_crash_is_an_error(monkeypatch, error, rule):
    monkeypatch.setattr("mdpsym.checks.facts.Analysis.assess", raising(error))
    result = check(corridor(4))
    assert (rules(result), result.exit_code) == ([rule], 2)


@pytest.mark.parametrize(
    "wrong", [{"min_margin": math.nan}, {"max_rise": 0.5}, {"max_skew": -1}, {"jobs": -1}, {"gama": 0.9}]
)
def test_bad_arguments_are_refused_before_any_work(wrong):
    with pytest.raises(InputError, match=r"must be|Did you mean 'gamma'"):
        check(corridor(4), **wrong)


def test_an_empty_list_is_no_pass():
    with pytest.raises(InputError, match="empty"):
        check([])


@pytest.mark.parametrize("limit", [None, -5])
def test_a_margin_with_no_lower_bound_is_said_in_words(limit):
    features = [[1, place] for place in range(10)]
    (finding,) = check(corridor(10), features=features, min_margin=limit).results[0].findings
    assert "has no lower bound" in finding.message
