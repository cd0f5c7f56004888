"""Hand-written TileLang, through `kernel:`."""

import shutil

import numpy as np
import pytest
from plugins.tilelang.operators import REGISTRY, Interpreted, plan, registry_text

from opreg.errors import UserError
from opreg.runtime.errors import LaunchError

# As upstream's examples are: torch, arguments and a test at the top level, and the output in the middle.
UPSTREAM = """
import argparse

import tilelang
import tilelang.language as T
import torch
import torch.nn.functional as F

tilelang.cache.clear_cache()
torch.set_default_device("npu")
argparse.ArgumentParser().parse_args()


@tilelang.jit(out_idx=[1], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def difference(M, N, block_M, dtype="float16"):
    @T.prim_func
    def main(A: T.Tensor((M, N), dtype), C: T.Tensor((M, N), dtype), B: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(M, block_M), is_npu=True) as (cid, vid):
            a_ub = T.alloc_ub((block_M // 2, 64), dtype)
            b_ub = T.alloc_ub((block_M // 2, 64), dtype)
            T.copy(A[cid * block_M + vid * block_M // 2, 0], a_ub)
            T.copy(B[cid * block_M + vid * block_M // 2, 0], b_ub)
            T.tile.sub(a_ub, a_ub, b_ub)
            T.copy(a_ub, C[cid * block_M + vid * block_M // 2, 0])

    return main


raise SystemExit(F.relu(difference(8, 8, 8)(torch.randn(8, 8).npu())))
"""
SIGNATURE = """
inputs: {x: {shape: [m, n]}, other: {shape: [m, n]}}
outputs: [y]
require: [n <= 64]
reference: numpy.subtract
cases: [{m: 1, n: 1}, {m: 37, n: 50}]
"""
KERNEL = "kernel: {source: kernel.py, args: {block_M: 8}}"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "operators/op").mkdir(parents=True)
    (tmp_path / "operators/op/kernel.py").write_text(UPSTREAM)
    return tmp_path


def test_an_upstream_script_gets_variants_and_checks_unedited(root):
    keys = (
        "\ndtypes: [float16, float32]\nprofiles: {thin: {when: m < 4, kernel: {args: [m, n, 2]}}, rest: {}}"
    )
    built = Interpreted(root, SIGNATURE + KERNEL + keys)
    assert len(built.manifest.variants) == 4
    for dtype in ("f2", "f4"):
        for rows, profile in ((3, "thin"), (37, "rest")):
            x = np.arange(rows * 50).reshape(rows, 50).astype(dtype)
            np.testing.assert_array_equal(built(x=x, other=x / 2)["y"], x / 2)
            assert built.call.variant.profile.name == profile


def test_a_wrong_kernel_fails(root):
    assert Interpreted(root, SIGNATURE + KERNEL + "\ndtypes: [float32]").failures() == []
    (root / "operators/op/kernel.py").write_text(UPSTREAM.replace("tile.sub", "tile.add"))
    assert len(Interpreted(root, SIGNATURE + KERNEL + "\ndtypes: [float32]").failures()) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("T.ceildiv(M, block_M)", "M // block_M", r"kernel.py:18:\d+: zero-block launch"),
        ("(a_ub, C[", "(a_ub, A[", "the kernel changed its input x"),
        (
            ", B: T.Tensor((M, N), dtype)",
            "",
            "the kernel has the tensors A, C, of which out_idx lists 1, but the operator has",
        ),
        (
            "    @T.prim_func",
            "    assert M > 100, 'too few'\n    @T.prim_func",
            r"kernel.py:16:\d+: AssertionError: too few",
        ),
    ],
)
def test_faults_name_the_line(root, old, new, message):
    (root / "operators/op/kernel.py").write_text(UPSTREAM.replace(old, new))
    with pytest.raises(LaunchError, match=message):
        Interpreted(root, SIGNATURE + KERNEL + "\ndtypes: [float32]").failures()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("kernel: {source: kernal.py}", 'cannot read operators/op/kernal.py.*did you mean "kernel.py"'),
        (
            "kernel: {source: kernel.py, entry: diference}",
            'has no function "diference".*did you mean "difference"',
        ),
        ("kernel: {source: kernel.py, entry: {FP32: difference}}", 'difference needs "block_M"'),
        ("kernel: {source: kernel.py, entry: {flaot32: f}}", 'unknown dtype "flaot32".*"float32"'),
        ("kernel: {source: kernel.py, entry: {fp32: f, float32: g}}", "float32 has two entries"),
        ("kernel: {source: kernel.py}", 'difference needs "block_M"'),
        ("kernel: {source: kernel.py, args: {blockM: 8}}", 'no parameter "blockM".*did you mean "block_M"'),
        ("kernel: {source: kernel.py, args: {block_M: rows}}", 'unknown name "rows"'),
        ("kernel: {source: kernel.py, args: [1, 2, 3, 4, 5]}", "takes 4 arguments, not 5"),
        (f"{KERNEL}\nblock: [8, 64]", '"block" does not apply to a hand-written kernel'),
    ],
)
def test_refusals(root, keys, message):
    with pytest.raises(UserError, match=f"(?s){message}"):
        plan(root, f"{SIGNATURE}dtypes: [float32]\n{keys}")


def test_scons_and_run_need_no_torch_and_keep_numpy_out_of_the_build(project):
    shutil.copytree(REGISTRY.parent / "operators/scale_add_tl", project.root / "operators/scale_add_tl")
    project.write("registry/scale_add_tl.yaml", "backend: tilelang\n" + registry_text("scale_add_tl"))
    project.write(
        "registry/softmax.yaml", "backend: tilelang\nformula: y = exp(x) / sum(exp(x))\ndtypes: [float32]"
    )
    project.write("hidden/torch.py", "raise ImportError('torch is not installed')")
    project.write("SConstruct", "import sys, opreg\nopreg.build()\nassert 'numpy' not in sys.modules\n")
    hidden = {"PYTHONPATH": str(project.root / "hidden")}
    project.scons("target=host", env=hidden)
    assert [(row["status"], row["evidence"]) for row in project.results()] == [("passed", "interpreted")] * 2
    np.save(project.root / "x.npy", np.zeros((2, 4), np.float32))
    project.opreg("run", "softmax", "target=host", "--in", "x=x.npy", "--out", "y=y.npy", env=hidden)
    np.testing.assert_array_equal(np.load(project.root / "y.npy"), np.full((2, 4), 0.25))


def test_cases_grow_until_every_core_has_run_three_blocks(project):
    for name in ("registry/scale_add_tl.yaml", "operators/scale_add_tl"):
        (project.root / name).parent.mkdir(exist_ok=True)
    shutil.copy(REGISTRY / "scale_add_tl.yaml", project.root / "registry")
    folder = shutil.copytree(
        REGISTRY.parent / "operators/scale_add_tl", project.root / "operators/scale_add_tl"
    )
    kernel = folder / "kernel.py"
    kernel.write_text(kernel.read_text().replace("if start < n:", "if start < n and cid < 40:"))
    project.scons("precision", "target=host", fails=True)
    [row] = [row for row in project.results() if row["status"] == "failed"]
    assert "from 655,360 on, were never written" in row["message"]
