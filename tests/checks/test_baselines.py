"""`scons perf` against another operator, with real kernels."""

import pytest

BASELINES = {
    "wide": """
        inputs:
          a: {shape: [n]}
          bias: {shape: [n], dtype: float16, optional: true, default: 0}
        formula: out = a + a + bias
    """,
    "built_in": """
        kind: aclnn
        inputs: {x: {shape: [n]}}
        outputs: {y: {shape: [n]}}
        aclnn: {name: aclnnAdd, args: [x, x, 1, y]}
    """,
    "by_hand": """
        inputs: {x: {shape: [n]}}
        outputs: {y: {shape: [n]}}
        kernel: {source: kernel.asc, entry: twice, args: [x, y, n], blocks: 1}
        reference: reference.py:twice
    """,
    "unjudged": """
        inputs: {x: {shape: [n]}}
        outputs: {y: {shape: [n]}}
        kernel: {source: kernel.asc, entry: twice, args: [x, y, n], blocks: 1}
    """,
}
OVERRUNNING = """
    #include "kernel_operator.h"

    extern "C" __global__ __vector__ void twice(GM_ADDR x, GM_ADDR y, int64_t n)
    {
        AscendC::GlobalTensor<float> in, out;
        in.SetGlobalBuffer((__gm__ float*)x);
        out.SetGlobalBuffer((__gm__ float*)y);
        for (int64_t i = 0; i <= n; ++i) {
            out.SetValue(i, in.GetValue(i) * 2);
        }
    }
"""


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project({"operators/by_hand/kernel.asc": OVERRUNNING})
    project.write("operators/unjudged/kernel.asc", OVERRUNNING.replace("<=", "<").replace("* 2", "* 3"))
    project.write("operators/by_hand/reference.py", "def twice(x):\n    return x * 2\n")
    for name, text in BASELINES.items():
        project.write(f"registry/{name}.yaml", f"\n        backend: ascendc\n        dtypes: [float32]{text}")
    return project


def perf(project, baseline, fails=False):
    keys = f"formula: y = x * 2\ndtypes: [float32]\ncases: [{{n: 96}}]\nbaseline: {baseline}\n"
    project.write("registry/double.yaml", f"backend: ascendc\n{keys}")
    project.scons("perf", "op=double", "target=host", fails=fails)
    (row,) = (row for row in project.results() if row["check"] == "perf")
    return row


def test_a_baseline_may_have_other_names_and_more_optional_inputs(built):
    row = perf(built, "wide")
    assert row["summary"].endswith("1.000 x the global bytes of wide")
    assert row["metrics"]["baseline"]["global_bytes"] == 2 * 96 * 4
    assert row["metrics"]["baseline"]["checked"] is True


def test_a_built_in_operator_is_no_baseline_on_the_host(built):
    row = perf(built, "built_in")
    assert row["status"] == "passed"
    assert "no baseline: CANN's built-in operators are not part of the host model" in row["summary"]


def test_a_fault_in_the_baseline_fails_the_check_in_its_name(built):
    message = perf(built, "by_hand", fails=True)["message"]
    assert message.startswith("the baseline by_hand is wrong:")
    assert "[bounds]" in message


def test_a_baseline_without_a_reference_is_said_to_be_unchecked(built):
    row = perf(built, "unjudged")
    assert row["metrics"]["baseline"]["checked"] is False
    assert row["summary"].endswith("; the results of unjudged are unchecked, as it has no reference")


def test_a_scalar_loop_moves_global_bytes_too(built):
    baseline = perf(built, "unjudged")["metrics"]["baseline"]
    assert baseline["counts"]["bytes"] == {"GM->S": 96 * 4, "S->GM": 96 * 4}
    assert baseline["ratio_to_least"] == 1
