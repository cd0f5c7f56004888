// A Matmul object without its C++ types. It computes only through the model's copies, loads, Mmad and Fixpipe.
#pragma once

#include "../parts/cube.h"
#include "l1_plan.h"
#include "policies.h"

namespace opreg::host {
class Core;
}

namespace opreg::host::matmul {

enum Role { kA, kB, kC, kBias };

// An operand's MX scales, or the indices of a sparse one.
struct Side {
    Product::Kind kind = Product::Kind::Plain;
    Matrix matrix;
};

// What the template arguments say.
struct Spec {
    Matrix matrices[4];
    DType types[4];
    MatmulApiStaticTiling folded;  // all -1 but for `cfg`, if nothing is folded
    bool client;                   // it runs on a vector core, and the block's cube core serves it
    bool sharesBoth;               // A and B are both IBSHARE, so the block's vector cores ask for one product
    LayoutMode layouts[3];         // of the batches of A, B and C
    Side sides[2];
    Policy policy;
    CopyIn copyIn[2];
    CopyOut copyOut;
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
    void SetSide(const Call& call, Role role, const Ref& tensor, bool transposed);
    void SetUserValue(const Call& call, bool isData, uint64_t value);
    void SetWorkspace(const Ref& workspace) { workspace_ = workspace; }
    void SetBias(const Call& call, const Ref* bias);
    void SetScale(const Call& call, uint64_t scale, const Ref* scales);
    void SetHf32(bool enabled, bool tiesToZero) { hf32_ = enabled, tiesToZero_ = tiesToZero; }

    // With `sums`, the block stays in that tensor of the kernel's, in L0C.
    bool Iterate(const Call& call, bool partialSum, const Ref* sums = nullptr);
    // A client's Iterate<false> starts all the blocks, and each GetTensorC then takes the next.
    bool IterateAhead(const Call& call, bool partialSum);
    void Store(const Call& call, const Ref& c, uint8_t atomic, bool sequential);
    // As Store, to global memory and to UB.
    void StoreTwice(const Call& call, const Ref& global, const Ref& local, uint8_t atomic, bool sequential);
    // Stores the next block of an asynchronous Iterate in the workspace, and gives its place.
    Ref StoreInWorkspace(const Call& call);
    void IterateAll(const Call& call, const Ref& c, uint8_t atomic, bool sequential);
    // Lets a client's own pipes use what the cube has stored.
    void Await(const Call& call);
    void IterateBatch(const Call& call, const Ref& c, const Batch& batch);
    // IterateBatch `loops` times, into the workspace.
    void IterateBatches(const Call& call, int64_t loops, const Batch& batch);
    // The place in the workspace of the next of those results. With `local`, it is copied there too.
    Ref TakeBatch(const Call& call, const Batch& batch, const Ref* local);
    // Lets the vector unit use what TakeBatch has copied.
    void AwaitCopy(const Call& call) const;
    void End(const Call& call);
    // Lets another Matmul have L1 and L0C. The cube core does so by itself once it has served an asynchronous call.
    void Release(const Call& call) const;

private:
    struct Operand {
        Ref tensor{};
        bool given = false, transposed = false;
        int64_t l1 = 0;                    // where its blocks start in L1
        int64_t group = -1, groupK = -1;  // which of them are there now
        Ref side{};
        bool hasSide = false, sideTransposed = false;
    };
    struct Block;

    void Require(const Call& call, bool enabled = true, const char* option = "") const;
    void CheckTiling(const Call& call) const;
    void RefuseDualMaster(const Call& call) const;
    static void RequireHome(const Call& call, const Ref& tensor, Home home, const char* what);
    Ref Workspace(const Call& call) const;
    void CheckPolicy(const Call& call) const;
    void CheckBatch(const Call& call, const Batch& batch) const;
    void Restart() { next_ = nextK_ = taken_ = 0, computed_ = ahead_ = false; }
    void Claim(const Call& call);
    bool Advance();
    bool Compute(const Call& call, bool partialSum, const Ref* sums);
    bool Skips() const;
    void KeepOwnHalf(Core& core, Drain& drain, Ref& sums, int64_t& offset) const;
    void CopyInByCallback(Core& core, Role role, int64_t index, int64_t indexK, int64_t address) const;
    void CopyOutByCallback(Core& core, const Ref& c, const Ref& sums, const Drain& drain) const;
    // The terms that an operand stores for `k` of the product's.
    int64_t Terms(Role role, int64_t k) const { return spec_.sides[role].kind == Product::Kind::Sparse ? DivUp(k, 2) : k; }
    int64_t BlockBytes(Role role) const;
    // The room in L1 for a block's scales or indices, and for all that is staged with a block.
    int64_t SideBytes(Role role) const;
    int64_t SlotBytes(Role role) const { return (spec_.matrices[role].home == Home::L1 ? 0 : BlockBytes(role)) + SideBytes(role); }
    void CopySide(const Call& call, Role role, int64_t index, int64_t indexK, int64_t address);
    void LoadSideOf(Core& core, Role role, int64_t indexK, int64_t address, const Ref& l0) const;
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
    int64_t nextK_ = 0;                      // under isPartialOutput, the step along K that comes next
    int64_t taken_ = 0, batchesLeft_ = 0;    // of the results in the workspace
    Ref workspace_{};
    uint64_t userValues_[2] = {};
    Operand operands_[2];
    Ref bias_{}, scales_{};
    uint64_t scale_ = 0;
    int64_t rowsL1_ = 0, sums_ = 0;  // where the biases and scales wait in L1, and the sums in L0C
};

// The cube core's side of REGIST_MATMUL_OBJ, which on the device serves the vector cores until they end.
OPREG_API void Serve(const Call& call);

}  // namespace opreg::host::matmul
