// Helpers from asc-devkit's impl/basic_api, and other spellings of its interfaces.
#pragma once

#include "model/vector.h"
#include "parts/cube/mmad.h"

// Preloading changes speed only.
#define PRELOAD(length) \
    {                   \
    }

namespace AscendC {

constexpr int32_t HALF_FACTOR = 2;

using TrueType = std::true_type;
using FalseType = std::false_type;

// It tells CANN's own bounds check of more memory, and does nothing in a build without that check.
template <typename T>
inline void OOMCheckAddrRange(__gm__ T*, uint64_t)
{
}

template <typename T, typename U, typename S>
inline void MmadImpl(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                     const MmadParams& params, OPREG_SITE)
{
    Mmad(dst, fm, filter, params, site);
}

template <typename T, typename U, typename S, typename V>
inline void MmadImpl(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                     const LocalTensor<V>& bias, const MmadParams& params, OPREG_SITE)
{
    Mmad(dst, fm, filter, bias, params, site);
}

template <typename T, template <typename> class Src, typename Params>
inline void LoadDataImpl(const LocalTensor<T>& dst, const Src<T>& src, const Params& params, OPREG_SITE)
{
    LoadData(dst, src, params, site);
}

template <typename T, const IsResetLoad3dConfig& config>
inline void LoadDataImpl(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<T>& params,
                         OPREG_SITE)
{
    LoadData<T, config>(dst, src, params, site);
}

template <typename T, bool setRelu = false>
inline void SetFixPipeConfigImpl(const LocalTensor<T>& preData, bool isUnitFlag = false, OPREG_SITE)
{
    SetFixPipeConfig<T, setRelu>(preData, isUnitFlag, site);
}

// As in `Adds<float, float, false>`, which also names the scalar's type. No call deduces U.
#define OPREG_NAMING_SCALAR(Name)                                                                             \
    template <typename T, typename U, bool isSetMask = true>                                                  \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                    \
                     const std::enable_if_t<std::is_same_v<T, U>, T>& scalarValue, int32_t count, OPREG_SITE) \
    {                                                                                                         \
        Name<T, isSetMask>(dst, src, scalarValue, count, site);                                               \
    }                                                                                                         \
    template <typename T, typename U, bool isSetMask = true>                                                  \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                    \
                     const std::enable_if_t<std::is_same_v<T, U>, T>& scalarValue,                            \
                     OPREG_MASK_PARAMS(UnaryRepeatParams), OPREG_SITE)                                        \
    {                                                                                                         \
        Name<T, isSetMask>(dst, src, scalarValue, mask, repeatTime, params, site);                            \
    }
OPREG_NAMING_SCALAR(Adds)
OPREG_NAMING_SCALAR(Muls)
OPREG_NAMING_SCALAR(Maxs)
OPREG_NAMING_SCALAR(Mins)
OPREG_NAMING_SCALAR(LeakyRelu)
OPREG_NAMING_SCALAR(ShiftLeft)
OPREG_NAMING_SCALAR(ShiftRight)
#undef OPREG_NAMING_SCALAR

}  // namespace AscendC
