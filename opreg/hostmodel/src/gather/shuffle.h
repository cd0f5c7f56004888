// What every instruction that reorders elements within UB shares.
#pragma once

#include "core.h"

namespace opreg::host {

template <typename T>
T* ScratchArray(Core& core, int64_t count) { return reinterpret_cast<T*>(core.Scratch(count * sizeof(T))); }

// All of UB, for access by absolute address.
inline Ref WholeUb(const Core& core) { return {0, core.soc().ub, Memory::UB, DType::U8}; }

inline bool Overlap(uint64_t first, int64_t firstBytes, uint64_t second, int64_t secondBytes)
{
    return firstBytes > 0 && secondBytes > 0 && first < second + secondBytes && second < first + firstBytes;
}

// Records a read by the vector unit, and gives the taint of the bytes.
Taint ReadVector(Core& core, const Ref& tensor, const Span& span);

// Leaves a temporary buffer with undefined content.
void Clobber(Core& core, const Ref& tensor, int64_t bytes, const char* operand);

// Elements taken from UB, each with its own taint. They are copies, so they may be put back over their sources.
class Shuffle {
public:
    // The caller has recorded the reads; `tainted` says whether any byte among them was unwritten.
    Shuffle(Core& core, const uint32_t* addresses, int64_t count, int64_t size, bool tainted);

    // Writes `count` elements from `first` on, `offset` bytes into a tensor.
    uint8_t* Put(const Ref& dst, int64_t offset, int64_t first, int64_t count) const;

private:
    void FindTaints(const uint32_t* addresses, int64_t count);

    Core& core_;
    int64_t size_;
    uint8_t* values_;
    Taint* taints_ = nullptr;
};

}  // namespace opreg::host
