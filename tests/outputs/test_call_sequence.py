"""The design document's calls, held against the source that is compiled."""

import ast
import os
import re
from pathlib import Path

import pytest

from opreg.outputs import design
from opreg.planning.project import Project
from opreg.settings import Settings

GOLDEN = Path(__file__).parents[1] / "golden/project"


def planned(name, root=GOLDEN, **settings):
    """The call sequence of an operator's only variant, as (language, {part: lines}), and its plan."""
    project = Project(Settings(root, dict(os.environ), target="host", op=(name,), **settings))
    (plan,) = project.plans()
    text = design.render_document(project, plan, design.documents(project, plan)[0])
    ((language, block),) = re.findall(r"### Call sequence\s+```(\w+)\n(.*?)\n```", text, re.DOTALL)
    parts = [part.splitlines() for part in block.split("\n\n")]
    return language, {lines[0].lstrip("/# "): lines[1:] for lines in parts}, plan


def written(root, text):
    (root / "registry").mkdir()
    (root / "registry/op.yaml").write_text(f"dtypes: float32\n{text}\n")
    return planned("op", root)


def source_of(plan, ending):
    (text,) = [text for path, text in plan.files.items() if path.endswith(ending)]
    return text


def squeezed(text):
    return "".join(re.sub(r"//.*", "", text).split())


def test_acosh_reads_as_its_five_calls(tmp_path):
    _, parts, _ = written(tmp_path, "backend: ascendc\nformula: y = ln(x + sqrt(x*x - 1))")
    assert parts == {
        "FlatKernel::Compute": [
            "AscendC::Mul(tmp1, xIn, xIn, count);",
            "AscendC::Adds(tmp1, tmp1, -1.0f, count);",
            "AscendC::Sqrt(tmp1, tmp1, count);",
            "AscendC::Add(tmp1, xIn, tmp1, count);",
            "AscendC::Ln(yOut, tmp1, count);",
        ]
    }


@pytest.mark.parametrize("name", ["flat", "rows"])
def test_a_formula_lists_every_vector_call_of_every_kernel(name):
    language, parts, plan = planned(name)
    call = re.compile(
        r"^ *((?:AscendC::|formula::(?:Reduce|Spread|Broadcast|RepeatRow))[\w<>:]*\(.*;)$", re.M
    )
    made = {}
    for kernel, body in re.findall(r"^class (\w+) \{(.*?)^\};", source_of(plan, ".asc"), re.M | re.S):
        for function, code in re.findall(r"inline void (\w+)\(.*?\n    \{(.*?)\n    \}", body, re.S):
            if calls := call.findall(code):
                made[f"{kernel}::{function}"] = calls
                assert squeezed("".join(parts[f"{kernel}::{function}"])) in squeezed(code)
    assert language == "cpp"
    assert len(made) >= 2
    assert {part: call.findall("\n".join(lines)) for part, lines in parts.items()} == made


def tilelang_calls(code):
    statements = [node for node in ast.walk(code) if isinstance(node, ast.Expr)]
    calls = [ast.unparse(node) for node in sorted(statements, key=lambda node: node.lineno)]
    return [call for call in calls if call.startswith("T.")]


@pytest.mark.parametrize("mode", ["developer", "expert"])
@pytest.mark.parametrize(
    "keys",
    [
        "formula: y = exp(x - amax(x)) / sum(exp(x - amax(x)))",
        "kind: matmul\ntranspose_a: true",
        "kind: matmul\nbias: true\ntranspose_b: true\nformula: c = relu(product + bias)",
    ],
)
def test_tilelang_lists_every_call_of_its_kernel(tmp_path, keys, mode):
    language, parts, plan = written(tmp_path, f"backend: tilelang\nmode: {mode}\n{keys}")
    listed = tilelang_calls(ast.parse("\n".join(line for lines in parts.values() for line in lines)))
    assert language == "python"
    assert len(listed) >= 4
    assert listed == tilelang_calls(ast.parse(source_of(plan, "example_op.py")))
