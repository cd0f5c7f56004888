"""y = alpha * x + other, written by hand in Expert mode with two buffers in flight."""

# ruff: noqa: ANN001, ANN201, ANN202, N812

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[2])
def scale_add(n, block, dtype):
    half, steps = block // 2, 4

    @T.prim_func
    def main(
        x: T.Tensor((n,), dtype), other: T.Tensor((n,), dtype), y: T.Tensor((n,), dtype), alpha: T.float32
    ):
        with T.Kernel(T.ceildiv(n, block * steps), is_npu=True) as (cid, vid):
            x_ub = T.alloc_ub((2, half), dtype)
            y_ub = T.alloc_ub((2, half), dtype)
            with T.Scope("V"):
                T.set_flag("mte3", "mte2", 0)
                T.set_flag("mte3", "mte2", 1)
                for step in T.serial(steps):
                    start = (cid * steps + step) * block + vid * half
                    slot = step % 2
                    if start < n:
                        T.wait_flag("mte3", "mte2", slot)
                        T.copy(x[start], x_ub[slot, :])
                        T.copy(other[start], y_ub[slot, :])
                        T.set_flag("mte2", "v", slot)
                        T.wait_flag("mte2", "v", slot)
                        T.tile.axpy(y_ub[slot, :], x_ub[slot, :], alpha)
                        T.set_flag("v", "mte3", slot)
                        T.wait_flag("v", "mte3", slot)
                        T.copy(y_ub[slot, :], y[start])
                        T.set_flag("mte3", "mte2", slot)
                T.wait_flag("mte3", "mte2", 0)
                T.wait_flag("mte3", "mte2", 1)

    return main
