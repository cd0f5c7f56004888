// The operator's dispatch unit has this file's name too.
#include "kernel_operator.h"
#include "stage.h"

namespace demo {

struct Sizes {
    uint16_t n;
    int32_t shift;
};

template <typename T, int factor>
__global__ __vector__ void scaled(GM_ADDR x, __gm__ T* y, __gm__ T* staged, __gm__ Sizes* sizes)
{
    Stage().Run(x, (GM_ADDR)staged, sizes->n);
    AscendC::GlobalTensor<T> source, target;
    source.SetGlobalBuffer(staged);
    target.SetGlobalBuffer(y);
    for (uint16_t i = 0; i < sizes->n; ++i) {
        target.SetValue(i, source.GetValue(i) * factor + sizes->shift);
    }
}

}  // namespace demo
