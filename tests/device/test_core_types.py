"""Each kernel runs on the cores that it was planned for, under every release's way to find them."""

import os
import shutil
from pathlib import Path

import pytest

from opreg.errors import UserError
from opreg.files.cpp.kernels import MIXED, VECTOR
from opreg.hostmodel.arguments import CoreRules, parse_arguments
from opreg.hostmodel.unit import stage
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.toolchain.discover import candidates
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import host_machine
from opreg.toolchain.version import Version

REPOSITORY = Path(__file__).parents[2]
PRODUCT = "inputs: {a: {shape: [m, k]}, b: {shape: [k, n]}}\nformula: c = a @ b"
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
    # Few long rows, so that a block number past the launch's count leads out of the tensor.
    project.opreg("verify", "8.3", "precision", "case=rows:2,cols:45888", "strict=1")
    assert [row["status"] for row in project.results()] == ["passed"]


def hand_written(project, source):
    project.write("operators/k/kernel.asc", source)
    project.write(
        "registry/k.yaml",
        "backend: ascendc\ninputs: {x: {shape: [8]}}\noutputs: {y: {shape: [8]}}\ndtypes: [float32]\n"
        "kernel: {source: kernel.asc, entry: first, args: [], blocks: 1}\nreference: numpy.abs\n",
    )


def plan_on(project, release, soc="Ascend910B3", **settings):
    if release:
        root = write_layout(project.root / release, Version.parse(release), host_machine())
        settings |= {"cann": str(root), "target": "npu"}
    return Project(Settings(project.root, os.environ, soc=soc, **{"target": "host", **settings})).plans()[0]


@pytest.mark.parametrize(
    ("kernels", "release", "soc", "remedy"),
    [
        ([PLAIN], "", "Ascend910B3", None),
        ([PLAIN], "", "Ascend950PR_9599", "`__global__ __vector__`"),
        ([PLAIN, TYPED], "", "Ascend910B3", "`__global__ __vector__`"),
        ([TYPED, PLAIN], "", "Ascend950PR_9599", None),
        ([TYPED, TYPED], "8.5.0", "Ascend910B3", None),
        ([TYPED, TYPED], "8.3.RC2", "Ascend910B3", "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY)"),
        ([STATED, TYPED], "8.3.RC2", "Ascend910B3", None),
        ([PLAIN, PLAIN], "8.2.RC1", "Ascend910B3", None),
    ],
)
def test_a_kernel_that_would_lose_its_core_type_is_warned_of(project, kernels, release, soc, remedy):
    hand_written(project, "".join(map(str.format, kernels, ("first", "second"))))
    warnings = [str(each) for each in plan_on(project, release, soc).warnings]
    assert len(warnings) == bool(remedy)
    assert all("operators/k/kernel.asc:1:" in each and remedy in each for each in warnings)


@pytest.mark.parametrize("name", ["subspace_distance", "attention"])
def test_a_kernel_whose_cores_work_together_needs_a_launch_stub(project, name):
    for folder in ("registry", "operators"):
        shutil.copytree(REPOSITORY / folder, project.root / folder, dirs_exist_ok=True)
    with pytest.raises(UserError, match=r"needs a newer CANN than 8\.2"):
        plan_on(project, "8.2.RC1", op=(name,))
    assert plan_on(project, "8.3.RC2", op=(name,)).variants


@pytest.mark.parametrize("text", ["kind: matmul", "kind: matmul\nformula: c = relu(product)", PRODUCT])
@pytest.mark.parametrize(("release", "splits"), [("9.0.0", False), ("9.1.0", True)])
def test_k_is_split_only_where_a_launch_can_wait_for_all_its_cores(project, text, release, splits):
    project.write("registry/mm.yaml", f"backend: ascendc\ndtypes: float16\n{text}\n")
    (source,) = [each for path, each in plan_on(project, release).files.items() if path.endswith(".asc")]
    assert ("__schedmode__(1) __global__ __mix__(1, 2)" in source) == splits
    (limits,) = [line for line in source.splitlines() if "product::Limits LIMITS" in line]
    assert limits.endswith("true};" if splits else "false};")
