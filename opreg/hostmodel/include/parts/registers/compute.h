// The instructions from registers to registers. A second name for one is the older, which public operators still use.
#pragma once

#include "library.h"

namespace opreg::host::reg {

// `mode` is a MaskMergeMode, or points to a structure such as DivSpecificMode.
template <auto mode, bool canMerge = false>
constexpr Options OptionsOf()
{
    if constexpr (std::is_pointer_v<decltype(mode)>) {
        Options options = OptionsOf<mode->mrgMode, canMerge>();
        options.keepsSubnormals = KeepsSubnormals(mode->algo);
        if constexpr (std::is_same_v<decltype(mode->algo), AscendC::SqrtAlgo>) {
            options.keepsSubnormals |= mode->precisionMode;
        }
        return options;
    } else {
        static_assert(mode == MaskMergeMode::ZEROING || (canMerge && mode == MaskMergeMode::MERGING),
                      "this register instruction takes only MaskMergeMode::ZEROING; merge with Select or Move");
        return {mode == MaskMergeMode::MERGING};
    }
}

}  // namespace opreg::host::reg

namespace AscendC::Reg {

namespace model = opreg::host::reg;

#define OPREG_MODE MaskMergeMode mode = MaskMergeMode::ZEROING
#define OPREG_OPERAND(op, T, tensor) model::OperandOf<model::Opcode::op, T>(tensor)

// `Mode` is the type of the second template parameter.
#define OPREG_UNARY_WITH(Name, Mode)                                                                                 \
    template <typename T = DefaultType, Mode mode = MaskMergeMode::ZEROING, typename U>                              \
    inline void Name(U& dstReg, U& srcReg, MaskReg& mask, OPREG_SITE)                                                \
    {                                                                                                                \
        model::Compute({#Name, site}, model::Opcode::Name, model::OptionsOf<mode>(), OPREG_OPERAND(Name, T, dstReg), \
                       OPREG_OPERAND(Name, T, srcReg), {}, &mask);                                                   \
    }

#define OPREG_BINARY_WITH(Name, op, Mode, canMerge)                                                                \
    template <typename T = DefaultType, Mode mode = MaskMergeMode::ZEROING, typename U>                            \
    inline void Name(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, OPREG_SITE)                                 \
    {                                                                                                              \
        model::Compute({#Name, site}, model::Opcode::op, model::OptionsOf<mode, canMerge>(),                       \
                       OPREG_OPERAND(op, T, dstReg), OPREG_OPERAND(op, T, srcReg0), OPREG_OPERAND(op, T, srcReg1), \
                       &mask);                                                                                     \
    }

#define OPREG_FORM_UNARY(Name) OPREG_UNARY_WITH(Name, MaskMergeMode)
#define OPREG_FORM_TUNED_UNARY(Name) OPREG_UNARY_WITH(Name, auto)
#define OPREG_FORM_BINARY(Name) OPREG_BINARY_WITH(Name, Name, MaskMergeMode, false)
#define OPREG_FORM_MERGING_BINARY(Name) OPREG_BINARY_WITH(Name, Name, MaskMergeMode, true)
#define OPREG_FORM_TUNED_BINARY(Name) OPREG_BINARY_WITH(Name, Name, auto, false)

#define OPREG_FORM_SHIFT(Name)                                                                                       \
    template <typename T = DefaultType, typename U = DefaultType, OPREG_MODE, typename S, typename V>                \
    inline void Name(S& dstReg, S& srcReg0, V& srcReg1, MaskReg& mask, OPREG_SITE)                                   \
    {                                                                                                                \
        static_assert(sizeof(typename S::ActualT) == sizeof(typename V::ActualT),                                    \
                      "the shifts are as wide as the values");                                                       \
        model::Compute({#Name, site}, model::Opcode::Name, model::OptionsOf<mode>(), OPREG_OPERAND(Name, T, dstReg), \
                       OPREG_OPERAND(Name, T, srcReg0), OPREG_OPERAND(Name, U, srcReg1), &mask);                     \
    }

#define OPREG_FORM_SCALAR(Name)                                                                                      \
    template <typename T = DefaultType, typename U, OPREG_MODE, typename S>                                          \
    inline void Name(S& dstReg, S& srcReg, U scalarValue, MaskReg& mask, OPREG_SITE)                                 \
    {                                                                                                                \
        model::Compute({#Name, site}, model::Opcode::Name, model::OptionsOf<mode>(), OPREG_OPERAND(Name, T, dstReg), \
                       OPREG_OPERAND(Name, T, srcReg), model::ScalarFor<S>(scalarValue), &mask);                     \
    }

#define OPREG_OVERLOADS(Name, form, ...) OPREG_FORM_##form(Name)
OPREG_REGISTER_ARITHMETIC(OPREG_OVERLOADS)
OPREG_BINARY_WITH(Mula, MulAddDst, MaskMergeMode, false)
OPREG_BINARY_WITH(FusedMulDstAdd, MulDstAdd, MaskMergeMode, false)
OPREG_BINARY_WITH(FusedAbsSub, AbsSub, MaskMergeMode, false)

template <typename T = DefaultType, typename U = DefaultType, OPREG_MODE, typename S, typename V,
          typename = typename V::ActualT::EleType>
inline void Abs(S& dstReg, V& srcReg, MaskReg& mask, OPREG_SITE)
{
    static_assert(std::is_same_v<typename S::ActualT, typename V::ActualT::EleType>,
                  "a modulus has the type of a part");
    model::Compute({"Abs", site}, model::Opcode::Modulus, model::OptionsOf<mode>(), OPREG_OPERAND(Abs, T, dstReg),
                   OPREG_OPERAND(Modulus, U, srcReg), {}, &mask);
}

template <typename T = DefaultType, RoundMode roundMode = RoundMode::CAST_NONE, OPREG_MODE, typename S>
inline void Truncate(S& dstReg, S& srcReg, MaskReg& mask, OPREG_SITE)
{
    model::Compute({"Truncate", site}, model::Opcode::Truncate, {model::OptionsOf<mode>().merges, true, roundMode},
                   OPREG_OPERAND(Truncate, T, dstReg), OPREG_OPERAND(Truncate, T, srcReg), {}, &mask);
}

template <typename T = DefaultType, typename U>
inline void Mull(U& dstReg0, U& dstReg1, U& srcReg0, U& srcReg1, MaskReg& mask, OPREG_SITE)
{
    model::MultiplyLong({"Mull", site}, OPREG_OPERAND(Mull, T, dstReg0), OPREG_OPERAND(Mull, T, dstReg1),
                        OPREG_OPERAND(Mull, T, srcReg0), OPREG_OPERAND(Mull, T, srcReg1), mask);
}

// The first gives a carry, and the second takes one too.
#define OPREG_CARRIES(Giving, Taking, op)                                                                   \
    template <typename T = DefaultType, typename U>                                                         \
    inline void Giving(MaskReg& carry, U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, OPREG_SITE)        \
    {                                                                                                       \
        model::ComputeCarry({#Giving, site}, model::Opcode::op, carry, OPREG_OPERAND(op, T, dstReg),        \
                            OPREG_OPERAND(op, T, srcReg0), OPREG_OPERAND(op, T, srcReg1), nullptr, mask);   \
    }                                                                                                       \
    template <typename T = DefaultType, typename U>                                                         \
    inline void Taking(MaskReg& carry, U& dstReg, U& srcReg0, U& srcReg1, MaskReg& carrySrc, MaskReg& mask, \
                       OPREG_SITE)                                                                          \
    {                                                                                                       \
        model::ComputeCarry({#Taking, site}, model::Opcode::op, carry, OPREG_OPERAND(op, T, dstReg),        \
                            OPREG_OPERAND(op, T, srcReg0), OPREG_OPERAND(op, T, srcReg1), &carrySrc, mask); \
    }
OPREG_CARRIES(Add, AddC, AddC)
OPREG_CARRIES(Sub, SubC, SubC)
OPREG_CARRIES(AddCarryOut, AddCarryOuts, AddC)
OPREG_CARRIES(SubCarryOut, SubCarryOuts, SubC)

template <typename T = DefaultType, typename U = DefaultType, const CastTrait& trait = castTrait, typename S,
          typename V>
inline void Cast(S& dstReg, V& srcReg, MaskReg& mask, OPREG_SITE)
{
    using To = typename S::ActualT;
    using From = typename V::ActualT;
    constexpr int kNeeds = model::NeedsOf(opreg::host::kTypeOf<To>, opreg::host::kTypeOf<From>);
    static_assert(kNeeds >= 0, "no register Cast converts between these types; go by way of a third");
    static_assert(sizeof(To) == sizeof(From) || S::REG_NUM != V::REG_NUM || trait.layoutMode != RegLayout::UNKNOWN,
                  "the widths differ, so the CastTrait must name a RegLayout");
    static_assert(kNeeds < 0 || (kNeeds & model::kRounding) == 0 || trait.roundMode != RoundMode::UNKNOWN,
                  "this Cast rounds, so the CastTrait must name a RoundMode");
    static_assert(trait.mrgMode != MaskMergeMode::UNKNOWN, "the CastTrait must name a MaskMergeMode");
    model::ConvertLanes({"Cast", site}, model::Opcode::Cast, trait, OPREG_OPERAND(Cast, T, dstReg),
                        OPREG_OPERAND(Cast, U, srcReg), {}, mask);
}

#define OPREG_FUSED_CASTS(Prefix)                                                                                    \
    template <typename T = DefaultType, typename U = DefaultType, RegLayout layout = RegLayout::ZERO, OPREG_MODE,    \
              typename S, typename V>                                                                                \
    inline void Prefix##ExpSub(S& dstReg, V& srcReg0, V& srcReg1, MaskReg& mask, OPREG_SITE)                         \
    {                                                                                                                \
        static_assert(std::is_same_v<typename S::ActualT, float> && !model::OptionsOf<mode>().merges,                \
                      "ExpSub gives floats");                                                                        \
        model::ConvertLanes({#Prefix "ExpSub", site}, model::Opcode::ExpSub,                                         \
                            {layout, SatMode::NO_SAT, mode, RoundMode::CAST_RINT}, OPREG_OPERAND(ExpSub, T, dstReg), \
                            OPREG_OPERAND(ExpSub, U, srcReg0), OPREG_OPERAND(ExpSub, U, srcReg1), mask);             \
    }                                                                                                                \
    template <typename T0 = DefaultType, typename T1 = DefaultType, typename T2, RegLayout layout = RegLayout::ZERO, \
              typename T3, typename T4>                                                                              \
    inline void Prefix##MulsCast(T3& dstReg, T4& srcReg, T2 scalarValue, MaskReg& mask, OPREG_SITE)                  \
    {                                                                                                                \
        static_assert(std::is_same_v<typename T3::ActualT, half>, "MulsCast gives halves");                          \
        model::ConvertLanes({#Prefix "MulsCast", site}, model::Opcode::MulsCast,                                     \
                            {layout, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_ROUND},                \
                            OPREG_OPERAND(Cast, T0, dstReg), OPREG_OPERAND(MulsCast, T1, srcReg),                    \
                            model::ScalarFor<T4>(scalarValue), mask);                                                \
    }
OPREG_FUSED_CASTS()
OPREG_FUSED_CASTS(Fused)

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
inline void Compare(MaskReg& dst, U& srcReg0, U& srcReg1, MaskReg& mask, OPREG_SITE)
{
    model::CompareLanes({"Compare", site}, mode, dst, OPREG_OPERAND(Compare, T, srcReg0),
                        OPREG_OPERAND(Compare, T, srcReg1), mask);
}

#define OPREG_COMPARE_SCALAR(Name)                                                          \
    template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename S> \
    inline void Name(MaskReg& dst, U& srcReg, S scalarValue, MaskReg& mask, OPREG_SITE)     \
    {                                                                                       \
        model::CompareLanes({#Name, site}, mode, dst, OPREG_OPERAND(Compare, T, srcReg),    \
                            model::ScalarFor<U>(scalarValue), mask);                        \
    }
OPREG_COMPARE_SCALAR(Compares)
OPREG_COMPARE_SCALAR(CompareScalar)

template <typename T = DefaultType, typename U>
inline void Select(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, OPREG_SITE)
{
    model::SelectLanes({"Select", site}, OPREG_OPERAND(Select, T, dstReg), OPREG_OPERAND(Select, T, srcReg0),
                       OPREG_OPERAND(Select, T, srcReg1), mask);
}

#define OPREG_MOVES(Name)                                                                          \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U>   \
    inline void Name(U& dstReg, U& srcReg, const MaskReg& mask, OPREG_SITE)                        \
    {                                                                                              \
        static_assert(mode == MaskMergeMode::MERGING, #Name " takes only MaskMergeMode::MERGING"); \
        model::Compute({#Name, site}, model::Opcode::Move, {true}, OPREG_OPERAND(Move, T, dstReg), \
                       OPREG_OPERAND(Move, T, srcReg), {}, &mask);                                 \
    }                                                                                              \
    template <typename T = DefaultType, typename U>                                                \
    inline void Name(U& dstReg, U& srcReg, OPREG_SITE)                                             \
    {                                                                                              \
        model::Compute({#Name, site}, model::Opcode::Move, {}, OPREG_OPERAND(Move, T, dstReg),     \
                       OPREG_OPERAND(Move, T, srcReg), {}, nullptr);                               \
    }
OPREG_MOVES(Move)
OPREG_MOVES(Copy)

template <typename T = DefaultType, typename U, typename S>
inline void Duplicate(S& dstReg, U scalarValue, OPREG_SITE)
{
    model::Compute({"Duplicate", site}, model::Opcode::Move, {}, OPREG_OPERAND(Duplicate, T, dstReg),
                   model::ScalarFor<S>(scalarValue), {}, nullptr);
}

template <typename T = DefaultType, OPREG_MODE, typename U, typename S,
          typename = std::enable_if_t<!std::is_same_v<U, S>>>
inline void Duplicate(S& dstReg, U scalarValue, MaskReg& mask, OPREG_SITE)
{
    model::Compute({"Duplicate", site}, model::Opcode::Move, model::OptionsOf<mode, true>(),
                   OPREG_OPERAND(Duplicate, T, dstReg), model::ScalarFor<S>(scalarValue), {}, &mask);
}

template <typename T = DefaultType, HighLowPart pos = HighLowPart::LOWEST, OPREG_MODE, typename S>
inline void Duplicate(S& dstReg, S& srcReg, MaskReg& mask, OPREG_SITE)
{
    static_assert(pos == HighLowPart::LOWEST, "Duplicate spreads only a register's lowest element");
    model::Compute({"Duplicate", site}, model::Opcode::Duplicate, model::OptionsOf<mode, true>(),
                   OPREG_OPERAND(Duplicate, T, dstReg), OPREG_OPERAND(Duplicate, T, srcReg), {}, &mask);
}

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U, typename S>
inline void Arange(S& dstReg, U scalarValue, OPREG_SITE)
{
    model::Number({"Arange", site}, OPREG_OPERAND(Arange, T, dstReg), model::ScalarFor<S>(scalarValue),
                  order == IndexOrder::DECREASE_ORDER);
}

#define OPREG_REDUCE(Name, op, type, T, U)                                                   \
    static_assert(!model::OptionsOf<mode>().merges);                                         \
    model::ReduceLanes({#Name, site}, model::Opcode::op, type, OPREG_OPERAND(op, T, dstReg), \
                       OPREG_OPERAND(op, U, srcReg), mask)

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType, OPREG_MODE, typename S,
          typename V>
inline void Reduce(S& dstReg, const V& srcReg, const MaskReg& mask, OPREG_SITE)
{
    OPREG_REDUCE(Reduce, Reduce, type, T, U);
}

template <typename T = DefaultType, typename U = DefaultType, OPREG_MODE, typename S, typename V>
inline void ReduceSum(S& dstReg, const V& srcReg, const MaskReg& mask, OPREG_SITE)
{
    OPREG_REDUCE(ReduceSum, Reduce, ReduceType::SUM, T, U);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, OPREG_MODE, typename U>
inline void ReduceDataBlock(U& dstReg, const U& srcReg, const MaskReg& mask, OPREG_SITE)
{
    OPREG_REDUCE(ReduceDataBlock, ReduceBlocks, type, T, T);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType, OPREG_MODE, typename S,
          typename V>
inline void ReduceDataBlock(S& dstReg, const V& srcReg, const MaskReg& mask, OPREG_SITE)
{
    OPREG_REDUCE(ReduceDataBlock, ReduceBlocks, type, T, U);
}

template <PairReduce type = PairReduce::SUM, typename T = DefaultType, OPREG_MODE, typename U>
inline void PairReduceElem(U& dstReg, const U& srcReg, const MaskReg& mask, OPREG_SITE)
{
    OPREG_REDUCE(PairReduceElem, ReducePairs, ReduceType::SUM, T, T);
}

#define OPREG_NAMED_REDUCE(Name, op, type)                                        \
    template <typename T = DefaultType, OPREG_MODE, typename U>                   \
    inline void Name(U& dstReg, const U& srcReg, const MaskReg& mask, OPREG_SITE) \
    {                                                                             \
        OPREG_REDUCE(Name, op, ReduceType::type, T, T);                           \
    }
OPREG_NAMED_REDUCE(ReduceMax, Reduce, MAX)
OPREG_NAMED_REDUCE(ReduceMin, Reduce, MIN)
OPREG_NAMED_REDUCE(ReduceSumWithDataBlock, ReduceBlocks, SUM)
OPREG_NAMED_REDUCE(ReduceMaxWithDataBlock, ReduceBlocks, MAX)
OPREG_NAMED_REDUCE(ReduceMinWithDataBlock, ReduceBlocks, MIN)
OPREG_NAMED_REDUCE(PairReduceSum, ReducePairs, SUM)

template <typename T = DefaultType, typename U = DefaultType, HistogramsBinType mode, HistogramsType type, typename S,
          typename V>
inline void Histograms(V& dstReg, S& srcReg, MaskReg& mask, OPREG_SITE)
{
    static_assert(std::is_same_v<typename V::ActualT, uint16_t>, "Histograms counts in uint16_t");
    model::CountValues({"Histograms", site}, mode == HistogramsBinType::BIN0 ? 0 : 128,
                       type == HistogramsType::ACCUMULATE, OPREG_OPERAND(Move, U, dstReg),
                       OPREG_OPERAND(Histograms, T, srcReg), mask);
}

#define OPREG_SQUEEZES(Squeezing, Unsqueezing)                                                                         \
    template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename U>               \
    inline void Squeezing(U& dstReg, U& srcReg, MaskReg& mask, OPREG_SITE)                                             \
    {                                                                                                                  \
        model::SqueezeLanes({#Squeezing, site}, store == GatherMaskMode::STORE_REG, OPREG_OPERAND(Squeeze, T, dstReg), \
                            OPREG_OPERAND(Squeeze, T, srcReg), mask);                                                  \
    }                                                                                                                  \
    template <typename T = DefaultType, typename U>                                                                    \
    inline void Unsqueezing(U& dstReg, MaskReg& mask, OPREG_SITE)                                                      \
    {                                                                                                                  \
        model::CountLanes({#Unsqueezing, site}, OPREG_OPERAND(Unsqueeze, T, dstReg), mask);                            \
    }
OPREG_SQUEEZES(Squeeze, Unsqueeze)
OPREG_SQUEEZES(GatherMask, PrefixSum)

template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>
inline void Gather(S& dstReg, S& srcReg, V& indexReg, OPREG_SITE)
{
    static_assert(sizeof(typename S::ActualT) == sizeof(typename V::ActualT), "the indices are as wide as the values");
    model::Permute({"Gather", site}, OPREG_OPERAND(Permute, T, dstReg), OPREG_OPERAND(Permute, T, srcReg),
                   OPREG_OPERAND(Permute, U, indexReg));
}

#define OPREG_WEAVE(Name)                                                                 \
    template <typename T = DefaultType, typename U>                                       \
    inline void Name(U& dstReg0, U& dstReg1, U& srcReg0, U& srcReg1, OPREG_SITE)          \
    {                                                                                     \
        model::Weave({#Name, site}, model::Opcode::Name, OPREG_OPERAND(Name, T, dstReg0), \
                     OPREG_OPERAND(Name, T, dstReg1), OPREG_OPERAND(Name, T, srcReg0),    \
                     OPREG_OPERAND(Name, T, srcReg1));                                    \
    }
OPREG_WEAVE(Interleave)
OPREG_WEAVE(DeInterleave)

#define OPREG_REPACK(Name, Narrow, Wide)                                                                               \
    template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename S,  \
              typename V>                                                                                              \
    inline void Name(S& dstReg, V& srcReg, OPREG_SITE)                                                                 \
    {                                                                                                                  \
        static_assert(2 * sizeof(typename Narrow::ActualT) == sizeof(typename Wide::ActualT),                          \
                      #Name " goes between a type and one of twice its width");                                        \
        model::Repack({#Name, site}, model::Opcode::Name, part == HighLowPart::HIGHEST, OPREG_OPERAND(And, T, dstReg), \
                      OPREG_OPERAND(Name, U, srcReg));                                                                 \
    }
OPREG_REPACK(Pack, S, V)
OPREG_REPACK(UnPack, V, S)

}  // namespace AscendC::Reg
