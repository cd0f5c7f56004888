#include "shuffle.h"

#include <string.h>

namespace opreg::host {
namespace {

template <int kSize>
void Collect(uint8_t* to, const uint8_t* memory, const uint32_t* addresses, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        memcpy(to + i * kSize, memory + addresses[i], kSize);
    }
}

}  // namespace

Taint ReadVector(Core& core, const Ref& tensor, const Span& span)
{
    core.Read(PIPE_V, tensor, span);
    return core.TaintOf(tensor, span);
}

void Clobber(Core& core, const Ref& tensor, int64_t bytes, const char* operand)
{
    core.RequireLocal(tensor, Memory::UB, operand);
    if (int64_t(tensor.limit) < bytes) {
        core.Breach(Rule::Bounds, "%s holds %lu bytes, and this call needs %ld", operand, tensor.limit, bytes);
    }
    core.Write(PIPE_V, tensor, {0, bytes});
    core.SetTaint(tensor, {0, bytes}, core.FreshTaint());
}

Shuffle::Shuffle(Core& core, const uint32_t* addresses, int64_t count, int64_t size, bool tainted)
    : core_(core), size_(size), values_(core.Scratch(count * size))
{
    const auto collect = size == 1 ? Collect<1> : size == 2 ? Collect<2> : size == 4 ? Collect<4> : Collect<8>;
    collect(values_, core.Data(WholeUb(core)), addresses, count);
    if (tainted) {
        FindTaints(addresses, count);
    }
}

// Most blocks are wholly written, and one look at such a block serves all of its elements.
void Shuffle::FindTaints(const uint32_t* addresses, int64_t count)
{
    enum State : uint8_t { kUnknown, kWritten, kMixed };
    const Ref ub = WholeUb(core_);
    State* blocks = ScratchArray<State>(core_, ub.limit / kBlockBytes);
    memset(blocks, kUnknown, ub.limit / kBlockBytes);
    taints_ = ScratchArray<Taint>(core_, count);
    for (int64_t i = 0; i < count; ++i) {
        State& block = blocks[addresses[i] / kBlockBytes];
        if (block == kUnknown) {
            block = core_.TaintOf(ub, {addresses[i] / kBlockBytes * kBlockBytes, kBlockBytes}) ? kMixed : kWritten;
        }
        taints_[i] = block == kWritten ? 0 : core_.TaintOf(ub, {addresses[i], size_});
    }
}

uint8_t* Shuffle::Put(const Ref& dst, int64_t offset, int64_t first, int64_t count) const
{
    uint8_t* to = core_.Write(PIPE_V, dst, {offset, count * size_});
    memcpy(to, values_ + first * size_, count * size_);
    for (int64_t begin = 0, end; taints_ != nullptr && begin < count; begin = end) {
        const Taint taint = taints_[first + begin];
        for (end = begin + 1; end < count && taints_[first + end] == taint;) {
            ++end;
        }
        if (taint != 0) {
            core_.SetTaint(dst, {offset + begin * size_, (end - begin) * size_}, taint);
        }
    }
    return to;
}

}  // namespace opreg::host
