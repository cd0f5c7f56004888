// What the overloads of the register API hand to the model's library.
#pragma once

#include "instructions.h"

namespace opreg::host::reg {

using AscendC::Reg::MaskReg;
using AscendC::Reg::UnalignReg;

// One or two registers without their C++ type, or a scalar. DType::Other stands for the complex types.
struct Operand {
    Vector* vectors = nullptr;
    Bits scalar = 0;
    DType type = DType::U8;
    uint8_t size = 1;  // of an element
    uint8_t registers = 1;
};

struct Options {
    bool merges = false;  // the lanes outside the mask keep their values, and do not become zero
    bool keepsSubnormals = false;
    RoundMode rounding = RoundMode::CAST_RINT;
};

template <typename Algo>
constexpr bool KeepsSubnormals(Algo algo)
{
    if constexpr (std::is_same_v<Algo, AscendC::SqrtAlgo> || std::is_same_v<Algo, AscendC::RsqrtAlgo>) {
        return algo != Algo::INTRINSIC && algo != Algo::PRECISION_1ULP_FTZ_TRUE;
    } else if constexpr (std::is_same_v<Algo, AscendC::DivAlgo>) {
        return algo == Algo::PRECISION_0ULP_FTZ_FALSE || algo == Algo::PRECISION_1ULP_FTZ_FALSE;
    } else {
        return algo == Algo::PRECISION_1ULP_FTZ_FALSE;
    }
}

// A null mask takes every lane.
OPREG_API void Compute(const Call& call, Opcode op, Options options, const Operand& dst, const Operand& a,
                       const Operand& b, const MaskReg* mask);
OPREG_API void ComputeCarry(const Call& call, Opcode op, MaskReg& carry, const Operand& dst, const Operand& a,
                            const Operand& b, const MaskReg* carryIn, const MaskReg& mask);
OPREG_API void MultiplyLong(const Call& call, const Operand& low, const Operand& high, const Operand& a,
                            const Operand& b, const MaskReg& mask);
OPREG_API void CompareLanes(const Call& call, AscendC::CMPMODE mode, MaskReg& dst, const Operand& a, const Operand& b,
                            const MaskReg& mask);
OPREG_API void Number(const Call& call, const Operand& dst, const Operand& least, bool falling);
// Cast, and the two instructions that compute as they change the width.
OPREG_API void ConvertLanes(const Call& call, Opcode op, const AscendC::Reg::CastTrait& trait, const Operand& dst,
                            const Operand& a, const Operand& b, const MaskReg& mask);

OPREG_API void ReduceLanes(const Call& call, Opcode op, AscendC::ReduceType type, const Operand& dst,
                           const Operand& src, const MaskReg& mask);
OPREG_API void CountValues(const Call& call, int least, bool accumulates, const Operand& dst, const Operand& src,
                           const MaskReg& mask);

OPREG_API void SelectLanes(const Call& call, const Operand& dst, const Operand& a, const Operand& b,
                           const MaskReg& mask);
OPREG_API void SqueezeLanes(const Call& call, bool counts, const Operand& dst, const Operand& src, const MaskReg& mask);
OPREG_API void CountLanes(const Call& call, const Operand& dst, const MaskReg& mask);
OPREG_API void Permute(const Call& call, const Operand& dst, const Operand& src, const Operand& index);
OPREG_API void Weave(const Call& call, Opcode op, const Operand& dst0, const Operand& dst1, const Operand& a,
                     const Operand& b);
OPREG_API void Repack(const Call& call, Opcode op, bool high, const Operand& dst, const Operand& src);

// Turns on every `step`-th of the first `count` of `lanes`.
OPREG_API void MakeMask(const Call& call, MaskReg& dst, int lanes, uint32_t count, int step);
// Gives each lane one bit: of the `part`-th group of bits in `src`, or of SetVectorMask's where `src` is null.
OPREG_API void SpreadMask(const Call& call, MaskReg& dst, int lanes, const Operand* src, int part);

// `second` is the other register of a form that has two. `unaligned` is null for an aligned load.
OPREG_API void LoadLanes(const Call& call, LoadDist dist, const Operand& dst, const Operand* second,
                         const void* address, const UnalignReg* unaligned = nullptr);
OPREG_API void PrimeLoad(const Call& call, UnalignReg& unaligned);
OPREG_API void StoreLanes(const Call& call, StoreDist dist, void* address, const Operand& src, const Operand* second,
                          const MaskReg& mask);
// `index` has the blocks' offsets in bytes. Where it is null, they are `stride` blocks apart.
OPREG_API void LoadBlocks(const Call& call, const Operand& dst, const void* address, uint32_t stride,
                          const Operand* index, const MaskReg& mask);
OPREG_API void StoreBlocks(const Call& call, void* address, const Operand& src, uint32_t stride, const MaskReg& mask);
OPREG_API void GatherLanes(const Call& call, const Operand& dst, const void* address, int size, const Operand& index,
                           const MaskReg& mask);
OPREG_API void ScatterLanes(const Call& call, void* address, const Operand& src, const Operand& index,
                            const MaskReg& mask);
OPREG_API void StoreLeading(const Call& call, void* address, const Operand& src, int64_t count, UnalignReg& unaligned);
OPREG_API void StoreSqueezed(const Call& call, void* address, const Operand& src, UnalignReg& unaligned);
OPREG_API void FinishStore(const Call& call, UnalignReg& unaligned);
OPREG_API void LoadMask(const Call& call, AscendC::Reg::MaskDist dist, MaskReg& dst, const void* address);
// It stores every `step`-th bit. `unaligned` is null for an aligned store.
OPREG_API void StoreMask(const Call& call, void* address, const MaskReg& src, int step, UnalignReg* unaligned);

OPREG_API void DumpLanes(const Call& call, const Operand& src, uint32_t description, uint32_t count);

// False on a core that skips vector functions.
OPREG_API bool OpenFunction(const Call& call);
OPREG_API void CloseFunction();
OPREG_API void OrderAccesses(const Call& call, AscendC::Reg::MemType earlier, AscendC::Reg::MemType later);
OPREG_API int64_t SqueezedBytes(const Call& call);
OPREG_API void ClearSqueezedBytes(const Call& call);

// `T` is what the call names as the register's type.
template <Opcode op, typename T, typename Register>
inline Operand OperandOf(const Register& tensor)
{
    using Actual = typename Register::ActualT;
    static_assert(std::is_same_v<T, AscendC::Reg::DefaultType> || std::is_same_v<std::remove_cv_t<T>, Actual>,
                  "the type that this call names, or that its pointer has, is not the register's");
    static_assert((kTraits[static_cast<int>(op)].types & Of(kTypeOf<Actual>)) != 0,
                  "this register instruction does not take this type; Cast it first");
    return {const_cast<Vector*>(tensor.reg), 0, kTypeOf<Actual>, sizeof(Actual), Register::REG_NUM};
}

// A scalar, converted to the register's type.
template <typename Register, typename Scalar>
inline Operand ScalarFor(const Scalar& value)
{
    using Actual = typename Register::ActualT;
    return {nullptr, BitsOf(static_cast<Actual>(value)), kTypeOf<Actual>, sizeof(Actual), Register::REG_NUM};
}

// A mask as a register whose elements have `size` of its bits.
inline Operand BitsOfMask(const MaskReg& mask, uint8_t size = 1)
{
    return {const_cast<Vector*>(&mask.bits), 0, DType::U8, size, 1};
}

}  // namespace opreg::host::reg
