// The Matmul object. Only units that include lib/matmul_intf.h pay for it.
#pragma once

#include "../model/queue.h"
#include "engine.h"
#include "static_tiling.h"

namespace opreg::host::matmul {

constexpr MatmulApiStaticTiling Folded(const MatmulApiStaticTiling& tiling) { return tiling; }

constexpr MatmulApiStaticTiling Folded(const MatmulConfig& config)
{
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    return tiling;
}

template <typename Type>
constexpr Side SideOf()
{
    if constexpr (kHasScales<Type>) {
        return {Product::Kind::Mx, {HomeOf(Type::scalePosition), Type::scaleFormat, 1, Type::isScaleTrans}};
    } else if constexpr (kHasIndices<Type>) {
        return {Product::Kind::Sparse, {HomeOf(Type::indexPosition), CubeFormat::NZ, 1, false}};
    }
    return {};
}

template <class A, class B, class C, class Bias, const auto& CONFIG, bool kClient, class Callbacks, Policy kPolicy>
class Object {
    template <typename Type>
    using Global = AscendC::GlobalTensor<typename Type::T>;
    template <typename Type>
    using Local = AscendC::LocalTensor<typename Type::T>;
    struct Scale {
        using T = uint64_t;
    };

public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;

    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr, OPREG_SITE) { engine_.Init({"Init", site}, tiling); }
    void SetSubBlockIdx(uint8_t index) { subBlock_ = index; }
    uint8_t GetSubBlockIdx() const { return subBlock_; }

    void SetOrgShape(int m, int n, int k, OPREG_SITE) { SetOrgShape(m, n, k, k, 0, site); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0, OPREG_SITE)
    {
        engine_.SetOrgShape({"SetOrgShape", site}, m, n, ka, kb, kc);
    }
    void SetSingleShape(int m, int n, int k, OPREG_SITE) { engine_.SetShape({"SetSingleShape", site}, m, n, k, false); }
    void SetTail(int m = -1, int n = -1, int k = -1, OPREG_SITE) { engine_.SetShape({"SetTail", site}, m, n, k, true); }

#define OPREG_MATMUL_TENSORS(Tensor)                                                                         \
    void SetTensorA(const Tensor<A>& a, bool isTransposeA = false, OPREG_SITE)                               \
    {                                                                                                        \
        engine_.SetOperand({"SetTensorA", site}, kA, RefOf(a), isTransposeA);                                \
    }                                                                                                        \
    void SetTensorB(const Tensor<B>& b, bool isTransposeB = false, OPREG_SITE)                               \
    {                                                                                                        \
        engine_.SetOperand({"SetTensorB", site}, kB, RefOf(b), isTransposeB);                                \
    }                                                                                                        \
    void SetBias(const Tensor<Bias>& bias, OPREG_SITE)                                                       \
    {                                                                                                        \
        const Ref row = RefOf(bias);                                                                         \
        engine_.SetBias({"SetBias", site}, &row);                                                            \
    }                                                                                                        \
    void SetQuantVector(const Tensor<Scale>& scales, OPREG_SITE)                                             \
    {                                                                                                        \
        const Ref row = RefOf(scales);                                                                       \
        engine_.SetScale({"SetQuantVector", site}, 0, &row);                                                 \
    }                                                                                                        \
    template <bool sync = true>                                                                              \
    void GetTensorC(const Tensor<C>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false, OPREG_SITE)    \
    {                                                                                                        \
        engine_.Store({"GetTensorC", site}, RefOf(c), enAtomic, enSequentialWrite);                          \
        if (sync || RefOf(c).memory != Memory::GM) {                                                         \
            engine_.Await({"GetTensorC", site});                                                             \
        }                                                                                                    \
    }                                                                                                        \
    template <bool sync = true>                                                                              \
    void IterateAll(const Tensor<C>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false,                \
                    bool /* waitIterateAll */ = false, bool fakeMsg = false, OPREG_SITE)                     \
    {                                                                                                        \
        if (fakeMsg && kSpec.folded.cfg.doIBShareNorm) {                                                     \
            return;                                                                                          \
        }                                                                                                    \
        engine_.IterateAll({"IterateAll", site}, RefOf(c), enAtomic, enSequentialWrite);                     \
        if (sync) {                                                                                          \
            engine_.Await({"IterateAll", site});                                                             \
        } else if (kClient) {                                                                                \
            engine_.Release({"IterateAll", site});                                                           \
        }                                                                                                    \
    }
    OPREG_MATMUL_TENSORS(Global)
    OPREG_MATMUL_TENSORS(Local)
#undef OPREG_MATMUL_TENSORS

    void DisableBias(OPREG_SITE) { engine_.SetBias({"DisableBias", site}, nullptr); }
    void ClearBias(OPREG_SITE) { DisableBias(site); }
    void SetQuantScalar(uint64_t scale, OPREG_SITE) { engine_.SetScale({"SetQuantScalar", site}, scale, nullptr); }
    void SetUserDefInfo(uint64_t tilingPtr, OPREG_SITE) { engine_.SetUserValue({"SetUserDefInfo", site}, false, tilingPtr); }
    void SetSelfDefineData(uint64_t dataPtr, OPREG_SITE) { engine_.SetUserValue({"SetSelfDefineData", site}, true, dataPtr); }
    void SetSparseIndex(const AscendC::GlobalTensor<uint8_t>& indexGlobal, OPREG_SITE)
    {
        static_assert(kHasIndices<B>, "B must be a SparseMatmulType");
        engine_.SetSide({"SetSparseIndex", site}, kB, RefOf(indexGlobal), false);
    }
    template <template <typename> class Tensor>
    void SetTensorScaleA(const Tensor<fp8_e8m0_t>& scales, bool isTransposeScaleA = false, OPREG_SITE)
    {
        static_assert(kHasScales<A>, "A must be a MatmulTypeWithScale");
        engine_.SetSide({"SetTensorScaleA", site}, kA, RefOf(scales), isTransposeScaleA);
    }
    template <template <typename> class Tensor>
    void SetTensorScaleB(const Tensor<fp8_e8m0_t>& scales, bool isTransposeScaleB = false, OPREG_SITE)
    {
        static_assert(kHasScales<B>, "B must be a MatmulTypeWithScale");
        engine_.SetSide({"SetTensorScaleB", site}, kB, RefOf(scales), isTransposeScaleB);
    }
    void SetHF32(bool enableHF32 = false, int32_t transMode = 0) { engine_.SetHf32(enableHF32, transMode == 1); }

    template <bool sync = true>
    bool Iterate(bool enPartialSum = false, OPREG_SITE)
    {
        const Call call{"Iterate", site};
        return sync || !kClient ? engine_.Iterate(call, enPartialSum) : engine_.IterateAhead(call, enPartialSum);
    }

    template <bool sync = true, typename T>
    bool Iterate(bool enPartialSum, const AscendC::LocalTensor<T>& localCmatrix, OPREG_SITE)
    {
        static_assert(C::pos == TPosition::CO1, "the MatmulType of C must have the position CO1");
        const Ref sums = RefOf(localCmatrix);
        return engine_.Iterate({"Iterate", site}, enPartialSum, &sums);
    }

    template <bool sync = true>
    void GetTensorC(const Global<C>& gm, const Local<C>& co2Local, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    OPREG_SITE)
    {
        static_assert(kClient, "only a vector core's Matmul stores to global memory and UB at once");
        engine_.StoreTwice({"GetTensorC", site}, RefOf(gm), RefOf(co2Local), enAtomic, enSequentialWrite);
    }

    template <bool sync = true>
    Global<C> GetTensorC(uint8_t /* enAtomic */ = 0, bool /* enSequentialWrite */ = false, OPREG_SITE)
    {
        return ResultAt(engine_.StoreInWorkspace({"GetTensorC", site}));
    }

    // The forms that vector cores call.
    template <bool sync = true, bool waitIterateBatch = false, bool kCalled = kClient, std::enable_if_t<kCalled, int> = 0>
    void IterateBatch(const Global<C>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                      uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t /* matrixStrideC */ = 0,
                      bool enPartialSum = false, uint8_t enAtomic = 0, OPREG_SITE)
    {
        const Call call{"IterateBatch", site};
        engine_.IterateBatch(call, RefOf(c),
                             {{batchA, batchB}, {matrixStrideA, matrixStrideB}, enAtomic, enSequentialWrite, enPartialSum});
        sync ? engine_.Await(call) : engine_.Release(call);
    }

    template <bool sync = true, bool kCalled = kClient, std::enable_if_t<kCalled, int> = 0>
    void IterateBatch(const Local<C>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                      uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t /* matrixStrideC */ = 0,
                      bool enPartialSum = false, uint8_t enAtomic = 0, OPREG_SITE)
    {
        static_assert(sync, "an asynchronous IterateBatch cannot store to UB");
        const Call call{"IterateBatch", site};
        engine_.IterateBatch(call, RefOf(c),
                             {{batchA, batchB}, {matrixStrideA, matrixStrideB}, enAtomic, enSequentialWrite, enPartialSum});
        engine_.Await(call);
    }

    template <bool sync = true, bool waitIterateBatch = false>
    void IterateNBatch(uint32_t batchLoop, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                       uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t /* matrixStrideC */ = 0,
                       bool enPartialSum = false, uint8_t enAtomic = 0, OPREG_SITE)
    {
        static_assert(kClient, "only vector cores call IterateNBatch");
        const Call call{"IterateNBatch", site};
        engine_.IterateBatches(call, batchLoop,
                               {{batchA, batchB}, {matrixStrideA, matrixStrideB}, enAtomic, enSequentialWrite, enPartialSum});
        sync ? engine_.Await(call) : engine_.Release(call);
    }

    template <bool sync = true>
    Global<C> GetBatchTensorC(uint32_t batchA, uint32_t batchB, bool /* enSequentialWrite */ = false, OPREG_SITE)
    {
        return ResultAt(engine_.TakeBatch({"GetBatchTensorC", site}, {{batchA, batchB}, {}, 0, false, false}, nullptr));
    }

    template <bool sync = true>
    void GetBatchTensorC(const Local<C>& c, uint32_t batchA, uint32_t batchB, bool /* enSequentialWrite */ = false, OPREG_SITE)
    {
        const Ref local = RefOf(c);
        engine_.TakeBatch({"GetBatchTensorC", site}, {{batchA, batchB}, {}, 0, false, false}, &local);
        if (sync) {
            engine_.AwaitCopy({"GetBatchTensorC", site});
        }
    }

    // Older names.
    template <bool sync = true>
    Global<C> GetBatchC(uint32_t batchA, uint32_t batchB, bool enSequentialWrite = false, OPREG_SITE)
    {
        return GetBatchTensorC<sync>(batchA, batchB, enSequentialWrite, site);
    }
    template <bool sync = true>
    void GetBatchC(const Local<C>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite = false, OPREG_SITE)
    {
        GetBatchTensorC<sync>(c, batchA, batchB, enSequentialWrite, site);
    }
    void AsyncGetTensorC(const Local<C>& c, OPREG_SITE) { GetTensorC<false>(c, 0, true, site); }

    // The form that a cube core calls, after SetBatchNum.
    template <template <typename> class Tensor, bool kCalled = kClient, std::enable_if_t<!kCalled, int> = 0>
    void IterateBatch(const Tensor<typename C::T>& c, bool enPartialSum, uint8_t enAtomic, bool enSequentialWrite,
                      uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t /* matrixStrideC */ = 0, OPREG_SITE)
    {
        engine_.IterateBatch({"IterateBatch", site}, RefOf(c),
                             {{batches_[0], batches_[1]}, {matrixStrideA, matrixStrideB}, enAtomic, enSequentialWrite, enPartialSum});
    }

    void SetBatchNum(int32_t batchA, int32_t batchB) { batches_[0] = batchA, batches_[1] = batchB; }
    void SetNBatchOutNum(int32_t) {}  // how many products leave L0C together changes speed only
    void WaitIterateBatch(OPREG_SITE) { engine_.Await({"WaitIterateBatch", site}); }
    void WaitIterateAll(OPREG_SITE) { engine_.Await({"WaitIterateAll", site}); }
    void WaitGetTensorC(OPREG_SITE) { engine_.Await({"WaitGetTensorC", site}); }
    void End(OPREG_SITE) { engine_.End({"End", site}); }

    // The model keeps a block's sums in L0C until they are asked for, so only results that stay there use this space.
    template <typename T>
    void SetWorkspace(const AscendC::GlobalTensor<T>& addr) { engine_.SetWorkspace(RefOf(addr)); }
    template <typename T>
    void SetWorkspace(__gm__ const T* addr, int /* size */)
    {
        engine_.SetWorkspace({reinterpret_cast<uintptr_t>(addr), reinterpret_cast<uintptr_t>(addr), Memory::GM, DType::U8});
    }
    void SetLocalWorkspace(const AscendC::LocalTensor<uint8_t>&) {}

private:
    static Global<C> ResultAt(const Ref& place)
    {
        Global<C> tensor;
        tensor.address_ = reinterpret_cast<__gm__ typename C::T*>(place.address);
        tensor.origin_ = reinterpret_cast<__gm__ typename C::T*>(place.limit);
        return tensor;
    }

    static constexpr Spec kSpec = {
        {MatrixOf<A>(), MatrixOf<B>(), MatrixOf<C>(), MatrixOf<Bias>()},
        {kTypeOf<typename A::T>, kTypeOf<typename B::T>, kTypeOf<typename C::T>, kTypeOf<typename Bias::T>},
        Folded(CONFIG),
        kClient,
        A::ibShare && B::ibShare,
        {A::layout, B::layout, C::layout},
        {SideOf<A>(), SideOf<B>()},
        kPolicy,
        {kCallback<CopyIn, Callbacks::CopyA1Ptr>, kCallback<CopyIn, Callbacks::CopyB1Ptr>},
        kCallback<CopyOut, Callbacks::DataCopyOutPtr>};

    Engine engine_{kSpec};
    uint8_t subBlock_ = 0;
    int32_t batches_[2] = {};
};

inline void Register(Site, AscendC::TPipe*) {}

// Each object is followed by its tiling, or else calls Init itself.
template <typename First, typename... Rest>
void Register(Site, AscendC::TPipe* pipe, First& object, Rest&&... rest);

template <typename First, typename Tiling, typename... Rest>
void RegisterNext(Site site, AscendC::TPipe* pipe, First& object, Tiling&& tiling, Rest&&... rest)
{
    if constexpr (std::is_convertible_v<Tiling, const TCubeTiling*>) {
        object.Init(tiling, pipe, site);
        Register(site, pipe, rest...);
    } else {
        Register(site, pipe, tiling, rest...);
    }
}

template <typename First, typename... Rest>
void Register(Site site, AscendC::TPipe* pipe, First& object, Rest&&... rest)
{
    if constexpr (sizeof...(rest) > 0) {
        RegisterNext(site, pipe, object, rest...);
    }
}

}  // namespace opreg::host::matmul

namespace AscendC {

template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE = C_TYPE, const auto& MM_CFG = CFG_NORM,
          class MM_CB = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
using MatmulImpl = opreg::host::matmul::Object<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, false, MM_CB,
                                               MATMUL_POLICY<MM_CFG, void, A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE>::kPolicy>;

}  // namespace AscendC

namespace matmul = AscendC;
