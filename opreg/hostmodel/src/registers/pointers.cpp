#include "pointers.h"

#include <string.h>

#include <algorithm>

namespace opreg::host {

uint64_t ExposeToRegisters(const Ref& tensor)
{
    if (runningCore == nullptr || tensor.memory != Memory::UB) {
        return ExposeLocal(tensor);
    }
    Core& core = *runningCore;
    LocalMemory& ub = core.state->Local(Memory::UB);
    const uint32_t capacity = core.soc().ub;
    const uint32_t begin = std::min<uint64_t>(tensor.address, capacity);
    const uint32_t end = std::min<uint64_t>(tensor.address + tensor.limit, capacity);
    ub.exposedEnds.resize(capacity / kBlockBytes + 1);
    if (!core.dry) {
        reg::NotePlainWrites(ub, begin, end);
        for (uint32_t at = ub.Find(begin, end, true); at < end;) {
            const uint32_t written = ub.Find(at, end, false);
            memset(ub.data + at, reg::kUntouched, written - at);
            at = ub.Find(written, end, true);
        }
    }
    for (uint32_t block = begin / kBlockBytes; block * kBlockBytes < end && ub.exposedEnds[block] < end; ++block) {
        ub.exposedEnds[block] = end;
    }
    return reinterpret_cast<uintptr_t>(ub.data) + tensor.address;
}

namespace reg {

Ref Locate(Core& core, const void* address)
{
    const LocalMemory& ub = core.state->Local(Memory::UB);
    const uint64_t capacity = core.soc().ub, given = reinterpret_cast<uintptr_t>(address);
    // On the device, a pointer is its address in UB, so a kernel may make one from a number.
    if (given < capacity) {
        return {given, capacity - given, Memory::UB, DType::U8};
    }
    // A loop may run on past the end under an empty mask.
    const uint64_t offset = given - reinterpret_cast<uintptr_t>(ub.data);
    if (offset >= 2 * capacity) {
        core.Fault(Rule::Bounds, "the pointer %p does not lead into UB; take it from a LocalTensor's GetPhyAddr",
                   address);
    }
    const uint64_t end = offset / kBlockBytes < ub.exposedEnds.size() ? ub.exposedEnds[offset / kBlockBytes] : 0;
    return {offset, end > offset ? end - offset : 0, Memory::UB, DType::U8};
}

void NotePlainWrites(LocalMemory& memory, uint32_t begin, uint32_t end)
{
    static constexpr uint64_t kPattern = uint64_t{kUntouched} * 0x0101010101010101;
    static constexpr uint64_t kUntouchedBlock[] = {kPattern, kPattern, kPattern, kPattern};
    for (uint32_t at = memory.Find(begin, end, true); at < end;) {
        const uint32_t first = at / kBlockBytes * kBlockBytes, next = first + kBlockBytes;
        if (memory.exposedEnds[first / kBlockBytes] != 0 &&
            memcmp(memory.data + first, kUntouchedBlock, kBlockBytes) != 0) {
            for (uint32_t byte = first; byte < next; ++byte) {
                if ((memory.unwritten[byte / 64] >> byte % 64 & 1) != 0 && memory.data[byte] != kUntouched) {
                    memory.Mark(first, next, false);
                    break;
                }
            }
        }
        at = memory.Find(next, end, true);
    }
}

}  // namespace reg
}  // namespace opreg::host
