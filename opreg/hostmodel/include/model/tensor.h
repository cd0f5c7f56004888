// LocalTensor and GlobalTensor.
#pragma once

#include "data_format.h"
#include "prelude.h"

namespace AscendC {

enum class TPosition : uint8_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, C2PIPE2GM,
    C2PIPE2LOCAL, MAX
};
using QuePosition = TPosition;

constexpr Hardware GetPhyType(TPosition position)
{
    switch (position) {
        case TPosition::GM: case TPosition::CO2: return Hardware::GM;
        case TPosition::A1: case TPosition::B1: case TPosition::C1: case TPosition::SHM: case TPosition::TSCM:
            return Hardware::L1;
        case TPosition::A2: return Hardware::L0A;
        case TPosition::B2: return Hardware::L0B;
        case TPosition::CO1: return Hardware::L0C;
        case TPosition::C2: return Hardware::BIAS;
        case TPosition::C2PIPE2GM: return Hardware::FIXBUF;
        default: return Hardware::UB;
    }
}

constexpr TPosition GetDefaultPosition(Hardware hard)
{
    constexpr TPosition positions[] = {TPosition::GM,  TPosition::VECCALC, TPosition::A1,        TPosition::A2, TPosition::B2,
                                       TPosition::CO1, TPosition::C2,      TPosition::C2PIPE2GM, TPosition::MAX};
    return positions[static_cast<int>(hard)];
}

enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };

#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t dims, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(dims, sizes, dims, sizes, format) {}
    ShapeInfo(uint8_t dims, const uint32_t sizes[], uint8_t originalDims, const uint32_t original[], DataFormat format)
        : shapeDim(dims), originalShapeDim(originalDims), dataFormat(format)
    {
        __builtin_memcpy(shape, sizes, sizeof(uint32_t) * (dims < 8 ? dims : 8));
        __builtin_memcpy(originalShape, original, sizeof(uint32_t) * (originalDims < 8 ? originalDims : 8));
    }

    uint8_t shapeDim = 0;
    uint8_t originalShapeDim = 0;
    uint32_t shape[8];
    uint32_t originalShape[8];
    DataFormat dataFormat = DataFormat::ND;
};

inline uint64_t GetShapeSize(const ShapeInfo& info)
{
    uint64_t size = 1;
    for (int dim = 0; dim < info.shapeDim; ++dim) {
        size *= info.shape[dim];
    }
    return size;
}

using TBufHandle = uint8_t*;
using TTagType = int32_t;
using TEventID = int8_t;
template <typename T>
using PrimT = T;

struct TBuffAddr {
    uint32_t dataLen = 0;
    uint32_t bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = 0xff;
};

}  // namespace AscendC

namespace opreg::host {

// What an operator on tensors gives: the instruction, which waits for its destination.
template <typename Instruction>
struct Deferred {
    Instruction into;
};
template <typename Instruction>
Deferred(Instruction) -> Deferred<Instruction>;

// An index that knows its line, for operators, which take no default argument.
struct Index {
    template <typename T>
    Index(T inValue, OPREG_SITE) : value(static_cast<int64_t>(inValue)), where(site) {}
    int64_t value;
    Site where;
};

OPREG_API Ref DescribeLocal(const AscendC::TBuffAddr& address, DType type);
OPREG_API AscendC::TBuffAddr PlaceLocal(const Call& call, AscendC::TPosition position, uint64_t address, uint64_t bytes);
OPREG_API void ReadScalar(const Call& call, const Ref& tensor, int64_t offset, void* value, uint32_t bytes);
OPREG_API void WriteScalar(const Call& call, const Ref& tensor, int64_t offset, const void* value, uint32_t bytes);
// The model cannot see what is done through a reference or a pointer, so local bytes count as written from here on.
OPREG_API void* ExposeScalar(const Call& call, const Ref& tensor, int64_t offset, uint32_t bytes);
OPREG_API uint64_t ExposeLocal(const Ref& tensor);
// In a unit with vector functions, they stay unwritten until something changes them.
OPREG_API uint64_t ExposeToRegisters(const Ref& tensor);
OPREG_API AscendC::TTagType& UserTag(const Call& call, AscendC::TBufHandle handle);

// The scalar accesses that local and global tensors share.
template <typename Tensor, typename T>
class ScalarAccess {
#if __NPU_ARCH__ == 2201
    static_assert(kTypeOf<T> < DType::E4M3 || kTypeOf<T> > DType::E8M0, "A2 and A3 have no 8-bit floats; move them as uint8_t");
#endif

public:
    T GetValue(uint64_t index, OPREG_SITE) const
    {
        T value;
        ReadScalar({"GetValue", site}, Self(), BytesOf<T>(index), &value, sizeof(T));
        if constexpr (kTypeOf<T> == DType::I4) {
            value = T(value.bits >> (index % 2 * 4));
        }
        return value;
    }

    template <typename S>
    void SetValue(uint64_t index, S value, OPREG_SITE) const
    {
        T stored = static_cast<T>(value);
        if constexpr (kTypeOf<T> == DType::I4) {
            const int other = *static_cast<uint8_t*>(ExposeScalar({"SetValue", site}, Self(), index / 2, 1));
            stored.bits = int8_t(index % 2 ? (other & 0xf) | stored.bits << 4 : (other & 0xf0) | stored.bits);
        }
        WriteScalar({"SetValue", site}, Self(), BytesOf<T>(index), &stored, sizeof(T));
    }

    T& operator()(Index index) const
    {
        return *static_cast<T*>(ExposeScalar({"operator()", index.where}, Self(), BytesOf<T>(index.value), sizeof(T)));
    }

    void SetShapeInfo(const AscendC::ShapeInfo& info) { shapeInfo_ = info; }
    AscendC::ShapeInfo GetShapeInfo() const { return shapeInfo_; }

private:
    Ref Self() const { return RefOf(static_cast<const Tensor&>(*this)); }

    AscendC::ShapeInfo shapeInfo_;
};

}  // namespace opreg::host

namespace AscendC {

template <typename T>
class LocalTensor : public opreg::host::ScalarAccess<LocalTensor<T>, T> {
public:
    using PrimType = T;

    LocalTensor() {}
    explicit LocalTensor(const TBuffAddr& address) : address_(address) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t tileSize, OPREG_SITE)
        : address_(opreg::host::PlaceLocal({"LocalTensor", site}, position, address, opreg::host::BytesOf<T>(tileSize)))
    {}

    template <typename Instruction>
    void operator=(const opreg::host::Deferred<Instruction>& result) { result.into(*this); }

    // An offset past the end leaves an empty tensor: only using it is a fault.
    LocalTensor operator[](uint32_t offset) const
    {
        const uint64_t bytes = opreg::host::BytesOf<T>(offset);
        TBuffAddr rest = address_;
        rest.bufferAddr += static_cast<uint32_t>(bytes);
        rest.dataLen = bytes < rest.dataLen ? rest.dataLen - static_cast<uint32_t>(bytes) : 0;
        return LocalTensor(rest);
    }

    template <typename U>
    LocalTensor<U> ReinterpretCast() const { return LocalTensor<U>(address_); }

#if __NPU_ARCH__ == 3510 && !defined(OPREG_WITHOUT_REGISTERS)
    uint64_t GetPhyAddr(uint32_t offset = 0) const { return opreg::host::ExposeToRegisters(RefOf((*this)[offset])); }
#else
    uint64_t GetPhyAddr(uint32_t offset = 0) const { return opreg::host::ExposeLocal(RefOf((*this)[offset])); }
#endif
    int32_t GetPosition() const { return address_.logicPos; }
    uint32_t GetSize() const { return address_.dataLen * 2 / opreg::host::BytesOf<T>(2); }
    uint32_t GetLength() const { return address_.dataLen; }
    void SetSize(uint32_t size) { address_.dataLen = opreg::host::BytesOf<T>(size); }
    void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }
    void SetAddr(const TBuffAddr& address) { address_ = address; }
    TBufHandle GetBufferHandle() const { return address_.bufferHandle; }
    void SetUserTag(TTagType tag, OPREG_SITE) { opreg::host::UserTag({"SetUserTag", site}, GetBufferHandle()) = tag; }
    TTagType GetUserTag(OPREG_SITE) const { return opreg::host::UserTag({"GetUserTag", site}, GetBufferHandle()); }

    template <typename S>
    void SetAddrWithOffset(LocalTensor<S>& source, uint32_t offset) { address_ = source[offset].address_; }

    TBuffAddr address_;
};

template <typename T>
class GlobalTensor : public opreg::host::ScalarAccess<GlobalTensor<T>, T> {
public:
    using PrimType = T;

    GlobalTensor() {}

    void SetGlobalBuffer(__gm__ T* buffer, uint64_t size = 0)
    {
        address_ = origin_ = buffer;
        bufferSize_ = size;
    }

    GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor rest = *this;
        rest.address_ = GetPhyAddr(offset);
        rest.bufferSize_ = offset < bufferSize_ ? bufferSize_ - offset : 0;
        return rest;
    }

    template <typename U>
    GlobalTensor<U> ReinterpretCast() const
    {
        GlobalTensor<U> other;
        other.address_ = reinterpret_cast<__gm__ U*>(address_);
        other.origin_ = reinterpret_cast<__gm__ U*>(origin_);
        other.uncached_ = uncached_;
        other.bufferSize_ = opreg::host::BytesOf<T>(bufferSize_) * 2 / opreg::host::BytesOf<U>(2);
        return other;
    }

    const __gm__ T* GetPhyAddr() const { return address_; }
    __gm__ T* GetPhyAddr(uint64_t offset) const
    {
        return reinterpret_cast<__gm__ T*>(reinterpret_cast<uintptr_t>(address_) + opreg::host::BytesOf<T>(offset));
    }
    uint64_t GetSize() const { return bufferSize_; }

    // A hint changes speed only.
    template <CacheRwMode rwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode)
    {
        uncached_ = mode == CacheMode::CACHE_MODE_DISABLE ? static_cast<uint8_t>(rwMode) : 0;
    }

    __gm__ T* address_ = nullptr;
    __gm__ T* origin_ = nullptr;  // picks the allocation that bounds every access
    uint64_t bufferSize_ = 0;
    uint8_t uncached_ = 0;
};

template <typename T>
inline opreg::host::Ref RefOf(const LocalTensor<T>& tensor)
{
    return opreg::host::DescribeLocal(tensor.address_, opreg::host::kTypeOf<T>);
}

template <typename T>
inline opreg::host::Ref RefOf(const GlobalTensor<T>& tensor)
{
    return {reinterpret_cast<uintptr_t>(tensor.address_), reinterpret_cast<uintptr_t>(tensor.origin_), Hardware::GM,
            opreg::host::kTypeOf<T>, tensor.uncached_};
}

template <Hardware hard = Hardware::UB>
class LocalMemAllocator {
public:
    uint32_t GetCurAddr() const { return head_; }

    template <TPosition pos, typename T>
    LocalTensor<T> Alloc(uint32_t tileSize, OPREG_SITE)
    {
        static_assert(GetPhyType(pos) == hard, "the position lies in another memory than this allocator's");
        const LocalTensor<T> tensor(pos, head_, tileSize, site);
        head_ += (tensor.GetLength() + 31) / 32 * 32;
        return tensor;
    }

    template <TPosition pos, typename T, uint32_t tileSize>
    LocalTensor<T> Alloc(OPREG_SITE) { return Alloc<pos, T>(tileSize, site); }
    template <typename T>
    LocalTensor<T> Alloc(uint32_t tileSize, OPREG_SITE) { return Alloc<kPosition, T>(tileSize, site); }
    template <typename T, uint32_t tileSize>
    LocalTensor<T> Alloc(OPREG_SITE) { return Alloc<kPosition, T>(tileSize, site); }

private:
    static constexpr TPosition kPosition = GetDefaultPosition(hard);

    uint32_t head_ = 0;
};

}  // namespace AscendC

namespace opreg::host {
using AscendC::RefOf;
}
