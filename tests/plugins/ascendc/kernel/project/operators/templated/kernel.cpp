#include "kernel_operator.h"
#include "shared.h"

#ifdef __CCE_KT_TEST__
extern "C" __global__ __aicore__ void templated(GM_ADDR input, GM_ADDR count, GM_ADDR output, GM_ADDR workspace, GM_ADDR tiling);
#endif

template <typename T>
__forceinline__ [host, aicore] T Negated(T value)
{
    return -value;
}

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
        target.SetValue(i, negate ? Negated(staged.GetValue(i)) : staged.GetValue(i));
    }
}

#if defined(TILING_KEY_VAR) && TILING_KEY_VAR == 0
#error "one compile serves all the keys"
#endif

// A stub that outlived the kernel's change to a template.
void templated_do(uint32_t blocks, void* stream, uint8_t* input, uint8_t* count, uint8_t* output)
{
    templated<<<blocks, nullptr, stream>>>(input, count, output, nullptr, nullptr);
}
