"""A numba type for a short vector of numbers that lives in registers.

A pack takes Python's arithmetic, comparison and bit operators, with another pack or with a plain
number, so a formula reads the same for a pack as for an array. LLVM maps it to whatever vector
instructions the processor has. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

# Kernels call an intrinsic without its first parameter, which numba's annotations do not say.
intrinsic: Any = extending.intrinsic

FEATURES: str = vars(config)["CPU_FEATURES"]  # of the processor that numba compiles for
if FEATURES is None:
    FEATURES = codegen.get_host_cpu_features()

# Four packs of sums and one of operands must fit in the registers at once.
PACK_BYTES = 256 if "+avx512f" in FEATURES else 64


class Pack(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Pack({dtype}, {count})")


@register_model(Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: Pack) -> None:
        element = manager.lookup(pack.dtype).get_value_type()
        super().__init__(manager, pack, ir.VectorType(element, pack.count))


def _is_real(dtype: Any) -> bool:
    return isinstance(dtype, types.Float)


def _coerce(context: Any, builder: Any, value: Any, source: Any, target: Pack) -> Any:
    """A number or a pack as a pack of the target type. Packed integers are unsigned."""
    vector = context.get_value_type(target)
    if not isinstance(source, Pack):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), target.count)(None)
        return builder.shuffle_vector(first, first, everywhere)
    if source.dtype == target.dtype:
        return value
    wider = getattr(source.dtype, "bitwidth", 1) < target.dtype.bitwidth
    if _is_real(source.dtype):
        return (builder.fpext if wider else builder.fptrunc)(value, vector)
    if _is_real(target.dtype):
        return builder.uitofp(value, vector)
    return (builder.zext if wider else builder.trunc)(value, vector)


def _first_pack(operands: Any) -> Pack | None:
    return next((each for each in operands if isinstance(each, Pack)), None)


def _define(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Give a binary operator its meaning for packs."""

    @type_callable(function)
    def _(context: Any) -> Any:
        def result(a: Any, b: Any) -> Pack | None:
            pack = _first_pack((a, b))
            return Pack(types.boolean, pack.count) if pack and compares else pack

        return result

    @lower_builtin(function, Pack, Pack)
    @lower_builtin(function, Pack, types.Number)
    @lower_builtin(function, types.Number, Pack)
    def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pack: Any = _first_pack(signature.args)
        a, b = (_coerce(context, builder, *x, pack) for x in zip(args, signature.args, strict=True))
        return emit(builder, _is_real(pack.dtype), a, b)


def _instruction(for_reals: str, for_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, real: bool, a: Any, b: Any) -> Any:
        if real:  # "contract" allows fused multiply-adds, and no other rewriting
            return getattr(builder, for_reals)(a, b, flags=["contract"])
        return getattr(builder, for_integers)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, real: bool, a: Any, b: Any) -> Any:
        return (builder.fcmp_ordered if real else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _choice(symbol: str) -> Callable[..., Any]:
    compare = _comparison(symbol)
    return lambda builder, real, a, b: builder.select(compare(builder, real, a, b), a, b)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "xor": ("", "xor"),
    "lshift": ("", "shl"),
    "rshift": ("", "lshr"),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), _instruction(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _comparison(_symbol), compares=True)
_define(min, _choice("<"))
_define(max, _choice(">"))


def _llvm(builder: Any, name: str, result: Any, value: Any) -> Any:
    """Call one of LLVM's own functions on a vector."""
    name = f"llvm.{name}.v{value.type.count}{value.type.element.intrinsic_name}"
    kind = ir.FunctionType(result, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `array[index]`, for a call that starts with those two arguments."""
    array, index = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, args[1]), index, strict=True)
    position = [context.cast(builder, value, source, types.intp) for value, source in parts]
    # `make_array` would copy the array's whole header, for LLVM to optimise away at length.
    place = context.data_model_manager[array].get_field_position

    def field(name: str) -> Any:
        return builder.extract_value(args[0], place(name))

    steps = cgutils.unpack_tuple(builder, field("strides" if array.layout == "A" else "shape"))
    data = field("data")
    return cgutils.get_item_pointer2(context, builder, data, steps, steps, array.layout, position)


@intrinsic
def zero_for(typing: Any, array: Any) -> Any:
    """A pack of zeros of the array's type, as wide as suits this processor."""
    pack = Pack(array.dtype, PACK_BYTES * 8 // array.dtype.bitwidth)
    return pack(array), lambda context, *_: context.get_value_type(pack)(None)


@intrinsic(prefer_literal=True)
def zero_of(typing: Any, dtype: Any, count: Any) -> Any:
    """A pack of `count` zeros of a NumPy type; the count must be a constant."""
    pack = Pack(dtype.instance_type, count.literal_value)
    return pack(dtype, count), lambda context, *_: context.get_value_type(pack)(None)


@intrinsic
def width(typing: Any, pack: Any) -> Any:
    return types.intp(pack), lambda context, *_: context.get_constant(types.intp, pack.count)


@intrinsic
def convert(typing: Any, value: Any, like: Any) -> Any:
    """A number or a pack, as a pack of the same type as `like`."""
    return like(value, like), lambda c, builder, _, args: _coerce(c, builder, args[0], value, like)


@intrinsic
def bits_as(typing: Any, pack: Any, dtype: Any) -> Any:
    """The same bits, read as another NumPy type."""
    new = dtype.instance_type
    result = Pack(new, pack.count * pack.dtype.bitwidth // new.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(pack, dtype), emit


@intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` for a tuple of indices that are known not to be negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args))

    return array.dtype(array, index), emit


def _load(context: Any, builder: Any, address: Any, stored: Pack) -> Any:
    pointer = builder.bitcast(address, context.get_value_type(stored).as_pointer())
    return builder.load(pointer, align=1)


def _store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


@intrinsic
def load(typing: Any, array: Any, index: Any, like: Any) -> Any:
    """The elements from `array[index]` on along the last axis, as a pack like `like`."""
    stored = Pack(array.dtype, like.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = _load(context, builder, _address(context, builder, signature, args), stored)
        return _coerce(context, builder, value, stored, like)

    return like(array, index, like), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, pack: Any) -> Any:
    """Write a pack from `array[index]` on along the last axis, in the array's type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = _coerce(context, builder, args[2], pack, Pack(array.dtype, pack.count))
        _store(builder, _address(context, builder, signature, args), value)
        return context.get_dummy_value()

    return types.none(array, index, pack), emit


@intrinsic
def store_sum(typing: Any, array: Any, index: Any, pack: Any, add: Any) -> Any:
    """As `store`, or if `add` is true, add to the reals that are there, in their precision."""
    stored = Pack(array.dtype, pack.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = _coerce(context, builder, args[2], pack, stored)
        address = _address(context, builder, signature, args)
        with builder.if_else(args[3]) as (adding, replacing):
            with adding:
                total = builder.fadd(_load(context, builder, address, stored), value)
                _store(builder, address, total)
            with replacing:
                _store(builder, address, value)
        return context.get_dummy_value()

    return types.none(array, index, pack, types.boolean), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into cache. The index may be out of bounds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        to_read_as_data = [cgutils.int32_t(each) for each in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *to_read_as_data])
        return context.get_dummy_value()

    return types.none(array, index), emit


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    pack: Any = _first_pack((a, b))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        yes = _coerce(context, builder, args[1], a, pack)
        return builder.select(args[0], yes, _coerce(context, builder, args[2], b, pack))

    return pack(mask, a, b), emit


@intrinsic
def anywhere(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _llvm(builder, "vector.reduce.or", ir.IntType(1), args[0])

    return types.boolean(mask), emit


@intrinsic
def sqrt(typing: Any, pack: Any) -> Any:
    return pack(pack), lambda _c, builder, _s, args: _llvm(builder, "sqrt", args[0].type, args[0])


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, for a tuple of coefficients with the highest power first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = cgutils.unpack_tuple(builder, args[1])
        total, *rest = (_coerce(context, builder, c, coefficients.dtype, x) for c in numbers)
        for each in rest:
            product = builder.fmul(total, args[0], flags=["contract"])
            total = builder.fadd(product, each, flags=["contract"])
        return total

    return x(x, coefficients), emit
