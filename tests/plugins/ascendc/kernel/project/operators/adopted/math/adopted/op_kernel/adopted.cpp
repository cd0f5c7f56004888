#include "arch22/sizes.h"
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void adopted(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR)
{
    AscendC::TPipe pipe;
    AscendC::TBuf<> first, second;
    pipe.InitBuffer(first, COUNT * sizeof(float));
    pipe.InitBuffer(second, COUNT * sizeof(float));
    AscendC::GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x);
    out.SetGlobalBuffer((__gm__ float*)y);
    auto a = first.Get<float>(), b = second.Get<float>();
    DataCopy(a, in, COUNT);
    AscendC::PipeBarrier<PIPE_ALL>();
    b = a * a;
    Adds<float>(b, b, sqrt(in.GetValue(0)) * HALF, COUNT);
    AscendC::PipeBarrier<PIPE_ALL>();
    DataCopy(out, b, COUNT);
}

#ifndef __CCE_KT_TEST__
void Start(void* stream, uint8_t* x, uint8_t* y)
{
    adopted<<<1, nullptr, stream>>>(x, y, nullptr, nullptr);
    aclrtSynchronizeStream(stream);
}
#endif
