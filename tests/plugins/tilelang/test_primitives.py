"""What the primitives compute, and the rules in which TileLang differs from NumPy."""

import ml_dtypes
import numpy as np
import pytest

from opreg.errors import UserError
from opreg_plugins.tilelang.interpreter.language import PRIMITIVES
from opreg_plugins.tilelang.interpreter.numbers import convert
from opreg_plugins.tilelang.interpreter.tile import INSTRUCTIONS

X = np.random.default_rng(0).uniform(0.5, 4, (8, 64)).astype(np.float32)
A, B = (np.random.default_rng(seed).integers(-3, 4, (32, 32)).astype(np.float16) for seed in (0, 1))
AUTO = "out_idx=[-1], pass_configs=AUTO"
TILE = dict.fromkeys("xy", 'T.Tensor((8, 64), "float")')
MATRICES = dict.fromkeys("ab", 'T.Tensor((32, 32), "float16")') | {"c": 'T.Tensor((32, 32), "float")'}
COUNT = np.arange(512, dtype=np.float32).reshape(8, 64)

# The names that cover four fifths of upstream's examples.
REQUIRED = """
Tensor prim_func Kernel copy serial ceildiv Scope symbolic if_then_else Parallel Pipelined exp max min macro
annotate_address barrier_all set_cross_flag wait_cross_flag gemm_v0 reduce_sum reduce_max reduce_min alloc_ub
alloc_L1 alloc_L0C alloc_shared alloc_fragment set_flag wait_flag pipe_barrier sync_all infinity float32
reinterpretcast Persistent func_attr shmem_put_nbi shmem_ub_put_nbi
"""
REQUIRED_TILE = """
fill add sub mul div max exp sqrt sigmoid broadcast cast compare select gather gather_mask axpy ln createvecindex
arith_progression bitwise_and bitwise_xor topk atomic_add
"""


def head(values):
    """A tile of zeros that starts with these values."""
    return np.pad(np.ravel(values), (0, 512 - np.size(values))).reshape(8, 64)


# Statements from the tile u, which holds X, to the tile v, which holds zeros.
VECTOR = {
    "T.tile.sub(v, u, 1.5)": X - 1.5,
    "T.tile.div(v, u, 3.0)": X * (1 / np.float32(3)),
    "T.tile.div(v, u, u)": X / X,
    "T.tile.max(v, u, 2.0); T.tile.min(v, v, 3.0)": X.clip(2, 3),
    "T.tile.clamp(v, u, 2.0, 3.0, 512)": X.clip(2, 3),
    "T.tile.sqrt(v, u); T.tile.ln(v, v)": np.log(np.sqrt(X)),
    "T.tile.sigmoid(v, u)": 1 / (1 + np.exp(-X)),
    "T.tile.fill(v, 1.0); T.tile.axpy(v, u, 2.0); T.tile.mul_add_dst(v, u, u)": X * X + (1 + X * 2),
    'T.tile.cast(v, u, "CAST_FLOOR", 64)': head(np.floor(X[0])),
    "T.tile.createvecindex(v, 3.0)": COUNT + 3,
    "T.tile.arith_progression(v, 1.0, 0.5, 512)": 1 + COUNT / 2,
    "T.reduce_max(u, r); T.tile.broadcast(v, r, axis=1)": X.max(1, keepdims=True).repeat(64, 1),
    "T.reduce_min(u, v[0, :], dim=0)": head(X.min(0)),
    "T.tile.fill(r, 9.0); T.reduce_sum(u, r, clear=False); T.copy(r, v[0, 0:8])": head(9 + X.sum(1)),
    "T.reduce_max(u, r, real_shape=[8, 8]); T.copy(r, v[0, 0:8])": head(X[0].reshape(8, 8).max(1)),
    "T.reduce_max(u, r); T.tile.mul(v[1, :], u[0, :], r[2])": head([0 * X[0], X[0] * X[2].max()]),
    'T.tile.compare(m, u, 2.0, "GT"); T.tile.select(v, m, u, -1.0, "VSEL_TENSOR_SCALAR_MODE")': np.where(
        X > 2, X, -1
    ),
    'T.tile.compare(m, u, 2.0, "GT"); T.tile.fill(v, -1.0); T.tile.select(v, m, u, v, "VSEL_CMPMASK_SPR")': np.where(
        X[0] > 2, X, -1
    ),
    'T.tile.gather_mask(v, u, "P1010")': head(X.ravel()[1::2]),
    "T.tile.arith_progression(k, 2044, -4, 512); T.tile.gather(v, u, k, 0)": X[::-1, ::-1],
    "T.tile.topk(v, u, 4, 64)": head([(X[0, i], i) for i in np.argsort(-X[0])[:4]]),
    "T.tile.createvecindex(k, 0); T.tile.bitwise_and(k, k, 12); T.tile.bitwise_xor(k,k,5); T.copy(k,v)": COUNT.astype(
        int
    )
    & 12
    ^ 5,
    'T.reinterpretcast(k, u, "int32_t"); T.tile.bitwise_rshift(k, k, 23); T.copy(k, v)': X.view(np.int32)
    >> 23,
    "for i, j in T.Parallel(8, 64): v[i, j] = T.if_then_else(j < i, T.exp(u[i, j]), T.min(u[0, j], 1))": np.where(
        np.tri(8, 64, -1), np.exp(X), np.minimum(X[0], 1)
    ),
    "for i, j in T.grid(8, 64): v[i, j] = u[7 - i, j] + T.float32(1)": X[::-1] + 1,
    "for j in T.serial(1, 64): v[0, j] = v[0, j - 1] + 1": head(COUNT[0]),
    "for j in T.serial(63): v[0, j] = v[0, 0] + 1": head([1] + [2] * 62),
    "n = T.alloc_var('int32')\nfor i in T.Pipelined(5, num_stages=2): n += i\nT.tile.fill(v, n)": 0 * X + 10,
    "n = 1\nfor i in T.serial(3): n = n + 1\nT.tile.fill(v, n)": 0 * X + 1,
    "for i, j in T.Persistent([2, 16], 5, 1): v[i, j] = 1": head(
        [[n in (1, 6, 8, 13) for n in range(64)], [n in (3, 10, 15) for n in range(64)]]
    ),
}


def on_one_core(kernel, statements):
    body = """
    with T.Kernel(1, is_npu=True, threads=1) as cid:
        u = T.alloc_ub((8, 64), "float")
        v = T.alloc_ub((8, 64), "float")
        k = T.alloc_ub((8, 64), "int32")
        r = T.alloc_ub((8,), "float")
        m = T.alloc_ub((64,), "uint8")
        T.copy(x, u)
        T.tile.clear(v)
        STATEMENTS
        T.copy(v, y)
    """
    return kernel(TILE, body.replace("STATEMENTS", statements.replace("\n", "\n        ")), AUTO)(X)


def test_the_common_primitives_are_there():
    assert len(REQUIRED.split()) + len(REQUIRED_TILE.split()) == 62
    assert set(REQUIRED.split()) <= set(PRIMITIVES)
    assert set(REQUIRED_TILE.split()) <= set(INSTRUCTIONS)


@pytest.mark.parametrize("statements", VECTOR)
def test_vector(kernel, statements):
    np.testing.assert_allclose(on_one_core(kernel, statements), VECTOR[statements], rtol=2e-7)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("T.tile.add(v, u, u[1, 0])", "not the one that the device reads"),
        ("T.tile.add(v, r, u)", "buffer overflow in r"),
        ("T.tile.div(k, k, k)", "this chip has no div for int32"),
        ("T.copy(x[0, 0], k)", "cannot turn float into int32"),
        ("T.copy(x[0, 0], u[:, 0:8])", "256 bytes apart, but this copy steps by 32"),
        ("T.copy(u[0, :], m)", "no cast from float32 to uint8"),
        ("T.copy(x, y)", "there is no copy from GM to GM"),
        ('T.tile.compare(m, r, 0.0, "EQ")', "this compares 32 bytes"),
        ("T.shmem_put_nbi(y, x, 8, 1)", "there is no device 1"),
        ("T.tile.fill(v, k[0, 0] + 1)", "read of unwritten memory in k"),
    ],
)
def test_refusals(kernel, statements, message):
    with pytest.raises(UserError, match=message):
        on_one_core(kernel, statements)


def test_partial_tiles_are_padded_and_cropped(kernel):
    parameters = {
        "x": 'T.Tensor((T.symbolic("m"), 37), "float")',
        "y": 'T.Tensor((T.symbolic("m"),), "float")',
    }
    body = """
    with T.Kernel(T.ceildiv(x.shape[0], 16), is_npu=True) as (cid, vid):
        u = T.alloc_ub((8, 64), "float")
        r = T.alloc_ub((8,), "float")
        T.copy(x[cid * 16 + vid * 8, 0], u, pad_value=T.infinity("float"))
        T.reduce_min(u, r)
        T.copy(r, y[cid * 16 + vid * 8])
    """
    least = kernel(parameters, body, AUTO)
    for rows in (3, 21):
        x = np.resize(X, (rows, 37))
        np.testing.assert_array_equal(least(x), x.min(1))


def test_cores_meet_at_sync_all_and_add_atomically(kernel):
    body = """
    with T.Kernel(4, is_npu=True) as (cid, vid):
        u = T.alloc_ub((64,), "float")
        if cid + vid == 0:
            T.shmem_put_nbi(y, x, 512, 0)
        T.sync_all()
        T.tile.fill(u, cid)
        T.tile.atomic_add(y[0, 0], u)
    """
    np.testing.assert_allclose(kernel(TILE, body, AUTO)(X), X + head([12] * 64), rtol=1e-6)
    with pytest.raises(UserError, match="two cores write the same elements of y"):
        kernel(TILE, body.replace("T.sync_all()", "pass"), AUTO)(X)


def test_buffers_at_one_address_share_their_bytes(kernel):
    body = """
    with T.Kernel(1, is_npu=True, threads=1) as cid:
        u = T.alloc_ub((8, 64), "float")
        v = T.alloc_ub((64,), "float")
        T.annotate_address({u: 0, v: 256})
        T.copy(x, u)
        T.tile.fill(v, 7.0)
        T.copy(u, y)
    """
    np.testing.assert_array_equal(kernel(TILE, body, AUTO)(X), np.where(COUNT // 64 == 1, 7, X))


def test_the_cube_by_hand_with_a_transposed_operand_and_relu(kernel):
    body = """
    with T.Kernel(1, is_npu=True) as (cid, _):
        a_l1 = T.alloc_shared((32, 32), "float16")
        b_l1 = T.alloc_shared((32, 32), "float16")
        a_l0 = T.alloc_fragment((32, 16), "float16")
        b_l0 = T.alloc_fragment((16, 32), "float16")
        c_l0 = T.alloc_fragment((32, 32), "float")
        T.copy(a, a_l1)
        T.copy(b, b_l1)
        for k in T.serial(2):
            T.copy(a_l1[0, k * 16], a_l0)
            T.copy(b_l1[0, k * 16], b_l0, transpose=True)
            T.mma(a_l0, b_l0, c_l0, init=(k == 0))
        T.copy(c_l0, c, enable_relu=True)
    """
    np.testing.assert_array_equal(kernel(MATRICES, body, AUTO)(A, B), np.maximum(A.astype("f4") @ B.T, 0))


def test_copies_between_ub_and_the_cube(kernel):
    body = """
    with T.Kernel(1, is_npu=True, threads=2) as cid:
        a_l1 = T.alloc_shared((32, 32), "float16")
        b_l1 = T.alloc_shared((32, 32), "float16")
        c_l0 = T.alloc_fragment((32, 32), "float")
        u = T.alloc_shared((32, 32), "float16")
        v = T.alloc_shared((32, 32), "float")
        T.copy(b, b_l1)
        T.gemm_v0(a_l1, b_l1, c_l0, init=True)
        T.copy(c_l0, v)
        T.copy(a, u)
        T.tile.abs(u, u)
        T.copy(u, a_l1)
        T.copy(v, c)
    """
    np.testing.assert_array_equal(kernel(MATRICES, body, AUTO)(A, B), abs(A).astype("f4") @ B)


def test_gemm_is_bounded_by_l0b(kernel):
    body = """
    with T.Kernel(1, is_npu=True) as (cid, _):
        a_l1 = T.alloc_L1((16, 256), "float16")
        b_l1 = T.alloc_L1((256, 256), "float16")
        c_l0 = T.alloc_L0C((16, 256), "float")
        T.gemm_v0(a_l1, b_l1, c_l0, init=True)
    """
    with pytest.raises(UserError, match="gemm_v0 does not fit L0B"):
        kernel(MATRICES, body)(A, B)


@pytest.mark.parametrize(
    ("mode", "whole", "halves"),
    [
        ("CAST_RINT", [2, -2, 0, 32767], [2048, -2052]),
        ("CAST_ROUND", [3, -3, 0, 32767], [2050, -2052]),
        ("CAST_FLOOR", [2, -3, 0, 32767], [2048, -2052]),
        ("CAST_CEIL", [3, -2, 0, 32767], [2050, -2050]),
        ("CAST_TRUNC", [2, -2, 0, 32767], [2048, -2050]),
    ],
)
def test_rounding(mode, whole, halves):
    with np.errstate(all="ignore"):
        assert convert(np.float32([2.5, -2.5, np.nan, 1e9]), np.dtype("i2"), mode).tolist() == whole
        assert convert(np.float32([2049, -2051]), np.dtype("f2"), mode).tolist() == halves
        assert convert(np.float32([1.5]), np.dtype(ml_dtypes.bfloat16), mode).tolist() == [1.5]
