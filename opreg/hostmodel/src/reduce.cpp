// Reductions, in the hardware's order of addition: a binary tree within a repeat, rounded at every level.
#include "model/reduce.h"

#include <string.h>

#include "device_rules.h"
#include "dry_run.h"
#include "stream.h"

namespace opreg::host {
namespace {

using AscendC::ReduceOrder;
using AscendC::ReduceType;

constexpr int kMostLanes = 128;

struct Result {
    float value;
    uint32_t index;
    Taint taint;
    bool covered;
};

// A sum of halves stops at the largest finite one.
float RoundSum(float sum, DType type)
{
    if (type == DType::F32) {
        return sum;
    }
    const bool overflows = __builtin_isfinite(sum) && __builtin_fabsf(sum) > 65504.0f;
    return overflows ? __builtin_copysignf(65504.0f, sum) : float(half(sum));
}

// Uses `values` as its working space.
float SumTree(float* values, int64_t count, DType type)
{
    for (; count > 1; count = (count + 1) / 2) {
        for (int64_t i = 0; i < count / 2; ++i) {
            values[i] = RoundSum(values[2 * i] + values[2 * i + 1], type);
        }
        if (count % 2 != 0) {
            values[count / 2] = values[count - 1];
        }
    }
    return values[0];
}

// The same trees for every `size` values, a level of all of them at a time. The sums end up first in `values`.
OPREG_WIDE void SumFloatTrees(float* values, int32_t count, int32_t size)
{
    float level[kMostLanes / 2];
    for (; size > 1; size /= 2) {
        count /= 2;
#pragma omp simd
        for (int32_t i = 0; i < count; ++i) {
            level[i] = values[2 * i] + values[2 * i + 1];
        }
        memcpy(values, level, count * sizeof(float));
    }
}

// The first of equal values wins, and NaN beats every number.
bool Beats(ReduceType type, float value, float best)
{
    return best == best && !(type == ReduceType::MAX ? value <= best : value >= best);
}

// Reduces each `size` lanes of one repeat.
void ReduceRepeat(ReduceType type, const Plan& plan, const Stream& src, int64_t repeat, int32_t size, Result* results)
{
    alignas(64) uint8_t raw[kRepeatBytes] = {};
    float values[kMostLanes];
    Convert(values, DType::F32, src.Fetch(repeat, raw), src.ref.type, plan.width);
    memset(results, 0, sizeof(Result) * (plan.width / size));
    plan.ForRuns(repeat, [&](int32_t first, int32_t count) {
        for (int32_t lane = first; lane < first + count;) {
            Result& result = results[lane / size];
            const int32_t groupEnd = (lane / size + 1) * size, end = groupEnd < first + count ? groupEnd : first + count;
            result = result.covered ? result : Result{values[lane], uint32_t(lane), 0, true};
            float best = result.value;
            uint32_t index = result.index;
            for (int32_t at = lane; type != ReduceType::SUM && at < end; ++at) {
                const bool beats = Beats(type, values[at], best);
                best = beats ? values[at] : best;
                index = beats ? at : index;
            }
            result.value = best;
            result.index = index;
            for (int32_t at = lane; src.tainted && result.taint == 0 && at < end; ++at) {
                result.taint = src.TaintAt(repeat, at);
            }
            lane = end;
        }
    });
    if (type != ReduceType::SUM) {
        return;
    }
    const bool wide = src.ref.type == DType::F32;
    if (wide) {
        SumFloatTrees(values, plan.width, size);
    }
    for (int32_t group = 0; group < plan.width / size; ++group) {
        results[group].value = wide ? values[group] : SumTree(values + group * size, size, src.ref.type);
    }
}

Bits BitsAs(DType type, float value) { return type == DType::F32 ? BitsOf(value) : BitsOf(half(value)); }

// An index is an integer's bits in an element of the float type.
void Put(Core& core, const Ref& dst, int64_t offset, const Result& result, ReduceOrder order)
{
    const int64_t size = SizeOf(dst.type);
    const Bits value = BitsAs(dst.type, result.value);
    const Bits bits = order == ReduceOrder::ORDER_ONLY_VALUE   ? value
                      : order == ReduceOrder::ORDER_ONLY_INDEX ? result.index
                      : order == ReduceOrder::ORDER_VALUE_INDEX ? value | Bits{result.index} << size * 8
                                                                : result.index | value << size * 8;
    const Span span{offset, order == ReduceOrder::ORDER_ONLY_VALUE ? size : order == ReduceOrder::ORDER_ONLY_INDEX ? 4 : 2 * size};
    memcpy(core.Data(dst) + offset, &bits, span.bytes);
    core.SetTaint(dst, span, result.taint);
}

void Fold(ReduceType type, DType dtype, Result& all, const Result& part, int64_t firstIndex)
{
    const Taint taint = all.taint != 0 ? all.taint : part.taint;
    if (type == ReduceType::SUM) {
        all.value = RoundSum(all.value + part.value, dtype);
    } else if (!all.covered || Beats(type, part.value, all.value)) {
        all = {part.value, uint32_t(firstIndex + part.index), 0, true};
    }
    all.taint = taint;
}

void Remember(Core& core, ReduceType type, DType dtype, const Result& all)
{
    if (type == ReduceType::SUM) {
        core.registers.accumulator = BitsAs(dtype, all.value);
    } else {
        core.registers.extremum[0] = BitsAs(dtype, all.value);
        core.registers.extremum[1] = all.index;
    }
}

void RequireFloats(Core& core, DType dst, DType src)
{
    if (core.soc().arch == kArch950 && !IsFloat(src)) {
        core.Fault(Rule::Unsupported, "the host model lacks the 950's reductions of %s", NameOf(src));
    }
    core.RequireType(src, {DType::F16, DType::F32});
    core.RequireType(dst, {src});
}

}  // namespace

void ReduceGroups(const Call& call, ReduceType type, Group group, const Lanes& lanes, const Operand& dst,
                  const Operand& srcOperand, ReduceOrder order)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    const DType dtype = srcOperand.ref.type;
    RequireFloats(core, dst.ref.type, dtype);
    if (group == Group::Pair && type != ReduceType::SUM) {
        core.Fault(Rule::Unsupported, "takes only ReduceType::SUM");
    }
    core.RequireRange("repeatTime", lanes.repeats, 0, 255);
    RequireWithin(core, rules::kStrideRange, "dstRepStride", dst.repeatStride, 0, UINT16_MAX);
    RequireWithin(core, rules::kStrideRange, "srcBlkStride", srcOperand.blockStride, 0, UINT16_MAX);
    RequireWithin(core, rules::kStrideRange, "srcRepStride", srcOperand.repeatStride, 0, UINT16_MAX);
    const Plan plan(core, lanes, BitsIn(dtype));
    order = type == ReduceType::SUM ? ReduceOrder::ORDER_ONLY_VALUE : order;
    const int32_t size = group == Group::Pair ? 2 : group == Group::Block ? plan.width / 8 : plan.width;
    const int32_t groups = plan.width / size;
    const int64_t each = order == ReduceOrder::ORDER_ONLY_VALUE ? SizeOf(dtype) : order == ReduceOrder::ORDER_ONLY_INDEX ? 4 : 2 * SizeOf(dtype);
    core.RequireLocal(dst.ref, Memory::UB, "dst", groups * each < kBlockBytes ? groups * each : kBlockBytes);
    Stream src(core, plan, srcOperand, "src");
    src.Read();

    Result all{}, results[kMostLanes / 2];
    if (core.dry && plan.repeats > 0) {
        // Only the groups that the mask reaches are written, and the last repeat may have fewer.
        for (const int64_t repeat : {int64_t{0}, plan.repeats - 1}) {
            plan.ForRuns(repeat, [&](int32_t first, int32_t count) {
                const int64_t stride = dst.repeatStride * groups * each, skipped = first / size * each;
                core.Accumulate(PIPE_V, dst.ref, {repeat * stride + skipped, CeilDiv(first + count, size) * each - skipped,
                                                  repeat == plan.repeats - 1 ? 1 : plan.repeats - 1, stride});
            });
        }
    }
    for (int64_t repeat = 0; !core.dry && repeat < plan.repeats; ++repeat) {
        ReduceRepeat(type, plan, src, repeat, size, results);
        // A group that the mask leaves out keeps what dst held.
        int32_t first = 0, last = groups - 1;
        for (; !results[first].covered; ++first) {}
        for (; !results[last].covered; --last) {}
        const int64_t base = repeat * dst.repeatStride * groups * each;
        core.Accumulate(PIPE_V, dst.ref, {base + first * each, (last + 1 - first) * each});
        CheckLaterRepeats(core, plan, src, repeat, dst.ref.address + base + first * each, dst.ref.address + base + (last + 1) * each);
        for (int32_t index = first; index <= last; ++index) {
            if (results[index].covered) {
                Put(core, dst.ref, base + index * each, results[index], order);
            }
        }
        Fold(type, dtype, all, results[0], repeat * plan.width);
    }
    if (group == Group::Repeat) {
        Remember(core, type, dtype, all);
    }
    if (group == Group::Repeat && plan.repeats == 1) {
        core.PadBlock(dst.ref, 0);
    }
    const bool quick = group == Group::Pair || (group == Group::Block && dtype == DType::F32);
    core.CountWork(PIPE_V, plan.repeats * 8, quick ? Effort::Plain : Effort::Reduce);
}

void ReduceAll(const Call& call, ReduceType type, const Lanes& lanes, const Ref& dst, const Operand& srcOperand,
               const Ref& work, bool withIndex)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    const DType dtype = srcOperand.ref.type;
    RequireFloats(core, dst.type, dtype);
    const Plan plan(core, lanes, BitsIn(dtype));
    const int64_t bytes = SizeOf(dtype) * (withIndex ? 2 : 1);
    core.RequireLocal(dst, Memory::UB, "dst", SizeOf(dtype));
    Stream src(core, plan, srcOperand, "src");
    src.Read();

    float* sums = reinterpret_cast<float*>(core.Scratch(plan.repeats * sizeof(float)));
    Result all{}, part;
    for (int64_t repeat = 0; !core.dry && repeat < plan.repeats; ++repeat) {
        ReduceRepeat(type, plan, src, repeat, plan.width, &part);
        Fold(type, dtype, all, part, repeat * (plan.packed ? plan.width : srcOperand.repeatStride * plan.width / 8));
        sums[repeat] = part.value;
    }
    // Only the sum of a count, on A2, adds its repeats one after another; the rest go through the work tensor.
    const bool accumulates = type == ReduceType::SUM && plan.packed && core.soc().arch == kArchA2;
    if (type == ReduceType::SUM && plan.repeats > 0 && !accumulates && !core.dry) {
        all.value = SumTree(sums, plan.repeats, dtype);
    }
    if (plan.repeats > 1 && !accumulates) {
        const Span partials{0, plan.repeats * bytes};
        core.RequireLocal(work, Memory::UB, "sharedTmpBuffer", SizeOf(dtype));
        core.Accumulate(PIPE_V, work, partials);
        core.SetTaint(work, partials, core.FreshTaint());
    }
    core.Write(PIPE_V, dst, {0, bytes});
    Put(core, dst, 0, all, withIndex ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE);
    core.PadBlock(dst, 0);
    Remember(core, type, dtype, all);
    core.CountWork(PIPE_V, plan.repeats * 8, Effort::Reduce);
    // dav_c220/kernel_operator_vec_reduce_impl.h: the scalar unit waits for the result and stores it, except in a sum with a
    // mask whose partial sums pass one repeat.
    const bool endsOnVector = type == ReduceType::SUM && !plan.packed && plan.repeats > plan.width;
    if (core.soc().arch == kArchA2 && plan.repeats > 0 && !endsOnVector) {
        core.Order(PIPE_V, PIPE_S);
    }
}

Bits ReductionRegister(const Call& call, int32_t which)
{
    Core& core = Enter(call);
    core.Order(PIPE_V, PIPE_S);
    if (core.dry) {
        NoteDataRead(core, DType::F32);
    }
    return which == 0 ? core.registers.accumulator : core.registers.extremum[which - 1];
}

}  // namespace opreg::host
