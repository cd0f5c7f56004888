// What a tiling function decided, and the kernels that it chooses among. This passes between units that may
// differ in their C++ library's ABI, so it holds plain data only.
#ifndef OPREG_OP_HOST_TILING_H
#define OPREG_OP_HOST_TILING_H

#include "opreg/operator.h"

#pragma GCC visibility push(hidden)

namespace opreg {

// One compiled kernel, which adds itself to its variant's list. With no keys it serves every key.
struct KeyedKernel {
    using Launch = void (*)(uint32_t blocks, void* stream, uint8_t* const* pointers, uint64_t key);

    KeyedKernel(KeyedKernel*& list, const uint64_t* keys, uint32_t keyCount, uint32_t blockLimit, Launch launch)
        : keys(keys), keyCount(keyCount), blockLimit(blockLimit), launch(launch), next(list)
    {
        list = this;
    }

    bool Serves(uint64_t key) const
    {
        bool listed = keyCount == 0;
        for (uint32_t index = 0; index < keyCount; ++index) {
            listed = listed || keys[index] == key;
        }
        return listed;
    }

    const uint64_t* keys;
    uint32_t keyCount;
    uint32_t blockLimit;
    Launch launch;
    const KeyedKernel* next;
};

struct Tiling {
    static constexpr uint32_t MAX_DATA_BYTES = 64 * 1024;

    // Sets `kernel`, or leaves it null where nothing is to be launched.
    int32_t Choose(const KeyedKernel* list, Context context)
    {
        for (kernel = made ? list : nullptr; kernel != nullptr && !kernel->Serves(key);) {
            kernel = kernel->next;
        }
        if (made && kernel == nullptr) {
            return context.Refuse("the tiling function chose the key %lu, which the kernel does not have",
                                  static_cast<unsigned long>(key));
        }
        if (made && (blocks == 0 || blocks > kernel->blockLimit)) {
            return context.Refuse("the tiling function set %u blocks, but this kernel can launch 1 to %u on this SoC",
                                  blocks, kernel->blockLimit);
        }
        return OPREG_OK;
    }

    bool made;  // false where the outputs are empty, or where the call may not read the values that tiling needs
    uint64_t key;
    uint32_t blocks;
    uint64_t workspaceBytes;
    uint64_t dataBytes;
    uint8_t data[MAX_DATA_BYTES];
    const KeyedKernel* kernel;
};

}  // namespace opreg

#pragma GCC visibility pop

#endif
