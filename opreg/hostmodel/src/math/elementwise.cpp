// The elementwise functions of the high-level library.
#include "parts/math/elementwise.h"

#include <math.h>

#include <algorithm>
#include <iterator>

#include "methods.h"
#include "workbench.h"

namespace opreg::host {

namespace {

using F = MathFunction;

double Logistic(double x) { return 1 / (1 + exp(-x)); }
double TanhGelu(double x) { return x * Logistic(1.5957691216057308 * (x + 0.044715 * x * x * x)); }

double FasterGeluV2(double x)
{
    const double clipped = fmin(fabs(0.7071 * x), 1.769) - 1.769;
    return x * (copysign(0.5 - 0.1444 * clipped * clipped, x + 1e-12) + 0.5);
}

double Digamma(double x)
{
    if (x <= 0) {
        return x == 0 ? -copysign(INFINITY, x) : x == floor(x) ? NAN : Digamma(1 - x) - M_PI / tan(M_PI * (x - floor(x)));
    }
    double sum = 0;
    for (; x < 10; x += 1) {
        sum -= 1 / x;
    }
    const double y = 1 / (x * x);
    return sum + log(x) - 0.5 / x - y * (1.0 / 12 - y * (1.0 / 120 - y * (1.0 / 252 - y * (1.0 / 240 - y / 132))));
}

double Lgamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

// e to the whole part, times that many terms of the fraction's series.
double TaylorExp(double x, int terms)
{
    if (terms == 0 || !isfinite(x)) {
        return exp(x);
    }
    double sum = 1, term = 1;
    for (int k = 1; k <= terms; ++k) {
        sum += term *= (x - floor(x)) / k;
    }
    return exp(floor(x)) * sum;
}

double Real(const MathCall& math, double a, double b, double c)
{
    switch (math.function) {
        case F::Acos: return acos(a);
        case F::Acosh: return Within(a, acosh(a));
        case F::Asin: return asin(a);
        case F::Asinh: return Within(a, asinh(a));
        case F::Atan: return atan(a);
        case F::Atanh: return atanh(a);
        case F::Cos: return math.wideRange ? cos(a) : Within(a, cos(a));
        case F::Cosh: return cosh(a);
        case F::Sin: return math.wideRange ? sin(a) : Within(a, sin(a));
        case F::Sinh: return sinh(a);
        case F::Tan: return Within(a, tan(a));
        case F::Tanh: return tanh(a);
        case F::Ceil: return ceil(a);
        case F::Floor: return floor(a);
        case F::Round: case F::Rint: return nearbyint(a);
        case F::Trunc: return trunc(a);
        case F::Frac: return a - trunc(a);
        case F::Fmod: return fmod(a, b);
        case F::Erf: return erf(a);
        case F::Erfc: return erfc(a);
        case F::Digamma: return Digamma(a);
        case F::Lgamma: return Lgamma(a);
        case F::Exp: return TaylorExp(a, static_cast<int>(b));
        case F::Power: return pow(a, b);
        case F::Log: return log(a);
        case F::Log2: return log2(a);
        case F::Log10: return log10(a);
        case F::Sign: return (a > 0) - (a < 0);
        case F::Axpy: case F::Fma: return a * b + c;
        case F::ClampMin: return a < b ? b : a;
        case F::ClampMax: return a > b ? b : a;
        case F::Clamp: return isnan(a) || isnan(b) || isnan(c) ? NAN : fmin(fmax(a, b), c);
        case F::Sigmoid: return Logistic(a);
        case F::Silu: return a * Logistic(a);
        case F::Swish: return a * Logistic(b * a);
        case F::Gelu: return TanhGelu(a);
        case F::FasterGelu: return a * Logistic(1.702 * a);
        case F::FasterGeluV2: return FasterGeluV2(a);
        case F::SwiGLU: return a * b * Logistic(c * b);
        case F::GeGLU: return a * TanhGelu(b);
        case F::ReGlu: return a * (b < 0 ? 0 : b);
        case F::Hypot: return hypot(a, b);
        case F::Where: return c != 0 ? a : b;
        case F::IsFinite: return isfinite(a) != 0;
        case F::IsInf: return isinf(a) != 0;
        case F::IsNan: return isnan(a) != 0;
        case F::LogicalAnd: return a != 0 && b != 0;
        case F::LogicalOr: return a != 0 || b != 0;
        case F::LogicalXor: return (a != 0) != (b != 0);
        case F::LogicalNot: return a == 0;
        default: return NAN;
    }
}

int64_t IntegerPower(int64_t base, int64_t exponent)
{
    if (exponent < 0) {
        return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
    }
    uint64_t result = 1;
    for (uint64_t square = base; exponent != 0; exponent /= 2, square *= square) {
        result *= exponent % 2 != 0 ? square : 1;
    }
    return static_cast<int64_t>(result);
}

int64_t Integer(const MathCall& math, int64_t a, int64_t b, int64_t c)
{
    switch (math.function) {
        case F::Power: return IntegerPower(a, b);
        case F::Sign: return (a > 0) - (a < 0);
        case F::Xor: case F::BitwiseXor: return a ^ b;
        case F::BitwiseAnd: return a & b;
        case F::BitwiseOr: return a | b;
        case F::BitwiseNot: return ~a;
        case F::Where: return c != 0 ? a : b;
        case F::Clamp:
            return math.dst.type == DType::U64 ? std::min<uint64_t>(std::max<uint64_t>(a, b), c) : std::min(std::max(a, b), c);
        default: return static_cast<int64_t>(Real(math, a, b, c));
    }
}

void RequireTypes(Core& core, const MathCall& math, DType type)
{
    using T = DType;
    const bool is950 = core.soc().arch == kArch950;
    if (!is950 && (math.function >= F::Clamp || math.wideRange)) {
        core.Fault(Rule::Unsupported, "%s only on Ascend950 parts, not on %s", math.wideRange ? "has this form" : "exists", core.soc().name);
    }
    switch (math.function) {
        case F::Xor:
            return core.RequireType(type, {T::I16, T::U16});
        case F::Power:
            return is950 ? core.RequireType(type, {T::I8, T::U8, T::I16, T::U16, T::I32, T::U32, T::F16, T::BF16, T::F32})
                         : core.RequireType(type, {T::F16, T::F32, T::I32});
        case F::Sign:
            return is950 ? core.RequireType(type, {T::F16, T::F32, T::I64}) : core.RequireType(type, {T::F16, T::F32});
        case F::ReGlu: case F::Hypot: case F::IsFinite:
            return core.RequireType(type, {T::F16, T::BF16, T::F32});
        case F::BitwiseAnd: case F::BitwiseOr: case F::BitwiseXor: case F::BitwiseNot:
            return core.RequireType(type, {T::I8, T::U8, T::I16, T::U16, T::I32, T::U32, T::I64, T::U64});
        case F::Clamp: case F::Where: case F::LogicalAnd: case F::LogicalOr: case F::LogicalXor: case F::LogicalNot:
            return core.RequireType(type, {T::Bool, T::I8, T::U8, T::I16, T::U16, T::I32, T::U32, T::I64, T::U64, T::F16, T::BF16, T::F32});
        default:
            return core.RequireType(type, {T::F16, T::F32});
    }
}

// The documents forbid dst to overlap a source for most of these. CANN's own operators call the ones here in place.
bool WorksInPlace(MathFunction function)
{
    constexpr F kInPlace[] = {F::Tanh, F::Sigmoid, F::Erf, F::Sin, F::Cos, F::Ceil, F::Floor, F::Round, F::Trunc, F::Log,
                              F::Log2, F::Log10, F::ClampMin, F::ClampMax, F::Axpy, F::Gelu, F::FasterGelu, F::FasterGeluV2};
    return std::count(std::begin(kInPlace), std::end(kInPlace), function) != 0;
}

// power_float_impl.h writes |base| ^ exponent to dst, and then reads both sources again for the sign and the special
// cases. In place, that is right only for some values. Halves are widened into temporary space first.
bool PowerWorksInPlace(Core& core, const MathCall& math)
{
    if (math.dst.type != DType::F32 || core.dry) {
        return IsFloat(math.dst.type);
    }
    const MathOperand &base = math.operands[0], &exponent = math.operands[1];
    const auto isDst = [&](const MathOperand& each) { return each.kind == MathOperand::Tensor && each.tensor.address == math.dst.address; };
    // Padding may hold anything, so it counts as 1.
    const auto at = [&](const MathOperand& each, int64_t i) {
        float value = FromBits<float>(each.bits);
        if (each.kind == MathOperand::Tensor) {
            value = core.TaintOf(each.tensor, {i * 4, 4}) != 0 ? 1 : reinterpret_cast<const float*>(core.Data(each.tensor))[i];
        }
        return value;
    };
    for (int64_t i = 0; (isDst(base) || isDst(exponent)) && i < int64_t(math.count); ++i) {
        const float a = at(base, i), b = at(exponent, i);
        if (isDst(exponent) ? a <= 0 || powf(a, b) == 0 : a < 0 && fmodf(b, 2) != 0) {
            return false;
        }
    }
    return true;
}

template <typename Number>
void Apply(Workbench& bench, const MathCall& math, Number (*function)(const MathCall&, Number, Number, Number))
{
    const Grid grid = Flat(math.count);
    const Values<Number> a = bench.Load<Number>(math.operands[0], "the first source", grid);
    const Values<Number> b = bench.Load<Number>(math.operands[1], "the second source", grid);
    const Values<Number> c = bench.Load<Number>(math.operands[2], "the third source", grid);
    Values<Number> result = bench.Blank<Number>(math.count);
    for (int64_t i = 0; !bench.core.dry && i < math.count; ++i) {
        const Taint chosen = math.function != F::Where ? Either(a.TaintAt(i), b.TaintAt(i)) : (c[i] != 0 ? a : b).TaintAt(i);
        result.Set(i, function(math, a[i], b[i], c[i]), Either(chosen, c.TaintAt(i)));
    }
    bench.Store(math.dst, "dst", grid, result);
}

}  // namespace

void Elementwise(const Call& call, const MathCall& math)
{
    Workbench bench(Enter(call));
    if (!bench.core.Runs(AscendC::AIV)) {
        return;
    }
    const bool firstIsScalar = math.operands[0].kind != MathOperand::Tensor;
    const DType type = math.function == F::Where ? math.dst.type : math.operands[firstIsScalar].tensor.type;
    RequireTypes(bench.core, math, type);
    const bool inPlace = bench.core.soc().arch == kArch950 ||
                         (math.function == F::Power ? PowerWorksInPlace(bench.core, math) : WorksInPlace(math.function));
    if (HasMethod(bench.core, math)) {
        RunMethod(bench, math);
    } else {
        IsFloat(type) ? Apply<double>(bench, math, Real) : Apply<int64_t>(bench, math, Integer);
    }
    bench.RequireApart(inPlace);

    const uint32_t size = SizeOf(type);
    const bool withScalar = firstIsScalar || math.operands[1].kind != MathOperand::Tensor;
    TmpSize space = math.function == F::Power ? PowerTmp(math.count, size, !IsFloat(type), withScalar)
                                              : ElementwiseTmp(math.function, math.count, size, math.reuse);
    // A short call gets by with less than one repeat of each temporary.
    const uint32_t factor = TmpFactor(math.function, size, math.reuse);
    space.least = std::min<int64_t>(space.least, RoundUp(factor == 0 ? math.count : factor * math.count * size, kBlockBytes));
    bench.UseTmp(math.tmp, math.function == F::Axpy && math.dst.type != type ? TmpSize{} : space);
    if (math.reuse && factor != TmpFactor(math.function, size, false) && math.operands[0].tensor.address != math.dst.address) {
        bench.Spoil(math.operands[0].tensor, math.count);
    }
}

}  // namespace opreg::host
