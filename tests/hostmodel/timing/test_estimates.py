"""Estimates and dry runs of a program, through OPREG_ESTIMATE and OPREG_DRY_RUN."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest

from opreg.hardware import SOCS
from opreg.hardware.costs import Costs, costs_text
from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver

SOURCE = Path(__file__).with_name("timed.asc")
MIB = 2**20
MEGAHERTZ = 1800


def line_of(comment):
    [number] = [
        n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith(f"// {comment}")
    ]
    return f"timed.asc:{number}"


class Program:
    def __init__(self, path):
        self.path, self.file = path, path.with_name("estimate.json")

    def run(self, *words, dry=False, **variables):
        given = {"OPREG_ESTIMATE": str(self.file), "OPREG_DRY_RUN": str(int(dry)), **variables}
        argv = [self.path, *map(str, words)]
        return subprocess.run(argv, env=os.environ | given, capture_output=True, text=True, check=False)

    def estimate(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(self.file.read_text())

    def load(self, length=512, *, blocks=1, apart=0, to_nz=0):
        return self.estimate("load", blocks, 2 * MIB, length, 512, apart, to_nz, dry=True)

    def stream(self, tiles, length=8192, *, blocks=40, buffers=2, passes=1, hint=0, **options):
        size = blocks * tiles * length * 4
        return self.estimate(
            "stream", blocks, size, tiles, length, buffers, passes, hint, **{"dry": True} | options
        )


def build(source, arch, folder):
    path = folder / source.stem
    words = [f"--npu-arch=dav-{arch}", "-O0", str(source), "-o", str(path)]
    assert run_driver(words, Settings(Path.cwd(), os.environ)) == 0
    return Program(path)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(SOURCE, 2201, tmp_path_factory.mktemp("timed"))


def running(estimate):
    return estimate["microseconds"] - estimate["launch_microseconds"]


def largest_loss(estimate):
    loss = estimate["losses"][0]
    return loss["cause"], Path(loss["line"]).name


# The table of the sample bank_conflict_ub in asc-devkit: ticks of a 50 MHz counter for 1,000 Adds, at 1,850 MHz.
@pytest.mark.parametrize(
    ("layout", "ticks"),
    [
        ((0, 0x10100, 0x20000, 1, 8), 2390),
        ((0, 0x4000, 0x10000, 1, 8), 4167),
        ((0, 0x10000, 0x14100, 1, 8), 4167),
        ((0, 0x10100, 0x4000, 1, 8), 2389),
        ((0, 0x10100, 0x4020, 1, 8), 3751),
        ((0, 0x10100, 0x10100, 1, 8), 2390),
        ((0, 0x10100, 0x10100, 0, 1), 3584),
        ((0, 0x10100, 0x10100, 0, 8), 2389),
    ],
)
def test_bank_conflicts_cost_what_a_device_showed(program, layout, ticks):
    estimate = program.estimate("banks", 40, 64, *layout, dry=True)
    assert estimate["pipes"]["V"] * MEGAHERTZ == pytest.approx(ticks * 1850 / 50, rel=0.12)
    assert estimate["bound"] == "V"
    if ticks > 3000:
        assert largest_loss(estimate) == ("bank_conflicts", line_of("conflicts"))
    else:
        assert estimate["losses"] == []


def test_a_second_buffer_hides_the_copies(program):
    single, double = (program.stream(20, buffers=buffers, passes=8) for buffers in (1, 2))
    assert running(double) < 0.8 * running(single)
    assert running(double) == pytest.approx(double["pipes"]["V"], rel=0.1)
    assert largest_loss(single) == ("no_overlap", line_of("computes"))


def test_cores_share_hbm_and_a_warm_l2_spares_it(program):
    estimate = program.stream(40)
    read = 40 * 40 * 8192 * 4 / Costs().hbm_rate / 1e3
    assert (estimate["bound"], estimate["limit"]) == ("MTE2", "HBM")
    assert read < running(estimate) < 1.1 * read
    assert estimate["floor_microseconds"] == pytest.approx(2 * read, rel=1e-3)
    assert estimate["warm_microseconds"] < 0.8 * estimate["microseconds"]


def test_a_hint_keeps_the_results_in_l2(program):
    plain, hinted = (program.stream(110, hint=hint) for hint in (0, 1))
    assert hinted["microseconds"] < 0.8 * plain["microseconds"]
    assert largest_loss(plain) == ("write_backs", line_of("loads"))


def test_copies_shorter_than_a_line_bring_all_their_bytes_from_hbm_when_l2_is_sampled(program):
    estimate = program.stream(8000, 64, blocks=40)
    assert estimate["hbm_microseconds"] == pytest.approx(estimate["floor_microseconds"] / 2, rel=0.1)


def test_a_miss_brings_whole_sectors(program):
    for length, brought in ((128, 256), (256, 256), (288, 512)):
        wanted = 1024 * brought / Costs().hbm_rate / 1e3
        assert program.load(length)["hbm_microseconds"] == pytest.approx(wanted, rel=1e-3)


def test_a_line_that_another_core_has_asked_for_is_no_hit_until_it_has_come(program):
    same, own = (program.load(blocks=2, apart=apart) for apart in (0, MIB))
    assert same["hbm_microseconds"] == pytest.approx(own["hbm_microseconds"] / 2, rel=1e-3)
    assert running(same) == pytest.approx(running(own), rel=0.01)


def test_the_change_to_nz_slows_a_load_from_hbm(program):
    plain, changed = (program.load(to_nz=to_nz) for to_nz in (0, 1))
    wanted = 1024 * (512 / Costs().miss_rate - Costs().miss_request) / MEGAHERTZ
    assert running(changed) - running(plain) == pytest.approx(wanted, rel=0.02)


def test_misses_queue_when_hbm_is_busy(program):
    def slowing(blocks):
        usual = program.stream(100, 2048, blocks=blocks, buffers=1)
        return running(usual) / running(
            program.stream(100, 2048, blocks=blocks, buffers=1, OPREG_COSTS="queueing=0")
        )

    assert slowing(1) < 1.02 < 1.15 < slowing(40)


def test_a_launch_starts_vector_cores_only_if_they_have_instructions(program):
    idle, used = program.load(blocks=2), program.estimate("product", 2, MIB, 128, 2, dry=True)
    for estimate, cores in ((idle, 2), (used, 6)):
        assert estimate["launch_microseconds"] == pytest.approx(
            Costs().launch + cores * Costs().launch_per_core
        )


def test_a_vector_function_waits_for_its_longest_chain_and_for_banks(tmp_path):
    functions = build(SOURCE.with_name("functions.asc"), 3510, tmp_path)
    one, many, clashing, clear = (functions.estimate(*words) for words in ((1, 0), (25, 0), (0, 16), (0, 17)))
    cycles = [each["pipes"]["V"] * MEGAHERTZ for each in (one, many, clashing, clear)]
    assert cycles == pytest.approx([1000 * (1 + Costs().register_latency), 500, 8000, 2000], abs=100)
    assert "bank_conflicts" in [loss["cause"] for loss in clashing["losses"]]
    assert "bank_conflicts" not in [loss["cause"] for loss in clear["losses"]]
    assert (clear["class"], clear["error"] is None) == ("short", False)


def test_idle_cores_and_further_blocks(program):
    one = program.stream(20, blocks=1, passes=8)
    assert largest_loss(one) == ("idle_cores", line_of("launches"))
    full, over = (program.stream(20, blocks=blocks, passes=8) for blocks in (40, 41))
    assert running(over) == pytest.approx(running(full) + running(one), rel=0.05)


def test_a_core_waits_for_another_at_a_barrier(program):
    apart, relayed = (program.estimate("relay", 2, 64, barrier) for barrier in (0, 1))
    assert running(relayed) == pytest.approx(2 * running(apart), rel=0.02)


def test_a_matmul_overlaps_by_its_buffers_and_one_cube_serves_both_vector_cores(program):
    shallow, deep = (program.estimate("product", 1, 4 * MIB, 1024, depth, dry=True) for depth in (1, 2))
    assert running(deep) < 0.85 * running(shallow)
    products = 2 * (1024 // 16) ** 3 / MEGAHERTZ
    assert products < deep["pipes"]["M"] < 1.15 * products
    assert deep["cube_microseconds"] == pytest.approx(products / 20, rel=1e-3)
    assert deep["class"] == "cube"


@pytest.mark.parametrize("words", [("stream", 7, MIB, 9, 1000, 2, 2, 0), ("product", 2, MIB, 272, 2)])
def test_a_dry_run_gives_the_estimate_of_a_real_one(program, words):
    real, dry = program.estimate(*words), program.estimate(*words, dry=True)
    assert (real.pop("dry_run"), dry.pop("dry_run")) == (False, True)
    assert real == dry


def test_a_dry_run_takes_buffers_that_no_host_holds(program):
    estimate = program.estimate("stream", 40, 2**36, 4, 8192, 2, 1, 0, dry=True)
    assert estimate["microseconds"] == program.stream(4)["microseconds"]


def test_a_dry_run_finds_an_overrun_and_a_hazard(program):
    overrun = program.run("stream", 40, 8 * MIB, 7, 8192, 2, 1, 0, dry=True)
    assert overrun.returncode == 1
    assert "[bounds]" in overrun.stderr
    assert json.loads(program.file.read_text())["failure"] == "no kernel ran to its end"
    assert "[hazard] Adds" in program.run("data", 1, 64, 1, 1, dry=True).stderr


def test_a_dry_run_follows_what_the_host_gave_and_says_where_it_lacks_a_value(program):
    given = program.estimate("data", 1, 64, 0, 0, dry=True)
    assert given["doubts"] == []
    assert given["microseconds"] == program.estimate("data", 1, 64, 0, 0)["microseconds"]
    done = program.run("data", 1, 64, 1, 0, dry=True)
    assert line_of("steers") in done.stderr
    [doubt] = json.loads(program.file.read_text())["doubts"]
    assert (doubt["cause"], Path(doubt["line"]).name) == ("reads_integer", line_of("steers"))


def test_the_trace_has_a_track_for_each_core_and_pipe_and_stays_small(program):
    estimate = program.stream(20_000, 64, blocks=3)
    events = estimate["traceEvents"]
    assert len(events) < 5000
    assert [e["args"]["name"] for e in events if e["name"] == "process_name"] == [
        f"vector core {core}" for core in range(3)
    ]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert sorted(names.values()) == sorted(["V", "MTE2", "MTE3"] * 3)
    slices = [each for each in events if each["ph"] == "X"]
    for track in names:
        own = [each for each in slices if (each["pid"], each["tid"]) == track]
        # Perfetto rounds each figure to nanoseconds, and drops a slice that then overlaps the one before.
        spans = [(round(each["ts"] * 1e3), round(each["dur"] * 1e3)) for each in own]
        assert all(start + length <= later for (start, length), (later, _) in itertools.pairwise(spans))
    assert max(e["ts"] + e["dur"] for e in slices) == pytest.approx(estimate["microseconds"], abs=0.01)


def test_a_cost_can_be_given(program):
    slow = program.stream(40, OPREG_COSTS=f"hbm_rate={Costs().hbm_rate / 2}")
    assert running(slow) == pytest.approx(2 * running(program.stream(40)), rel=0.05)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"OPREG_COSTS": "speed=1"}, 'OPREG_COSTS: there is no cost "speed"'),
        ({"OPREG_COSTS": "hbm_rate=0"}, '"hbm_rate=0" must give a number from 1 to'),
        ({"OPREG_COSTS": "issue"}, '"issue" must give a number from 0 to'),
        ({"OPREG_COSTS": "issue=nan"}, '"issue=nan" must give a number'),
        ({"OPREG_ESTIMATE": "/"}, "OPREG_ESTIMATE: cannot write /"),
        ({"OPREG_DRY_RUN": "yes"}, "OPREG_DRY_RUN must be 1 or 0"),
    ],
)
def test_a_bad_variable_stops_the_program(program, variables, words):
    done = program.run("relay", 1, 64, 0, **variables)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_missing_temporary_folder_is_named(program, tmp_path):
    assert "set TMPDIR" in program.estimate("relay", 1, 64, 0, TMPDIR=str(tmp_path / "none"))["failure"]
    done = program.run("stream", 1, 2**36, 2**20, 8192, 2, 1, 0, dry=True, TMPDIR=str(tmp_path / "none"))
    assert "ends the dry run" in done.stderr
    assert json.loads(program.file.read_text())["cut_short"]


def test_every_modelled_soc_gives_every_cost_that_the_model_has():
    header = (Path(__file__).parents[3] / "opreg/hostmodel/src/timing/costs.h").read_text()
    wanted = {each.partition(")")[0] for each in header.partition("// clang-format on")[0].split(" X(")[1:]}
    for soc in SOCS.values():
        if soc.architecture.host_model:
            assert {pair.partition("=")[0] for pair in costs_text(soc).split(",")} == wanted
