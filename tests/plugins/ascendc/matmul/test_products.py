"""The choice of a block, groups and epilogues, on the host model and against PyTorch."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from opreg.backend import ABI_INCLUDE
from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.runtime.calling import run_arrays
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings
from opreg_plugins.ascendc.matmul.header import INCLUDE

OPERATORS = {
    "plain": "kind: matmul\ntranspose_b: true\nbias: true",
    "grouped": "kind: grouped_matmul\nbias: true\ndtypes: [float32]",
    "fused": """kind: matmul
bias: true
inputs: {shift: {shape: [m, 1]}, residual: {shape: [m, n]}}
attrs: {alpha: 0.5}
formula: c = silu(product * alpha + bias) + shift + residual
dtypes: [float32]""",
    "experts": """kind: grouped_matmul
transpose_b: true
inputs: {scale: {shape: [groups, n], dtype: float32}}
outputs: {c: {dtype: float32}, positive: {dtype: bool}}
formula: |
  c = product * scale + 1
  positive = product > 0
dtypes: [int8]""",
}
# With K in one part, with K split, with more blocks for each core than it has slots, and with two bands of blocks.
SHAPES = [(37, 70, 33), (5, 40, 4099), (1100, 1900, 2), (2700, 520, 2)]


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project(
        {f"registry/{n}.yaml": f"backend: ascendc\n{text}\n" for n, text in OPERATORS.items()}
    )
    project.scons("build", "target=host")
    plans = Project(Settings(project.root, os.environ, target="host")).plans()
    project.launchers = {
        p.operator.name: open_launcher(Manifest.load(p.manifest, project.root)) for p in plans
    }
    yield project
    for launcher in project.launchers.values():
        launcher.close()


def call(built, name, attrs=None, **inputs):
    launcher = built.launchers[name]
    outputs = run_arrays(launcher, inputs, attrs or {})[1]
    assert not launcher.take_warnings()
    return outputs


def whole(dtype, *shape):
    """Small whole numbers, which add exactly in any order."""
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


def test_the_choice_of_a_block(tmp_path):
    flags = ["-std=c++17", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    source = Path(__file__).with_name("blocks.cpp")
    subprocess.run(
        ["g++", *flags, f"-I{INCLUDE}", f"-I{ABI_INCLUDE}", source, "-o", tmp_path / "x"], check=True
    )
    done = subprocess.run([tmp_path / "x"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "3420 tilings\n")


@pytest.mark.parametrize(
    ("m", "n", "k", "split"), [(1, 1536, 576, False), (16, 1024, 64, False), (2, 48, 4096, True)]
)
def test_a_small_result_keeps_the_cube_cores_busy(built, m, n, k, split):
    a, b, bias = whole("f2", m, k), whole("f2", n, k), whole("f4", n)
    c = call(built, "plain", a=a, b=b, bias=bias)["c"]
    np.testing.assert_array_equal(c, a.astype("f8") @ b.T + bias)
    counts = built.launchers["plain"].counts()
    assert bool(counts["pipes"].get("V")) == split
    # The cube cores come first, and a kernel that splits K has two vector cores for each.
    assert sum(map(bool, counts["cores"][: len(counts["cores"]) // (3 if split else 1)])) >= 16


@pytest.mark.parametrize(
    ("entries", "ends"),
    [
        ([0, 9, 9, 150, 151], [0, 9, 9, 150, 151]),
        ([3, 20], [3, 20]),
        ([], []),
        ([40, 7, -(2**63), 90], [40, 40, 40, 90]),
        ([5, 2**63 - 1, 100], [5, 151, 151]),
    ],
)
@pytest.mark.parametrize(("n", "k"), [(70, 33), (3, 1100)])
def test_groups_agree_with_pytorch_whatever_their_list_holds(built, entries, ends, n, k):
    torch = pytest.importorskip("torch")
    a, b, bias = whole("f4", 151, k), whole("f4", len(ends), k, n), whole("f4", len(ends), n)
    wanted = torch.zeros(151, n)
    for group, rows in enumerate(map(slice, [0, *ends], ends)):
        wanted[rows] = torch.addmm(*map(torch.from_numpy, (bias[group], a[rows], b[group])))
    c = call(built, "grouped", a=a, b=b, group_list=np.array(entries, "i8"), bias=bias)["c"]
    np.testing.assert_array_equal(c, wanted)


@pytest.mark.parametrize(("m", "n", "k"), SHAPES)
def test_an_epilogue_agrees_with_pytorch(built, m, n, k):
    torch = pytest.importorskip("torch")
    shapes = {"a": (m, k), "b": (k, n), "bias": (n,), "shift": (m, 1), "residual": (m, n)}
    inputs = {name: whole("f4", *shape) for name, shape in shapes.items()}
    a, b, bias, shift, residual = (torch.from_numpy(each).double() for each in inputs.values())
    wanted = torch.nn.functional.silu(a @ b * 0.25 + bias) + shift + residual
    np.testing.assert_allclose(call(built, "fused", {"alpha": 0.25}, **inputs)["c"], wanted, 1e-6, 1e-6)


@pytest.mark.parametrize(("m", "n", "k"), SHAPES[:2])
def test_an_epilogue_reads_its_groups_row_and_leaves_zeros_past_the_last(built, m, n, k):
    a, b, scale = whole("i1", m, k), whole("i1", 3, n, k), whole("f4", 3, n)
    got = call(built, "experts", a=a, b=b, group_list=np.array([2, 2, m - 1]), scale=scale)
    groups = [0, 0, *[2] * (m - 3)]
    sums = np.einsum("mk,mnk->mn", a[:-1].astype("i4"), b[groups].astype("i4"))
    np.testing.assert_array_equal(got["c"], np.pad(sums * scale[groups] + 1, [(0, 1), (0, 0)]))
    np.testing.assert_array_equal(got["positive"], np.pad(sums > 0, [(0, 1), (0, 0)]))


def test_inner_sizes_that_differ_are_refused_with_the_sizes(built):
    inputs = {"a": whole("f4", 4, 8), "b": whole("f4", 1, 9, 5), "bias": whole("f4", 1, 5)}
    with pytest.raises((UserError, ValueError), match=r"(?s)\[1, 9, 5\].*k = 8"):
        call(built, "grouped", group_list=np.array([4]), **inputs)


@pytest.mark.slow
def test_the_standard_cases_pass(built):
    built.scons("test", "op=fused,experts", "target=host", "strict=1")
    assert {"falling_list", "list_out_of_range"} < {row["case"] for row in built.results()}


SHARED = "profiles: {p: {matmuls: {mm: {single_core: [64, 64, 64], mode: ibshare}}}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: grouped_matmul\ntranspose_a: true", "3:14: grouped_matmul cannot transpose a"),
        (f"kind: grouped_matmul\n{SHARED}", "grouped_matmul has no mode ibshare"),
        (
            "kind: grouped_matmul\ninputs: {group_list: {dtype: int32}}",
            "3:30: grouped_matmul sets the type of",
        ),
        ("kind: grouped_matmul\ndtypes: [{a: float16, group_list: int32}]", "sets the type of group_list"),
        ("kind: grouped_matmul\ninputs: {b: {shape: [k, n]}}", "3:21: grouped_matmul sets the shape of b"),
        (f"kind: matmul\nformula: c = relu(product)\n{SHARED}", "mode ibshare takes no epilogue"),
        ("kind: matmul\nformula: c = product / sum(product)", "3:10: an epilogue cannot use sum"),
        ("kind: matmul\ninputs: {s: {shape: [groups, n]}}\nformula: c = product * s", "groups"),
    ],
)
def test_a_mistake_is_refused_at_its_place(project, text, message):
    project.write("registry/op.yaml", f"backend: ascendc\n{text}\n")
    with pytest.raises(UserError, match=message):
        Project(Settings(project.root, project.environ, op=("op",), target="host")).plans()
