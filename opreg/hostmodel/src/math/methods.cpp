#include "methods.h"

#include <algorithm>

#include "element_methods.h"
#include "state.h"

namespace opreg::host {

namespace {

using F = MathFunction;

// What becomes of a source of 16 bits.
enum class Half : uint8_t { Kept, Widened, WidenedOnRequest };

struct Method {
    MathFunction function;
    tiles::Function* compute;
    Half half;
    // Bytes of temporary space for each element of a float32 source, and of one of 16 bits.
    int wideBytes, narrowBytes;
    RoundMode narrowing = RoundMode::CAST_RINT;
    int granule = 32;  // elements, of which a part has a whole number
};

constexpr Method kMethods[] = {
    {F::Sin, tiles::Sin, Half::Widened, 12, 16},
    {F::Cos, tiles::Cos, Half::Widened, 12, 16},
    {F::Tan, tiles::Tan, Half::Widened, 16, 20},
    {F::Asin, tiles::Asin, Half::Kept, 16, 12},
    {F::Acos, tiles::Acos, Half::Kept, 16, 12},
    {F::Atan, tiles::Atan, Half::Widened, 20, 24},
    {F::Tanh, tiles::Tanh, Half::Widened, 4, 8},
    {F::Sinh, tiles::Sinh, Half::Widened, 4, 8},
    {F::Cosh, tiles::Cosh, Half::Widened, 8, 12, RoundMode::CAST_ROUND},
    {F::Atanh, tiles::Atanh, Half::Widened, 4, 8},
    {F::Asinh, tiles::Asinh, Half::Widened, 12, 12},
    {F::Acosh, tiles::Acosh, Half::Widened, 4, 8},
    {F::Erf, tiles::Erf, Half::Widened, 12, 16, RoundMode::CAST_ROUND},
    {F::Erfc, tiles::Erfc, Half::Widened, 20, 24, RoundMode::CAST_ROUND},
    {F::Exp, tiles::TaylorExp, Half::WidenedOnRequest, 12, 0, RoundMode::CAST_RINT, 8},
    {F::Power, tiles::Power, Half::Widened, 16, 28},
    {F::Fmod, tiles::Fmod, Half::Widened, 0, 16},
    {F::Log, tiles::Log, Half::Kept, 0, 0},
    {F::Log2, tiles::Log2, Half::Widened, 0, 4},
    {F::Log10, tiles::Log10, Half::Kept, 0, 0},
    {F::Sigmoid, tiles::Sigmoid, Half::Kept, 4, 2, RoundMode::CAST_RINT, 1},
    {F::Silu, tiles::Silu, Half::Kept, 0, 0},
    {F::Swish, tiles::Swish, Half::Kept, 0, 0},
    {F::Gelu, tiles::Gelu, Half::WidenedOnRequest, 8, 4},
    {F::FasterGelu, tiles::FasterGelu, Half::WidenedOnRequest, 4, 2},
    {F::FasterGeluV2, tiles::FasterGeluV2, Half::WidenedOnRequest, 12, 6},
    {F::SwiGLU, tiles::SwiGLU, Half::Widened, 0, 12, RoundMode::CAST_RINT, 16},
    {F::GeGLU, tiles::GeGLU, Half::Widened, 0, 8, RoundMode::CAST_RINT, 16},
};

const Method* MethodOf(MathFunction function)
{
    const auto found = std::find_if(std::begin(kMethods), std::end(kMethods),
                                    [&](const Method& each) { return each.function == function; });
    return found == std::end(kMethods) ? nullptr : found;
}

bool HasScalarOperand(const MathCall& math)
{
    return math.operands[0].kind != MathOperand::Tensor || math.operands[1].kind != MathOperand::Tensor;
}

int64_t TmpBytesPerElement(const Method& method, const MathCall& math, bool widened)
{
    constexpr int64_t kFloat = sizeof(float);
    if (math.dst.type != DType::F32) {
        return widened && method.half == Half::WidenedOnRequest ? method.wideBytes + kFloat : method.narrowBytes;
    }
    if (math.function == F::Power) {
        return method.wideBytes + (HasScalarOperand(math) ? kFloat : 0);
    }
    const bool reusesSource = TmpFactor(math.function, kFloat, math.reuse) < TmpFactor(math.function, kFloat, false);
    return method.wideBytes - (reusesSource ? kFloat : 0);
}

// The device goes through the source in parts, as long as its temporary space allows.
int64_t PartLength(const Core& core, const Method& method, const MathCall& math, bool widened)
{
    const int64_t bytes = TmpBytesPerElement(method, math, widened);
    if (bytes == 0 || core.soc().arch == kArch950) {
        return math.count;
    }
    const int64_t stack = core.soc().ub - core.state->reserved[static_cast<int>(Memory::UB)];
    const int64_t space = math.tmp.shared ? int64_t(math.tmp.tensor.limit) : stack;
    const int64_t constants = math.function == F::Power ? kRepeatBytes : 0;
    const int64_t length = (space - constants) / bytes / method.granule * method.granule;
    return length > 0 ? length : math.count;
}

tiles::Meter Compute(const Core& core, const Method& method, const MathCall& math, const Values<double> (&operands)[3],
                     const Values<double>& results)
{
    const DType type = math.dst.type;
    const bool hasTwo = math.function == F::Power || math.operands[1].kind == MathOperand::Tensor;
    const float scalar = static_cast<float>(operands[hasTwo ? 2 : 1][0]);
    const bool requested = math.function == F::Exp ? scalar != 0 : math.highPrecision;
    const bool widens = method.half == Half::Widened || (method.half == Half::WidenedOnRequest && requested);
    const bool widened = widens && type != DType::F32;
    const DType working = widened ? DType::F32 : type;

    // A dry run learns the instructions from the first elements.
    const int64_t computed = core.dry ? std::min<int64_t>(math.count, kRepeatBytes) : math.count;
    tiles::Meter meter;
    const auto source = [&](int index) {
        const DType given = math.operands[index].kind == MathOperand::Tensor ? type : working;
        return Cast(TileOf(meter, given, operands[index], computed), working);
    };
    const tiles::Arguments rest{hasTwo ? source(1) : tiles::Tile{}, scalar, widened, math.highPerformance};
    CopyOut(Cast(method.compute(source(0), rest), type, method.narrowing), results);
    if (computed < math.count) {
        meter.repeats = CeilDiv(meter.repeats * math.count, computed);
    }

    const int64_t part = std::max<int64_t>(1, PartLength(core, method, math, widened));
    if (math.function != F::Exp || requested) {
        meter.instructions *= CeilDiv(math.count, part);
    }
    if (math.function == F::Power) {
        // Once for all parts, it lays out 1 and NaN, and spreads a scalar operand over a part.
        meter.Add(2, 2);
        if (HasScalarOperand(math)) {
            meter.Add(1, CeilDiv(part * sizeof(float), kRepeatBytes));
        }
    }
    return meter;
}

}  // namespace

bool HasMethod(const Core& core, const MathCall& math)
{
    // The 950 has methods of its own, of which only this one is known to be the same.
    if (core.soc().arch == kArch950) {
        return math.function == F::Tanh && !math.wideRange;
    }
    return IsFloat(math.dst.type) && MethodOf(math.function) != nullptr;
}

void RunMethod(Workbench& bench, const MathCall& math)
{
    bench.countsPasses = false;
    const Grid grid = Flat(math.count);
    const Values<double> operands[] = {bench.Load(math.operands[0], "the first source", grid),
                                       bench.Load(math.operands[1], "the second source", grid),
                                       bench.Load(math.operands[2], "the third source", grid)};
    Values<double> results = bench.Blank(math.count);
    const tiles::Meter meter = Compute(bench.core, *MethodOf(math.function), math, operands, results);
    const F function = math.function;
    const bool bounded = function == F::Sin || function == F::Cos || function == F::Tan || function == F::Asinh;
    for (int64_t i = 0; !bench.core.dry && i < math.count; ++i) {
        const double result = bounded ? Within(operands[0][i], results[i]) : results[i];
        results.Set(i, result, Either(operands[0].TaintAt(i), operands[1].TaintAt(i)));
    }
    bench.Store(math.dst, "dst", grid, results);
    bench.Count(meter.instructions, meter.repeats);
}

}  // namespace opreg::host
