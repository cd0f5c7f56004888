"""An operator's shared library: the C interface of opreg/call.h, through ctypes."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, c_char, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p
from typing import Any, NamedTuple

from ..errors import UserError
from ..model import Attr
from .errors import LaunchError, UnavailableError
from .loading import Loadable, load_library

_OK, _REFUSED = 0, 1
_MOST_AXES = 25  # of a shape in CANN
_Allocate = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_uint64)


class _Tensor(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("shape", POINTER(c_int64)), ("dtype", c_char_p), ("rank", c_int32))


class OpregAttr(ctypes.Structure):
    _fields_ = (("integer", c_int64), ("real", c_double), ("items", c_void_p), ("count", c_int64))


class _Call(ctypes.Structure):
    _fields_ = (
        ("tensors", POINTER(_Tensor)),
        ("attrs", POINTER(OpregAttr)),
        ("stream", c_void_p),
        ("allocate", _Allocate),
        ("allocator", c_void_p),
        ("communicator", c_void_p),
        ("ranks", c_int32),
        ("choose_only", c_int32),
        ("variant", c_char_p),
        ("chosen", c_char_p),
        ("message", c_char * 1024),
    )


class DeviceTensor(NamedTuple):
    """A contiguous tensor in device memory. `shape` is None for an absent input. A list has `members`."""

    dtype: str
    shape: Sequence[int] | None
    address: int = 0
    members: Sequence[DeviceTensor] = ()


class Library:
    """Both methods return the variant's name. They raise UserError if the library refuses the call."""

    def __init__(self, manifest: Loadable) -> None:
        self.operator = operator = manifest.operator
        self._warning = ""
        self._path = manifest.library
        if manifest.library is None:
            raise UnavailableError(f"{operator.name} has no library for target={manifest.target}")
        try:
            self._library = library = load_library(
                str((manifest.root / manifest.library).absolute()), manifest
            )
            self.entry = getattr(library, f"opreg_{operator.name}")
        except (OSError, AttributeError) as error:
            raise LaunchError(f"the library of {operator.name} cannot be loaded: {error}") from None

    def choose(
        self,
        tensors: Mapping[str, DeviceTensor],
        attrs: Mapping[str, Any],
        variant: str | None = None,
        ranks: int = 1,
    ) -> str:
        """Ask which variant would run, or whether the given one can. It reads no data."""
        return self._call(_Call(choose_only=1, ranks=ranks), tensors, attrs, variant)

    def launch(
        self,
        tensors: Mapping[str, DeviceTensor],
        attrs: Mapping[str, Any],
        variant: str | None,
        stream: int | None,
        allocate: Callable[[int], int],
        ranks: int = 1,
        communicator: int | None = None,
    ) -> str:
        """Queue the operator on a stream. What `allocate` gives must live until the stream has finished."""
        failures: list[Exception] = []

        def workspace(_allocator: int | None, size: int) -> int | None:
            # An exception cannot cross the library's frames.
            try:
                return allocate(size)
            except Exception as error:
                failures.append(error)
                return None

        call = _Call(stream=stream, allocate=_Allocate(workspace), communicator=communicator, ranks=ranks)
        try:
            return self._call(call, tensors, attrs, variant)
        finally:
            if failures:
                raise LaunchError(f"the workspace cannot be allocated: {failures[0]}")

    def infer(self, tensors: Mapping[str, DeviceTensor], attrs: Mapping[str, Any]) -> list[tuple[int, ...]]:
        """The shape of each inferred output, or of each of its members, in order. It reads no data."""
        count = sum(len(tensors[each.name].members) or 1 for each in self.operator.inferred_outputs)
        words = (c_int64 * (count * (1 + _MOST_AXES)))()
        entry = self.function(f"opreg_{self.operator.name}__shapes")
        call = _Call(choose_only=1)
        self._invoke(lambda address: entry(address, words, c_int64(len(words))), call, tensors, attrs)
        rest = iter(words)
        return [tuple(itertools.islice(rest, next(rest))) for _ in range(count)]

    def function(self, name: str) -> Any:
        """One of its own, or of a library that it is linked with. Raises LaunchError."""
        try:
            return getattr(self._library, name)
        except AttributeError:
            raise LaunchError(f"{self._path} is not linked with a library that has {name}") from None

    def write_counters(self) -> None:
        """If it was built for coverage, add what it has counted to the files."""
        if hasattr(self._library, "__gcov_dump"):
            self._library["__gcov_dump"]()
            self._library["__gcov_reset"]()

    def take_warnings(self) -> list[str]:
        """What the last launch has warned of, once."""
        taken, self._warning = self._warning, ""
        return taken.splitlines()

    def _call(
        self, call: _Call, tensors: Mapping[str, DeviceTensor], attrs: Mapping[str, Any], variant: str | None
    ) -> str:
        call.variant = variant.encode() if variant else None
        self._invoke(self.entry, call, tensors, attrs)
        if not call.choose_only:
            self._warning = call.message.decode(errors="replace")
        return str(call.chosen.decode())

    def _invoke(
        self,
        entry: Callable[[Any], int],
        call: _Call,
        tensors: Mapping[str, DeviceTensor],
        attrs: Mapping[str, Any],
    ) -> None:
        operator = self.operator
        kept: list[Any] = []
        c_tensors = [_tensor(tensors[each.name], kept) for each in operator.tensors]
        c_attrs = [_attr(each, attrs.get(each.name, each.default), kept) for each in operator.attrs]
        call.tensors = (_Tensor * len(c_tensors))(*c_tensors)
        call.attrs = (OpregAttr * len(c_attrs))(*c_attrs)
        status = entry(ctypes.byref(call))
        if status != _OK:
            message = call.message.decode(errors="replace")
            raise UserError(message) if status == _REFUSED else LaunchError(message)


def _tensor(tensor: DeviceTensor, kept: list[Any]) -> _Tensor:
    if count := len(tensor.members):
        members = (_Tensor * count)(*(_tensor(each, kept) for each in tensor.members))
        kept.append(members)
        return _Tensor(ctypes.addressof(members), (c_int64 * 1)(count), tensor.dtype.encode(), 1)
    if tensor.shape is None:
        return _Tensor(None, None, tensor.dtype.encode(), -1)
    rank = len(tensor.shape)
    return _Tensor(tensor.address, (c_int64 * rank)(*tensor.shape), tensor.dtype.encode(), rank)


def _attr(attr: Attr, value: Any, kept: list[Any]) -> OpregAttr:
    if attr.type in ("int", "bool"):
        return OpregAttr(integer=int(value))
    if attr.type == "float":
        return OpregAttr(real=float(value))
    if attr.type == "str":
        kept.append(ctypes.create_string_buffer(value.encode()))
        return OpregAttr(items=ctypes.addressof(kept[-1]), count=len(kept[-1]) - 1)
    kept.append(((c_int64 if attr.type == "ints" else c_double) * len(value))(*value))
    return OpregAttr(items=ctypes.addressof(kept[-1]), count=len(value))
