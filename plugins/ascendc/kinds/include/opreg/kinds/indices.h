// Reads int64 indices, and reports or skips one that is out of range.
#ifndef OPREG_KINDS_INDICES_H
#define OPREG_KINDS_INDICES_H

#include "acl/acl.h"
#include "opreg/kinds/device.h"
#include "opreg/kinds/host.h"

namespace opreg::kinds {

// Each core writes whether an index was out of range, in a 32-byte block of its own.
constexpr int64_t STATUS_WORDS = 8;

// ACL_ERROR_RT_STREAM_CAPTURED in rt_error_codes.h.
constexpr aclError STREAM_CAPTURED = 107027;

__aicore__ inline void WriteStatus(TPipe& pipe, GM_ADDR statuses, bool outOfRange)
{
    OutQueue queue;
    pipe.InitBuffer(queue, 1, 256);
    const LocalTensor<int32_t> status = queue.AllocTensor<int32_t>();
    Duplicate(status, outOfRange ? 1 : 0, STATUS_WORDS);
    CopyOut(queue, Global<int32_t>(statuses)[GetBlockIdx() * STATUS_WORDS], status, STATUS_WORDS);
}

// Narrows int64 indices to 32 bits and forces them into [0, bound), so that no value can lead to a stray access.
// With CHECKS it notes that one was out of range. Without, a read leaves in `high` 1 for each in range, and else 0.
template <bool CHECKS>
class IndexReader {
public:
    __aicore__ inline IndexReader(TPipe& pipe, GM_ADDR index, int64_t bound)
        : low(Reserve<int32_t>(pipe, TILE)),
          high(Reserve<int32_t>(pipe, TILE)),
          words_(Global<int32_t>(index)),
          bound_(bound)
    {
        pipe.InitBuffer(queue_, 2, TILE * sizeof(int64_t));
    }

    __aicore__ inline void Read(const LocalTensor<int32_t>& to, int64_t first, int64_t count)
    {
        LocalTensor<int32_t> words = CopyIn(queue_, words_[2 * first], 2 * count);
        Compact(low, words, EVEN, 2 * count);
        Compact(high, words, ODD, 2 * count);
        queue_.FreeTensor(words);
        ClampIndices(to, low, bound_ - 1, count);
        // An index is in range if its low word did not change and its high word is zero.
        Sub(low, low, to, count);
        Or(As<uint16_t>(low), As<uint16_t>(low), As<uint16_t>(high), 2 * count);
        Cast(As<float>(low), low, RoundMode::CAST_NONE, count);
        Abs(As<float>(low), As<float>(low), count);
        if constexpr (CHECKS) {
            ReduceMax(As<float>(high), As<float>(low), As<float>(high), count);
            outOfRange = outOfRange || As<float>(high).GetValue(0) != 0.0f;
        } else {
            Mins(As<float>(low), As<float>(low), 1.0f, count);
            Cast(high, As<float>(low), RoundMode::CAST_RINT, count);
            Muls(high, high, -1, count);
            Adds(high, high, 1, count);
        }
    }

    // Free for other work between reads.
    const LocalTensor<int32_t> low;
    const LocalTensor<int32_t> high;
    bool outOfRange = false;

private:
    InQueue queue_;
    GlobalTensor<int32_t> words_;
    int64_t bound_;
};

// The host's side of the check: the memory for each core's status, and the error that it leads to.
template <typename Config>
struct IndexCheck {
    IndexCheck(Job& job, const opreg::Tensor& index)
        : job(job),
          index(index),
          memory(Config::CHECKS_INDICES ? job.Workspace(job.cores * STATUS_WORDS * sizeof(int32_t)) : nullptr)
    {
    }

    uint32_t Blocks(int64_t items) { return blocks = job.Blocks(items); }

    // Gives the status of the call. To check the indices, it waits for the stream.
    int32_t Await(int32_t axis, int64_t bound) const
    {
        const opreg::Context& context = job.context;
        if (!job.Ok() || !Config::CHECKS_INDICES) {
            return job.status;
        }
        if (const aclError code = aclrtSynchronizeStream(job.Stream())) {
            if (code == STREAM_CAPTURED) {
                context.Refuse(
                    "the call waits for its stream to check the indices, which a graph cannot capture; "
                    "set `check_indices: false` in the operator's file");
                return OPREG_FAILED;
            }
            return context.Fail("aclrtSynchronizeStream", code);
        }
        int32_t words[Config::CORES * STATUS_WORDS];
        const size_t bytes = blocks * STATUS_WORDS * sizeof(int32_t);
        if (const aclError code = aclrtMemcpy(words, sizeof(words), memory, bytes, ACL_MEMCPY_DEVICE_TO_HOST)) {
            return context.Fail("aclrtMemcpy", code);
        }
        for (uint32_t block = 0; block < blocks; ++block) {
            if (words[block * STATUS_WORDS] != 0) {
                return ReportIndex(axis, bound);
            }
        }
        return OPREG_OK;
    }

    int32_t ReportIndex(int32_t axis, int64_t bound) const
    {
        const opreg::Context& context = job.context;
        const int64_t total = index.Numel();
        int64_t values[TILE];
        for (int64_t first = 0; first < total; first += TILE) {
            const int64_t count = opreg::Min(TILE, total - first);
            if (const aclError code = aclrtMemcpy(values, sizeof(values), index.Data() + first * sizeof(int64_t),
                                                  count * sizeof(int64_t), ACL_MEMCPY_DEVICE_TO_HOST)) {
                return context.Fail("aclrtMemcpy", code);
            }
            for (int64_t i = 0; i < count; ++i) {
                if (values[i] < 0 || values[i] >= bound) {
                    context.Refuse("index %ld is out of range for axis %d of size %ld (element %ld of index)",
                                   values[i], axis, bound, first + i);
                    return OPREG_FAILED;
                }
            }
        }
        context.Refuse("an index was out of range, and index changed during the call");
        return OPREG_FAILED;
    }

    Job& job;
    const opreg::Tensor& index;
    uint8_t* memory;
    uint32_t blocks = 0;
};

template <typename Args>
int32_t RefuseEmptyAxis(const Args& args, int32_t axis)
{
    return args.context.Refuse("every index is out of range for axis %d of size 0", axis);
}

}  // namespace opreg::kinds

#endif
