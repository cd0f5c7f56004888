"""Each refusal of a form with axes is located, and doing what its remedy says gives the value that was meant."""

import re

import numpy as np
import pytest
from formula.formulas import block, read

from opreg.errors import UserError
from opreg.formula import formula_of
from opreg.formula.lower import lower_kernels
from opreg.formula.reference import evaluate

X = np.arange(12.0).reshape(3, 4) % 5 - 1
IDS = np.array([2, 0])
ARRAYS = {
    "x": X,
    "v": np.array([2.0, 3.0]),
    "ids": IDS,
    "cube": np.stack([X, -X]),
    "square": X[:, :3],
    "new": X[:2] * 7,
}
ARRAYS |= {"fractions": IDS * 1.0, "batched": X, "wide": X.astype(int)}
DECLARED = {
    "x": "shape: [m, n]",
    "v": "shape: [p]",
    "ids": "shape: [k], dtype: int32",
    "fractions": "shape: [k]",
    "cube": "shape: [p, m, n]",
    "square": "shape: [m, m]",
    "new": "shape: [k, n]",
    "batched": 'shape: ["...", n]',
    "wide": "shape: [m, n], dtype: int64",
}


def changed(array, index, value):
    result = array.copy()
    result[index] = value
    return result


def compiled(folder, formula, declared=None):
    used = {
        name: keys
        for name, keys in {**DECLARED, **(declared or {})}.items()
        if re.search(rf"\b{name}\b", f"x {formula}")
    }
    inputs = ", ".join(f"{name}: {{{keys}}}" for name, keys in used.items())
    attrs = "attrs: {flag: true, two: {type: int, default: 2}}\n"
    operator = read(folder, f"inputs: {{{inputs}}}\n{attrs}dtypes: [float32]\n{block(formula)}")
    lower_kernels(formula_of(operator), operator.variants[0].dtypes)
    return operator


def value(operator):
    inputs = [ARRAYS[tensor.name] for tensor in operator.inputs]
    return evaluate(operator, operator.variants[0].dtypes, inputs, {})[0]


def problem(folder, formula):
    with pytest.raises(UserError) as caught:
        compiled(folder, formula)
    (found,) = caught.value.problems
    assert found.location.line
    return found


NAMED = {"batched": "shape: [m, n]"}


@pytest.mark.parametrize(
    ("wrong", "message", "remedy", "right", "declared", "meant"),
    [
        (
            "y = x - sum(x, axis=-1)",
            "[m, n] and [m] do not broadcast",
            "keepdims=True",
            "y = x - sum(x, axis=-1, keepdims=True)",
            {},
            X - X.sum(1)[:, None],
        ),
        (
            "y = cube[:, 0] * v",
            "do not broadcast",
            "v[:, None]",
            "y = cube[:, 0] * v[:, None]",
            {},
            [X[0] * 2, X[0] * -3],
        ),
        ("y = sum(x, axis=2)", "has no axis 2", "0 to 1", "y = sum(x, axis=1)", {}, X.sum(1)),
        ("y = sum(x, axis=...)", "has no `...`", "axis=0", "y = sum(x, axis=0)", {}, X.sum(0)),
        ("y = sum(batched, axis=0)", "has no axis 0", "axis=...", "y = sum(batched, axis=...)", {}, X.sum(0)),
        ("y = sum(x, axis=(0, -2))", "named twice", "once", "y = sum(x, axis=(0,))", {}, X.sum(0)),
        (
            "y = sum(x, axis=two)",
            "not a whole number",
            "where()",
            "y = where(two == 2, sum(x, axis=0), 0)",
            {},
            X.sum(0),
        ),
        (
            "y = sum(x[0, 0], axis=None)",
            "no axis to reduce",
            "leave the reduction out",
            "y = x[0, 0]",
            {},
            X[0, 0],
        ),
        (
            "y = sort(x, descending=flag)",
            "not True or False",
            "where()",
            "y = where(flag, sort(x, descending=True), sort(x))",
            {},
            -np.sort(-X),
        ),
        (
            "y = argmax(cube, axis=(1, 2))",
            "takes one axis",
            "reshape",
            "y = argmax(reshape(cube, [p, -1]), axis=1)",
            {},
            [4, 0],
        ),
        (
            "y = argmax(batched, axis=...)",
            "cannot search",
            "name each axis",
            "y = argmax(batched, axis=0)",
            NAMED,
            X.argmax(0),
        ),
        (
            "y = topk(x[:, :2], 3)",
            "cannot take 3 of 2",
            "at most 2",
            "y = topk(x[:, :2], 2)",
            {},
            -np.sort(-X[:, :2]),
        ),
        ("y = batched[0]", "leaves out the `...`", "name each axis", "y = batched[0]", NAMED, X[0]),
        ("y = batched[0]", "leaves out the `...`", "x[..., 0]", "y = batched[..., 0]", {}, X[:, 0]),
        ("y = batched.T", "has no axis -2", "count from the end", "y = batched.T", NAMED, X.T),
        ("y = batched[..., 0, 1]", "too few named axes", "declare", "y = batched[..., 0, 1]", NAMED, X[0, 1]),
        ("y = cube[..., 0, ...]", "only once", "write :", "y = cube[:, 0, ...]", {}, [X[0], -X[0]]),
        ("y = x[m]", "lies outside an axis of m", "index < m", "y = x[m - 1]", {}, X[2]),
        ("y = x[::two]", "the step", "arange(n) * step", "y = x[arange(2) * two]", {}, X[::2]),
        ("y = x[:m / 2]", '"/"', '"//"', "y = x[:m // 2]", {}, X[:1]),
        ("y = reshape(x, [m, m])", "cannot become [m, m]", "write -1", "y = reshape(x, [m, -1])", {}, X),
        (
            "y = reshape(x, [-1, -1])",
            "only one -1",
            "the other lengths",
            "y = reshape(x, [n, -1])",
            {},
            X.reshape(4, 3),
        ),
        (
            "y = reshape(batched, [-1])",
            "would merge those of `...`",
            "name each axis",
            "y = reshape(batched, [-1])",
            NAMED,
            X.ravel(),
        ),
        ("y = reshape(x, [..., n])", "no input has `...`", "name each axis", "y = reshape(x, [m, n])", {}, X),
        (
            "y = permute(cube, [1, 0])",
            "must name each axis",
            "[2, 1, 0]",
            "y = permute(cube, [2, 1, 0])",
            {},
            np.stack([X, -X]).T,
        ),
        (
            "y = take_along_axis(x[:k], ids)",
            "as many axes",
            "indices[:, None]",
            "y = take_along_axis(x[:k], ids[:, None])",
            {},
            [[X[0, 2]], [X[1, 0]]],
        ),
        ("y = x[fractions]", "is a float", "cast(index, int32)", "y = x[cast(fractions, int32)]", {}, X[IDS]),
        (
            "y = x[fractions]",
            "is a float",
            "dtype: int32",
            "y = x[fractions]",
            {"fractions": "shape: [k], dtype: int32"},
            X[IDS],
        ),
        (
            "y = x[x > 0]",
            "a condition cannot be an index",
            "where(condition, x, 0)",
            "y = where(x > 0, x, 0)",
            {},
            X.clip(0),
        ),
        (
            "x[ids] = new",
            "could write one place twice",
            "unique: true",
            "x[ids] = new",
            {"ids": "shape: [k], dtype: int32, unique: true"},
            changed(X, IDS, X[:2] * 7),
        ),
        (
            "x[ids] = new",
            "could write one place twice",
            "+=",
            "x[ids] += new",
            {},
            changed(X, IDS, X[IDS] + X[:2] * 7),
        ),
        (
            "x[ids] += new[:, 0]",
            "does not fit the places",
            "v[:, None]",
            "x[ids] += new[:, 0][:, None]",
            {},
            changed(X, IDS, X[IDS] + X[:2, :1] * 7),
        ),
        (
            "wide[ids] += 1",
            "cannot add int64",
            "int32",
            "wide[ids] += 1",
            {"wide": "shape: [m, n], dtype: int32"},
            changed(X, IDS, X[IDS] + 1),
        ),
        (
            "square = square.T",
            "another core may have written",
            "new_square = ",
            "new_square = square.T",
            {},
            X[:, :3].T,
        ),
        (
            "x[0] = x[1]",
            "another core may have written",
            "new_x = ",
            "new_x = x\nnew_x[0] = x[1]",
            {},
            X[[1, 1, 2]],
        ),
    ],
)
def test_a_remedy_gives_what_was_meant(tmp_path, wrong, message, remedy, right, declared, meant):
    found = problem(tmp_path, wrong)
    assert message in found.message
    assert remedy in found.remedy
    np.testing.assert_array_equal(value(compiled(tmp_path, right, declared)), meant)


METHODS = """
    x.sum(-1) x.sum() x.sum(0,keepdim=True) x.mean(dim=0) x.amax(1) x.max() x.prod(0) x.argmax(-1) x.argmin()
    x.cumsum(0) x.softmax(dim=0) x.log_softmax(-1) x.logsumexp(0) (x>0).any(0) x.topk(2) x.sort(0,descending=True)
    x.view(-1) x.reshape(2,-1) x.reshape((2,6)) cube.permute(2,0,1) x.t() cube.transpose(-1,-2) (x+1).t()
    x.contiguous() x.flatten() x.unsqueeze(0) x.unsqueeze(-1) cube.unsqueeze(-2) x[:1].squeeze(0) x.flip(1)
    x[:1,:4].expand(3,4) x.gather(0,wide*0) x.float() x.long() x.abs() x.pow(2) x.maximum(x*2) x.clamp(0,1)
"""


@pytest.mark.parametrize("method", METHODS.split())
def test_what_to_write_for_a_method_is_what_torch_computes(tmp_path, method):
    torch = pytest.importorskip("torch")
    written = problem(tmp_path, f"y = {method}").remedy.removeprefix("write ")
    meant = eval(method, {name: torch.from_numpy(array) for name, array in ARRAYS.items()})
    meant = meant.values if isinstance(meant, tuple) else meant
    np.testing.assert_allclose(value(compiled(tmp_path, f"y = {written}")), meant.numpy(), 1e-12)
