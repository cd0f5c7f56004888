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

// CopyToNz for elements of any size. It moves pairs of int4b_t as bytes.
void CopyElements(const Call& call, const Ref& dst, const Ref& src, ToNz p)
{
    if (src.type == DType::I4) {
        if (p.columns % 2 != 0 || p.srcRow % 2 != 0) {
            Fail(call, Rule::Alignment, "the rows of an int4b_t operand must have an even length");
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
};

int64_t Engine::BlockBytes(Role role) const
{
    const int64_t c0 = C0Of(spec_.types[role]);
    const bool turned = spec_.matrices[role].transposed == (role == kA);
    return BytesIn(spec_.types[role], RoundUp(base_[role], turned ? c0 : kFractalRows) * RoundUp(base_[2], c0));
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
    }
    // The buffers lie at the ends of L1 and L0C, clear of those that the TPipe hands out. All objects share them.
    sums_ = Enter(call).soc().l0c - base_[0] * base_[1] * 4 * tiling_.dbL0C;
    const int64_t rowBytes = base_[1] * ((hasBias_ ? spec_.matrices[kBias].bytes : 0) + (hasScales_ ? 8 : 0));
    const bool staged[] = {spec_.matrices[kA].home != Home::L1, spec_.matrices[kB].home != Home::L1};
    const int64_t l1 = Enter(call).soc().l1;
    operands_[kB].l1 = l1 - staged[kB] * tiling_.depthB1 * BlockBytes(kB);
    operands_[kA].l1 = operands_[kB].l1 - staged[kA] * tiling_.depthA1 * BlockBytes(kA);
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
    const Operand& operand = operands_[role];
    const Matrix& matrix = spec_.matrices[role];
    const bool turned = operand.transposed == (role == kA);
    // The stored matrix has rows along axis `down` and columns along axis `across`.
    const int down = turned ? 2 : role, across = turned ? role : 2;
    const int64_t whole[] = {orgM_, orgN_, role == kA ? orgKa_ : orgKb_};
    const int64_t* sizes = matrix.home == Home::UB ? single_ : whole;
    const int64_t row = (turned ? indexK : index) * base_[down], column = (turned ? index : indexK) * base_[across];
    const int64_t rows = Least(base_[down], single_[down] - row), columns = Least(base_[across], single_[across] - column);
    const int64_t c0 = C0Of(operand.tensor.type), height = RoundUp(base_[down], turned ? c0 : kFractalRows);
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
    if (spec_.matrices[role].home == Home::L1) {
        const int64_t row = (turned ? indexK : index) * base_[down], column = (turned ? index : indexK) * base_[across];
        const int64_t height = RoundUp(single_[down], turned ? Most(c0, kFractalRows) : kFractalRows) / kFractalRows;
        core.RequireRange("the first column of a block in L1, modulo C0,", column % c0, 0, 0);
        return {{operand.tensor, row / kFractalRows + column / c0 * height, 1, height}, turned};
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
            if (i * base_[role] < single_[role] && j < blocksK) {
                CopyBlock(call, role, i, j, operand.l1 + slot * BlockBytes(role));
            }
        }
        overlap.JoinCopies(false);
        overlap.Pass(PIPE_MTE2, PIPE_MTE1);
    }
    const int64_t address = operand.l1 + (index % step * stepK + indexK % stepK) * BlockBytes(role);
    const int64_t height = RoundUp(base_[down], turned ? c0 : kFractalRows) / kFractalRows;
    return {{Local(core, Memory::L1, address, operand.tensor.type), 0, 1, height}, turned};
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

bool Engine::Iterate(const Call& call, bool partialSum)
{
    Require(call);
    Claim(call);
    Service service(call, spec_.client);
    if (!Advance()) {
        return computed_ = false;
    }
    Core& core = service.core();
    computed_ = true;
    if (!core.Runs(AscendC::AIC)) {
        return true;
    }
    const DType sums = SumsOf(spec_.types[kA]);
    const Ref c = Local(core, Memory::L0C, sums_, sums), table = Local(core, Memory::BIAS, 0, sums);
    const Ref l0[] = {Local(core, Memory::L0A, 0, spec_.types[kA]), Local(core, Memory::L0B, 0, spec_.types[kB])};
    const int64_t extents[] = {Extent(0, at_[0]), Extent(1, at_[1])};
    CubeState& cube = core.Extension<CubeState>();
    cube.hf32 = hf32_, cube.hf32TiesToZero = tiesToZero_;
    const Overlap overlap{core.timeline};
    for (int64_t indexK = 0; indexK * base_[2] < single_[2]; ++indexK) {
        overlap.Step(IsMdl(spec_.folded.cfg), spec_.folded.baseK != -1);
        const Block blocks[] = {Fetch(call, kA, indexK), Fetch(call, kB, indexK)};
        const bool first = indexK == 0 && !partialSum;
        const Ref biases = first && hasBias_ ? FetchRow(call, bias_, rowsL1_) : Ref{};
        const int64_t k = Extent(2, indexK), units = DivUp(k, C0Of(spec_.types[kA]));
        Enter(call).OrderFreely(PIPE_MTE2, PIPE_MTE1);
        core.OrderFreely(PIPE_M, PIPE_MTE1);
        overlap.Claim(PIPE_MTE1, Ring::L0, Least(tiling_.dbL0A, tiling_.dbL0B));
        for (const Role role : {kA, kB}) {
            const int64_t rows = DivUp(extents[role], kFractalRows);
            MoveFractals(core, OperandLayout(core, l0[role], rows, units), blocks[role].fractals, rows, units, blocks[role].turned);
        }
        overlap.Free(PIPE_MTE1, Ring::L1A);
        overlap.Free(PIPE_MTE1, Ring::L1B);
        if (first && hasBias_) {
            FillBiasTable(core, table, 0, biases, 0, extents[1]);
        }
        core.OrderFreely(PIPE_MTE1, PIPE_M);
        core.OrderFreely(PIPE_FIX, PIPE_M);
        overlap.Pass(PIPE_MTE1, PIPE_M);
        if (first && spec_.folded.cfg.enUnitFlag && tiling_.dbL0C == 1) {
            overlap.Trail(PIPE_FIX, PIPE_M);
        } else if (first) {
            overlap.Claim(PIPE_M, Ring::L0C, tiling_.dbL0C);
        }
        const auto start = !first ? Product::Start::Sums : hasBias_ ? Product::Start::Bias : Product::Start::Zero;
        Multiply(call, c, l0[kA], l0[kB], &table, {extents[0], extents[1], k, start, 0, false, false});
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
    if (!core.Runs(AscendC::AIC)) {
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
    StoreSums(core, Advanced(c, offset), Local(core, Memory::L0C, sums_, sums), drain);
    overlap.Free(PIPE_FIX, Ring::L0C);
    core.registers = before;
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
    for (int64_t done = 0; Iterate(call, false); done += Extent(0, at_[0]) * Extent(1, at_[1])) {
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
