"""The ACL runtime through ctypes. The host model exports the same functions as CANN's libascendcl."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

from ..values.arrays import Array
from .errors import LaunchError, UnavailableError
from .loading import load_library
from .manifest import Manifest

_HOST_TO_DEVICE, _DEVICE_TO_HOST = 1, 2
_MALLOC_HUGE_FIRST = 0
_REPEAT_INITIALIZE = 100002

# Of every function that opreg calls through ctypes. A test holds them to ACL's own headers.
_PARAMETERS: dict[str, tuple[Any, ...]] = {
    "aclInit": (c_char_p,),
    "aclFinalize": (),
    "aclGetRecentErrMsg": (),
    "aclrtGetSocName": (),
    "aclrtGetCurrentContext": (POINTER(c_void_p),),
    "aclrtSetCurrentContext": (c_void_p,),
    "aclrtCreateEvent": (POINTER(c_void_p),),
    "aclrtDestroyEvent": (c_void_p,),
    "aclrtRecordEvent": (c_void_p, c_void_p),
    "aclrtEventElapsedTime": (POINTER(c_float), c_void_p, c_void_p),
    "aclrtMemsetAsync": (c_void_p, c_size_t, c_int32, c_size_t, c_void_p),
    "aclrtGetDeviceCount": (POINTER(c_uint32),),
    "aclrtSetDevice": (c_int32,),
    "aclrtResetDevice": (c_int32,),
    "aclrtCreateStream": (POINTER(c_void_p),),
    "aclrtDestroyStream": (c_void_p,),
    "aclrtSynchronizeStream": (c_void_p,),
    "aclrtMalloc": (POINTER(c_void_p), c_size_t, c_int),
    "aclrtFree": (c_void_p,),
    "aclrtMemcpy": (c_void_p, c_size_t, c_void_p, c_size_t, c_int),
}

# From acl/acl_base_rt.h and acl/error_codes/rt_error_codes.h in CANN's runtime.
_MEANINGS = {
    100000: "a parameter is invalid",
    100001: "ACL is not initialised",
    107000: "a parameter is invalid",
    107001: "there is no such device; see ASCEND_RT_VISIBLE_DEVICES",
    107002: "this thread has no device context",
    107003: "the stream belongs to another context",
    200000: "the host is out of memory",
    207000: "this SoC or driver lacks the feature",
    207001: "the device is out of memory",
    207004: "there is no device",
    507000: "an internal error of the runtime; a kernel built for another SoC can cause it",
    507014: "an AI Core timed out, perhaps waiting for a flag that nobody sets",
    507015: "an AI Core raised an exception, such as an address out of range",
    507033: "the device could not be started; another container may hold it",
    507034: "a vector core timed out, perhaps waiting for a flag that nobody sets",
    507035: "a vector core raised an exception, such as an address out of range or off the 32-byte grid",
    507046: "the stream did not finish in time",
    507899: "the driver reported an error; see npu-smi info",
}


class Acl:
    """One ACL library. Every method raises LaunchError if the runtime returns an error."""

    def __init__(self, manifest: Manifest) -> None:
        path, target = manifest.root / manifest.acl, manifest.target
        try:
            name = str(path.absolute()) if path.exists() else manifest.acl
            self.library = load_library(name, manifest)
            self.modelled = hasattr(self.library, "opregHostEvidence")
            if self.modelled and manifest.library:
                # Each project has a copy of the model, and an operator binds to the first that was loaded.
                # Looking symbols up through the operator finds that one.
                operator = load_library(str((manifest.root / manifest.library).absolute()), manifest)
                # The linker leaves the model out of an operator that calls none of its functions.
                if hasattr(operator, "opregHostEvidence"):
                    self.library = operator
        except OSError as error:
            if target == "host":
                raise LaunchError(f"the build cannot be loaded: {error}") from None
            raise UnavailableError(f"no device: CANN's runtime cannot be loaded here ({error})") from None
        self.target = target

    def call(self, name: str, *arguments: Any) -> None:
        """Call a function that returns an aclError. Outside this module, pass ctypes values."""
        if code := self._status(name, *arguments):
            raise LaunchError(self._explain(name, code))

    def start(self) -> None:
        """Initialise ACL, unless something in this process has. Raises UnavailableError without a device."""
        code = self._status("aclInit", None)
        if code not in (0, _REPEAT_INITIALIZE):
            if self.target == "npu" and not self.modelled and not _driver_present():
                raise UnavailableError(f"no device: {self._explain('aclInit', code)}")
            raise LaunchError(self._explain("aclInit", code))

    @contextlib.contextmanager
    def keeping_context(self) -> Iterator[None]:
        """Give the thread its context back afterwards, if it has one.

        torch_npu remembers each thread's device and does not set it again (SetDevice in its NPUFunctions.cpp).
        """
        context = c_void_p()
        has_one = not self._status("aclrtGetCurrentContext", byref(context)) and context.value
        try:
            yield
        finally:
            if has_one:
                self.call("aclrtSetCurrentContext", context)

    def device_count(self) -> int:
        """How many devices this process may use. Raises UnavailableError if there is none."""
        count = c_uint32()
        if code := self._status("aclrtGetDeviceCount", byref(count)):
            raise UnavailableError(f"no device: {self._explain('aclrtGetDeviceCount', code)}")
        if not count.value:
            raise UnavailableError("no device: the runtime sees none; see ASCEND_RT_VISIBLE_DEVICES")
        return count.value

    def evidence(self) -> str:
        """What runs the kernels, judged by the libraries in this process and not by what was asked for."""
        if self.modelled:
            return self._text("opregHostEvidence")
        if self.target != "npu":
            return self.target
        if "libruntime_camodel" in Path("/proc/self/maps").read_text(errors="replace"):
            return "cann-sim"
        if not _driver_present():
            raise UnavailableError("no device: there is no /dev/davinci*, so this runtime drives no NPU")
        return "npu"

    def soc_name(self) -> str:
        """The current device's SoC, or "" if the runtime cannot say."""
        return self._text("aclrtGetSocName") if hasattr(self.library, "aclrtGetSocName") else ""

    def recent_error(self) -> str:
        return self._text("aclGetRecentErrMsg") if hasattr(self.library, "aclGetRecentErrMsg") else ""

    def create_stream(self) -> c_void_p:
        stream = c_void_p()
        self.call("aclrtCreateStream", byref(stream))
        return stream

    def allocate(self, size: int) -> int:
        pointer = c_void_p()
        # ACL refuses a size of 0.
        self.call("aclrtMalloc", byref(pointer), max(size, 1), _MALLOC_HUGE_FIRST)
        return pointer.value or 0

    def upload(self, address: int, array: Array) -> None:
        if array.nbytes:
            self.call("aclrtMemcpy", address, array.nbytes, array.ctypes.data, array.nbytes, _HOST_TO_DEVICE)

    def download(self, array: Array, address: int) -> None:
        if array.nbytes:
            self.call("aclrtMemcpy", array.ctypes.data, array.nbytes, address, array.nbytes, _DEVICE_TO_HOST)

    def reset_counts(self) -> None:
        self.library.opregHostResetCounts()

    def counts(self) -> dict[str, Any]:
        """What the host model has counted since `reset_counts`."""
        return dict(json.loads(self._text("opregHostCounts")))

    def start_estimate(self, costs: str) -> str:
        """Have the host model record its launches from here on. Returns what is wrong with OPREG_COSTS, or ""."""
        return self._text("opregHostStartEstimate", costs.encode())

    def take_estimate(self) -> dict[str, Any]:
        """The estimate for those launches, which ends the recording."""
        return dict(json.loads(self._text("opregHostTakeEstimate")))

    @contextlib.contextmanager
    def dry_run(self) -> Iterator[None]:
        """In the block, the host model computes nothing and large buffers hold nothing."""
        self.library.opregHostDryRun(1)
        try:
            yield
        finally:
            self.library.opregHostDryRun(0)

    def loops(self) -> dict[str, Any]:
        """Where the kernels touched global memory since `reset_counts`, and the last tiling key."""
        return dict(json.loads(self._text("opregHostLoops")))

    def take_warnings(self) -> list[str]:
        """What the host model has warned of since this was last called."""
        return self._text("opregHostTakeWarnings").splitlines() if self.modelled else []

    def waive(self, waivers: Sequence[str] | None) -> None:
        """Name the waivers of this thread's next allocations and launches. None restores OPREG_WAIVE's."""
        if self.modelled:
            self.library.opregHostWaive(None if waivers is None else os.fsencode(",".join(waivers)))

    def take_used_waivers(self) -> list[str]:
        """Those that the host model has used since this was last called."""
        return self._text("opregHostTakeUsedWaivers").splitlines() if self.modelled else []

    def _status(self, name: str, *arguments: Any) -> int:
        try:
            function = getattr(self.library, name)
        except AttributeError:
            raise LaunchError(f"this ACL runtime has no {name}") from None
        if name in _PARAMETERS:
            function.argtypes = _PARAMETERS[name]
        return int(function(*arguments))

    def _text(self, name: str, *arguments: Any) -> str:
        function = getattr(self.library, name)
        function.restype = c_char_p
        return (function(*arguments) or b"").decode(errors="replace").strip()

    def _explain(self, name: str, code: int) -> str:
        detail = self.recent_error()
        if self.modelled and detail:
            return detail
        meaning = _MEANINGS.get(code, "CANN's logs in ~/ascend/log say more")
        return f"{name} returned {code}: {meaning}\n{detail}".strip()


def _driver_present() -> bool:
    return any(Path("/dev").glob("davinci*"))
