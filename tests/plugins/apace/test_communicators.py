"""Operators that share a communicator."""

import os
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from opreg.runtime.manifest import Manifest

HERE = Path(__file__).parent
KEYS = "backend: apace\nscales: false\nwindow_mib: 1\ncases: [{m: 4, n: 8, k: 128}]\n"


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project(
        {
            "registry/gather.yaml": f"{KEYS}kind: all_gather_matmul\n",
            "registry/scatter.yaml": f"{KEYS}kind: matmul_reduce_scatter\n",
        }
    )
    project.scons("build")
    return project


def run_script(folder, name, *words, **variables):
    environment = os.environ | {"HCCL_EXEC_TIMEOUT": "30", "OMP_NUM_THREADS": "1"} | variables
    argv = [sys.executable, HERE / name, *words]
    done = subprocess.run(argv, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_two_operators_pass_back_to_back_on_a_callers_own_communicator(built):
    assert run_script(built.root, "one_communicator.py").count("is right") == 8


@pytest.mark.slow
def test_a_wheels_operators_take_torch_tensors_with_a_process_group(built, tmp_path):
    built.scons("wheel", "wheel_name=fused")
    [wheel] = built.root.glob("build/dist/*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    assert "group: _builtins.object" in (tmp_path / "fused/__init__.pyi").read_text()
    # Away from the build, the wheel has only its own libraries.
    output = run_script(tmp_path, "process_group.py", tmp_path, GLOO_SOCKET_IFNAME="lo")
    assert (output.count("of 3 is right"), output.count("of 2 is right")) == (6, 2)


@pytest.mark.slow
def test_an_npu_launch_has_one_ranks_shapes_and_the_communicator(built, monkeypatch):
    """With mocks of torch_npu and of the library."""
    import torch

    from opreg.runtime.torch_npu import NpuLauncher

    manifest = Manifest.load(next(built.root.glob("build/**/scatter/manifest.json")), built.root)
    launches = []
    library = SimpleNamespace(choose=lambda *_: None, launch=lambda *given: launches.append(given))
    npu = SimpleNamespace(device=nullcontext, current_stream=lambda device: SimpleNamespace(npu_stream=7))
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(npu=npu, get_npu_format=lambda tensor: 2))
    monkeypatch.setattr(NpuLauncher, "load", lambda *_: (manifest, library, None))
    a = torch.zeros(8, 128, dtype=torch.float8_e4m3fn)
    outputs = NpuLauncher(None, in_group=True).run(
        a.device, {"a": a, "b": a}, {}, ranks=4, join=lambda *_: 99
    )
    [(tensors, *_, ranks, communicator)] = launches
    assert (tensors["a"].shape, outputs["c"].shape, ranks, communicator) == ((8, 128), (2, 8), 4, 99)
