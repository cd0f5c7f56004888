// The calls that set a Matmul up, and the slips in them that the device answers with wrong numbers.
#include "fractals.h"
#include "device_rules.h"
#include "launched.h"
#include "matmul/engine.h"

namespace opreg::host::matmul {
namespace {

constexpr const char* kAxes[] = {"M", "N", "K"};

#define OPREG_FOLDABLE(X)                                                                                            \
    X(M) X(N) X(Ka) X(Kb) X(singleCoreM) X(singleCoreN) X(singleCoreK) X(baseM) X(baseN) X(baseK) X(depthA1)         \
    X(depthB1) X(stepM) X(stepN) X(stepKa) X(stepKb) X(isBias) X(iterateOrder) X(dbL0A) X(dbL0B) X(dbL0C)
// A tiling that is not batched has none of these.
#define OPREG_LAYOUT(X)                                                                                              \
    X(ALayoutInfoB) X(ALayoutInfoS) X(ALayoutInfoN) X(ALayoutInfoG) X(ALayoutInfoD) X(BLayoutInfoB) X(BLayoutInfoS)  \
    X(BLayoutInfoN) X(BLayoutInfoG) X(BLayoutInfoD) X(CLayoutInfoB) X(CLayoutInfoS1) X(CLayoutInfoN) X(CLayoutInfoG) \
    X(CLayoutInfoS2) X(BatchNum)

void RequireRoom(const Call& call, const char* sum, int64_t bytes, const char* memory, int64_t room)
{
    if (bytes > room) {
        Fail(call, Rule::Capacity, "the tiling needs %s = %ld bytes; %s holds %ld on %s", sum, bytes, memory, room,
             Enter(call).soc().name);
    }
}

}  // namespace

void Engine::Init(const Call& call, const TCubeTiling* tiling)
{
    if (spec_.types[kA] == DType::I4 && spec_.matrices[kA].transposed) {
        Fail(call, Rule::Unsupported, "an A of int4b_t cannot be transposed");
    }
    tiling_ = tiling != nullptr ? *tiling : TCubeTiling();
#define OPREG_FOLD(name)                                                                                              \
    if (spec_.folded.name != -1) {                                                                                    \
        tiling_.name = spec_.folded.name;                                                                             \
    } else if (tiling == nullptr) {                                                                                   \
        Fail(call, Rule::Usage, "the tiling is null, but %s was not folded; pass a run-time tiling, or give the "     \
             "Matmul a constexpr GetMatmulApiTiling with all six sizes of MatmulShapeParams", #name);                 \
    }
    OPREG_FOLDABLE(OPREG_FOLD)
#undef OPREG_FOLD
#define OPREG_FOLD(name) tiling_.name = spec_.folded.name != -1 ? spec_.folded.name : tiling_.name;
    OPREG_LAYOUT(OPREG_FOLD)
#undef OPREG_FOLD
    // The device asks only whether a count is 1 for A and B, and whether it is 2 for C.
    for (int32_t* buffers : {&tiling_.dbL0A, &tiling_.dbL0B}) {
        *buffers = *buffers == 0 ? 2 : *buffers;
    }
    tiling_.dbL0C = tiling_.dbL0C == 0 ? 1 : tiling_.dbL0C;
    if (spec_.client && !ready_) {
        ++Enter(call).state->conduct.matmuls;
    }
    const TCubeTiling& t = tiling_;
    orgM_ = t.M, orgN_ = t.N, orgKa_ = t.Ka, orgKb_ = t.Kb, orgKc_ = t.N;
    single_[0] = t.singleCoreM, single_[1] = t.singleCoreN, single_[2] = t.singleCoreK;
    base_[0] = t.baseM, base_[1] = t.baseN, base_[2] = t.baseK;
    CheckTiling(call);
    CheckPolicy(call);
    ready_ = true;
    Restart();
}

void Engine::CheckTiling(const Call& call) const
{
    Core& core = Enter(call);
    const TCubeTiling& t = tiling_;
#define OPREG_POSITIVE(name) core.RequireRange("the tiling's " #name, t.name, 1, INT32_MAX);
    OPREG_POSITIVE(singleCoreM) OPREG_POSITIVE(singleCoreN) OPREG_POSITIVE(singleCoreK) OPREG_POSITIVE(depthA1)
    OPREG_POSITIVE(depthB1) OPREG_POSITIVE(stepM) OPREG_POSITIVE(stepN) OPREG_POSITIVE(stepKa) OPREG_POSITIVE(stepKb)
#undef OPREG_POSITIVE
    for (const int32_t buffers : {t.dbL0A, t.dbL0B, t.dbL0C}) {
        core.RequireRange("each of dbL0A, dbL0B and dbL0C", buffers, 1, 2);
    }
    const bool alongK = spec_.matrices[kB].transposed && !spec_.matrices[kA].transposed;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t unit = axis == 2 && alongK ? Least(kFractalRows, C0Of(spec_.types[kA])) : kFractalRows;
        if (base_[axis] <= 0 || base_[axis] % unit != 0) {
            core.Fault(Rule::Alignment, "base%s is %ld, which is not a multiple of %ld", kAxes[axis], base_[axis], unit);
        }
    }
    // The device pairs the two L0 buffers only if both ask for it.
    const int64_t pairs = Least(t.dbL0A, t.dbL0B);
    const Soc& soc = core.soc();
    RequireRoom(call, "baseM x baseK x its size x dbL0A", BlockBytes(kA) * pairs, "L0A", soc.l0a);
    RequireRoom(call, "baseK x baseN x its size x dbL0B", BlockBytes(kB) * pairs, "L0B", soc.l0b);
    RequireRoom(call, "baseM x baseN x 4 x dbL0C", base_[0] * base_[1] * 4 * t.dbL0C, "L0C", soc.l0c);
    RequireRoom(call, "depthA1 blocks of A + depthB1 blocks of B", t.depthA1 * SlotBytes(kA) + t.depthB1 * SlotBytes(kB),
                "L1", soc.l1);
    const int64_t groups[] = {int64_t{t.stepM} * t.stepKa, int64_t{t.stepN} * t.stepKb};
    const int64_t depths[] = {t.depthA1, t.depthB1};
    for (const Role role : {kA, kB}) {
        const bool mdl = spec_.folded.cfg.doMultiDataLoad || spec_.folded.cfg.doSpecialMDL;
        if (mdl && depths[role] != groups[role] && depths[role] != 2 * groups[role]) {
            core.Fault(Rule::Usage, "%s is %ld; in MDL it must be once or twice %s = %ld", role == kA ? "depthA1" : "depthB1",
                       depths[role], role == kA ? "stepM x stepKa" : "stepN x stepKb", groups[role]);
        }
    }
}

void Engine::Require(const Call& call, bool enabled, const char* option) const
{
    if (!ready_) {
        Fail(call, Rule::Usage, "this Matmul was never initialised, so the device would leave its output as it is; call "
                                "REGIST_MATMUL_OBJ or Init first");
    }
    if (!enabled) {
        Fail(call, Rule::Usage, "the device would ignore this call, since the Matmul has %s off", option);
    }
}

void Engine::RefuseDualMaster(const Call& call) const
{
    if (spec_.folded.cfg.enableMixDualMaster) {
        Fail(call, Rule::Unsupported, "cannot be called under enableMixDualMaster");
    }
}

void Engine::RequireHome(const Call& call, const Ref& tensor, Home home, const char* what)
{
    const Memory declared = home == Home::GM ? Memory::GM : home == Home::UB ? Memory::UB : Memory::L1;
    if (tensor.memory != declared) {
        Fail(call, Rule::Usage, "the tensor lies in %s, but the MatmulType of %s says %s", NameOf(tensor.memory), what, NameOf(declared));
    }
}

Ref Engine::Workspace(const Call& call) const
{
    if (workspace_.address == 0) {
        Fail(call, Rule::Usage, "keeps its results in the Matmul's workspace; call SetWorkspace first");
    }
    Ref workspace = workspace_;
    workspace.type = spec_.types[kC];
    return workspace;
}

void Engine::SetOrgShape(const Call& call, int64_t m, int64_t n, int64_t ka, int64_t kb, int64_t kc)
{
    if (!ready_) {
        // A run-time tiling brings the real shape with it. A folded one brings only its bounds.
        lostOrgShape_ = {spec_.folded.M != -1 ? call.name : nullptr, call.site};
        return;
    }
    Require(call, spec_.folded.cfg.enableSetOrgShape, "enableSetOrgShape");
    for (const int64_t size : {m, n, ka, kb}) {
        Enter(call).RequireRange("each size", size, 1, INT32_MAX);
    }
    lostOrgShape_.name = nullptr;
    orgM_ = m, orgN_ = n, orgKa_ = ka, orgKb_ = kb, orgKc_ = kc != 0 ? kc : n;
}

void Engine::SetShape(const Call& call, int64_t m, int64_t n, int64_t k, bool tail)
{
    const MatmulConfig& config = spec_.folded.cfg;
    Require(call, config.enableSetTail, "enableSetTail");
    const int64_t sizes[] = {m, n, k};
    const int64_t bounds[] = {spec_.folded.singleCoreM, spec_.folded.singleCoreN, spec_.folded.singleCoreK};
    const int64_t steps[] = {tiling_.stepM, tiling_.stepN, Most(tiling_.stepKa, tiling_.stepKb)};
    for (int axis = 0; axis < 3; ++axis) {
        if (sizes[axis] == -1) {
            continue;
        }
        Enter(call).RequireRange(kAxes[axis], sizes[axis], 1, INT32_MAX);
        const bool looped = tail && !config.doIBShareNorm && bounds[axis] > steps[axis] * base_[axis];
        if (bounds[axis] != -1 && sizes[axis] > bounds[axis] && !looped) {
            Fail(call, Rule::Bounds, "%s is %ld, above the static bound singleCore%s = %ld, and the device would get part "
                                     "of C wrong; raise the bound, or split the work", kAxes[axis], sizes[axis], kAxes[axis], bounds[axis]);
        }
        single_[axis] = sizes[axis];
    }
    operands_[kA].group = operands_[kB].group = -1;
    Restart();
}

void Engine::SetOperand(const Call& call, Role role, const Ref& tensor, bool transposed)
{
    Require(call);
    const Matrix& matrix = spec_.matrices[role];
    // Under a run-time tiling, a 16-bit operand that is declared transposed may be passed either way.
    // CANN's reference forbids the reverse, but its blocks take the same room and its own sample does so: that may be waived.
    const bool sameRoom = matrix.bytes == 2 && spec_.folded.baseK == -1;
    if (transposed != matrix.transposed && !(sameRoom && matrix.transposed)) {
        const auto report = sameRoom ? Breach : Fail;
        report(call, Rule::Usage, "the transpose flag is %s, but the MatmulType of %c has isTrans = %s; make them agree",
               transposed ? "true" : "false", "AB"[role], matrix.transposed ? "true" : "false");
    }
    RequireHome(call, tensor, matrix.home, role == kA ? "A" : "B");
    Operand& operand = operands_[role];
    operand.tensor = tensor;
    operand.given = true;
    operand.transposed = transposed != (matrix.format == CubeFormat::COLUMN_MAJOR);
    operand.group = -1;
    Restart();
}

void Engine::SetBias(const Call& call, const Ref* bias)
{
    Require(call, bias == nullptr || (tiling_.isBias != 0 && spec_.folded.cfg.enableSetBias), "isBias or enableSetBias");
    hasBias_ = bias != nullptr;
    if (hasBias_) {
        bias_ = *bias;
        Restart();
    }
}

void Engine::SetScale(const Call& call, uint64_t scale, const Ref* scales)
{
    Require(call, spec_.folded.cfg.enableQuantVector, "enableQuantVector");
    hasScale_ = true;
    hasScales_ = scales != nullptr;
    scale_ = scale;
    scales_ = hasScales_ ? *scales : Ref{};
}

void Engine::End(const Call& call)
{
    Require(call);
    operands_[kA].group = operands_[kB].group = -1;
    Restart();
    Release(call);
}

void Engine::Release(const Call& call) const
{
    CubeState& cube = Enter(call).Extension<CubeState>();
    cube.matmulOpen = cube.matmulOpen && cube.matmul != this;
}

void Serve(const Call& call)
{
    Core& core = Enter(call);
    if (core.state->launch->request.shape.vectors == 0) {
        core.Fault(Rule::Deadlock, "waits for vector cores to call the Matmul, and this kernel has none; define "
                                   "ASCENDC_CUBE_ONLY before including lib/matmul_intf.h, or declare it __mix__(1, 2)");
    }
    if (core.soc().arch != kArch950 && !core.state->conduct.clearedMessages) {
        Report(core, rules::kMatmulMessages,
               "hangs with CANN 8.5, as nothing has cleared the system workspace; mark a parameter __kfc_workspace__, "
               "and write REGIST_MATMUL_OBJ in the __global__ function itself");
    }
}

}  // namespace opreg::host::matmul
