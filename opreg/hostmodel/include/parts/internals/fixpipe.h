// Fixpipe with its first parameters, which count bursts and gaps. asc-devkit's dav_c220/kernel_operator_fixpipe_impl.h
// turns them into sizes and strides.
#pragma once

#include "parts/cube/mmad.h"

namespace AscendC {

struct QuantParams {
    QuantParams(QuantMode_t mode = NoQuant, uint64_t scale = 0) : quantPre(mode), deqScalar(scale) {}

    QuantMode_t quantPre;
    uint64_t deqScalar;
};

// A burst is 16 columns of sums, and its length counts blocks of 32 bytes. The gaps count fractals in L0C and blocks in
// dst; with `nz2ndEn`, `dstStride` is the length of a row.
template <typename T = int32_t>
struct FixpipeParams {
    FixpipeParams() {}
    FixpipeParams(uint16_t count, uint16_t length, uint16_t srcGap, uint32_t dstGap)
        : cburstNum(count), burstLen(length), dstStride(dstGap), srcStride(srcGap)
    {
    }

    uint16_t cburstNum = 1, burstLen = 1;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    QuantParams quantParams;
    bool reluEn = false;
    Nz2NdParams nz2ndParams;
    uint8_t unitFlag = 0;
};

}  // namespace AscendC

namespace opreg::host {

template <typename T, typename Sum>
inline void DrainBursts(const Call& call, const Ref& dst, const Ref& src, const Ref* scales,
                        const AscendC::FixpipeParams<Sum>& p)
{
    const auto& toNd = p.nz2ndParams;
    if (toNd.nz2ndEn && toNd.originalNSize == 0) {
        Fail(call, Rule::Usage, "stores no column with nz2ndEn while originalNSize is 0");
    }
    const uint16_t rows = p.burstLen / 2;
    const AscendC::FixpipeParamsV220 sizes(
        toNd.nz2ndEn ? toNd.originalNSize : p.cburstNum * 16, rows, p.srcStride * 16 + (rows + 15) / 16 * 16,
        toNd.nz2ndEn ? p.dstStride : p.dstStride + p.burstLen * sizeof(T) / 4, p.reluEn, p.quantParams.quantPre,
        p.quantParams.deqScalar, toNd.nz2ndEn ? toNd.ndNum : 1, toNd.srcNdStride, toNd.dstNdStride, p.unitFlag);
    Drain drain = DrainOf<T>(sizes, toNd.nz2ndEn ? AscendC::CFG_ROW_MAJOR : AscendC::CFG_NZ);
    drain.scales = scales;
    DrainSums(call, dst, src, drain);
}

}  // namespace opreg::host

namespace AscendC {

template <typename T, typename U, template <typename> class Dst>
inline void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const FixpipeParams<U>& params, OPREG_SITE)
{
    opreg::host::DrainBursts<T>({"Fixpipe", site}, RefOf(dst), RefOf(src), nullptr, params);
}

template <typename T, typename U, typename S, template <typename> class Dst>
inline void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& cbufWorkspace,
                    const FixpipeParams<U>& params, OPREG_SITE)
{
    const opreg::host::Ref scales = RefOf(cbufWorkspace.template ReinterpretCast<uint64_t>());
    opreg::host::DrainBursts<T>({"Fixpipe", site}, RefOf(dst), RefOf(src), &scales, params);
}

}  // namespace AscendC
