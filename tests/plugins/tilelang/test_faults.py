"""Each fault has a broken kernel, which is caught at its line, and a mended twin, which is right."""

import numpy as np
import pytest

from opreg.errors import UserError

X = np.arange(32 * 64, dtype=np.float32).reshape(32, 64) / 1024
A, B = (np.random.default_rng(seed).integers(-3, 4, (32, 32)).astype(np.float16) for seed in (0, 1))
ROWS = {"x": 'T.Tensor((32, 64), "float")', "y": 'T.Tensor((32, 64), "float")'}
MATRICES = dict.fromkeys("ab", 'T.Tensor((32, 32), "float16")') | {"c": 'T.Tensor((32, 32), "float")'}

EXP = """
with T.Kernel(2, is_npu=True) as (cid, vid):  #launch
    u = T.alloc_ub((8, 64), "float")
    v = T.alloc_ub((8, 64), "float")  #alloc
    row = cid * 16 + vid * 8
    with T.Scope("V"):
        T.copy(x[row, 0], u)  #load
        T.set_flag("mte2", "v", 0)  #set
        T.wait_flag("mte2", "v", 0)  #wait
        T.tile.exp(v, u)  #exp
        T.barrier_all()
        T.copy(v, y[row, 0])  #store
"""

GEMM = """
with T.Kernel(1, is_npu=True) as (cid, vid):
    a_l1 = T.alloc_L1((32, 16), "float16")
    b_l1 = T.alloc_L1((16, 32), "float16")
    c_l0 = T.alloc_L0C((32, 32), "float")
    u = T.alloc_ub((16, 32), "float")
    with T.Scope("C"):
        for k in T.serial(2):
            T.copy(a[0, k * 16], a_l1)  #stage
            T.copy(b[k * 16, 0], b_l1)
            T.gemm_v0(a_l1, b_l1, c_l0, init=(k == 0))  #gemm
        T.copy(c_l0, c[0, 0])
        T.set_cross_flag("FIX", 0)  #set
    with T.Scope("V"):
        T.wait_cross_flag(0)  #wait
        T.copy(c[vid * 16, 0], u)  #load
        T.barrier_all()
        T.tile.add(u, u, 1.0)
        T.barrier_all()
        T.copy(u, c[vid * 16, 0])
"""

FLAGS = 'T.set_flag("mte2", "v", 0)  #set\n        T.wait_flag("mte2", "v", 0)  #wait'

# The kernel, what breaks it, the line that is blamed, and the message.
BROKEN = {
    "capacity": (
        EXP,
        "  #alloc",
        '; w = T.alloc_ub((753, 64), "float"); T.tile.clear(w)  #alloc',
        "alloc",
        "does not fit UB",
    ),
    "past a buffer": (EXP, "exp(v, u)", "exp(v[:12, :], u)", "exp", "buffer overflow in v"),
    "before a tensor": (EXP, "x[row, 0]", "x[row - 1, 0]", "load", "buffer overflow in x"),
    "unwritten": (EXP, "T.copy(x[row, 0], u)", "pass", "exp", "read of unwritten memory in u"),
    "half written": (EXP, "x[row, 0], u)", "x[row, 0], u[0:4, :])", "exp", "read of unwritten memory in u"),
    "unwritten output": (EXP, "x[row, 0]", "y[row, 0]", "load", "read of unwritten memory in y"),
    "zero blocks": (EXP, "T.Kernel(2,", "T.Kernel(32 // 64,", "launch", "zero-block launch"),
    "no flag": (EXP, FLAGS, "pass", "exp", "missing barrier: V reads u while MTE2"),
    "flag of other pipes": (EXP, FLAGS, FLAGS.replace('"v"', '"mte3"'), "exp", "missing barrier: V reads u"),
    "no barrier": (EXP, "T.barrier_all()", 'T.pipe_barrier("v")', "store", "missing barrier: MTE3 reads v"),
    "wait alone": (EXP, 'T.set_flag("mte2", "v", 0)', "pass", "wait", "unpaired flag: nothing has set"),
    "set alone": (
        EXP,
        'T.wait_flag("mte2", "v", 0)',
        "T.barrier_all()",
        "set",
        "unpaired flag: nothing waits",
    ),
    "same rows": (EXP, "y[row, 0]", "y[cid * 16, 0]", "store", "two cores write the same elements of y"),
    "same values": (EXP, " + vid * 8", "", "store", "two cores write the same elements of y, with the same"),
    "two blocks": (EXP, "y[row, 0]", "y[vid * 8, 0]", "store", "two cores write the same elements of y"),
    "column slice": (EXP, "exp(v, u)", "exp(v[:, :32], u[:, :32])", "exp", "a column slice of v"),
    "unaligned": (EXP, "exp(v, u)", "exp(v[0, 1:], u[0, :63])", "exp", "starts 4 bytes into v"),
    "no such primitive": (EXP, "T.tile.exp(", "T.tile.tanh(", "exp", "the interpreter has no T.tile.tanh"),
    "wrong arguments": (EXP, "exp(v, u)", "exp(v)", "exp", "TypeError"),
    "mixed types": (
        EXP,
        'v = T.alloc_ub((8, 64), "float")',
        'v = T.alloc_ub((8, 64), "float16")',
        "exp",
        "mixes",
    ),
    "accumulator": (GEMM, ", init=(k == 0)", "", "gemm", "the accumulator c_l0 is never initialised"),
    "cross wait alone": (
        GEMM,
        'T.set_cross_flag("FIX", 0)',
        "pass",
        "wait",
        "waits forever for cross flag 0",
    ),
    "no cross wait": (
        GEMM,
        "T.wait_cross_flag(0)",
        "pass",
        "load",
        "race on c: vector core 0 of block 0 reads",
    ),
    "early cross flag": (GEMM, '"FIX", 0', '"MTE2", 0', "load", "race on c"),
    "spare cross flag": (
        GEMM,
        'T.set_cross_flag("FIX", 0)',
        'T.set_cross_flag("FIX", 0); T.set_cross_flag("FIX", 1)',
        "set",
        "nothing waits for cross flag 1",
    ),
    "wrong scope": (
        GEMM,
        "T.copy(c[vid * 16, 0], u)",
        "T.copy(a[0, 0], a_l1)",
        "load",
        'stands in T.Scope\\("V"\\)',
    ),
}


def test_the_mended_twins_are_right(kernel):
    np.testing.assert_array_equal(kernel(ROWS, EXP)(X), np.exp(X))
    np.testing.assert_array_equal(kernel(MATRICES, GEMM)(A, B), A.astype("f4") @ B + 1)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_kernel_is_caught_at_its_line(kernel, name):
    body, old, new, mark, message = BROKEN[name]
    assert old in body
    broken = kernel(
        ROWS if body is EXP else MATRICES, body.replace(old, new, 1).replace(f"#{mark}", "# here")
    )
    with pytest.raises(UserError, match=message) as caught:
        broken(*([X] if body is EXP else [A, B]))
    assert [caught.value.problems[0].location.line] == broken.marked


def test_automatic_synchronisation_needs_no_barrier(kernel):
    bare = EXP.replace(FLAGS, "pass").replace("T.barrier_all()", "pass")
    np.testing.assert_array_equal(kernel(ROWS, bare, "out_idx=[1], pass_configs=AUTO")(X), np.exp(X))


def test_what_happens_to_work_is_one_warning_when_not_strict(kernel, capsys):
    result = kernel(ROWS, EXP.replace(" + vid * 8", ""), strict=False)(X)
    np.testing.assert_array_equal(result[:8], np.exp(X[:8]))
    assert np.isnan(result[8:16]).all()
    assert capsys.readouterr().err.count("warning: two cores write the same elements") == 1


def test_memory_planning_lets_dead_buffers_share_bytes(kernel):
    body = """
    with T.Kernel(1, is_npu=True) as (cid, vid):
        first = T.alloc_ub((400, 64), "float")
        second = T.alloc_ub((400, 64), "float")
        for _ in T.serial(2):
            T.tile.fill(first, 0.0)
            T.barrier_all()
            T.copy(x[vid * 16, 0], first[0:16, :])
            T.barrier_all()
            T.copy(first[0:16, :], y[vid * 16, 0])
            T.barrier_all()
            T.tile.fill(second, 0.0)
    """
    np.testing.assert_array_equal(kernel(ROWS, body, "out_idx=[1], pass_configs=AUTO")(X), X)
    with pytest.raises(UserError, match=r"102,400 \(first\) \+ 102,400 \(second\) = 204,800 bytes"):
        kernel(ROWS, body)(X)


FUSED = """
with T.Kernel(1, is_npu=True) as (cid, vid):
    a_l1 = T.alloc_shared((32, 32), "float16")
    b_l1 = T.alloc_shared((32, 32), "float16")
    c_l0 = T.alloc_fragment((32, 32), "float")
    u = T.alloc_shared((16, 32), "float")
    T.copy(workspace[vid * 16, 0], u)
    T.copy(u, c[vid * 16, 0])
    T.copy(a, a_l1)
    T.copy(b, b_l1)
    T.gemm_v0(a_l1, b_l1, c_l0, init=True)
    T.copy(c_l0, workspace)
"""


def test_workspaces_pair_by_name_and_not_by_program_order(kernel):
    options = "out_idx=[2], workspace_idx=[3], pass_configs=AUTO"
    fused = kernel({**MATRICES, "workspace": MATRICES["c"]}, FUSED, options)
    np.testing.assert_array_equal(fused(A, B), A.astype("f4") @ B)
    with pytest.raises(UserError, match="race on scratch"):
        kernel({**MATRICES, "scratch": MATRICES["c"]}, FUSED.replace("workspace", "scratch"), options)(A, B)
    twice = FUSED + "    T.copy(workspace[vid * 16, 0], u)\n"
    with pytest.raises(UserError, match="workspace has 1 cube and 2 vector statements"):
        kernel({**MATRICES, "workspace": MATRICES["c"]}, twice, options)(A, B)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "T.tile.exp(v, u)",
            "T.tile.exp(v, u); T.tile.abs(v, v)",
            'V reads v while V.*\n.*pipe_barrier\\("v"\\)',
        ),
        # The flags and the barrier inside these two statements come before their own work.
        (f"x[row, 0], u)  #load\n        {FLAGS}", "x[row, 8], u)", "V reads u while MTE2"),
        ("exp(v, u)  #exp\n        T.barrier_all()", "add(v, u, u[0, 0])", "MTE3 reads v while V"),
    ],
)
def test_a_statement_is_not_over_when_the_next_begins(kernel, old, new, message):
    assert old in EXP
    with pytest.raises(UserError, match=f"missing barrier: {message}"):
        kernel(ROWS, EXP.replace(old, new))(X)


def test_a_slice_with_two_bounds_is_refused_outside_a_copy_as_by_the_forks_parser(kernel):
    with pytest.raises(UserError, match=r"py:\d+:28: TileLang reads v\[0:8, :\] here as a vector load"):
        kernel(ROWS, EXP.replace("exp(v, u)", "exp(v[0:8, :], u)"))
    mended = EXP.replace("exp(v, u)", "exp(v[:8, :], u)").replace("T.copy(v,", "T.copy(v[0:8, :],")
    np.testing.assert_array_equal(kernel(ROWS, mended)(X), np.exp(X))


def test_a_missing_vector_barrier_is_a_warning_when_not_strict(kernel, capsys):
    body = EXP.replace("T.tile.exp(v, u)", "T.tile.exp(v, u); T.tile.abs(v, v)")
    np.testing.assert_array_equal(kernel(ROWS, body, strict=False)(X), np.exp(X))
    assert capsys.readouterr().err.count("warning: missing barrier") == 1
