// Each method has the steps, the constants and the working type of asc-devkit's impl/adv_api/detail, for Atlas A2.
// So it loses the digits that a device loses. Every operator below is one vector instruction.
#include "methods.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "arithmetic.h"
#include "state.h"

namespace opreg::host {

namespace {

using F = MathFunction;

// What the tensors of one call share.
struct Unit {
    DType type;  // that the instructions round to
    int64_t instructions = 0;

    void Round(float* numbers, int64_t count) const
    {
        if (type != DType::F32) {
            std::vector<uint16_t> narrow(count);
            Convert(narrow.data(), type, numbers, DType::F32, count);
            Convert(numbers, DType::F32, narrow.data(), type, count);
        }
    }
};

struct Tile {
    Unit* unit;
    std::vector<float> numbers;
};

// An instruction's scalar operand, which has the tensor's type.
Tile Scalar(const Tile& like, float value)
{
    like.unit->Round(&value, 1);
    return {like.unit, std::vector<float>(like.numbers.size(), value)};
}

Tile Issue(Op op, const Tile& a, const Tile& b)
{
    Tile result{a.unit, std::vector<float>(a.numbers.size())};
    ComputeFloats(op, result.numbers.data(), a.numbers.data(), b.numbers.data(), a.numbers.size());
    a.unit->Round(result.numbers.data(), a.numbers.size());
    ++a.unit->instructions;
    return result;
}

Tile Duplicate(const Tile& like, float value)
{
    ++like.unit->instructions;
    return Scalar(like, value);
}

Tile operator+(const Tile& a, const Tile& b)
{
    return Issue(Op::Add, a, b);
}
Tile operator-(const Tile& a, const Tile& b)
{
    return Issue(Op::Sub, a, b);
}
Tile operator*(const Tile& a, const Tile& b)
{
    return Issue(Op::Mul, a, b);
}
Tile operator/(const Tile& a, const Tile& b)
{
    return Issue(Op::Div, a, b);
}
Tile operator+(const Tile& a, float b)
{
    return a + Scalar(a, b);
}
Tile operator*(const Tile& a, float b)
{
    return a * Scalar(a, b);
}
Tile Min(const Tile& a, float b)
{
    return Issue(Op::Min, a, Scalar(a, b));
}
Tile Clip(const Tile& a, float most)
{
    return Issue(Op::Max, Min(a, most), Scalar(a, -most));
}
Tile Abs(const Tile& a)
{
    return Issue(Op::Abs, a, a);
}
Tile Exp(const Tile& a)
{
    return Issue(Op::Exp, a, a);
}
Tile Ln(const Tile& a)
{
    return Issue(Op::Ln, a, a);
}
Tile Sqrt(const Tile& a)
{
    return Issue(Op::Sqrt, a, a);
}

// Horner's rule, going on from `sum`.
Tile Polynomial(Tile sum, const Tile& x, std::initializer_list<float> coefficients)
{
    for (const float coefficient : coefficients) {
        sum = sum * x + coefficient;
    }
    return sum;
}

constexpr float kLn2 = 0.69314718f;

// A call's arguments beside its source.
struct Options {
    float beta;
    bool highPerformance;

    Tile Divide(const Tile& a, const Tile& b) const
    {
        return highPerformance ? a * Issue(Op::Reciprocal, b, b) : a / b;
    }
};

Tile Tanh(const Tile& x, Options)
{
    const Tile power = Exp(Clip(x, 8.8f) * 2);
    return (power + -1) / (power + 1);
}

Tile Sinh(const Tile& x, Options)
{
    return Exp(x + -kLn2) - Exp(x * -1 + -kLn2);
}

Tile Cosh(const Tile& x, Options)
{
    const Tile rising = Exp(x + -kLn2);
    return rising + Duplicate(x, 0.25f) / rising;
}

Tile Atanh(const Tile& x, Options)
{
    return Ln((x + 1) / (x * -1 + 1)) * 0.5f;
}

// The quotient turns an infinity into NaN.
Tile Acosh(const Tile& x, Options)
{
    const Tile sum = x + Sqrt(x * x + -1);
    return Ln(sum * (sum / sum));
}

// A quotient of two polynomials.
Tile Erf(const Tile& source, Options)
{
    const Tile x = Clip(source, 3.92f), square = x * x;
    const Tile above = Polynomial(square * 0.053443748819f + 7.5517016694f, square,
                                  {101.62808918f, 1393.8061484f, 5063.7915060f, 29639.384698f});
    const Tile below =
        Polynomial(square + 31.212858877f, square, {398.56963806f, 3023.1248150f, 13243.365831f, 26267.224157f});
    return x * above / below;
}

Tile Log(const Tile& x, Options)
{
    return Ln(x);
}
Tile Log2(const Tile& x, Options)
{
    return Ln(x) * 1.44269504089f;
}
Tile Log10(const Tile& x, Options)
{
    return Ln(x) * 0.43429448190f;
}
Tile Sigmoid(const Tile& x, Options)
{
    return Duplicate(x, 1) / (Exp(x * -1) + 1);
}
Tile Silu(const Tile& x, Options)
{
    return x / (Exp(x * -1) + 1);
}
Tile Swish(const Tile& x, Options options)
{
    return x / (Exp(x * -options.beta) + 1);
}
Tile FasterGelu(const Tile& x, Options options)
{
    return options.Divide(x, Exp(x * -1.702f) + 1);
}

// No exponent is positive, so nothing overflows.
Tile Gelu(const Tile& x, Options options)
{
    const Tile y = (x + x * (x * x) * 0.044715f) * 1.59576912161f;
    return options.Divide(x, Exp(Abs(y) * -1) + 1) * Exp(Min(y, 0));
}

Tile FasterGeluV2(const Tile& x, Options options)
{
    const Tile clipped = Min(Abs(x * 0.7071f), 1.769f) + -1.769f, shifted = x + 1e-12f;
    const Tile sign = options.Divide(shifted, Abs(shifted));
    return x * ((clipped * clipped * -0.1444f + 0.5f) * sign + 0.5f);
}

// What becomes of a source of 16 bits.
enum class Half : uint8_t { Kept, Widened, WidenedOnRequest };

struct Method {
    MathFunction function;
    Tile (*compute)(const Tile&, Options);
    Half half;
    int temporaries;  // of the working type, beside a widened source
    RoundMode narrowing = RoundMode::CAST_RINT;
};

constexpr Method kMethods[] = {
    {F::Tanh, Tanh, Half::Widened, 1},
    {F::Sinh, Sinh, Half::Widened, 1},
    {F::Cosh, Cosh, Half::Widened, 2, RoundMode::CAST_ROUND},
    {F::Atanh, Atanh, Half::Widened, 1},
    {F::Acosh, Acosh, Half::Widened, 1},
    {F::Erf, Erf, Half::Widened, 3, RoundMode::CAST_ROUND},
    {F::Log, Log, Half::Kept, 0},
    {F::Log2, Log2, Half::Widened, 0},
    {F::Log10, Log10, Half::Kept, 0},
    {F::Sigmoid, Sigmoid, Half::Kept, 1},
    {F::Silu, Silu, Half::Kept, 0},
    {F::Swish, Swish, Half::Kept, 0},
    {F::Gelu, Gelu, Half::WidenedOnRequest, 2},
    {F::FasterGelu, FasterGelu, Half::WidenedOnRequest, 1},
    {F::FasterGeluV2, FasterGeluV2, Half::WidenedOnRequest, 3},
};

const Method* MethodOf(MathFunction function)
{
    const auto found = std::find_if(std::begin(kMethods), std::end(kMethods),
                                    [&](const Method& each) { return each.function == function; });
    return found == std::end(kMethods) ? nullptr : found;
}

// The device goes through the source in as many parts as its temporary space asks for.
int64_t Parts(const Core& core, const MathCall& math, int64_t bytesPerElement)
{
    if (bytesPerElement == 0 || core.soc().arch == kArch950) {
        return 1;
    }
    const int64_t stack = core.soc().ub - core.state->reserved[static_cast<int>(Memory::UB)];
    const int64_t fitting = (math.tmp.shared ? int64_t(math.tmp.tensor.limit) : stack) / bytesPerElement;
    const int64_t part = math.function == F::Sigmoid ? fitting : fitting / 32 * 32;
    return part == 0 ? 1 : CeilDiv(math.count, part);
}

}  // namespace

bool HasMethod(const Core& core, const MathCall& math)
{
    // The 950 has methods of its own, of which only this one is known to be the same.
    if (core.soc().arch == kArch950) {
        return math.function == F::Tanh && !math.wideRange;
    }
    return MethodOf(math.function) != nullptr;
}

void RunMethod(Workbench& bench, const MathCall& math)
{
    const Method& method = *MethodOf(math.function);
    const DType type = math.dst.type;
    const bool widens = method.half == Half::Widened || (method.half == Half::WidenedOnRequest && math.highPrecision);
    const bool widened = widens && type != DType::F32;
    Counts& counts = bench.core.state->record->counts;
    const Counts before = counts;

    const Grid grid = Flat(math.count);
    const Values<double> values = bench.Load(math.operands[0], "the first source", grid);
    const Options options{float(bench.Load(math.operands[1], "beta", grid)[0]), math.highPerformance};
    Unit unit{widened ? DType::F32 : type};
    const Tile result = method.compute({&unit, {values.numbers, values.numbers + math.count}}, options);
    uint8_t* stored = bench.core.Scratch(math.count * SizeOf(type));
    Convert(stored, type, result.numbers.data(), DType::F32, math.count, method.narrowing);
    Convert(values.numbers, DType::F64, stored, type, math.count);
    bench.Store(math.dst, "dst", grid, values);

    // The load and the store above are no instructions of the device's.
    const int64_t instructions = unit.instructions + (widened ? 2 : 0), size = SizeOf(unit.type);
    const int64_t parts = Parts(bench.core, math, size * (method.temporaries + (widened ? 1 : 0)));
    counts.instructions = before.instructions + instructions * parts;
    counts.work[PIPE_V] = before.work[PIPE_V] + instructions * CeilDiv(math.count * size, kBlockBytes);
}

}  // namespace opreg::host
