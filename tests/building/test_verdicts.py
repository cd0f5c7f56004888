"""Warnings, waivers and strict=1, in real builds."""

import json
import zipfile

import pytest

KERNEL = """
    #include "kernel_operator.h"
    extern "C" __global__ __aicore__ void spill(GM_ADDR x, GM_ADDR y, int n)
    {
        AscendC::TPipe pipe;
        AscendC::TBuf<AscendC::TPosition::VECCALC> small;
        pipe.InitBuffer(small, 32);
        AscendC::Duplicate(small.Get<float>(), 0.0f, n);
        AscendC::GlobalTensor<float> a, b;
        a.SetGlobalBuffer((__gm__ float*)x);
        b.SetGlobalBuffer((__gm__ float*)y);
        for (int i = 0; i < n; ++i) b.SetValue(i, a.GetValue(i));
    }
"""
FILE = """\
backend: ascendc
inputs: {x: {shape: [n]}}
outputs: {y: {shape: [n]}}
dtypes: [float32]
kernel: {source: kernel.cpp, args: [x, y, n], blocks: 1}
cases: [{n: 8}, {n: 200}]
"""
RIGHT = FILE + "reference: numpy.positive\n"
WAIVER = 'waive:\n  - {rule: bounds, at: "kernel.cpp:7", why: It spills into free space.}\n'


@pytest.fixture(scope="module")
def spill(make_project):
    project = make_project({"operators/spill/kernel.cpp": KERNEL, "opreg.yaml": "target: host\n"})

    def scons(text, *words, **options):
        project.write("registry/spill.yaml", text)
        return project.scons(*words, **options)

    scons.project = project
    return scons


def test_a_waiver_turns_a_fault_into_a_warning_that_outlasts_the_run(spill):
    assert (
        "kernel.cpp:7: vector core 0: [bounds]"
        in spill(RIGHT, fails=True, env={"OPREG_WAIVE": "bounds"}).stderr
    )
    first, again = spill(RIGHT + WAIVER, "test"), spill(RIGHT + WAIVER, "test")
    assert "precision spill_float32:" not in again.stdout
    for run in (first, again):
        assert "warning: operators/spill/kernel.cpp:7: vector core 0: [bounds] Duplicate" in run.stdout
        assert "3 passed in 1 variant(s), with 1 warning(s)" in run.stdout
    assert [row.get("waived") for row in spill.project.results()[1:]] == [None, ["bounds@kernel.cpp:7"]]

    spill(RIGHT + WAIVER, "test", "strict=1", fails=True)
    assert [row["status"] for row in spill.project.results()] == ["failed", "passed", "failed"]
    assert "(waived)\nstrict=1" in spill.project.results()[0]["message"]


def test_a_waiver_does_not_hide_a_wrong_result(spill):
    assert "are wrong" in spill(FILE + "reference: numpy.negative\n" + WAIVER, fails=True).stderr


def test_an_unused_waiver_is_a_warning_only_after_every_case(spill):
    text = RIGHT + WAIVER + "  - {rule: race, why: Once.}\n"
    assert "no case used" not in spill(text, "test", "case=n:8", "strict=1").output
    run = spill(text, "test")
    assert "warning: registry/spill.yaml:10:5: no case used this waiver of race" in run.stdout
    assert run.stdout.count("no case used") == 1


def test_the_case_asked_for_runs_though_smokes_own_would_fail(spill):
    spill(RIGHT, "test", "case=n:8")
    assert [(row["check"], row["case"], row["status"]) for row in spill.project.results()] == [
        ("precision", "n:8", "passed")
    ]


def test_strict_fails_a_skip(spill):
    spill(FILE, "smoke", "case=n:8")
    assert "no reference" in spill(FILE, "smoke", "case=n:8", "strict=1", fails=True).stderr
    assert [row["status"] for row in spill.project.results()] == ["failed"]


def test_strict_fails_a_warning_of_planning(spill):
    text = RIGHT + "profiles: {default: {soc: [Ascend910B, Ascend1]}}\n"
    for _ in range(2):  # the second finds a stamp
        spill(text, "build")
    assert 'no known SoC starts with "Ascend1"' in spill(text, "build", "strict=1", fails=True).stderr
    spill(text, "smoke", "case=n:8", "strict=1", fails=True)
    assert [row["status"] for row in spill.project.results()] == ["passed", "failed"]
    spill.project.opreg("check", "strict=1", fails=True)


@pytest.mark.slow
def test_a_wheel_states_its_waivers_and_warnings(spill):
    spill(RIGHT + WAIVER, "wheel", "wheel_name=spilt")
    [wheel] = (spill.project.root / "build/dist").glob("*.whl")
    [build] = json.loads(zipfile.ZipFile(wheel).read("spilt/manifest.json"))["operators"]["spill"].values()
    assert build["waivers"] == [{"rule": "bounds", "at": "kernel.cpp:7", "why": "It spills into free space."}]
    [warning] = build["variants"]["spill_float32"]["warnings"]
    assert "kernel.cpp:7: vector core 0: [bounds]" in warning
