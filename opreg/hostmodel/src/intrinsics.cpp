// What the built-ins on pointers take from a core: the places of its addresses, and its registers.
#include "parts/intrinsics/vector.h"
#include "state.h"

namespace opreg::host {
namespace {

AscendC::TBuffAddr RestOfUb(Core& core, uint64_t offset)
{
    if (offset > core.soc().ub) {
        core.Fault(Rule::Bounds, "an address does not lead into UB; take it from a LocalTensor's GetPhyAddr");
    }
    const uint32_t start = static_cast<uint32_t>(offset);
    return {core.soc().ub - start, start, nullptr, static_cast<uint8_t>(AscendC::TPosition::VECCALC)};
}

uint64_t StartOfUb(Core& core)
{
    return reinterpret_cast<uintptr_t>(core.state->Local(Memory::UB).data);
}

// The device's addresses have 32 bits, so a kernel may cut a pointer to those.
AscendC::TBuffAddr UbFromLowHalf(Core& core, uint32_t address)
{
    const uint32_t offset = address - static_cast<uint32_t>(StartOfUb(core));
    return RestOfUb(core, offset <= core.soc().ub ? offset : address);
}

}  // namespace

AscendC::TBuffAddr UbFrom(const Call& call, uint64_t address)
{
    Core& core = Enter(call);
    return RestOfUb(core, address <= core.soc().ub ? address : address - StartOfUb(core));
}

void CompareRepeats(const Call& call, AscendC::CMPMODE mode, uint8_t repeats, const Operand& dst, const Operand& a,
                    const Operand& b)
{
    Registers& registers = Enter(call).registers;
    const Registers given = registers;
    registers.maskCounts = false;
    registers.mask[0] = registers.mask[1] = ~0ull;
    CompareLanes(call, mode, UnderMask(repeats), dst, a, b);
    registers = given;
}

void SelectByAddress(const Call& call, const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b)
{
    Core& core = Enter(call);
    uint64_t& address = core.registers.compareMask[0];
    const uint64_t given = address;
    address = StartOfUb(core) + UbFromLowHalf(core, static_cast<uint32_t>(given)).bufferAddr;
    SelectLanes(call, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, lanes, dst, {}, a, b);
    address = given;
}

void GatherUnderMask(const Call& call, const Ref& dst, const Ref& offsets, uint32_t base, uint16_t dstRepeat,
                     uint8_t repeats)
{
    Core& core = Enter(call);
    if (core.registers.maskCounts) {
        core.Fault(Rule::Unsupported, "the host model gathers only in the normal mask mode");
    }
    const uint64_t mask[] = {core.registers.mask[0], core.registers.mask[1]};
    const uint32_t start = UbFromLowHalf(core, base).bufferAddr;
    GatherLanes(call, dst, DescribeLocal(RestOfUb(core, 0), dst.type), offsets, start, {0, repeats, dstRepeat, mask});
}

void PackUnderMask(const Call& call, const Ref& dst, const Ref& src, const Ref* bits, uint8_t pattern,
                   const AscendC::GatherMaskParams& params)
{
    Registers& registers = Enter(call).registers;
    const bool counts = registers.maskCounts;
    PackLanes(call, dst, src, bits, pattern, counts, static_cast<uint32_t>(registers.mask[0]), params);
    registers.maskCounts = counts;  // GatherMask goes back to the normal mode, and the bare instruction does not
}

}  // namespace opreg::host
