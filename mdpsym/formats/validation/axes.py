"""Which axis of an array is the state, the action and the next state."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpsym.arrays import Floats, Matrix
from mdpsym.errors import InputError
from mdpsym.formats.validation.rows import sums_fit
from mdpsym.formats.values import floats, numeric, shape_text
from mdpsym.limits import require_memory, require_states
from mdpsym.linalg.matrices import row_sums
from mdpsym.options import Options

_ORDERS = ("san", "asn", "sna", "nsa")


def is_stack(value: Any) -> bool:
    """Whether `value` has a matrix for each action as the MDP toolboxes do: sparse ones, or objects."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and value.ndim == 1 and len(value) > 0 and np.ndim(value[0]) == 2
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


def choose_order(array: Any, stated: str | None, options: Options) -> str:
    """The order of the axes: the `stated` one if it fits the shape, and else the only one that can be."""
    shape = f"its shape is {shape_text(array.shape)}"
    if array.ndim not in (2, 3) or 0 in array.shape:
        raise InputError(f"{shape}. Give a matrix [state][next] or an array [state][action][next].")
    if stated is not None and stated not in (_ORDERS if array.ndim == 3 else ("sn", "ns")):
        raise InputError(f"{shape}, which --axes {stated} does not describe. Give one letter for each axis.")
    if array.ndim == 2:
        if array.shape[0] != array.shape[1]:
            raise InputError(
                f"{shape}, which is not square. Give one row and one column for each state, or named "
                "columns if its rows are transitions or steps."
            )
        return stated or "sn"
    fitting = [order for order in _ORDERS if array.shape[order.index("s")] == array.shape[order.index("n")]]
    if not fitting:
        raise InputError(f"{shape}. Two of its axes, the state and the next state, must be equally long.")
    if stated is None:
        return fitting[0] if len(fitting) == 1 else _inferred(array, fitting, options)
    if stated not in fitting:
        raise InputError(f"{shape}, which does not fit the order {stated}. Use {_choices(fitting)}.")
    return stated


def _inferred(array: Any, orders: list[str], options: Options) -> str:
    """The one of these orders in which the rows sum to 1."""
    valid = [order for order in orders if sums_fit(_sums(array, order), options)]
    left = valid or orders
    if len(left) == 1 or _are_alike(array, left):
        return left[0]
    cause = "more than one order of its axes fits" if valid else "its sums show no order of its axes"
    raise InputError(f"its shape is {shape_text(array.shape)}, and {cause}. Use {_choices(left)}.")


def _are_alike(array: Any, orders: list[str]) -> bool:
    """Whether these orders all give the same model, as they do for a single state."""
    first = as_rows(array, orders[0])
    return all(abs(first - as_rows(array, order)).max() == 0 for order in orders[1:])


def _sums(array: Any, order: str) -> Floats:
    if sp.issparse(array):
        return row_sums(as_rows(array, order))
    with np.errstate(all="ignore"):
        return np.asarray(array.sum(axis=order.index("n"), dtype=float))


def _choices(orders: list[str]) -> str:
    return " or ".join(f"--axes {order}" for order in orders) + " (s: state, a: action, n: next state)"
