"""Implicit time steps, which follow a stiff flow at a cost that does not grow with its stiffness."""

from mdpsym.arrays import Floats
from mdpsym.chain.weighted import WeightedChain
from mdpsym.linalg.matrices import scale_rows
from mdpsym.linalg.operators import Diagonal, Operator, identity_like, lazily, operator
from mdpsym.linalg.solve import linear_solver
from mdpsym.solvers.table import TableSolver
from mdpsym.theory.key_matrix import Method, multi_step, td_operator, trace_operator


def td_resolvent(chain: WeightedChain, method: Method, step: float) -> Operator:
    """(I + step A)⁻¹. States without weight are allowed."""
    method = method.plainest()
    B, rates = td_operator(chain, method.gamma), step * chain.weights
    if method.lambda_:
        # L and B commute, so I + RL⁻¹B = (L + RB)L⁻¹, and nothing fills in.
        L = trace_operator(B, method.lambda_)
        return lazily(L) @ _implicit_step(rates, L, B)
    B = multi_step(B, method)
    return _implicit_step(rates, identity_like(B), B)


def descent_resolvent(solver: TableSolver, step: float) -> Operator:
    """(I + step S)⁻¹."""
    return _implicit_step(step * solver.weights, identity_like(solver.H), solver.H)


def _implicit_step(rates: Floats, before: Operator, after: Operator) -> Operator:
    """(before + diag(rates) after)⁻¹, with the rows scaled so that no rate makes it stiff."""
    damping = 1 / (1 + rates)
    solver = linear_solver(Diagonal(damping) @ before + Diagonal(rates * damping) @ after, "a time step")
    return operator(
        len(rates),
        lambda v: solver.solve(scale_rows(damping, v)),
        lambda v: scale_rows(damping, solver.solve(v, True)),
    )
