"""One table of small programs with their verdicts, for the host model and for TileLang's interpreter.

Two vector cores run each. `a`, `b` and `c` are tiles in UB, and `a` and `b` start filled. Of the rows of global
memory, `mine` is the core's own, `other` the other core's, and `both` the same for the two. All start filled.
"""

import ctypes
import os
from pathlib import Path

import numpy as np
import pytest

from opreg.errors import UserError
from opreg.hardware import DEFAULT_SOCS
from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver
from opreg_plugins.tilelang.interpreter import package
from opreg_plugins.tilelang.interpreter.machine import Machine
from opreg_plugins.tilelang.lowering import scripts

PROGRAMS = {
    # Between pipes
    "load a mine; abs b a": "hazard",
    "load a mine; order mte2 v; abs b a": "ok",
    "load a mine; barrier all; abs b a": "ok",
    "load a mine; barrier mte2; abs b a": "hazard",
    "load a mine; order mte2 mte3; abs b a": "hazard",
    "set mte2 v; load a mine; wait mte2 v; abs b a": "hazard",
    "load a mine; order mte2 v; order v mte3; store mine a": "ok",
    "load a mine; order v mte3; order mte2 v; store mine a": "hazard",
    "abs b a; load a mine": "hazard",
    "abs b a; store mine a": "ok",
    "store mine a; abs a b": "hazard",
    "store mine a; order mte3 v; abs a b": "ok",
    # Within a pipe
    "abs b a; abs c b": "hazard",
    "abs b a; abs a c": "hazard",
    "abs c a; abs c b": "hazard",
    "abs b a; abs c a": "ok",
    "abs a a": "ok",
    "abs b a; barrier v; abs c b": "ok",
    "abs b a; barrier mte2; abs c b": "hazard",
    "barrier v; abs b a; abs c b": "hazard",
    "abs b a; order v mte3; order mte3 v; abs c b": "ok",
    "load a mine; load a both": "hazard",
    "load a mine; barrier mte2; load a both": "ok",
    # The scalar unit
    "abs b a; get b": "hazard",
    "abs b a; order v s; get b": "ok",
    "abs b a; order v s; store mine b": "ok",
    "put a; get a": "ok",
    "put a; abs b a": "hazard",
    "put a; order s v; abs b a": "ok",
    "put a; order mte2 v; abs b a": "hazard",
    # One core in global memory
    "store mine a; store mine b": "hazard",
    "store mine a; barrier mte3; store mine b": "ok",
    "store mine a; load b mine": "hazard",
    "store mine a; order mte3 mte2; load b mine": "ok",
    "load b mine; store mine a": "hazard",
    "add mine a; add mine b": "ok",
    # Flags
    "wait mte2 v": "deadlock",
    "set mte2 v; set mte2 v; wait mte2 v; wait mte2 v": "ok",
    "set mte2 v; set mte2 v; set mte2 v; wait mte2 v; wait mte2 v; wait mte2 v": "deadlock",
    "set mte2 v; set mte2 v; barrier all; wait mte2 v; wait mte2 v": "deadlock",
    "set mte2 v; load a mine; set mte2 v; wait mte2 v; abs b a; wait mte2 v": "hazard",
    # Between cores
    "load a both": "ok",
    "store both a": "race",
    "add both a": "ok",
    "store mine a; barrier all; load b other": "race",
    "store mine a; sync; load b other": "ok",
    "store mine a; signal mte3; await; load b other": "ok",
    "store mine a; signal mte2; await; load b other": "race",
    "await": "deadlock",
    "load b other; barrier all; only 1 store mine a": "race",
    "load b both; barrier all; only 1 store both a": "race",
    "load b both; sync; only 1 store both a": "ok",
    "add both a; barrier all; only 1 load b both": "race",
    "add both a; sync; load b both": "ok",
}

# Each statement in Ascend C, and in TileLang.
STATEMENTS = {
    "load": ("DataCopy({0}, g[{1} * 64], 64);", "T.copy(g[{1} * 64], {0})"),
    "store": ("DataCopy(g[{0} * 64], {1}, 64);", "T.copy({1}, g[{0} * 64])"),
    "add": (
        "SetAtomicAdd<float>(); DataCopy(g[{0} * 64], {1}, 64); SetAtomicNone();",
        "T.tile.atomic_add(g[{0} * 64], {1})",
    ),
    "abs": ("Abs({0}, {1}, 64);", "T.tile.abs({0}, {1})"),
    "get": ("(void){0}.GetValue(0);", "float({0}[0])"),
    "put": ("{0}.SetValue(0, 1.0f);", "{0}[0] = 1.0"),
    "barrier": ("PipeBarrier<PIPE_{A}>();", 'T.pipe_barrier("{0}")'),
    "set": ("SetFlag<HardEvent::{A}_{B}>(0);", 'T.set_flag("{0}", "{1}", 0)'),
    "wait": ("WaitFlag<HardEvent::{A}_{B}>(0);", 'T.wait_flag("{0}", "{1}", 0)'),
    "order": (
        "SetFlag<HardEvent::{A}_{B}>(1); WaitFlag<HardEvent::{A}_{B}>(1);",
        'T.set_flag("{0}", "{1}", 1); T.wait_flag("{0}", "{1}", 1)',
    ),
    "signal": ("CrossCoreSetFlag<0, PIPE_{A}>(0);", 'T.set_cross_flag("{0}", 0, 0)'),
    "await": ("CrossCoreWaitFlag(0);", "T.wait_cross_flag(0)"),
    "sync": ("SyncAll();", "T.sync_all()"),
}
ASCEND_C, TILELANG = 0, 1
ONLY = ("if (mine == {0}) {{ {1} }}", "if mine == {0}: {1}")

UNIT = """
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void table(GM_ADDR address, int program)
{
    GlobalTensor<float> g;
    g.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(address));
    LocalTensor<float> a(TPosition::VECCALC, 0, 64), b(TPosition::VECCALC, 256, 64), c(TPosition::VECCALC, 512, 64);
    const int mine = GetBlockIdx(), other = 1 - mine, both = 2;
    Duplicate(a, 1.0f, 64); Duplicate(b, 1.0f, 64); Duplicate(c, 1.0f, 64);
    PipeBarrier<PIPE_ALL>();
    switch (program) {
        CASES
    }
}
extern "C" void run(void* g, int program) { table<<<2, nullptr, nullptr>>>(g, program); }
"""

SCRIPT = """
import tilelang
import tilelang.language as T

@tilelang.jit(out_idx=[])
def build():
    @T.prim_func
    def main(g: T.Tensor((192,), "float")):
        with T.Kernel(1, is_npu=True) as (cid, vid):
            a = T.alloc_ub((64,), "float")
            b = T.alloc_ub((64,), "float")
            c = T.alloc_ub((64,), "float")
            mine = vid
            other = 1 - vid
            both = 2
            with T.Scope("V"):
                T.tile.fill(a, 1.0); T.tile.fill(b, 1.0); T.tile.fill(c, 1.0)
                T.barrier_all()
                BODY
    return main
"""

# The interpreter's words for each of the host model's rules.
WORDS = {
    "hazard": "missing barrier",
    "race": "race on|two cores write",
    "deadlock": "deadlock|nothing has set|waits forever",
}


def spell(statement, language):
    name, *words = statement.split()
    if name == "only":
        return ONLY[language].format(words[0], spell(" ".join(words[1:]), language))
    return STATEMENTS[name][language].format(*words, **dict(zip("AB", map(str.upper, words), strict=False)))


def lines(program, language):
    return [spell(statement, language) for statement in program.split(";")]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    cases = [f"case {i}: {' '.join(lines(program, ASCEND_C))} break;" for i, program in enumerate(PROGRAMS)]
    (folder / "table.asc").write_text(UNIT.replace("CASES", "\n".join(cases)))
    options = ["--npu-arch=dav-2201", "--cce-auto-sync=off", "-O0", "-shared"]
    words = [*options, str(folder / "table.asc"), "-o", str(folder / "table.so")]
    assert run_driver(words, Settings(Path.cwd(), os.environ)) == 0
    library = ctypes.CDLL(str(folder / "table.so"))
    library.aclGetRecentErrMsg.restype = ctypes.c_char_p
    return library


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_host_model(model, program):
    rows, size = ctypes.c_void_p(), ctypes.c_size_t(192 * 4)
    assert model.aclrtMalloc(ctypes.byref(rows), size, 0) == 0
    assert model.aclrtMemset(rows, size, 0, size) == 0
    model.run(rows, list(PROGRAMS).index(program))
    fault = model.aclGetRecentErrMsg().decode() if model.aclrtSynchronizeStream(None) else "[ok]"
    assert model.aclrtFree(rows) == 0
    model.opregHostTakeWarnings()
    assert f"[{PROGRAMS[program]}]" in fault


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_interpreter(tmp_path, program):
    script = tmp_path / "table.py"
    script.write_text(SCRIPT.replace("BODY", f"\n{' ' * 16}".join(lines(program, TILELANG))))
    machine = Machine(DEFAULT_SOCS[0])
    with package.installed(machine):
        kernel = scripts.load(script, "build")["build"]()
    if PROGRAMS[program] == "ok":
        kernel(np.zeros(192, np.float32))
        assert not machine.warnings
    elif program.startswith("put"):  # the fork's own examples do this, so it is only a warning
        kernel(np.zeros(192, np.float32))
        (warning,) = machine.warnings
        assert WORDS[PROGRAMS[program]] in warning
    else:
        with pytest.raises(UserError, match=WORDS[PROGRAMS[program]]):
            kernel(np.zeros(192, np.float32))
