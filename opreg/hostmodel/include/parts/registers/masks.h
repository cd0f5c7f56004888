// Making masks, and computing with them.
#pragma once

#include "library.h"

namespace AscendC::Reg {

namespace model = opreg::host::reg;

template <typename T, const RegTrait& regTrait = RegTraitNumOne>
inline MaskReg UpdateMask(uint32_t& scalarValue, OPREG_SITE)
{
    constexpr uint32_t kLanes = VECTOR_REG_WIDTH * regTrait.REG_NUM / sizeof(T);
    MaskReg mask;
    model::MakeMask({"UpdateMask", site}, mask, kLanes, scalarValue, 1);
    scalarValue = scalarValue < kLanes ? 0 : scalarValue - kLanes;
    return mask;
}

template <typename T, MaskPattern mode = MaskPattern::ALL, const RegTrait& regTrait = RegTraitNumOne>
inline MaskReg CreateMask(OPREG_SITE)
{
    constexpr uint32_t kLanes = VECTOR_REG_WIDTH * regTrait.REG_NUM / sizeof(T);
    constexpr uint32_t kCounts[] = {kLanes, 1,   2,      3,      4,          8,          16, 32,
                                    64,     128, kLanes, kLanes, kLanes / 2, kLanes / 4, 0,  0};
    constexpr int kStep = mode == MaskPattern::M3 ? 3 : mode == MaskPattern::M4 ? 4 : 1;
    MaskReg mask;
    model::MakeMask({"CreateMask", site}, mask, kLanes, kCounts[static_cast<int>(mode)], kStep);
    return mask;
}

template <typename T>
inline MaskReg MoveMask(OPREG_SITE)
{
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "MoveMask takes types of 16 and 32 bits");
    MaskReg mask;
    model::SpreadMask({"MoveMask", site}, mask, VECTOR_REG_WIDTH / sizeof(T), nullptr, 0);
    return mask;
}

template <typename T = DefaultType, int16_t offset, typename U>
inline void MaskGenWithRegTensor(MaskReg& dst, U& srcReg, OPREG_SITE)
{
    constexpr int kSize = sizeof(typename U::ActualT);
    static_assert(kSize == 2 || kSize == 4, "MaskGenWithRegTensor takes types of 16 and 32 bits");
    static_assert(offset >= 0 && offset < 8 * kSize,
                  "the offset is below 16 for 16-bit types, and below 32 for 32-bit");
    const model::Operand src = model::OperandOf<model::Opcode::SpreadMask, T>(srcReg);
    model::SpreadMask({"MaskGenWithRegTensor", site}, dst, VECTOR_REG_WIDTH / kSize, &src, offset);
}

#define OPREG_MASK_LOGIC(Name, op)                                                                            \
    inline void Name(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask, OPREG_SITE)                   \
    {                                                                                                         \
        model::Compute({#Name, site}, model::Opcode::op, {}, model::BitsOfMask(dst), model::BitsOfMask(src0), \
                       model::BitsOfMask(src1), &mask);                                                       \
    }

#define OPREG_MASK_WEAVE(Name, op)                                                           \
    template <typename T>                                                                    \
    inline void Name(MaskReg& dst0, MaskReg& dst1, MaskReg& src0, MaskReg& src1, OPREG_SITE) \
    {                                                                                        \
        static_assert(sizeof(T) <= 4, #Name " of masks takes types of up to 32 bits");       \
        model::Weave({#Name, site}, model::Opcode::op, model::BitsOfMask(dst0, sizeof(T)),   \
                     model::BitsOfMask(dst1, sizeof(T)), model::BitsOfMask(src0, sizeof(T)), \
                     model::BitsOfMask(src1, sizeof(T)));                                    \
    }

#define OPREG_MASK_REPACK(Name, op, dstSize, srcSize)                                                                  \
    template <HighLowPart part = HighLowPart::LOWEST>                                                                  \
    inline void Name(MaskReg& dst, MaskReg& src, OPREG_SITE)                                                           \
    {                                                                                                                  \
        model::Repack({#Name, site}, model::Opcode::op, part == HighLowPart::HIGHEST, model::BitsOfMask(dst, dstSize), \
                      model::BitsOfMask(src, srcSize));                                                                \
    }

// Each has an older name that starts with `Mask`.
#define OPREG_MASK_CALLS(Prefix, SelectName, MoveName)                                                                 \
    OPREG_MASK_LOGIC(Prefix##And, And)                                                                                 \
    OPREG_MASK_LOGIC(Prefix##Or, Or)                                                                                   \
    OPREG_MASK_LOGIC(Prefix##Xor, Xor)                                                                                 \
    OPREG_MASK_WEAVE(Prefix##Interleave, Interleave)                                                                   \
    OPREG_MASK_WEAVE(Prefix##DeInterleave, DeInterleave)                                                               \
    OPREG_MASK_REPACK(Prefix##Pack, Pack, 1, 2)                                                                        \
    OPREG_MASK_REPACK(Prefix##UnPack, UnPack, 2, 1)                                                                    \
    inline void Prefix##Not(MaskReg& dst, MaskReg& src, MaskReg& mask, OPREG_SITE)                                     \
    {                                                                                                                  \
        model::Compute({#Prefix "Not", site}, model::Opcode::Xor, {}, model::BitsOfMask(dst), model::BitsOfMask(src),  \
                       {nullptr, 1}, &mask);                                                                           \
    }                                                                                                                  \
    inline void SelectName(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask, OPREG_SITE)                      \
    {                                                                                                                  \
        model::SelectLanes({#SelectName, site}, model::BitsOfMask(dst), model::BitsOfMask(src0),                       \
                           model::BitsOfMask(src1), mask);                                                             \
    }                                                                                                                  \
    inline void MoveName(MaskReg& dst, MaskReg& src, const MaskReg& mask, OPREG_SITE)                                  \
    {                                                                                                                  \
        model::Compute({#MoveName, site}, model::Opcode::Move, {}, model::BitsOfMask(dst), model::BitsOfMask(src), {}, \
                       &mask);                                                                                         \
    }                                                                                                                  \
    inline void MoveName(MaskReg& dst, MaskReg& src, OPREG_SITE)                                                       \
    {                                                                                                                  \
        model::Compute({#MoveName, site}, model::Opcode::Move, {}, model::BitsOfMask(dst), model::BitsOfMask(src), {}, \
                       nullptr);                                                                                       \
    }

OPREG_MASK_CALLS(, Select, Move)
OPREG_MASK_CALLS(Mask, MaskSel, MaskMov)

#undef OPREG_MASK_CALLS
#undef OPREG_MASK_REPACK
#undef OPREG_MASK_WEAVE
#undef OPREG_MASK_LOGIC

}  // namespace AscendC::Reg
