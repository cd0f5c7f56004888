// The tensors behind the pointers that a built-in is given.
#pragma once

#include "model/tensor.h"

namespace opreg::host {

// The rest of UB from an address, which GetPhyAddr gave or which is a plain offset, as on the device.
OPREG_API AscendC::TBuffAddr UbFrom(const Call& call, uint64_t address);

template <typename T>
inline AscendC::LocalTensor<T> InUb(const Call& call, const __ubuf__ T* address)
{
    return AscendC::LocalTensor<T>(UbFrom(call, reinterpret_cast<uintptr_t>(address)));
}

template <typename T>
inline AscendC::GlobalTensor<T> InGm(const __gm__ T* address)
{
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(const_cast<__gm__ T*>(address));
    return tensor;
}

}  // namespace opreg::host
