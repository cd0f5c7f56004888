"""An exported project, imported into an empty one, passes its checks and gives the same bits as its origin."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from opreg_plugins.catlass.units import STANDIN

REGISTRY = Path(__file__).parents[2] / "registry"

SHIFT = """
#include <iostream>

#include "acl/acl.h"
#include "kernel_operator.h"
#include "shift.h"

namespace demo {

template <typename T>
class Shift {
public:
    __aicore__ inline void Run(__gm__ T* x, GM_ADDR y, GM_ADDR spare, const ShiftTiling& tiling, float by);
};

// The sums go through the workspace, so that a wrong address for it shows.
template <typename T>
__aicore__ inline void Shift<T>::Run(__gm__ T* x, GM_ADDR y, GM_ADDR spare, const ShiftTiling& tiling, float by)
{
    AscendC::GlobalTensor<T> from, through, to;
    from.SetGlobalBuffer(x);
    through.SetGlobalBuffer((__gm__ T*)spare);
    to.SetGlobalBuffer((__gm__ T*)y);
    for (uint32_t i = 0; i < tiling.length; ++i) {
        through.SetValue(i, from.GetValue(i) + by * tiling.times + SHIFT_BIAS);
        to.SetValue(i, through.GetValue(i));
    }
    AscendC::DataCacheCleanAndInvalid<T, AscendC::CacheLine::ENTIRE_DATA_CACHE>(to);
}

template <typename T>
__global__ __vector__ void shift(__gm__ T* x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling, float by)
{
    const auto* given = (const __gm__ ShiftTiling*)tiling;
    Shift<T>().Run(x, y, workspace, ShiftTiling{given->length, given->times}, by);
}

}  // namespace demo

int main()
{
    std::cout << "a launcher, which the export leaves out";
    demo::shift<float><<<1, nullptr, nullptr>>>(nullptr, nullptr, nullptr, nullptr, 0.0f);
}
"""

FILES = {
    **{f"registry/{name}.yaml": (REGISTRY / f"{name}.yaml").read_bytes() for name in ("acosh", "rms_norm")},
    "registry/silu.yaml": "backend: ascendc\nformula: y = x * sigmoid(x)\nbackward: auto\ndtypes: [float32]\n",
    "registry/linear_relu.yaml": """
        backend: ascendc
        kind: matmul
        inputs: {shift: {shape: [n], dtype: float32}}
        attrs: {alpha: 0.5}
        formula: c = max(product * alpha + shift, 0)
        dtypes: [float16]
        """,
    "registry/dequant.yaml": """
        backend: catlass
        kind: quant_matmul
        dtypes: [{a: int8, b: int8, scale: float32, d: float16}]
        profiles:
          default: {dispatch: MmadAtlasA2PreloadAsyncWithCallback, l1_tile: [128, 256, 512], l0_tile: [128, 256, 128]}
        """,
    "registry/shift.yaml": """
        backend: ascendc
        inputs: {x: {shape: [2 * half_length]}}
        outputs: {y: {shape: [2 * half_length]}}
        attrs:
          by: 0.25
          times: {type: int, default: 3}
          exact: true
          mode: {type: str, default: fast}
          axes: {type: ints, default: [0, 1]}
          weights: {type: floats, default: [1.5]}
        require: [mode == "fast", exact]
        defines: [SHIFT_BIAS=2]
        dtypes: [float32]
        kernel:
          source: kernel.asc
          entry: "demo::shift<DTYPE_X>"
          args: [x, y, workspace, {ShiftTiling: [2 * half_length, times]}, by]
          blocks: 1
          workspace: 4 * numel(x)
        reference: numpy.abs
        """,
    "operators/shift/kernel.asc": SHIFT,
    "operators/shift/shift.h": "#pragma once\n#include <cstdint>\nstruct ShiftTiling { uint32_t length, times; };\n",
}


class Trip(NamedTuple):
    """What a user adds after an import: shapes and a reference. The calls differ in the tiling key that they reach."""

    dtype: str
    shapes: dict
    reference: str
    calls: list
    keys: dict = {}  # noqa: RUF012


TRIPS = {
    "acosh": Trip("float16", {}, "np.arccosh(x)", [{"x": [3, 1001]}], {"x": {"domain": [1, 50]}}),
    "rms_norm": Trip(
        "float16",
        {"x": "[..., cols]", "weight": "[cols]", "y": "[..., cols]"},
        "x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * (1 if weight is None else weight)",
        [
            {"x": [2, 5, 77], "weight": [77]},
            {"x": [2, 20001], "weight": [20001]},
            {"x": [3, 40], "weight": None},
        ],
    ),
    "silu_backward": Trip(
        "float32",
        {},
        "grad_y * (s := 1 / (1 + np.exp(-x))) * (1 + x * (1 - s))",
        [{"x": [5, 333], "grad_y": [5, 333]}],
    ),
    "linear_relu": Trip(
        "float16",
        {"a": "[m, k]", "b": "[k, n]", "shift": "[n]", "c": "[m, n]"},
        "np.maximum(a @ b * alpha + shift, 0)",
        [{"a": [37, 50], "b": [50, 300], "shift": [300]}],
    ),
    "dequant": Trip(
        "int8",
        {"a": "[m, k]", "b": "[k, n]", "scale": "[n]", "per_token_scale": "[m]", "d": "[m, n]"},
        "(a.astype(float) @ b) * scale * per_token_scale[:, None]",
        [
            {"a": [20, 64], "b": [64, 48], "scale": [48], "per_token_scale": [20]},
            {"a": [48, 64], "b": [64, 32], "scale": [32], "per_token_scale": [48]},
        ],
        {"scale": {"domain": [0.01, 0.1]}, "per_token_scale": {"domain": [0.01, 0.1]}},
    ),
    "shift": Trip("float32", {"x": "[n]", "y": "[n]"}, "x + by * times + 2", [{"x": [38]}]),
}

COMPARE = """
import ast, sys
import numpy as np
import opreg

name, dtype, origin, imported, types, calls = ast.literal_eval(sys.argv[1])
before, after = opreg.load(name, project=origin, dtype=dtype), opreg.load(name + "_custom", project=imported)
random = np.random.default_rng(1)
for call in calls:
    inputs = {key: shape and random.uniform(1, 4, shape).astype(types[key]) for key, shape in call.items()}
    expected, got = before(**inputs), after(**inputs)
    assert np.isfinite(expected).all() and len(np.unique(expected)) > 10
    assert (got.dtype, got.shape, got.tobytes()) == (expected.dtype, expected.shape, expected.tobytes()), call
"""


@pytest.fixture(scope="module")
def origin(make_project):
    return make_project(FILES)


def complete(project, name, trip, more):
    """Adds what the import cannot know. Returns the inputs' types."""
    file = project.root / f"registry/{name}.yaml"
    keys = yaml.safe_load(file.read_text())
    tensors = keys["inputs"] | keys["outputs"]
    for tensor, own in tensors.items():
        own.update(trip.keys.get(tensor, {}))
        if tensor in trip.shapes:
            own["shape"] = yaml.safe_load(trip.shapes[tensor])
    keys["cases"] = [{"shapes": call} for call in trip.calls]
    file.write_text(yaml.safe_dump(keys | more, sort_keys=False))
    parameters = ", ".join([*keys["inputs"], *keys.get("attrs", ())])
    source = f"import numpy as np\ndef reference({parameters}):\n    return {trip.reference}\n"
    project.write(f"operators/{name}/reference.py", source)
    named = {tensor: tensors[tensor].get("dtype", trip.dtype) for tensor in keys["inputs"]}
    return {tensor: named.get(dtype, dtype) for tensor, dtype in named.items()}


@pytest.mark.parametrize(
    "name", ["acosh", *(pytest.param(name, marks=pytest.mark.slow) for name in TRIPS if name != "acosh")]
)
def test_round_trip(origin, project, name):
    trip, custom = TRIPS[name], f"{name}_custom"
    folder = project.root / "exported"
    # acosh keeps all its types, so that the kernel must choose among them.
    layout = ["--layout", "ops-math"] if name == "rms_norm" else []
    origin.opreg("export", name, str(folder), *layout, *([] if name == "acosh" else [f"dtype={trip.dtype}"]))
    assert not [file for file in folder.rglob("*.*") if "opreg" in file.read_text().lower()]

    more = {}
    if name == "dequant":
        origin.scons("build", f"op={name}")
        more["includes"] = [str(STANDIN), *map(str, origin.root.glob(f"build/*/*/{name}/standin"))]
        more["waive"] = [
            {"rule": "unsupported", "why": "the stand-in for CATLASS marks no function __aicore__"}
        ]
    if name == "shift":
        more["cases"] = [{"n": 38}, {"n": 6, "times": 5}]
    project.opreg("import", "exported")
    types = complete(project, custom, trip, more)
    if name == "acosh":
        project.write("opreg.yaml", f"dtype: {trip.dtype}\n")
    project.scons("test")
    rows = [row for row in project.results() if row["check"] == "precision"]
    assert len(rows) >= len(trip.calls)
    assert {row["status"] for row in rows} == {"passed"}
    # There would be a warning if it inferred another shape.
    assert "waive" in more or not any(row.get("warnings") for row in rows)

    given = (name, trip.dtype, str(origin.root), str(project.root), types, trip.calls)
    command = [sys.executable, "-c", COMPARE, repr(given)]
    done = subprocess.run(command, env=project.environ, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
