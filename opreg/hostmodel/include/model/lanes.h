// Masks, repeats and strides: which elements a vector instruction covers.
#pragma once

#include "tensor.h"

namespace AscendC {

constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr uint8_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr int32_t DEFAULT_BLOCK_SIZE = 256;
constexpr int32_t DEFAULT_C0_SIZE = 32;
constexpr int32_t BLOCK_CUBE = 16;
constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr uint8_t MAX_REPEAT_TIMES = 255;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16;
constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint64_t FULL_MASK = ~0ull;
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

enum class MaskMode : uint8_t { NORMAL, COUNTER };

struct UnaryRepeatParams {
    UnaryRepeatParams() {}
    UnaryRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep, bool halfBlockIn = false)
        : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep), halfBlock(halfBlockIn) {}

    uint32_t blockNumber = 8;
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false, halfBlock = false;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() {}
    BinaryRepeatParams(uint8_t dstBlk, uint8_t src0Blk, uint8_t src1Blk, uint8_t dstRep, uint8_t src0Rep, uint8_t src1Rep)
        : dstBlkStride(dstBlk), src0BlkStride(src0Blk), src1BlkStride(src1Blk), dstRepStride(dstRep),
          src0RepStride(src0Rep), src1RepStride(src1Rep) {}

    uint32_t blockNumber = 8;
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false;
};

}  // namespace AscendC

namespace opreg::host {

struct Lanes {
    enum Kind : uint8_t {
        Count,     // the first `low` elements, whatever the strides
        Leading,   // the first `low` of each repeat; in counter mode, of the whole instruction
        Bitwise,   // a bit per element of each repeat
        Register,  // as SetVectorMask left it
    };

    Kind kind;
    uint64_t low;
    uint64_t high;
    int64_t repeats;
};

inline Lanes FirstLanes(int64_t count) { return {Lanes::Count, static_cast<uint64_t>(count), 0, 0}; }

// Either form of a `mask` parameter.
struct Mask {
    template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
    Mask(T count) : lanes{Lanes::Leading, static_cast<uint64_t>(count), 0, 0} {}
    Mask(const uint64_t* bits) : lanes{Lanes::Bitwise, bits[0], bits[1], 0} {}

    Lanes Over(int64_t repeats, bool isSetMask = true) const
    {
        return {isSetMask ? lanes.kind : Lanes::Register, lanes.low, lanes.high, repeats};
    }

    Lanes lanes;
};

// A tensor with its strides in 32-byte blocks, or a scalar.
struct Operand {
    enum Kind : uint8_t { Absent, Tensor, Scalar };

    Operand() : ref{}, kind(Absent) {}
    OPREG_API Operand(const AscendC::TBuffAddr& address, DType type, int32_t inBlockStride, int32_t inRepeatStride);
    template <typename T>
    Operand(const AscendC::LocalTensor<T>& tensor, int32_t inBlockStride = 1, int32_t inRepeatStride = 8)
        : Operand(tensor.address_, kTypeOf<T>, inBlockStride, inRepeatStride) {}
    Operand(Bits value, DType type) : ref{value, 0, Memory::MAX, type}, kind(Scalar) {}

    Ref ref;  // a scalar's bits are its address
    Kind kind;
    int32_t blockStride = 1;
    int32_t repeatStride = 8;
};

template <typename T>
inline Operand ScalarOperand(const T& value) { return Operand(BitsOf(value), kTypeOf<T>); }

OPREG_API void SetMask(const Call& call, const Lanes& lanes);
OPREG_API void SetMaskMode(const Call& call, bool counts);

}  // namespace opreg::host

namespace AscendC {

template <typename T, MaskMode mode = MaskMode::NORMAL>
inline void SetVectorMask(uint64_t maskHigh, uint64_t maskLow, OPREG_SITE)
{
    opreg::host::SetMask({"SetVectorMask", site}, {opreg::host::Lanes::Bitwise, maskLow, maskHigh, 0});
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
inline void SetVectorMask(int32_t len, OPREG_SITE)
{
    const auto kind = mode == MaskMode::COUNTER ? opreg::host::Lanes::Bitwise : opreg::host::Lanes::Leading;
    opreg::host::SetMask({"SetVectorMask", site}, {kind, static_cast<uint64_t>(len), 0, 0});
}

inline void ResetMask(OPREG_SITE) { SetVectorMask<uint8_t>(FULL_MASK, FULL_MASK, site); }
inline void SetMaskCount(OPREG_SITE) { opreg::host::SetMaskMode({"SetMaskCount", site}, true); }
inline void SetMaskNorm(OPREG_SITE) { opreg::host::SetMaskMode({"SetMaskNorm", site}, false); }

}  // namespace AscendC
