"""A cost that is computed from a row's columns, such as `0.75 * amount + 20`."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.expressions import SYNTAX_ERRORS, parsed
from dask_al.core.moments import LARGEST_VALUE

_LONGEST = 500  # characters
_SIGNS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": np.minimum, "max": np.maximum}


class Formula:
    """Arithmetic on the `columns` that it names. Its `text` is as the user wrote it."""

    def __init__(self, text: str) -> None:
        self.text, self.columns = text.strip(), list[str]()

        def noted(name: str) -> float:
            self.columns += [] if name in self.columns else [name]
            return 1.0

        try:
            self._tree = parsed(text if len(text) <= _LONGEST else "")
            _value(self._tree, noted)
        except (*SYNTAX_ERRORS, OverflowError):
            raise InputError(
                f"Cannot read the cost {text[:200]!r}. Give a number, or a formula of at most "
                f"{_LONGEST} characters such as 0.75 * amount + 20. It may use + - * /, min(a, b) "
                "and max(a, b). Write its numbers with a decimal point and no thousands separator, "
                "and put a column whose name is not one word in `backticks`."
            ) from None

    def __call__(self, columns: Mapping[str, Floats]) -> Floats:
        return np.asarray(_value(self._tree, columns.__getitem__), np.float64)

    def fault_in(self, values: Floats) -> tuple[int, str] | None:
        """The position of the first of its values that is no cost, and a message about it."""
        if len(values) == 0 or (values.min() >= 0 and values.max() <= LARGEST_VALUE):
            return None
        at = int(np.argmin((values >= 0) & (values <= LARGEST_VALUE)))
        if np.isnan(value := values[at]):
            problem = "has no value, since a column is blank or it divides 0 by 0"
        else:
            problem = f"is {value:g}, but a cost must be finite and not negative"
        return at, f"the cost {self.text!r} {problem}."


def _value(node: ast.expr, column: Callable[[str], Any]) -> Any:
    """Raises a ValueError at any syntax that a formula may not have."""
    with np.errstate(all="ignore"):
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return float(number)
            case ast.Name(id=name):
                return column(name)
            case ast.UnaryOp(op=ast.USub(), operand=part):
                return -_value(part, column)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
                return _SIGNS[type(sign)](_value(left, column), _value(right, column))
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _], keywords=[]):
                # A third argument would let 10,000 pass as two numbers.
                return _FUNCTIONS[name](*(_value(part, column) for part in node.args))
    raise ValueError
