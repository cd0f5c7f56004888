// A Matmul's loops: blocks of A and B go through L1 and L0 as its tiling says, so the counts follow the tiling.
//
// For the hazard check, each step is ordered after the whole of the last, in one buffer of each kind. For an estimate,
// Overlap says how the device's pipes hand their two buffers to each other.
#include "fractals.h"
#include "matmul/engine.h"
#include "model/queue.h"
#include "state.h"
#include "timing/recorder.h"

namespace opreg::host::matmul {
namespace {

constexpr int64_t kLongestRow = 65535;

// While one lives, faults name the kernel's call, and a vector core works as the cube core that serves it.
class Service {
public:
    Service(const Call& call, bool client) : scope_(call.name, call.site), core_(Enter(call))
    {
        previous_ = client ? SwapCoreType(AscendC::AIC) : -1;
        if (client) {
            core_.Order(PIPE_MTE3, PIPE_MTE2);  // the request leaves on MTE3, behind the core's earlier stores
        }
    }
    Service(const Service&) = delete;
    ~Service()
    {
        if (previous_ != -1) {
            SwapCoreType(previous_);
        }
    }

    Core& core() { return core_; }

private:
    Scope scope_;
    Core& core_;
    int32_t previous_;
};

using timing::Ring;

// Each does nothing unless an estimate is asked for. timing/recording.h says what they mean.
struct Overlap {
    void Pass(pipe_t earlier, pipe_t later) const { timeline != nullptr ? timeline->Pass(earlier, later) : void(); }
    void Trail(pipe_t earlier, pipe_t later) const { timeline != nullptr ? timeline->Trail(earlier, later) : void(); }
    void Claim(pipe_t pipe, Ring ring, int64_t buffers) const { timeline != nullptr ? timeline->Claim(pipe, ring, buffers) : void(); }
    void Free(pipe_t pipe, Ring ring) const { timeline != nullptr ? timeline->Free(pipe, ring) : void(); }

    void JoinCopies(bool joins) const
    {
        if (timeline != nullptr) {
            timeline->joinsCopies = joins;
        }
    }

    // The library's own scalar work, for one step along K.
    void Step(bool mdl, bool folded) const
    {
        if (timeline != nullptr) {
            const timing::Costs& costs = timeline->costs;
            timeline->Spend((mdl ? costs.matmul_step_mdl : costs.matmul_step) * (folded ? costs.folded_matmul_step : 1));
        }
    }

    timing::Recorder* timeline;
};

bool IsMdl(const MatmulConfig& config) { return config.doMultiDataLoad || config.doSpecialMDL; }

// CopyToNz for elements of any size. It moves pairs of a 4-bit type as bytes.
void CopyElements(const Call& call, const Ref& dst, const Ref& src, ToNz p)
{
    if (BitsIn(src.type) == 4) {
        if (p.columns % 2 != 0 || p.srcRow % 2 != 0) {
            Fail(call, Rule::Alignment, "the rows of an operand of %s must have an even length", NameOf(src.type));
        }
        p.columns /= 2, p.srcMatrix /= 2, p.srcRow /= 2, p.dstMatrix /= 2;
    }
    CopyToNz(call, dst, src, p);
}

QuantMode_t ModeFor(DType sums, DType result, bool scaled, bool perColumn)
{
    const bool whole = sums == DType::I32;
    if (!scaled) {
        return result == DType::F16 ? F322F16 : result == DType::BF16 ? F322BF16 : NoQuant;
    }
    if (result == DType::E4M3 || result == DType::HIF8) {
        return QuantMode_t((result == DType::E4M3 ? QF322FP8_PRE : QF322HIF8_PRE) + perColumn);
    }
    const QuantMode_t mode = result == DType::F16    ? (whole ? DEQF16 : QF322F16_PRE)
                             : result == DType::BF16 ? (whole ? QS322BF16_PRE : QF322BF16_PRE)
                             : result == DType::F32  ? QF322F32_PRE
                                                     : (whole ? REQ8 : QF322B8_PRE);
    return QuantMode_t(mode + perColumn);
}

DType SumsOf(DType operand) { return IsFloat(operand) ? DType::F32 : DType::I32; }

}  // namespace

// A base block in L1, as it is stored: its rows run along K, or else it must be `turned`.
struct Engine::Block {
    Fractals fractals;
    bool turned;
    int64_t side;  // where its scales or indices are staged
};

int64_t Engine::BlockBytes(Role role) const
{
    const int64_t c0 = C0Of(spec_.types[role]);
    const bool turned = spec_.matrices[role].transposed == (role == kA);
    return BytesIn(spec_.types[role], RoundUp(base_[role], turned ? c0 : kFractalRows) * RoundUp(Terms(role, base_[2]), c0));
}

void Engine::Claim(const Call& call)
{
    if (lostOrgShape_.name != nullptr) {
        Fail(lostOrgShape_, Rule::Usage, "comes before REGIST_MATMUL_OBJ or Init, which then reset the shape to the static "
             "bounds (M %ld, N %ld, Ka and Kb %ld), so rows would be read at the wrong stride; call it after them",
             orgM_, orgN_, orgKa_);
    }
    for (const Role role : {kA, kB}) {
        if (!operands_[role].given) {
            Fail(call, Rule::Usage, "the Matmul has no %c; call SetTensor%c first", "AB"[role], "AB"[role]);
        }
        if (const Product::Kind kind = spec_.sides[role].kind; kind != Product::Kind::Plain && !operands_[role].hasSide) {
            const char* setter = kind == Product::Kind::Sparse ? "SetSparseIndex" : role == kA ? "SetTensorScaleA" : "SetTensorScaleB";
            Fail(call, Rule::Usage, "the Matmul's %c lacks its scales or indices; call %s first", "AB"[role], setter);
        }
    }
    // The buffers lie at the ends of L1 and L0C, clear of those that the TPipe hands out. All objects share them.
    sums_ = Enter(call).soc().l0c - (spec_.matrices[kC].home == Home::L0C ? 0 : base_[0] * base_[1] * 4 * tiling_.dbL0C);
    const int64_t rowBytes = base_[1] * ((hasBias_ ? spec_.matrices[kBias].bytes : 0) + (hasScales_ ? 8 : 0));
    const int64_t l1 = Enter(call).soc().l1;
    operands_[kB].l1 = l1 - tiling_.depthB1 * SlotBytes(kB);
    operands_[kA].l1 = operands_[kB].l1 - tiling_.depthA1 * SlotBytes(kA);
    rowsL1_ = operands_[kA].l1 - rowBytes;
    const int64_t taken[] = {Unreserved(call, TPosition::A1).bufferAddr, Unreserved(call, TPosition::CO1).bufferAddr};
    if (rowsL1_ < taken[0] || sums_ < taken[1]) {
        const bool inL1 = rowsL1_ < taken[0];
        const int64_t room = inL1 ? l1 : Enter(call).soc().l0c;
        Fail(call, Rule::Capacity, "the Matmul needs %ld bytes, with any bias and scales, beside the kernel's own %ld; %s holds %ld",
             room - (inL1 ? rowsL1_ : sums_), taken[!inL1], inL1 ? "L1" : "L0C", room);
    }
    CubeState& cube = Enter(call).Extension<CubeState>();
    if (cube.matmul != this) {
        if (cube.matmulOpen) {
            Enter(call).Breach(Rule::Usage, "another Matmul still holds L1 and L0C; call its End before using this one");
        }
        operands_[kA].group = operands_[kB].group = -1;
    }
    cube.matmul = this, cube.matmulOpen = true;
}

// Steps to the next block of C. One axis is walked in groups that share the other operand's blocks in L1.
bool Engine::Advance()
{
    const MatmulConfig& config = spec_.folded.cfg;
    const bool rowByRow = config.iterateOrder == IterateOrder::UNDEF ? tiling_.iterateOrder == 1
                                                                     : config.iterateOrder == IterateOrder::ORDER_N;
    const int grouped = rowByRow ? 0 : 1;
    const int64_t counts[] = {DivUp(single_[0], base_[0]), DivUp(single_[1], base_[1])};
    if (next_ == counts[0] * counts[1]) {
        return false;
    }
    const int64_t step = rowByRow ? tiling_.stepM : tiling_.stepN;
    const int64_t first = next_ / (step * counts[1 - grouped]) * step, width = Least(step, counts[grouped] - first);
    const int64_t within = next_++ - first * counts[1 - grouped];
    at_[grouped] = first + within % width;
    at_[1 - grouped] = within / width;
    return true;
}

void Engine::CopyBlock(const Call& call, Role role, int64_t index, int64_t indexK, int64_t address)
{
    Core& core = Enter(call);
    if (spec_.copyIn[role] != nullptr) {
        return CopyInByCallback(core, role, index, indexK, address);
    }
    const Operand& operand = operands_[role];
    const Matrix& matrix = spec_.matrices[role];
    const bool turned = operand.transposed == (role == kA);
    // The stored matrix has rows along axis `down` and columns along axis `across`.
    const int down = turned ? 2 : role, across = turned ? role : 2;
    const int64_t whole[] = {orgM_, orgN_, Terms(role, role == kA ? orgKa_ : orgKb_)};
    const int64_t single[] = {single_[0], single_[1], Terms(role, single_[2])}, base[] = {base_[0], base_[1], Terms(role, base_[2])};
    const int64_t* sizes = matrix.home == Home::UB ? single : whole;
    const int64_t row = (turned ? indexK : index) * base[down], column = (turned ? index : indexK) * base[across];
    const int64_t rows = Least(base[down], single[down] - row), columns = Least(base[across], single[across] - column);
    const int64_t c0 = C0Of(operand.tensor.type), height = RoundUp(base[down], turned ? c0 : kFractalRows);
    const Ref dst = Local(core, Memory::L1, address, operand.tensor.type);
    if (matrix.format == CubeFormat::NZ) {
        const int64_t plane = RoundUp(sizes[down], kFractalRows) * c0;
        core.RequireRange("the first column of an NZ block, modulo C0,", column % c0, 0, 0);
        return CopyElements(call, dst, Advanced(operand.tensor, column / c0 * plane + row * c0),
                            {DivUp(columns, c0), rows, c0, plane, c0, 1, height, 1, height * c0});
    }
    const int64_t stride = matrix.home == Home::UB ? RoundUp(sizes[across], c0) : sizes[across];
    if (stride > kLongestRow && rows > 1 && core.soc().arch != kArch950 && !spec_.folded.cfg.intrinsicsCheck) {
        core.Fault(Rule::Usage, "the rows of %c are %ld elements apart, and one copy skips 65,535 at most; set "
                                "intrinsicsCheck in the MatmulConfig, or `long_rows: true` in the registry", "AB"[role], stride);
    }
    CopyElements(call, dst, Advanced(operand.tensor, row * stride + column), {1, rows, columns, 0, stride, 1, height, 1, 0});
}

Engine::Block Engine::Fetch(const Call& call, Role role, int64_t indexK)
{
    Core& core = Enter(call);
    Operand& operand = operands_[role];
    const bool turned = operand.transposed == (role == kA);
    const int down = turned ? 2 : role, across = turned ? role : 2;
    const int64_t index = at_[role], c0 = C0Of(operand.tensor.type);
    const bool inL1 = spec_.matrices[role].home == Home::L1;
    Fractals given{};
    if (inL1) {
        const int64_t row = (turned ? indexK : index) * base_[down], column = (turned ? index : indexK) * base_[across];
        const int64_t height = RoundUp(single_[down], turned ? Most(c0, kFractalRows) : kFractalRows) / kFractalRows;
        core.RequireRange("the first column of a block in L1, modulo C0,", column % c0, 0, 0);
        given = {operand.tensor, row / kFractalRows + column / c0 * height, 1, height};
    }
    const int64_t slotBytes = SlotBytes(role), blockBytes = slotBytes - SideBytes(role);
    if (slotBytes == 0) {
        return {given, turned, 0};
    }
    // Blocks stay for another block of C only if all of K is there; otherwise they are loaded for each.
    const int64_t blocksK = DivUp(single_[2], base_[2]), depth = role == kA ? tiling_.depthA1 : tiling_.depthB1;
    const int64_t stepK = Least(Least(role == kA ? tiling_.stepKa : tiling_.stepKb, blocksK), depth);
    const int64_t step = stepK < blocksK ? 1 : Least(role == kA ? tiling_.stepM : tiling_.stepN, depth / stepK);
    if (operand.group != index / step || operand.groupK != indexK / stepK) {
        operand.group = index / step, operand.groupK = indexK / stepK;
        core.OrderFreely(PIPE_MTE1, PIPE_MTE2);
        core.OrderFreely(PIPE_MTE2, PIPE_MTE2);
        const Overlap overlap{core.timeline};
        overlap.Claim(PIPE_MTE2, role == kA ? Ring::L1A : Ring::L1B, depth / (step * stepK));
        overlap.JoinCopies(IsMdl(spec_.folded.cfg));
        for (int64_t slot = 0; slot < step * stepK; ++slot) {
            const int64_t i = operand.group * step + slot / stepK, j = operand.groupK * stepK + slot % stepK;
            const bool exists = i * base_[role] < single_[role] && j < blocksK;
            if (exists && !inL1) {
                CopyBlock(call, role, i, j, operand.l1 + slot * slotBytes);
            }
            if (exists && slotBytes != blockBytes) {
                CopySide(call, role, i, j, operand.l1 + slot * slotBytes + blockBytes);
            }
        }
        overlap.JoinCopies(false);
        overlap.Pass(PIPE_MTE2, PIPE_MTE1);
    }
    const int64_t address = operand.l1 + (index % step * stepK + indexK % stepK) * slotBytes;
    // A callback packs a tail by its own rows.
    const int64_t rows = spec_.copyIn[role] != nullptr ? Extent(down, turned ? indexK : index) : base_[down];
    const int64_t height = RoundUp(rows, turned ? Most(c0, kFractalRows) : kFractalRows) / kFractalRows;
    return {inL1 ? given : Fractals{Local(core, Memory::L1, address, operand.tensor.type), 0, 1, height}, turned, address + blockBytes};
}

// The biases or scales of the current block's columns, in L1.
Ref Engine::FetchRow(const Call& call, const Ref& row, int64_t address)
{
    const Ref own = Advanced(row, at_[1] * base_[1]);
    if (row.memory == Memory::L1) {
        return own;
    }
    Core& core = Enter(call);
    const Ref staged = Local(core, Memory::L1, address, row.type);
    core.OrderFreely(PIPE_MTE1, PIPE_MTE2);
    CopyToNz(call, staged, own, {1, 1, Extent(1, at_[1]), 0, 0, 1, 1, 1, 0});
    Overlap{core.timeline}.Pass(PIPE_MTE2, PIPE_MTE1);
    return staged;
}

bool Engine::Iterate(const Call& call, bool partialSum, const Ref* sums)
{
    if (spec_.policy == Policy::NBuffer33) {
        Fail(call, Rule::Usage, "NBuffer33MatmulPolicy gives C only through IterateAll");
    }
    return Compute(call, partialSum, sums);
}

bool Engine::Compute(const Call& call, bool partialSum, const Ref* ownSums)
{
    Require(call);
    if (spec_.matrices[kC].home == Home::L0C && ownSums == nullptr) {
        Fail(call, Rule::Usage, "the MatmulType of C says CO1; pass Iterate a tensor there");
    }
    Claim(call);
    Service service(call, spec_.client);
    if (nextK_ == 0 && !Advance()) {
        return computed_ = false;
    }
    Core& core = service.core();
    computed_ = true;
    const int64_t blocksK = DivUp(single_[2], base_[2]), firstK = nextK_;
    const int64_t endK = spec_.folded.cfg.isPartialOutput && IsMdl(spec_.folded.cfg) ? firstK + 1 : blocksK;
    nextK_ = endK % blocksK;
    if (!core.Runs(AscendC::AIC) || Skips()) {
        return true;
    }
    const DType sums = SumsOf(spec_.types[kA]);
    const Ref c = ownSums != nullptr ? *ownSums : Local(core, Memory::L0C, sums_, sums), table = Local(core, Memory::BIAS, 0, sums);
    const Ref l0[] = {Local(core, Memory::L0A, 0, spec_.types[kA]), Local(core, Memory::L0B, 0, spec_.types[kB])};
    const int64_t extents[] = {Extent(0, at_[0]), Extent(1, at_[1])};
    CubeState& cube = core.Extension<CubeState>();
    cube.hf32 = hf32_, cube.hf32TiesToZero = tiesToZero_;
    const Overlap overlap{core.timeline};
    for (int64_t indexK = firstK; indexK < endK; ++indexK) {
        overlap.Step(IsMdl(spec_.folded.cfg), spec_.folded.baseK != -1);
        const Block blocks[] = {Fetch(call, kA, indexK), Fetch(call, kB, indexK)};
        const bool first = indexK == firstK && !partialSum, biased = first && indexK == 0 && hasBias_;
        const Ref biases = biased ? FetchRow(call, bias_, rowsL1_) : Ref{};
        const int64_t k = Extent(2, indexK);
        Enter(call).OrderFreely(PIPE_MTE2, PIPE_MTE1);
        core.OrderFreely(PIPE_M, PIPE_MTE1);
        overlap.Claim(PIPE_MTE1, Ring::L0, Least(tiling_.dbL0A, tiling_.dbL0B));
        for (const Role role : {kA, kB}) {
            const int64_t rows = DivUp(extents[role], kFractalRows), units = DivUp(Terms(role, k), C0Of(spec_.types[role]));
            MoveFractals(core, OperandLayout(core, l0[role], rows, units), blocks[role].fractals, rows, units, blocks[role].turned);
            if (spec_.sides[role].kind != Product::Kind::Plain) {
                LoadSideOf(core, role, indexK, blocks[role].side, l0[role]);
            }
        }
        overlap.Free(PIPE_MTE1, Ring::L1A);
        overlap.Free(PIPE_MTE1, Ring::L1B);
        if (biased) {
            FillBiasTable(core, table, 0, biases, 0, extents[1]);
        }
        core.OrderFreely(PIPE_MTE1, PIPE_M);
        if (ownSums == nullptr) {
            core.OrderFreely(PIPE_FIX, PIPE_M);
        }
        overlap.Pass(PIPE_MTE1, PIPE_M);
        const bool claims = first && ownSums == nullptr;
        if (claims && spec_.folded.cfg.enUnitFlag && tiling_.dbL0C == 1) {
            overlap.Trail(PIPE_FIX, PIPE_M);
        } else if (claims) {
            overlap.Claim(PIPE_M, Ring::L0C, tiling_.dbL0C);
        }
        const auto start = !first ? Product::Start::Sums : biased ? Product::Start::Bias : Product::Start::Zero;
        // The kernel's own Fixpipe may wait for the flags.
        const uint8_t unitFlag = ownSums != nullptr && spec_.folded.cfg.enUnitFlag ? (indexK + 1 == endK ? 3 : 2) : 0;
        Multiply(call, c, l0[kA], l0[kB], &table, {extents[0], extents[1], k, start, unitFlag, false, false, {}, spec_.sides[kB].kind});
        overlap.Free(PIPE_M, Ring::L0);
    }
    cube.hf32 = false;
    return true;
}

bool Engine::IterateAhead(const Call& call, bool partialSum)
{
    ahead_ = true;
    return Iterate(call, partialSum);
}

void Engine::Store(const Call& call, const Ref& c, uint8_t atomic, bool sequential)
{
    Require(call);
    if (ahead_ && !computed_) {
        Iterate(call, false);
    }
    if (!computed_ || Enter(call).Extension<CubeState>().matmul != this) {
        Fail(call, Rule::Usage, computed_ ? "another Matmul has used L0C since this one's Iterate"
                                          : "there is no block to store; call it after an Iterate that returned true");
    }
    computed_ = !ahead_;
    sequential = sequential || (ahead_ && c.memory == Memory::UB);
    Service service(call, spec_.client);
    Core& core = service.core();
    if (!core.Runs(AscendC::AIC) || Skips()) {
        return;
    }
    core.RequireRange("enAtomic", atomic, 0, 3);
    const DType sums = SumsOf(spec_.types[kA]);
    if (!hasScale_ && (SizeOf(c.type) == 1 || (sums == DType::I32 && c.type != sums))) {
        core.Fault(Rule::Usage, "storing %s as %s needs SetQuantScalar or SetQuantVector", NameOf(sums), NameOf(c.type));
    }
    const int64_t m = Extent(0, at_[0]), n = Extent(1, at_[1]);
    const int64_t row = sequential ? 0 : at_[0] * base_[0], column = sequential ? 0 : at_[1] * base_[1];
    Drain drain{AscendC::CO2Layout::ROW_MAJOR, m, n, RoundUp(m, kFractalRows), sequential ? n : orgKc_,
                ModeFor(sums, c.type, hasScale_, hasScales_), scale_, spec_.folded.cfg.enableRelu};
    const CubeFormat format = spec_.matrices[kC].format;
    int64_t offset = 0;
    if (format == CubeFormat::NZ) {
        drain.splitChannels = spec_.folded.cfg.isEnableChannelSplit;
        const int64_t group = drain.splitChannels ? 8 : SizeOf(c.type) == 1 ? 32 : kFractalRows;
        drain.layout = AscendC::CO2Layout::NZ;
        drain.dstStride = (sequential ? drain.srcStride : orgM_) * group;
        offset = column / group * drain.dstStride + row * group;
    } else if (format == CubeFormat::COLUMN_MAJOR) {
        drain.layout = AscendC::CO2Layout::COLUMN_MAJOR;
        drain.dstStride = sequential ? m : orgM_;
        offset = column * drain.dstStride + row;
    } else {
        if (format == CubeFormat::ND_ALIGN) {
            drain.dstStride = RoundUp(drain.dstStride, C0Of(c.type));
            drain.n = RoundUp(n, Least(C0Of(c.type), kFractalRows));
        }
        offset = row * drain.dstStride + column;
    }
    Ref from = Local(core, Memory::L0C, sums_, sums);
    if (spec_.client && spec_.sharesBoth && c.memory == Memory::UB && core.soc().arch == kArch950) {
        KeepOwnHalf(core, drain, from, offset);
    }
    Ref scales{};
    if (hasScales_) {
        core.OrderFreely(PIPE_FIX, PIPE_MTE2);
        scales = FetchRow(call, scales_, operands_[kA].l1 - base_[1] * 8);
        drain.scales = &scales;
    }
    Enter(call).OrderFreely(PIPE_MTE2, PIPE_FIX);
    core.OrderFreely(PIPE_M, PIPE_FIX);
    const Overlap overlap{core.timeline};
    spec_.folded.cfg.enUnitFlag ? overlap.Trail(PIPE_M, PIPE_FIX) : overlap.Pass(PIPE_M, PIPE_FIX);
    const Registers before = core.registers;
    if (atomic != 0) {
        SetAtomic(call, Atomic(atomic), c.type);
    } else if (spec_.client) {
        core.registers.atomic = Atomic::None;  // the vector core's mode is not the cube core's
    }
    if (spec_.copyOut != nullptr && c.memory == Memory::GM) {
        CopyOutByCallback(core, Advanced(c, offset), from, drain);
    } else {
        StoreSums(core, Advanced(c, offset), from, drain);
    }
    overlap.Free(PIPE_FIX, Ring::L0C);
    core.registers = before;
}

void Engine::StoreTwice(const Call& call, const Ref& global, const Ref& local, uint8_t atomic, bool sequential)
{
    Store(call, global, atomic, sequential);
    computed_ = true;
    Store(call, local, 0, sequential);
    Await(call);
}

Ref Engine::StoreInWorkspace(const Call& call)
{
    Require(call);
    if (!ahead_) {
        Fail(call, Rule::Usage, "returns a block of the workspace only after Iterate<false>");
    }
    const Ref place = Advanced(Workspace(call), taken_++ * base_[0] * base_[1]);
    Store(call, place, 0, true);
    Await(call);
    return place;
}

void Engine::IterateAll(const Call& call, const Ref& c, uint8_t atomic, bool sequential)
{
    Require(call);
    Restart();
    if (spec_.client && spec_.sharesBoth && c.memory == Memory::GM) {
        Core& core = Enter(call);
        MeetInBlock(core, PIPE_MTE3);
        sharing_ = true;
        if (core.state->record->subBlock != 0) {
            return;
        }
    }
    for (int64_t done = 0; Compute(call, false, nullptr); done += Extent(0, at_[0]) * Extent(1, at_[1])) {
        Store(call, sequential ? Advanced(c, done) : c, atomic, sequential);
    }
}

void Engine::Await(const Call& call)
{
    if (spec_.client) {
        Enter(call).Order(PIPE_FIX, PIPE_S);
    }
    if (sharing_) {
        sharing_ = false;
        MeetInBlock(Enter(call), PIPE_FIX);
    }
}

}  // namespace opreg::host::matmul
