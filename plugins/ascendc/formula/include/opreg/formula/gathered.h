// Loads of rows whose elements are not neighbours: a slice with a step, a transpose, or a value for each run of
// columns.
//
// A copy brings a block of the tensor into a staging buffer as it lies, and Gather puts each row in order from there.
// Gather takes elements of two or four bytes.
#ifndef OPREG_FORMULA_GATHERED_H
#define OPREG_FORMULA_GATHERED_H

#include "opreg/formula/indexed.h"

namespace opreg::formula {

// The staging buffer holds the block, and then an offset for each lane of a Gather.
constexpr uint32_t STAGED_BYTES = 16 * 1024;
constexpr uint32_t STAGED_LANES = 1024;

// Column j of a row is `(position + j) / divisor` steps into it.
struct Spacing {
    int64_t step;
    int64_t divisor = 1;
    const Window* positions = nullptr;  // of each row's first column; without it they are 0
};

template <typename T>
__aicore__ inline auto Words(const AscendC::LocalTensor<T>& values)
{
    if constexpr (sizeof(T) == 2) {
        return values.template ReinterpretCast<uint16_t>();
    } else {
        return values.template ReinterpretCast<uint32_t>();
    }
}

template <typename T>
class Gatherer {
public:
    __aicore__ inline Gatherer(const AscendC::GlobalTensor<T>& source, Buffer& staging, const Spacing& spacing,
                               int64_t rowStride, uint32_t pitch)
        : source_(source),
          block_(View<T>(staging, 0, STAGED_BYTES)),
          offsets_(View<int32_t>(staging, STAGED_BYTES, STAGED_LANES * sizeof(uint32_t))),
          step_(spacing.step),
          distance_(spacing.step < 0 ? -spacing.step : spacing.step),
          divisor_(spacing.divisor),
          rowStride_(rowStride),
          pitch_(pitch)
    {
    }

    // Loads `columns` of up to `rows` rows, the first of which starts at `start`. Gives how many rows it took.
    __aicore__ inline uint32_t Load(const AscendC::LocalTensor<T>& target, int64_t start, int64_t position,
                                    uint32_t rows, uint32_t columns)
    {
        // Where the rows are neighbours, each step is a run of them. Short steps are read with what lies between.
        const bool transposes = rowStride_ == 1 && rows > 1 && distance_ >= rows;
        const bool dense = !transposes && distance_ * sizeof(T) <= BLOCK_BYTES;
        rows = transposes ? Least<uint32_t>(rows, LONGEST_RUN) : dense ? rows : 1;
        const uint32_t gap = dense ? distance_ * sizeof(T) : RoundUp<uint32_t>(rows * sizeof(T), BLOCK_BYTES);
        const int64_t room =
            (STAGED_BYTES / (gap == 0 ? 1 : gap) - (divisor_ > 1)) * Least<int64_t>(divisor_, STAGED_LANES);
        const uint32_t lanes = Least<int64_t>(columns, Least<int64_t>(STAGED_LANES, room / LANE_GRID * LANE_GRID));
        uint32_t rowBytes = sizeof(T);
        if (dense) {
            const int64_t span = ((lanes - 1) / divisor_ + (divisor_ > 1)) * distance_ + 1;
            rowBytes = RoundUp<uint32_t>(span * sizeof(T), BLOCK_BYTES);
            const bool apart = rowStride_ >= span && rowStride_ <= LONGEST_GAP && rowBytes <= STAGED_BYTES;
            rows = apart ? Least(rows, STAGED_BYTES / rowBytes) : 1;
        }
        for (uint32_t column = 0; column < columns; column += lanes) {
            const uint32_t count = Least(lanes, columns - column);
            const int64_t first = (position + column) / divisor_;
            const uint32_t steps = (position + column + count - 1) / divisor_ - first + 1;
            const int64_t lowest = start + (step_ < 0 ? first + steps - 1 : first) * step_;
            Synchronize<AscendC::HardEvent::V_MTE2>();
            if (dense) {
                Copy(lowest, rows, (steps - 1) * distance_ + 1, rowStride_, rowBytes);
            } else {
                Copy(lowest, steps, rows, distance_, gap);
            }
            Tabulate((position + column) % divisor_, count, steps, gap);
            Synchronize<AscendC::HardEvent::MTE2_V>();
            for (uint32_t row = 0; row < rows; ++row) {
                AscendC::Gather(Words(target[row * pitch_ + column]), Words(block_),
                                offsets_.template ReinterpretCast<uint32_t>(), row * rowBytes, count);
            }
        }
        return rows;
    }

private:
    static constexpr uint32_t LONGEST_RUN = 256 / sizeof(T);
    static constexpr int64_t LONGEST_GAP = UINT32_MAX / sizeof(T);
    static constexpr uint32_t LANE_GRID = BLOCK_BYTES / sizeof(uint16_t);  // each Gather's result starts a block

    // Runs of `length` elements that lie `stride` apart, to places `bytes` apart.
    __aicore__ inline void Copy(int64_t start, uint32_t runs, uint32_t length, int64_t stride, uint32_t bytes)
    {
        const uint32_t together = stride <= LONGEST_GAP ? runs : 1;
        const auto params = RowCopy<T>(together, length, stride, bytes / sizeof(T), true);
        for (uint32_t run = 0; run < runs; run += together) {
            AscendC::DataCopyPad(block_[run * bytes / sizeof(T)], source_[start + run * stride], params,
                                 AscendC::DataCopyPadExtParams<T>{});
        }
    }

    // The byte at which each lane's element lies in the block.
    __aicore__ inline void Tabulate(int64_t phase, uint32_t count, uint32_t steps, uint32_t gap)
    {
        if (divisor_ == 1) {
            AscendC::CreateVecIndex(offsets_, 0, count);
        } else {
            // The vector unit divides only floats. A run longer than the lanes ends where one of their length would.
            const int32_t period = Least<int64_t>(divisor_, STAGED_LANES);
            const int32_t first = period - Least<int64_t>(period, divisor_ - phase);
            const AscendC::LocalTensor<float> quotients = offsets_.template ReinterpretCast<float>();
            AscendC::CreateVecIndex(quotients, static_cast<float>(first) + 0.5f, count);
            AscendC::Muls(quotients, quotients, 1.0f / static_cast<float>(period), count);
            AscendC::Cast(offsets_, quotients, AscendC::RoundMode::CAST_FLOOR, count);
        }
        AscendC::Muls(offsets_, offsets_, step_ < 0 ? -static_cast<int32_t>(gap) : static_cast<int32_t>(gap), count);
        if (step_ < 0) {
            AscendC::Adds(offsets_, offsets_, static_cast<int32_t>((steps - 1) * gap), count);
        }
    }

    const AscendC::GlobalTensor<T>& source_;
    const AscendC::LocalTensor<T> block_;
    const AscendC::LocalTensor<int32_t> offsets_;
    const int64_t step_;
    const int64_t distance_;
    const int64_t divisor_;
    const int64_t rowStride_;
    const uint32_t pitch_;
};

// Fills every row of the tile. A row that is out of range is zeros.
template <typename T, typename... Coordinates>
__aicore__ inline void LoadGathered(const AscendC::LocalTensor<T>& target, const AscendC::GlobalTensor<T>& source,
                                    const Window& window, const Tile& tile, Buffer& staging, const Spacing& spacing,
                                    const Coordinates&... coordinates)
{
    const bool single = window.columns == Columns::SINGLE;
    const uint32_t columns = single ? 1 : tile.Columns(window.width);
    if (columns == 0) {
        return;
    }
    const int64_t positionStride = spacing.positions ? spacing.positions->strides[0] : 0;
    const int64_t position = (spacing.positions ? tile.Offset(*spacing.positions) : 0) + (single ? 0 : tile.column);
    const bool apart = positionStride != 0 || (coordinates.Varies() || ...);
    const uint32_t rows = apart || window.strides[0] != 0 ? tile.rows : 1;
    Gatherer<T> gatherer(source, staging, spacing, window.strides[0], tile.pitch);
    for (uint32_t row = 0; row < rows;) {
        const int64_t shift = Shift(tile, row, coordinates...);
        if (shift == NOWHERE) {
            FillWithZeros(target[row++ * tile.pitch], columns);
        } else {
            const int64_t start = tile.Offset(window) + row * window.strides[0] + shift;
            row += gatherer.Load(target[row * tile.pitch], start, position + row * positionStride,
                                 apart ? 1 : rows - row, columns);
        }
    }
    if (rows < tile.rows) {
        CopyFirstRow(target, tile);
    }
}

// Column j of `target` is element `shift + j` of the row.
template <typename T>
struct Tap {
    AscendC::LocalTensor<T> target;
    int64_t shift;
};

__aicore__ inline int64_t Clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : Least(value, high);
}

// Fills every row of each tap from one copy, with zeros before the row's first element and from `limit` on. The shifts
// are at most a few hundred apart.
template <typename T, int32_t N>
__aicore__ inline void LoadShifted(const AscendC::GlobalTensor<T>& source, const Window& window, const Tile& tile,
                                   Buffer& staging, int64_t limit, const Tap<T> (&taps)[N])
{
    constexpr int32_t MARGIN = BLOCK_BYTES / sizeof(T);  // the zeros before each row in the block
    const AscendC::LocalTensor<T> block = View<T>(staging, 0, STAGED_BYTES);
    const AscendC::LocalTensor<int32_t> offsets = View<int32_t>(staging, STAGED_BYTES, STAGED_LANES * sizeof(uint32_t));
    const bool single = window.columns == Columns::SINGLE;
    const uint32_t columns = single ? 1 : tile.Columns(window.width);
    const int64_t stride = window.strides[0];
    const uint32_t rows = stride == 0 ? 1 : tile.rows;
    int64_t low = taps[0].shift;
    int64_t high = low;
    for (const Tap<T>& tap : taps) {
        low = Least(low, tap.shift);
        high = tap.shift > high ? tap.shift : high;
    }
    for (uint32_t column = 0; column < columns; column += STAGED_LANES) {
        const int32_t count = Least(STAGED_LANES, columns - column);
        const int64_t here = (single ? 0 : tile.column) + column;
        const int64_t first = Clamp(here + low, 0, limit);
        const int32_t length = Clamp(here + count + high, 0, limit) - first;
        const uint32_t pitch = MARGIN + RoundUp(length + 1, MARGIN);
        const uint32_t most = stride >= length && stride <= UINT32_MAX / 8 ? STAGED_BYTES / sizeof(T) / pitch : 1;
        for (uint32_t row = 0; row < rows; row += most) {
            const uint32_t together = Least(most, rows - row);
            FillWithZeros(block, together * pitch);
            if (length > 0) {
                const auto params = RowCopy<T>(together, length, stride, pitch, true);
                Synchronize<AscendC::HardEvent::V_MTE2>();
                AscendC::DataCopyPad(block[MARGIN], source[tile.Offset(window) + row * stride + first], params,
                                     PadParams<Padding::ZEROS, T>(params.blockLen));
                Synchronize<AscendC::HardEvent::MTE2_V>();
            }
            for (const Tap<T>& tap : taps) {
                const int32_t start = Clamp(here + tap.shift - first, -count, length);
                AscendC::CreateVecIndex(offsets, MARGIN + start, count);
                AscendC::Maxs(offsets, offsets, 0, count);
                AscendC::Mins(offsets, offsets, MARGIN + length, count);
                AscendC::Muls(offsets, offsets, static_cast<int32_t>(sizeof(T)), count);
                for (uint32_t each = 0; each < together; ++each) {
                    AscendC::Gather(Words(tap.target[(row + each) * tile.pitch + column]), Words(block),
                                    offsets.template ReinterpretCast<uint32_t>(), each * pitch * sizeof(T), count);
                }
            }
        }
    }
    for (int32_t i = 0; columns > 0 && rows < tile.rows && i < N; ++i) {
        CopyFirstRow(taps[i].target, tile);
    }
}

}  // namespace opreg::formula

#endif
