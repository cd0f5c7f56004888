#include "kernel_operator.h"
#include "shared.h"

#ifdef __CCE_KT_TEST__
extern "C" __global__ __aicore__ void templated(GM_ADDR input, GM_ADDR count, GM_ADDR output, GM_ADDR workspace, GM_ADDR tiling);
#endif

template <typename T, int mode, bool negate>
__global__ __aicore__ void templated(GM_ADDR input, GM_ADDR count, GM_ADDR output, GM_ADDR workspace, GM_ADDR tiling)
{
    static_assert(std::is_same_v<T, DTYPE_INPUT>, "only the instances of this variant's type are compiled");
#if ORIG_DTYPE_INPUT == DT_INT16
    static_assert(sizeof(T) == 2);
#endif
    REGISTER_TILING_DEFAULT(TemplatedData);
    GET_TILING_DATA(data, tiling);
    GET_TILING_DATA_MEMBER(TemplatedData, step, step, tiling);
    AscendC::GlobalTensor<T> source, staged, target;
    source.SetGlobalBuffer((__gm__ T*)input);
    staged.SetGlobalBuffer((__gm__ T*)AscendC::GetUserWorkspace(workspace));
    target.SetGlobalBuffer((__gm__ T*)output);
    for (int64_t i = 0; i < data.count; ++i) {
        staged.SetValue(i, mode == MODE_ADD ? source.GetValue(i) + step : source.GetValue(i) * step);
        target.SetValue(i, negate ? -staged.GetValue(i) : staged.GetValue(i));
    }
}
