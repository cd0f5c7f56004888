"""The dialect of mainline TileLang: what its files compute, and that mainline lowers them."""

import contextlib
import importlib.util
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from formula.formulas import block
from plugins.test_formula_functions import ACCURACY, check_operators
from plugins.tilelang.operators import GENERATED, Interpreted, plan, registry_text
from plugins.tilelang.test_random import TYPES, compare, elementwise, on_rows

from opreg_plugins.tilelang import installs
from opreg_plugins.tilelang.interpreter.buffers import UB
from opreg_plugins.tilelang.interpreter.launch import Grid
from opreg_plugins.tilelang.interpreter.operands import Handle
from opreg_plugins.tilelang.interpreter.package import PRIMITIVES, module
from opreg_plugins.tilelang.interpreter.scalars import lifted
from opreg_plugins.tilelang.launcher import InterpreterLauncher

SOC = "Ascend950PR_9599"

# Mainline costs seconds to import, so one process takes every request.
LOWER_ALL = """
import json, sys
from opreg_plugins.tilelang.lowering import lower, scripts
sys.exit(max(lower.main(words, scripts) for words in json.loads(sys.argv[1])))
"""


def reduction(function):
    def reduce(source, out, dim):
        PRIMITIVES["barrier_all"]()
        for j in PRIMITIVES["serial"](source.shape[0]):
            out[0] = function(out[0].get(), source[j].get()) if j else source[j].get()

    return reduce


def fill(buffer, value):
    buffer[np.arange(buffer.size)] = value


@pytest.fixture
def threads(monkeypatch):
    """Runs mainline's vector files on the interpreter, with one core for all the threads of a block."""
    language = {
        **PRIMITIVES,
        "Kernel": lambda blocks: Grid(blocks, 1),
        "SimtVF": lambda threads: contextlib.nullcontext(not PRIMITIVES["barrier_all"]()),
        "alloc_fragment": lambda shape, dtype: Handle(shape, dtype, UB),
        "fill": fill,
        "reduce_sum": reduction(lambda a, b: a + b),
        "reduce_max": reduction(np.fmax),
        "reduce_min": reduction(np.fmin),
        **{
            name: lifted(getattr(np, name))
            for name in ("tanh", "sin", "cos", "isnan", "log1p", "log2", "exp2")
        },
        "nearbyint": lifted(np.rint),
        "pow": lifted(np.power),
        "erf": lifted(lambda x: np.float32(math.erf(x))),
    }
    monkeypatch.setitem(sys.modules, "tilelang.ascend", module("ascend", language=module("T", **language)))
    monkeypatch.setitem(sys.modules, "tilelang.ascend.language", sys.modules["tilelang.ascend"].language)
    path = InterpreterLauncher._path
    monkeypatch.setattr(
        InterpreterLauncher, "_path", lambda *words: path(*words).replace("/example_", "/mainline/example_")
    )


@pytest.mark.parametrize(
    ("draw", "seed", "dtypes"), [(on_rows, 3, TYPES[0]), (on_rows, 4, TYPES[2]), (elementwise, 5, TYPES[1])]
)
def test_random_formulas_agree_with_numpy(tmp_path, threads, draw, seed, dtypes):
    text, calls = draw(seed, dtypes)
    compare(
        [Interpreted(tmp_path, text, soc=SOC)],
        [call for call in calls if np.prod(call["a"]) < 1000][:3],
        dtypes,
    )


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_operators_on_integers_are_pythons(tmp_path, threads, dtype):
    check_operators(lambda text: Interpreted(tmp_path, text, soc=SOC), dtype)


def test_functions_agree_with_math_and_pass_nan_on(tmp_path, threads):
    names = ["log1p", "log2", "exp2", "expm1", "softplus", "silu", "gelu", "gelu_tanh"]
    text = "dtypes: [float32]\n" + block("\n".join(f"{name}_of = {name}(x)" for name in names))
    x = np.float32([1e-9, 0.3, 2, 11, -0.4, -5, -9])
    outputs = Interpreted(tmp_path, text, soc=SOC)(x=np.append(x, np.float32("nan")))
    for name in names:
        count = 4 if name.startswith("log") else len(x)
        exact = [ACCURACY[name][0](each) for each in x[:count].tolist()]
        np.testing.assert_allclose(outputs[f"{name}_of"][:count], exact, 2e-6, err_msg=name)
        assert np.isnan(outputs[f"{name}_of"][-1])


def test_without_mainline_the_file_is_written_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(installs, "find", lambda *_: None)
    made = plan(tmp_path, "formula: y = x + 1\ndtypes: [float16]", soc=SOC)
    assert not made.steps
    assert "not lowered" in made.facts["op_float16"]["mainline"]
    assert "import tilelang.ascend.language as T" in next(
        t for p, t in made.files.items() if p.endswith("mainline/example_op.py")
    )


@pytest.mark.skipif(not importlib.util.find_spec("tilelang"), reason="needs the tilelang extra")
def test_mainline_lowers_the_shipped_operators_to_ascend_c(tmp_path):
    chosen = {"soc": SOC, "dtype": ("float16*",), "profile": ("developer",)}
    steps = [step for name in GENERATED for step in plan(tmp_path, registry_text(name), name, **chosen).steps]
    assert len(steps) == len(GENERATED)
    argv = [sys.executable, "-c", LOWER_ALL, json.dumps([step.argv[2:] for step in steps])]
    environment = {**os.environ, **steps[0].environment}
    done = subprocess.run(argv, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for name, step in zip(GENERATED, steps, strict=True):
        source = (tmp_path / step.outputs[0]).read_text()
        assert f"void tl_{name}_float16_developer" in source
        assert ("__cbuf__" in source) == name.startswith("gemm")
        assert ("__simt_vf__" in source) == (name != "gemm_tl")
