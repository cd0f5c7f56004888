// On the 950 a vector core copies straight into the L1 of its block's cube core. Here the bytes arrive with the first
// flag or barrier that follows the copy, so a cube core that does not wait finds them unwritten.
#include <string.h>

#include "launched.h"

namespace opreg::host {

void ShareL1(Core& core, const Ref& dst, const Span& rows)
{
    CoreState& state = *core.state;
    Launched& launch = *state.launch;
    if (core.soc().arch != kArch950 || launch.request.shape.cubes == 0 || state.conduct.matmuls != 0) {
        return;
    }
    CoreRecord& cube = launch.cores[state.record->index - state.record->subBlock - 1];
    for (int64_t row = 0; row < rows.count; ++row) {
        const int64_t begin = rows.offset + row * rows.stride;
        const int64_t piece = core.TaintOf(dst, {begin, rows.bytes}) != 0 ? kBlockBytes : rows.bytes;
        for (int64_t at = begin; at < begin + rows.bytes; at += piece) {
            const bool unwritten = core.TaintOf(dst, {at, piece}) != 0;
            const uint8_t* data = core.Data(dst) + at;
            Lock lock(launch.lock);
            cube.sharedRows.push_back({state.record->index,
                                       state.now[PIPE_MTE3],
                                       uint32_t(dst.address + at),
                                       unwritten,
                                       {data, data + piece}});
        }
    }
}

void ReceiveL1(Core& core)
{
    CoreRecord& self = *core.state->record;
    if (self.type != AscendC::AIC) {
        return;
    }
    std::vector<SharedRow> arrived, coming;
    {
        Lock lock(core.state->launch->lock);
        for (SharedRow& row : self.sharedRows) {
            const bool follows = self.remotes.back()[row.core].pipe[PIPE_MTE3] >= row.stamp;
            (follows ? arrived : coming).push_back(std::move(row));
        }
        self.sharedRows = std::move(coming);
    }
    const Ref l1{0, core.soc().l1, Memory::L1, DType::U8};
    for (const SharedRow& row : arrived) {
        memcpy(core.Data(l1) + row.address, row.bytes.data(), row.bytes.size());
        core.SetTaint(l1, {row.address, int64_t(row.bytes.size())}, row.unwritten ? core.FreshTaint() : 0);
    }
}

}  // namespace opreg::host
