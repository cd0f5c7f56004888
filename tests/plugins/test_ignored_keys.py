"""Keys that an operator's kind or family would ignore are refused, at their place."""

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.testing import ScratchProject

MATMULS = "profiles: {p: {matmuls: {mm: {single_core: [64, 64, 64]}}}}"
TILE = "profiles: {p: {tile_length: 256}}"


def refusal(folder, backend, text):
    project = ScratchProject(folder, {"registry/op.yaml": f"backend: {backend}\n{text}\n"})
    with pytest.raises(UserError) as caught:
        Project(Settings(project.root, project.environ, op=("op",), target="host")).plans()
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: matmul\nformula: c = a + b", "3:10: the epilogue does not read `product`"),
        ("kind: sort\nformula: values = input", "3:1: sort takes no formula"),
        (f"kind: sort\n{TILE}", '3:16: "tile_length" has no meaning here'),
        (f"kind: matmul\n{TILE}", '3:16: "tile_length" has no meaning here'),
        (f"kind: gather\n{MATMULS}", '3:16: "matmuls" has no meaning here'),
        (f"formula: y = x + 1\n{MATMULS}\ndtypes: [float32]", '3:16: "matmuls" has no meaning here'),
        (
            "formula: y = x + 1\naclnn: {name: aclnnAdd}\ndtypes: [float32]",
            '3:1: "aclnn" has no meaning here',
        ),
        ("kind: sort\nprofiles: {p: {kernel: {source: k.asc}}}", '3:16: "kernel" has no meaning here'),
    ],
)
def test_keys_of_another_family(tmp_path, text, message):
    assert f"registry/op.yaml:{message}" in refusal(tmp_path, "ascendc", text)


@pytest.mark.parametrize("backend", ["ascendc", "catlass", "tilelang"])
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("x: {}", '3:10: matmul has no "x" among its inputs'),
        ("a: {shape: [k, m]}", "3:21: matmul sets the shape of a"),
        ("b: {optional: true}", "3:24: b of matmul takes no `optional`"),
    ],
)
def test_matmul_fixes_its_tensors(tmp_path, backend, inputs, message):
    assert message in refusal(tmp_path, backend, f"kind: matmul\ninputs: {{{inputs}}}")


def test_an_epilogue_leaves_the_operands_fixed(tmp_path):
    text = "kind: matmul\ninputs: {a: {shape: [k, m]}}\nformula: c = product * 2"
    assert "3:21: matmul sets the shape of a" in refusal(tmp_path, "tilelang", text)


def test_a_matmuls_flags_at_the_top_are_for_the_kind_and_for_every_profile(tmp_path):
    assert '3:1: "bias" has no meaning here' in refusal(tmp_path, "ascendc", "formula: y = x\nbias: true")
    text = f"kind: matmul\ntranspose_b: true\n{MATMULS.replace('64]', '64], transpose_b: false')}"
    assert '4:71: "transpose_b" differs from the file\'s own' in refusal(tmp_path, "ascendc", text)


@pytest.mark.parametrize("key", ["transpose_a", "transpose_b", "bias"])
def test_a_matmuls_flag_means_the_same_at_the_top(tmp_path, key):
    def sources(text):
        project = ScratchProject(tmp_path, {"registry/op.yaml": f"backend: ascendc\nkind: matmul\n{text}"})
        (plan,) = Project(Settings(project.root, project.environ, target="host")).plans()
        return {path: text for path, text in plan.files.items() if path != plan.manifest}

    inside = sources(MATMULS.replace("64]", f"64], {key}: true"))
    assert sources(f"{MATMULS}\n{key}: true") == inside != sources(MATMULS)
