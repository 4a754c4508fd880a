"""Parses the condition of `--where`. Python's parser reads it, and nothing ever runs it."""

import ast
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from dask_al.core.arrays import Mask
from dask_al.core.errors import InputError
from dask_al.core.expressions import SYNTAX_ERRORS, parsed
from dask_al.core.pool import Block
from dask_al.labelling.comparisons import Comparisons, Condition
from dask_al.store.state import State

_LONGEST = 1_000_000  # characters
# Each comparison, and the same with its sides swapped.
_ORDERS = {
    ast.Lt: (operator.lt, operator.gt),
    ast.LtE: (operator.le, operator.ge),
    ast.Gt: (operator.gt, operator.lt),
    ast.GtE: (operator.ge, operator.le),
}
_NEGATIONS = (ast.NotEq, ast.NotIn, ast.IsNot)
_HINT = (
    "Compare columns with plain values, as in: city == 'Oslo' and 18 <= age < 65. Put text in "
    "quotes, and a column whose name is not one word in `backticks`."
)


def parse_condition(state: State, text: str) -> Condition:
    """A function that tells which rows of a chunk meet the condition."""
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise InputError(f"Give --where as text of at most {_LONGEST:,} characters. {_HINT}")
    parser = _Parser(comparisons := Comparisons(state))
    try:
        condition = parser.condition(parsed(text))
    except InputError:
        raise
    except SYNTAX_ERRORS:
        raise InputError(f"Cannot read the condition {text[:200]!r}. {_HINT}") from None
    comparisons.table.warn_if_recovered(comparisons.used)
    return condition


class _Parser:
    """Its methods raise a ValueError at any syntax that a condition may not have."""

    def __init__(self, comparisons: Comparisons) -> None:
        self._make = comparisons

    def condition(self, node: ast.expr) -> Condition:
        match node:
            case ast.BoolOp(op=word, values=parts):
                join = operator.and_ if isinstance(word, ast.And) else operator.or_
                return partial(_joined, join, list(map(self.condition, parts)))
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return partial(_negated, self.condition(part))
            case ast.Compare(left=first, ops=signs, comparators=others):
                links = list(map(self._comparison, [first, *others], signs, others))
                return partial(_joined, operator.and_, links)
        return self._make.being_true(_name(node))

    def _comparison(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> Condition:
        is_swapped = not isinstance(left, ast.Name)
        name = _name(right if is_swapped else left)
        value = _value(left if is_swapped else right)
        is_membership = isinstance(sign, ast.In | ast.NotIn)
        if isinstance(value, list) != (is_membership and not is_swapped):
            raise ValueError
        if type(sign) in _ORDERS:
            return self._make.ordered(name, _ORDERS[type(sign)][is_swapped], value)
        if is_membership and is_swapped:
            found = self._make.containing(name, value)
        else:
            found = self._make.among(name, value if is_membership else [value])
        return partial(_negated, found) if isinstance(sign, _NEGATIONS) else found


def _name(node: ast.expr) -> str:
    if not isinstance(node, ast.Name):
        raise ValueError
    return node.id


def _value(node: ast.expr) -> Any:
    match node:
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return list(map(_single_value, parts))
    return _single_value(node)


def _single_value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
    raise ValueError


def _joined(join: Callable[[Mask, Mask], Mask], parts: list[Condition], block: Block) -> Mask:
    return reduce(join, (part(block) for part in parts))


def _negated(part: Condition, block: Block) -> Mask:
    return ~part(block)
