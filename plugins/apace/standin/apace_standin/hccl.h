// The stand-in for HCCL: the calls that apace's host code makes. ../hccl.cpp is its libhccl_fwk.so.
#pragma once

#include <stdint.h>

#include "model/abi.h"

// As in HCCL's own headers, a missing library is no link error, and --as-needed drops one that is there.
#define APACE_STANDIN_WEAK OPREG_API __attribute__((weak))

enum HcclResult { HCCL_SUCCESS = 0, HCCL_E_PARA = 1, HCCL_E_PTR = 2, HCCL_E_MEMORY = 3, HCCL_E_INTERNAL = 4, HCCL_E_TIMEOUT = 9 };

using HcclComm = void*;

constexpr uint32_t HCCL_ROOT_INFO_BYTES = 4108;

typedef struct HcclRootInfoDef {
    char internal[HCCL_ROOT_INFO_BYTES];
} HcclRootInfo;

typedef struct HcclCommConfigDef {
    uint32_t hcclBufferSize;  // MiB
    uint32_t hcclWorldRankID;
} HcclCommConfig;

static inline void HcclCommConfigInit(HcclCommConfig* config) { *config = {200, 0}; }

extern "C" {
APACE_STANDIN_WEAK HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo);
APACE_STANDIN_WEAK HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                                         const HcclCommConfig* config, HcclComm* comm);
APACE_STANDIN_WEAK HcclResult HcclCommDestroy(HcclComm comm);
APACE_STANDIN_WEAK HcclResult HcclBarrier(HcclComm comm, void* stream);
APACE_STANDIN_WEAK HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank);
APACE_STANDIN_WEAK HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize);
APACE_STANDIN_WEAK HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* size);
}

// What the rest of the stand-in asks of the library. `link` is an HcclComm.
namespace Apace::Standin {

// Device memory that the communicator keeps under a tag. `fresh` says whether this call made it.
// apace zeroes the window when it makes a context, outside any stream, so after a launch no new tag is given memory.
APACE_STANDIN_WEAK void* TaggedMemory(void* link, const char* tag, uint64_t bytes, bool& fresh);

// Starts a write at an offset into the peer's window.
APACE_STANDIN_WEAK void Put(const opreg::host::Call& call, void* link, uint32_t peer, uint64_t offset, const void* source,
                            uint64_t bytes);
// Waits for the writes to the peer. It sees them once the two have met.
APACE_STANDIN_WEAK void Drain(void* link, uint32_t peer);

// The calling core serves the ranks `first`, `first + step` and so on, until it ends.
APACE_STANDIN_WEAK void Serve(const opreg::host::Call& call, void* link, uint32_t first, uint32_t step);
APACE_STANDIN_WEAK void Meet(const opreg::host::Call& call, void* link, uint32_t first, uint32_t step);

}  // namespace Apace::Standin
