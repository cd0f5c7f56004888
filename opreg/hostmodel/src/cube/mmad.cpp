// Mmad. Every type is multiplied as float32, in which sums of up to 1,024 products of int8 are exact.
#include <string.h>

#include "side_buffers.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

constexpr int kSide = kFractalRows;
constexpr int kRowsAtOnce = 4;
constexpr int64_t kExactTerms = 1024;
constexpr int64_t kMostExtent = 4095;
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

// The MX scales of an operand. A row has one for each group of 32 terms, and they come in pairs.
struct Exponents {
    int64_t Offset(int64_t row, int64_t group) const
    {
        return row / kSide * byFractal + row % kSide * byRow + group / 2 * byPair + group % 2;
    }

    SideBytes side;  // no bytes if the operand has no scales
    int64_t byFractal, byRow, byPair;
};

Exponents ExponentsOf(Core& core, const Product& p, int side, const Ref& operand)
{
    const int64_t rows = side == 0 ? p.m : p.n;
    if (p.kind == Product::Kind::Mx) {
        const int64_t byFractal = CeilDiv(p.k, kTermsPerScaleBlock) * kBlockBytes;
        return {ReadSide(core, operand, CeilDiv(rows, kSide) * byFractal), byFractal, 2, kBlockBytes};
    }
    if (p.scales[side] == nullptr) {
        return {};
    }
    core.RequireLocal(*p.scales[side], Memory::L1, "the scales", 1);
    const Span span{0, CeilDiv(p.k, kTermsPerScale), rows, kBlockBytes};
    const uint8_t* bytes = core.Read(PIPE_M, *p.scales[side], span);
    core.RequireWritten(*p.scales[side], span, "the scales");
    return {{bytes, nullptr}, kFractalBytes, kBlockBytes, 2};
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
    float* Unpack(int64_t byRow, int64_t byTerm)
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

    static float* Widen(Core& core, const Ref& tensor, int64_t bytes)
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

    // Multiplies what Unpack gave by the scales. Calls `mark(row, taint)` for a row with an unwritten one.
    template <typename F>
    void Scale(float* packed, int64_t byRow, int64_t byTerm, const Exponents& scales, int64_t rows, F mark) const
    {
        for (int64_t row = 0; scales.side.bytes != nullptr && row < rows; ++row) {
            float* terms = packed + row / kSide * GroupSize() + row % kSide * byRow;
            for (int64_t first = 0; first < k_; first += kTermsPerScale) {
                const int64_t at = scales.Offset(row, first / kTermsPerScale);
                const float scale = BitCast<fp8_e8m0_t>(scales.side.bytes[at]);
                for (int64_t term = first; term < first + kTermsPerScale && term < k_; ++term) {
                    terms[term * byTerm] *= scale;
                }
                if (scales.side.written != nullptr && !scales.side.written[at]) {
                    mark(row, core_.FreshTaint());
                }
            }
        }
    }

    // Spreads the panels of a sparse B to twice their terms. Of each pair, the first goes to one of the first three of
    // four places, and the second to one of the last three.
    template <typename F>
    float* Spread(const float* panels, int64_t columns, F mark) const
    {
        const SideBytes indices = ReadSide(core_, layout_.tensor, span_.bytes / 4);
        const size_t bytes = 2 * rows_ * GroupSize() * sizeof(float);
        float* spread = static_cast<float*>(memset(core_.Scratch(bytes), 0, bytes));
        for (int64_t column = 0; column < columns; ++column) {
            const int64_t panel = column / kSide * GroupSize(), lane = column % kSide;
            for (int64_t term = 0; term < k_; ++term) {
                const int64_t at = (layout_.Offset(column / kSide, term / c0_) + lane * kBlockBytes + term % c0_) / 4;
                const int index = indices.bytes[at] >> term % 4 * 2 & 3;
                const float value = panels[panel + term * kSide + lane];
                if (!indices.written[at]) {
                    mark(column, core_.FreshTaint());
                } else if (index < 3) {
                    spread[2 * panel + (term / 2 * 4 + term % 2 + index) * kSide + lane] += value;
                } else if (value != 0) {
                    core_.Fault(Rule::Usage, "index %ld of B's column %ld is 3; each must be 0, 1 or 2", term, column);
                }
            }
        }
        return spread;
    }

private:
    Core& core_;
    Fractals layout_;
    int64_t rows_, k_, c0_, units_;
    Span span_;
};

void CheckTypes(Core& core, const Ref& c, const Ref& a, const Ref& b, const Product& p)
{
    const auto isFp8 = [](DType type) { return type == DType::E4M3 || type == DType::E5M2; };
    const bool is950 = core.soc().arch == kArch950, scaled = p.kind == Product::Kind::Mx || p.scales[0] != nullptr;
    const bool scalable = (IsFp4(a.type) && IsFp4(b.type)) || (isFp8(a.type) && isFp8(b.type));
    if (scaled && !(is950 && scalable)) {
        core.Fault(Rule::Unsupported, "an MX product takes two 4-bit or two 8-bit floats on a 950, not %s and %s on %s",
                   NameOf(a.type), NameOf(b.type), core.soc().name);
    }
    if (p.kind == Product::Kind::Sparse && is950) {
        core.Fault(Rule::Unsupported, "%s has no sparse products", core.soc().name);
    }
    if (!(is950 && scalable)) {
        core.RequireType(a.type, {DType::F16, DType::BF16, DType::F32, DType::I8, is950 ? DType::HIF8 : DType::I4});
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
    CheckTypes(core, c, a, b, p);
    core.RequireRange("m", p.m, 0, kMostExtent);
    core.RequireRange("n", p.n, 0, kMostExtent);
    core.RequireRange("k", p.k, 0, kMostExtent);
    const int64_t down = CeilDiv(p.m, kSide), across = CeilDiv(p.n, kSide), units = CeilDiv(p.k, C0Of(a.type));
    if (p.unitFlag != 0) {
        AwaitUnitFlags(core, c, down * across, p.unitFlag);
    }

    const bool gemv = p.m == 1 && p.gemv;
    Operand left(core, OperandLayout(core, a, down, p.alignK && a.type == DType::F32 ? RoundUp(units, 2) : units), down, p.k);
    const bool sparse = p.kind == Product::Kind::Sparse;
    const int64_t termsOfB = sparse ? CeilDiv(p.k, 2) : p.k, unitsOfB = CeilDiv(termsOfB, C0Of(b.type));
    Operand right(core, OperandLayout(core, b, across, unitsOfB), across, termsOfB);
    if (core.dry) {
        gemv ? void(core.Read(PIPE_M, a, {0, CeilDiv(p.k * BitsIn(a.type), 8)})) : left.Touch();
        right.Touch();
        core.Read(PIPE_M, c, {0, down * across * kSumsFractalBytes});
        core.Accumulate(PIPE_M, c, {0, down * across * kSumsFractalBytes});
        return EndProduct(core, p, a.type, down * across * unitsOfB);
    }
    const int64_t stride = gemv ? 0 : left.Width();
    float* rows = gemv ? Operand::Widen(core, a, CeilDiv(p.k * BitsIn(a.type), 8)) : left.Unpack(stride, 1);
    float* panels = right.Unpack(1, kSide);

    const Span all{0, down * across * kSumsFractalBytes};
    core.Read(PIPE_M, c, all);  // faults if a small Mmad before it has no barrier
    uint8_t* sums = core.Accumulate(PIPE_M, c, all);
    if (p.start != Product::Start::Sums) {
        StartSums(core, c, sums, bias, p);
    }
    const int64_t rowBytes = kSide * 4, columnBytes = down * kSumsFractalBytes;
    const auto markRows = [&](int64_t row, Taint taint, int64_t count = 1) {
        core.SetTaint(c, {row * rowBytes, count * rowBytes, across, columnBytes}, taint);
    };
    const auto markColumn = [&](int64_t column, Taint taint) {
        core.SetTaint(c, {column / kSide * columnBytes + column % kSide * 4, 4, p.m, rowBytes}, taint);
    };
    left.Scale(rows, stride, 1, ExponentsOf(core, p, 0, a), p.m, markRows);
    right.Scale(panels, 1, kSide, ExponentsOf(core, p, 1, b), p.n, markColumn);
    panels = sparse ? right.Spread(panels, p.n, markColumn) : panels;
    const int64_t panelSize = right.GroupSize() * (sparse ? 2 : 1);
    for (int64_t j = 0; j < across; ++j) {
        for (int64_t i = 0; i < down; ++i) {
            const int64_t height = RoundUp(i + 1 < down ? kSide : p.m - i * kSide, kRowsAtOnce);
            uint8_t* fractal = sums + (j * down + i) * kSumsFractalBytes;
            for (int64_t first = 0; first < p.k; first += kExactTerms) {
                alignas(64) float partial[kSide * kSide];
                MultiplyPanel(partial, rows + i * kSide * stride + first, stride, panels + j * panelSize + first * kSide,
                              p.k - first < kExactTerms ? p.k - first : kExactTerms, height);
                c.type == DType::F32 ? AddSums(reinterpret_cast<float*>(fractal), partial, height * kSide)
                                     : AddSums(reinterpret_cast<int32_t*>(fractal), partial, height * kSide);
            }
        }
    }

    if (p.m % kSide != 0) {
        markRows(p.m, core.FreshTaint(), down * kSide - p.m);
    }
    if (!gemv) {
        left.FindTaint(markRows);
    } else if (const Taint taint = core.TaintOf(a, {0, BytesIn(a.type, p.k)})) {
        markRows(0, taint);
    }
    right.FindTaint(markColumn);
    EndProduct(core, p, a.type, down * across * unitsOfB);
}

void MultiplyAsAsked(const Call& call, const Ref& c, const Ref& a, const Ref& b, const Ref* bias,
                     const AscendC::MmadParams& p, Product::Kind kind, bool gemv)
{
    using Start = Product::Start;
    Core& core = Enter(call);
    // Mmad of a 4-bit float is the MX instruction too.
    kind = IsFp4(a.type) ? Product::Kind::Mx : kind;
    if (kind == Product::Kind::Mx && core.Runs(AscendC::AIC)) {
        if (p.k % kTermsPerScaleBlock != 0) {
            core.Fault(Rule::Alignment, "k is %d, which is not a multiple of 64; pad both operands with zeros", p.k);
        }
        core.RequireLocal(a, Memory::L0A, "fm", BytesIn(a.type, kSide * kTermsPerScaleBlock));
        core.RequireLocal(b, Memory::L0B, "filter", BytesIn(b.type, kSide * kTermsPerScaleBlock));
    }
    if (kind == Product::Kind::Sparse && p.kDirectionAlign) {
        core.Fault(Rule::Unsupported, "takes no kDirectionAlign");
    }
    const bool fromZero = p.cmatrixInitVal && !p.isBias;
    const Start start = bias != nullptr ? Start::Bias : fromZero ? Start::Zero : p.cmatrixSource ? Start::Bias : Start::Sums;
    Multiply(call, c, a, b, bias, {p.m, p.n, p.k, start, p.unitFlag, p.kDirectionAlign, gemv, {}, kind});
}

void SetHf32(const Call& call, bool enabled) { Enter(call).Extension<CubeState>().hf32 = enabled; }
void SetHf32Rounding(const Call& call, bool tiesToZero) { Enter(call).Extension<CubeState>().hf32TiesToZero = tiesToZero; }

}  // namespace opreg::host
