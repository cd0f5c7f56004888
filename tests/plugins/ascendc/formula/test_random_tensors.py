"""Random formulas with axes, against NumPy. Several are compiled as the outputs of one operator."""

import random
import warnings

import numpy as np
import pytest
from formula.formulas import UNIT
from formula.whole_language import WholeGenerator
from plugins.ascendc.formula.running import Built, plan

from opreg.errors import UserError
from opreg.formula.reference import evaluate, magnitudes
from opreg.hardware import DEFAULT_SOCS
from opreg.values.shapes import bind

# A short tile makes rows of a few hundred columns long ones.
PROFILE = "dtypes: [float32]\nprofiles: {short: {tile_length: 256}}\n"
SIZES = [
    (3, 5, 7, 4),
    (2, 2, 2, 1),
    (2, 3, 300, 5),
    (45, 9, 2, 3),
    (2, 270, 3, 9),
    (0, 3, 4, 2),
    (2, 3, 4, 0),
    (2, 0, 3, 2),
]


def calls(generator, operator, seed, sizes):
    """The inputs and the expected outputs, for each of the sizes that the operator takes."""
    rng = np.random.default_rng(seed)
    for a, b, c, k in sizes:
        given = {"a": (1, a) if generator.batch else a, "b": b, "c": c, "k": k}
        inputs = generator.inputs(rng, **given)
        try:
            bind(operator, {name: array.shape for name, array in inputs.items()}, {}, DEFAULT_SOCS[0])
        except UserError:
            assert min(a, b, c, k) < 3, "only a short axis can be too short for a form"
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the mean of nothing
            yield inputs, generator.expected(inputs, **given)


def assert_close(generator, outputs, expected, bounds, sizes):
    for (name, exact), actual, bound in zip(expected.items(), outputs, bounds, strict=True):
        assert actual.size == exact.size, name
        with np.errstate(invalid="ignore"):
            wanted = exact.reshape(actual.shape)
            close = abs(actual - wanted) <= 4 * UNIT * (bound + abs(wanted))
        wrong = ~(close | (actual == wanted) | (np.isnan(actual) & np.isnan(wanted)))
        assert not wrong.any(), (
            f"{name}{np.argwhere(wrong)[0]} of {actual.shape} is {actual[wrong][0]}, not {wanted[wrong][0]}, "
            f"for {sizes}\n" + "\n".join(generator.lines)
        )


def check(root, seed, *, compiled, outputs=4, steps=3, profile=PROFILE, sizes=SIZES, **settings):
    generator = WholeGenerator(random.Random(seed), batch=seed % 3 == 2, products=seed % 10 == 7)
    text = generator.draw(outputs, steps) + profile
    built = Built(root, f"drawn{seed}", text, **settings) if compiled else None
    operator = built.operator if compiled else plan(root, f"drawn{seed}", text, **settings).operator
    dtypes = operator.variants[0].dtypes
    for inputs, expected in calls(generator, operator, seed, sizes):
        arrays = list(inputs.values())
        results = list(built(**inputs).values()) if compiled else evaluate(operator, dtypes, arrays, {})
        bounds = magnitudes(operator, dtypes, arrays, {})
        assert_close(generator, results, expected, bounds, {name: inputs[name].shape for name in "xi"})


def test_every_draw_has_a_schedule_and_the_reference_agrees(tmp_path):
    for seed in range(25):
        check(tmp_path, seed, compiled=False, sizes=SIZES[:1] + SIZES[-2:])


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_kernels(tmp_path, seed):
    check(tmp_path, seed, compiled=True, soc="Ascend950PR_9599" if seed == 4 else "Ascend910B3")
