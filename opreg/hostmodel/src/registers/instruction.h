// One register instruction, which reads registers as lanes, and writes lanes back:
//
//     Instruction instruction(call, Opcode::Move, src);
//     const Selection on = instruction.Select(&mask, LanesOf(src));
//     Values values = instruction.Read(src, on);
//     ...
//     instruction.Write(dst, values, on);
//
// Unwritten bytes pass through registers as they do through UB. In a dry run, all that is loaded counts as unwritten.
#pragma once

#include <string.h>

#include "parts/registers/library.h"
#include "state.h"
#include "timing/function_time.h"

namespace opreg::host::reg {

inline int LanesOf(const Operand& operand)
{
    return kVectorBytes * operand.registers / operand.size;
}

// memcpy, without the call where the length is that of an element.
inline void CopyShort(void* to, const void* from, int length)
{
    switch (length) {
        case 1:
            return void(memcpy(to, from, 1));
        case 2:
            return void(memcpy(to, from, 2));
        case 4:
            return void(memcpy(to, from, 4));
        default:
            return void(memcpy(to, from, length));
    }
}

// Packed lanes, with a flag for each byte that was never written.
struct Values {
    Values(int inSize, int inCount);
    explicit Values(const Operand& like) : Values(like.size, LanesOf(like)) {}

    Bits Get(int lane) const;
    void Set(int lane, Bits value);
    bool IsUnwritten(int lane) const { return tainted && memchr(unwritten + lane * size, 1, size) != nullptr; }
    void Spoil(int lane);
    // Spoils each lane that is unwritten in `source`.
    void Inherit(const Values& source);
    void CopyBytes(int to, const Values& source, int from, int length);
    void CopyLane(int to, const Values& source, int from) { CopyBytes(to * size, source, from * size, size); }
    // The same bytes as lanes of another size.
    void Resize(int newSize);

    int size, count;
    bool tainted = false;  // false only if no flag is set
    alignas(64) uint8_t bytes[2 * kVectorBytes];
    uint8_t unwritten[2 * kVectorBytes];
};

// The lanes that a mask takes.
struct Selection {
    enum State : uint8_t { Off, On, Unknown };

    int count;
    int end;  // after the last that is not off
    bool all;
    State lanes[kVectorBytes];
};

// What a core keeps of the vector function that it runs.
struct FunctionState {
    int depth;
    uint32_t instructions;
    uint32_t serial;  // of the last load or store
    // The last access before a LocalMemBar that orders these.
    uint32_t storeThenLoad, storeThenStore, loadThenStore;
    int64_t cycles[static_cast<int>(Unit::Free) + 1];  // since the last barrier
    timing::FunctionTime time;

    // The register AR, which outlasts the function, and its growth by the last Squeeze that is not yet stored.
    int64_t squeezedBytes, lastSqueezed;
    bool squeezeIsUnknown;
};

class Instruction {
public:
    // `typical` is the operand whose type sets the cost.
    Instruction(const Call& call, Opcode op, const Operand& typical);

    // The mask has a bit for each byte of a register. A lane takes the bit that lies `first` after its own lowest.
    Selection Select(const MaskReg* mask, int count, int first = 0);
    // A pending load is checked for the first `used` of `lanes` equal parts.
    Values Read(const Operand& operand, int used = 1, int lanes = 1);
    Values Read(const Operand& operand, const Selection& on) { return Read(operand, on.end, on.count); }
    void Write(const Operand& dst, const Values& values);
    // Lanes that are off become zero, or keep their values.
    void Write(const Operand& dst, Values& values, const Selection& on, bool merges = false);
    // Gives each lane's 0 or 1 to its lowest bit of a mask.
    void WriteMask(MaskReg& dst, const Values& truths, const Selection& on);

    // Whether a dry run need not compute with these.
    bool Skips(const Values& values) const
    {
        return core.dry && memchr(values.unwritten, 0, values.size * values.count) == nullptr;
    }
    // The short way of a dry run, where nothing of a source is known and no load awaits its check. Spoils all of dst.
    bool PassesOver(Vector& dst, std::initializer_list<const Vector*> sources, const MaskReg* mask);
    void NoteTaint(Taint origin) { taint = taint != 0 ? taint : origin; }
    // The origin of unwritten bytes that this instruction has met, or else the instruction itself.
    Taint Origin();
    // For an estimate: it takes eight blocks of UB that lie `stride` blocks apart.
    void TimeBlocks(uint64_t address, uint16_t stride, bool writes);

    Core& core;
    FunctionState& function;
    Taint taint = 0;
    uint32_t newestLoad = 0;

private:
    void ReadVector(Vector& vector, int used, int lanes, Values& values, int offset);
    void WriteVector(Vector& vector, const Values& values, int offset);
    void NoteWritten(Vector& vector);

    int64_t cycles_;
    float ready_ = 0;  // of the last of its operands
};

// memory.cpp
void BeginAccesses(FunctionState& function);
void EndAccesses(Core& core);
void CheckLoad(Core& core, PendingLoad& load, int bytes);

}  // namespace opreg::host::reg
