// The last 8 KiB of an A2's UB, in which some basic interfaces keep their temporary data.
// asc-devkit: TMP_UB_OFFSET in dav_c220/kernel_operator_vec_cmpsel_impl.h and kernel_operator_vec_binary_impl.h.
#include "device_rules.h"
#include "launched.h"

namespace opreg::host {

void WorkInReserve(Core& core, int64_t bytes, Bits value, int64_t valueBytes)
{
    CoreState& state = *core.state;
    const uint32_t begin = core.soc().ub - kReserveBytes;
    const uint32_t end = begin + bytes;
    const uint32_t handedOut = state.reserved[static_cast<int>(Memory::UB)];
    // A tensor at a fixed address shows only by the data in it.
    if (bytes == 0 || (handedOut <= begin && state.Local(Memory::UB).Find(begin, end, false) == end)) {
        return;
    }
    Report(core, rules::kReserveTaken,
           "overwrites UB addresses %u to %u, which the kernel uses too; leave the last %u bytes of UB free", begin,
           end, kReserveBytes);
    const Ref reserve{begin, kReserveBytes, Memory::UB, DType::U8};
    Fill(core.Write(PIPE_V, reserve, {0, bytes}), bytes, value, valueBytes);
    core.SetTaint(reserve, {0, bytes}, NewTaint(state, {state.call, true}));
    core.OrderFreely(PIPE_V, PIPE_V);
}

}  // namespace opreg::host
