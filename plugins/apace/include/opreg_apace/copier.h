// Copies global memory through UB, on the vector cores.
#pragma once

#include "opreg_apace/exchange.h"

namespace opreg::apace {

// It places its buffers by hand, as a TPipe would hand out the UB that Exchange uses.
class Copier {
public:
    __aicore__ inline Copier() : buffers_(AscendC::TPosition::VECCALC, Exchange::UB_BYTES, BUFFERS * CHUNK) {}

    // Every vector core calls it, and copies its share.
    __aicore__ inline void Run(GM_ADDR to, GM_ADDR from, uint64_t bytes)
    {
        AscendC::GlobalTensor<uint8_t> source;
        AscendC::GlobalTensor<uint8_t> target;
        source.SetGlobalBuffer(from);
        target.SetGlobalBuffer(to);
        const uint64_t cores = AscendC::GetBlockNum();
        const uint64_t share = ((bytes + cores - 1) / cores + GRAIN - 1) / GRAIN * GRAIN;
        const uint64_t begin = AscendC::GetBlockIdx() * share;
        const uint64_t end = begin + share < bytes ? begin + share : bytes;
        for (uint32_t buffer = 0; buffer < BUFFERS; ++buffer) {
            AscendC::SetFlag<AscendC::HardEvent::MTE3_MTE2>(buffer);
        }
        for (uint64_t first = begin; first < end; first += CHUNK) {
            const uint32_t buffer = (first - begin) / CHUNK % BUFFERS;
            const uint32_t length = end - first < CHUNK ? end - first : CHUNK;
            const AscendC::DataCopyExtParams burst(1, length, 0, 0, 0);
            AscendC::WaitFlag<AscendC::HardEvent::MTE3_MTE2>(buffer);
            AscendC::DataCopyPad(buffers_[buffer * CHUNK], source[first], burst,
                                 AscendC::DataCopyPadExtParams<uint8_t>());
            AscendC::SetFlag<AscendC::HardEvent::MTE2_MTE3>(buffer);
            AscendC::WaitFlag<AscendC::HardEvent::MTE2_MTE3>(buffer);
            AscendC::DataCopyPad(target[first], buffers_[buffer * CHUNK], burst);
            AscendC::SetFlag<AscendC::HardEvent::MTE3_MTE2>(buffer);
        }
        for (uint32_t buffer = 0; buffer < BUFFERS; ++buffer) {
            AscendC::WaitFlag<AscendC::HardEvent::MTE3_MTE2>(buffer);
        }
    }

private:
    static constexpr uint32_t BUFFERS = 2;
    static constexpr uint32_t CHUNK = 16384;
    static constexpr uint32_t GRAIN = 512;

    AscendC::LocalTensor<uint8_t> buffers_;
};

}  // namespace opreg::apace
