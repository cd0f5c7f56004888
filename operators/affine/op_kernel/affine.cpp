// y = x * scale + bias. The blocks take the rows in turn.
#include "kernel_operator.h"

using namespace AscendC;

template <bool hasBias>
__aicore__ inline void AffineRows(GM_ADDR x, GM_ADDR bias, GM_ADDR y, const AffineTilingData& tiling)
{
    const DataCopyExtParams run{1, static_cast<uint32_t>(tiling.cols * sizeof(DTYPE_X)), 0, 0, 0};
    const DataCopyPadExtParams<DTYPE_X> noPadding{false, 0, 0, 0};
    GlobalTensor<DTYPE_X> xGlobal, biasGlobal, yGlobal;
    xGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(x));
    yGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(y));

    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue, biasQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    pipe.InitBuffer(xQueue, 1, run.blockLen);
    pipe.InitBuffer(biasQueue, 1, run.blockLen);
    pipe.InitBuffer(yQueue, 1, run.blockLen);

    LocalTensor<DTYPE_X> biasRow = biasQueue.AllocTensor<DTYPE_X>();
    if constexpr (hasBias) {
        biasGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(bias));
        DataCopyPad(biasRow, biasGlobal, run, noPadding);
        biasQueue.EnQue(biasRow);
        biasRow = biasQueue.DeQue<DTYPE_X>();
    }
    for (uint64_t row = GetBlockIdx(); row < tiling.rows; row += GetBlockNum()) {
        LocalTensor<DTYPE_X> xRow = xQueue.AllocTensor<DTYPE_X>();
        DataCopyPad(xRow, xGlobal[row * tiling.cols], run, noPadding);
        xQueue.EnQue(xRow);

        xRow = xQueue.DeQue<DTYPE_X>();
        LocalTensor<DTYPE_X> yRow = yQueue.AllocTensor<DTYPE_X>();
        Muls(yRow, xRow, tiling.scale, tiling.cols);
        if constexpr (hasBias) {
            PipeBarrier<PIPE_V>();
            Add(yRow, yRow, biasRow, tiling.cols);
        }
        yQueue.EnQue(yRow);
        xQueue.FreeTensor(xRow);

        yRow = yQueue.DeQue<DTYPE_X>();
        DataCopyPad(yGlobal[row * tiling.cols], yRow, run);
        yQueue.FreeTensor(yRow);
    }
    biasQueue.FreeTensor(biasRow);
}

extern "C" __global__ __aicore__ void affine(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(tilingData, tiling);
    if (TILING_KEY_IS(1)) {
        AffineRows<false>(x, bias, y, tilingData);
    } else if (TILING_KEY_IS(2)) {
        AffineRows<true>(x, bias, y, tilingData);
    }
}
