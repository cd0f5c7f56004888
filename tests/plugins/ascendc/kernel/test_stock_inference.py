"""An operator that leans on CANN's helpers, such as the stock shape inference of a reduction."""

import numpy as np
import pytest
from plugins.ascendc.formula.running import Built

FILE = """
inputs: {x: {shape: [2, 3, 5]}, axes: {shape: [count], dtype: int64}}
outputs: {y: {shape: [1]}}
attrs: {keep: false}
dtypes: [int32]
kernel: {source: kernel.cpp, tiling: host.cpp}
reference: numpy.sum
"""
HOST = """
#include "infershape_reduce_util.h"
#include "op_common/op_host/util/opbase_export.h"
#include "register/op_impl_registry.h"
OPBASE_API ge::graphStatus Tile(gert::TilingContext* context) { return context->SetBlockDim(1); }
IMPL_OP(Reduced).Tiling(Tile).InferShape(Ops::Base::InferShape4Reduce).InputsDataDependency({1});
"""
KERNEL = """
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
static_assert(AscendC::CeilDiv(33, 16U) == 3 && AscendC::CeilAlign(33, 16U) == 48);
static_assert(AscendC::CeilAlign(70'001, 16) == 70'016);
extern "C" __global__ __aicore__ void reduced(GM_ADDR, GM_ADDR, GM_ADDR y, GM_ADDR, GM_ADDR)
{
    AscendC::GlobalTensor<int32_t> target;
    target.SetGlobalBuffer((__gm__ int32_t*)y);
    AscendC::Barrier();
    target.SetValue(0, 0);
}
"""


@pytest.fixture(scope="module")
def reduced(make_project):
    project = make_project({"operators/reduced/host.cpp": HOST, "operators/reduced/kernel.cpp": KERNEL})
    return Built(project.root, "reduced", FILE, cxxflags=("-O0",))


@pytest.mark.parametrize(
    ("axes", "keep", "shape"), [([1], False, [2, 5]), ([-1, 0], True, [1, 3, 1]), ([], False, [2, 3, 5])]
)
def test_the_listed_axes_are_reduced(reduced, axes, keep, shape):
    """The file gives another shape, so that a warning tells the inferred one."""
    reduced(x=np.zeros((2, 3, 5), np.int32), axes=np.array(axes, np.int64), keep=keep)
    assert any(f"Reduced infers y {shape}" in each for each in reduced.launcher.take_warnings())
