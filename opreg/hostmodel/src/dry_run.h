// A dry run follows a kernel's control flow, with bounds, synchronisation and timing, but computes and moves no data.
//
// It still holds what the host gave in small buffers, such as a tiling, and what the scalar unit writes to UB. There,
// LocalMemory::unwritten marks every other byte.
#pragma once

#include <string>

#include "state.h"

namespace opreg::host {

struct Launched;

bool IsDryRun();
// For a program: obeys OPREG_DRY_RUN. Returns what is wrong with it, or nothing.
std::string StartDryRunFromEnvironment();

// Whether a dry run leaves a buffer, or a copy, of this size without data.
bool IsHollow(uint64_t bytes);
// Addresses that take no memory until they are written. Null if there are none.
void* MapHollow(uint64_t bytes);
// False if MapHollow did not give them.
bool UnmapHollow(void* address);

// The host has filled the buffer at this address, or has freed it.
void SetHeld(const void* address, bool held);
// Before a launch, marks the allocations that hold data. After it, forgets those that it wrote.
void FindHeld(Launched& launch);
void ForgetWritten(const Launched& launch);

// Core::Move, once both accesses are checked.
void MoveHeld(Core& core, const Ref& dst, const Span& to, const Ref& src, const Span& from);
// Whether the scalar unit would find real data there.
bool Holds(Core& core, const Ref& tensor, const Span& span);
// Says that the kernel takes a value that only its data could give.
void NoteDataRead(Core& core, DType type);

}  // namespace opreg::host
