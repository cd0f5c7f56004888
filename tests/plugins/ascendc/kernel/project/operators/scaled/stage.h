#pragma once

// Not a template: each variant has its own Stage::Run, under one mangled name.
struct Stage {
    __aicore__ void Run(GM_ADDR from, GM_ADDR to, uint16_t n)
    {
        AscendC::GlobalTensor<DTYPE_X> source, target;
        source.SetGlobalBuffer((__gm__ DTYPE_X*)from);
        target.SetGlobalBuffer((__gm__ DTYPE_X*)to);
        for (uint16_t i = 0; i < n; ++i) {
            target.SetValue(i, source.GetValue(i));
        }
    }
};
