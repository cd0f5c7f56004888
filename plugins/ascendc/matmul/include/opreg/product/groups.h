// A product whose rows come in groups, each with its own matrix of b.
#ifndef OPREG_PRODUCT_GROUPS_H
#define OPREG_PRODUCT_GROUPS_H

#include "opreg/product/blocks.h"

namespace opreg::product {

// The host does not read the group list, so it plans for groups of equal size.
inline int64_t LikelyGroups(int64_t m, int64_t groups)
{
    return Max(Min(groups, m), 1);
}

// The walk over the groups. An entry of the list counts as no less than the one before it, and no more than m.
// So whatever the list holds, the groups lie end to end inside a.
class Groups {
public:
    __aicore__ inline Groups(const Tiling& tiling, GM_ADDR list, int64_t count)
        : tiling_(tiling), list_(Global<int64_t>(list)), count_(count)
    {
    }

    __aicore__ inline bool Find(int64_t number, Block& block)
    {
        while (number >= blocksEnd_) {
            if (!Advance()) {
                return false;
            }
        }
        block = BlockOf(tiling_, number - blocksStart_, start_, end_);
        block.matrix = seen_ - 1;
        block.b = block.matrix * tiling_.k * tiling_.n;
        return true;
    }

    // The first row that belongs to no group. It ends the walk.
    __aicore__ inline int64_t End()
    {
        while (Advance()) {
        }
        return end_;
    }

private:
    __aicore__ inline bool Advance()
    {
        if (seen_ == count_) {
            return false;
        }
        const int64_t entry = list_.GetValue(seen_++);
        start_ = end_;
        end_ = entry < start_ ? start_ : device::Min(entry, tiling_.m);
        blocksStart_ = blocksEnd_;
        blocksEnd_ += BlockCount(tiling_, end_ - start_);
        return true;
    }

    const Tiling& tiling_;
    AscendC::GlobalTensor<int64_t> list_;
    int64_t count_;
    int64_t seen_ = 0;
    int64_t start_ = 0;  // the rows of the last group that was seen
    int64_t end_ = 0;
    int64_t blocksStart_ = 0;  // and its blocks
    int64_t blocksEnd_ = 0;
};

// Gives the rows past the last group their zeros. All vector cores share the work.
class Eraser {
public:
    static constexpr int64_t BYTES = 4096;

    __aicore__ inline Eraser(AscendC::TPipe& pipe, const Tiling& tiling, int64_t firstRow)
        : tiling_(tiling), firstRow_(firstRow)
    {
        pipe.InitBuffer(queue_, 1, BYTES);
    }

    __aicore__ inline void Run(GM_ADDR tensor, int64_t elementBytes)
    {
        const int64_t end = tiling_.m * tiling_.n * elementBytes;
        int64_t next = firstRow_ * tiling_.n * elementBytes + AscendC::GetBlockIdx() * BYTES;
        if (next >= end) {
            return;
        }
        auto zeros = queue_.AllocTensor<int32_t>();
        AscendC::Duplicate(zeros, 0, BYTES / sizeof(int32_t));
        queue_.EnQue(zeros);
        zeros = queue_.DeQue<int32_t>();
        for (; next < end; next += tiling_.cores * AscendC::GetTaskRation() * BYTES) {
            const AscendC::DataCopyExtParams run{1, static_cast<uint32_t>(device::Min(BYTES, end - next)), 0, 0, 0};
            AscendC::DataCopyPad(Global<uint8_t>(tensor)[next], zeros.ReinterpretCast<uint8_t>(), run);
        }
        queue_.FreeTensor(zeros);
    }

private:
    const Tiling& tiling_;
    int64_t firstRow_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> queue_;
};

}  // namespace opreg::product

#endif
