// Mmad, which multiplies L0A by L0B into L0C, and Fixpipe, which takes the sums out.
#pragma once

#include "load.h"

// A leading V takes a scale per column instead of one for all.
enum QuantMode_t {
    NoQuant, F322F16, F322BF16,
    DEQF16, VDEQF16, REQ8, VREQ8, QF322B8_PRE, VQF322B8_PRE,
    QS322BF16_PRE, VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE, QF322F32_PRE, VQF322F32_PRE,
    QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE,
};

namespace AscendC {

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };
enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct MmadParams {
    MmadParams() {}
    MmadParams(uint16_t inM, uint16_t inN, uint16_t inK, uint8_t flag, bool fromTable, bool fromZero)
        : m(inM), n(inN), k(inK), unitFlag(flag), cmatrixSource(fromTable), cmatrixInitVal(fromZero) {}
    MmadParams(uint16_t inM, uint16_t inN, uint16_t inK, bool accumulate, int32_t, bool, bool, bool)
        : m(inM), n(inN), k(inK), isBias(accumulate) {}

    uint16_t m = 0, n = 0, k = 0;
    bool isBias = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false, cmatrixSource = false, cmatrixInitVal = true;
#if __NPU_ARCH__ == 3510
    bool disableGemv = false;
#else
    static constexpr bool disableGemv = false;
#endif
};

struct FixpipeConfig {
    constexpr FixpipeConfig(CO2Layout inFormat, bool toUb = false) : format(inFormat), isToUB(toUb) {}
    CO2Layout format;
    bool isToUB;
};
inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
inline constexpr FixpipeConfig CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};

struct FixpipeParamsV220 {
    FixpipeParamsV220() {}
    FixpipeParamsV220(uint16_t n, uint16_t m, uint16_t inSrcStride, uint32_t inDstStride, bool relu,
                      QuantMode_t quant = NoQuant, int64_t scale = 0, uint16_t count = 1, uint16_t srcNd = 0,
                      uint16_t dstNd = 0, uint8_t flag = 0, bool split = false)
        : nSize(n), mSize(m), srcStride(inSrcStride), dstStride(inDstStride), quantPre(quant), deqScalar(scale),
          ndNum(count), srcNdStride(srcNd), dstNdStride(dstNd), reluEn(relu), unitFlag(flag), isChannelSplit(split) {}

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};

struct Nz2NdParams {
#if __NPU_ARCH__ == 2201
    Nz2NdParams(bool enabled = false, uint16_t count = 1, uint16_t srcNd = 0, uint16_t dstNd = 0, uint16_t columns = 0)
        : nz2ndEn(enabled), ndNum(count), srcNdStride(srcNd), dstNdStride(dstNd), originalNSize(columns) {}

    bool nz2ndEn;
    uint16_t ndNum, srcNdStride, dstNdStride, originalNSize;
#else
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
#endif
};

struct Nz2DnParams {
    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    FixpipeParamsArch3510() {}
    FixpipeParamsArch3510(uint16_t n, uint16_t m, uint16_t inSrcStride, uint32_t inDstStride)
        : nSize(n), mSize(m), srcStride(inSrcStride), dstStride(inDstStride) {}

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    bool subBlockId = false;
    std::conditional_t<format == CO2Layout::COLUMN_MAJOR, Nz2DnParams, Nz2NdParams> params;
    bool isChannelSplit = false;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsC310 : FixpipeParamsArch3510<format> {
    using FixpipeParamsArch3510<format>::FixpipeParamsArch3510;
};

struct DataCopyCO12DstParams {
    DataCopyCO12DstParams() {}
    DataCopyCO12DstParams(uint16_t n, uint16_t m, uint32_t inDstStride, uint16_t inSrcStride, QuantMode_t quant,
                          uint8_t relu, bool split, bool toNd)
        : nSize(n), mSize(m), dstStride(inDstStride), srcStride(inSrcStride), quantPre(quant), reluPre(relu),
          channelSplit(split), nz2ndEn(toNd) {}

    uint8_t sid = 0;
    uint16_t nSize = 0, mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    uint8_t unitFlag = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false, nz2ndEn = false;
};

}  // namespace AscendC

namespace opreg::host {

struct Product {
    enum class Start : uint8_t { Zero, Sums, Bias };
    // The last two take scales, or B's indices, from the buffers beside L0.
    enum class Kind : uint8_t { Plain, Mx, Sparse };
    int64_t m, n, k;
    Start start;
    uint8_t unitFlag;
    bool alignK;  // float32 A was transposed, so its rows hold whole pairs of fractals
    bool gemv;    // with m = 1, A is a plain row
    // For a Plain one: MX scales of A and of B, or null. Each is in L1, with a block per row and a byte per 32 terms.
    const Ref* scales[2] = {};
    Kind kind = Kind::Plain;
};

// Source strides count rows of 16 sums. Destination strides count elements.
struct Drain {
    AscendC::CO2Layout layout;
    int64_t m, n, srcStride, dstStride;
    QuantMode_t quant = NoQuant;
    uint64_t scale = 0;
    bool relu = false;
    uint8_t unitFlag = 0;
    bool splitChannels = false;
    int64_t matrices = 1, srcMatrix = 0, dstMatrix = 0;
    const Ref* scales = nullptr;
    // For UB: 0 sends all to vector core `subBlock`; 1 gives each of the two half of the rows, and 2 half of the columns.
    uint8_t halves = 0, subBlock = 0;
    bool toUb = false;
};

// Without a `bias`, Start::Bias reads the table from its first byte.
OPREG_API void Multiply(const Call& call, const Ref& c, const Ref& a, const Ref& b, const Ref* bias, const Product& product);
// Multiply, for a kernel's own call.
OPREG_API void MultiplyAsAsked(const Call& call, const Ref& c, const Ref& a, const Ref& b, const Ref* bias,
                               const AscendC::MmadParams& params, Product::Kind kind, bool gemv);
OPREG_API void DrainSums(const Call& call, const Ref& dst, const Ref& src, const Drain& drain);
// As DrainSums, with the matrices and scales that the three calls below it have set.
OPREG_API void DrainAsSet(const Call& call, const Ref& dst, const Ref& src, Drain drain);
OPREG_API void SetDrainMatrices(const Call& call, int64_t matrices, int64_t srcMatrix, int64_t dstMatrix);
OPREG_API void SetDrainScale(const Call& call, uint64_t scale);
OPREG_API void SetDrainScales(const Call& call, const Ref& scales, bool clearUnitFlags);
OPREG_API void SetHf32(const Call& call, bool enabled);
OPREG_API void SetHf32Rounding(const Call& call, bool tiesToZero);

// The rows of sums in one unit of SetFixpipeNz2ndFlag's source stride.
#if __NPU_ARCH__ == 3510
constexpr int64_t kNdStrideRows = 1;
#else
constexpr int64_t kNdStrideRows = 16;
#endif

template <typename T>
static inline Drain DrainOf(const AscendC::FixpipeParamsV220& p, const AscendC::FixpipeConfig& config)
{
    const AscendC::CO2Layout layout = config.format;
    const int64_t unit = layout == AscendC::CO2Layout::NZ ? 32 / sizeof(T) : 1;
    return {layout,   p.mSize,    p.nSize,          p.srcStride, p.dstStride * unit, p.quantPre,   p.deqScalar,
            p.reluEn, p.unitFlag, p.isChannelSplit, p.ndNum,     p.srcNdStride * 16, p.dstNdStride};
}

template <typename T, AscendC::CO2Layout format>
static inline Drain DrainOf(const AscendC::FixpipeParamsArch3510<format>& p, const AscendC::FixpipeConfig& config)
{
    Drain drain{format, p.mSize, p.nSize, p.srcStride, p.dstStride, p.quantPre, p.deqScalar, p.reluEn, p.unitFlag,
                p.isChannelSplit};
    drain.halves = p.dualDstCtl, drain.subBlock = p.subBlockId, drain.toUb = config.isToUB;
    if constexpr (format == AscendC::CO2Layout::COLUMN_MAJOR) {
        drain.matrices = p.params.dnNum;
        drain.srcMatrix = p.params.srcNzMatrixStride;
        drain.dstMatrix = p.params.dstDnMatrixStride;
    } else {
        drain.matrices = p.params.ndNum;
        drain.srcMatrix = p.params.srcNdStride;
        drain.dstMatrix = p.params.dstNdStride;
    }
    return drain;
}

}  // namespace opreg::host

namespace AscendC {

template <typename T, typename U, typename S>
inline void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter, const MmadParams& p,
                 OPREG_SITE)
{
    opreg::host::MultiplyAsAsked({"Mmad", site}, RefOf(dst), RefOf(fm), RefOf(filter), nullptr, p,
                                 opreg::host::Product::Kind::Plain, !p.disableGemv);
}

template <typename T, typename U, typename S, typename V>
inline void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                 const LocalTensor<V>& bias, const MmadParams& p, OPREG_SITE)
{
    const opreg::host::Ref table = RefOf(bias);
    opreg::host::MultiplyAsAsked({"Mmad", site}, RefOf(dst), RefOf(fm), RefOf(filter), &table, p,
                                 opreg::host::Product::Kind::Plain, !p.disableGemv);
}

template <typename T = int32_t, typename U = int8_t>
inline void MmadWithSparse(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<U>& filter,
                           const MmadParams& p, OPREG_SITE)
{
    static_assert(std::is_same_v<T, int32_t> && std::is_same_v<U, int8_t>, "a sparse product sums int8_t as int32_t");
    opreg::host::MultiplyAsAsked({"MmadWithSparse", site}, RefOf(dst), RefOf(fm), RefOf(filter), nullptr, p,
                                 opreg::host::Product::Kind::Sparse, false);
}

#define OPREG_FIXPIPE(Dst, Params)                                                                                    \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>                                    \
    inline void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const Params& params, OPREG_SITE)               \
    {                                                                                                                 \
        opreg::host::DrainSums({"Fixpipe", site}, RefOf(dst), RefOf(src), opreg::host::DrainOf<T>(params, config));  \
    }                                                                                                                 \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>                                    \
    inline void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& cbufWorkspace,     \
                        const Params& params, OPREG_SITE)                                                             \
    {                                                                                                                 \
        const opreg::host::Ref scales = RefOf(cbufWorkspace);                                                         \
        opreg::host::Drain drain = opreg::host::DrainOf<T>(params, config);                                           \
        drain.scales = &scales;                                                                                       \
        opreg::host::DrainSums({"Fixpipe", site}, RefOf(dst), RefOf(src), drain);                                     \
    }
#define OPREG_COPY_SUMS(Dst)                                                                                          \
    template <typename T, typename U>                                                                                 \
    inline void DataCopy(const Dst<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& p, OPREG_SITE)    \
    {                                                                                                                 \
        opreg::host::DrainAsSet({"DataCopy", site}, RefOf(dst), RefOf(src),                                           \
                                {p.nz2ndEn ? CO2Layout::ROW_MAJOR : CO2Layout::NZ, p.mSize, p.nSize, p.srcStride,     \
                                 int64_t(p.dstStride * (p.nz2ndEn ? 1 : 32 / sizeof(T))), p.quantPre, 0,              \
                                 p.reluPre != 0, p.unitFlag, p.channelSplit});                                        \
    }
OPREG_FIXPIPE(GlobalTensor, FixpipeParamsV220)
OPREG_FIXPIPE(LocalTensor, FixpipeParamsV220)
#if __NPU_ARCH__ == 3510
OPREG_FIXPIPE(GlobalTensor, FixpipeParamsArch3510<config.format>)
OPREG_FIXPIPE(LocalTensor, FixpipeParamsArch3510<config.format>)
#endif
OPREG_COPY_SUMS(GlobalTensor)
OPREG_COPY_SUMS(LocalTensor)
#undef OPREG_FIXPIPE
#undef OPREG_COPY_SUMS

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride, OPREG_SITE)
{
    opreg::host::SetDrainMatrices({"SetFixpipeNz2ndFlag", site}, ndNum, srcNdStride * opreg::host::kNdStrideRows, dstNdStride);
}

inline void SetFixpipePreQuantFlag(uint64_t config, OPREG_SITE)
{
    opreg::host::SetDrainScale({"SetFixpipePreQuantFlag", site}, config);
}

template <typename T, bool setRelu = false>
inline void SetFixPipeConfig(const LocalTensor<T>& preData, bool isUnitFlag = false, OPREG_SITE)
{
    static_assert(!setRelu, "the host model has no ReLU slope per column");
    opreg::host::SetDrainScales({"SetFixPipeConfig", site}, RefOf(preData), isUnitFlag);
}

inline void SetHF32Mode(bool enabled, OPREG_SITE) { opreg::host::SetHf32({"SetHF32Mode", site}, enabled); }
inline void SetHF32Mode(HF32Mode mode, OPREG_SITE) { SetHF32Mode(mode == HF32Mode::ENABLE, site); }
inline void SetHF32TransMode(bool toZero, OPREG_SITE) { opreg::host::SetHf32Rounding({"SetHF32TransMode", site}, toZero); }
inline void SetHF32TransMode(HF32TransMode mode, OPREG_SITE) { SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO, site); }

// The order in which one Mmad fills L0C changes speed only.
inline void SetMMLayoutTransform(bool) {}
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}

}  // namespace AscendC
