// Swaps the last two axes of a tensor, for the kinds that work along another axis than the last.
#ifndef OPREG_KINDS_TRANSPOSE_H
#define OPREG_KINDS_TRANSPOSE_H

#include "opreg/kinds/device.h"
#include "opreg/kinds/host.h"

namespace opreg::kinds {

constexpr int64_t TRANSPOSE_TILE = 2 * TILE;

struct TransposeTiling {
    int64_t slabs;
    int64_t height;
    int64_t width;
    int64_t words;  // in an element
    int64_t tileSlabs;
    int64_t tileHeight;
    int64_t tileWidth;
};

// [slabs, height, width] becomes [slabs, width, height].
template <typename Config, typename Word>
__global__ __vector__ void TransposeKernel(GM_ADDR from, GM_ADDR to, TransposeTiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    InQueue in;
    OutQueue out;
    pipe.InitBuffer(in, 2, TRANSPOSE_TILE * sizeof(Word));
    pipe.InitBuffer(out, 2, TRANSPOSE_TILE * sizeof(Word));
    const LocalTensor<int32_t> offsets = Reserve<int32_t>(pipe, TRANSPOSE_TILE);
    const int64_t size = t.words * sizeof(Word);
    const int64_t area = t.tileHeight * t.tileWidth;
    Tabulate(
        offsets, Reserve<int32_t>(pipe, TRANSPOSE_TILE), t.tileSlabs * area * t.words,
        {{t.words, sizeof(Word)}, {t.tileHeight, t.tileWidth * size}, {t.tileWidth, size}, {t.tileSlabs, area * size}});

    const int64_t down = CeilDiv(t.height, t.tileHeight);
    const int64_t across = CeilDiv(t.width, t.tileWidth);
    const CoreRange range(CeilDiv(t.slabs, t.tileSlabs) * down * across);
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
        const int64_t slab = tile / (down * across) * t.tileSlabs;
        const int64_t y = tile / across % down * t.tileHeight;
        const int64_t x = tile % across * t.tileWidth;
        const int64_t slabs = Min(t.tileSlabs, t.slabs - slab);
        const int64_t height = Min(t.tileHeight, t.height - y);
        const int64_t width = Min(t.tileWidth, t.width - x);
        LocalTensor<Word> source =
            CopyIn(in, Global<Word>(from)[((slab * t.height + y) * t.width + x) * t.words],
                   Rows{slabs * height, width * t.words, t.width * t.words, t.tileWidth * t.words});
        const LocalTensor<Word> result = out.AllocTensor<Word>();
        GatherAt(result, source, offsets, slabs * area * t.words);
        in.FreeTensor(source);
        CopyOut(out, Global<Word>(to)[((slab * t.width + x) * t.height + y) * t.words], result,
                Rows{slabs * width, height * t.words, t.height * t.words, t.tileHeight * t.words});
    }
}

template <typename Config>
void LaunchTranspose(Job& job, uint8_t* from, uint8_t* to, int64_t size, int64_t slabs, int64_t height, int64_t width)
{
    if (!job.Ok()) {
        return;
    }
    const int64_t words = opreg::CeilDiv(size, 4);
    const int64_t room = TRANSPOSE_TILE / words;
    // A side is either whole or on the 32-byte grid.
    const auto fit = [](int64_t extent, int64_t limit) { return extent <= limit ? extent : limit / 16 * 16; };
    TransposeTiling t{slabs, height, width, words, 1, fit(height, room / opreg::Min(width, 64)), 0};
    t.tileWidth = fit(width, room / t.tileHeight);
    t.tileSlabs = opreg::Max(1, opreg::Min(slabs, room / (height * width)));
    const uint32_t blocks = job.Blocks(opreg::CeilDiv(slabs, t.tileSlabs) * opreg::CeilDiv(height, t.tileHeight) *
                                       opreg::CeilDiv(width, t.tileWidth));
    if constexpr (Config::SIZE == 2) {
        if (size == 2) {
            TransposeKernel<Config, uint16_t><<<blocks, nullptr, job.Stream()>>>(from, to, t);
            return;
        }
    }
    TransposeKernel<Config, uint32_t><<<blocks, nullptr, job.Stream()>>>(from, to, t);
}

// A copy of [outer, length, inner] with the middle axis last.
template <typename Config>
uint8_t* AxisLast(Job& job, uint8_t* from, int64_t size, int64_t outer, int64_t length, int64_t inner)
{
    if (length == 1) {
        return from;
    }
    uint8_t* to = job.Workspace(outer * length * inner * size);
    LaunchTranspose<Config>(job, from, to, size, outer, length, inner);
    return to;
}

}  // namespace opreg::kinds

#endif
