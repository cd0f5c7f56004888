// The register instructions as tables, from which their overloads, their checks and their costs all come.
// Types are from impl/basic_api/reg_compute/dav_3510 of asc-devkit, and cycles from the appendices of its reference.
#pragma once

#include "../../model/reduce.h"
#include "../../model/select.h"
#include "../../model/support.h"
#include "types.h"

namespace opreg::host::reg {

using namespace support;
using AscendC::Reg::MaskMergeMode;

constexpr Types kComplex = Of(DType::Other), kAny = ~Types{0};
constexpr Types kSigned = kI8 | kI16 | kI32 | kI64, kBits = kIntegers | Of(DType::Bool), kReals = kFloats | kBF16;
constexpr Types kWide = kWords | kLongs | kFloats;

// Where an instruction runs. Two that are `Paired` start in one cycle.
enum class Unit : uint8_t { Paired, Single, Load, Store, Free };

// For the cycles of a float instruction that takes 16 lanes in each.
constexpr uint8_t kBySixteen = 0;

// clang-format off
// Name, form of its overloads, types, unit, cycles for floats, cycles for integers.
#define OPREG_REGISTER_ARITHMETIC(X)                                               \
    X(Add,         MERGING_BINARY, kNumbers | kComplex,       Paired, 1, 2)          \
    X(Sub,         BINARY,         kNumbers | kComplex,       Paired, 1, 2)          \
    X(Mul,         BINARY,         kWide | kBF16 | kComplex,  Paired, 1, 2)          \
    X(Div,         TUNED_BINARY,   kWide | kComplex,          Paired, kBySixteen, 8) \
    X(Max,         MERGING_BINARY, kNumbers,                  Paired, 1, 1)          \
    X(Min,         MERGING_BINARY, kNumbers,                  Paired, 1, 1)          \
    X(And,         BINARY,         kBits,                     Paired, 1, 1)          \
    X(Or,          BINARY,         kBits,                     Paired, 1, 1)          \
    X(Xor,         BINARY,         kBits,                     Paired, 1, 1)          \
    X(Prelu,       BINARY,         kFloats,                   Paired, 1, 1)          \
    X(AbsSub,      BINARY,         kFloats | kI64,            Paired, 1, 2)          \
    X(MulAddDst,   BINARY,         kWide | kBF16,             Paired, 1, 2)          \
    X(MulDstAdd,   BINARY,         kReals,                    Paired, 1, 1)          \
    X(ShiftLeft,   SHIFT,          kIntegers,                 Paired, 1, 1)          \
    X(ShiftRight,  SHIFT,          kIntegers,                 Paired, 1, 1)          \
    X(Adds,        SCALAR,         kNumbers | kComplex,       Paired, 1, 2)          \
    X(Muls,        SCALAR,         kWide | kComplex,          Paired, 1, 2)          \
    X(Maxs,        SCALAR,         kNumbers,                  Paired, 1, 1)          \
    X(Mins,        SCALAR,         kNumbers,                  Paired, 1, 1)          \
    X(ShiftLefts,  SCALAR,         kIntegers,                 Paired, 1, 1)          \
    X(ShiftRights, SCALAR,         kIntegers,                 Paired, 1, 1)          \
    X(LeakyRelu,   SCALAR,         kFloats,                   Paired, 1, 1)          \
    X(Axpy,        SCALAR,         kFloats | kLongs,          Paired, 1, 2)          \
    X(Abs,         UNARY,          kFloats | kSigned,         Paired, 1, 2)          \
    X(Neg,         UNARY,          kFloats | kSigned,         Paired, 1, 2)          \
    X(Not,         UNARY,          kFloats | kIntegers,       Paired, 1, 1)          \
    X(Relu,        UNARY,          kFloats | kI32 | kI64,     Paired, 1, 1)          \
    X(Exp,         TUNED_UNARY,    kFloats,                   Paired, kBySixteen, 1) \
    X(Sqrt,        TUNED_UNARY,    kFloats,                   Paired, kBySixteen, 1) \
    X(Ln,          TUNED_UNARY,    kFloats,                   Paired, kBySixteen, 1) \
    X(Log,         TUNED_UNARY,    kFloats,                   Paired, kBySixteen, 1) \
    X(Log2,        TUNED_UNARY,    kFloats,                   Paired, kBySixteen, 1) \
    X(Log10,       TUNED_UNARY,    kFloats,                   Paired, kBySixteen, 1)

// The same for those whose overloads are their own.
#define OPREG_REGISTER_OTHERS(X)                                                   \
    X(Modulus,      , kComplex,                  Paired, 8, 8)                     \
    X(Truncate,     , kReals,                    Paired, 2, 2)                     \
    X(ExpSub,       , kFloats,                   Paired, 4, 4)                     \
    X(MulsCast,     , kF32,                      Paired, 1, 1)                     \
    X(Cast,         , kAny,                      Paired, 1, 2)                     \
    X(Mull,         , kI32 | kU32,               Paired, 2, 2)                     \
    X(AddC,         , kI32 | kU32,               Paired, 2, 2)                     \
    X(SubC,         , kI32 | kU32,               Paired, 2, 2)                     \
    X(Compare,      , kNumbers,                  Paired, 1, 1)                     \
    X(Select,       , kAny,                      Paired, 1, 1)                     \
    X(Move,         , kAny,                      Paired, 1, 1)                     \
    X(Duplicate,    , kAny,                      Paired, 1, 1)                     \
    X(Arange,       , kFloats | kSigned,         Paired, 1, 2)                     \
    X(Reduce,       , kWide,                     Single, 1, 1)                     \
    X(ReduceBlocks, , kWords | kFloats,          Single, 1, 1)                     \
    X(ReducePairs,  , kFloats,                   Single, 1, 1)                     \
    X(Histograms,   , kU8,                       Single, 8, 8)                     \
    X(Squeeze,      , kBytes | kWords | kFloats, Single, 5, 5)                     \
    X(Unsqueeze,    , kBytes | kWords,           Single, 4, 4)                     \
    X(Permute,      , kAny & ~kLongs,            Single, 4, 4)                     \
    X(Interleave,   , kAny,                      Single, 1, 1)                     \
    X(DeInterleave, , kAny,                      Single, 1, 1)                     \
    X(Pack,         , kWords | kLongs,           Single, 1, 1)                     \
    X(UnPack,       , kBytes | kWords,           Single, 1, 1)                     \
    X(MakeMask,     , kAny,                      Free,   1, 1)                     \
    X(SpreadMask,   , kAny,                      Single, 4, 4)                     \
    X(Load,         , kAny,                      Load,   1, 1)                     \
    X(LoadTwo,      , kAny,                      Load,   2, 2)                     \
    X(Store,        , kAny,                      Store,  1, 1)                     \
    X(StoreTwo,     , kAny,                      Store,  2, 2)

// Name, bytes of an element, lanes that each fills, elements from one that is taken to the next, elements after which
// they repeat, whether the lanes after an element's first are zero, alignment.
#define OPREG_LOAD_DISTRIBUTIONS(X)                 \
    X(DIST_NORM,       1, 1,  1, 256, false, 32)    \
    X(DIST_BRC_B8,     1, 1,  1, 1,   false, 1)     \
    X(DIST_BRC_B16,    2, 1,  1, 1,   false, 2)     \
    X(DIST_BRC_B32,    4, 1,  1, 1,   false, 4)     \
    X(DIST_BLK,        1, 1,  1, 32,  false, 32)    \
    X(DIST_US_B8,      1, 2,  1, 256, false, 32)    \
    X(DIST_US_B16,     2, 2,  1, 256, false, 32)    \
    X(DIST_E2B_B16,    2, 16, 1, 256, false, 16)    \
    X(DIST_E2B_B32,    4, 8,  1, 256, false, 32)    \
    X(DIST_DS_B8,      1, 1,  2, 512, false, 32)    \
    X(DIST_DS_B16,     2, 1,  2, 512, false, 32)    \
    X(DIST_UNPACK_B8,  1, 2,  1, 256, true,  32)    \
    X(DIST_UNPACK_B16, 2, 2,  1, 256, true,  32)    \
    X(DIST_UNPACK_B32, 4, 2,  1, 256, true,  32)    \
    X(DIST_UNPACK4_B8, 1, 4,  1, 256, true,  32)    \
    X(DIST_DINTLV_B8,  1, 1,  2, 512, false, 32)    \
    X(DIST_DINTLV_B16, 2, 1,  2, 512, false, 32)    \
    X(DIST_DINTLV_B32, 4, 1,  2, 512, false, 32)

// Name, bytes of a lane (0 for the type's own), the low bytes of each that are stored, which lanes, alignment.
#define OPREG_STORE_DISTRIBUTIONS(X)                    \
    X(DIST_NORM,              0, 0, Masked,      32)    \
    X(DIST_NORM_B8,           1, 1, Masked,      32)    \
    X(DIST_NORM_B16,          2, 2, Masked,      32)    \
    X(DIST_NORM_B32,          4, 4, Masked,      32)    \
    X(DIST_PACK_B16,          2, 1, Masked,      32)    \
    X(DIST_PACK_B32,          4, 2, Masked,      32)    \
    X(DIST_PACK_B64,          8, 4, Masked,      32)    \
    X(DIST_PACK4_B32,         4, 1, Masked,      32)    \
    X(DIST_FIRST_ELEMENT_B8,  1, 1, First,       1)     \
    X(DIST_FIRST_ELEMENT_B16, 2, 2, First,       2)     \
    X(DIST_FIRST_ELEMENT_B32, 4, 4, First,       4)     \
    X(DIST_INTLV_B8,          1, 1, Interleaved, 32)    \
    X(DIST_INTLV_B16,         2, 2, Interleaved, 32)    \
    X(DIST_INTLV_B32,         4, 4, Interleaved, 32)
// clang-format on

#define OPREG_NAME(name, ...) name,
enum class Opcode : uint8_t { OPREG_REGISTER_ARITHMETIC(OPREG_NAME) OPREG_REGISTER_OTHERS(OPREG_NAME) };
enum class LoadDist { OPREG_LOAD_DISTRIBUTIONS(OPREG_NAME) };
enum class StoreDist { OPREG_STORE_DISTRIBUTIONS(OPREG_NAME) };
#undef OPREG_NAME

struct Traits {
    Types types;
    Unit unit;
    uint8_t floatCycles, integerCycles;
};

struct LoadForm {
    int size, fills, step, period;
    bool padded;
    int alignment;
};

struct StoreForm {
    enum Lanes { Masked, First, Interleaved };

    int size, stored;
    Lanes lanes;
    int alignment;
};

#define OPREG_TRAITS(name, form, types, unit, floats, integers) {types, Unit::unit, floats, integers},
#define OPREG_LOAD_FORM(name, ...) {__VA_ARGS__},
#define OPREG_STORE_FORM(name, size, stored, lanes, alignment) {size, stored, StoreForm::lanes, alignment},
inline constexpr Traits kTraits[] = {OPREG_REGISTER_ARITHMETIC(OPREG_TRAITS) OPREG_REGISTER_OTHERS(OPREG_TRAITS)};
inline constexpr LoadForm kLoadForms[] = {OPREG_LOAD_DISTRIBUTIONS(OPREG_LOAD_FORM)};
inline constexpr StoreForm kStoreForms[] = {OPREG_STORE_DISTRIBUTIONS(OPREG_STORE_FORM)};
#undef OPREG_TRAITS
#undef OPREG_LOAD_FORM
#undef OPREG_STORE_FORM

// What a Cast needs its trait to name, besides the layout where the widths differ.
enum Needs : uint8_t { kNothing = 0, kRounding = 1, kSaturation = 2 };

struct Conversion {
    Types from, to;
    uint8_t needs;
};

constexpr Types kE8M0 = Of(DType::E8M0), kHiFloat = Of(DType::HIF8), kFp4 = Of(DType::E2M1) | Of(DType::E1M2);

inline constexpr Conversion kConversions[] = {
    {kI4, kI16 | kF16 | kBF16, kNothing},
    {kI8, kI16 | kI32 | kF16, kNothing},
    {kU8, kU16 | kU32 | kF16, kNothing},
    {kI16, kI32 | kU32 | kF32, kNothing},
    {kU16, kU32, kNothing},
    {kI32, kI64, kNothing},
    {kFp4 | kE8M0, kBF16, kNothing},
    {kFp8 | kF16 | kBF16, kF32, kNothing},
    {kHiFloat, kF16 | kF32, kNothing},
    {kBF16, kE8M0, kNothing},
    {kI16, kI4 | kU8, kSaturation},
    {kU16, kU8, kSaturation},
    {kI32 | kU32, kU8 | kI16 | kU16, kSaturation},
    {kI64, kI32, kSaturation},
    {kI16, kF16, kRounding},
    {kI32 | kI64, kF32, kRounding},
    {kF16, kI32 | kBF16, kRounding},
    {kBF16, kFp4, kRounding},
    {kF16, kI4 | kBytes | kI16 | kHiFloat, kRounding | kSaturation},
    {kBF16, kI32 | kF16, kRounding | kSaturation},
    {kF32, kI16 | kI32 | kI64 | kF16 | kBF16 | kFp8 | kHiFloat, kRounding | kSaturation},
};

// Negative if there is no such Cast.
constexpr int NeedsOf(DType to, DType from)
{
    for (const Conversion& each : kConversions) {
        if ((each.from & Of(from)) != 0 && (each.to & Of(to)) != 0) {
            return each.needs;
        }
    }
    return -1;
}

}  // namespace opreg::host::reg

namespace AscendC::Reg {
using opreg::host::reg::LoadDist;
using opreg::host::reg::StoreDist;
using ReduceType = AscendC::ReduceType;
}  // namespace AscendC::Reg
