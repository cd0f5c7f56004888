// Matrices of fractals, as L1, L0A and L0B hold them.
#pragma once

#include "core.h"
#include "parts/cube/mx.h"

namespace opreg::host {

constexpr int64_t kFractalRows = 16;
constexpr int64_t kFractalBytes = kFractalRows * kBlockBytes;
constexpr int64_t kSumsFractalBytes = kFractalRows * kFractalRows * 4;

// The elements in one C0 unit.
inline int64_t C0Of(DType type) { return kBlockBytes * 8 / BitsIn(type); }
// The whole bytes of so many elements. Two of int4b_t share one.
inline int64_t BytesIn(DType type, int64_t count) { return count * BitsIn(type) / 8; }

// The rest of a local memory, from an address on.
inline Ref Local(Core& core, Memory memory, int64_t address, DType type)
{
    return {uint64_t(address), CapacityOf(core.soc(), memory) - uint64_t(address), memory, type};
}

inline Ref Advanced(Ref tensor, int64_t elements)
{
    const uint64_t bytes = BytesIn(tensor.type, elements);
    tensor.address += bytes;
    tensor.limit -= tensor.memory == Memory::GM ? 0 : bytes < tensor.limit ? bytes : tensor.limit;
    return tensor;
}

// The fractal of rows 16 * i and C0 unit j is number `first + i * down + j * across` of the tensor.
struct Fractals {
    Ref tensor;
    int64_t first, down, across;

    int64_t Offset(int64_t i, int64_t j) const { return (first + i * down + j * across) * kFractalBytes; }
};

// Which elements of up to 32 bytes hold unwritten data.
struct Tainted {
    uint32_t elements = 0;  // a bit for each
    Taint taint = 0;
};

Tainted FindTainted(Core& core, const Ref& tensor, int64_t offset, int64_t bytes);
void SetTainted(Core& core, const Ref& tensor, int64_t offset, Tainted found);

// The C0 rows of 16 elements that one fractal takes its columns from.
struct Strip {
    // `found` is of a row's elements from `first` on.
    void Mark(int64_t row, int64_t first, Tainted found)
    {
        for (int64_t column = first; found.elements != 0 && column < kFractalRows; ++column) {
            columns[column].elements |= (found.elements >> (column - first) & 1) << row;
            columns[column].taint = found.taint;
        }
    }

    alignas(64) uint8_t bytes[kFractalBytes];
    Tainted columns[kFractalRows];
};

// CopyToNz, on any pipe.
void StoreAsNz(Core& core, pipe_t pipe, const Ref& dst, const Ref& src, const ToNz& layout);

// Checks the memories of a load. False on a core that skips it.
bool BeginLoad(Core& core, const Ref& dst, const Ref& src);
void StoreTurned(Core& core, const Ref& dst, int64_t offset, const Strip& strip);
void CountLoad(Core& core, const Ref& dst, int64_t fractals);

// How Mmad expects an operand of `rows` x `units` fractals. Those of B run along N, and its units along K.
Fractals OperandLayout(const Core& core, const Ref& tensor, int64_t rows, int64_t units);

// Fills `rows` x `units` fractals of `dst` from `src`, or from its transpose.
void MoveFractals(Core& core, const Fractals& dst, const Fractals& src, int64_t rows, int64_t units, bool transpose);

// Converts `count` biases from L1 into the bias table.
void FillBiasTable(Core& core, const Ref& dst, int64_t to, const Ref& src, int64_t from, int64_t count);

// DrainSums, to any memory.
void StoreSums(Core& core, const Ref& dst, const Ref& src, const Drain& drain);

// The cube's own registers, and the flag that L0C keeps for each fractal of sums.
struct CubeState {
    struct Image {
        int64_t height, width;
        uint8_t pads[4];
    };

    Image images[2];
    Bits imagePadding;
    bool hasRepeats;
    AscendC::LoadDataRepeatParam repeats;
    int64_t boundary;
    bool hf32, hf32TiesToZero;
    int64_t matrices, srcMatrix, dstMatrix;
    uint64_t scale;
    bool hasScales;
    Ref scales;
    bool unitFlags[256];
    const void* matmul;  // the Matmul object whose blocks are in L1 and L0C
    bool matmulOpen;     // and whether it has still to call End
};

}  // namespace opreg::host
