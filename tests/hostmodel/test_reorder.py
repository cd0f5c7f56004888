"""The gather, sort and transpose interfaces, through the scenarios of reorder.asc."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).with_name("reorder.asc")
BYTES = 8192
DATA = np.random.default_rng(0).bytes(BYTES)
BEFORE = np.random.default_rng(1).bytes(BYTES)


@pytest.fixture(scope="module")
def programs(make_project):
    project = make_project()
    for arch in (2201, 3510):
        project.opreg("compile", str(SOURCE), "-O0", "-o", str(arch), f"--npu-arch=dav-{arch}")
    return project.root


@pytest.fixture
def launch(programs):
    def launch(name, a=DATA, b=b"", arch=2201):
        given = b"".join(bytes(each).ljust(BYTES, b"\0") for each in (a, b, BEFORE))
        return subprocess.run([programs / str(arch), name], input=given, capture_output=True, check=False)

    return launch


@pytest.fixture
def check(launch):
    """Asserts that a scenario writes `values` at these `places` of the third buffer, and nothing else."""

    def check(name, *changes, **given):
        done = launch(name, **given)
        assert done.returncode == 0, done.stderr.decode()
        expected = bytearray(BEFORE)
        for places, values in changes:
            np.frombuffer(expected, values.dtype)[places] = values.ravel()
        np.testing.assert_array_equal(np.frombuffer(done.stdout, "u2"), np.frombuffer(expected, "u2"))

    return check


def data(dtype):
    return np.frombuffer(DATA, dtype)


def offsets(count, size):
    return (np.random.default_rng(2).permutation(BYTES // size - 4)[:count] * size).astype("u4")


def scores(count, dtype):
    return (
        np.random.default_rng(3)
        .choice([-np.inf, -2, -0.0, 0, 1.5, 3, np.inf, np.nan, -np.nan], count)
        .astype(dtype)
    )


def descending(values):
    return np.lexsort((-np.nan_to_num(values.astype("f8")), ~np.isnan(values)))


def records(values, indices):
    return np.stack([values.view(f"u{values.itemsize}").astype("u4"), indices.astype("u4")], -1)


def test_gather(check):
    picks = offsets(100, 4)
    check("gather", (slice(100), data("u4")[picks // 4 + 2]), b=picks)
    picks = offsets(256, 2)
    check("gather repeats", (np.r_[:5, 256:261], data("u2")[picks[np.r_[:5, 128:133]] // 2]), b=picks)
    lanes = np.add.outer([0, 128], [1, 2, 63, 64]).ravel()
    check("gather bits", (lanes, data("u2")[picks[lanes] // 2]), b=picks)
    check("gather bytes", (slice(32), data("u1")[picks[:32]]), b=picks, arch=3510)


def test_gather_may_pass_over_unwritten_data(check):
    check("gather around unwritten", (slice(2), data("u4")[[1, 17]]), b=np.array([4, 68], "u4"))


def test_gatherb(check):
    picks = offsets(16, 32)
    places = np.add.outer(np.arange(16) * 16, np.arange(8)).ravel()
    check("gatherb", (places, data("u4").reshape(-1, 8)[picks // 32]), b=picks)


def test_scatter(check):
    picks = offsets(100, 4)
    check("scatter", (picks // 4 + 2, data("u4")[:100]), b=picks, arch=3510)


def test_gather_mask(check):
    check("pattern", (slice(32), data("u4")[np.r_[2:64:4, 130:192:4]]), ([-1], np.array(32, "u4")))
    bits = np.unpackbits(data("u1")[-64:], bitorder="little").reshape(2, 256)[:, :70]
    lanes = np.arange(70)
    kept = data("u2")[np.add.outer([0, 64], lanes // 16 * 32 + lanes % 16)[bits == 1]]
    check("own pattern", (slice(kept.size), kept), ([-1], np.array(kept.size, "u4")), b=DATA[-64:])


@pytest.mark.parametrize(("name", "dtype"), [("sort32 float", "f4"), ("sort32 half", "f2")])
def test_sort32_is_stable_with_nan_first(check, name, dtype):
    values, indices = scores(96, dtype), data("u4")
    order = np.concatenate([first + descending(values[first : first + 32]) for first in (0, 32, 64)])
    check(name, (slice(192), records(values[order], indices[order])), a=values, b=indices)


def test_sort_and_extract(check):
    values, indices = scores(160, "f2"), data("u4")
    order = descending(values)
    check("sort", (slice(160), values[order]), (slice(1024, 1184), indices[order]), a=values, b=indices)


def test_merge(check):
    values = np.concatenate([row[descending(row)] for row in scores(72, "f4").reshape(8, 9)])
    given = records(values, np.arange(72))
    order = np.concatenate([descending(values[:36]), 36 + descending(values[36:])])
    check("merge", (slice(144), given[order]), a=given)
    order = descending(values[:27])
    order = order[: np.flatnonzero(order % 9 == 8)[0] + 1]
    taken = np.bincount(order // 9, minlength=4).astype("u4")
    assert order.size < 27
    check("merge until exhausted", (slice(2 * order.size), given[order]), (slice(1024, 1028), taken), a=given)


def test_topk(check):
    values = scores(192, "f2").reshape(3, 64)
    order = np.array([descending(-row)[:5] for row in values])
    top = np.take_along_axis(values, order, 1)
    order[1] = 64
    places = [np.add.outer(np.arange(3) * pitch, np.arange(5)).ravel() for pitch in (16, 8)]
    check("topk", (places[0], top), (1024 + places[1], order.astype("i4")), a=values, b=b"\0\1\0")
    values, indices = scores(96, "f4"), data("u4")
    order = np.concatenate([first + descending(values[first : first + 32])[:5] for first in (0, 32, 64)])
    check("topk small", (slice(15), values[order]), (slice(1024, 1039), indices[order]), a=values, b=indices)


def test_transpose(check):
    check("transpose", (slice(256), np.frombuffer(BEFORE, "u2", 256).reshape(16, 16).T))
    check("to nhwc", (slice(48), data("u4")[:48].reshape(2, 3, 8).swapaxes(1, 2)))
    check("to nchw", (slice(48), data("u4")[:48].reshape(2, 8, 3).swapaxes(1, 2)))


def test_trans_data_to_5hd(check):
    for name in ("blocks 16", "blocks by address", "blocks by table", "blocks by pointer"):
        check(name, (slice(512), data("u2")[:512].reshape(16, 32).T))
    # A single repeat starts one stride in.
    check("blocks 32", (slice(128, 256), data("u4")[:256].reshape(16, 16)[:, 8:].T))
    high_halves = np.add.outer(np.arange(16) * 32, np.arange(16, 32)).ravel()
    check("blocks 8", (high_halves, data("u1")[:1024].reshape(16, 64)[:, :16].T))


@pytest.mark.parametrize(
    ("name", "given", "fault"),
    [
        ("gather", {"b": np.array([0, BYTES - 8], "u4")}, "[bounds] Gather: offset 1 comes to 8192 bytes"),
        ("gather", {"b": np.array([2], "u4")}, "[alignment] Gather: offset 0 comes to 10 bytes"),
        ("gather bytes", {}, "[unsupported] Gather: does not take uint8_t"),
        ("gather in place", {}, "[usage] Gather: dst overlaps"),
        ("gather too early", {}, "[hazard] Gather"),
        ("gather unwritten offsets", {}, "[unwritten] Gather: an offset"),
        ("gather around unwritten", {"b": np.array([4, 36], "u4")}, "[unwritten]"),
        ("gatherb", {"b": np.array([16], "u4")}, "[alignment] Gatherb"),
        ("scatter", {}, "[unsupported] Scatter: does not exist on Ascend910B"),
        ("scatter", {"arch": 3510}, "[usage] Scatter: two lanes have the offset 0"),
        ("unwritten pattern", {}, "[unwritten]"),
        ("sort32 unwritten scores", {}, "[unwritten]"),
        ("sort32 too long", {}, "[usage] Sort32: repeatTime is 256"),
        ("sort small tmp", {}, "[bounds] Sort: tmp holds 192 bytes, and this call needs 1280"),
        ("merge in place", {}, "[usage] MrgSort: dst overlaps src1"),
        ("merge one list", {}, "[usage] MrgSort: validBit is 1"),
        ("merge three repeatedly", {}, "[usage] MrgSort: repeats only four"),
        ("topk small tmp", {}, "[bounds] TopK: tmpLocal holds 1248 bytes, and this call needs 1280"),
        ("topk other k", {}, "[usage] TopK: the tiling was not made for k = 9"),
        ("transpose float", {}, "[unsupported] Transpose: does not take float"),
        ("off the grid", {}, "[alignment] Transpose"),
    ],
)
def test_faults(launch, name, given, fault):
    done = launch(name, **given)
    assert done.returncode == 1
    assert re.search(rf"reorder\.asc:\d+: vector core 0: {re.escape(fault)}", done.stderr.decode())
