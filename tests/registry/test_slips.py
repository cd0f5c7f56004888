"""Slips that a schema lets through: each is named at its place, or does no harm."""

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings

FORMULA = "backend: ascendc\ndtypes: [float32]\nformula: y = x + 1\n"
KERNEL = "backend: ascendc\ninputs: x\noutputs: y\nkernel: {source: k.asc, args: [x, y], blocks: 1}\n"
SOURCE = '#include "kernel_operator.h"\nextern "C" __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y) { T(PIPE_V); }\n'


@pytest.fixture
def plan(project):
    def plan(text):
        project.write("registry/op.yaml", text)
        project.write("operators/op/k.asc", SOURCE)
        return Project(Settings(project.root, project.environ, target="host")).plans()[0]

    return plan


@pytest.mark.parametrize(
    ("text", "warnings"),
    [
        (
            "backend: ascendc\nattrs: {eps: 1e-6}\nformula: y = x + esp",
            ['3:18: warning: "esp" is taken for an input tensor, and the attr "eps" is never used'],
        ),
        (FORMULA + "attrs: {eps: 1e-6}", ['4:9: warning: the attr "eps" is never used']),
        (FORMULA + "attrs: {most: {type: int, default: 9}}\nrequire: numel(x) < most", []),
        (
            FORMULA + "inputs: {x: {tolerance: {ulp: 0}}}",
            ['4:14: warning: the tolerance of "x" has no effect'],
        ),
        (
            FORMULA + "tolerance: {ulp: 1, rtol: 1}",
            ['4:21: warning: "rtol" has no effect here\n  float32 is'],
        ),
        (FORMULA + "tolerance: {standard: mixed, ulp: 1}", ['4:30: warning: "ulp" has no effect']),
        (FORMULA + "tolerance: {fp16: {ulp: 1}}", ['4:20: warning: "ulp" has no effect']),
        (FORMULA + "tolerance: {mismatch: 0.1}", ['4:13: warning: "mismatch" has no effect']),
        (
            FORMULA + "tolerance: {ulp: 1}\noutputs: {y: {tolerance: {ulp: 2}}}",
            ['4:13: warning: "ulp" has no'],
        ),
        (FORMULA + "outputs: {y: {dtype: int8, tolerance: {atol: 1}}}", ["int8 is compared exactly"]),
        (FORMULA + "outputs: {y: {dtype: int8, tolerance: {atol: 1, mismatch: 0.1}}}", []),
        (FORMULA + "tolerance: {rtol: 0.1, atol: 0.1}", []),
        ("backend: ascendc\nformula: x = x + 1\ninputs: {x: {tolerance: {ulp: 1}}}\noutputs: x", []),
    ],
)
def test_what_has_no_effect_is_a_warning(plan, text, warnings):
    for found, expected in zip(plan(text).warnings, warnings, strict=True):
        assert expected in str(found)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (FORMULA + "inputs: {x: {shape: [99999999999999999999]}}", '4:22: "x" would have 99,999,'),
        (FORMULA + "inputs: {x: {shape: [4000000000, n, 4000000000]}}", '4:37: "x" would have 16,000,'),
        (KERNEL.replace("x\n", "{x: {shape: [3000000000*4000000000]}}\n", 1), '2:22: "x" would have 12,'),
        (KERNEL.replace("x\n", "{x: {shape: [1 - 5]}}\n", 1), "2:22: an extent cannot be 1 - 5"),
        (FORMULA + 'defines: {MY_V: "\\0"}', "4:17: this text holds a NUL"),
        (FORMULA + 'defines: ["MY_V=\\0"]', "4:11: this text holds a NUL"),
        (FORMULA + 'libraries: ["m\\0"]', "4:13: this text holds a NUL"),
        (KERNEL.replace("k.asc", '"k\\0.asc"'), "4:18: this text holds a NUL"),
        (FORMULA + 'defines: {MY_V: "1\\n+ 2"}', "4:17: this macro has several lines"),
        (KERNEL + "defines: {x: 1}", '5:11: the macro "x" would replace a name'),
        (KERNEL + "defines: {T: float}", '5:11: the macro "T" would replace a name'),
        (KERNEL + "defines: [MY_OWN, PIPE_V]", '5:19: the macro "PIPE_V" would replace a name'),
    ],
)
def test_what_cannot_be_built_is_an_error(plan, text, error):
    with pytest.raises(UserError) as raised:
        plan(text)
    assert f"registry/op.yaml:{error}" in str(raised.value)


def test_defines_reach_the_compiler_as_they_were_typed(plan):
    defines = "{V: 1.10, MY_X: 1e3, MY_H: 0x10, MY_O: 010, MY_B: true, NDEBUG: null, TILE_ROWS: 8}"
    words = [word for word in plan(f"{FORMULA}defines: {defines}").steps[0].argv if word.startswith("-D")]
    assert " ".join(words) == "-DV=1.10 -DMY_X=1e3 -DMY_H=0x10 -DMY_O=010 -DMY_B=1 -DNDEBUG -DTILE_ROWS=8"


def test_a_macro_is_withheld_from_the_units_that_it_would_break(plan):
    for step in plan(FORMULA + "defines: [A=1, x=2, NDEBUG, MY_OWN=3]").steps[:2]:
        assert [word for word in step.argv if word.startswith("-U")] == ["-UA", "-Ux"]


def test_any_number_that_stands_for_text_is_kept_as_typed(plan):
    cases = plan(FORMULA + "cases: [{name: 007, n: 010}, {name: 1.10, n: 1}]").operator.cases
    assert list(cases) == [{"name": "007", "n": 10}, {"name": "1.10", "n": 1}]


def test_an_error_in_one_file_hides_nothing_about_another(project):
    project.write("registry/good.yaml", FORMULA + "attrs: {eps: 1e-6}")
    project.write("registry/bad.yaml", FORMULA + "attrs: {tau: 1e-6}\nincludes: nowhere")
    run = project.opreg("check", fails=True)
    assert "good: valid" in run.stdout
    for text in ('the attr "eps" is never used', 'the attr "tau" is never used', '"nowhere" does not exist'):
        assert text in run.stderr
