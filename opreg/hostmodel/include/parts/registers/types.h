// The registers and the options of the register API, named as in asc-devkit's include/basic_api/reg_compute.
#pragma once

#include "../../model/prelude.h"

namespace opreg::host::reg {

constexpr int kVectorBytes = 256;

// A load takes a whole register, whatever the kernel needs of it. So it is checked only as its lanes are used.
struct PendingLoad {
    Call call{nullptr, Site()};
    Call clash{nullptr, Site()};  // a store of the same vector function that it may overtake
    uint32_t address = 0;
    uint32_t serial = 0;
    uint32_t target = 0;   // stands for the register
    uint16_t span = 0;     // the bytes of UB that the whole register stands for
    uint16_t granule = 1;  // those that one lane needs
    uint16_t inTensor = 0;
    uint16_t checked = 0;
    uint16_t clashAt = 0;
};

// A register. A mask has a byte of 0 or 1 for each of its bits.
struct Vector {
    uint8_t bytes[kVectorBytes] = {};
    uint64_t unwritten[kVectorBytes / 64] = {~0ull, ~0ull, ~0ull, ~0ull};  // a bit for each byte
    uint16_t taint = 0;                                                    // of those bytes, once they were read
    uint32_t newestLoad = 0;                                               // the serial of the last that it depends on
    float ready = 0;                                                       // for an estimate, in its function's cycles
    PendingLoad load;
};

}  // namespace opreg::host::reg

// Two 4-bit integers, the first in the low half.
struct int4x2_t {
    uint8_t data;
};

template <>
inline constexpr opreg::host::DType opreg::host::kTypeOf<int4x2_t> = opreg::host::DType::I4;

namespace AscendC {

constexpr uint32_t VECTOR_REG_WIDTH = opreg::host::reg::kVectorBytes;
constexpr uint32_t VECTOR_REG_WIDTH_2XVL = 2 * VECTOR_REG_WIDTH;

constexpr uint32_t GetVecLen()
{
    return VECTOR_REG_WIDTH;
}

template <typename T>
struct Complex {
    using EleType = T;

    Complex() : real(0), imag(0) {}
    Complex(T inReal, T inImag) : real(inReal), imag(inImag) {}
    template <typename U>
    Complex(U inReal) : real(T(inReal)), imag(0)
    {
    }

    bool operator==(const Complex& other) const { return real == other.real && imag == other.imag; }

    T real, imag;
};

enum class SpecialPurposeReg { AR };

enum class ExpAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class LnAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class LogAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log2Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log10Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class ReciprocalAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class RsqrtAlgo {
    INTRINSIC,
    FAST_INVERSE,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};
enum class DivAlgo {
    INTRINSIC,
    DIFF_COMPENSATION,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};
enum class SqrtAlgo {
    INTRINSIC,
    FAST_INVERSE,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};

namespace Reg {

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class PairReduce { SUM };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = 1 };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };

struct DefaultType {};

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
constexpr CastTrait castTrait = {};

#define OPREG_SPECIFIC_MODE(Name, ...)                       \
    struct Name##SpecificMode {                              \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING;      \
        __VA_ARGS__ Name##Algo algo = Name##Algo::INTRINSIC; \
    };
OPREG_SPECIFIC_MODE(Exp, )
OPREG_SPECIFIC_MODE(Ln, )
OPREG_SPECIFIC_MODE(Log, )
OPREG_SPECIFIC_MODE(Log2, )
OPREG_SPECIFIC_MODE(Log10, )
OPREG_SPECIFIC_MODE(Div, bool precisionMode = false;)
OPREG_SPECIFIC_MODE(Sqrt, bool precisionMode = false;)
#undef OPREG_SPECIFIC_MODE

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne = {1};
inline constexpr RegTrait RegTraitNumTwo = {2};

template <typename Element>
struct TypeGet {
    using T = opreg::host::reg::Vector;
};

// With two registers, the first has the low half of each element, or its real part.
template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = opreg::host::reg::Vector;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;

    RegTensor() {}

    RegType reg[REG_NUM];
};

struct MaskReg {
    MaskReg() {}

    opreg::host::reg::Vector bits;
};

struct AddrReg {
    uint32_t bytes = 0;
};

struct UnalignReg {
    bool primed = false;  // by LoadUnAlignPre
    uint32_t tail = 0;    // which of the vector function's unaligned stores it belongs to, from 1
};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
