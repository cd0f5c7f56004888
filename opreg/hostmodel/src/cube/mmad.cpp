// Mmad. Every type is multiplied as float32, in which sums of up to 1,024 products of int8 are exact.
#include <string.h>

#include "fractals.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

constexpr int kSide = kFractalRows;
constexpr int kRowsAtOnce = 4;
constexpr int64_t kExactTerms = 1024;
constexpr int64_t kMostExtent = 4095;
constexpr int64_t kTermsPerScale = 32;
// From this many fractals of C on, an Mmad waits by itself for the one before it.
constexpr int64_t kSelfOrdered = 10;

// Sums of 16 rows of `a` times a panel of `k` rows of 16 columns. The rows of `a` are `stride` apart.
OPREG_WIDE void MultiplyPanel(float* __restrict sums, const float* __restrict a, int64_t stride,
                              const float* __restrict panel, int64_t k, int64_t rows)
{
    for (int64_t top = 0; top < rows; top += kRowsAtOnce) {
        float held[kRowsAtOnce][kSide] = {};
        const float* row = a + top * stride;
        for (int64_t term = 0; term < k; ++term) {
#pragma GCC unroll 4
            for (int r = 0; r < kRowsAtOnce; ++r) {
#pragma GCC unroll 1
                for (int column = 0; column < kSide; ++column) {
                    held[r][column] += row[r * stride + term] * panel[term * kSide + column];
                }
            }
        }
        memcpy(sums + top * kSide, held, sizeof held);
    }
}

OPREG_WIDE void AddSums(float* __restrict c, const float* __restrict sums, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        c[i] += sums[i];
    }
}

OPREG_WIDE void AddSums(int32_t* __restrict c, const float* __restrict sums, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        const int32_t term = int32_t(sums[i]), total = int32_t(uint32_t(c[i]) + uint32_t(term));
        const bool wrapped = ((c[i] ^ total) & (term ^ total)) < 0;
        c[i] = wrapped ? (term < 0 ? INT32_MIN : INT32_MAX) : total;
    }
}

void RoundToHf32(float* values, int64_t count, int dropped, bool tiesToZero)
{
    for (int64_t i = 0; i < count; ++i) {
        const uint32_t bits = BitCast<uint32_t>(values[i]);
        const uint32_t rounded = bits + (1u << (dropped - 1)) - 1 + (tiesToZero ? 0 : bits >> dropped & 1);
        values[i] = values[i] != values[i] ? values[i] : BitCast<float>(rounded >> dropped << dropped);
    }
}

// An operand in L0: its rows are those of A or the columns of B, and they run along K.
class Operand {
public:
    Operand(Core& core, const Fractals& layout, int64_t rows, int64_t k)
        : core_(core), layout_(layout), rows_(rows), k_(k), c0_(C0Of(layout.tensor.type)), units_(CeilDiv(k, c0_)),
          span_{0, layout.Offset(rows - 1, units_ - 1) + kFractalBytes}
    {
    }

    // As float32. Element (row, term) goes to `row * byRow + term * byTerm` of its group of 16 rows.
    const float* Unpack(int64_t byRow, int64_t byTerm, const Ref* scales, int64_t scaledRows)
    {
        const float* wide = Widen(core_, layout_.tensor, span_.bytes);
        float* packed = reinterpret_cast<float*>(core_.Scratch(rows_ * GroupSize() * sizeof(float)));
        for (int64_t i = 0; i < rows_; ++i) {
            for (int64_t j = 0; j < units_; ++j) {
                const float* from = wide + layout_.Offset(i, j) / kBlockBytes * c0_;
                float* to = packed + i * GroupSize() + j * c0_ * byTerm;
                for (int64_t row = 0; row < kSide; ++row, from += c0_, to += byRow) {
                    if (byTerm == 1) {
                        memcpy(to, from, c0_ * sizeof(float));
                        continue;
                    }
                    for (int64_t term = 0; term < c0_; ++term) {
                        to[term * kSide] = from[term];
                    }
                }
            }
        }
        if (scales != nullptr) {
            Scale(packed, byRow, byTerm, *scales, scaledRows);
        }
        return packed;
    }

    // Calls `mark(row, taint)` for each row that has an unwritten term.
    template <typename F>
    void FindTaint(F mark) const
    {
        const Ref& tensor = layout_.tensor;
        if (core_.TaintOf(tensor, span_) == 0) {
            return;
        }
        const int64_t whole = k_ / c0_, rest = BytesIn(tensor.type, k_ % c0_), apart = layout_.across * kFractalBytes;
        for (int64_t row = 0; row < rows_ * kSide; ++row) {
            const int64_t start = layout_.Offset(row / kSide, 0) + row % kSide * kBlockBytes;
            Taint taint = core_.TaintOf(tensor, {start, kBlockBytes, whole, apart});
            taint = taint != 0 ? taint : core_.TaintOf(tensor, {start + whole * apart, rest});
            if (taint != 0) {
                mark(row, taint);
            }
        }
    }

    void Touch() const { core_.Read(PIPE_M, layout_.tensor, span_); }
    int64_t Width() const { return units_ * c0_; }
    int64_t GroupSize() const { return kSide * Width(); }

    static const float* Widen(Core& core, const Ref& tensor, int64_t bytes)
    {
        const int64_t count = bytes * 8 / BitsIn(tensor.type);
        float* wide = reinterpret_cast<float*>(core.Scratch(count * sizeof(float)));
        const uint8_t* narrow = core.Read(PIPE_M, tensor, {0, bytes});
        Convert(wide, DType::F32, narrow, tensor.type, count);
        if (const CubeState& cube = core.Extension<CubeState>(); cube.hf32 && tensor.type == DType::F32) {
            RoundToHf32(wide, count, core.soc().arch == kArch950 ? 13 : 12, cube.hf32TiesToZero);
        }
        return wide;
    }

private:
    void Scale(float* packed, int64_t byRow, int64_t byTerm, const Ref& scales, int64_t rows)
    {
        core_.RequireType(layout_.tensor.type, {DType::E4M3, DType::E5M2, DType::E2M1});
        core_.RequireLocal(scales, Memory::L1, "the scales", 1);
        const int64_t groups = CeilDiv(k_, kTermsPerScale);
        const Span span{0, groups, rows, kBlockBytes};
        const uint8_t* exponents = core_.Read(PIPE_M, scales, span);
        core_.RequireWritten(scales, span, "the scales");
        for (int64_t row = 0; row < rows; ++row) {
            float* terms = packed + row / kSide * GroupSize() + row % kSide * byRow;
            for (int64_t group = 0; group < groups; ++group) {
                const float scale = BitCast<fp8_e8m0_t>(exponents[row * kBlockBytes + group]);
                for (int64_t term = group * kTermsPerScale; term < (group + 1) * kTermsPerScale; ++term) {
                    terms[term * byTerm] *= scale;
                }
            }
        }
    }

    Core& core_;
    Fractals layout_;
    int64_t rows_, k_, c0_, units_;
    Span span_;
};

void CheckTypes(Core& core, const Ref& c, const Ref& a, const Ref& b)
{
    const auto isFp8 = [](DType type) { return type == DType::E4M3 || type == DType::E5M2; };
    const bool is950 = core.soc().arch == kArch950;
    const bool areFp4 = a.type == DType::E2M1 && b.type == DType::E2M1;
    if (is950 ? !(areFp4 || (isFp8(a.type) && isFp8(b.type))) : !(a.type == DType::I4 && b.type == DType::I4)) {
        core.RequireType(a.type, {DType::F16, DType::BF16, DType::F32, DType::I8});
        core.RequireType(b.type, {a.type});
    }
    if (const DType sums = IsFloat(a.type) ? DType::F32 : DType::I32; c.type != sums) {
        core.Fault(Rule::Unsupported, "sums products of %s as %s, not as %s", NameOf(a.type), NameOf(sums), NameOf(c.type));
    }
}

void AwaitUnitFlags(Core& core, const Ref& c, int64_t fractals, uint8_t mode)
{
    core.RequireRange("a unitFlag that is not 0", mode, 2, 3);
    core.OrderFreely(PIPE_FIX, PIPE_M);
    if (core.timeline != nullptr) {
        core.timeline->Trail(PIPE_FIX, PIPE_M);
    }
    bool* flags = core.Extension<CubeState>().unitFlags + c.address / kSumsFractalBytes;
    for (int64_t i = 0; i < fractals && c.address + i * kSumsFractalBytes < core.soc().l0c; ++i) {
        if (flags[i]) {
            core.Fault(Rule::Deadlock, "waits for the unit flag of L0C address %lu, which an earlier Mmad set and no "
                                       "Fixpipe with unitFlag 3 has cleared", c.address + i * kSumsFractalBytes);
        }
        flags[i] = mode == 3;
    }
}

void StartSums(Core& core, const Ref& c, uint8_t* sums, const Ref* bias, const Product& p)
{
    const int64_t rows = RoundUp(p.m, kSide), columns = CeilDiv(p.n, kSide), rowBytes = kSide * 4;
    core.SetTaint(c, {0, rows * columns * rowBytes}, 0);
    if (p.start == Product::Start::Zero) {
        memset(sums, 0, rows * columns * rowBytes);
        return;
    }
    const Ref table = bias != nullptr ? *bias : Ref{0, core.soc().bias, Memory::BIAS, c.type};
    core.RequireLocal(table, Memory::BIAS, "bias", 64);
    core.RequireType(table.type, {c.type});
    const uint8_t* biases = core.Read(PIPE_M, table, {0, p.n * 4});
    core.RequireWritten(table, {0, 4}, "the bias");
    for (int64_t j = 0; j < columns; ++j) {
        uint8_t row[rowBytes] = {};
        memcpy(row, biases + j * rowBytes, j + 1 < columns ? rowBytes : p.n * 4 - j * rowBytes);
        for (int64_t i = 0; i < rows; ++i) {
            memcpy(sums + (j * rows + i) * rowBytes, row, rowBytes);
        }
    }
    const bool tainted = core.TaintOf(table, {0, p.n * 4}) != 0;
    for (int64_t column = 0; tainted && column < p.n; ++column) {
        const Span span{column / kSide * rows * rowBytes + column % kSide * 4, 4, rows, rowBytes};
        core.SetTaint(c, span, core.TaintOf(table, {column * 4, 4}));
    }
}

void EndProduct(Core& core, const Product& p, DType type, int64_t fractals)
{
    if (p.m / kSide * (p.n / kSide) >= kSelfOrdered) {
        core.OrderFreely(PIPE_M, PIPE_M);
    }
    const bool slow = type == DType::F32 && !core.Extension<CubeState>().hf32;
    core.CountWork(PIPE_M, fractals, slow ? Effort::FloatProduct : Effort::Plain);
}

}  // namespace

void Multiply(const Call& call, const Ref& c, const Ref& a, const Ref& b, const Ref* bias, const Product& p)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIC) || p.m == 0 || p.n == 0 || p.k == 0) {
        return;
    }
    core.RequireLocal(a, Memory::L0A, "fm", kFractalBytes);
    core.RequireLocal(b, Memory::L0B, "filter", kFractalBytes);
    core.RequireLocal(c, Memory::L0C, "dst", kSumsFractalBytes);
    CheckTypes(core, c, a, b);
    core.RequireRange("m", p.m, 0, kMostExtent);
    core.RequireRange("n", p.n, 0, kMostExtent);
    core.RequireRange("k", p.k, 0, kMostExtent);
    const int64_t down = CeilDiv(p.m, kSide), across = CeilDiv(p.n, kSide), units = CeilDiv(p.k, C0Of(a.type));
    if (p.unitFlag != 0) {
        AwaitUnitFlags(core, c, down * across, p.unitFlag);
    }

    const bool gemv = p.m == 1 && p.gemv;
    Operand left(core, OperandLayout(core, a, down, p.alignK && a.type == DType::F32 ? RoundUp(units, 2) : units), down, p.k);
    Operand right(core, OperandLayout(core, b, across, units), across, p.k);
    if (core.dry) {
        gemv ? void(core.Read(PIPE_M, a, {0, p.k * SizeOf(a.type)})) : left.Touch();
        right.Touch();
        core.Read(PIPE_M, c, {0, down * across * kSumsFractalBytes});
        core.Accumulate(PIPE_M, c, {0, down * across * kSumsFractalBytes});
        return EndProduct(core, p, a.type, down * across * units);
    }
    const int64_t stride = gemv ? 0 : left.Width();
    const float* rows = gemv ? Operand::Widen(core, a, CeilDiv(p.k * BitsIn(a.type), 8)) : left.Unpack(stride, 1, p.scales[0], p.m);
    const float* panels = right.Unpack(1, kSide, p.scales[1], p.n);

    const Span all{0, down * across * kSumsFractalBytes};
    core.Read(PIPE_M, c, all);  // faults if a small Mmad before it has no barrier
    uint8_t* sums = core.Accumulate(PIPE_M, c, all);
    if (p.start != Product::Start::Sums) {
        StartSums(core, c, sums, bias, p);
    }
    for (int64_t j = 0; j < across; ++j) {
        for (int64_t i = 0; i < down; ++i) {
            const int64_t height = RoundUp(i + 1 < down ? kSide : p.m - i * kSide, kRowsAtOnce);
            uint8_t* fractal = sums + (j * down + i) * kSumsFractalBytes;
            for (int64_t first = 0; first < p.k; first += kExactTerms) {
                alignas(64) float partial[kSide * kSide];
                MultiplyPanel(partial, rows + i * kSide * stride + first, stride, panels + j * right.GroupSize() + first * kSide,
                              p.k - first < kExactTerms ? p.k - first : kExactTerms, height);
                c.type == DType::F32 ? AddSums(reinterpret_cast<float*>(fractal), partial, height * kSide)
                                     : AddSums(reinterpret_cast<int32_t*>(fractal), partial, height * kSide);
            }
        }
    }

    const int64_t rowBytes = kSide * 4, columnBytes = down * kSumsFractalBytes;
    const auto markRows = [&](int64_t row, Taint taint, int64_t count = 1) {
        core.SetTaint(c, {row * rowBytes, count * rowBytes, across, columnBytes}, taint);
    };
    if (p.m % kSide != 0) {
        markRows(p.m, core.FreshTaint(), down * kSide - p.m);
    }
    if (!gemv) {
        left.FindTaint(markRows);
    } else if (const Taint taint = core.TaintOf(a, {0, BytesIn(a.type, p.k)})) {
        markRows(0, taint);
    }
    right.FindTaint([&](int64_t column, Taint taint) {
        core.SetTaint(c, {column / kSide * columnBytes + column % kSide * 4, 4, p.m, rowBytes}, taint);
    });
    EndProduct(core, p, a.type, down * across * units);
}

void SetHf32(const Call& call, bool enabled) { Enter(call).Extension<CubeState>().hf32 = enabled; }
void SetHf32Rounding(const Call& call, bool tiesToZero) { Enter(call).Extension<CubeState>().hf32TiesToZero = tiesToZero; }

}  // namespace opreg::host
