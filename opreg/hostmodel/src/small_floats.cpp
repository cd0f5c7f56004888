#include "small_floats.h"

#include <math.h>

namespace opreg::host {
namespace {

constexpr int kHiFloatNan = 0x80;
constexpr int kHiFloatInfinity = 0x6f;

// After the sign, a prefix says how many bits the exponent has. Those are its sign, then its size less a leading 1.
float HiFloatSize(int code)
{
    if (code < 8) {
        return code == 0 ? 0 : ldexpf(1, code - 23);
    }
    const int exponentBits = code >= 0x20 ? 1 + (code >> 5) : code >> 4;
    const int fractionBits = exponentBits < 2 ? 3 : 5 - exponentBits;
    int exponent = 0;
    if (exponentBits != 0) {
        const int leading = 1 << (exponentBits - 1), field = code >> fractionBits;
        const int size = leading | (field & (leading - 1));
        exponent = (field & leading) != 0 ? -size : size;
    }
    const int one = 1 << fractionBits;
    return ldexpf(float(one | (code & (one - 1))), exponent - fractionBits);
}

struct Table {
    explicit Table(DType type) : sign(1 << (BitsIn(type) - 1))
    {
        constexpr float kE2M1[] = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6};
        for (int code = 0; code < sign; ++code) {
            const float size = type == DType::HIF8 ? HiFloatSize(code) : type == DType::E2M1 ? kE2M1[code] : code / 4.f;
            values[code] = size;
            values[code | sign] = -size;
            int at = code;
            for (; at > 0 && sizes[at - 1] > size; --at) {
                sizes[at] = sizes[at - 1];
                codes[at] = codes[at - 1];
            }
            sizes[at] = size;
            codes[at] = uint8_t(code);
        }
        if (type == DType::HIF8) {
            values[kHiFloatInfinity] = INFINITY;
            values[kHiFloatInfinity | sign] = -INFINITY;
            values[kHiFloatNan] = NAN;
        }
    }

    // The code, without its sign, of the size that the mode picks.
    int Round(float value, RoundMode mode) const
    {
        const float size = fabsf(value);
        int below = 0;
        for (int step = sign / 2; step > 0; step /= 2) {
            below += sizes[below + step] <= size ? step : 0;
        }
        if (sizes[below] == size || below == sign - 1) {
            return codes[below];
        }
        const float middle = (sizes[below] + sizes[below + 1]) / 2;
        const bool odd = codes[below] % 2 != 0;
        switch (mode) {
            case RoundMode::CAST_FLOOR:
                return codes[below + (value < 0)];
            case RoundMode::CAST_CEIL:
                return codes[below + (value > 0)];
            case RoundMode::CAST_TRUNC:
                return codes[below];
            case RoundMode::CAST_ODD:
                return codes[below + !odd];
            case RoundMode::CAST_NONE:
            case RoundMode::CAST_RINT:
                return codes[below + (size > middle || (size == middle && odd))];
            default:
                return codes[below + (size >= middle)];
        }
    }

    int sign;
    float values[256] = {};  // by code
    float sizes[128] = {};   // in rising order
    uint8_t codes[128] = {};
};

const Table& TableOf(DType type)
{
    static const Table kHiFloat(DType::HIF8), kE2M1(DType::E2M1), kE1M2(DType::E1M2);
    return type == DType::HIF8 ? kHiFloat : type == DType::E2M1 ? kE2M1 : kE1M2;
}

}  // namespace

void LoadTabled(float* dst, const void* src, DType type, int64_t count)
{
    const float* values = TableOf(type).values;
    const uint8_t* bytes = static_cast<const uint8_t*>(src);
    for (int64_t i = 0; i < count; ++i) {
        dst[i] = values[type == DType::HIF8 ? bytes[i] : bytes[i / 2] >> (i % 2 * 4) & 0xf];
    }
}

void StoreTabled(void* dst, DType type, const float* src, int64_t count, RoundMode mode)
{
    const Table& table = TableOf(type);
    uint8_t* bytes = static_cast<uint8_t*>(dst);
    for (int64_t i = 0; i < count; ++i) {
        const int size = table.Round(src[i], mode), code = size | (signbit(src[i]) ? table.sign : 0);
        if (type == DType::HIF8) {
            // It has one zero, and NaN in the place of the other.
            bytes[i] = uint8_t(isnan(src[i]) ? kHiFloatNan : size == 0 ? 0 : code);
        } else {
            const int nibble = isnan(src[i]) ? 0 : code;
            bytes[i / 2] = uint8_t(i % 2 == 0 ? nibble : bytes[i / 2] | nibble << 4);
        }
    }
}

}  // namespace opreg::host
