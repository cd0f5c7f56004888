"""Cases that grow with the kernel's loops. A function that deals out tiles stands for the counted kernel."""

import math
import os

import pytest
from checks.bench import failures, run, statuses
from hypothesis import given, settings, strategies as st

from opreg.checks import probing
from opreg.checks.growth import Growth, places_of
from opreg.runtime.errors import LaunchError

COPY = "formula: y = x\ndtypes: [float32]\n"
ROWS = "inputs: {x: {shape: [..., cols]}}\n" + COPY


def in_turn(length, tile, cores):
    tiles = math.ceil(length / tile)
    return [len(range(core, tiles, cores)) for core in range(cores)], min(length, tile)


def in_shares(length, tile, cores):
    share = math.ceil(length / cores)
    shares = [max(0, min(share, length - core * share)) for core in range(cores)]
    return [math.ceil(each / tile) for each in shares], min(share, tile)


class Line:
    def __init__(self, loops, step=1):
        self.loops, self.step = loops, step

    def nearest(self, extent):
        return math.ceil(extent / self.step) * self.step

    def elements(self, extent):
        return extent

    def affordable(self, extent):
        return extent <= 2**26

    def watch(self, extent):
        return places_of(self.loops(extent))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([in_turn, in_shares]), st.integers(8, 30_000), st.sampled_from([1, 8, 40, 48]))
def test_every_core_runs_one_two_and_three_tiles_with_a_tail(deal, tile, cores):
    growth = Growth(Line(lambda n: {"load": deal(n, tile, cores), "weights": ([1], 64)}), 20)
    growth.run(99)
    assert {tile * cores, tile * cores + 1} <= set(growth.extents)
    for count in (2, 3):
        assert any(deal(n, tile, cores)[0] == [count] * cores and n % tile for n in growth.extents)
    assert max(growth.extents) < 3 * tile * cores


def test_an_inner_loop_does_not_hide_the_loop_around_it():
    growth = Growth(Line(lambda n: {"row": in_turn(n, 1, 40), "tile": in_turn(n, 500, 40)}), 20)
    growth.run(3)
    assert {41, 20_001} <= set(growth.extents)


def test_only_legal_extents_are_run():
    def loops(n):
        assert n % 96 == 0
        return {"load": in_turn(n, 960, 40)}

    growth = Growth(Line(loops, 96), 20)
    growth.run(192)
    assert {38_400, 38_496} <= set(growth.extents)


def tiled(tile, rounds=math.inf):
    """A kernel on 40 cores that stops after some rounds, and its counts."""

    def kernel(x, out):
        done = min(x.size, 40 * tile * rounds)
        out["y"].reshape(-1)[:done] = x.reshape(-1)[:done]

    def loops(call):
        return {"load": in_turn(min(call.binding.values["numel(x)"], 40 * tile * rounds), tile, 40)}

    return {"kernel": kernel, "loops": loops, "facts": {}}


def warnings(rows):
    return "\n".join(text for row in rows for text in row.get("warnings", ()))


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_kernel_that_stops_early_fails_in_a_case_that_can_be_repeated(rounds):
    found = failures(run(COPY, **tiled(4096, rounds)))
    name = next(iter(found))
    assert "never written" in found[name]
    assert failures(run(COPY, case=name, **tiled(4096, rounds))) == {name: found[name]}


def test_a_right_kernel_passes_without_a_warning():
    rows = run(COPY, **tiled(1000))
    assert (statuses(rows), warnings(rows)) == ({"passed"}, "")
    assert {"n:1001", "n:40001"} <= {row["case"] for row in rows}


def test_growth_says_where_it_stops(monkeypatch):
    monkeypatch.setattr(probing, "MAX_ELEMENTS", 2**15)
    rows = run(COPY, **tiled(1000))
    assert statuses(rows) == {"passed"}
    assert "stop growing at n:16384, before every core has run 3 tiles along n" in warnings(rows)


@pytest.mark.parametrize(("text", "facts"), [(COPY, {"tile_length": 64}), (COPY + "cases: [{n: 5}]", {})])
def test_nothing_is_probed_for_a_stated_tile_or_a_plain_list(text, facts):
    assert statuses(run(text, lambda x: x, loops=lambda call: os._exit(1), facts=facts)) == {"passed"}


def test_a_crash_while_growing_fails_its_case():
    keys = tiled(4096) | {"kernel": lambda x: os._exit(3) if x.size == 2**16 else x}
    assert list(failures(run(COPY, **keys))) == ["n:65536"]


def whole_rows(x):
    if x.shape[-1] > 5000:
        raise LaunchError("kernel.asc:9: UB is full")
    return x


def whole_row_loops(call):
    rows, cols = call.binding.shapes["x"]
    return {"load": (in_turn(rows, 1, 40)[0], cols)} if cols <= 5000 else {}


def test_a_row_that_outgrows_its_buffer_is_a_warning_until_require_states_the_limit():
    rows = run(ROWS, whole_rows, loops=whole_row_loops, facts={})
    assert statuses(rows) == {"passed"}
    assert "does not tile cols, and faults on case=rows:3,cols:8192\n  kernel.asc:9" in warnings(rows)
    rows = run(ROWS + "require: [cols <= 5000]", whole_rows, loops=whole_row_loops, facts={})
    assert (statuses(rows), warnings(rows)) == ({"passed"}, "")
    assert {"rows:3,cols:5000", "rows:120,cols:33"} <= {row["case"] for row in rows}
