"""The way to a device, against a mock of libascendcl and locks in a folder of the test's own."""

import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from checks.bench import subject

from opreg.plan import Harness
from opreg.runtime.acl import Acl
from opreg.runtime.devices import claim_devices, physical_devices
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.function import Function
from opreg.runtime.launcher import AclLauncher, require_soc

MOCK = """
#include <stdlib.h>
int driver_answer(void);
int aclInit(const char* config) { return driver_answer(); }
int aclrtGetDeviceCount(unsigned* count) { *count = atoi(getenv("MOCK_DEVICES")); return 0; }
static void* context;
int aclrtSetDevice(int device) { context = (char*)8 + device; return 0; }
int aclrtGetCurrentContext(void** found) { *found = context; return context ? 0 : 107002; }
int aclrtSetCurrentContext(void* wanted) { context = wanted; return 0; }
int aclrtCreateStream(void** stream) { return 0; }
int current_device(void) { return (char*)context - (char*)8; }
int aclrtMalloc(void** pointer, size_t size, int policy) { return 207001; }
const char* aclGetRecentErrMsg(void) { return "EL0004: no memory"; }
"""


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Its ACL needs a second library, which only the manifest's LD_LIBRARY_PATH finds."""
    folder = tmp_path_factory.mktemp("toolkit")
    for name, source, needs in (
        ("mockdriver", "int driver_answer(void) { return 0; }", []),
        ("mockacl", MOCK, ["-lmockdriver"]),
    ):
        argv = [
            "g++",
            "-xc",
            "-",
            "-shared",
            "-fPIC",
            "-o",
            f"lib{name}.so",
            f"-Wl,-soname,lib{name}.so",
            "-L.",
            *needs,
        ]
        subprocess.run(argv, input=source, text=True, cwd=folder, check=True)
    base = subject("formula: y = x").manifest
    return replace(
        base, target="npu", acl=f"{folder}/libmockacl.so", environment={"LD_LIBRARY_PATH": str(folder)}
    )


def test_a_toolkit_without_a_device_is_unavailable(manifest, monkeypatch):
    monkeypatch.setenv("MOCK_DEVICES", "0")
    with pytest.raises(UnavailableError, match="no device: the runtime sees none"):
        AclLauncher(manifest)
    with pytest.raises(UnavailableError, match="no device: CANN's runtime cannot be loaded"):
        AclLauncher(replace(manifest, acl="/no/libascendcl.so"))


def test_a_runtime_without_a_driver_never_yields_npu(manifest, monkeypatch):
    monkeypatch.setenv("MOCK_DEVICES", "1")
    monkeypatch.setattr("opreg.runtime.acl._driver_present", lambda: False)
    with pytest.raises(UnavailableError, match="drives no NPU"):
        AclLauncher(manifest)


def test_a_numpy_call_leaves_the_thread_on_its_device(manifest, monkeypatch):
    """torch_npu remembers each thread's device, and does not set it again."""
    monkeypatch.setenv("MOCK_DEVICES", "4")
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr("opreg.runtime.acl._driver_present", lambda: True)
    monkeypatch.setattr("opreg.runtime.launcher.Library", Mock())
    manifest = replace(manifest, harness=Harness())
    function, acl = Function(manifest, lambda target, soc: manifest), Acl(manifest)
    for device in (3, 2):  # the first call also makes the stream
        acl.call("aclrtSetDevice", device)
        with pytest.raises(LaunchError, match="out of memory"):
            function(np.ones(4, manifest.variants[0].dtype.numpy))
        assert acl.library.current_device() == device


def test_a_return_code_is_explained(manifest):
    with pytest.raises(LaunchError, match="aclrtMalloc returned 207001: the device is out of memory\nEL0004"):
        Acl(manifest).allocate(1)


def test_a_build_for_another_soc_is_not_launched(manifest):
    require_soc(manifest, "ascend910b3")
    with pytest.raises(UnavailableError, match="build it with soc=Ascend910B4"):
        require_soc(manifest, "Ascend910B4")


@pytest.mark.parametrize(("visible", "expected"), [("", [0, 1]), ("6, 3", [6, 3]), ("1,4,-1,2", [1, 4])])
def test_locks_go_by_the_machines_numbers(visible, expected):
    assert physical_devices(2, {"ASCEND_RT_VISIBLE_DEVICES": visible}) == expected


def test_a_device_is_held_against_other_processes_until_its_holder_dies(tmp_path):
    hold = (
        "import pathlib, sys; from opreg.runtime.devices import claim_devices\n"
        "with claim_devices([3], folder=pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        with claim_devices([3, 6], folder=tmp_path) as claimed:
            assert claimed == [1]
        waits = []
        with claim_devices([3, 6], 2, lambda: waits.append(holder.kill()), tmp_path) as claimed:
            assert claimed == [0, 1]
        assert waits
