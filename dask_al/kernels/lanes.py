"""`Lanes`: 64 floats that numba keeps in vector registers and treats as one number.

numba's own vectoriser sends every partial result through memory when a loop's length is not known
at compile time, which halves the speed of the Gaussian sums. LLVM splits this type into whatever
registers the processor has. Every lane runs the same instructions, so a row's result cannot depend
on its place in a block.

After editing this file, touch the kernels that use it: numba's cache does not follow imports.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model

WIDTH = 64
QUARTER = WIDTH // 4

Lanes = Any  # exists only inside compiled code
intrinsic: Callable[[Callable[..., Any]], Any] = _intrinsic  # numba's decorator is untyped


class _LanesType(types.Type):  # type: ignore[misc]  # numba is untyped
    def __init__(self, dtype: Any, count: int = WIDTH) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: _LanesType) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    first = builder.gep(data, [builder.mul(arguments[1], arguments[1].type(lanes.count))])
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _converted(context: Any, builder: Any, value: Any, source: Any, target: _LanesType) -> Any:
    vector = context.get_value_type(target)
    if isinstance(source, _LanesType):
        return value if source == target else builder.fpext(value, vector)
    scalar = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), target.count)(None))


def _loader(count: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        """The `index`-th run of `count` values in a C-contiguous array."""
        lanes = _LanesType(array.dtype, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, signature, arguments, lanes), align=4)

        return lanes(array, types.intp), generate

    return load


load, load_quarter = _loader(WIDTH), _loader(QUARTER)


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    """The inverse of `load` and `load_quarter`."""
    lanes = _LanesType(array.dtype, values.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, lanes)
        builder.store(arguments[2], address, align=4)

    return types.none(array, types.intp, lanes), generate


@intrinsic
def filled(_: Any, scalar: Any) -> Any:
    """The same value in every lane."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _converted(context, builder, arguments[0], scalar, _LanesType(scalar))

    return _LanesType(scalar)(scalar), generate


@intrinsic
def low_bits_as_exponent(_: Any, lanes: Any) -> Any:
    """2 ** (b - 127) for float32 lanes whose lowest nine bits hold the number b < 255."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        integers = ir.VectorType(ir.IntType(32), WIDTH)
        shifted = builder.shl(builder.bitcast(arguments[0], integers), integers([23] * WIDTH))
        return builder.bitcast(shifted, arguments[0].type)

    return lanes(lanes), generate


@intrinsic
def split_exponent(_: Any, lanes: Any) -> Any:
    """(m, e) with lanes = m * 2 ** e and m from √½ to √2, for positive float32 lanes."""
    both = types.UniTuple(lanes, 2)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        floats, integers = arguments[0].type, ir.VectorType(ir.IntType(32), WIDTH)
        bits, places = builder.bitcast(arguments[0], integers), integers([23] * WIDTH)
        exponent = builder.ashr(builder.sub(bits, integers([0x3F3504F3] * WIDTH)), places)
        rest = builder.bitcast(builder.sub(bits, builder.shl(exponent, places)), floats)
        return context.make_tuple(builder, both, [rest, builder.sitofp(exponent, floats)])

    return both(lanes), generate


@intrinsic
def any_negative(_: Any, lanes: Any) -> Any:
    """Whether some lane is below zero or not a number."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        mask = builder.fcmp_unordered("<", arguments[0], arguments[0].type(None))
        bits = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0))

    return types.boolean(lanes), generate


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation whose result has the type of its first `Lanes` operand."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        result = left if isinstance(left, _LanesType) else right

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return emit(
                builder,
                _converted(context, builder, arguments[0], left, result),
                _converted(context, builder, arguments[1], right, result),
            )

        return result(left, right), generate

    return apply


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants both signatures alike
        if isinstance(left, _LanesType) or isinstance(right, _LanesType):
            return lambda left, right: apply(left, right)
        return None

    overload(symbol)(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
least = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
