"""y = alpha * x. Only its signatures bear on the generated files, and nothing runs it."""

import tilelang
import tilelang.language as T  # noqa: N812


@tilelang.jit(out_idx=[1])
def scale(n, dtype):
    @T.prim_func
    def main(x: T.Tensor((n,), dtype), y: T.Tensor((n,), dtype), alpha: T.float32):
        with T.Kernel(T.ceildiv(n, 2048), is_npu=True) as (cid, vid):
            tile = T.alloc_ub((1024,), dtype)
            start = (2 * cid + vid) * 1024
            T.copy(x[start], tile)
            T.tile.mul(tile, tile, alpha)
            T.copy(tile, y[start])

    return main
