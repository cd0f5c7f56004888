// Loads and stores between UB and registers. The names that start with DataCopy are the older ones.
#pragma once

#include "library.h"

namespace opreg::host::reg {

using AscendC::Reg::AddrReg;
using AscendC::Reg::PostLiteral;

template <typename T>
inline T* Plus(T* address, int64_t bytes)
{
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) + bytes);
}

// The address of this access. With POST_MODE_UPDATE, the pointer moves on after it.
template <PostLiteral mode, typename T>
inline T* Step(T*& address, int64_t bytes)
{
    T* const before = address;
    if constexpr (mode == PostLiteral::POST_MODE_UPDATE) {
        address = Plus(before, bytes);
        return before;
    } else {
        return Plus(before, bytes);
    }
}

template <PostLiteral mode, typename T>
inline T* StepElements(T*& address, int64_t count)
{
    return Step<mode>(address, count * static_cast<int64_t>(sizeof(T)));
}

template <LoadDist dist, typename T, typename U>
inline void LoadOne(const Call& call, U& dst, T* address, const UnalignReg* unaligned = nullptr)
{
    static_assert(dist < LoadDist::DIST_DINTLV_B8, "this LoadDist fills two registers");
    LoadLanes(call, dist, OperandOf<Opcode::Load, T>(dst), nullptr, address, unaligned);
}

template <LoadDist dist, typename T, typename U>
inline void LoadTwo(const Call& call, U& dst0, U& dst1, T* address)
{
    static_assert(dist >= LoadDist::DIST_DINTLV_B8, "this LoadDist fills one register");
    const Operand second = OperandOf<Opcode::Load, T>(dst1);
    LoadLanes(call, dist, OperandOf<Opcode::Load, T>(dst0), &second, address);
}

template <StoreDist dist, typename T, typename U>
inline void StoreOne(const Call& call, T* address, U& src, const MaskReg& mask)
{
    static_assert(dist < StoreDist::DIST_INTLV_B8, "this StoreDist takes two registers");
    StoreLanes(call, dist, address, OperandOf<Opcode::Store, T>(src), nullptr, mask);
}

template <StoreDist dist, typename T, typename U>
inline void StoreTwo(const Call& call, T* address, U& src0, U& src1, const MaskReg& mask)
{
    static_assert(dist >= StoreDist::DIST_INTLV_B8, "this StoreDist takes one register");
    const Operand second = OperandOf<Opcode::Store, T>(src1);
    StoreLanes(call, dist, address, OperandOf<Opcode::Store, T>(src0), &second, mask);
}

}  // namespace opreg::host::reg

namespace AscendC::Reg {

namespace model = opreg::host::reg;

template <typename T>
inline AddrReg CreateAddrReg(uint16_t index0, uint32_t stride0, uint16_t index1 = 0, uint32_t stride1 = 0,
                             uint16_t index2 = 0, uint32_t stride2 = 0, uint16_t index3 = 0, uint32_t stride3 = 0)
{
    return {(index0 * stride0 + index1 * stride1 + index2 * stride2 + index3 * stride3) * uint32_t{sizeof(T)}};
}

// clang-format off
#define OPREG_ALIGNED_LOADS(Name)                                                                                      \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                               \
    inline void Name(U& dstReg, T* srcAddr, OPREG_SITE)                                                                \
    { model::LoadOne<dist>({#Name, site}, dstReg, srcAddr); }                                                          \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist = LoadDist::DIST_NORM, typename U>         \
    inline void Name(U& dstReg, T*& srcAddr, int32_t stride, OPREG_SITE)                                               \
    { model::LoadOne<dist>({#Name, site}, dstReg, model::StepElements<postMode>(srcAddr, stride)); }                   \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                               \
    inline void Name(U& dstReg, T* srcAddr, AddrReg offset, OPREG_SITE)                                                \
    { model::LoadOne<dist>({#Name, site}, dstReg, model::Plus(srcAddr, offset.bytes)); }                               \
                                                                                                                       \
    template <typename T = DefaultType, LoadDist dist, typename U>                                                     \
    inline void Name(U& dstReg0, U& dstReg1, T* srcAddr, OPREG_SITE)                                                   \
    { model::LoadTwo<dist>({#Name, site}, dstReg0, dstReg1, srcAddr); }                                                \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist, typename U>                               \
    inline void Name(U& dstReg0, U& dstReg1, T*& srcAddr, int32_t stride, OPREG_SITE)                                  \
    { model::LoadTwo<dist>({#Name, site}, dstReg0, dstReg1, model::StepElements<postMode>(srcAddr, stride)); }         \
    template <typename T = DefaultType, LoadDist dist, typename U>                                                     \
    inline void Name(U& dstReg0, U& dstReg1, T* srcAddr, AddrReg offset, OPREG_SITE)                                   \
    { model::LoadTwo<dist>({#Name, site}, dstReg0, dstReg1, model::Plus(srcAddr, offset.bytes)); }                     \
                                                                                                                       \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U>                                             \
    inline void Name(U& dstReg, T* srcAddr, uint32_t dataBlockStride, MaskReg& mask, OPREG_SITE)                       \
    { model::LoadBlocks({#Name, site}, OPREG_MOVED(T, dstReg), srcAddr, dataBlockStride, nullptr, mask); }             \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U>                       \
    inline void Name(U& dstReg, T*& srcAddr, uint32_t dataBlockStride, uint32_t repeatStride, MaskReg& mask,           \
                     OPREG_SITE)                                                                                       \
    { Name<T, dataMode>(dstReg, OPREG_STEP_BLOCKS(srcAddr), dataBlockStride, mask, site); }                            \
                                                                                                                       \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    inline void Name(MaskReg& mask, T* srcAddr, OPREG_SITE)                                                            \
    { model::LoadMask({#Name, site}, dist, mask, srcAddr); }                                                           \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>                                   \
    inline void Name(MaskReg& mask, T*& srcAddr, int32_t offset, OPREG_SITE)                                           \
    { model::LoadMask({#Name, site}, dist, mask, model::Step<postMode>(srcAddr, offset)); }                            \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    inline void Name(MaskReg& mask, T* srcAddr, AddrReg offset, OPREG_SITE)                                            \
    { model::LoadMask({#Name, site}, dist, mask, model::Plus(srcAddr, offset.bytes)); }

#define OPREG_ALIGNED_STORES(Name)                                                                                     \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                             \
    inline void Name(T* dstAddr, U& srcReg, MaskReg& mask, OPREG_SITE)                                                 \
    { model::StoreOne<dist>({#Name, site}, dstAddr, srcReg, mask); }                                                   \
    template <typename T = DefaultType, PostLiteral postMode, StoreDist dist = StoreDist::DIST_NORM, typename U>       \
    inline void Name(T*& dstAddr, U& srcReg, int32_t stride, MaskReg& mask, OPREG_SITE)                                \
    { model::StoreOne<dist>({#Name, site}, model::StepElements<postMode>(dstAddr, stride), srcReg, mask); }            \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                             \
    inline void Name(T* dstAddr, U& srcReg, AddrReg offset, MaskReg& mask, OPREG_SITE)                                 \
    { model::StoreOne<dist>({#Name, site}, model::Plus(dstAddr, offset.bytes), srcReg, mask); }                        \
                                                                                                                       \
    template <typename T = DefaultType, StoreDist dist, typename U>                                                    \
    inline void Name(T* dstAddr, U& srcReg0, U& srcReg1, MaskReg& mask, OPREG_SITE)                                    \
    { model::StoreTwo<dist>({#Name, site}, dstAddr, srcReg0, srcReg1, mask); }                                         \
    template <typename T = DefaultType, StoreDist dist, typename U>                                                    \
    inline void Name(T* dstAddr, U& srcReg0, U& srcReg1, AddrReg offset, MaskReg& mask, OPREG_SITE)                    \
    { model::StoreTwo<dist>({#Name, site}, model::Plus(dstAddr, offset.bytes), srcReg0, srcReg1, mask); }              \
                                                                                                                       \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U>                                             \
    inline void Name(T* dstAddr, U& srcReg, uint32_t dataBlockStride, MaskReg& mask, OPREG_SITE)                       \
    { model::StoreBlocks({#Name, site}, dstAddr, OPREG_MOVED(T, srcReg), dataBlockStride, mask); }                     \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U>                       \
    inline void Name(T*& dstAddr, U& srcReg, uint32_t dataBlockStride, uint32_t repeatStride, MaskReg& mask,           \
                     OPREG_SITE)                                                                                       \
    { Name<T, dataMode>(OPREG_STEP_BLOCKS(dstAddr), srcReg, dataBlockStride, mask, site); }                            \
                                                                                                                       \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    inline void Name(T* dstAddr, MaskReg& mask, OPREG_SITE)                                                            \
    { model::StoreMask({#Name, site}, dstAddr, mask, dist == MaskDist::DIST_PACK ? 2 : 1, nullptr); }                  \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>                                   \
    inline void Name(T*& dstAddr, MaskReg& mask, int32_t offset, OPREG_SITE)                                           \
    { Name<T, dist>(model::Step<postMode>(dstAddr, offset), mask, site); }                                             \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    inline void Name(T* dstAddr, MaskReg& mask, AddrReg offset, OPREG_SITE)                                            \
    { Name<T, dist>(model::Plus(dstAddr, offset.bytes), mask, site); }

#define OPREG_UNALIGNED_LOADS(Name)                                                                                    \
    template <typename T>                                                                                              \
    inline void Name##Pre(UnalignReg& ureg, T*, OPREG_SITE)                                                            \
    { model::PrimeLoad({#Name "Pre", site}, ureg); }                                                                   \
    template <typename T>                                                                                              \
    inline void Name##Pre(UnalignReg& ureg, T*, AddrReg&, OPREG_SITE)                                                  \
    { model::PrimeLoad({#Name "Pre", site}, ureg); }                                                                   \
                                                                                                                       \
    template <typename T = DefaultType, typename U>                                                                    \
    inline void Name(U& dstReg, UnalignReg& ureg, T* srcAddr, OPREG_SITE)                                              \
    { model::LoadOne<LoadDist::DIST_NORM>({#Name, site}, dstReg, srcAddr, &ureg); }                                    \
    template <typename T = DefaultType, OPREG_UPDATING, typename U>                                                    \
    inline void Name(U& dstReg, UnalignReg& ureg, T*& srcAddr, uint32_t stride, OPREG_SITE)                            \
    { Name<T>(dstReg, ureg, model::StepElements<postMode>(srcAddr, stride), site); }                                   \
    template <typename T = DefaultType, typename U>                                                                    \
    inline void Name(U& dstReg, UnalignReg& ureg, T*& srcAddr, AddrReg& areg, uint32_t, OPREG_SITE)                    \
    { Name<T>(dstReg, ureg, model::Plus(srcAddr, areg.bytes), site); }

#define OPREG_UNALIGNED_STORES(Name)                                                                                   \
    template <typename T = DefaultType, OPREG_UPDATING, typename U>                                                    \
    inline void Name(T*& dstAddr, U& srcReg, UnalignReg& ureg, uint32_t count, OPREG_SITE)                             \
    {                                                                                                                  \
        model::StoreLeading({#Name, site}, dstAddr, OPREG_MOVED(T, srcReg), count, ureg);                              \
        model::StepElements<postMode>(dstAddr, count);                                                                 \
    }                                                                                                                  \
    template <typename T = DefaultType, OPREG_UPDATING, typename U>                                                    \
    inline void Name(T*& dstAddr, U& srcReg, UnalignReg& ureg, AddrReg& areg, OPREG_SITE)                              \
    {                                                                                                                  \
        model::StoreLeading({#Name, site}, model::Plus(dstAddr, areg.bytes), OPREG_MOVED(T, srcReg),                   \
                            VECTOR_REG_WIDTH / sizeof(T), ureg);                                                       \
    }                                                                                                                  \
    template <typename T = DefaultType, OPREG_UPDATING, typename U, typename = typename U::ActualT>                    \
    inline void Name(T* dstAddr, U& srcReg, UnalignReg& ureg, OPREG_SITE)                                              \
    { model::StoreSqueezed({#Name, site}, dstAddr, OPREG_MOVED(T, srcReg), ureg); }                                    \
    template <typename T>                                                                                              \
    inline void Name(T*& dstAddr, MaskReg& mask, UnalignReg& ureg, OPREG_SITE)                                         \
    {                                                                                                                  \
        static_assert(sizeof(T) == 2 || sizeof(T) == 4, #Name " of a mask takes types of 16 and 32 bits");             \
        model::StoreMask({#Name, site}, dstAddr, mask, sizeof(T), &ureg);                                              \
        dstAddr = model::Plus(dstAddr, VECTOR_REG_WIDTH / 8 / sizeof(T));                                              \
    }                                                                                                                  \
                                                                                                                       \
    template <typename T, OPREG_UPDATING>                                                                              \
    inline void Name##Post(T*& dstAddr, UnalignReg& ureg, int32_t stride, OPREG_SITE)                                  \
    {                                                                                                                  \
        model::FinishStore({#Name "Post", site}, ureg);                                                                \
        model::StepElements<postMode>(dstAddr, stride);                                                                \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    inline void Name##Post(T*&, UnalignReg& ureg, AddrReg&, OPREG_SITE)                                                \
    { model::FinishStore({#Name "Post", site}, ureg); }                                                                \
    template <typename T>                                                                                              \
    inline void Name##Post(T*, UnalignReg& ureg, OPREG_SITE)                                                           \
    { model::FinishStore({#Name "Post", site}, ureg); }

#define OPREG_INDEXED(Prefix)                                                                                          \
    template <typename T0 = DefaultType, typename T1, typename T2 = DefaultType, typename T3, typename T4>             \
    inline void Prefix##Gather(T3& dstReg, T1* baseAddr, T4& index, MaskReg& mask, OPREG_SITE)                         \
    {                                                                                                                  \
        static_assert(sizeof(typename T3::ActualT) == (sizeof(T1) == 1 ? 2 : sizeof(T1)),                              \
                      "Gather keeps the width of the elements, but widens bytes to 16 bits");                          \
        OPREG_ASSERT_INDEX(T1, T4);                                                                                    \
        model::GatherLanes({#Prefix "Gather", site}, OPREG_MOVED(T0, dstReg), baseAddr, sizeof(T1),                    \
                           OPREG_MOVED(T2, index), mask);                                                              \
    }                                                                                                                  \
    template <typename T = DefaultType, typename U, typename S>                                                        \
    inline void Prefix##GatherB(U& dstReg, T* baseAddr, S& index, MaskReg& mask, OPREG_SITE)                           \
    {                                                                                                                  \
        const model::Operand offsets = OPREG_MOVED(uint32_t, index);                                                   \
        model::LoadBlocks({#Prefix "GatherB", site}, OPREG_MOVED(T, dstReg), baseAddr, 0, &offsets, mask);             \
    }                                                                                                                  \
    template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>                              \
    inline void Prefix##Scatter(T* baseAddr, S& srcReg, V& index, MaskReg& mask, OPREG_SITE)                           \
    {                                                                                                                  \
        OPREG_ASSERT_INDEX(T, V);                                                                                      \
        model::ScatterLanes({#Prefix "Scatter", site}, baseAddr, OPREG_MOVED(T, srcReg), OPREG_MOVED(U, index), mask); \
    }
// clang-format on

#define OPREG_MOVED(T, tensor) model::OperandOf<model::Opcode::Move, T>(tensor)
#define OPREG_UPDATING PostLiteral postMode = PostLiteral::POST_MODE_UPDATE
// The instruction holds the stride in 16 bits.
#define OPREG_STEP_BLOCKS(address) model::Step<postMode>(address, int64_t{static_cast<int16_t>(repeatStride)} * 32)
#define OPREG_ASSERT_INDEX(T, Index)                                                                                 \
    static_assert(                                                                                                   \
        std::is_unsigned_v<typename Index::ActualT> &&                                                               \
            (sizeof(T) <= 2 ? sizeof(typename Index::ActualT) == 2                                                   \
                            : sizeof(typename Index::ActualT) == 4 || sizeof(typename Index::ActualT) == sizeof(T)), \
        "the indices are uint16_t for elements of up to 16 bits, and uint32_t for wider ones")

OPREG_ALIGNED_LOADS(LoadAlign)
OPREG_ALIGNED_LOADS(DataCopy)
OPREG_ALIGNED_STORES(StoreAlign)
OPREG_ALIGNED_STORES(DataCopy)
OPREG_UNALIGNED_LOADS(LoadUnAlign)
OPREG_UNALIGNED_LOADS(DataCopyUnAlign)
OPREG_UNALIGNED_STORES(StoreUnAlign)
OPREG_UNALIGNED_STORES(DataCopyUnAlign)
OPREG_INDEXED()
OPREG_INDEXED(DataCopy)

template <typename T = DefaultType, typename U>
inline void Load(U& dstReg, T* srcAddr, OPREG_SITE)
{
    UnalignReg ureg;
    model::PrimeLoad({"Load", site}, ureg);
    model::LoadOne<LoadDist::DIST_NORM>({"Load", site}, dstReg, srcAddr, &ureg);
}

template <typename T = DefaultType, typename U>
inline void Store(T* dstAddr, U& srcReg, uint32_t count = VECTOR_REG_WIDTH / sizeof(T), OPREG_SITE)
{
    UnalignReg ureg;
    model::StoreLeading({"Store", site}, dstAddr, OPREG_MOVED(T, srcReg), count, ureg);
    model::FinishStore({"Store", site}, ureg);
}

}  // namespace AscendC::Reg
