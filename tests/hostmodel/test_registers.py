"""The Ascend 950's register API and its other vector interfaces, through the kernels of registers.asc."""

import ctypes
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

from opreg.hardware import find_soc
from opreg.hardware.costs import costs_text
from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver

SOURCE = Path(__file__).parent / "kernels/registers.asc"
ROW = 256
BITS = np.random.default_rng(0).integers(0, 256, 8 * ROW, np.uint8)
FLOATS = np.random.default_rng(1).normal(0, 9, 8 * 64).astype("f4")
SOME = np.arange(64) < 40


@pytest.fixture
def library(kernels):
    return kernels(SOURCE.name, "--npu-arch=dav-3510")


def check(library, name, x, **rows):
    """Each value is the start of the next rows of y, whose other bytes stay zero."""
    left = library.run(name, x, np.zeros(64 * ROW, np.uint8))
    for label, values in rows.items():
        expected = np.frombuffer(values.tobytes() + bytes(-values.nbytes % ROW), np.uint8)
        found, left = np.split(left, [expected.size])
        np.testing.assert_array_equal(found.view(values.dtype), expected.view(values.dtype), label)
    assert not left.any()
    assert library.warnings() == []


def woven(*arrays):
    return np.stack(arrays, -1).ravel()


def tree_sum(values):
    return values if values.size == 1 else tree_sum(values[::2] + values[1::2])


def test_floats(library):
    a, b = FLOATS[:64], FLOATS[64:128]
    less = (a < b) & SOME
    check(
        library,
        "floats",
        FLOATS,
        add=(a + b)[:40],
        sub=a - b,
        merging_max=np.where(SOME, np.maximum(a, b), a - b),
        mul=a * b,
        fused=(a.astype("f8") * b + a * b).astype("f4"),
        div=a / b,
        abs_sub=abs(a - b),
        sqrt=np.sqrt(abs(a - b)),
        prelu=np.where(a > 0, a, a * b),
        muls=a * 3,
        neg=-a,
        floor=np.floor(a),
        select=np.where(less, a, b),
        duplicate=a[:1].repeat(40),
        arange=np.arange(68, 4, -1, "f4"),
        sum=tree_sum(a * SOME),
        max_and_index=np.array([a[:40].max().view("u4"), a[:40].argmax()], "u4"),
        block_minima=a.reshape(8, 8).min(1),
        pair_sums=a[::2] + a[1::2],
        squeeze=a[less],
        flushed_subnormal=np.zeros(64, "f4"),
        kept_subnormal=np.full(64, 2.0**-130, "f4"),
    )


def test_integers(library):
    a, b = BITS.view("i4")[:128].reshape(2, 64)
    u, v = a.view("u4"), b.view("u4")
    shorts = a.view("i2")
    check(
        library,
        "integers",
        BITS,
        mul=a * b,
        xor=a ^ b,
        shift=a >> 7,
        high_words=(a.astype("i8") * b >> 32).astype("i4"),
        with_carry=u + u + (u + v < u),
        widened_sum=shorts.sum(dtype="i4", keepdims=True),
        unsqueeze=(np.arange(64, dtype="i4") + 2) // 3,
        gather=a[v % 64],
        interleave=woven(a, b)[64:],
        deinterleave=np.r_[a, b][1::2],
        pack=np.r_[np.zeros(64, "u2"), u.astype("u2")],
        unpack=shorts[64:].astype("i4"),
        histogram=(1 + np.bincount(BITS[:ROW], minlength=256).cumsum()[128:]).astype("u2"),
        two_registers=BITS.view("i8")[:64] + 2**31,
    )


def test_masks(library):
    def packed(bits):
        return np.packbits(bits, bitorder="little")

    def first(count, size):
        return packed((np.arange(ROW) % size == 0) & (np.arange(ROW) < count * size))

    bits = np.unpackbits(BITS, bitorder="little")
    given, other = bits[:ROW], bits[8 * ROW :][:128].repeat(2)
    check(
        library,
        "masks",
        BITS,
        whole=first(64, 4),
        tail=first(6, 4),
        past_the_end=first(0, 4),
        quarter=first(32, 2),
        both=packed(given & other),
        masked_not=packed((1 - given) & other),
        pack=packed(given[::2]),
        interleave=packed(np.c_[given[128:].reshape(-1, 2), np.ones((64, 2), "u1")].ravel()),
    )


def test_casts(library):
    floats = FLOATS[:64] * 2500
    assert 32768 < abs(floats).max() < 65504
    halves = np.where(SOME, floats, 0).astype("f2")
    check(
        library,
        "casts",
        np.r_[floats.view("u1"), BITS[ROW:]],
        to_odd_halves=woven(np.zeros(64, "f2"), halves),
        saturated=woven(np.ceil(floats).clip(-32768, 32767).astype("i2"), np.zeros(64, "i2")),
        from_odd_halves=halves.astype("f4"),
        from_fourth_bytes=BITS[ROW : 2 * ROW].view("i1")[3::4].astype("i4"),
    )


def test_loads_and_stores(library):
    x = BITS.view("u2")
    check(
        library,
        "transfers",
        BITS,
        broadcast=x[3:4].repeat(128),
        upsampled=x[:64].repeat(2),
        downsampled=x[:256:2],
        unpacked=x[:64].astype("u4"),
        elements_to_blocks=x[8:16].repeat(16),
        one_block=np.tile(x[32:48], 8),
        every_second_block=x[:256].reshape(16, 16)[::2],
        unaligned=x[5:133],
        swapped_pairs=woven(x[1:256:2], x[:256:2]),
        masked_after_an_update=x[16:56],
        packed=x[:40].astype("u1"),
        first_element=np.r_[np.zeros(3, "u2"), x[:1]],
        unaligned_store=np.r_[np.zeros(1, "u2"), x[:21]],
        gather=x[16:144][::-1][:40],
        scatter=np.r_[np.zeros(88, "u2"), x[:40][::-1]],
    )


@pytest.mark.parametrize(
    ("option", "line", "words"),
    [
        (1, "load", "[hazard] LoadAlign: reads UB address 256"),
        (2, "outside", "[usage] Duplicate: is called outside a vector function"),
        (3, "store", "[bounds] StoreAlign"),
        (4, "load", "[alignment] LoadAlign: starts at UB address 260"),
        (5, "copy", "[unwritten]"),
        (6, "copy", "[hazard] DataCopy"),
    ],
)
def test_faults(library, option, line, words):
    lines = SOURCE.read_text().splitlines()
    [number] = [n for n, text in enumerate(lines, 1) if text.endswith(f"  // {line}")]
    fault, _ = library.attempt("slips", FLOATS, np.zeros(8, "f4"), option)
    assert re.search(rf"registers\.asc:{number}: vector core 0: {re.escape(words)}", fault)


def test_a_load_may_pass_the_end_of_its_tensor_where_those_lanes_are_unused(library):
    np.testing.assert_array_equal(library.run("slips", FLOATS, np.zeros(8, "f4")), 2 * FLOATS[64:72])


def test_instructions_are_counted_and_timed_alike_in_a_dry_run(library):
    model = library.acl
    model.opregHostStartEstimate.restype = model.opregHostTakeEstimate.restype = ctypes.c_char_p
    x = np.arange(1000, dtype="f4")

    def measure(times, *, dry=False):
        assert model.opregHostStartEstimate(costs_text(find_soc("Ascend950PR_9599")).encode()) == b""
        model.opregHostDryRun(int(dry))
        try:
            y = library.run("increments", x, x, times)
        finally:
            model.opregHostDryRun(0)
            estimate = json.loads(model.opregHostTakeEstimate())
        assert dry or (y == x + times).all()
        return library.counts()["instructions"], estimate["pipes"]["V"] * 1800

    (few, short), (many, long) = measure(10), measure(30)
    # 16 registers of data, 20 more additions for each, and two additions in a cycle.
    assert many - few == 16 * 20
    assert long - short == pytest.approx(16 * 20 / 2, rel=0.01)
    assert measure(30, dry=True) == (many, long)


GRID = np.arange(1, 129, dtype="i4").reshape(8, 16)
COMPACT = np.array([GRID[row : row + 2, at : at + 3].ravel() for row in (0, 4) for at in (0, 4)])


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (0, np.pad(GRID[:2, :3], ((2, 1), (1, 4)), constant_values=-1)),
        (1, np.pad(GRID[:2, :6:2], ((1, 0), (1, 2)), "edge")),
        (2, np.array([GRID.T, GRID.T])),
        (3, np.pad(COMPACT, ((0, 0), (0, 2)), constant_values=-1)),
        (4, COMPACT),
    ],
    ids=["padded", "nearest", "transposed twice", "compact loops in", "compact loops out"],
)
def test_copies_in_several_dimensions(library, option, expected):
    y = library.run("copies", GRID, np.zeros(256, "i4"), option)
    np.testing.assert_array_equal(y, np.pad(expected.ravel(), (0, 256 - expected.size)))


def test_ctrl_rules_saturation_and_atomics_and_a_config_rules_subnormals(library, capfd):
    y = library.run("controls", np.full(16, 1e6, "f4"), np.repeat(np.array([0, 1], "f2"), [96, 16]))
    # The atomic mode's code is 2 for half, and 8 more for the maximum. The kernel adds it to y.
    rows = [np.inf, 65504, np.inf, 65504, 0, 2**-12, 1 + 110]
    np.testing.assert_array_equal(y, np.repeat(np.array(rows, "f2"), 16))
    assert "desc=7, data_type=float32, position=REG, dump_size=2\n[1e+06, 1e+06]" in capfd.readouterr().out


def test_a_mutex_orders_the_pipes_that_take_it(library):
    np.testing.assert_array_equal(library.run("locks", FLOATS, np.zeros(8, "f4")), FLOATS[:8])
    assert "[hazard] DataCopy" in library.attempt("locks", FLOATS, np.zeros(8, "f4"), 1)[0]


@pytest.mark.parametrize(
    ("arch", "text", "words"),
    [
        (2201, "__aicore__ void F() { __VEC_SCOPE__ {} }", "only an Ascend 950 has the register API"),
        (3510, "__simt_vf__ void F() {}", "the host model has no SIMT interfaces"),
        (3510, '#include "simt_api/asc_simt.h"', "the host model has no SIMT interfaces"),
        (3510, '#include "tensor_api/tensor.h"', "the host model does not have the tensor API"),
    ],
)
def test_what_is_lacking_is_named(tmp_path, capfd, arch, text, words):
    (tmp_path / "unit.asc").write_text(text)
    given = [f"--npu-arch=dav-{arch}", "-c", str(tmp_path / "unit.asc"), "-o", str(tmp_path / "unit.o")]
    assert run_driver(given, Settings(Path.cwd(), os.environ)) != 0
    assert words in capfd.readouterr().err
