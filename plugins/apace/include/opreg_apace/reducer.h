// Adds the ranks' partial sums in float32, on the vector cores.
#pragma once

#include "opreg_apace/exchange.h"

namespace opreg::apace {

// It places its buffers by hand, as a TPipe would hand out the UB that Exchange uses.
template <class Type>
class Reducer {
public:
    __aicore__ inline Reducer()
        : sums_(AscendC::TPosition::VECCALC, Exchange::UB_BYTES, CHUNK),
          wide_(AscendC::TPosition::VECCALC, Exchange::UB_BYTES + CHUNK * sizeof(float), CHUNK),
          narrow_(AscendC::TPosition::VECCALC, Exchange::UB_BYTES + 2 * CHUNK * sizeof(float), 3 * CHUNK)
    {
    }

    // Rank r's `count` elements start at `r * count` in `others`, except for this rank's, which start at `own`.
    __aicore__ inline void Run(GM_ADDR output, GM_ADDR others, GM_ADDR own, uint64_t count, uint32_t rank, uint32_t ranks)
    {
        const uint64_t cores = AscendC::GetBlockNum();
        const uint64_t share = ((count + cores - 1) / cores + GRAIN - 1) / GRAIN * GRAIN;
        const uint64_t begin = AscendC::GetBlockIdx() * share;
        const uint64_t end = begin + share < count ? begin + share : count;
        for (uint32_t buffer = 0; buffer < 2; ++buffer) {
            AscendC::SetFlag<AscendC::HardEvent::V_MTE2>(buffer);
        }
        AscendC::SetFlag<AscendC::HardEvent::MTE3_V>(0);
        for (uint64_t first = begin; first < end; first += CHUNK) {
            const uint32_t length = end - first < CHUNK ? end - first : CHUNK;
            for (uint32_t source = 0; source < ranks; ++source) {
                Add(Global(source == rank ? own : others + source * count * sizeof(Type))[first], length, source);
            }
            Store(Global(output)[first], length);
        }
        for (uint32_t buffer = 0; buffer < 2; ++buffer) {
            AscendC::WaitFlag<AscendC::HardEvent::V_MTE2>(buffer);
        }
        AscendC::WaitFlag<AscendC::HardEvent::MTE3_V>(0);
    }

private:
    static constexpr uint32_t CHUNK = 8192;
    static constexpr uint32_t GRAIN = 512 / sizeof(Type);

    __aicore__ inline static AscendC::GlobalTensor<Type> Global(GM_ADDR address)
    {
        AscendC::GlobalTensor<Type> tensor;
        tensor.SetGlobalBuffer(reinterpret_cast<__gm__ Type*>(address));
        return tensor;
    }

    __aicore__ inline static AscendC::DataCopyExtParams Burst(uint32_t length)
    {
        return AscendC::DataCopyExtParams(1, length * sizeof(Type), 0, 0, 0);
    }

    // The next rank's elements arrive in one buffer while this rank's are added from the other.
    __aicore__ inline void Add(const AscendC::GlobalTensor<Type>& partial, uint32_t length, uint32_t source)
    {
        const uint32_t buffer = source % 2;
        const AscendC::LocalTensor<Type> loaded = narrow_[buffer * CHUNK];
        AscendC::WaitFlag<AscendC::HardEvent::V_MTE2>(buffer);
        AscendC::DataCopyPad(loaded, partial, Burst(length), AscendC::DataCopyPadExtParams<Type>());
        AscendC::SetFlag<AscendC::HardEvent::MTE2_V>(buffer);
        AscendC::WaitFlag<AscendC::HardEvent::MTE2_V>(buffer);
        AscendC::Cast(source == 0 ? sums_ : wide_, loaded, AscendC::RoundMode::CAST_NONE, length);
        AscendC::SetFlag<AscendC::HardEvent::V_MTE2>(buffer);
        AscendC::PipeBarrier<PIPE_V>();
        if (source != 0) {
            AscendC::Add(sums_, sums_, wide_, length);
            AscendC::PipeBarrier<PIPE_V>();
        }
    }

    __aicore__ inline void Store(const AscendC::GlobalTensor<Type>& output, uint32_t length)
    {
        const AscendC::LocalTensor<Type> rounded = narrow_[2 * CHUNK];
        AscendC::WaitFlag<AscendC::HardEvent::MTE3_V>(0);
        AscendC::Cast(rounded, sums_, AscendC::RoundMode::CAST_RINT, length);
        AscendC::PipeBarrier<PIPE_V>();
        AscendC::SetFlag<AscendC::HardEvent::V_MTE3>(0);
        AscendC::WaitFlag<AscendC::HardEvent::V_MTE3>(0);
        AscendC::DataCopyPad(output, rounded, Burst(length));
        AscendC::SetFlag<AscendC::HardEvent::MTE3_V>(0);
    }

    AscendC::LocalTensor<float> sums_;
    AscendC::LocalTensor<float> wide_;
    AscendC::LocalTensor<Type> narrow_;
};

}  // namespace opreg::apace
