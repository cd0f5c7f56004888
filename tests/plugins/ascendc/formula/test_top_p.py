"""The least value that top-p keeps is found without a sort, and is the one that a sort gives."""

import numpy as np
import pytest
from formula.formulas import block
from plugins.ascendc.formula.running import Built, plan

INPUTS = "inputs: {x: {shape: [rows, cols]}, limit: {shape: [rows, 1]}}\ndtypes: [float32]\n"
RANKED = "ranked = sort(x, descending=True)\nbefore = cumsum(ranked) - ranked\n"
LEAST = "amin(where(before <= limit, ranked, 1))"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    below = "amin(where(limit > before, ranked, 99))"
    sums = RANKED.replace("(x", "(cumsum(x > 0.9) / 64")
    text = block(f"{RANKED}within = {LEAST}\nbelow = {below}\n{sums}of_sums = {below}")
    return Built(tmp_path_factory.mktemp("top_p"), "least", INPUTS + text, cxxflags=("-O0",))


def assert_as_sorted(built, x, limit):
    outputs = built(x=np.float32(x), limit=np.float32(limit))
    for name, source, keeps, other in (
        ("within", x, np.less_equal, 1),
        ("below", x, np.less, 99),
        ("of_sums", np.cumsum(x > 0.9, -1) / 64, np.less, 99),
    ):
        ranked = np.sort(source)[:, ::-1]
        with np.errstate(invalid="ignore"):
            kept = keeps(np.cumsum(ranked, -1) - ranked, limit)
        wanted = np.where(kept, ranked, other).min(-1, keepdims=True, initial=np.inf)
        np.testing.assert_array_equal(outputs[name], wanted, name)


@pytest.mark.parametrize("cols", [0, 1, 2, 5, 70])
def test_ties_negative_values_and_infinities(built, cols):
    """Every sum is exact, and many meet the limit exactly."""
    rng = np.random.default_rng(cols)
    x = rng.integers(rng.choice([0, -6], (1500, 1)), 7, (1500, cols)) / 4
    limit = rng.integers(-4, 3 * cols + 4, (1500, 1)) / 4
    for array, share in ((x, 0.3 / max(cols, 1)), (limit, 0.1)):
        special = rng.choice([np.inf, -np.inf, np.nan], array.shape)
        array[:] = np.where(rng.random(array.shape) < share, special, array)
    assert_as_sorted(built, x, limit)


@pytest.mark.parametrize("shape", [(1, 30_001), (7, 9000), (41, 6000)])
def test_long_rows(built, shape):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 500, shape) / 512
    assert_as_sorted(built, x, x.sum(-1, keepdims=True) * rng.integers(1, 8, (shape[0], 1)) // 8)


def test_every_bit_of_the_value_is_found(built):
    x = np.float32(10 ** np.random.default_rng(0).uniform(-40, 0, (200, 1))) * np.float32([1, 0.25, 0.125])
    assert_as_sorted(built, x, x[:, :1] / 2)


@pytest.mark.parametrize(
    ("text", "sorts"),
    [
        (f"{RANKED}y = {LEAST}", False),
        (f"{RANKED}y = {LEAST}\n{RANKED.replace('(x', '(x[None]')}z = {LEAST}", False),
        ("y = mean(sort(x)) + limit", False),
        ("y = mean(topk(x, 2)) + limit", True),
        (f"{RANKED}y = {LEAST} + ranked", True),
        (f"{RANKED.replace('True', 'False')}y = {LEAST}", True),
        (f"{RANKED}y = {LEAST.replace('limit', 'limit * x')}", True),
        (f"{RANKED}y = {LEAST.replace('<=', '>=')}", True),
    ],
)
def test_any_other_use_keeps_its_sort(tmp_path, text, sorts):
    (facts,) = plan(tmp_path, "op", INPUTS + block(text)).facts.values()
    assert ("Sort" in [each["family"] for each in facts["kernels"]]) == sorts
