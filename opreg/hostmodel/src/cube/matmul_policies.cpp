// What a Matmul's policy and callbacks change, and what CANN's reference asks of each.
#include <string.h>

#include "fractals.h"
#include "matmul/engine.h"
#include "state.h"

namespace opreg::host::matmul {
namespace {

AscendC::LocalTensor<int8_t> TensorAt(AscendC::TPosition position, int64_t address, int64_t bytes)
{
    return AscendC::LocalTensor<int8_t>({uint32_t(bytes), uint32_t(address), nullptr, uint8_t(position)});
}

// Faults in the kernel's own function name its lines, and not the Matmul's call.
template <typename F>
void RunCallback(Core& core, F callback)
{
    CoreState& state = *core.state;
    const int32_t scopes = state.scopes;
    const Call call = state.call;
    state.scopes = 0;
    callback();
    state.scopes = scopes;
    state.call = call;
}

}  // namespace

void Engine::CheckPolicy(const Call& call) const
{
    Core& core = Enter(call);
    const MatmulConfig& config = spec_.folded.cfg;
    const TCubeTiling& t = tiling_;
    const Matrix(&matrices)[4] = spec_.matrices;
    const auto is = [&](Policy policy) { return spec_.policy == policy; };
    const bool triangle = is(Policy::UpperTriangle) || is(Policy::LowerTriangle), buffered = is(Policy::NBuffer33);
    const bool split = is(Policy::SplitM) || is(Policy::SplitN), is950 = core.soc().arch == kArch950;
    const bool scaled = spec_.sides[kA].kind == Product::Kind::Mx && spec_.sides[kB].kind == Product::Kind::Mx;
    const bool sparse = spec_.sides[kB].kind == Product::Kind::Sparse, mdl = config.doMultiDataLoad;
    const int64_t blocksK = DivUp(t.singleCoreK, t.baseK);
    const struct {
        bool applies, holds;
        const char* text;
    } rules[] = {
        {triangle, config.doNorm || mdl, "a triangular policy needs the Norm or MDL template"},
        {buffered, mdl && !spec_.client, "NBuffer33MatmulPolicy needs the MDL template, and ASCENDC_CUBE_ONLY"},
        {buffered, matrices[kA].home == Home::GM && matrices[kB].home == Home::GM,
         "NBuffer33MatmulPolicy needs A and B in global memory"},
        {buffered, t.stepM <= 3 && blocksK <= 3 && t.stepKa == blocksK && t.stepKb == blocksK,
         "NBuffer33MatmulPolicy needs stepM and stepKa = stepKb = ceil(singleCoreK / baseK) to be 3 at most; give the "
         "host's tiling ScheduleType::N_BUFFER_33"},
        {split, is950 && spec_.client && spec_.sharesBoth && matrices[kC].home == Home::UB,
         "a policy that splits C needs a 950's vector cores, C in UB, and IBSHARE for both A and B"},
        {is(Policy::SplitN), t.singleCoreM <= t.baseM && t.singleCoreN <= t.baseN && t.singleCoreK <= t.baseK,
         "SplitNMatmulPolicy needs a core's whole share to be one base block"},
        {is(Policy::Scaled) || spec_.sides[kA].kind == Product::Kind::Mx || spec_.sides[kB].kind == Product::Kind::Mx ||
             IsFp4(spec_.types[kA]),
         scaled && is(Policy::Scaled),
         "an MX product needs MatmulTypeWithScale for both A and B, and MatmulWithScalePolicy"},
        {scaled, config.doNorm || mdl, "an MX product needs the Norm or MDL template"},
        {scaled || sparse, t.baseK % 64 == 0,
         "baseK must be a multiple of 64; call SetMadType(MXMODE) or SetSparse(true) for the host's tiling"},
        {sparse, mdl && !spec_.client, "a sparse product needs the MDL template, and ASCENDC_CUBE_ONLY"},
        {sparse, matrices[kB].transposed && matrices[kB].home == Home::GM && spec_.types[kB] == DType::I8,
         "a sparse B must be int8_t in global memory, and transposed"},
        {matrices[kC].home == Home::L0C, matrices[kC].format == CubeFormat::NZ && !spec_.client,
         "a C in CO1 must be NZ, and needs ASCENDC_CUBE_ONLY"},
    };
    for (const auto& rule : rules) {
        if (rule.applies && !rule.holds) {
            core.Fault(Rule::Usage, "%s", rule.text);
        }
    }
}

bool Engine::Skips() const
{
    return (spec_.policy == Policy::UpperTriangle && at_[0] > at_[1]) ||
           (spec_.policy == Policy::LowerTriangle && at_[0] < at_[1]);
}

// On a 950, vector cores that share both operands each get half of a block in UB.
void Engine::KeepOwnHalf(Core& core, Drain& drain, Ref& sums, int64_t& offset) const
{
    if (drain.layout != AscendC::CO2Layout::ROW_MAJOR) {
        core.Fault(Rule::Unsupported, "the host model splits C between two vector cores only as ND or ND_ALIGN");
    }
    const int64_t second = core.state->record->subBlock;
    if (spec_.policy == Policy::SplitN) {
        core.RequireRange("the columns of a block that SplitN halves, modulo 32,", drain.n % 32, 0, 0);
        drain.n /= 2;
        drain.dstStride /= 2;
        sums = Advanced(sums, second * drain.n * drain.srcStride);
        return;
    }
    const int64_t upper = CeilDiv(drain.m, 2), column = offset % drain.dstStride;
    drain.m = second != 0 ? drain.m - upper : upper;
    sums = Advanced(sums, second * upper * kFractalRows);
    offset = (offset - column) / 2 + column;
}

void Engine::SetUserValue(const Call& call, bool isData, uint64_t value)
{
    RefuseDualMaster(call);
    userValues_[isData] = value;
}

void Engine::CopyInByCallback(Core& core, Role role, int64_t index, int64_t indexK, int64_t address) const
{
    const auto dst = TensorAt(role == kA ? AscendC::TPosition::A1 : AscendC::TPosition::B1, address, BlockBytes(role));
    const void* source = reinterpret_cast<const void*>(operands_[role].tensor.address);
    const int own = int(Extent(role, index)), k = int(Extent(2, indexK));
    RunCallback(core, [&] {
        if (role == kA) {
            spec_.copyIn[kA](dst, source, int(index), int(indexK), own, k, userValues_[0], userValues_[1]);
        } else {
            spec_.copyIn[kB](dst, source, int(indexK), int(index), k, own, userValues_[0], userValues_[1]);
        }
    });
}

void Engine::CopyOutByCallback(Core& core, const Ref& c, const Ref& sums, const Drain& drain) const
{
    const bool nz = drain.layout == AscendC::CO2Layout::NZ;
    const int64_t across = CeilDiv(drain.n, kFractalRows), fractals = across * drain.srcStride / kFractalRows;
    AscendC::DataCopyOutParams params;
    params.quantMode = uint8_t(drain.quant);
    params.cBurstNum = uint16_t(across);
    params.burstLen = uint16_t(drain.m * kFractalRows * 4 / kBlockBytes);
    params.dstStride = uint32_t(nz ? BytesIn(c.type, drain.dstStride) / kBlockBytes : drain.dstStride);
    params.oriNSize = uint16_t(nz ? 0 : Extent(1, at_[1]));
    params.enUnitFlag = spec_.folded.cfg.enUnitFlag;
    params.quantScalar = drain.scale;
    params.curM = int(at_[0]);
    params.curN = int(at_[1]);
    params.cbufWorkspaceAddr = drain.scales != nullptr ? ExposeLocal(*drain.scales) : 0;
    bool* flags = core.Extension<CubeState>().unitFlags + sums.address / kSumsFractalBytes;
    memset(flags, params.enUnitFlag, fractals);
    const auto block = TensorAt(AscendC::TPosition::CO1, int64_t(sums.address), base_[0] * base_[1] * 4);
    RunCallback(core, [&] {
        spec_.copyOut(reinterpret_cast<const void*>(c.address), block, &params, userValues_[0], userValues_[1]);
    });
    memset(flags, false, fractals);
}

}  // namespace opreg::host::matmul
