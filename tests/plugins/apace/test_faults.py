"""Each is the stock Impl with one slip in it, as the operator's own."""

import pytest

A2A, GATHER, SCATTER = "all_to_all_matmul", "all_gather_matmul", "matmul_reduce_scatter"
SENT = "exchange.Send(tile, rows.a, rows.scales);\n            exchange.Meet();"
FREED = "if (index == 0 || tile.reusesSlot) {"

SLIPS = {
    "wrong dtype entry": (A2A, "Multiplier<AType, BType,", "Multiplier<AType, AType,", "are wrong"),
    "wrong split axis": (
        A2A,
        "Received(tile, source, source)",
        "Received(tile, source, impl.rank_)",
        "are wrong",
    ),
    "rows for the wrong rank": (
        SCATTER,
        "Local(owner * pipeline_.rows",
        "Local(rank_ * pipeline_.rows",
        "are wrong",
    ),
    "one rank skips a barrier": (
        GATHER,
        FREED,
        "if ((index == 0 && rank_ != 1) || tile.reusesSlot) {",
        ("waits for rank 1, which has finished the kernel and skipped a barrier", "another rank's put"),
    ),
    "all skip the barrier after the put": (
        A2A,
        SENT,
        "exchange.Send(tile, rows.a, rows.scales);",
        "another rank's put",
    ),
    "a slot is reused too early": (A2A, FREED, "if (index == 0) {", "another rank's put"),
    "partial sums are overwritten": (SCATTER, " || pipeline_.slots == 1", "", "another rank's put"),
    "the cube does not wait": (GATHER, "            Await(tile);\n", "", "[race]"),
    "the bias is added twice": (A2A, "ownFirst ? nullptr : tensors_.bias", "tensors_.bias", "are wrong"),
}
QUICK = ("the bias is added twice", "the cube does not wait")


@pytest.mark.parametrize(
    ("kind", "right", "wrong", "messages"),
    [
        pytest.param(*slip, id=name, marks=() if name in QUICK else pytest.mark.slow)
        for name, slip in SLIPS.items()
    ],
)
def test_a_slip_fails(project, plan, kind, right, wrong, messages):
    mode = "buffer_count: 1" if kind == SCATTER else "buffer_count: 2, local_matmul: 1"
    keys = "dtypes: {a: e4m3, b: e5m2}\nbias: true\n"
    keys += f"cases: [{{m: 24, k: 256, n: 32, head_m_size: 4, {mode}}}]\n"
    stock = next(text for path, text in plan(kind, keys).files.items() if path.endswith("stock/op_impl.h"))
    assert stock.count(right) == 1
    project.write("operators/op/mine.h", stock.replace(right, wrong))
    plan(kind, f"{keys}impl: mine.h")
    project.scons(fails=True)
    (row,) = project.results()
    assert (row["status"], row["evidence"]) == ("failed", "host-standin")
    assert any(
        each in row["message"] for each in (messages if isinstance(messages, tuple) else [messages])
    ), row["message"]
