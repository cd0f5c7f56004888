"""Tensor lists, the NZ format, inferred shapes and listed tiling keys, from the registry file to a call."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from opreg.checks.case import resolve, spec_from_text, spec_name
from opreg.errors import UserError
from opreg.hardware import DEFAULT_SOCS
from opreg.outputs.design import aten_signature
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.values.storage import from_nz, to_nz

# Each member of y has one more element than that of x: w's last, read from its place in NZ.
EXTENDED = """
backend: ascendc
inputs: {x: {list: true}, w: {shape: [18, 10], format: nz}}
outputs: {y: {list: true}}
attrs: {key: {type: int, default: 1}}
dtypes: [int32]
kernel: {source: kernel.cpp, tiling: host.cpp, shapes: inferred, keys: {int32: [1, 3]}}
reference: reference.py:extended
data: reference.py:data
cases: [{n: 7}, {shapes: {x: [[3], [40], [1]]}}, {n: 2, x_count: 70}]
"""
HOST = """
#include "register/op_impl_registry.h"
#include "lib/math/tanh_tiling.h"
static ge::graphStatus Infer(gert::InferShapeContext* context)
{
    for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i) {
        const gert::Shape& shape = *context->GetDynamicInputShape(0, i);
        if (shape.GetDimNum() != 1) return ge::GRAPH_FAILED;
        *context->GetOutputShape(i) = {shape[0] == 99 ? -1 : shape[0] + 1};
    }
    return ge::GRAPH_SUCCESS;
}
static ge::graphStatus Tile(gert::TilingContext* context)
{
    context->SetTilingKey(*context->GetAttrs()->GetInt(0));
    context->SetBlockDim(1);
    const bool is_nz = context->GetRequiredInputDesc(1)->GetStorageFormat() == ge::FORMAT_FRACTAL_NZ;
    const gert::StorageShape expected({18, 10}, {2, 2, 16, 8});
    return is_nz && *context->GetRequiredInputShape(1) == expected ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}
IMPL_OP(Extended).Tiling(Tile).InferShape(Infer);
"""
KERNEL = """
#include "kernel_operator_list_tensor_intf.h"
#include "lib/math/kernel_operator_tanh_intf.h"
static_assert(FORMAT_W == FORMAT_FRACTAL_NZ && FORMAT_X == FORMAT_ND);
__aicore__ void NeverDefined();
extern "C" __global__ __aicore__ void extended(GM_ADDR x, GM_ADDR w, GM_ADDR y, GM_ADDR, GM_ADDR)
{
    AscendC::ListTensorDesc sources(x), targets(y);
    AscendC::GlobalTensor<int32_t> weights, target;
    weights.SetGlobalBuffer((__gm__ int32_t*)w);
    if (TILING_KEY_IS(2)) {
        NeverDefined();
    } else if (TILING_KEY_IS(3)) {
        sources.GetDataPtr<int32_t>(sources.GetSize());
    } else if (TILING_KEY_IS(1)) {
        for (uint32_t member = 0; member < sources.GetSize(); ++member) {
            uint64_t shape[1];
            AscendC::TensorDesc<int32_t> source;
            source.SetShapeAddr(shape);
            sources.GetDesc(source, member);
            target.SetGlobalBuffer(targets.GetDataPtr<int32_t>(member));
            for (uint64_t i = 0; i < source.GetShape(0); ++i) {
                target.SetValue(i, source.GetDataObj().GetValue(i));
            }
            target.SetValue(shape[0], weights.GetValue(32 * 8 + 17 * 8 + 1));
        }
    }
}
"""
REFERENCE = """
import numpy as np
def extended(x, w, key):
    return [np.append(member, w[17, 9]) for member in x]
def data(x):
    return {"x": [member + 100 * index for index, member in enumerate(x)], "w": np.arange(180).reshape(18, 10)}
def picked(w):
    return np.array([member[17, 9] for member in w])
def doubled(x):
    return [2 * member for member in x]
"""
DOUBLED = """
backend: ascendc
inputs: {x: {list: true, count: members}}
outputs: {x: {}}
dtypes: [int32]
kernel: {source: kernel.asc, args: [x, members, numel(x)], blocks: 1}
reference: reference.py:doubled
cases: [{n: 9}]
"""
DIRECT = """
#include "kernel_operator_list_tensor_intf.h"
extern "C" __global__ __aicore__ void doubled(GM_ADDR x, uint32_t members, uint64_t left)
{
    AscendC::ListTensorDesc list(x);
    for (uint32_t member = 0; member < members; ++member) {
        uint64_t shape[1];
        AscendC::TensorDesc<int32_t> each;
        each.SetShapeAddr(shape);
        list.GetDesc(each, member);
        AscendC::GlobalTensor<int32_t> values = each.GetDataObj();
        for (uint64_t i = 0; i < shape[0]; ++i, --left) {
            values.SetValue(i, 2 * values.GetValue(i));
        }
    }
    ASSERT(left == 0);
}
"""
# The last element of each member, from its place in NZ.
PICKED = """
backend: ascendc
inputs: {w: {list: true, format: nz}}
outputs: {y: {shape: [2]}}
dtypes: [int32]
kernel: {source: kernel.asc, args: [w, y], blocks: 1}
reference: reference.py:picked
cases: [{shapes: {w: [[18, 10], [18, 10]]}}]
"""
PICKING = """
#include "kernel_operator_list_tensor_intf.h"
extern "C" __global__ __aicore__ void picked(GM_ADDR w, GM_ADDR y)
{
    AscendC::ListTensorDesc list(w);
    for (uint32_t member = 0; member < 2; ++member) {
        ((__gm__ int32_t*)y)[member] = list.GetDataPtr<int32_t>(member)[32 * 8 + 17 * 8 + 1];
    }
}
"""
CALLS = """
import json, sys, numpy as np, opreg
sys.modules["torch"] = None  # these operators have no torch binding, so none may be imported
extended, doubled = opreg.load("extended"), opreg.load("doubled")
x, w = [np.arange(2, dtype="int32"), np.array([5], "int32")], np.arange(180, dtype="int32").reshape(18, 10)
calls = {
    "plain": lambda: extended(x, w),
    "left out": lambda: extended(x, w, key=2),
    "refused": lambda: extended([w], w),
    "unknown": lambda: extended([np.zeros(99, "int32")], w),
    "no list": lambda: extended(x[0], w),
    "mixed": lambda: extended([x[0], np.zeros(1, "int8")], w),
    "in place": lambda: doubled(x) and x,
    "past the end": lambda: extended(x, w, key=3),
}
def outcome(call):
    try:
        return [each.tolist() for each in call()]
    except (TypeError, ValueError, RuntimeError) as error:
        return str(error)
print(json.dumps({name: outcome(call) for name, call in calls.items()}))
"""
FILES = {
    "opreg.yaml": "target: host\ncxxflags: -O0\n",
    "registry/extended.yaml": EXTENDED,
    "operators/extended/host.cpp": HOST,
    "operators/extended/kernel.cpp": KERNEL,
    "operators/extended/reference.py": REFERENCE,
    "registry/doubled.yaml": DOUBLED,
    "operators/doubled/kernel.asc": DIRECT,
    "operators/doubled/reference.py": REFERENCE,
    "registry/picked.yaml": PICKED,
    "operators/picked/kernel.asc": PICKING,
    "operators/picked/reference.py": REFERENCE,
}


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project(FILES)
    project.scons("precision")
    return project


@pytest.fixture(scope="module")
def outcomes(built):
    return json.loads(
        subprocess.check_output([sys.executable, "-c", CALLS], cwd=built.root, env=built.environ)
    )


def test_lists_pass_their_checks(built):
    rows = [row for row in built.results() if row["check"] == "precision"]
    assert {(row["case"], row["status"]) for row in rows} == {
        (case, "passed") for case in ("n:7", "x:3+40+1", "n:2,x_count:70", "n:9", "w:18x10+18x10")
    }


def test_a_call_takes_and_gives_lists(outcomes):
    assert outcomes["plain"] == [[0, 1, 179], [5, 179]]
    assert outcomes["in place"] == [[0, 2], [10]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("left out", "this call needs the tiling key 2: add it to the kernel's `keys`"),
        ("refused", "the shape inference of Extended refuses x [18, 10], w [18, 10]"),
        ("unknown", "Extended infers y [-1], which is no shape"),
        ("no list", "x must be a list of one or more NumPy arrays"),
        ("mixed", "x[1] is int8, but x[0] is int32"),
        ("past the end", "member 2 of a list of 2"),
    ],
)
def test_a_wrong_call_says_why(outcomes, call, message):
    assert message in outcomes[call]


def test_a_list_cannot_come_from_a_file(built):
    assert "x of doubled is a tensor list" in built.opreg("run", "doubled", fails=True).output


def plan(project, name, old="", new=""):
    for path, text in FILES.items():
        project.write(path, text.replace(old, new) if path == f"registry/{name}.yaml" else text)
    return Project(Settings(project.root, os.environ, target="host", op=(name,))).plans()[0]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("doubled", "count: members", "shape: [n]", 'a list cannot have "shape"'),
        ("doubled", "list: true, ", "", "only a list has a count"),
        (
            "doubled",
            "count: members",
            "count: members, format: nz",
            "an output list cannot have the format nz",
        ),
        ("picked", "[18, 10]]", "[18]]", "the format nz needs at least two axes"),
        ("doubled", "outputs: {x: {}}", "outputs: {y: {}}", "nothing gives the shape of y"),
        ("doubled", "cases:", "ranks: [2]\ncases:", "an operator with a tensor list cannot have `ranks`"),
        ("doubled", "blocks: 1", "keys: [1]", "`keys` is for a kernel with a tiling function"),
        ("doubled", "{n: 9}", "{members: 2}", "the case does not give the members of x"),
        ("doubled", "{n: 9}", "{n: 9, members: 0}", "the list x has no member"),
        ("extended", "x: {list: true}", "x: {}", "nothing gives the number of y's members"),
        ("extended", "[1, 3]", "[1, 4]", "the kernel has no tiling key 4\n  its keys are 1, 2, 3"),
        ("extended", "[18, 10]", "[18]", "the format nz needs at least two axes"),
    ],
)
def test_a_mistake_in_the_file_is_refused(project, name, old, new, message):
    with pytest.raises(UserError) as caught:
        plan(project, name, old, new)
    assert message in str(caught.value)


def test_the_design_declares_lists(project):
    assert aten_signature(plan(project, "extended").operator) == (
        "std::vector<at::Tensor> extended(at::TensorList x, const at::Tensor &w, int64_t key = 1);"
    )


def test_lists_are_not_exported(built):
    assert "it has a tensor list" in built.opreg("export", "doubled", "out", fails=True).output


def test_a_generated_kernel_takes_no_format(project):
    project.write("registry/f.yaml", "backend: ascendc\nformula: y = x\ninputs: {x: {format: nz}}\n")
    with pytest.raises(UserError, match="only a hand-written Ascend C kernel takes the format nz"):
        Project(Settings(project.root, os.environ, target="host")).plans()


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("x:3x4+5", ((3, 4), (5,))),
        ("x:3x4", ((3, 4),)),
        ("x:[]+2", ((), (2,))),
        ("n:9", ((9,), (5,), (3,))),
    ],
)
def test_a_case_spells_its_members(project, text, members):
    operator = plan(project, "doubled").operator
    spec = spec_from_text(operator, text, [])
    assert resolve(operator, DEFAULT_SOCS[0], spec).binding.members == {"x": members}
    assert spec_name(spec) == text


def test_nz_holds_columns_of_fractals():
    matrix = np.arange(2 * 20 * 18, dtype=np.int16).reshape(2, 20, 18)
    stored = to_nz(matrix)
    assert stored.shape == (2, 2, 2, 16, 16)
    assert stored[1, 1, 0, 3, 1] == matrix[1, 3, 17]
    assert stored[0, 0, 1, 3, 1] == matrix[0, 19, 1]
    assert not stored[:, 1, :, :, 2:].any()
    assert np.array_equal(from_nz(stored, matrix.shape), matrix)
