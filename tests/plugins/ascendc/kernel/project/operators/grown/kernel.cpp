#include "kernel_operator.h"

using namespace AscendC;

__aicore__ inline void CopyTiles(GM_ADDR x, GM_ADDR y, int64_t n, int64_t tile)
{
    GlobalTensor<float> source, target;
    source.SetGlobalBuffer((__gm__ float*)x);
    target.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 1, tile * sizeof(float));
    for (int64_t first = GetBlockIdx() * tile; first < n; first += GetBlockNum() * tile) {
        const int64_t count = n - first < tile ? n - first : tile;
        const DataCopyExtParams run{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
        LocalTensor<float> local = queue.AllocTensor<float>();
        DataCopyPad(local, source[first], run, DataCopyPadExtParams<float>{false, 0, 0, 0});
        queue.EnQue(local);
        local = queue.DeQue<float>();
        DataCopyPad(target[first], local, run);
        queue.FreeTensor(local);
    }
}

extern "C" __global__ __aicore__ void grown(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(1)) {
        CopyTiles(x, y, data.n, 1504);
    } else if (TILING_KEY_IS(2)) {
        CopyTiles(x, y, data.n, 9600);
    }
}
