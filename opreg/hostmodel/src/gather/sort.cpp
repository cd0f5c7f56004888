// Sort32, MrgSort, Sort and Extract.
#include "parts/gather/sort.h"

#include <algorithm>

#include "dry_run.h"
#include "scores.h"

namespace opreg::host {
namespace {

struct LastMerge {
    bool suspended;
    uint16_t counts[4];
};

struct List {
    uint32_t address;
    int64_t length;
    int64_t taken;
};

// Each lane's place is the number of lanes that go before it. This has no branch to mispredict.
OPREG_WIDE void OrderRepeat(uint32_t* order, const int32_t* ranks)
{
    int32_t places[kSortLanes] = {};
    for (int32_t other = 0; other < kSortLanes; ++other) {
        for (int32_t lane = 0; lane < kSortLanes; ++lane) {
            places[lane] += (ranks[other] > ranks[lane]) | ((ranks[other] == ranks[lane]) & (other < lane));
        }
    }
    for (int32_t lane = 0; lane < kSortLanes; ++lane) {
        order[places[lane]] = lane;
    }
}

// Fills `addresses` with the two words of each record in turn, and gives the number of records.
int64_t Merge(uint32_t* addresses, const uint8_t* ub, List (&lists)[4], int ways, int64_t size, bool suspends)
{
    // A head is its rank, and below that its list, so that the greatest is next and the earlier list wins a tie.
    constexpr int64_t kExhausted = INT64_MIN;
    const auto head = [&](int way) {
        const List& list = lists[way];
        return list.taken < list.length ? RankOf(ub + list.address + list.taken * kRecordBytes, size) * int64_t{4} + 3 - way
                                        : kExhausted;
    };
    int64_t heads[4] = {head(0), head(1), head(2), head(3)};
    if (suspends && std::count(heads, heads + ways, kExhausted) > 0) {
        return 0;
    }
    for (int64_t count = 0;;) {
        const int64_t next = std::max(std::max(heads[0], heads[1]), std::max(heads[2], heads[3]));
        if (next == kExhausted) {
            return count;
        }
        const int way = 3 - (next & 3);
        addresses[2 * count] = lists[way].address + lists[way].taken++ * kRecordBytes;
        addresses[2 * count + 1] = addresses[2 * count] + 4;
        ++count;
        heads[way] = head(way);
        if (suspends && heads[way] == kExhausted) {
            return count;
        }
    }
}

// An unwritten score may have gone anywhere, so it spoils the whole result. An unwritten index spoils only itself.
Taint TaintOfScores(Core& core, const List (&lists)[4], int64_t size)
{
    Taint taint = 0;
    for (const List& list : lists) {
        const int64_t seen = std::min(list.length, list.taken + 1);
        taint = taint != 0 ? taint : core.TaintOf(WholeUb(core), {list.address, size, seen, kRecordBytes});
    }
    return taint;
}

void RequireRepeatable(Core& core, const Ref (&lists)[4], const AscendC::MrgSort4Info& info)
{
    bool regular = info.validBit == 15 && !info.ifExhaustedSuspension;
    for (int way = 1; regular && way < 4; ++way) {
        regular = info.elementLengths[way] == info.elementLengths[0] &&
                  lists[way].address == lists[0].address + way * info.elementLengths[0] * kRecordBytes;
    }
    if (!regular) {
        core.Fault(Rule::Usage, "repeats only four adjacent lists of one length, without ifExhaustedSuspension");
    }
}

}  // namespace

void RequireScores(Core& core, const Ref& scores, const char* operand)
{
    core.RequireType(scores.type, {DType::F16, DType::F32});
    core.RequireLocal(scores, Memory::UB, operand);
}

void OrderScores(uint32_t* order, uint64_t* keys, const uint8_t* scores, int64_t size, int64_t count, bool largestFirst)
{
    for (int64_t i = 0; i < count; ++i) {
        keys[i] = uint64_t(int64_t{INT32_MAX} - RankOf(scores + i * size, size, largestFirst)) << 32 | i;
    }
    std::sort(keys, keys + count);
    std::copy(keys, keys + count, order);
}

void SortScores(const Call& call, const Ref& dst, const Ref& scores, const Ref& indices, const Ref* spare, int32_t repeats)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    RequireScores(core, scores, "the score tensor");
    core.RequireLocal(indices, Memory::UB, "the index tensor");
    core.RequireLocal(dst, Memory::UB, "dst");
    core.RequireRange("repeatTime", repeats, 0, 255);
    const int64_t size = SizeOf(scores.type);
    const int64_t count = repeats * kSortLanes;
    const int64_t length = spare != nullptr ? count : kSortLanes;
    const uint8_t* values = core.Read(PIPE_V, scores, {0, count * size});
    const bool tainted = ReadVector(core, indices, {0, count * 4}) != 0;
    for (int64_t run = kSortLanes; run < 4 * length; run *= 4) {
        core.CountWork(PIPE_V, count * kRecordBytes / kBlockBytes, Effort::Sort);
    }
    if (core.dry) {
        core.Write(PIPE_V, dst, {0, count * kRecordBytes});
        return length > kSortLanes ? Clobber(core, *spare, count * kRecordBytes, "tmp") : void();
    }
    // A record is moved in pieces of a score's size. The spare half of a half's word is zeroed afterwards.
    const int64_t pieces = kRecordBytes / size;
    uint32_t* order = ScratchArray<uint32_t>(core, length);
    uint32_t* addresses = ScratchArray<uint32_t>(core, count * pieces);
    Taint* spoilt = ScratchArray<Taint>(core, repeats);
    for (int64_t first = 0; first < count; first += length) {
        if (length == kSortLanes) {
            int32_t ranks[kSortLanes];
            for (int64_t i = 0; i < kSortLanes; ++i) {
                ranks[i] = RankOf(values + (first + i) * size, size);
            }
            OrderRepeat(order, ranks);
        } else {
            OrderScores(order, ScratchArray<uint64_t>(core, length), values, size, length, true);
        }
        for (int64_t i = 0; i < length; ++i) {
            uint32_t* record = addresses + (first + i) * pieces;
            record[0] = record[pieces / 2 - 1] = scores.address + (first + order[i]) * size;
            record[pieces / 2] = indices.address + (first + order[i]) * 4;
            record[pieces - 1] = record[pieces / 2] + 4 - size;
        }
        spoilt[first / length] = core.TaintOf(scores, {first * size, length * size});
    }
    const Shuffle sorted(core, addresses, count * pieces, size, tainted);
    if (length > kSortLanes) {
        Clobber(core, *spare, count * kRecordBytes, "tmp");
    }
    uint8_t* records = sorted.Put(dst, 0, 0, count * pieces);
    for (int64_t i = 0; size == 2 && i < count; ++i) {
        memset(records + i * kRecordBytes + 2, 0, 2);
    }
    for (int64_t first = 0; first < count; first += length) {
        if (spoilt[first / length] != 0) {
            core.SetTaint(dst, {first * kRecordBytes, length * kRecordBytes}, spoilt[first / length]);
        }
    }
}

void MergeLists(const Call& call, const Ref& dst, const Ref (&sources)[4], const AscendC::MrgSort4Info& info)
{
    static const char* const kNames[] = {"src1", "src2", "src3", "src4"};
    Core& core = Enter(call);
    LastMerge& last = core.Extension<LastMerge>();
    last = {info.ifExhaustedSuspension, {}};
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    RequireScores(core, dst, "dst");
    if (info.validBit != 3 && info.validBit != 7 && info.validBit != 15) {
        core.Fault(Rule::Usage, "validBit is %u; it must be 3, 7 or 15", info.validBit);
    }
    const int ways = __builtin_popcount(info.validBit);
    int64_t total = 0;
    for (int way = 0; way < ways; ++way) {
        core.RequireLocal(sources[way], Memory::UB, kNames[way], kRecordBytes);
        core.RequireRange("an element length", info.elementLengths[way], 0, 4095);
        total += info.elementLengths[way];
    }
    if (info.repeatTimes > 1) {
        RequireRepeatable(core, sources, info);
    }
    const int64_t size = SizeOf(dst.type);
    uint32_t* addresses = ScratchArray<uint32_t>(core, 2 * total);
    for (int64_t repeat = 0; repeat < info.repeatTimes; ++repeat) {
        const int64_t at = repeat * total * kRecordBytes;
        List lists[4] = {};
        bool tainted = false;
        for (int way = 0; way < ways; ++way) {
            lists[way] = {uint32_t(sources[way].address + at), info.elementLengths[way], 0};
            tainted |= ReadVector(core, sources[way], {at, lists[way].length * kRecordBytes}) != 0;
        }
        if (core.dry) {
            core.Write(PIPE_V, dst, {at, info.ifExhaustedSuspension ? kRecordBytes : total * kRecordBytes});
            core.CountWork(PIPE_V, CeilDiv(total * kRecordBytes, kBlockBytes), Effort::Sort);
            if (info.ifExhaustedSuspension) {
                NoteDataRead(core, dst.type);  // the scores decide where it stops, and here it takes them all
            }
            std::copy(info.elementLengths, info.elementLengths + ways, last.counts);
            continue;
        }
        const int64_t count = Merge(addresses, core.Data(WholeUb(core)), lists, ways, size, info.ifExhaustedSuspension);
        for (int way = 0; way < ways; ++way) {
            last.counts[way] = lists[way].taken;
            if (Overlap(dst.address, info.repeatTimes * count * kRecordBytes, lists[way].address, lists[way].length * kRecordBytes)) {
                core.Fault(Rule::Usage, "dst overlaps %s", kNames[way]);
            }
        }
        Shuffle(core, addresses, 2 * count, 4, tainted).Put(dst, at, 0, 2 * count);
        if (const Taint taint = tainted ? TaintOfScores(core, lists, size) : 0) {
            core.SetTaint(dst, {at, count * kRecordBytes}, taint);
        }
        core.CountWork(PIPE_V, CeilDiv(count * kRecordBytes, kBlockBytes), Effort::Sort);
    }
}

const uint16_t* MergedCounts(const Call& call)
{
    Core& core = Enter(call);
    const LastMerge& last = core.Extension<LastMerge>();
    if (core.Runs(AscendC::AIV) && !last.suspended) {
        core.Fault(Rule::Usage, "must follow a MrgSort with ifExhaustedSuspension");
    }
    if (core.dry) {
        NoteDataRead(core, DType::U16);
    }
    return last.counts;
}

void CheckScores(const Call& call, const Ref& scores, int32_t repeats)
{
    Core& core = Enter(call);
    if (core.Runs(AscendC::AIV)) {
        RequireScores(core, scores, "src");
        core.RequireRange("repeatTime", repeats, 0, 255);
    }
}

void SplitRecords(const Call& call, const Ref& scores, const Ref& indices, const Ref& records, int32_t repeats)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    RequireScores(core, records, "sorted");
    core.RequireLocal(scores, Memory::UB, "dstValue");
    core.RequireLocal(indices, Memory::UB, "dstIndex");
    core.RequireRange("repeatTime", repeats, 0, 255);
    const int64_t count = repeats * kSortLanes;
    uint32_t* addresses = ScratchArray<uint32_t>(core, count);
    const auto split = [&](const Ref& dst, int64_t offset) {
        for (int64_t i = 0; i < count; ++i) {
            addresses[i] = records.address + i * kRecordBytes + offset;
        }
        const bool tainted = ReadVector(core, records, {0, count * kRecordBytes}) != 0;
        Shuffle(core, addresses, count, SizeOf(dst.type), tainted).Put(dst, 0, 0, count);
        core.CountWork(PIPE_V, count * kRecordBytes / kBlockBytes, Effort::GatherMask);
    };
    split(scores, 0);
    split(indices, 4);
}

}  // namespace opreg::host
