from functools import cache

import pytest

from opreg.scons.child import build_operator
from opreg.settings import Settings
from opreg.testing import ScratchProject
from opreg.toolchain.torch_binding import native_binding

OPERATORS = {
    "norm": """
        inputs:
          x: {shape: [..., cols]}
          weight: {shape: [cols], optional: true, default: 1}
        attrs: {eps: 1e-6}
        formula: y = x * rsqrt(mean(x*x) + eps) * weight
        dtypes: [float32, bfloat16]
    """,
    "swiglu": """
        inputs:
          x: {shape: [..., 2*d]}
        formula: y = x[..., :d] * sigmoid(x[..., :d]) * x[..., d:]
        dtypes: [float32]
    """,
    "bump": """
        inputs: {x: {}, step: {broadcast: true}}
        outputs: {x: {}, y: {}}
        formula: |
          y = x * 2
          x = x + step
        dtypes: [bfloat16, float32]
    """,
    "widen": """
        inputs: {x: {}}
        outputs: {y: {}}
        formula: y = x * 2
        dtypes: [{x: int8, y: [float16, bfloat16]}]
    """,
    "named": """
        inputs: {x: {}}
        attrs: {out: 2.0}
        formula: y = out * x
        dtypes: [float32]
    """,
    "faulty": """
        inputs: {x: {shape: [n]}}
        outputs: {y: {shape: [n]}}
        attrs: {fault: {type: int, default: 0}}
        kernel: {source: kernel.asc, entry: faulty, args: [x, y, n, fault], blocks: 1}
        reference: reference.py:copy
        dtypes: [float32]
        cases: [{n: 8}, {name: outside, n: 8, fault: 1}, {name: input, n: 8, fault: 2}, {n: 16}]
    """,
}
FAULTY = """
    #include "kernel_operator.h"

    extern "C" __global__ __vector__ void faulty(GM_ADDR x, GM_ADDR y, int64_t n, int64_t fault)
    {
        AscendC::GlobalTensor<float> in, out;
        in.SetGlobalBuffer((__gm__ float*)x);
        out.SetGlobalBuffer((__gm__ float*)y);
        for (int64_t i = 0; i < n + (fault == 1); ++i) {
            out.SetValue(i, in.GetValue(i));
        }
        if (fault == 2) {
            in.SetValue(3, 99.0f);
        }
        if (fault == 3) {
            *(volatile __gm__ float*)(n - 8) = 1.0f;
        }
    }
"""


@pytest.fixture(scope="package")
def built(make_project) -> ScratchProject:
    """One project for all these tests. Each operator is built on its first use."""
    project = make_project(
        {
            "operators/faulty/kernel.asc": FAULTY,
            "operators/faulty/reference.py": "from common import same\n\ndef copy(x, fault):\n    return same(x)\n",
            "common.py": "def same(x):\n    return x\n",
        }
    )
    for name, text in OPERATORS.items():
        project.write(f"registry/{name}.yaml", f"\n        backend: ascendc{text}")
    return project


@pytest.fixture(scope="package")
def manifests(built):
    return cache(lambda name: build_operator(Settings(built.root, built.environ, target="host"), name))


@pytest.fixture(scope="package")
def native_files(built):
    return native_binding(Settings(built.root, built.environ), "host")
