"""The design document's calls, held against the source that is compiled."""

import ast
import os
import re
from pathlib import Path

import pytest

from opreg.outputs import design
from opreg.outputs.design.quotation import quote_calls
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg_plugins.ascendc import kinds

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
            "// y = ln(x + sqrt(x*x - 1))",
            "AscendC::Mul(yOut, xIn, xIn, count);",
            "AscendC::Adds(yOut, yOut, -1.0f, count);",
            "AscendC::Sqrt(yOut, yOut, count);",
            "AscendC::Add(xIn, xIn, yOut, count);",
            "AscendC::Ln(yOut, xIn, count);",
        ]
    }


@pytest.mark.parametrize("name", ["flat", "rows"])
def test_a_formula_lists_every_vector_call_of_every_kernel(name):
    language, parts, plan = planned(name)
    call = re.compile(
        r"^ *((?:AscendC::|team_\.Combine|formula::(?:Apply|Reduce|Spread|Broadcast|RepeatRow))[\w<>:]*\(.*;)$",
        re.M,
    )
    made = {}
    for kernel, body in re.findall(r"^class (\w+) \{(.*?)^\};", source_of(plan, ".asc"), re.M | re.S):
        for function, code in re.findall(r"inline void (\w+)\(.*?\n    \{(.*?)\n    \}", body, re.S):
            if calls := call.findall(code):
                made[f"{kernel}::{function}"] = calls
                # The queue gets its buffer back between two calls.
                computing = code.replace("inQueue_.FreeTensor(in);", "")
                assert squeezed("\n".join(parts[f"{kernel}::{function}"])) in squeezed(computing)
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


@pytest.mark.parametrize("name", ["matmul", "aclnn", *kinds.KINDS])
def test_written_kernels_are_quoted_in_order(name):
    _, parts, plan = planned(name)
    files = [
        *plan.files.values(),
        *(path.read_text() for path in (Path(kinds.__file__).parents[1]).rglob("*.h")),
    ]
    source = squeezed("\n".join(files))
    for part, lines in parts.items():
        # The function's name and parameters, and then its lines: each after the last, before the next function.
        pieces = [re.sub(r"^(\w+::)+", "", part), *lines]
        pattern = "(?:(?!__aicore__).)*?".join(f"(?:{re.escape(squeezed(piece))})" for piece in pieces)
        assert re.search(pattern, source), part
    (facts,) = plan.facts.values()
    quoted = "\n".join(line for lines in parts.values() for line in lines)
    assert [call for call in facts["calls"] if not re.search(rf"\b{call}\b", quoted)] == []


def test_a_quotation_keeps_conditions_and_drops_arithmetic():
    text = """
    namespace own {
    inline int Max(int a, int b) { return a > b ? a : b; }
    inline int Half(int n) { return Max(n / 2, 1); }
    void Unused() { Sub(a, b, c, 1); }
    template <class T> class Worker {
    public:
        Worker() : sizes_{1, 2} {}
        void Run(int n) const {
            int half = Half(n);  // Add(in, a, comment);
            if (n == 0) { half = 1; } else { AscendC::Max(a, b,
                                                          c, {half, 1}); }
            for (int i = 0; i < n; ++i) { half += i; }
            auto in = queue.DeQue<T>();
            const int status = Add(a, in, "};");
        }
    };
    }
    __global__ __mix__(1, 2) void entry(int n) { own::Worker<float>().Run(n); }
    """
    assert quote_calls(text, [], ["Add", "Max"]) == {
        "entry(int n)": ["own::Worker<float>().Run(n);"],
        "Worker::Run(int n)": [
            "if (n == 0) {",
            "} else {",
            "    AscendC::Max(a, b, c, {half, 1});",
            "}",
            "auto in = queue.DeQue<T>();",
            'const int status = Add(a, in, "};");',
        ],
    }
    assert quote_calls(text, [], ["Mul"]) == {}
