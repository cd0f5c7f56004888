"""The gradients of random formulas, against torch's autograd in float64."""

import random
import warnings

import numpy as np
import pytest
from formula.formulas import UNIT, read
from plugins.ascendc.formula.running import Built
from plugins.ascendc.formula.test_random_tensors import PROFILE, SIZES

from opreg.errors import UserError
from opreg.formula import formula_of
from opreg.formula.lower import lower_kernels
from opreg.formula.reference import evaluate, magnitudes
from opreg.hardware import DEFAULT_SOCS
from opreg.planning.plugins import Plugins
from opreg.registry.reader import Registry
from opreg.values.shapes import bind

autograd = pytest.importorskip("formula.autograd")


def check(root, seed, *, compiled, outputs=2, steps=3, sizes=SIZES, registry=None):
    """The number of calls that agreed. `w` is float16, which a product would round to, so it becomes float32."""
    generator = autograd.GradientGenerator(random.Random(seed), batch=seed % 3 == 2)
    text = generator.draw(outputs, steps).replace("dtype: float16", "dtype: float32")
    text += PROFILE + "backward: auto\n"
    forward, name = read(root, text, f"drawn{seed}"), f"drawn{seed}_backward"
    try:
        operator = (registry or Registry(root, Plugins(root))).read(name)[0]
    except UserError as error:
        assert "have no gradient" in str(error), f"{error}\n{text}"
        operator = None
    built = Built(root, name, ...) if compiled and operator else None
    dtypes = operator and operator.variants[0].dtypes
    if operator:
        lower_kernels(formula_of(operator), dtypes)
    rng, agreed = np.random.default_rng(seed), 0
    for a, b, c, k in sizes:
        given = {"a": (1, a) if generator.batch else a, "b": b, "c": c, "k": k}
        inputs = generator.inputs(rng, **given)
        inputs["w"] = np.float32(inputs["w"])
        try:
            shapes = bind(
                forward, {key: each.shape for key, each in inputs.items()}, {}, DEFAULT_SOCS[0]
            ).shapes
        except UserError:
            continue
        seeds = {
            f"grad_{key}": np.asarray(rng.integers(-8, 9, shapes[key]) / 4, np.float32)
            for key in generator.outputs
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the variance of nothing
            expected = generator.gradients(inputs, seeds.values(), **given)
        assert (expected is None) == (operator is None), text
        if operator is None:
            break
        arrays = [*seeds.values(), *inputs.values()]
        results = built(**seeds, **inputs).values() if built else evaluate(operator, dtypes, arrays, {})
        bounds = magnitudes(operator, dtypes, arrays, {})
        for tensor, actual, exact, bound in zip(operator.outputs, results, expected, bounds, strict=True):
            wanted = exact.reshape(actual.shape)
            # The bound is float32's, and in float64 a millionth of it is left.
            allowed = 4 * UNIT * (bound + abs(wanted)) * (1 if compiled else 1e-6) + 1e-11
            # torch multiplies what does not count by 0, and so may have NaN where a formula has the gradient.
            wrong = ~(abs(actual - wanted) <= allowed) & np.isfinite(wanted)
            assert not wrong.any(), (
                f"{tensor.name}{np.argwhere(wrong)[0]} is {actual[wrong][0]}, not {wanted[wrong][0]}, for {given}\n"
                + "\n".join([*generator.lines, "", operator.formula])
            )
        agreed += 1
    return agreed


def test_every_draw_has_a_gradient_that_can_be_scheduled(tmp_path):
    registry, sizes = Registry(tmp_path, Plugins(tmp_path)), SIZES[:1] + SIZES[-2:]
    assert (
        sum(check(tmp_path, seed, compiled=False, sizes=sizes, registry=registry) for seed in range(40)) > 80
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 5])  # draws that have a gradient
def test_kernels(tmp_path, seed):
    assert check(tmp_path, seed, compiled=True)
