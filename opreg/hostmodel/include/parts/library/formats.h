// The interfaces that change how a tensor lies in UB: Pad, UnPad, Transpose and TransData.
#pragma once

#include "../gather/transpose.h"
#include "../math/operand.h"
#include "../std.h"
#include "sizes.h"
#include "tiling_structs.h"

namespace AscendC {

struct PadParams {
    constexpr PadParams(uint16_t left = 0, uint16_t right = 0, int32_t value = 0)
        : leftPad(left), rightPad(right), padValue(value)
    {
    }

    uint16_t leftPad, rightPad;
    int32_t padValue;
};

struct UnPadParams {
    constexpr UnPadParams(uint16_t left = 0, uint16_t right = 0) : leftPad(left), rightPad(right) {}

    uint16_t leftPad, rightPad;
};

template <typename T, typename U>
struct TransDataParams {
    T srcLayout;
    U dstLayout;
};

}  // namespace AscendC

namespace opreg::host {

// The lengths of a Layout.
struct Lengths {
    int64_t rank;
    int64_t each[8];
};

template <typename Layout>
Lengths LengthsOf(const Layout& layout)
{
    static_assert(AscendC::is_layout_v<Layout>, "TransDataParams holds two Layouts");
    return std::apply(
        [](auto... each) {
            return Lengths{sizeof...(each), {static_cast<int64_t>(each)...}};
        },
        layout.GetShape());
}

OPREG_API void PadRows(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp,
                       const AscendC::PadParams& params, const PadTiling& tiling);
OPREG_API void UnPadRows(const Call& call, const Ref& dst, const Ref& src, const AscendC::UnPadParams& params,
                         const UnPadTiling& tiling);
OPREG_API void TransposeHeads(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp,
                              AscendC::TransposeType type, const ConfusionTransposeTiling& tiling);
OPREG_API void ChangeFormat(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp,
                            const AscendC::TransDataConfig& config, const Lengths& srcShape, const Lengths& dstShape);

}  // namespace opreg::host

namespace AscendC {

// clang-format off
OPREG_WITH_AND_WITHOUT_TMP(
    (typename T), Pad, (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src), const PadParams& params), (const PadTiling& tiling, ),
    (opreg::host::PadRows(call, RefOf(dst), RefOf(src), tmp, params, tiling)))

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T), UnPad, (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src), const UnPadParams& params), (const UnPadTiling& tiling, ),
    (static_cast<void>(tmp); opreg::host::UnPadRows(call, RefOf(dst), RefOf(src), params, tiling)))

#define OPREG_TRANSPOSE(name)                                                                                          \
    OPREG_WITH_AND_WITHOUT_TMP(                                                                                        \
        (typename T), name, (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src)),                                                \
        (TransposeType type, const ConfusionTransposeTiling& tiling, ),                                                \
        (opreg::host::TransposeHeads(call, RefOf(dst), RefOf(src), tmp, type, tiling)))
OPREG_TRANSPOSE(Transpose)
OPREG_TRANSPOSE(ConfusionTranspose)
#undef OPREG_TRANSPOSE

OPREG_WITH_AND_WITHOUT_TMP(
    (const TransDataConfig& config, typename T, typename U, typename S), TransData,
    (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src)), (const TransDataParams<U, S>& params, ),
    (opreg::host::ChangeFormat(call, RefOf(dst), RefOf(src), tmp, config, opreg::host::LengthsOf(params.srcLayout),
                               opreg::host::LengthsOf(params.dstLayout))))
// clang-format on

}  // namespace AscendC
