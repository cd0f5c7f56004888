// Operators on local tensors, as in `a = b + c`. The assignment runs the instruction, over the whole of a.
#pragma once

#include "select.h"
#include "vector.h"

namespace opreg::host {

// The right operand, which knows its line, since operators take no default argument.
template <typename T>
struct RightOperand {
    using Type = RightOperand;  // so that only the left operand decides T
    RightOperand(const AscendC::LocalTensor<T>& inTensor, OPREG_SITE) : tensor(inTensor), where(site) {}
    AscendC::LocalTensor<T> tensor;
    Site where;
};

}  // namespace opreg::host

namespace AscendC {

#define OPREG_TENSOR_OPERATOR(symbol, ...)                                                                    \
    template <typename T>                                                                                     \
    inline auto operator symbol(const LocalTensor<T>& src0, typename opreg::host::RightOperand<T>::Type src1) \
    {                                                                                                         \
        return opreg::host::Deferred{[=](const auto& dst) { __VA_ARGS__; }};                                  \
    }
#define OPREG_ARITHMETIC_OPERATOR(symbol, Name) \
    OPREG_TENSOR_OPERATOR(symbol, Name(dst, src0, src1.tensor, dst.GetSize(), src1.where))
// The instruction takes 16 bits a lane.
#define OPREG_BITWISE_OPERATOR(symbol, Name)                                                                        \
    OPREG_TENSOR_OPERATOR(symbol,                                                                                   \
                          Name(dst.template ReinterpretCast<uint16_t>(), src0.template ReinterpretCast<uint16_t>(), \
                               src1.tensor.template ReinterpretCast<uint16_t>(), dst.GetLength() / 2, src1.where))
#define OPREG_COMPARING_OPERATOR(symbol, mode) \
    OPREG_TENSOR_OPERATOR(symbol, Compare(dst, src0, src1.tensor, CMPMODE::mode, src0.GetSize(), src1.where))

OPREG_ARITHMETIC_OPERATOR(+, Add)
OPREG_ARITHMETIC_OPERATOR(-, Sub)
OPREG_ARITHMETIC_OPERATOR(*, Mul)
OPREG_ARITHMETIC_OPERATOR(/, Div)
OPREG_BITWISE_OPERATOR(&, And)
OPREG_BITWISE_OPERATOR(|, Or)
OPREG_COMPARING_OPERATOR(<, LT)
OPREG_COMPARING_OPERATOR(>, GT)
OPREG_COMPARING_OPERATOR(<=, LE)
OPREG_COMPARING_OPERATOR(>=, GE)
OPREG_COMPARING_OPERATOR(==, EQ)
OPREG_COMPARING_OPERATOR(!=, NE)

}  // namespace AscendC
