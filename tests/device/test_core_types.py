"""Each kernel runs on the cores that it was planned for, under every release's way to find them."""

import os
import shutil
from pathlib import Path

import pytest

from opreg.files.cpp.kernels import MIXED, VECTOR
from opreg.hostmodel.arguments import CoreRules, parse_arguments
from opreg.hostmodel.unit import stage
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.toolchain.discover import candidates

REPOSITORY = Path(__file__).parents[2]
CANN_8_3 = {"deduces": "alone", "qualifiers": False}
TYPED = "__global__ __vector__ void {}() {{}}\n"
STATED = "__global__ __vector__ void {}() {{ KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); }}\n"
PLAIN = "__global__ __aicore__ void {}() {{}}\n"


@pytest.mark.parametrize(
    ("kernels", "rules", "shapes"),
    [
        ([TYPED], CANN_8_3, {VECTOR}),
        ([TYPED, TYPED], CANN_8_3, {MIXED}),
        ([STATED, TYPED], CANN_8_3, {VECTOR, MIXED}),
        ([STATED, STATED], CANN_8_3, {VECTOR}),
        ([PLAIN], {"deduces": "alone"}, {VECTOR}),
        ([PLAIN, TYPED], {"deduces": "alone"}, {VECTOR, MIXED}),
        ([PLAIN], {"deduces": "never"}, {MIXED}),
        ([TYPED], {"deduces": "never"}, {VECTOR}),
    ],
)
def test_the_fixture_finds_core_types_as_the_release_does(tmp_path, kernels, rules, shapes):
    source = tmp_path / "unit.asc"
    source.write_text("".join(text.format(f"kernel{index}") for index, text in enumerate(kernels)))
    assert stage(str(source), [], [], tmp_path, CoreRules("vec", **rules)).shapes.used == shapes


@pytest.mark.slow
def test_every_shipped_unit_keeps_its_core_types_on_cann_8_3(project, monkeypatch, tmp_path_factory):
    """8.3 has no `__vector__`. So where a unit has several kernels, each needs KERNEL_TASK_TYPE_DEFAULT too."""
    for folder in ("registry", "operators"):
        shutil.copytree(REPOSITORY / folder, project.root / folder, dirs_exist_ok=True)
    monkeypatch.chdir(project.root)
    judged, changed = [], []
    for plan in Project(Settings(project.root, os.environ, target="host", backend=("ascendc",))).plans():
        for path, text in plan.files.items():
            project.write(path, text.encode())
        step = next((each for each in plan.steps if "-xasc" in each.argv), None)
        # Only the preprocessor can count the kernels in a CANN operator's unit.
        if step is None or "tiling" in plan.operator.document.data.get("kernel", {}):
            continue
        command = parse_arguments(step.argv[step.argv.index("-xasc") :])
        stated, deduced = (
            stage(step.inputs[0], [], command.includes, tmp_path_factory.mktemp("unit"), rules).shapes.used
            for rules in (command.core_rules, command.core_rules._replace(**CANN_8_3))
        )
        (judged if stated == deduced else changed).append(plan.operator.name)
    assert changed == []
    assert {"softmax", "sort", "twice"} <= set(judged)


@pytest.mark.slow
@pytest.mark.skipif(bool(candidates(os.environ)), reason="a toolkit on this machine would be used instead")
def test_a_unit_of_several_kernels_passes_on_the_fixture_of_8_3(project):
    project.environ.pop("REQUIRE_CANN", None)
    project.write("registry/centre.yaml", "backend: ascendc\nformula: y = x - mean(x)\ndtypes: [float32]\n")
    project.opreg("verify", "8.3", "smoke")
    assert [row["status"] for row in project.results()] == ["passed"]
