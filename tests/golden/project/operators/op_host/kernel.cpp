// Only the entry's signature and its tiling keys bear on the generated source, and nothing runs this file.
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    (void)x, (void)bias, (void)y, (void)workspace;
    GET_TILING_DATA(tilingData, tiling);
    if (TILING_KEY_IS(1)) {
        AscendC::PipeBarrier<PIPE_V>();
    } else if (TILING_KEY_IS(2)) {
        AscendC::PipeBarrier<PIPE_ALL>();
    }
}
