// DataCopy and DataCopyPad without a change of layout, and the atomic modes of a copy to global memory.
#pragma once

#include "tensor.h"

namespace opreg::host {

enum class Atomic : uint8_t { None, Add, Max, Min };

// Lengths and gaps are in bytes.
struct Bursts {
    int64_t count;
    int64_t bytes;
    int64_t srcGap;
    int64_t dstGap;
};

struct Padding {
    bool given;
    uint32_t leftBytes;
    uint32_t rightBytes;
    Bits value;
    bool compact = false;  // the rows lie end to end in UB (950)
};

OPREG_API void CopyBlocks(const Call& call, const Ref& dst, const Ref& src, const Bursts& bursts);
OPREG_API void CopyPadded(const Call& call, const Ref& dst, const Ref& src, const Bursts& bursts, const Padding& padding);
OPREG_API void SetPadding(const Call& call, Bits value);
OPREG_API void SetAtomic(const Call& call, Atomic operation, DType type);
OPREG_API void SetAtomicType(const Call& call, DType type);
OPREG_API void FillGlobal(const Call& call, const Ref& dst, uint64_t count, Bits value);

}  // namespace opreg::host

namespace AscendC {

struct DataCopyParams {
    DataCopyParams() {}
    DataCopyParams(uint16_t count, uint16_t len, uint16_t srcStrideIn, uint16_t dstStrideIn)
        : blockCount(count), blockLen(len), srcStride(srcStrideIn), dstStride(dstStrideIn) {}

    uint16_t blockCount = 1;
    uint16_t blockLen = 0;
    union {
        uint16_t srcGap = 0;
        uint16_t srcStride;
    };
    union {
        uint16_t dstGap = 0;
        uint16_t dstStride;
    };
};

struct DataCopyExtParams {
#if __NPU_ARCH__ == 3510
    using Stride = int64_t;
#else
    using Stride = uint32_t;
#endif

    DataCopyExtParams() {}
    DataCopyExtParams(uint16_t count, uint32_t len, Stride srcStrideIn, Stride dstStrideIn, uint32_t rsvIn)
        : blockCount(count), blockLen(len), srcStride(srcStrideIn), dstStride(dstStrideIn), rsv(rsvIn) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Stride srcStride = 0;
    Stride dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() {}
    DataCopyPadExtParams(bool isPadValue, uint8_t leftPadValue, uint8_t rightPadValue, T padValue)
        : isPad(isPadValue), leftPadding(leftPadValue), rightPadding(rightPadValue), paddingValue(padValue) {}

    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    T paddingValue{};
};

struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

#define OPREG_DATA_COPY(Dst, Src)                                                                                   \
    template <typename T>                                                                                           \
    inline void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& params, OPREG_SITE)            \
    {                                                                                                               \
        opreg::host::CopyBlocks({"DataCopy", site}, RefOf(dst), RefOf(src),                                         \
                                {params.blockCount, params.blockLen * 32, params.srcStride * 32, params.dstStride * 32}); \
    }                                                                                                               \
    template <typename T>                                                                                           \
    inline void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count, OPREG_SITE)                          \
    {                                                                                                               \
        opreg::host::CopyBlocks({"DataCopy", site}, RefOf(dst), RefOf(src),                                         \
                                {1, static_cast<int64_t>(opreg::host::BytesOf<T>(count)), 0, 0});                   \
    }
OPREG_DATA_COPY(LocalTensor, GlobalTensor)
OPREG_DATA_COPY(GlobalTensor, LocalTensor)
OPREG_DATA_COPY(LocalTensor, LocalTensor)
#undef OPREG_DATA_COPY

// A gap counts bytes in global memory and 32-byte blocks in local memory.
#define OPREG_DATA_COPY_PAD(Params, PadParams)                                                                      \
    template <typename T>                                                                                           \
    inline void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params,            \
                            const PadParams& pad, OPREG_SITE)                                                       \
    {                                                                                                               \
        opreg::host::CopyPadded({"DataCopyPad", site}, RefOf(dst), RefOf(src),                                      \
                                {params.blockCount, params.blockLen, params.srcStride, params.dstStride * int64_t{32}}, \
                                {pad.isPad, uint32_t(pad.leftPadding * sizeof(T)),                                  \
                                 uint32_t(pad.rightPadding * sizeof(T)), opreg::host::BitsOf(pad.paddingValue)});   \
    }                                                                                                               \
    template <typename T>                                                                                           \
    inline void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& params, OPREG_SITE) \
    {                                                                                                               \
        opreg::host::CopyPadded({"DataCopyPad", site}, RefOf(dst), RefOf(src),                                      \
                                {params.blockCount, params.blockLen, params.srcStride * int64_t{32}, params.dstStride}, {}); \
    }
OPREG_DATA_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
OPREG_DATA_COPY_PAD(DataCopyParams, DataCopyPadParams)
#undef OPREG_DATA_COPY_PAD

template <typename T, TPosition pos = TPosition::MAX>
inline void SetPadValue(T paddingValue, OPREG_SITE)
{
    opreg::host::SetPadding({"SetPadValue", site}, opreg::host::BitsOf(paddingValue));
}

#define OPREG_SET_ATOMIC(Operation)                                                                                 \
    template <typename T>                                                                                           \
    inline void SetAtomic##Operation(OPREG_SITE)                                                                    \
    {                                                                                                               \
        opreg::host::SetAtomic({"SetAtomic" #Operation, site}, opreg::host::Atomic::Operation, opreg::host::kTypeOf<T>); \
    }
OPREG_SET_ATOMIC(Add)
OPREG_SET_ATOMIC(Max)
OPREG_SET_ATOMIC(Min)
#undef OPREG_SET_ATOMIC

template <typename T>
inline void SetAtomicType(OPREG_SITE) { opreg::host::SetAtomicType({"SetAtomicType", site}, opreg::host::kTypeOf<T>); }

inline void SetAtomicNone(OPREG_SITE)
{
    opreg::host::SetAtomic({"SetAtomicNone", site}, opreg::host::Atomic::None, opreg::host::DType::F32);
}

inline void DisableDmaAtomic(OPREG_SITE) { SetAtomicNone(site); }

template <typename T>
inline void InitOutput(GlobalTensor<T> gmWorkspaceAddr, uint32_t size, T value = 0, OPREG_SITE)
{
    opreg::host::FillGlobal({"InitOutput", site}, RefOf(gmWorkspaceAddr), size, opreg::host::BitsOf(value));
}

template <typename T>
inline void InitGlobalMemory(GlobalTensor<T>& gmWorkspaceAddr, uint64_t size, T value, OPREG_SITE)
{
    opreg::host::FillGlobal({"InitGlobalMemory", site}, RefOf(gmWorkspaceAddr), size, opreg::host::BitsOf(value));
}

}  // namespace AscendC
