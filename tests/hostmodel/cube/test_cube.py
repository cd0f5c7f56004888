"""The cube's basic calls and the Matmul interface. Each broken kernel differs from its twin by one flag."""

import functools
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def run(make_project):
    project = make_project()

    @functools.cache
    def build(name, arch):
        program = project.root / f"{name}{arch}"
        project.opreg(
            "compile", str(HERE / f"{name}.asc"), "-o", str(program), f"--npu-arch=dav-{arch}", "-O0"
        )
        return program

    def run(name, *words, arch=2201):
        done = subprocess.run(
            [build(name, arch), *words], capture_output=True, text=True, check=False, timeout=120
        )
        return done.returncode, done.stdout

    return run


def lines_of(name, text):
    lines = (HERE / f"{name}.asc").read_text().splitlines()
    return [f"{name}.asc:{number}:" for number, line in enumerate(lines, 1) if text in line]


@pytest.mark.parametrize("arch", [2201, 3510])
@pytest.mark.parametrize("scenario", ["half", "bfloat16", "float", "int8", "dequantised"])
@pytest.mark.parametrize("twist", ["", "bias", "relu", "unit-flag"])
def test_products_with_a_tail_on_every_axis(run, scenario, twist, arch):
    assert run("basic", scenario, twist, arch=arch) == (0, "0 wrong\n")


@pytest.mark.parametrize("scenario", ["row", "convolution"])
def test_a_plain_row_and_image_patches(run, scenario):
    assert run("basic", scenario) == (0, "0 wrong\n")


@pytest.mark.parametrize(
    ("twist", "expected"),
    [
        ("no-mte1-m", "HardEvent::MTE1_M"),
        ("no-m-fix", "HardEvent::M_FIX"),
        ("no-barrier", "PipeBarrier<PIPE_M>"),
        ("lone-unit-flag", "[deadlock] Fixpipe: waits for the unit flag"),
        ("short-copy", "[unwritten] Fixpipe: fills bytes 3248 to"),
        ("wrong-quant", "F322F16 does"),
    ],
)
def test_slips_in_the_basic_calls_are_faults(run, twist, expected):
    status, output = run("basic", "half", twist)
    assert status == 2
    assert expected in output


@pytest.mark.parametrize("scenario", ["client", "direct", "blocks", "packed"])
def test_the_mended_twins_pass(run, scenario):
    assert run("interface", scenario) == (0, "0 wrong\n")


@pytest.mark.parametrize("scenario", ["client", "direct"])
@pytest.mark.parametrize(
    ("slip", "expected", "line"),
    [
        ("early-shape", "SetOrgShape: comes before REGIST_MATMUL_OBJ or Init", "too early"),
        (
            "no-transpose",
            "the transpose flag is false, but the MatmulType of B has isTrans = true",
            "SetTensorB",
        ),
        (
            "stray-transpose",
            "the transpose flag is true, but the MatmulType of A has isTrans = false",
            "SetTensorA",
        ),
        ("above-bound", "M is 65, above the static bound singleCoreM = 64", "SetSingleShape"),
        ("long-tail", "K is 49, above the static bound singleCoreK = 48", "SetTail"),
        ("no-init", "this Matmul was never initialised", "SetSingleShape"),
        ("stray-bias", "the device would ignore this call", "SetBias"),
        ("no-wait", "of a global buffer of 14400 bytes", "DataCopy"),
    ],
)
def test_each_trap_is_caught_at_its_line(run, scenario, slip, expected, line):
    status, output = run("interface", scenario, slip)
    assert status == 2
    assert expected in output
    assert any(place in output for place in lines_of("interface", line))


def test_one_asynchronous_iterate_serves_every_block(run):
    assert run("interface", "blocks", "ahead") == (0, "0 wrong\n")


def test_a_null_tiling_needs_a_folded_one(run):
    assert "the tiling is null, but M was not folded" in run("interface", "blocks", "null-tiling")[1]


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [
        ("normal", "IterateBatch: A has 3 batches and B has 2"),
        ("heads", "IterateBatch: A has 6 batches of G = 3, and B has 3 of G = 1"),
        ("int4", "must have an even length"),
        ("int4-transposed", "must have an even length"),
        ("in-turn", "IterateAll: another Matmul still holds L1 and L0C; call its End"),
    ],
)
def test_batches_int4_and_two_objects(run, scenario, fault):
    assert run("more", scenario) == (0, "0 wrong\n")
    status, output = run("more", scenario, "slip")
    assert status == 2
    assert fault in output
