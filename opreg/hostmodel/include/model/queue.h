// TPipe and what it hands out: queues, plain buffers, pools and event ids.
#pragma once

#include "sync.h"

#ifndef QBUF_MAX_LEN
#define QBUF_MAX_LEN 64
#endif

namespace AscendC {
class TPipe;
struct DataCopyParams;
}

namespace opreg::host {

using AscendC::TBuffAddr;
using AscendC::TBufHandle;
using AscendC::TPosition;

struct QueueState;

struct Queue {
    TPosition from;
    TPosition to;
    int32_t depth;
    QueueState* state = nullptr;
};

// The part of a local memory that a TBufPool hands out.
struct Pool {
    TPosition position;
    uint32_t begin = 0;
    uint32_t next = 0;
    uint32_t end = 0;
    uint32_t mostBuffers = 0;
    uint32_t buffers = 0;
};

// What one TPipe has handed out. As on a device, a copy goes on from there, and a new TPipe starts again at 0.
struct PipeSpace {
    uint32_t reserved[static_cast<int>(Memory::MAX)];
    uint32_t buffers;
};

struct QueueLevels {
    int32_t queued;
    int32_t idle;
};

OPREG_API void OpenPipe(const Call& call, AscendC::TPipe* pipe, PipeSpace& space, uint32_t mostBuffers);
// Whether a TPipe is open. If none is, the copy should open.
OPREG_API bool CopyPipe(const Call& call);
OPREG_API void ClosePipe(AscendC::TPipe* pipe, const PipeSpace& space, bool drains);
// Buffers without a pool come from this space, until another is chosen.
OPREG_API void ChooseSpace(PipeSpace& space);
OPREG_API AscendC::TPipe* CurrentPipe();
OPREG_API void ResetBuffers(const Call& call, Pool* pool);
// Without a pool, the bytes come from the core's TPipe.
OPREG_API TBuffAddr Reserve(const Call& call, Pool* pool, TPosition position, uint64_t bytes);
OPREG_API TBuffAddr InitPlainBuffer(const Call& call, Pool* pool, TPosition position, uint64_t bytes);
OPREG_API TBuffAddr Unreserved(const Call& call, TPosition position);
OPREG_API TBuffAddr Slice(const Call& call, const TBuffAddr& buffer, uint64_t offset, uint64_t bytes);
OPREG_API void InitQueue(const Call& call, Pool* pool, Queue& queue, uint32_t buffers, uint64_t bytes);
OPREG_API TBuffAddr AllocBuffer(const Call& call, const Queue& queue);
OPREG_API void FreeBuffer(const Call& call, const Queue& queue, TBufHandle handle);
OPREG_API void Enqueue(const Call& call, const Queue& queue, TBufHandle handle, TPosition from, TPosition to);
// Takes the oldest buffer, or `handle` from a queue of depth 0.
OPREG_API TBuffAddr Dequeue(const Call& call, const Queue& queue, TBufHandle handle);
OPREG_API void AwaitFreedBuffers(const Call& call, const Queue& queue);
OPREG_API QueueLevels Levels(const Call& call, const Queue& queue);
OPREG_API AscendC::TEventID FindEventId(const Call& call, HardEvent event, bool take);
OPREG_API void ReleaseEventId(const Call& call, HardEvent event, int32_t id);

// TQue<position> is short for a TQueBind between these two.
constexpr TPosition QueueSource(TPosition position)
{
    switch (position) {
        case TPosition::A1: case TPosition::B1: case TPosition::C1: case TPosition::VECIN: case TPosition::TSCM:
            return TPosition::GM;
        case TPosition::A2: return TPosition::A1;
        case TPosition::B2: case TPosition::C2PIPE2GM: return TPosition::B1;
        case TPosition::C2: return TPosition::C1;
        default: return position;
    }
}

constexpr TPosition QueueTarget(TPosition position)
{
    return position == TPosition::VECOUT ? TPosition::GM : position == TPosition::CO1 ? TPosition::CO2 : position;
}

constexpr bool IsVectorRoute(TPosition from, TPosition to)
{
    const auto named = [](TPosition at) { return at == TPosition::GM || (at >= TPosition::VECIN && at <= TPosition::VECCALC); };
    return named(from) && named(to) && (from != TPosition::GM || to != TPosition::GM);
}

}  // namespace opreg::host

namespace AscendC {

struct TQueConfig {
    bool nd2nz = false;
    bool nz2nd = false;
    bool scmBlockGroup = false;
    uint32_t bufferLen = 0;
    uint32_t bufferNumber = 0;
    uint32_t consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false;
    bool enableLoopQueue = false;
};

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind {
public:
    template <typename T>
    LocalTensor<T> AllocTensor(OPREG_SITE)
    {
        static_assert(depth != 0, "a queue of depth 0 allocates in place: call AllocTensor(tensor)");
        return LocalTensor<T>(opreg::host::AllocBuffer({"AllocTensor", site}, queue_));
    }

    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor, OPREG_SITE)
    {
        static_assert(depth == 0, "only a queue of depth 0 allocates in place");
        tensor = LocalTensor<T>(opreg::host::AllocBuffer({"AllocTensor", site}, queue_));
    }

    template <typename T>
    void FreeTensor(LocalTensor<T>& tensor, OPREG_SITE)
    {
        opreg::host::FreeBuffer({"FreeTensor", site}, queue_, tensor.GetBufferHandle());
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, OPREG_SITE)
    {
        opreg::host::Enqueue({"EnQue", site}, queue_, tensor.GetBufferHandle(), src, dst);
        return true;
    }

    template <TPosition srcUserPos, TPosition dstUserPos, typename T>
    bool EnQue(const LocalTensor<T>& tensor, OPREG_SITE)
    {
        static_assert(depth != 0, "a queue of depth 0 takes no positions in EnQue");
        static_assert(opreg::host::IsVectorRoute(srcUserPos, dstUserPos), "EnQue takes GM, VECIN, VECOUT and VECCALC, and not GM twice");
        opreg::host::Enqueue({"EnQue", site}, queue_, tensor.GetBufferHandle(), srcUserPos, dstUserPos);
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue(OPREG_SITE)
    {
        static_assert(depth != 0, "a queue of depth 0 dequeues in place: call DeQue(tensor)");
        return LocalTensor<T>(opreg::host::Dequeue({"DeQue", site}, queue_, nullptr));
    }

    TBufHandle DeQue(OPREG_SITE) { return DeQue<uint8_t>(site).GetBufferHandle(); }

    template <TPosition srcUserPos, TPosition dstUserPos, typename T>
    LocalTensor<T> DeQue(OPREG_SITE)
    {
        static_assert(opreg::host::IsVectorRoute(srcUserPos, dstUserPos), "DeQue takes GM, VECIN, VECOUT and VECCALC, and not GM twice");
        return DeQue<T>(site);
    }

    template <typename T>
    void DeQue(LocalTensor<T>& tensor, OPREG_SITE)
    {
        static_assert(depth == 0, "only a queue of depth 0 dequeues in place");
        opreg::host::Dequeue({"DeQue", site}, queue_, tensor.GetBufferHandle());
    }

    int32_t GetTensorCountInQue(OPREG_SITE)
    {
        static_assert(depth != 0, "a queue of depth 0 keeps no count of its tensors");
        return opreg::host::Levels({"GetTensorCountInQue", site}, queue_).queued;
    }
    bool VacantInQue(OPREG_SITE) { return GetTensorCountInQue(site) < depth; }
    bool HasTensorInQue(OPREG_SITE) { return GetTensorCountInQue(site) > 0; }
    bool HasIdleBuffer(OPREG_SITE) { return opreg::host::Levels({"HasIdleBuffer", site}, queue_).idle > 0; }
    void FreeAllEvent(OPREG_SITE)
    {
        static_assert(depth != 0, "a queue of depth 0 has no FreeAllEvent");
        opreg::host::AwaitFreedBuffers({"FreeAllEvent", site}, queue_);
    }

    // parts/extras/buffers.h defines these.
    void InitStartBufHandle(TBufHandle start, uint8_t num, uint32_t len, OPREG_SITE);
    template <typename T>
    void InitBufHandle(T* bufPool, uint32_t index, TBufHandle start, uint32_t address, uint32_t len, OPREG_SITE);

    opreg::host::Queue queue_{src, dst, depth};
};

template <TPosition pos, int32_t depth, auto mask = 0>
class TQue : public TQueBind<opreg::host::QueueSource(pos), opreg::host::QueueTarget(pos), depth, mask> {};

template <TPosition pos, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<pos, TPosition::TSCM, depth, mask>;

template <TPosition pos = TPosition::LCM>
class TBuf {
public:
    template <typename T>
    LocalTensor<T> Get(OPREG_SITE) { return LocalTensor<T>(opreg::host::Slice({"Get", site}, buffer_, 0, buffer_.dataLen)); }

    template <typename T>
    LocalTensor<T> Get(uint32_t len, OPREG_SITE)
    {
        return LocalTensor<T>(opreg::host::Slice({"Get", site}, buffer_, 0, opreg::host::BytesOf<T>(len)));
    }

    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t size, uint32_t bufOffset, OPREG_SITE)
    {
        return LocalTensor<T>(opreg::host::Slice({"GetWithOffset", site}, buffer_, bufOffset, opreg::host::BytesOf<T>(size)));
    }

    // As on the device, the queue calls of a plain buffer order nothing.
    template <typename T>
    LocalTensor<T> AllocTensor(OPREG_SITE) { return Get<T>(site); }
    template <typename T>
    LocalTensor<T> DeQue(OPREG_SITE) { return Get<T>(site); }
    template <typename T>
    void EnQue(const LocalTensor<T>&) {}
    template <typename T>
    void FreeTensor(LocalTensor<T>&) {}

    // parts/extras/buffers.h defines these.
    void InitStartBufHandle(TBufHandle start, uint8_t num, uint32_t len, OPREG_SITE);
    template <typename T>
    void InitBufHandle(T* bufPool, uint32_t index, TBufHandle start, uint32_t address, uint32_t len, OPREG_SITE);

    TBuffAddr buffer_;
};

}  // namespace AscendC

namespace opreg::host {

// What TPipe and TBufPool share.
template <typename Owner>
class BufferSource {
public:
    template <TPosition src, TPosition dst, int32_t depth, auto mask>
    bool InitBuffer(AscendC::TQueBind<src, dst, depth, mask>& que, uint8_t num, uint32_t len, OPREG_SITE)
    {
        InitQueue({"InitBuffer", site}, OwnPool(), que.queue_, num, len);
        return true;
    }

    template <TPosition pos>
    bool InitBuffer(AscendC::TBuf<pos>& buf, uint32_t len, OPREG_SITE)
    {
        buf.buffer_ = InitPlainBuffer({"InitBuffer", site}, OwnPool(), pos, len);
        return true;
    }

    template <typename T>
    bool InitBufPool(T& bufPool, uint32_t len, OPREG_SITE)
    {
        const TBuffAddr part = Reserve({"InitBufPool", site}, OwnPool(), T::poolPos, len);
        bufPool.pool_ = {T::poolPos, part.bufferAddr, part.bufferAddr, part.bufferAddr + part.dataLen, T::bufSize};
        return true;
    }

    template <typename T, typename U>
    bool InitBufPool(T& bufPool, uint32_t len, U& shareBuf, OPREG_SITE)
    {
        Pool shared = shareBuf.pool_;
        shared.next = shared.begin;
        const TBuffAddr part = Reserve({"InitBufPool", site}, &shared, T::poolPos, len);
        bufPool.pool_ = {T::poolPos, part.bufferAddr, part.bufferAddr, part.bufferAddr + part.dataLen, T::bufSize};
        return true;
    }

    void Reset(OPREG_SITE) { ResetBuffers({"Reset", site}, OwnPool()); }

private:
    Pool* OwnPool() { return static_cast<Owner*>(this)->GetPool(); }
};

}  // namespace opreg::host

namespace AscendC {

template <TPosition pos, uint32_t bufIDSize = 4>
class TBufPool : public opreg::host::BufferSource<TBufPool<pos, bufIDSize>> {
public:
    static constexpr TPosition poolPos = pos;
    static constexpr uint32_t bufSize = bufIDSize;

    opreg::host::Pool* GetPool() { return &pool_; }

    opreg::host::Pool pool_{pos, 0, 0, 0, bufIDSize};
};

class TPipe : public opreg::host::BufferSource<TPipe> {
public:
    TPipe(OPREG_SITE) { Init(site); }
    // CATLASS passes a destroyed one by value.
    TPipe(const TPipe& other, OPREG_SITE) : space_(other.space_), drains_(other.drains_)
    {
        if (!opreg::host::CopyPipe({"TPipe", site})) {
            Init(site);
        }
    }
    TPipe& operator=(const TPipe&) = default;
    ~TPipe() { opreg::host::ClosePipe(this, space_, drains_); }

    void Init(OPREG_SITE)
    {
        opreg::host::OpenPipe({"TPipe", site}, this, space_, QBUF_MAX_LEN);
        drains_ = true;
    }
    void Destroy() { opreg::host::ClosePipe(this, space_, true); }
    void DestroyWithoutPipeAll() { opreg::host::ClosePipe(this, space_, drains_ = false); }

    template <HardEvent evt>
    TEventID AllocEventID(OPREG_SITE) { return opreg::host::FindEventId({"AllocEventID", site}, evt, true); }
    template <HardEvent evt>
    void ReleaseEventID(TEventID id, OPREG_SITE) { opreg::host::ReleaseEventId({"ReleaseEventID", site}, evt, id); }
    template <HardEvent evt>
    TEventID FetchEventID(OPREG_SITE) { return FetchEventID(evt, site); }
    TEventID FetchEventID(HardEvent evt, OPREG_SITE) { return opreg::host::FindEventId({"FetchEventID", site}, evt, false); }

    // parts/extras/buffers.h defines these.
    template <typename T>
    void InitSpmBuffer(const GlobalTensor<T>& workspace, int32_t bufferSize, OPREG_SITE);
    template <typename T>
    void WriteSpmBuffer(const LocalTensor<T>& from, const DataCopyParams& params, int32_t offset = 0, OPREG_SITE);
    template <typename T>
    void WriteSpmBuffer(const LocalTensor<T>& from, int32_t count, int32_t offset = 0, OPREG_SITE);
    template <typename T>
    void ReadSpmBuffer(const LocalTensor<T>& to, const DataCopyParams& params, int32_t offset = 0, OPREG_SITE);
    template <typename T>
    void ReadSpmBuffer(const LocalTensor<T>& to, int32_t count, int32_t offset = 0, OPREG_SITE);

    opreg::host::Pool* GetPool()
    {
        opreg::host::ChooseSpace(space_);
        return nullptr;
    }

private:
    opreg::host::PipeSpace space_;
    bool drains_;
};

// Whatever the TPipe has not handed out, as scratch space.
template <typename T, TPosition pos>
inline bool PopStackBuffer(LocalTensor<T>& popLocal, OPREG_SITE)
{
    popLocal.SetAddr(opreg::host::Unreserved({"PopStackBuffer", site}, pos));
    return true;
}

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return opreg::host::CurrentPipe(); }

namespace AscendC {
using ::GetTPipePtr;
}
