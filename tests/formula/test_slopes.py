"""The derivatives that `with_slopes` adds to a formula, against differences of the formula itself."""

import numpy as np
import pytest

from opreg.document import Document
from opreg.formula.gradient import with_slopes
from opreg.formula.parse import parse_formula
from opreg.formula.reference import evaluate
from opreg.formula.signature import Signature
from opreg.hardware import DTYPES
from opreg.model import Operator, Tensor

DOCUMENT = Document("test.yaml", {})


def run(text, a, b):
    """y, and its slopes by a and by b."""
    formula = parse_formula(text, Signature((Tensor("a"), Tensor("b")), (Tensor("y"),)), DOCUMENT)
    formula = with_slopes(formula, "y", {"a": "by_a", "b": "by_b"})
    signature = formula.signature
    operator = Operator("test", DOCUMENT, signature.inputs, signature.outputs, (), (), (), parsed=formula)
    return evaluate(operator, {tensor.name: DTYPES["float32"] for tensor in operator.tensors}, [a, b], {})


@pytest.mark.parametrize(
    "text",
    [
        "y = a",
        "y = 3 * tanh(a / 3) - b",
        "t = a * b\ny = t * t + exp(t) / b",
        "y = max(a, b) + clamp(a, 1, b) * sqrt(a) + a ** b",
        "y = floor(a) + (a > b) * b + cast(a, int32)",
    ],
)
def test_slopes_agree_with_differences(text):
    a, b = np.random.default_rng(0).uniform(0.5, 2, (2, 200))
    step = 1e-7
    _, by_a, by_b = run(text, a, b)
    for found, (da, db) in ((by_a, (step, 0)), (by_b, (0, step))):
        wanted = (run(text, a + da, b + db)[0] - run(text, a - da, b - db)[0]) / (2 * step)
        np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-6)


def test_the_side_that_is_not_chosen_does_not_count():
    _, by_a, by_b = run("y = where(a > 0, sqrt(a), cast(b, float16))", np.array([4.0, -1.0]), np.ones(2))
    assert (by_a.tolist(), by_b.tolist()) == ([0.25, 0], [0, 1])
