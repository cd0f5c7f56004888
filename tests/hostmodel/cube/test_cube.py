"""The cube's basic calls and the Matmul interface. Each broken kernel differs from its twin by one flag."""

import functools
import json
import os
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

    def run(name, *words, arch=2201, **variables):
        argv, environment = [build(name, arch), *words], os.environ | variables
        done = subprocess.run(argv, env=environment, capture_output=True, text=True, check=False, timeout=120)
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


def test_a_transposed_half_that_is_not_declared_so_may_be_waived(run):
    assert "the MatmulType of B has isTrans = false" in run("more", "undeclared")[1]
    assert run("more", "undeclared", OPREG_WAIVE="usage") == (0, "0 wrong\n")
    assert run("interface", "direct", "stray-transpose", OPREG_WAIVE="usage")[0] == 2


EXTRAS = [
    (2201, "sparse", "is 3; each must be 0, 1 or 2"),
    (2201, "sparse-fractal", "[unwritten] Fixpipe"),
    (2201, "triangle", "[bounds] DataCopy"),
    (2201, "own-sums", "HardEvent::M_FIX"),
    (2201, "reduced", "waits for a result that no IterateNBatch has left"),
    (2201, "shared", "Matmul objects and of TSCM buffers that UB fills is 11"),
    (2201, "buffered", "give the host's tiling ScheduleType::N_BUFFER_33"),
    (2201, "ahead", "call SetWorkspace first"),
    (2201, "wrapped", "a boundaryValue that is not 0 is 512"),
    (3510, "mx", "call SetTensorScaleB first"),
    (3510, "mx-transposed", "call SetTensorScaleB first"),
    (3510, "halves", "[unwritten] DataCopy"),
    (3510, "relay", "has written to this core's UB, which DataCopy at"),
    (3510, "split", "[unwritten] DataCopy"),
    (3510, "from-ub", "[unwritten] Fixpipe"),
    (3510, "narrow", "[unwritten] Fixpipe: fills bytes 116 to 120"),
    (3510, "narrow-patches", "[unwritten] Fixpipe: fills bytes 116 to 120"),
]


@pytest.mark.parametrize(("arch", "scenario", "fault"), EXTRAS)
def test_sparse_and_mx_products_policies_and_the_routes_between_cores(run, arch, scenario, fault):
    assert run("extras", scenario, arch=arch) == (0, "0 wrong\n")
    status, output = run("extras", scenario, "slip", arch=arch)
    assert status == 2
    assert fault in output


@pytest.mark.parametrize(("arch", "scenario"), [each[:2] for each in EXTRAS])
def test_their_dry_runs_give_the_estimates_of_real_ones(run, tmp_path, arch, scenario):
    estimates = []
    for dry in (False, True):
        file = tmp_path / f"{dry}.json"
        status, output = run(
            "extras", scenario, arch=arch, OPREG_ESTIMATE=str(file), OPREG_DRY_RUN=str(int(dry))
        )
        assert status != 2, output
        estimates.append(json.loads(file.read_text()))
        assert estimates[-1].pop("dry_run") is dry
    assert estimates[0]["microseconds"] > estimates[0]["launch_microseconds"]
    assert estimates[0] == estimates[1]


def test_every_code_of_hifloat8_and_the_4_bit_floats_and_ties_that_round_away(run):
    assert run("extras", "codes", arch=3510) == (0, "0 wrong\n" * 5)


def test_the_temporary_sizes_are_the_largest_of_the_tilings_given(run):
    sums, blocks = 48 * 32 * 4, 12 * 32 * 64 * 2
    assert run("extras", "sizes") == (0, f"{2 * sums} {blocks} {sums}\n")


def test_a_dump_names_types_and_buffers_as_a_device_does(run):
    assert run("extras", "dumps")[1].splitlines() == [
        "DumpTensor: desc=1, data_type=float16, position=L1, dump_size=2",
        "[-4, -1]",
        "DumpTensor: desc=2, data_type=float32, position=BIAS, dump_size=2",
        "[-4, -1]",
        "DumpTensor: desc=3, data_type=uint64, position=FIXBUF, dump_size=1",
        "[unwritten]",
    ]
