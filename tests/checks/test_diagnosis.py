import numpy as np
import pytest
from checks.bench import run

ROWS = "formula: y = x\ndtypes: [float32]\ncases: [{rows: 256, cols: 256}]\n"


def cause(kernel, domain="[0.1, 10]"):
    [row] = run(f"{ROWS}inputs: {{x: {{domain: {domain}}}}}", kernel)
    return row["message"].split("likely cause: ")[1]


def noisy(share):
    return lambda x: x * (1 + share * np.random.default_rng(0).uniform(-1, 1, x.shape))


@pytest.mark.parametrize(
    "kernel",
    [lambda x: x * 0.997, lambda x: np.where(x > 7, x * np.where(x > 9.98, 0.997, 0.9995), x), noisy(0.005)],
)
def test_a_small_error_is_called_one(kernel):
    assert cause(kernel).startswith("the errors are small")


def test_a_larger_error_is_no_transpose_either():
    assert "wrong places" not in cause(noisy(0.03))


@pytest.mark.parametrize("domain", ["[0.1, 10]", "[100, 100.1]"])
@pytest.mark.parametrize("kernel", [lambda x: x.T, lambda x: np.roll(x, 1)])
def test_moved_values_are_called_so_however_close_they_are(kernel, domain):
    assert cause(kernel, domain).startswith("the right values are in the wrong places")


@pytest.mark.parametrize(
    ("dtype", "reference", "stored", "expected"),
    [
        ("bool", "x > -9", 255, "got 255, expected 1\n"),
        ("int32", "0 * x + 2000000001.0", 2000000000, "got 2000000000, expected 2000000001\n"),
        ("int8", "0 * x + 1.5", 1, "got 1, expected 2 (from 1.5)\n"),
    ],
)
def test_the_integers_shown_are_those_that_differ(tmp_path, dtype, reference, stored, expected):
    def kernel(x, out):
        out["y"].view(f"u{out['y'].itemsize}")[...] = stored

    (tmp_path / "operators/op").mkdir(parents=True)
    (tmp_path / "operators/op/ref.py").write_text(f"f = lambda x: {reference}")
    keys = f"inputs: {{x: {{}}}}\noutputs: {{y: {{dtype: {dtype}}}}}\nreference: ref.py:f\ncases: [{{n: 4}}]"
    [row] = run(keys, kernel, root=tmp_path)
    assert expected in row["message"]
