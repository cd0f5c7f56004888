// The names with which an operator describes its Ascend 950 kernel to atvoss, from opbase's pkg_inc/op_common/atvoss.
// Many operators compile that description beside their A2 tiling. The model runs none, so the types are empty.
#pragma once

#include <cstdint>

#ifdef __NPU_ARCH__
#include "kernel_operator.h"
#else
#define __aicore__
#define __global__
#define __gm__
#endif

#define OPREG_CONSTANT_NAMED(type, number, count) \
    struct OpregConstant##count {                 \
        static constexpr type value = number;     \
    }
#define OPREG_CONSTANT(type, number, count) OPREG_CONSTANT_NAMED(type, number, count)
#define MAKE_CONST(type, number) OPREG_CONSTANT(type, number, __COUNTER__)

namespace Ops::Base {

#ifdef __NPU_ARCH__
using namespace AscendC;
#else
struct half {
    uint16_t value;
};
struct bfloat16_t {
    uint16_t value;
};
template <class T>
struct LocalTensor {
};
template <class T>
struct GlobalTensor {
};
#endif
struct uint1_t {};

enum class MemLevel : uint8_t { LEVEL_0, LEVEL_1, LEVEL_2 };
template <MemLevel level = MemLevel::LEVEL_0, bool reusesInputs = false>
struct MemOptCfg {
};
template <class... Members>
struct Elems {
};
template <class Function, class... Arguments>
struct Bind {
};
template <class Outputs, class Order = void, class Memory = MemOptCfg<>>
struct DAGSch {
};

namespace Placeholder {

template <int isScalar = 0>
struct ScalarAttr {
};
template <class T, int index, class Attr = void>
struct Var {
};

// clang-format off
#define OPREG_INPUT(number) template <class T, class Attr = void> struct In##number {};
OPREG_INPUT(0) OPREG_INPUT(1) OPREG_INPUT(2) OPREG_INPUT(3) OPREG_INPUT(4) OPREG_INPUT(5)
OPREG_INPUT(6) OPREG_INPUT(7) OPREG_INPUT(8) OPREG_INPUT(9) OPREG_INPUT(10) OPREG_INPUT(11)
#undef OPREG_INPUT

#define OPREG_OUTPUT(number) template <class T, class Attr = void, class Parent = void> struct Out##number {};
OPREG_OUTPUT(0) OPREG_OUTPUT(1) OPREG_OUTPUT(2) OPREG_OUTPUT(3) OPREG_OUTPUT(4)
OPREG_OUTPUT(5) OPREG_OUTPUT(6) OPREG_OUTPUT(7) OPREG_OUTPUT(8) OPREG_OUTPUT(9)
#undef OPREG_OUTPUT

}  // namespace Placeholder

namespace Vec {

#define OPREG_STEP(name) template <class T> struct name {};
OPREG_STEP(Abs) OPREG_STEP(Add) OPREG_STEP(Adds) OPREG_STEP(And)
OPREG_STEP(Ands) OPREG_STEP(AtanPolyApprox) OPREG_STEP(Axpy) OPREG_STEP(Copy)
OPREG_STEP(CopyIn) OPREG_STEP(CopyOut) OPREG_STEP(Cos) OPREG_STEP(Div)
OPREG_STEP(DivHighPrecision) OPREG_STEP(Divs) OPREG_STEP(Duplicate) OPREG_STEP(Erf)
OPREG_STEP(Erfc) OPREG_STEP(Exp) OPREG_STEP(Fmod) OPREG_STEP(FmodHighPrecision)
OPREG_STEP(FusedMulAdd) OPREG_STEP(LeakyRelu) OPREG_STEP(Log) OPREG_STEP(Max)
OPREG_STEP(Maxs) OPREG_STEP(Min) OPREG_STEP(Mins) OPREG_STEP(Mul)
OPREG_STEP(Muls) OPREG_STEP(Not) OPREG_STEP(Or) OPREG_STEP(Ors)
OPREG_STEP(Power) OPREG_STEP(Reciprocal) OPREG_STEP(ReduceOp) OPREG_STEP(Relu)
OPREG_STEP(Sin) OPREG_STEP(Sqrt) OPREG_STEP(Sub) OPREG_STEP(Subs)
OPREG_STEP(ReduceAllOp) OPREG_STEP(ReduceAnyOp) OPREG_STEP(ReduceMaxOp) OPREG_STEP(ReduceMinOp)
OPREG_STEP(ReduceProdOp) OPREG_STEP(ReduceSumOp)
#undef OPREG_STEP
    // clang-format on

    template <class Result, class T>
    struct Sqrt0ULP {
};
template <class Result, class T, int mode>
struct Cast {
};
template <class Result, class T, int mode>
struct Compare {
};
template <class Mask, class T, int mode>
struct Select {
};
template <class T, int mode>
struct Truncate {
};
template <class T, int group = 0>
struct CopyInBrc {
};
template <class T, int group = 0, int rank = -1>
struct Brc {
};

// An operator's own steps derive from these.
template <class Result, class A, int temporaries = 0, int fixed = 0, bool isAdvanced = false>
struct ElemwiseUnaryOP {
};
template <class Result, class A, class B, int temporaries = 0, int fixed = 0, bool isAdvanced = false>
struct ElemwiseBinaryOP {
};
template <class Result, class A, class B, class C, int temporaries = 0, int fixed = 0, bool isAdvanced = false>
struct ElemwiseTernaryOP {
};

}  // namespace Vec

}  // namespace Ops::Base
