// Passes a tensor list to a kernel, in the form that AscendC::ListTensorDesc reads.
#ifndef OPREG_KERNEL_TENSOR_LIST_H
#define OPREG_KERNEL_TENSOR_LIST_H

#include <vector>

#include "opreg_kernel/arguments.h"

#pragma GCC visibility push(hidden)

namespace opreg {

// The list's description in device memory, or null for an absent list. It is made of 64-bit words: the byte offset
// of the addresses; for each member its rank, with the number of members in the high half, and its extents; and the
// members' addresses. The layout is that of asc-devkit's kernel_operator_list_tensor_impl.h.
inline uint8_t* UploadList(Converter& converter, const TensorList& list)
{
    if (!list.Present()) {
        return nullptr;
    }
    std::vector<uint64_t> words(1);
    for (int64_t index = 0; index < list.Count(); ++index) {
        const Tensor member = list.Member(index);
        words.push_back(static_cast<uint64_t>(list.Count()) << 32 | member.rank);
        words.insert(words.end(), member.shape, member.shape + member.rank);
    }
    words[0] = words.size() * sizeof(uint64_t);
    for (int64_t index = 0; index < list.Count(); ++index) {
        words.push_back(reinterpret_cast<uint64_t>(list.Member(index).Data()));
    }
    return converter.Upload(words.data(), words.size() * sizeof(uint64_t));
}

}  // namespace opreg

#pragma GCC visibility pop

#endif
