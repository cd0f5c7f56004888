"""Registers the native kernel for one torch operator, and answers its questions.

The kernel's C++ is in opreg/toolchain/torch_binding/, and the structs here mirror its description.h.
"""

from __future__ import annotations

import contextlib
import ctypes
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_double, c_int32, c_int64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch

from ..hardware import DTYPES
from ..model import Attr, Operator, Tensor
from .acl import Acl
from .calling import has_ranks
from .errors import LaunchError, UnavailableError
from .launcher import Call
from .library import Library, OpregAttr
from .manifest import Manifest
from .native_files import KERNEL, is_wanted, queue_name
from .results import DTYPE
from .torch_types import torch_dtype, type_name

_KINDS = ("tensor", "optional", "int", "float", "bool", "str", "ints", "floats", DTYPE)
_WARNING, _REFUSAL, _FAILURE, _NO_MEMORY = range(4)
_RUNTIME = (
    "aclrtMalloc",
    "aclrtFree",
    "aclrtSynchronizeStream",
    "aclGetRecentErrMsg",
    "opregHostTakeWarnings",
    "opregHostBeginLoan",
    "opregHostEndLoan",
)
_DTYPE_NAMES = {name: name.encode() for name in DTYPES}  # plans point into these
_LASTING: list[object] = []  # what the kernels point into
_RAISED = threading.local()


class _Parameter(ctypes.Structure):
    _fields_ = (
        ("kind", c_int32),
        ("slot", c_int32),
        ("read", c_bool),
        ("written", c_bool),
        ("keyed", c_bool),
    )


class _Value(ctypes.Structure):
    _fields_ = (
        ("present", c_bool),
        ("dtype", c_int32),
        ("device_type", c_int32),
        ("device_index", c_int32),
        ("rank", c_int64),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("data", c_void_p),
        ("attr", OpregAttr),
    )


class _Raised(ctypes.Structure):
    _fields_ = (("type", c_void_p), ("value", c_void_p), ("text", c_char_p))


_Examine = CFUNCTYPE(c_bool, POINTER(_Value), c_void_p, POINTER(_Raised))
_Report = CFUNCTYPE(c_bool, c_int32, c_char_p, POINTER(_Raised))


class _Description(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("parameters", POINTER(_Parameter)),
        ("parameter_count", c_int32),
        ("tensor_count", c_int32),
        ("attr_count", c_int32),
        ("first_result", c_int32),
        ("waits", c_bool),
        ("examine", _Examine),
        ("report", _Report),
        ("queue", c_void_p),
        ("host_stream", c_void_p),
        ("runtime", c_void_p * len(_RUNTIME)),
        ("ran_last", POINTER(c_bool)),
    )


class TensorView(NamedTuple):
    """What the checks of a call ask of a tensor."""

    shape: tuple[int, ...]
    dtype: Any
    device: Any
    strides: tuple[int, ...]
    address: int

    def data_ptr(self) -> int:
        return self.address

    def stride(self) -> tuple[int, ...]:
        return self.strides

    def element_size(self) -> int:
        return int(self.dtype.itemsize)


class Planner(Protocol):
    """The Python binding of the same operator. `names` are its arguments', and `out` those that take results."""

    operator: Operator
    names: Sequence[str]
    out: Sequence[str]

    def check(self, args: Sequence[Any]) -> object: ...

    def plan(self, args: Sequence[Any]) -> tuple[Call, Library, Acl]: ...


class Native:
    """The binding's libraries, loaded. `key` is the dispatch key of the tensors that it takes."""

    def __init__(self, kernel: Path, queue: Path | None, key: str) -> None:
        self.key = key
        self.library = library = ctypes.CDLL(str(kernel))
        library.opreg_torch_register.restype = c_void_p
        self.queue = None
        if queue:
            table = ctypes.CDLL(str(queue)).opreg_npu_queue
            table.restype = c_void_p
            self.queue = table()
        types = {each for each in vars(torch).values() if isinstance(each, torch.dtype)}
        # The stable interface has a function for the code of each type that it knows.
        self.codes = {
            dtype: getattr(library, symbol)()
            for dtype in types
            for prefix in ("aoti_torch_dtype_", "torch_dtype_")
            if hasattr(library, symbol := prefix + type_name(dtype))
        }
        self.dtypes = {code: dtype for dtype, code in self.codes.items()}
        self.cpu = library.aoti_torch_device_type_cpu()


def open_native(manifest: Manifest, files: Sequence[Path]) -> Native | None:
    """None if the Python binding must serve this build, or if none of the files fits this torch."""
    operator = manifest.operator
    if manifest.library is None or manifest.harness.launcher or manifest.harness.skip or has_ranks(operator):
        return None
    # A waived overrun needs room around a tensor, which torch's memory lacks.
    if not is_wanted() or (operator.waivers and manifest.target == "host"):
        return None
    return _open(manifest.target, tuple(files))


@cache
def _open(target: str, files: tuple[Path, ...]) -> Native | None:
    by_name = {file.name: file for file in files}
    # The libraries of an older torch lack some of the stable interface.
    with contextlib.suppress(OSError, ImportError):
        if KERNEL in by_name and target == "host":
            return Native(by_name[KERNEL], None, "CPU")
        if KERNEL in by_name and target == "npu" and queue_name() in by_name:
            import torch_npu  # noqa: F401 - the queue's library binds to the one that this loads

            return Native(by_name[KERNEL], by_name[queue_name()], "PrivateUse1")
    return None


class NativeKernel:
    """Each of its calls sets `ran_last`. `acl` is the runtime of the last plan."""

    def __init__(self, native: Native, planner: Planner, ran_last: c_bool) -> None:
        operator = planner.operator
        self._native, self._planner = native, planner
        self._registration: int | None = None
        self.acl: Acl | None = None
        self._parameters = [_parameter(planner, name) for name in planner.names]
        self._description = _Description(
            name=f"opreg_{operator.name}".encode(),
            parameters=(_Parameter * len(self._parameters))(*self._parameters),
            parameter_count=len(self._parameters),
            tensor_count=len(operator.tensors),
            attr_count=len(operator.attrs),
            first_result=len(operator.tensors if planner.out else operator.inputs),
            waits=bool(operator.document.data.get("check_indices")),
            examine=_Examine(_for_kernel(self._examine)),
            report=_Report(_for_kernel(self._report)),
            queue=native.queue,
            ran_last=ctypes.pointer(ran_last),
        )
        self._number = native.library.opreg_torch_create(ctypes.byref(self._description))
        _LASTING.append(self)

    @property
    def is_registered(self) -> bool:
        return self._registration is not None

    def answer(self, torch_op: Any) -> None:
        """Be the kernel of this operator from now on, and of no earlier one. Anything else leaves it idle."""
        library = self._native.library
        if self._registration is not None:
            library.aoti_torch_delete_library_object(c_void_p(self._registration))
        self._registration = None
        if isinstance(torch_op, torch._ops.OpOverload) and self._number >= 0:
            words = [word.encode() for word in (*torch_op.name().split("::"), self._native.key)]
            _LASTING.append(words)  # torch keeps the namespace's pointer
            self._registration = library.opreg_torch_register(self._number, *words)

    def _examine(self, values: Any, plan: int | None) -> None:
        args = [self._argument(_KINDS[each.kind], values[at]) for at, each in enumerate(self._parameters)]
        if plan is None:
            self._planner.check(args)
            return
        call, library, acl = self._planner.plan(args)
        if self.acl is None:
            self._connect(acl)
        self.acl = acl
        native = self._native
        native.library.opreg_torch_plan_entry(c_void_p(plan), library.entry)
        for name, dtype in call.variant.dtypes.items():
            shape = call.binding.shapes[name]
            code = 0 if shape is None else native.codes[torch_dtype(dtype)]
            extents = (c_int64 * len(shape or ()))(*shape or ())
            rank = -1 if shape is None else len(shape)
            native.library.opreg_torch_plan_tensor(
                c_void_p(plan), _DTYPE_NAMES[dtype.name], code, rank, extents
            )

    def _connect(self, acl: Acl) -> None:
        for at, name in enumerate(_RUNTIME):
            self._description.runtime[at] = ctypes.cast(getattr(acl.library, name, 0), c_void_p)
        if self._native.queue is None:
            if not acl.modelled:
                raise UnavailableError(
                    f"the library of {self._planner.operator.name} is not on the host model"
                )
            self._description.host_stream = acl.create_stream()

    def _argument(self, kind: str, value: _Value) -> Any:
        attr = value.attr
        if not value.present:
            return None
        if kind in ("tensor", "optional"):
            is_cpu = value.device_type == self._native.cpu
            device = torch.device("cpu") if is_cpu else torch.device("npu", value.device_index)
            shape, strides = (tuple(each[: value.rank]) for each in (value.shape, value.strides))
            return TensorView(shape, self._dtype(value.dtype), device, strides, value.data or 0)
        if kind in ("ints", "floats"):
            return ctypes.cast(attr.items, POINTER(c_int64 if kind == "ints" else c_double))[: attr.count]
        if kind == "str":
            return ctypes.string_at(attr.items, attr.count).decode()
        if kind == DTYPE:
            return self._dtype(attr.integer)
        return {"int": attr.integer, "float": attr.real, "bool": bool(attr.integer)}[kind]

    def _dtype(self, code: int) -> Any:
        if code not in self._native.dtypes:
            raise TypeError(f"{self._planner.operator.name} does not take torch's type number {code}")
        return self._native.dtypes[code]

    def _report(self, event: int, raw: bytes) -> None:
        text = raw.decode(errors="replace").strip()
        if event == _NO_MEMORY:
            raise torch.OutOfMemoryError(f"{self._planner.operator.name} has no memory for {text}")
        if event != _WARNING:
            raise ValueError(text) if event == _REFUSAL else LaunchError(text)
        for line in filter(None, text.splitlines()):
            warnings.warn(line, RuntimeWarning, stacklevel=1)


def _parameter(planner: Planner, name: str) -> _Parameter:
    operator = planner.operator
    tensors: Mapping[str, tuple[int, Tensor]] = {t.name: (slot, t) for slot, t in enumerate(operator.tensors)}
    attrs: Mapping[str, tuple[int, Attr]] = {
        attr.name: (slot, attr) for slot, attr in enumerate(operator.attrs)
    }
    if name in tensors:
        slot, tensor = tensors[name]
        kind = _KINDS.index("optional" if tensor.optional else "tensor")
        is_out = name in planner.out
        return _Parameter(kind, slot, not is_out, is_out or name in operator.in_place, False)
    if name in attrs:
        slot, attr = attrs[name]
        in_shapes = any(name in dim.names for t in operator.tensors if t.shape for dim in t.shape.dims)
        # Only Python sees a NUL in a text.
        keyed = in_shapes or bool(operator.shape_rule) or operator.infers_shapes or attr.type == "str"
        return _Parameter(_KINDS.index(attr.type), slot, False, False, keyed)
    # `dtype=`, or a `dim` that can only name the last axis.
    return _Parameter(_KINDS.index(DTYPE if name == DTYPE else "int"), -1, False, False, True)


def _for_kernel(function: Callable[..., None]) -> Callable[..., bool]:
    """An exception cannot cross the kernel's frames, so it is handed over in the last argument."""
    untraced = torch._disable_dynamo(lambda *args: function(*args))

    def callback(*args: Any) -> bool:
        try:
            untraced(*args[:-1])
        except BaseException as error:
            _RAISED.error, _RAISED.text = error, str(error).encode(errors="replace")
            args[-1][0] = _Raised(id(type(error)), id(error), _RAISED.text)
            return False
        return True

    return callback
