// The operations of a formula on values that are the same for every element. This is host code.
#ifndef OPREG_FORMULA_HOST_SCALARS_H
#define OPREG_FORMULA_HOST_SCALARS_H

#include <stdint.h>

namespace opreg::formula::host {

// Integers wrap around, as they do in a kernel.
template <typename T> T Add(T a, T b) { return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b)); }
template <typename T> T Sub(T a, T b) { return static_cast<T>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b)); }
template <typename T> T Mul(T a, T b) { return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b)); }
template <typename T> T Neg(T x) { return Sub(T{0}, x); }
template <typename T> T Abs(T x) { return x < 0 ? Neg(x) : x; }
template <typename T> T BitAnd(T a, T b) { return a & b; }
template <typename T> T BitOr(T a, T b) { return a | b; }
template <typename T> T ShiftUp(T a, T places) { return static_cast<T>(static_cast<uint64_t>(a) << places); }
template <typename T> T ShiftDown(T a, T places) { return a >> places; }
template <typename T> T Quotient(T a, T b) { return a % b != 0 && (a < 0) != (b < 0) ? a / b - 1 : a / b; }

inline double Add(double a, double b) { return a + b; }
inline double Sub(double a, double b) { return a - b; }
inline double Mul(double a, double b) { return a * b; }
inline double Div(double a, double b) { return a / b; }
inline double Neg(double x) { return -x; }
inline double Abs(double x) { return __builtin_fabs(x); }
inline double Pow(double a, double b) { return __builtin_pow(a, b); }
inline double Exp(double x) { return __builtin_exp(x); }
inline double Ln(double x) { return __builtin_log(x); }
inline double Sqrt(double x) { return __builtin_sqrt(x); }
inline double Tanh(double x) { return __builtin_tanh(x); }
inline double Erf(double x) { return __builtin_erf(x); }
inline double Sin(double x) { return __builtin_sin(x); }
inline double Cos(double x) { return __builtin_cos(x); }
inline double Round(double x) { return __builtin_rint(x); }
inline double Floor(double x) { return __builtin_floor(x); }
inline double Ceil(double x) { return __builtin_ceil(x); }
inline double ToFloat(int64_t x) { return static_cast<double>(x); }

// These pass NaN on.
template <typename T> T Max(T a, T b) { return a < b || b != b ? b : a; }
template <typename T> T Min(T a, T b) { return b < a || b != b ? b : a; }

template <typename T> bool Lt(T a, T b) { return a < b; }
template <typename T> bool Le(T a, T b) { return a <= b; }
template <typename T> bool Gt(T a, T b) { return a > b; }
template <typename T> bool Ge(T a, T b) { return a >= b; }
template <typename T> bool Eq(T a, T b) { return a == b; }
template <typename T> bool Ne(T a, T b) { return a != b; }
template <typename T> T Where(bool condition, T a, T b) { return condition ? a : b; }
inline bool And(bool a, bool b) { return a && b; }
inline bool Or(bool a, bool b) { return a || b; }
inline bool Not(bool x) { return !x; }

template <typename T>
T ToInt(double x, T low, T high)
{
    const double whole = Round(x);
    return x != x ? 0 : whole <= ToFloat(low) ? low : whole >= ToFloat(high) ? high : static_cast<T>(whole);
}

struct Format {
    int fractionBits;
    int leastExponent;
    double largest;
    double beyond;  // what a larger value becomes
};

constexpr Format FLOAT16{10, -14, 65504, __builtin_inf()};
constexpr Format BFLOAT16{7, -126, 0x1.fep127, __builtin_inf()};
constexpr Format E4M3{3, -6, 448, __builtin_nan("")};
constexpr Format E5M2{2, -14, 57344, __builtin_inf()};

inline double Narrow(double x, const Format& format)
{
    int exponent = 0;
    __builtin_frexp(x, &exponent);
    const int unit = Max(exponent - 1, format.leastExponent) - format.fractionBits;
    const double rounded = __builtin_ldexp(Round(__builtin_ldexp(x, -unit)), unit);
    return Abs(rounded) > format.largest ? __builtin_copysign(format.beyond, x) : rounded;
}

}  // namespace opreg::formula::host

#endif
