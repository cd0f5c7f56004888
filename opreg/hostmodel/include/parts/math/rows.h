// The high-level interfaces that reduce, scan, repeat or count along an axis.
#pragma once

#include "operand.h"

namespace opreg::host {

// `rows` runs of `columns` elements, each `stride` elements after the last.
struct Grid {
    int64_t rows;
    int64_t columns;
    int64_t stride;
};

OPREG_API void ReduceAxis(const Call& call, RowReduction kind, const Ref& dst, const Ref& src, const Tmp& tmp,
                          const uint32_t* shape, bool alongRows, bool padded, bool reuse);
OPREG_API void SumRows(const Call& call, bool mean, const Ref& dst, const Ref& src, const Tmp& tmp, const Grid& grid, DType sums);
// `lastRow` may be null.
OPREG_API void CumulativeSum(const Call& call, const Ref& dst, const Ref* lastRow, const Ref& src, const Tmp& tmp,
                             int64_t rows, int64_t columns, bool alongRows);
OPREG_API void BroadcastAxis(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, int32_t rank, int32_t axis,
                             const uint32_t* dstShape, const uint32_t* srcShape);
OPREG_API void Progression(const Call& call, const Ref& dst, const MathOperand& first, const MathOperand& step, int64_t count);

}  // namespace opreg::host

namespace AscendC {

namespace Pattern::Reduce {
struct AR { static constexpr bool alongRows = true; };
struct RA { static constexpr bool alongRows = false; };
}  // namespace Pattern::Reduce

#define OPREG_REDUCE(kind)                                                                                            \
    OPREG_WITH_AND_WITHOUT_TMP((class T, class pattern, bool isReuseSource = false), Reduce##kind,                    \
                               (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src)), (const uint32_t srcShape[], bool srcInnerPad, ), \
                               (opreg::host::ReduceAxis(call, opreg::host::RowReduction::kind, RefOf(dst), RefOf(src), tmp, \
                                                        srcShape, pattern::alongRows, srcInnerPad, isReuseSource)))
OPREG_REDUCE(Sum)
OPREG_REDUCE(Mean)
OPREG_REDUCE(Max)
OPREG_REDUCE(Min)
OPREG_REDUCE(Prod)
OPREG_REDUCE(Any)
OPREG_REDUCE(All)
#undef OPREG_REDUCE

struct SumParams { uint32_t outter = 1; uint32_t inner; uint32_t n; };
struct MeanParams { uint32_t outter = 1; uint32_t inner; uint32_t n; };

OPREG_WITH_AND_WITHOUT_TMP((typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false), Sum,
                           (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src)), (const SumParams& sizes, ),
                           (opreg::host::SumRows(call, false, RefOf(dst), RefOf(src), tmp, {sizes.outter, sizes.n, sizes.inner},
                                                 opreg::host::kTypeOf<T>)))

OPREG_WITH_AND_WITHOUT_TMP((typename T, typename accType = T, bool isReuseSource = false, bool isBasicBlock = false,
                            int32_t reduceDim = -1),
                           Mean, (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src)), (const MeanParams& sizes, ),
                           (opreg::host::SumRows(call, true, RefOf(dst), RefOf(src), tmp, {sizes.outter, sizes.n, sizes.inner},
                                                 opreg::host::kTypeOf<accType>)))

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };

struct CumSumConfig {
    bool isLastAxis = true;
    bool isReuseSource = false;
    bool outputLastRow = false;
    CumSumAlgorithm algorithm = {};
};

struct CumSumInfo { uint32_t outter = 0; uint32_t inner = 0; };
inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

OPREG_WITH_AND_WITHOUT_TMP((typename T, const CumSumConfig& config = defaultCumSumConfig), CumSum,
                           (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, lastRow), OPREG_LOCAL(T, src)), (const CumSumInfo& sizes, ),
                           (const opreg::host::Ref last = RefOf(lastRow);
                            opreg::host::CumulativeSum(call, RefOf(dst), config.outputLastRow ? &last : nullptr, RefOf(src), tmp,
                                                       sizes.outter, sizes.inner, config.isLastAxis)))

#define OPREG_BROADCAST(name)                                                                                         \
    OPREG_WITH_AND_WITHOUT_TMP((typename T, int32_t dim, int32_t axis, bool isReuseSource = false), name,             \
                               (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src), const uint32_t dstShape[dim], const uint32_t srcShape[dim]), \
                               (), (opreg::host::BroadcastAxis(call, RefOf(dst), RefOf(src), tmp, dim, axis, dstShape, srcShape)))
OPREG_BROADCAST(Broadcast)
OPREG_BROADCAST(BroadCast)
#undef OPREG_BROADCAST

template <typename T>
inline void Arange(OPREG_LOCAL(T, dst), const T first, const T step, const int32_t count, OPREG_SITE)
{
    opreg::host::Progression({"Arange", site}, RefOf(dst), first, step, count);
}

template <typename T>
inline void ArithProgression(OPREG_LOCAL(T, dst), const T first, const T step, const int32_t count, OPREG_SITE)
{
    opreg::host::Progression({"ArithProgression", site}, RefOf(dst), first, step, count);
}

}  // namespace AscendC
