#include "kernel_operator.h"

#define KEY_LONG 10000000000000000001UL

extern "C" __global__ __aicore__ void keyed(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    if (workspace == nullptr || AscendC::GetUserWorkspace(workspace) == nullptr) {
        return;
    }
    GET_TILING_DATA(data, tiling);
    TILING_KEY_IS(5);
    TILING_KEY_IS(KEY_LONG);
#if TILING_KEY_VAR == KEY_LONG
    const int32_t term = data.inner.terms[0] + data.inner.terms[1] + data.inner.terms[2] + data.last;
#else
    const int32_t term = 7;
#endif
    AscendC::GlobalTensor<DTYPE_X> source, target;
    source.SetGlobalBuffer((__gm__ DTYPE_X*)x);
    target.SetGlobalBuffer((__gm__ DTYPE_X*)y);
    for (int64_t i = 0; i < data.n; ++i) {
        target.SetValue(i, source.GetValue(i) + term);
    }
}
