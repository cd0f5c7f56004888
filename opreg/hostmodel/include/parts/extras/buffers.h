// The SPM buffer, and buffer pools that a kernel writes itself.
#pragma once

#include "model/copy.h"
#include "model/queue.h"

namespace opreg::host {

// Where TPipe::InitSpmBuffer put this core's SPM buffer.
struct SpmBuffer {
    void* address;
    int64_t bytes;
};

OPREG_API SpmBuffer& SpmOfCore(const Call& call);
// Gives the queue that many buffers, and each then gets its place.
OPREG_API void StartQueue(const Call& call, Queue& queue, uint32_t buffers);
OPREG_API void PlaceQueueBuffer(const Call& call, const Queue& queue, uint32_t index, const TBuffAddr& place);
OPREG_API TBuffAddr PlaceInPool(const Call& call, const Pool& pool, uint32_t address, uint32_t bytes);

// The offset counts elements, as on a device, though CANN's reference says bytes.
template <typename T>
AscendC::GlobalTensor<T> SpmAt(const Call& call, int64_t offset, const AscendC::DataCopyParams& params, int64_t gap)
{
    const SpmBuffer& spm = SpmOfCore(call);
    if (spm.address == nullptr) {
        Fail(call, Rule::Usage, "InitSpmBuffer was never called");
    }
    const int64_t begin = offset * int64_t{sizeof(T)},
                  end = begin + (params.blockCount * (params.blockLen + gap) - gap) * 32;
    if (begin < 0 || end > spm.bytes) {
        Breach(call, Rule::Bounds, "reaches bytes %ld to %ld of an SPM buffer of %ld", begin, end, spm.bytes);
    }
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)spm.address);
    return tensor[offset];
}

// A count of 0 stands for the tensor's ShapeInfo.
template <typename T>
AscendC::DataCopyParams SpmBlocks(const AscendC::LocalTensor<T>& tensor, int32_t count)
{
    return {1, static_cast<uint16_t>((count != 0 ? count : GetShapeSize(tensor.GetShapeInfo())) * sizeof(T) / 32), 0,
            0};
}

template <HardEvent... events>
void OrderBy(AscendC::TPipe& pipe)
{
    const auto order = [&](HardEvent event) {
        const int32_t id = pipe.FetchEventID(event);
        SetEvent({"SetFlag", Site()}, event, id);
        WaitEvent({"WaitFlag", Site()}, event, id);
    };
    (order(events), ...);
}

}  // namespace opreg::host

namespace AscendC {

template <typename T>
void TPipe::InitSpmBuffer(const GlobalTensor<T>& workspace, int32_t bufferSize, opreg::host::Site site)
{
    opreg::host::SpmOfCore({"InitSpmBuffer", site}) = {(void*)workspace.GetPhyAddr(), bufferSize};
}

template <typename T>
void TPipe::WriteSpmBuffer(const LocalTensor<T>& from, const DataCopyParams& params, int32_t offset,
                           opreg::host::Site site)
{
    const GlobalTensor<T> spm = opreg::host::SpmAt<T>({"WriteSpmBuffer", site}, offset, params, params.dstStride);
    const opreg::host::Scope scope("WriteSpmBuffer", site);
    opreg::host::OrderBy<HardEvent::V_MTE3, HardEvent::MTE2_MTE3>(*this);
    DataCopy(spm, from, params);
    opreg::host::OrderBy<HardEvent::MTE3_MTE2, HardEvent::MTE3_V>(*this);
}

template <typename T>
void TPipe::ReadSpmBuffer(const LocalTensor<T>& to, const DataCopyParams& params, int32_t offset,
                          opreg::host::Site site)
{
    const GlobalTensor<T> spm = opreg::host::SpmAt<T>({"ReadSpmBuffer", site}, offset, params, params.srcStride);
    const opreg::host::Scope scope("ReadSpmBuffer", site);
    opreg::host::OrderBy<HardEvent::V_MTE2>(*this);
    DataCopy(to, spm, params);
    opreg::host::OrderBy<HardEvent::MTE2_V, HardEvent::MTE2_MTE3>(*this);
}

template <typename T>
void TPipe::WriteSpmBuffer(const LocalTensor<T>& from, int32_t count, int32_t offset, opreg::host::Site site)
{
    WriteSpmBuffer(from, opreg::host::SpmBlocks(from, count), offset, site);
}

template <typename T>
void TPipe::ReadSpmBuffer(const LocalTensor<T>& to, int32_t count, int32_t offset, opreg::host::Site site)
{
    ReadSpmBuffer(to, opreg::host::SpmBlocks(to, count), offset, site);
}

template <TPosition src, TPosition dst, int32_t depth, auto mask>
void TQueBind<src, dst, depth, mask>::InitStartBufHandle(TBufHandle, uint8_t num, uint32_t, opreg::host::Site site)
{
    opreg::host::StartQueue({"InitStartBufHandle", site}, queue_, num);
}

template <TPosition src, TPosition dst, int32_t depth, auto mask>
template <typename T>
void TQueBind<src, dst, depth, mask>::InitBufHandle(T* bufPool, uint32_t index, TBufHandle, uint32_t address,
                                                    uint32_t len, opreg::host::Site site)
{
    const opreg::host::Call call{"InitBufHandle", site};
    opreg::host::PlaceQueueBuffer(call, queue_, index, opreg::host::PlaceInPool(call, bufPool->pool_, address, len));
}

template <TPosition pos>
void TBuf<pos>::InitStartBufHandle(TBufHandle, uint8_t num, uint32_t, opreg::host::Site site)
{
    if (num != 1) {
        opreg::host::Breach({"InitStartBufHandle", site}, opreg::host::Rule::Usage, "a TBuf has one buffer, and not %d",
                            num);
    }
}

template <TPosition pos>
template <typename T>
void TBuf<pos>::InitBufHandle(T* bufPool, uint32_t, TBufHandle, uint32_t address, uint32_t len, opreg::host::Site site)
{
    buffer_ = opreg::host::PlaceInPool({"InitBufHandle", site}, bufPool->pool_, address, len);
}

}  // namespace AscendC

// The model keeps a queue's buffers itself, so the handles that a pool gives out are only counted.
#define EXTERN_IMPL_BUFPOOL(Name, position, count)              \
public:                                                         \
    static constexpr AscendC::TPosition poolPos = position;     \
    static constexpr uint32_t bufSize = count;                  \
    __aicore__ ~Name()                                          \
    {                                                           \
        Reset();                                                \
    }                                                           \
    __aicore__ void Init()                                      \
    {                                                           \
        pool_ = {poolPos, 0, 0, 0, bufSize};                    \
    }                                                           \
    __aicore__ void Reset(OPREG_SITE)                           \
    {                                                           \
        opreg::host::ResetBuffers({"Reset", site}, &pool_);     \
    }                                                           \
    __aicore__ AscendC::TBufHandle GetBufHandle(uint8_t offset) \
    {                                                           \
        return handles_ + offset;                               \
    }                                                           \
    __aicore__ void SetCurAddr(uint32_t address)                \
    {                                                           \
        pool_.next = address;                                   \
    }                                                           \
    __aicore__ uint32_t GetCurAddr()                            \
    {                                                           \
        return pool_.next;                                      \
    }                                                           \
    __aicore__ void SetCurBufSize(uint8_t buffers)              \
    {                                                           \
        pool_.buffers = buffers;                                \
    }                                                           \
    __aicore__ uint8_t GetCurBufSize()                          \
    {                                                           \
        return static_cast<uint8_t>(pool_.buffers);             \
    }                                                           \
    opreg::host::Pool pool_{position, 0, 0, 0, count};          \
                                                                \
private:                                                        \
    uint8_t handles_[count] = {}
