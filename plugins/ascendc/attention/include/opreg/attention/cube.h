// The cube's products, as Matmul objects whose tilings are folded at compile time.
#ifndef OPREG_ATTENTION_CUBE_H
#define OPREG_ATTENTION_CUBE_H

#include "kernel_operator.h"
#include "lib/matmul_intf.h"

#include "opreg/kinds/device.h"

namespace opreg::kinds::attention {

// All the terms of a sum lie in L1 at once, for one base block of A and one of B. Each has a second buffer if the
// product has a second such block.
template <typename A, typename B, typename C>
__aicore__ inline constexpr MatmulApiStaticTiling Fold(MatmulShapeParams shape)
{
    MatmulConfig config = GetMMConfig<MatmulConfigMode::CONFIG_MDL>(shape);
    config.enableSetBias = false;
    MatmulApiStaticTiling tiling = GetMatmulApiTiling<A, B, C, C>(config);
    const int32_t alongK = (shape.singleCoreK + shape.basicK - 1) / shape.basicK;
    tiling.stepM = 1;
    tiling.stepN = 1;
    tiling.stepKa = alongK;
    tiling.stepKb = alongK;
    tiling.depthA1 = shape.singleCoreM > shape.basicM ? 2 * alongK : alongK;
    tiling.depthB1 = shape.singleCoreN > shape.basicN ? 2 * alongK : alongK;
    tiling.dbL0A = 2;
    tiling.dbL0B = 2;
    tiling.dbL0C = 2;
    tiling.iterateOrder = shape.singleCoreM > shape.basicM ? 0 : 1;
    return tiling;
}

// A product of at most M x K by K x N, summed in float32. The rows of A and of C are as long as those bounds.
template <typename Config, int64_t M, int64_t N, int64_t K, bool TRANSPOSE_A, bool TRANSPOSE_B>
class Product {
    using T = typename Config::T;
    using A = MatmulType<TPosition::GM, CubeFormat::ND, T, TRANSPOSE_A>;
    using B = MatmulType<TPosition::GM, CubeFormat::ND, T, TRANSPOSE_B>;
    using C = MatmulType<TPosition::GM, CubeFormat::ND, float>;

    static constexpr uint32_t BASE_M = M < Config::BASE ? M : Config::BASE;
    static constexpr uint32_t BASE_N = N < Config::BASE ? N : Config::BASE;
    static constexpr uint32_t BASE_K = K < Config::BASE_K ? K : Config::BASE_K;
    static constexpr MatmulApiStaticTiling TILING = Fold<A, B, C>({M, N, K, BASE_M, BASE_N, BASE_K});
    // A field that is left at -1 would be read from the tiling pointer, which is null.
    static_assert(TILING.singleCoreM == M && TILING.singleCoreN == N && TILING.singleCoreK == K &&
                      TILING.baseM == BASE_M && TILING.baseN == BASE_N && TILING.baseK == BASE_K && TILING.isBias == 0,
                  "the tiling did not fold at compile time");

public:
    // `pitch` is the distance between the rows of B.
    __aicore__ inline void Init(TPipe& pipe, int32_t pitch)
    {
        matmul_.SetSubBlockIdx(0);
        matmul_.Init(static_cast<TCubeTiling*>(nullptr), &pipe);
        matmul_.SetOrgShape(M, TRANSPOSE_B ? N : pitch, K, TRANSPOSE_B ? pitch : K, N);
    }

    __aicore__ inline void Store(const GlobalTensor<float>& c, const GlobalTensor<T>& a, const GlobalTensor<T>& b,
                                 int32_t m, int32_t n, int32_t k)
    {
        Multiply(c, a, b, m, n, k, NOT_ATOMIC);
    }

    __aicore__ inline void AddTo(const GlobalTensor<float>& c, const GlobalTensor<T>& a, const GlobalTensor<T>& b,
                                 int32_t m, int32_t n, int32_t k)
    {
        // An earlier store of this core to `c` must have landed.
        PipeBarrier<PIPE_FIX>();
        Multiply(c, a, b, m, n, k, ATOMIC_ADD);
    }

private:
    static constexpr uint8_t NOT_ATOMIC = 0;
    static constexpr uint8_t ATOMIC_ADD = 1;

    __aicore__ inline void Multiply(const GlobalTensor<float>& c, const GlobalTensor<T>& a, const GlobalTensor<T>& b,
                                    int32_t m, int32_t n, int32_t k, uint8_t atomic)
    {
        matmul_.SetSingleShape(m, n, k);
        matmul_.SetTensorA(a, TRANSPOSE_A);
        matmul_.SetTensorB(b, TRANSPOSE_B);
        matmul_.IterateAll(c, atomic);
        // The kernel's Matmuls take turns in L1 and L0C.
        matmul_.End();
    }

    MatmulImpl<A, B, C, C, TILING> matmul_;
};

// [rows, d] by the transpose of [keys, d]
template <typename Config>
using ScoreProduct = Product<Config, Config::ROWS, Config::KEYS, Config::D, false, true>;

// [rows, keys] by [keys, d]
template <typename Config>
using RowProduct = Product<Config, Config::ROWS, Config::D, Config::KEYS, false, false>;

// The transpose of [rows, keys], by [rows, d]
template <typename Config>
using KeyProduct = Product<Config, Config::KEYS, Config::D, Config::ROWS, true, false>;

}  // namespace opreg::kinds::attention

#endif
