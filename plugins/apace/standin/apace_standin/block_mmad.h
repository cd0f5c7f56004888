// The stand-in for Blaze's MX BlockMmad. It computes through the model's copies, loads, Mmad and Fixpipe.
#pragma once

#include "apace_standin/tensors.h"

namespace Blaze::Gemm {

template <uint64_t fullLoad, bool atomicAdd>
struct MatmulWithScaleMx {};

template <class Element>
constexpr bool IsFp4() { return std::is_same_v<Element, fp4x2_e2m1_t>; }

namespace Block {

template <class Policy, class A, class LayoutA, class B, class LayoutB, class C, class LayoutC, class Bias, class LayoutBias>
class BlockMmad {
public:
    using Shape = AscendC::Te::Shape<int64_t, int64_t, int64_t, int64_t>;
    template <class Element>
    using Tensor = AscendC::Te::Tensor<Element>;

    struct L1Params {
        uint64_t kL1, scaleKL1, l1BufNum;
    };

    void Init(const Shape& problem, const Shape& base, const L1Params& l1, bool hasBias, bool, uint64_t terms = 1)
    {
        k_ = problem.extents[2], baseK_ = base.extents[2], hasBias_ = hasBias, terms_ = terms;
        kL1_ = AscendC::Std::min<int64_t, int64_t>(l1.kL1, BLOCK * BLOCK);
    }

    // The sums stay in L0C from term 0 to the last, which stores them.
    template <class RowsOfA, class RowsOfScales, class RowsOfC>
    void operator()(const RowsOfA& a, const Tensor<B>& b, const RowsOfScales& scaleA, const Tensor<fp8_e8m0_t>& scaleB,
                    const Tensor<Bias>& bias, const RowsOfC& c, const Shape& block, uint64_t term = 0, OPREG_SITE)
    {
        using AscendC::TPosition;
        using opreg::host::Product;
        const opreg::host::Scope scope("BlockMmad", site);
        const int64_t m = block.extents[0], n = block.extents[1], tall = Padded(m, 16), wide = Padded(n, 16);
        const int64_t operands = (tall + wide) * kL1_;
        const AscendC::LocalTensor<A> l1A(TPosition::A1, 0, tall * kL1_), l0A(TPosition::A2, 0, tall * baseK_);
        const AscendC::LocalTensor<B> l1B(TPosition::B1, tall * kL1_, wide * kL1_), l0B(TPosition::B2, 0, wide * baseK_);
        const AscendC::LocalTensor<fp8_e8m0_t> l1ScaleA(TPosition::A1, operands, tall * BLOCK);
        const AscendC::LocalTensor<fp8_e8m0_t> l1ScaleB(TPosition::B1, operands + tall * BLOCK, wide * BLOCK);
        const AscendC::LocalTensor<float> l0C(TPosition::CO1, 0, tall * wide);
        Product::Start start = term != 0 ? Product::Start::Sums : hasBias_ ? Product::Start::Bias : Product::Start::Zero;
        if (start == Product::Start::Bias) {
            LoadBias(bias, n, operands + (tall + wide) * BLOCK);
        }
        for (int64_t k1 = 0; k1 < k_; k1 += kL1_) {
            const int64_t length = AscendC::Std::min(kL1_, k_ - k1), groups = Padded(length, BLOCK) / BLOCK;
            Order(PIPE_M, PIPE_MTE2);
            a.ForEachPiece([&](const Tensor<A>& rows, int64_t row) { ToL1(l1A, tall, row, rows, k1, length); });
            ToL1(l1B, wide, 0, Turned(b), k1, length);
            scaleA.ForEachPiece([&](const Tensor<fp8_e8m0_t>& rows, int64_t row) { ToL1(l1ScaleA, tall, row, rows, k1 / BLOCK, groups); });
            ToL1(l1ScaleB, wide, 0, Turned(scaleB), k1 / BLOCK, groups);
            Order(PIPE_MTE2, PIPE_MTE1);
            for (int64_t k0 = 0; k0 < length; k0 += baseK_, start = Product::Start::Sums) {
                const int64_t k = AscendC::Std::min(baseK_, length - k0);
                Order(PIPE_M, PIPE_MTE1);
                ToL0(l0A, l1A[k0 * tall], tall, k);
                ToL0(l0B, l1B[k0 * wide], wide, k);
                Order(PIPE_MTE1, PIPE_M);
                const opreg::host::Ref left = RefOf(l1ScaleA[k0 / BLOCK]), right = RefOf(l1ScaleB[k0 / BLOCK]);
                opreg::host::Multiply({"Mmad", site}, RefOf(l0C), RefOf(l0A), RefOf(l0B), nullptr,
                                      {m, n, k, start, 0, false, false, {&left, &right}});
            }
        }
        Order(PIPE_M, PIPE_MTE2);
        if (term + 1 == terms_) {
            Order(PIPE_M, PIPE_FIX);
            c.ForEachPiece([&](const Tensor<C>& rows, int64_t row) {
                AscendC::FixpipeParamsArch3510<> store(n, rows.frame.rows, tall, rows.frame.rowStride);
                store.quantPre = std::is_same_v<C, half> ? F322F16 : std::is_same_v<C, bfloat16_t> ? F322BF16 : NoQuant;
                AscendC::Fixpipe(rows.data, l0C[row * 16], store);
            });
            Order(PIPE_FIX, PIPE_M);
        }
    }

private:
    // The bytes of a fractal's row, and the terms that share a scale.
    static constexpr int64_t BLOCK = 32;

    static int64_t Padded(int64_t count, int64_t unit) { return (count + unit - 1) / unit * unit; }

    // Events, not barriers: a kernel that signals from the wrong pipe must still show as a race.
    static void Order(pipe_t earlier, pipe_t later)
    {
        set_flag(earlier, later, EVENT_ID0);
        wait_flag(earlier, later, EVENT_ID0);
    }

    template <class Element>
    static Tensor<Element> Turned(const Tensor<Element>& matrix)
    {
        return {matrix.data, {matrix.frame.columns, matrix.frame.rows, matrix.frame.columnStride, matrix.frame.rowStride}};
    }

    static opreg::host::Ref AsBytes(opreg::host::Ref ref)
    {
        ref.type = opreg::host::DType::U8;
        return ref;
    }

    // `length` terms of each row of `gm`, from `first` on, go to the lines from `line` on of the `lines` in L1.
    template <class Element>
    static void ToL1(const AscendC::LocalTensor<Element>& l1, int64_t lines, int64_t line, const Tensor<Element>& gm, int64_t first,
                     int64_t length, OPREG_SITE)
    {
        const AscendC::Te::Frame& frame = gm.frame;
        constexpr int64_t perByte = IsFp4<Element>() ? 2 : 1;
        opreg::host::CopyToNz({"DataCopy", site}, AsBytes(RefOf(l1[line * BLOCK * perByte])), AsBytes(RefOf(gm.data[first * frame.columnStride])),
                              {1, frame.rows, length / perByte, 0, frame.rowStride / perByte, frame.columnStride, lines, 1, 0});
    }

    template <class Element>
    static void ToL0(const AscendC::LocalTensor<Element>& l0, const AscendC::LocalTensor<Element>& l1, int64_t lines, int64_t k)
    {
        for (int64_t first = 0; first < k; first += IsFp4<Element>() ? 2 * BLOCK : BLOCK) {
            AscendC::LoadData(l0[first * lines].template ReinterpretCast<uint8_t>(), l1[first * lines].template ReinterpretCast<uint8_t>(),
                              AscendC::LoadData2DParams(0, lines / 16, 1, 0, 0, false, 0));
        }
    }

    static void LoadBias(const Tensor<Bias>& bias, int64_t n, int64_t address, OPREG_SITE)
    {
        const int64_t padded = Padded(n, 16);
        const AscendC::LocalTensor<Bias> l1(AscendC::TPosition::C1, address, padded);
        Order(PIPE_M, PIPE_MTE2);
        opreg::host::CopyToNz({"DataCopy", site}, RefOf(l1), RefOf(bias.data), {1, 1, n, 0, n, 1, 1, 1, 0});
        Order(PIPE_MTE2, PIPE_MTE1);
        AscendC::DataCopy(AscendC::LocalTensor<Bias>(AscendC::TPosition::C2, 0, padded), l1,
                          AscendC::DataCopyParams(1, padded * sizeof(Bias) / BLOCK, 0, 0));
    }

    int64_t k_ = 0, baseK_ = 0, kL1_ = 0;
    uint64_t terms_ = 1;
    bool hasBias_ = false;
};

}  // namespace Block
}  // namespace Blaze::Gemm
