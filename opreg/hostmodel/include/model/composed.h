// Interfaces of the basic API that the device, too, builds from others.
#pragma once

#include "select.h"
#include "sync.h"
#include "system.h"

namespace AscendC {

constexpr int32_t K_MAX_DIM = 8;

// In the first dimension a slice is bursts of `burstLen` blocks; in the others, single indices. `stride` is the gap.
struct SliceInfo {
    SliceInfo() {}
    SliceInfo(uint32_t start, uint32_t end, uint32_t strideIn, uint32_t burstLenIn, uint32_t shapeValueIn = 0)
        : startIndex(start), endIndex(end), stride(strideIn), burstLen(burstLenIn), shapeValue(shapeValueIn) {}

    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;
};

}  // namespace AscendC

namespace opreg::host {

// Where a slice's burst starts, in elements, or -1 past the last one.
template <typename Tensor>
int64_t BurstOffset(const Tensor& tensor, const AscendC::SliceInfo slices[], uint32_t dims, int64_t burst)
{
    int64_t offset = 0, pitch = 1;
    for (uint32_t dim = 0; dim < dims; ++dim) {
        const AscendC::SliceInfo& slice = slices[dim];
        const int64_t step = slice.stride + (dim == 0 ? slice.burstLen * 32 / sizeof(typename Tensor::PrimType) : 1);
        const int64_t count = step == 0 ? 0 : (int64_t{slice.endIndex} - slice.startIndex + 1 + slice.stride) / step;
        if (count <= 0) {
            return -1;
        }
        offset += (slice.startIndex + burst % count * step) * pitch;
        burst /= count;
        pitch *= slice.shapeValue != 0 ? slice.shapeValue : tensor.GetShapeInfo().shape[dim];
    }
    return burst == 0 ? offset : -1;
}

// No IBSet has this id.
constexpr int32_t kTurnEvent = -1;

}  // namespace opreg::host

namespace AscendC {

template <template <typename> class Dst, template <typename> class Src, typename T>
inline void DataCopy(const Dst<T>& dst, const Src<T>& src, const SliceInfo dstSliceInfo[], const SliceInfo srcSliceInfo[],
                     uint32_t dimValue = 1, OPREG_SITE)
{
    const opreg::host::Scope scope("DataCopy", site);
    for (int64_t burst = 0;; ++burst) {
        const int64_t to = opreg::host::BurstOffset(dst, dstSliceInfo, dimValue, burst);
        const int64_t from = opreg::host::BurstOffset(src, srcSliceInfo, dimValue, burst);
        if ((to < 0) != (from < 0) || dstSliceInfo[0].burstLen != srcSliceInfo[0].burstLen) {
            opreg::host::Fail({"DataCopy", site}, opreg::host::Rule::Usage, "the two slices differ in their bursts");
        }
        if (to < 0) {
            return;
        }
        DataCopy(dst[to], src[from], DataCopyParams(1, srcSliceInfo[0].burstLen, 0, 0));
    }
}

template <typename T>
inline void Fill(GlobalTensor<T>& gmWorkspaceAddr, uint64_t size, T value, OPREG_SITE)
{
    opreg::host::FillGlobal({"Fill", site}, RefOf(gmWorkspaceAddr), size, opreg::host::BitsOf(value));
}

// Cores take turns in the order of their indices, so that atomic sums come out the same in every run.
inline void InitDetermineComputeWorkspace(GlobalTensor<int32_t>&, LocalTensor<int32_t>&, OPREG_SITE)
{
    opreg::host::Barrier({"InitDetermineComputeWorkspace", site}, PIPE_ALL);
}

inline void WaitPreBlock(GlobalTensor<int32_t>&, LocalTensor<int32_t>&, OPREG_SITE)
{
    opreg::host::Barrier({"WaitPreBlock", site}, PIPE_ALL);
    if (GetBlockIdx(site) > 0) {
        opreg::host::WaitBlockEvent({"WaitPreBlock", site}, GetBlockIdx(site) - 1, opreg::host::kTurnEvent);
    }
}

inline void NotifyNextBlock(GlobalTensor<int32_t>&, LocalTensor<int32_t>&, OPREG_SITE)
{
    opreg::host::SetBlockEvent({"NotifyNextBlock", site}, GetBlockIdx(site), opreg::host::kTurnEvent);
}

// These let one launch overlap the next, or mark a profile. Here launches never overlap, and nothing is timed.
template <pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX, bool force = false>
inline void SetNextTaskStart() {}
template <bool force = false>
inline void WaitPreTaskEnd() {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}

inline void SetSysWorkSpace(GM_ADDR workspace, OPREG_SITE) { SetSysWorkspace(workspace, site); }

}  // namespace AscendC
