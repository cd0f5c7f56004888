"""Where rounding decides between NaN and an infinity, either passes. Nothing else does."""

import numpy as np
import pytest
from plugins.tilelang.operators import Interpreted

from opreg.checks.case_selection import Selection
from opreg.checks.subject import Subject
from opreg.checks.trial import Trial

INF, NAN = np.inf, np.nan
OPERATORS = {
    "underflow": "formula: y = g * exp(x)",
    "cancellation": "formula: y = g * (x * 0.1 * 10 - x)",
    "overflow": "formula: y = g - exp(x)",
    "summed": "formula: y = sum(g * exp(x) + 1)",
    "epilogue": "kind: matmul\ninputs: {g: {shape: [m, n]}}\nformula: c = g * exp(product)",
}


def passing(folder, name, g, x):
    """Which of NaN, the infinities and 0 pass as the one element of the result."""
    sizes = "m: 1, n: 1, k: 1" if name == "epilogue" else "shapes: {g: [1, 1], x: [1, 1]}"
    built = Interpreted(folder, f"{OPERATORS[name]}\ndtypes: [float32]\ncases: [{{{sizes}}}]")
    subject = Subject(built.manifest, built.manifest.variants[0])
    case = next(iter(Selection(subject, lambda *_: None, ()).cases("precision", "")))
    given = {"a": x, "b": 1, "g": g} if name == "epilogue" else {"g": g, "x": x}
    trial = Trial(subject, case, {key: np.full((1, 1), value, "f4") for key, value in given.items()})
    output = built.operator.outputs[0].name
    return [
        value
        for value in (NAN, INF, -INF, 0)
        if trial.judge({output: np.full((1, 1), value, "f4")}, {})["status"] != "failed"
    ]


@pytest.mark.parametrize(
    ("name", "g", "x", "right"),
    [
        ("underflow", INF, -200, [NAN, INF]),
        ("underflow", -INF, -200, [NAN, -INF]),
        ("underflow", INF, -80, [INF]),
        ("underflow", 1, -200, [0]),
        ("underflow", NAN, -200, [NAN]),
        ("cancellation", INF, 3, [NAN, INF, -INF]),
        ("overflow", INF, 100, [NAN, INF]),
        ("overflow", INF, 80, [INF]),
        ("summed", INF, -200, [NAN, INF]),
        ("summed", INF, -80, [INF]),
        ("epilogue", INF, -200, [NAN, INF]),
        ("epilogue", INF, -80, [INF]),
    ],
)
def test_what_passes(tmp_path, name, g, x, right):
    assert passing(tmp_path, name, g, x) == right


@pytest.mark.parametrize("wrong", ["g * exp(x) + (g - g)", "clamp(g, -1e30, 1e30) * exp(x)"])
def test_a_kernel_that_is_wrong_only_at_infinities_fails_the_special_case(tmp_path, wrong):
    keys = "\ninputs: {g: {}, x: {domain: [-200, 5]}}\ndtypes: [float32]"
    built = Interpreted(tmp_path / "right", OPERATORS["underflow"] + keys)
    assert built.failures() == []
    (other,) = Interpreted(tmp_path / "wrong", f"formula: y = {wrong}{keys}").scripts
    built.edit(built.scripts[0].read_text(), other.read_text())
    assert [message.partition(":")[0] for message in built.failures()] == ["special"]
