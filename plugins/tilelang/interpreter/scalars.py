"""Scalar expressions. Inside `T.Parallel` the same functions work on a whole tile at once."""

from __future__ import annotations

import builtins
import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from .faults import KernelError
from .numbers import is_integer, numpy_type


class Lazy:
    """Something that stands for a number, and is looked up when it is used as one."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `array + lazy` comes here

    def get(self) -> Any:
        raise NotImplementedError

    def astype(self, dtype: str) -> Any:
        return cast(self, dtype)

    def __index__(self) -> int:
        return operator.index(self.get())

    def __float__(self) -> float:
        return float(self.get())

    def __bool__(self) -> bool:
        return bool(self.get())


class Symbol(Lazy):
    """A dimension that a call supplies, or an expression over such dimensions."""

    __slots__ = ("compute", "name")
    bound: ClassVar[dict[str, int] | None] = None  # set while a kernel runs

    def __init__(self, name: str | None, compute: Callable[[], Any] | None = None) -> None:
        self.name, self.compute = name, compute

    def __str__(self) -> str:
        return self.name or "a symbolic expression"

    @classmethod
    @contextlib.contextmanager
    def binding(cls, values: dict[str, int]) -> Iterator[None]:
        cls.bound = values
        try:
            yield
        finally:
            cls.bound = None

    def get(self) -> Any:
        if self.compute:
            return self.compute()
        if self.name not in (Symbol.bound or {}):
            remedy = (
                "a symbolic dimension gets its value from the shape of an input, when the kernel is called"
            )
            raise KernelError(f'"{self.name}" has no value here', remedy)
        return (Symbol.bound or {})[str(self.name)]


def value(operand: Any) -> Any:
    return operand.get() if isinstance(operand, Lazy) else operand


def lifted(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function on numbers. Before a launch, symbolic operands make a symbolic result."""

    def apply(*operands: Any) -> Any:
        if Symbol.bound is None and any(isinstance(each, Symbol) for each in operands):
            return Symbol(None, lambda: function(*map(value, operands)))
        return function(*map(value, operands))

    return apply


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda right, left: function(left, right)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"):
    setattr(Lazy, f"__{_name}__", lifted(getattr(operator, f"__{_name}__")))
    setattr(Lazy, f"__r{_name}__", lifted(_reflected(getattr(operator, f"__{_name}__"))))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert"):
    setattr(Lazy, f"__{_name}__", lifted(getattr(operator, _name)))


class IntImm(int):
    """A whole number that TileLang computed, as a program may ask it for its `value`."""

    @property
    def value(self) -> int:
        return int(self)


def _boxed(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        result = function(*operands)
        return IntImm(result) if Symbol.bound is None and isinstance(result, int) else result

    return lifted(apply)


def cast(operand: Any, dtype: Any) -> Any:
    """A conversion as in C: integers wrap, and floats are cut towards zero."""
    if isinstance(operand, Symbol):
        return operand
    number, target = value(operand), numpy_type(dtype)
    if isinstance(number, int) and is_integer(target):
        number %= 2**64  # Python's own integers have not wrapped on the way
    result = np.asarray(number).astype(target)
    return result if result.ndim else result.item() if is_integer(result.dtype) else result[()]


class ScalarType:
    """`T.float32` and its like: a conversion when called, and the type of a scalar parameter."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, operand: Any) -> Any:
        return cast(float(operand) if isinstance(operand, str) else operand, self.name)

    def __str__(self) -> str:
        return self.name


def if_then_else(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if Symbol.bound is None and isinstance(condition, Symbol):
        return Symbol(None, lambda: value(chosen if condition else otherwise))
    condition = value(condition)
    if isinstance(condition, np.ndarray):
        return np.where(condition, value(chosen), value(otherwise))
    picked = chosen if condition else otherwise
    return picked if Symbol.bound is None else value(picked)


def _extreme(plain: Callable[..., Any], arrays: Callable[..., Any]) -> Callable[..., Any]:
    return _boxed(lambda a, b: plain(a, b) if isinstance(a, int) and isinstance(b, int) else arrays(a, b))


def _reinterpret(dtype: str, operand: Any) -> Any:
    target = numpy_type(dtype)
    source = np.asarray(value(operand))
    if source.itemsize != target.itemsize:
        source = source.astype(f"{'u' if is_integer(source.dtype) else 'f'}{target.itemsize}")
    return cast(source.view(target), dtype)


def _single(function: Callable[..., Any]) -> Callable[..., Any]:
    """Python's floats are float32 to TileLang."""
    return lifted(lambda x: function(np.float32(x) if isinstance(x, int | float) else x))


FUNCTIONS: dict[str, Any] = {
    "symbolic": lambda name, dtype="int32": Symbol(name),
    "ceildiv": _boxed(lambda a, b: -(-a // b)),
    "floordiv": lifted(operator.floordiv),
    "floormod": lifted(operator.mod),
    "if_then_else": if_then_else,
    "Select": if_then_else,
    "infinity": lambda dtype: math.inf,
    "cast": cast,
    "Cast": lambda dtype, operand: cast(operand, dtype),
    "reinterpret": _reinterpret,
    "abs": lifted(builtins.abs),
    "And": lifted(lambda *terms: functools.reduce(np.logical_and, terms)),
    "Or": lifted(lambda *terms: functools.reduce(np.logical_or, terms)),
    "Not": lifted(np.logical_not),
    "rsqrt": _single(lambda x: 1 / np.sqrt(x)),
    **dict.fromkeys(("max", "Max"), _extreme(builtins.max, np.maximum)),
    **dict.fromkeys(("min", "Min"), _extreme(builtins.min, np.minimum)),
    **{name: _single(getattr(np, name)) for name in ("exp", "log", "sqrt", "floor", "ceil")},
    **{name: ScalarType(name) for name in ("float16", "bfloat16", "float32", "bool")},
    **{f"{u}int{bits}": ScalarType(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)},
}
