"""Which axis of an array is the state, the action and the next state."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpsym.arrays import Floats, Matrix
from mdpsym.errors import InputError
from mdpsym.formats.validation.rows import ROUNDED, sum_to_one
from mdpsym.formats.values import floats, numeric, shape_text
from mdpsym.limits import require_memory, require_states
from mdpsym.linalg.matrices import row_sums
from mdpsym.options import Options

_ORDERS = ("san", "asn", "sna", "nsa")


def is_stack(value: Any) -> bool:
    """Whether `value` is a list of sparse matrices, one for each action, as the MDP toolboxes have it."""
    return isinstance(value, list | tuple) and any(map(sp.issparse, value))


def as_array(value: Any) -> Any:
    """A dense or sparse array of real numbers. A stack becomes [action][state][next]."""
    if is_stack(value):
        layers = [sp.coo_array(as_array(layer)) for layer in value]
        if len({layer.shape for layer in layers}) > 1 or layers[0].ndim != 2:
            raise InputError("its matrices differ in shape. Give one [state][next] matrix for each action.")
        return sp.coo_array(sp.vstack(layers)).reshape((len(layers), *layers[0].shape))
    if not sp.issparse(value):
        return numeric(value)
    require_states(max(value.shape))
    if value.dtype.kind not in "biuf":
        raise InputError(f"it holds values of type {value.dtype.name}. Give real numbers.")
    return value


def as_rows(array: Any, order: str) -> Matrix:
    """[state, action][next] in doubles, sharing memory with `array` where it can."""
    if list(order) != (wanted := [axis for axis in "san" if axis in order]):
        array = array.transpose([order.index(axis) for axis in wanted])
    if not sp.issparse(array):
        return np.ascontiguousarray(floats(array)).reshape(-1, array.shape[-1])
    require_memory(16 * np.prod(array.shape[:-1], dtype=float), "The sparse array")
    rows = sp.csr_array(
        (array if array.ndim == 2 else array.reshape((-1, array.shape[-1]))).astype(float, copy=False)
    )
    if not rows.has_canonical_format or not rows.data.all():
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def choose_order(array: Any, stated: str | None, infer: bool, options: Options) -> str:
    shape = f"its shape is {shape_text(array.shape)}"
    if array.ndim not in (2, 3) or 0 in array.shape:
        raise InputError(f"{shape}. Give a matrix [state][next] or an array [state][action][next].")
    if stated is not None and stated not in (_ORDERS if array.ndim == 3 else ("sn", "ns")):
        raise InputError(f"{shape}, which --axes {stated} does not describe. Give one letter for each axis.")
    if array.ndim == 2:
        if array.shape[0] != array.shape[1]:
            raise InputError(f"{shape}, which is not square. Give one row and one column for each state.")
        return stated or "sn"
    fitting = [order for order in _ORDERS if array.shape[order.index("s")] == array.shape[order.index("n")]]
    if not fitting:
        raise InputError(f"{shape}. Two of its axes, the state and the next state, must be equally long.")
    if stated is None and infer:
        return _inferred(array, fitting, options)
    if (order := stated or "san") not in fitting:
        raise InputError(f"{shape}, which does not fit the order {order}. Use {_choices(fitting)}.")
    return order


def _inferred(array: Any, fitting: list[str], options: Options) -> str:
    if len(fitting) == 1 or array.shape == (1, 1, 1):
        return fitting[0]
    sums = {order: _sums(array, order) for order in fitting}
    if options.get("substochastic"):
        valid = [order for order in fitting if (sums[order] <= 1 + ROUNDED).all()]
    else:
        valid = [order for order in fitting if sum_to_one(sums[order])]
    if len(valid) == 1:
        return valid[0]
    cause = "more than one order of its axes fits" if valid else "its rows sum to 1 in no order of its axes"
    raise InputError(
        f"its shape is {shape_text(array.shape)}, and {cause}. Use {_choices(valid or fitting)}."
    )


def _sums(array: Any, order: str) -> Floats:
    if sp.issparse(array):
        return row_sums(as_rows(array, order))
    with np.errstate(all="ignore"):
        return np.asarray(array.sum(axis=order.index("n"), dtype=float))


def _choices(orders: list[str]) -> str:
    return " or ".join(f"--axes {order}" for order in orders) + " (s: state, a: action, n: next state)"
