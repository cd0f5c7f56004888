"""A formula is parsed once for each operator, and lowered once for each choice of types."""

import os
from collections import Counter

import numpy as np
import pytest

from opreg.document import Document
from opreg.errors import UserError
from opreg.formula import formula_of, lower, parse, parse_formula
from opreg.formula.reference import evaluate, magnitudes
from opreg.formula.signature import Signature
from opreg.matmul.reference import fused
from opreg.model import Attr, Tensor
from opreg.planning.project import Project
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings

DTYPES = "dtypes: [float16, bfloat16, float32]\n"
ROWS = "formula: y = x / sqrt(mean(x * x) + 0.125)\n"
EPILOGUE = "kind: matmul\nbias: true\nformula: c = relu(product + bias) * 0.125\n"


@pytest.fixture
def counts(monkeypatch):
    counted = Counter()

    def count(owner, name, label):
        original = getattr(owner, name)

        def counting(*args):
            counted[label] += 1
            return original(*args)

        monkeypatch.setattr(owner, name, counting)

    count(parse, "read_syntax", "parsed")
    count(lower._Lowering, "run", "lowered")
    parse._parse_once.cache_clear()
    return counted


def plan(root, backend, text, soc="Ascend910B3"):
    (root / "registry").mkdir()
    (root / "registry/op.yaml").write_text(f"backend: {backend}\n{DTYPES}{text}")
    (made,) = Project(Settings(root, dict(os.environ), target="host", soc=soc)).plans(["precision"])
    return made


@pytest.mark.parametrize("soc", ["Ascend910B3", "Ascend950PR_9599"])
@pytest.mark.parametrize(
    ("backend", "text"),
    [
        ("ascendc", ROWS),
        ("tilelang", ROWS),
        ("tilelang", EPILOGUE),
        ("tilelang", "kind: matmul\nbias: true\n"),
    ],
)
def test_planning_parses_once_and_lowers_each_variant_once(tmp_path, counts, backend, text, soc):
    assert len(plan(tmp_path, backend, text, soc).variants) == 3
    assert counts == {"parsed": 1, "lowered": 3}


@pytest.mark.parametrize("backend", ["ascendc", "tilelang"])
def test_the_checks_parse_once_in_their_own_process(tmp_path, counts, backend):
    made = plan(tmp_path, backend, ROWS + "inputs: {x: {tolerance: {rtol: 0.5}}}\n")
    assert formula_of(made.operator)
    assert counts["parsed"] == 1

    operator = Manifest.loads(made.files[made.manifest], tmp_path).operator
    x = np.ones((2, 4))
    for variant in operator.variants:
        np.testing.assert_allclose(evaluate(operator, variant.dtypes, [x], {}), [x / 1.125**0.5])
        magnitudes(operator, variant.dtypes, [x], {})
    assert counts["parsed"] == 2


def test_the_checks_parse_an_epilogue_once(tmp_path, counts):
    made = plan(tmp_path, "tilelang", EPILOGUE)
    operator = Manifest.loads(made.files[made.manifest], tmp_path).operator
    inputs = {"a": np.ones((1, 4)), "b": np.ones((4, 2)), "bias": np.array([4.0, -5.0])}
    for variant in operator.variants:
        expected = fused(operator, variant.dtypes, inputs, {})
        assert expected.values[0].tolist() == [[1, 0]]
        expected.magnitudes()
    assert counts["parsed"] == 2


def test_text_and_a_signature_need_no_registry_file():
    signature = Signature(inputs=(Tensor("x"),), attributes=(Attr("k", "int"),))
    nowhere = Document("own.py", {})
    formula = parse_formula("y = sum(x) * k", signature, nowhere)
    assert formula.implied_keys() == {
        "inputs": {"x": {"shape": ["...", "cols"]}},
        "outputs": {"y": {"shape": ["...", 1]}},
    }
    with pytest.raises(UserError, match=r'own\.py.*unknown variable "w"'):
        parse_formula("y = x * w", signature, nowhere)
