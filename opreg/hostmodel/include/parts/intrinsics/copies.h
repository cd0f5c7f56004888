// The copies on pointers: bisheng's own, and the functions of asc-devkit's dav_c220/kernel_operator_data_copy_impl.h
// that lie between those and DataCopy.
#pragma once

#include "model/copy.h"
#include "pointers.h"

namespace AscendC {

#define OPREG_UB(pointer) opreg::host::InUb({__func__, site}, pointer)

template <typename T>
inline void DataCopyGM2UBImpl(__ubuf__ T* dst, __gm__ T* src, const DataCopyParams& params, OPREG_SITE)
{
    DataCopy(OPREG_UB(dst), opreg::host::InGm(src), params, site);
}

template <typename T>
inline void DataCopyUB2GMImpl(__gm__ T* dst, __ubuf__ T* src, const DataCopyParams& params, OPREG_SITE)
{
    DataCopy(opreg::host::InGm(dst), OPREG_UB(src), params, site);
}

template <typename T>
inline void DataCopyUB2UBImpl(__ubuf__ T* dst, __ubuf__ T* src, const DataCopyParams& params, OPREG_SITE)
{
    DataCopy(OPREG_UB(dst), OPREG_UB(src), params, site);
}

#define OPREG_PADDED_COPIES(Params, PadParams)                                                                   \
    template <typename T>                                                                                        \
    inline void DataCopyPadGm2UBImpl(__ubuf__ T* dst, __gm__ T* src, const Params& params, const PadParams& pad, \
                                     OPREG_SITE)                                                                 \
    {                                                                                                            \
        DataCopyPad(OPREG_UB(dst), opreg::host::InGm(src), params, pad, site);                                   \
    }                                                                                                            \
    template <typename T>                                                                                        \
    inline void DataCopyPadUB2GMImpl(__gm__ T* dst, __ubuf__ T* src, const Params& params, OPREG_SITE)           \
    {                                                                                                            \
        DataCopyPad(opreg::host::InGm(dst), OPREG_UB(src), params, site);                                        \
    }
OPREG_PADDED_COPIES(DataCopyParams, DataCopyPadParams)
OPREG_PADDED_COPIES(DataCopyExtParams, DataCopyPadExtParams<T>)
#undef OPREG_PADDED_COPIES
#undef OPREG_UB

}  // namespace AscendC

namespace opreg::host::builtins {

#define OPREG_BURSTS uint8_t /* sid */, uint16_t bursts, uint16_t blocks, uint16_t srcGap, uint16_t dstGap
#define OPREG_BLOCK_COPY(name, Impl, to, from)                                                 \
    inline void name(to void* dst, const from void* src, OPREG_BURSTS, OPREG_SITE)             \
    {                                                                                          \
        const Scope scope(#name, site);                                                        \
        AscendC::Impl((to uint8_t*)dst, (from uint8_t*)src, {bursts, blocks, srcGap, dstGap}); \
    }
OPREG_BLOCK_COPY(copy_gm_to_ubuf, DataCopyGM2UBImpl, __ubuf__, __gm__)
OPREG_BLOCK_COPY(copy_ubuf_to_gm, DataCopyUB2GMImpl, __gm__, __ubuf__)
OPREG_BLOCK_COPY(copy_ubuf_to_ubuf, DataCopyUB2UBImpl, __ubuf__, __ubuf__)
#undef OPREG_BURSTS
#undef OPREG_BLOCK_COPY

// The padding counts elements, and takes the value of set_mov_pad_val.
#define OPREG_BYTE_COPIES(bits)                                                                                  \
    inline void copy_gm_to_ubuf_align_b##bits(__ubuf__ void* dst, const __gm__ void* src, uint8_t /* sid */,     \
                                              uint16_t bursts, uint32_t bytes, uint8_t left, uint8_t right,      \
                                              uint32_t srcGap, uint32_t dstGap, OPREG_SITE)                      \
    {                                                                                                            \
        using T = uint##bits##_t;                                                                                \
        const Scope scope(__func__, site);                                                                       \
        AscendC::DataCopyPadGm2UBImpl((__ubuf__ T*)dst, (__gm__ T*)src,                                          \
                                      AscendC::DataCopyExtParams(bursts, bytes, srcGap, dstGap, 0),              \
                                      {false, left, right, 0});                                                  \
    }                                                                                                            \
    inline void copy_ubuf_to_gm_align_b##bits(__gm__ void* dst, const __ubuf__ void* src, uint8_t /* sid */,     \
                                              uint16_t bursts, uint32_t bytes, uint8_t /* left */,               \
                                              uint8_t /* right */, uint32_t srcGap, uint32_t dstGap, OPREG_SITE) \
    {                                                                                                            \
        using T = uint##bits##_t;                                                                                \
        const Scope scope(__func__, site);                                                                       \
        AscendC::DataCopyPadUB2GMImpl((__gm__ T*)dst, (__ubuf__ T*)src,                                          \
                                      AscendC::DataCopyExtParams(bursts, bytes, srcGap, dstGap, 0));             \
    }
OPREG_BYTE_COPIES(8)
OPREG_BYTE_COPIES(16)
OPREG_BYTE_COPIES(32)
#undef OPREG_BYTE_COPIES

inline void set_mov_pad_val(uint64_t bits, OPREG_SITE)
{
    SetPadding({"set_mov_pad_val", site}, bits);
}

}  // namespace opreg::host::builtins
