// A Matmul object without its C++ types. It computes only through the model's copies, loads, Mmad and Fixpipe.
#pragma once

#include "../parts/cube.h"
#include "l1_plan.h"

namespace opreg::host::matmul {

enum Role { kA, kB, kC, kBias };

// What the template arguments say.
struct Spec {
    Matrix matrices[4];
    DType types[4];
    MatmulApiStaticTiling folded;  // all -1 but for `cfg`, if nothing is folded
    bool client;                   // it runs on a vector core, and the block's cube core serves it
    bool sharesBoth;               // A and B are both IBSHARE, so the block's vector cores ask for one product
    LayoutMode layouts[3];         // of the batches of A, B and C
};

// One IterateBatch. A stride of 0, from one matrix to the next, is that of the layout.
struct Batch {
    int64_t counts[2], strides[2];  // of A and of B
    uint8_t atomic;
    bool sequential, partialSum;
};

class OPREG_API Engine {
public:
    explicit Engine(const Spec& spec) : spec_(spec) {}

    void Init(const Call& call, const TCubeTiling* tiling);
    void SetOrgShape(const Call& call, int64_t m, int64_t n, int64_t ka, int64_t kb, int64_t kc);
    // -1 keeps a size. With `tail`, a bound may be passed where the device's loops do not depend on it.
    void SetShape(const Call& call, int64_t m, int64_t n, int64_t k, bool tail);
    void SetOperand(const Call& call, Role role, const Ref& tensor, bool transposed);
    void SetBias(const Call& call, const Ref* bias);
    void SetScale(const Call& call, uint64_t scale, const Ref* scales);
    void SetHf32(bool enabled, bool tiesToZero) { hf32_ = enabled, tiesToZero_ = tiesToZero; }

    bool Iterate(const Call& call, bool partialSum);
    // A client's Iterate<false> starts all the blocks, and each GetTensorC then takes the next.
    bool IterateAhead(const Call& call, bool partialSum);
    void Store(const Call& call, const Ref& c, uint8_t atomic, bool sequential);
    void IterateAll(const Call& call, const Ref& c, uint8_t atomic, bool sequential);
    // Lets a client's own pipes use what the cube has stored.
    void Await(const Call& call);
    void IterateBatch(const Call& call, const Ref& c, const Batch& batch);
    void End(const Call& call);
    // Lets another Matmul have L1 and L0C. The cube core does so by itself once it has served an asynchronous call.
    void Release(const Call& call) const;

private:
    struct Operand {
        Ref tensor{};
        bool given = false, transposed = false;
        int64_t l1 = 0;                    // where its blocks start in L1
        int64_t group = -1, groupK = -1;  // which of them are there now
    };
    struct Block;

    void Require(const Call& call, bool enabled = true, const char* option = "") const;
    void CheckTiling(const Call& call) const;
    void CheckBatch(const Call& call, const Batch& batch) const;
    void Restart() { next_ = 0, computed_ = ahead_ = false; }
    void Claim(const Call& call);
    bool Advance();
    int64_t BlockBytes(Role role) const;
    Block Fetch(const Call& call, Role role, int64_t indexK);
    void CopyBlock(const Call& call, Role role, int64_t index, int64_t indexK, int64_t address);
    Ref FetchRow(const Call& call, const Ref& row, int64_t address);
    int64_t Extent(int axis, int64_t index) const { return Least(base_[axis], single_[axis] - index * base_[axis]); }

    const Spec& spec_;
    TCubeTiling tiling_;
    bool ready_ = false, computed_ = false, ahead_ = false, hasBias_ = false, hasScale_ = false, hasScales_ = false;
    bool sharing_ = false;  // a shared product is not yet waited for
    bool hf32_ = false, tiesToZero_ = false;
    Call lostOrgShape_{nullptr, Site()};  // a SetOrgShape that Init then undid
    int64_t orgM_ = 0, orgN_ = 0, orgKa_ = 0, orgKb_ = 0, orgKc_ = 0;
    int64_t single_[3] = {}, base_[3] = {};  // M, N, K
    int64_t next_ = 0, at_[2] = {};          // how many blocks of C are done, and the last one's place
    Operand operands_[2];
    Ref bias_{}, scales_{};
    uint64_t scale_ = 0;
    int64_t rowsL1_ = 0, sums_ = 0;  // where the biases and scales wait in L1, and the sums in L0C
};

// The cube core's side of REGIST_MATMUL_OBJ, which on the device serves the vector cores until they end.
OPREG_API void Serve(const Call& call);

}  // namespace opreg::host::matmul
