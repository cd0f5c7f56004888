// Copies from UB into L1 that change the layout. CANN makes them of other instructions.
#include "fractals.h"
#include "state.h"

namespace opreg::host {

void CopyUbToNz(const Call& call, const Ref& dst, const Ref& src, const ToNz& p, const Bursts* staging)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireLocal(src, Memory::UB, "src");
    core.RequireRange("ndNum", p.matrices, 1, 1);
    core.RequireRange("nValue", p.rows, 1, 16384);
    core.RequireRange("dValue", p.columns, 1, 65535);
    const bool direct = core.soc().arch == kArch950 && staging == nullptr;
    if (!direct && core.state->conduct.matmuls == 0) {
        core.Fault(Rule::Usage, "goes through a Matmul's workspace on %s; call REGIST_MATMUL_OBJ first",
                   core.soc().name);
    }
    const int64_t size = SizeOf(src.type), bytes = p.columns * size;
    if (direct && (bytes % kBlockBytes != 0 || p.srcRow * size % kBlockBytes != 0)) {
        core.Fault(Rule::Alignment, "dValue is %ld bytes and srcDValue %ld; from UB, each must be a multiple of 32",
                   bytes, p.srcRow * size);
    }
    ToNz layout = p;
    if (staging != nullptr && staging->count > 1) {
        const int64_t pitch = RoundUp(staging->bytes, kBlockBytes) + staging->srcGap;
        if (p.srcRow * size == staging->bytes + staging->dstGap && bytes <= staging->bytes) {
            layout.srcRow = pitch / size;
        } else if (pitch != staging->bytes || staging->dstGap != 0) {
            core.Fault(Rule::Unsupported, "the host model needs each block to be one row of the matrix, or no gaps");
        }
    }
    StoreAsNz(core, PIPE_MTE3, dst, src, layout);
    for (int64_t unit = 0; unit < CeilDiv(bytes, kBlockBytes); ++unit) {
        ShareL1(core, dst, {unit * p.dstColumn * kBlockBytes, kBlockBytes, p.rows, p.dstRow * kBlockBytes});
    }
}

}  // namespace opreg::host
