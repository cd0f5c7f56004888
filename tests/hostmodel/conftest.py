"""Builds a file of test kernels once, and runs its entries on NumPy arrays."""

import ctypes
import functools
import json
import os
from pathlib import Path

import numpy as np
import pytest

from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver

KERNELS = Path(__file__).parent / "kernels"
LOADED = []


class Kernels:
    """Each entry is `void run_NAME(void* x, void* y, int64_t option)`."""

    def __init__(self, library):
        # ACL comes through the library, as the process may already hold another copy of the model.
        self.library = self.acl = ctypes.CDLL(str(library))
        self.acl.aclGetRecentErrMsg.restype = self.acl.opregHostCounts.restype = ctypes.c_char_p

    def attempt(self, name, x, y, option=0):
        """The fault's text or None, and what y became."""
        arrays = [np.ascontiguousarray(x), np.array(y)]
        pointers = [ctypes.c_void_p(), ctypes.c_void_p()]
        for pointer, array in zip(pointers, arrays, strict=True):
            assert self.acl.aclrtMalloc(ctypes.byref(pointer), ctypes.c_size_t(array.nbytes), 0) == 0
            ctypes.memmove(pointer, array.ctypes.data, array.nbytes)
        self.acl.opregHostResetCounts()
        getattr(self.library, f"run_{name}")(*pointers, ctypes.c_int64(option))
        status = self.acl.aclrtSynchronizeStream(None)
        ctypes.memmove(arrays[1].ctypes.data, pointers[1], arrays[1].nbytes)
        for pointer in pointers:
            assert self.acl.aclrtFree(pointer) == 0
        return (self.acl.aclGetRecentErrMsg().decode() if status else None), arrays[1]

    def run(self, name, x, y, option=0):
        fault, result = self.attempt(name, x, y, option)
        assert fault is None
        return result

    def warnings(self):
        """Those since this was last called."""
        self.acl.opregHostTakeWarnings.restype = ctypes.c_char_p
        return self.acl.opregHostTakeWarnings().decode().splitlines()

    def counts(self):
        return json.loads(self.acl.opregHostCounts())


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    @functools.cache
    def build(name, *options):
        library = tmp_path_factory.mktemp("kernels") / "libkernels.so"
        words = ["--npu-arch=dav-2201", "-O0", *options, "-shared", str(KERNELS / name), "-o", str(library)]
        assert run_driver(words, Settings(Path.cwd(), os.environ)) == 0
        LOADED.append(Kernels(library))
        return LOADED[-1]

    return build


@pytest.fixture(autouse=True)
def _no_warning_left():
    """The process has one model, so other tests would receive them."""
    yield
    for library in LOADED[:1]:
        library.warnings()
