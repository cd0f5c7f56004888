"""Forms with axes that random formulas do not draw: other types, tensors in place, checks, and the command line."""

import json
import os

import ml_dtypes
import numpy as np
import pytest
from formula.formulas import block
from plugins.ascendc.formula.running import REGISTRY, Built

from opreg.runtime.errors import LaunchError
from opreg.toolchain.discover import candidates

RNG = np.random.default_rng(0)


def test_a_sort_converts_what_an_earlier_kernel_left_in_another_type(tmp_path):
    formula = """\
ranked, order = sort(x)
of_values = topk(ranked, 2)
_, of_order = sort(order)
counts[0] = 3
of_stored = sort(counts)"""
    text = """
inputs: {x: {shape: [n]}, counts: {shape: [n], dtype: int16}}
outputs: {of_values: {}, of_order: {}, counts: {}, of_stored: {dtype: float32}}
dtypes: [float16]
"""
    built = Built(tmp_path, "twice", text + block(formula), cxxflags=("-O0",))
    results = built(x=np.float16([2.5, -1, 7, 0]), counts=np.int16([9, -4, 5, 1]))
    expected = [[7, 2.5], [2, 0, 3, 1], [3, -4, 5, 1], [-4, 1, 3, 5]]
    assert [each.tolist() for each in results.values()] == expected


@pytest.mark.slow
def test_narrow_and_wide_types(tmp_path):
    formula = """\
bytes_t = small.T
wide_t = wide.T
running = cumsum(wide)
down = sum(wide, axis=0)
product = prod(wide % 3 + 1, axis=0)
where_most = argmax(wide, axis=0)
picked = mask[ids]
total[ids] += 0.125
spread = scatter_add(zeros([m, n]), small % 4, small, axis=1)"""
    text = """
inputs:
  total: {shape: [m, n]}
  small: {shape: [m, n], dtype: int8}
  wide: {shape: [m, n], dtype: int64}
  mask: {shape: [m, n], dtype: bool}
  ids: {shape: [k], dtype: int16}
outputs:
  total: {}
  bytes_t: {dtype: int8}
  wide_t: {dtype: int64}
  running: {dtype: int64}
  down: {dtype: int64}
  product: {dtype: int64}
  where_most: {}
  picked: {dtype: bool}
  spread: {dtype: int32}
dtypes: [bfloat16]
profiles: {short: {tile_length: 256}}
"""
    built = Built(tmp_path, "types", text + block(formula))
    for m, n in [(5, 7), (70, 300)]:
        small, wide = RNG.integers(-128, 128, (m, n), np.int8), RNG.integers(-(2**55), 2**55, (m, n))
        mask, ids = RNG.random((m, n)) < 0.5, np.int16([1] * 600 + [-1, m])
        total = np.full((m, n), 64, ml_dtypes.bfloat16)
        results = built(total=total, small=small, wide=wide, mask=mask, ids=ids)
        spread = np.zeros((m, n), int)
        np.add.at(spread, (np.arange(m)[:, None], small % 4), small)
        expected = {
            # One at a time, each addend would be lost in bfloat16.
            "total": np.where(np.arange(m)[:, None] == 1, 139, np.full((m, n), 64)),
            "bytes_t": small.T,
            "wide_t": wide.T,
            "running": wide.cumsum(-1),
            "down": wide.sum(0),
            "product": (wide % 3 + 1).prod(0),
            "where_most": wide.argmax(0),
            "picked": np.concatenate([mask[ids[:-2]], np.zeros((2, n), bool)]),
            "spread": spread,
        }
        for name, wanted in expected.items():
            np.testing.assert_array_equal(results[name].astype(wanted.dtype), wanted, name)


def test_tensors_in_place_optional_and_broadcast(tmp_path):
    formula = """\
first = a
a = b.T
b = first.T + 1
cache[slot // 4, slot % 4] = sum(x * scale, axis=...)
back = cache[slot // 4, slot % 4] + extra[slot]
ids = slot[ids]
y = (x * scale)[..., ::-1, :]"""
    text = """
inputs:
  a: {shape: [n, n]}
  b: {shape: [n, n]}
  cache: {shape: [pages, 4, n], dtype: float16}
  slot: {shape: [k], dtype: int64, unique: true}
  ids: {shape: [k], dtype: int32}
  x: {shape: [..., k, n], broadcast: true}
  scale: {shape: [..., 1, n], broadcast: true}
  extra: {shape: [4 * pages, n], optional: true, default: 2}
outputs: {a: {}, b: {}, cache: {}, back: {}, ids: {}, y: {}}
dtypes: [float32]
"""
    built = Built(tmp_path, "in_place", text + block(formula))
    a, b, x, scale = (
        np.float32(RNG.integers(-9, 9, each)) for each in [(70, 70), (70, 70), (2, 1, 3, 70), (5, 1, 70)]
    )
    cache, slot = np.zeros((2, 4, 70), np.float16), np.array([6, -1, 1])
    results = built(
        a=a.copy(), b=b.copy(), cache=cache.copy(), slot=slot, ids=np.int32([2, 7, 0]), x=x, scale=scale
    )
    sums = (x * scale).sum((0, 1))
    cache[1, 2], cache[0, 1] = sums[0], sums[2]
    expected = {
        "a": b.T,
        "b": a.T + 1,
        "cache": cache,
        "back": (sums + 2) * [[1], [0], [1]],
        "ids": [1, 0, 6],
    }
    for name, wanted in {**expected, "y": (x * scale)[..., ::-1, :]}.items():
        np.testing.assert_array_equal(results[name], wanted, name)


def test_check_indices_names_the_index(tmp_path):
    text = """
inputs: {table: {shape: [rows, d]}, ids: {shape: [k], dtype: int64}}
formula: y = table[ids] + table[ids // 2 - 1]
check_indices: true
dtypes: [float32]
"""
    built, table = Built(tmp_path, "checked", text), np.float32(RNG.integers(0, 9, (5, 3)))
    np.testing.assert_array_equal(
        built(table=table, ids=np.array([4, 2]))["y"], table[[4, 2]] + table[[1, 0]]
    )
    with pytest.raises(
        LaunchError, match=r"index 4294967298 is out of range for an axis of size 5 \(element 1 of ids"
    ):
        built(table=table, ids=np.array([4, 2**32 + 2]))
    with pytest.raises(LaunchError, match=r"index -1 is out of range for an axis of size 5 \(element 0 of"):
        built(table=table, ids=np.array([1, 2]))


def test_explain_shows_the_kernels_and_each_stage(project):
    project.write("registry/gating.yaml", (REGISTRY / "moe_gating.yaml").read_text())
    variant = json.loads(project.opreg("explain", "gating", "--json", "target=host").output)["variants"][0]
    assert variant["kernels"] == [
        {"family": "Sort", "reads": "logits", "writes": "top, expert"},
        {"family": "InnerReduce", "reads": "top", "writes": "weight"},
    ]
    assert variant["workspace_bytes"] == "top: float16 [tokens, k]"
    text = project.opreg("explain", "gating", "--ir", "dtype=float16", "target=host").output
    for line in (
        "== tensor graph ==",
        "%2 [tokens, 1] = amax(%1; 1)",
        "kernel 1: Sort, descending",
        "tile = exp(",
    ):
        assert line in text


def test_tilelang_refuses_at_the_form_and_names_ascendc(project):
    project.write(
        "registry/down.yaml",
        "backend: tilelang\ninputs: {x: {shape: [m, n]}}\nformula: y = 2 * sum(x, axis=0)\n",
    )
    output = project.opreg("explain", "down", "target=host", fails=True).output
    assert "registry/down.yaml:3:18: a TileLang kernel cannot reduce along another axis" in output
    assert "use `backend: ascendc`" in output


@pytest.mark.slow
def test_shifts_and_axes_of_one(tmp_path):
    formula = """\
t = arange(n)
y = x[:, t - 1] + 2 * x + 4 * x[:, t + 200] + 8 * x[:, t + by] + 16 * x[arange(m) - 1]
only = column[:, ids] + sum(x, axis=0, keepdims=True)[ids, :1].T
column[:, ids] += 1"""
    text = """
inputs:
  x: {shape: [m, n]}
  column: {shape: [m, 1]}
  ids: {shape: [k], dtype: int32}
outputs: {y: {dtype: float32}, only: {dtype: float32}, column: {}}
attrs: {by: {type: int}}
dtypes: [float16]
"""
    built, ids = Built(tmp_path, "shifts", text + block(formula)), np.int32([0, 1, -1, 0])
    for m, n, by in [(1, 1, 0), (3000, 5, -2), (90, 1100, 1090), (2, 9000, -(10**6))]:
        x, column = np.float16(RNG.integers(0, 2, (m, n))), np.float16(RNG.integers(0, 9, (m, 1)))
        results = built(x=x, column=column.copy(), ids=ids, by=by)
        wide = np.pad(x, [(0, 0), (0, 1)]).astype(float)
        shifted = [wide[:, np.clip(np.arange(n) + each, -1, n)] for each in (-1, 0, 200, by)]
        above = np.pad(x, [(1, 0), (0, 0)])[:-1]
        np.testing.assert_array_equal(results["y"], np.tensordot([1, 2, 4, 8, 16], [*shifted, above], 1))
        np.testing.assert_array_equal(results["only"], (column + x[:, 0].sum()) * (ids == 0))
        np.testing.assert_array_equal(results["column"], column + 2)


@pytest.mark.slow
@pytest.mark.skipif(bool(candidates(os.environ)), reason="a toolkit on this machine would be used instead")
def test_cores_never_wait_for_each_other_where_cann_cannot_start_them_together(project):
    project.environ.pop("REQUIRE_CANN", None)
    formula = "formula: y = softmax(x) + sum(x, axis=0)\ndtypes: [float32]\n"
    formula += "cases: [{m: 2, n: 30000}, {m: 900, n: 300}]\n"
    project.write("registry/both.yaml", f"backend: ascendc\ninputs: {{x: {{shape: [m, n]}}}}\n{formula}")
    project.opreg("verify", "8.5", "precision", "strict=1")
    assert {row["status"] for row in project.results()} == {"passed"}
    (unit,) = project.root.glob("build/**/both_float32.asc")
    assert "team_.Combine" not in unit.read_text()
    assert "__mix__" not in unit.read_text()
