// Pointers into UB, in a unit with vector functions. GetPhyAddr notes where each tensor ends, which bounds the loads
// and stores. It also fills the tensor's unwritten bytes with a pattern, so that a plain write through the pointer,
// which the model cannot see, shows afterwards.
#pragma once

#include "state.h"

namespace opreg::host::reg {

constexpr uint8_t kUntouched = 0xcd;

// What is left, from this address, of the longest tensor that GetPhyAddr has given there.
Ref Locate(Core& core, const void* address);
// Counts each block in the range as written where the pattern is gone.
void NotePlainWrites(LocalMemory& memory, uint32_t begin, uint32_t end);

}  // namespace opreg::host::reg
