import shutil
from xml.etree import ElementTree

import pytest

from opreg.testing import ScratchProject

pytest.importorskip("gcovr")

KERNEL = """
    #include "kernel_operator.h"
    #include "copy.h"
    extern "C" __global__ __mix__(1, 2) void split(GM_ADDR x, GM_ADDR y, int n)
    {
        if ASCEND_IS_AIC {
            AscendC::PipeBarrier<PIPE_ALL>();
            return;
        }
        if (AscendC::GetBlockIdx() == 0) {
            Copy<DTYPE_X>(x, y, n);
        }
    }
"""
HEADER = """
    template <typename T>
    __aicore__ inline void Copy(GM_ADDR x, GM_ADDR y, int n)
    {
        AscendC::GlobalTensor<T> a, b;
        a.SetGlobalBuffer((__gm__ T*)x);
        b.SetGlobalBuffer((__gm__ T*)y);
        if (n > 100) {
            AscendC::PipeBarrier<PIPE_ALL>();
            AscendC::PipeBarrier<PIPE_ALL>();
        }
        for (int i = 0; i < n; ++i) b.SetValue(i, a.GetValue(i));
    }
"""
FILE = """\
backend: ascendc
inputs: {x: {shape: [n]}}
outputs: {y: {shape: [n]}}
dtypes: [float32, int32]
kernel: {source: kernel.asc, args: [x, y, n], blocks: 1}
reference: numpy.positive
cases: [{n: 8}]
"""


@pytest.fixture
def split(tmp_path):
    files = {
        "operators/split/kernel.asc": KERNEL,
        "operators/split/copy.h": HEADER,
        "registry/split.yaml": FILE,
    }
    return ScratchProject(tmp_path / "my (project)", files)


def unreached(project):
    classes = ElementTree.parse(project.root / "build/coverage.xml").iter("class")
    return {
        each.get("filename"): [int(line.get("number")) for line in each.iterfind("lines/line[@hits='0']")]
        for each in classes
    }


def test_coverage_names_the_lines_that_no_case_reached(split):
    run = split.scons("coverage", "dtype=int32")
    assert unreached(split) == {"operators/split/copy.h": [8, 9], "operators/split/kernel.asc": []}
    assert "copy.h: 7 of 9 lines, 3 of 4 branches; no case reached line(s) 8-9\n" in run.stdout
    split.opreg("report")
    assert "no case reached line(s) 8-9" in (split.root / "build/report.html").read_text()


@pytest.mark.slow
def test_variants_add_up_and_runs_do_not(split):
    split.write("registry/split.yaml", FILE.replace("{n: 8}", "{n: 8}, {n: 200, dtype: int32}"))
    for _ in range(2):
        split.scons("coverage")
        assert not any(unreached(split).values())
    split.scons("coverage", "case=n:8")
    assert unreached(split)["operators/split/copy.h"] == [8, 9]
    split.scons("-c")
    assert not [path for path in split.root.glob("build/**/*") if path.is_file()]


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("clang++") and shutil.which("llvm-cov")), reason="needs clang and llvm-cov"
)
def test_clang_gives_the_same_lines(split):
    split.scons("coverage", "dtype=int32", "cxx=clang++")
    assert unreached(split) == {"operators/split/copy.h": [8, 9], "operators/split/kernel.asc": []}


def test_coverage_needs_the_host(split):
    assert "add target=host" in split.scons("coverage", "target=npu", fails=True).stderr
