// Loads and stores between UB and registers, and their order within a vector function.
#include <algorithm>

#include "device_rules.h"
#include "instruction.h"
#include "pointers.h"

namespace opreg::host::reg {
namespace {

// The bytes after an unaligned store's last whole block, which wait in its register.
struct Tail {
    Call call;
    uint64_t end;
    bool waits;
};

// Of the running vector function. A use's stamp is its serial, and its `instruction` stands for its register.
struct Accesses {
    UseList loads, stores;
    std::vector<Tail> tails;
};
thread_local Accesses accesses;

uint32_t IdOf(const Operand& operand)
{
    return uint32_t(reinterpret_cast<uintptr_t>(operand.vectors));
}

void RequireAligned(Core& core, uint64_t address, int alignment)
{
    if (address % alignment != 0) {
        core.Breach(Rule::Alignment,
                    "starts at UB address %lu, which is not a multiple of %d bytes; LoadUnAlign and StoreUnAlign take "
                    "any address",
                    address, alignment);
    }
}

void CheckBase(Core& core, const Ref& place)
{
    if (place.address % kBlockBytes != 0) {
        Report(core, rules::kIndexedBase,
               "the base is UB address %lu, which is not a multiple of 32 bytes; move the rest into the indices",
               place.address);
    }
}

void ReportUnordered(Core& core, const DeviceRule& rule, uint64_t address, const Call& earlier)
{
    const bool loads = &rule == &rules::kLoadAfterStore, loaded = &rule == &rules::kStoreAfterLoad;
    Report(core, rule,
           "%s UB address %lu, which %s at %s:%d may still be %s; put LocalMemBar<MemType::VEC_%s, MemType::VEC_%s> "
           "between them",
           loads ? "reads" : "writes", address, earlier.name, earlier.site.file, earlier.site.line,
           loaded ? "reading" : "writing", loaded ? "LOAD" : "STORE", loads ? "LOAD" : "STORE");
}

// The first store of this function that may not have written its part of the range yet.
const UseList::Use* FindClash(Instruction& load, const Operand& dst, uint32_t begin, uint32_t end)
{
    return accesses.stores.FindAfter(begin, end, load.function.storeThenLoad, IdOf(dst));
}

// Copies bytes from UB, unchecked, and returns how many lie in the tensor. The rest count as unwritten.
int Fetch(Instruction& load, const Ref& place, int64_t offset, int bytes, Values& values, int to)
{
    Core& core = load.core;
    const int inTensor = std::clamp<int64_t>(int64_t(place.limit) - offset, 0, bytes);
    const int64_t begin = place.address + offset;
    if (core.dry) {
        memset(values.unwritten + to, 1, bytes);
        values.tainted = true;
        return inTensor;
    }
    const LocalMemory& ub = core.state->Local(Memory::UB);
    if (const int64_t inUb = std::min<int64_t>(core.soc().ub - begin, bytes); inUb > 0) {
        memcpy(values.bytes + to, ub.data + begin, inUb);
    }
    if (const Taint taint = core.TaintOf(place, {offset, inTensor})) {
        load.NoteTaint(taint);
        values.tainted = true;
        for (int byte = 0; byte < inTensor; ++byte) {
            values.unwritten[to + byte] = ub.unwritten[(begin + byte) / 64] >> (begin + byte) % 64 & 1;
        }
    }
    if (inTensor < bytes) {
        load.NoteTaint(NewTaint(*core.state, Call{"a load past the end of its tensor", core.state->call.site}));
        values.tainted = true;
        memset(values.unwritten + to + inTensor, 1, bytes - inTensor);
    }
    return inTensor;
}

// For a load with a mask, which says at once what is needed.
void FetchChecked(Instruction& load, const Operand& dst, const Ref& place, int64_t offset, int bytes, Values& values,
                  int to)
{
    Core& core = load.core;
    const int64_t begin = place.address + offset;
    if (begin + bytes > core.soc().ub) {
        core.Breach(Rule::Bounds, "reads UB address %ld; UB holds %u bytes on %s", begin, core.soc().ub,
                    core.soc().name);
    }
    const int inTensor = Fetch(load, place, offset, bytes, values, to);
    if (inTensor > 0) {
        if (const auto* store = FindClash(load, dst, begin, begin + inTensor)) {
            ReportUnordered(core, rules::kLoadAfterStore, std::max<int64_t>(begin, store->begin), store->call);
        }
        core.Read(PIPE_V, place, {offset, inTensor});
        accesses.loads.Assign(
            {uint32_t(begin), uint32_t(begin + inTensor), load.newestLoad, IdOf(dst), core.state->call});
    }
}

void BeginLoad(Instruction& load)
{
    load.newestLoad = ++load.function.serial;
}

// Leaves the checks of a load to the instructions that use its lanes.
void Defer(Instruction& load, const Operand& dst, const Ref& place, int span, int granule, int inTensor)
{
    PendingLoad pending;
    pending.call = load.core.state->call;
    pending.address = place.address;
    pending.serial = load.newestLoad;
    pending.target = IdOf(dst);
    pending.span = span;
    pending.granule = granule;
    pending.inTensor = pending.clashAt = inTensor;
    if (const auto* store = FindClash(load, dst, place.address, place.address + inTensor)) {
        pending.clash = store->call;
        pending.clashAt = std::max<int64_t>(int64_t(store->begin) - int64_t(place.address), 0);
    }
    for (int index = 0; index < dst.registers; ++index) {
        dst.vectors[index].load = pending;
    }
}

void OrderStore(Instruction& store, const Operand& src, uint32_t begin, uint32_t end)
{
    FunctionState& function = store.function;
    // A store waits for the loads that its data come from, and loads keep their order.
    if (const auto* load =
            accesses.loads.FindAfter(begin, end, std::max(function.loadThenStore, store.newestLoad), IdOf(src))) {
        ReportUnordered(store.core, rules::kStoreAfterLoad, std::max(begin, load->begin), load->call);
    }
    // Nor can it pass a store that such a load has waited for.
    const uint32_t awaited = store.newestLoad > function.storeThenLoad ? function.storeThenLoad : 0;
    if (const auto* other =
            accesses.stores.FindAfter(begin, end, std::max(function.storeThenStore, awaited), IdOf(src))) {
        ReportUnordered(store.core, rules::kStoreAfterStore, std::max(begin, other->begin), other->call);
    }
    accesses.stores.Assign({begin, end, ++function.serial, IdOf(src), store.core.state->call});
}

void Put(Instruction& store, const Operand& src, const Ref& place, int64_t offset, const Values& values, int from,
         int bytes)
{
    Core& core = store.core;
    if (bytes == 0) {
        return;
    }
    uint8_t* target = core.Write(PIPE_V, place, {offset, bytes});
    OrderStore(store, src, place.address + offset, place.address + offset + bytes);
    if (core.dry) {
        return;
    }
    memcpy(target, values.bytes + from, bytes);
    for (int byte = 0; values.tainted && byte < bytes;) {
        int run = 0;
        while (byte + run < bytes && values.unwritten[from + byte + run] != 0) {
            target[byte + run++] = kUntouched;
        }
        if (run > 0) {
            core.SetTaint(place, {offset + byte, run}, store.Origin());
        }
        byte += run + 1;
    }
}

// Stores those of the lanes from `first` to `last` that are on, with the first at `offset`.
void PutLanes(Instruction& store, const Operand& src, const Ref& place, int64_t offset, Values& values,
              const Selection& on, int first, int last)
{
    for (int lane = first, end; lane < last; lane = end) {
        end = on.all ? last : lane + 1;
        while (end < last && on.lanes[end] == on.lanes[lane]) {
            ++end;
        }
        const int64_t at = offset + (lane - first) * values.size;
        int64_t bytes = (end - lane) * values.size;
        if (on.lanes[lane] == Selection::Unknown && !store.core.dry) {
            for (int each = lane; each < end; ++each) {
                values.Spoil(each);
            }
            bytes = std::clamp<int64_t>(int64_t(place.limit) - at, 0, bytes);
        } else if (on.lanes[lane] != Selection::On) {
            continue;
        }
        Put(store, src, place, at, values, lane * values.size, bytes);
    }
}

void PutUnaligned(Instruction& store, const Operand& src, const Ref& place, const Values& values, int bytes,
                  UnalignReg& unaligned)
{
    std::vector<Tail>& tails = accesses.tails;
    if (unaligned.tail == 0 || unaligned.tail > tails.size()) {
        tails.push_back({store.core.state->call, 0, false});
        unaligned.tail = tails.size();
    }
    Tail& tail = tails[unaligned.tail - 1];
    if (tail.waits && tail.end != place.address) {
        Report(store.core, rules::kUnalignedTail,
               "starts at UB address %lu, while its register holds the bytes before address %lu; call StoreUnAlignPost "
               "first",
               place.address, tail.end);
    }
    const uint64_t end = place.address + bytes;
    tail = {store.core.state->call, end, (tail.waits || bytes > 0) && end % kBlockBytes != 0};
    Put(store, src, place, 0, values, 0, bytes);
}

}  // namespace

void BeginAccesses(FunctionState& function)
{
    function.storeThenLoad = function.storeThenStore = function.loadThenStore = function.serial;
    accesses.loads.uses.clear();
    accesses.stores.uses.clear();
    accesses.tails.clear();
}

void EndAccesses(Core& core)
{
    for (const Tail& tail : accesses.tails) {
        if (tail.waits) {
            core.state->call = tail.call;
            Report(core, rules::kUnalignedTail,
                   "leaves the bytes before UB address %lu in its register when the vector function ends; call "
                   "StoreUnAlignPost",
                   tail.end);
        }
    }
}

void CheckLoad(Core& core, PendingLoad& load, int bytes)
{
    const int from = load.checked, end = std::min<int>(bytes, load.inTensor);
    if (end <= from) {
        return;
    }
    load.checked = end == load.inTensor ? load.span : end;
    const Call user = core.state->call;
    core.state->call = load.call;
    if (load.clashAt < end) {
        ReportUnordered(core, rules::kLoadAfterStore, load.address + load.clashAt, load.clash);
    }
    core.Read(PIPE_V, {load.address, load.inTensor, Memory::UB, DType::U8}, {from, end - from});
    accesses.loads.Assign({load.address + from, load.address + end, load.serial, load.target, load.call});
    core.state->call = user;
}

void LoadLanes(const Call& call, LoadDist dist, const Operand& dst, const Operand* second, const void* address,
               const UnalignReg* unaligned)
{
    const LoadForm& form = kLoadForms[static_cast<int>(dist)];
    Instruction load(call, form.step == 2 ? Opcode::LoadTwo : Opcode::Load, dst);
    const Ref place = Locate(load.core, address);
    if (unaligned == nullptr) {
        RequireAligned(load.core, place.address, form.alignment);
    } else if (!unaligned->primed && place.address % kBlockBytes != 0) {
        Report(load.core, rules::kUnprimedLoad,
               "takes its first bytes from a register that holds none; call LoadUnAlignPre first");
    }
    BeginLoad(load);
    // A tensor of two registers has only the plain form.
    const bool plain = dist == LoadDist::DIST_NORM || dst.registers == 2;
    const int lanes = kVectorBytes / form.size, taken = lanes / form.fills * form.step;
    const int span = plain ? kVectorBytes * dst.registers : std::min(taken, form.period) * form.size;
    const int granule = plain ? 1 : taken > form.period ? span : form.size * form.step;
    Values memory(1, span);
    const int inTensor = Fetch(load, place, 0, span, memory, 0);
    for (const Operand* each : {&dst, second}) {
        if (each == nullptr) {
            continue;
        }
        if (plain) {
            load.Write(*each, memory);
        } else {
            Values values(form.size, lanes);
            for (int lane = 0; lane < lanes; lane += form.padded ? form.fills : 1) {
                values.CopyLane(lane, memory, (lane / form.fills * form.step + (each == second)) % form.period);
            }
            load.Write(*each, values);
        }
        Defer(load, *each, place, span, granule, inTensor);
    }
}

void PrimeLoad(const Call& call, UnalignReg& unaligned)
{
    const Instruction load(call, Opcode::Load, {});
    unaligned.primed = true;
}

void LoadBlocks(const Call& call, const Operand& dst, const void* address, uint32_t stride, const Operand* index,
                const MaskReg& mask)
{
    constexpr int kBlocks = kVectorBytes / kBlockBytes;
    Instruction load(call, Opcode::LoadTwo, dst);
    const Ref place = Locate(load.core, address);
    RequireAligned(load.core, place.address, kBlockBytes);
    if (index == nullptr) {
        load.TimeBlocks(place.address, stride, false);
    }
    const Selection on = load.Select(&mask, LanesOf(dst));
    const Values offsets = index != nullptr ? load.Read(*index, kBlocks, LanesOf(*index)) : Values(4, kBlocks);
    BeginLoad(load);
    Values values(kBlockBytes, kBlocks);
    for (int block = 0, lanes = on.count / kBlocks; block < kBlocks; ++block) {
        const Selection::State* first = on.lanes + block * lanes;
        const bool needed = std::count(first, first + lanes, Selection::On) > 0;
        const bool unsure = std::count(first, first + lanes, Selection::Unknown) > 0;
        const int64_t offset = index != nullptr ? offsets.Get(block) : int64_t{uint16_t(stride)} * block * kBlockBytes;
        if (needed && !offsets.IsUnwritten(block)) {
            RequireAligned(load.core, place.address + offset, kBlockBytes);
            FetchChecked(load, dst, place, offset, kBlockBytes, values, block * kBlockBytes);
        } else if (needed || unsure) {
            values.Spoil(block);
        }
    }
    load.Write(dst, values);
}

void GatherLanes(const Call& call, const Operand& dst, const void* address, int size, const Operand& index,
                 const MaskReg& mask)
{
    Instruction load(call, Opcode::LoadTwo, dst);
    const Ref place = Locate(load.core, address);
    CheckBase(load.core, place);
    const Selection on = load.Select(&mask, LanesOf(dst));
    load.core.RequireRange("the count of the indices", LanesOf(index), on.count, kVectorBytes);
    const Values indices = load.Read(index, on.end, LanesOf(index));
    BeginLoad(load);
    Values values(dst);
    for (int lane = 0; lane < on.end; ++lane) {
        if (on.lanes[lane] == Selection::On && !indices.IsUnwritten(lane)) {
            FetchChecked(load, dst, place, int64_t{uint32_t(indices.Get(lane))} * size, size, values, lane * dst.size);
        } else {
            values.Spoil(lane);
        }
    }
    load.Write(dst, values, on);
}

void LoadMask(const Call& call, AscendC::Reg::MaskDist dist, MaskReg& dst, const void* address)
{
    using AscendC::Reg::MaskDist;
    const int span = dist == MaskDist::DIST_US ? 16 : dist == MaskDist::DIST_DS ? 64 : 32;
    Instruction load(call, Opcode::Load, {});
    const Ref place = Locate(load.core, address);
    RequireAligned(load.core, place.address, std::min<int>(span, kBlockBytes));
    BeginLoad(load);
    Values memory(1, span), bits(1, kVectorBytes);
    const int inTensor = Fetch(load, place, 0, span, memory, 0);
    for (int bit = 0; bit < kVectorBytes; ++bit) {
        const int from = bit * span / 32;
        bits.CopyLane(bit, memory, from / 8);
        bits.bytes[bit] = bits.bytes[bit] >> from % 8 & 1;
    }
    load.Write(BitsOfMask(dst), bits);
    Defer(load, BitsOfMask(dst), place, span, 1, inTensor);
}

void StoreLanes(const Call& call, StoreDist dist, void* address, const Operand& src, const Operand* second,
                const MaskReg& mask)
{
    const StoreForm& form = kStoreForms[static_cast<int>(dist)];
    Instruction store(call, second != nullptr ? Opcode::StoreTwo : Opcode::Store, src);
    const Ref place = Locate(store.core, address);
    RequireAligned(store.core, place.address, form.alignment);
    if (form.lanes == StoreForm::First) {
        return Put(store, src, place, 0, store.Read(src, form.size, kVectorBytes), 0, form.size);
    }
    if (form.lanes == StoreForm::Interleaved) {
        const Values sources[] = {store.Read(src), store.Read(*second)};
        Values woven(form.size, 2 * kVectorBytes / form.size);
        for (int lane = 0; lane < woven.count; ++lane) {
            woven.CopyLane(lane, sources[lane % 2], lane / 2);
        }
        return Put(store, src, place, 0, woven, 0, 2 * kVectorBytes);
    }
    const bool whole = form.stored == form.size;
    const int size = form.size == 0 || src.registers == 2 || (whole && src.size == 8) ? src.size : form.size;
    const Selection on = store.Select(&mask, kVectorBytes * src.registers / size);
    Values values = store.Read(src, on);
    values.Resize(size);
    if (whole) {
        return PutLanes(store, src, place, 0, values, on, 0, on.end);
    }
    Values packed(form.stored, on.count);
    for (int lane = 0; lane < on.end; ++lane) {
        packed.CopyBytes(lane * form.stored, values, lane * size, form.stored);
    }
    PutLanes(store, src, place, 0, packed, on, 0, on.end);
}

void StoreBlocks(const Call& call, void* address, const Operand& src, uint32_t stride, const MaskReg& mask)
{
    Instruction store(call, Opcode::StoreTwo, src);
    const Ref place = Locate(store.core, address);
    RequireAligned(store.core, place.address, kBlockBytes);
    store.TimeBlocks(place.address, stride, true);
    const Selection on = store.Select(&mask, LanesOf(src));
    Values values = store.Read(src, on);
    for (int block = 0, lanes = kBlockBytes / src.size; block * lanes < on.end; ++block) {
        PutLanes(store, src, place, int64_t{uint16_t(stride)} * block * kBlockBytes, values, on, block * lanes,
                 (block + 1) * lanes);
    }
}

void ScatterLanes(const Call& call, void* address, const Operand& src, const Operand& index, const MaskReg& mask)
{
    Instruction store(call, Opcode::StoreTwo, src);
    Core& core = store.core;
    const Ref place = Locate(core, address);
    CheckBase(core, place);
    // Of bytes, it takes every second.
    const int size = std::max<int>(src.size, 2);
    const Selection on = store.Select(&mask, kVectorBytes * src.registers / size);
    core.RequireRange("the count of the indices", LanesOf(index), on.count, kVectorBytes);
    const Values values = store.Read(src, on), indices = store.Read(index, on.end, LanesOf(index));
    for (int lane = 0; lane < on.end; ++lane) {
        if (on.lanes[lane] == Selection::On && !indices.IsUnwritten(lane)) {
            Put(store, src, place, int64_t{uint32_t(indices.Get(lane))} * src.size, values, lane * size, src.size);
        } else if (on.lanes[lane] != Selection::Off && !core.dry) {
            const Taint taint = store.Origin();
            const Call& origin = core.state->taintOrigins[taint - 1];
            core.Breach(
                Rule::Unwritten,
                "the index or the mask of lane %d comes from data that was never written, first read by %s at %s:%d",
                lane, origin.name, origin.site.file, origin.site.line);
        }
    }
}

void StoreLeading(const Call& call, void* address, const Operand& src, int64_t count, UnalignReg& unaligned)
{
    Instruction store(call, Opcode::Store, src);
    store.core.RequireRange("the count of elements", count, 0, LanesOf(src));
    PutUnaligned(store, src, Locate(store.core, address), store.Read(src, count, LanesOf(src)), count * src.size,
                 unaligned);
}

void StoreSqueezed(const Call& call, void* address, const Operand& src, UnalignReg& unaligned)
{
    Instruction store(call, Opcode::Store, src);
    FunctionState& function = store.function;
    const int64_t bytes = std::max<int64_t>(function.lastSqueezed, 0), before = function.squeezedBytes - bytes;
    if (function.lastSqueezed < 0) {
        Report(store.core, rules::kSqueezeThenStore,
               "has no count; put a Squeeze with GatherMaskMode::STORE_REG before each such store");
    }
    function.lastSqueezed = -1;
    Ref place = Locate(store.core, address);
    place.address += before;
    place.limit = std::max<int64_t>(int64_t(place.limit) - before, 0);
    PutUnaligned(store, src, place, store.Read(src, bytes, kVectorBytes), bytes, unaligned);
}

void FinishStore(const Call& call, UnalignReg& unaligned)
{
    const Instruction store(call, Opcode::Store, {});
    std::vector<Tail>& tails = accesses.tails;
    if (unaligned.tail != 0 && unaligned.tail <= tails.size()) {
        tails[unaligned.tail - 1].waits = false;
    }
}

void StoreMask(const Call& call, void* address, const MaskReg& src, int step, UnalignReg* unaligned)
{
    Instruction store(call, Opcode::Store, {});
    const Values bits = store.Read(BitsOfMask(src));
    Values packed(1, kVectorBytes / 8 / step);
    for (int bit = 0; bit < kVectorBytes / step; ++bit) {
        packed.bytes[bit / 8] |= bits.bytes[bit * step] << bit % 8;
        if (bits.IsUnwritten(bit * step)) {
            packed.Spoil(bit / 8);
        }
    }
    const Ref place = Locate(store.core, address);
    RequireAligned(store.core, place.address, packed.count);
    if (unaligned != nullptr) {
        PutUnaligned(store, BitsOfMask(src), place, packed, packed.count, *unaligned);
    } else {
        Put(store, BitsOfMask(src), place, 0, packed, 0, packed.count);
    }
}

}  // namespace opreg::host::reg
