"""`@`, views and indices in a formula."""

import numpy as np
import pytest
from plugins.tilelang.operators import Interpreted, plan
from plugins.tilelang.with_axes import TEXTS, shipped

from opreg.errors import UserError

RANKED = "sort(x, descending=True)"
LINEAR = "inputs: {x: {shape: [m, k]}, w: {shape: [k, k]}}\n"


@pytest.mark.parametrize("name", TEXTS)
def test_it_agrees_with_numpy(tmp_path, name):
    assert Interpreted(tmp_path, TEXTS[name] + "dtypes: [float16]").failures() == []


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [("scores", ", i1, ko", ", 0, ko"), ("swap_seq_heads", "i0 * ", "0 * ")],
)
def test_the_check_can_fail(tmp_path, name, right, wrong):
    built = Interpreted(tmp_path, TEXTS[name] + "dtypes: [float16]")
    built.edit(right, wrong)
    assert built.failures()


def test_int8_heads_multiply_exactly_where_they_lie(tmp_path):
    built = Interpreted(tmp_path, TEXTS["scores"] + "dtypes: [{q: int8, key: int8, y: int32}]")
    q, key = np.random.default_rng(0).integers(-128, 128, (2, 2, 5, 3, 1500), np.int8)
    wanted = np.einsum("bshd,bthd->bhst", q.astype("i4"), key.astype("i4"))
    np.testing.assert_array_equal(built(q=q, key=key)["y"], wanted, strict=True)


def test_an_index_is_compared_in_one_type_as_the_fork_demands(tmp_path):
    (script,) = Interpreted(tmp_path, shipped("embedding") + "dtypes: [float32]").scripts
    assert 'p0 < T.cast(vocab, "int64")' in script.read_text()


def test_an_index_beyond_32_bits_is_out_of_range(tmp_path):
    built = Interpreted(tmp_path, shipped("embedding").replace("int32", "int64") + "dtypes: [float32]")
    found = built(table=np.full((3, 2), 7, "f4"), ids=np.array([[2, 2**32 + 1, -(2**32)]]))["y"]
    assert found.tolist() == [[[7, 7], [0, 0], [0, 0]]]


@pytest.mark.parametrize(("name", "condition"), [("gram", "k >= 1"), ("weight_gradient", "numel(g) >= 1")])
def test_a_product_needs_an_inner_size(tmp_path, name, condition):
    assert condition in [each.text for each in plan(tmp_path, TEXTS[name]).operator.require]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("relu(x) @ w", "2:14: a TileLang kernel cannot compute this formula, which takes 2 kernels"),
        ("x[1:] @ w", "slice or index x in a product"),
        ("x @ w + arange(k)", "count with arange in a product"),
        ("sum(x, axis=0) + w", "reduce along another axis than the last"),
        ("cumsum(x) + sum(w[0])", "compute cumsum"),
        ("prod(x) * w[0]", "compute prod"),
        (f"amin(where(cumsum({RANKED}) - {RANKED} <= 1, {RANKED}, 1)) * w[0]", "cannot sort"),
        ("x[:, ::2] + w[0, ::2]", "move x other than by whole runs of its last axis"),
    ],
)
def test_any_other_form_is_refused_at_its_place(tmp_path, formula, message):
    with pytest.raises(UserError, match=r"(?s)op.yaml:2:.*use `backend: ascendc`") as refusal:
        plan(tmp_path, f"{LINEAR}formula: y = {formula}\ndtypes: [float32]")
    refusal.match(message)
