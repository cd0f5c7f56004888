"""Users' names, in a generated script."""

import ast
import itertools

import pytest

from opreg.planning.project import Project
from opreg.settings import Settings
from opreg_plugins.tilelang.generate.text import identifier

OPERATORS = [
    "formula: Y = X + A\nattrs: {A: 1.0}\nautotune: true",
    "formula: Y = X * rsqrt(mean(X * X)) * W\ninputs: {X: {shape: [..., C]}, W: {shape: [C], broadcast: true}}",
    "kind: matmul\ninputs: {X: {shape: [m, n]}}\nformula: c = max(product + X, 0)",
    "formula: Y = where(X > 0, tanh(X), erf(X))\nmode: expert\noutputs: {Y: {dtype: int8}}",
    "formula: Y = relu(X @ W)\ninputs: {X: {shape: [..., m, k], broadcast: true}, W: {shape: [..., k, n]}}",
    "formula: Y = X[A]\ninputs: {X: {shape: [m, n]}, A: {shape: [b, c], dtype: int32}}",
]


def test_different_names_stay_different():
    stems = ["T", "x", "int", "main", "max", "I", "x_shape", "t0", "workspace", "work_space", "A_workspace"]
    names = ["".join(parts) for parts in itertools.product(stems, ["", "_", "__", "_t", "_shape", "__shape"])]
    assert len(set(map(identifier, names))) == len(set(names))
    assert not [name for name in names if "workspace" in identifier(name)]


@pytest.mark.parametrize("keys", OPERATORS)
def test_no_name_of_a_user_can_be_one_that_the_script_uses_beside_it(project, keys):
    project.write("registry/OP.yaml", f"backend: tilelang\ndtypes: [float16]\n{keys}")
    (plan,) = Project(Settings(project.root, project.environ, target="host")).plans()
    (script,) = (text for path, text in plan.files.items() if path.endswith(".py"))
    for function in (each for each in ast.parse(script).body if isinstance(each, ast.FunctionDef)):
        names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
        names |= {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        loops = [node.target for node in ast.walk(function) if isinstance(node, ast.comprehension)]
        names -= {node.id for target in loops for node in ast.walk(target) if isinstance(node, ast.Name)}
        if names & {"X", "X_shape"}:
            assert {name for name in names if identifier(name) == name} <= {*"XYAWCabcmnk", "OP", "product"}
