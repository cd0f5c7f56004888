// Puts a host struct in device memory through the arguments of a small kernel.
//
// A copy from ordinary memory would wait for the whole stream, and a graph could not capture it. A launch does
// neither: the runtime takes its arguments at once, and a graph keeps them.
#ifndef OPREG_KERNEL_UPLOAD_H
#define OPREG_KERNEL_UPLOAD_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

namespace opreg {

// It fits the runtime's smallest slot for arguments, ARG_ENTRY_SIZE in hicann/runtime.
struct UploadPiece {
    static constexpr uint32_t WORDS = 128;

    uint64_t words[WORDS];
    uint32_t count;
};

// Launches the kernel, which has a unit of its own so that it changes nothing in how the user's is compiled.
extern void (*g_uploadPiece)(uint8_t* target, const UploadPiece& piece, void* stream);

}  // namespace opreg

#pragma GCC visibility pop

#endif
