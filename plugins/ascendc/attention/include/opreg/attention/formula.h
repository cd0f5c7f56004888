// What a score's formula needs around its own vector calls: a tile of each thing that it reads, and for the gradient
// a way back to the further inputs. scores.h and backward.h say what the generated classes hold.
#ifndef OPREG_ATTENTION_FORMULA_H
#define OPREG_ATTENTION_FORMULA_H

#include "opreg/attention/scores.h"
#include "opreg/formula/views.h"

namespace opreg::kinds::attention {

using formula::Synchronize;

// What indexes an axis of a further input. NONE is for an axis of 1.
enum Axis { BATCH, HEAD, KV_HEAD, QUERY, KEY, NONE, AXES };

// One way to read a further input. An index at or past its limit reads 0. The stride of KEY is 0 or 1.
struct Source {
    uint64_t address;
    uint64_t totals;  // of its gradient, in float32
    int64_t strides[AXES];
    int64_t limits[AXES];
};

template <typename... Axes>
Source MakeSource(const opreg::Tensor& tensor, const uint8_t* totals, Axes... each)
{
    Source source{reinterpret_cast<uint64_t>(tensor.Data()), reinterpret_cast<uint64_t>(totals), {}, {}};
    for (int64_t& limit : source.limits) {
        limit = tensor.Numel() > 0 ? INT64_MAX : 0;
    }
    const Axis axes[] = {each..., NONE};
    int64_t stride = 1;
    for (int32_t index = tensor.rank - 1; index >= 0; --index) {
        source.strides[axes[index]] += stride;
        source.limits[axes[index]] = opreg::Min(source.limits[axes[index]], tensor.shape[index]);
        stride *= tensor.shape[index];
    }
    return source;
}

// A decoding step's query is the last token of its sequence.
template <typename Config>
__aicore__ inline int64_t QueryIndex(const Step& step, int64_t row)
{
    return Config::PAGED ? step.length - 1 : step.QueryOf(row);
}

// Where a row of a slab finds its first element, and how many of its keys find one.
template <typename Config>
__aicore__ inline Run Locate(const Source& source, const Slab<Config>& slab, int64_t row)
{
    const Step& step = slab.step;
    const int64_t indices[] = {step.batch, step.HeadOf(slab.first + row), step.kvHead,
                               QueryIndex<Config>(step, slab.first + row), step.key};
    int64_t offset = 0;
    for (int32_t axis = BATCH; axis <= KEY; ++axis) {
        if (indices[axis] >= source.limits[axis]) {
            return {0, 0};
        }
        offset += indices[axis] * source.strides[axis];
    }
    return {offset, Min(step.keys, source.limits[KEY] - step.key)};
}

template <Axis AXIS, typename Config>
__aicore__ inline void FillIndices(const LocalTensor<int32_t>& tile, const Slab<Config>& slab)
{
    for (int64_t row = 0; row < slab.rows; ++row) {
        if constexpr (AXIS != KEY) {
            const int64_t own = slab.first + row;
            const int64_t index = AXIS == HEAD ? slab.step.HeadOf(own) : QueryIndex<Config>(slab.step, own);
            Duplicate(tile[row * slab.width], static_cast<int32_t>(index), slab.width);
        } else if (row == 0) {
            CreateVecIndex(tile, static_cast<int32_t>(slab.step.key), slab.width);
        } else {
            Adds(tile[row * slab.width], tile, 0, slab.width);
        }
    }
}

// Repeats one element of global memory. Duplicate takes only 16 and 32 bits, so it moves those of any type.
template <typename E>
__aicore__ inline void Repeat(const LocalTensor<E>& row, GM_ADDR element, int64_t count)
{
    if constexpr (sizeof(E) == 1) {
        const uint16_t twice = Global<uint8_t>(element).GetValue(0) * 0x101;
        Duplicate(As<uint16_t>(row), twice, count / 2);
    } else if constexpr (sizeof(E) == 2) {
        Duplicate(As<uint16_t>(row), Global<uint16_t>(element).GetValue(0), count);
    } else if constexpr (sizeof(E) == 4) {
        Duplicate(As<uint32_t>(row), Global<uint32_t>(element).GetValue(0), count);
    } else {
        const E value = Global<E>(element).GetValue(0);
        for (int64_t column = 0; column < count; ++column) {
            row.SetValue(column, value);
        }
    }
}

// The element of a further input for each score of a slab.
template <typename E, typename Config>
__aicore__ inline void FillElements(const LocalTensor<E>& tile, const Source& source, const Slab<Config>& slab)
{
    Duplicate(As<uint16_t>(tile), uint16_t{0}, slab.Count() * sizeof(E) / sizeof(uint16_t));
    Synchronize<HardEvent::V_MTE2>();
    for (int64_t row = 0; row < slab.rows; ++row) {
        const Run run = Locate(source, slab, row);
        GM_ADDR first = reinterpret_cast<GM_ADDR>(source.address) + run.offset * sizeof(E);
        if (run.keys > 0 && source.strides[KEY] == 0) {
            Repeat(tile[row * slab.width], first, slab.width);
        } else if (run.keys > 0) {
            const DataCopyExtParams block{1, static_cast<uint32_t>(run.keys * sizeof(E)), 0, 0, 0};
            const auto zeros = formula::PadParams<formula::Padding::ZEROS, E>(block.blockLen);
            DataCopyPad(tile[row * slab.width], Global<E>(first), block, zeros);
        }
    }
    Synchronize<HardEvent::MTE2_V>();
}

// Adds each of `terms` to the gradient of the element that its score read. It overwrites them.
template <typename Config>
__aicore__ inline void AddToGradient(const Source& source, const LocalTensor<float>& terms, const Slab<Config>& slab,
                                     RowCalls<Config::SLAB>& calls)
{
    const bool perKey = source.strides[KEY] != 0;
    LocalTensor<float> addends = terms;
    if (!perKey) {
        calls.Sums(terms, terms, slab.rows, slab.width);
        addends = calls.InBlocks(terms, slab.rows);
    }
    const GlobalTensor<float> totals = Global<float>(reinterpret_cast<GM_ADDR>(source.totals));
    Synchronize<HardEvent::V_MTE3>();
    SetAtomicAdd<float>();
    for (int64_t row = 0; row < slab.rows; ++row) {
        const Run run = Locate(source, slab, row);
        if (run.keys > 0) {
            Store(totals[run.offset], addends[row * (perKey ? slab.width : BLOCK_FLOATS)], perKey ? run.keys : 1);
        }
    }
    SetAtomicNone();
    Synchronize<HardEvent::MTE3_V>();
}

}  // namespace opreg::kinds::attention

#endif
