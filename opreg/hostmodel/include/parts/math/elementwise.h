// The elementwise math and activation interfaces. src/math/methods.cpp lists those that lose what a device loses.
#pragma once

#include "operand.h"

namespace opreg::host {

struct MathCall {
    MathFunction function;
    Ref dst;
    MathOperand operands[3];
    int64_t count;
    Tmp tmp = {};
    bool reuse = false;      // the sources may be used as temporary space
    bool wideRange = false;  // the 950's algorithm for any argument
    bool highPrecision = false;
    bool highPerformance = false;
};

OPREG_API void Elementwise(const Call& call, const MathCall& math);

}  // namespace opreg::host

#define OPREG_MATH(name, dst, ...) \
    ::opreg::host::Elementwise(call, {::opreg::host::MathFunction::name, RefOf(dst), __VA_ARGS__})

namespace AscendC {

enum class AtanAlgo { TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION };
enum class CosAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class SinAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class ErfAlgo { PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION };
enum class TanhAlgo { INTRINSIC, SUBSECTION_COMPENSATION };
enum class PowerAlgo { INTRINSIC, DOUBLE_FLOAT_TECH };
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;

struct AtanConfig { AtanAlgo algo = {}; };
struct CosConfig { CosAlgo algo = {}; };
struct SinConfig { SinAlgo algo = {}; };
struct ErfConfig { ErfAlgo algo = {}; };
struct TanhConfig { TanhAlgo algo = {}; };
struct PowerConfig { PowerAlgo algo = {}; };
struct FmodConfig { FmodAlgo algo = {}; uint32_t iterationNum = FMOD_ITERATION_NUM_MAX; };
inline constexpr AtanConfig defaultAtanConfig;
inline constexpr CosConfig defaultCosConfig;
inline constexpr SinConfig defaultSinConfig;
inline constexpr ErfConfig defaultErfConfig;
inline constexpr TanhConfig DEFAULT_TANH_CONFIG;
inline constexpr PowerConfig defaultPowerConfig;
inline constexpr FmodConfig DEFAULT_FMOD_CONFIG;

#define OPREG_MATH_HEAD typename T, bool isReuseSource = false
#define OPREG_MATH_ONE OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src0)
#define OPREG_MATH_TWO OPREG_MATH_ONE, OPREG_LOCAL(T, src1)

// `operands` and `rest` are the last fields of a MathCall, around its count and its temporary space.
#define OPREG_MATH_COUNTED(head, name, parameters, operands, rest)                   \
    OPREG_WITH_AND_WITHOUT_TMP(head, name, parameters, (const uint32_t count, ), \
                               (OPREG_MATH(name, dst, {OPREG_UNWRAP operands}, count, tmp, OPREG_UNWRAP rest)))

// Also without a count, which is then the size of `whole`.
#define OPREG_MATH_SIZED(head, name, parameters, operands, whole, rest) \
    OPREG_MATH_COUNTED(head, name, parameters, operands, rest)          \
    OPREG_WITH_AND_WITHOUT_TMP(head, name, parameters, (),         \
                               (OPREG_MATH(name, dst, {OPREG_UNWRAP operands}, whole.GetSize(), tmp, OPREG_UNWRAP rest)))

#define OPREG_MATH_UNARY(name) OPREG_MATH_SIZED((OPREG_MATH_HEAD), name, (OPREG_MATH_ONE), (src0), src0, (isReuseSource))
#define OPREG_MATH_UNARY_COUNTED(name) OPREG_MATH_COUNTED((OPREG_MATH_HEAD), name, (OPREG_MATH_ONE), (src0), (isReuseSource))
#define OPREG_MATH_BINARY(name) OPREG_MATH_SIZED((OPREG_MATH_HEAD), name, (OPREG_MATH_TWO), (src0, src1), src0, (isReuseSource))
#define OPREG_MATH_CONFIGURED(name, preset) (OPREG_MATH_HEAD, const name##Config& config = preset)
#define OPREG_MATH_UNARY_CONFIGURED(name, preset) \
    OPREG_MATH_SIZED(OPREG_MATH_CONFIGURED(name, preset), name, (OPREG_MATH_ONE), (src0), src0, (isReuseSource, static_cast<bool>(config.algo)))

OPREG_MATH_UNARY(Acos)
OPREG_MATH_UNARY(Acosh)
OPREG_MATH_UNARY(Asin)
OPREG_MATH_UNARY(Asinh)
OPREG_MATH_UNARY(Atanh)
OPREG_MATH_UNARY(Cosh)
OPREG_MATH_UNARY(Sinh)
OPREG_MATH_UNARY(Tan)
OPREG_MATH_UNARY(Erfc)
OPREG_MATH_UNARY(Frac)
OPREG_MATH_UNARY(Trunc)
OPREG_MATH_UNARY(Sign)
OPREG_MATH_UNARY(Log2)
OPREG_MATH_UNARY(Sigmoid)
OPREG_MATH_UNARY_COUNTED(Ceil)
OPREG_MATH_UNARY_COUNTED(Floor)
OPREG_MATH_UNARY_COUNTED(Round)
OPREG_MATH_UNARY_COUNTED(Digamma)
OPREG_MATH_UNARY_COUNTED(Lgamma)
OPREG_MATH_UNARY_CONFIGURED(Atan, defaultAtanConfig)
OPREG_MATH_UNARY_CONFIGURED(Cos, defaultCosConfig)
OPREG_MATH_UNARY_CONFIGURED(Sin, defaultSinConfig)
OPREG_MATH_UNARY_CONFIGURED(Erf, defaultErfConfig)
OPREG_MATH_UNARY_CONFIGURED(Tanh, DEFAULT_TANH_CONFIG)
OPREG_MATH_BINARY(Xor)
OPREG_MATH_BINARY(Hypot)
OPREG_MATH_BINARY(GeGLU)
OPREG_MATH_COUNTED((OPREG_MATH_HEAD), ReGlu, (OPREG_MATH_TWO), (src0, src1), (isReuseSource))
OPREG_MATH_SIZED((OPREG_MATH_HEAD), SwiGLU, (OPREG_MATH_TWO, const float& beta), (src0, src1, beta), src0, (isReuseSource))
OPREG_MATH_SIZED(OPREG_MATH_CONFIGURED(Fmod, DEFAULT_FMOD_CONFIG), Fmod, (OPREG_MATH_TWO), (src0, src1), src0, (isReuseSource))
OPREG_MATH_COUNTED((typename T, uint8_t taylorExpandLevel, bool isReuseSource = false), Exp, (OPREG_MATH_ONE),
              (src0, taylorExpandLevel), (isReuseSource))

#define OPREG_MATH_POWER(second, third, whole) \
    OPREG_MATH_SIZED(OPREG_MATH_CONFIGURED(Power, defaultPowerConfig), Power, (OPREG_LOCAL(T, dst), second, third), (src0, src1), whole, (isReuseSource))
OPREG_MATH_POWER(OPREG_LOCAL(T, src0), OPREG_LOCAL(T, src1), src0)
OPREG_MATH_POWER(OPREG_LOCAL(T, src0), const T& src1, src0)
OPREG_MATH_POWER(const T& src0, OPREG_LOCAL(T, src1), src1)

#define OPREG_MATH_GELU(name) \
    OPREG_MATH_COUNTED((typename T, bool highPrecision = false, bool highPerformance = false), name, (OPREG_MATH_ONE), (src0), \
                       (false, false, highPrecision, highPerformance))
OPREG_MATH_GELU(Gelu)
OPREG_MATH_GELU(FasterGelu)
OPREG_MATH_GELU(FasterGeluV2)

#define OPREG_MATH_CLAMP(name)                                                                                  \
    OPREG_WITH_AND_WITHOUT_TMP((OPREG_MATH_HEAD), name, (OPREG_MATH_ONE), (const T scalar, const uint32_t count, ), \
                               (OPREG_MATH(name, dst, {src0, scalar}, count, tmp)))
OPREG_MATH_CLAMP(ClampMin)
OPREG_MATH_CLAMP(ClampMax)

// An interface of one form. The last arguments are the fields of its MathCall.
#define OPREG_MATH_PLAIN(head, name, function, parameters, ...) \
    template <OPREG_UNWRAP head>                           \
    inline void name(OPREG_UNWRAP parameters, OPREG_SITE)  \
    {                                                      \
        const ::opreg::host::Call call{#name, site};       \
        OPREG_MATH(function, dst, __VA_ARGS__);            \
    }

OPREG_MATH_PLAIN((OPREG_MATH_HEAD), Log, Log, (OPREG_MATH_ONE, uint32_t count), {src0}, count)
OPREG_MATH_PLAIN((OPREG_MATH_HEAD), Log, Log, (OPREG_MATH_ONE), {src0}, src0.GetSize())
OPREG_MATH_PLAIN((OPREG_MATH_HEAD), Log10, Log10, (OPREG_MATH_ONE, uint32_t count), {src0}, count)
OPREG_MATH_PLAIN((OPREG_MATH_HEAD), Log10, Log10, (OPREG_MATH_ONE), {src0}, src0.GetSize())
OPREG_MATH_PLAIN((OPREG_MATH_HEAD), Silu, Silu, (OPREG_MATH_ONE, uint32_t count), {src0}, count)
OPREG_MATH_PLAIN((OPREG_MATH_HEAD), Swish, Swish, (OPREG_MATH_ONE, uint32_t count, const T beta), {src0, beta}, count)
OPREG_MATH_PLAIN((typename T, typename U, bool isReuseSource = false), Axpy, Axpy,
            (OPREG_LOCAL(T, dst), OPREG_LOCAL(U, src), const U scalar, OPREG_SHARED_TMP, const uint32_t count),
            {src, scalar, dst}, count, tmp)

// The rest are for the 950 alone.

#define OPREG_MATH_REUSE_CONFIG(name, preset) \
    struct name##Config {                \
        bool isReuseSource;              \
    };                                   \
    inline constexpr name##Config preset = {false};
#define OPREG_MATH_PRESET(name, preset) const name##Config& config = preset
#define OPREG_MATH_FROM_U OPREG_LOCAL(T, dst), OPREG_LOCAL(U, src0)

#define OPREG_MATH_BITWISE(name, preset) \
    OPREG_MATH_REUSE_CONFIG(name, preset) \
    OPREG_MATH_PLAIN((OPREG_MATH_PRESET(name, preset), typename T), name, name, (OPREG_MATH_TWO, const uint32_t count), {src0, src1}, count)
OPREG_MATH_BITWISE(BitwiseAnd, DEFAULT_BITWISE_AND_CONFIG)
OPREG_MATH_BITWISE(BitwiseOr, DEFAULT_BITWISE_OR_CONFIG)
OPREG_MATH_BITWISE(BitwiseXor, DEFAULT_BITWISE_XOR_CONFIG)

#define OPREG_MATH_LOGICAL(name, preset)                                              \
    OPREG_MATH_REUSE_CONFIG(name, preset)                                             \
    OPREG_MATH_PLAIN((OPREG_MATH_PRESET(name, preset), typename T, typename U), name, name, \
                (OPREG_MATH_FROM_U, OPREG_LOCAL(U, src1), const uint32_t count), {src0, src1}, count)
OPREG_MATH_LOGICAL(LogicalAnd, DEFAULT_LOGICAL_AND_CONFIG)
OPREG_MATH_LOGICAL(LogicalOr, DEFAULT_LOGICAL_OR_CONFIG)
OPREG_MATH_LOGICAL(LogicalXor, DEFAULT_LOGICAL_XOR_CONFIG)

// Of two tensors, the one that scalarTensorIndex names gives only its first element.
#define OPREG_MATH_LOGICAL_SCALAR(name, function, preset)                                                       \
    struct name##Config {                                                                                  \
        bool isReuseSource;                                                                                \
        int8_t scalarTensorIndex;                                                                          \
    };                                                                                                     \
    inline constexpr name##Config preset = {false, 1};                                                     \
    template <OPREG_MATH_PRESET(name, preset), typename T, typename U, typename S>                              \
    inline void name(OPREG_LOCAL(T, dst), const U& src0, const S& src1, const uint32_t count, OPREG_SITE)  \
    {                                                                                                      \
        opreg::host::MathCall math{opreg::host::MathFunction::function, RefOf(dst), {src0, src1}, count};  \
        if (math.operands[0].kind == math.operands[1].kind) {                                              \
            math.operands[config.scalarTensorIndex != 0].kind = opreg::host::MathOperand::FirstElement;    \
        }                                                                                                  \
        opreg::host::Elementwise({#name, site}, math);                                                     \
    }
OPREG_MATH_LOGICAL_SCALAR(LogicalAnds, LogicalAnd, DEFAULT_LOGICAL_ANDS_CONFIG)
OPREG_MATH_LOGICAL_SCALAR(LogicalOrs, LogicalOr, DEFAULT_LOGICAL_ORS_CONFIG)

OPREG_MATH_REUSE_CONFIG(BitwiseNot, DEFAULT_BITWISE_NOT_CONFIG)
OPREG_MATH_REUSE_CONFIG(LogicalNot, DEFAULT_LOGICAL_NOT_CONFIG)
OPREG_MATH_REUSE_CONFIG(Clamp, DEFAULT_CLAMP_CONFIG)
OPREG_MATH_REUSE_CONFIG(Fma, DEFAULT_FMA_CONFIG)
OPREG_MATH_REUSE_CONFIG(Rint, DEFAULT_RINT_CONFIG)
OPREG_MATH_REUSE_CONFIG(IsInf, DEFAULT_IS_INF_CONFIG)
OPREG_MATH_REUSE_CONFIG(IsNan, DEFAULT_IS_NAN_CONFIG)
OPREG_MATH_REUSE_CONFIG(SinCos, DEFAULT_SINCOS_CONFIG)

OPREG_MATH_PLAIN((OPREG_MATH_PRESET(BitwiseNot, DEFAULT_BITWISE_NOT_CONFIG), typename T), BitwiseNot, BitwiseNot,
            (OPREG_MATH_ONE, const uint32_t count), {src0}, count)
OPREG_MATH_PLAIN((OPREG_MATH_PRESET(LogicalNot, DEFAULT_LOGICAL_NOT_CONFIG), typename T, typename U), LogicalNot, LogicalNot,
            (OPREG_MATH_FROM_U, const uint32_t count), {src0}, count)
OPREG_MATH_PLAIN((OPREG_MATH_PRESET(Clamp, DEFAULT_CLAMP_CONFIG), typename T, typename U, typename S), Clamp, Clamp,
            (OPREG_MATH_ONE, const U& least, const S& most, const uint32_t count), {src0, least, most}, count)
OPREG_MATH_PLAIN((typename T, typename U, typename S, typename V), Where, Where,
            (OPREG_LOCAL(T, dst), const U& src0, const S& src1, OPREG_LOCAL(V, condition), const uint32_t count),
            {src0, src1, condition}, count)
OPREG_MATH_PLAIN((typename T, typename U), IsFinite, IsFinite, (OPREG_LOCAL(U, dst), OPREG_LOCAL(T, src), uint32_t count), {src}, count)
OPREG_MATH_COUNTED((OPREG_MATH_PRESET(Fma, DEFAULT_FMA_CONFIG), typename T), Fma, (OPREG_MATH_TWO, OPREG_LOCAL(T, src2)), (src0, src1, src2), (false))
OPREG_MATH_COUNTED((OPREG_MATH_PRESET(Rint, DEFAULT_RINT_CONFIG), typename T), Rint, (OPREG_MATH_ONE), (src0), (false))
OPREG_MATH_COUNTED((OPREG_MATH_PRESET(IsInf, DEFAULT_IS_INF_CONFIG), typename T, typename U), IsInf, (OPREG_MATH_FROM_U), (src0), (false))
OPREG_MATH_COUNTED((OPREG_MATH_PRESET(IsNan, DEFAULT_IS_NAN_CONFIG), typename T, typename U), IsNan, (OPREG_MATH_FROM_U), (src0), (false))
OPREG_WITH_AND_WITHOUT_TMP((OPREG_MATH_PRESET(SinCos, DEFAULT_SINCOS_CONFIG), typename T), SinCos,
                           (OPREG_LOCAL(T, sines), OPREG_LOCAL(T, cosines), OPREG_LOCAL(T, src)), (const uint32_t count, ),
                           (OPREG_MATH(Sin, sines, {src}, count, tmp, false, true),
                            OPREG_MATH(Cos, cosines, {src}, count, tmp, false, true)))

}  // namespace AscendC
