"""Fixed-width vectors and bit tricks for kernels, through numba's low-level extension API.

They are LLVM's own vectors, which compile for any CPU. Only `lookup` and `paired_products` name
an instruction.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pgsgate.parallel.jit import inner


def _compiles_for(feature: str) -> bool:
    if config.CPU_FEATURES is not None:
        return f"+{feature}" in config.CPU_FEATURES.split(",")
    try:
        return bool(config.ENABLE_AVX and binding.get_host_cpu_features().get(feature))
    except RuntimeError:  # LLVM cannot list every CPU's features
        return False


# Bytes in the vectors of the kernels that suit any width. Their results do not depend on it.
WIDTH = 64 if _compiles_for("avx512bw") else 32
HALF_WIDTH = WIDTH // 2  # a number of lanes must be a constant, not an expression
LANES = 64  # bytes that `places_of` looks at
_I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        floats = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}
        self.llvm = ir.VectorType(floats.get(dtype, ir.IntType(dtype.bitwidth)), lanes)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(lanes))(lanes))


def _splat(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    scalar = context.cast(builder, value, kind, vector.dtype)
    single = builder.insert_element(vector.llvm(ir.Undefined), scalar, _I32(0))
    return _shuffle(builder, single, single, [0] * vector.lanes)


def _array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.create_struct_proxy(signature.args[0])(context, builder, args[0])


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    """Of item `args[1]` in the array `args[0]`, as a pointer to `kind`."""
    data = _array(context, builder, signature, args).data
    return builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())


@inner
def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """An array that starts on a line of the cache, so that no vector in it lies across two."""
    room = np.zeros(size + 64, dtype)
    return room[-np.int64(room.ctypes.data) % 64 // room.itemsize :][:size]


@intrinsic(prefer_literal=True)
def zeros(_typing: Any, dtype: Any, lanes: Any) -> Any:
    vector = Vector(dtype.instance_type, lanes.literal_value)
    return vector(dtype, lanes), lambda *_: vector.llvm(None)


@intrinsic(prefer_literal=True)
def load(_typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`lanes` items of a contiguous array, from a flat index. Bounds are not checked."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector.llvm), align=1)

    return vector(array, types.intp, lanes), emit


@intrinsic(prefer_literal=True)
def load_some(_typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """As `load`, with zeros for the lanes that lie past the array's end."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, vector.llvm)
        left = builder.sub(_array(context, builder, signature, args).nitems, args[1])
        whole = builder.icmp_signed(">=", left, left.type(vector.lanes))
        padded = cgutils.alloca_once(builder, vector.llvm)
        with builder.if_then(builder.not_(whole), likely=False):
            builder.store(vector.llvm(None), padded)
            cgutils.raw_memcpy(builder, padded, address, left, vector.dtype.bitwidth // 8)
        return builder.load(builder.select(whole, address, padded), align=1)

    return vector(array, types.intp, lanes), emit


@intrinsic
def store(_typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector.llvm), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def view(_typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another width."""
    lane = dtype.instance_type
    result = Vector(lane, vector.lanes * vector.dtype.bitwidth // lane.bitwidth)
    return result(vector, dtype), lambda _c, builder, _s, a: builder.bitcast(a[0], result.llvm)


@intrinsic
def widen(_typing: Any, vector: Any, dtype: Any) -> Any:
    """The same unsigned integers in wider lanes."""
    result = Vector(dtype.instance_type, vector.lanes)
    return result(vector, dtype), lambda _c, builder, _s, args: builder.zext(args[0], result.llvm)


@intrinsic
def as_floats(_typing: Any, vector: Any) -> Any:
    result = Vector(types.float64, vector.lanes)
    return result(vector), lambda _c, builder, _s, args: builder.sitofp(args[0], result.llvm)


@intrinsic
def prefetch(_typing: Any, array: Any, start: Any) -> Any:
    """Ask for memory that will soon be read. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(2), _I32(1))

    return types.void(array, types.intp), emit


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    """The sum of a vector of unsigned integers."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        wide = Vector(types.int64, vector.lanes).llvm
        name = f"llvm.vector.reduce.add.v{vector.lanes}i64"
        return _call(builder, name, wide.element, builder.zext(args[0], wide))

    return types.int64(vector), emit


@intrinsic
def lookup(_typing: Any, table: Any, index: Any) -> Any:
    """`table[index]`, for a table of 16 bytes and `WIDTH` indices from 0 to 15."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if WIDTH == 64 or _compiles_for("avx2"):
            name = "llvm.x86.avx512.pshuf.b.512" if WIDTH == 64 else "llvm.x86.avx2.pshuf.b"
            repeated = _shuffle(builder, args[0], args[0], [*range(16)] * (WIDTH // 16))
            return _call(builder, name, index.llvm, repeated, args[1])
        # LLVM turns this pattern into the table instruction of SSSE3 or NEON, where there is one.
        halves = []
        for first in (0, 16):
            places = _shuffle(builder, args[1], args[1], [*range(first, first + 16)])
            places = builder.and_(places, table.llvm([15] * 16))
            found = table.llvm(ir.Undefined)
            for lane in map(_I32, range(16)):
                entry = builder.extract_element(args[0], builder.extract_element(places, lane))
                found = builder.insert_element(found, entry, lane)
            halves.append(found)
        return _shuffle(builder, halves[0], halves[1], [*range(32)])

    return index(table, index), emit


@intrinsic
def paired_products(_typing: Any, first: Any, second: Any) -> Any:
    """Multiply two vectors of 32 bytes from 0 to 127, and add neighbours: 16 lanes of uint16."""
    result = Vector(types.uint16, 16)

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if _compiles_for("avx2"):
            return _call(builder, "llvm.x86.avx2.pmadd.ub.sw", result.llvm, *args)
        words = [builder.bitcast(each, result.llvm) for each in args]
        low = builder.mul(*(builder.and_(each, result.llvm([255] * 16)) for each in words))
        high = builder.mul(*(builder.lshr(each, result.llvm([8] * 16)) for each in words))
        return builder.add(low, high)

    return result(first, second), emit


@intrinsic
def word_at(_typing: Any, text: Any, at: Any) -> Any:
    """Eight bytes from `at`, as an int64. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, ir.IntType(64)), align=1)

    return types.int64(text, types.int64), emit


@intrinsic
def put_word(_typing: Any, text: Any, at: Any, word: Any) -> Any:
    """The reverse of `word_at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, ir.IntType(64)), align=1)

    return types.void(text, types.int64, types.int64), emit


@intrinsic
def places_of(_typing: Any, text: Any, at: Any, byte: Any) -> Any:
    """One bit for each of the 64 bytes from `at`, set where it is `byte`. Bounds are unchecked."""
    vector = Vector(types.uint8, LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = builder.load(_address(context, builder, signature, args, vector.llvm), align=1)
        sought = _splat(context, builder, args[2], types.uint8, vector)
        return builder.bitcast(builder.icmp_unsigned("==", found, sought), ir.IntType(LANES))

    return types.int64(text, types.int64, types.uint8), emit


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""
    return types.int64(types.int64), lambda _c, builder, _s, a: builder.cttz(a[0], ir.IntType(1)(0))


@intrinsic
def leading_zeros(_typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, a: builder.ctlz(a[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _define(function: Callable[..., Any], on_integers: str, on_floats: str = "") -> None:
    """An operator on a vector and either a like vector or a number."""

    @type_callable(function)
    def _(_typing: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        second = args[1] if right == left else _splat(context, builder, args[1], right, left)
        return getattr(builder, on_floats if left.is_float else on_integers)(args[0], second)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
